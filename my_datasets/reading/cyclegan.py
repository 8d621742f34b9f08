"""`my_datasets.cyclegan_batches`: the loader of pytorch-CycleGAN-and-pix2pix, as tf.data."""

import math
import re
from typing import Any

import tensorflow as tf

from my_datasets.errors import UsageError
from my_datasets.paths import PathLike
from my_datasets.reading import opening
from my_datasets.reading.cropping import Cropping, Group, Side
from my_datasets.reading.opening import Share
from my_datasets.reading.pipeline import Pipeline, ends_of
from my_datasets.spec import require, require_count

_SCALINGS = {
    "resize_and_crop": "squash",
    "crop": "enlarge",
    "scale_width": "width",
    "scale_width_and_crop": "width",
    "none": "round",
}


def cyclegan_batches(
    name: str,
    split: str = "train",
    *,
    batch_size: int = 1,
    data_dir: PathLike | None = None,
    preprocess: str = "resize_and_crop",
    load_size: int | None = None,
    crop_size: int = 256,
    no_flip: bool = False,
    direction: str = "AtoB",
    input_nc: int = 3,
    output_nc: int = 3,
    serial_batches: bool = False,
    max_dataset_size: float | None = None,
    nearest: bool | None = None,
    value_range: tuple[float, float] | str = (-1, 1),
    seed: int | None = None,
    cache: bool = False,
    input_context: Any = None,
    worker_index: int | None = None,
    num_workers: int | None = None,
    pure_tf: bool = False,
) -> tf.data.Dataset:
    """One epoch of `(a, b)` batches from an unpaired or a paired dataset.

    The options up to `max_dataset_size` are the reference loader's, and the others are those of `batches`.
    `load_size` is 286 by default, and `crop_size` for test and validation splits, which come in order, unaugmented.
    """
    training = opening.is_training(split)
    cropping = _cropping(preprocess, load_size or (286 if training else crop_size), crop_size)
    require("direction", direction, ("AtoB", "BtoA"))
    for option, channels in (("input_nc", input_nc), ("output_nc", output_nc)):
        require(option, channels, (1, 3))
    require_count("batch_size", batch_size)
    limit: Any = None if max_dataset_size == math.inf else max_dataset_size
    if limit is not None:
        require_count("max_dataset_size", limit)
    share, ends = Share.of(input_context, worker_index, num_workers), ends_of(value_range)
    shuffle = training and not serial_batches

    builder = opening.open_builder(name, data_dir)
    features = builder.info.features
    keys = ("image_a", "image_b") if direction == "AtoB" else ("image_b", "image_a")
    is_paired = "image_a" in features
    first, second = (
        Side.of(key, features[key if is_paired else "image"], channels, nearest)
        for key, channels in zip(keys, (input_nc, output_nc), strict=True)
    )
    groups: list[Group]
    if is_paired:
        examples = opening.encoded_examples(builder, split, share, shuffle, share.seed(seed, 0), cache, limit)
        examples = examples.map(lambda example: {key: example[key] for key in keys})
        groups = [(first, second) if direction == "AtoB" else (second, first)]
    else:
        examples = _unpaired(builder, split, share, shuffle, seed, cache, limit)
        groups = [(first,), (second,)]
    return Pipeline(
        groups,
        cropping,
        ends,
        batch_size,
        drop_remainder=len(examples) % batch_size == 0,  # Nothing is dropped; this makes the batch size static.
        random_crop=training,
        random_flip=training and not no_flip,
        seed=share.seed(seed, 2),
        pure_tf=pure_tf,
        is_shared=share.count > 1,
    ).run(examples, lambda batch: (batch[keys[0]], batch[keys[1]]))


def _cropping(preprocess: str, load_size: int, crop_size: int) -> Cropping:
    require("preprocess", preprocess, tuple(_SCALINGS))
    require_count("load_size", load_size)
    require_count("crop_size", crop_size)
    if preprocess.endswith("and_crop") and load_size < crop_size:
        raise UsageError(f"crop_size {crop_size} does not fit in load_size {load_size}. Raise load_size.")
    crop = (crop_size, crop_size) if "crop" in preprocess else None
    return Cropping(_SCALINGS[preprocess], (load_size, load_size), crop, least=crop_size)


def _unpaired(
    builder: Any, split: str, share: Share, shuffle: bool, seed: int | None, cache: bool, limit: int | None
) -> tf.data.Dataset:
    """Steps of one picture from each domain, until the larger has been seen whole."""
    if builder.info.features["label"].names != ["A", "B"] or "train" in builder.info.splits:
        raise UsageError(f"{builder.name} has no sides A and B. Use my_datasets.batches, or build it with --a and --b.")
    if re.search(r"\b(train|validation|test)[AB]", split):
        raise UsageError(
            f"Give the split without its domain: 'train' reads trainA and trainB, and '{split}' is one of them."
        )
    splits = [re.sub(r"\b(train|validation|test)\b", rf"\g<1>{domain}", split) for domain in "AB"]
    counts = [opening.count_examples(builder, one, limit) for one in splits]
    domains = []
    for purpose, (one, count) in enumerate(zip(splits, counts, strict=True)):
        # A small domain may have fewer photos than there are workers, who then take turns with them.
        own = Share(share.index % count, count) if count < min(share.count, max(counts)) else share
        domains.append(opening.encoded_examples(builder, one, own, shuffle, share.seed(seed, purpose), cache, limit))
    steps = max(map(len, domains))
    # Each repeat of the smaller domain is shuffled anew, so pairs change within an epoch as well as between them.
    a, b = (domain.map(lambda example: example["image"]).repeat().take(steps) for domain in domains)
    return tf.data.Dataset.zip({"image_a": a, "image_b": b})
