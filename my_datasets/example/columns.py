"""A column says what a field of a dataset means and how it is stored.

It is decided once, in planning, and kept with the data.
"""

import builtins
import dataclasses
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import ClassVar, NamedTuple, TypeAlias, TypeVar, cast

from my_datasets.example.box_formats import STOCK_FORMAT

FILENAME = "image/filename"
IMAGE_ID = "image/id"
VIDEO, TIME = "video", "time"  # The columns of frames.
SOURCE = "source"  # The column that a merged dataset has.
SIDE_A = "image_a"
SIDE_B = "image_b"
MAIN_KEYS = ("image", SIDE_A, SIDE_B)
PICTURE_ENDING = "_file_name"  # Of a table's column that names another picture of the example.
OBJECTS = "objects"
OBJECT_BOX = "objects/bbox"
OBJECT_LABEL = "objects/label"
OBJECT_KEYPOINTS = "objects/keypoints"
OBJECT_POLYGONS = "objects/polygons"
OBJECT_REGION = "objects/segmentation"
OBJECT_CROWD = "objects/is_crowd"
IGNORE_ID = 255  # In a mask, the pixels of no class.


class FieldType(StrEnum):
    PHOTO = "photo"
    MASK = "mask"  # Class ids, one a pixel.
    VALUES = "values"  # Measurements, such as depth.
    BOX = "box"
    KEYPOINTS = "keypoints"
    POLYGONS = "polygons"
    REGION = "region"  # The pixels of one object.
    POSITIONS = "positions"  # Places in the picture, in a layout that we do not know and so cannot move.
    CLASS = "class"
    TAGS = "tags"  # Any number of classes.
    NUMBER = "number"
    TEXT = "text"
    PLAIN = "plain"


PICTURE_TYPES = (FieldType.PHOTO, FieldType.MASK, FieldType.VALUES)
DRAWN_TYPES = (FieldType.BOX, FieldType.KEYPOINTS, FieldType.POLYGONS, FieldType.REGION)


class Role(StrEnum):
    """This says what `as_supervised` does with a column that was added to the main pictures."""

    NONE = ""
    INPUT = "input"
    TARGET = "target"


class MaskValue(NamedTuple):
    """This is a grey level or a colour in the source's masks, and the id that it becomes."""

    id: int
    levels: tuple[int, ...]
    prefix: str = ""  # It holds for the examples whose names start so, since each source may have its own key.


class Category(NamedTuple):
    """This is a class as a COCO file describes it."""

    name: str  # The class's own, or empty for a parent that is no class.
    description: str  # It is JSON, with the id, the parent and any keypoints and skeleton.

    def called(self, name: str) -> "Category":
        return Category(name, json.dumps(json.loads(self.description) | {"name": name}))


class Storage(StrEnum):
    """This is the stock feature that holds a field."""

    IMAGE = "image"
    BITMAP = "bitmap"  # An `Image` of 0 and 1, which is no picture of the example.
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
    """This is a dict of features that holds a column."""

    name: str  # Empty for the top level, which is listed only where it is a sequence.
    depth: int = 0  # How many sequences lie directly around it.


@dataclass(frozen=True, kw_only=True)
class Column:
    """This is one innermost feature. Its key joins its parents' names and its own with slashes, as a record does."""

    type: ClassVar[FieldType]

    storage: Storage
    shape: tuple[int | None, ...] = ()
    depth: int = 0  # How many sequences lie around it, with those of its parents.
    lengths: tuple[int | None, ...] = ()  # Those of the sequences, if any of them is fixed.
    parents: tuple[Parent, ...] = ()
    role: Role = Role.NONE
    object_box: str = ""  # In a list of objects, the box with which each of them leaves a crop.

    @property
    def names(self) -> tuple[str, ...]:
        """Classes, the numbers of a vector, the ids of a mask and keypoints may have names."""
        return ()

    @property
    def reference_image(self) -> str:
        """This is the picture whose geometry it shares, if any."""
        return ""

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
    def padding(self) -> int:
        """This is the level with which a picture is padded."""
        return IGNORE_ID if self.type is FieldType.MASK else 0

    @property
    def is_top_level_image(self) -> bool:
        return self.storage is Storage.IMAGE and not (self.depth or self.parents)

    @property
    def has_geometry(self) -> bool:
        return self.is_picture or self.is_drawn or self.type is FieldType.POSITIONS

    @property
    def is_drawn(self) -> bool:
        return self.type in DRAWN_TYPES

    @property
    def is_float_picture(self) -> bool:
        """TFDS stores such a picture with the four bytes of each float as four channels."""
        return isinstance(self, PictureColumn) and self.dtype == "float32"

    def path(self, key: str) -> list[str]:
        """Returns the names that lead to it from the top of an example."""
        names = [parent.name for parent in self.parents if parent.name]
        return [*names, key.removeprefix("".join(f"{name}/" for name in names))]

    def as_kind(self, kind: "builtins.type[C]") -> "C":
        """Returns a column of another kind, with all that the two kinds have in common."""
        own = vars(self)
        return kind(**{field.name: own[field.name] for field in dataclasses.fields(kind) if field.name in own})


C = TypeVar("C", bound=Column)


@dataclass(frozen=True, kw_only=True)
class PlainColumn(Column):
    type = FieldType.PLAIN
    feature: str = ""  # Where the storage is TFDS's: the JSON of the innermost feature.


@dataclass(frozen=True, kw_only=True)
class TextColumn(Column):
    type = FieldType.TEXT
    storage: Storage = Storage.TEXT


@dataclass(frozen=True, kw_only=True)
class NamedColumn(Column):
    names: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class NumberColumn(NamedColumn):
    type = FieldType.NUMBER
    storage: Storage = Storage.FLOAT


@dataclass(frozen=True, kw_only=True)
class ClassColumn(NamedColumn):
    type = FieldType.CLASS
    storage: Storage = Storage.LABEL
    categories: tuple[Category, ...] = ()


@dataclass(frozen=True, kw_only=True)
class TagsColumn(ClassColumn):
    type = FieldType.TAGS
    depth: int = 1


@dataclass(frozen=True, kw_only=True)
class PlacedColumn(Column):
    """Its values have a place in a picture, and so must follow that picture."""

    reference_image: str = ""


@dataclass(frozen=True, kw_only=True)
class PictureColumn(PlacedColumn):
    storage: Storage = Storage.IMAGE
    shape: tuple[int | None, ...] = (None, None, None)
    encoding: str = ""  # jpeg or png. Left open, a picture stays lossy or lossless as it came.
    dtype: str = "uint8"  # As it is stored.
    value_range: tuple[float, float] | None = None  # What the least and the greatest level stand for.

    @property
    def lossless(self) -> bool:
        """A lossless photo is one whose 8-bit values must not change."""
        return False


@dataclass(frozen=True, kw_only=True)
class PhotoColumn(PictureColumn):
    type = FieldType.PHOTO
    lossless: bool = False
    painted_sides: str = ""  # Those of A and B whose colours stand for classes. With no sides, it is AB or empty.


@dataclass(frozen=True, kw_only=True)
class MaskColumn(PictureColumn, NamedColumn):
    type = FieldType.MASK
    mask_values: tuple[MaskValue, ...] = ()  # It has these only while a build has yet to turn them into ids.


@dataclass(frozen=True, kw_only=True)
class ValuesColumn(PictureColumn):
    type = FieldType.VALUES
    has_holes: bool = False  # Level 0 stands for NaN.


@dataclass(frozen=True, kw_only=True)
class BoxColumn(PlacedColumn):
    type = FieldType.BOX
    storage: Storage = Storage.BBOX
    shape: tuple[int | None, ...] = (4,)
    box_format: str = STOCK_FORMAT


@dataclass(frozen=True, kw_only=True)
class KeypointsColumn(PlacedColumn, NamedColumn):
    type = FieldType.KEYPOINTS
    storage: Storage = Storage.FLOAT
    flips: tuple[int, ...] = ()  # For each keypoint, the one that takes its place in a mirror.


@dataclass(frozen=True, kw_only=True)
class PolygonsColumn(PlacedColumn):
    type = FieldType.POLYGONS
    storage: Storage = Storage.TEXT


@dataclass(frozen=True, kw_only=True)
class RegionColumn(PlacedColumn):
    type = FieldType.REGION
    storage: Storage = Storage.BITMAP


@dataclass(frozen=True, kw_only=True)
class PositionsColumn(PlacedColumn, PlainColumn):
    type = FieldType.POSITIONS
    in_pixels: bool = False  # Otherwise they are fractions of the picture.


PICTURE_COLUMNS: dict[FieldType, type[PictureColumn]] = {
    one.type: one for one in (PhotoColumn, MaskColumn, ValuesColumn)
}
_VALUE_COLUMNS = (PlainColumn, TextColumn, NumberColumn, ClassColumn, TagsColumn)
_DRAWN_COLUMNS = (BoxColumn, KeypointsColumn, PolygonsColumn, RegionColumn, PositionsColumn)
COLUMNS: dict[FieldType, type[Column]] = {
    **PICTURE_COLUMNS,
    **{one.type: one for one in (*_VALUE_COLUMNS, *_DRAWN_COLUMNS)},
}

Columns = Mapping[str, Column]
SupervisedKeys: TypeAlias = "str | Sequence[SupervisedKeys] | Mapping[str, SupervisedKeys]"


def needs_nearest(column: Column, sides: str = "") -> bool:
    """Says whether blending would spoil the pictures of a column, on any of these sides or else on any at all."""
    return not isinstance(column, PhotoColumn) or not set(column.painted_sides).isdisjoint(sides or "AB")


def with_reference_image(column: C, picture: str) -> C:
    """Returns the column as it is, unless it has a place in a picture."""
    return cast(C, dataclasses.replace(column, reference_image=picture)) if isinstance(column, PlacedColumn) else column


def without_mask_values(column: C) -> C:
    return cast(C, dataclasses.replace(column, mask_values=())) if isinstance(column, MaskColumn) else column


def for_example(column: C, name: str) -> C:
    """Returns a column with only those values of masks that hold for this example."""
    if not isinstance(column, MaskColumn) or not any(value.prefix for value in column.mask_values):
        return column
    own = tuple(value for value in column.mask_values if name.startswith(value.prefix))
    return cast(C, dataclasses.replace(column, mask_values=own))


def of_objects(column: C) -> C:
    """Returns a column that has such a value for each object."""
    return dataclasses.replace(column, depth=1, parents=(Parent(OBJECTS, 1),), object_box=OBJECT_BOX)


def picture_columns(columns: Columns) -> dict[str, PictureColumn]:
    return {key: column for key, column in columns.items() if isinstance(column, PictureColumn)}


def targets_objects(columns: Columns) -> bool:
    return OBJECT_LABEL in columns and columns[OBJECT_LABEL].role is Role.TARGET


def target_key(columns: Columns) -> str | None:
    """Returns the column that says what a picture shows."""
    declared = [key for key, column in columns.items() if column.role is Role.TARGET]
    return next((key for key in (*declared, "label") if key in columns), None)


def counted_key(columns: Columns) -> str | None:
    """Returns the column whose classes the summary counts."""
    if targets_objects(columns):
        return OBJECT_LABEL
    for key in (target_key(columns), "label"):
        column = columns.get(key or "")
        if column and column.storage is Storage.LABEL and (not column.is_list or column.type is FieldType.TAGS):
            return key
    return None


def nested(values: Mapping[str, object], columns: Columns) -> dict[str, object]:
    """Returns the values of columns in dicts within dicts, as the features are declared."""
    tree: dict[str, object] = {}
    for key, value in values.items():
        *parents, name = columns[key].path(key) if key in columns and columns[key].parents else [key]
        branch = tree
        for parent in parents:
            branch = cast(dict[str, object], branch.setdefault(parent, {}))
        branch[name] = value
    return tree
