"""Batches as a `tf.data.Dataset`.

The order and the random numbers come from tf.data's own ops, so that `tf.train.Checkpoint` can save them. One Python
call then makes each batch, unless TensorFlow's ops must do that too.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from my_datasets import files, parallel
from my_datasets.errors import human_size, say
from my_datasets.reading import shutdown, tf_streams, with_tensorflow
from my_datasets.reading.cropping import DRAWS, MIXED_SIZES, NO_DRAW
from my_datasets.reading.decoding import require_same_size
from my_datasets.reading.feed import Feed, Lane
from my_datasets.reading.loading import Loader
from my_datasets.reading.source import DTYPES

Example = dict[str, Any]
Epoch = Callable[[tf.Tensor], tf.data.Dataset]  # From a seed.


def as_dataset(feed: Feed) -> tf.data.Dataset:
    records, columns = feed.dataset.records, feed.dataset.columns
    needs_tfds = any(columns[name].type == "other" for lane in feed.lanes for name in lane.extras.values())
    threads = parallel.usable_cores()
    if records is None or feed.settings.pure_tf or needs_tfds:
        epoch = _with_ops(feed, threads)
    else:
        is_remote = isinstance(records.stored.path, files.Remote)
        epoch = _with_python(feed, max(threads, files.REQUESTS_AT_ONCE // 2) if is_remote else threads)
    # A checkpoint saves only the random ops that have not run out, and prefetching runs them out early. So one op,
    # outside all prefetching, gives each epoch a seed, and the rest follows from that.
    seeds = tf.data.Dataset.random(feed.settings.share.seed(feed.settings.seed, 0), rerandomize_each_iteration=True)
    dataset = seeds.take(1).flat_map(lambda seed: epoch(seed).prefetch(2))
    dataset = dataset.apply(tf.data.experimental.assert_cardinality(len(feed)))

    options = tf.data.Options()
    # Sharding by file, the default, fails where there are fewer shards than workers.
    policies = tf.data.experimental.AutoShardPolicy
    options.experimental_distribute.auto_shard_policy = policies.OFF if feed.settings.share.count > 1 else policies.DATA
    options.autotune.enabled = False  # An epoch cannot end until the tuner wakes, which takes up to seconds.
    return dataset.with_options(options)


def _steps(feed: Feed, lanes: Sequence[tf.data.Dataset], buffers: Sequence[int], seed: tf.Tensor) -> tf.data.Dataset:
    """One element of each lane, and the step's random numbers."""
    ordered = []
    for number, (lane, dataset, buffer) in enumerate(zip(feed.lanes, lanes, buffers, strict=True)):
        dataset = _shuffled(dataset, buffer, seed, number + 2) if feed.shuffle else dataset
        # Each repeat of the smaller side is shuffled anew, so pairs change within an epoch as well as between them.
        ordered.append(dataset.repeat().take(feed.steps) if len(lane.rows) < feed.steps else dataset)
    # The random numbers are a dataset of their own: new in every epoch, and the same however threads interleave.
    numbers = tf.raw_ops.RandomDataset(seed=seed, seed2=1, output_types=[tf.int64], output_shapes=[[]])
    words = tf.data.experimental.from_variant(numbers, tf.TensorSpec([], tf.int64))
    return tf.data.Dataset.zip(tuple(ordered), words.batch(max(len(feed.groups), 1) * DRAWS, drop_remainder=True))


def _shuffled(dataset: tf.data.Dataset, buffer: int, seed: tf.Tensor, purpose: int) -> tf.data.Dataset:
    """Within a function, `Dataset.shuffle` and `Dataset.random` make a resource that no checkpoint can save."""
    parts = tf.nest.flatten(dataset.element_spec)
    shuffled = tf.raw_ops.ShuffleDataset(
        input_dataset=tf.data.experimental.to_variant(dataset),
        buffer_size=buffer,
        seed=seed,
        seed2=purpose,
        output_types=[part.dtype if isinstance(part, tf.TensorSpec) else tf.variant for part in parts],
        output_shapes=[part.shape if isinstance(part, tf.TensorSpec) else None for part in parts],
    )
    return tf.data.experimental.from_variant(shuffled, dataset.element_spec)


def _draws(feed: Feed, words: tf.Tensor) -> tf.Tensor:
    """From random words to groups x numbers in [0, 1)."""
    uniform = tf.cast(words % (1 << 32), tf.float64) / (1 << 32)
    grouped = tf.reshape(uniform, [-1, max(len(feed.groups), 1), DRAWS])
    return tf.where(feed.cropping.used_draws, grouped, tf.constant(NO_DRAW, tf.float64))


def _with_python(feed: Feed, threads: int) -> Epoch:
    loader, columns, size = Loader(feed), feed.dataset.columns, feed.settings.batch_size
    sides = [side for group in feed.groups for side in group]
    extras = {key: columns[name] for lane in feed.lanes for key, name in lane.extras.items()}
    dtypes = [tf.as_dtype(side.dtype) for side in sides]
    for column in extras.values():
        dtypes += [tf.as_dtype(DTYPES.get(column.type, tf.string)), *([tf.int64] if column.is_list else [])]

    def load(positions: np.ndarray, draws: np.ndarray) -> list[np.ndarray]:
        with shutdown.holding_off_exit():
            if shutdown.is_exiting():
                raise StopIteration  # To tf.data, the end of the dataset.
            batch = loader.batch(positions, draws)
        arrays = [batch[side.key] for side in sides]
        for key, column in extras.items():
            values = batch[key]
            arrays += (
                [np.concatenate(values), np.array(list(map(len, values)), np.int64)] if column.is_list else [values]
            )
        return arrays

    def as_batch(positions: Sequence[tf.Tensor], words: tf.Tensor) -> Any:
        arguments = [tf.stack(positions, axis=1), _draws(feed, words)]
        outputs = iter(tf.nest.flatten(tf.numpy_function(load, arguments, dtypes, stateful=False)))
        count, batch = words.shape[0], {}
        for side in sides:
            batch[side.key] = _shaped(next(outputs), [count, *feed.cropping.output_size, side.channels])
        for key, column in extras.items():
            batch[key] = _shaped(next(outputs), [None if column.is_list else count])
            if column.is_list:
                batch[key] = tf.RaggedTensor.from_row_lengths(
                    batch[key], _shaped(next(outputs), [count]), validate=False
                )
        return feed.finish(batch)

    def epoch(seed: tf.Tensor) -> tf.data.Dataset:
        counts = [len(lane.rows) for lane in feed.lanes]
        steps = _steps(feed, list(map(tf.data.Dataset.range, counts)), counts, seed)
        can_be_cut = all(feed.cropping.output_size) and not any(column.is_list for column in extras.values())
        if feed.batches_a_task == 1 or not can_be_cut:
            return steps.batch(size, feed.drop_remainder).map(as_batch, threads + 1)
        return steps.batch(size * feed.batches_a_task).map(as_batch, threads + 1).rebatch(size, feed.drop_remainder)

    return epoch


def _shaped(tensor: tf.Tensor, shape: Sequence[int | None]) -> tf.Tensor:
    tensor.set_shape(shape)
    return tensor


def _with_ops(feed: Feed, threads: int) -> Epoch:
    settings, cropping, lanes = feed.settings, feed.cropping, []

    def load(lane: Lane, example: Example) -> Example:
        loaded = {key: example[name] for key, name in lane.extras.items()}
        for group in lane.groups:
            loaded |= with_tensorflow.load(group, cropping, example)
        return loaded

    def crop(examples: Sequence[Example], words: tf.Tensor) -> Example:
        step: Example = {}
        draws = _draws(feed, words)[0]
        for lane, example in zip(feed.lanes, examples, strict=True):
            step |= example if settings.cache == "decoded" else load(lane, example)
        for number, group in enumerate(feed.groups):
            step |= with_tensorflow.cropped(group, cropping, draws[number], step)
        return step

    for number, lane in enumerate(feed.lanes):
        examples = tf_streams.examples(feed, lane, settings.share.seed(settings.seed, 1 + number))
        if settings.cache == "decoded":
            examples = examples.map(functools.partial(load, lane), threads)
        lanes.append(examples.cache() if settings.cache else examples)  # Before anything random, which it would freeze.
    if settings.cache == "decoded":
        pixels = sum(len(lane.rows) * side.channels for lane in feed.lanes for group in lane.groups for side in group)
        size = human_size(pixels * cropping.load[0] * cropping.load[1])
        say(f"Caching the decoded pictures of {feed.dataset.name} takes about {size} of memory.")
    sides = [side for group in feed.groups for side in group]

    def finish(batch: Example) -> Any:
        return feed.finish(batch | {side.key: with_tensorflow.given(batch[side.key], side) for side in sides})

    def epoch(seed: tf.Tensor) -> tf.data.Dataset:
        steps = _steps(feed, lanes, [tf_streams.buffer_size(feed, lane) for lane in feed.lanes], seed)
        return _batched(feed, steps.map(crop, threads)).map(finish, threads)

    return epoch


def _batched(feed: Feed, steps: tf.data.Dataset) -> tf.data.Dataset:
    size, drop_remainder = feed.settings.batch_size, feed.drop_remainder
    if all(feed.cropping.output_size):
        specs = tf.nest.flatten(steps.element_spec)
        has_lists = any(isinstance(spec, tf.TensorSpec) and not spec.shape.is_fully_defined() for spec in specs)
        return (steps.ragged_batch if has_lists else steps.batch)(size, drop_remainder)

    def checked(batch: Example, shapes: Example) -> Example:
        """Fails on mixed sizes as `batch` would, but says what to do."""
        checks = [
            require_same_size(tf.reduce_min(one, 0), tf.reduce_max(one, 0), MIXED_SIZES) for one in shapes.values()
        ]
        with tf.control_dependencies(checks):
            return {key: tf.identity(value) for key, value in batch.items()}

    keys = [side.key for group in feed.groups for side in group]
    steps = steps.map(lambda step: (step, {key: tf.shape(step[key]) for key in keys}))
    return steps.padded_batch(size, drop_remainder=drop_remainder).map(checked)
