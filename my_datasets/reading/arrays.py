"""Batches of numpy arrays or PyTorch tensors. TensorFlow is never imported."""

import hashlib
import secrets
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from my_datasets import parallel
from my_datasets.errors import UsageError
from my_datasets.example.columns import Columns, Storage
from my_datasets.files import Json
from my_datasets.reading import sampling
from my_datasets.reading.loading import BatchLoader
from my_datasets.reading.pipeline import Batch, Pipeline
from my_datasets.stored.dataset import decoded_text


class Batches:
    """Each `for` loop over it is a new epoch, unless `load_state_dict` has set it inside one."""

    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline = pipeline
        self._loader = BatchLoader(pipeline)
        self._seed = secrets.randbits(62) if pipeline.settings.seed is None else int(pipeline.settings.seed)
        self._epoch = 0
        self._step = 0
        self._is_begun = False
        self._convert = _torch_converter(pipeline.dataset.columns) if pipeline.settings.framework == "torch" else None

    def __len__(self) -> int:
        return len(self._pipeline)

    def _identity(self) -> str:
        """Of all that decides which example comes when."""
        pipeline = self._pipeline
        records = self._pipeline.dataset.records
        assert records is not None
        digest = hashlib.sha256(
            repr([pipeline.settings.batch_size, pipeline.settings.share, pipeline.shuffle, len(pipeline)]).encode()
        )
        for subset in pipeline.subsets:
            digest.update(subset.rows.astype(np.int64).tobytes() + str(records.total_bytes(subset.rows)).encode())
        return digest.hexdigest()[:16]

    def state_dict(self) -> Json:
        """Where the next batch is. It is plain JSON."""
        return {"seed": self._seed, "epoch": self._epoch, "step": self._step, "reader": self._identity()}

    def load_state_dict(self, state: Json) -> None:
        """The next loop goes on exactly where `state` was taken."""
        if state.get("reader") != self._identity():
            raise UsageError(
                f"This state is from another reader, or {self._pipeline.dataset.name} has been rebuilt since. "
                "Give the same split, batch_size, shuffle and worker as then, or start without the state."
            )
        self._seed, self._epoch, self._step = (int(state[key]) for key in ("seed", "epoch", "step"))
        self._is_begun = False

    def __iter__(self) -> Iterator[Any]:
        if self._is_begun:  # The last loop was left early.
            self._epoch = self._epoch + 1
            self._step = 0
        self._is_begun = True
        return self._batches(self._epoch, self._step)

    def _batches(self, epoch: int, first: int) -> Iterator[object]:
        pipeline = self._pipeline
        settings = self._pipeline.settings
        random = np.random.default_rng([self._seed % (1 << 64), epoch, settings.share.index])
        orders = [sampling.order(len(one.rows), pipeline.steps, pipeline.shuffle, random) for one in pipeline.subsets]
        positions = np.stack(orders, axis=1)
        draws = sampling.draws(pipeline.steps, len(pipeline.subsets), pipeline.cropping.used_draws, random)

        def load(step: int) -> object:
            rows = slice(step * settings.batch_size, (step + 1) * settings.batch_size)
            batches = self._loader.batches(positions[rows], draws[rows])
            return pipeline.finish(list(map(self._convert, batches)) if self._convert else batches)

        steps = range(first, len(pipeline))
        loaded = parallel.ordered_map(load, steps, lambda _: 0, pipeline.threads, pipeline.batches_a_task, ahead=2)
        for step, batch in zip(steps, loaded, strict=True):
            if self._epoch == epoch:  # A later loop may have begun.
                self._step = step + 1
            yield batch
        if self._epoch == epoch:
            self._epoch = epoch + 1
            self._step = 0
            self._is_begun = False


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

    return lambda batch: {key: converted(one, columns[key].storage is Storage.TEXT) for key, one in batch.items()}
