"""Objects as trainers take them: with instance masks, and in torchvision's dict for each picture."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from my_datasets.errors import UsageError
from my_datasets.example.columns import (
    IMAGE_ID,
    OBJECT_BOX,
    OBJECT_KEYPOINTS,
    OBJECT_LABEL,
    Column,
    Columns,
    FieldType,
    PlainColumn,
    RegionColumn,
    Storage,
    of_objects,
)
from my_datasets.example.outlines import Outline
from my_datasets.example.polygons import rings_in
from my_datasets.example.regions import Region

INSTANCE_MASKS = "objects/masks"  # It is made for a batch, from whichever outlines are stored.
TARGET_NAMES = {OBJECT_BOX: "boxes", OBJECT_LABEL: "labels", OBJECT_KEYPOINTS: "keypoints", INSTANCE_MASKS: "masks"}

_OUTLINE_TYPES = (FieldType.POLYGONS, FieldType.REGION, FieldType.MASK)


def outline_columns(stored: Columns) -> dict[str, Column]:
    """Returns the columns from which instance masks can be made. Polygons come first, as they scale without steps."""
    of_each_object = {key: one for key, one in stored.items() if one.object_box == OBJECT_BOX and one.depth == 1}
    return {key: one for kind in _OUTLINE_TYPES for key, one in of_each_object.items() if one.type is kind}


def offered_columns(name: str, stored: Columns, instance_masks: bool | None, for_torchvision: bool) -> Columns:
    """Returns the columns that a batch may have. Stored regions are large, so they come only as instance masks."""
    columns = {key: column for key, column in stored.items() if column.type is not FieldType.REGION}
    if for_torchvision:
        if not {OBJECT_BOX, OBJECT_LABEL} <= stored.keys():
            raise UsageError(f'{name} has no objects, and as_supervised="torchvision" is for detectors. Pass True.')
        columns.setdefault(IMAGE_ID, PlainColumn(storage=Storage.INT))
    has_outlines = bool(outline_columns(stored))
    if instance_masks and not has_outlines:
        raise UsageError(f"{name} has no polygons or masks of objects. Leave out instance_masks.")
    if instance_masks or (instance_masks is None and for_torchvision and has_outlines):
        columns[INSTANCE_MASKS] = of_objects(RegionColumn(reference_image=stored[OBJECT_BOX].reference_image))
    return columns


def regions_of(values: Mapping[str, Any], outlines: Columns) -> list[Region]:
    """Returns each object's first outline. Where it has none, its box stands for one."""
    regions = []
    for box, *own in zip(values[OBJECT_BOX], *(values[key] for key in outlines), strict=True):
        stored = zip(outlines.values(), own, strict=True)
        contents = (rings_in(value) if column.type is FieldType.POLYGONS else value for column, value in stored)
        box_as_ring = Outline(tuple(box)).box_as_ring
        regions.append(Region(next(filter(None, contents), [box_as_ring]), if_empty=box_as_ring))
    return regions


def stacked_masks(examples: Sequence[Sequence[np.ndarray]], sides: Sequence[int]) -> np.ndarray:
    """Pads with empty masks, whose memory the system gives only when it is read."""
    stack = np.zeros((len(examples), max(map(len, examples)), *sides), np.uint8)
    for row, masks in zip(stack, examples, strict=True):
        for number, mask in enumerate(masks):
            row[number] = mask
    return stack


def for_torchvision(picture_key: str, batches: Sequence[Mapping[str, Any]]) -> tuple[object, dict[str, object]]:
    """Takes a batch of one example. torchvision keeps the label 0 for the background."""
    (batch,) = batches
    if lacking := [key for key in (picture_key, OBJECT_BOX, OBJECT_LABEL) if key not in batch]:
        raise UsageError(f"as_supervised needs '{lacking[0]}', which the transform has dropped. Return it too.")
    target = {name: batch[key][0] for key, name in {**TARGET_NAMES, IMAGE_ID: "image_id"}.items() if key in batch}
    target["labels"] = target["labels"] + 1
    if isinstance(image_id := target.get("image_id"), bytes):
        target["image_id"] = image_id.decode()
    elif image_id is not None and not isinstance(image_id, str):
        target["image_id"] = int(image_id)  # pycocotools refuses a tensor.
    return batch[picture_key][0], target
