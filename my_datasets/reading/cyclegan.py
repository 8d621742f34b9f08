"""`my_datasets.cyclegan_batches` is the loader of pytorch-CycleGAN-and-pix2pix, for any framework."""

import dataclasses
import functools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple, cast

from my_datasets.arguments import Range, height_and_width, require, require_count
from my_datasets.errors import UsageError
from my_datasets.example.columns import FILENAME, picture_columns
from my_datasets.example.transform import Size
from my_datasets.files import PathLike
from my_datasets.reading import opened
from my_datasets.reading.batches import as_batches
from my_datasets.reading.domains import SideRows, rows_of_sides
from my_datasets.reading.factors import warn_of_a_lost_factor
from my_datasets.reading.forms import PictureForm, ends_of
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
    channels: int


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
    drop_remainder: bool = False,
) -> Any:
    """Returns one epoch of `(a, b)` batches from an unpaired or a paired dataset, or from two classes.

    The options up to `max_dataset_size` are the reference loader's, and the others are those of `batches`.
    `load_size` is 286 by default, and `crop_size` for test and validation splits, which come in order, unaugmented.
    With `with_names`, a step is `(a, b, a_names, b_names)`. A side that the split lacks is None.
    `domains` names the two classes of a labelled set to read as A and B. A set of two classes needs none.
    """
    require("preprocess", preprocess, tuple(_SCALINGS))
    geometry = _Geometry(preprocess, load_size, crop_size, flips=not no_flip)
    form = _Form.of(direction, input_nc, output_nc, nearest, value_range)
    order = _Order.of(serial_batches, max_dataset_size, drop_remainder)
    share = Share.of(input_context, worker_index, num_workers)
    settings = Settings(batch_size, framework, seed, cache, pure_tf, share)

    dataset = Opened.named(name, data_dir, framework)
    if with_names and FILENAME not in dataset.columns:
        raise UsageError(f"{name} has no feature '{FILENAME}'. Leave out with_names, or add that feature.")
    by_letter = rows_of_sides(dataset, split, domains)
    chosen = [SideRows(own_split, rows[: order.limit]) for own_split, rows in by_letter.values()]
    is_training = opened.is_training([stored for one in chosen for stored in dataset.splits_in(*one)])
    cropping = geometry.cropping(is_training)
    sampling = order.sampling([len(one.rows) for one in chosen], settings, is_training, f"'{split}' of {name}")

    sides = form.sides(list(by_letter))
    subsets = []
    for number, (own_split, rows) in enumerate(chosen):
        pictures = form.pictures([side for side in sides if side.subset == number], dataset, chosen[number])
        keys = [*pictures, FILENAME] if with_names else list(pictures)
        columns = {key: dataset.columns[key] for key in keys}
        subsets.append(Subset(own_split, sampling.own_rows(number, rows), columns, pictures))
    options = {
        "preprocess": preprocess,
        "crop_size": height_and_width(crop_size),
        "load_size": (cropping.load.height, cropping.load.width),
        "no_flip": not cropping.flips,
        "direction": direction,
        "input_nc": input_nc,
        "output_nc": output_nc,
        "nearest": nearest,
        "value_range": form.ends,
        "drop_remainder": sampling.drop_remainder,
    }
    finish = functools.partial(_step, sides, with_names)
    return as_batches(Pipeline(dataset, subsets, cropping, settings, sampling, finish, options))


class _Form(NamedTuple):
    """What each step holds."""

    is_reversed: bool
    channels: tuple[int, int]  # Of the input and of the output.
    nearest: bool | None
    ends: Range | None

    @classmethod
    def of(
        cls, direction: str, input_nc: int, output_nc: int, nearest: bool | None, value_range: tuple[float, float] | str
    ) -> "_Form":
        require("direction", direction, ("AtoB", "BtoA"))
        require("input_nc", input_nc, (1, 3))
        require("output_nc", output_nc, (1, 3))
        return cls(direction == "BtoA", (input_nc, output_nc), nearest, ends_of(value_range))

    def sides(self, letters: Sequence[str]) -> list[_Side]:
        """Returns the input and the output. `letters` are those of the subsets; pairs have one, with no letter."""
        places: list[tuple[int | None, str]] = [(0, "image_a"), (0, "image_b")]
        if letters != [""]:
            places = [(letters.index(letter) if letter in letters else None, "image") for letter in "AB"]
        in_order = places[::-1] if self.is_reversed else places
        return [_Side(*place, channels) for place, channels in zip(in_order, self.channels, strict=True)]

    def pictures(self, sides: Sequence[_Side], dataset: Opened, chosen: SideRows) -> dict[str, PictureForm]:
        stored = dataset.splits_in(chosen.split, chosen.rows)
        columns = picture_columns(dataset.columns)
        forms = {
            side.key: PictureForm.of(columns[side.key], side.channels, self.nearest, self.ends, stored)
            for side in sorted(sides, key=lambda side: side.key)
        }
        warn_of_a_lost_factor(dataset, chosen.rows, list(forms))
        return forms


class _Order(NamedTuple):
    is_serial: bool
    limit: int | None  # On the examples of each side.
    drop_remainder: bool

    @classmethod
    def of(cls, serial_batches: bool, max_dataset_size: float | None, drop_remainder: bool) -> "_Order":
        limit = None if max_dataset_size == math.inf else cast(int | None, max_dataset_size)
        if limit is not None:
            require_count("max_dataset_size", limit)
        return cls(serial_batches, limit, drop_remainder)

    def sampling(self, counts: Sequence[int], settings: Settings, is_training: bool, what: str) -> Sampling:
        size, share = settings.batch_size, settings.share
        shuffle = is_training and not self.is_serial
        sampling = Sampling(counts, share.parts(counts, what), size, share, shuffle, False, keeps_in_step=is_training)
        # Where nothing is left over, saying so makes the batch size static.
        is_even = sampling.steps == sampling.batch_count * size
        if is_training:
            is_even = max(counts) % (size * share.count) == 0
        sampling = dataclasses.replace(sampling, drop_remainder=is_even or self.drop_remainder)
        if not sampling.batch_count:
            raise UsageError(f"{what} has too few examples for one whole batch. Leave out drop_remainder.")
        return sampling


class _Geometry(NamedTuple):
    preprocess: str
    load_size: int | Sequence[int] | None
    crop_size: int | Sequence[int]
    flips: bool

    def _load(self, crop: Size, is_training: bool) -> Size:
        if self.load_size:
            return _size_of("load_size", self.load_size)
        if not is_training:
            return crop
        is_one_side = not isinstance(self.crop_size, tuple | list)
        return Size(_LOAD_SIDE, _LOAD_SIDE) if is_one_side else crop.times(_LOAD_SIDE / 256)

    def cropping(self, is_training: bool) -> Cropping:
        crop = _size_of("crop_size", self.crop_size)
        load = self._load(crop, is_training)
        is_too_low = load.height < crop.height and self.preprocess == "resize_and_crop"
        if is_too_low or (load.width < crop.width and self.preprocess.endswith("and_crop")):
            shown = self.load_size or _LOAD_SIDE
            raise UsageError(f"crop_size {self.crop_size} does not fit in load_size {shown}. Raise load_size.")
        window = crop if "crop" in self.preprocess else None
        flips = is_training and self.flips
        return Cropping(_SCALINGS[self.preprocess], load, window, least=crop.height, is_random=is_training, flips=flips)


def _step(sides: Sequence[_Side], with_names: bool, batches: Sequence[Batch]) -> tuple[object, ...]:
    own = [{} if side.subset is None else batches[side.subset] for side in sides]
    pictures = [batch.get(side.key) for batch, side in zip(own, sides, strict=True)]
    names = [batch.get(FILENAME) for batch in own if with_names]
    return *pictures, *names


def _size_of(name: str, size: int | Sequence[int]) -> Size:
    height, width = height_and_width(size, name)
    return Size(width, height)
