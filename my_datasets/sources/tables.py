"""CSV and JSON Lines tables, as spreadsheets really save them."""

import base64
import codecs
import csv
import io
import json
import math
import re
from collections.abc import Iterator
from typing import Any

from my_datasets.errors import DataError

FILE_COLUMN = "file_name"
Table = list[tuple[int, dict[str, Any]]]  # Each row with its line number.

# Text that a spreadsheet would run as a formula, or turn into a number, a date or a truth value.
_NEEDS_QUOTE = re.compile(r"'*([=+\-@\s\[]|base64:|[\d.,:/%$e ()+-]+$|(true|false)$|.*\s$)", re.IGNORECASE | re.DOTALL)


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
    try:
        if text.startswith("base64:"):
            return base64.b64decode(text[7:], validate=True)
        if text.startswith("["):
            return json.loads(text)
    except ValueError:
        pass
    return Cell(text) if text else None


def decode_text(data: bytes, name: str, notes: list[str]) -> str:
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        encodings = ["utf-16"]
    elif 0 in data[:2]:
        encodings = ["utf-16-be" if data[0] == 0 else "utf-16-le"]
    else:
        encodings = ["utf-8-sig", "cp1252"]
    for encoding in encodings:
        try:
            text = data.decode(encoding)
        except UnicodeDecodeError:
            continue
        if encoding == "cp1252":
            notes.append(f"{name} is not UTF-8, and was read as Windows-1252. If letters look wrong, save it as UTF-8.")
        return text.removesuffix("\x1a")
    raise DataError(f"{name} is in an unknown text encoding. Save it as UTF-8.")


def _column_name(header: str) -> str:
    name = header.strip().strip("\ufeff")
    name = name[1:] if name.startswith("'") and _NEEDS_QUOTE.match(name, 1) else name
    plain = re.sub(r"[\s_-]", "", name.lower())
    return {"filename": FILE_COLUMN, "label": "label"}.get(plain, name)


def read(data: bytes, name: str, notes: list[str]) -> Table:
    text = decode_text(data, name, notes)
    try:
        return list(_read_jsonl(text, name) if name.lower().endswith(".jsonl") else _read_csv(text, name))
    except csv.Error as error:
        raise DataError(f"{name} is not valid CSV ({error}). Look for a quote that is never closed.") from error


def _constant(word: str) -> float | None:
    return None if word == "NaN" else float(word)


def _read_jsonl(text: str, name: str) -> Iterator[tuple[int, dict[str, Any]]]:
    for number, line in enumerate(re.split(r"\r\n?|\n", text), 1):
        if not line.strip():
            continue
        try:
            row = {_column_name(key): value for key, value in json.loads(line, parse_constant=_constant).items()}
        except (ValueError, AttributeError) as error:
            raise DataError(
                f"{name}, line {number}, is not a JSON object ({error}). Write one on each line."
            ) from error
        if not isinstance(row.get(FILE_COLUMN), str):
            raise DataError(f'{name}, line {number}, has no "{FILE_COLUMN}" in quotes. Add the path of its photo.')
        yield number, row


def _read_csv(text: str, name: str) -> Iterator[tuple[int, dict[str, Any]]]:
    lines = io.StringIO(text, newline="").readlines()
    start, delimiter, header = _find_header(lines, name)
    if repeated := [column for column in header if column and header.count(column) > 1]:
        raise DataError(f"{name} has two columns named '{repeated[0]}'. Rename one.")
    # A quote that is never closed would otherwise swallow the rows after it.
    quotes_pair_up = text.count('"') % 2 == 0
    reader = csv.reader(
        lines[start:], delimiter=delimiter, skipinitialspace=delimiter != "\t", strict=not quotes_pair_up
    )
    for cells in reader:
        number = start + reader.line_num
        if [_column_name(cell) for cell in cells] == header or not any(cell.strip() for cell in cells):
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


def _find_header(lines: list[str], name: str) -> tuple[int, str, list[str]]:
    """The header is the first line with a file_name cell; a title or a `sep=` line may stand above it."""
    for number, line in enumerate(lines[:50], 1):
        for delimiter in ",;\t|":
            header = [
                _column_name(cell) for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            ]
            if FILE_COLUMN in header:
                return number, delimiter, header
    raise DataError(
        f"{name} has no column named {FILE_COLUMN}. Add one with each photo's path, or rename the file to leave it out."
    )
