"""Turning, halving and resizing."""

import math

from PIL import Image

from my_datasets.photos.limits import MAX_STORED_PIXELS, MAX_STORED_SIDE, BadPhoto
from my_datasets.spec import Options

Size = tuple[int, int]

_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


def upright(picture: Image.Image, orientation: int) -> Image.Image:
    return picture.transpose(_UPRIGHT[orientation]) if orientation in _UPRIGHT else picture


def take_half(picture: Image.Image, side: str) -> Image.Image:
    width, height = picture.size
    if width < 2:
        raise BadPhoto("too narrow to hold two pictures side by side")
    return picture.crop((0, 0, width // 2, height) if side == "a" else (width // 2, 0, width, height))


def stored_size(width: int, height: int, options: Options) -> Size:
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


def resize(picture: Image.Image, extent: tuple[float, float], size: Size, crop: bool, nearest: bool) -> Image.Image:
    """`extent` is how much of the picture is real: a scaled decode rounds its last row and column up."""
    width, height = extent
    left, top = (max(width - height, 0) / 2, max(height - width, 0) / 2) if crop else (0, 0)
    method = Image.Resampling.NEAREST if nearest else Image.Resampling.BICUBIC
    return picture.resize(size, method, box=(left, top, width - left, height - top))
