"""A `Pipeline` says what a reader is to give, whatever the framework."""

import functools
import math
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from my_datasets import files, parallel
from my_datasets.arguments import require, require_count
from my_datasets.errors import UsageError
from my_datasets.example.columns import Columns
from my_datasets.reading.forms import PictureForm
from my_datasets.reading.geometry import Cropping
from my_datasets.reading.opened import Opened, SplitName
from my_datasets.reading.sampler import Sampling, Share

_PICTURES_A_TASK = 16
_CACHED_PICTURES_A_TASK = {"numpy": 32, "torch": 32, "tf": 64}  # A call from tf.data into Python is slow.
_MOST_THUMBNAIL_PIXELS, _MOST_THUMBNAIL_BYTES = 40 * 40, 2000

Batch = dict[str, Any]  # By the columns' keys. The values are of the framework that was asked for.
UserTransform = Callable[[dict[str, Any]], Any]


@dataclass(frozen=True)
class Settings:
    batch_size: int
    framework: str
    seed: int | None
    cache: bool | str
    pure_tf: bool
    share: Share

    def __post_init__(self) -> None:
        require_count("batch_size", self.batch_size)
        require("framework", self.framework, ("tf", "numpy", "torch"))
        if isinstance(self.cache, str):
            require("cache", self.cache, (False, True, "decoded"))
        if self.pure_tf and self.framework != "tf":
            raise UsageError(f"pure_tf is for tf.data, and the framework is {self.framework}. Leave one of them out.")


class Subset(NamedTuple):
    """This is one sequence of examples. A step takes one example from each subset."""

    split: SplitName
    rows: np.ndarray  # Those that this worker may read.
    columns: Columns  # Those that are wanted.
    pictures: Mapping[str, PictureForm]  # Those of them that are decoded.
    box_format: str | None = None  # Without one, boxes and keypoints come as they are stored.
    drops_crowds: bool = False


@dataclass(frozen=True)
class Pipeline:
    dataset: Opened
    subsets: Sequence[Subset]
    cropping: Cropping
    settings: Settings
    sampling: Sampling
    finish: Callable[[Sequence[Batch]], object]  # From a batch of each subset to what the user gets.
    options: Mapping[str, object]  # The arguments that change what is in a batch, to which a saved state is tied.
    transform: UserTransform | None = None
    given_keys: Collection[str] = ()  # With a transform: those of its columns that reach the user.
    gives_lists: bool = False  # Each example is finished by itself, so that their sizes may differ.

    @property
    def is_uneven_evaluation(self) -> bool:
        """Nothing is random, and the last batch may be short, so that the shapes do not show the batch size."""
        return not (self.sampling.shuffle or self.sampling.drop_remainder or any(self.cropping.used_draws))

    @property
    def _is_bound_by_python(self) -> bool:
        """A thumbnail is done sooner than the GIL passes from one thread to another."""
        records = self.dataset.records
        if records is None or self.transform or math.prod(self.cropping.load) > _MOST_THUMBNAIL_PIXELS:
            return False
        return all(records.total_bytes(one.rows) <= _MOST_THUMBNAIL_BYTES * len(one.rows) for one in self.subsets)

    @functools.cached_property
    def threads(self) -> int:
        """Reading from a bucket is mostly waiting, so there more run at once than there are cores."""
        records = self.dataset.records
        is_remote = records is not None and isinstance(records.stored.path, files.Remote)
        if self._is_bound_by_python and not is_remote:
            return 1
        return max(parallel.usable_cores(), files.REQUESTS_AT_ONCE // 2 if is_remote else 1)

    @property
    def has_small_batches(self) -> bool:
        return self._pictures_a_batch < _PICTURES_A_TASK

    @property
    def _pictures_a_batch(self) -> int:
        return self.settings.batch_size * max(sum(len(subset.pictures) for subset in self.subsets), 1)

    @property
    def batches_a_task(self) -> int:
        """Small batches are made several at a time, or handing them between threads would cost more than it gains."""
        is_decoded = self.settings.cache == "decoded"
        pictures = _CACHED_PICTURES_A_TASK[self.settings.framework] if is_decoded else _PICTURES_A_TASK
        return math.ceil(pictures / self._pictures_a_batch)

    def __len__(self) -> int:
        return self.sampling.batch_count
