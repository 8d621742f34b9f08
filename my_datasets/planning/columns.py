"""The cells of one column get one type, and each example one value of it."""

import itertools
import posixpath
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple, cast

from my_datasets.conventions.labels import LabelEvidence, are_sentences, are_tags, guess_label, looks_like_run_lengths
from my_datasets.errors import DataError, Undecided, Way
from my_datasets.example.columns import ClassColumn, Column, FieldType, PlainColumn, Storage, TagsColumn
from my_datasets.example.raw_objects import RawObjects
from my_datasets.labels.annotations import rival_sets
from my_datasets.labels.tables import numbers, values
from my_datasets.labels.tables.cells import as_list
from my_datasets.labels.tables.values import RawColumn, TypedColumn
from my_datasets.options import Options, type_flag
from my_datasets.photos.formats import has_photo_suffix
from my_datasets.sources.listing import Log
from my_datasets.sources.rows import Cell, Row, by_name

OF_SEVERAL_ROWS = (FieldType.TAGS, FieldType.TEXT, FieldType.BOX)


class Cells(NamedTuple):
    """These are the cells of a column that hold anything, with the number of each one's example."""

    raw: RawColumn
    owners: list[int]
    example_count: int


class Inferred(NamedTuple):
    column: Column
    values: Mapping[int, object]  # By the number of the example. A missing value is left out.


def cells_of(key: str, rows_of_examples: Sequence[Sequence[Row]]) -> Cells:
    rows = []
    owners = []
    for number, own in enumerate(rows_of_examples):
        for row in own:
            if row.values.get(key) is not None:
                rows.append(row)
                owners.append(number)
    raw = RawColumn(key, [row.values[key] for row in rows], rows, numbers.Convention())
    return Cells(raw, owners, len(rows_of_examples))


def as_given(cells: Cells, column: Column) -> Inferred:
    """Takes the values that a container or a format of annotations has typed already."""
    found: dict[int, object] = {}
    rows: dict[int, Row] = {}
    for owner, row, value in zip(cells.owners, cells.raw.rows, cells.raw.values, strict=True):
        earlier = found.setdefault(owner, value)
        first_row = rows.setdefault(owner, row)
        if earlier is not value and isinstance(earlier, RawObjects) and isinstance(value, RawObjects):
            found[owner] = _as_one(earlier, first_row, value, row)
    return Inferred(column, found)


def _as_one(first: RawObjects, first_row: Row, second: RawObjects, second_row: Row) -> RawObjects:
    """Within one file, the objects of a photo add up. Two files must agree on them."""
    if first_row.file == second_row.file:
        return replace(first, objects=[*first.objects, *second.objects])
    boxes = [sorted(list(one.box) for one in raw.objects) for raw in (first, second)]
    if boxes[0] != boxes[1]:
        problem = f"{first_row.file} and {second_row.file} give {second_row.name} different objects."
        is_per_photo = first_row.name == posixpath.splitext(first_row.file)[0]
        raise rival_sets(problem, first_row.file, second_row.file, is_per_photo)
    return first


def retyped(cells: Cells, known: Column, field_type: FieldType | None) -> Cells | Column:
    """Returns the column where its values can stay as they are, and otherwise the cells as a table would hold them."""
    is_numbered = known.storage in (Storage.INT, Storage.LABEL) and known.type is not FieldType.NUMBER
    if is_numbered and field_type is (FieldType.TAGS if known.is_list else FieldType.CLASS):
        return replace(known.as_kind(TagsColumn if known.is_list else ClassColumn), storage=Storage.LABEL)
    are_names = known.storage is Storage.LABEL and any(isinstance(value, str) for value in cells.raw.values)
    if field_type is FieldType.PLAIN and not are_names:
        storage = {Storage.BBOX: Storage.FLOAT, Storage.LABEL: Storage.INT}.get(known.storage, known.storage)
        return replace(known.as_kind(PlainColumn), storage=storage, object_box="")

    def as_written(value: object) -> object:
        value = by_name(value, known.names) if known.storage is Storage.LABEL else value
        text = value.decode(errors="replace") if isinstance(value, bytes) else value
        is_parsed = field_type in (FieldType.TAGS, FieldType.NUMBER, FieldType.TEXT)
        return (Cell(text) if is_parsed else text) or None if isinstance(text, str) else text

    written = list(map(as_written, cells.raw.values))
    is_filled = [value is not None for value in written]
    raw = cells.raw._replace(
        values=list(itertools.compress(written, is_filled)), rows=list(itertools.compress(cells.raw.rows, is_filled))
    )
    return cells._replace(raw=raw, owners=list(itertools.compress(cells.owners, is_filled)))


def guessed_label_type(raw: RawColumn, options: Options, log: Log) -> FieldType:
    lists = list(map(as_list, raw.values))
    are_cells = all(isinstance(value, Cell) for value in raw.values)
    if any(listed is not None for listed in lists) and not (are_cells and None in lists):
        evidence = LabelEvidence.of_lists([listed for listed in lists if listed is not None])
    else:
        texts = [numbers.plain_text(str(value)) for value in raw.values if isinstance(value, Cell | int | float)]
        known = list(filter(None, texts))
        are_numbers = len(texts) == len(raw.values) and bool(numbers.marks_of(known))
        has_marks = any({".", ","} & set(text.removesuffix(".0")) for text in known)
        evidence = LabelEvidence(has_fractions=are_numbers and has_marks, has_classes=bool(options.classes))
        written = [value for value in raw.values if isinstance(value, str)]
        if written and not (are_numbers or set(written) <= set(options.classes)):
            _refuse_run_lengths(raw)
            evidence = evidence._replace(has_sentences=are_sentences(written), has_tags=are_tags(set(written)))
    guess = guess_label(evidence)
    log.found += guess.notes()
    return guess.type


def _refuse_run_lengths(raw: RawColumn) -> None:
    for row, value in zip(raw.rows, raw.values, strict=True):
        if isinstance(value, str) and looks_like_run_lengths(value):
            raise Undecided(
                f"{row.where} looks like a mask as run lengths, which cannot be read. Save the masks as PNG files.",
                Way("To store the cells as text", {"types": ["label=text"]}),
            )


def parsed_as(
    cells: Cells, field_type: FieldType | None, classes: Collection[str], is_repeatable: bool, log: Log
) -> Inferred:
    """Reads cells as a type. A column that `is_repeatable` becomes a list where the rows of a photo differ."""
    match field_type:
        case FieldType.CLASS:
            found = values.as_classes(cells.raw)
        case FieldType.TAGS:
            found = values.as_tags(cells.raw, set(classes), has_row_for_each=len(set(cells.owners)) < len(cells.owners))
        case FieldType.NUMBER:
            found = values.as_numbers(cells.raw)
        case FieldType.TEXT:
            found = values.as_texts(cells.raw)
        case FieldType.BOX:
            found = values.as_boxes(cells.raw)
        case _:
            found = values.as_plain(cells.raw)
    log.note(*found.notes)
    return _added_up(cells, found) if field_type in OF_SEVERAL_ROWS else _agreed(cells, found, is_repeatable)


def _added_up(cells: Cells, found: TypedColumn) -> Inferred:
    column = found.column
    lists: dict[int, list[object]] = defaultdict(list)
    for owner, value in zip(cells.owners, found.values, strict=True):
        lists[owner] += cast(list[object], value)
    if column.type is FieldType.TAGS:
        return Inferred(column, {owner: list(dict.fromkeys(tags)) for owner, tags in lists.items()})
    # One box cannot be missing, and a list can be empty.
    lacks_a_box = column.type is FieldType.BOX and len(lists) < cells.example_count
    if column.is_list or lacks_a_box or any(len(own) > 1 for own in lists.values()):
        return Inferred(replace(column, depth=1), lists)
    return Inferred(column, {owner: own[0] for owner, own in lists.items() if own})


def _agreed(cells: Cells, found: TypedColumn, is_repeatable: bool) -> Inferred:
    firsts: dict[int, int] = {}
    for index, owner in enumerate(cells.owners):
        first = firsts.setdefault(owner, index)
        if first != index and cells.raw.values[first] != cells.raw.values[index]:
            if is_repeatable and not found.column.is_list:  # As the number of a caption is.
                lists = [[] if value is None else [value] for value in found.values]
                return _added_up(cells, TypedColumn(replace(found.column, depth=1), lists))
            raise _disagreement(cells.raw, first, index)
    kept = {owner: found.values[index] for owner, index in firsts.items() if found.values[index] is not None}
    return Inferred(found.column, kept)


def _disagreement(raw: RawColumn, first: int, second: int) -> DataError:
    files = [raw.rows[first].file, raw.rows[second].file]
    if raw.key == "label" and files[0] != files[1] and raw.rows[first].line:
        return Undecided(
            f"{raw.rows[first].where}, gives {raw.rows[first].name} the label {raw.values[first]!r}, and "
            f"{raw.rows[second].where}, gives it {raw.values[second]!r}. Choose one table.",
            *(Way(f"For the labels in {file}", {"labels": file}) for file in files),
        )
    as_tags, as_text, as_photo = (type_flag(raw.key, name) for name in ("tags", "text", "photo"))
    value = str(raw.values[second])
    if has_photo_suffix(value):
        way_on = f"give {as_photo} to make an example of each row"
    else:
        is_wordy = any(len(str(one).split()) > 2 for one in raw.values)
        way_on = f"give {as_text if is_wordy else as_tags} to keep them all"
    return DataError(
        f"{raw.rows[second].where}, gives its photo a second '{raw.key}': {value!r} after {raw.values[first]!r} "
        f"in {raw.rows[first].where}. Keep one row for each photo, or {way_on}."
    )
