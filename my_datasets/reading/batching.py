"""`my_datasets.batches`."""

import functools
from collections.abc import Mapping, Sequence
from typing import Any

from my_datasets.arguments import height_and_width, require
from my_datasets.errors import DataError, UsageError, warn
from my_datasets.files import PathLike
from my_datasets.reading import opening
from my_datasets.reading.cropping import Cropping, Side
from my_datasets.reading.frameworks import as_batches
from my_datasets.reading.pipeline import Opened, Pipeline, Settings, Subset, ends_of
from my_datasets.reading.sampling import Share

_CROP_MARGIN, _ZOOM_MARGIN = 286 / 256, 1.5  # How much larger than `size` a picture is loaded.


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
    input_context: Any = None,
    worker_index: int | None = None,
    num_workers: int | None = None,
    pure_tf: bool = False,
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
    """
    require("fit", fit, ("squash", "crop"))
    require("channels", channels, (None, 1, 3))
    cropping, ends = _cropping(height_and_width(size), fit, _augmentations(augment)), ends_of(value_range)
    settings = Settings(batch_size, framework, seed, cache, pure_tf, Share.of(input_context, worker_index, num_workers))
    shuffle = opening.is_training(split) if shuffle is None else shuffle
    dataset = Opened.named(name, data_dir, framework)
    if as_supervised and not dataset.supervised_keys:
        raise UsageError(f"{name} has no supervised_keys. Leave out as_supervised, or declare them in _info.")
    wanted = {
        key: one for key, one in dataset.columns.items() if not as_supervised or key in _leaves(dataset.supervised_keys)
    }
    _check_positions(dataset, list(wanted), cropping)
    split = opening.with_both_sides(split, dataset.splits)
    rows = dataset.rows(split)
    rows = rows[settings.share.parts([len(rows)], f"'{split}' of {name}")[0]]
    if drop_remainder and len(rows) < batch_size:
        raise DataError(
            f"'{split}' of {name} has {len(rows)} examples, less than one batch. "
            "Lower batch_size, or keep the remainder."
        )
    if drop_remainder is None:
        drop_remainder = len(rows) % batch_size == 0 or (shuffle and len(rows) > batch_size)
    sides = [
        Side.of(key, key, one, channels, nearest, ends) for key, one in sorted(wanted.items()) if one.type == "image"
    ]
    move_as_one = any(cropping.used_draws) or "image_a" in wanted or any(side.column.is_exact for side in sides)
    groups = [tuple(sides)] if sides and move_as_one else [(side,) for side in sides]
    subset = Subset(split, rows, groups, {key: key for key, column in wanted.items() if column.type != "image"})
    finish = functools.partial(_picked, dataset.supervised_keys) if as_supervised else dict
    return as_batches(Pipeline(dataset, [subset], cropping, settings, shuffle, drop_remainder, finish))


def _augmentations(augment: Any) -> set[str]:
    listed = ["flip", "crop"] if augment is True else augment.split(",") if isinstance(augment, str) else augment or []
    names = {str(one).strip().replace(" ", "_").removeprefix("random_") for one in listed}
    for one in names:
        require("augment", one, ("flip", "crop", "resized_crop"))
    if {"crop", "resized_crop"} <= names:
        raise UsageError("augment takes crop or resized_crop, and not both.")
    return names


def _cropping(size: tuple[int, int], fit: str, augment: set[str]) -> Cropping:
    zooms, is_random = "resized_crop" in augment, bool(augment - {"flip"})
    margin = _ZOOM_MARGIN if zooms else _CROP_MARGIN if is_random else 1
    load = round(size[0] * margin), round(size[1] * margin)
    scaling, crop = "squash" if fit == "squash" else "cover", size if is_random or fit == "crop" else None
    return Cropping(scaling, load, crop, is_random=is_random, flips="flip" in augment, zooms=zooms)


def _check_positions(dataset: Opened, wanted: Sequence[str], cropping: Cropping) -> None:
    """Boxes, points and pictures kept as bytes are given as they are stored."""
    marks = dataset.records.stored.record.marks if dataset.records else {}
    units = {key: unit for key, unit in marks.items() if key in wanted or key.partition("/")[0] in wanted}
    units |= {
        key: "fractions" for key in wanted if dataset.columns[key].type == "bytes" and dataset.columns[key].picture
    }
    if units and any(cropping.used_draws):
        raise UsageError(
            f"augment would move the pictures of {dataset.name}, and not '{next(iter(units))}', which marks places in "
            "them. Leave it out, take only pictures and labels with as_supervised, or build masks with --paired."
        )
    if stale := [key for key, unit in units.items() if cropping.crop or unit == "pixels"]:
        warn(f"'{stale[0]}' of {dataset.name} refers to the stored picture, and not to the resized one in the batch.")


def _leaves(keys: Any) -> list[str]:
    parts = keys.values() if isinstance(keys, Mapping) else keys
    return [keys] if isinstance(keys, str) else [key for part in parts for key in _leaves(part)]


def _picked(keys: Any, batch: Mapping[str, Any]) -> Any:
    if isinstance(keys, Mapping):
        return {name: _picked(part, batch) for name, part in keys.items()}
    return batch[keys] if isinstance(keys, str) else tuple(_picked(part, batch) for part in keys)
