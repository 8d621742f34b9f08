"""An epoch's order and random numbers, from tf.data's own ops, so that `tf.train.Checkpoint` can save them."""

from collections.abc import Callable, Sequence

import tensorflow as tf

from my_datasets.reading.cropping import DRAWS, NO_DRAW
from my_datasets.reading.pipeline import Pipeline

Epoch = Callable[[tf.Tensor], tf.data.Dataset]  # From a seed.


def steps_of(
    pipeline: Pipeline, datasets: Sequence[tf.data.Dataset], buffers: Sequence[int], seed: tf.Tensor
) -> tf.data.Dataset:
    """One element of each subset's dataset, and the step's random words."""
    ordered = []
    for number, (subset, dataset, buffer) in enumerate(zip(pipeline.subsets, datasets, buffers, strict=True)):
        if pipeline.shuffle:
            dataset = _shuffled(dataset, buffer, seed, number + 2)
        # Each repeat of the smaller side is shuffled anew, so pairs change within an epoch as well as between them.
        if len(subset.rows) < pipeline.steps:
            dataset = dataset.repeat().take(pipeline.steps)
        ordered.append(dataset)

    # The random numbers are a dataset of their own: new in every epoch, and the same however threads interleave.
    numbers = tf.raw_ops.RandomDataset(seed=seed, seed2=1, output_types=[tf.int64], output_shapes=[[]])
    words = tf.data.experimental.from_variant(numbers, tf.TensorSpec([], tf.int64))
    return tf.data.Dataset.zip(tuple(ordered), words.batch(len(datasets) * DRAWS, drop_remainder=True))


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
    """From random words to steps x subsets x numbers in [0, 1)."""
    uniform = tf.cast(words % (1 << 32), tf.float64) / (1 << 32)
    grouped = tf.reshape(uniform, [-1, len(pipeline.subsets), DRAWS])
    return tf.where(pipeline.cropping.used_draws, grouped, tf.constant(NO_DRAW, tf.float64))
