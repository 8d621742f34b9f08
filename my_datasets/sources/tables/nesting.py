"""Cells that hold objects, such as {"bbox": [...], "category": [...]}, as a column for each of their keys."""

import ast
import contextlib
import json
from collections.abc import Iterable

from my_datasets.errors import DataError
from my_datasets.sources.tables.cells import TableRow


def _as_structure(value: object) -> object:
    if isinstance(value, str) and value[:1] in ("{", "["):
        for parse in (json.loads, ast.literal_eval):
            with contextlib.suppress(ValueError, SyntaxError, TypeError):
                return parse(value)
    return value


def _opened(row: TableRow, parent: str) -> TableRow:
    cells = dict(row.cells)
    value = _as_structure(cells.pop(parent, None)) or {}
    if isinstance(value, list) and all(isinstance(one, dict) for one in value):
        value = {key: [one.get(key) for one in value] for key in dict.fromkeys(key for one in value for key in one)}
    if not isinstance(value, dict):
        raise DataError(f"{row.where}: '{parent}' holds no object with keys. Mend it, or check --type.")
    return row._replace(cells=cells | {f"{parent}/{key}": one for key, one in value.items()})


def with_nested_columns(rows: list[TableRow], declared: Iterable[str]) -> list[TableRow]:
    """Only the cells that a declared key such as objects/bbox reaches into are opened."""
    for parent in dict.fromkeys(key.partition("/")[0] for key in declared if "/" in key):
        if any(parent in row.cells for row in rows):
            rows = [_opened(row, parent) for row in rows]
    return rows
