"""Near copies: resized, recompressed, mirrored, slightly cropped, brightened or grey. No loop goes over all pairs.

A k-d tree over the broadest waves of the signatures gives each picture a few candidates, and `likeness` decides.
"""

import hashlib
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from my_datasets.parallel import ordered_map
from my_datasets.photos import likeness
from my_datasets.photos.signatures import SIDE, grey_of, sampling

VERDICTS = np.dtype([("pair", "u8"), ("are_copies", "?")])  # In the order of the pairs' hashes.

_WAVES, _NEIGHBOURS, _MOST_DISTANCE = 5, 3, 0.42
_VIEWS = ((0.025, 0.025), (0, 0), (0.05, 0.05), (0, 0.05), (0.05, 0))  # What a copy may lack at its two ends.
_LEAST_CONTRAST = 1.5  # In levels. Flatter pictures match only by their bytes.
_PAIRS_A_TASK = 128
_ODD_NUMBER = np.uint64(0x9E3779B97F4A7C15)  # It keeps the hash of a pair from being that of the reverse pair.


def _in_parts(signatures: np.ndarray, rows: np.ndarray) -> Iterator[np.ndarray]:
    """Their grey pictures, which take four times the memory."""
    return (grey_of(signatures[part]) for part in np.array_split(rows, len(rows) // 2000 + 1))


def _describe(signatures: np.ndarray, rows: np.ndarray, cut: tuple[float, float] = (0, 0)) -> np.ndarray:
    """The broadest waves of the picture, whatever its brightness and contrast."""
    places = (np.arange(SIDE) + 0.5) / SIDE
    waves = np.cos(np.pi * np.arange(_WAVES)[:, None] * places) * (1 + 0.2 * np.arange(_WAVES)[:, None])
    axis = (waves @ sampling(np.array([1 - sum(cut)]), np.array([(cut[0] - cut[1]) / 2]))[0]).astype(np.float32)
    spectra = np.concatenate([axis @ part @ axis.T for part in _in_parts(signatures, rows)])
    spectra[:, 0, 0] = 0
    described: np.ndarray = spectra / (np.linalg.norm(spectra, axis=(1, 2), keepdims=True) + 1e-9)
    return described


def _close_pairs(tree: Any, views: Sequence[np.ndarray], rows: np.ndarray) -> np.ndarray:
    """Each of the rows, which `views` describe, with those that lie close to it. A pair is one number."""

    def search(wanted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        found = tree.query(wanted, _NEIGHBOURS + 1, eps=2, distance_upper_bound=3 * _MOST_DISTANCE, workers=-1)
        return found[0], found[1]

    def pairs(own: np.ndarray, distances: np.ndarray, nearest: np.ndarray) -> np.ndarray:
        is_close = (distances <= _MOST_DISTANCE) & (nearest != own[:, None])
        ones = np.broadcast_to(own[:, None], nearest.shape)[is_close]
        others = nearest[is_close]
        return np.asarray(np.minimum(ones, others) * tree.n + np.maximum(ones, others))

    middle, *further_views = views
    distances, nearest = search(middle)
    found = [pairs(rows, distances, nearest)]
    gaps = np.where(nearest == rows[:, None], np.inf, distances).min(axis=1)
    for view in further_views:
        # A search that finds nothing close takes the longest. Among so many dimensions, a step away from the middle
        # view hardly ever leads towards a neighbour by more than half its length.
        is_promising = gaps <= _MOST_DISTANCE + np.linalg.norm(view - middle, axis=1) / 2
        found.append(pairs(rows[is_promising], *search(view[is_promising])))
    return np.unique(np.concatenate(found))


def _candidates(signatures: np.ndarray, rows: np.ndarray) -> Iterator[tuple[np.ndarray, bool]]:
    """Two rows of indexes, each column a pair that may be copies, and whether those are mirrored."""
    from scipy import spatial

    count = len(rows)
    tree = spatial.KDTree(_describe(signatures, rows).reshape(count, -1))
    order = tree.indices  # Neighbours are looked for one after another, which stays within the processor's cache.
    views = [_describe(signatures, rows[order], view) for view in _VIEWS]
    for is_mirrored in (False, True):
        signs = np.power(-1 if is_mirrored else 1, np.arange(_WAVES)).astype(np.float32)
        found = _close_pairs(tree, [(view * signs).reshape(count, -1) for view in views], order)
        yield rows[np.stack(np.divmod(found, count))], is_mirrored


class NearCopies:
    """Which pictures are copies of which. Two with the same number in `examples` are not compared."""

    def __init__(
        self, signatures: np.ndarray, examples: np.ndarray | None = None, known: np.ndarray | None = None
    ) -> None:
        """`known` are the `verdicts` of an earlier search, whose pairs are not compared again."""
        from scipy import sparse

        self._signatures = signatures
        self._known = np.zeros(0, VERDICTS) if known is None else known
        self._known_pairs = np.ascontiguousarray(self._known["pair"])
        self._verdicts: list[np.ndarray] = []
        hashes = b"".join(hashlib.sha256(signature).digest()[:8] for signature in signatures)
        self._hashes = np.frombuffer(hashes, np.uint64)
        # Which of two pictures is laid over the other goes by their content, so that their order changes nothing.
        self._digests = np.fromiter(map(zlib.crc32, signatures), np.uint32, len(signatures))
        ends = self._links(examples)
        shape = (len(signatures), len(signatures))
        graph = sparse.coo_array((np.ones(ends.shape[1], bool), tuple(ends)), shape=shape)
        self._graph = (graph + graph.T).tocsr()

    def _are_copies(self, pairs: np.ndarray, is_mirrored: bool) -> np.ndarray:
        verdicts = np.zeros(pairs.shape[1], VERDICTS)
        verdicts["pair"] = self._hashes[pairs[0]] * _ODD_NUMBER + self._hashes[pairs[1]] + np.uint64(is_mirrored)
        is_new = np.ones(len(verdicts), bool)
        if len(self._known):
            nearest = self._known[np.minimum(self._known_pairs.searchsorted(verdicts["pair"]), len(self._known) - 1)]
            is_new = nearest["pair"] != verdicts["pair"]
            verdicts["are_copies"] = nearest["are_copies"]

        def compare(columns: np.ndarray) -> np.ndarray:
            first, second = self._signatures[pairs[:, columns]]
            return likeness.are_copies(first, second, is_mirrored)

        new = np.flatnonzero(is_new)
        tasks = [new[start : start + _PAIRS_A_TASK] for start in range(0, len(new), _PAIRS_A_TASK)]
        results = ordered_map(compare, tasks, len, most=1) if len(tasks) > 1 else map(compare, tasks)
        for columns, result in zip(tasks, results, strict=True):
            verdicts["are_copies"][columns] = result
        self._verdicts.append(verdicts)
        return np.asarray(verdicts["are_copies"])

    def _links(self, examples: np.ndarray | None) -> np.ndarray:
        """Two rows of indexes: each column is a pair of copies."""
        everyone = np.arange(len(self._signatures))
        contrasts = np.concatenate([part.std(axis=(1, 2)) for part in _in_parts(self._signatures, everyone)])
        usable = np.flatnonzero(contrasts >= _LEAST_CONTRAST)
        usable = usable[np.argsort(self._digests[usable], kind="stable")]

        links = [np.zeros((2, 0), int)]
        for pairs, is_mirrored in _candidates(self._signatures, usable) if len(usable) > 1 else ():
            if examples is not None:
                pairs = pairs[:, examples[pairs[0]] != examples[pairs[1]]]
            links.append(pairs[:, self._are_copies(pairs, is_mirrored)])
        return np.concatenate(links, axis=1)

    def verdicts(self) -> np.ndarray:
        found = np.concatenate([np.zeros(0, VERDICTS), *self._verdicts])
        return np.asarray(found[np.unique(found["pair"], return_index=True)[1]])

    def groups(self) -> np.ndarray:
        """A number for each picture, shared along any chain of copies. The ends of a chain need not be alike."""
        from scipy import sparse

        numbers: np.ndarray = sparse.csgraph.connected_components(self._graph, directed=False)[1]
        return numbers

    def originals(self, best_first: Iterable[int]) -> list[int]:
        """For each picture, the one to keep in its place: itself, or a better one of which it is a direct copy."""
        chains = self.groups().tolist()
        waiting = defaultdict(list)
        for row in reversed(list(best_first)):
            waiting[chains[row]].append(row)

        # Chains do not meet, so the best that is left of each is dealt with at once.
        kept: dict[int, int] = {}
        queues = list(waiting.values())
        while queues:
            for row, copies in self._copies_of([queue.pop() for queue in queues], kept).items():
                for member in (row, *copies):
                    kept.setdefault(member, row)
            for queue in queues:
                while queue and queue[-1] in kept:
                    queue.pop()
            queues = list(filter(None, queues))
        return [kept[row] for row in range(len(self._signatures))]

    def _neighbours(self, rows: Iterable[int]) -> set[int]:
        starts = self._graph.indptr
        linked = self._graph.indices
        return {other for row in rows for other in linked[starts[row] : starts[row + 1]].tolist()}

    def _copies_of(self, rows: Sequence[int], settled: Mapping[int, int]) -> dict[int, set[int]]:
        """A picture is linked to only its nearest few copies, so their neighbours are compared with it too."""
        copies = {row: self._neighbours([row]) for row in rows}
        compared = {row: {row, *own} for row, own in copies.items() if own}
        latest: Mapping[int, Iterable[int]] = {row: copies[row] for row in compared}
        while latest:
            pairs = []
            for row, own in latest.items():
                untried = [other for other in self._neighbours(own) - compared[row] if other not in settled]
                compared[row].update(untried)
                pairs += [(row, other) for other in untried]
            confirmed = defaultdict(list)
            for row, other in self._confirmed(np.array(pairs, int).reshape(-1, 2).T).T.tolist():
                confirmed[row].append(other)
                copies[row].add(other)
            latest = confirmed
        return copies

    def _confirmed(self, pairs: np.ndarray) -> np.ndarray:
        in_order = np.where(self._digests[pairs[0]] <= self._digests[pairs[1]], pairs, pairs[::-1])
        are_copies = self._are_copies(in_order, False).copy()
        are_copies[~are_copies] = self._are_copies(in_order[:, ~are_copies], True)
        return pairs[:, are_copies]
