"""Which examples an epoch has, in which order, and with which random numbers."""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from my_datasets.arguments import require_count
from my_datasets.errors import DataError, UsageError
from my_datasets.reading.geometry import DRAWS, NO_DRAW


class InputContext(Protocol):
    """This is what we use of `tf.distribute.InputContext`."""

    input_pipeline_id: int
    num_input_pipelines: int


@dataclass(frozen=True)
class Share:
    """This says which of several workers is reading."""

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
        """Returns a seed of its own for each worker and each use."""
        return None if seed is None else (int(seed) * 1_000_003 + self.index * 101 + purpose + 1) % (1 << 62)

    def parts(self, counts: Sequence[int], what: str) -> list[slice]:
        """Returns this worker's part of each side.

        Where a side has fewer photos than there are workers, they take turns.
        """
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


@dataclass(frozen=True, eq=False)
class Sampling:
    """This is one worker's epoch. A position is the number of an example within its subset."""

    counts: Sequence[int]  # Of each subset, for all workers together.
    parts: Sequence[slice]  # This worker's.
    batch_size: int
    share: Share
    shuffle: bool
    drop_remainder: bool
    keeps_in_step: bool  # All workers get the same number of batches.
    classes: np.ndarray | None = None  # Of each example, where they are drawn evenly.

    @property
    def deals(self) -> bool:
        """Says whether the examples that this worker gets change from epoch to epoch."""
        return self.classes is not None or (self.shuffle and self.share.count > 1)

    @property
    def lengths(self) -> list[int]:
        return [part.stop - part.start for part in self.parts]

    @functools.cached_property
    def batch_count(self) -> int:
        least = most = max(self.lengths)
        if self.keeps_in_step:
            least = max(self.counts) // self.share.count
            most = math.ceil(max(self.counts) / self.share.count)
        if self.drop_remainder:
            return least // self.batch_size
        return math.ceil(most / self.batch_size)

    @functools.cached_property
    def steps(self) -> int:
        """Examples that are drawn from each subset: as many as the longest has, unless that would make a batch more."""
        longest = max(self.lengths)
        spare = self.batch_size - 1 if self.drop_remainder else 0
        # With batches of one, a worker with a shorter share repeats an example to keep in step.
        return min(max(longest, self.batch_count), self.batch_count * self.batch_size + spare)

    @functools.cached_property
    def ends_alone(self) -> bool:
        """Says whether the last example is a batch of its own, which matches the short last batch of another worker."""
        return math.ceil(self.steps / self.batch_size) < self.batch_count

    def batch(self, number: int) -> slice:
        """Returns the steps that a batch is made of."""
        if self.ends_alone and number == self.batch_count - 1:
            return slice(self.steps - 1, self.steps)
        end = self.steps - 1 if self.ends_alone else self.steps
        return slice(number * self.batch_size, min((number + 1) * self.batch_size, end))

    def own_rows(self, subset: int, rows: np.ndarray) -> np.ndarray:
        """Returns the rows that this worker may ever read."""
        return rows if self.deals else rows[self.parts[subset]]

    def dealt(self, subset: int, deal: int) -> np.ndarray:
        """Returns this worker's positions.

        They follow from `deal` alone, so workers agree on them whatever their seeds.
        """
        if not self.deals:
            return np.arange(self.lengths[subset])
        random = np.random.default_rng([deal % (1 << 64), subset])
        if self.classes is not None:
            positions = _balanced(self.classes, random)
        elif deal:
            positions = random.permutation(self.counts[subset])
        else:
            positions = np.arange(self.counts[subset])
        return positions[self.parts[subset]]


def _balanced(classes: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Returns as many positions as there are examples, with each class as often as any other. -1 is no class."""
    by_class = np.argsort(classes, kind="stable")
    labels, starts = np.unique(classes[by_class], return_index=True)
    members = [own for label, own in zip(labels, np.split(by_class, starts[1:]), strict=True) if label >= 0]
    quotas = np.bincount(order(len(members), len(classes), True, random), minlength=len(members))
    drawn = [own[order(len(own), quota, True, random)] for own, quota in zip(members, quotas.tolist(), strict=True)]
    return random.permutation(np.concatenate(drawn))


def order(count: int, steps: int, shuffle: bool, random: np.random.Generator) -> np.ndarray:
    """Each of `count` examples once, and again in a new order until there are `steps`."""
    laps = np.tile(np.arange(count), (-(-steps // count), 1))
    return (random.permuted(laps, axis=1) if shuffle else laps).ravel()[:steps]


def draws(steps: int, subsets: int, used: Sequence[bool], random: np.random.Generator) -> np.ndarray:
    shape = (steps, subsets, DRAWS)
    return np.where(used, random.random(shape), NO_DRAW) if any(used) else np.broadcast_to(NO_DRAW, shape)
