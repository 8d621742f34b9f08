"""The columns as they are stored: classes with their numbers, and what `as_supervised` gives."""

import math
from collections.abc import Iterator, Mapping, Sequence

from my_datasets.conventions.labels import doubt_about
from my_datasets.errors import DataError, UsageError, first_few
from my_datasets.example.columns import (
    FILENAME,
    Column,
    Columns,
    FieldType,
    Role,
    Storage,
    class_column,
    target_key,
    targets_objects,
)
from my_datasets.options import Options, if_no_positions
from my_datasets.planning import classes, declaring
from my_datasets.planning.classes import Classes
from my_datasets.planning.examples import ExampleMaker
from my_datasets.planning.items import Item
from my_datasets.sources.entry import MAIN_PICTURE


def _label_classes(items: Sequence[Item], kind: str, extra: Columns, options: Options) -> Classes | None:
    """None where the label is not one class."""
    given = classes.label_column(extra, items)
    if kind == "unpaired":
        return classes.SIDES
    if "label" in extra and classes.is_other_target(extra["label"]):
        return None
    if targets_objects(extra) and not given:
        return None
    if kind == "photos" or given:
        is_for_another = not given and all(item.label is None for item in items) and _ordered_key(extra)
        return classes.classes_of((item.label for item in items), given, () if is_for_another else options.classes)
    return None


def _ordered_key(extra: Columns) -> str | None:
    """The column that the option `classes` is about, where the label is not one class."""
    keys = [key for key, column in extra.items() if classes.needs_numbers(column)]
    return "label" if "label" in keys else keys[0] if len(keys) == 1 else None


def _target(columns: Columns, kind: str, declared: Mapping[str, FieldType], is_labelled: bool) -> str | None:
    """None for the usual one."""
    if kind == "unpaired" or any(column.role is Role.TARGET for column in columns.values()):
        return None
    if kind == "paired":
        masks = [key for key, field_type in declared.items() if field_type is FieldType.MASK]
        return "label" if "label" in declared else masks[0] if len(masks) == 1 else None
    candidates = [key for key, field_type in declared.items() if field_type is not FieldType.PLAIN]
    candidates = [key for key in candidates if declared[key] is not FieldType.PHOTO] or candidates
    return candidates[0] if len(candidates) == 1 and not is_labelled else None


def _with_roles(columns: Columns, kind: str, options: Options, is_labelled: bool) -> dict[str, Column]:
    declared = declaring.declared_keys(list(columns), options)
    declared = {key: one for key, one in declared.items() if key in columns and key not in declaring.MAIN_KEYS}
    target = _target(columns, kind, declared, is_labelled)
    changed = dict(columns)
    for key, field_type in declared.items():
        if key == target:
            changed[key] = columns[key].but(role=Role.TARGET)
        elif field_type in (FieldType.PHOTO, FieldType.VALUES) and key != "label" and not columns[key].role:
            changed[key] = columns[key].but(role=Role.INPUT)
    return changed


def _label_notes(items: Sequence[Item], found: Classes, given: Column | None, options: Options) -> Iterator[str | None]:
    if options.classes or "label" in options.declared:
        return
    if given is None:
        yield classes.numbered_folders_note(found.names)
    elif not given.names:
        yield doubt_about(found.numbers, len(found.names), len(items))


def _column_notes(items: Sequence[Item], key: str, field: str, column: Column) -> Iterator[str]:
    if key != field:
        advice = " If it is the target, add --type label=tags or --type label=number." if column.is_list else ""
        yield f"The source's own '{field}' is stored as '{key}'.{advice if field == 'label' else ''}"
    marker = {Storage.INT: "-1", Storage.LABEL: "-1"}.get(column.storage)
    if column.type is FieldType.NUMBER:
        marker = "NaN"
    if marker and not column.is_list and (gaps := sum(item.fields.get(field) is None for item in items)):
        yield f"'{key}' is {marker} where it is missing ({gaps:,} of {len(items):,} examples)."


def _target_note(items: Sequence[Item], key: str, field: str, column: Column) -> str | None:
    """Classes and tags are counted as they are written."""
    values = [value for value in classes.labels_in(items, field) if value is not None]
    if column.type is FieldType.TEXT:
        return f"The target '{key}' is text: {len(values):,} texts for {len(items):,} examples."
    if column.type is not FieldType.NUMBER:
        return None
    known = [value for value in values if isinstance(value, int | float) and not math.isnan(value)]
    what = f"a vector of {column.shape[0]} numbers" if column.shape else "a number"
    if column.names:
        what += f" ({first_few(column.names, 8)})"
    extent = f"from {min(known):g} to {max(known):g}" if known else "always missing"
    return f"The target '{key}' is {what}, {extent}."


def example_maker(
    items: Sequence[Item], kind: str, images: Columns, extra: Columns, options: Options
) -> tuple[ExampleMaker, list[str]]:
    """`images` are the columns of the main pictures, and `extra` those of the items' fields."""
    columns = {**images, FILENAME: Column(Storage.TEXT)}
    notes: list[str] = []
    given = classes.label_column(extra, items)
    found = _label_classes(items, kind, extra, options)
    if found:
        columns["label"] = class_column(found.names).but(role=given.role if given else Role.NONE)
    if found and kind != "unpaired":
        notes += filter(None, _label_notes(items, found, given, options))
    if given and (kind != "unpaired" or given.names == classes.SIDES.names):
        extra = {field: column for field, column in extra.items() if field != "label"}

    has_own_classes = bool(found and found.numbers and kind != "unpaired")
    ordered = None if has_own_classes or kind == "unpaired" else _ordered_key(extra)
    if options.classes and not (ordered or (found and kind != "unpaired")):
        raise UsageError(f"classes orders the labels, and this {kind} dataset has no classes of its own. Leave it out.")

    numbers = {}
    field_of = {f"source_{field}" if field in columns else field: field for field in extra}
    for key, field in field_of.items():
        column = extra[field]
        if column.lies_on == MAIN_PICTURE:
            column = column.but(lies_on=next(iter(images)))
        if field == "label" != key and column.type is FieldType.CLASS:
            column = column.but(type=FieldType.PLAIN)
        if classes.needs_numbers(column):
            own = classes.classes_of(
                classes.labels_in(items, field), column, options.classes if field == ordered else ()
            )
            column = column.but(storage=Storage.LABEL, names=own.names)
            numbers[key] = {label: number for label, number in own.numbers.items() if number >= 0}
        elif column.storage is not Storage.LABEL and column.type not in (
            FieldType.NUMBER,
            FieldType.MASK,
            FieldType.KEYPOINTS,
        ):
            column = column.but(names=())
        columns[key] = column
        notes += _column_notes(items, key, field, column)

    if kind == "paired" and not all(item.has_side_b for item in items):
        _refuse_positions_in_halves(columns)
    is_labelled = found is None or len(found.names) > 1 or given is not None
    columns = _with_roles(columns, kind, options, is_labelled)
    target = target_key(columns)
    if target in field_of and (note := _target_note(items, target, field_of[target], columns[target])):
        notes.append(note)
    return ExampleMaker(columns, field_of, found.numbers if found else {}, numbers), notes


def _refuse_positions_in_halves(columns: Columns) -> None:
    for key, column in columns.items():
        if column.has_geometry and not column.is_picture:
            raise DataError(
                f"Cutting the pictures in half would make the positions in '{key}' wrong. "
                f"Build without --paired, or give the sides as --a and --b.{if_no_positions(columns)}"
            )
