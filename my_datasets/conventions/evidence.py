"""The facts about a column that the table of guesses goes by."""

import json
import math
import re
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from my_datasets.conventions.names import Hint, describes_positions, hints_in, is_coordinate, position_keys
from my_datasets.example.columns import Column, FieldType, PictureColumn, Storage
from my_datasets.files import require_shallow

_MOST_IDS, _MOST_LEVELS = 32, 64


class Evidence(NamedTuple):
    hints: Collection[Hint] = ()  # In its name.
    is_declared: bool = False  # A feature says how it is stored.

    is_marked_as_ids: bool = False  # By use_colormap, or by the int32 in which our readers give masks.
    is_jpeg: bool = False
    is_grey: bool = False
    is_deep: bool = False  # It has more than 8 bits.
    fits_ids: bool = False  # Whole numbers from 0 to 65535.
    looks_like_ids: bool = False
    looks_like_a_photo: bool = False
    looks_like_a_label_map: bool = False


def _sampled_rows(pixels: np.ndarray) -> np.ndarray:
    step = max(pixels.shape[0] // 64, 1)
    return np.atleast_3d(pixels)[::step]


def _is_flat(rows: np.ndarray) -> bool:
    return rows.shape[1] > 1 and bool((rows[:, 1:] == rows[:, :-1]).mean() > 0.75)


def _looks_like_ids(pixels: np.ndarray) -> bool:
    """Says whether it is a few flat regions in one channel."""
    rows = _sampled_rows(pixels)
    is_grey = (rows == rows[..., :1]).all()
    return bool(rows.dtype.kind in "biu" and is_grey and _is_flat(rows) and len(np.unique(rows)) <= _MOST_IDS)


def has_few_levels(pixels: np.ndarray) -> bool:
    return len(np.unique(_sampled_rows(pixels))) <= _MOST_LEVELS


def looks_painted(pixels: np.ndarray) -> bool:
    """Says whether it is a few flat regions, in any colours."""
    return _is_flat(_sampled_rows(pixels)) and has_few_levels(pixels)


def _looks_like_a_label_map(pixels: np.ndarray) -> bool:
    """Stripes are flat in only one direction."""
    return looks_painted(pixels) and looks_painted(pixels.swapaxes(0, 1))


def _looks_like_a_photo(pixels: np.ndarray) -> bool:
    rows = _sampled_rows(pixels)
    return not _is_flat(rows) and len(np.unique(rows)) > _MOST_LEVELS


def _fits_ids(pixels: np.ndarray) -> bool:
    return bool(pixels.dtype.kind in "biu" and pixels.min() >= 0 and pixels.max() <= 65535)


def _is_grey(pixels: np.ndarray) -> bool:
    return pixels.shape[2] == 1 or (pixels.shape[2] == 3 and _looks_like_ids(pixels))


def of_pictures(name: str, samples: Sequence[np.ndarray], is_jpeg: bool = False) -> Evidence:
    """`samples` are a few of them, each height x width x channels."""
    if not samples:
        return Evidence()
    return Evidence(
        hints_in(name),
        is_jpeg=is_jpeg,
        is_grey=all(map(_is_grey, samples)),
        is_deep=any(pixels.dtype != np.uint8 for pixels in samples),
        fits_ids=all(map(_fits_ids, samples)),
        looks_like_ids=all(map(_looks_like_ids, samples)),
        looks_like_a_photo=all(map(_looks_like_a_photo, samples)),
        looks_like_a_label_map=all(map(_looks_like_a_label_map, samples)),
    )


def of_feature(name: str, column: PictureColumn, seen: Evidence | None = None) -> Evidence:
    """Returns the evidence on a declared `Image`. `seen` is from its first pictures, where there are any to look at."""
    seen = seen or Evidence()
    return Evidence(
        hints_in(name),
        is_declared=True,
        is_marked_as_ids=column.type is FieldType.MASK,
        is_jpeg=column.encoding == "jpeg" or (seen.is_jpeg and seen.looks_like_a_photo),
        is_grey=column.shape[2] == 1,
        is_deep=column.dtype != "uint8",
        fits_ids=column.dtype != "float32",
        looks_like_a_photo=seen.looks_like_a_photo,
        looks_like_a_label_map=seen.looks_like_a_label_map,
    )


def is_named_as_positions(key: str, column: Column, named: Collection[str]) -> bool:
    """`named` are the `position_keys`. A single number under a name such as `points` or `box_area` is a score."""
    is_one_number = column.storage is not Storage.TEXT and not column.is_list and not column.shape
    return key in named and (is_coordinate(key) or not is_one_number)


def positions_in(value: object, is_position: bool) -> Iterator[float]:
    """Yields the numbers that lie under a name of positions, at any depth of JSON."""
    if isinstance(value, str) and value[:1] in ("{", "["):
        require_shallow(value, "A text of the source")
        try:
            value = json.loads(value)
        except ValueError:  # As Python prints a dict.
            is_position |= bool(position_keys(re.findall(r"'(\w+)':", str(value))))

    if isinstance(value, dict):
        named = position_keys(value)
        for key, one in value.items():
            yield from positions_in(one, key in named or (is_position and not describes_positions(key)))
    elif isinstance(value, list):
        for one in value:
            yield from positions_in(one, is_position)
    elif isinstance(value, str) and is_position:
        numbers = re.findall(r"\d*\.?\d+", value)
        if len(numbers) > 1:
            yield from map(float, numbers)
    elif isinstance(value, int | float) and is_position and not math.isnan(value):
        yield value


def is_a_few_colours(pixels: np.ndarray, noise: int) -> bool:
    """Says whether a few colours make up the picture, but for soft edges and the `noise` of a lossy format."""
    found = _sampled_rows(pixels)[:, :: pixels.shape[1] // 256 + 1, :3].astype(np.int32)
    found = found.reshape(-1, found.shape[2])
    colours, counts = np.unique(found, axis=0, return_counts=True)
    if len(colours) <= _MOST_IDS:
        return True
    commonest = np.argsort(-counts)[:_MOST_IDS]
    common = commonest[counts[commonest] > 0.03 * len(found)]
    is_near = (np.abs(found[:, np.newaxis] - colours[common]).max(axis=2) <= noise).any(axis=1)
    return bool(counts[common].sum() > 0.6 * len(found) and is_near.mean() > 0.9)


def looks_drawn(pixels: np.ndarray) -> bool:
    """Says whether it is thin dark strokes on white, and not regions."""
    is_dark = pixels[..., 0] <= pixels.max() // 2
    inner = is_dark[2:-2, 2:-2] & is_dark[:-4, 2:-2] & is_dark[4:, 2:-2] & is_dark[2:-2, :-4] & is_dark[2:-2, 4:]
    return bool(0 < is_dark.mean() < 0.5 and inner.sum() < 0.3 * is_dark.sum())
