"""What each field of a dataset means and how it is stored. It is decided once, in planning, and kept with the data."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, NamedTuple, TypeAlias, cast

from my_datasets.example.box_formats import STOCK_FORMAT

FILENAME = "image/filename"
SIDE_A = "image_a"
SIDE_B = "image_b"
MAIN_KEYS = ("image", SIDE_A, SIDE_B)
PICTURE_ENDING = "_file_name"  # Of a table's column that names another picture of the example.
OBJECTS = "objects"
OBJECT_BOX = "objects/bbox"
OBJECT_LABEL = "objects/label"
OBJECT_KEYPOINTS = "objects/keypoints"
OBJECT_POLYGONS = "objects/polygons"
IGNORE_ID = 255  # In a mask, the pixels of no class.


class FieldType(StrEnum):
    PHOTO = "photo"
    MASK = "mask"  # Class ids, one a pixel.
    VALUES = "values"  # Measurements, such as depth.
    BOX = "box"
    KEYPOINTS = "keypoints"
    POLYGONS = "polygons"
    POSITIONS = "positions"  # Places in the picture, in a layout that we do not know and so cannot move.
    CLASS = "class"
    TAGS = "tags"  # Any number of classes.
    NUMBER = "number"
    TEXT = "text"
    PLAIN = "plain"


PICTURE_TYPES = (FieldType.PHOTO, FieldType.MASK, FieldType.VALUES)
DRAWN_TYPES = (FieldType.BOX, FieldType.KEYPOINTS, FieldType.POLYGONS)


class Role(StrEnum):
    """What `as_supervised` does with a column that was added to the main pictures."""

    NONE = ""
    INPUT = "input"
    TARGET = "target"


class MaskValue(NamedTuple):
    """A grey level or a colour in the source's masks, and the id that it becomes."""

    id: int
    levels: tuple[int, ...]


class Storage(StrEnum):
    """The stock feature that holds a field."""

    IMAGE = "image"
    BBOX = "bbox"
    LABEL = "label"
    TEXT = "text"
    BYTES = "bytes"
    INT = "int"
    FLOAT = "float"
    DOUBLE = "double"
    BOOL = "bool"
    TFDS = "tfds"  # Any other. Only TFDS can encode and decode it.


class Parent(NamedTuple):
    """A dict of features that holds a column."""

    name: str  # Empty for the top level, which is listed only where it is a sequence.
    depth: int = 0  # How many sequences lie directly around it.


@dataclass(frozen=True)
class Column:
    """One innermost feature. Its key joins its parents' names and its own with slashes, as a record does."""

    storage: Storage
    type: FieldType = FieldType.PLAIN
    depth: int = 0  # How many sequences lie around it, with those of its parents.
    lengths: tuple[int | None, ...] = ()  # Of those sequences, if any of them is fixed.
    parents: tuple[Parent, ...] = ()
    names: tuple[str, ...] = ()  # Of the classes, of the numbers in a vector, or of keypoints.
    shape: tuple[int | None, ...] = ()
    role: Role = Role.NONE

    encoding: str = ""  # jpeg or png. Left open, a picture stays lossy or lossless as it came.
    lossless: bool = False  # A photo whose 8-bit values must not change.
    dtype: str = "uint8"  # Of a picture as it is stored.
    value_range: tuple[float, float] | None = None  # What the least and the greatest level stand for.
    mask_values: tuple[MaskValue, ...] = ()  # Only while a build has yet to turn them into ids.

    box_format: str = STOCK_FORMAT
    flips: tuple[int, ...] = ()  # For each keypoint, the one that takes its place in a mirror.
    in_pixels: bool = False  # Of positions. The others are fractions of the picture.
    lies_on: str = ""  # The picture whose geometry it shares.
    object_box: str = ""  # In a list of objects, the box with which each of them leaves a crop.
    feature: str = ""  # Where the storage is TFDS's: the JSON of the innermost feature.

    @property
    def is_list(self) -> bool:
        return self.depth > 0

    @property
    def is_nested(self) -> bool:
        return bool(self.parents) or self.depth > 1

    @property
    def is_picture(self) -> bool:
        return self.type in PICTURE_TYPES

    @property
    def is_exact(self) -> bool:
        return self.type in (FieldType.MASK, FieldType.VALUES)

    @property
    def is_top_level_image(self) -> bool:
        return self.storage is Storage.IMAGE and not (self.depth or self.parents)

    @property
    def has_geometry(self) -> bool:
        return self.is_picture or self.is_drawn or self.type is FieldType.POSITIONS

    @property
    def is_drawn(self) -> bool:
        return self.type in DRAWN_TYPES

    def path(self, key: str) -> list[str]:
        """The names that lead to it from the top of an example."""
        names = [parent.name for parent in self.parents if parent.name]
        return [*names, key.removeprefix("".join(f"{name}/" for name in names))]

    def but(self, **changes: object) -> "Column":
        return dataclasses.replace(self, **changes)  # type: ignore[arg-type]


Columns = Mapping[str, Column]
SupervisedKeys: TypeAlias = "str | Sequence[SupervisedKeys] | Mapping[str, SupervisedKeys]"


def class_column(names: Sequence[str]) -> Column:
    return Column(Storage.LABEL, FieldType.CLASS, names=tuple(names))


def object_column(storage: Storage, field_type: FieldType = FieldType.PLAIN, **more: Any) -> Column:
    """Returns a column that has a value for each object."""
    return Column(storage, field_type, depth=1, parents=(Parent(OBJECTS, 1),), object_box=OBJECT_BOX, **more)


def targets_objects(columns: Columns) -> bool:
    return OBJECT_LABEL in columns and columns[OBJECT_LABEL].role is Role.TARGET


def target_key(columns: Columns) -> str | None:
    """The column that says what a picture shows."""
    declared = [key for key, column in columns.items() if column.role is Role.TARGET]
    return next((key for key in (*declared, "label") if key in columns), None)


def counted_key(columns: Columns) -> str | None:
    """The column whose classes the summary counts."""
    if targets_objects(columns):
        return OBJECT_LABEL
    for key in (target_key(columns), "label"):
        column = columns.get(key or "")
        if column and column.storage is Storage.LABEL and (not column.is_list or column.type is FieldType.TAGS):
            return key
    return None


def nested(values: Mapping[str, object], columns: Columns) -> dict[str, object]:
    """The values of columns in dicts within dicts, as the features are declared."""
    tree: dict[str, object] = {}
    for key, value in values.items():
        *parents, name = columns[key].path(key) if key in columns and columns[key].parents else [key]
        branch = tree
        for parent in parents:
            branch = cast(dict[str, object], branch.setdefault(parent, {}))
        branch[name] = value
    return tree
