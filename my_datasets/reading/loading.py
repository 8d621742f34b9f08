"""From positions in the subsets, and random numbers, to a batch of arrays."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple, cast

import numpy as np

from my_datasets.arguments import Shape
from my_datasets.errors import UsageError
from my_datasets.example.example import Address, Example, anchor_of, has_left
from my_datasets.example.fields import Box, Field, Keypoints, Picture, Plain
from my_datasets.example.transform import Size, Transform
from my_datasets.parallel import ordered_map
from my_datasets.photos import encode
from my_datasets.reading import caching, pixels
from my_datasets.reading.buffers import Buffers
from my_datasets.reading.collating import collated, padded
from my_datasets.reading.cropping import MIXED_SIZES, PYTHON, Scaling
from my_datasets.reading.examples import ExampleReader
from my_datasets.reading.forms import PictureForm
from my_datasets.reading.pipeline import Batch, Pipeline, Subset

_NO_BOX = (-1.0,) * 4


class _Loaded(NamedTuple):
    example: Example  # With its pictures decoded.
    sizes: Mapping[Address, Size]  # What each picture and box has been scaled to.


def _given(field: Field) -> object:
    """A box that has left the window, and is in no list from which it could go, becomes padding."""
    if isinstance(field, list):
        return list(map(_given, field))
    return _NO_BOX if has_left(field) and isinstance(field, Box) else field.value


def _in_box_format(example: Example, box_format: str, applied: Mapping[Address, Transform]) -> Example:
    converted = {
        address: leaf.given_as(box_format, applied[address].result)
        for address, leaf in example.leaves().items()
        if isinstance(leaf, Box | Keypoints) and address in applied
    }
    return example.having(converted)


class _SubsetLoader:
    def __init__(self, subset: Subset, pipeline: Pipeline) -> None:
        assert pipeline.dataset.records is not None
        self._subset = subset
        self._cropping = pipeline.cropping
        self._cache = pipeline.settings.cache
        self._channels_first = pipeline.settings.framework == "torch"
        self._reader = ExampleReader(pipeline.dataset.records, subset.columns)
        self._drawn_keys = [key for key, column in subset.columns.items() if column.is_drawn]
        self._moving = {*subset.pictures, *self._drawn_keys}
        self._buffers = {key: Buffers() for key in subset.pictures}
        self._encoded: dict[int, Example] = {}  # The two kinds of cache.
        self._decoded: dict[int, _Loaded] = {}

    def _read(self, position: int) -> Example:
        example = self._encoded.get(position)
        if example is None:
            example = self._reader.example(int(self._subset.rows[position]), self._moving)
            if self._cache and self._cache != "decoded":
                self._encoded[position] = example
        return example

    def _scalings(self, example: Example) -> dict[Address, Transform]:
        """Whatever lies on a picture is scaled to that picture's load size."""
        leaves = example.leaves()
        sizes = {
            address: pixels.size_of(cast(bytes, leaf.content))
            for address, leaf in leaves.items()
            if isinstance(leaf, Picture)
        }
        transforms = {}
        for address, leaf in leaves.items():
            anchor = anchor_of(address, self._subset.columns, sizes) or address
            if anchor in sizes and not isinstance(leaf, Plain):
                loaded = self._cropping.loaded_size(PYTHON, *sizes[anchor])
                transforms[address] = Transform.scaling(sizes.get(address, sizes[anchor]), loaded)
        return transforms

    def _cache_bytes(self, key: str, size: Size) -> int:
        form = self._subset.pictures.get(key)
        if form is None or form.channels is None:
            return 0
        return caching.bytes_of((*size, form.channels), form.loaded_dtype)

    def cache_sizes(self) -> np.ndarray:
        """The bytes that each example takes in the cache."""
        count = len(self._subset.rows)
        forms = self._subset.pictures
        has_sequences = any(form.column.is_list for form in forms.values())
        if self._cropping.scaling is Scaling.SQUASH and not has_sequences:
            return np.full(count, sum(self._cache_bytes(key, self._cropping.load) for key in forms))

        def total(position: int) -> int:
            scalings = self._scalings(self._read(position))
            return sum(self._cache_bytes(key, scaling.size) for (key, _), scaling in scalings.items())

        return np.fromiter(ordered_map(total, range(count), lambda _: 0), np.int64)

    def use_cache(self, memory: np.ndarray, starts: np.ndarray) -> None:
        self._memory, self._starts = memory, starts

    def _into_cache(self, position: int, pictures: Mapping[Address, Picture]) -> None:
        start = int(self._starts[position])
        for (key, _), picture in pictures.items():
            if not self._subset.pictures[key].is_encoded:
                array = cast(np.ndarray, picture.content)
                picture.content = self._memory[start : start + array.nbytes].view(array.dtype).reshape(array.shape)
                picture.content[...] = array
                start += caching.bytes_of(array.shape, array.dtype.name)

    def _load(self, position: int) -> _Loaded:
        if cached := self._decoded.get(position):
            return cached
        example = self._read(position)
        scalings = self._scalings(example)
        example = example.follow(scalings)

        decoded = {}
        for address, picture in example.pictures().items():
            form = self._subset.pictures[address[0]]
            picture.nearest = form.nearest
            decoded[address] = picture.holding(pixels.rendered(picture, form.channels))

        loaded = _Loaded(example.having(decoded), {address: one.size for address, one in scalings.items()})
        if self._cache == "decoded":
            self._into_cache(position, decoded)
            self._decoded[position] = loaded
        return loaded

    def _augmented(self, position: int, draws: Sequence[float]) -> Example:
        example, sizes = self._load(position)
        by_size = {size: self._cropping.transform(size, draws) for size in set(sizes.values())}
        transforms = {address: by_size[size] for address, size in sizes.items()}
        example = example.follow(transforms)
        if self._subset.box_format:
            example = _in_box_format(example, self._subset.box_format, transforms)
        return example.without_lost_objects(self._subset.columns) if self._drawn_keys else example

    def batch(self, positions: Sequence[int], draws: Sequence[Sequence[float]]) -> Batch:
        batch: Batch = {}
        rest: dict[str, list[Field]] = defaultdict(list)
        for row, position in enumerate(positions):
            for key, field in self._augmented(position, draws[row]).fields.items():
                # A picture goes into its row at once, while it is still in the processor's cache.
                if isinstance(field, Picture) and not self._subset.pictures[key].is_encoded:
                    self._place(key, field, batch, row, len(positions))
                else:
                    rest[key].append(field)
        return batch | {key: self._collated(key, fields) for key, fields in rest.items()}

    def _row_shape(self, form: PictureForm, height: int, width: int) -> Shape:
        return (form.batch_channels, height, width) if self._channels_first else (height, width, form.batch_channels)

    def _place(self, key: str, picture: Picture, batch: Batch, row: int, rows: int) -> None:
        form = self._subset.pictures[key]
        moved = pixels.rendered(picture, form.channels)
        shape = self._row_shape(form, *moved.shape[:2])
        if row == 0:
            batch[key] = self._buffers[key].empty((rows, *shape), form.dtype)
        elif shape != batch[key].shape[1:]:
            raise UsageError(f"The images in this batch have different sizes. {MIXED_SIZES}")
        pixels.place(moved, form, batch[key][row], self._channels_first)

    def _collated(self, key: str, fields: list[Field]) -> object:
        column = self._subset.columns[key]
        form = self._subset.pictures.get(key)
        if form is None:
            return collated(list(map(_given, fields)), column)
        if form.is_encoded:
            return collated([_encoded_again(field) for field in fields], column)
        return self._sequences(fields, form)

    def _sequences(self, fields: list[Field], form: PictureForm) -> np.ndarray:
        """Pictures in sequences, padded with the level 0."""
        height, width = cast(Shape, self._cropping.output_shape)
        empty = np.empty((*[0] * (form.column.depth + 1), height, width, form.channels or 0), form.loaded_dtype)
        stacked = padded(cast(list[object], _moved(fields)), empty)
        result = np.empty((*stacked.shape[:-3], *self._row_shape(form, height, width)), form.dtype)
        for index in np.ndindex(stacked.shape[:-3]):
            pixels.place(stacked[index], form, result[index], self._channels_first)
        return result


def _moved(field: Field) -> object:
    return list(map(_moved, field)) if isinstance(field, list) else pixels.rendered(cast(Picture, field), None)


def _encoded_again(field: Field) -> object:
    if isinstance(field, list):
        return list(map(_encoded_again, field))
    if isinstance(field, Picture):
        return encode.array_to_png(np.ascontiguousarray(pixels.rendered(field, None)))
    return field.value


class BatchLoader:
    """Safe on threads. What it gives depends on its arguments alone."""

    def __init__(self, pipeline: Pipeline) -> None:
        self._loaders = [_SubsetLoader(subset, pipeline) for subset in pipeline.subsets]
        if pipeline.settings.cache == "decoded":
            self._share_out_the_cache(pipeline.dataset.name)

    def _share_out_the_cache(self, name: str) -> None:
        sizes = [loader.cache_sizes() for loader in self._loaders]
        memory = caching.allocate(name, max(int(sum(map(np.sum, sizes))), 1))
        taken = 0
        for loader, own in zip(self._loaders, sizes, strict=True):
            loader.use_cache(memory, taken + np.cumsum(own) - own)
            taken += int(own.sum())

    def batches(self, positions: np.ndarray, draws: np.ndarray) -> list[Batch]:
        """One for each subset. `positions` is examples x subsets, and `draws` is examples x subsets x numbers."""
        return [
            loader.batch(positions[:, number].tolist(), draws[:, number].tolist())
            for number, loader in enumerate(self._loaders)
        ]
