"""A table's rows and cells, and how a value is spelt in one."""

import ast
import base64
import contextlib
import json
import math
import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from my_datasets.sources.rows import Cell, Row

FILE_COLUMN = "file_name"
_BASE64 = "base64:"

# Text that a spreadsheet would run as a formula, or turn into a number, a date or a truth value.
_NEEDS_QUOTE = re.compile(r"'*([=+\-@\s\[]|base64:|[\d.,:/%$e ()+-]+$|(true|false)$|.*\s$)", re.IGNORECASE | re.DOTALL)

_FLAGS = {"0": False, "0.0": False, "false": False, "1": True, "1.0": True, "true": True}
NamesPhoto = Callable[[str], bool]


class Line(NamedTuple):
    """The cells of one line, before the header has been found."""

    number: int
    cells: Sequence[str]


class Table(NamedTuple):
    rows: list[Row]
    notes: list[str]
    has_header: bool = True
    decimal_mark: str = "."  # What the kind of file says of 1.234. Empty where it says nothing.

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(key for row in self.rows for key in row.values))


def to_cell(value: object) -> str:
    """Returns a value as CSV text that reads back as that value, and that a spreadsheet leaves alone."""
    if isinstance(value, str):
        return "'" + value if _NEEDS_QUOTE.match(value) else value
    if isinstance(value, bytes):
        return _BASE64 + base64.b64encode(value).decode()
    if isinstance(value, list):
        return json.dumps([to_cell(item) if isinstance(item, bytes) else item for item in value], ensure_ascii=False)
    is_missing = value is None or (isinstance(value, float) and math.isnan(value))
    return "" if is_missing else str(value)


def _is_quoted(text: str) -> bool:
    return text.startswith("'") and _NEEDS_QUOTE.match(text, 1) is not None


def from_cell(text: str) -> str | None:
    if _is_quoted(text):
        return text[1:]
    text = text.strip()
    return Cell(text) if text else None


def parsed(value: object) -> object:
    """Returns the bytes or the flat list that a cell spells, as `to_cell` writes them. Anything else stays as it is."""
    with contextlib.suppress(ValueError):
        if isinstance(value, Cell) and value.startswith(_BASE64):
            return base64.b64decode(value.removeprefix(_BASE64), validate=True)
        if isinstance(value, Cell) and value.startswith("["):
            items = json.loads(value)
            kinds = set(map(type, items))
            if kinds <= {int, float} or kinds == {str}:
                return items
    return value


def as_list(value: object) -> list[object] | None:
    """Returns the list that a value is, or that a cell spells as JSON, as pandas writes it, or as numpy prints it."""
    value = parsed(value)
    if isinstance(value, Cell) and value[0] + value[-1] in ("[]", "()", "{}"):
        with_commas = value if "," in value else re.sub(r"(?<=[\d.'])\s+(?=[-\d'])", ",", value)
        with contextlib.suppress(ValueError, SyntaxError, TypeError):
            value = ast.literal_eval(with_commas)
    if isinstance(value, set):
        return sorted(value, key=str)
    return list(value) if isinstance(value, list | tuple) else None


def flag_in(text: str) -> bool | None:
    return _FLAGS.get(text.lower())


def as_text(value: object) -> str:
    if isinstance(value, bytes):
        return to_cell(value)
    text = str(value) if isinstance(value, str) else json.dumps(value)
    return text.encode(errors="backslashreplace").decode()


def column_name(header: str) -> str:
    name = header.strip().strip("\ufeff")
    name = name[1:] if _is_quoted(name) else name
    plain = re.sub(r"[\s_-]", "", name.lower())
    return {"filename": FILE_COLUMN, "label": "label"}.get(plain, name)
