"""Examples as tf.data with their pictures still encoded, for TensorFlow's own ops to read."""

import functools
import json
import operator
from collections.abc import Callable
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
_Pieces = tuple[list[str], np.ndarray, np.ndarray]  # Shards, with how many records to skip and to take in each.


def buffer_size(pipeline: Pipeline, subset: Subset) -> int:
    """Returns how many examples are shuffled at a time."""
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


def shares(
    pipeline: Pipeline, number: int, prepared: Callable[[tf.data.Dataset], tf.data.Dataset]
) -> Callable[[tf.Tensor], tf.data.Dataset]:
    """Returns a function from an epoch's deal to this worker's examples of one subset.

    They come in stored order if they fit the shuffle buffer. Otherwise pieces of the shards come in a random order.
    """
    sampling = pipeline.sampling
    subset = pipeline.subsets[number]
    part = sampling.parts[number]
    records = pipeline.dataset.records
    scatter = sampling.shuffle and buffer_size(pipeline, subset) < len(subset.rows)
    if (
        sampling.deals
        and scatter
        and records is not None
        and _reads_the_shards(pipeline, records)
        and not _has_gaps(subset)
    ):
        pieces = _pieces(records, subset.rows, buffer_size(pipeline, subset))
        return lambda deal: _parsed(pipeline, records, subset, _read(records, _dealt_pieces(pieces, deal, part)))

    # With no seed, the pieces too must come in one order in every process.
    seed = sampling.share.seed(pipeline.settings.seed or 0, 1 + number) if scatter and not sampling.deals else None
    if records is None:
        examples = _from_builder(pipeline, subset, seed).map(lambda example: _flattened(example, subset.columns))
    else:
        examples = _parsed(pipeline, records, subset, _payloads(pipeline, records, subset, seed), len(subset.rows))
    examples = prepared(examples)

    def dealt(deal: tf.Tensor) -> tf.data.Dataset:
        places = tf.random.experimental.stateless_shuffle(tf.range(len(subset.rows)), tf.stack([deal, number]))
        return _filtered(examples, (places >= part.start) & (places < part.stop))

    return dealt if sampling.deals else lambda _: examples


def _filtered(dataset: tf.data.Dataset, is_kept: tf.Tensor | np.ndarray) -> tf.data.Dataset:
    marked = tf.data.Dataset.zip(dataset, tf.data.Dataset.from_tensor_slices(is_kept))
    return marked.filter(lambda _, keep: keep).map(lambda element, _: element)


def _parsed(
    pipeline: Pipeline, records: RecordReader, subset: Subset, payloads: tf.data.Dataset, count: int | None = None
) -> tf.data.Dataset:
    declared: Any = tfds.features.FeatureConnector.from_json(
        json.loads(records.stored.file("features.json").read_bytes())
    )
    parsed = payloads.map(functools.partial(declared.deserialize_example, decoders=_decoders(pipeline.dataset.columns)))
    if count:
        parsed = parsed.apply(tf.data.experimental.assert_cardinality(count))
    return parsed.map(lambda example: _flattened(example, subset.columns))


def _reads_the_shards(pipeline: Pipeline, records: RecordReader) -> bool:
    """Says whether TensorFlow opens the files itself."""
    path = records.stored.path
    if not pipeline.settings.pure_tf:
        return False
    can_open = not isinstance(path, Remote) or path.url.startswith("gs://")
    if can_open and "tfrecord" in records.stored.file_formats:
        return True
    if isinstance(path, Remote):
        raise UsageError(f"TensorFlow's own ops cannot open {path}. Leave out pure_tf, or copy the dataset to a disk.")
    return False


def _has_gaps(subset: Subset) -> bool:
    """Says whether its rows are picked here and there, as by `where`."""
    steps = np.diff(subset.rows)
    return bool((steps > 0).all() and (steps > 1).sum() > _MOST_PIECES_A_SHARD)


def _payloads(pipeline: Pipeline, records: RecordReader, subset: Subset, seed: int | None) -> tf.data.Dataset:
    """With a seed, they are scattered."""
    if not _reads_the_shards(pipeline, records):
        rows = tf.data.Dataset.from_tensor_slices(subset.rows)
        if seed is not None:
            rows = rows.shuffle(len(subset.rows), seed)
        return rows.map(lambda row: _read_in_python(records, row))
    if _has_gaps(subset):
        span = np.arange(subset.rows[0], subset.rows[-1] + 1)
        whole = _read(records, tf.data.Dataset.from_tensor_slices(_pieces(records, span, None)))
        return _filtered(whole, np.isin(span, subset.rows))
    pieces = _pieces(records, subset.rows, None if seed is None else buffer_size(pipeline, subset))
    listed = tf.data.Dataset.from_tensor_slices(pieces)
    return _read(records, listed if seed is None else listed.shuffle(len(pieces[0]), seed))


def _read_in_python(records: RecordReader, row: tf.Tensor) -> tf.Tensor:
    payload = tf.numpy_function(lambda one: np.array(records[int(one)], object), [row], tf.string, stateful=False)
    return tf.ensure_shape(payload, [])


def _pieces(records: RecordReader, rows: np.ndarray, buffer: int | None) -> _Pieces:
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
    return list(paths), np.array(skips, np.int64), np.array(takes, np.int64)


def _dealt_pieces(pieces: _Pieces, deal: tf.Tensor, part: slice) -> tf.data.Dataset:
    """All workers put the pieces in one order, and each reads only its own stretch of that."""
    order = tf.random.experimental.stateless_shuffle(tf.range(len(pieces[0])), tf.stack([deal, deal]))
    paths, skips, takes = (tf.gather(one, order) for one in pieces)
    ends = tf.cumsum(takes)
    starts = ends - takes
    own_starts = tf.maximum(starts, part.start)
    own_takes = tf.minimum(ends, part.stop) - own_starts
    own = paths, skips + own_starts - starts, own_takes
    return tf.data.Dataset.from_tensor_slices(tuple(one[own_takes > 0] for one in own))


def _read(records: RecordReader, pieces: tf.data.Dataset) -> tf.data.Dataset:
    record_file = records.stored.path / RECORD_NAME
    expected = record_file.read_bytes()

    def read(path: tf.Tensor, skip: tf.Tensor, take: tf.Tensor) -> tf.data.Dataset:
        # A rebuild reuses the shards' names.
        is_same = tf.debugging.Assert(tf.io.read_file(str(record_file)) == expected, [rebuilt(records.stored)])
        with tf.control_dependencies([is_same]):
            return tf.data.TFRecordDataset(tf.identity(path)).skip(skip).take(take)

    return pieces.flat_map(read)


def _from_builder(pipeline: Pipeline, subset: Subset, seed: int | None) -> tf.data.Dataset:
    is_whole = len(subset.rows) == len(pipeline.dataset.rows(subset.split))
    config = tfds.ReadConfig(
        shuffle_seed=seed, shuffle_reshuffle_each_iteration=True, try_autocache=False, skip_prefetch=True
    )
    dataset = pipeline.dataset.builder.as_dataset(
        split=subset.split,
        decoders=_decoders(pipeline.dataset.columns),
        shuffle_files=seed is not None and is_whole,
        read_config=config,
    )
    return dataset if is_whole else dataset.skip(int(subset.rows[0])).take(len(subset.rows))
