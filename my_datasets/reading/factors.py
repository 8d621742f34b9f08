"""Pairs of two scales, such as a low and a high resolution of one scene."""

import math
from collections.abc import Sequence

import numpy as np

from my_datasets.errors import warn
from my_datasets.example.columns import FieldType
from my_datasets.example.transform import Size
from my_datasets.photos.alignment import same_aspect
from my_datasets.reading import pixels
from my_datasets.reading.examples import ExampleReader
from my_datasets.reading.opened import Opened

_SAMPLED = 8
_SAME_SCALE = 0.05


def _factor(size: Size, smallest: Size) -> float:
    """Returns the factor, as a whole number where the smaller picture's sides were rounded."""
    whole = round(size.width / smallest.width)
    if all(abs(side - whole * small) < max(whole, 1) for side, small in zip(size, smallest, strict=True)):
        return whole
    return size.width / smallest.width if same_aspect(size, smallest) else math.nan


def factors_of(dataset: Opened, rows: np.ndarray, keys: Sequence[str]) -> dict[str, float]:
    """Finds the pictures that are larger than the smallest of their example, by one factor throughout."""
    columns = {key: dataset.columns[key] for key in keys if dataset.columns[key].is_top_level_image}
    if dataset.records is None or len(columns) < 2:
        return {}
    reader = ExampleReader(dataset.records, columns)
    found: dict[str, list[float]] = {key: [] for key in columns}
    for row in rows[:_SAMPLED].tolist():
        sizes = {key: pixels.size_of(data) for key, data in reader.values(row).items()}
        for key, size in sizes.items():
            found[key].append(_factor(size, min(sizes.values())))
    steady = {key: own[0] for key, own in found.items() if np.ptp(own) < _SAME_SCALE * own[0]}
    return {key: factor for key, factor in steady.items() if factor > 1 + _SAME_SCALE}


def warn_of_a_lost_factor(dataset: Opened, rows: np.ndarray, keys: Sequence[str]) -> None:
    """A mask or a depth map of another size is expected to be resized."""
    photos = [key for key in keys if dataset.columns[key].type is FieldType.PHOTO]
    for key, factor in factors_of(dataset, rows, photos).items():
        warn(
            f"'{key}' of {dataset.name} has {factor:.3g} times the scale of its partner, and that factor is lost when "
            'both are resized to one size. To keep it, use batches(..., fit="patch").'
        )
