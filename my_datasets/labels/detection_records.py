"""TFRecords of the Object Detection API hold the objects beside each picture."""

import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

from my_datasets.example.box_formats import MOST_FRACTION
from my_datasets.example.columns import OBJECT_BOX
from my_datasets.example.raw_objects import RawObject, RawObjects
from my_datasets.example.shapes import NO_POINT
from my_datasets.labels import label_map
from my_datasets.labels.annotations import VISIBLE, Annotations, as_floats, class_name, raw_objects_in
from my_datasets.labels.label_file import LabelFiles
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


def holds_objects(listing: Listing) -> bool:
    keys = listing.labels.columns.keys() if listing.labels else set()
    return set(_EDGES) <= keys and (_NUMBER in keys or _TEXT in keys)


def _listed(record: Row, key: str) -> list[Any]:
    value = record.values.get(key)
    if value is None:
        return []
    return value if isinstance(value, list) else [value]


def _keypoints(record: Row, number: int, count: int) -> list[float]:
    xs, ys, visibilities = (_listed(record, key) for key in _POINTS)
    each = len(xs) // count
    points = list(zip(xs, ys, visibilities or [VISIBLE] * len(xs), strict=False))[number * each : (number + 1) * each]
    return [part for point in points for part in (point if math.isfinite(sum(point)) else NO_POINT)]


def _edges(record: Row) -> list[float]:
    return list(as_floats([number for key in _EDGES for number in _listed(record, key)]))


def _is_in_pixels(record: Row, others_are: bool) -> bool:
    """A small box at the very corner, such as 0, 0, 1, 1, is in the units that other records have."""
    edges = _edges(record)
    if others_are and all(edge % 1 == 0 for edge in edges):
        return True
    return sum(edge > MOST_FRACTION for edge in edges) * 4 > len(edges)


class _Classes:
    """An object's text wins over its id, as in the Object Detection API. With neither name, its id is its name."""

    def __init__(self, records: Sequence[Row], items: Sequence[label_map.Item]) -> None:
        self._shown = {item.name: item.shown for item in items}
        self.by_id: dict[int, Counter[str]] = defaultdict(Counter)
        self._mapped = {item.id: item.shown for item in items}
        self._texts = {text for record in records for text in self._texts_of(record)} - {""}
        for record in records:
            for number, text in itertools.zip_longest(_listed(record, _NUMBER), self._texts_of(record)):
                if number is not None:
                    self.by_id[number].update([text] if text else [])

    def _texts_of(self, record: Row) -> list[str]:
        return [self._shown.get(text, text) for text in map(class_name, _listed(record, _TEXT))]

    def _of_id(self, number: int) -> str | None:
        texts = self.by_id.get(number, ())
        if len(texts) == 1:
            return next(iter(texts))
        is_all_there_is = not (texts or self._mapped or self._texts)
        return str(number) if is_all_there_is else self._mapped.get(number)

    def of(self, record: Row) -> list[str | None]:
        pairs = itertools.zip_longest(self._texts_of(record), _listed(record, _NUMBER))
        return [text or self._of_id(number) for text, number in pairs]

    def contradictions(self) -> list[str]:
        return [f"{number} is {' and '.join(sorted(own))}" for number, own in self.by_id.items() if len(own) > 1]

    def names(self) -> list[str]:
        """Returns the classes in the order of their ids."""
        is_mapped = self._texts <= set(self._mapped.values()) and self._mapped
        numbers = sorted(self._mapped if is_mapped else {*self._mapped, *self.by_id})
        by_number = map(self._mapped.get if is_mapped else self._of_id, numbers)
        return list(dict.fromkeys([*filter(None, by_number), *sorted(self._texts)]))


def _row(record: Row, names: Sequence[str | None], in_pixels: bool) -> Row:
    raw = RawObjects([], "yxyx" if in_pixels else "rel_yxyx", "the record")
    row = Row(record.file, values={OBJECT_BOX: raw}, picture=record.picture)
    edges = [_listed(record, key) for key in _EDGES]
    texts = _listed(record, _TEXT)
    ids = _listed(record, _NUMBER)
    count = len(edges[0])
    if {len(one) for one in (*edges, ids or texts)} != {count}:
        row.problem = "its record has lists of corners and classes that differ in length"
        return row
    for number, box in enumerate(zip(*edges, strict=True)):
        name = names[number]
        if not name:
            row.problem = f"object {number + 1} of its record has the class {(ids or texts)[number]}, which has no name"
            break
        one = RawObject(as_floats(box), name, number + 1, keypoints=_keypoints(record, number, count))
        for flag, key in _FLAGS.items():
            setattr(one, flag, any(_listed(record, key)[number : number + 1]))
        raw.objects.append(one)
    return row


def read(label_files: LabelFiles) -> Annotations | None:
    own = label_files.listings[0].labels
    if own is None or not holds_objects(label_files.listings[0]):
        return None
    maps = label_files.around("pbtxt")[:1]
    classes = _Classes(own.rows, label_map.read(maps[0]) if maps else ())
    label_files.log.count(
        "Ids that stand for several classes, so that each object goes by its text", classes.contradictions()
    )
    has_pixels = any(_is_in_pixels(record, others_are=False) for record in own.rows)
    if has_pixels:
        label_files.log.note("Boxes that are far over 1 were read as pixels.")
    rows = [_row(record, classes.of(record), _is_in_pixels(record, has_pixels)) for record in own.rows]
    found = Annotations(rows, maps, classes.names())
    found.flags = [flag for flag, key in _FLAGS.items() if key in own.columns]
    for record, row in zip(own.rows, found.rows, strict=True):
        if not found.keypoint_names and (objects := raw_objects_in(row).objects):
            found.keypoint_names = _listed(record, _POINT_NAMES)[: len(objects[0].keypoints) // 3]
    taken = [key for key, column in own.columns.items() if key.startswith(_PREFIX) and not column.is_picture]
    own.drop(taken)
    label_files.log.count("Features of the objects that are not stored", [key for key in taken if key not in _READ])
    return found
