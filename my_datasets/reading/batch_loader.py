"""Positions in the subsets and random numbers make a batch of arrays."""

import dataclasses
import functools
import itertools
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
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
from my_datasets.reading.detector_targets import stacked_masks
from my_datasets.reading.forms import PictureForm
from my_datasets.reading.geometry import MIXED_SIZES
from my_datasets.reading.memory_pool import Buffers
from my_datasets.reading.pipeline import Batch, Pipeline, Subset, UserTransform
from my_datasets.reading.planner import Planned, Planner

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
    moved = pixels.rendered(field, form)
    if form.is_encoded:
        return encode.array_to_png(np.ascontiguousarray(moved))
    return pixels.in_units(moved, form.column)


def _copied(pictures: object) -> object:
    """A transform may write into what it is given, and that must not be the cache."""
    if isinstance(pictures, list):
        return list(map(_copied, pictures))
    return np.array(pictures, order="C") if isinstance(pictures, np.ndarray) else pictures


@dataclass
class _Draft:
    """This is a batch that is being filled."""

    rows: int
    filled: int = 0
    pictures: Batch = dataclasses.field(default_factory=dict)
    rest: dict[str, list[object]] = dataclasses.field(default_factory=lambda: defaultdict(list))
    keys: Collection[str] = ()  # Those that the transform gave the first example.


class _BatchFiller:
    def __init__(self, subset: Subset, pipeline: Pipeline) -> None:
        self.planner = Planner(subset, pipeline)
        self._subset = subset
        self._cropping = pipeline.cropping
        self._transform = pipeline.transform
        self._given_keys = pipeline.given_keys
        self._channels_first = pipeline.settings.framework == "torch"
        self._buffers = {key: Buffers() for key in subset.pictures}
        self._single_keys = {key for key, form in subset.pictures.items() if not (form.is_encoded or form.column.depth)}
        is_cut_from_the_cache = pipeline.settings.cache == "decoded" and pipeline.cropping.only_cuts
        are_arrays = not any(column.is_list or column.storage is Storage.TFDS for column in subset.columns.values())
        self._fills_as_one = is_cut_from_the_cache and are_arrays and not pipeline.transform

    def _visited(self, planned: Planned, row: int) -> dict[str, object]:
        forms = self._subset.pictures
        fields = planned.examples[row].fields if planned.examples else {}
        return {key: _rendered(field, forms[key]) if key in forms else _given(field) for key, field in fields.items()}

    def _transformed(self, position: int, values: dict[str, object], transform: UserTransform) -> dict[str, object]:
        columns = self._subset.columns
        name = functools.partial(self.planner.name, position)
        for key, value in values.items():
            if columns[key].storage is Storage.IMAGE:
                values[key] = _copied(value)
            elif columns[key].type is FieldType.REGION:
                sides = cast(np.ndarray, values[columns[key].reference_image]).shape[:2]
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

    def _example(self, planned: Planned, row: int, draft: _Draft, transform: UserTransform) -> dict[str, object]:
        values = {key: own[row] for key, own in planned.plain.items()} | self._visited(planned, row)
        values |= {key: own.rendered(row) for key, own in planned.pictures.items()}
        position = planned.positions[row]
        values = self._transformed(position, {key: values[key] for key in self._subset.columns}, transform)
        draft.keys = draft.keys or values.keys()
        if values.keys() != draft.keys:
            raise UsageError(f"transform gave {self.planner.name(position)} other keys than the example before.")
        return values

    def _add_columns(self, planned: Planned, rows: slice, draft: _Draft) -> None:
        for key, values in planned.plain.items():
            draft.rest[key] += values[rows]
        count = rows.stop - rows.start
        for key, pictures in planned.pictures.items():
            if (stack := pictures.as_one(rows)) is not None:
                self._place(key, stack, draft, draft.filled, count)
                continue
            for number in range(count):
                self._place(key, pictures.rendered(rows.start + number), draft, draft.filled + number)

    def _add(self, planned: Planned, rows: slice, draft: _Draft) -> None:
        transform = self._transform
        if not transform:
            self._add_columns(planned, rows, draft)
        for number, row in enumerate(range(rows.start, rows.stop) if transform or planned.examples else ()):
            values = self._example(planned, row, draft, transform) if transform else self._visited(planned, row)
            for key, value in values.items():
                if key in self._single_keys:
                    self._place(key, cast(np.ndarray, value), draft, draft.filled + number)
                else:
                    draft.rest[key].append(value)
        draft.filled += rows.stop - rows.start

    def batches(self, positions: list[int], draws: np.ndarray, sizes: Sequence[int]) -> list[Batch]:
        """Where a picture takes less time than a batch does to set up, the batches are parts of one."""
        if not self._fills_as_one or len(sizes) == 1:
            return self._filled(positions, draws, sizes)
        (whole,) = self._filled(positions, draws, [len(positions)])
        bounds = itertools.pairwise([0, *itertools.accumulate(sizes)])
        return [{key: values[start:end] for key, values in whole.items()} for start, end in bounds]

    def _filled(self, positions: list[int], draws: np.ndarray, sizes: Sequence[int]) -> list[Batch]:
        """Small batches are planned together, and one of large photos in parts."""
        drafts = list(map(_Draft, sizes))
        waiting = iter(drafts)
        draft = next(waiting)
        for start in range(0, len(positions), self.planner.most_at_once):
            part = slice(start, start + self.planner.most_at_once)
            planned = self.planner.plan(positions[part], draws[part])
            row = 0
            while row < len(planned.positions):
                draft = draft if draft.filled < draft.rows else next(waiting)
                end = min(row + draft.rows - draft.filled, len(planned.positions))
                self._add(planned, slice(row, end), draft)
                row = end
        return list(map(self._finished, drafts))

    def _finished(self, draft: _Draft) -> Batch:
        keys = draft.keys or self._subset.columns
        rest = {key: self._collated(key, draft.rest[key], draft.pictures) for key in keys if key in draft.rest}
        return draft.pictures | rest

    def _row_shape(self, form: PictureForm, height: int, width: int) -> Shape:
        return (form.batch_channels, height, width) if self._channels_first else (height, width, form.batch_channels)

    def _place(self, key: str, picture: np.ndarray, draft: _Draft, row: int, count: int = 1) -> None:
        """`picture` is `count` pictures, one below the other."""
        form = self._subset.pictures[key]
        height, width = len(picture) // count, picture.shape[1]
        shape = self._row_shape(form, height, width)
        if row == 0:
            draft.pictures[key] = self._buffers[key].empty((draft.rows, *shape), form.dtype)
        batch = draft.pictures[key]
        if shape != batch.shape[1:]:
            raise UsageError(f"The images in this batch have different sizes. {MIXED_SIZES}")
        if count == 1:
            pixels.place(picture, form, batch[row], self._channels_first)
        elif self._channels_first:
            planes = np.empty((shape[0], len(picture), width), form.dtype)
            pixels.place(picture, form, planes, channels_first=True)
            batch[row : row + count] = planes.reshape(-1, count, height, width).swapaxes(0, 1)
        else:
            pixels.place(picture, form, batch[row : row + count].reshape(-1, *shape[1:]), channels_first=False)

    def _collated(self, key: str, values: list[Any], pictures: Batch) -> object:
        column = self._subset.columns.get(key)
        if isinstance(column, RegionColumn):
            shape = pictures[column.reference_image].shape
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
        sizes = [filler.planner.cache_sizes() for filler in self._fillers]
        memory = memory_pool.allocate(name, max(int(sum(map(np.sum, sizes))), 1))
        taken = 0
        for filler, own in zip(self._fillers, sizes, strict=True):
            filler.planner.use_cache(memory, taken + np.cumsum(own) - own)
            taken += int(own.sum())

    def batches(self, positions: np.ndarray, draws: np.ndarray, sizes: Sequence[int]) -> list[tuple[Batch, ...]]:
        """Cuts the examples into batches of these sizes. Each is a tuple with a part for each subset.

        `positions` is examples x subsets, and `draws` is examples x subsets x numbers.
        """
        by_subset = (
            filler.batches(positions[:, number].tolist(), draws[:, number], sizes)
            for number, filler in enumerate(self._fillers)
        )
        return list(zip(*by_subset, strict=True))
