"""KID is the unbiased squared MMD between two sets of embeddings, with the kernel (x.y / d + 1)^3."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from my_datasets.content.neighbours import in_parts

LEAST_PICTURES = 20
MOST_PICTURES = 10_000


class Distance(NamedTuple):
    """`kid` is about 0 between two samples of one kind, and may then be negative. `error` is its standard error."""

    kid: float
    error: float


def sampled(embeddings: Iterable[np.ndarray]) -> np.ndarray:
    """Returns them all, or an even sample of `MOST_PICTURES`, so that memory and time are bounded."""
    random = np.random.default_rng(0)
    kept: list[np.ndarray] = []
    for seen, embedding in enumerate(embeddings, 1):
        if seen <= MOST_PICTURES:
            kept.append(embedding)
        elif (place := random.integers(seen)) < MOST_PICTURES:
            kept[place] = embedding
    return np.array(kept, np.float64)


def _kernel(products: np.ndarray, width: int) -> np.ndarray:
    scaled = products / width + 1
    return np.asarray(scaled * scaled * scaled)


def _row_sums(rows: np.ndarray, others: np.ndarray) -> np.ndarray:
    return np.concatenate([_kernel(part @ others.T, rows.shape[1]).sum(axis=1) for part in in_parts(rows)])


def _own_part(own: np.ndarray, others: np.ndarray) -> tuple[float, float]:
    """Returns one side's half of the estimate, and the variance that a jackknife over that side gives."""
    count = len(own)
    within = _row_sums(own, own) - _kernel((own * own).sum(axis=1), own.shape[1])
    across = _row_sums(own, others) / len(others)
    without_each = (within.sum() - 2 * within) / ((count - 1) * (count - 2)) - 2 * (across.sum() - across) / (count - 1)
    return float(within.sum() / (count * (count - 1)) - across.mean()), float((count - 1) * without_each.var())


def between(first: np.ndarray, second: np.ndarray) -> Distance:
    halves, variances = zip(_own_part(first, second), _own_part(second, first), strict=True)
    return Distance(sum(halves), sum(variances) ** 0.5)
