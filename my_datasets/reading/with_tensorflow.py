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

    def corner(size: tf.Tensor) -> list[tf.Tensor]:
        sides = tf.cast(size, tf.float64)
        return [tf.cast(edge, tf.int32) for edge in cropping.corner(tf, sides[0], sides[1], draws)]

    images, size = [], None
    for side, data in zip(group, encoded, strict=True):
        if cropping.crop and cropping.only_crops(side):
            size = tf.constant(cropping.load)
            top, left = corner(size)
            # Whole rows: where the decoder cuts a row of subsampled chroma, the colour at the cut goes wrong.
            window = [top, 0, cropping.crop[0], cropping.load[1]]
            rows = tf.io.decode_and_crop_jpeg(data, window, side.channels, dct_method=decoding.ACCURATE)
            image = tf.slice(rows, [0, left, 0], [*cropping.crop, side.channels])
        else:
            image = _load(data, side, cropping, size)
            size = tf.shape(image)[:2]
            if cropping.crop:
                image = tf.slice(image, [*corner(size), 0], [*cropping.crop, side.channels])
        image = tf.reverse(image, tf.range(1, 1 + tf.cast(draws[2] > 0.5, tf.int32)))  # Along axis 1, or none.
        images.append(tf.ensure_shape(image, [*cropping.output_size, side.channels]))
    return images
