"""The same pictures from TensorFlow ops alone, so that the graph can run on a TPU host or a tf.data service."""

import functools
from collections.abc import Mapping

import tensorflow as tf

from my_datasets.options import MASK, VALUES
from my_datasets.reading.cropping import Cropping, Group, Side
from my_datasets.reading.tf import decoding

_RATIOS = (1, 2, 4, 8)


def _load(data: tf.Tensor, side: Side, cropping: Cropping, size: tf.Tensor | None) -> tf.Tensor:
    def target(shape: tf.Tensor) -> tf.Tensor:
        if size is not None:
            return size
        sides = tf.cast(shape[:2], tf.float64)
        return tf.cast(tf.stack(cropping.loaded_size(tf, sides[0], sides[1])), tf.int32)

    if side.column.encoding == "jpeg" and not side.nearest:
        shape = tf.image.extract_jpeg_shape(data)
        wanted = target(shape)
        # The op's ratio must be a constant, so there is a branch for each.
        choice = tf.reduce_sum(tf.cast(tf.reduce_min(shape[:2] // wanted) >= _RATIOS[1:], tf.int32))
        image = tf.switch_case(choice, [functools.partial(decoding.decode, data, side.channels, by) for by in _RATIOS])
    else:
        image = decoding.decode(data, side.channels, dtype=side.column.dtype)
        wanted = target(tf.shape(image))
    is_sized = tf.reduce_all(tf.shape(image)[:2] == wanted)
    return tf.cond(is_sized, lambda: image, lambda: decoding.resize(image, wanted, side.nearest))


def load(group: Group, cropping: Cropping, example: Mapping[str, tf.Tensor]) -> dict[str, tf.Tensor]:
    """Each side of the group at load size."""
    images, size = {}, None
    for side in group:
        images[side.key] = _load(example[side.feature], side, cropping, size)
        size = tf.shape(images[side.key])[:2]
    return images


def cropped(
    group: Group, cropping: Cropping, draws: tf.Tensor, loaded: Mapping[str, tf.Tensor]
) -> dict[str, tf.Tensor]:
    images = {}
    for side in group:
        image = loaded[side.key]
        if cropping.crop:
            sides = tf.cast(tf.shape(image), tf.float64)
            top, left, height, width = (
                tf.cast(one, tf.int32) for one in cropping.window(tf, sides[0], sides[1], draws)
            )
            image = tf.slice(image, [top, left, 0], [height, width, side.channels])
            image = decoding.resize(image, cropping.crop, side.nearest) if cropping.zooms else image
        image = tf.reverse(image, tf.range(1, 1 + tf.cast(draws[2] > 0.5, tf.int32)))  # Along axis 1, or none.
        images[side.key] = tf.ensure_shape(image, [*cropping.output_size, side.channels])
    return images


def given(images: tf.Tensor, side: Side) -> tf.Tensor:
    """In the dtype and the units that the user gets."""
    if side.column.picture == VALUES:
        low, high = side.column.value_range or (0, 65535)
        return tf.cast(tf.cast(images, tf.float64) * ((high - low) / 65535) + low, tf.float32)
    if side.column.picture == MASK or side.ends is None:
        return tf.cast(images, side.dtype)
    black, white = side.ends
    return tf.cast(images, tf.float32) / (255 / (white - black)) + black
