"""One epoch of a dataset as batches, for any framework."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from my_datasets.arguments import height_and_width, require
from my_datasets.errors import DataError, UsageError
from my_datasets.example.columns import (
    Columns,
    PictureColumn,
    PositionsColumn,
    Storage,
    picture_columns,
)
from my_datasets.example.conditions import Conditions
from my_datasets.example.transform import Size
from my_datasets.files import PathLike
from my_datasets.options import if_no_positions
from my_datasets.reading import choice, opened, pixels
from my_datasets.reading.arrays import Batches
from my_datasets.reading.factors import factors_of, warn_of_a_lost_factor
from my_datasets.reading.forms import PictureForm
from my_datasets.reading.geometry import Cropping, Scaling
from my_datasets.reading.opened import Opened
from my_datasets.reading.output import OutputForm
from my_datasets.reading.pipeline import Pipeline, Settings, Subset, UserTransform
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
    output = OutputForm.of(as_supervised, framework, box_format, value_range, normalize)
    augmentations = _augmentations(augment)
    cropping = _cropping(size, fit, augmentations, crop_fraction)
    order = _Order(shuffle, drop_remainder, bool(balance))
    share = Share.of(input_context, worker_index, num_workers)
    settings = Settings(batch_size, output.framework, seed, cache, pure_tf, share)
    require("channels", channels, (None, 1, 3))
    if transform is not None and not callable(transform):
        raise UsageError(f"transform must be a function from an example to an example, not {transform!r}.")

    dataset = Opened.named(name, data_dir, output.framework)
    wanted = output.wanted(dataset, instance_masks, has_a_transform=transform is not None)
    chosen = choice.Chosen.of(dataset, split, where)
    _check_positions(dataset, chosen.rows, wanted.given, cropping)
    if wanted.drops_crowds:
        choice.refuse_crowds_alone(chosen)
    if wanted.has_classes_as_target and not balance:
        choice.refuse_missing_labels(chosen)
    sampling = order.sampling(chosen, settings)

    forms = {
        key: PictureForm.of(column, channels, nearest, output.ends, chosen.splits).normalized(output.normalization)
        for key, column in _decoded_columns(wanted.read, cropping).items()
    }
    forms = _with_factors(forms, chosen, cropping)
    rows = sampling.own_rows(0, chosen.rows)
    subset = Subset(chosen.split, rows, wanted.read, forms, output.box_format, wanted.drops_crowds)
    options = {
        "size": size and height_and_width(size),
        "fit": fit,
        "augment": sorted(augmentations),
        "crop_fraction": crop_fraction,
        "as_supervised": output.as_supervised,
        "value_range": output.ends,
        "normalize": output.normalization,
        "channels": {key: form.channels for key, form in forms.items()},
        "nearest": {key: form.nearest for key, form in forms.items()},
        "box_format": output.box_format,
        "balance": order.balance,
        "drop_remainder": sampling.drop_remainder,
        "transform": transform is not None,
    }
    pipeline = Pipeline(
        dataset=dataset,
        subsets=[subset],
        cropping=cropping,
        settings=settings,
        sampling=sampling,
        finish=output.finisher(wanted),
        options=options,
        transform=transform,
        given_keys=tuple(wanted.given),
        gives_lists=output.is_for_torchvision,
    )
    return as_batches(pipeline)


def as_batches(pipeline: Pipeline) -> Iterable[object]:
    """Returns the framework's kind of dataset. TensorFlow is imported only if it is asked for."""
    if pipeline.settings.framework == "tf":
        from my_datasets.reading.tf import dataset

        return dataset.as_dataset(pipeline)
    return Batches(pipeline)


class _Order(NamedTuple):
    """What is None follows from the split and its size."""

    shuffle: bool | None
    drop_remainder: bool | None
    balance: bool

    def _shuffles(self, splits: Sequence[str]) -> bool:
        if self.shuffle is None:
            return self.balance or opened.is_training(splits)
        if self.balance and not self.shuffle:
            raise UsageError("balance draws examples at random, so it cannot go with shuffle=False. Leave one out.")
        return self.shuffle

    def sampling(self, chosen: choice.Chosen, settings: Settings) -> Sampling:
        count, size, share = len(chosen.rows), settings.batch_size, settings.share
        shuffle = self._shuffles(chosen.splits)
        (part,) = share.parts([count], chosen.shown)
        own = count // share.count if shuffle else part.stop - part.start
        drops = self.drop_remainder
        if drops and own < size:
            raise DataError(
                f"{chosen.shown} has {own} examples, less than one batch. Lower batch_size, or keep the remainder."
            )
        if drops is None:  # Where nothing is left over, saying so makes the batch size static.
            drops = count % (size * share.count) == 0 if shuffle else own % size == 0
        classes = choice.classes_to_balance(chosen.dataset, chosen.rows) if self.balance else None
        return Sampling([count], [part], size, share, shuffle, drops, keeps_in_step=shuffle, classes=classes)


def _decoded_columns(columns: Columns, cropping: Cropping) -> dict[str, PictureColumn]:
    """A picture that is stored as bytes still fits one that has only been scaled, so it is then left as it is."""
    pictures = picture_columns(columns)
    return {key: one for key, one in pictures.items() if one.storage is Storage.IMAGE or not cropping.only_scales}


def _with_factors(forms: dict[str, PictureForm], chosen: choice.Chosen, cropping: Cropping) -> dict[str, PictureForm]:
    if cropping.takes_patches:
        factors = factors_of(chosen.dataset, chosen.rows, list(forms))
        return {key: form._replace(factor=factors.get(key, 1)) for key, form in forms.items()}
    if cropping.scaling is not Scaling.NONE:
        warn_of_a_lost_factor(chosen.dataset, chosen.rows, list(forms))
    return forms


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
