"""A table with a row for each box."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from my_datasets.conventions.names import names_a_label, names_an_id, names_an_origin
from my_datasets.conventions.splits import Split
from my_datasets.errors import DataError, UsageError, first_few, suggest
from my_datasets.example.box_formats import MOST_FRACTION
from my_datasets.example.raw_objects import RawObject, RawObjects
from my_datasets.labels.annotations import (
    Annotations,
    as_floats,
    class_name,
    is_set,
    raw_objects_in,
    row_of,
    stated_size,
)
from my_datasets.labels.label_file import LabelFile, LabelFiles
from my_datasets.labels.side_files import order_by_lists
from my_datasets.labels.tables import id_column, label_column, moments, numbers, split_column
from my_datasets.labels.tables.cells import Table, as_list, column_name
from my_datasets.labels.tables.read import read_table
from my_datasets.options import Options, type_flag
from my_datasets.photos.formats import has_picture_suffix
from my_datasets.sources.listing import Log
from my_datasets.sources.rows import Moment, Row

_LEFT, _TOP = ("xmin", "minx", "x1", "left", "x"), ("ymin", "miny", "y1", "top", "y")
_WIDTH, _HEIGHT = ("w", "width"), ("h", "height")
# The first format for which a table has all four columns is its own.
_LAYOUTS = (
    ("xyxy", (("x0",), ("y0",), ("x1",), ("y1",))),
    (
        "xyxy",
        (
            (*_LEFT, "xtl"),
            (*_TOP, "ytl"),
            ("xmax", "maxx", "x2", "right", "xbr"),
            ("ymax", "maxy", "y2", "bottom", "ybr"),
        ),
    ),
    (
        "center_xywh",
        (
            ("xcenter", "xcentre", "centerx", "centrex", "cx", "xc"),
            ("ycenter", "ycentre", "centery", "centrey", "cy", "yc"),
            _WIDTH,
            _HEIGHT,
        ),
    ),
    ("xywh", (_LEFT, _TOP, _WIDTH, _HEIGHT)),
)
_PREFIX = re.compile(r"^(bbox|bndbox|box|roi)(?=.)")
_WHOLE_BOX = ("bbox", "box", "boundingbox")
_WITHOUT_HEADER = re.compile(r"[^,;\n]+\.\w{3,4}([,;][^,;\n]+)?([,;] ?[\d.]+){4}([,;][^,;\n]+)?\s*$", re.MULTILINE)
_OF_ROTATION = ("angle", "theta", "rotation", "x3")
_FLAGS = {"is_crowd": ("iscrowd", "isgroupof"), "is_difficult": ("difficult", "isdifficult")}


class _BoxColumns(NamedTuple):
    box_format: str
    keys: Sequence[str]  # Four, or one that holds all four numbers.
    note: str = ""


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


def _named(columns: Iterable[str], words: Sequence[str]) -> str | None:
    by_word = {_plain(column): column for column in columns}
    return next((by_word[word] for word in words if word in by_word), None)


def _by_headers(columns: Sequence[str]) -> _BoxColumns | None:
    by_word = {_plain(column): column for column in columns}
    by_word |= {_PREFIX.sub("", word): column for word, column in by_word.items() if _PREFIX.match(word)}
    for box_format, spellings in _LAYOUTS:
        keys = [next((by_word[word] for word in words if word in by_word), "") for words in spellings]
        if all(keys):
            return _BoxColumns(box_format, keys)
    return None


def _headers(file: LabelFile) -> list[list[str]]:
    return [re.split(r"[,;\t|]", line) for line in file.head().splitlines()[:4]] if file.kind == "csv" else []


def has_rotated_boxes(file: LabelFile) -> bool:
    return any(_by_headers(names) and _named(names, _OF_ROTATION) for names in _headers(file))


def claims(file: LabelFile) -> bool:
    has_a_header = any(_by_headers(names) or _named(names, _WHOLE_BOX) for names in _headers(file))
    has_none = file.kind in ("csv", "txt") and _WITHOUT_HEADER.match(file.head()) is not None
    return (has_a_header or has_none) and not has_rotated_boxes(file)


def names(file: LabelFile) -> list[str]:
    """Returns the cells that are no plain numbers, unless a column of numbers is named as the photos' own."""
    cells = [cell.strip('" ') for cell in re.split(r"[,;\t|\r\n]", file.text())]
    has_ids = any(names_an_id(name.strip('" ')) for header in _headers(file) for name in header)
    if has_ids and not any(map(has_picture_suffix, cells[:100])):
        return cells
    return list(filter(has_picture_suffix, cells))


def _box_columns(table: Table, options: Options) -> _BoxColumns | None:
    columns = table.columns
    for column in columns:
        if declared := options.box_format_of(column):
            return _BoxColumns(declared, [column])
    found = _by_headers(columns)
    if not table.has_header and len(columns) in (5, 6):
        seconds = (str(row.values.get(columns[1]) or 0) for row in table.rows)
        start = 1 if numbers.marks_of(seconds) else 2
        found = _BoxColumns(
            "xyxy",
            columns[start : start + 4],
            "Boxes in a table with no header were read as xmin,ymin,xmax,ymax. A header would say otherwise.",
        )
    if found is None and (whole := _named(columns, _WHOLE_BOX)):
        found = _BoxColumns(
            "xywh", [whole], f"'{whole}' was read as xywh. {type_flag(whole, 'xyxy')} would overrule that."
        )
    return found


def _file_column(table: Table, free: Sequence[str], label_files: LabelFiles, name: str) -> str:
    if label_files.options.id_column and not label_files.options.labels:
        return column_name(label_files.options.id_column)
    if not free:
        raise DataError(f"No column of {name} names the photos. Add one with each photo's file name.")
    return id_column.choose(table, free, label_files.index, name, label_files.log)


def _label_column(table: Table, free: Sequence[str], options: Options, name: str) -> str | None:
    if not options.label_column or options.labels:
        possible = [key for key in free if not (options.ignores(key) or names_an_origin(key))]
        keys = label_column.guess(table, possible, ()).keys
        return keys[0] if len(keys) == 1 else _named(free, ("name", "object"))
    stated = _named(free, [_plain(str(options.label_column))])
    if stated is None:
        raise UsageError(f"label_column names no column of {name}. {suggest(str(options.label_column), free)}")
    return stated


class _Sheet:
    def __init__(self, file: LabelFile, table: Table, boxes: _BoxColumns, label_files: LabelFiles) -> None:
        options = label_files.options
        moment = moments.columns_in(table, label_files)
        moments.name_the_only_video(table, moment, label_files)
        self._file, self._table, self._boxes = file, table, boxes
        free = [column for column in table.columns if column not in (*boxes.keys, *moment.all)]
        self._name_key = _file_column(table, free, label_files, file.location)
        moments.take_moments(table.rows, self._name_key, moment, label_files)
        self._size_keys = [_named(free, (f"image{side}", f"img{side}", side)) for side in ("width", "height")]
        self._split_key = _named(free, [_plain(options.split_column or ""), "split", "subset"])
        self._split_key = self._split_key or split_column.choose(free, table.rows)
        self.flag_keys = {flag: key for flag, words in _FLAGS.items() if (key := _named(free, words))}
        used = {self._name_key, *self._size_keys, self._split_key, *self.flag_keys.values()}
        self._sort_out([column for column in free if column not in used and column != "column_1"], options)

        cells = ([row.values.get(key) for row in table.rows] for key in boxes.keys)
        self._mark = numbers.convention_of(cells, table.decimal_mark).mark or "."

    def _sort_out(self, free: Sequence[str], options: Options) -> None:
        """Each of these columns holds the class, or a value of the photo that was asked for, or is not stored."""
        possible = [key for key in free if names_a_label(key) or not options.goes_by(key)]
        self._label_key = _label_column(self._table, possible, options, self._file.location)
        others = [key for key in free if key != self._label_key]
        declared = {key.casefold() for key in options.declared}
        self.of_the_photo = [key for key in others if options.goes_by(key) or key.casefold() in declared]
        self._unused = [key for key in others if key not in self.of_the_photo and not options.ignores(key)]

    def _number(self, cell: object) -> object:
        text = numbers.plain_text(str(cell)) or ""
        marks = numbers.marks_of([text])
        if not marks:
            return text
        return numbers.as_number(text, self._mark if self._mark in marks else marks.pop())

    def _box(self, cells: Sequence[object]) -> Sequence[float]:
        if len(cells) == 1:
            return as_floats(as_list(cells[0]) or re.split(r"[\s,;]+", str(cells[0])))
        return as_floats(list(map(self._number, cells)))

    def _object(self, row: Row) -> RawObject | None:
        cells = [row.values.get(key) for key in self._boxes.keys]
        if all(cell in (None, "[]") for cell in cells):
            return None
        label = row.values.get(self._label_key) if self._label_key else "object"
        one = RawObject(self._box(cells), None if label is None else class_name(label), row.line)
        for flag, key in self.flag_keys.items():
            setattr(one, flag, is_set(row.values.get(key)))
        return one

    def rows(self, log: Log) -> list[Row]:
        """Returns a row for each photo."""
        splits: Sequence[Split | None] = [None] * len(self._table.rows)
        if self._split_key and self._says_anything(self._split_key):
            splits = split_column.splits_in_column(self._split_key, self._table.rows)
        by_name: dict[tuple[str, Split | None, Moment | None], Row] = {}
        for line, split in zip(self._table.rows, splits, strict=True):
            name = str(line.values.get(self._name_key) or f"no name in line {line.line}")
            picture = name, split, line.moment
            if picture not in by_name:
                size = stated_size(*(line.values.get(key or "") for key in self._size_keys))
                row = row_of(self._file, RawObjects([], self._boxes.box_format, self._file.path, "line", size), name)
                row.split, row.moment = split, line.moment
                by_name[picture] = row
            for key in (key for key in self.of_the_photo if line.values.get(key) is not None):
                if by_name[picture].values.setdefault(key, line.values[key]) != line.values[key]:
                    raise DataError(
                        f"{line.where}: '{key}' differs between the boxes of {name}. Give a photo one value."
                    )
            if one := self._object(line):
                raw_objects_in(by_name[picture]).objects.append(one)
        rows = list(by_name.values())
        self._settle_units(list(map(raw_objects_in, rows)), log)
        if self._label_key is None:
            log.count(
                "Tables with no column that is plainly the class", [self._file.path], "Name one with --label-column."
            )
        log.count("Columns beside the boxes that are not stored", self._unused, "--type COLUMN=plain stores one.")
        return rows

    def _says_anything(self, key: str) -> bool:
        words = {str(row.values[key]) for row in self._table.rows if row.values.get(key)}
        return len(words) > 1 or split_column.holds_splits(key, self._table.rows)

    def _settle_units(self, all_raw: Sequence[RawObjects], log: Log) -> None:
        if self._boxes.note:
            log.note(self._boxes.note)
        largest = max((max(one.box) for raw in all_raw for one in raw.objects if not one.flaw()), default=0)
        if 0 < largest <= MOST_FRACTION and not self._boxes.box_format.startswith("rel_"):
            log.count("Tables whose boxes are so small that they are fractions", [self._file.path])
            for raw in all_raw:
                raw.box_format = "rel_" + self._boxes.box_format
                raw.size = None


def read(label_files: LabelFiles) -> Annotations | None:
    options = label_files.options
    found = Annotations([], [])
    for file in label_files.of_kind("csv", "txt"):
        if not (file.location == label_files.name or claims(file)):
            continue
        key = column_name(options.id_column) if options.id_column and not options.labels else None
        table = read_table(file.data(), file.location, key, has_picture_suffix)
        boxes = _box_columns(table, options)
        if boxes is None:
            raise DataError(
                f"{file.location} has no columns of boxes, such as xmin, ymin, xmax and ymax. It has "
                f"{first_few(table.columns, 10) or 'no rows'}. Rename them, or give a table of labels as --labels."
            )
        label_files.log.note(*table.notes)
        sheet = _Sheet(file, table, boxes, label_files)
        found.rows += sheet.rows(label_files.log)
        found.read.append(file)
        found.flags = {*found.flags, *sheet.flag_keys}
        found.used_keys = {*found.used_keys, *table.columns}
    if not found.read:
        return None
    if not options.labels:
        has_the_splits = options.split_column in found.used_keys
        found.used_options = ("id_column", "label_column", *(["split_column"] if has_the_splits else []))
    order_by_lists(found, label_files)
    return found
