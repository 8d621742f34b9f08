"""A table with a row for each box."""

import re
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from my_datasets.conventions.names import names_an_id, plainest_label, split_hinted
from my_datasets.errors import DataError, UsageError, counted, first_few, suggest
from my_datasets.example.drawing import Drawing, DrawnObject
from my_datasets.files import Json
from my_datasets.options import Options, type_flag
from my_datasets.sources.annotations.annotations import (
    AnnotationFile,
    Annotations,
    Mention,
    Offered,
    as_floats,
    class_name,
    is_set,
    stated_size,
)
from my_datasets.sources.annotations.class_lists import order_by_a_list
from my_datasets.sources.entry import has_photo_suffix
from my_datasets.sources.tables import numbers, reading
from my_datasets.sources.tables.cells import Table, TableRow, as_list, column_name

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
_FLAGS = {"is_crowd": ("iscrowd", "isgroupof"), "is_difficult": ("difficult", "isdifficult")}
_MOST_FRACTION = 1.5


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


def claims(file: AnnotationFile) -> bool:
    if file.kind != "csv":
        return False
    head = file.head()
    headers = [re.split(r"[,;\t|]", line) for line in head.splitlines()[:4]]
    return any(_by_headers(names) or _named(names, _WHOLE_BOX) for names in headers) or bool(
        _WITHOUT_HEADER.match(head)
    )


def _box_columns(table: Table, options: Options) -> _BoxColumns | None:
    columns = table.columns
    for column in columns:
        if declared := options.box_format_of(column):
            return _BoxColumns(declared, [column])
    found = _by_headers(columns)
    if not table.has_header and len(columns) in (5, 6):
        seconds = (str(row.cells.get(columns[1]) or 0) for row in table.rows)
        start = 1 if numbers.marks_of(seconds) else 2
        found = _BoxColumns(
            "xyxy",
            columns[start : start + 4],
            "Its numbers were read as xmin,ymin,xmax,ymax. A header would say otherwise.",
        )
    if found is None and (whole := _named(columns, _WHOLE_BOX)):
        found = _BoxColumns(
            "xywh", [whole], f"'{whole}' was read as xywh. {type_flag(whole, 'xyxy')} would overrule that."
        )
    return found


def _file_column(table: Table, free: Sequence[str], options: Options, name: str) -> str:
    if options.id_column and not options.labels:
        return column_name(options.id_column)
    first = table.rows[0].cells if table.rows else {}
    with_suffix = [column for column in free if has_photo_suffix(str(first.get(column)))]
    by_name = sorted(filter(names_an_id, free), key=lambda column: column.lower() in ("id", "name"))
    if not (with_suffix or by_name):
        raise DataError(
            f"No column of {name} plainly names the photos. Say which with --id-column: {first_few(free, 8)}."
        )
    return (with_suffix or by_name)[0]


def _label_column(free: Sequence[str], options: Options, name: str) -> str | None:
    if not options.label_column or options.labels:
        return plainest_label(free) or _named(free, ("name", "object", "tag")) or (free[0] if len(free) == 1 else None)
    stated = _named(free, [_plain(str(options.label_column))])
    if stated is None:
        raise UsageError(f"label_column names no column of {name}. {suggest(str(options.label_column), free)}")
    return stated


class _Sheet:
    def __init__(self, file: AnnotationFile, table: Table, boxes: _BoxColumns, options: Options) -> None:
        self._file, self._table, self._boxes = file, table, boxes
        free = [column for column in table.columns if column not in boxes.keys]
        self._name_key = _file_column(table, free, options, file.location)
        self._size_keys = [_named(free, (f"image{side}", f"img{side}", side)) for side in ("width", "height")]
        self._split_key = _named(free, [_plain(options.split_column or ""), "split", "subset", "set"])
        self.flag_keys = {flag: key for flag, words in _FLAGS.items() if (key := _named(free, words))}
        used = {self._name_key, *self._size_keys, self._split_key, *self.flag_keys.values()}
        free = [column for column in free if column not in used and column != "column_1"]
        self._label_key = _label_column(free, options, file.location)
        self._unused = [column for column in free if column != self._label_key]

        cells = ([row.cells.get(key) for row in table.rows] for key in boxes.keys)
        self._mark = numbers.convention_of(cells, table.decimal_mark).mark or "."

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

    def _object(self, row: TableRow) -> DrawnObject | None:
        cells = [row.cells.get(key) for key in self._boxes.keys]
        if all(cell in (None, "[]") for cell in cells):
            return None
        label = row.cells.get(self._label_key) if self._label_key else "object"
        one = DrawnObject(self._box(cells), None if label is None else class_name(label), row.line)
        for flag, key in self.flag_keys.items():
            setattr(one, flag, is_set(row.cells.get(key)))
        return one

    def mentions(self) -> tuple[list[Mention], list[str]]:
        """And notes."""
        by_name: dict[tuple[str, str | None], Mention] = {}
        for row in self._table.rows:
            name = str(row.cells.get(self._name_key) or f"no name in line {row.line}")
            stage = split_hinted(str(row.cells.get(self._split_key or "")))
            if (name, stage) not in by_name:
                size = stated_size(*(row.cells.get(key or "") for key in self._size_keys))
                drawing = Drawing([], self._boxes.box_format, self._file.path, "line", size)
                by_name[name, stage] = Mention(self._file, name, drawing, stage)
            if one := self._object(row):
                by_name[name, stage].drawing.objects.append(one)
        mentions = list(by_name.values())

        notes = [*self._table.notes, *([f"{self._file.path}: {self._boxes.note}"] if self._boxes.note else [])]
        largest = max(
            (max(one.box) for mention in mentions for one in mention.drawing.objects if not one.flaw()), default=0
        )
        if 0 < largest <= _MOST_FRACTION and not self._boxes.box_format.startswith("rel_"):
            notes.append(f"No number in the boxes of {self._file.path} is over {largest:g}, so they are fractions.")
            for mention in mentions:
                mention.drawing.box_format = "rel_" + self._boxes.box_format
                mention.drawing.size = None
        if self._label_key is None:
            notes.append(f"No column of {self._file.path} is plainly the class. Name one with --label-column.")
        if self._unused:
            notes.append(counted(f"Columns of {self._file.path} that are not stored", self._unused))
        return mentions, notes


def _used_options(options: Options, columns: Collection[str]) -> Json:
    used: Json = {"types": [one for one in options.types if one.rpartition("=")[0] not in columns]}
    if not options.labels:
        used |= {"id_column": None, "label_column": None}
        if options.split_column in columns:
            used["split_column"] = None
    return used


def read(offered: Offered) -> Annotations | None:
    options = offered.options
    found = Annotations("a table of boxes", [], [])
    columns: set[str] = set()
    for file in offered.of_kind("csv", "txt"):
        if not (file.location == offered.name or claims(file)):
            continue
        key = column_name(options.id_column) if options.id_column and not options.labels else None
        table = reading.read(file.data(), file.location, key, has_photo_suffix)
        boxes = _box_columns(table, options)
        if boxes is None:
            raise DataError(
                f"{file.location} has no columns of boxes, such as xmin, ymin, xmax and ymax. It has "
                f"{first_few(table.columns, 10) or 'no rows'}. Rename them, or give a table of labels as --labels."
            )
        sheet = _Sheet(file, table, boxes, options)
        mentions, notes = sheet.mentions()
        found.mentions += mentions
        found.notes += notes
        found.read.append(file)
        found.flags = {*found.flags, *sheet.flag_keys}
        columns.update(table.columns)
    if not found.read:
        return None
    found.used_options = _used_options(options, columns)
    order_by_a_list(found, offered)
    return found
