"""`my_datasets.batches`."""

import functools
from collections.abc import Mapping, Sequence
from typing import Any, cast

from my_datasets.arguments import BOX_FORMATS, height_and_width, require
from my_datasets.errors import DataError, UsageError, warn
from my_datasets.example.columns import (
    OBJECT_BOX,
    OBJECT_KEYPOINTS,
    OBJECT_LABEL,
    OBJECTS,
    Column,
    Columns,
    FieldType,
    Storage,
    SupervisedKeys,
    nested,
    targets_objects,
)
from my_datasets.example.transform import Size
from my_datasets.files import PathLike
from my_datasets.options import if_no_positions
from my_datasets.reading import opening
from my_datasets.reading.cropping import Cropping, Scaling
from my_datasets.reading.forms import PictureForm, ends_of
from my_datasets.reading.frameworks import as_batches
from my_datasets.reading.opened import Opened
from my_datasets.reading.pipeline import Batch, Pipeline, Settings, Subset
from my_datasets.reading.sampling import InputContext, Share

_CROP_MARGIN, _ZOOM_MARGIN = 286 / 256, 1.5  # How much larger than `size` a picture is loaded.
_KERAS_NAMES = {OBJECT_BOX: "boxes", OBJECT_LABEL: "labels", OBJECT_KEYPOINTS: "keypoints"}


def batches(
    name: str,
    split: str = "train",
    *,
    batch_size: int,
    size: int | tuple[int, int],
    data_dir: PathLike | None = None,
    framework: str = "tf",
    fit: str = "squash",
    augment: bool | str | Sequence[str] | None = None,
    as_supervised: bool = False,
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
) -> Any:
    """One epoch of batches as dicts, with every picture resized and normalised.

    Args:
        split: a split or a slice of one, such as "train[:80%]".
        size: a side, or (height, width).
        framework: "tf" for a `tf.data.Dataset`, "numpy", or "torch", whose channels come first.
        fit: "squash" the whole picture to that size, or "crop" its middle.
        augment: any of "flip", "crop" and "resized_crop", each at random. True is the first two.
        as_supervised: give (input, target) in place of a dict.
        value_range: (-1, 1) or (0, 1) for float32 photos, or "uint8".
        nearest: resize by nearest neighbour. By default, pictures that are stored losslessly are.
        shuffle: by default, all splits but test and validation are shuffled, anew in each epoch.
        drop_remainder: by default, a shuffled epoch drops its last short batch, which makes the batch size static.
        cache: True keeps the encoded bytes in memory, and "decoded" the resized pictures.
        input_context, worker_index, num_workers: read only this worker's share.
        pure_tf: use TensorFlow ops only, for TPUs and the tf.data service. It is slower.
        box_format: how boxes and keypoints are given, such as "xyxy". By default as stored, which is "rel_yxyx".
    """
    require("fit", fit, ("squash", "crop"))
    require("channels", channels, (None, 1, 3))
    require("box_format", box_format, (None, *BOX_FORMATS))
    height, width = height_and_width(size)
    cropping = _cropping(Size(width, height), fit, _augmentations(augment))
    ends = ends_of(value_range)
    settings = Settings(batch_size, framework, seed, cache, pure_tf, Share.of(input_context, worker_index, num_workers))
    if shuffle is None:
        shuffle = opening.is_training(split)

    dataset = Opened.named(name, data_dir, framework)
    keys = dataset.supervised_keys if as_supervised else None
    if as_supervised and not keys:
        raise UsageError(f"{name} has no supervised_keys. Leave out as_supervised, or declare them in _info.")
    columns = _wanted_columns(dataset.columns, keys)
    _check_positions(dataset, columns, cropping)
    pictures = {
        key: PictureForm.of(column, channels, nearest, ends)
        for key, column in columns.items()
        # A picture that is stored as bytes still fits one that has only been scaled, so it is left as it is.
        if column.storage is Storage.IMAGE or (column.is_picture and not cropping.only_scales)
    }

    split = opening.with_both_sides(split, dataset.splits)
    rows = dataset.rows(split)
    (share,) = settings.share.parts([len(rows)], f"'{split}' of {name}")
    rows = rows[share]
    if drop_remainder and len(rows) < batch_size:
        raise DataError(
            f"'{split}' of {name} has {len(rows)} examples, less than one batch. "
            "Lower batch_size, or keep the remainder."
        )
    if drop_remainder is None:
        drop_remainder = len(rows) % batch_size == 0 or (shuffle and len(rows) > batch_size)

    subset = Subset(split, rows, columns, pictures, box_format)
    finish = functools.partial(_finished, columns, keys)
    return as_batches(Pipeline(dataset, [subset], cropping, settings, shuffle, drop_remainder, finish))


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


def _cropping(size: Size, fit: str, augment: set[str]) -> Cropping:
    zooms = "resized_crop" in augment
    is_random = zooms or "crop" in augment
    margin = 1.0
    if is_random:
        margin = _ZOOM_MARGIN if zooms else _CROP_MARGIN
    load = Size(round(size.width * margin), round(size.height * margin))

    scaling = Scaling.SQUASH if fit == "squash" else Scaling.COVER
    takes_a_window = is_random or fit == "crop"
    window = size if takes_a_window else None
    return Cropping(scaling, load, window, is_random=is_random, flips="flip" in augment, zooms=zooms)


def _wanted_columns(columns: Columns, keys: "SupervisedKeys | None") -> dict[str, Column]:
    """With the pictures that they lie on, and the boxes that they go with."""
    if keys is None:
        return dict(columns)
    names = set(_names_in(keys))
    wanted = {key for key, column in columns.items() if key in names or column.path(key)[0] in names}
    if targets_objects(columns):
        wanted = {key for key in wanted if columns[key].object_box != OBJECT_BOX or key in _KERAS_NAMES}
    wanted |= {columns[key].object_box for key in wanted}
    wanted |= {columns[key].lies_on for key in wanted if key}
    return {key: column for key, column in columns.items() if key in wanted}


def _check_positions(dataset: Opened, columns: Columns, cropping: Cropping) -> None:
    """Positions in a layout that we do not know are given as they are stored."""
    positions = {key: column for key, column in columns.items() if column.type is FieldType.POSITIONS}
    if positions and any(cropping.used_draws) and dataset.records is not None:
        raise UsageError(
            f"augment would move the pictures of {dataset.name}, and not '{next(iter(positions))}', which marks places "
            f"in them. Leave it out, or take only pictures and labels with as_supervised.{if_no_positions(positions)}"
        )
    if stale := [key for key, column in positions.items() if column.in_pixels or not cropping.only_scales]:
        warn(f"'{stale[0]}' of {dataset.name} refers to the stored picture, and not to the resized one in the batch.")


def _names_in(keys: SupervisedKeys) -> list[str]:
    if isinstance(keys, str):
        return [keys]
    parts = keys.values() if isinstance(keys, Mapping) else keys
    return [name for part in parts for name in _names_in(part)]


def _picked(keys: SupervisedKeys, batch: Batch) -> object:
    if isinstance(keys, str):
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
        objects = {name: flat[key] for key, name in _KERAS_NAMES.items() if key in flat}
        # The objects of other builders keep the keys that those gave them, too.
        batch[OBJECTS] = objects if targets_objects(columns) else objects | cast(Batch, batch.get(OBJECTS, {}))
    return _picked(keys, flat | batch)
