"""Columns of boxes become objects, and the columns that hold the rest of their objects are tied to them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import cast

from my_datasets.conventions.names import plainest_label
from my_datasets.example.box_formats import STOCK_FORMAT
from my_datasets.example.columns import (
    OBJECT_BOX,
    OBJECT_LABEL,
    OBJECTS,
    ClassColumn,
    Column,
    Columns,
    FieldType,
    Parent,
    Role,
    Storage,
)
from my_datasets.example.raw_objects import RawObject, RawObjects
from my_datasets.example.verdicts import Outcome
from my_datasets.labels.tables.numbers import WHOLE
from my_datasets.options import Options
from my_datasets.planning.sample import Sample
from my_datasets.sources.listing import Log


def _count(sample: Sample, key: str) -> int:
    value = sample.values.get(key)
    return len(value) if isinstance(value, list) else 0


def _siblings(key: str, samples: Sequence[Sample], columns: Columns) -> list[str]:
    """Returns the columns that have one value for each box, in every example."""
    parent = key.rpartition("/")[0]
    found = []
    for other, column in columns.items():
        is_beside = other.rpartition("/")[0] == parent and column.depth == 1 and not column.is_picture
        is_of_the_photo = column.type is FieldType.TAGS and not parent
        if is_beside and not is_of_the_photo and all(_count(one, other) == _count(one, key) for one in samples):
            found.append(other)
    return found


def _tie_to_boxes(key: str, samples: Sequence[Sample], columns: dict[str, Column]) -> str | None:
    """Changes the columns, and returns the one that held the objects' classes."""
    parent = key.rpartition("/")[0]
    siblings = _siblings(key, samples, columns) if columns[key].is_list else []
    for other in siblings:
        columns[other] = replace(columns[other], object_box=key, parents=(Parent(parent, 1),) if parent else ())
    label = plainest_label([other.removeprefix(f"{OBJECTS}/") for other in siblings], is_in_a_container=True)
    label = label or next((name for name in ("categories", "classes") if f"{OBJECTS}/{name}" in siblings), None)
    if parent != OBJECTS or label is None:
        return None
    role = Role.NONE if "label" in columns else Role.TARGET
    classes = columns.pop(f"{OBJECTS}/{label}")
    columns[OBJECT_LABEL] = replace(classes.as_kind(ClassColumn), storage=Storage.LABEL, role=role)
    return f"{OBJECTS}/{label}"


def _with_raw_objects(
    samples: Sequence[Sample], key: str, box_format: str, columns: dict[str, Column], log: Log
) -> list[Sample]:
    label_key = _tie_to_boxes(key, samples, columns)
    kept = []
    for sample in samples:
        values = dict(sample.values)
        value = values.get(key)
        boxes = cast(list[Sequence[float]], (value or []) if columns[key].is_list else [value or ()])
        objects = [RawObject(box, place=number) for number, box in enumerate(boxes, 1)]
        values[key] = raw = RawObjects(objects, box_format, f"'{key}'", "box")
        if label_key:
            values[OBJECT_LABEL] = values.pop(label_key, None) or []
        sample.values = values
        if flaw := raw.flaw():
            log.verdicts += sample.left_out(flaw, Outcome.SKIPPED)
        else:
            kept.append(sample)
    return kept


def _complete_annotations(samples: Sequence[Sample], has_names: bool, log: Log) -> None:
    """Gives each negative an empty list of objects. Classes that are all whole numbers keep those numbers."""
    for sample in samples:
        sample.values = {OBJECT_BOX: RawObjects([], STOCK_FORMAT, ""), **sample.values}
    all_raw = [cast(RawObjects, sample.values[OBJECT_BOX]) for sample in samples]
    negatives = [sample.name for sample, raw in zip(samples, all_raw, strict=True) if not raw.objects]
    log.count("Photos with no objects stay, as negatives", negatives)
    texts = {str(one.label).removesuffix(".0") for raw in all_raw for one in raw.objects if not has_names}
    if texts and all(WHOLE.fullmatch(text) and not text.startswith("-") for text in texts):
        for one in (one for raw in all_raw for one in raw.objects):
            one.label = int(str(one.label).removesuffix(".0"))


def with_objects(samples: list[Sample], columns: dict[str, Column], options: Options, log: Log) -> list[Sample]:
    """Changes the columns that `types` declares to hold boxes, and skips the samples whose boxes are no numbers."""
    if options.has_objects:
        _complete_annotations(samples, bool(columns[OBJECT_LABEL].names), log)
    for key, column in list(columns.items()):
        box_format = options.box_format_of(key)
        if box_format and not (column.reference_image or column.object_box):  # Those of a built dataset are settled.
            samples = _with_raw_objects(samples, key, box_format, columns, log)
    return samples
