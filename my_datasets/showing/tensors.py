"""The pictures in a tensor or an array of any framework."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from my_datasets.arguments import Range
from my_datasets.conventions.ranges import shown_range
from my_datasets.errors import UsageError
from my_datasets.photos import decode, formats, values


def as_array(value: Any) -> np.ndarray:
    if hasattr(value, "detach"):
        value = value.detach().cpu()
        value = value.float() if value.is_floating_point() else value  # numpy has no bfloat16.
    value = value.numpy() if hasattr(value, "numpy") else value
    array = np.asarray(value, object if isinstance(value, bytes) else None)
    return array.astype(np.float32) if array.dtype.name == "bfloat16" else array


def shape_of(value: object) -> tuple[int, ...]:
    return tuple(getattr(value, "shape", ()))


def pictures_in(value: object, count: int | None = None) -> list[np.ndarray]:
    """Each is height x width x channels. There are none if it holds something else.

    `count` is how many are expected, which tells a batch of three masks from one picture with its channels first.
    """
    if value is None or isinstance(value, Mapping) or hasattr(value, "row_splits"):
        return []
    if isinstance(value, list):
        return [picture for one in value for picture in pictures_in(one)]
    array = as_array(value)
    if array.dtype == object:
        return [decode.to_array(one) for one in array.ravel() if isinstance(one, bytes) and formats.sniff(one)]
    if array.dtype.kind not in "biuf" or array.ndim < 2 or not array.size:
        return []
    if array.ndim == 2 or array.shape[-1] > 4:
        is_a_batch = array.ndim == 3 and len(array) == count
        is_planar = array.ndim > 2 and array.shape[-3] in (1, 3) and not is_a_batch
        array = np.moveaxis(array, -3, -1) if is_planar else array[..., np.newaxis]
    return list(array.reshape(-1, *array.shape[-3:]))


def usual_range(pictures: list[np.ndarray]) -> Range:
    """Returns the values of black and white, where the pictures leave no doubt of them."""
    low, high = values.extremes(np.nan_to_num(picture) for picture in pictures)
    if pictures[0].dtype.kind != "f" or (high > 4 and low > -high / 4):
        return (0, 1) if pictures[0].dtype == bool else (0, 255)
    if shown_range(pictures[0].dtype, low, high) == (0, 1) or low >= 0:
        raise UsageError(
            f"These pictures run from {low:.3g} to {high:.3g}, so black may be 0 or -1. "
            "Pass value_range=(0, 1) or value_range=(-1, 1)."
        )
    return -1, 1
