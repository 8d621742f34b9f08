"""The values of one column in several examples make one entry of a batch."""

from collections.abc import Sequence
from typing import Any, cast

import numpy as np

from my_datasets.arguments import Shape
from my_datasets.example.columns import Column, FieldType, Storage
from my_datasets.reading.forms import dtype_of, padding_of


def multi_hot(tags: object, column: Column) -> np.ndarray:
    hot = np.zeros(len(column.names), np.float32)
    hot[np.array(tags, np.int64)] = 1
    return hot


def as_numpy(value: object, column: Column, depth: int | None = None) -> object:
    """Returns one example's value of a column that is no picture. A sequence of sequences stays a list."""
    if column.type is FieldType.TAGS:
        return multi_hot(value, column)
    depth = column.depth if depth is None else depth
    if depth > 1:
        return [as_numpy(row, column, depth - 1) for row in cast(list[object], value)]
    dtype = dtype_of(column)
    if depth == 0 and dtype == "object":
        return value
    array = np.array(value, dtype)
    if depth and column.shape and not column.is_picture:
        return array.reshape(-1, *cast(Shape, column.shape))
    return array[()]


def padded(rows: Sequence[object], empty: np.ndarray, fill: object = None) -> np.ndarray:
    """Pads arrays, or lists of them at any depth, to the longest. `empty` is the result for no rows."""
    if not rows:
        return empty
    inner = np.empty(empty.shape[1:], empty.dtype)
    arrays = [row if isinstance(row, np.ndarray) else padded(cast(list[object], row), inner, fill) for row in rows]
    shape = np.max([array.shape for array in arrays], axis=0)
    result = np.full((len(arrays), *shape), padding_of(empty.dtype) if fill is None else fill, empty.dtype)
    for number, array in enumerate(arrays):
        result[number][tuple(slice(length) for length in array.shape)] = array
    return result


def _of_tfds(values: list[Any], pads: bool) -> object:
    if isinstance(values[0], dict):
        return {key: _of_tfds([one[key] for one in values], pads) for key in values[0]}
    if not all(isinstance(one, np.ndarray | np.generic | int | float) for one in values):
        return values
    if len(set(map(np.shape, values))) == 1:
        return np.stack(values)
    if pads and len(set(map(np.ndim, values))) == 1:
        return padded(values, np.empty((0,) * (values[0].ndim + 1), values[0].dtype))
    return values


def collated(values: list[object], column: Column) -> object:
    """Lists stay lists of arrays, unless they are those of objects, which are padded."""
    pads = bool(column.object_box)
    if column.storage is Storage.TFDS:
        return _of_tfds(values, pads)
    if column.type is FieldType.TAGS:
        return np.stack([multi_hot(value, column) for value in values])
    if not column.is_list:
        return np.array(values, dtype_of(column))
    rows = [as_numpy(value, column) for value in values]
    if pads or (column.lengths and all(column.lengths)):
        shape = () if column.is_picture else cast(Shape, column.shape)
        return padded(rows, np.empty((*[0] * (column.depth + 1), *shape), dtype_of(column)))
    return rows
