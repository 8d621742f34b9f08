"""TFRecords of the Object Detection API hold the objects beside each picture."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import Any

from my_datasets.example.columns import OBJECT_BOX
from my_datasets.example.drawing import Drawing, DrawnObject
from my_datasets.example.shapes import NO_POINT
from my_datasets.labels.annotations import Annotations, as_floats, class_name, drawing_in
from my_datasets.labels.label_file import LabelFile, Offer
from my_datasets.sources.listing import Listing
from my_datasets.sources.rows import Row

_PREFIX = "image/object/"
_EDGES = [f"{_PREFIX}bbox/{edge}" for edge in ("ymin", "xmin", "ymax", "xmax")]
_NUMBER = f"{_PREFIX}class/label"
_TEXT = f"{_PREFIX}class/text"
_FLAGS = {"is_crowd": f"{_PREFIX}is_crowd", "is_difficult": f"{_PREFIX}difficult"}
_POINTS = [f"{_PREFIX}keypoint/{part}" for part in ("x", "y", "visibility")]
_POINT_NAMES = f"{_PREFIX}keypoint/text"
_READ = {*_EDGES, _NUMBER, _TEXT, *_FLAGS.values(), *_POINTS, _POINT_NAMES, f"{_PREFIX}keypoint/num"}
_ENTRY = re.compile(
    r"""\b(item)\s*:?\s*\{|\b(id|name|display_name)\s*:\s*(\d+|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')|#.*"""
)
_VISIBLE = 2


def holds_objects(listing: Listing) -> bool:
    keys = listing.labels.columns.keys() if listing.labels else set()
    return set(_EDGES) <= keys and (_NUMBER in keys or _TEXT in keys)


def _label_map(file: LabelFile) -> dict[int, str]:
    items: list[dict[str, str]] = []
    for start, key, value in _ENTRY.findall(file.text()):
        if start:
            items.append({})
        elif key and items:
            items[-1].setdefault(key, value if key == "id" else re.sub(r"\\(.)", r"\1", value[1:-1]))
    numbered = [item for item in items if item.get("id", "").isdigit()]
    return {int(item["id"]): class_name(item.get("display_name") or item.get("name", item["id"])) for item in numbered}


def _listed(record: Row, key: str) -> list[Any]:
    value = record.values.get(key)
    if value is None:
        return []
    return value if isinstance(value, list) else [value]


def _keypoints(record: Row, number: int, count: int) -> list[float]:
    xs, ys, visibilities = (_listed(record, key) for key in _POINTS)
    each = len(xs) // count
    points = list(zip(xs, ys, visibilities or [_VISIBLE] * len(xs), strict=False))[number * each : (number + 1) * each]
    return [part for point in points for part in (point if math.isfinite(sum(point)) else NO_POINT)]


def _row(record: Row, by_id: Mapping[int, str]) -> Row:
    drawing = Drawing([], "rel_yxyx", "the record")
    row = Row(record.file, values={OBJECT_BOX: drawing}, picture=record.picture)
    edges = [_listed(record, key) for key in _EDGES]
    texts = list(map(class_name, _listed(record, _TEXT)))
    ids = _listed(record, _NUMBER)
    count = len(edges[0])
    if {len(one) for one in (*edges, ids or texts)} != {count}:
        row.problem = "its record has lists of corners and classes that differ in length"
        return row
    for number, box in enumerate(zip(*edges, strict=True)):
        name = by_id.get(ids[number]) if ids else texts[number]
        if not name:
            row.problem = f"object {number + 1} of its record has the class {(ids or texts)[number]}, which has no name"
            break
        one = DrawnObject(as_floats(box), name, number + 1, keypoints=_keypoints(record, number, count))
        for flag, key in _FLAGS.items():
            setattr(one, flag, any(_listed(record, key)[number : number + 1]))
        drawing.objects.append(one)
    return row


def _names_by_id(records: Sequence[Row], label_map: Mapping[int, str]) -> dict[int, str]:
    """The records' own names come first, and then the label map. With neither, the numbers are the names."""
    by_id = dict(label_map)
    for record in records:
        for number, text in zip(_listed(record, _NUMBER), _listed(record, _TEXT), strict=False):
            by_id[number] = class_name(text) or by_id.get(number, str(number))
    return by_id or {number: str(number) for record in records for number in _listed(record, _NUMBER)}


def read(offer: Offer) -> Annotations | None:
    own = offer.listings[0].labels
    if own is None or not holds_objects(offer.listings[0]):
        return None
    maps = offer.around("pbtxt")[:1]
    by_id = _names_by_id(own.rows, _label_map(maps[0]) if maps else {})
    texts = {class_name(text) for record in own.rows for text in _listed(record, _TEXT)} - {""}
    names = list(dict.fromkeys([*(by_id[number] for number in sorted(by_id)), *sorted(texts)]))
    found = Annotations([_row(record, by_id) for record in own.rows], maps, names)
    found.flags = [flag for flag, key in _FLAGS.items() if key in own.columns]
    for record, row in zip(own.rows, found.rows, strict=True):
        if not found.keypoint_names and (objects := drawing_in(row).objects):
            found.keypoint_names = _listed(record, _POINT_NAMES)[: len(objects[0].keypoints) // 3]
    taken = [key for key, column in own.columns.items() if key.startswith(_PREFIX) and not column.is_picture]
    own.drop(taken)
    offer.log.count("Features of the objects that are not stored", [key for key in taken if key not in _READ])
    return found
