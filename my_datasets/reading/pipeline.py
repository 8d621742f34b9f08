"""The steps that every reader shares: draw random numbers, decode late, batch, normalise, prefetch."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import tensorflow as tf

from my_datasets.errors import UsageError
from my_datasets.photos.values import Range
from my_datasets.reading import with_opencv, with_tensorflow
from my_datasets.reading.cropping import MIXED_SIZES, Cropping, Group
from my_datasets.reading.decoding import require_same_size
from my_datasets.spec import parse_range, require_count

Example = dict[str, tf.Tensor]
_CENTRE = 0.5 - 1e-9  # As a draw: the middle crop, and no flip.


def ends_of(value_range: Any) -> Range | None:
    """The floats for black and white, or None for uint8."""
    if isinstance(value_range, str) and value_range == "uint8":
        return None
    if value_range is None:
        raise UsageError('value_range must be (-1, 1), (0, 1) or "uint8", not None.')
    return parse_range(value_range)


@dataclass(frozen=True)
class Pipeline:
    groups: Sequence[Group]
    cropping: Cropping
    ends: Range | None
    batch_size: int
    drop_remainder: bool
    random_crop: bool = False
    random_flip: bool = False
    seed: int | None = None
    pure_tf: bool = False
    is_shared: bool = False  # Between workers, by us.

    def __post_init__(self) -> None:
        require_count("batch_size", self.batch_size)

    def run(self, examples: tf.data.Dataset, finish: Callable[[Example], Any] = dict) -> tf.data.Dataset:
        # The random numbers are a dataset of their own: new in every epoch, and the same however threads interleave.
        draws = tf.data.Dataset.random(self.seed, rerandomize_each_iteration=True).batch(3 * len(self.groups), True)
        dataset = tf.data.Dataset.zip(examples, draws)
        # With nothing to resize, TensorFlow's ops are the faster way.
        if self.pure_tf or all(self.cropping.only_crops(side) for group in self.groups for side in group):
            dataset = dataset.map(self._decode_example, tf.data.AUTOTUNE)
            dataset = self._batch(dataset) if all(self.cropping.output_size) else self._batch_if_alike(dataset)
            dataset = dataset.map(lambda batch: finish(self._normalise(batch)), tf.data.AUTOTUNE)
        else:
            dataset = self._batch(dataset).map(lambda *batch: finish(self._decode_batch(*batch)), tf.data.AUTOTUNE)
        options = tf.data.Options()
        if self.is_shared:
            options.experimental_distribute.auto_shard_policy = tf.data.experimental.AutoShardPolicy.OFF
        else:  # Sharding by file, the default, fails where there are fewer shards than workers.
            options.experimental_distribute.auto_shard_policy = tf.data.experimental.AutoShardPolicy.DATA
        return dataset.prefetch(tf.data.AUTOTUNE).with_options(options)

    def _batch(self, dataset: tf.data.Dataset) -> tf.data.Dataset:
        has_lists = any(spec.shape.as_list() == [None] for spec in tf.nest.flatten(dataset.element_spec))
        return (dataset.ragged_batch if has_lists else dataset.batch)(self.batch_size, self.drop_remainder)

    def _batch_if_alike(self, pictures: tf.data.Dataset) -> tf.data.Dataset:
        """Fails on mixed sizes as `batch` would, but says what to do."""

        def checked(batch: Example, shapes: Example) -> Example:
            checks = [
                require_same_size(tf.reduce_min(one, 0), tf.reduce_max(one, 0), MIXED_SIZES) for one in shapes.values()
            ]
            with tf.control_dependencies(checks):
                return {key: tf.identity(value) for key, value in batch.items()}

        pictures = pictures.map(lambda example: (example, {key: tf.shape(value) for key, value in example.items()}))
        return pictures.padded_batch(self.batch_size, drop_remainder=self.drop_remainder).map(checked)

    def _uniform(self, draws: tf.Tensor, group: int) -> tf.Tensor:
        """A group's three numbers in [0, 1): for the top, the left and the flip."""
        uniform = tf.cast(draws[..., 3 * group : 3 * group + 3] % (1 << 32), tf.float64) / (1 << 32)
        return tf.where(
            [self.random_crop, self.random_crop, self.random_flip], uniform, tf.constant(_CENTRE, tf.float64)
        )

    def _decode_batch(self, batch: Example, draws: tf.Tensor) -> Example:
        batch = dict(batch)
        for index, group in enumerate(self.groups):
            images = tf.numpy_function(
                functools.partial(with_opencv.load_batch, group, self.cropping, self.ends),
                [self._uniform(draws, index), *(batch[side.key] for side in group)],
                [tf.float32 if self.ends else tf.uint8] * len(group),
                stateful=False,
            )
            for side, image in zip(group, tf.nest.flatten(images), strict=True):
                batch[side.key] = tf.ensure_shape(image, [draws.shape[0], *self.cropping.output_size, side.channels])
        return batch

    def _decode_example(self, example: Example, draws: tf.Tensor) -> Example:
        example = dict(example)
        for index, group in enumerate(self.groups):
            encoded = [example[side.key] for side in group]
            images = with_tensorflow.load_example(group, self.cropping, self._uniform(draws, index), encoded)
            example.update(zip((side.key for side in group), images, strict=True))
        return example

    def _normalise(self, batch: Example) -> Example:
        if self.ends is None:
            return batch
        black, white = self.ends
        keys = [side.key for group in self.groups for side in group]
        return batch | {key: tf.cast(batch[key], tf.float32) / (255 / (white - black)) + black for key in keys}
