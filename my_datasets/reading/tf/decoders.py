"""TensorFlow's ops decode to the same pixels as Pillow."""

from collections.abc import Sequence
from typing import Any

import tensorflow as tf
import tensorflow_datasets as tfds

from my_datasets.arguments import height_and_width, require
from my_datasets.errors import UsageError
from my_datasets.files import Json, PathLike, as_path

# TensorFlow's default, the fast DCT, differs from every other decoder by up to 24 levels.
ACCURATE = "INTEGER_ACCURATE"


def decode(encoded: tf.Tensor, channels: int, ratio: int = 1, dtype: str = "uint8") -> tf.Tensor:
    if dtype == "uint16":
        return tf.io.decode_png(encoded, channels, tf.uint16)
    # Despite its name, this op decodes PNG as well.
    return tf.io.decode_jpeg(encoded, channels=channels, ratio=ratio, dct_method=ACCURATE)


def resize(image: tf.Tensor, size: tf.Tensor | Sequence[int | None], nearest: bool = False) -> tf.Tensor:
    """Resizes with Pillow's filters. The dtype stays."""
    if nearest:
        return tf.image.resize(image, size, "nearest")
    return tf.saturate_cast(tf.image.resize(image, size, "bicubic", antialias=True) + 0.5, image.dtype)


def decode_images(encoded: Any, size: int | tuple[int, int] | None = None, *, channels: int = 3) -> tf.Tensor:
    """Decodes one JPEG or PNG, or a batch of any rank, to uint8 of shape `[..., height, width, channels]`.

    Args:
        size: a side or (height, width) to resize to. A batch of mixed sizes needs it.
    """
    require("channels", channels, (1, 3))
    sides = None if size is None else height_and_width(size)
    encoded = tf.convert_to_tensor(encoded, dtype_hint=tf.string)
    if encoded.dtype != tf.string:
        raise UsageError(
            f"decode_images takes encoded bytes, and these are {encoded.dtype.name}: they are decoded already. "
            'Load with decoders={"image": tfds.decode.SkipDecoding()}, or use my_datasets.batches.'
        )

    def decode_one(one: tf.Tensor) -> tf.Tensor:
        image = decode(one, channels)
        return resize(image, sides) if sides else image

    picture = tf.TensorShape([*(sides or (None, None)), channels])
    if encoded.shape.rank == 0:
        return tf.ensure_shape(decode_one(encoded), picture)
    flat = tf.reshape(encoded, [-1])
    if sides:
        shape = tf.constant(picture.as_list())
    else:
        shape = tf.cond(tf.size(flat) > 0, lambda: tf.shape(decode_one(flat[0])), lambda: tf.constant([0, 0, channels]))

    def decode_alike(one: tf.Tensor) -> tf.Tensor:
        image = decode_one(one)
        with tf.control_dependencies(
            [require_same_size(tf.shape(image), shape, "Pass size=(height, width) to decode_images.")]
        ):
            return tf.identity(image)

    images = tf.cond(
        tf.size(flat) > 0,
        lambda: tf.map_fn(decode_alike, flat, fn_output_signature=tf.TensorSpec(picture, tf.uint8)),
        lambda: tf.zeros(tf.concat([[0], shape], axis=0), tf.uint8),
    )
    images = tf.reshape(images, tf.concat([tf.shape(encoded), shape], axis=0))
    return tf.ensure_shape(images, encoded.shape.concatenate(picture))


def require_same_size(shape: tf.Tensor, other: tf.Tensor, fix: str) -> tf.Operation:
    message = f"The images in this batch have different sizes. {fix} Two of the shapes:"
    return tf.debugging.Assert(tf.reduce_all(shape == other), [message, shape, other])


@tfds.decode.make_decoder()
def _exactly(encoded: tf.Tensor, feature: Any) -> tf.Tensor:
    return tf.ensure_shape(decode(encoded, feature.shape[-1], dtype=feature.dtype.name), feature.shape)


def exact_decoders(name: str, *, data_dir: PathLike | None = None) -> Json:
    """Returns decoders for `tfds.load(name, decoders=...)` that give Pillow's pixels, bit for bit.

    `data_dir` is needed only for a paired dataset that is neither registered nor in TFDS's default folder.
    """
    try:
        builder = tfds.builder(name, data_dir=str(as_path(data_dir)) if data_dir else None)
        keys = sorted(key for key, feature in builder.info.features.items() if isinstance(feature, tfds.features.Image))
    except tfds.core.DatasetNotFoundError:
        keys = ["image"]  # It may lie in the folder that `tfds.load` is given, which will say so if it does not.
    return {key: _exactly() for key in keys}
