"""Going by the values of a column, without decoding a picture."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from my_datasets.building.summary import NO_LABEL
from my_datasets.errors import DataError, UsageError, first_few, warn
from my_datasets.example.columns import OBJECT_LABEL, Columns, counted_key, target_key, targets_objects
from my_datasets.files import REQUESTS_AT_ONCE, Remote
from my_datasets.parallel import ordered_map
from my_datasets.planning.conditions import holds_value
from my_datasets.planning.items import find_column
from my_datasets.reading.examples import ExampleReader
from my_datasets.reading.opened import Opened
from my_datasets.stored.access import RecordReader
from my_datasets.stored.dataset import decoded_text

Conditions = str | Sequence[str] | Mapping[str, object] | None
_CONDITION = re.compile(r"([^=]*[^=!<>\s])\s*(!?=)(?!=)(.*)", re.DOTALL)


def values_of(records: RecordReader, rows: np.ndarray, key: str) -> Iterator[Any]:
    reader = ExampleReader(records, {key: records.stored.columns[key]})
    workers = REQUESTS_AT_ONCE if isinstance(records.stored.path, Remote) else 1
    return ordered_map(lambda row: reader.values(row)[key], rows.tolist(), lambda _: 0, workers)


def _parsed(where: Conditions, columns: Columns) -> dict[tuple[str, str], list[str]]:
    """The values, by their column and their operator."""
    if isinstance(where, Mapping):
        where = [f"{key}={value}" for key, value in where.items()]
    wanted = defaultdict(list)
    for condition in where if isinstance(where, list | tuple) else [where]:
        match = _CONDITION.fullmatch(unicodedata.normalize("NFC", str(condition)))
        if match is None:
            raise UsageError(f"where must be column=value or column!=value, such as fold!=0, not {condition!r}.")
        name = match[1].strip()
        key = OBJECT_LABEL if name == "label" and "label" not in columns and targets_objects(columns) else name
        key = find_column("where", key, list(columns))
        if columns[key].has_geometry or columns[key].shape:
            raise UsageError(f"where cannot choose by '{key}', which has no single values. Name another column.")
        wanted[key, match[2]].append(match[3].strip())
    return wanted


def chosen_rows(records: RecordReader | None, rows: np.ndarray, where: Conditions, what: str) -> np.ndarray:
    """Every column must hold one of its values after =, and none of those after !=."""
    if not where:
        return rows
    if records is None:
        raise UsageError(f"where needs a dataset that my_datasets built, and {what} is none. Use Dataset.filter.")
    columns = records.stored.columns
    is_chosen = np.ones(len(rows), bool)
    for (key, operator), wanted in _parsed(where, columns).items():
        column = columns[key]
        values = list(values_of(records, rows, key))
        matches = np.array([[holds_value(value, text, column) for value in values] for text in wanted])
        for text, own in zip(wanted, matches, strict=True):
            if not own.any() and text not in column.names:
                seen = first_few(column.names or sorted({str(decoded_text(value)) for value in values}), 10)
                raise DataError(f"No example in {what} has {key}={text}. '{key}' holds: {seen}.")
        is_chosen &= matches.any(axis=0) == (operator == "=")
    if not is_chosen.any():
        raise DataError(f"where={where!r} leaves no example in {what}. Choose other values.")
    return rows[is_chosen]


def _class_key(columns: Columns) -> str | None:
    key = counted_key(columns)
    return key if key and not columns[key].is_list else None


def classes_to_balance(dataset: Opened, rows: np.ndarray) -> np.ndarray:
    key = _class_key(dataset.columns)
    if dataset.records is None:
        raise UsageError(f"balance needs a dataset that my_datasets built, and {dataset.name} is none. Leave it out.")
    if key is None:
        target = dataset.columns.get(target_key(dataset.columns) or "")
        has = f"the target of {dataset.name} is {target.type}" if target else f"{dataset.name} has no label"
        raise UsageError(f"balance needs one class for each example, and {has}. Leave it out.")
    classes = np.fromiter(values_of(dataset.records, rows, key), np.int64)
    if classes.max() < 0:
        raise DataError(f"balance needs classes, and every label of {dataset.name} here is -1. Leave it out.")
    if unlabelled := int((classes < 0).sum()):
        warn(f"balance never draws the {unlabelled:,} example(s) of {dataset.name} whose label is -1.")
    return classes


def warn_of_missing_labels(dataset: Opened, rows: np.ndarray, splits: Sequence[str], what: str) -> None:
    key = _class_key(dataset.columns)
    if dataset.records is None or key is None:
        return
    counts = dataset.records.stored.record.class_counts
    if dataset.records.stored.record.kind == "unpaired":
        return
    may_have_some = not counts or any(counts.get(split, {}).get(NO_LABEL) for split in splits)
    if may_have_some and -1 in values_of(dataset.records, rows, key):
        warn(
            f"{what} has examples with no class, whose label is -1. A loss fails on that, or takes it for the last "
            f'class. Label them, or leave them out with where="{key}!=-1".'
        )
