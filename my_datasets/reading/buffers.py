"""The memory of batches, used again once nothing refers to it. Fresh pages cost as much as filling them does."""

import math
import weakref
from collections import deque
from collections.abc import Sequence

import numpy as np

_ALIGNMENT = 64  # TensorFlow copies an array that begins elsewhere.
_MOST_KEPT = 16


class Buffers:
    """Safe on threads."""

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
