"""These are the types of field. Each says how it follows a transform, and the build and the readers both go by that."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self, TypeAlias, cast

import numpy as np
from PIL import Image

from my_datasets.example.columns import (
    BoxColumn,
    Column,
    KeypointsColumn,
    PolygonsColumn,
    PositionsColumn,
    RegionColumn,
    needs_nearest,
)
from my_datasets.example.objects import Objects
from my_datasets.example.raw_objects import RawObjects
from my_datasets.example.regions import Region
from my_datasets.example.remarks import Remark
from my_datasets.example.resample import moved_array, moved_image
from my_datasets.example.shapes import Box, DrawnShape, Keypoints, Polygons
from my_datasets.example.transform import NO_TURN, Transform

Content = bytes | np.ndarray  # A picture's file, or its pixels.


class Origin(NamedTuple):
    """This says where a picture came from."""

    path: str = ""  # Empty if it has no line of its own in the manifest.
    source: str = ""  # a or b, where there are two.
    size: int = 0
    remarks: tuple[Remark, ...] = ()
    key: str = ""  # The example's, where a builder's own code yielded it.
    half: str = ""  # a or b, where the file holds two pictures side by side.
    problem: str = ""  # Why it could not be read.
    is_drawn_on_stored: bool | None = None  # Which pixels its objects were drawn on, once that is settled.
    is_checked: bool = False  # Its content is what will be stored...
    applied: Transform | None = None  # ...after this transform...
    orientation: int = NO_TURN  # ...of a file with this rotation tag.


_UNKNOWN = Origin()


@dataclass(slots=True)
class Picture:
    """It notes the transforms that it follows, so that it can be decoded no larger than they need."""

    content: Content
    origin: Origin = _UNKNOWN
    transforms: tuple[Transform, ...] = ()
    nearest: bool = True  # Blending would make up ids and measurements.
    padding: int = 0  # The level of what a window takes from beyond the picture.

    @property
    def value(self) -> Content:
        return self.content

    def follow(self, transform: Transform) -> Self:
        return type(self)(self.content, self.origin, (*self.transforms, transform), self.nearest, self.padding)

    def holding(self, content: Content, origin: Origin = _UNKNOWN) -> Self:
        """The picture once its transforms have been applied."""
        return type(self)(content, origin, (), self.nearest, self.padding)

    def moved(self, pixels: np.ndarray) -> np.ndarray:
        """Returns its decoded pixels after its transforms."""
        for transform in self.transforms:
            pixels = moved_array(pixels, transform, self.nearest, self.padding)
        return pixels

    def moved_image(self, image: Image.Image, shrink: int = 1) -> Image.Image:
        """Moves a picture of Pillow's, which may have been decoded at 1/shrink of its size."""
        for transform in self.transforms:
            image = moved_image(image, transform, self.nearest, shrink)
            shrink = 1
        return image


class CannotFollow(Exception):
    """The transform would make this field wrong."""

    def __init__(self, transform: Transform, key: str = "") -> None:
        self.transform, self.key = transform, key


@dataclass(slots=True)
class Plain:
    """This is a class, a number, text, or any list of them."""

    value: object

    def follow(self, transform: Transform) -> Self:
        return self


@dataclass(slots=True)
class Positions(Plain):
    in_pixels: bool = True

    def follow(self, transform: Transform) -> Self:
        if transform.crops or transform.turns or (self.in_pixels and transform.resamples):
            raise CannotFollow(transform)
        return self


Leaf = Picture | Objects | DrawnShape | Plain
Field: TypeAlias = "Leaf | list[Field]"  # Pictures and boxes in a sequence are lists, at any depth.


def picture_of(column: Column, content: Content, origin: Origin = _UNKNOWN, side: str = "") -> Picture:
    return Picture(content, origin, nearest=needs_nearest(column, side), padding=column.padding)


def field_of(column: Column, value: object, depth: int | None = None) -> Field:
    """Returns a value as it is stored, with its type."""
    if isinstance(column, PositionsColumn):
        return Positions(value, column.in_pixels)
    if isinstance(value, RawObjects):
        return Objects((), raw=value)
    if not column.has_geometry:
        return Plain(value)
    depth = column.depth if depth is None else depth
    if depth:
        return [field_of(column, one, depth - 1) for one in cast(Iterable[object], value)]
    if isinstance(column, BoxColumn):
        return Box(cast(Sequence[float], value), column.box_format)
    if isinstance(column, KeypointsColumn):
        return Keypoints(cast(Sequence[Sequence[float]], value), column.flips)
    if isinstance(column, PolygonsColumn):
        return Polygons(cast(bytes, value))
    if isinstance(column, RegionColumn):
        return Region(cast(bytes, value))
    is_missing = isinstance(value, bytes) and not value
    return Plain(value) if is_missing else picture_of(column, cast(Content, value))


def value_of(field: Field) -> object:
    if not isinstance(field, list):
        return field.value
    return [value_of(one) if isinstance(one, list) else one.value for one in field]
