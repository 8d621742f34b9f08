"""Pictures that were taken out of records, in one plain file from which any worker can read them."""

import contextlib
import dataclasses
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from my_datasets.arguments import Shape
from my_datasets.example.fields import Content
from my_datasets.sources.entry import Context, Entry, Slices

_Locator = tuple[int, Shape | None, str]  # An offset, and the shape and dtype of raw pixels.


@dataclass(frozen=True)
class _SpoolReader:
    slices: Slices

    def __call__(self, locator: _Locator, limit: int) -> Content:
        offset, shape, dtype = locator
        data = self.slices(offset, limit)
        return data if shape is None else np.frombuffer(data, dtype).reshape(shape)


class Spool(contextlib.ExitStack):
    def __init__(self, context: Context, stamp: int) -> None:
        super().__init__()
        self._context, self._stamp = context, stamp
        self._path = context.scratch()
        self._file = self.enter_context(self._path.open("wb"))

    def add(self, picture: Content) -> Entry:
        """An entry that has no name yet, and no loader."""
        offset = self._file.tell()
        if isinstance(picture, np.ndarray):
            locator: _Locator = offset, picture.shape, picture.dtype.name
            size = self._file.write(picture.tobytes())
        else:
            locator = offset, None, ""
            size = self._file.write(picture)
        return Entry("", None, locator, size, self._stamp)

    def readable(self, entries: Iterable[Entry]) -> list[Entry]:
        """The entries and their partners, each with its loader. The spool must be closed."""
        loader = _SpoolReader(Slices(self._context.reachable(self._path)))
        found = []
        for entry in entries:
            partners = tuple((key, dataclasses.replace(one, loader=loader)) for key, one in entry.details.partners)
            found.append(dataclasses.replace(entry, loader=loader).having(partners=partners))
        return found
