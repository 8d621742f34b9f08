"""The pictures in a dataset, a batch or an array, each with its caption."""

import itertools
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from my_datasets.arguments import Range
from my_datasets.errors import UsageError
from my_datasets.example.captions import mask_id_name
from my_datasets.example.columns import FILENAME, OBJECT_LABEL, Column, Columns, FieldType, target_key
from my_datasets.example.outlines import Outline
from my_datasets.example.transform import Size
from my_datasets.guesses import evidence
from my_datasets.guesses.names import position_keys
from my_datasets.guesses.table import guess_type
from my_datasets.photos import values
from my_datasets.showing.labels import label_captions, name_captions
from my_datasets.showing.objects import keys_of_objects, outlines_of
from my_datasets.showing.tensors import pictures_in


class Tile(NamedTuple):
    picture: np.ndarray
    caption: str
    extremes: Range  # Of the whole batch that it came in.
    legend: Mapping[int, str]  # The names of a mask's ids, where they are known.
    outlines: Sequence[Outline] = ()


class Hints(NamedTuple):
    """What is known of the things to show, beside their values."""

    columns: Columns  # Empty, unless the dataset is known.
    names: Sequence[str] = ()
    box_format: str | None = None


class _Panel(NamedTuple):
    """One picture of one side."""

    picture: np.ndarray
    legend: Mapping[int, str]


def _is_mask(pictures: Sequence[np.ndarray], column: Column | None) -> bool:
    """A batch does not say what it holds, but our readers give ids as int32, and TFDS gives them as they are stored."""
    if column is not None:
        return column.type is FieldType.MASK
    if not all(picture.shape[2] == 1 and picture.dtype.kind in "iu" for picture in pictures):
        return False
    seen = evidence.of_pictures("", pictures)._replace(is_marked_as_ids=pictures[0].dtype == np.int32)
    return guess_type(seen).type is FieldType.MASK


def _panels(value: object, column: Column | None, names: Sequence[str]) -> list[_Panel]:
    """With class ids in distinct colours."""
    pictures = pictures_in(value)
    if not pictures or not _is_mask(pictures, column):
        return [_Panel(picture, {}) for picture in pictures]
    names = column.names if column else names
    panels = []
    for picture in pictures:
        legend = {number: mask_id_name(number, names) for number in np.unique(picture).tolist()} if names else {}
        panels.append(_Panel(values.paint_ids(picture[..., 0]), legend))
    return panels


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
    sides: Mapping[str, list[_Panel]]  # By their titles.
    label: object = None
    filename: object = None
    values: Mapping[str, object] = {}  # All of them by their keys, for the objects among them.
    is_batch: bool = False


def _parts_of_dict(element: Mapping[str, object], columns: Columns, names: Sequence[str]) -> _Parts:
    flat = dict(_flattened(element))
    sides = {}
    of_objects = keys_of_objects(flat, columns).values()
    for key, value in flat.items():
        is_candidate = key not in of_objects and _may_hold_pictures(key, value, columns.get(key))
        if is_candidate and (panels := _panels(value, columns.get(key), names)):
            sides[key] = panels
    label_key = target_key(columns) or "label"
    label = None if label_key in (*sides, OBJECT_LABEL) else flat.get(label_key)
    titled = {key.removeprefix("image_").upper(): panels for key, panels in sides.items()}
    is_batch = any(len(getattr(flat[key], "shape", ())) > 3 for key in list(sides)[:1])
    return _Parts(titled, label, flat.get(FILENAME), flat, is_batch)


def _members(element: tuple[object, ...]) -> Iterator[object]:
    for part in element:
        yield from _members(part) if isinstance(part, tuple) else [part]


def _parts_of_tuple(element: tuple[object, ...], names: Sequence[str]) -> _Parts:
    members = list(_members(element))
    first_shape = tuple(getattr(members[0], "shape", ())) if members else ()
    sides = []
    labels = []
    objects: dict[str, object] = {}
    for member in members:
        if isinstance(member, Mapping):
            objects |= member
            continue
        shape = tuple(getattr(member, "shape", ()))
        has_a_row_each = len(first_shape) == 4 and len(shape) == 2 and shape[0] == first_shape[0]
        panels = [] if has_a_row_each else _panels(member, None, names)
        if panels:
            sides.append(panels)
        else:
            labels.append(member)
    titled = dict(zip("ABCDEFGH", sides, strict=False))
    return _Parts(titled, next(iter(labels), None), values=objects, is_batch=len(first_shape) > 3)


def _parts_of(element: object, columns: Columns, names: Sequence[str]) -> _Parts:
    if isinstance(element, Mapping):
        return _parts_of_dict(element, columns, names)
    if isinstance(element, tuple):
        return _parts_of_tuple(element, names)
    return _Parts({"": _panels(element, None, names)})


def _tiles(element: object, hints: Hints) -> list[Tile]:
    """One example or batch. Where it has several sides, the pictures of each example stand together."""
    columns, names, box_format = hints
    sides, label, filename, by_key, is_batch = _parts_of(element, columns, names)
    count = min(map(len, sides.values()), default=0)
    if not count:
        raise UsageError(
            f"This {type(element).__name__} holds no picture. Give a name, a dataset, a batch, a pair or an array."
        )
    target = columns.get(target_key(columns) or "")
    labels = label_captions(label, count, target.names if target else names, target)
    filenames = name_captions(filename, count)
    extremes = {
        side: values.extremes(np.nan_to_num(panel.picture, posinf=0, neginf=0) for panel in panels)
        for side, panels in sides.items()
    }

    first_side = next(iter(sides))
    sizes = [Size(*panel.picture.shape[1::-1]) for panel in sides[first_side][:count]]
    outlines = outlines_of(by_key, columns, sizes, is_batch, names, box_format)
    tiles = []
    for index in range(count):
        for side, panels in sides.items():
            title = f"{side} {labels[index]}".strip() if len(sides) > 1 else labels[index]
            caption = f"{title}\n{filenames[index]}".strip("\n") or (str(index) if count > 1 else "")
            each = math.ceil(len(panels) / count)  # More than one, where the side is a sequence.
            for panel in panels[index * each : (index + 1) * each]:
                drawn = outlines[index] if side == first_side else ()
                tiles.append(Tile(panel.picture, caption, extremes[side], panel.legend, drawn))
    return tiles


def in_turn(streams: Iterable[Iterable[object]]) -> Iterator[object]:
    return (element for turn in itertools.zip_longest(*streams) for element in turn if element is not None)


def tiles_of(given: object, count: int, hints: Hints) -> list[Tile]:
    elements: Iterable[object]
    if isinstance(given, Mapping) and all(hasattr(value, "element_spec") for value in given.values()):
        elements = in_turn(given.values())  # A dataset for each split.
    elif isinstance(given, Iterable) and not (isinstance(given, Mapping | tuple | bytes) or hasattr(given, "shape")):
        elements = given
    else:
        elements = [given]
    every_tile = (tile for element in elements for tile in _tiles(element, hints))
    tiles = list(itertools.islice(every_tile, count))
    if not tiles:
        raise UsageError("There is nothing to show: the dataset is empty.")
    return tiles
