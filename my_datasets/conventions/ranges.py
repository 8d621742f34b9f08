"""Which values stand for black and white, where nothing says."""

import math

import numpy as np

from my_datasets.arguments import Range
from my_datasets.errors import DataError

_SLACK = 1e-3  # Rounding in float arithmetic.
_OVERSHOOT = 0.2  # Of the range. Bicubic resizing and untrained networks both go a little past its ends.


def decide_range(dtype: np.dtype, low: float, high: float, what: str, lossless: bool = False) -> Range:
    """Returns the values of black and white in an array whose values run from `low` to `high`."""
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


def shown_range(dtype: np.dtype, low: float, high: float) -> Range:
    """Returns the values of black and white in a batch that is only looked at.

    It is never an error, and allows for some overshoot.
    """
    if dtype == np.uint8:
        return 0, 255
    for black, white in ((0, 1), (-1, 1), (0, 255)):
        slack = _OVERSHOOT * (white - black)
        is_within = black - slack <= low and high <= white + slack
        is_mostly_positive = high > 2 * abs(low) + 1
        if is_within and (white == 1 or is_mostly_positive):
            return black, white
    return low, max(high, low + 1e-9)
