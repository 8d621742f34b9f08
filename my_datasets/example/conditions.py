"""Conditions such as `label=cat` and `fold!=0` choose examples, in a build and in the readers alike."""

import operator
import re
import unicodedata
from array import array
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import NamedTuple

from my_datasets.errors import DataError, UsageError, first_few, suggest
from my_datasets.example.columns import OBJECT_LABEL, Column, Columns, FieldType, Storage

Conditions = str | Sequence[str] | Mapping[str, object] | None

_CONDITION = re.compile(r"([^=]*[^=!<>\s])\s*(!?=)(?!=)(.*)", re.DOTALL)
_TRUTH_VALUES = {"true": 1, "false": 0}


class Condition(NamedTuple):
    column: str
    is_negated: bool
    value: str


def condition_texts(option: str, given: object) -> tuple[str, ...]:
    """Returns each condition as it would be typed. Raises UsageError for anything else."""
    if given is None:
        return ()
    if isinstance(given, Mapping):
        given = [f"{column}={value}" for column, value in given.items()]
    texts = tuple(map(str, given)) if isinstance(given, list | tuple) else (str(given),)
    for text in texts:
        if not _CONDITION.fullmatch(text):
            raise UsageError(f"{option} must be column=value or column!=value, such as label=cat, not {text!r}.")
    return texts


def parse_condition(text: str) -> Condition:
    found = _CONDITION.fullmatch(unicodedata.normalize("NFC", text))
    assert found
    return Condition(found[1].strip(), found[2] == "!=", found[3].strip())


def column_called(wanted: str, columns: Collection[str]) -> str | None:
    """Finds a column by its name in any letter case."""
    if wanted in columns:
        return wanted
    alike = [column for column in columns if column.casefold() == wanted.strip().casefold()]
    return alike[0] if len(alike) == 1 else None


def find_column(option: str, wanted: str, columns: Collection[str]) -> str:
    """Returns the column that an option names. Where objects are the target, `label` means their classes."""
    if found := column_called(wanted, columns):
        return found
    if wanted == "label" and OBJECT_LABEL in columns:
        return OBJECT_LABEL
    advice = suggest(wanted, columns) if columns else "Give a table of columns with --labels."
    raise UsageError(f"{option} names the column '{wanted}', and there is none. {advice}")


def _as_number(text: str) -> float | None:
    if text.isdecimal():
        return int(text)
    try:
        return float(text)
    except ValueError:
        return _TRUTH_VALUES.get(text.lower())


def _holds(value: object, wanted: str, column: Column) -> bool:
    """Compares one value with a text. A class may be given by its name or by its number, on either side."""
    if isinstance(value, list | tuple):
        return any(_holds(one, wanted, column) for one in value)
    if value is None:
        return wanted == "" or (wanted == "-1" and column.type is FieldType.CLASS)
    if isinstance(value, bytes):
        value = value.decode(errors="replace")
    if wanted in column.names:
        return value in (wanted, column.names.index(wanted))
    if isinstance(value, str):
        is_its_number = wanted.isdecimal() and column.names[int(wanted) : int(wanted) + 1] == (value,)
        return is_its_number or unicodedata.normalize("NFC", value) == wanted
    number = _as_number(wanted)
    if number is None or not isinstance(value, int | float):
        return False
    return bool(array("f", [value]) == array("f", [number]) if column.storage is Storage.FLOAT else value == number)


def _require_single_values(option: str, key: str, column: Column) -> None:
    if column.has_geometry or column.shape:
        holds = f"the type {column.type}" if column.has_geometry else "a vector of numbers"
        raise UsageError(f"{option} cannot choose by '{key}', which has {holds}. Name a column of single values.")


def _never_held(option: str, condition: Condition, key: str, column: Column, values: Sequence[object]) -> DataError:
    texts = {value.decode(errors="replace") if isinstance(value, bytes) else str(value) for value in values}
    seen = first_few(column.names or sorted(texts - {"None"}), 10) or "nothing"
    return DataError(f"{option}: no example has {key}={condition.value}. '{key}' holds: {seen}.")


def matching(
    option: str, given: Conditions, columns: Columns, values_of: Callable[[str], Sequence[object]]
) -> list[bool]:
    """Says of each example whether every column holds one of its values after =, and none of those after !=.

    `values_of` gives a column's value in each example. There must be at least one condition.
    """
    grouped: dict[tuple[str, bool], list[Condition]] = defaultdict(list)
    for condition in map(parse_condition, condition_texts(option, given)):
        key = find_column(option, condition.column, columns)
        _require_single_values(option, key, columns[key])
        grouped[key, condition.is_negated].append(condition)
    results = []
    for (key, is_negated), conditions in grouped.items():
        column = columns[key]
        values = values_of(key)
        holds_any = [False] * len(values)
        for condition in conditions:
            holds = [_holds(value, condition.value, column) for value in values]
            is_a_class = condition.value in column.names or (condition.value == "-1" and column.type is FieldType.CLASS)
            if not (any(holds) or is_a_class):
                raise _never_held(option, condition, key, column, values)
            holds_any = list(map(operator.or_, holds_any, holds))
        results.append([holds != is_negated for holds in holds_any])
    return list(map(all, zip(*results, strict=True)))
