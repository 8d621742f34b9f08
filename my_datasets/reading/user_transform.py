"""An example goes to the user's own function as a dict of numpy values, and comes back."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, cast

import numpy as np

from my_datasets.arguments import Shape
from my_datasets.errors import DataError, UsageError
from my_datasets.example.columns import Column, Columns, FieldType, Storage
from my_datasets.reading.collate import collated, padded
from my_datasets.reading.forms import PictureForm, dtype_of
from my_datasets.reading.pipeline import UserTransform


def transformed(transform: UserTransform, example: dict[str, Any], name: Callable[[], str]) -> Any:
    """Reading the example's name is left until it is needed."""
    try:
        result = transform(example)
    except Exception as error:
        raise DataError(f"transform failed on {name()}: {type(error).__name__}: {error}") from error
    if result is None:
        raise UsageError(f"transform returned None for {name()}. Return the example.")
    return result


def _flattened(example: Mapping[str, object], columns: Columns, prefix: str = "") -> Iterator[tuple[str, object]]:
    for name, value in example.items():
        if isinstance(value, Mapping) and prefix + name not in columns:
            yield from _flattened(value, columns, f"{prefix}{name}/")
        else:
            yield prefix + name, value


def flat_result(result: object, columns: Columns, name: Callable[[], str]) -> dict[str, object]:
    if not isinstance(result, Mapping):
        raise UsageError(f"transform returned a {type(result).__name__} for {name()}. Return the example's dict.")
    return dict(_flattened(result, columns))


def as_pixels(value: object) -> np.ndarray:
    return np.ascontiguousarray(np.atleast_3d(np.asarray(value)))


def fault_of_pixels(array: np.ndarray, form: PictureForm, sides: tuple[int | None, ...]) -> str:
    """`sides` are the height and the width that it must have, where they are known."""
    if array.ndim != 3 or array.shape[2] != form.batch_channels:
        return f"the shape {array.shape}. Return height x width x {form.batch_channels}."
    if not form.column.is_exact and array.dtype != np.uint8:
        return f"the dtype {array.dtype}. Return uint8, and leave the scaling to value_range or normalize."
    if all(sides) and array.shape[:2] != sides:
        return f"the size {array.shape[:2]}, and not {sides}. To let it set the size, pass size=None."
    return ""


def _as_array(value: object, column: Column | None) -> np.ndarray:
    array = np.asarray(value, object if isinstance(value, bytes | str) else None)
    if array.dtype.kind in "US":
        array = np.asarray(value, object)
    stored = np.dtype(dtype_of(column)) if column else None
    if column and column.object_box and column.depth == 1 and not column.is_picture:
        # Libraries give the labels of boxes back as floats, and no boxes as an empty list.
        return array.astype(stored).reshape(-1, *cast(Shape, column.shape))
    if stored is not None and (stored.kind == array.dtype.kind or not array.size):
        return array.astype(stored)
    return array.astype(np.float32) if array.dtype == np.float64 else array


def stacked(values: list[object], key: str, column: Column | None) -> object:
    """Returns what a transform gave for one key, as `collated` would give it.

    It may have changed the dtype and the shape.
    """
    if column and (column.storage is Storage.TFDS or column.depth > 1):
        return collated(values, column)
    arrays = [_as_array(value, column) for value in values]
    if column and column.object_box:
        return padded(arrays, arrays[0])
    if column and column.is_list and column.type is not FieldType.TAGS and not all(column.lengths or [None]):
        return arrays
    if len({array.shape for array in arrays}) > 1:
        raise UsageError(f"transform gave '{key}' several shapes in one batch. Give it one, or use batch_size=1.")
    return np.stack(arrays)
