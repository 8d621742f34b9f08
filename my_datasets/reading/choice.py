"""Examples are chosen by the values of a column, without decoding a picture."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from my_datasets.building.summary import NO_LABEL
from my_datasets.errors import DataError, UsageError, warn
from my_datasets.example.columns import OBJECT_CROWD, Columns, counted_key, target_key
from my_datasets.example.conditions import Conditions, matching
from my_datasets.files import REQUESTS_AT_ONCE, Remote
from my_datasets.parallel import ordered_map
from my_datasets.reading.examples import ExampleReader
from my_datasets.reading.opened import Opened, SplitName, with_both_sides
from my_datasets.stored.access import RecordReader


def values_of(records: RecordReader, rows: np.ndarray, key: str) -> Iterator[Any]:
    reader = ExampleReader(records, {key: records.stored.columns[key]})
    if isinstance(records.stored.path, Remote):
        return ordered_map(lambda row: reader.values(row)[key], rows.tolist(), lambda _: 0, REQUESTS_AT_ONCE)
    each = records.most_at_once(rows)
    parts = (reader.columns(rows[start : start + each])[key] for start in range(0, len(rows), each))
    return itertools.chain.from_iterable(parts)


def matching_rows(records: RecordReader | None, rows: np.ndarray, where: Conditions, what: str) -> np.ndarray:
    """Every column must hold one of its values after =, and none of those after !=."""
    if records is None:
        raise UsageError(f"where needs a dataset that my_datasets built, and {what} is none. Use Dataset.filter.")
    is_chosen = matching("where", where, records.stored.columns, lambda key: list(values_of(records, rows, key)))
    return np.asarray(rows[np.array(is_chosen, bool)])


def chosen_rows(records: RecordReader | None, rows: np.ndarray, where: Conditions, what: str) -> np.ndarray:
    chosen = matching_rows(records, rows, where, what) if where else rows
    if not len(chosen):
        raise DataError(f"where={where!r} leaves no example in {what}. Choose other values.")
    return chosen


class Chosen(NamedTuple):
    """These are the examples of a dataset that a split and conditions choose."""

    dataset: Opened
    split: SplitName
    rows: np.ndarray
    splits: Sequence[str]  # The stored ones that have any of them.
    shown: str

    @classmethod
    def of(cls, dataset: Opened, split: SplitName, where: Conditions) -> "Chosen":
        split = with_both_sides(split, dataset.splits)
        shown = f"'{split}' of {dataset.name}"
        rows = chosen_rows(dataset.records, dataset.rows(split), where, shown)
        return cls(dataset, split, rows, dataset.splits_in(split, rows), shown)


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


def refuse_crowds_alone(chosen: Chosen) -> None:
    dataset, _, rows, _, what = chosen
    if dataset.records is None:
        return
    has_crowds = False
    for flags in values_of(dataset.records, rows, OBJECT_CROWD):
        if not all(flags):
            return
        has_crowds |= len(flags) > 0
    if has_crowds:
        raise DataError(
            f"Every object in {what} is marked as a crowd, so as_supervised has nothing to give. To take them as "
            "ordinary objects, build it again with --type is_crowd=ignore."
        )


def refuse_missing_labels(chosen: Chosen) -> None:
    """A loss fails on -1, or takes it for the last class. Examples with no labels at all can be read to predict."""
    dataset, _, rows, splits, what = chosen
    key = _class_key(dataset.columns)
    if dataset.records is None or key is None:
        return
    counts = dataset.records.stored.record.class_counts
    if dataset.records.stored.record.kind == "unpaired":
        return
    may_have_some = not counts or any(counts.get(split, {}).get(NO_LABEL) for split in splits)
    if may_have_some and len({label < 0 for label in values_of(dataset.records, rows, key)}) == 2:
        raise DataError(
            f"{what} has examples with no class, whose label is -1, among the others. "
            f'Label them, or leave them out with where="{key}!=-1".'
        )
