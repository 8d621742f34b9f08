"""A dataset that is ready to be read."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from my_datasets.errors import DataError
from my_datasets.example.columns import Columns, SupervisedKeys
from my_datasets.files import PathLike
from my_datasets.reading import opening
from my_datasets.reading.opening import SplitName
from my_datasets.stored.access import RecordReader


class Opened(NamedTuple):
    """A dataset of ours, with its records; or any other of TFDS's, with its builder."""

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
            records = opening.open_records(name, data_dir, ("tfrecord", "parquet"))
        else:
            records = opening.require_records(name, data_dir)
        if records is not None:
            stored = records.stored
            return cls(name, stored.columns, list(stored.record.splits), stored.supervised_keys, records)

        from my_datasets.reading import foreign

        builder, columns = foreign.open_builder(name, data_dir)
        return cls(name, columns, list(map(str, builder.info.splits)), builder.info.supervised_keys, None, builder)

    def rows(self, split: SplitName) -> np.ndarray:
        if self.records is not None:
            return opening.rows_of(self.records, split)
        try:
            if opening.is_mocked():
                count = len(self.builder.as_dataset(split=split))
            else:
                count = int(self.builder.info.splits[split].num_examples)
        except (AssertionError, KeyError, ValueError) as error:
            raise opening.no_such_split(self.name, split, self.splits) from error
        if not count:
            raise DataError(f"The split '{split}' of {self.name} has no example. Take a larger slice.")
        return np.arange(count)

    def splits_in(self, split: SplitName, rows: np.ndarray) -> list[str]:
        """Those that really have an example in it."""
        if self.records is None:
            return opening.names_in(split, self.splits)
        spans = {name: self.records.rows(name) for name in self.splits}
        return [name for name, span in spans.items() if ((rows >= span.start) & (rows < span.stop)).any()]
