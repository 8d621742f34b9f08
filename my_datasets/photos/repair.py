"""Objects are held against their picture: which pixels they were drawn on, and what needs repair."""

import itertools
import operator
from collections.abc import Sequence
from typing import NamedTuple, cast

from my_datasets.example import polygons
from my_datasets.example.box_formats import Corners, to_corners, units_of
from my_datasets.example.columns import KeypointsColumn, PolygonsColumn, RegionColumn
from my_datasets.example.example import Example
from my_datasets.example.fields import Picture
from my_datasets.example.objects import Objects
from my_datasets.example.raw_objects import RawObject, RawObjects
from my_datasets.example.regions import Region
from my_datasets.example.remarks import Event, Remark
from my_datasets.example.shapes import NO_POINT, ROUNDING, Box, DrawnShape, Keypoints, Polygons
from my_datasets.example.transform import NO_TURN, Size
from my_datasets.photos import decode
from my_datasets.photos.alignment import lies_as_stored, same_aspect
from my_datasets.photos.decode import Header
from my_datasets.photos.limits import BadPhoto
from my_datasets.photos.schema import Schema

_ROUNDING_PIXELS, _ROUNDING_FRACTION = 0.1, 1e-4  # An overshoot within either needs no word.


class Repaired(NamedTuple):
    boxes: list[Corners | None]  # None for an object that is dropped.
    remarks: list[Remark]


def _slack(size: Size) -> float:
    return max(_ROUNDING_PIXELS / min(size), _ROUNDING_FRACTION)


def _has_points_outside(keypoints: Sequence[float], units: Size, slack: float) -> bool:
    points = zip(keypoints[0::3], keypoints[1::3], keypoints[2::3], strict=True)
    fractions = [part for x, y, visibility in points if visibility > 0 for part in (x / units.width, y / units.height)]
    return min(fractions, default=0) < -slack or max(fractions, default=0) > 1 + slack


def repaired(raw: RawObjects, size: Size) -> Repaired:
    slack = _slack(size)
    boxes: list[Corners | None] = []
    faulty: dict[Event, list[RawObject]] = {}
    for one in raw.objects:
        top, left, bottom, right = to_corners(one.box, raw.box_format, size)
        faults = []
        if not (0 <= top < bottom <= 1 and 0 <= left < right <= 1):
            if top > bottom or left > right:
                faults.append(Event.CORNERS_SORTED)
                top, bottom = sorted((top, bottom))
                left, right = sorted((left, right))
            if min(top, left) < -slack or max(bottom, right) > 1 + slack:
                faults.append(Event.BOXES_CLIPPED)
            top, left, bottom, right = (min(max(0.0, edge), 1.0) for edge in (top, left, bottom, right))
        if one.keypoints and _has_points_outside(one.keypoints, units_of(raw.box_format, size), slack):
            faults.append(Event.POINTS_OUTSIDE)
        if bottom - top > ROUNDING and right - left > ROUNDING:
            boxes.append((top, left, bottom, right))
        else:
            boxes.append(None)
            faults = [Event.NO_SIZE]
        for event in faults:
            faulty.setdefault(event, []).append(one)
    return Repaired(boxes, [event.remark(len(found), raw.where(found)) for event, found in faulty.items()])


def _fits(raw: RawObjects, size: Size) -> bool:
    edges = (edge for one in raw.objects for edge in to_corners(one.box, raw.box_format, size))
    return max(edges, default=0) <= 1 + _slack(size)


class _Frame(NamedTuple):
    """These are the pixels that objects were drawn on."""

    size: Size
    true_size: Size  # The two differ where the photo was resized after labelling.
    is_stored: bool
    remarks: list[Remark]


def _frame(raw: RawObjects, header: Header, schema: Schema) -> _Frame:
    stated = raw.size
    upright = header.size.turned(header.orientation)
    remarks = []
    is_stored = lies_as_stored(header, stated) if stated and header.orientation != NO_TURN else None
    if is_stored is None:
        is_stored = schema.presumes_stored
        if header.orientation != NO_TURN and raw.objects and schema.must_guess_the_pixels:
            remarks.append((Event.TAKEN_AS_STORED if is_stored else Event.TAKEN_AS_UPRIGHT).remark())
    size = header.size if is_stored else upright
    if stated is None or stated == size:
        return _Frame(size, size, is_stored, remarks)
    was_resized = _fits(raw, stated) and (same_aspect(stated, size) or not _fits(raw, size))
    remarks.append(Event.OTHER_SIZE.remark(raw.file, *stated, *size, "stated" if was_resized else "true"))
    return _Frame(stated if was_resized else size, size, is_stored, remarks)


def _keypoints(one: RawObject, units: Size, slack: float, column: KeypointsColumn) -> Keypoints:
    points = []
    for x, y, visibility in zip(one.keypoints[0::3], one.keypoints[1::3], one.keypoints[2::3], strict=True):
        y /= units.height
        x /= units.width
        is_inside = visibility > 0 and min(y, x) >= -slack and max(y, x) <= 1 + slack
        points.append((min(max(y, 0), 1), min(max(x, 0), 1), visibility) if is_inside else NO_POINT)
    return Keypoints(points or [NO_POINT] * cast(int, column.shape[0]), column.flips)


def _rings(one: RawObject, units: Size) -> list[polygons.Ring]:
    rings = []
    for ring in one.polygons:
        fractions = list(map(operator.truediv, ring, itertools.cycle(units)))
        rings.append(polygons.clipped(fractions))
    return list(filter(None, rings))


def _shapes(key: str, raw: RawObjects, frame: _Frame, schema: Schema) -> dict[str, Sequence[DrawnShape]]:
    shapes: dict[str, Sequence[DrawnShape]] = {}
    size = frame.size
    units = units_of(raw.box_format, size)
    for other, column in schema.columns.items():
        if column.object_box == key and isinstance(column, KeypointsColumn):
            shapes[other] = [_keypoints(one, units, _slack(size), column) for one in raw.objects]
        elif column.object_box == key and isinstance(column, PolygonsColumn):
            shapes[other] = [Polygons(polygons.rings_as_text(_rings(one, units))) for one in raw.objects]
        elif column.object_box == key and isinstance(column, RegionColumn):
            shapes[other] = [Region(one.runs or _rings(one, units), frame.true_size) for one in raw.objects]
    return shapes


def _settled_column(example: Example, key: str, drawn: Objects, raw: RawObjects, schema: Schema) -> Example:
    column = schema.columns[key]
    picture = cast(Picture, example.fields[column.reference_image])
    try:
        header = decode.header(picture.content)
    except BadPhoto:
        return example  # It fails again when it is checked, and is reported then.
    frame = _frame(raw, header, schema)
    corners, repairs = repaired(raw, frame.size)
    boxes = [Box(one or (0, 0, 0, 0), has_left=one is None) for one in corners]
    remarks = (*picture.origin.remarks, *frame.remarks, *repairs)
    origin = picture.origin._replace(remarks=remarks, is_drawn_on_stored=frame.is_stored)
    fields = dict(example.fields)
    if column.is_list:
        fields[key] = Objects(boxes, _shapes(key, raw, frame, schema), drawn.values).without_lost()
    else:
        fields[key] = boxes[0]
        origin = origin._replace(problem=f"'{key}' cannot do without its box") if boxes[0].has_left else origin
    fields[column.reference_image] = picture.holding(picture.content, origin)
    return example._replace(fields=fields)


def settled(example: Example, schema: Schema) -> Example:
    """Puts boxes and shapes in place of raw objects. What was done is in its picture's remarks."""
    for key in schema.box_keys:
        field = example.fields.get(key)
        if isinstance(field, Objects) and field.raw:
            example = _settled_column(example, key, field, field.raw, schema)
    return example
