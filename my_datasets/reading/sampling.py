"""Which examples an epoch has, in which order, and with which random numbers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from my_datasets.arguments import require_count
from my_datasets.errors import DataError, UsageError
from my_datasets.reading.cropping import DRAWS, NO_DRAW


class InputContext(Protocol):
    """`tf.distribute.InputContext`."""

    input_pipeline_id: int
    num_input_pipelines: int


@dataclass(frozen=True)
class Share:
    """Which of several workers is reading."""

    index: int = 0
    count: int = 1

    @classmethod
    def of(cls, input_context: InputContext | None, worker_index: int | None, num_workers: int | None) -> "Share":
        if (worker_index is None) != (num_workers is None) or (input_context and num_workers):
            raise UsageError("Give either input_context, or both worker_index and num_workers.")
        if input_context:
            return cls(input_context.input_pipeline_id, input_context.num_input_pipelines)
        if worker_index is None or num_workers is None:
            return cls()
        require_count("num_workers", num_workers)
        require_count("worker_index", worker_index, 0, num_workers - 1)
        return cls(worker_index, num_workers)

    def seed(self, seed: int | None, purpose: int) -> int | None:
        """A seed of its own for each worker and each use."""
        return None if seed is None else (int(seed) * 1_000_003 + self.index * 101 + purpose + 1) % (1 << 62)

    def parts(self, counts: Sequence[int], what: str) -> list[slice]:
        """This worker's part of each side. Where a side has fewer photos than there are workers, they take turns."""
        if max(counts) < self.count:
            raise DataError(f"{what} has {max(counts)} examples, too few for {self.count} workers. Use fewer.")
        found = []
        for count in counts:
            each, more = divmod(count, min(count, self.count))
            index = self.index % count
            start = index * each + min(index, more)
            length = each + 1 if index < more else each
            found.append(slice(start, start + length))
        return found


def order(count: int, steps: int, shuffle: bool, random: np.random.Generator) -> np.ndarray:
    """Each of `count` examples once, and again in a new order until there are `steps`."""
    laps = np.tile(np.arange(count), (-(-steps // count), 1))
    return (random.permuted(laps, axis=1) if shuffle else laps).ravel()[:steps]


def draws(steps: int, subsets: int, used: Sequence[bool], random: np.random.Generator) -> np.ndarray:
    shape = (steps, subsets, DRAWS)
    return np.where(used, random.random(shape), NO_DRAW) if any(used) else np.broadcast_to(NO_DRAW, shape)
