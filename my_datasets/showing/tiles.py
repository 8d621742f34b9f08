"""The pictures in a dataset, a batch or an array, each with its caption."""

import itertools
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, cast

import numpy as np

from my_datasets.arguments import Range
from my_datasets.conventions import evidence
from my_datasets.conventions.guesses import guess_type
from my_datasets.conventions.names import position_keys
from my_datasets.errors import UsageError
from my_datasets.example.captions import mask_id_name
from my_datasets.example.columns import FILENAME, OBJECT_LABEL, Column, Columns, FieldType, target_key
from my_datasets.example.outlines import Outline
from my_datasets.example.transform import Size
from my_datasets.photos import values
from my_datasets.reading.forms import Normalization
from my_datasets.reading.user_transform import flattened
from my_datasets.showing.given_outlines import from_torchvision, keys_of_objects, outlines_of
from my_datasets.showing.labels import label_captions, name_captions, predicted_captions
from my_datasets.showing.tensors import as_array, pictures_in, shape_of


class Tile(NamedTuple):
    picture: np.ndarray
    caption: str
    extremes: Range  # Of the whole batch that it came in.
    legend: Mapping[int, str]  # The names of a mask's ids, where they are known.
    outlines: Sequence[Outline] = ()


class Hints(NamedTuple):
    """This is what is known of the things to show, beside their values."""

    columns: Columns  # Empty, unless the dataset is known.
    names: Sequence[str] = ()
    box_format: str | None = None
    normalization: Normalization | None = None


class _Panel(NamedTuple):
    """This is one picture of one side."""

    picture: np.ndarray
    legend: Mapping[int, str]


def _is_mask(pictures: Sequence[np.ndarray], column: Column | None) -> bool:
    """A batch does not say what it holds, but our readers give ids as wide integers, and TFDS as they are stored."""
    if column is not None:
        return column.type is FieldType.MASK
    if not all(picture.shape[2] == 1 and picture.dtype.kind in "iu" for picture in pictures):
        return False
    seen = evidence.of_pictures("", pictures)._replace(is_marked_as_ids=pictures[0].dtype in (np.int32, np.int64))
    return guess_type(seen).type is FieldType.MASK


def _pictures(value: object, column: Column | None, batch_size: int | None) -> list[np.ndarray]:
    shape = shape_of(value)
    if column is None and batch_size is None and len(shape) == 3 and shape[0] == 3:
        planes = pictures_in(value, 3)
        if planes and planes[0].dtype != np.uint8 and _is_mask(planes, None):
            return planes
    return pictures_in(value, batch_size)


def _panels(value: object, column: Column | None, hints: Hints, batch_size: int | None = None) -> list[_Panel]:
    """Returns the panels, with class ids in distinct colours."""
    pictures = _pictures(value, column, batch_size)
    if not pictures or not _is_mask(pictures, column):
        return [_Panel(_as_before(picture, hints.normalization), {}) for picture in pictures]
    names = column.names if column else hints.names
    panels = []
    for picture in pictures:
        legend = {number: mask_id_name(number, names) for number in np.unique(picture).tolist()} if names else {}
        panels.append(_Panel(values.paint_ids(picture[..., 0]), legend))
    return panels


def _as_before(picture: np.ndarray, normalization: Normalization | None) -> np.ndarray:
    if normalization is None or picture.dtype.kind != "f" or not normalization.fits(picture.shape[2]):
        return picture
    return values.to_levels(normalization.undone(picture), (0, 1))


def _best_classes(value: object, inputs: tuple[int, ...]) -> object:
    """A score for each class at each pixel becomes a mask. Scores for one class or three are shown as pictures."""
    shape = shape_of(value)
    if len(shape) != 4 or len(inputs) != 4 or shape[0] != inputs[0]:
        return value
    axis = 3 if inputs[3] <= 4 else 1
    is_scores = shape[axis] not in (1, 3, inputs[axis]) and as_array(value).dtype.kind == "f"
    return as_array(value).argmax(axis).astype(np.int32) if is_scores and shape[2] == inputs[2] else value


def _batch_size(shape: tuple[int, ...]) -> int | None:
    return shape[0] if len(shape) > 3 else None


def _may_hold_pictures(key: str, value: object, column: Column | None) -> bool:
    if column is not None:
        return column.is_picture
    shape = shape_of(value)
    are_boxes = len(shape) == 3 and shape[2] == 4 and bool(position_keys([key]))
    return (key.startswith("image") and key != FILENAME) or (len(shape) > 2 and not are_boxes)


class _Parts(NamedTuple):
    sides: Mapping[str, list[_Panel]]  # By their titles.
    label: object = None
    filename: object = None
    values: Mapping[str, object] = {}  # All of them by their keys, for the objects among them.
    is_batch: bool = False
    predicted: object = None  # Labels.


def _parts_of_dict(element: Mapping[str, object], hints: Hints) -> _Parts:
    columns = hints.columns
    flat = dict(flattened(element, columns={}))
    inputs = next((shape for shape in map(shape_of, flat.values()) if len(shape) > 3 and not columns), ())
    sides = {}
    of_objects = keys_of_objects(flat, columns).values()
    for key, value in flat.items():
        is_candidate = key not in of_objects and _may_hold_pictures(key, value, columns.get(key))
        if is_candidate and (
            panels := _panels(_best_classes(value, inputs), columns.get(key), hints, _batch_size(inputs))
        ):
            sides[key] = panels
    label_key = target_key(columns) or "label"
    label = None if label_key in (*sides, OBJECT_LABEL) else flat.get(label_key)
    titled = {key.removeprefix("image_").upper(): panels for key, panels in sides.items()}
    is_batch = any(len(shape_of(flat[key])) > 3 for key in list(sides)[:1])
    return _Parts(titled, label, flat.get(FILENAME), flat, is_batch)


def _members(element: tuple[object, ...]) -> Iterator[object]:
    for part in element:
        yield from _members(part) if isinstance(part, tuple) else [part]


def _parts_of_tuple(element: tuple[object, ...], hints: Hints) -> _Parts:
    members = list(_members(element))
    first_shape = shape_of(members[0]) if members else ()
    sides = []
    labels = []
    objects: dict[str, object] = {}
    for member in members:
        if isinstance(member, Mapping):
            objects |= member
            continue
        shape = shape_of(member)
        has_a_row_each = len(first_shape) == 4 and len(shape) == 2 and shape[0] == first_shape[0]
        panels = (
            [] if has_a_row_each else _panels(_best_classes(member, first_shape), None, hints, _batch_size(first_shape))
        )
        if panels:
            sides.append(panels)
        else:
            labels.append(member)
    titled = dict(zip("ABCDEFGH", sides, strict=False))
    label, predicted = [*labels, None, None][:2]
    if predicted is not None and (not shape_of(predicted) or as_array(predicted).dtype.kind not in "biuf"):
        predicted = None
    return _Parts(titled, label, values=objects, is_batch=len(first_shape) > 3, predicted=predicted)


def _as_tuple(element: object) -> object:
    """A `DataLoader` gives a batch as a list. Any other list holds pictures or batches that follow one another."""
    if not isinstance(element, list) or len(element) < 2:
        return element
    several_inputs = _as_tuple(element[0]) if isinstance(element[0], list) else None
    inputs = list(several_inputs) if isinstance(several_inputs, tuple) else element[:1]
    shape = shape_of(inputs[0])
    others = list(map(shape_of, element[1:]))
    if len(shape) != 4 or any(other[:1] not in ((), shape[:1]) for other in others):
        return element
    is_of_torch = hasattr(inputs[0], "detach")
    has_a_target = any(len(other) != 4 or other[3] != shape[3] for other in others)
    return (*inputs, *element[1:]) if is_of_torch or has_a_target else element


def _parts_of(element: object, hints: Hints) -> _Parts:
    element = _as_tuple(element)
    if isinstance(element, Mapping):
        return _parts_of_dict(element, hints)
    if isinstance(element, tuple):
        return _parts_of_tuple(element, hints)
    return _Parts({"": _panels(element, None, hints)})


def _is_of_torchvision(element: object) -> bool:
    """Its detectors take a list of pictures and a list of dicts, and predict such dicts."""
    is_two_lists = isinstance(element, tuple) and len(element) == 2 and isinstance(element[1], list)
    return is_two_lists and all(isinstance(one, Mapping) and "boxes" in one for one in cast(Any, element)[1])


def _tiles(element: Any, hints: Hints) -> list[Tile]:
    """Returns the tiles of one example or batch.

    Where it has several sides, the pictures of each example stand together.
    """
    if _is_of_torchvision(element):
        plain = hints._replace(box_format=None)
        return [tile for pair in zip(*element, strict=True) for tile in _tiles(from_torchvision(*pair), plain)]
    columns, names, box_format, _ = hints
    sides, label, filename, by_key, is_batch, predicted = _parts_of(element, hints)
    count = min(map(len, sides.values()), default=0)
    if not count:
        raise UsageError(
            f"This {type(element).__name__} holds no picture. Give a name, a dataset, a batch, a pair or an array."
        )
    target = columns.get(target_key(columns) or "")
    labels = label_captions(label, count, target.names if target else names, target)
    filenames = name_captions(filename, count)
    predictions = predicted_captions(label, predicted, count, names)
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
            lines = filter(None, [title, predictions[index], filenames[index]])
            caption = "\n".join(lines) or (str(index) if count > 1 else "")
            each = math.ceil(len(panels) / count)  # More than one, where the side is a sequence.
            for panel in panels[index * each : (index + 1) * each]:
                drawn = outlines[index] if side == first_side else ()
                tiles.append(Tile(panel.picture, caption, extremes[side], panel.legend, drawn))
    return tiles


def in_turn(streams: Iterable[Iterable[object]]) -> Iterator[object]:
    return (element for turn in itertools.zip_longest(*streams) for element in turn if element is not None)


def tiles_of(given: object, count: int, hints: Hints) -> list[Tile]:
    elements: Iterable[object]
    given = _as_tuple(given)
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
