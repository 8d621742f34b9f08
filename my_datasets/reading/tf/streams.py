"""Examples as tf.data, with their pictures still encoded, for what is read with TensorFlow's own ops."""

import functools
import json
import operator
from typing import Any

import numpy as np
import tensorflow as tf
import tensorflow_datasets as tfds

from my_datasets.errors import UsageError
from my_datasets.example.columns import Columns, Storage, nested
from my_datasets.files import Remote
from my_datasets.reading.pipeline import Batch, Pipeline, Subset
from my_datasets.stored.access import RecordReader, rebuilt
from my_datasets.stored.record import RECORD_NAME

SHUFFLE_BYTES = 256 << 20
_PIECES_IN_BUFFER, _MOST_PIECES_A_SHARD = 32, 64


def buffer_size(pipeline: Pipeline, subset: Subset) -> int:
    """How many examples are shuffled at a time."""
    records = pipeline.dataset.records
    count = len(subset.rows)
    if records is not None:
        mean_bytes = records.total_bytes(subset.rows) // count
    else:
        info = pipeline.dataset.builder.info
        mean_bytes = int(info.dataset_size) // max(info.splits.total_num_examples, 1)
    return count if pipeline.settings.cache else min(count, max(SHUFFLE_BYTES // max(mean_bytes, 1), 32))


def _decoders(columns: Columns) -> dict[str, object]:
    pictures = [key for key, column in columns.items() if column.storage is Storage.IMAGE]
    return nested({key: tfds.decode.SkipDecoding() for key in pictures}, columns)


def _flattened(example: Batch, columns: Columns) -> Batch:
    return {key: functools.reduce(operator.getitem, column.path(key), example) for key, column in columns.items()}


def examples(pipeline: Pipeline, subset: Subset, seed: int | None) -> tf.data.Dataset:
    """In stored order if they fit the shuffle buffer. Otherwise pieces of the shards come in a random order."""
    records = pipeline.dataset.records
    count = len(subset.rows)
    scatter = pipeline.shuffle and buffer_size(pipeline, subset) < count
    if records is None:
        parsed = _from_builder(pipeline, subset, scatter, seed)
    else:
        declared: Any = tfds.features.FeatureConnector.from_json(
            json.loads(records.stored.file("features.json").read_bytes())
        )
        parse = functools.partial(declared.deserialize_example, decoders=_decoders(pipeline.dataset.columns))
        payloads = _payloads(pipeline, records, subset, scatter, seed)
        parsed = payloads.map(parse).apply(tf.data.experimental.assert_cardinality(count))
    return parsed.map(lambda example: _flattened(example, subset.columns))


def _payloads(
    pipeline: Pipeline, records: RecordReader, subset: Subset, scatter: bool, seed: int | None
) -> tf.data.Dataset:
    path = records.stored.path
    if pipeline.settings.pure_tf:
        can_open = not isinstance(path, Remote) or path.url.startswith("gs://")
        if can_open and "tfrecord" in records.stored.file_formats:
            return _from_shards(records, subset.rows, buffer_size(pipeline, subset) if scatter else None, seed)
        if isinstance(path, Remote):
            raise UsageError(
                f"TensorFlow's own ops cannot open {path}. Leave out pure_tf, or copy the dataset to a disk."
            )

    def read(row: tf.Tensor) -> tf.Tensor:
        payload = tf.numpy_function(lambda one: np.array(records[int(one)], object), [row], tf.string, stateful=False)
        return tf.ensure_shape(payload, [])

    rows = tf.data.Dataset.from_tensor_slices(subset.rows)
    if scatter:
        rows = rows.shuffle(len(subset.rows), seed)
    return rows.map(read)


def _from_shards(records: RecordReader, rows: np.ndarray, buffer: int | None, seed: int | None) -> tf.data.Dataset:
    shard_of = np.searchsorted(records.firsts, rows, side="right") - 1
    breaks = np.flatnonzero((np.diff(rows) != 1) | (np.diff(shard_of) != 0)) + 1
    pieces = []
    for run, shards in zip(np.split(rows, breaks), np.split(shard_of, breaks), strict=True):
        shard = records.shards[shards[0]]
        skip = int(run[0]) - records.firsts[shards[0]]
        # To begin inside a shard, TensorFlow passes over the records before, so a shard has few pieces.
        step = max(buffer // _PIECES_IN_BUFFER, shard.length // _MOST_PIECES_A_SHARD, 1) if buffer else len(run)
        pieces += [(str(shard.path), skip + start, min(step, len(run) - start)) for start in range(0, len(run), step)]
    paths, skips, takes = zip(*pieces, strict=True)
    listed = tf.data.Dataset.from_tensor_slices((list(paths), np.int64(skips), np.int64(takes)))
    record_file = records.stored.path / RECORD_NAME
    expected = record_file.read_bytes()

    def read(path: tf.Tensor, skip: tf.Tensor, take: tf.Tensor) -> tf.data.Dataset:
        # A rebuild reuses the shards' names.
        is_same = tf.debugging.Assert(tf.io.read_file(str(record_file)) == expected, [rebuilt(records.stored)])
        with tf.control_dependencies([is_same]):
            return tf.data.TFRecordDataset(tf.identity(path)).skip(skip).take(take)

    return (listed.shuffle(len(pieces), seed) if buffer else listed).flat_map(read)


def _from_builder(pipeline: Pipeline, subset: Subset, scatter: bool, seed: int | None) -> tf.data.Dataset:
    is_whole = len(subset.rows) == len(pipeline.dataset.rows(subset.split))
    config = tfds.ReadConfig(
        shuffle_seed=seed, shuffle_reshuffle_each_iteration=True, try_autocache=False, skip_prefetch=True
    )
    dataset = pipeline.dataset.builder.as_dataset(
        split=subset.split,
        decoders=_decoders(pipeline.dataset.columns),
        shuffle_files=scatter and is_whole,
        read_config=config,
    )
    return dataset if is_whole else dataset.skip(int(subset.rows[0])).take(len(subset.rows))
