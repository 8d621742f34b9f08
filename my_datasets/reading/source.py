"""`my_datasets.source`."""

import functools
import json
import operator
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from my_datasets.files import PathLike
from my_datasets.options import MASK, VALUES
from my_datasets.photos import values
from my_datasets.reading import opening, pixels
from my_datasets.spec import Column
from my_datasets.stored import features
from my_datasets.stored.access import RecordReader
from my_datasets.stored.dataset import Stored

DTYPES = {"label": np.int64, "int": np.int64, "float": np.float32, "double": np.float64}


def tfds_features(stored: Stored) -> Any:
    import tensorflow_datasets as tfds

    return tfds.features.FeatureConnector.from_json(json.loads(stored.file("features.json").read_bytes()))


def other_values(stored: Stored) -> Callable[[bytes], dict[str, Any]]:
    """Reads the features that only TFDS knows how to read."""
    keys = [key for key, column in stored.columns.items() if column.type == "other"]
    if not keys:
        return lambda payload: {}
    import tensorflow_datasets as tfds

    declared = tfds_features(stored)
    read: Callable[[bytes], dict[str, Any]] = tfds.features.FeaturesDict(
        {key: declared[key] for key in keys}
    ).deserialize_example_np
    return read


def as_numpy(value: Any, column: Column) -> Any:
    """Text stays bytes, as TFDS gives it."""
    dtype = DTYPES.get(column.type)
    return np.array(value, dtype or object) if column.is_list else dtype(value) if dtype else value


class DataSource:
    """One split's examples by index, each a dict of numpy values."""

    def __init__(self, records: RecordReader, rows: np.ndarray, split: str) -> None:
        self._records, self._rows, self._split = records, rows, split

    def __repr__(self) -> str:
        # Grain compares this to tell whether a checkpoint is of the same data.
        return f"Source({self._records.stored.record.reference!r}, {self._split!r}, {len(self)} examples)"

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key != "_others"}

    @functools.cached_property
    def _others(self) -> Callable[[bytes], dict[str, Any]]:
        return other_values(self._records.stored)

    def __len__(self) -> int:
        return len(self._rows)

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return map(self.__getitem__, range(len(self)))

    def __getitem__(self, index: int) -> dict[str, Any]:
        payload, columns = self._records[int(self._rows[operator.index(index)])], self._records.stored.columns
        example = features.deserialize(payload, columns)
        for key, value in example.items():
            column = columns[key]
            if column.type != "image":
                example[key] = as_numpy(value, column)
                continue
            picture = pixels.decode(value, column.shape[2])
            if column.picture == VALUES:
                picture = values.from_levels(picture, column.value_range)
            example[key] = picture.astype(np.int32) if column.picture == MASK else picture
        return example | self._others(payload)


def source(name: str, split: str = "train", *, data_dir: PathLike | None = None) -> DataSource:
    """Random access to a split or a slice such as "train[:80%]", without TensorFlow.

    It has `len` and indexing, pickles and survives a fork, so a PyTorch `DataLoader` and Grain take it as it is.
    """
    records = opening.require_records(name, data_dir)
    return DataSource(
        records, opening.rows_of(records, opening.with_both_sides(split, records.stored.record.splits)), str(split)
    )
