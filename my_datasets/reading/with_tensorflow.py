"""The same pictures from TensorFlow ops alone, so that the graph can run on a TPU host or a tf.data service."""

import functools
from collections.abc import Sequence

import tensorflow as tf

from my_datasets.reading import decoding
from my_datasets.reading.cropping import Cropping, Group, Side

_RATIOS = (1, 2, 4, 8)


def _load(data: tf.Tensor, side: Side, cropping: Cropping, size: tf.Tensor | None) -> tf.Tensor:
    def target(shape: tf.Tensor) -> tf.Tensor:
        if size is not None:
            return size
        sides = tf.cast(shape[:2], tf.float64)
        return tf.cast(tf.stack(cropping.loaded_size(tf, sides[0], sides[1])), tf.int32)

    if side.is_jpeg and not side.nearest:
        shape = tf.image.extract_jpeg_shape(data)
        wanted = target(shape)
        # The op's ratio must be a constant, so there is a branch for each.
        choice = tf.reduce_sum(tf.cast(tf.reduce_min(shape[:2] // wanted) >= _RATIOS[1:], tf.int32))
        image = tf.switch_case(choice, [functools.partial(decoding.decode, data, side.channels, by) for by in _RATIOS])
    else:
        image = decoding.decode(data, side.channels)
        wanted = target(tf.shape(image))
    is_sized = tf.reduce_all(tf.shape(image)[:2] == wanted)
    return tf.cond(is_sized, lambda: image, lambda: decoding.resize(image, wanted, side.nearest))


def load_example(group: Group, cropping: Cropping, draws: tf.Tensor, encoded: Sequence[tf.Tensor]) -> list[tf.Tensor]:
    """A uint8 picture for each side of the group."""

    def window(size: tf.Tensor) -> tf.Tensor:
        sides = tf.cast(size, tf.float64)
        return tf.concat(
            [tf.cast(tf.stack(cropping.corner(tf, sides[0], sides[1], draws)), tf.int32), cropping.crop], 0
        )

    images, size = [], None
    for side, data in zip(group, encoded, strict=True):
        if side.is_jpeg and cropping.crop and cropping.scaling == "squash" and side.stored_size == cropping.load:
            size = tf.constant(cropping.load)
            image = tf.io.decode_and_crop_jpeg(data, window(size), side.channels, dct_method=decoding.ACCURATE)
        else:
            image = _load(data, side, cropping, size)
            size = tf.shape(image)[:2]
            if cropping.crop:
                image = tf.slice(image, tf.concat([window(size)[:2], [0]], 0), [*cropping.crop, side.channels])
        image = tf.reverse(image, tf.boolean_mask([1], [draws[2] > 0.5]))
        images.append(tf.ensure_shape(image, [*cropping.output_size, side.channels]))
    return images
