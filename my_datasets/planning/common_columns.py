"""One set of columns for several sources. Classes are merged by name, and targets must fit."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, cast

from my_datasets.conventions.splits import Split
from my_datasets.errors import DataError
from my_datasets.example.box_formats import STOCK_FORMAT
from my_datasets.example.columns import (
    OBJECT_BOX,
    OBJECT_KEYPOINTS,
    OBJECT_POLYGONS,
    OBJECT_REGION,
    ClassColumn,
    Column,
    FieldType,
    MaskColumn,
    PhotoColumn,
    Storage,
    ValuesColumn,
    target_key,
)
from my_datasets.example.polygons import rings_in
from my_datasets.example.raw_objects import RawObject, RawObjects
from my_datasets.example.regions import Region
from my_datasets.example.runs import Runs
from my_datasets.planning.classes import labels_in, names_of_classes, with_names_as_labels
from my_datasets.planning.gather import Gathered
from my_datasets.planning.sample import Sample
from my_datasets.spec import Kind

_WIDENING = (Storage.INT, Storage.FLOAT, Storage.DOUBLE, Storage.TEXT, Storage.BYTES)
_CAN_BE_MISSING = (*_WIDENING, Storage.LABEL)
_NO_LABELS = "photos with no labels"
_SHAPES = (OBJECT_KEYPOINTS, OBJECT_POLYGONS, OBJECT_REGION)


def common_columns(parts: Sequence[Gathered]) -> dict[str, Column]:
    """Returns the columns, and changes the samples' values to fit them."""
    targets = [(part, target) for part in parts if (target := _target_of(part))]
    for part, target in targets:
        if target != targets[0][1]:
            raise _misfit(f"{_name(targets[0][0])} has {targets[0][1]}, and {_name(part)} has {target}")
    for sample in (sample for part in parts for sample in part.samples):
        _as_raw_objects(sample)
    columns = {}
    for key in dict.fromkeys(key for part in parts for key in part.columns):
        having = [part for part in parts if key in part.columns]
        columns[key] = _common_column(key, having)
        if len(having) < len(parts) and not _can_be_missing(columns[key]):
            raise _misfit(f"only {_name(having[0])} has '{key}'")
    return columns


def _name(part: Gathered) -> str:
    return part.listings[0].name


def _misfit(cause: str) -> DataError:
    return DataError(f"The sources do not fit together: {cause}. Build a dataset of each, or label them alike.")


def _target_of(part: Gathered) -> str:
    """Describes what a source teaches. Photos for a test alone may have no labels, and then it is empty."""
    if part.kind is not Kind.PHOTOS:
        return f"{part.kind} sides"
    key = target_key(part.columns) or "label"
    column = part.columns[key]
    if column.type is FieldType.CLASS and not column.object_box and set(labels_in(part.samples, key)) <= {None, -1}:
        return "" if all(sample.split is Split.TEST for sample in part.samples) else _NO_LABELS
    return "objects" if column.object_box else f"'{key}' of the type {column.type}"


def has_no_labels(part: Gathered) -> bool:
    return _target_of(part) == _NO_LABELS


def _can_be_missing(column: Column) -> bool:
    if column.object_box:
        return column.is_drawn or column.storage is Storage.BOOL
    return not column.has_geometry and column.storage in _CAN_BE_MISSING


def _as_raw_objects(sample: Sample) -> None:
    """Objects of a built dataset become raw again, and so can give any column that another source has."""
    values: dict[str, Any] = dict(sample.values)
    if not isinstance(values.get(OBJECT_BOX), list):
        return
    objects = [RawObject(box, place=number) for number, box in enumerate(values[OBJECT_BOX], 1)]
    points, polygons, regions = (values.pop(key, None) for key in _SHAPES)
    for row, one in enumerate(objects):
        one.keypoints = [part for y, x, seen in points[row] for part in (x, y, seen)] if points else ()
        one.polygons = rings_in(polygons[row]) if polygons else ()
        one.runs = Runs.of(Region(regions[row]).pixels()) if regions and not one.polygons else None
    sample.values = values | {OBJECT_BOX: RawObjects(objects, STOCK_FORMAT, "the record")}


def _common_column(key: str, having: Sequence[Gathered]) -> Column:
    columns = [part.columns[key] for part in having]
    if all(isinstance(column, ClassColumn) and column.type is columns[0].type for column in columns):
        return _common_classes(key, having)
    common = columns[0]
    for part in having[1:]:
        both = _of_both(common, part.columns[key])
        if both is None:
            raise _misfit(f"'{key}' holds one thing in {_name(having[0])}, and another in {_name(part)}")
        common = both
    for part in having:
        if common.storage is Storage.TEXT and part.columns[key].storage is not Storage.TEXT:
            for sample in (sample for sample in part.samples if sample.values.get(key) is not None):
                sample.values = {**sample.values, key: _as_text(sample.values[key])}
    return common


def _as_text(value: object) -> object:
    return list(map(_as_text, value)) if isinstance(value, list) else str(value)


def _of_both(one: Column, other: Column) -> Column | None:
    if one.type is not other.type or one.depth != other.depth:
        return None
    if isinstance(one, PhotoColumn) and isinstance(other, PhotoColumn):
        shape = max(one.shape, other.shape, key=lambda own: own[2] or 0)
        return replace(one if one.lossless else other, shape=shape)
    if isinstance(one, ValuesColumn) and one != other:
        return replace(one, value_range=None, has_holes=False)
    if isinstance(one, MaskColumn):  # Their classes are merged once it is known which masks stay.
        return one
    if (one.shape, one.names) != (other.shape, other.names):
        return None
    if one.storage in _WIDENING and other.storage in _WIDENING:
        return replace(one, storage=max(one.storage, other.storage, key=_WIDENING.index))
    return one if one.storage is other.storage else None


def _common_classes(key: str, having: Sequence[Gathered]) -> ClassColumn:
    """Where a source orders its classes, those of the first come first. Otherwise all are sorted together."""
    columns = [cast(ClassColumn, part.columns[key]) for part in having]
    categories = tuple(category for column in columns for category in column.categories)
    kinds_of_labels = {type(label) for part in having for label in labels_in(part.samples, key) if label is not None}
    if len(kinds_of_labels) < 2 and not any(column.names for column in columns):
        return columns[0]
    names: dict[str, None] = {}
    for part in having:
        names |= dict.fromkeys(names_of_classes(part.samples, key, part.columns[key]))
        with_names_as_labels(part.samples, key, part.columns[key])
    return replace(columns[0], names=tuple(names), categories=categories)
