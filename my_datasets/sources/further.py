"""Which of an example's pictures is the photo, and what the further ones are."""

import contextlib
from collections.abc import Sequence

import numpy as np

from my_datasets.options import MASK, PHOTO, VALUES
from my_datasets.photos import decode, values
from my_datasets.photos.limits import BadPhoto
from my_datasets.spec import LOSSLESS, MASK_WORDS, MEASUREMENT_WORDS, Column


def _arrays(samples: Sequence[decode.Content]) -> list[np.ndarray]:
    arrays = []
    for sample in samples:
        with contextlib.suppress(BadPhoto):
            arrays.append(decode.to_array(sample, indexes=True))
    return arrays


def picture_type(key: str, samples: Sequence[decode.Content]) -> str:
    """Judged by a few of the pictures, and by their name where those leave it open."""
    arrays = _arrays(samples)
    if not arrays or any(isinstance(one, bytes) and one.startswith(b"\xff\xd8") for one in samples):
        return PHOTO
    is_grey = all(array.shape[2] == 1 or (array.shape[2] == 3 and values.looks_like_ids(array)) for array in arrays)
    are_ids = all(array.dtype.kind in "biu" and array.min() >= 0 and array.max() <= 65535 for array in arrays)
    is_mask_like = MASK_WORDS.search(key) or all(map(values.looks_like_ids, arrays))
    if is_grey and are_ids and is_mask_like and not MEASUREMENT_WORDS.search(key):
        return MASK
    if any(array.dtype != np.uint8 for array in arrays) or (is_grey and MEASUREMENT_WORDS.search(key)):
        return VALUES
    return LOSSLESS if MASK_WORDS.search(key) or MEASUREMENT_WORDS.search(key) else PHOTO


def unlikeness_to_a_photo(key: str, samples: Sequence[decode.Content]) -> tuple[bool, ...]:
    arrays = _arrays(samples)
    return (
        bool(MASK_WORDS.search(key) or MEASUREMENT_WORDS.search(key) or "thumb" in key.lower())
        and picture_type(key, samples) != PHOTO,
        bool(arrays) and all(map(values.looks_like_ids, arrays)),
        any(array.shape[2] != 3 for array in arrays) and key != "image",
        bool(MASK_WORDS.search(key) or "thumb" in key.lower()),
        key != "image",
    )


def column(key: str, samples: Sequence[decode.Content], is_list: bool) -> Column:
    """A further picture is stored as the bytes of a PNG, or of the JPEG that it is."""
    kind = picture_type(key, samples)
    return Column("bytes", is_list, shape=(None, None, None), encoding="" if kind == PHOTO else "png", picture=kind)
