"""Batches of numpy arrays or PyTorch tensors. TensorFlow is never imported."""

import functools
import itertools
import os
import secrets
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NoReturn

import numpy as np

from my_datasets import parallel
from my_datasets.errors import UsageError
from my_datasets.example.columns import Columns, Storage
from my_datasets.files import Json
from my_datasets.reading import states
from my_datasets.reading.batch_loader import BatchLoader
from my_datasets.reading.pipeline import Batch, Pipeline
from my_datasets.reading.sampler import draws, order
from my_datasets.stored.dataset import decoded_text

_NO_DATA_LOADER = (
    "They are loaded on threads of their own, so loop over them with no DataLoader, "
    "or give the DataLoader my_datasets.source(...)."
)


class Batches:
    """Each `for` loop over it is a new epoch, unless `load_state_dict` has set it inside one. It pickles."""

    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline = pipeline
        self._seed = secrets.randbits(62) if pipeline.settings.seed is None else int(pipeline.settings.seed)
        self._epoch = 0
        self._step = 0
        self._is_begun = False
        # Only whole epochs count for the shares, so that a worker that peeks at a batch stays in step with the others.
        self._whole_epochs = 0
        self._process = os.getpid()
        self._open()

    def _open(self) -> None:
        self._loader = BatchLoader(self._pipeline)
        is_torch = self._pipeline.settings.framework == "torch"
        self._convert = _torch_converter(self._pipeline.dataset.columns) if is_torch else None

    def __getstate__(self) -> Json:
        return {key: value for key, value in vars(self).items() if key not in ("_loader", "_convert")}

    def __setstate__(self, state: Json) -> None:
        vars(self).update(state)
        self._open()

    def __repr__(self) -> str:
        # Keras does not take it, and its error quotes this.
        return (
            f"<{len(self)} {self._pipeline.settings.framework} batches of {self._pipeline.dataset.name}; "
            'for Keras on any backend, pass framework="tf" and as_supervised=True>'
        )

    def __len__(self) -> int:
        return len(self._pipeline)

    def __getitem__(self, index: object) -> NoReturn:
        raise UsageError(f"These batches have no index. {_NO_DATA_LOADER}")

    def state_dict(self) -> Json:
        """Returns where the next batch is. It is plain JSON."""
        place = {"seed": self._seed, "epoch": self._epoch, "step": self._step, "whole_epochs": self._whole_epochs}
        return self._past_the_end(place) | self._ties

    def load_state_dict(self, state: Json) -> None:
        """The next loop goes on exactly where `state` was taken."""
        states.require_fit(state, self._pipeline)
        place = self._past_the_end({"whole_epochs": 0} | state)
        self._seed = int(place["seed"])
        self._epoch = int(place["epoch"])
        self._step = int(place["step"])
        self._whole_epochs = int(place["whole_epochs"])
        self._is_begun = False

    @functools.cached_property
    def _ties(self) -> Json:
        return states.ties_of(self._pipeline)

    def _past_the_end(self, place: Json) -> Json:
        """After an epoch's last batch comes the first of the next."""
        if place["step"] < len(self):
            return place
        return place | {"epoch": place["epoch"] + 1, "step": 0, "whole_epochs": place["whole_epochs"] + 1}

    def _refuse_a_data_loader(self) -> None:
        """Unless each of its workers has made a reader of its own, with its own share."""
        data = sys.modules.get("torch.utils.data")
        worker = data.get_worker_info() if data else None
        if worker and (self._process != os.getpid() or self._pipeline.sampling.share.count % worker.num_workers):
            raise UsageError(f"Each worker of this DataLoader would give the same batches. {_NO_DATA_LOADER}")

    def _begin_next_epoch(self) -> None:
        if self._step >= len(self):
            self._whole_epochs += 1
        self._epoch += 1
        self._step = 0
        self._is_begun = False

    def __iter__(self) -> Iterator[Any]:
        self._refuse_a_data_loader()
        if self._is_begun:  # The last loop was left early.
            self._begin_next_epoch()
        self._is_begun = True
        return self._batches(self._epoch, self._step)

    def _plan(self, epoch: int) -> tuple[np.ndarray, np.ndarray]:
        """Returns the positions and the random numbers of each step."""
        sampling = self._pipeline.sampling
        random = np.random.default_rng([self._seed % (1 << 64), epoch, sampling.share.index])
        deal = self._whole_epochs if sampling.share.count > 1 else self._seed + epoch
        positions = []
        for number, length in enumerate(sampling.lengths):
            positions.append(sampling.dealt(number, deal)[order(length, sampling.steps, sampling.shuffle, random)])
        return np.stack(positions, axis=1), draws(
            sampling.steps, len(positions), self._pipeline.cropping.used_draws, random
        )

    def _batches(self, epoch: int, first: int) -> Iterator[object]:
        pipeline = self._pipeline
        positions, numbers = self._plan(epoch)

        def finished(rows: slice, sizes: Sequence[int]) -> list[Any]:
            loaded = self._loader.batches(positions[rows], numbers[rows], sizes)
            return [pipeline.finish(list(map(self._convert, parts)) if self._convert else parts) for parts in loaded]

        def load(task: range) -> list[object]:
            spans = list(map(pipeline.sampling.batch, task))
            sizes = [rows.stop - rows.start for rows in spans]
            if not pipeline.gives_lists:
                return finished(slice(spans[0].start, spans[-1].stop), sizes)
            batches = (finished(rows, [1] * size) for rows, size in zip(spans, sizes, strict=True))
            return [tuple(map(list, zip(*examples, strict=True))) for examples in batches]

        steps = range(first, len(pipeline))
        each = pipeline.batches_a_task
        tasks = (steps[start : start + each] for start in range(0, len(steps), each))
        loaded = itertools.chain.from_iterable(parallel.ordered_map(load, tasks, lambda _: 0, pipeline.threads, most=1))
        for step, batch in zip(steps, loaded, strict=True):
            if self._epoch == epoch:  # A later loop may have begun.
                self._step = step + 1
            yield batch
        if self._epoch == epoch:
            self._begin_next_epoch()


def _torch_converter(columns: Columns) -> Callable[[Batch], Batch]:
    try:
        import torch
    except ImportError as error:
        raise UsageError('framework="torch" needs PyTorch. Install it, or use framework="numpy".') from error

    def converted(value: object, is_text: bool) -> object:
        if isinstance(value, dict):
            return {key: converted(one, is_text) for key, one in value.items()}
        if isinstance(value, list) or (isinstance(value, np.ndarray) and value.dtype.kind in "OS"):
            return [converted(one, is_text) for one in value]
        if isinstance(value, np.ndarray):
            tensor = torch.from_numpy(value if value.flags.writeable else value.copy())
            return tensor.long() if value.dtype == np.int32 else tensor  # Its losses take ids as int64.
        return decoded_text(value) if is_text else value

    texts = {key for key, column in columns.items() if column.storage is Storage.TEXT}
    return lambda batch: {key: converted(one, key in texts) for key, one in batch.items()}
