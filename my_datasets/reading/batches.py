"""One epoch of a dataset as batches, for any framework."""

import dataclasses
import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, cast

import numpy as np

from my_datasets.arguments import BOX_FORMATS, height_and_width, require
from my_datasets.errors import DataError, UsageError
from my_datasets.example.columns import (
    IMAGE_ID,
    OBJECT_BOX,
    OBJECT_CROWD,
    OBJECT_LABEL,
    OBJECTS,
    Column,
    Columns,
    PositionsColumn,
    Storage,
    SupervisedKeys,
    counted_key,
    nested,
    picture_columns,
    targets_objects,
)
from my_datasets.example.conditions import Conditions
from my_datasets.example.transform import Size
from my_datasets.files import PathLike
from my_datasets.options import if_no_positions
from my_datasets.reading import choice, detector_targets, opened, pixels
from my_datasets.reading.factors import factors_of, warn_of_a_lost_factor
from my_datasets.reading.forms import PictureForm, ends_of, normalization_of
from my_datasets.reading.frameworks import as_batches
from my_datasets.reading.geometry import Cropping, Scaling
from my_datasets.reading.opened import Opened
from my_datasets.reading.pipeline import Batch, Pipeline, Settings, Subset, UserTransform
from my_datasets.reading.sampler import InputContext, Sampling, Share

_CROP_MARGIN, _ZOOM_MARGIN = 286 / 256, 1.5
_SCALINGS = {"squash": Scaling.SQUASH, "crop": Scaling.COVER, "pad": Scaling.WITHIN}


def batches(
    name: str,
    split: str = "train",
    *,
    batch_size: int,
    size: int | tuple[int, int] | None = None,
    data_dir: PathLike | None = None,
    framework: str | None = None,
    fit: str = "squash",
    augment: bool | str | Sequence[str] | None = None,
    as_supervised: bool | str = False,
    value_range: tuple[float, float] | str = (-1, 1),
    channels: int | None = None,
    nearest: bool | None = None,
    shuffle: bool | None = None,
    drop_remainder: bool | None = None,
    seed: int | None = None,
    cache: bool | str = False,
    input_context: InputContext | None = None,
    worker_index: int | None = None,
    num_workers: int | None = None,
    pure_tf: bool = False,
    box_format: str | None = None,
    crop_fraction: float | None = None,
    normalize: str | Sequence[object] | None = None,
    transform: UserTransform | None = None,
    balance: bool = False,
    where: Conditions = None,
    instance_masks: bool | None = None,
) -> Any:
    """Returns one epoch of batches as dicts, with every picture resized and normalised.

    Args:
        split: a split or a slice of one, such as "train[:80%]".
        size: a side, or (height, width). None keeps the stored sizes, or leaves the size to `transform`.
        framework: "tf" for a `tf.data.Dataset`, which is the default, "numpy", or "torch", whose channels come first.
        fit: "squash" or "pad" the whole picture to that size, "crop" its middle, or cut a "patch" at the stored scale.
        augment: any of "flip", "crop" and "resized_crop", each at random. True is the first two.
        as_supervised: give (input, target) in place of a dict. "torchvision" gives the lists that its detectors take.
        value_range: (-1, 1) or (0, 1) for float32 photos, or "uint8".
        nearest: resize by nearest neighbour. By default, masks, measurements and painted label maps are.
        shuffle: by default, all splits but test and validation are shuffled, anew in each epoch.
        drop_remainder: drop the last short batch, which makes the batch size static.
        cache: True keeps the encoded bytes in memory, and "decoded" the resized pictures.
        input_context, worker_index, num_workers: read only this worker's share.
        pure_tf: use TensorFlow ops only, for TPUs and the tf.data service. It is slower.
        box_format: how boxes and keypoints are given, such as "xyxy". By default as stored, which is "rel_yxyx".
        crop_fraction: the share of the scaled picture's side that the crop takes, such as 0.875.
        normalize: "imagenet" or (mean, std), on the scale of 0 to 1, in place of value_range.
        transform: a function from an example's dict of numpy values to another, before values are scaled.
        balance: draw all classes equally often, in an epoch of the usual length.
        where: conditions on columns, such as "fold!=0".
        instance_masks: add "masks" to the objects, with one mask of 0 and 1 for each.
    """
    for_torchvision = isinstance(as_supervised, str)
    if for_torchvision:
        _require_fit_for_torchvision(as_supervised, framework, normalize, box_format)
        box_format = "xyxy"
        value_range = value_range if isinstance(value_range, str) else (0, 1)
    framework = framework or ("torch" if for_torchvision else "tf")
    require("channels", channels, (None, 1, 3))
    require("box_format", box_format, (None, *BOX_FORMATS))
    augmentations = _augmentations(augment)
    cropping = _cropping(size, fit, augmentations, crop_fraction)
    ends = ends_of(value_range)
    normalization = normalization_of(normalize)
    if normalization and ends not in ((-1, 1), (0, 1)):
        raise UsageError(f"normalize takes the place of value_range={value_range!r}. Leave one of them out.")
    if transform is not None and not callable(transform):
        raise UsageError(f"transform must be a function from an example to an example, not {transform!r}.")
    settings = Settings(batch_size, framework, seed, cache, pure_tf, Share.of(input_context, worker_index, num_workers))

    dataset = Opened.named(name, data_dir, framework)
    wanted = _wanted(dataset, name, as_supervised, instance_masks, has_a_transform=transform is not None)
    keys, given, columns, drops_crowds = wanted

    split = opened.with_both_sides(split, dataset.splits)
    what = f"'{split}' of {name}"
    rows = choice.chosen_rows(dataset.records, dataset.rows(split), where, what)
    splits = dataset.splits_in(split, rows)
    _check_positions(dataset, rows, given, cropping)
    shuffle = _shuffles(shuffle, balance, splits)
    if drops_crowds:
        choice.refuse_crowds_alone(dataset, rows, what)
    if not balance and keys and counted_key(columns) in _names_in(keys):
        choice.refuse_missing_labels(dataset, rows, splits, what)
    sampling = _sampling(len(rows), settings, shuffle, drop_remainder, what)
    if balance:
        sampling = dataclasses.replace(sampling, classes=choice.classes_to_balance(dataset, rows))

    pictures = {
        key: PictureForm.of(column, channels, nearest, ends, splits).normalized(normalization)
        for key, column in picture_columns(columns).items()
        # A picture that is stored as bytes still fits one that has only been scaled, so it is left as it is.
        if column.storage is Storage.IMAGE or not cropping.only_scales
    }
    if cropping.takes_patches:
        for key, factor in factors_of(dataset, rows, list(pictures)).items():
            pictures[key] = pictures[key]._replace(factor=factor)
    elif size is not None:
        warn_of_a_lost_factor(dataset, rows, list(pictures))
    subset = Subset(split, sampling.own_rows(0, rows), columns, pictures, box_format, drops_crowds)
    finish: Callable[[Sequence[Batch]], object] = functools.partial(_finished, columns, keys)
    if for_torchvision:
        finish = functools.partial(detector_targets.for_torchvision, columns[OBJECT_BOX].reference_image)
    options = {
        "size": size and height_and_width(size),
        "fit": fit,
        "augment": sorted(augmentations),
        "crop_fraction": crop_fraction,
        "as_supervised": as_supervised if for_torchvision else bool(as_supervised),
        "value_range": ends,
        "normalize": normalization,
        "channels": {key: form.channels for key, form in pictures.items()},
        "nearest": {key: form.nearest for key, form in pictures.items()},
        "box_format": box_format,
        "balance": bool(balance),
        "drop_remainder": sampling.drop_remainder,
        "transform": transform is not None,
    }
    return as_batches(
        Pipeline(
            dataset, [subset], cropping, settings, sampling, finish, options, transform, tuple(given), for_torchvision
        )
    )


def _require_fit_for_torchvision(
    as_supervised: object, framework: str | None, normalize: object, box_format: str | None
) -> None:
    require("as_supervised", as_supervised, ("torchvision",))
    if framework == "tf" or normalize or box_format not in (None, "xyxy"):
        raise UsageError(
            "torchvision's detectors take PyTorch's tensors and xyxy boxes, and normalise the pictures themselves. "
            "Leave out framework, normalize and box_format."
        )


class _Wanted(NamedTuple):
    keys: "SupervisedKeys | None"
    given: Columns  # Those that reach the user.
    read: Columns
    drops_crowds: bool


def _wanted(
    dataset: Opened, name: str, as_supervised: bool | str, instance_masks: bool | None, has_a_transform: bool
) -> _Wanted:
    for_torchvision = isinstance(as_supervised, str)
    keys = dataset.supervised_keys if as_supervised else None
    if as_supervised and not (keys or for_torchvision):
        raise UsageError(f"{name} has no supervised_keys. Leave out as_supervised, or declare them in _info.")
    offered = detector_targets.offered_columns(name, dataset.columns, instance_masks, for_torchvision)
    if for_torchvision:
        keys = (*detector_targets.TARGET_NAMES, IMAGE_ID)
    given = _wanted_columns(offered, keys)
    read = dict(offered if has_a_transform else given)
    drops_crowds = OBJECT_CROWD in offered and (for_torchvision or bool(keys and targets_objects(offered)))
    if drops_crowds:
        read[OBJECT_CROWD] = offered[OBJECT_CROWD]
    return _Wanted(keys, given, read, drops_crowds)


def _shuffles(shuffle: bool | None, balance: bool, splits: Sequence[str]) -> bool:
    if shuffle is None:
        return balance or opened.is_training(splits)
    if balance and not shuffle:
        raise UsageError("balance draws examples at random, so it cannot go with shuffle=False. Leave one out.")
    return shuffle


def _sampling(count: int, settings: Settings, shuffle: bool, drop_remainder: bool | None, what: str) -> Sampling:
    batch_size = settings.batch_size
    (part,) = settings.share.parts([count], what)
    own = count // settings.share.count if shuffle else part.stop - part.start
    if drop_remainder and own < batch_size:
        raise DataError(f"{what} has {own} examples, less than one batch. Lower batch_size, or keep the remainder.")
    if drop_remainder is None:  # Where nothing is left over, saying so makes the batch size static.
        drop_remainder = count % (batch_size * settings.share.count) == 0 if shuffle else own % batch_size == 0
    return Sampling([count], [part], batch_size, settings.share, shuffle, drop_remainder, keeps_in_step=shuffle)


def _augmentations(augment: bool | str | Sequence[str] | None) -> set[str]:
    if augment is True:
        return {"flip", "crop"}
    listed = augment.split(",") if isinstance(augment, str) else augment or []
    names = {str(one).strip().replace(" ", "_").removeprefix("random_") for one in listed}
    for one in names:
        require("augment", one, ("flip", "crop", "resized_crop"))
    if {"crop", "resized_crop"} <= names:
        raise UsageError("augment takes crop or resized_crop, and not both.")
    return names


def _margin(fit: str, augment: set[str], crop_fraction: float | None) -> float:
    """Returns how much larger than `size` a picture is loaded."""
    if crop_fraction is not None:
        if not isinstance(crop_fraction, int | float) or not 0 < crop_fraction <= 1:
            raise UsageError(f"crop_fraction must be over 0 and at most 1, such as 0.875, not {crop_fraction!r}.")
        if fit == "patch" or "resized_crop" in augment:
            raise UsageError('crop_fraction cannot go with fit="patch" or with resized_crop. Leave it out.')
        return 1 / crop_fraction
    if "resized_crop" in augment:
        return _ZOOM_MARGIN
    return _CROP_MARGIN if "crop" in augment else 1


def _cropping(size: int | Sequence[int] | None, fit: str, augment: set[str], crop_fraction: float | None) -> Cropping:
    require("fit", fit, (*_SCALINGS, "patch"))
    margin = _margin(fit, augment, crop_fraction)
    flips = "flip" in augment
    zooms = "resized_crop" in augment
    is_random = zooms or "crop" in augment
    if size is None:
        if is_random or fit != "squash" or crop_fraction:
            raise UsageError('A crop, padding or a patch needs a size. Give one, or augment with "flip" alone.')
        return Cropping(Scaling.NONE, Size(0, 0), flips=flips)
    height, width = height_and_width(size)
    wanted = Size(width, height)
    if fit == "patch":
        if zooms:
            raise UsageError('fit="patch" keeps the stored scale, and resized_crop changes it. Use augment=True.')
        return Cropping(Scaling.ENLARGE, wanted, wanted, is_random=is_random, flips=flips, takes_patches=True)
    if fit == "pad" and zooms:
        raise UsageError('fit="pad" keeps the whole picture, and resized_crop takes a part. Use augment=True.')
    scaling = _SCALINGS[fit]
    takes_a_window = margin > 1 or fit != "squash"
    window = wanted if takes_a_window else None
    return Cropping(scaling, wanted.times(margin), window, is_random=is_random, flips=flips, zooms=zooms)


def _wanted_columns(columns: Columns, keys: "SupervisedKeys | None") -> dict[str, Column]:
    """Returns the wanted columns, with the pictures that they lie on and the boxes that they go with."""
    if keys is None:
        return dict(columns)
    names = set(_names_in(keys))
    wanted = {key for key, column in columns.items() if key in names or column.path(key)[0] in names}
    if targets_objects(columns):
        wanted = {
            key for key in wanted if columns[key].object_box != OBJECT_BOX or key in detector_targets.TARGET_NAMES
        }
    wanted |= {columns[key].object_box for key in wanted}
    wanted |= {columns[key].reference_image for key in wanted if key}
    return {key: column for key, column in columns.items() if key in wanted}


def _check_positions(dataset: Opened, rows: np.ndarray, columns: Columns, cropping: Cropping) -> None:
    """Positions in a layout that we do not know cannot be moved, so they must still fit the batch as they are."""
    for key, column in columns.items():
        if not isinstance(column, PositionsColumn):
            continue
        is_resized = column.in_pixels and cropping.scaling is not Scaling.NONE
        if is_resized and dataset.records and column.reference_image:
            sizes = map(pixels.size_of, choice.values_of(dataset.records, rows, column.reference_image))
            is_resized = dataset.columns[column.reference_image].is_list or any(size != cropping.load for size in sizes)
        if is_resized or not cropping.only_scales:
            option = "augment" if any(cropping.used_draws) else "size"
            raise UsageError(
                f"{option} would move the pictures of {dataset.name}, and not '{key}', which marks places in them. "
                f"Leave it out, or take only pictures and labels with as_supervised.{if_no_positions({key: column})}"
            )


def _names_in(keys: SupervisedKeys) -> list[str]:
    if isinstance(keys, str):
        return [keys]
    parts = keys.values() if isinstance(keys, Mapping) else keys
    return [name for part in parts for name in _names_in(part)]


def _picked(keys: SupervisedKeys, batch: Batch) -> object:
    if isinstance(keys, str):
        if keys not in batch:
            raise UsageError(f"as_supervised needs '{keys}', which the transform has dropped. Return it too.")
        return batch[keys]
    if isinstance(keys, Mapping):
        return {name: _picked(part, batch) for name, part in keys.items()}
    return tuple(_picked(part, batch) for part in keys)


def _finished(columns: Columns, keys: "SupervisedKeys | None", batches: Sequence[Batch]) -> object:
    (flat,) = batches
    batch = nested(flat, columns)
    if keys is None:
        return batch
    if OBJECT_BOX in flat and OBJECT_LABEL in flat:
        target = {name: flat[key] for key, name in detector_targets.TARGET_NAMES.items() if key in flat}
        # The objects of other builders keep the keys that those gave them, too.
        batch[OBJECTS] = target if targets_objects(columns) else target | cast(Batch, batch.get(OBJECTS, {}))
    return _picked(keys, flat | batch)
