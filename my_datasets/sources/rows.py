"""A `Row` is what one label file says of one picture. Tables, annotations, sidecars and containers all give rows."""

import dataclasses
import functools
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

from my_datasets.conventions.splits import Split
from my_datasets.errors import DataError
from my_datasets.example.columns import ClassColumn, Column, FieldType, Storage
from my_datasets.sources.file import File

_WIDENING = ((Storage.INT, Storage.FLOAT, Storage.DOUBLE), (Storage.TEXT, Storage.BYTES))


class Cell(str):
    """This is text from a table, whose type is not known until its whole column has been seen."""

    __slots__ = ()


class Moment(NamedTuple):
    """This is the one frame of a video that a row is about, or with an end, a stretch of it."""

    key: str  # The column of its start.
    is_in_frames: bool  # Otherwise it is in seconds.
    start: float
    end: float | None = None


@dataclass(slots=True, eq=False)
class Row:
    file: str  # The location of the label file.
    line: int = 0  # It is 0 where the whole file is about one picture.
    values: dict[str, object] = field(default_factory=dict)  # A further picture is a `File`, or lists of them.
    name: str = ""  # Of the picture, as it is written. A file that is named as its picture has its own location.
    second_name: str = ""  # It is tried where `name` fits no photo.
    picture: File | None = None  # This takes the place of a name, where the file holds the picture itself.
    split: Split | None = None
    problem: str = ""  # Why the picture must be skipped.
    moment: Moment | None = None

    @property
    def where(self) -> str:
        return f"{self.file}, line {self.line}" if self.line else self.file


class Unmentioned(Enum):
    """These are the things that can become of a photo that no row names."""

    STAYS = auto()  # Its values are missing.
    STAYS_UNSAID = auto()
    KEEPS_ITS_FOLDER = auto()  # It has its folder's class, where the rows have that class too.
    IS_A_NEGATIVE = auto()  # It has no objects, if its split has any labels.
    IS_LEFT_OUT = auto()
    IS_SKIPPED = auto()
    IS_HELD_OUT = auto()  # A folder does not put it into train, where a list picks train from that folder.


@dataclass
class Matching:
    """This says how rows find their photos, and what the summary calls those that do not."""

    title: str = "Rows"
    lack: str = "no row"  # What a photo without one has.
    unmentioned: Unmentioned = Unmentioned.STAYS_UNSAID
    must_match: bool = True  # It is an error if no row names a photo.
    is_named_as_pictures: bool = False  # Each file is about the picture of its own name...
    photo_ending: str = ""  # ...but for this ending of the photos' names, such as _leftImg8bit.
    has_example_in_each_row: bool = False  # This holds even where two rows name the same pictures.


@dataclass
class SplitHints:
    """This is what label files say of splits, beyond that of each row."""

    by_file: bool = False  # Files such as train.csv and val.csv give their rows a split.
    rest_is_train: bool = False  # The rows list only the photos that are held out.
    listed: Collection[Split | None] = ()  # Those that lists of splits give.


@dataclass
class Used:
    """This is what a reader has acted on. An option that none has acted on is an error."""

    keys: Collection[str] = ()  # Those of the option `types` that are no columns.
    options: Collection[str] = ()


@dataclass
class Labels:
    """These are the rows of one table, one set of annotations, one kind of sidecar or one container."""

    rows: list[Row] = field(default_factory=list)
    columns: dict[str, Column] = field(default_factory=dict)  # For the keys whose values are typed already.
    types: dict[str, FieldType] = field(default_factory=dict)  # How the format itself would read other keys.
    is_typed: bool = False  # The columns are those of a built dataset, so nothing is left to guess.
    label_keys: Sequence[str] = ()  # The columns that make the label, unless it is one that is called `label`.
    decimal_mark: str = "."
    matching: Matching = field(default_factory=Matching)
    splits: SplitHints = field(default_factory=SplitHints)
    used: Used = field(default_factory=Used)
    read: dict[str, File] = field(default_factory=dict)  # The label files, by their locations.
    taken: set[File] = field(default_factory=set)  # Pictures of the source that are part of another's example.
    added: list[File] = field(default_factory=list)  # Pictures that lie only inside the label files.
    joined: Mapping[File, Sequence[Row]] = field(default_factory=dict)  # The rows that have landed on each photo.

    def keys(self) -> list[str]:
        return list(dict.fromkeys([*(key for row in self.rows for key in row.values), *self.columns]))

    def picture_keys(self) -> list[str]:
        holding = (
            key
            for row in self.rows
            for key, value in row.values.items()
            if isinstance(value, File | list) and any(files_in(value))
        )
        return list(dict.fromkeys([*holding, *(key for key, column in self.columns.items() if column.is_picture)]))

    def drop(self, keys: Collection[str]) -> None:
        if not keys:
            return
        self.columns = {key: column for key, column in self.columns.items() if key not in keys}
        for row in self.rows:
            row.values = {key: value for key, value in row.values.items() if key not in keys}


def _widened(key: str, one: Column, other: Column) -> Column:
    if one == other:
        return one
    storages = {one.storage, other.storage}
    family = next((family for family in _WIDENING if storages <= set(family)), None)
    if one.depth != other.depth or family is None:
        raise DataError(f"'{key}' has one type in one source, and another in the other. Rename it in one of them.")
    return dataclasses.replace(one, storage=max(storages, key=family.index))


def _with_merged_classes(key: str, parts: Sequence[Labels]) -> list[Column]:
    """Returns the column of each part. Where their classes differ, rows get names, and each column all classes."""
    columns = [part.columns[key] for part in parts]
    if not all(isinstance(one, ClassColumn) for one in columns) or len({one.names for one in columns}) == 1:
        return columns
    for part, column in zip(parts, columns, strict=True):
        for row in part.rows:
            if key in row.values:
                row.values[key] = by_name(row.values[key], column.names)
    names = tuple(dict.fromkeys(name for column in columns for name in column.names))
    return [dataclasses.replace(column, names=names) for column in columns if isinstance(column, ClassColumn)]


def merged_labels(parts: Sequence[Labels]) -> Labels:
    """Makes one of the labels that several sources give. Classes are merged by name."""
    if len(parts) == 1:
        return parts[0]
    merged = dataclasses.replace(parts[0], rows=[row for part in parts for row in part.rows], columns={})
    merged.is_typed = all(part.is_typed for part in parts)
    merged.used = Used({key for part in parts for key in part.used.keys}, parts[0].used.options)
    for key in dict.fromkeys(key for part in parts for key in part.columns):
        columns = _with_merged_classes(key, [part for part in parts if key in part.columns])
        merged.columns[key] = functools.reduce(functools.partial(_widened, key), columns)
    return merged


def by_name(value: object, names: Sequence[str]) -> object:
    """Returns a class, or a list of them, with names in place of numbers."""
    if isinstance(value, list):
        return [by_name(one, names) for one in value]
    if isinstance(value, int) and names and value < len(names):
        return names[value] if value >= 0 else None
    return value


def files_in(value: object) -> Iterator[File]:
    """Yields the pictures of a value, at any depth of lists."""
    if isinstance(value, File):
        yield value
    elif isinstance(value, list) and value and isinstance(value[0], File | list):
        for one in value:
            yield from files_in(one)
