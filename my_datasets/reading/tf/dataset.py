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
from my_datasets.reading.cropping import DRAWS, MIXED_SIZES, NO_DRAW
from my_datasets.reading.loading import BatchLoader
from my_datasets.reading.pipeline import Pipeline, Subset
from my_datasets.reading.source import DTYPES
from my_datasets.reading.tf import kernels, shutdown, streams
from my_datasets.reading.tf.decoding import require_same_size

Tensors = dict[str, Any]
Epoch = Callable[[tf.Tensor], tf.data.Dataset]  # From a seed.


def as_dataset(pipeline: Pipeline) -> tf.data.Dataset:
    records, columns = pipeline.dataset.records, pipeline.dataset.columns
    needs_tfds = any(columns[name].type == "other" for subset in pipeline.subsets for name in subset.extras.values())
    threads = parallel.usable_cores()
    if records is None or pipeline.settings.pure_tf or needs_tfds:
        epoch = _with_ops(pipeline, threads)
    else:
        is_remote = isinstance(records.stored.path, files.Remote)
        epoch = _with_python(pipeline, max(threads, files.REQUESTS_AT_ONCE // 2) if is_remote else threads)
    # A checkpoint saves only the random ops that have not run out, and prefetching runs them out early. So one op,
    # outside all prefetching, gives each epoch a seed, and the rest follows from that.
    seeds = tf.data.Dataset.random(
        pipeline.settings.share.seed(pipeline.settings.seed, 0), rerandomize_each_iteration=True
    )
    dataset = seeds.take(1).flat_map(lambda seed: epoch(seed).prefetch(2))
    dataset = dataset.apply(tf.data.experimental.assert_cardinality(len(pipeline)))

    options = tf.data.Options()
    # Sharding by file, the default, fails where there are fewer shards than workers.
    policies = tf.data.experimental.AutoShardPolicy
    options.experimental_distribute.auto_shard_policy = (
        policies.OFF if pipeline.settings.share.count > 1 else policies.DATA
    )
    options.autotune.enabled = False  # An epoch cannot end until the tuner wakes, which takes up to seconds.
    return dataset.with_options(options)


def _steps(
    pipeline: Pipeline, subsets: Sequence[tf.data.Dataset], buffers: Sequence[int], seed: tf.Tensor
) -> tf.data.Dataset:
    """One element of each subset, and the step's random numbers."""
    ordered = []
    for number, (subset, dataset, buffer) in enumerate(zip(pipeline.subsets, subsets, buffers, strict=True)):
        dataset = _shuffled(dataset, buffer, seed, number + 2) if pipeline.shuffle else dataset
        # Each repeat of the smaller side is shuffled anew, so pairs change within an epoch as well as between them.
        ordered.append(dataset.repeat().take(pipeline.steps) if len(subset.rows) < pipeline.steps else dataset)
    # The random numbers are a dataset of their own: new in every epoch, and the same however threads interleave.
    numbers = tf.raw_ops.RandomDataset(seed=seed, seed2=1, output_types=[tf.int64], output_shapes=[[]])
    words = tf.data.experimental.from_variant(numbers, tf.TensorSpec([], tf.int64))
    return tf.data.Dataset.zip(tuple(ordered), words.batch(max(len(pipeline.groups), 1) * DRAWS, drop_remainder=True))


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


def _draws(pipeline: Pipeline, words: tf.Tensor) -> tf.Tensor:
    """From random words to groups x numbers in [0, 1)."""
    uniform = tf.cast(words % (1 << 32), tf.float64) / (1 << 32)
    grouped = tf.reshape(uniform, [-1, max(len(pipeline.groups), 1), DRAWS])
    return tf.where(pipeline.cropping.used_draws, grouped, tf.constant(NO_DRAW, tf.float64))


def _with_python(pipeline: Pipeline, threads: int) -> Epoch:
    loader, columns, size = BatchLoader(pipeline), pipeline.dataset.columns, pipeline.settings.batch_size
    sides = [side for group in pipeline.groups for side in group]
    extras = {key: columns[name] for subset in pipeline.subsets for key, name in subset.extras.items()}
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
        arguments = [tf.stack(positions, axis=1), _draws(pipeline, words)]
        outputs = iter(tf.nest.flatten(tf.numpy_function(load, arguments, dtypes, stateful=False)))
        count, batch = words.shape[0], {}
        for side in sides:
            batch[side.key] = _shaped(next(outputs), [count, *pipeline.cropping.output_size, side.channels])
        for key, column in extras.items():
            batch[key] = _shaped(next(outputs), [None if column.is_list else count])
            if column.is_list:
                batch[key] = tf.RaggedTensor.from_row_lengths(
                    batch[key], _shaped(next(outputs), [count]), validate=False
                )
        return pipeline.finish(batch)

    def epoch(seed: tf.Tensor) -> tf.data.Dataset:
        counts = [len(subset.rows) for subset in pipeline.subsets]
        steps = _steps(pipeline, list(map(tf.data.Dataset.range, counts)), counts, seed)
        can_be_cut = all(pipeline.cropping.output_size) and not any(column.is_list for column in extras.values())
        if pipeline.batches_a_task == 1 or not can_be_cut:
            return steps.batch(size, pipeline.drop_remainder).map(as_batch, threads + 1)
        return (
            steps.batch(size * pipeline.batches_a_task)
            .map(as_batch, threads + 1)
            .rebatch(size, pipeline.drop_remainder)
        )

    return epoch


def _shaped(tensor: tf.Tensor, shape: Sequence[int | None]) -> tf.Tensor:
    tensor.set_shape(shape)
    return tensor


def _with_ops(pipeline: Pipeline, threads: int) -> Epoch:
    settings, cropping, subsets = pipeline.settings, pipeline.cropping, []

    def load(subset: Subset, example: Tensors) -> Tensors:
        loaded = {key: example[name] for key, name in subset.extras.items()}
        for group in subset.groups:
            loaded |= kernels.load(group, cropping, example)
        return loaded

    def crop(examples: Sequence[Tensors], words: tf.Tensor) -> Tensors:
        step: Tensors = {}
        draws = _draws(pipeline, words)[0]
        for subset, example in zip(pipeline.subsets, examples, strict=True):
            step |= example if settings.cache == "decoded" else load(subset, example)
        for number, group in enumerate(pipeline.groups):
            step |= kernels.cropped(group, cropping, draws[number], step)
        return step

    for number, subset in enumerate(pipeline.subsets):
        examples = streams.examples(pipeline, subset, settings.share.seed(settings.seed, 1 + number))
        if settings.cache == "decoded":
            examples = examples.map(functools.partial(load, subset), threads)
        subsets.append(
            examples.cache() if settings.cache else examples
        )  # Before anything random, which it would freeze.
    if settings.cache == "decoded":
        pixels = sum(
            len(subset.rows) * side.channels for subset in pipeline.subsets for group in subset.groups for side in group
        )
        size = human_size(pixels * cropping.load[0] * cropping.load[1])
        say(f"Caching the decoded pictures of {pipeline.dataset.name} takes about {size} of memory.")
    sides = [side for group in pipeline.groups for side in group]

    def finish(batch: Tensors) -> Any:
        return pipeline.finish(batch | {side.key: kernels.given(batch[side.key], side) for side in sides})

    def epoch(seed: tf.Tensor) -> tf.data.Dataset:
        steps = _steps(pipeline, subsets, [streams.buffer_size(pipeline, subset) for subset in pipeline.subsets], seed)
        return _batched(pipeline, steps.map(crop, threads)).map(finish, threads)

    return epoch


def _batched(pipeline: Pipeline, steps: tf.data.Dataset) -> tf.data.Dataset:
    size, drop_remainder = pipeline.settings.batch_size, pipeline.drop_remainder
    if all(pipeline.cropping.output_size):
        specs = tf.nest.flatten(steps.element_spec)
        has_lists = any(isinstance(spec, tf.TensorSpec) and not spec.shape.is_fully_defined() for spec in specs)
        return (steps.ragged_batch if has_lists else steps.batch)(size, drop_remainder)

    def checked(batch: Tensors, shapes: Tensors) -> Tensors:
        """Fails on mixed sizes as `batch` would, but says what to do."""
        checks = [
            require_same_size(tf.reduce_min(one, 0), tf.reduce_max(one, 0), MIXED_SIZES) for one in shapes.values()
        ]
        with tf.control_dependencies(checks):
            return {key: tf.identity(value) for key, value in batch.items()}

    keys = [side.key for group in pipeline.groups for side in group]
    steps = steps.map(lambda step: (step, {key: tf.shape(step[key]) for key in keys}))
    return steps.padded_batch(size, drop_remainder=drop_remainder).map(checked)
