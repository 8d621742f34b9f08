"""A `Table`, whatever kind of file holds it."""

import csv
import io
import json
import re
from collections.abc import Iterator

from my_datasets.errors import DataError, first_few
from my_datasets.files import decode_text, require_shallow
from my_datasets.labels.tables import documents, headers, lists
from my_datasets.labels.tables.cells import Line, NamesPhoto, Table, column_name
from my_datasets.sources.rows import Row

_DELIMITERS = ",;\t|"
_LINES_LOOKED_AT = 50
_WORKBOOK = b"PK\x03\x04"
_PARQUET = b"PAR1"
_OTHER_BINARIES = (b"\xd0\xcf\x11\xe0", _PARQUET)


def read_table(data: bytes, name: str, key_column: str | None, names_photo: NamesPhoto | None = None) -> Table:
    """`key_column` is one that the table must have. With `names_photo`, it may be a list with no header."""
    if data.startswith(_WORKBOOK):
        return _read_workbook(data, name, key_column, names_photo)
    if data.startswith(_PARQUET):
        from my_datasets.sources import parquet  # Its library is slow to import.

        return Table(parquet.read_table(data, name), [])
    text, notes = _text_of(data, name)
    if names_photo and name.lower().endswith(".json") and (rows := _document_rows(text, name, names_photo)):
        return Table(rows, notes)
    if name.lower().endswith((".jsonl", ".ndjson", ".json")):
        return Table(list(_json_rows(text, name, key_column)), notes)

    texts = io.StringIO(text, newline="").readlines()
    delimiter = _delimiter(texts[:_LINES_LOOKED_AT], key_column)
    first_lines = _one_by_one(texts[:_LINES_LOOKED_AT], delimiter)
    if names_photo and (lines := lists.names_and_texts(texts, delimiter, names_photo)):
        header = headers.find(lines[:_LINES_LOOKED_AT], name, key_column, names_photo, may_omit_the_file=False)
    elif names_photo and lists.is_spaced(texts, first_lines, names_photo):
        lines = lists.split_at_spaces(texts, names_photo)
        header = headers.find(lines[:_LINES_LOOKED_AT], name, key_column, names_photo, may_omit_the_file=True)
        delimiter = " "
    else:
        header = headers.find(first_lines, name, key_column, names_photo, may_omit_the_file=delimiter != ",")
        lines = _delimited(texts, header.line, delimiter, name)

    # Semicolons come from countries where 1.234 is a thousand and more, and from those where it is not.
    decimal_mark = "" if delimiter == ";" else "."
    rows = list(headers.rows_below(header, lines, name, delimiter))
    return Table(rows, [*notes, *header.notes], header.is_written, decimal_mark)


def lines_of(data: bytes, name: str) -> list[Line]:
    """Reads the lines of a short table that is about no photos."""
    if data.startswith(_WORKBOOK):
        from my_datasets.labels.tables import workbooks

        return next(iter(workbooks.sheets(data, name).values()))
    texts = io.StringIO(_text_of(data, name)[0], newline="").readlines()
    return _delimited(texts, 0, _delimiter(texts, None), name)


def _text_of(data: bytes, name: str) -> tuple[str, list[str]]:
    if data.startswith(_OTHER_BINARIES):
        raise DataError(f"{name} is an old workbook or another binary file. Save it as CSV or .xlsx.")
    text, encoding = decode_text(data, name)
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    note = f"{name} is not UTF-8, and was read as Windows-1252. If letters look wrong, save it as UTF-8."
    return text, [note] if encoding == "windows-1252" else []


def _read_workbook(data: bytes, name: str, key_column: str | None, names_photo: NamesPhoto | None) -> Table:
    from my_datasets.labels.tables import workbooks  # Its library is slow to import.

    sheets = workbooks.sheets(data, name)

    def is_about_photos(title: str) -> bool:
        cells = (cell for line in sheets[title][:_LINES_LOOKED_AT] for cell in line.cells)
        return names_photo is not None and any(map(names_photo, cells))

    title = next(filter(is_about_photos, sheets), next(iter(sheets)))
    lines = sheets[title]
    header = headers.find(lines[:_LINES_LOOKED_AT], name, key_column, names_photo, may_omit_the_file=False)
    notes = list(header.notes)
    if others := [other for other in sheets if other != title]:
        notes.append(f"Of {name}, the sheet '{title}' was read, and not {first_few(others)}. Save another as CSV.")
    return Table(list(headers.rows_below(header, lines, name, "")), notes, header.is_written)


def _constant(word: str) -> float | None:
    return None if word == "NaN" else float(word)


def _document_rows(text: str, name: str, names_photo: NamesPhoto) -> list[Row]:
    """Returns no rows for JSON Lines, which some tools save under this suffix."""
    require_shallow(text, name)
    try:
        content = json.loads(text, parse_constant=_constant, object_pairs_hook=documents.without_repeats)
    except ValueError as error:
        if isinstance(error, json.JSONDecodeError) and error.msg == "Extra data":
            return []
        raise DataError(f"{name} cannot be read as JSON: {error}. Mend it, or export it again.") from error
    return documents.rows_in(content, name, names_photo)


def _json_rows(text: str, name: str, key_column: str | None) -> Iterator[Row]:
    for number, line in enumerate(re.split(r"\r\n?|\n", text), 1):
        if not line.strip():
            continue
        require_shallow(line, f"{name}, line {number},")
        try:
            content = json.loads(line, parse_constant=_constant)
            cells = {column_name(key): value for key, value in content.items()}
        except (ValueError, AttributeError) as error:
            problem = f"{name}, line {number}, is not a JSON object ({error})."
            raise DataError(f"{problem} Write one on each line.") from error
        if key_column and not isinstance(cells.get(key_column), str | int):
            raise DataError(f'{name}, line {number}, has no "{key_column}". Add the name of its photo.')
        yield Row(name, number, cells)


def _one_by_one(texts: list[str], delimiter: str) -> list[Line]:
    """A quote in a title cannot reach into the next line."""
    readers = (csv.reader([text], delimiter=delimiter, skipinitialspace=delimiter != "\t") for text in texts)
    return [Line(number, next(reader, [])) for number, reader in enumerate(readers, 1)]


def _delimiter(texts: list[str], key_column: str | None) -> str:
    split = {delimiter: _one_by_one(texts, delimiter) for delimiter in _DELIMITERS}
    for lines in zip(*split.values(), strict=True):
        for delimiter, line in zip(split, lines, strict=True):
            if key_column in list(map(column_name, line.cells)):
                return delimiter

    def fit(delimiter: str) -> tuple[int, bool]:
        """Commas are the likeliest to stand inside a cell, so they lose a tie."""
        return sum(len(line.cells) > 1 for line in split[delimiter]), delimiter != ","

    return max(_DELIMITERS, key=fit)


def _delimited(texts: list[str], skipped: int, delimiter: str, name: str) -> list[Line]:
    # A quote that is never closed would otherwise swallow the rows after it.
    quotes_pair_up = sum(text.count('"') for text in texts) % 2 == 0
    skips_spaces = delimiter != "\t"
    reader = csv.reader(texts[skipped:], delimiter=delimiter, skipinitialspace=skips_spaces, strict=not quotes_pair_up)
    try:
        return [Line(skipped + reader.line_num, cells) for cells in reader]
    except csv.Error as error:
        raise DataError(f"{name} is not valid CSV ({error}). Look for a quote that is never closed.") from error
