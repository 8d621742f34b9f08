"""The size that a picture is loaded at and the part that is taken, in plain Python and in TensorFlow alike."""

import math
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any, NamedTuple

from my_datasets.options import MASK, VALUES
from my_datasets.photos.values import Range
from my_datasets.spec import LOSSLESS, Column

MIXED_SIZES = "Use batch_size=1, or a preprocess mode that crops."
DRAWS = 5  # Random numbers in [0, 1) for each example: top, left, flip, area and aspect.
NO_DRAW = 0.5 - 1e-9  # The middle crop, and no flip.
LEAST_AREA, MOST_ASPECT = 0.25, 4 / 3  # Of a resized crop.

PYTHON = SimpleNamespace(floor=math.floor, round=round, maximum=max, minimum=min)


class Side(NamedTuple):
    """One picture of a step, and how it is given."""

    key: str  # In the batch.
    feature: str  # In the dataset.
    column: Column
    channels: int
    nearest: bool
    ends: Range | None  # The floats for a photo's black and white, or None for uint8.

    @classmethod
    def of(
        cls, key: str, feature: str, column: Column, channels: int | None, nearest: bool | None, ends: Range | None
    ) -> "Side":
        stored = column.shape[2] or 3
        if nearest is None or column.picture == MASK:  # Blending would make up ids.
            nearest = column.picture in (LOSSLESS, MASK, VALUES)
        return cls(key, feature, column, stored if column.is_exact else channels or stored, nearest, ends)

    @property
    def dtype(self) -> str:
        if self.column.picture == MASK:
            return "int32"
        return "float32" if self.ends or self.column.picture == VALUES else "uint8"


# Pictures that share a size, a crop and a flip.
Group = tuple[Side, ...]


@dataclass(frozen=True)
class Cropping:
    """`ops` is `PYTHON` or `tensorflow`, where sizes are whole numbers held as float64."""

    scaling: str  # squash, cover, width, enlarge or round
    load: tuple[int, int] = (0, 0)
    crop: tuple[int, int] | None = None
    least: int = 1  # No side is scaled below it.
    is_random: bool = False
    flips: bool = False
    zooms: bool = False  # A part of any size is taken, and resized to `crop`.

    @property
    def output_size(self) -> tuple[int | None, int | None]:
        if self.crop or self.scaling == "squash":
            return self.crop or self.load
        return None, self.load[1] if self.scaling == "width" else None

    @property
    def used_draws(self) -> list[bool]:
        return [self.is_random, self.is_random, self.flips, self.zooms, self.zooms]

    def loaded_size(self, ops: Any, height: Any, width: Any) -> tuple[Any, Any]:
        if self.scaling == "squash":
            return height * 0 + self.load[0], width * 0 + self.load[1]
        if self.scaling == "width":
            return ops.maximum(ops.floor(self.load[1] * height / width), self.least), width * 0 + self.load[1]
        if self.scaling == "round":
            return ops.maximum(ops.round(height / 4), 1) * 4, ops.maximum(ops.round(width / 4), 1) * 4
        assert self.crop
        covered = self.crop if self.scaling == "enlarge" else self.load
        scale = ops.maximum(covered[0] / height, covered[1] / width)
        scale = ops.maximum(scale, 1) if self.scaling == "enlarge" else scale
        return ops.round(height * scale), ops.round(width * scale)

    def window(self, ops: Any, height: Any, width: Any, draws: Any) -> tuple[Any, Any, Any, Any]:
        """The top, left, height and width of the part that is taken from a loaded picture."""
        assert self.crop
        rows, columns = self.crop
        if self.zooms:
            largest = ops.minimum(height / rows, width / columns)
            scale, stretch = (
                largest * (LEAST_AREA + (1 - LEAST_AREA) * draws[3]) ** 0.5,
                MOST_ASPECT ** (draws[4] - 0.5),
            )
            rows = ops.minimum(ops.maximum(ops.round(rows * scale / stretch), 1), height)
            columns = ops.minimum(ops.maximum(ops.round(columns * scale * stretch), 1), width)
        return ops.floor(draws[0] * (height - rows + 1)), ops.floor(draws[1] * (width - columns + 1)), rows, columns
