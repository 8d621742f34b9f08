"""Columns that `types` declares to hold boxes, with the columns that hold the rest of their objects."""

from collections.abc import Sequence
from typing import cast

from my_datasets.conventions.names import plainest_label
from my_datasets.example.columns import OBJECT_LABEL, OBJECTS, Column, FieldType, Parent, Role, Storage
from my_datasets.example.drawing import Drawing, DrawnObject
from my_datasets.example.verdicts import SKIPPED, Verdict
from my_datasets.options import Options
from my_datasets.planning.items import Item, Labelled, Step
from my_datasets.sources.entry import MAIN_PICTURE


def _siblings(key: str, labelled: Labelled) -> list[str]:
    """The columns that have one value for each box, in every example."""
    parent = key.rpartition("/")[0]
    found = []
    for other, column in labelled.columns.items():
        is_beside = other.rpartition("/")[0] == parent and column.depth == 1 and not column.is_picture
        if (
            is_beside
            and column.type is not FieldType.TAGS
            and all(_count(item, other) == _count(item, key) for item in labelled.step.items)
        ):
            found.append(other)
    return found


def _count(item: Item, key: str) -> int:
    value = item.fields.get(key)
    return len(value) if isinstance(value, list) else 0


def _drawing(value: object, key: str, column: Column, box_format: str) -> Drawing:
    boxes = cast(list[Sequence[float]], (value or []) if column.is_list else [value or ()])
    return Drawing(
        [DrawnObject(box, place=number) for number, box in enumerate(boxes, 1)], box_format, f"'{key}'", "box"
    )


def _object_columns(key: str, labelled: Labelled) -> tuple[dict[str, Column], str | None]:
    """The changed columns, and the one among them that holds the classes."""
    columns = labelled.columns
    parent = key.rpartition("/")[0]
    changed = {}
    siblings = _siblings(key, labelled) if columns[key].is_list else []
    for other in siblings:
        changed[other] = columns[other].but(object_box=key, parents=(Parent(parent, 1),) if parent else ())
    changed[key] = changed.get(key, columns[key]).but(storage=Storage.BBOX, shape=(4,), lies_on=MAIN_PICTURE)
    if parent != OBJECTS:
        return changed, None
    names = [other.removeprefix(f"{parent}/") for other in siblings]
    label = plainest_label(names) or next((name for name in names if name.lower() in ("categories", "classes")), None)
    return changed, label and f"{parent}/{label}"


def _with_boxes(labelled: Labelled, key: str, box_format: str) -> Labelled:
    column = labelled.columns[key]
    changed, label_key = _object_columns(key, labelled)
    columns = {**labelled.columns, **changed}
    if label_key:
        role = Role.NONE if "label" in columns else Role.TARGET
        columns[OBJECT_LABEL] = columns.pop(label_key).but(type=FieldType.CLASS, role=role)

    kept = []
    verdicts: list[Verdict] = []
    for item in labelled.step.items:
        drawing = _drawing(item.fields.get(key), key, column, box_format)
        fields = {key: drawing, **({OBJECT_LABEL: item.fields.get(label_key)} if label_key else {})}
        if flaw := drawing.flaw():
            verdicts += item.left_out(flaw, SKIPPED)
        else:
            kept.append(item.holding(item.entry.with_fields(fields)))
    return Labelled(labelled.step.then(Step(kept, verdicts)), columns)


def with_declared_boxes(labelled: Labelled, options: Options) -> Labelled:
    for key, column in list(labelled.columns.items()):
        box_format = options.box_format_of(key)
        if box_format and column.storage is not Storage.BBOX:
            labelled = _with_boxes(labelled, key, box_format)
    return labelled
