"""Each picture's nearest neighbours among embeddings, by the cosine."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

_MOST_SEARCHED_WHOLE = 20_000
_CELLS_SEARCHED = 12
_ROWS_AT_ONCE = 512


class Neighbours(NamedTuple):
    """Each array has a row for each picture, with the nearest first."""

    rows: np.ndarray
    cosines: np.ndarray


def unit(vectors: np.ndarray) -> np.ndarray:
    return np.asarray(vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-12))


def in_parts(rows: np.ndarray, size: int = _ROWS_AT_ONCE) -> Iterator[np.ndarray]:
    return (rows[start : start + size] for start in range(0, len(rows), size))


def _cells(vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Returns the centres of a few rounds of k-means, and each row's cell."""
    count = math.isqrt(len(vectors))
    centres = vectors[np.random.default_rng(0).permutation(len(vectors))[:count]]
    for _ in range(4):
        cell_of = np.concatenate([(part @ centres.T).argmax(axis=1) for part in in_parts(vectors)])
        centres = unit(np.stack([vectors[cell_of == cell].sum(axis=0) for cell in range(count)]))
    return centres, cell_of


def _searches(vectors: np.ndarray, count: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yields rows, and the rows to search for them: all, or in a large set those of the nearest cells."""
    every_row = np.arange(len(vectors))
    if len(vectors) <= _MOST_SEARCHED_WHOLE:
        yield every_row, every_row
        return
    centres, cell_of = _cells(vectors)
    for cell in np.unique(cell_of):
        near = np.flatnonzero(np.isin(cell_of, [cell, *np.argsort(-centres @ centres[cell])[:_CELLS_SEARCHED]]))
        yield np.flatnonzero(cell_of == cell), near if len(near) > count else every_row


def nearest(embeddings: np.ndarray, count: int) -> Neighbours:
    vectors = unit(embeddings)
    count = min(count, len(vectors) - 1)
    found = Neighbours(np.zeros((len(vectors), count), int), np.zeros((len(vectors), count), np.float32))
    for asking, searched in _searches(vectors, count):
        others = vectors[searched]
        for rows in in_parts(asking):
            distances = -vectors[rows] @ others.T
            distances[np.arange(len(rows)), searched.searchsorted(rows)] = np.inf
            best = np.argpartition(distances, count, axis=1)[:, :count]
            best = np.take_along_axis(best, np.take_along_axis(distances, best, axis=1).argsort(axis=1), axis=1)
            found.rows[rows] = searched[best]
            found.cosines[rows] = -np.take_along_axis(distances, best, axis=1)
    return found
