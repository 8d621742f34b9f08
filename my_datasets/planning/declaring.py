"""The declared types, for columns that came with others, and the label that is made of columns."""

import math
from collections.abc import Sequence
from typing import cast

from my_datasets.errors import DataError, UsageError, suggest
from my_datasets.example.columns import PICTURE_TYPES, Column, FieldType, Storage
from my_datasets.options import Options
from my_datasets.planning.items import Item, Labelled, Step
from my_datasets.sources.tables.cells import Cell, TableRow
from my_datasets.sources.tables.columns import typed

MAIN_KEYS = ("image", "image_a", "image_b")
_FLOATS = (Storage.FLOAT, Storage.DOUBLE)


def _as_written(value: object, column: Column, field_type: FieldType | None) -> object:
    """A value as a table would hold it."""
    if isinstance(value, list):
        return [_as_written(one, column, FieldType.PLAIN) for one in value]
    if isinstance(value, int) and column.names and column.type is not FieldType.NUMBER:
        return Cell(column.names[value]) if 0 <= value < len(column.names) else None
    if isinstance(value, bytes):
        value = value.decode(errors="replace")
    is_parsed = field_type in (FieldType.TAGS, FieldType.NUMBER, FieldType.TEXT)
    return (Cell(value) if is_parsed else value) or None if isinstance(value, str) else value


def _retyped(labelled: Labelled, key: str, as_key: str, field_type: FieldType | None, options: Options) -> Labelled:
    """With the column `key` read as this type and kept under `as_key`. With no type, that is guessed."""
    items = labelled.step.items
    column = labelled.columns.get(key)
    examples = []
    for item in items:
        value = item.fields.get(key) if column else item.label  # Class folders may be named by amounts.
        written = _as_written(value, column or Column(Storage.TEXT), field_type)
        examples.append([TableRow(item.name, 0, {as_key: written})])
    found = typed(examples, {as_key: field_type} if field_type else {}, options.classes)
    changed = _with_values(items, as_key, [row.get(as_key) for row in found.rows])
    return labelled.then(Step(changed, (), found.notes), found.columns)


def _with_values(items: Sequence[Item], key: str, values: Sequence[object]) -> list[Item]:
    return [item.holding(item.entry.with_fields({key: value})) for item, value in zip(items, values, strict=True)]


def _declared_as(labelled: Labelled, key: str, field_type: FieldType, options: Options) -> Labelled:
    column = labelled.columns.get(key, Column(Storage.TEXT))
    if column.is_picture != (field_type in PICTURE_TYPES):
        holds = "pictures" if column.is_picture else "no pictures"
        raise UsageError(f"'{key}' holds {holds}, so it cannot have the type {field_type}. Check --type.")
    if column.type is field_type or column.is_picture:
        return labelled

    is_numbered = column.storage in (Storage.INT, Storage.LABEL)
    keeps_its_values = is_numbered and field_type is (FieldType.TAGS if column.is_list else FieldType.CLASS)
    if keeps_its_values:
        changed = column.but(storage=Storage.INT, type=field_type)
    elif field_type is FieldType.PLAIN:
        storage = {Storage.BBOX: Storage.FLOAT, Storage.LABEL: Storage.INT}.get(column.storage, column.storage)
        changed = column.but(storage=storage, type=field_type, lies_on="", object_box="", in_pixels=False)
    else:
        return _retyped(labelled, key, key, field_type, options)
    return labelled._replace(columns={**labelled.columns, key: changed})


def declared_keys(columns: Sequence[str], options: Options) -> dict[str, FieldType]:
    """The declared types, by the columns that they name in any letter case."""
    by_folded = {key.casefold(): key for key in columns}
    return {
        key if key in columns else by_folded.get(key.casefold(), key): field_type
        for key, field_type in options.declared.items()
    }


def with_declared_types(labelled: Labelled, options: Options, absorbed: Sequence[str]) -> Labelled:
    """`absorbed` are the keys that are no columns any more, since they are the main pictures or the label."""
    known = {key.casefold() for key in (*MAIN_KEYS, *absorbed)}
    has_folder_labels = any(item.label is not None for item in labelled.step.items)
    for key, field_type in declared_keys(list(labelled.columns), options).items():
        if key in labelled.columns or (key == "label" and has_folder_labels and field_type is not FieldType.CLASS):
            labelled = _declared_as(labelled, key, field_type, options)
        elif key.casefold() not in known and (key, field_type) != ("label", FieldType.CLASS):
            advice = suggest(key, labelled.columns) if labelled.columns else "Give a table of columns with --labels."
            if key == "label" and labelled.columns:
                advice = f"Say which column is the label with --label-column. {advice}"
            raise UsageError(f"types names '{key}', and no column, file ending or folder is called so. {advice}")
    return labelled


def _from_one(labelled: Labelled, key: str, options: Options) -> Labelled:
    column = labelled.columns[key]
    items = labelled.step.items
    if column.is_picture:
        renamed = []
        for item in items:
            partners = (("label" if own == key else own, entry) for own, entry in item.entry.details.partners)
            renamed.append(item.holding(item.entry.having(partners=tuple(partners))))
        columns = {"label" if own == key else own: one for own, one in labelled.columns.items()}
        return Labelled(labelled.step._replace(items=renamed), columns)

    declared = declared_keys(list(labelled.columns), options)
    field_type = declared.get("label") or declared.get(key)
    is_no_class = column.type is FieldType.PLAIN and (column.is_list or column.storage in _FLOATS)
    if field_type is None and is_no_class:
        return _retyped(labelled, key, "label", None, options)
    if column.storage is Storage.LABEL:
        column = column.but(storage=Storage.INT)
    copied = labelled.then(
        Step(_with_values(items, "label", [item.fields.get(key) for item in items])), {"label": column}
    )
    return _declared_as(copied, "label", field_type, options) if field_type else copied


def _from_several(labelled: Labelled, keys: Sequence[str], options: Options, in_use: set[str]) -> Labelled:
    field_type = options.declared.get("label", FieldType.NUMBER)
    if field_type not in (FieldType.NUMBER, FieldType.TAGS):
        raise UsageError(f"Several label columns make numbers or tags, and not the type {field_type}. Name one column.")
    for key in keys:
        labelled = _declared_as(labelled, key, FieldType.NUMBER, options)
        if labelled.columns[key].shape:
            raise DataError(f"'{key}' holds lists, and each of several label columns is one number. Name it alone.")

    items = labelled.step.items
    vectors = [[cast(float, item.fields.get(key)) for key in keys] for item in items]
    values: list[object]
    if field_type is FieldType.TAGS:
        _require_yes_or_no(items, vectors, keys)
        values = [[number for number, one in enumerate(vector) if one == 1] for vector in vectors]
        column = Column(Storage.INT, field_type, depth=1, names=tuple(keys))
    else:
        values = [[math.nan if one is None else one for one in vector] for vector in vectors]
        is_double = any(labelled.columns[key].storage is Storage.DOUBLE for key in keys)
        column = Column(
            Storage.DOUBLE if is_double else Storage.FLOAT, field_type, names=tuple(keys), shape=(len(keys),)
        )
    others = {key: one for key, one in labelled.columns.items() if key not in keys or key.casefold() in in_use}
    return Labelled(labelled.step._replace(items=_with_values(items, "label", values)), {**others, "label": column})


def _require_yes_or_no(items: Sequence[Item], vectors: Sequence[Sequence[float]], keys: Sequence[str]) -> None:
    for item, vector in zip(items, vectors, strict=True):
        for key, number in zip(keys, vector, strict=True):
            if number not in (None, 0, 1, -1):
                problem = (
                    f"'{key}' is {number:g} for {item.name}, and a tag's column holds 1 for yes and 0 or -1 for no."
                )
                raise DataError(f"{problem} Give --type label=number.")


def with_label_from(labelled: Labelled, keys: Sequence[str], options: Options, in_use: set[str]) -> Labelled:
    """`in_use` are the columns that other options need."""
    return _from_one(labelled, keys[0], options) if len(keys) == 1 else _from_several(labelled, keys, options, in_use)


def with_scores_as_numbers(labelled: Labelled, options: Options) -> Labelled:
    """For records, whose label was never read as a table's is."""
    column = labelled.columns.get("label")
    is_score = column and column.type is FieldType.PLAIN and column.storage in _FLOATS and not column.is_list
    return (
        _retyped(labelled, "label", "label", None, options)
        if is_score and "label" not in options.declared
        else labelled
    )
