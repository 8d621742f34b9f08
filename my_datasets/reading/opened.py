"""A dataset that is open for reading."""

import re
import sys
from collections.abc import Collection, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from my_datasets.building import freshness
from my_datasets.conventions.splits import is_held_out
from my_datasets.errors import DataError, UsageError, first_few, suggest
from my_datasets.example.columns import Columns, FieldType, SupervisedKeys
from my_datasets.files import PathLike
from my_datasets.registry import by_name, lookup
from my_datasets.spec import FILE_FORMATS
from my_datasets.stored.access import RecordReader
from my_datasets.stored.versions import Reference

SplitName = Any  # Text such as "train[:80%]", or one of TFDS's objects that stand for a split.
_HOW_TO_NAME = {
    FieldType.MASK: "Build it with --mask-classes to name its ids.",
    FieldType.NUMBER: "Only a vector of several label columns has names.",
}


def is_mocked() -> bool:
    compat = sys.modules.get("my_datasets.builders.tfds_compat")
    return compat is not None and bool(compat.is_mocked())


def open_records(name: str, data_dir: PathLike | None, formats: tuple[str, ...] = FILE_FORMATS) -> RecordReader | None:
    """Returns the dataset, built if `tfds.load` would build it. None if it is not one of ours."""
    found = None if is_mocked() else by_name.prepared(name, data_dir)
    if found is None:
        return None
    freshness.check_before_reading(*found, formats, "tf.data")
    return RecordReader(found[0])


def require_records(name: str, data_dir: PathLike | None) -> RecordReader:
    if (records := open_records(name, data_dir)) is None:
        base = Reference.parse(name).name
        if base in lookup.tfds_names() or lookup.imported_builder(base):
            raise UsageError(
                f"{name} was not built by my_datasets, so only tf.data can read it here. Use tfds.data_source."
            )
        raise lookup.unknown(name, lookup.data_root(data_dir), "Give its data_dir, or build it first.")
    return records


def is_training(splits: Iterable[str]) -> bool:
    """Says whether any of these splits is one to train on."""
    return not all(map(is_held_out, splits))


def names_in(split: SplitName, splits: Collection[str]) -> list[str]:
    """Returns the splits that an expression names."""
    words = set(re.findall(r"[\w-]+", str(split)))
    return [name for name in splits if name in words or "all" in words]


def no_such_split(name: str, split: SplitName, splits: Collection[str]) -> UsageError:
    return UsageError(f"{name} has no split '{split}'. Its splits are: {', '.join(map(str, splits))}.")


def with_both_sides(split: SplitName, splits: Collection[str]) -> SplitName:
    """Takes `train` for trainA and trainB, where there is no split of that name."""
    if not isinstance(split, str) or split in splits:
        return split
    terms = []
    for term in split.split("+"):
        base_split, bracket, rest = term.strip().partition("[")
        sides = [] if base_split in splits else [base_split + side for side in "AB" if base_split + side in splits]
        terms += [name + bracket + rest for name in sides or [base_split]]
    return "+".join(terms)


def rows_of(records: RecordReader, split: SplitName) -> np.ndarray:
    """Returns the numbers of the records of a split, or of any slice that TFDS understands."""
    record = records.stored.record
    if isinstance(split, str) and split in record.splits:
        rows = records.rows(split)
        return np.arange(rows.start, rows.stop)
    import tensorflow_datasets as tfds

    infos = [
        tfds.core.SplitInfo(
            name,
            lengths,
            0,
            tfds.core.ShardedFileTemplate(".", dataset_name=record.name, split=name, filetype_suffix="tfrecord"),
        )
        for name, lengths in record.shard_lengths.items()
    ]
    firsts = dict(zip((str(path) for info in infos for path in info.filepaths), records.firsts, strict=False))
    try:
        pieces = tfds.core.SplitDict(infos)[split].file_instructions
    except (AssertionError, KeyError, ValueError, TypeError) as error:
        raise no_such_split(record.reference, split, record.splits) from error
    ranges = [np.arange(piece.skip, piece.skip + piece.take) + firsts[piece.filename] for piece in pieces]
    if not sum(map(len, ranges)):
        raise DataError(f"The split '{split}' of {record.reference} has no example. Take a larger slice.")
    return np.concatenate(ranges)


class Opened(NamedTuple):
    """This is a dataset of ours, with its records; or any other of TFDS's, with its builder."""

    name: str
    columns: Columns
    splits: Sequence[str]
    supervised_keys: "SupervisedKeys | None"
    records: RecordReader | None = None
    builder: Any = None

    @classmethod
    def named(cls, name: str, data_dir: PathLike | None, framework: str) -> "Opened":
        records: RecordReader | None
        if framework == "tf":
            records = open_records(name, data_dir, ("tfrecord", "parquet"))
        else:
            records = require_records(name, data_dir)
        if records is not None:
            stored = records.stored
            return cls(name, stored.columns, list(stored.record.splits), stored.supervised_keys, records)

        from my_datasets.reading import foreign

        builder, columns = foreign.open_builder(name, data_dir)
        return cls(name, columns, list(map(str, builder.info.splits)), builder.info.supervised_keys, None, builder)

    def rows(self, split: SplitName) -> np.ndarray:
        if self.records is not None:
            return rows_of(self.records, split)
        try:
            if is_mocked():
                count = len(self.builder.as_dataset(split=split))
            else:
                count = int(self.builder.info.splits[split].num_examples)
        except (AssertionError, KeyError, ValueError) as error:
            raise no_such_split(self.name, split, self.splits) from error
        if not count:
            raise DataError(f"The split '{split}' of {self.name} has no example. Take a larger slice.")
        return np.arange(count)

    def splits_in(self, split: SplitName, rows: np.ndarray) -> list[str]:
        """Returns the splits that really have an example in the subset."""
        if self.records is None:
            return names_in(split, self.splits)
        spans = {name: self.records.rows(name) for name in self.splits}
        return [name for name, span in spans.items() if ((rows >= span.start) & (rows < span.stop)).any()]


def class_names(name: str, feature: str = "label", *, data_dir: PathLike | None = None) -> list[str]:
    """Returns the names of a feature's classes, tags or mask ids, by their numbers; or of the numbers in a vector."""
    records = open_records(name, data_dir)
    columns = records.stored.columns if records is not None else Opened.named(name, data_dir, "tf").columns
    named = [key for key, column in columns.items() if column.names]
    others = f"These features have names: {first_few(named, 8)}." if named else ""
    if feature not in columns:
        raise UsageError(f"{name} has no feature '{feature}'. {others or suggest(feature, columns)}")

    column = columns[feature]
    if not column.names and column.type not in (FieldType.CLASS, FieldType.TAGS):
        advice = " ".join(filter(None, [_HOW_TO_NAME.get(column.type), others]))
        raise UsageError(f"'{feature}' of {name} has the type {column.type}, and no class names. {advice}".rstrip())
    return list(column.names)
