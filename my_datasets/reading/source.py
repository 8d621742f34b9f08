"""`my_datasets.source`."""

import operator
from collections.abc import Iterator
from typing import Any, cast

import numpy as np

from my_datasets.example.columns import Column, Storage, nested
from my_datasets.files import PathLike
from my_datasets.reading import opening, pixels
from my_datasets.reading.collating import as_numpy
from my_datasets.reading.examples import ExampleReader
from my_datasets.reading.forms import stored_channels
from my_datasets.stored.access import RecordReader


def _stacked(pictures: object) -> object:
    """A sequence of pictures is one array if they have one size."""
    if not isinstance(pictures, list):
        return pictures
    parts = list(map(_stacked, pictures))
    is_uniform = all(isinstance(part, np.ndarray) for part in parts) and len(set(map(np.shape, parts))) == 1  # type: ignore[arg-type]
    return np.array(parts) if is_uniform else parts


def _decoded(value: object, column: Column) -> object:
    if isinstance(value, list):
        return [_decoded(one, column) for one in value]
    return pixels.in_units(pixels.decode(cast(bytes, value), stored_channels(column)), column)


class DataSource:
    """One split's examples by index, each a dict of numpy values."""

    def __init__(self, records: RecordReader, rows: np.ndarray, split: str) -> None:
        self._stored = records.stored
        self._rows = rows
        self._split = split
        self._reader = ExampleReader(records, records.stored.columns)

    def __repr__(self) -> str:
        # Grain compares this to tell whether a checkpoint is of the same data.
        return f"Source({self._stored.record.reference!r}, {self._split!r}, {len(self)} examples)"

    def __len__(self) -> int:
        return len(self._rows)

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return map(self.__getitem__, range(len(self)))

    def __getitem__(self, index: int) -> dict[str, Any]:
        columns = self._stored.columns
        example = self._reader.values(int(self._rows[operator.index(index)]))
        for key, value in example.items():
            column = columns[key]
            if column.storage is Storage.IMAGE:
                example[key] = _stacked(_decoded(value, column))
            elif column.storage is not Storage.TFDS:
                example[key] = as_numpy(value, column)
        return nested(example, columns)


def source(name: str, split: str = "train", *, data_dir: PathLike | None = None) -> DataSource:
    """Random access to a split or a slice such as "train[:80%]", without TensorFlow.

    It has `len` and indexing, pickles and survives a fork, so a PyTorch `DataLoader` and Grain take it as it is.
    """
    records = opening.require_records(name, data_dir)
    return DataSource(
        records, opening.rows_of(records, opening.with_both_sides(split, records.stored.record.splits)), str(split)
    )
