"""Photos of a disc, with masks that fit them."""

import numpy as np
from helpers import scene


def disc_mask(seed):
    rows, columns = np.mgrid[:48, :64]
    return (np.hypot(rows - 14 - seed * 5 % 20, columns - 14 - seed * 7 % 36) < 10).astype(np.uint8)


def disc_photo(seed):
    return np.where(disc_mask(seed)[..., None], np.uint8([230, 20, 20]), scene(seed) // 2)
