"""One type for each column, and one value of it for each example."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple, cast

from my_datasets.conventions.labels import LabelEvidence, guess_label
from my_datasets.errors import DataError
from my_datasets.example.columns import Column, FieldType
from my_datasets.options import type_flag
from my_datasets.sources.entry import has_photo_suffix
from my_datasets.sources.tables import numbers, values
from my_datasets.sources.tables.cells import Cell, TableRow, as_list
from my_datasets.sources.tables.values import RawColumn, TypedColumn

Fields = dict[str, object]
_OF_SEVERAL_ROWS = (FieldType.TAGS, FieldType.TEXT, FieldType.BOX)


class Typed(NamedTuple):
    columns: dict[str, Column]
    rows: list[Fields]  # One for each example.
    notes: list[str]


def typed(
    examples: Sequence[Sequence[TableRow]],
    declared: Mapping[str, FieldType],
    classes: Collection[str] = (),
    decimal_mark: str = ".",
) -> Typed:
    """`examples` has the rows of each. `classes` are the stated names of the label's classes."""
    rows = [row for own in examples for row in own]
    owners = [number for number, own in enumerate(examples) for _ in own]
    keys = list(dict.fromkeys(key for row in rows for key in row.cells))
    may_be_numbers = [key for key in keys if declared.get(key) in (None, FieldType.NUMBER, FieldType.PLAIN)]
    convention = numbers.convention_of(((row.cells.get(key) for row in rows) for key in may_be_numbers), decimal_mark)
    allows_several_rows = any(declared.get(key) in _OF_SEVERAL_ROWS for key in keys)

    result = Typed({}, [{} for _ in examples], [])
    for key in keys:
        filled = [index for index, row in enumerate(rows) if row.cells.get(key) is not None]
        raw = RawColumn(
            key, [rows[index].cells[key] for index in filled], [rows[index] for index in filled], convention
        )
        own = [owners[index] for index in filled]

        field_type = declared.get(key)
        if field_type is None and key == "label":
            guess = guess_label(_evidence(raw, bool(classes)))
            field_type = guess.type
            result.notes.extend(guess.notes())
        found = _as_type(raw, field_type, classes if key == "label" else (), len(set(own)) < len(own))

        is_repeatable = allows_several_rows and key != "label" and key not in declared
        result.columns[key], by_example = _gathered(raw, found, own, is_repeatable)
        if field_type is FieldType.BOX and len(by_example) < len(examples) and not result.columns[key].is_list:
            result.columns[key] = result.columns[key].but(
                depth=1
            )  # One box cannot be missing, and a list can be empty.
            by_example = {number: [box] for number, box in by_example.items()}
        for number, value in by_example.items():
            result.rows[number][key] = value
        result.notes.extend(found.notes)
    return result


def _as_type(raw: RawColumn, field_type: FieldType | None, classes: Collection[str], repeats: bool) -> TypedColumn:
    match field_type:
        case FieldType.CLASS:
            return values.as_classes(raw)
        case FieldType.TAGS:
            return values.as_tags(raw, set(classes), has_row_for_each=repeats)
        case FieldType.NUMBER:
            return values.as_numbers(raw)
        case FieldType.TEXT:
            return values.as_texts(raw)
        case FieldType.BOX:
            return values.as_boxes(raw)
    return values.as_plain(raw)


def _evidence(raw: RawColumn, has_classes: bool) -> LabelEvidence:
    lists = list(map(as_list, raw.values))
    are_cells = all(isinstance(value, Cell) for value in raw.values)
    if any(listed is not None for listed in lists) and not (are_cells and None in lists):
        return LabelEvidence.of_lists([listed for listed in lists if listed is not None])

    texts = [numbers.plain_text(str(value)) for value in raw.values if isinstance(value, Cell | int | float)]
    known = list(filter(None, texts))
    are_numbers = len(texts) == len(raw.values) and bool(numbers.marks_of(known))
    has_marks = any({".", ","} & set(text.removesuffix(".0")) for text in known)
    return LabelEvidence(has_fractions=are_numbers and has_marks, has_classes=has_classes)


def _gathered(
    raw: RawColumn, found: TypedColumn, owners: Sequence[int], is_repeatable: bool
) -> tuple[Column, Mapping[int, object]]:
    """The value of each example, by its number. Tags, texts and boxes add up over its rows, and others must agree."""
    column = found.column
    if column.type in _OF_SEVERAL_ROWS:
        lists: dict[int, list[object]] = defaultdict(list)
        for owner, value in zip(owners, found.values, strict=True):
            lists[owner] += cast(list[object], value)
        if column.type is FieldType.TAGS:
            return column, {owner: list(dict.fromkeys(tags)) for owner, tags in lists.items()}
        if column.is_list or any(len(texts) > 1 for texts in lists.values()):
            return column.but(depth=1), lists
        return column, {owner: texts[0] for owner, texts in lists.items() if texts}

    firsts: dict[int, int] = {}
    for index, owner in enumerate(owners):
        first = firsts.setdefault(owner, index)
        if first != index and raw.values[first] != raw.values[index]:
            if is_repeatable and not column.is_list:  # As the number of a caption is.
                return column.but(depth=1), _as_lists(found.values, owners)
            raise _disagreement(raw, first, index)
    return column, {owner: found.values[index] for owner, index in firsts.items() if found.values[index] is not None}


def _as_lists(found: Sequence[object], owners: Sequence[int]) -> Mapping[int, object]:
    lists = defaultdict(list)
    for owner, value in zip(owners, found, strict=True):
        if value is not None:
            lists[owner].append(value)
    return lists


def _disagreement(raw: RawColumn, first: int, second: int) -> DataError:
    as_tags, as_text, as_photo = (type_flag(raw.key, name) for name in ("tags", "text", "photo"))
    value = str(raw.values[second])
    if has_photo_suffix(value):
        way_on = f"give {as_photo} to make an example of each row"
    else:
        is_wordy = any(len(str(one).split()) > 2 for one in raw.values)
        way_on = f"give {as_text if is_wordy else as_tags} to keep them all"
    return DataError(
        f"{raw.rows[second].where}, gives its photo a second '{raw.key}': {value!r} after {raw.values[first]!r} "
        f"in line {raw.rows[first].line}. Keep one row for each photo, or {way_on}."
    )
