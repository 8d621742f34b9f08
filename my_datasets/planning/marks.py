"""Which columns hold positions in the picture: boxes, polygons and points."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from my_datasets.photos.together import Marks
from my_datasets.planning.items import Item
from my_datasets.spec import Column

_SHAPES = re.compile(
    r"(^|_)(b?box(es)?|bndbox|bounding_?box(es)?|rects?|rois?|poly(gon|line)?s?|segmentations?|contours?|vertices"
    r"|(key_?|all_)?points?|landmarks?|joints|corners|rle|encoded_?pixels)\d*($|_)"
)
_COORDINATE = re.compile(r"(^|_)([xy]_?(min|max|\d+|center|centre)|(min|max|c)_?[xy]|[xy]|left|top)$")
_NOT_POSITIONS = re.compile(r"(^|_)(ids?|labels?|class(es)?|category|text|names?|count|num|scores?|type|visibility)$")


def _words(key: str) -> str:
    return re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", "_", key).lower()


def position_keys(keys: Sequence[str]) -> list[str]:
    """The keys that are named like positions. A lone x or y is none."""
    coordinates = [key for key in keys if _COORDINATE.search(_words(key))]
    return [
        key
        for key in keys
        if (_SHAPES.search(_words(key)) and not _NOT_POSITIONS.search(_words(key)))
        or (key in coordinates and len(coordinates) > 1)
    ]


def is_score(key: str) -> bool:
    """Whether a single number under this key is no position, as under "points" or "box_area"."""
    return not _COORDINATE.search(_words(key))


def _numbers(value: Any, is_position: bool) -> Iterator[float]:
    """Those that lie under a name of positions, at any depth of JSON."""
    if isinstance(value, str) and value[:1] in ("{", "["):
        try:
            value = json.loads(value)
        except ValueError:  # As Python prints a dict.
            is_position |= bool(position_keys(re.findall(r"'(\w+)':", value)))
    if isinstance(value, str) and is_position:
        numbers = re.findall(r"\d*\.?\d+", value)
        yield from map(float, numbers if len(numbers) > 1 else ())
    elif isinstance(value, dict):
        named = position_keys(list(value))
        for key, one in value.items():
            yield from _numbers(one, key in named or (is_position and not _NOT_POSITIONS.search(_words(key))))
    elif isinstance(value, list):
        for one in value:
            yield from _numbers(one, is_position)
    elif isinstance(value, int | float) and is_position and value == value:
        yield value


def find_marks(items: Sequence[Item], columns: Mapping[str, Column]) -> Marks:
    named = position_keys(list(columns))
    lone = [key for key in named if columns[key].type != "text" and not columns[key].is_list]
    scores = [key for key in lone if is_score(key)]
    largest = {}
    for key, column in columns.items():
        if key not in scores and not column.picture and (key in named or column.type == "text"):
            numbers = (abs(number) for item in items for number in _numbers(item.fields.get(key), key in named))
            largest[key] = max(numbers, default=None)
    found = {key: most for key, most in largest.items() if most is not None}
    return Marks(tuple(found), tuple(key for key, most in found.items() if most > 1.5))
