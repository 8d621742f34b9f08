"""Whether a photo is blank, grey, dark, washed out or blurry."""

from enum import IntEnum
from typing import NamedTuple

import cv2
import numpy as np

from my_datasets.copies.signatures import DECODED_SIDE, halved

LEAST_SIDE = DECODED_SIDE  # Blur is judged at about the size that models train on.
_THUMBNAIL_SIDE = 64  # Enough to judge the colours by.
_MOST_BLANK_SPAN, _MOST_GREY_TINT = 8, 3
_DARK_BELOW, _WASHED_ABOVE, _LEAST_SPAN, _LEAST_SHARPNESS = 95, 105, 95, 0.225
_MOST_BURNT, _MOST_TINTED_AND_BURNT, _PALE_ABOVE = 0.35, 0.04, 150


class Fault(IntEnum):
    NONE = 0
    BLURRY = 1
    DARK = 2
    WASHED_OUT = 3


class Looks(NamedTuple):
    brightness: float
    is_blank: bool
    is_grey: bool
    fault: Fault


def looks_of(pixels: np.ndarray) -> Looks:
    """The pixels are RGB."""
    red, green, blue = planes = cv2.split(_thumbnail(pixels))
    grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    is_blank = all(high - low <= _MOST_BLANK_SPAN for low, high, _, _ in map(cv2.minMaxLoc, planes))
    is_grey = all(cv2.norm(plane, green, cv2.NORM_INF) <= _MOST_GREY_TINT for plane in (red, blue))
    fault = Fault.NONE if is_blank else _fault_of(grey, red, green, blue)
    return Looks(cv2.mean(grey)[0], is_blank, is_grey, fault)


def _thumbnail(pixels: np.ndarray) -> np.ndarray:
    while min(pixels.shape[:2]) >= 2 * _THUMBNAIL_SIDE:
        pixels = halved(pixels)
    return pixels


def _at_training_size(grey: np.ndarray) -> np.ndarray:
    shrinking = min(grey.shape) / LEAST_SIDE
    if shrinking <= 1:
        return grey
    if shrinking > 2:
        return cv2.resize(grey, None, fx=1 / shrinking, fy=1 / shrinking, interpolation=cv2.INTER_AREA)
    # This blurs as much as INTER_AREA does, in a quarter of its time.
    variance = (shrinking * shrinking - 1) / 12
    taps = np.array([variance / 2, 1 - variance, variance / 2], np.float32)
    return cv2.resize(cv2.sepFilter2D(grey, -1, taps, taps), None, fx=1 / shrinking, fy=1 / shrinking)


def _fault_of(grey: np.ndarray, red: np.ndarray, green: np.ndarray, blue: np.ndarray) -> Fault:
    grey = _at_training_size(grey)
    low, high = _percentiles(grey, 0.005, 0.995)
    # It goes by channel, since a vivid red has a low grey level, and a colourful picture may have no dark one.
    least = cv2.min(cv2.min(red, green), blue)
    most = cv2.max(cv2.max(red, green), blue)
    if high < _DARK_BELOW and _percentiles(most, 0.995)[0] < _DARK_BELOW:
        return Fault.DARK
    if _is_washed_out(least, most):
        return Fault.WASHED_OUT
    (sharpest_edge,) = _percentiles(cv2.convertScaleAbs(cv2.Laplacian(grey, cv2.CV_16S)), 0.998)
    return Fault.BLURRY if sharpest_edge < _LEAST_SHARPNESS * (high - low) else Fault.NONE


def _is_washed_out(least: np.ndarray, most: np.ndarray) -> bool:
    """Takes each pixel's weakest and strongest channel."""
    (low,) = _percentiles(least, 0.005)
    (high,) = _percentiles(most, 0.995)
    if low > _WASHED_ABOVE or high - low < _LEAST_SPAN:
        return True
    # Overexposure burns the channels out one by one, and leaves pale tints. A white backdrop burns them all at once,
    # and a vivid colour fills one channel and leaves another low.
    burnt = (most >= 250) & (least > _PALE_ABOVE)
    if np.count_nonzero(burnt) <= _MOST_BURNT * burnt.size:
        return False
    return bool(np.count_nonzero(burnt & (least < 235)) > _MOST_TINTED_AND_BURNT * burnt.size)


def _percentiles(levels: np.ndarray, *shares: float) -> list[int]:
    below = cv2.calcHist([levels], [0], None, [256], [0, 256]).cumsum() / levels.size
    return list(below.searchsorted(shares).tolist())
