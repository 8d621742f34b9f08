"""`my_datasets.cyclegan_batches`: the loader of pytorch-CycleGAN-and-pix2pix, for any framework."""

import dataclasses
import functools
import math
import re
from collections.abc import Sequence
from typing import Any, NamedTuple, cast

from my_datasets.arguments import require, require_count
from my_datasets.errors import UsageError
from my_datasets.example.columns import FILENAME
from my_datasets.example.transform import Size
from my_datasets.files import PathLike
from my_datasets.reading import opening
from my_datasets.reading.cropping import Cropping, Scaling
from my_datasets.reading.forms import PictureForm, ends_of
from my_datasets.reading.frameworks import as_batches
from my_datasets.reading.opened import Opened
from my_datasets.reading.pipeline import Batch, Pipeline, Settings, Subset
from my_datasets.reading.sampling import InputContext, Share

_SCALINGS = {
    "resize_and_crop": Scaling.SQUASH,
    "crop": Scaling.ENLARGE,
    "scale_width": Scaling.WIDTH,
    "scale_width_and_crop": Scaling.WIDTH,
    "none": Scaling.ROUND,
}


class _Side(NamedTuple):
    subset: int
    key: str


def cyclegan_batches(
    name: str,
    split: str = "train",
    *,
    batch_size: int = 1,
    data_dir: PathLike | None = None,
    framework: str = "tf",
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
    cache: bool | str = False,
    with_names: bool = False,
    input_context: InputContext | None = None,
    worker_index: int | None = None,
    num_workers: int | None = None,
    pure_tf: bool = False,
) -> Any:
    """One epoch of `(a, b)` batches from an unpaired or a paired dataset.

    The options up to `max_dataset_size` are the reference loader's, and the others are those of `batches`.
    `load_size` is 286 by default, and `crop_size` for test and validation splits, which come in order, unaugmented.
    With `with_names`, a step is `(a, b, a_names, b_names)`.
    """
    training = opening.is_training(split)
    cropping = _cropping(preprocess, load_size or (286 if training else crop_size), crop_size)
    cropping = dataclasses.replace(cropping, is_random=training, flips=training and not no_flip)
    require("direction", direction, ("AtoB", "BtoA"))
    require("input_nc", input_nc, (1, 3))
    require("output_nc", output_nc, (1, 3))
    limit = None if max_dataset_size == math.inf else cast(int | None, max_dataset_size)
    if limit is not None:
        require_count("max_dataset_size", limit)
    settings = Settings(batch_size, framework, seed, cache, pure_tf, Share.of(input_context, worker_index, num_workers))
    ends = ends_of(value_range)

    dataset = Opened.named(name, data_dir, framework)
    if with_names and FILENAME not in dataset.columns:
        raise UsageError(f"{name} has no feature '{FILENAME}'. Leave out with_names, or add that feature.")
    is_paired = "image_a" in dataset.columns
    splits = [split] if is_paired else _side_splits(dataset, split)
    a, b = (_Side(0, "image_a"), _Side(0, "image_b")) if is_paired else (_Side(0, "image"), _Side(1, "image"))
    channels = {a: input_nc, b: output_nc} if direction == "AtoB" else {b: input_nc, a: output_nc}

    rows = [dataset.rows(one)[:limit] for one in splits]
    shares = settings.share.parts(list(map(len, rows)), f"'{split}' of {name}")
    subsets = []
    for number, own_split in enumerate(splits):
        pictures = {
            side.key: PictureForm.of(dataset.columns[side.key], channels[side], nearest, ends)
            for side in (a, b)
            if side.subset == number
        }
        keys = [*pictures, FILENAME] if with_names else list(pictures)
        columns = {key: dataset.columns[key] for key in keys}
        subsets.append(Subset(own_split, rows[number][shares[number]], columns, pictures))

    finish = functools.partial(_step, list(channels), with_names)
    # Nothing is dropped. Where nothing is left over, saying so makes the batch size static.
    is_even = max(len(subset.rows) for subset in subsets) % batch_size == 0
    return as_batches(Pipeline(dataset, subsets, cropping, settings, training and not serial_batches, is_even, finish))


def _step(sides: Sequence[_Side], with_names: bool, batches: Sequence[Batch]) -> tuple[object, ...]:
    pictures = [batches[side.subset][side.key] for side in sides]
    names = [batches[side.subset][FILENAME] for side in sides if with_names]
    return *pictures, *names


def _cropping(preprocess: str, load_size: int, crop_size: int) -> Cropping:
    require("preprocess", preprocess, tuple(_SCALINGS))
    require_count("load_size", load_size)
    require_count("crop_size", crop_size)
    if preprocess.endswith("and_crop") and load_size < crop_size:
        raise UsageError(f"crop_size {crop_size} does not fit in load_size {load_size}. Raise load_size.")
    crop = Size(crop_size, crop_size) if "crop" in preprocess else None
    return Cropping(_SCALINGS[preprocess], Size(load_size, load_size), crop, least=crop_size)


def _side_splits(dataset: Opened, split: str) -> list[str]:
    if (
        "image" not in dataset.columns
        or "train" in dataset.splits
        or not any(one.endswith("A") for one in dataset.splits)
    ):
        raise UsageError(f"{dataset.name} has no sides A and B. Use my_datasets.batches, or build it with --a and --b.")
    if re.search(r"\b(train|validation|test)[AB]", split):
        raise UsageError(
            f"Give the split without its domain: 'train' reads trainA and trainB, and '{split}' is one of them."
        )
    return [re.sub(r"\b(train|validation|test)\b", rf"\g<1>{side}", split) for side in "AB"]
