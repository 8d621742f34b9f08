"""The grey levels or colours of a mask become the ids of its classes."""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np

from my_datasets.arguments import levels_as_text
from my_datasets.errors import first_few
from my_datasets.example.columns import MaskValue
from my_datasets.example.fields import Content
from my_datasets.example.resample import moved_array
from my_datasets.example.transform import Transform
from my_datasets.photos import decode, formats
from my_datasets.photos.limits import BadPhoto

_WEIGHTS = np.array([1 << 32, 1 << 16, 1])


def _in_three_channels(pixels: np.ndarray) -> np.ndarray:
    if pixels.shape[2] in (2, 4):
        colours = pixels[..., :-1]
        alpha = pixels[..., -1:]
        is_in_alpha = (colours == colours[0, 0]).all() and (alpha != alpha[0, 0]).any()
        pixels = alpha if is_in_alpha else colours
    if pixels.dtype not in (np.uint8, np.uint16):  # numpy 2.0 refuses a whole bound that the dtype cannot hold.
        pixels = np.nan_to_num(pixels).clip(0.0, 65535.0).round()
    return np.broadcast_to(pixels.astype(np.int32), (*pixels.shape[:2], 3))


def readings(content: Content, cuts: Sequence[Transform] = ()) -> list[np.ndarray]:
    """A picture with a palette has two: its indexes, and its colours."""
    indexes = decode.to_array(content, indexes=True)
    has_palette = isinstance(content, bytes) and formats.open_picture(content).mode in ("P", "PA", "1")
    found = [indexes, decode.to_array(content)] if has_palette else [indexes]
    for cut in cuts:
        found = [moved_array(pixels, cut, nearest=True) for pixels in found]
    return list(map(_in_three_channels, found))


def solid(pixels: np.ndarray, among: np.ndarray, is_noisy: bool) -> np.ndarray:
    """Says which of the pixels that are `among` lie in a flat area of them, and not on an edge."""
    import cv2  # No plain build needs it, and it is slow to import.

    window = np.ones((5, 5) if is_noisy else (3, 3), np.uint8)
    spread = cv2.morphologyEx(pixels.astype(np.uint16), cv2.MORPH_GRADIENT, window).max(axis=2)
    is_inside = cv2.erode(among.astype(np.uint8), window) > 0
    return np.asarray(is_inside & (spread <= (formats.NOISE if is_noisy else 0)))


def as_text(colour: Sequence[int]) -> str:
    return levels_as_text(colour[:1] if len(set(colour)) == 1 else colour)


def counts_of(found: np.ndarray, most: float = math.inf) -> Counter[str]:
    """Counts the pixels of each level or colour. It is empty if there are more than `most` of those."""
    codes = found @ _WEIGHTS
    starts = np.flatnonzero(np.diff(codes, prepend=-1))  # Masks have long runs, so this leaves little to sort.
    _, firsts, inverse = np.unique(codes[starts], return_index=True, return_inverse=True)
    if len(firsts) > most:
        return Counter()
    counts = np.bincount(inverse, np.diff(starts, append=len(codes))).astype(int)
    return Counter(dict(zip(map(as_text, found[starts[firsts]].tolist()), counts.tolist(), strict=True)))


def _exact_classes(pixels: np.ndarray, colours: np.ndarray) -> np.ndarray:
    """Returns the row of `colours` that each pixel has, or -1."""
    codes = pixels @ _WEIGHTS
    known = colours @ _WEIGHTS
    order = np.argsort(known)
    rows = order[np.searchsorted(known[order], codes).clip(max=len(known) - 1)]
    return np.where(known[rows] == codes, rows, -1)


def _nearest_classes(found: np.ndarray, colours: np.ndarray) -> np.ndarray:
    _, firsts, inverse = np.unique(found @ _WEIGHTS, return_index=True, return_inverse=True)
    distinct = found[firsts].astype(np.float64)
    distances = (colours**2).sum(axis=1) - 2 * distinct @ colours.T
    return np.asarray(distances.argmin(axis=1)[inverse])


def to_ids(content: Content, mask_values: Sequence[MaskValue], cuts: Sequence[Transform]) -> tuple[np.ndarray, int]:
    """Returns the ids in one channel, and how many pixels had to take the nearest class."""
    colours = np.array([np.broadcast_to(value.levels, 3) for value in mask_values], np.int64)
    candidates = [(pixels, _exact_classes(pixels, colours)) for pixels in readings(content, cuts)]
    if any(len(value.levels) == 3 for value in mask_values):
        candidates.reverse()
    pixels, rows = min(candidates, key=lambda candidate: int((candidate[1] < 0).sum()))

    is_unknown = rows < 0
    if is_unknown.any():
        rows[is_unknown] = _nearest_classes(pixels[is_unknown], colours)
        is_noisy = formats.is_lossy(content)
        is_far = np.abs(pixels - colours[rows]).max(axis=2) > (formats.NOISE if is_noisy else 0)
        strange = pixels[solid(pixels, is_far, is_noisy)]
        if len(strange):
            text = first_few(value for value, _ in counts_of(strange).most_common(1 if is_noisy else None))
            raise BadPhoto(f"it has an area of the value {text}, which no class has; add it to --mask-classes")

    ids = np.array([value.id for value in mask_values], np.uint16)
    return ids[rows][..., np.newaxis], int(is_unknown.sum())
