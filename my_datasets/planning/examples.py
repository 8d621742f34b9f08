"""A sample becomes an example when its files are read."""

import functools
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple, cast

import numpy as np

from my_datasets.arguments import Shape
from my_datasets.example.columns import (
    FILENAME,
    SIDE_A,
    SIDE_B,
    Column,
    Columns,
    FieldType,
    PictureColumn,
    Storage,
    picture_columns,
)
from my_datasets.example.example import Example
from my_datasets.example.fields import Field, Origin, Picture, Plain, field_of, picture_of
from my_datasets.example.raw_objects import RawObjects
from my_datasets.photos.limits import BadPhoto
from my_datasets.planning.classes import ClassNumbers
from my_datasets.planning.sample import Sample
from my_datasets.sources.file import File

_MISSING = {Storage.TEXT: "", Storage.BYTES: b"", Storage.INT: -1, Storage.FLOAT: math.nan, Storage.DOUBLE: math.nan}


class Slot(NamedTuple):
    """This says where one picture of an example comes from."""

    key: str
    file: File
    half: str = ""

    def half_of(self, pixels: np.ndarray) -> np.ndarray:
        middle = pixels.shape[1] // 2
        return {"": pixels, "a": pixels[:, :middle], "b": pixels[:, middle:]}[self.half]


@dataclass(frozen=True)
class ExampleMaker:
    """It is all that a worker needs beside the samples."""

    columns: Columns
    numbers: Mapping[str, ClassNumbers]  # For each column of classes or tags.

    @functools.cached_property
    def _main_key(self) -> str:
        return next(iter(self.columns))

    @functools.cached_property
    def pictures(self) -> dict[str, PictureColumn]:
        return picture_columns(self.columns)

    def slots(self, sample: Sample) -> list[Slot]:
        further = [Slot(key, file) for key, file in sample.further_files()]
        if self._main_key == SIDE_A and not sample.has_side_b:
            return [Slot(SIDE_A, sample.file, "a"), Slot(SIDE_B, sample.file, "b"), *further]
        return [Slot(self._main_key, sample.file), *further]

    def example(self, sample: Sample) -> Example:
        """Reads the sample's files. One that cannot be read gives a picture that says why."""
        is_cut = self._main_key == SIDE_A and not sample.has_side_b
        main = self._read(self._main_key, sample.file, "a" if is_cut else "", sample.side)
        pictures: dict[str, Field] = {self._main_key: main}
        if is_cut:  # The file has been read, and has its line in the manifest.
            pictures[SIDE_B] = picture_of(
                self.columns[SIDE_B], main.content, Origin(half="b", problem=main.origin.problem)
            )
        for key, value in sample.pictures.items():
            pictures[key] = self._read_all(key, value)
        return self.example_with(sample, pictures)

    def example_with(self, sample: Sample, pictures: Mapping[str, Field]) -> Example:
        fields = dict(pictures)
        fields[FILENAME] = Plain(sample.name)
        for key, column in self.columns.items():
            is_in_raw_objects = column.is_drawn and isinstance(sample.values.get(column.object_box), RawObjects)
            if key not in fields and (key == column.object_box or not is_in_raw_objects):
                fields[key] = field_of(column, self._stored(key, column, sample.value(key)))
        return Example(sample.name, fields)

    def _stored(self, key: str, column: Column, value: object) -> object:
        """Returns a class by its number, and a missing value as it is stored."""
        numbers = self.numbers.get(key)
        if value is None and column.is_list:
            return []
        if numbers is not None:
            return _numbered(value, numbers, drops_unknown=column.type is FieldType.TAGS and not column.object_box)
        if value is None and column.type is FieldType.NUMBER:
            return np.full(cast(Shape, column.shape), math.nan).tolist()
        return _MISSING[column.storage] if value is None else value

    def _read(self, key: str, file: File, half: str = "", side: str = "") -> Picture:
        origin = Origin(file.path, source=file.source, size=file.size, remarks=file.remarks, half=half)
        try:
            return picture_of(self.columns[key], file.read(), origin, side)
        except BadPhoto as error:
            return picture_of(self.columns[key], b"", origin._replace(problem=str(error)))

    def _read_all(self, key: str, value: object, depth: int = 0) -> Field:
        if isinstance(value, list):
            return [self._read_all(key, one, depth + 1) for one in value]
        picture = self._read(key, cast(File, value))
        return [picture] if depth < self.columns[key].depth else picture


def _numbered(value: object, numbers: ClassNumbers, drops_unknown: bool) -> object:
    if not isinstance(value, list):
        return numbers.get(value, -1)
    return [_numbered(one, numbers, False) for one in value if not drops_unknown or one in numbers]
