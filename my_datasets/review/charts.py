"""The numbers behind the report's histograms."""

from typing import NamedTuple

import numpy as np

_BINS = 16


class Series(NamedTuple):
    side: str
    median: str
    heights: list[float]  # From 0 to 1.
    counts: list[int]


class Histogram(NamedTuple):
    title: str
    edges: list[str]
    series: list[Series]
    top_percent: int


def histograms(measures: np.ndarray, sides: np.ndarray) -> list[Histogram]:
    widths = measures["width"]
    heights = measures["height"]
    shorter = np.minimum(widths, heights)
    aspect = widths / heights
    brightness = measures["brightness"]
    widest = max(aspect.max(), 1 / aspect.min(), 2) * 1.001
    size_edges = np.geomspace(shorter.min() / 1.1, shorter.max() * 1.1, _BINS + 1)
    aspect_edges = np.geomspace(1 / widest, widest, _BINS + 1)
    brightness_edges = np.linspace(0, 256, _BINS + 1)
    return [
        _histogram("Size: the shorter side, in pixels", shorter, sides, size_edges, decimals=0),
        _histogram("Aspect: width over height", aspect, sides, aspect_edges, decimals=2),
        _histogram("Brightness: the mean level, 0 to 255", brightness, sides, brightness_edges, decimals=0),
    ]


def _histogram(title: str, values: np.ndarray, sides: np.ndarray, edges: np.ndarray, decimals: int) -> Histogram:
    """Bars are shares of their own side, so that domains of different sizes can be compared."""
    counts = {side: np.histogram(values[sides == side], edges)[0] for side in sorted(set(sides.tolist()))}
    top = max(bars.max() / bars.sum() for bars in counts.values())
    series = []
    for side, bars in counts.items():
        median = np.median(values[sides == side])
        heights = (bars / bars.sum() / top).round(3)
        series.append(Series(side, f"{median:.{decimals}f}", heights.tolist(), bars.tolist()))
    return Histogram(title, [f"{edge:.{decimals}f}" for edge in edges], series, round(100 * top))
