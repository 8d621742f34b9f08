"""Pictures kept between epochs, at the size that they are loaded at."""

import math
import os
import tempfile
from collections.abc import Sequence

import numpy as np
import psutil

from my_datasets.errors import DataError, human_size, say
from my_datasets.photos import memory


def allocate(name: str, size: int) -> np.ndarray:
    """In memory if it takes under half of what is free, and otherwise in a mapped file that goes with the process."""
    if size <= memory.room() // 2:
        say(f"Caching the decoded pictures of {name} takes {human_size(size)} of memory.")
        return np.empty(size, np.uint8)
    folder = tempfile.gettempdir()
    if size > psutil.disk_usage(folder).free:
        raise DataError(
            f"The decoded pictures of {name} take {human_size(size)}, which fits neither in memory nor in {folder}. "
            "Set TMPDIR to a larger disk, or leave out the cache."
        )
    say(f"Caching the decoded pictures of {name} takes {human_size(size)}, in a mapped file in {folder}.")
    with tempfile.TemporaryFile() as file:
        if hasattr(os, "posix_fallocate"):  # A disk that fills under a mapping ends the process.
            os.posix_fallocate(file.fileno(), 0, size)
        return np.asarray(np.memmap(file, np.uint8, "w+", shape=size))


def bytes_of(shape: Sequence[int], dtype: str) -> int:
    """With padding, so that the next picture is aligned."""
    return -(-math.prod(shape) * np.dtype(dtype).itemsize // 64) * 64
