"""TFRecords of the Object Detection API, which hold the objects beside each picture."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import Any

from my_datasets.errors import counted
from my_datasets.example.drawing import Drawing, DrawnObject
from my_datasets.example.fields import NO_POINT
from my_datasets.sources.annotations.annotations import (
    AnnotationFile,
    Annotations,
    Mention,
    Offered,
    as_floats,
    class_name,
)
from my_datasets.sources.entry import Entry, Listing

_PREFIX = "image/object/"
_EDGES = [f"{_PREFIX}bbox/{edge}" for edge in ("ymin", "xmin", "ymax", "xmax")]
_NUMBER, _TEXT = f"{_PREFIX}class/label", f"{_PREFIX}class/text"
_FLAGS = {"is_crowd": f"{_PREFIX}is_crowd", "is_difficult": f"{_PREFIX}difficult"}
_POINTS = [f"{_PREFIX}keypoint/{part}" for part in ("x", "y", "visibility")]
_POINT_NAMES = f"{_PREFIX}keypoint/text"
_READ = {*_EDGES, _NUMBER, _TEXT, *_FLAGS.values(), *_POINTS, _POINT_NAMES, f"{_PREFIX}keypoint/num"}
_ENTRY = re.compile(
    r"""\b(item)\s*:?\s*\{|\b(id|name|display_name)\s*:\s*(\d+|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')|#.*"""
)
_VISIBLE = 2


def holds_objects(listing: Listing) -> bool:
    return set(_EDGES) <= listing.columns.keys()


def _label_map(file: AnnotationFile) -> dict[int, str]:
    items: list[dict[str, str]] = []
    for start, key, value in _ENTRY.findall(file.text()):
        if start:
            items.append({})
        elif key and items:
            items[-1].setdefault(key, value if key == "id" else re.sub(r"\\(.)", r"\1", value[1:-1]))
    numbered = [item for item in items if item.get("id", "").isdigit()]
    return {int(item["id"]): class_name(item.get("display_name") or item.get("name", item["id"])) for item in numbered}


def _listed(entry: Entry, key: str) -> list[Any]:
    value = (entry.details.fields or {}).get(key)
    return value if isinstance(value, list) else []


def _keypoints(entry: Entry, row: int, count: int) -> list[float]:
    xs, ys, visibilities = (_listed(entry, key) for key in _POINTS)
    each = len(xs) // count
    points = list(zip(xs, ys, visibilities or [_VISIBLE] * len(xs), strict=False))[row * each : (row + 1) * each]
    return [part for point in points for part in (point if math.isfinite(sum(point)) else NO_POINT)]


def _mention(entry: Entry, file: AnnotationFile, by_id: Mapping[int, str], names: Sequence[str]) -> Mention:
    mention = Mention(file, entry.path, Drawing([], "rel_yxyx", "the record"), picture=entry)
    edges = [_listed(entry, key) for key in _EDGES]
    texts = list(map(class_name, _listed(entry, _TEXT)))
    ids = _listed(entry, _NUMBER)
    count = len(edges[0])
    if {len(one) for one in (*edges, ids or texts)} != {count}:
        mention.problem = "its record has lists of corners and classes that differ in length"
        return mention
    for row, box in enumerate(zip(*edges, strict=True)):
        name = by_id.get(ids[row]) if ids else texts[row]
        if name not in names:
            mention.problem = f"object {row + 1} of its record has the class {(ids or texts)[row]}, which has no name"
            break
        one = DrawnObject(as_floats(box), names.index(name), row + 1, keypoints=_keypoints(entry, row, count))
        for flag, key in _FLAGS.items():
            setattr(one, flag, any(_listed(entry, key)[row : row + 1]))
        mention.drawing.objects.append(one)
    return mention


def _names_by_id(photos: Sequence[Entry], label_map: Mapping[int, str]) -> dict[int, str]:
    """The records' own names come first, and then the label map. With neither, the numbers are the names."""
    by_id = dict(label_map)
    for entry in photos:
        for number, text in zip(_listed(entry, _NUMBER), _listed(entry, _TEXT), strict=False):
            by_id[number] = class_name(text) or by_id.get(number, str(number))
    return by_id or {number: str(number) for entry in photos for number in _listed(entry, _NUMBER)}


def read(offered: Offered) -> Annotations | None:
    listing = offered.listing
    if not holds_objects(listing):
        return None
    maps = [file for file in offered.around() if file.kind == "pbtxt"][:1]
    by_id = _names_by_id(listing.photos, _label_map(maps[0]) if maps else {})
    texts = {class_name(text) for entry in listing.photos for text in _listed(entry, _TEXT)} - {""}
    names = list(dict.fromkeys([*(by_id[number] for number in sorted(by_id)), *sorted(texts)]))

    file = AnnotationFile(Entry(""), listing.name, "records")
    mentions = [_mention(entry, file, by_id, names) for entry in listing.photos]
    found = Annotations("records of the Object Detection API", mentions, maps, names)
    found.flags = [flag for flag, key in _FLAGS.items() if key in listing.columns]
    for entry, mention in zip(listing.photos, mentions, strict=True):
        if not found.keypoint_names and mention.drawing.objects:
            found.keypoint_names = _listed(entry, _POINT_NAMES)[: len(mention.drawing.objects[0].keypoints) // 3]
    found.used_columns = [
        key for key, column in listing.columns.items() if key.startswith(_PREFIX) and not column.is_picture
    ]
    if unread := [key for key in found.used_columns if key not in _READ]:
        found.notes.append(counted("Features of the objects that are not stored", unread))
    return found
