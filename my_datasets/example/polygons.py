"""The outlines of one object are rings of points, each a flat list of x and y in fractions of the picture."""

import itertools
import json
from collections.abc import Iterable, Sequence

import numpy as np

Ring = Sequence[float]
DECIMALS = 5
LEAST_POINTS = 3


def rings_in(text: str | bytes) -> list[list[float]]:
    return list(json.loads(text or "[]"))


def rings_as_text(rings: Iterable[Ring]) -> str:
    """Returns the rings as JSON. One template formats a ring three times as fast as the json module does."""
    texts = ((f",%.{DECIMALS}f" * len(ring) % tuple(ring))[1:] for ring in rings)
    return "[" + ",".join(f"[{text}]" for text in texts) + "]"


def extent_of(rings: Iterable[Ring]) -> tuple[float, float, float, float]:
    """Returns left, top, right and bottom."""
    numbers = [number for ring in rings for number in ring]
    xs = numbers[0::2]
    ys = numbers[1::2]
    return min(xs), min(ys), max(xs), max(ys)


def _cut(points: list[tuple[float, float]], axis: int, edge: float) -> list[tuple[float, float]]:
    """Returns what lies on the picture's side of one of its edges: a step of Sutherland and Hodgman's method."""
    inwards = -1 if edge else 1
    kept = []
    for before, point in zip(points[-1:] + points[:-1], points, strict=True):
        depth_before = (before[axis] - edge) * inwards
        depth = (point[axis] - edge) * inwards
        if depth_before * depth < 0:
            share = depth_before / (depth_before - depth)
            kept.append((before[0] + share * (point[0] - before[0]), before[1] + share * (point[1] - before[1])))
        if depth >= 0:
            kept.append(point)
    return kept


def clipped(ring: Ring) -> Ring:
    """Returns the part within the picture. It is empty if there is none."""
    if min(ring) >= 0 and max(ring) <= 1:
        return ring
    points = list(zip(ring[0::2], ring[1::2], strict=True))
    for axis, edge in itertools.product((0, 1), (0, 1)):
        points = _cut(points, axis, edge)
    return [min(max(0.0, number), 1.0) for point in points for number in point] if len(points) >= LEAST_POINTS else []


def fill(pixels: np.ndarray, x: np.ndarray, y: np.ndarray) -> None:
    """Sets the pixels whose middles lie within a ring, which is given in pixels.

    OpenCV and Pillow also set those that its edge only touches, which swells a small object.
    """
    height, width = pixels.shape
    # A ring is closed, so it crosses the middle of each row an even number of times.
    x = np.append(x, x[0]) - 0.5
    y = np.append(y, y[0]) - 0.5
    next_rows = np.ceil(y).clip(0, height).astype(np.int64)
    counts = np.abs(next_rows[1:] - next_rows[:-1])
    edges = np.arange(len(counts)).repeat(counts)
    if not len(edges):
        return
    first_rows = np.minimum(next_rows[1:], next_rows[:-1])
    rows = np.arange(len(edges)) + (first_rows + counts - counts.cumsum())[edges]
    crossings = x[edges] + (rows - y[edges]) * (x[1:] - x[:-1])[edges] / (y[1:] - y[:-1])[edges]
    turns = np.sort(rows * width + np.ceil(crossings).clip(0, width).astype(np.int64))
    levels = (np.arange(1, len(turns)) % 2).astype(np.uint8)
    pixels.reshape(-1)[turns[0] : turns[-1]] |= levels.repeat(turns[1:] - turns[:-1])


def joined(rings: Sequence[Ring]) -> list[float]:
    """Makes one ring of several, with a seam of no width to each from its nearest point. One inside is a hole."""
    from scipy.spatial import KDTree

    whole, *parts = (np.reshape(ring, (-1, 2)) for ring in rings)
    for part in parts:
        distances, nearest = KDTree(whole).query(part)
        start = int(distances.argmin())
        seam = nearest[start]
        whole = np.concatenate([whole[: seam + 1], part[start:], part[: start + 1], whole[seam:]])
    return list(whole.ravel().tolist())


def traced(pixels: np.ndarray) -> list[Ring]:
    """Returns a ring along the edges of each part of a mask, with its holes."""
    import cv2

    left, top, width, height = cv2.boundingRect(pixels)
    if not width:
        return []
    # OpenCV goes through the middles of pixels. At twice the size, those round to the corners of the real ones.
    doubled = pixels[top : top + height, left : left + width].repeat(2, axis=0).repeat(2, axis=1)
    contours, links = cv2.findContours(doubled, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    parts: dict[int, list[Ring]] = {}
    for number, (contour, parent) in enumerate(zip(contours, links[0, :, 3].tolist(), strict=True)):
        corners = (contour[:, 0] + 1) // 2 + (left, top)
        is_new = (corners != np.roll(corners, 1, axis=0)).any(axis=1)
        ring = (corners[is_new] / pixels.shape[::-1]).ravel().tolist()
        parts.setdefault(number if parent < 0 else parent, []).append(ring)
    return [joined(rings) if len(rings) > 1 else rings[0] for rings in parts.values()]
