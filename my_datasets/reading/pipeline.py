"""What a reader is to give, whatever the framework."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from my_datasets.arguments import parse_range, require, require_count
from my_datasets.errors import DataError, UsageError
from my_datasets.files import PathLike
from my_datasets.photos.values import Range
from my_datasets.reading import opening
from my_datasets.reading.cropping import Cropping, Group
from my_datasets.reading.sampling import Share
from my_datasets.spec import FILE_FORMATS, Column
from my_datasets.stored.access import RecordReader
from my_datasets.stored.features import supervised_keys

_PICTURES_A_TASK = 16


def ends_of(value_range: Any) -> Range | None:
    """The floats for black and white, or None for uint8."""
    if isinstance(value_range, str) and value_range == "uint8":
        return None
    if value_range is None:
        raise UsageError('value_range must be (-1, 1), (0, 1) or "uint8", not None.')
    return parse_range(value_range)


@dataclass(frozen=True)
class Settings:
    batch_size: int
    framework: str
    seed: int | None
    cache: bool | str
    pure_tf: bool
    share: Share

    def __post_init__(self) -> None:
        require_count("batch_size", self.batch_size)
        require("framework", self.framework, ("tf", "numpy", "torch"))
        if isinstance(self.cache, str):
            require("cache", self.cache, (False, True, "decoded"))
        if self.pure_tf and self.framework != "tf":
            raise UsageError(f"pure_tf is for tf.data, and the framework is {self.framework}. Leave one of them out.")


class Opened(NamedTuple):
    """A dataset of ours, with its records; or any other of TFDS's, with its builder."""

    name: str
    columns: Mapping[str, Column]
    splits: Sequence[str]
    supervised_keys: Any
    records: RecordReader | None = None
    builder: Any = None

    @classmethod
    def named(cls, name: str, data_dir: PathLike | None, framework: str) -> "Opened":
        if framework != "tf":
            records: RecordReader | None = opening.require_records(name, data_dir)
        else:
            records = opening.open_records(name, data_dir, tuple(one for one in FILE_FORMATS if one != "array_record"))
        if records is None:
            from my_datasets.reading import foreign

            builder, columns = foreign.open_builder(name, data_dir)
            return cls(name, columns, list(map(str, builder.info.splits)), builder.info.supervised_keys, None, builder)
        stored = records.stored
        keys = supervised_keys(stored.columns) if stored.record.format_version == 1 else stored.record.supervised_keys
        return cls(name, stored.columns, list(stored.record.splits), keys, records)

    def rows(self, split: Any) -> np.ndarray:
        if self.records is not None:
            return opening.rows_of(self.records, split)
        try:
            info = self.builder.as_dataset(split=split) if opening.is_mocked() else self.builder.info.splits[split]
        except (AssertionError, KeyError, ValueError) as error:
            raise opening.no_such_split(self.name, split, self.splits) from error
        if not (count := len(info) if opening.is_mocked() else int(info.num_examples)):
            raise DataError(f"The split '{split}' of {self.name} has no example. Take a larger slice.")
        return np.arange(count)


class Subset(NamedTuple):
    """One sequence of examples. A step takes one example from each subset."""

    split: Any
    rows: np.ndarray  # This worker's share.
    groups: Sequence[Group]
    extras: Mapping[str, str]  # The other features that are wanted, by their keys in the batch.


@dataclass(frozen=True)
class Pipeline:
    dataset: Opened
    subsets: Sequence[Subset]
    cropping: Cropping
    settings: Settings
    shuffle: bool
    drop_remainder: bool
    finish: Callable[[dict[str, Any]], Any]  # From a batch as a dict to what the user gets.

    @property
    def steps(self) -> int:
        """Examples in an epoch: until the longest subset has been seen whole."""
        return max(len(subset.rows) for subset in self.subsets)

    @property
    def groups(self) -> list[Group]:
        return [group for subset in self.subsets for group in subset.groups]

    @property
    def batches_a_task(self) -> int:
        """Small batches are made several at a time, or handing them between threads would cost more than it gains."""
        pictures = self.settings.batch_size * max(sum(map(len, self.groups)), 1)
        return -(-_PICTURES_A_TASK // pictures)

    def __len__(self) -> int:
        batches, rest = divmod(self.steps, self.settings.batch_size)
        return batches + bool(rest and not self.drop_remainder)
