"""An epoch's order and random numbers come from tf.data's own ops, so that `tf.train.Checkpoint` can save them."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import tensorflow as tf

from my_datasets.reading.geometry import DRAWS, NO_DRAW
from my_datasets.reading.pipeline import Pipeline
from my_datasets.reading.sampler import Sampling


class Seeds(NamedTuple):
    """These are the seeds of one epoch."""

    deal: tf.Tensor  # The same for all workers.
    order: tf.Tensor
    draws: tf.Tensor


Epoch = Callable[[Seeds], tf.data.Dataset]


def steps_of(
    pipeline: Pipeline, datasets: Sequence[tf.data.Dataset], buffers: Sequence[int], seeds: Seeds
) -> tf.data.Dataset:
    """Gives each step one element of each subset's dataset, and its random words."""
    sampling = pipeline.sampling
    ordered = []
    for number, (length, dataset, buffer) in enumerate(zip(sampling.lengths, datasets, buffers, strict=True)):
        if sampling.shuffle:
            dataset = _shuffled(dataset, buffer, seeds.order, number + 2)
        # Each repeat of the smaller side is shuffled anew, so pairs change within an epoch as well as between them.
        if length != sampling.steps:
            dataset = dataset.repeat().take(sampling.steps)
        ordered.append(dataset)
    # The random numbers are a dataset of their own: new in every epoch, and the same however threads interleave.
    numbers = tf.raw_ops.RandomDataset(seed=seeds.draws, seed2=1, output_types=[tf.int64], output_shapes=[[]])
    words = tf.data.experimental.from_variant(numbers, tf.TensorSpec([], tf.int64))
    return tf.data.Dataset.zip(tuple(ordered), words.batch(len(datasets) * DRAWS, drop_remainder=True))


def in_batches(
    steps: tf.data.Dataset, sampling: Sampling, batched: Callable[[tf.data.Dataset], tf.data.Dataset]
) -> tf.data.Dataset:
    """`batched` makes batches of the usual size."""
    if not sampling.ends_alone:
        return batched(steps)

    def batch_number(index: tf.Tensor, _: object) -> tf.Tensor:
        return index // sampling.batch_size + tf.cast(index == sampling.steps - 1, tf.int64)

    def as_batch(_: tf.Tensor, window: tf.data.Dataset) -> tf.data.Dataset:
        return batched(window.map(lambda _, step: step))

    return steps.enumerate().group_by_window(batch_number, as_batch, sampling.batch_size)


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


def draws_of(pipeline: Pipeline, words: tf.Tensor) -> tf.Tensor:
    """Makes steps x subsets x numbers in [0, 1) from random words."""
    uniform = tf.cast(words % (1 << 32), tf.float64) / (1 << 32)
    grouped = tf.reshape(uniform, [-1, len(pipeline.subsets), DRAWS])
    return tf.where(pipeline.cropping.used_draws, grouped, tf.constant(NO_DRAW, tf.float64))
