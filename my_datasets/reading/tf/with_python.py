"""Epochs whose batches come from the numpy loader, with one Python call for each."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, cast

import numpy as np
import tensorflow as tf

from my_datasets.example.columns import Column, FieldType, Storage
from my_datasets.reading.batch_loader import BatchLoader
from my_datasets.reading.forms import dtype_of
from my_datasets.reading.geometry import DRAWS, NO_DRAW
from my_datasets.reading.pipeline import Batch, Pipeline
from my_datasets.reading.tf import shutdown
from my_datasets.reading.tf.steps import Epoch, Seeds, draws_of, in_batches, steps_of


class _Output(NamedTuple):
    """This is one entry of a batch. A ragged one crosses from Python as its values and the lengths of its rows."""

    subset: int
    key: str
    dtype: tf.DType
    shape: Sequence[int | None]  # Without the batch's own axis.
    is_ragged: bool

    @property
    def dtypes(self) -> list[tf.DType]:
        return [self.dtype, tf.int64] if self.is_ragged else [self.dtype]


def can_give(column: Column) -> bool:
    is_deeply_ragged = column.depth > 1 and not (column.object_box or column.storage is Storage.IMAGE)
    return column.storage is not Storage.TFDS and not is_deeply_ragged


def _output(pipeline: Pipeline, number: int, key: str) -> _Output:
    subset = pipeline.subsets[number]
    column = subset.columns[key]
    if column.type is FieldType.TAGS:
        return _Output(number, key, tf.float32, [len(column.names)], is_ragged=False)
    if column.type is FieldType.REGION:
        return _Output(number, key, tf.uint8, (None, *pipeline.cropping.output_shape), is_ragged=False)
    is_fixed = bool(column.lengths) and not column.object_box
    sequences = column.lengths if is_fixed else (None,) * column.depth
    if column.storage is Storage.IMAGE:
        form = subset.pictures[key]
        shape = (*sequences, *form.sides(pipeline.cropping), form.batch_channels)
        return _Output(number, key, tf.as_dtype(form.dtype), shape, is_ragged=False)

    shape = sequences if column.is_picture else (*sequences, *column.shape)
    is_ragged = column.is_list and not (column.object_box or is_fixed)
    return _Output(number, key, tf.as_dtype(np.dtype(dtype_of(column))), shape, is_ragged)


def _transformed_output(pipeline: Pipeline, key: str, sample: object) -> _Output:
    """A transform may add keys, and change dtypes and shapes. `sample` is a batch of one example."""
    column = pipeline.subsets[0].columns.get(key)
    if column and (column.is_picture or column.object_box):
        return _output(pipeline, 0, key)
    value = cast(Sequence[Any], sample)[0]
    dtype = tf.string if isinstance(value, bytes | str) else tf.as_dtype(np.asarray(value).dtype)
    if isinstance(sample, list):
        return _Output(0, key, dtype, (None, *np.shape(value)[1:]), is_ragged=True)
    has_one_size = all(pipeline.cropping.output_shape) or np.ndim(value) < 2
    return _Output(0, key, dtype, np.shape(value) if has_one_size else (None,) * np.ndim(value), is_ragged=False)


def _outputs(pipeline: Pipeline, loader: BatchLoader) -> list[_Output]:
    if pipeline.transform is None:
        return [_output(pipeline, number, key) for number, one in enumerate(pipeline.subsets) for key in one.columns]
    ((sample,),) = loader.batches(np.zeros((1, 1), int), np.full((1, 1, DRAWS), NO_DRAW), [1])
    return [_transformed_output(pipeline, key, value) for key, value in sample.items()]


def _as_arrays(batches: Sequence[Batch], outputs: Sequence[_Output]) -> list[np.ndarray]:
    arrays = []
    for output in outputs:
        value = batches[output.subset][output.key]
        if output.is_ragged:
            arrays += [np.concatenate(value), np.array(list(map(len, value)), np.int64)]
        else:
            arrays.append(value)
    return arrays


def _as_tensor(output: _Output, tensors: Iterator[tf.Tensor], count: int | None) -> tf.Tensor:
    tensor = next(tensors)
    if not output.is_ragged:
        tensor.set_shape([count, *output.shape])
        return tensor
    lengths = next(tensors)
    tensor.set_shape(output.shape)
    lengths.set_shape([count])
    return tf.RaggedTensor.from_row_lengths(tensor, lengths, validate=False)


def epochs(pipeline: Pipeline) -> Epoch:
    loader = BatchLoader(pipeline)
    size = pipeline.settings.batch_size
    subsets = pipeline.subsets
    sampling = pipeline.sampling
    outputs = _outputs(pipeline, loader)
    dtypes = [dtype for output in outputs for dtype in output.dtypes]

    def load(positions: np.ndarray, draws: np.ndarray) -> list[np.ndarray]:
        with shutdown.holding_off_exit():
            if shutdown.is_exiting():
                raise StopIteration  # To tf.data, the end of the dataset.
            return _as_arrays(loader.batches(positions, draws, [len(positions)])[0], outputs)

    def dealt(deal: np.ndarray) -> list[np.ndarray]:
        return [sampling.dealt(number, int(deal)) for number in range(len(subsets))]

    def as_batch(shares: Sequence[tf.Tensor], positions: Sequence[tf.Tensor], words: tf.Tensor) -> object:
        if shares:
            positions = list(map(tf.gather, shares, positions))
        arguments = [tf.stack(positions, axis=1), draws_of(pipeline, words)]
        tensors = iter(tf.nest.flatten(tf.numpy_function(load, arguments, dtypes, stateful=False)))
        batches: list[Batch] = [{} for _ in subsets]
        for output in outputs:
            batches[output.subset][output.key] = _as_tensor(output, tensors, words.shape[0])
        return pipeline.finish(batches)

    def epoch(seeds: Seeds) -> tf.data.Dataset:
        shares = []
        if sampling.deals:
            deal = seeds.deal if sampling.share.count > 1 else seeds.order
            shares = tf.nest.flatten(tf.numpy_function(dealt, [deal], [tf.int64] * len(subsets), stateful=False))
        steps = steps_of(pipeline, list(map(tf.data.Dataset.range, sampling.lengths)), sampling.lengths, seeds)
        can_be_cut = all(all(output.shape) for output in outputs)
        in_tasks = (
            can_be_cut and pipeline.has_small_batches and not (sampling.ends_alone or pipeline.is_uneven_evaluation)
        )
        if in_tasks:
            tasks = steps.batch(size * pipeline.batches_a_task)
        else:
            tasks = in_batches(steps, sampling, lambda own: own.batch(size, sampling.drop_remainder))
        loaded = tasks.map(lambda positions, words: as_batch(shares, positions, words), pipeline.threads + 1)
        return loaded.rebatch(size, sampling.drop_remainder) if in_tasks else loaded

    return epoch
