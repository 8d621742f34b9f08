"""This file loads the example at a position, and has it follow the transforms that random numbers choose."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple, cast

import numpy as np

from my_datasets.errors import warn
from my_datasets.example.columns import OBJECT_BOX, OBJECT_CROWD
from my_datasets.example.example import Address, Example, anchor_of
from my_datasets.example.fields import Picture, Plain
from my_datasets.example.objects import Objects
from my_datasets.example.shapes import Box, Keypoints
from my_datasets.example.transform import Size, Transform, Window
from my_datasets.parallel import ordered_map
from my_datasets.reading import memory_pool, pixels
from my_datasets.reading.examples import ExampleReader, name_of
from my_datasets.reading.geometry import PYTHON, Scaling
from my_datasets.reading.pipeline import Pipeline, Subset


class _Frame(NamedTuple):
    """This is the size in which a leaf's window is chosen, and the leaf's own scale against that."""

    size: Size
    factor: float = 1


class _Loaded(NamedTuple):
    example: Example  # At load size. Its pictures are decoded only if it is cached.
    frames: Mapping[Address, _Frame]


def _scaling(stored: Size, frame: _Frame) -> Transform:
    loaded = frame.size.times(frame.factor)
    # The smaller side of a pair was made without the last few pixels of the larger.
    if all(0 <= own - side < frame.factor for own, side in zip(stored, loaded, strict=True)):
        return Transform(stored, Window(0, 0, *loaded), loaded)
    return Transform.scaling(stored, loaded)


def _in_box_format(example: Example, box_format: str, applied: Mapping[Address, Transform]) -> Example:
    converted = {
        address: leaf.given_as(box_format, applied[address].result)
        for address, leaf in example.leaves().items()
        if isinstance(leaf, Objects | Box | Keypoints) and address in applied
    }
    return example.with_leaves(converted)


def _without_crowds(example: Example) -> Example:
    objects = cast(Objects, example.fields[OBJECT_BOX])
    targets = objects.only([row for row, is_crowd in enumerate(objects.values[OBJECT_CROWD]) if not is_crowd])
    return example.with_leaves({(OBJECT_BOX, ()): targets})


class ExampleLoader:
    """It loads examples, and is safe on threads."""

    def __init__(self, subset: Subset, pipeline: Pipeline) -> None:
        assert pipeline.dataset.records is not None
        self._records = pipeline.dataset.records
        self._subset = subset
        self._cropping = pipeline.cropping
        self._cache = pipeline.settings.cache
        self._reader = ExampleReader(self._records, subset.columns)
        self._drawn_keys = [key for key, column in subset.columns.items() if column.is_drawn]
        self._moving = {*subset.pictures, *self._drawn_keys}
        self._encoded: dict[int, Example] = {}  # The two kinds of cache.
        self._decoded: dict[int, _Loaded] = {}
        self._warns_of_scaling = pipeline.cropping.takes_patches

    def name(self, position: int) -> str:
        return name_of(self._records, int(self._subset.rows[position]))

    def _read(self, position: int) -> Example:
        example = self._encoded.get(position)
        if example is None:
            example = self._reader.example(int(self._subset.rows[position]), self._moving)
            example = example.with_objects(self._subset.columns) if self._drawn_keys else example
            example = _without_crowds(example) if self._subset.drops_crowds else example
            for (key, _), picture in example.pictures().items():
                picture.nearest = self._subset.pictures[key].nearest
            if self._cache and self._cache != "decoded":
                self._encoded[position] = example
        return example

    def _frames(self, example: Example) -> tuple[dict[Address, _Frame], dict[Address, Transform]]:
        """Returns each field's frame, and the transform that scales it to the load size.

        Whatever lies on a picture is scaled to that picture's.
        """
        forms = self._subset.pictures
        leaves = example.leaves()
        sizes = {
            address: pixels.size_of(cast(bytes, leaf.content))
            for address, leaf in leaves.items()
            if isinstance(leaf, Picture)
        }
        frames = {}
        scalings = {}
        for address, leaf in leaves.items():
            anchor = anchor_of(address, self._subset.columns, sizes) or address
            if address in sizes and self._cropping.scaling is Scaling.NONE:
                anchor = address
            if anchor not in sizes or isinstance(leaf, Plain):
                continue
            anchor_form = forms[anchor[0]]
            smallest = (max(math.floor(side / anchor_form.factor), 1) for side in sizes[anchor])
            size = self._cropping.loaded_size(PYTHON, *smallest)
            frames[address] = _Frame(size, forms.get(address[0], anchor_form).factor)
            scalings[address] = _scaling(sizes.get(address, sizes[anchor]), frames[address])
        return frames, scalings

    def _cache_bytes(self, key: str, size: Size) -> int:
        form = self._subset.pictures.get(key)
        if form is None or form.channels is None:
            return 0
        return memory_pool.bytes_of((*size, form.channels), form.loaded_dtype)

    def cache_sizes(self) -> np.ndarray:
        """Returns the bytes that each example takes in the cache."""
        count = len(self._subset.rows)
        forms = self._subset.pictures
        has_sequences = any(form.column.is_list for form in forms.values())
        if self._cropping.scaling is Scaling.SQUASH and not (has_sequences or self._cropping.zooms):
            return np.full(count, sum(self._cache_bytes(key, self._cropping.load) for key in forms))

        def total(position: int) -> int:
            _, scalings = self._frames(self._read(position))
            return sum(self._cache_bytes(key, scaling.size) for (key, _), scaling in scalings.items())

        return np.fromiter(ordered_map(total, range(count), lambda _: 0), np.int64)

    def use_cache(self, memory: np.ndarray, starts: np.ndarray) -> None:
        self._memory, self._starts = memory, starts

    def _cached(self, position: int, example: Example) -> Example:
        """Returns the example with its pictures decoded into the cache."""
        start = int(self._starts[position])
        decoded = {}
        for address, picture in example.pictures().items():
            form = self._subset.pictures[address[0]]
            array = pixels.rendered(picture, form.channels)
            if not form.is_encoded:
                kept = self._memory[start : start + array.nbytes].view(array.dtype).reshape(array.shape)
                kept[...] = array
                array = kept
                start += memory_pool.bytes_of(array.shape, array.dtype.name)
            decoded[address] = picture.holding(array)
        return example.with_leaves(decoded)

    def _warn_of_scaling(self, position: int, scalings: Mapping[Address, Transform]) -> None:
        for (key, _), scaling in scalings.items():
            if self._warns_of_scaling and scaling.resamples and not scaling.crops:
                self._warns_of_scaling = False
                warn(
                    f"'{key}' of {self.name(position)} is smaller than the patch, or out of scale with its partner, "
                    "so it was resized. So will any others be. To leave out small photos, build with --min-size."
                )

    def _load(self, position: int) -> _Loaded:
        if cached := self._decoded.get(position):
            return cached
        example = self._read(position)
        frames, scalings = self._frames(example)
        self._warn_of_scaling(position, scalings)
        example = example.follow(scalings)
        if self._cache != "decoded":
            return _Loaded(example, frames)
        loaded = self._decoded[position] = _Loaded(self._cached(position, example), frames)
        return loaded

    def augmented(self, position: int, draws: Sequence[float]) -> Example:
        """Its pictures have yet to be rendered."""
        example, frames = self._load(position)
        transforms = {}
        last_frame = None
        for address, frame in frames.items():
            if frame != last_frame:  # Most leaves of an example share theirs.
                transform = self._cropping.transform(frame.size, draws).times(frame.factor)
                last_frame = frame
            transforms[address] = transform
        example = example.follow(transforms)
        if self._subset.box_format:
            example = _in_box_format(example, self._subset.box_format, transforms)
        return example.in_columns(self._subset.columns) if self._drawn_keys else example
