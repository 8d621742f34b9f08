"""A few labelled pictures propose classes for the rest. With none, like pictures are laid side by side."""

import functools
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from my_datasets.content.neighbours import in_parts, unit
from my_datasets.content.wrong_labels import KERNEL_SHARPNESS, LINEAR_WEIGHT, RIDGE

_MOST_FITTED = 1200  # With these, 10,000 pictures get their classes within a second.
_ROWS_AT_ONCE = 4096
_LEAST_COSINE = 0.1  # A picture that is further from every labelled one is like none of the classes.
_LARGEST_UNDIVIDED = 6
_ROUNDS = 6


class ProposedLabel(NamedTuple):
    proposed: str
    confidence: float  # From 0 to 1. It ranks the proposals, and is no chance.


def _kernel(rows: np.ndarray, others: np.ndarray) -> np.ndarray:
    cosines = rows @ others.T
    return np.asarray(np.exp(KERNEL_SHARPNESS * (cosines - 1)) + LINEAR_WEIGHT**2 * cosines)


def _in_turns(numbers: np.ndarray) -> np.ndarray:
    """Returns the rows in an order in which the classes take turns, so that any start of it is balanced."""
    shuffled = np.random.default_rng(0).permutation(len(numbers))
    by_class = shuffled[np.argsort(numbers[shuffled], kind="stable")]
    turns = np.arange(len(numbers)) - numbers[by_class].searchsorted(numbers[by_class])
    return by_class[np.argsort(turns, kind="stable")]


def _apart(vectors: np.ndarray) -> np.ndarray:
    """Returns how far each row lies to one side of the border between two clusters."""
    centred = vectors - vectors.mean(axis=0)
    sides = centred @ centred[np.linalg.norm(centred, axis=1).argmax()]
    for _ in range(_ROUNDS):  # These find the widest direction...
        sides = centred @ (centred.T @ sides)
        sides /= np.abs(sides).max() or 1
    for _ in range(_ROUNDS):  # ...and these move the border into the gap.
        if 0 < np.count_nonzero(sides > 0) < len(sides):
            one, other = centred[sides > 0].mean(axis=0), centred[sides <= 0].mean(axis=0)
            sides = (centred - (one + other) / 2) @ (one - other)
    return np.asarray(sides)


class Sorter:
    def __init__(self, embeddings: np.ndarray) -> None:
        self._directions = unit(embeddings).astype(np.float32)
        self._vectors = unit(self._directions - self._directions.mean(axis=0))

    def proposed(self, labels: Mapping[int, str], unlabelled: Sequence[int]) -> dict[int, ProposedLabel]:
        """Fits kernel ridge regression, in which each class weighs the same. The surest row comes first."""
        if not (labels and unlabelled):
            return {}
        names, numbers = np.unique(list(labels.values()), return_inverse=True)
        chosen = _in_turns(numbers)[: max(_MOST_FITTED, len(names))]
        fitted, numbers = np.array(list(labels))[chosen], numbers[chosen]
        sizes = np.bincount(numbers)
        vectors = self._vectors[fitted]
        ridge = np.diag(RIDGE * sizes[numbers] / sizes.mean())
        weights = np.linalg.solve(_kernel(vectors, vectors) + ridge, np.eye(len(names))[numbers]).astype(np.float32)

        found: dict[int, ProposedLabel] = {}
        for rows in in_parts(np.array(unlabelled), _ROWS_AT_ONCE):
            scores = _kernel(self._vectors[rows], vectors) @ weights
            second, best = np.sort(np.pad(scores, [(0, 0), (1, 0)]))[:, -2:].clip(0, 1).T
            confidences = np.sqrt(best * (best - second))
            is_like_one = (self._directions[rows] @ self._directions[fitted].T).max(axis=1) >= _LEAST_COSINE
            proposals = map(ProposedLabel, names[scores.argmax(axis=1)].tolist(), confidences.tolist())
            found |= {
                row: one for row, one, is_like in zip(rows.tolist(), proposals, is_like_one, strict=True) if is_like
            }
        return dict(sorted(found.items(), key=lambda pair: -pair[1].confidence))

    def like(self, row: int) -> np.ndarray:
        """Returns all rows, the most alike first."""
        return np.argsort(-self._directions @ self._directions[row], kind="stable")

    @functools.cached_property
    def side_by_side(self) -> np.ndarray:
        """This is an order of all rows in which like ones lie together. It halves them again and again."""
        ordered = []
        waiting = [np.arange(len(self._vectors))]
        while waiting:
            rows = waiting.pop()
            sides = _apart(self._vectors[rows])
            halves = rows[sides > 0], rows[sides <= 0]
            if len(rows) > _LARGEST_UNDIVIDED and all(map(len, halves)):
                waiting += halves
            else:
                ordered.append(rows[np.argsort(sides, kind="stable")])
        return np.concatenate(ordered)
