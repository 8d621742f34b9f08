"""Whether a photo is dark, washed out or blurry."""

import cv2
import numpy as np
from PIL import Image

from my_datasets.photos.similar import DECODED_SIDE

LEAST_SIDE = DECODED_SIDE  # Blur is judged at about the size that models train on.
_DARK_BELOW, _WASHED_ABOVE, _LEAST_SPAN, _LEAST_SHARPNESS = 95, 105, 95, 0.225
_MOST_BURNT, _MOST_TINTED_AND_BURNT = 0.35, 0.04


def fault_of(picture: Image.Image, thumbnail: Image.Image) -> str:
    """Both are in RGB. The thumbnail is enough to judge the colours by."""
    grey = np.asarray(picture.convert("L"))
    if (scale := LEAST_SIDE / min(picture.size)) < 1:
        grey = cv2.resize(grey, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    low, high = _percentiles(grey, 0.005, 0.995)
    if high < _DARK_BELOW:
        return "dark"
    if _is_washed_out(np.asarray(thumbnail)):
        return "washed_out"
    (sharpest_edge,) = _percentiles(cv2.convertScaleAbs(cv2.Laplacian(grey, cv2.CV_16S)), 0.998)
    return "blurry" if sharpest_edge < _LEAST_SHARPNESS * (high - low) else ""


def _is_washed_out(pixels: np.ndarray) -> bool:
    """Judged by channel, since a bright and colourful picture has no dark grey level either."""
    red, green, blue = cv2.split(pixels)
    least = cv2.min(cv2.min(red, green), blue)
    most = cv2.max(cv2.max(red, green), blue)
    (low,) = _percentiles(least, 0.005)
    (high,) = _percentiles(most, 0.995)
    # Overexposure burns the channels out one by one, and a white backdrop all at once.
    burnt = most >= 250
    is_overexposed = burnt.mean() > _MOST_BURNT and (burnt & (least < 235)).mean() > _MOST_TINTED_AND_BURNT
    return bool(low > _WASHED_ABOVE or high - low < _LEAST_SPAN or is_overexposed)


def _percentiles(levels: np.ndarray, *shares: float) -> list[float]:
    below = np.cumsum(cv2.calcHist([levels], [0], None, [256], [0, 256])) / levels.size
    return [float(level) for level in np.searchsorted(below, shares)]
