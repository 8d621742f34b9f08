"""How an item becomes an example."""

import functools
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, cast

import numpy as np

from my_datasets.arguments import Shape
from my_datasets.example.columns import FILENAME, Columns, FieldType, Storage
from my_datasets.example.example import Example
from my_datasets.example.fields import Field, Origin, Picture, Plain, field_of, picture_of
from my_datasets.photos.limits import BadPhoto
from my_datasets.planning.items import SIDE_B, Item
from my_datasets.sources.entry import Entry

_MISSING = {Storage.TEXT: "", Storage.BYTES: b"", Storage.INT: -1, Storage.FLOAT: math.nan, Storage.DOUBLE: math.nan}


ClassNumbers = Mapping[object, int | str]  # By label. A class that a builder does not declare goes on by its name.


class Slot(NamedTuple):
    """Where one picture of an example comes from."""

    key: str
    entry: Entry
    half: str = ""


@dataclass(frozen=True)
class ExampleMaker:
    """It is all that a worker needs beside the items."""

    columns: Columns
    field_of: Mapping[str, str]  # The source's name for each extra column.
    class_numbers: ClassNumbers  # Of the label, where it is one class.
    numbers: Mapping[str, ClassNumbers]  # Of the other columns of classes and tags.

    @functools.cached_property
    def _key_of(self) -> dict[str, str]:
        return {field: key for key, field in self.field_of.items()} | {SIDE_B: SIDE_B}

    def slots(self, item: Item) -> list[Slot]:
        partners = [Slot(self._key_of[field], entry) for field, entry in item.entry.details.partners]
        if "image_a" not in self.columns:
            return [Slot("image", item.entry), *partners]
        if item.has_side_b:
            return [Slot("image_a", item.entry), *partners]
        return [Slot("image_a", item.entry, "a"), Slot(SIDE_B, item.entry, "b"), *partners]

    def example(self, item: Item) -> Example:
        """Reads the item's files. One that cannot be read gives a picture that says why."""
        if not item.entry.details.partners and "image" in self.columns:
            return self.example_with(item, {"image": self._read("image", item.entry)})

        pictures: dict[str, list[Picture]] = defaultdict(list)
        for key, entry, half in self.slots(item):
            if half == "b":  # The file has been read, and has its line in the manifest.
                whole = pictures["image_a"][0]
                picture = picture_of(self.columns[key], whole.content, Origin(half=half, problem=whole.origin.problem))
            else:
                picture = self._read(key, entry, half)
            pictures[key].append(picture)
        return self.example_with(item, {key: self._arranged(key, item, found) for key, found in pictures.items()})

    def example_with(self, item: Item, pictures: Mapping[str, Field]) -> Example:
        fields = dict(pictures)
        fields[FILENAME] = Plain(item.entry.path)
        for key, field in self.field_of.items():
            if key not in fields:
                fields[key] = self._field(key, item.fields.get(field))
        if "label" in self.columns and "label" not in fields:
            fields["label"] = Plain(self.class_numbers.get(item.side or item.label, -1))
        return Example(item.entry.path, fields)

    def _field(self, key: str, value: object) -> Field:
        column = self.columns[key]
        numbers = self.numbers.get(key)
        if value is None and column.is_list:
            value = []
        elif numbers is not None and isinstance(value, list) and column.object_box:
            value = [numbers.get(one, -1) for one in value]
        elif numbers is not None and isinstance(value, list):
            value = [numbers[one] for one in value if one in numbers]
        elif numbers is not None:
            value = numbers.get(value, -1)
        elif value is None and column.type is FieldType.NUMBER:
            value = np.full(cast(Shape, column.shape), math.nan).tolist()
        elif value is None:
            value = _MISSING[column.storage]
        return field_of(column, value)

    def _read(self, key: str, entry: Entry, half: str = "") -> Picture:
        details = entry.details
        origin = Origin(entry.path, details.source, entry.size, details.remarks, "", half)
        try:
            return picture_of(self.columns[key], entry.read(), origin)
        except BadPhoto as error:
            return picture_of(self.columns[key], b"", origin._replace(problem=str(error)))

    def _arranged(self, key: str, item: Item, pictures: Sequence[Picture]) -> Field:
        depth = self.columns[key].depth
        if depth < 2:
            return list(pictures) if depth else pictures[-1]
        return _filled(item.fields[self.field_of[key]], iter(pictures))


def _filled(nesting: object, pictures: Iterator[Picture]) -> Field:
    return [_filled(one, pictures) for one in nesting] if isinstance(nesting, list) else next(pictures)
