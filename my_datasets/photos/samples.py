"""A few pictures of a column are the evidence for the table of guesses."""

import contextlib
from collections.abc import Sequence
from enum import Enum, auto

import numpy as np
from PIL import Image

from my_datasets.conventions import evidence
from my_datasets.conventions.evidence import Evidence
from my_datasets.conventions.guesses import guess_type
from my_datasets.conventions.names import Hint, names_a_target
from my_datasets.example.columns import PhotoColumn, PictureColumn, Storage
from my_datasets.example.fields import Content
from my_datasets.photos import decode, formats, jpeg
from my_datasets.photos.formats import NOISE
from my_datasets.photos.limits import BadPhoto

_THUMBNAIL_SIDE = 24
_SMALL_SIDE = 256
_EDGE_SIDE = 96
_LEAST_GAIN_AT_EDGES = 1.2
_LEAST_STEP_AT_A_SEAM = 1.5


def _decoded(samples: Sequence[Content]) -> list[np.ndarray]:
    arrays = []
    for sample in samples:
        with contextlib.suppress(BadPhoto):
            arrays.append(decode.to_array(sample, indexes=True))
    return [array for array in arrays if array.size]


def evidence_of(name: str, samples: Sequence[Content]) -> Evidence:
    is_jpeg = any(isinstance(sample, bytes) and sample.startswith(jpeg.START) for sample in samples)
    return evidence.of_pictures(name, _decoded(samples), is_jpeg)


class Look(Enum):
    """These are the things that the pictures of a partner may show."""

    PHOTO = auto()
    DRAWING = auto()  # Strokes on white, or flat colours in a lossy format, which are stored as photos are.
    IDS = auto()  # Grey levels or the indexes of a palette, which may stand for classes.
    PAINTED = auto()  # Flat colours, which may too.
    MEASUREMENT = auto()


def look_of(name: str, samples: Sequence[Content]) -> Look:
    """Goes by the pixels. The name decides only what they leave open, as between depth and a grey photo."""
    arrays = _decoded(samples)
    if not arrays:
        return Look.PHOTO
    seen = evidence.of_pictures(name, arrays)
    is_lossy = any(map(formats.is_lossy, samples))
    is_grey = all(np.ptp(pixels[..., :3], axis=2).max() <= NOISE * is_lossy or pixels.shape[2] < 3 for pixels in arrays)
    if Hint.MEASUREMENT in seen.hints and (seen.is_deep or (is_grey and not is_lossy)):
        return Look.MEASUREMENT
    if seen.fits_ids and all(_is_painted(pixels, name, is_lossy) for pixels in arrays):
        is_a_drawing = not names_a_target(name) and (is_lossy or all(map(evidence.looks_drawn, arrays)))
        return Look.DRAWING if is_a_drawing else Look.IDS if is_grey else Look.PAINTED
    if seen.is_deep and is_grey:
        return Look.IDS if seen.fits_ids and Hint.MASK in seen.hints else Look.MEASUREMENT
    return Look.PHOTO


def first_look(name: str, content: Content) -> Look:
    """Tells a large JPEG for a photo from a small copy of it."""
    if isinstance(content, bytes) and content.startswith(jpeg.START) and not names_a_target(name):
        is_flat = evidence.is_a_few_colours(decode.small_pixels(content, _SMALL_SIDE), NOISE)
        return Look.DRAWING if is_flat else Look.PHOTO
    return look_of(name, [content])


def _is_painted(pixels: np.ndarray, name: str, is_lossy: bool) -> bool:
    if names_a_target(name) or is_lossy:
        return evidence.is_a_few_colours(pixels, NOISE) or (not is_lossy and evidence.looks_painted(pixels))
    return evidence.looks_painted(pixels)


def _thumbnail(pixels: np.ndarray) -> np.ndarray:
    grey = Image.fromarray(np.nan_to_num(pixels[..., :3].mean(axis=2, dtype=np.float32)))
    small = np.asarray(grey.resize((_THUMBNAIL_SIDE, _THUMBNAIL_SIDE), Image.Resampling.BOX)).ravel()
    return np.asarray((small - small.mean()) / (small.std() * _THUMBNAIL_SIDE or 1))


def are_one_scene(pairs: Sequence[tuple[np.ndarray, np.ndarray]]) -> bool:
    """Says whether the two of each pair look alike, and much more so than those of different pairs."""
    if not pairs:
        return False
    firsts, seconds = (np.array([_thumbnail(pair[side]) for pair in pairs]) for side in (0, 1))
    distances = 1 - firsts @ seconds.T
    others = distances[~np.eye(len(pairs), dtype=bool)]
    return bool(np.median(distances.diagonal()) < min(0.4, 0.5 * np.median(others) if others.size else 0.1))


def _edges(pixels: np.ndarray, resample: Image.Resampling) -> np.ndarray:
    channels = (Image.fromarray(np.nan_to_num(one).astype(np.float32)) for one in pixels[..., :3].transpose(2, 0, 1))
    small = np.dstack([np.asarray(channel.resize((_EDGE_SIDE, _EDGE_SIDE), resample)) for channel in channels])
    return np.asarray(np.abs(np.gradient(small, axis=(0, 1))).sum(axis=(0, 3)))


def outline_their_photos(pairs: Sequence[tuple[np.ndarray, np.ndarray]]) -> bool:
    """Says whether the edges of each mask lie on edges of its own photo, more than those of the other masks do."""
    photos = [_edges(photo, Image.Resampling.BOX) for photo, _ in pairs]
    outlines = [_edges(mask, Image.Resampling.NEAREST) > 0 for _, mask in pairs]
    gains = []
    for photo, own in zip(photos, outlines, strict=True):
        others = [photo[other].mean() for other in outlines if other is not own and other.any()]
        if own.any() and others:
            gains.append(photo[own].mean() / (np.mean(others) or 1))
    return bool(len(gains) > 1 and np.median(gains) > _LEAST_GAIN_AT_EDGES and np.mean(np.array(gains) > 1) > 0.8)


def has_a_seam(pixels: np.ndarray) -> bool:
    """Says whether a picture changes far more at its very middle than at the columns around it."""
    steps = np.abs(np.diff(np.nan_to_num(pixels[..., :3]).astype(np.float32), axis=1)).mean(axis=(0, 2))
    return bool(steps[len(steps) // 2] > _LEAST_STEP_AT_A_SEAM * np.percentile(steps, 90))


def bytes_column(evidence: Evidence, is_list: bool) -> PictureColumn:
    """Returns the column of a further picture that is stored as the bytes of a PNG, or of the JPEG that it is."""
    return guess_type(evidence).applied_to(PhotoColumn(storage=Storage.BYTES, depth=int(is_list)), evidence)


def are_painted(samples: Sequence[Content], is_a_partner: bool) -> bool:
    """Says whether the colours of lossless pictures stand for classes. A partner needs only to have few of them."""
    seen = evidence_of("", samples)
    return seen.looks_like_a_label_map or (is_a_partner and all(map(evidence.has_few_levels, _decoded(samples))))
