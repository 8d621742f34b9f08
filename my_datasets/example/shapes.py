"""Boxes, keypoints and polygons are drawn on a picture. Each says how it follows a transform."""

from collections.abc import Sequence
from dataclasses import dataclass

from my_datasets.example.box_formats import STOCK_FORMAT, from_corners, point_in, to_corners
from my_datasets.example.polygons import clipped, rings_as_text, rings_in
from my_datasets.example.regions import Region
from my_datasets.example.transform import Size, Transform, mirrors


@dataclass(slots=True)
class Box:
    value: Sequence[float]
    box_format: str = STOCK_FORMAT
    has_left: bool = False  # Nothing of it is in the window.

    def follow(self, transform: Transform) -> "Box":
        is_relative = self.box_format.startswith("rel_")
        if not (transform.crops or transform.turns or (transform.resamples and not is_relative)):
            return self
        top, left, bottom, right = to_corners(self.value, self.box_format, transform.source)
        rows, columns = zip(transform.moved(top, left), transform.moved(bottom, right), strict=True)
        corners = min(rows), min(columns), max(rows), max(columns)

        has_left = self.has_left
        if transform.crops:
            has_left |= _is_outside(min(rows), max(rows)) or _is_outside(min(columns), max(columns))
            top, left, bottom, right = (min(max(edge, 0.0), 1.0) for edge in corners)
            corners = top, left, bottom, right
        return Box(from_corners(corners, self.box_format, transform.result), self.box_format, has_left)

    def given_as(self, box_format: str, size: Size) -> "Box":
        """`size` is that of its picture."""
        corners = to_corners(self.value, self.box_format, size)
        return Box(from_corners(corners, box_format, size), box_format, self.has_left)


NO_POINT = (0.0, 0.0, 0.0)


@dataclass(slots=True)
class Keypoints:
    value: Sequence[Sequence[float]]  # y and x in fractions, and the visibility, which is 0 for a missing point.
    flips: Sequence[int] = ()

    def follow(self, transform: Transform) -> "Keypoints":
        if not (transform.crops or transform.turns):
            return self
        points = []
        for y, x, visibility in self.value:
            y, x = transform.moved(y, x)
            is_inside = visibility > 0 and min(y, x) >= 0 and max(y, x) <= 1
            points.append((y, x, visibility) if is_inside else NO_POINT)
        if self.flips and mirrors(transform.turn):
            points = [points[other] for other in self.flips]
        return Keypoints(points, self.flips)

    def given_as(self, box_format: str, size: Size) -> "Keypoints":
        """Converts to the axis order and the units of such boxes, in which they can follow nothing any more."""
        return Keypoints([(*point_in(y, x, box_format, size), visibility) for y, x, visibility in self.value])


@dataclass(slots=True)
class Polygons:
    value: str | bytes

    def follow(self, transform: Transform) -> "Polygons":
        if not (transform.crops or transform.turns):
            return self
        rings = []
        for ring in rings_in(self.value):
            points = map(transform.moved, ring[1::2], ring[0::2])
            rings.append(clipped([number for y, x in points for number in (x, y)]))
        return Polygons(rings_as_text(filter(None, rings)).encode())


ROUNDING = 1e-6  # Of fractions that were stored as float32.


def _is_outside(start: float, end: float) -> bool:
    return end <= ROUNDING or start >= 1 - ROUNDING


DrawnShape = Box | Keypoints | Polygons | Region
