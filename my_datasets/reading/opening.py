"""A dataset's examples, still encoded: split, shared between workers, cached and shuffled."""

import os
from dataclasses import dataclass
from typing import Any

import tensorflow as tf
import tensorflow_datasets as tfds

from my_datasets.builders.base import Builder
from my_datasets.building import freshness, tfds_compat
from my_datasets.building.stored import Stored
from my_datasets.errors import DataError, UsageError
from my_datasets.paths import PathLike, as_path, data_root
from my_datasets.reading.decoding import image_features
from my_datasets.registry import lookup
from my_datasets.spec import require_count

_SHUFFLE_BYTES = 256 << 20


def open_builder(name: str, data_dir: PathLike | None) -> Any:
    """The builder that `tfds.load` would use, with its data built."""
    try:
        builder = tfds.builder(name, data_dir=os.fspath(as_path(data_dir)) if data_dir else None)
    except tfds.core.DatasetNotFoundError:
        raise lookup.unknown(name, data_root(data_dir), "Give its data_dir, or build it first.") from None
    tfds_compat.prepare_as_load_does(builder)
    # Our builders check for themselves, but a name that was never registered gets one of TFDS's.
    if not isinstance(builder, Builder) and (stored := Stored.at(as_path(builder.data_dir))):
        freshness.check_before_reading(stored, None, ("tfrecord", "parquet"), "tf.data")
    return builder


def is_training(split: str) -> bool:
    return not str(split).startswith(("test", "val"))


@dataclass(frozen=True)
class Share:
    """Which of several workers is reading."""

    index: int = 0
    count: int = 1

    @classmethod
    def of(cls, input_context: Any, worker_index: int | None, num_workers: int | None) -> "Share":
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


def count_examples(builder: Any, split: str, limit: int | None = None) -> int:
    if tfds_compat.is_mocked():
        return len(builder.as_dataset(split=split))
    try:
        count = int(builder.info.splits[split].num_examples)
    except (AssertionError, KeyError, ValueError) as error:
        splits = ", ".join(map(str, builder.info.splits))
        raise UsageError(f"{builder.name} has no split '{split}'. Its splits are: {splits}.") from error
    if not count:
        raise DataError(f"The split '{split}' of {builder.name} has no example. Take a larger slice.")
    return min(count, limit or count)


def encoded_examples(
    builder: Any, split: str, share: Share, shuffle: bool, seed: int | None, cache: bool, limit: int | None = None
) -> tf.data.Dataset:
    total = count_examples(builder, split, limit)
    if total < share.count:
        raise DataError(
            f"'{split}' of {builder.name} has {total} examples, too few for {share.count} workers. Use fewer."
        )
    # Slices of the split, unlike whole files, can be shared by any number of workers, each reading only its own bytes.
    sliced = share.count > 1 and not limit
    dataset = builder.as_dataset(
        split=tfds.even_splits(split, share.count)[share.index] if sliced else split,
        decoders={key: tfds.decode.SkipDecoding() for key in image_features(builder.info.features)},
        shuffle_files=shuffle and not limit,
        read_config=tfds.ReadConfig(
            shuffle_seed=seed,
            shuffle_reshuffle_each_iteration=True,
            try_autocache=False,
            skip_prefetch=True,
            num_parallel_calls_for_decode=None,  # Parsing is too quick to be worth a thread.
        ),
    )
    if limit:
        dataset = dataset.take(limit).shard(share.count, share.index)
    if cache:
        dataset = dataset.cache()  # Before anything random, which a cache would freeze.
    if shuffle:
        mean_bytes = int(builder.info.dataset_size) // max(builder.info.splits.total_num_examples, 1)
        dataset = dataset.shuffle(min(total, max(_SHUFFLE_BYTES // max(mean_bytes, 1), 32)), seed)
    return dataset
