"""Arrays of any dtype and range, to 8-bit levels."""

import math
from collections.abc import Iterable

import numpy as np

from my_datasets.errors import DataError

Range = tuple[float, float]

_SLACK = 1e-3  # Rounding in float arithmetic.


def extremes(arrays: Iterable[np.ndarray]) -> Range:
    """The least and the greatest value; both NaN if any value is NaN or infinite."""
    low, high = math.inf, -math.inf
    for array in arrays:
        least, greatest = float(array.min()), float(array.max())
        if not math.isfinite(least + greatest):
            return math.nan, math.nan
        low, high = min(low, least), max(high, greatest)
    return low, high


def decide_range(dtype: np.dtype, low: float, high: float, what: str) -> Range:
    """The values of black and white in an array whose values run from `low` to `high`."""
    if math.isnan(low):
        raise DataError(
            f"{what} holds NaN or infinite values. Mend them, or pass value_range (--value-range 0,1): "
            "NaN then becomes black, and values outside the range are clipped."
        )
    if dtype.kind == "b":
        return 0, 1
    if dtype == np.uint8:
        return 0, 255
    if dtype.kind == "f":
        if (round(low, 3), round(high, 3)) == (-0.5, 0.5):
            return -0.5, 0.5
        if low >= -1 - _SLACK and high <= 1 + _SLACK:
            return (0, 1) if low >= -_SLACK else (-1, 1)
    elif low >= -1 and high <= 1:
        return (0, 1) if low >= 0 else (-1, 1)
    # A little past 1 may be 0 to 1 with overshoot, or a nearly black picture.
    if low >= -_SLACK and 2 <= high <= 255 + _SLACK:
        return 0, 255
    if dtype == np.uint16:
        return 0, 65535
    raise DataError(
        f"{what} holds {dtype} values from {low:g} to {high:g}, which is not clearly 0 to 255, 0 to 1 or -1 to 1. "
        "Give the values of black and white with value_range (--value-range 0,255)."
    )


def to_levels(array: np.ndarray, value_range: Range) -> np.ndarray:
    black, white = value_range
    if array.dtype == np.uint8 and (black, white) == (0, 255):
        return np.ascontiguousarray(array)
    scaled = (array.astype(np.float64) - black) * (255 / (white - black))
    levels: np.ndarray = np.rint(np.nan_to_num(scaled).clip(0, 255)).astype(np.uint8, order="C")
    return levels


def planes_are_channels(planes: np.ndarray) -> bool:
    """Whether three planes share their edges, as the channels of one picture do and three pictures do not."""
    values = np.nan_to_num(planes[:3].astype(np.float32))
    if min(values.shape[1:]) < 8:
        return False
    edges = np.abs(np.diff(values, axis=1))[:, :, :-1] + np.abs(np.diff(values, axis=2))[:, :-1]
    edges -= edges.mean(axis=(1, 2), keepdims=True)

    def likeness(rows_apart: int) -> float:
        one, other = edges.reshape(3, -1), np.roll(edges, (1, rows_apart), axis=(0, 1)).reshape(3, -1)
        return float(
            np.mean((one * other).sum(1) / (np.linalg.norm(one, axis=1) * np.linalg.norm(other, axis=1) + 1e-12))
        )

    # Upright edges run through all three thirds of a tall grey picture too, but they match at any height.
    return likeness(0) > 0.35 and likeness(0) > 1.15 * max(likeness(-3), likeness(3))
