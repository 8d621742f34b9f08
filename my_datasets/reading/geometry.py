"""A picture's load size and its window, for arrays of numpy and tensors of TensorFlow alike."""

from dataclasses import dataclass
from enum import Enum
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from my_datasets.example.transform import FLIP, NO_TURN, Size, Transform, Window

MIXED_SIZES = "Use batch_size=1, a size, or a preprocess mode that crops."
DRAWS = 5  # Random numbers in [0, 1) for each example: top, left, flip, area and aspect.
NO_DRAW = 0.5 - 1e-9  # The middle crop, and no flip.
LEAST_AREA, MOST_ASPECT = 0.25, 4 / 3  # Of a resized crop.

Length = Any  # Whole numbers, in a float64 array or tensor.
Draws = Any  # Likewise, an array or a tensor for each of the random numbers.
Ops = ModuleType  # `numpy` or `tensorflow`.


class Scaling(Enum):
    SQUASH = "to the load size"
    COVER = "until it covers the load size"
    WITHIN = "until it just fits within the load size"
    WIDTH = "to the load size's width"
    ENLARGE = "only where it is smaller than the crop"
    ROUND = "to the nearest multiples of 4"
    NONE = "not at all"


class Moves(NamedTuple):
    """These are the moves of several pictures. Each list has an entry for each, and sizes are [width, height]."""

    stored: list[list[int]]
    frames: list[list[int]]  # The size in which the window was chosen.
    factors: list[float]  # The picture's own scale against that.
    loaded: list[list[int]]
    are_resized: list[bool]  # To their load size.
    windows: list[list[int]]  # Left, top, width and height.
    only_cut: list[bool]  # The window lies within the loaded picture, and keeps its size.
    are_flipped: list[bool]
    crop: Size | None

    def scaling(self, row: int) -> Transform:
        """Returns the transform of a stored picture to its load size."""
        stored = Size(*self.stored[row])
        loaded = Size(*self.loaded[row])
        return Transform(stored, Window(0, 0, *(stored if self.are_resized[row] else loaded)), loaded)

    def cropping(self, row: int) -> Transform:
        """Returns the transform of a loaded picture to what the batch holds."""
        frame = Size(*self.frames[row])
        turn = FLIP if self.are_flipped[row] else NO_TURN
        return Transform(frame, Window(*self.windows[row]), self.crop or frame, turn).times(self.factors[row])


@dataclass(frozen=True)
class Cropping:
    scaling: Scaling
    load: Size
    crop: Size | None = None
    least: int = 1  # No side is scaled below it.
    is_random: bool = False
    flips: bool = False
    zooms: bool = False  # A window of any size is taken from the picture as it is decoded, and resized to `crop`.
    takes_patches: bool = False  # The pictures of an example may have different scales, and keep them.

    @property
    def output_shape(self) -> tuple[int | None, int | None]:
        """Returns the height and the width of every picture in a batch, as far as they are known."""
        if self.crop or self.scaling is Scaling.SQUASH:
            size = self.crop or self.load
            return size.height, size.width
        return None, self.load.width if self.scaling is Scaling.WIDTH else None

    @property
    def used_draws(self) -> list[bool]:
        return [self.is_random, self.is_random, self.flips, self.zooms, self.zooms]

    @property
    def only_scales(self) -> bool:
        return not (self.crop or self.flips)

    @property
    def only_cuts(self) -> bool:
        """Says whether all pictures have one load size, and their windows keep its scale."""
        return self.scaling is Scaling.SQUASH and not self.zooms

    def loaded_size(self, ops: Ops, width: Length, height: Length) -> Size:
        zero = height * 0  # It makes a tensor of a constant.
        if self.scaling is Scaling.NONE:
            return Size(width, height)
        if self.zooms:
            shrink = _decoder_shrink(ops, ops.minimum(width / self.load.width, height / self.load.height))
            return Size(-ops.floor(-width / shrink), -ops.floor(-height / shrink))
        if self.scaling is Scaling.SQUASH:
            return Size(zero + self.load.width, zero + self.load.height)
        if self.scaling is Scaling.WIDTH:
            scaled_height = ops.floor(self.load.width * height / width)
            return Size(zero + self.load.width, ops.maximum(scaled_height, self.least))
        if self.scaling is Scaling.ROUND:
            return Size(ops.maximum(ops.round(width / 4), 1) * 4, ops.maximum(ops.round(height / 4), 1) * 4)

        assert self.crop
        if self.scaling is Scaling.ENLARGE:
            scale = ops.maximum(ops.maximum(self.crop.height / height, self.crop.width / width), 1)
        else:
            choose = ops.minimum if self.scaling is Scaling.WITHIN else ops.maximum
            scale = choose(self.load.height / height, self.load.width / width)
        return Size(ops.maximum(ops.round(width * scale), 1), ops.maximum(ops.round(height * scale), 1))

    def _zoomed(self, ops: Ops, loaded: Size, crop: Size, draws: Draws) -> Size:
        width, height = loaded
        if self.scaling is not Scaling.SQUASH:
            largest = ops.minimum(loaded.height / crop.height, loaded.width / crop.width)
            width = crop.width * largest
            height = crop.height * largest
        scale = (LEAST_AREA + (1 - LEAST_AREA) * draws[3]) ** 0.5
        stretch = MOST_ASPECT ** (draws[4] - 0.5)
        width = ops.minimum(ops.maximum(ops.round(width * scale * stretch), 1), loaded.width)
        height = ops.minimum(ops.maximum(ops.round(height * scale / stretch), 1), loaded.height)
        return Size(width, height)

    def window(self, ops: Ops, loaded: Size, draws: Draws) -> Window:
        """Returns the part that is taken from a loaded picture."""
        if self.crop is None:
            return Window(loaded.width * 0, loaded.height * 0, *loaded)
        width, height = self.crop
        if self.zooms:
            width, height = self._zoomed(ops, loaded, self.crop, draws)
        top = _start(ops, loaded.height - height, draws[0])
        left = _start(ops, loaded.width - width, draws[1])
        return Window(left, top, width, height)

    def cuts(self, draws: np.ndarray) -> Moves:
        """Returns what `moves` does for pictures that are at their load size already, where `only_cuts` holds."""
        count = len(draws)
        crop = self.crop or self.load
        room = self.load.height - crop.height + 1, self.load.width - crop.width + 1
        sizes = [list(self.load)] * count
        rows = draws.tolist()
        windows = [[int(left * room[1]), int(top * room[0]), *crop] for top, left, *_ in rows]
        flips = list(map(is_flipped, rows))
        return Moves(sizes, sizes, [1.0] * count, sizes, [False] * count, windows, [True] * count, flips, self.crop)

    def moves(self, stored: np.ndarray, scenes: np.ndarray, factors: np.ndarray, draws: np.ndarray) -> Moves:
        """Each array has a row for each picture. `scenes` are the sizes of what they lie on, at a factor of 1."""
        frame = self.loaded_size(np, *np.maximum(np.floor(scenes), 1).T)
        frames = np.array(frame).T
        loaded = np.maximum(np.round(frames * factors[:, None]), 1)
        # The smaller side of a pair was made without the last few pixels of the larger, which are cut off.
        spare = stored - loaded
        are_resized = ((spare < 0) | (spare >= factors[:, None])).any(axis=1)

        windows = np.empty((len(frames), 4), int)
        windows[:, 0], windows[:, 1], windows[:, 2], windows[:, 3] = self.window(np, frame, draws.T)
        sizes = windows[:, 2:]
        is_inside = (windows[:, :2] >= 0) & (windows[:, :2] + sizes <= frames)
        only_cut = (is_inside & (sizes == (self.crop or frames))).all(axis=1) & (factors == 1)
        return Moves(
            stored=stored.astype(int).tolist(),
            frames=frames.astype(int).tolist(),
            factors=factors.tolist(),
            loaded=loaded.astype(int).tolist(),
            are_resized=are_resized.tolist(),
            windows=windows.tolist(),
            only_cut=only_cut.tolist(),
            are_flipped=is_flipped(draws.T).tolist(),
            crop=self.crop,
        )


def _start(ops: Ops, room: Length, draw: Length) -> Length:
    """Returns where a window starts. Where it is the larger, the picture is placed in it."""
    return ops.floor(draw * (ops.maximum(room, 0) + 1)) - ops.floor(draw * (ops.maximum(-room, 0) + 1))


def _decoder_shrink(ops: Ops, ratio: Length) -> Length:
    """Returns the largest of 1, 2, 4 and 8 that is within the ratio."""
    return 2 ** sum(ops.minimum(ops.floor(ratio / step), 1) for step in (2, 4, 8))


def is_flipped(draws: Draws) -> Length:
    return draws[2] > 0.5
