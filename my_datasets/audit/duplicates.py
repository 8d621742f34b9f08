"""Exact and near duplicates, with no loop over all pairs.

A perceptual hash is cut into four bands. Two pictures are compared only if a band agrees in all bits or all but one,
which finds every pair within 7 of the 64 bits. Their tiny copies then decide.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
from scipy import fft, sparse

from my_datasets.audit.measuring import Photo

_BANDS, _BAND_BITS = 4, 16
_NEIGHBOURS = 6  # On each side, by brightness. This bounds the work where thousands of pictures share a band.
_MOST_HASH_BITS = 14
_MOST_MEAN_DIFFERENCE, _MOST_LOCAL_DIFFERENCE, _MOST_UNEXPLAINED = 8, 40, 0.2


def _hashes(grey: np.ndarray) -> np.ndarray:
    spectrum = fft.dctn(grey, axes=(1, 2))[:, :8, :8].reshape(len(grey), 64)
    # The margin keeps the bits steady in drawings, many of whose coefficients are zero but for noise.
    bits = spectrum > np.median(spectrum, axis=1, keepdims=True) + 0.005 * np.abs(spectrum[:, 1:]).max(
        axis=1, keepdims=True
    )
    return np.packbits(bits.reshape(-1, 16, 4).transpose(0, 2, 1).reshape(-1, 64), axis=1).view(np.uint64).ravel()


def _candidates(hashes: np.ndarray, brightness: np.ndarray) -> Iterator[np.ndarray]:
    """Pairs of indexes as two rows, a probe at a time."""
    everyone = np.arange(len(hashes))
    for band in range(_BANDS):
        bands = (hashes >> np.uint64(band * _BAND_BITS)).astype(np.uint16).astype(np.int64)
        order = np.argsort(bands * 256 + brightness)
        keys = (bands * 256 + brightness)[order]
        for flipped in (0, *(1 << bit for bit in range(_BAND_BITS))):
            wanted = bands ^ flipped
            middle = np.searchsorted(keys, wanted * 256 + brightness)
            others = order[np.clip(middle + np.arange(-_NEIGHBOURS, _NEIGHBOURS + 1)[:, None], 0, len(keys) - 1)]
            close = (bands[others] == wanted) & (np.bitwise_count(hashes[others] ^ hashes) <= _MOST_HASH_BITS)
            yield np.stack([np.broadcast_to(everyone, others.shape)[close], others[close]])


def _look_alike(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    one = first.reshape(len(first), -1, 3).astype(np.float32)
    signed = one - second.reshape(one.shape)
    difference = np.abs(signed)
    alike: np.ndarray = (
        (difference.mean(axis=(1, 2)) <= _MOST_MEAN_DIFFERENCE)
        & (difference.max(axis=(1, 2)) <= _MOST_LOCAL_DIFFERENCE)
        # Two dull pictures differ little in levels, so the difference must be small beside their own contrast too.
        & (signed.mean(axis=2).std(axis=1) <= _MOST_UNEXPLAINED * one.mean(axis=2).std(axis=1))
    )
    return alike


def _near_groups(signatures: np.ndarray, examples: np.ndarray) -> np.ndarray:
    """A group number for each signature."""
    grey = signatures.mean(axis=3, dtype=np.float32)
    hashes, brightness = _hashes(grey), grey.mean(axis=(1, 2)).astype(np.float64)
    groups = np.arange(len(signatures))
    for pairs in _candidates(hashes, brightness):
        # The two sides of a pair are often meant to look alike.
        open_question = (groups[pairs[0]] != groups[pairs[1]]) & (examples[pairs[0]] != examples[pairs[1]])
        pairs = pairs[:, open_question & (np.abs(brightness[pairs[0]] - brightness[pairs[1]]) <= _MOST_MEAN_DIFFERENCE)]
        if pairs.size:
            parts = np.array_split(pairs, pairs.shape[1] // 20_000 + 1, axis=1)
            links = groups[pairs[:, np.concatenate([_look_alike(*signatures[part]) for part in parts])]]
            graph = sparse.coo_array((np.ones(links.shape[1], bool), tuple(links)), shape=(len(groups), len(groups)))
            groups = sparse.csgraph.connected_components(graph, directed=False)[1][groups]
    return groups


def find_duplicates(photos: Sequence[Photo], signatures: np.ndarray) -> list[list[int]]:
    """Groups of indexes whose pictures are the same, or are resized or recompressed copies of one another."""
    identical = defaultdict(list)
    for index, photo in enumerate(photos):
        identical[photo.digest].append(index)
    distinct = [group[0] for group in identical.values() if not photos[group[0]].is_blank]
    merged: dict[int, list[int]] = defaultdict(list)
    if distinct:
        numbers = _near_groups(signatures[distinct], np.array([photos[index].example for index in distinct]))
        for index, number in zip(distinct, numbers.tolist(), strict=True):
            merged[number] += identical.pop(photos[index].digest)
    return [sorted(group) for group in (*merged.values(), *identical.values()) if len(group) > 1]
