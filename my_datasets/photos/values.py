"""Arrays of any dtype and range, to levels and back."""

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


def full_range(pixels: np.ndarray) -> Range:
    """From the least value to the greatest, and never empty."""
    low, high = float(pixels.min()), float(pixels.max())
    return low, max(high, low + 1e-9)


def decide_range(dtype: np.dtype, low: float, high: float, what: str, lossless: bool = False) -> Range:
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
    if lossless:
        raise DataError(
            f"{what} holds {dtype} values from {low:g} to {high:g}, and lossless storage holds 8 bits. "
            "To keep them, build with --image-type values, or --image-type mask for class ids."
        )
    if dtype == np.uint16:
        return 0, 65535
    raise DataError(
        f"{what} holds {dtype} values from {low:g} to {high:g}, which is not clearly 0 to 255, 0 to 1 or -1 to 1. "
        "For photos, give the values of black and white with value_range (--value-range 0,255). "
        "For measurements or class ids, build with --image-type values or --image-type mask."
    )


def to_levels(array: np.ndarray, value_range: Range, dtype: type[np.unsignedinteger] = np.uint8) -> np.ndarray:
    """The range spread over all levels of `dtype`. NaN becomes 0, and what lies outside is clipped."""
    (black, white), top = value_range, np.iinfo(dtype).max
    if array.dtype == dtype and (black, white) == (0, top):
        return np.ascontiguousarray(array)
    scaled = (array.astype(np.float64) - black) * (top / (white - black))
    levels: np.ndarray = np.rint(np.nan_to_num(scaled).clip(0, top)).astype(dtype, order="C")
    return levels


def from_levels(levels: np.ndarray, value_range: Range | None) -> np.ndarray:
    """Stored 16-bit values in their own units again."""
    low, high = value_range or (0, 65535)
    return (levels * ((high - low) / 65535) + low).astype(np.float32)


def looks_like_ids(pixels: np.ndarray) -> bool:
    """Whether a picture is a few flat regions in one channel, as a mask is."""
    step = max(pixels.shape[0] // 64, 1)
    rows = np.atleast_3d(pixels)[::step]
    if rows.dtype.kind not in "biu" or rows.shape[1] < 2 or (rows != rows[..., :1]).any():
        return False
    return bool((rows[:, 1:] == rows[:, :-1]).mean() > 0.75 and len(np.unique(rows)) <= 32)


def paint_ids(ids: np.ndarray) -> np.ndarray:
    """Height x width ids in RGB. 0 is black, 255 is white, and neighbouring ids differ widely in hue."""
    numbers = ids.astype(np.float64)[..., np.newaxis]
    waves = np.cos(2 * np.pi * (numbers * 0.381966 - np.array([0.38, 0.71, 0.05])))
    colours = (150 + 105 * waves) * (1 - 0.2 * (numbers // 5 % 3))
    return np.where(numbers == 0, 0, np.where(numbers == 255, 255, colours)).astype(np.uint8)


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
