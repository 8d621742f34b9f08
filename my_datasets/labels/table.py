"""A table has a row for each photo. It is named by the option `labels`, or lies among the photos as metadata."""

import ast
import contextlib
import json
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from my_datasets.conventions.names import names_a_label, plainest_label
from my_datasets.errors import DataError, first_few
from my_datasets.example.columns import MAIN_KEYS, OBJECTS, PICTURE_ENDING, PICTURE_TYPES, FieldType
from my_datasets.example.conditions import column_called, find_column
from my_datasets.labels.label_file import LabelFile, LabelFiles
from my_datasets.labels.name_index import Name
from my_datasets.labels.tables import id_column, label_column, moments, row_names
from my_datasets.labels.tables.cells import FILE_COLUMN, Table, column_name, parsed
from my_datasets.labels.tables.label_column import LabelColumns
from my_datasets.labels.tables.read import read_table
from my_datasets.options import Options, type_flag
from my_datasets.photos.formats import has_photo_suffix
from my_datasets.sources.file import File
from my_datasets.sources.rows import Labels, Matching, Row, SplitHints, Unmentioned, Used

_Types = Mapping[str, FieldType]

_FILE_HEADER = re.compile(r"\bfile[\s_-]*name\b", re.IGNORECASE)
METADATA_NAMES = ("metadata.csv", "metadata.jsonl", "metadata.parquet")


def _as_structure(value: object) -> object:
    if isinstance(value, str) and value[:1] in ("{", "["):
        for parse in (json.loads, ast.literal_eval):
            with contextlib.suppress(ValueError, SyntaxError, TypeError):
                return parse(value)
    return value


def open_nested_cells(rows: Sequence[Row], declared: Iterable[str]) -> None:
    """Makes a column of each key in the cells that a declared key, such as objects/bbox, reaches into."""
    for parent in dict.fromkeys(key.partition("/")[0] for key in declared if "/" in key):
        for row in (row for row in rows if parent in row.values):
            value = _as_structure(row.values.pop(parent)) or {}
            if isinstance(value, list) and all(isinstance(one, dict) for one in value):
                keys = dict.fromkeys(key for one in value for key in one)
                value = {key: [one.get(key) for one in value] for key in keys}
            if not isinstance(value, dict):
                raise DataError(f"{row.where}: '{parent}' holds no object with keys. Mend it, or check --type.")
            row.values |= {f"{parent}/{key}": one for key, one in value.items()}


def _declared_types(columns: Collection[str], label_keys: Sequence[str], options: Options) -> dict[str, FieldType]:
    """Returns the declared types by the table's own names. A single label column has the label's type."""
    found = {}
    for key, field_type in options.declared.items():
        spellings = [key, key + PICTURE_ENDING] if field_type in PICTURE_TYPES else [key]
        if key == "label" and len(label_keys) == 1:
            spellings = [label_keys[0]]
        if column := next(filter(None, (column_called(one, columns) for one in spellings)), None):
            found[column] = field_type
    return found


def _take_names(rows: Sequence[Row], key: str) -> None:
    for row in rows:
        cell = row.values.pop(key, None)
        row.name = "" if cell is None else str(cell)


def _rename(rows: Sequence[Row], renamed: Mapping[str, str]) -> None:
    if any(old != new for old, new in renamed.items()):
        for row in rows:
            row.values = {renamed.get(key, key): value for key, value in row.values.items()}


def _pictures_named(rows: Sequence[Row], key: str, is_photo: bool, label_files: LabelFiles) -> list[list[File | None]]:
    """Returns the pictures that each row names in a column, with None for a name that fits none."""
    cells = [parsed(row.values.get(key) or []) for row in rows]
    lists = [cell if isinstance(cell, list) else [cell] for cell in cells]
    names = [Name(str(text), row.file) for row, texts in zip(rows, lists, strict=True) for text in texts]
    found = []
    for name, match in zip(names, label_files.index.find(names, prefers_targets=not is_photo), strict=True):
        if len(match.photos) > 1:
            paths = first_few(label_files.pictures[number].path for number in match.photos)
            raise DataError(f"{name.file}: '{name.text}' in '{key}' is ambiguous: it fits {paths}. Add its folder.")
        found.append(label_files.pictures[match.photos[0]] if match.photos and not match.rival else None)
    remaining = iter(found)
    return [[next(remaining) for _ in texts] for texts in lists]


def _take_picture_column(
    labels: Labels, key: str, field_type: FieldType | None, with_rows: Collection[File], label_files: LabelFiles
) -> None:
    """With no type, the column stays text unless every cell names a picture. `with_rows` are the main photos."""
    rows = labels.rows
    found = _pictures_named(rows, key, field_type is FieldType.PHOTO, label_files)
    if field_type is not FieldType.PHOTO:  # A missing mask must not fall back on the photo of the same name.
        found = [[None if file in with_rows else file for file in own] for own in found]
    if field_type is None and not (any(found) and all(map(all, found))):
        if any(has_photo_suffix(str(row.values.get(key))) for row in rows):
            label_files.log.note(f"'{key}' is stored as text. To store its pictures, add {type_flag(key, 'photo')}.")
        return
    _put_pictures(rows, key, found, is_required=field_type is not None)
    labels.taken.update(file for own in found for file in own if file and file not in with_rows)
    _rename(rows, {key: key.removesuffix(PICTURE_ENDING)})


def _put_pictures(rows: Sequence[Row], key: str, found: Sequence[list[File | None]], is_required: bool) -> None:
    is_list = any(isinstance(parsed(row.values.get(key)), list) for row in rows)
    for row, own in zip(rows, found, strict=True):
        if is_required and (not own or None in own):
            row.problem = f"{row.where}: '{row.values.get(key) or ''}' in '{key}' names no picture"
        row.values[key] = list(filter(None, own)) if is_list else next(iter(own), None)


def _take_pictures(labels: Labels, declared: _Types, label_files: LabelFiles) -> None:
    """Puts files in place of the cells that name further pictures. A column such as mask_file_name needs no type."""
    types = set(declared.values())
    has_one_value_each = types.isdisjoint([FieldType.TAGS, FieldType.TEXT])
    labels.matching.has_example_in_each_row = FieldType.PHOTO in types and has_one_value_each
    columns = labels.keys()
    keys = [key for key in columns if declared.get(key) in PICTURE_TYPES]
    keys += [key for key in columns if key.endswith(PICTURE_ENDING) and key not in declared]
    if not keys:
        return
    matches = label_files.index.find([Name(row.name, row.file) for row in labels.rows])
    with_rows = {label_files.pictures[number] for match in matches for number in match.photos}
    for key in keys:
        _take_picture_column(labels, key, declared.get(key), with_rows, label_files)


def _rows_of(file: LabelFile, key: str | None, label_files: LabelFiles, may_lack_a_header: bool) -> Table:
    table = read_table(file.data(), file.location, key, label_files.index.knows if may_lack_a_header else None)
    open_nested_cells(table.rows, label_files.options.declared)
    label_files.log.note(*table.notes)
    return table


def metadata_files(label_files: LabelFiles) -> list[LabelFile]:
    """Returns the tables of Hugging Face's convention. A Parquet file counts only where there is no other."""
    files = [file for file in label_files.inventory.own_files if file.name.lower() in METADATA_NAMES]
    files = [file for file in files if file.kind != "parquet"] or files
    named = (label_files.options.annotations, *label_files.options.label_tables)
    return [
        one for one in files if one.location not in named and (one.kind == "parquet" or _FILE_HEADER.search(one.head()))
    ]


def read_metadata(label_files: LabelFiles, roots: Collection[str]) -> Labels | None:
    """Reads those in the sources that the option `labels` names."""
    files = [file for file in metadata_files(label_files) if file.root in roots] if roots else []
    tables = {file: _rows_of(file, FILE_COLUMN, label_files, False) for file in files}
    tables = {file: table for file, table in tables.items() if file.kind != "parquet" or FILE_COLUMN in table.columns}
    if not tables:
        return None
    labels = Labels(
        rows=[row for table in tables.values() for row in table.rows],
        decimal_mark=min(table.decimal_mark for table in tables.values()),
        read={file.location: file.file.explain("read as metadata") for file in tables},
        matching=Matching(
            title="Rows of the metadata", lack="no row in the metadata", unmentioned=Unmentioned.STAYS, must_match=False
        ),
    )
    for table in tables.values():
        moments.take_moments(table.rows, FILE_COLUMN, moments.columns_in(table, label_files), label_files)
    _take_names(labels.rows, FILE_COLUMN)
    columns = labels.keys()
    label_keys = [] if label_files.options.labels else label_files.options.label_keys(columns)
    labels.used.keys = [key for key in columns if label_files.options.ignores(key)]
    labels.drop([key for key in labels.used.keys if not label_files.options.goes_by(key)])
    _take_pictures(labels, _declared_types(columns, label_keys, label_files.options), label_files)
    return labels


def _id_key(table: Table, declared: _Types, taken: Collection[str], name: str, label_files: LabelFiles) -> str:
    if label_files.options.id_column:
        return column_name(label_files.options.id_column)
    free = [key for key in table.columns if key not in declared and key not in taken]
    photos = [key for key, field_type in declared.items() if field_type is FieldType.PHOTO]
    if len(photos) > 1 and not any(has_photo_suffix(str(table.rows[0].values.get(key))) for key in free):
        return photos[0]
    free = [key for key in free if not key.endswith(PICTURE_ENDING)] or free
    columns = free or photos or table.columns
    key = id_column.choose(table, columns, label_files.index, name, label_files.log)
    if any(label_files.index.knows(str(row.values.get(key))) for row in table.rows):
        return key
    return row_names.column_of_groups(table, columns, label_files.inventory) or key


def _guessed_label(table: Table, columns: Sequence[str], declared: _Types, label_files: LabelFiles) -> LabelColumns:
    options = label_files.options
    label_type = options.declared.get("label")
    if label_type in PICTURE_TYPES:
        return LabelColumns(list(filter(None, [plainest_label(columns)])))
    free = [
        key
        for key in columns
        if names_a_label(key) or not (options.goes_by(key) or declared.get(key) in (*PICTURE_TYPES, FieldType.BOX))
        if not (key.startswith(f"{OBJECTS}/") or key.endswith(PICTURE_ENDING) or options.ignores(key))
    ]
    if not table.has_header and label_type in (FieldType.NUMBER, FieldType.TAGS):
        return LabelColumns(free)
    return label_column.guess(table, free, label_files.inventory.folder_names)


class Keys(NamedTuple):
    """These are the parts that the columns of one table play."""

    id: str
    label: LabelColumns
    others: list[str]  # All but the id and the moment.
    moment: moments.MomentColumns
    folder: str | None  # It is part of the photo's name.


def keys_of(table: Table, name: str, label_files: LabelFiles) -> Keys:
    options = label_files.options
    headers = table.columns
    stated = [find_column("label_column", column_name(key), headers) for key in options.label_keys(headers)]
    declared = _declared_types(headers, stated, options)
    moment = moments.columns_in(table, label_files)
    id_key = _id_key(table, declared, [*stated, *moment.all], name, label_files)
    others = [key for key in headers if key != id_key and key not in moment.keys]
    folder = row_names.folder_column(table, id_key, label_files.inventory)
    free = [key for key in others if key not in moment.others and (key != folder or names_a_label(key))]
    label = LabelColumns(stated) if stated else _guessed_label(table, free, declared, label_files)
    return Keys(id_key, label, others, moment, folder)


def _note_label(keys: Keys, name: str, label_files: LabelFiles) -> None:
    options = label_files.options
    if options.label_column or list(keys.label.keys) == ["label"]:
        return
    if keys.label.keys:
        label_files.log.note(f"The labels are the column {first_few(map(repr, keys.label.keys))}.")
    elif not all(map(options.ignores, keys.others)) and not options.declared.keys() - set(MAIN_KEYS):
        columns = first_few(keys.others, 8)
        label_files.log.note(f"No column of {name} is plainly the label. Name one with --label-column: {columns}.")


def _read_named(file: LabelFile, label_files: LabelFiles) -> Labels:
    """Reads one table. A single label column is called `label` from here on."""
    options = label_files.options
    name = file.location
    table = _rows_of(file, column_name(options.id_column) if options.id_column else None, label_files, True)
    if not table.rows:
        raise DataError(f"{name} has a header and no rows. Give a table with a row for each photo.")
    moments.name_the_only_video(table, moments.columns_in(table, label_files), label_files)
    keys = keys_of(table, name, label_files)
    label_keys = keys.label.keys
    moments.take_moments(table.rows, keys.id, keys.moment, label_files)
    _take_names(table.rows, keys.id)
    if keys.folder:
        row_names.put_folders_in_front(table.rows, keys.folder)
    rows = row_names.one_for_each_photo(table.rows, label_files.inventory)
    labels = Labels(rows=rows, decimal_mark=table.decimal_mark, used=Used(keys=table.columns))
    _note_label(keys, name, label_files)
    declared = _declared_types(keys.others, label_keys, options)
    ignored = [key for key in keys.others if options.ignores(key) and key not in label_keys]
    labels.drop([key for key in ignored if not options.goes_by(key)])

    renamed = {"label": "source_label"} if label_keys and "label" not in label_keys else {}
    label_type = keys.label.type
    if len(label_keys) == 1:
        renamed[label_keys[0]] = "label"
        label_type = declared.get(label_keys[0], label_type)
    else:
        labels.label_keys = label_keys
    labels.types = {"label": label_type} if label_type else {}
    _rename(labels.rows, renamed)
    _take_pictures(labels, {renamed.get(key, key): field_type for key, field_type in declared.items()}, label_files)
    return labels


def read_tables(label_files: LabelFiles) -> Labels:
    """Reads the tables that the option `labels` names, as one."""
    tables = [_read_named(file, label_files) for file in label_files.files]
    names = first_few((file.location for file in label_files.files), 3)
    types = {key: field_type for table in tables for key, field_type in table.types.items()}
    if any(table.types.get("label") is FieldType.TAGS for table in tables):  # One split may have a single tag a row.
        types["label"] = FieldType.TAGS
    return Labels(
        rows=[row for table in tables for row in table.rows],
        types=types,
        label_keys=list(dict.fromkeys(key for table in tables for key in table.label_keys)),
        taken={file for table in tables for file in table.taken},
        decimal_mark=min(table.decimal_mark for table in tables),
        read={file.location: file.file.explain("read as labels") for file in label_files.files},
        matching=Matching(
            title=f"Rows of {names}",
            lack=f"no row in {names}",
            unmentioned=Unmentioned.KEEPS_ITS_FOLDER,
            has_example_in_each_row=any(table.matching.has_example_in_each_row for table in tables),
        ),
        splits=SplitHints(by_file=True),
        used=Used(
            keys={key for one in tables for key in one.used.keys if key != "label" or label_files.options.ignores(key)},
            options=("id_column", "label_column"),
        ),
    )
