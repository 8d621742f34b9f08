"""From positions in the subsets, and random numbers, to a batch of arrays."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from my_datasets.errors import UsageError
from my_datasets.parallel import ordered_map
from my_datasets.reading import caching, pixels
from my_datasets.reading.buffers import Buffers
from my_datasets.reading.cropping import MIXED_SIZES, Cropping
from my_datasets.reading.pipeline import Pipeline, Subset
from my_datasets.reading.source import DTYPES, as_numpy, other_values
from my_datasets.stored import features
from my_datasets.stored.access import RecordReader

Loaded = tuple[Sequence[np.ndarray], dict[str, Any]]  # A picture for each side at load size, and the other features.


class _SubsetLoader:
    def __init__(self, subset: Subset, records: RecordReader, cropping: Cropping, cache: bool | str) -> None:
        self._lane, self._records, self._cropping, self._cache = subset, records, cropping, cache
        self.sides = [side for group in subset.groups for side in group]
        columns = records.stored.columns
        self._columns = {key: columns[key] for key in [*(side.feature for side in self.sides), *subset.extras.values()]}
        self._others = (
            other_values(records.stored) if any(one.type == "other" for one in self._columns.values()) else None
        )
        self._rows = subset.rows
        self._kept: list[Any] = [None] * len(subset.rows) if cache else []

    def _read(self, position: int) -> dict[str, Any]:
        payload = self._records[int(self._rows[position])]
        values = features.deserialize(payload, self._columns)
        return values | self._others(payload) if self._others else values

    def _sizes(self, values: dict[str, Any]) -> list[tuple[int, int]]:
        """Each side's load size, which is that of the first in its group."""
        firsts = [pixels.loaded_size(values[group[0].feature], self._cropping) for group in self._lane.groups]
        return [size for size, group in zip(firsts, self._lane.groups, strict=True) for _ in group]

    def cache_sizes(self) -> np.ndarray:
        """The bytes that each example takes in the cache."""

        def total(sizes: Sequence[tuple[int, int]]) -> int:
            return sum(
                caching.bytes_of((*size, side.channels), side.column.dtype)
                for size, side in zip(sizes, self.sides, strict=True)
            )

        if self._cropping.scaling == "squash":
            return np.full(len(self._rows), total([self._cropping.load] * len(self.sides)))
        totals = ordered_map(
            lambda position: total(self._sizes(self._read(position))), range(len(self._rows)), lambda _: 0
        )
        return np.fromiter(totals, np.int64)

    def use_cache(self, memory: np.ndarray, starts: np.ndarray) -> None:
        self._memory, self._starts = memory, starts

    def load(self, position: int) -> Loaded:
        kept = self._kept[position] if self._cache else None
        if kept is not None and self._cache == "decoded":
            return kept
        values = kept or self._read(position)
        pictures = [
            pixels.load(values[side.feature], side, size)
            for side, size in zip(self.sides, self._sizes(values), strict=True)
        ]
        extras = {key: values[feature] for key, feature in self._lane.extras.items()}
        if self._cache == "decoded":
            self._kept[position] = self._stored(position, pictures), extras
        elif self._cache:
            self._kept[position] = values
        return pictures, extras

    def _stored(self, position: int, pictures: Sequence[np.ndarray]) -> list[np.ndarray]:
        start, views = int(self._starts[position]), []
        for picture in pictures:
            views.append(self._memory[start : start + picture.nbytes].view(picture.dtype).reshape(picture.shape))
            views[-1][...] = picture
            start += caching.bytes_of(picture.shape, picture.dtype.name)
        return views


class BatchLoader:
    """Safe on threads. What it gives depends on its arguments alone."""

    def __init__(self, pipeline: Pipeline) -> None:
        records, self._feed = pipeline.dataset.records, pipeline
        assert records is not None
        self._lanes = [
            _SubsetLoader(subset, records, pipeline.cropping, pipeline.settings.cache) for subset in pipeline.subsets
        ]
        self._group_numbers = {side.key: number for number, group in enumerate(pipeline.groups) for side in group}
        self._buffers = {key: Buffers() for key in self._group_numbers}
        if pipeline.settings.cache == "decoded":
            sizes = [subset.cache_sizes() for subset in self._lanes]
            memory, taken = caching.allocate(pipeline.dataset.name, max(int(sum(map(np.sum, sizes))), 1)), 0
            for subset, own in zip(self._lanes, sizes, strict=True):
                subset.use_cache(memory, taken + np.cumsum(own) - own)
                taken += int(own.sum())

    def batch(self, positions: np.ndarray, draws: np.ndarray) -> dict[str, Any]:
        """`positions` is examples x subsets, and `draws` is examples x groups x numbers. Lists stay lists of arrays."""
        batch: dict[str, Any] = {}
        cropping, numbers = self._feed.cropping, draws.tolist()
        channels_first = self._feed.settings.framework == "torch"
        for subset, loader, own in zip(self._feed.subsets, self._lanes, positions.T.tolist(), strict=True):
            extras = []
            for row, position in enumerate(own):
                pictures, values = loader.load(position)
                extras.append(values)
                for side, picture in zip(loader.sides, pictures, strict=True):
                    draw = numbers[row][self._group_numbers[side.key]]
                    part = pixels.cropped(picture, side, cropping, draw)
                    if row == 0:
                        shape = (part.shape[2], *part.shape[:2]) if channels_first else part.shape
                        batch[side.key] = self._buffers[side.key].empty((len(own), *shape), side.dtype)
                    elif part.shape[:2] != batch[side.key].shape[1 + channels_first : 3 + channels_first]:
                        raise UsageError(f"The images in this batch have different sizes. {MIXED_SIZES}")
                    pixels.place(part, side, draw[2] > 0.5, batch[side.key][row], channels_first)
            for key, feature in subset.extras.items():
                batch[key] = self._column([values[key] for values in extras], feature)
        return batch

    def _column(self, values: list[Any], feature: str) -> Any:
        column = self._feed.dataset.columns[feature]
        if column.type == "other":
            return _stacked(values)
        return (
            [as_numpy(one, column) for one in values]
            if column.is_list
            else np.array(values, DTYPES.get(column.type, object))
        )


def _stacked(values: list[Any]) -> Any:
    if isinstance(values[0], dict):
        return {key: _stacked([one[key] for one in values]) for key in values[0]}
    is_uniform = all(
        isinstance(one, np.ndarray | np.generic | int | float) and np.shape(one) == np.shape(values[0])
        for one in values
    )
    return np.stack(values) if is_uniform else values
