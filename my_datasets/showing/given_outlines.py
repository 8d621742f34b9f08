"""The objects of each picture in an example or a batch."""

from collections.abc import Mapping, Sequence
from typing import cast

import numpy as np

from my_datasets.errors import warn
from my_datasets.example.box_formats import MOST_FRACTION, STOCK_FORMAT, point_from, to_corners
from my_datasets.example.captions import caption_of
from my_datasets.example.columns import BoxColumn, Columns, FieldType
from my_datasets.example.outlines import Outline, object_keys
from my_datasets.example.polygons import Ring, rings_in, traced
from my_datasets.example.transform import Size
from my_datasets.showing.tensors import as_array

_KEYS = {
    "corners": ("objects/bbox", "boxes", "bounding_boxes/boxes", "bbox"),
    "label": ("objects/label", "labels", "bounding_boxes/labels"),
    "keypoints": ("objects/keypoints", "keypoints"),
    "polygons": ("objects/polygons",),
    "region": ("objects/masks", "objects/segmentation", "masks"),
}


def keys_of_objects(values: Mapping[str, object], columns: Columns) -> dict[str, str]:
    """Returns the keys of the objects, by the attribute of an `Outline` that each fills.

    A batch has only its keys to tell.
    """
    if columns:
        return {name: key for name, key in object_keys(columns).items() if key in values}
    found = {name: key for name, keys in _KEYS.items() for key in reversed(keys) if key in values}
    if found.get("region") == "masks" and found.get("corners") != "boxes":  # It is a picture of the example.
        del found["region"]
    return found if "corners" in found else {}


def _per_picture(value: object, count: int, is_batch: bool) -> list[np.ndarray]:
    if hasattr(value, "to_list"):  # A ragged tensor.
        value = value.to_list()
    if not is_batch:
        return [as_array(value)]
    return [as_array(row) for row in (value if isinstance(value, list) else as_array(value))][:count]


def _keypoints(points: np.ndarray, box_format: str, size: Size) -> list[tuple[float, float, float]]:
    listed = points.reshape(-1, 3).tolist()
    return [(*point_from(first, second, box_format, size), visibility) for first, second, visibility in listed]


def _outlines(own: Mapping[str, np.ndarray], size: Size, names: Sequence[str], box_format: str) -> list[Outline]:
    boxes = own["corners"].reshape(-1, 4)
    labels = own.get("label", np.zeros(0)).ravel().tolist()
    if len(labels) != len(boxes):
        labels = [-1] * len(boxes)
    found = []
    for row, (box, label) in enumerate(zip(boxes.tolist(), map(int, labels), strict=True)):
        if box == [-1] * 4:
            continue
        name = caption_of([label], FieldType.CLASS, names)
        points = _keypoints(own["keypoints"][row], box_format, size) if "keypoints" in own else ()
        rings: Sequence[Ring] = rings_in(own["polygons"].ravel().tolist()[row]) if "polygons" in own else ()
        if "region" in own and not rings:
            rings = traced((np.squeeze(own["region"][row]) > 0.5).view(np.uint8))
        found.append(Outline(to_corners(box, box_format, size), label, name, points, rings))
    return found


def from_torchvision(picture: object, target: Mapping[str, object]) -> tuple[object, dict[str, object]]:
    """Returns one picture and its dict as torchvision has them, with boxes in fractions and labels from 0."""
    pixels = as_array(picture)
    height, width = pixels.shape[1:] if hasattr(picture, "detach") else pixels.shape[:2]
    objects: dict[str, object] = {key: target[key] for key in ("masks",) if key in target}
    objects["boxes"] = (as_array(target["boxes"]) / (width, height, width, height))[:, [1, 0, 3, 2]]
    objects["labels"] = as_array(target["labels"]) - 1
    if "keypoints" in target:
        objects["keypoints"] = (as_array(target["keypoints"]) / (width, height, 1))[..., [1, 0, 2]]
    return picture, objects


def outlines_of(
    values: Mapping[str, object],
    columns: Columns,
    sizes: Sequence[Size],
    is_batch: bool,
    names: Sequence[str],
    box_format: str | None,
) -> list[list[Outline]]:
    keys = keys_of_objects(values, columns)
    rows = {name: _per_picture(values[key], len(sizes), is_batch) for name, key in keys.items()}
    if "corners" not in rows or any(len(one) != len(sizes) for one in rows.values()):
        return [[] for _ in sizes]
    if any(boxes.size % 4 or boxes.dtype.kind not in "iuf" for boxes in rows["corners"]):
        return [[] for _ in sizes]
    if columns:
        box_format = cast(BoxColumn, columns[keys["corners"]]).box_format
        names = columns[keys["label"]].names if "label" in keys else ()
    elif box_format is None and any(boxes.max(initial=0) > MOST_FRACTION for boxes in rows["corners"]):
        warn('These boxes are in pixels, and were not drawn. Give their format, as in box_format="xyxy".')
        return [[] for _ in sizes]
    return [
        _outlines({name: one[number] for name, one in rows.items()}, size, names, box_format or STOCK_FORMAT)
        for number, size in enumerate(sizes)
    ]
