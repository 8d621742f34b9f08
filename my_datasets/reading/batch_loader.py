"""This file makes a batch of arrays from positions in the subsets, and random numbers."""

import functools
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, cast

import numpy as np

from my_datasets.arguments import Shape
from my_datasets.errors import UsageError
from my_datasets.example.columns import FieldType, RegionColumn, Storage, nested
from my_datasets.example.fields import Field, Picture
from my_datasets.example.regions import Region
from my_datasets.example.shapes import Box
from my_datasets.photos import encode
from my_datasets.reading import memory_pool, pixels, user_transform
from my_datasets.reading.collate import as_numpy, collated, padded
from my_datasets.reading.example_loader import ExampleLoader
from my_datasets.reading.forms import PictureForm
from my_datasets.reading.geometry import MIXED_SIZES
from my_datasets.reading.memory_pool import Buffers
from my_datasets.reading.objects import stacked_masks
from my_datasets.reading.pipeline import Batch, Pipeline, Subset, UserTransform

_NO_BOX = (-1.0,) * 4


def _given(field: Field) -> object:
    """A box that has left the window, and is in no list from which it could go, becomes padding."""
    if isinstance(field, list):
        return list(map(_given, field))
    if isinstance(field, Region):
        return field.pixels()
    return _NO_BOX if isinstance(field, Box) and field.has_left else field.value


def _rendered(field: Field, form: PictureForm) -> object:
    if isinstance(field, list):
        return [_rendered(one, form) for one in field]
    if not isinstance(field, Picture):  # A picture that is missing.
        return field.value
    moved = pixels.rendered(field, form.channels)
    if form.is_encoded:
        return encode.array_to_png(np.ascontiguousarray(moved))
    return pixels.in_units(moved, form.column)


def _copied(pictures: object) -> object:
    """A transform may write into what it is given, and that must not be the cache."""
    if isinstance(pictures, list):
        return list(map(_copied, pictures))
    return np.array(pictures, order="C") if isinstance(pictures, np.ndarray) else pictures


class _BatchFiller:
    def __init__(self, subset: Subset, pipeline: Pipeline) -> None:
        self.loader = ExampleLoader(subset, pipeline)
        self._subset = subset
        self._cropping = pipeline.cropping
        self._transform = pipeline.transform
        self._given_keys = pipeline.given_keys
        self._channels_first = pipeline.settings.framework == "torch"
        self._buffers = {key: Buffers() for key in subset.pictures}
        self._single_keys = {key for key, form in subset.pictures.items() if not (form.is_encoded or form.column.depth)}

    def _values(self, position: int, draws: Sequence[float]) -> dict[str, object]:
        forms = self._subset.pictures
        fields = self.loader.augmented(position, draws).fields
        return {key: _rendered(field, forms[key]) if key in forms else _given(field) for key, field in fields.items()}

    def _transformed(self, position: int, values: dict[str, object], transform: UserTransform) -> dict[str, object]:
        columns = self._subset.columns
        name = functools.partial(self.loader.name, position)
        for key, value in values.items():
            if columns[key].storage is Storage.IMAGE:
                values[key] = _copied(value)
            elif columns[key].type is FieldType.REGION:
                sides = cast(np.ndarray, values[columns[key].lies_on]).shape[:2]
                values[key] = stacked_masks([cast(list[np.ndarray], value)], sides)[0]
            elif columns[key].storage is not Storage.TFDS:
                values[key] = as_numpy(value, columns[key])
        untouched = user_transform.Untouched(values, columns, self._given_keys)
        result = user_transform.transformed(transform, nested(values, columns), name)
        values = user_transform.flat_result(result, columns, name)
        untouched.refuse(values, name)
        for key in self._single_keys & values.keys():
            form = self._subset.pictures[key]
            values[key] = array = user_transform.as_pixels(values[key])
            if fault := user_transform.fault_of_pixels(array, form, form.sides(self._cropping)):
                raise UsageError(f"transform gave '{key}' of {name()} {fault}")
        return values

    def batch(self, positions: Sequence[int], draws: Sequence[Sequence[float]]) -> Batch:
        batch: Batch = {}
        rest: dict[str, list[object]] = defaultdict(list)
        keys = None
        for row, position in enumerate(positions):
            values = self._values(position, draws[row])
            if self._transform:
                values = self._transformed(position, values, self._transform)
                keys = keys or values.keys()
                if values.keys() != keys:
                    raise UsageError(f"transform gave {self.loader.name(position)} other keys than the example before.")
            for key, value in values.items():
                # A picture goes into its row at once, while it is still in the processor's cache.
                if key in self._single_keys:
                    self._place(key, cast(np.ndarray, value), batch, row, len(positions))
                else:
                    rest[key].append(value)
        return batch | {key: self._collated(key, values, batch) for key, values in rest.items()}

    def _row_shape(self, form: PictureForm, height: int, width: int) -> Shape:
        return (form.batch_channels, height, width) if self._channels_first else (height, width, form.batch_channels)

    def _place(self, key: str, picture: np.ndarray, batch: Batch, row: int, rows: int) -> None:
        form = self._subset.pictures[key]
        shape = self._row_shape(form, *picture.shape[:2])
        if row == 0:
            batch[key] = self._buffers[key].empty((rows, *shape), form.dtype)
        elif shape != batch[key].shape[1:]:
            raise UsageError(f"The images in this batch have different sizes. {MIXED_SIZES}")
        pixels.place(picture, form, batch[key][row], self._channels_first)

    def _collated(self, key: str, values: list[Any], pictures: Batch) -> object:
        column = self._subset.columns.get(key)
        if isinstance(column, RegionColumn):
            shape = pictures[column.lies_on].shape
            return stacked_masks(values, shape[2:] if self._channels_first else shape[1:3])
        form = self._subset.pictures.get(key)
        if form and not form.is_encoded:
            return self._sequences(values, form)
        if self._transform:
            return user_transform.stacked(values, key, column)
        return collated(values, self._subset.columns[key])

    def _sequences(self, values: list[object], form: PictureForm) -> np.ndarray:
        """Pictures in sequences, padded with 0."""
        sides = [side or 0 for side in form.sides(self._cropping)]
        dtype = form.dtype if form.column.is_exact else form.loaded_dtype
        empty = np.empty((*[0] * (form.column.depth + 1), *sides, form.batch_channels), dtype)
        stacked = padded(values, empty, fill=0)
        result = np.empty((*stacked.shape[:-3], *self._row_shape(form, *stacked.shape[-3:-1])), form.dtype)
        for index in np.ndindex(stacked.shape[:-3]):
            pixels.place(stacked[index], form, result[index], self._channels_first)
        return result


class BatchLoader:
    """It loads batches, and is safe on threads. What it gives depends on its arguments alone."""

    def __init__(self, pipeline: Pipeline) -> None:
        self._fillers = [_BatchFiller(subset, pipeline) for subset in pipeline.subsets]
        if pipeline.settings.cache == "decoded":
            self._share_out_the_cache(pipeline.dataset.name)

    def _share_out_the_cache(self, name: str) -> None:
        sizes = [filler.loader.cache_sizes() for filler in self._fillers]
        memory = memory_pool.allocate(name, max(int(sum(map(np.sum, sizes))), 1))
        taken = 0
        for filler, own in zip(self._fillers, sizes, strict=True):
            filler.loader.use_cache(memory, taken + np.cumsum(own) - own)
            taken += int(own.sum())

    def batches(self, positions: np.ndarray, draws: np.ndarray) -> list[Batch]:
        """Returns a batch for each subset.

        `positions` is examples x subsets, and `draws` is examples x subsets x numbers.
        """
        return [
            filler.batch(positions[:, number].tolist(), draws[:, number].tolist())
            for number, filler in enumerate(self._fillers)
        ]
