"""Arrays of any dtype and range become levels, and back."""

import math
from collections.abc import Iterable

import numpy as np

from my_datasets.arguments import Range
from my_datasets.example.columns import ValuesColumn


def extremes(arrays: Iterable[np.ndarray]) -> Range:
    """Returns the least and the greatest value; both NaN if any value is NaN or infinite."""
    low = math.inf
    high = -math.inf
    for array in arrays:
        least = float(array.min())
        greatest = float(array.max())
        if not math.isfinite(least + greatest):
            return math.nan, math.nan
        low = min(low, least)
        high = max(high, greatest)
    return low, high


def full_range(pixels: np.ndarray) -> Range:
    """Returns the range from the least value to the greatest, which is never empty."""
    low = float(pixels.min())
    high = float(pixels.max())
    return low, max(high, low + 1e-9)


def to_levels(array: np.ndarray, value_range: Range, dtype: type[np.unsignedinteger] = np.uint8) -> np.ndarray:
    """Spreads the range over all levels of `dtype`. NaN becomes 0, and what lies outside is clipped."""
    (black, white) = value_range
    top = np.iinfo(dtype).max
    if array.dtype == dtype and (black, white) == (0, top):
        return np.ascontiguousarray(array)
    scaled = (array.astype(np.float64) - black) * (top / (white - black))
    levels: np.ndarray = np.rint(np.nan_to_num(scaled).clip(0, top)).astype(dtype, order="C")
    return levels


def from_levels(levels: np.ndarray, column: ValuesColumn, dtype: type[np.floating] = np.float32) -> np.ndarray:
    """Returns stored 16-bit values in their own units again."""
    low, high = column.value_range or (0, 65535)
    values: np.ndarray = (levels * ((high - low) / 65535) + low).astype(dtype)
    if column.has_holes:
        values[levels == 0] = np.nan
    return values


def paint_ids(ids: np.ndarray) -> np.ndarray:
    """Paints height x width ids in RGB. 0 is black, 255 is white, and neighbouring ids differ widely in hue."""
    numbers = ids.astype(np.float64)[..., np.newaxis]
    waves = np.cos(2 * np.pi * (numbers * 0.381966 - np.array([0.38, 0.71, 0.05])))
    colours = (150 + 105 * waves) * (1 - 0.2 * (numbers // 5 % 3))
    return np.where(numbers == 0, 0, np.where(numbers == 255, 255, colours)).astype(np.uint8)


def planes_are_channels(planes: np.ndarray) -> bool:
    """Says whether three planes share their edges, as the channels of one picture do and three pictures do not."""
    values = np.nan_to_num(planes[:3].astype(np.float32))
    if min(values.shape[1:]) < 8:
        return False
    edges = np.abs(np.diff(values, axis=1))[:, :, :-1] + np.abs(np.diff(values, axis=2))[:, :-1]
    edges -= edges.mean(axis=(1, 2), keepdims=True)

    def likeness(rows_apart: int) -> float:
        one = edges.reshape(3, -1)
        other = np.roll(edges, (1, rows_apart), axis=(0, 1)).reshape(3, -1)
        return float(
            np.mean((one * other).sum(1) / (np.linalg.norm(one, axis=1) * np.linalg.norm(other, axis=1) + 1e-12))
        )

    # Upright edges run through all three thirds of a tall grey picture too, but they match at any height.
    return likeness(0) > 0.35 and likeness(0) > 1.15 * max(likeness(-3), likeness(3))


def id_colour(number: int) -> str:
    """Returns the colour in which `paint_ids` paints an id, in hexadecimal."""
    return "#" + paint_ids(np.array([[number]])).tobytes().hex()


def class_colour(label: int) -> str:
    """Returns the colour of an object's class. The colour of id 0 is that of a mask's background."""
    return id_colour(max(label, 0) + 1)
