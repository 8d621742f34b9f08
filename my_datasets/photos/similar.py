"""Near copies: resized, recompressed, mirrored, slightly cropped, brightened or grey. No loop goes over all pairs.

A k-d tree over small thumbnails gives each picture a few candidates. Each candidate is then laid over it, by a scale
and a shift along each axis, and is a copy only if its fine detail agrees as well.
"""

import functools
import zlib
from collections.abc import Iterable, Iterator

import numpy as np
from PIL import Image

from my_datasets.example.fields import Content
from my_datasets.example.resampling import turned_image
from my_datasets.parallel import ordered_map
from my_datasets.photos import decode, encode, values

_SIDE, _COLOUR_SIDE = 32, 4
SIGNATURE_BYTES = _SIDE**2 + 2 * _COLOUR_SIDE**2

DECODED_SIDE = 160  # A build and the report must decode alike to find the same copies.
_WAVES, _NEIGHBOURS, _MOST_DISTANCE = 5, 3, 0.42
_VIEWS = ((0, 0), (0.025, 0.025), (0.05, 0.05), (0, 0.05), (0.05, 0))  # What a copy may lack at its two ends.
_STEPS_A_PIXEL = 128  # How finely one picture is placed over another.
_MOST_SCALING, _MOST_SHIFT = 0.13, 0.045
_MOST_UNEXPLAINED, _MOST_FINE_UNEXPLAINED, _MOST_LOCAL, _MOST_TINT = 0.2, 0.42, 1.0, 2.3
_LEAST_CONTRAST = 1.5  # In levels. Flatter pictures match only by their bytes.


def signature(picture: Image.Image) -> np.ndarray:
    """A tiny copy of an RGB picture: its brightness, then its two colour differences."""
    small = picture.resize((_SIDE, _SIDE), Image.Resampling.BILINEAR, reducing_gap=3).convert("YCbCr")
    colours = np.asarray(small.reduce(_SIDE // _COLOUR_SIDE))[..., 1:]
    return np.concatenate([np.asarray(small)[..., 0].ravel(), colours.ravel()])


def signature_of(content: Content) -> np.ndarray:
    header = decode.header(content)
    if isinstance(content, bytes) and not header.is_deep:
        picture = decode.small_picture(content, DECODED_SIDE, strict=True)
    else:
        pixels = np.nan_to_num(decode.to_array(content), posinf=0, neginf=0)[..., :3]
        ends = values.full_range(pixels) if header.is_deep else (0, 255)
        picture = encode.as_picture(values.to_levels(pixels, ends)).convert("RGB")
    return signature(turned_image(picture, header.orientation))


def _grey(signatures: np.ndarray) -> np.ndarray:
    return signatures[:, : _SIDE**2].reshape(-1, _SIDE, _SIDE).astype(np.float32)


def _colours(signatures: np.ndarray) -> np.ndarray:
    return signatures[..., _SIDE**2 :].reshape(-1, _COLOUR_SIDE, _COLOUR_SIDE, 2).astype(np.float32) - 128


def is_colour(one: np.ndarray) -> bool:
    return bool(np.abs(_colours(one)).max() > 1.5)


@functools.cache
def _cubic_weights() -> np.ndarray:
    """A row for each step along an axis: the weights of the pixels that interpolate there."""
    places = np.arange((_SIDE - 1) * _STEPS_A_PIXEL + 1) / _STEPS_A_PIXEL
    apart = np.minimum(np.abs(places[:, None] - np.arange(_SIDE)), 2)
    weights = np.where(apart < 1, (1.5 * apart - 2.5) * apart**2 + 1, ((2.5 - 0.5 * apart) * apart - 4) * apart + 2)
    normalised: np.ndarray = weights / weights.sum(axis=1, keepdims=True)
    return normalised.astype(np.float32)


def _sampling(scale: np.ndarray, shift: np.ndarray) -> np.ndarray:
    """For each scale and shift, the matrix that resamples one axis about its middle."""
    middle = (_SIDE - 1) / 2
    places = np.clip((np.arange(_SIDE) - middle) * scale[:, None] + shift[:, None] * _SIDE + middle, 0, _SIDE - 1)
    return _cubic_weights().take(np.rint(places * _STEPS_A_PIXEL).astype(int), axis=0)


def _describe(signatures: np.ndarray, cut: tuple[float, float] = (0, 0)) -> np.ndarray:
    """The broadest waves of the picture, whatever its brightness and contrast."""
    places = (np.arange(_SIDE) + 0.5) / _SIDE
    waves = np.cos(np.pi * np.arange(_WAVES)[:, None] * places) * (1 + 0.2 * np.arange(_WAVES)[:, None])
    axis = (waves @ _sampling(np.array([1 - sum(cut)]), np.array([(cut[0] - cut[1]) / 2]))[0]).astype(np.float32)
    parts = np.array_split(signatures, len(signatures) // 10_000 + 1)
    spectra = np.concatenate([axis @ _grey(part) @ axis.T for part in parts])
    spectra[:, 0, 0] = 0
    described: np.ndarray = spectra / (np.linalg.norm(spectra, axis=(1, 2), keepdims=True) + 1e-9)
    return described


def _candidates(signatures: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray, bool]]:
    """Rows, the rows that may be copies of them, and whether those are mirrored."""
    from scipy import spatial

    count = len(signatures)
    tree = spatial.KDTree(_describe(signatures).reshape(count, -1))
    everyone = np.arange(count)
    for is_mirrored in (False, True):
        found = []
        for view in _VIEWS:
            wanted = _describe(signatures, view) * (-1.0 if is_mirrored else 1.0) ** np.arange(_WAVES)
            _, nearest = tree.query(
                wanted.reshape(count, -1), _NEIGHBOURS + 1, eps=2, distance_upper_bound=3 * _MOST_DISTANCE, workers=-1
            )
            rows = np.repeat(everyone, _NEIGHBOURS + 1)
            others = nearest.ravel()
            rows = rows[others < count]
            others = others[others < count]
            close = np.linalg.norm(wanted.reshape(count, -1)[rows] - tree.data[others], axis=1) <= _MOST_DISTANCE
            found.append((np.minimum(rows, others) * count + np.maximum(rows, others))[close & (rows != others)])
        pairs = np.unique(np.concatenate(found))
        for part in np.array_split(pairs, len(pairs) // 200 + 1):
            yield part // count, part % count, is_mirrored


@functools.cache
def _blur() -> np.ndarray:
    weights = np.exp(-((np.arange(_SIDE)[:, None] - np.arange(_SIDE)) ** 2) / (2 * 1.5**2))
    weights[weights < 1e-9] = 0  # Products with denormal floats are many times slower.
    return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)


def _inner(pictures: np.ndarray) -> np.ndarray:
    """Without the border, which a crop may have taken, and without the mean."""
    inner = pictures[:, 3:-3, 3:-3].reshape(len(pictures), -1)
    centred: np.ndarray = inner - inner.mean(axis=1, keepdims=True)
    return centred


def _solve(terms: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Least squares for each pair: `terms` is pairs x terms x pixels."""
    square = (terms @ terms.transpose(0, 2, 1)).astype(np.float64)
    square += 1e-6 * square * np.eye(terms.shape[1]) + 1e-6 * np.eye(terms.shape[1])
    return np.linalg.solve(square, terms @ wanted[:, :, None])[:, :, 0].astype(np.float32)


def _laid_over(moving: np.ndarray, fixed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`moving`, scaled and shifted onto `fixed`; and whether a small crop explains the move."""
    centres = np.arange(_SIDE, dtype=np.float32) - (_SIDE - 1) / 2
    move = np.zeros((len(moving), 4), np.float32)
    moved = moving
    for _ in range(5):
        down, across = np.gradient(moved, axis=(1, 2))
        terms = [down * centres[:, None], across * centres, down * _SIDE, across * _SIDE, moved]
        steps = _solve(np.stack(list(map(_inner, terms)), axis=1), _inner(fixed))
        move = np.clip(move + steps[:, :4] / np.maximum(steps[:, 4:], 0.3), -0.2, 0.2)
        moved = (
            _sampling(1 + move[:, 0], move[:, 2]) @ moving @ _sampling(1 + move[:, 1], move[:, 3]).transpose(0, 2, 1)
        )
    is_small = np.abs(move) <= [_MOST_SCALING, _MOST_SCALING, _MOST_SHIFT, _MOST_SHIFT]
    return moved, np.asarray(is_small.all(axis=1))


def _tint_apart(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """How far the colours differ, beyond what brightening does to them all and a crop does to strong ones."""
    one = one.reshape(len(one), -1)
    other = other.reshape(len(other), -1)
    gain = np.clip((one * other).sum(axis=1) / ((one * one).sum(axis=1) + 1e-3), 0.75, 1.3)
    apart: np.ndarray = np.abs(other - gain[:, None] * one).mean(axis=1) - 0.1 * np.abs(one).mean(axis=1)
    return apart


def _are_copies(first: np.ndarray, second: np.ndarray, is_mirrored: bool) -> np.ndarray:
    step = -1 if is_mirrored else 1
    fixed = _grey(second)[:, :, ::step]
    moved, is_near = _laid_over(_grey(first), fixed)
    # A curve, since brightening clips the highlights.
    levels = (moved - moved.mean(axis=(1, 2), keepdims=True)) / (moved.std(axis=(1, 2), keepdims=True) + 1e-3)
    powers = np.stack([levels, levels * levels, levels * levels * levels], axis=1)  # `** 3` is far slower.
    curve = _solve(np.stack([_inner(powers[:, power]) for power in range(3)], axis=1), _inner(fixed))
    rest = fixed - (powers * curve[:, :, None, None]).sum(axis=1)
    contrast = _inner(fixed).std(axis=1)
    gain = curve[:, 0] / (moved.std(axis=(1, 2)) + 1e-3)
    fine, fine_rest = (_inner(one - _blur() @ one @ _blur().T).std(axis=1) for one in (fixed, rest))
    one = _colours(first)
    other = _colours(second)[:, :, ::step]
    has_grey = np.minimum(*(np.abs(tints).max(axis=(1, 2, 3)) for tints in (one, other))) <= 1.5
    are_copies: np.ndarray = (
        is_near
        & (np.abs(np.log(np.maximum(gain, 1e-3))) < 0.6)
        & (_inner(rest).std(axis=1) <= _MOST_UNEXPLAINED * contrast)
        & (np.abs(_inner(rest)).max(axis=1) <= _MOST_LOCAL * contrast)
        & (fine_rest <= _MOST_FINE_UNEXPLAINED * fine)
        & (has_grey | (_tint_apart(one, other) <= _MOST_TINT))
    )
    return are_copies


def _links(signatures: np.ndarray, digests: np.ndarray, examples: np.ndarray | None) -> np.ndarray:
    """Two rows of indexes: each column is a pair of copies."""
    parts = np.array_split(signatures, len(signatures) // 10_000 + 1)
    contrasts = np.concatenate([_grey(part).std(axis=(1, 2)) for part in parts])
    usable = np.flatnonzero(contrasts >= _LEAST_CONTRAST)
    usable = usable[np.argsort(digests[usable], kind="stable")]

    def links_among(candidates: tuple[np.ndarray, np.ndarray, bool]) -> np.ndarray:
        rows, others, is_mirrored = candidates
        pairs: np.ndarray = usable[np.stack([rows, others])]
        if examples is not None:
            pairs = pairs[:, examples[pairs[0]] != examples[pairs[1]]]
        if not pairs.size:
            return pairs
        return pairs[:, _are_copies(signatures[pairs[0]], signatures[pairs[1]], is_mirrored)]

    candidates = _candidates(signatures[usable]) if len(usable) > 1 else ()
    found = ordered_map(links_among, candidates, len, most=1)
    return np.concatenate([np.zeros((2, 0), int), *found], axis=1)


class NearCopies:
    """Which pictures are copies of which. Two with the same number in `examples` are not compared."""

    def __init__(self, signatures: np.ndarray, examples: np.ndarray | None = None) -> None:
        from scipy import sparse

        self._signatures = signatures
        # Which of two pictures is laid over the other goes by their content, so that their order changes nothing.
        self._digests = np.fromiter(map(zlib.crc32, signatures), np.uint32, len(signatures))
        ends = _links(signatures, self._digests, examples)
        shape = (len(signatures), len(signatures))
        graph = sparse.coo_array((np.ones(ends.shape[1], bool), tuple(ends)), shape=shape)
        self._graph = (graph + graph.T).tocsr()

    def groups(self) -> np.ndarray:
        """A number for each picture, shared along any chain of copies. The ends of a chain need not be alike."""
        from scipy import sparse

        numbers: np.ndarray = sparse.csgraph.connected_components(self._graph, directed=False)[1]
        return numbers

    def originals(self, best_first: Iterable[int]) -> list[int]:
        """For each picture, the one to keep in its place: itself, or a better one of which it is a direct copy."""
        kept: dict[int, int] = {}
        for row in best_first:
            if row not in kept:
                for member in (row, *self._copies_of(row)):
                    kept.setdefault(member, row)
        return [kept[row] for row in range(len(self._signatures))]

    def _neighbours(self, rows: Iterable[int]) -> set[int]:
        starts = self._graph.indptr
        linked = self._graph.indices
        return {other for row in rows for other in linked[starts[row] : starts[row + 1]].tolist()}

    def _copies_of(self, row: int) -> set[int]:
        """A picture is linked to only its nearest few copies, so their neighbours are compared with it too."""
        copies = self._neighbours([row])
        compared = {row, *copies}
        untried = self._neighbours(copies) - compared
        while untried:
            compared |= untried
            confirmed = self._confirmed(row, np.array(sorted(untried)))
            copies.update(confirmed)
            untried = self._neighbours(confirmed) - compared
        return copies

    def _confirmed(self, row: int, others: np.ndarray) -> list[int]:
        is_first = self._digests[row] <= self._digests[others]
        first = self._signatures[np.where(is_first, row, others)]
        second = self._signatures[np.where(is_first, others, row)]
        are_copies = _are_copies(first, second, False) | _are_copies(first, second, True)
        return list(others[are_copies].tolist())
