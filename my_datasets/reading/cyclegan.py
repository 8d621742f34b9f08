"""`my_datasets.cyclegan_batches` is the loader of pytorch-CycleGAN-and-pix2pix, for any framework."""

import dataclasses
import functools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple, cast

import numpy as np

from my_datasets.arguments import height_and_width, require, require_count
from my_datasets.errors import DataError, UsageError, first_few, suggest
from my_datasets.example.columns import FILENAME, Storage, picture_columns
from my_datasets.example.transform import Size
from my_datasets.files import PathLike
from my_datasets.reading import choice, opened
from my_datasets.reading.factors import warn_of_a_lost_factor
from my_datasets.reading.forms import PictureForm, ends_of
from my_datasets.reading.frameworks import as_batches
from my_datasets.reading.geometry import Cropping, Scaling
from my_datasets.reading.opened import Opened
from my_datasets.reading.pipeline import Batch, Pipeline, Settings, Subset
from my_datasets.reading.sampler import InputContext, Sampling, Share

_LOAD_SIDE = 286
_SCALINGS = {
    "resize_and_crop": Scaling.SQUASH,
    "crop": Scaling.ENLARGE,
    "scale_width": Scaling.WIDTH,
    "scale_width_and_crop": Scaling.WIDTH,
    "none": Scaling.ROUND,
}


class _Side(NamedTuple):
    subset: int | None  # None where the split lacks this side.
    key: str


def cyclegan_batches(
    name: str,
    split: str = "train",
    *,
    batch_size: int = 1,
    data_dir: PathLike | None = None,
    framework: str = "tf",
    preprocess: str = "resize_and_crop",
    load_size: int | tuple[int, int] | None = None,
    crop_size: int | tuple[int, int] = 256,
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
    domains: tuple[str, str] | None = None,
) -> Any:
    """Returns one epoch of `(a, b)` batches from an unpaired or a paired dataset, or from two classes.

    The options up to `max_dataset_size` are the reference loader's, and the others are those of `batches`.
    `load_size` is 286 by default, and `crop_size` for test and validation splits, which come in order, unaugmented.
    With `with_names`, a step is `(a, b, a_names, b_names)`. A side that the split lacks is None.
    `domains` names the two classes of a labelled set to read as A and B. A set of two classes needs none.
    """
    require("preprocess", preprocess, tuple(_SCALINGS))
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
    chosen = _rows_of_sides(dataset, split, domains)
    splits = {side: own_split for side, (own_split, _) in chosen.items()}
    a, b = _sides(list(splits))
    channels = {a: input_nc, b: output_nc} if direction == "AtoB" else {b: input_nc, a: output_nc}
    rows = [own[:limit] for _, own in chosen.values()]
    names = [name for one, own in zip(splits.values(), rows, strict=True) for name in dataset.splits_in(one, own)]
    training = opened.is_training(names)
    cropping = _cropping(preprocess, load_size, crop_size, training)
    cropping = dataclasses.replace(cropping, is_random=training, flips=training and not no_flip)
    sampling = _sampling(list(map(len, rows)), settings, training, serial_batches, f"'{split}' of {name}")

    subsets = []
    for number, own_split in enumerate(splits.values()):
        stored = dataset.splits_in(own_split, rows[number])
        pictures = {
            side.key: PictureForm.of(picture_columns(dataset.columns)[side.key], channels[side], nearest, ends, stored)
            for side in (a, b)
            if side.subset == number
        }
        warn_of_a_lost_factor(dataset, rows[number], list(pictures))
        keys = [*pictures, FILENAME] if with_names else list(pictures)
        columns = {key: dataset.columns[key] for key in keys}
        subsets.append(Subset(own_split, sampling.own_rows(number, rows[number]), columns, pictures))
    finish = functools.partial(_step, list(channels), with_names)
    options = {
        "preprocess": preprocess,
        "crop_size": height_and_width(crop_size),
        "load_size": (cropping.load.height, cropping.load.width),
        "no_flip": not cropping.flips,
        "direction": direction,
        "input_nc": input_nc,
        "output_nc": output_nc,
        "nearest": nearest,
        "value_range": ends,
        "drop_remainder": sampling.drop_remainder,
    }
    return as_batches(Pipeline(dataset, subsets, cropping, settings, sampling, finish, options))


def _sides(letters: Sequence[str]) -> list[_Side]:
    """`letters` are those of the subsets. Pairs have one subset, with no letter."""
    if letters == [""]:
        return [_Side(0, "image_a"), _Side(0, "image_b")]
    return [_Side(letters.index(letter) if letter in letters else None, "image") for letter in "AB"]


def _sampling(counts: Sequence[int], settings: Settings, training: bool, in_order: bool, what: str) -> Sampling:
    parts = settings.share.parts(counts, what)
    shuffle = training and not in_order
    sampling = Sampling(counts, parts, settings.batch_size, settings.share, shuffle, False, keeps_in_step=training)
    # Where nothing is left over, saying so makes the batch size static.
    is_even = sampling.steps == sampling.batch_count * settings.batch_size
    if training:
        is_even = max(counts) % (settings.batch_size * settings.share.count) == 0
    return dataclasses.replace(sampling, drop_remainder=is_even)


def _step(sides: Sequence[_Side], with_names: bool, batches: Sequence[Batch]) -> tuple[object, ...]:
    own = [{} if side.subset is None else batches[side.subset] for side in sides]
    pictures = [batch.get(side.key) for batch, side in zip(own, sides, strict=True)]
    names = [batch.get(FILENAME) for batch in own if with_names]
    return *pictures, *names


def _size_of(name: str, size: int | Sequence[int]) -> Size:
    height, width = height_and_width(size, name)
    return Size(width, height)


def _cropping(
    preprocess: str, load_size: int | Sequence[int] | None, crop_size: int | Sequence[int], training: bool
) -> Cropping:
    crop = _size_of("crop_size", crop_size)
    if load_size:
        load = _size_of("load_size", load_size)
    elif not training:
        load = crop
    elif isinstance(crop_size, tuple | list):
        load = crop.times(_LOAD_SIDE / 256)
    else:
        load = Size(_LOAD_SIDE, _LOAD_SIDE)
    is_too_low = load.height < crop.height and preprocess == "resize_and_crop"
    if is_too_low or (load.width < crop.width and preprocess.endswith("and_crop")):
        raise UsageError(f"crop_size {crop_size} does not fit in load_size {load_size or _LOAD_SIDE}. Raise load_size.")
    return Cropping(_SCALINGS[preprocess], load, crop if "crop" in preprocess else None, least=crop.height)


def _rows_of_sides(dataset: Opened, split: str, domains: Sequence[str] | None) -> dict[str, tuple[str, np.ndarray]]:
    """Returns the stored split and the rows of each side that has any. Pairs have one entry, with no letter."""
    base_splits = list(dict.fromkeys(one[:-1] for one in dataset.splits if one.endswith(("A", "B"))))
    is_paired = "image_a" in dataset.columns
    is_unpaired = "image" in dataset.columns and "train" not in dataset.splits and bool(base_splits)
    if domains is not None and (is_paired or is_unpaired):
        raise UsageError(f"{dataset.name} has its own sides A and B. Leave out domains.")
    if is_paired:
        return {"": (split, dataset.rows(split))}
    if is_unpaired:
        return {side: (own, dataset.rows(own)) for side, own in _side_splits(dataset, split, base_splits).items()}

    rows = dataset.rows(split)
    is_training = opened.is_training(dataset.splits_in(split, rows))
    found = {}
    for side, domain in zip("AB", _two_classes(dataset, domains), strict=True):
        own = choice.matching_rows(dataset.records, rows, f"label={domain}", dataset.name)
        if len(own):
            found[side] = split, own
        elif is_training or (side == "B" and not found):
            raise DataError(f"'{split}' of {dataset.name} has no photo of the class {domain}. Choose another split.")
    return found


def _two_classes(dataset: Opened, domains: Sequence[str] | None) -> Sequence[str]:
    label = dataset.columns.get("label")
    names = label.names if label and "image" in dataset.columns and label.storage is Storage.LABEL else ()
    if len(names) < 2:
        raise UsageError(f"{dataset.name} has no sides A and B. Use my_datasets.batches, or build it with --a and --b.")
    if domains is None and len(names) > 2:
        raise UsageError(
            f"{dataset.name} has no sides A and B, and {len(names):,} classes: {first_few(names, 30)}. "
            f"Choose two, as in domains={tuple(names[:2])!r}."
        )
    if domains is None:
        return names
    if not isinstance(domains, tuple | list) or len(domains) != 2 or domains[0] == domains[1]:
        raise UsageError(f"domains must be two different classes, such as {tuple(names[:2])!r}, not {domains!r}.")
    for domain in map(str, domains):
        if domain not in names:
            raise UsageError(f"domains names '{domain}', which is no class of {dataset.name}. {suggest(domain, names)}")
    return domains


def _side_splits(dataset: Opened, split: str, base_splits: Sequence[str]) -> dict[str, str]:
    """Returns the stored split for each side that has it."""
    if not isinstance(split, str):
        raise UsageError(f"Each domain is a split of its own, so give {split} as text, such as 'train[:50%]'.")
    terms = [term.strip().partition("[") for term in (base_splits if split == "all" else split.split("+"))]
    for base_split, _, _ in terms:
        if base_split in dataset.splits:
            raise UsageError(
                f"Give the split without its domain: 'train' reads trainA and trainB, and '{split}' is one of them."
            )
        if base_split not in base_splits:
            raise opened.no_such_split(dataset.name, split, dataset.splits)
    by_side = {
        side: "+".join(
            base_split + side + bracket + rest
            for base_split, bracket, rest in terms
            if base_split + side in dataset.splits
        )
        for side in "AB"
    }
    return {side: own for side, own in by_side.items() if own}
