"""CSV and JSON Lines tables, as spreadsheets really save them."""

import base64
import csv
import io
import json
import math
import re
import statistics
from collections.abc import Iterator
from typing import Any, NamedTuple

from my_datasets.errors import DataError, first_few
from my_datasets.files import Json, decode_text

FILE_COLUMN = "file_name"
_DELIMITERS = ",;\t|"
_Row = tuple[int, Json]  # With its line number.

# Text that a spreadsheet would run as a formula, or turn into a number, a date or a truth value.
_NEEDS_QUOTE = re.compile(r"'*([=+\-@\s\[]|base64:|[\d.,:/%$e ()+-]+$|(true|false)$|.*\s$)", re.IGNORECASE | re.DOTALL)


class Table(NamedTuple):
    rows: list[_Row]
    notes: list[str]


class Cell(str):
    """A CSV cell, whose type is not known until its whole column has been seen."""


def to_cell(value: Any) -> str:
    """A value as CSV text that `read` turns back into it, and that a spreadsheet leaves alone."""
    if isinstance(value, str):
        return "'" + value if _NEEDS_QUOTE.match(value) else value
    if isinstance(value, bytes):
        return "base64:" + base64.b64encode(value).decode()
    if isinstance(value, list):
        return json.dumps([to_cell(item) if isinstance(item, bytes) else item for item in value], ensure_ascii=False)
    return "" if value is None or math.isnan(value) else str(value)


def _from_cell(text: str) -> Any:
    if text.startswith("'") and _NEEDS_QUOTE.match(text, 1):
        return text[1:]
    text = text.strip()
    return Cell(text) if text else None


def parsed(value: Any) -> Any:
    """The bytes or the flat list that a cell spells, as `to_cell` writes them. Anything else stays as it is."""
    try:
        if isinstance(value, Cell) and value.startswith("base64:"):
            return base64.b64decode(value[7:], validate=True)
        if isinstance(value, Cell) and value.startswith("["):
            items = json.loads(value)
            if {type(item) for item in items} <= {int, float} or {type(item) for item in items} == {str}:
                return items
    except ValueError:
        pass
    return value


def column_name(header: str) -> str:
    name = header.strip().strip("\ufeff")
    name = name[1:] if name.startswith("'") and _NEEDS_QUOTE.match(name, 1) else name
    plain = re.sub(r"[\s_-]", "", name.lower())
    return {"filename": FILE_COLUMN, "label": "label"}.get(plain, name)


def read(data: bytes, name: str, key_column: str | None) -> Table:
    """`key_column` is one that the table must have, if any is known."""
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"PAR1")):
        raise DataError(f"{name} is a workbook or another binary file. Save it as CSV.")
    text, encoding = decode_text(data, name)
    notes = []
    if encoding == "windows-1252":
        notes.append(f"{name} is not UTF-8, and was read as Windows-1252. If letters look wrong, save it as UTF-8.")
    is_json = name.lower().endswith((".jsonl", ".ndjson", ".json"))
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    try:
        return Table(list((_read_jsonl if is_json else _read_csv)(text, name, key_column)), notes)
    except csv.Error as error:
        raise DataError(f"{name} is not valid CSV ({error}). Look for a quote that is never closed.") from error


def _constant(word: str) -> float | None:
    return None if word == "NaN" else float(word)


def _read_jsonl(text: str, name: str, key_column: str | None) -> Iterator[_Row]:
    for number, line in enumerate(re.split(r"\r\n?|\n", text), 1):
        if not line.strip():
            continue
        try:
            row = {column_name(key): value for key, value in json.loads(line, parse_constant=_constant).items()}
        except (ValueError, AttributeError) as error:
            raise DataError(
                f"{name}, line {number}, is not a JSON object ({error}). Write one on each line."
            ) from error
        if key_column and not isinstance(row.get(key_column), str | int):
            raise DataError(f'{name}, line {number}, has no "{key_column}". Add the name of its photo.')
        yield number, row


def _read_csv(text: str, name: str, key_column: str | None) -> Iterator[_Row]:
    lines = io.StringIO(text, newline="").readlines()
    start, delimiter, header = _find_header(lines, name, key_column)
    if repeated := [column for column in header if column and header.count(column) > 1]:
        raise DataError(f"{name} has two columns named '{repeated[0]}'. Rename one.")
    # A quote that is never closed would otherwise swallow the rows after it.
    quotes_pair_up = text.count('"') % 2 == 0
    reader = csv.reader(
        lines[start:], delimiter=delimiter, skipinitialspace=delimiter != "\t", strict=not quotes_pair_up
    )
    for cells in reader:
        number = start + reader.line_num
        if [column_name(cell) for cell in cells] == header or not any(cell.strip() for cell in cells):
            continue
        if any(cell.strip() for cell in cells[len(header) :]):
            raise DataError(
                f"{name}, line {number}, has more cells than the header. "
                f"Put quotes around text that holds '{delimiter}'."
            )
        named = zip(header, cells, strict=False)
        yield (
            number,
            {
                column or f"column_{i}": _from_cell(cell)
                for i, (column, cell) in enumerate(named, 1)
                if column or cell.strip()
            },
        )


def _find_header(lines: list[str], name: str, key_column: str | None) -> tuple[int, str, list[str]]:
    """A title or a `sep=` line may stand above the header."""
    split = {
        delimiter: [
            [column_name(cell) for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])]
            for line in lines[:50]
        ]
        for delimiter in _DELIMITERS
    }
    found = [
        (number, delimiter, cells)
        for delimiter, rows in split.items()
        for number, cells in enumerate(rows, 1)
        if key_column in cells
    ]
    if found:
        return min(found, key=lambda header: header[0])
    # Without a name to look for, it is the first line that is about as full as the rows below it.
    fullness = {delimiter: [sum(map(bool, cells)) for cells in rows] for delimiter, rows in split.items()}
    delimiter = max(_DELIMITERS, key=lambda one: sum(len(cells) > 1 for cells in split[one]) + 0.5 * (one != ","))
    usual = statistics.median_low([count for count in fullness[delimiter] if count > 1] or [2])
    number = next((number for number, count in enumerate(fullness[delimiter]) if count >= max(usual - 1, 2)), None)
    if key_column == FILE_COLUMN:
        problem = f"no column named {FILE_COLUMN}. Add one with each photo's path, or rename the file to leave it out"
    elif number is None:
        problem = "no header of two or more columns. Give a CSV table with a column of photos and one of labels"
    elif key_column:
        problem = f"no column named '{key_column}'. Its columns are: {first_few(split[delimiter][number], 12)}"
    else:
        return number + 1, delimiter, split[delimiter][number]
    raise DataError(f"{name} has {problem}.")
