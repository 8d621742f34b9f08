"""Readers keep memory: the decoded pictures between epochs, and that of batches once nothing refers to it."""

import math
import os
import tempfile
import weakref
from collections import deque
from collections.abc import Sequence

import numpy as np
import psutil

from my_datasets.errors import DataError, human_size, say
from my_datasets.photos import memory

_ALIGNMENT = 64  # TensorFlow copies an array that begins elsewhere.
_MOST_KEPT = 16


class Buffers:
    """It hands out arrays, and is safe on threads."""

    def __init__(self) -> None:
        self._free: deque[np.ndarray] = deque(maxlen=_MOST_KEPT)

    def empty(self, shape: Sequence[int], dtype: str) -> np.ndarray:
        size = math.prod(shape) * np.dtype(dtype).itemsize
        try:
            memory = self._free.pop()
        except IndexError:
            memory = np.empty(0, np.uint8)
        if len(memory) != size + _ALIGNMENT:
            memory = np.empty(size + _ALIGNMENT, np.uint8)
        start = -memory.__array_interface__["data"][0] % _ALIGNMENT
        # Made through a memoryview, it is the base of every view and tensor, and so outlives them all.
        lent = np.frombuffer(memory.data[start : start + size], dtype)
        weakref.finalize(lent, self._free.append, memory)
        return lent.reshape(shape)


def allocate(name: str, size: int) -> np.ndarray:
    """Allocates in memory if that takes under half of what is free, and otherwise in a temporary file."""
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
    """Returns a picture's bytes with padding, so that the next one is aligned."""
    return -(-math.prod(shape) * np.dtype(dtype).itemsize // 64) * 64
