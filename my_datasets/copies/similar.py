"""Near copies may be resized, recompressed, mirrored, slightly cropped, brightened or grey.

No loop goes over all pairs.

A k-d tree over the broadest waves of the signatures gives each picture a few candidates, and their `likeness` decides.
"""

import hashlib
import itertools
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from my_datasets.copies import likeness
from my_datasets.copies.signatures import SIDE, grey_of, sampling
from my_datasets.parallel import ordered_map

_WAVES, _NEIGHBOURS, _MOST_DISTANCE = 5, 3, 0.42
_VIEWS = ((0.025, 0.025), (0, 0), (0.05, 0.05), (0, 0.05), (0.05, 0))  # What a copy may lack at its two ends.
_LEAST_CONTRAST = 1.5  # In levels. Flatter pictures match only by their bytes.
_PICTURES_A_PAIR, _LEAST_ROUND = 8, 256  # A round compares a pair for every eighth picture.
VERDICTS = np.dtype([("pair", "u8"), ("are_copies", "?")])  # In the order of the pairs' hashes.

_PAIRS_A_TASK = 128
_ODD_NUMBER = np.uint64(0x9E3779B97F4A7C15)  # It keeps the hash of a pair from being that of the reverse pair.


def _merged(verdicts: list[np.ndarray]) -> np.ndarray:
    found = np.concatenate([np.zeros(0, VERDICTS), *verdicts])
    return np.asarray(found[np.unique(found["pair"], return_index=True)[1]])


class _Judge:
    """It compares pairs on all cores, and never twice. A verdict goes by the pair's contents."""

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


def _in_parts(signatures: np.ndarray, rows: np.ndarray) -> Iterator[np.ndarray]:
    """Yields the signatures' grey pictures in parts, since those take four times the memory."""
    return (grey_of(signatures[part]) for part in np.array_split(rows, len(rows) // 2000 + 1))


def _describe(signatures: np.ndarray, rows: np.ndarray, cut: tuple[float, float] = (0, 0)) -> np.ndarray:
    """Returns the broadest waves of the picture, whatever its brightness and contrast."""
    places = (np.arange(SIDE) + 0.5) / SIDE
    waves = np.cos(np.pi * np.arange(_WAVES)[:, None] * places) * (1 + 0.2 * np.arange(_WAVES)[:, None])
    axis = (waves @ sampling(np.array([1 - sum(cut)]), np.array([(cut[0] - cut[1]) / 2]))[0]).astype(np.float32)
    spectra = np.concatenate([axis @ part @ axis.T for part in _in_parts(signatures, rows)])
    spectra[:, 0, 0] = 0
    described: np.ndarray = spectra / (np.linalg.norm(spectra, axis=(1, 2), keepdims=True) + 1e-9)
    return described


def _close_pairs(tree: Any, views: Sequence[np.ndarray], rows: np.ndarray) -> np.ndarray:
    """Returns each of the rows, which `views` describe, with those that lie close to it, closest first.

    A pair is one number.
    """

    def search(wanted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        found = tree.query(wanted, _NEIGHBOURS + 1, eps=2, distance_upper_bound=3 * _MOST_DISTANCE, workers=-1)
        return found[0], found[1]

    def pairs(own: np.ndarray, distances: np.ndarray, nearest: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        is_close = (distances <= _MOST_DISTANCE) & (nearest != own[:, None])
        ones = np.broadcast_to(own[:, None], nearest.shape)[is_close]
        others = nearest[is_close]
        return np.minimum(ones, others) * tree.n + np.maximum(ones, others), distances[is_close]

    middle, *further_views = views
    distances, nearest = search(middle)
    found = [pairs(rows, distances, nearest)]
    gaps = np.where(nearest == rows[:, None], np.inf, distances).min(axis=1)
    for view in further_views:
        # A search that finds nothing close takes the longest. Among so many dimensions, a step away from the middle
        # view hardly ever leads towards a neighbour by more than half its length.
        is_promising = gaps <= _MOST_DISTANCE + np.linalg.norm(view - middle, axis=1) / 2
        found.append(pairs(rows[is_promising], *search(view[is_promising])))
    numbers, distances = map(np.concatenate, zip(*found, strict=True))
    closest_first = numbers[np.argsort(distances, kind="stable")]
    return np.asarray(closest_first[np.sort(np.unique(closest_first, return_index=True)[1])])


def _candidates(signatures: np.ndarray, rows: np.ndarray) -> dict[bool, np.ndarray]:
    """Returns the pairs that may be copies, by whether they are mirrored, as two rows of indexes, likeliest first."""
    from scipy import spatial

    count = len(rows)
    tree = spatial.KDTree(_describe(signatures, rows).reshape(count, -1))
    order = tree.indices  # Neighbours are looked for one after another, which stays within the processor's cache.
    views = [_describe(signatures, rows[order], view) for view in _VIEWS]
    pairs = {}
    for are_mirrored in (False, True):
        signs = np.power(-1 if are_mirrored else 1, np.arange(_WAVES)).astype(np.float32)
        found = _close_pairs(tree, [(view * signs).reshape(count, -1) for view in views], order)
        pairs[are_mirrored] = rows[np.stack(np.divmod(found, count))]
    return pairs


def _graph(pairs: Sequence[np.ndarray], count: int) -> Any:
    from scipy import sparse

    ends = np.concatenate([np.zeros((2, 0), int), *pairs], axis=1)
    graph = sparse.coo_array((np.ones(ends.shape[1], bool), tuple(ends)), shape=(count, count))
    return (graph + graph.T).tocsr()


class NearCopies:
    """It knows which pictures are copies of which. Two with the same number in `examples` are not compared."""

    def __init__(
        self, signatures: np.ndarray, examples: np.ndarray | None = None, verdicts: np.ndarray | None = None
    ) -> None:
        """`verdicts` are those of an earlier search. They save time, and cannot change the result."""
        self._count = len(signatures)
        self._judge = _Judge(signatures, verdicts)
        # Which of two pictures is laid over the other goes by their content, so that their order changes nothing.
        self._digests = np.fromiter(map(zlib.crc32, signatures), np.uint32, self._count)

        contrasts = np.concatenate([part.std(axis=(1, 2)) for part in _in_parts(signatures, np.arange(self._count))])
        usable = np.flatnonzero(contrasts >= _LEAST_CONTRAST)
        usable = usable[np.argsort(self._digests[usable], kind="stable")]
        candidates = _candidates(signatures, usable) if len(usable) > 1 else {}
        if examples is not None:
            for are_mirrored, pairs in candidates.items():
                candidates[are_mirrored] = pairs[:, examples[pairs[0]] != examples[pairs[1]]]

        self._chains = self._chained(candidates)
        self._near = {}  # The candidates within each chain, by whether they are mirrored.
        for are_mirrored, pairs in candidates.items():
            self._near[are_mirrored] = _graph([pairs[:, self._chains[pairs[0]] == self._chains[pairs[1]]]], self._count)

    def _chained(self, candidates: Mapping[bool, np.ndarray]) -> np.ndarray:
        """A pair that other copies have joined already need not be compared, so this goes in rounds."""
        from scipy.sparse import csgraph

        chains = np.arange(self._count)
        links = []
        size = max(self._count // _PICTURES_A_PAIR, _LEAST_ROUND)
        for are_mirrored, pairs in candidates.items():
            while (pairs := pairs[:, chains[pairs[0]] != chains[pairs[1]]]).size:
                tried, pairs = pairs[:, :size], pairs[:, size:]
                links.append(tried[:, self._judge.are_copies(tried, are_mirrored)])
                chains = csgraph.connected_components(_graph(links, self._count), directed=False)[1]
        self._judge.remember()
        return chains

    def verdicts(self) -> np.ndarray:
        return self._judge.verdicts()

    def groups(self) -> np.ndarray:
        """Returns a number for each picture, shared along any chain of copies.

        The ends of a chain need not be alike.
        """
        return self._chains

    def originals(self, best_first: Iterable[int]) -> list[int]:
        """Returns the picture to keep in each one's place: itself, or a better one of which it is a copy."""
        chains = self._chains.tolist()
        waiting = defaultdict(list)
        for row in reversed(list(best_first)):
            waiting[chains[row]].append(row)

        # Chains do not meet, so the best that is left of each is dealt with at once.
        kept: dict[int, int] = {}
        queues = list(waiting.values())
        while queues:
            self._claim_copies([queue.pop() for queue in queues], kept)
            for queue in queues:
                while queue and queue[-1] in kept:
                    queue.pop()
            queues = list(filter(None, queues))
        return [kept[row] for row in range(self._count)]

    def _claim_copies(self, rows: Sequence[int], kept: dict[int, int]) -> None:
        """A picture has only its nearest few as candidates, so the candidates of each copy are compared with it too."""
        kept.update((row, row) for row in rows)
        compared: set[tuple[int, bool]] = set()
        latest = [(row, row, False) for row in rows]
        while latest:
            pairs: dict[bool, list[tuple[int, int]]] = defaultdict(list)
            for row, copy, copy_is_mirrored in latest:
                for other, is_mirrored in self._candidates_of(copy, copy_is_mirrored):
                    if other not in kept and (other, is_mirrored) not in compared:
                        compared.add((other, is_mirrored))
                        pairs[is_mirrored].append((row, other))
            latest = [(*pair, mirrored) for mirrored, own in pairs.items() for pair in self._confirmed(own, mirrored)]
            kept.update((copy, row) for row, copy, _ in latest)

    def _candidates_of(self, row: int, is_mirrored: bool) -> Iterator[tuple[int, bool]]:
        """Yields each candidate, with whether it is the mirror image of this row."""
        for are_mirrored, graph in self._near.items():
            for other in graph.indices[graph.indptr[row] : graph.indptr[row + 1]].tolist():
                yield other, are_mirrored != is_mirrored

    def _confirmed(self, pairs: list[tuple[int, int]], are_mirrored: bool) -> list[tuple[int, int]]:
        ends = np.array(pairs).T
        in_order = np.where(self._digests[ends[0]] <= self._digests[ends[1]], ends, ends[::-1])
        return list(itertools.compress(pairs, self._judge.are_copies(in_order, are_mirrored)))
