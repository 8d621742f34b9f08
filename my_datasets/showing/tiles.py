"""The pictures in a dataset, a batch or an array, each with its caption."""

import itertools
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from my_datasets.arguments import Range
from my_datasets.errors import UsageError
from my_datasets.example.columns import FILENAME, Column, Columns, FieldType
from my_datasets.guesses import evidence
from my_datasets.guesses.names import position_keys
from my_datasets.guesses.table import guess_type
from my_datasets.photos import values
from my_datasets.showing.tensors import as_array, pictures_in
from my_datasets.stored.dataset import decoded_text

_MOST_LETTERS = 26


class Tile(NamedTuple):
    picture: np.ndarray
    caption: str
    extremes: Range  # Of the whole batch that it came in.


def _is_mask(pictures: Sequence[np.ndarray], column: Column | None) -> bool:
    """A batch does not say what it holds, but our readers give ids as int32, and TFDS gives them as they are stored."""
    if column is not None:
        return column.type is FieldType.MASK
    if not all(picture.shape[2] == 1 and picture.dtype.kind in "iu" for picture in pictures):
        return False
    seen = evidence.of_pictures("", pictures)._replace(is_marked_as_ids=pictures[0].dtype == np.int32)
    return guess_type(seen).type is FieldType.MASK


def _drawable(value: object, column: Column | None = None) -> list[np.ndarray]:
    """With class ids in distinct colours."""
    pictures = pictures_in(value)
    if pictures and _is_mask(pictures, column):
        return [values.paint_ids(picture[..., 0]) for picture in pictures]
    return pictures


def _caption(item: object, names: Sequence[str]) -> str:
    if isinstance(item, bytes | str):
        text = str(decoded_text(item))
        return text if len(text) <= _MOST_LETTERS else "…" + text[1 - _MOST_LETTERS :]
    if item == -1:
        return ""
    return names[item] if isinstance(item, int) and 0 <= item < len(names) else f"label {item}"


def _captions(value: object, count: int, names: Sequence[str] = ()) -> list[str]:
    items = [] if value is None or isinstance(value, Mapping) else as_array(value).ravel().tolist()
    return [_caption(item, names) for item in items] if len(items) == count else [""] * count


def _flattened(element: Mapping[str, object], prefix: str = "") -> Iterator[tuple[str, object]]:
    for name, value in element.items():
        if isinstance(value, Mapping):
            yield from _flattened(value, f"{prefix}{name}/")
        else:
            yield prefix + name, value


def _may_hold_pictures(key: str, value: object, column: Column | None) -> bool:
    if column is not None:
        return column.is_picture
    shape = tuple(getattr(value, "shape", ()))
    are_boxes = len(shape) == 3 and shape[2] == 4 and bool(position_keys([key]))
    return (key.startswith("image") and key != FILENAME) or (len(shape) > 2 and not are_boxes)


class _Parts(NamedTuple):
    sides: Mapping[str, list[np.ndarray]]  # By their titles.
    label: object = None
    filename: object = None


def _parts_of(element: object, columns: Columns) -> _Parts:
    if isinstance(element, Mapping):
        sides = {
            key.removeprefix("image_").upper(): _drawable(value, columns.get(key))
            for key, value in _flattened(element)
            if _may_hold_pictures(key, value, columns.get(key))
        }
        return _Parts(
            {title: found for title, found in sides.items() if found}, element.get("label"), element.get(FILENAME)
        )
    if isinstance(element, tuple):
        drawable = list(map(_drawable, element))
        label = next((part for part, found in zip(element, drawable, strict=True) if not found), None)
        return _Parts(dict(zip("ABCDEFGH", filter(None, drawable), strict=False)), label)
    return _Parts({"": _drawable(element)})


def _tiles(element: object, columns: Columns, names: Sequence[str]) -> list[Tile]:
    """One example or batch. Where it has several sides, the pictures of each example stand together."""
    sides, label, filename = _parts_of(element, columns)
    count = min(map(len, sides.values()), default=0)
    if not count:
        raise UsageError(
            f"This {type(element).__name__} holds no picture. Give a name, a dataset, a batch, a pair or an array."
        )
    labels = _captions(label, count, names)
    filenames = _captions(filename, count)
    extremes = {
        side: values.extremes(np.nan_to_num(picture, posinf=0, neginf=0) for picture in pictures)
        for side, pictures in sides.items()
    }

    tiles = []
    for index in range(count):
        for side, pictures in sides.items():
            title = f"{side} {labels[index]}".strip() if len(sides) > 1 else labels[index]
            caption = f"{title}\n{filenames[index]}".strip("\n") or (str(index) if count > 1 else "")
            each = math.ceil(len(pictures) / count)  # More than one, where the side is a sequence.
            tiles += [Tile(picture, caption, extremes[side]) for picture in pictures[index * each : (index + 1) * each]]
    return tiles


def in_turn(streams: Iterable[Iterable[object]]) -> Iterator[object]:
    return (element for turn in itertools.zip_longest(*streams) for element in turn if element is not None)


def tiles_of(given: object, count: int, names: Sequence[str], columns: Columns) -> list[Tile]:
    """`columns` gives the types, where the dataset is known."""
    elements: Iterable[object]
    if isinstance(given, Mapping) and all(hasattr(value, "element_spec") for value in given.values()):
        elements = in_turn(given.values())  # A dataset for each split.
    elif isinstance(given, Iterable) and not (isinstance(given, Mapping | tuple | bytes) or hasattr(given, "shape")):
        elements = given
    else:
        elements = [given]
    every_tile = (tile for element in elements for tile in _tiles(element, columns, names))
    tiles = list(itertools.islice(every_tile, count))
    if not tiles:
        raise UsageError("There is nothing to show: the dataset is empty.")
    return tiles
