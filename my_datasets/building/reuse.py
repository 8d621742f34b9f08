"""Converted pictures of the previous build, taken over where their files have not changed.

The index is a cache: whatever is missing from it or fails its checks is simply converted again.
"""

import contextlib
import dataclasses
import json
import zlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import IO, Any

import PIL
import simplejpeg

from my_datasets.building.checking import Examined
from my_datasets.planning.items import Item
from my_datasets.planning.schema import Schema
from my_datasets.stored import features
from my_datasets.stored.access import RecordReader
from my_datasets.stored.dataset import Stored
from my_datasets.stored.manifest import CONVERTED, Verdict
from my_datasets.stored.record import REUSE_NAME

_PHOTO_CODE_REVISION = 2  # Raise it when photos/ gives other bytes for the same input.
_OF_PICTURES = (
    "size",
    "fit",
    "quality",
    "grey",
    "strip_exif",
    "check",
    "value_range",
    "axes",
    "shape",
    "dtype",
    "root",
)


def recipe(schema: Schema, sources: Sequence[str]) -> str:
    """All that a picture's bytes depend on, beside its file."""
    columns = {key: dataclasses.astuple(column) for key, column in schema.columns.items() if column.picture}
    options = [getattr(schema.rules.options, name) for name in (*_OF_PICTURES, "orientation", "salvage")]
    versions = [_PHOTO_CODE_REVISION, PIL.__version__, simplejpeg.__version__]
    return json.dumps([versions, options, schema.rules.marks, list(sources), columns]) + "\n"


def _identity(item: Item) -> str:
    return "|".join(f"{entry.path}|{entry.size}|{entry.stamp:x}|{entry.details.remark}" for entry in item.entries)


def _digest(pictures: Mapping[str, Any]) -> int:
    return zlib.crc32(b"".join(one if isinstance(one, bytes) else b"".join(one) for one in pictures.values()))


def reusable(item: Item, examined: Examined) -> Any:
    if examined.pictures and any(verdict.outcome == CONVERTED for verdict in examined.verdicts):
        return _identity(item), examined.verdicts, list(examined.pictures), _digest(examined.pictures)
    return None


class Earlier:
    def __init__(self, previous: Stored | None, recipe: str) -> None:
        self._lines: dict[tuple[str, str], str] = {}
        if previous and isinstance(previous.path, Path) and previous.file_format == "tfrecord":
            with contextlib.suppress(OSError, ValueError), (previous.path / REUSE_NAME).open() as lines:
                if lines.readline() == recipe:
                    self._records = RecordReader(previous)
                    self._lines = {tuple(json.loads(line)[:2]): line for line in lines}

    def take(self, item: Item) -> Examined | None:
        if self._lines and (line := self._lines.pop((item.split, _identity(item)), None)):
            with contextlib.suppress(OSError, ValueError, KeyError, IndexError):
                split, _, verdicts, keys, digest, position = json.loads(line)
                columns = {key: self._records.stored.columns[key] for key in keys}
                pictures = features.deserialize(self._records[self._records.rows(split)[position]], columns)
                if _digest(pictures) == digest:
                    return Examined(pictures, list(map(Verdict._make, verdicts)))
        return None


class Index(contextlib.ExitStack):
    """The index of the build under way. It has no file until something is converted."""

    def __init__(self, folder: Path, recipe: str) -> None:
        super().__init__()
        self._path, self._recipe = folder / REUSE_NAME, recipe
        self._file: IO[str] | None = None

    def add(self, split: str, position: int, reusable: Sequence[Any]) -> None:
        if self._file is None:
            self._file = self.enter_context(self._path.open("w"))
            self._file.write(self._recipe)
        self._file.write(json.dumps([split, *reusable, position]) + "\n")
