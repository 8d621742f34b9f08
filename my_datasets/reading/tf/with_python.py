"""Epochs whose batches come from the numpy loader, one Python call for each."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from my_datasets.example.columns import Column, FieldType, Storage
from my_datasets.reading.forms import dtype_of
from my_datasets.reading.loading import BatchLoader
from my_datasets.reading.pipeline import Batch, Pipeline
from my_datasets.reading.tf import shutdown
from my_datasets.reading.tf.steps import Epoch, draws_of, steps_of


class _Output(NamedTuple):
    """One entry of a batch. A ragged one crosses from Python as its values and the lengths of its rows."""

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
    is_fixed = bool(column.lengths) and not column.object_box
    sequences = column.lengths if is_fixed else (None,) * column.depth
    if column.storage is Storage.IMAGE:
        form = subset.pictures[key]
        shape = (*sequences, *pipeline.cropping.output_shape, form.batch_channels)
        return _Output(number, key, tf.as_dtype(form.dtype), shape, is_ragged=False)

    shape = sequences if column.is_picture else (*sequences, *column.shape)
    is_ragged = column.is_list and not (column.object_box or is_fixed)
    return _Output(number, key, tf.as_dtype(np.dtype(dtype_of(column))), shape, is_ragged)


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
    outputs = [_output(pipeline, number, key) for number, subset in enumerate(subsets) for key in subset.columns]
    dtypes = [dtype for output in outputs for dtype in output.dtypes]

    def load(positions: np.ndarray, draws: np.ndarray) -> list[np.ndarray]:
        with shutdown.holding_off_exit():
            if shutdown.is_exiting():
                raise StopIteration  # To tf.data, the end of the dataset.
            return _as_arrays(loader.batches(positions, draws), outputs)

    def as_batch(positions: Sequence[tf.Tensor], words: tf.Tensor) -> object:
        arguments = [tf.stack(positions, axis=1), draws_of(pipeline, words)]
        tensors = iter(tf.nest.flatten(tf.numpy_function(load, arguments, dtypes, stateful=False)))
        batches: list[Batch] = [{} for _ in subsets]
        for output in outputs:
            batches[output.subset][output.key] = _as_tensor(output, tensors, words.shape[0])
        return pipeline.finish(batches)

    def epoch(seed: tf.Tensor) -> tf.data.Dataset:
        counts = [len(subset.rows) for subset in subsets]
        steps = steps_of(pipeline, list(map(tf.data.Dataset.range, counts)), counts, seed)
        can_be_cut = all(all(output.shape) for output in outputs)
        if pipeline.batches_a_task == 1 or not can_be_cut:
            return steps.batch(size, pipeline.drop_remainder).map(as_batch, pipeline.threads + 1)
        tasks = steps.batch(size * pipeline.batches_a_task).map(as_batch, pipeline.threads + 1)
        return tasks.rebatch(size, pipeline.drop_remainder)

    return epoch
