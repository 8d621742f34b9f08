"""Choosing photos by `column=value`."""

import unicodedata
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from my_datasets.errors import DataError, UsageError, first_few
from my_datasets.example.columns import Column, Storage
from my_datasets.example.verdicts import Verdict
from my_datasets.options import Options
from my_datasets.planning.items import Item, Step, find_column


def holds_value(value: object, wanted: str, column: Column) -> bool:
    if isinstance(value, list | tuple):
        return any(holds_value(one, wanted, column) for one in value)
    if value is None or isinstance(value, str | bytes):
        text = value.decode(errors="replace") if isinstance(value, bytes) else value or ""
        return unicodedata.normalize("NFC", text) == wanted
    if isinstance(value, int) and wanted in column.names:
        return column.names.index(wanted) == value
    try:
        number = int(wanted) if wanted.isdigit() else {"true": 1, "false": 0}.get(wanted.lower()) or float(wanted)
    except ValueError:
        return wanted.lower() == "false" and value == 0
    if not isinstance(value, int | float):
        return False
    return bool(np.float32(value) == np.float32(number) if column.storage is Storage.FLOAT else value == number)


def _test(
    option: str, conditions: Sequence[str], items: Sequence[Item], columns: Mapping[str, Column]
) -> Callable[[Item], bool]:
    """All columns must match, each with any of its values."""
    wanted = defaultdict(list)
    for condition in conditions:
        name, _, value = (unicodedata.normalize("NFC", part.strip()) for part in condition.partition("="))
        key = find_column(option, name, list(columns))
        if columns[key].is_picture or columns[key].shape:
            holds = f"the type {columns[key].type}" if columns[key].is_picture else "a vector of numbers"
            raise UsageError(f"{option} cannot choose by '{key}', which has {holds}. Name a column of single values.")
        if not any(holds_value(item.value(key), value, columns[key]) for item in items):
            seen = columns[key].names or sorted({str(item.value(key)) for item in items if item.value(key) is not None})
            raise DataError(
                f"{option} {condition} matches no photo. '{key}' holds: {first_few(seen, 10) or 'nothing'}."
            )
        wanted[key].append(value)
    return lambda item: all(
        any(holds_value(item.value(key), value, columns[key]) for value in values) for key, values in wanted.items()
    )


def choose(items: Sequence[Item], options: Options, columns: Mapping[str, Column]) -> Step:
    """Items with no side get theirs from a_where and b_where."""
    columns = {"label": Column(Storage.TEXT), **columns}
    conditions = {"": options.where, "A": options.a_where, "B": options.b_where}
    names = {"": "where", "A": "a_where", "B": "b_where"}
    tests = {side: _test(names[side], given, items, columns) for side, given in conditions.items()}
    said = {side: f"{names[side]} {' '.join(given)}" for side, given in conditions.items()}
    kept: list[Item] = []
    verdicts: list[Verdict] = []
    for item in items:
        if not tests[""](item):
            verdicts += item.left_out(f"does not match {said['']}")
        elif item.side or not (options.a_where or options.b_where):
            if tests[item.side](item):
                kept.append(item)
            else:
                verdicts += item.left_out(f"does not match {said[item.side]}")
        elif len(sides := [side for side in "AB" if tests[side](item)]) == 2:
            raise DataError(
                f"{item.name} matches both {said['A']} and {said['B']}. Choose values that exclude each other."
            )
        elif sides:
            kept.append(Item(item.entry, item.stage, sides[0], item.label))
        else:
            verdicts += item.left_out(f"matches neither {said['A']} nor {said['B']}")
    used = ", ".join(said[side] for side, given in conditions.items() if given)
    return Step(kept, verdicts, [f"Left out by {used}: {len(items) - len(kept):,}."] if verdicts else [])
