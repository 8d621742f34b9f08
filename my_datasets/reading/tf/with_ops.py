"""Epochs of TensorFlow's ops alone, so that the graph can run on a TPU host or a tf.data service."""

import functools
import math
from collections.abc import Sequence

import numpy as np
import tensorflow as tf

from my_datasets import parallel
from my_datasets.errors import human_size, say
from my_datasets.example.columns import Storage
from my_datasets.reading.forms import padding_of
from my_datasets.reading.geometry import MIXED_SIZES
from my_datasets.reading.pipeline import Batch, Pipeline, Subset
from my_datasets.reading.tf import kernels, streams
from my_datasets.reading.tf.decoders import require_same_size
from my_datasets.reading.tf.kernels import Tensors
from my_datasets.reading.tf.steps import Epoch, Seeds, draws_of, in_batches, steps_of


def _say_cache_size(pipeline: Pipeline) -> None:
    # A zoom or a patch is cut from a picture that may be far larger than its load size.
    about = "at least" if pipeline.cropping.zooms or pipeline.cropping.takes_patches else "about"
    channels = sum(len(one.rows) * form.batch_channels for one in pipeline.subsets for form in one.pictures.values())
    size = human_size(channels * math.prod(pipeline.cropping.load))
    say(f"Caching the decoded pictures of {pipeline.dataset.name} takes {about} {size} of memory.")


def _densified(value: Tensors) -> tf.Tensor:
    if not isinstance(value, tf.RaggedTensor):
        return value
    return value.to_tensor(padding_of(np.dtype(value.dtype.as_numpy_dtype)))


def _given(batch: Batch, subset: Subset) -> Batch:
    given = dict(batch)
    for key, column in subset.columns.items():
        if column.object_box or column.storage is Storage.IMAGE:
            given[key] = tf.nest.map_structure(_densified, given[key])
        if column.storage is Storage.IMAGE:
            given[key] = kernels.in_units(given[key], subset.pictures[key])
    return given


def epochs(pipeline: Pipeline) -> Epoch:
    settings = pipeline.settings
    cropping = pipeline.cropping
    subsets = pipeline.subsets
    threads = parallel.usable_cores()
    caches_pixels = settings.cache == "decoded"
    if caches_pixels:
        _say_cache_size(pipeline)

    def prepared(subset: Subset, examples: tf.data.Dataset) -> tf.data.Dataset:
        if caches_pixels:
            examples = examples.map(functools.partial(kernels.loaded, subset, cropping), threads)
        # Before anything random, which it would freeze.
        return examples.cache() if settings.cache else examples

    shares = [streams.shares(pipeline, number, functools.partial(prepared, one)) for number, one in enumerate(subsets)]

    def augment(examples: Sequence[Batch], words: tf.Tensor) -> tuple[Batch, ...]:
        draws = draws_of(pipeline, words)[0]
        step = []
        for number, (subset, example) in enumerate(zip(subsets, examples, strict=True)):
            if not caches_pixels:
                example = kernels.loaded(subset, cropping, example)
            step.append(kernels.augmented(subset, cropping, example, draws[number]))
        return tuple(step)

    def finish(*batches: Batch) -> object:
        return pipeline.finish(list(map(_given, batches, subsets)))

    def epoch(seeds: Seeds) -> tf.data.Dataset:
        buffers = [streams.buffer_size(pipeline, subset) for subset in subsets]
        steps = steps_of(pipeline, [share(seeds.deal) for share in shares], buffers, seeds).map(augment, threads)
        return in_batches(steps, pipeline.sampling, functools.partial(_batched, pipeline)).map(finish, threads)

    return epoch


def _batched(pipeline: Pipeline, steps: tf.data.Dataset) -> tf.data.Dataset:
    size = pipeline.settings.batch_size
    drop_remainder = pipeline.sampling.drop_remainder
    if all(pipeline.cropping.output_shape):
        specs = tf.nest.flatten(steps.element_spec)
        has_lists = any(isinstance(spec, tf.TensorSpec) and not spec.shape.is_fully_defined() for spec in specs)
        return steps.ragged_batch(size, drop_remainder) if has_lists else steps.batch(size, drop_remainder)

    def with_shapes(*step: Batch) -> tuple[object, object]:
        shapes = [
            tf.shape(one[key]) for one, subset in zip(step, pipeline.subsets, strict=True) for key in subset.pictures
        ]
        return step, tuple(shapes)

    def checked(batches: tuple[Batch, ...], shapes: Sequence[tf.Tensor]) -> object:
        """Fails on mixed sizes as `batch` would, but says what to do."""
        checks = [require_same_size(tf.reduce_min(one, 0), tf.reduce_max(one, 0), MIXED_SIZES) for one in shapes]
        with tf.control_dependencies(checks):
            return tf.nest.map_structure(tf.identity, batches)

    return steps.map(with_shapes).padded_batch(size, drop_remainder=drop_remainder).map(checked)
