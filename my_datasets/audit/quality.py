"""Whether a photo is dark, washed out or blurry."""

import cv2
import numpy as np
from PIL import Image

LEAST_SIDE = 160  # Blur is judged at about the size that models train on.
_DARK_BELOW, _WASHED_ABOVE, _LEAST_SPAN, _LEAST_SHARPNESS = 95, 110, 85, 0.225


def measures(picture: Image.Image) -> tuple[float, float, float]:
    """The levels of the darkest and the brightest parts, and how sharp the sharpest edges are against that span."""
    grey = np.asarray(picture.convert("L"))
    if (scale := LEAST_SIDE / min(grey.shape)) < 1:
        grey = cv2.resize(grey, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    low, high = _percentiles(grey, (0.005, 0.995))
    (edge,) = _percentiles(cv2.convertScaleAbs(cv2.Laplacian(grey, cv2.CV_16S)), (0.998,))
    return low, high, edge / max(high - low, 1)


def _percentiles(levels: np.ndarray, shares: tuple[float, ...]) -> list[float]:
    below = np.cumsum(cv2.calcHist([levels], [0], None, [256], [0, 256])) / levels.size
    return [float(level) for level in np.searchsorted(below, shares)]


def fault_of(picture: Image.Image) -> str:
    low, high, sharpness = measures(picture)
    if high < _DARK_BELOW:
        return "dark"
    if low > _WASHED_ABOVE or high - low < _LEAST_SPAN:
        return "washed_out"
    return "blurry" if sharpness < _LEAST_SHARPNESS else ""
