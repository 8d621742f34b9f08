"""Any example of a split by its number, for loaders of one's own."""

import functools
import hashlib
import operator
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, cast

import numpy as np

from my_datasets.errors import UsageError
from my_datasets.example.columns import PictureColumn, Storage, nested, target_key
from my_datasets.example.conditions import Conditions
from my_datasets.example.regions import Region
from my_datasets.files import PathLike
from my_datasets.reading import opened, pixels
from my_datasets.reading.choice import chosen_rows, values_of
from my_datasets.reading.collate import as_numpy, collated
from my_datasets.reading.examples import ExampleReader, name_of
from my_datasets.reading.forms import stored_channels
from my_datasets.reading.pipeline import UserTransform
from my_datasets.reading.user_transform import Untouched, flattened, transformed
from my_datasets.stored.access import RecordReader


def _stacked(parts: list[Any]) -> object:
    """A sequence of pictures is one array if they have one size."""
    is_uniform = all(isinstance(part, np.ndarray) for part in parts) and len(set(map(np.shape, parts))) == 1
    return np.array(parts) if is_uniform else parts


def _decoded(value: object, column: PictureColumn) -> object:
    if isinstance(value, list):
        return _stacked([_decoded(one, column) for one in value])
    return pixels.in_units(pixels.decode(cast(bytes, value), stored_channels(column)), column)


class NoTargets(UsageError, AttributeError):
    """Libraries ask with `hasattr`."""


class DataSource:
    """It gives one split's examples by index, each a dict of numpy values."""

    def __init__(
        self, records: RecordReader, rows: np.ndarray, split: str, transform: UserTransform | None = None
    ) -> None:
        self._records = records
        self._transform = transform
        self._stored = records.stored
        self._rows = rows
        self._split = split
        self._reader = ExampleReader(records, records.stored.columns)

    def __repr__(self) -> str:
        """Grain compares this to tell whether a checkpoint is of the same data."""
        parts = [repr(self._stored.record.reference), repr(self._split), f"{len(self)} examples"]
        if self._stored.record.contents:  # The checkpoints of earlier releases must still fit those releases' data.
            digest = hashlib.sha256(self._stored.contents.encode() + self._rows.astype("<i8").tobytes())
            parts.append(f"contents {digest.hexdigest()[:16]}")
        return f"Source({', '.join(parts)})"

    def __len__(self) -> int:
        return len(self._rows)

    def __iter__(self) -> Iterator[Any]:
        return map(self.__getitem__, range(len(self)))

    def __getitem__(self, index: int) -> Any:
        columns = self._stored.columns
        row = int(self._rows[operator.index(index)])
        example = self._reader.values(row)
        for key, value in example.items():
            column = columns[key]
            if isinstance(column, PictureColumn) and column.storage is Storage.IMAGE:
                example[key] = _decoded(value, column)
            elif column.storage is Storage.BITMAP:
                example[key] = _stacked([Region(data).pixels()[..., np.newaxis] for data in value])
            elif column.storage is not Storage.TFDS:
                example[key] = as_numpy(value, column)
        if self._transform is None:
            return nested(example, columns)
        name = functools.partial(name_of, self._records, row)
        untouched = Untouched(example, columns, columns)
        result = transformed(self._transform, nested(example, columns), name)
        if isinstance(result, Mapping):
            untouched.refuse(dict(flattened(result, columns)), name)
        return result

    @functools.cached_property
    def targets(self) -> np.ndarray | list[object]:
        """Returns each example's label as it is stored, read without decoding a picture.

        Lists stay a list of arrays.
        """
        columns = self._stored.columns
        key = target_key(columns)
        if key is None or columns[key].is_picture:
            raise NoTargets(f"{self._stored.record.reference} has no label but pictures, so it has no targets.")
        column = replace(columns[key], object_box="")  # Objects are not padded.
        return cast(np.ndarray, collated(list(values_of(self._records, self._rows, key)), column))


def source(
    name: str,
    split: str = "train",
    *,
    data_dir: PathLike | None = None,
    transform: UserTransform | None = None,
    where: Conditions = None,
) -> DataSource:
    """Gives random access to a split or a slice such as "train[:80%]", without TensorFlow.

    It has `len` and indexing, pickles and survives a fork, so a PyTorch `DataLoader` and Grain take it as it is.

    Args:
        transform: a function that is given each example's dict. What it returns takes the example's place.
        where: conditions on columns, such as "fold!=0".
    """
    records = opened.require_records(name, data_dir)
    rows = opened.rows_of(records, opened.with_both_sides(split, records.stored.record.splits))
    return DataSource(records, chosen_rows(records, rows, where, f"'{split}' of {name}"), str(split), transform)
