"""Turning, halving and resizing, the same for every picture of an example."""

import math
from typing import NamedTuple

import numpy as np
from PIL import Image

from my_datasets.options import Options
from my_datasets.photos.limits import MAX_STORED_PIXELS, MAX_STORED_SIDE, BadPhoto

Size = tuple[int, int]  # Width and height.

_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


class Frame(NamedTuple):
    """What an example decides for one of its pictures."""

    orientation: int | None = None  # How to turn it. None: by its own tag.
    half: str | None = None  # Side "a" or "b" of a side-by-side picture.
    aspect: float | None = None  # Of the example's first picture once turned, whose crop this one shares.

    def turn(self, own: int) -> int:
        return own if self.orientation is None else self.orientation


def turned(size: Size, orientation: int) -> Size:
    return (size[1], size[0]) if orientation > 4 else size


def upright(picture: Image.Image, orientation: int) -> Image.Image:
    return picture.transpose(_UPRIGHT[orientation]) if orientation in _UPRIGHT else picture


def upright_array(pixels: np.ndarray, orientation: int) -> np.ndarray:
    pixels = pixels.swapaxes(0, 1) if orientation > 4 else pixels
    return pixels[:: -1 if orientation in (3, 4, 7, 8) else 1, :: -1 if orientation in (2, 3, 6, 7) else 1]


def half_columns(width: int, side: str) -> tuple[int, int]:
    if width < 2:
        raise BadPhoto("too narrow to hold two pictures side by side")
    return (0, width // 2) if side == "a" else (width // 2, width)


def stored_size(width: int, height: int, options: Options, shape: tuple[int | None, ...] = ()) -> Size:
    """`shape` is that of the feature, which may fix either side."""
    fixed_height, fixed_width = shape[:2] or (None, None)
    if fixed_height or fixed_width:
        return (
            fixed_width or max(1, round(width * (fixed_height or 0) / height)),
            fixed_height or max(1, round(height * (fixed_width or 0) / width)),
        )
    if options.size and options.fit != "shorter":
        return options.size, options.size
    scale = min(
        options.size / min(width, height) if options.size else 1,
        math.sqrt(MAX_STORED_PIXELS / (width * height)),
        MAX_STORED_SIDE / max(width, height),
    )
    if scale >= 1:
        return width, height
    return max(1, round(width * scale)), max(1, round(height * scale))


class Fit(NamedTuple):
    """From a picture's stored pixels to what is kept of them. Both are as they lie before the turn."""

    size: Size
    target: Size
    cropped_as: float | None  # The aspect whose middle is taken, or None to keep the whole picture.

    @classmethod
    def of(
        cls, size: Size, orientation: int, options: Options, shape: tuple[int | None, ...], aspect: float | None
    ) -> "Fit":
        target = turned(stored_size(*turned(size, orientation), options, shape), orientation)
        if options.fit != "crop":
            return cls(size, target, None)
        if aspect is None:
            return cls(size, target, size[0] / size[1])
        return cls(size, target, 1 / aspect if orientation > 4 else aspect)

    @property
    def changes(self) -> bool:
        return self.target != self.size or (self.cropped_as is not None and any(self.margins(*self.size)))

    def margins(self, width: float, height: float) -> tuple[float, float]:
        """What the crop takes off the left and the top of a picture of this extent."""
        if self.cropped_as is None:
            return 0, 0
        if self.target[0] == self.target[1] and self.cropped_as == self.size[0] / self.size[1]:
            return max(width - height, 0) / 2, max(height - width, 0) / 2
        kept = self.target[0] / self.target[1] / self.cropped_as
        return width * max(1 - kept, 0) / 2, height * max(1 - 1 / kept, 0) / 2

    def resize(self, picture: Image.Image, shrink: int, nearest: bool) -> Image.Image:
        """`shrink` is that of a scaled decode, which rounds its last row and column up."""
        width, height = self.size[0] / shrink, self.size[1] / shrink
        left, top = self.margins(width, height)
        method = Image.Resampling.NEAREST if nearest else Image.Resampling.BICUBIC
        return picture.resize(self.target, method, box=(left, top, width - left, height - top))

    def resize_array(self, pixels: np.ndarray) -> np.ndarray:
        columns, rows = map(nearest_indexes, self.size, self.target, self.margins(*self.size))
        return pixels[rows][:, columns]


def nearest_indexes(old: int, new: int, margin: float = 0) -> np.ndarray:
    return (margin + (np.arange(new) + 0.5) * ((old - 2 * margin) / new)).astype(int)
