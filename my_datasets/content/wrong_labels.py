"""The labels that the other pictures contradict.

Kernel ridge regression scores each picture for each class, as if the picture had been left out. How far such scores
can be trusted, and how many labels are wrong, is fitted to the set itself. That gives each label a chance of being
wrong, and a second fit listens less to the doubtful ones.
"""

from typing import NamedTuple

import numpy as np
from scipy import optimize, special

from my_datasets.content.neighbours import in_parts, unit

_LANDMARKS = 1024
KERNEL_SHARPNESS, LINEAR_WEIGHT, RIDGE = 3, 0.3, 0.3
_FITS = 2
_MOST_CALIBRATED = 4000
_LEAST_CHANCE = 0.4
_LEAST_CLASS = 5  # Fewer pictures do not show what their class looks like.
_ROWS_AT_ONCE = 4096


class Doubt(NamedTuple):
    row: int
    proposed: int
    chance: float


def _features(embeddings: np.ndarray) -> np.ndarray:
    """Their dot products are a Gaussian kernel, exactly in a small set, plus a linear one and a constant."""
    vectors = unit(embeddings)
    vectors = unit(vectors - vectors.mean(axis=0))
    landmarks = vectors[np.random.default_rng(0).permutation(len(vectors))[:_LANDMARKS]]

    def kernel(own: np.ndarray) -> np.ndarray:
        return np.asarray(np.exp(KERNEL_SHARPNESS * (own @ landmarks.T - 1)))

    values, axes = np.linalg.eigh(kernel(landmarks).astype(np.float64))
    whitening = (axes[:, values > 1e-3] / np.sqrt(values[values > 1e-3])).astype(np.float32)
    features = np.ones((len(vectors), whitening.shape[1] + vectors.shape[1] + 1), np.float32)
    for rows in in_parts(np.arange(len(vectors)), _ROWS_AT_ONCE):
        features[rows, :-1] = np.hstack([kernel(vectors[rows]) @ whitening, LINEAR_WEIGHT * vectors[rows]])
    return features


class _Fit:
    """Each class weighs the same, so that a small one is not outvoted."""

    def __init__(self, features: np.ndarray, labels: np.ndarray, trust: np.ndarray) -> None:
        self._features = features
        self._labels = labels
        totals = np.bincount(labels, trust)
        self._weights = (trust * (totals.mean() / np.maximum(totals, 1))[labels]).astype(np.float32)

        moments = RIDGE * np.eye(features.shape[1])
        targets = np.zeros((len(totals), features.shape[1]))
        for rows in in_parts(np.arange(len(labels)), _ROWS_AT_ONCE):
            roots = np.sqrt(self._weights[rows, None])
            weighted = features[rows] * roots
            moments += weighted.T @ weighted
            np.add.at(targets, labels[rows], weighted * roots)
        self._inverse = np.linalg.inv(moments).astype(np.float32)
        self._coefficients = self._inverse @ targets.T.astype(np.float32)

    def scores(self, rows: np.ndarray) -> np.ndarray:
        """Returns what a fit without each row would say of it, in closed form."""
        features = self._features[rows]
        leverage = np.minimum(self._weights[rows] * np.einsum("ij,ij->i", features @ self._inverse, features), 0.999)
        scores = features @ self._coefficients
        scores[np.arange(len(rows)), self._labels[rows]] -= leverage
        return np.asarray(scores / (1 - leverage[:, None]))


def _likelihoods(scores: np.ndarray, labels: np.ndarray, fitted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Returns the chances of seeing each label as the right one, and as a mistake."""
    sharpness = np.exp(fitted[0])
    share_wrong = special.expit(fitted[1])
    own = special.softmax(sharpness * scores.astype(np.float64), axis=1)[np.arange(len(labels)), labels]
    return own * (1 - share_wrong), (1 - own) * share_wrong / (scores.shape[1] - 1)


def _calibrated(scores: np.ndarray, labels: np.ndarray) -> np.ndarray:
    def surprise(fitted: np.ndarray) -> float:
        return float(-np.log(np.add(*_likelihoods(scores, labels, fitted))).mean())

    return np.asarray(optimize.minimize(surprise, [2, -3], method="L-BFGS-B", bounds=[(0, 4.5), (-5, -1)]).x)


def _judged(fit: _Fit, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Returns each label's chance of being wrong, and each picture's likeliest class."""
    sample = np.random.default_rng(0).permutation(len(labels))[:_MOST_CALIBRATED]
    fitted = _calibrated(fit.scores(sample), labels[sample])
    chances = np.zeros(len(labels))
    likeliest = labels.copy()
    for rows in in_parts(np.arange(len(labels)), _ROWS_AT_ONCE):
        scores = fit.scores(rows)
        right, wrong = _likelihoods(scores, labels[rows], fitted)
        chances[rows] = wrong / (right + wrong)
        likeliest[rows] = scores.argmax(axis=1)
    return chances, likeliest


def _are_judged(labels: np.ndarray, likeliest: np.ndarray) -> np.ndarray:
    """Says for each class whether most of it is recognised. If not, a miss says nothing about one label."""
    sizes = np.bincount(labels)
    recognised = np.bincount(labels, labels == likeliest)
    return np.asarray((sizes >= _LEAST_CLASS) & (2 * recognised > sizes))


def doubts(embeddings: np.ndarray, labels: np.ndarray) -> list[Doubt]:
    """Returns the rows whose label is likely wrong, surest first. The labels are numbers from 0, with no gap."""
    if len(np.unique(labels)) < 2:
        return []
    features = _features(embeddings)
    chances = np.zeros(len(labels))
    for _ in range(_FITS):
        chances, likeliest = _judged(_Fit(features, labels, 1 - chances), labels)
        chances *= _are_judged(labels, likeliest)[labels]
    rows = np.flatnonzero((chances > _LEAST_CHANCE) & (likeliest != labels))
    found = map(Doubt, rows.tolist(), likeliest[rows].tolist(), chances[rows].tolist())
    return sorted(found, key=lambda doubt: -doubt.chance)
