"""An example goes to the user's own function as a dict of numpy values, and comes back."""

import copy
from collections.abc import Callable, Iterable, Iterator, Mapping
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


def flattened(example: Mapping[str, object], columns: Columns, prefix: str = "") -> Iterator[tuple[str, object]]:
    for name, value in example.items():
        if isinstance(value, Mapping) and prefix + name not in columns:
            yield from flattened(value, columns, f"{prefix}{name}/")
        else:
            yield prefix + name, value


def flat_result(result: object, columns: Columns, name: Callable[[], str]) -> dict[str, object]:
    if not isinstance(result, Mapping):
        raise UsageError(f"transform returned a {type(result).__name__} for {name()}. Return the example's dict.")
    return dict(flattened(result, columns))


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


class Untouched:
    """It remembers what lies on each picture, to tell whether a transform has moved the picture and left that."""

    def __init__(self, values: Mapping[str, Any], columns: Columns, keys: Iterable[str]) -> None:
        self._values = dict(values)
        self._columns = {key: columns[key] for key in keys if _must_follow(columns[key], values)}
        self._copies = {key: copy.deepcopy(values[key]) for key, one in self._columns.items() if not one.is_picture}

    def _is_untouched(self, key: str, value: object) -> bool:
        column = self._columns[key]
        before = self._values[key]
        if column.is_picture:
            return _sides_of(value) == _sides_of(before)
        # Fractions stay the same under a plain resize, so there only the very same array is untouched.
        in_pixels = isinstance(before, np.ndarray) and before.dtype.kind in "if" and before.size and before.max() > 2
        is_equal = np.size(before) > 0 and np.array_equal(value, self._copies[key])  # type: ignore[arg-type]
        return is_equal and bool(value is before or in_pixels)

    def refuse(self, result: Mapping[str, object], name: Callable[[], str]) -> None:
        for key, column in self._columns.items():
            was = _sides_of(self._values[column.reference_image])
            now = _sides_of(result.get(column.reference_image, self._values[column.reference_image]))
            fits_now = column.is_picture and _sides_of(self._values[key]) != was
            if key in result and now != was and not fits_now and self._is_untouched(key, result[key]):
                raise UsageError(
                    f"transform changed the size of '{column.reference_image}' in {name()}, "
                    f"and returned '{key}' untouched. "
                    "Move it with the picture, or leave it out of the result. `size` and `augment` move it for you."
                )


def _must_follow(column: Column, values: Mapping[str, object]) -> bool:
    """A second photo may be left at its own scale, as in super-resolution."""
    is_on_it = column.has_geometry and column.type is not FieldType.PHOTO and column.depth < 2
    return (
        is_on_it and isinstance(values.get(column.reference_image), np.ndarray) and column.storage is not Storage.BYTES
    )


def _sides_of(picture: Any) -> tuple[int, ...]:
    """A transform may return a PIL image, or a tensor with its channels first."""
    if hasattr(picture, "getbands"):
        return picture.height, picture.width
    shape = tuple(np.shape(picture))
    is_channels_first = len(shape) == 3 and shape[0] <= 4 < shape[2]
    return shape[1:] if is_channels_first else shape[:2] if len(shape) < 4 else shape[1:3]
