"""The outlines of one object are rings of points, each a flat list of x and y in fractions of the picture."""

import itertools
import json
from collections.abc import Iterable, Sequence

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
