"""`my_datasets.batches`."""

from typing import Any

import tensorflow as tf

from my_datasets.errors import DataError
from my_datasets.paths import PathLike
from my_datasets.reading import opening
from my_datasets.reading.cropping import Cropping, Side
from my_datasets.reading.decoding import height_and_width, image_features
from my_datasets.reading.pipeline import Pipeline, ends_of
from my_datasets.spec import require, require_count


def batches(
    name: str,
    split: str = "train",
    *,
    batch_size: int,
    size: int | tuple[int, int],
    data_dir: PathLike | None = None,
    fit: str = "squash",
    value_range: tuple[float, float] | str = (-1, 1),
    channels: int | None = None,
    nearest: bool | None = None,
    shuffle: bool | None = None,
    drop_remainder: bool | None = None,
    seed: int | None = None,
    cache: bool = False,
    input_context: Any = None,
    worker_index: int | None = None,
    num_workers: int | None = None,
    pure_tf: bool = False,
) -> tf.data.Dataset:
    """One epoch of batches as dicts, with every picture resized and normalised.

    Args:
        split: a split or a slice of one, such as "train[:80%]".
        size: a side, or (height, width).
        fit: "squash" the whole picture to that size, or "crop" its middle.
        value_range: (-1, 1) or (0, 1) for float32, or "uint8".
        nearest: resize by nearest neighbour. By default, pictures that are stored losslessly are.
        shuffle: by default, all splits but test and validation are shuffled, anew in each epoch.
        drop_remainder: by default, a shuffled epoch drops its last short batch, which makes the batch size static.
        cache: keep the encoded bytes in memory after the first epoch.
        input_context, worker_index, num_workers: read only this worker's share.
        pure_tf: use TensorFlow ops only, for TPUs and the tf.data service. It is slower.
    """
    sides = height_and_width(size)
    require("fit", fit, ("squash", "crop"))
    require("channels", channels, (None, 1, 3))
    require_count("batch_size", batch_size)
    share, ends = opening.Share.of(input_context, worker_index, num_workers), ends_of(value_range)
    shuffle = opening.is_training(split) if shuffle is None else shuffle
    builder = opening.open_builder(name, data_dir)
    if split not in builder.info.splits and f"{split}A" in builder.info.splits:
        split = "+".join(split + domain for domain in "AB" if split + domain in builder.info.splits)
    examples = opening.encoded_examples(builder, split, share, shuffle, share.seed(seed, 0), cache)
    count = len(examples)
    if drop_remainder and count < batch_size:
        raise DataError(
            f"'{split}' of {name} has {count} examples, less than one batch. Lower batch_size, or keep the remainder."
        )
    if drop_remainder is None:
        drop_remainder = count % batch_size == 0 or (shuffle and count > batch_size)
    return Pipeline(
        [(Side.of(key, feature, channels, nearest),) for key, feature in image_features(builder.info.features).items()],
        Cropping("squash", load=sides) if fit == "squash" else Cropping("cover", crop=sides),
        ends,
        batch_size,
        drop_remainder,
        pure_tf=pure_tf,
        is_shared=share.count > 1,
    ).run(examples)
