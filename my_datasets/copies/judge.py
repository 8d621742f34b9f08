"""Many pairs of signatures are compared, on all cores and never twice."""

import hashlib

import numpy as np

from my_datasets.copies import likeness
from my_datasets.parallel import ordered_map

VERDICTS = np.dtype([("pair", "u8"), ("are_copies", "?")])  # In the order of the pairs' hashes.

_PAIRS_A_TASK = 128
_ODD_NUMBER = np.uint64(0x9E3779B97F4A7C15)  # It keeps the hash of a pair from being that of the reverse pair.


def _merged(verdicts: list[np.ndarray]) -> np.ndarray:
    found = np.concatenate([np.zeros(0, VERDICTS), *verdicts])
    return np.asarray(found[np.unique(found["pair"], return_index=True)[1]])


class Judge:
    """A verdict goes by the pair's contents, so it holds for another dataset too."""

    def __init__(self, signatures: np.ndarray, known: np.ndarray | None) -> None:
        self._signatures = signatures
        hashes = b"".join(hashlib.sha256(signature).digest()[:8] for signature in signatures)
        self._hashes = np.frombuffer(hashes, np.uint64)
        self._known = np.zeros(0, VERDICTS) if known is None else known
        self._given: list[np.ndarray] = []
        self.remember()

    def remember(self) -> None:
        """From now on, the verdicts given so far are looked up."""
        self._known = _merged([self._known, *self._given])
        self._known_pairs = np.ascontiguousarray(self._known["pair"])

    def verdicts(self) -> np.ndarray:
        """Returns the verdicts that were asked for."""
        return _merged(self._given)

    def are_copies(self, pairs: np.ndarray, are_mirrored: bool) -> np.ndarray:
        """`pairs` is two rows of indexes."""
        verdicts = np.zeros(pairs.shape[1], VERDICTS)
        verdicts["pair"] = self._hashes[pairs[0]] * _ODD_NUMBER + self._hashes[pairs[1]] + np.uint64(are_mirrored)
        new = np.arange(len(verdicts))
        if len(self._known):
            nearest = self._known[np.minimum(self._known_pairs.searchsorted(verdicts["pair"]), len(self._known) - 1)]
            verdicts["are_copies"] = nearest["are_copies"]
            new = np.flatnonzero(nearest["pair"] != verdicts["pair"])

        def compare(columns: np.ndarray) -> np.ndarray:
            first, second = self._signatures[pairs[:, columns]]
            return likeness.are_copies(first, second, are_mirrored)

        tasks = [new[start : start + _PAIRS_A_TASK] for start in range(0, len(new), _PAIRS_A_TASK)]
        results = ordered_map(compare, tasks, len, most=1) if len(tasks) > 1 else map(compare, tasks)
        for columns, result in zip(tasks, results, strict=True):
            verdicts["are_copies"][columns] = result
        self._given.append(verdicts)
        return np.array(verdicts["are_copies"])
