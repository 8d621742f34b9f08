"""From encoded bytes to a row of a batch: a scaled JPEG decode and OpenCV, both of which release the GIL."""

import functools
import math
from collections.abc import Sequence

import cv2
import numpy as np

from my_datasets.options import VALUES
from my_datasets.photos import decode as decoding
from my_datasets.photos import encode, jpeg, values
from my_datasets.photos.geometry import nearest_indexes
from my_datasets.reading.cropping import PYTHON, Cropping, Side


def resize(image: np.ndarray, height: int, width: int, nearest: bool) -> np.ndarray:
    """Close to Pillow's bicubic, in a fifth of its time."""
    if image.shape[:2] == (height, width):
        return image
    if nearest:
        return image[nearest_indexes(image.shape[0], height)][:, nearest_indexes(image.shape[1], width)]
    down, across = image.shape[0] / height, image.shape[1] / width
    if max(down, across) > 3:
        image = cv2.resize(
            image, (min(image.shape[1], 2 * width), min(image.shape[0], 2 * height)), interpolation=cv2.INTER_AREA
        )
        down, across = image.shape[0] / height, image.shape[1] / width
    if max(down, across) > 1.25:
        # OpenCV's cubic filter does not widen when shrinking, as Pillow's does; this blur makes up the difference.
        sigma_x, sigma_y = (0.42 * max(scale * scale - 1, 0.01) ** 0.5 for scale in (across, down))
        taps = [1 if scale <= 1.25 else 3 if scale < 2.3 else 5 for scale in (across, down)]
        image = cv2.GaussianBlur(image, taps, sigmaX=sigma_x, sigmaY=sigma_y)
    return cv2.resize(image, (width, height), interpolation=cv2.INTER_CUBIC).reshape(height, width, -1)


def decode(data: bytes, channels: int | None, least: tuple[int, int] | None = None) -> np.ndarray:
    """Height x width x channels. A JPEG is decoded no larger than it need be to cover `least`."""
    if data.startswith(b"\xff\xd8") and channels in (1, 3):
        height, width = least or jpeg.size_of(data)
        return jpeg.decode_covering(data, "RGB" if channels == 3 else "GRAY", height, width)
    picture = decoding.to_array(data)
    if picture.shape[2] == 1 and channels == 3:
        return picture.repeat(3, axis=2)
    if picture.shape[2] == (channels or picture.shape[2]):
        return picture
    return np.atleast_3d(
        np.array(encode.as_picture(picture).convert({1: "L", 2: "LA", 3: "RGB"}.get(channels or 0, "RGBA")))
    )


def loaded_size(data: bytes, cropping: Cropping) -> tuple[int, int]:
    if cropping.scaling == "squash":
        return cropping.load
    height, width = jpeg.size_of(data) if data.startswith(b"\xff\xd8") else decoding.header(data).size[::-1]
    return cropping.loaded_size(PYTHON, height, width)


def load(data: bytes, side: Side, size: tuple[int, int]) -> np.ndarray:
    return resize(decode(data, side.channels, None if side.nearest else size), *size, side.nearest)


def cropped(image: np.ndarray, side: Side, cropping: Cropping, draws: Sequence[float]) -> np.ndarray:
    if cropping.crop is None:
        return image
    top, left, height, width = cropping.window(PYTHON, image.shape[0], image.shape[1], draws)
    part = image[top : top + height, left : left + width]
    return resize(part, *cropping.crop, side.nearest) if cropping.zooms else part


@functools.cache
def _weights(ends: values.Range) -> tuple[float, float]:
    # In float32 the whole scale would take white to 1.0000001; a power of two and a remainder take it to 1.
    scale = (ends[1] - ends[0]) / 255
    coarse = 2.0 ** math.floor(math.log2(scale))
    return coarse, scale - coarse


def place(image: np.ndarray, side: Side, flip: bool, row: np.ndarray, channels_first: bool) -> None:
    """Writes a picture into its row of a batch, in the dtype and the units that the user gets."""
    if side.column.is_exact:
        image = image[:, ::-1] if flip else image
        image = values.from_levels(image, side.column.value_range) if side.column.picture == VALUES else image
        row[...] = image.transpose(2, 0, 1) if channels_first else image
        return
    if channels_first:  # As one tall grey picture.
        planes = row if side.ends is None and not flip else np.empty(row.shape, np.uint8)
        cv2.split(image, list(planes))
        image, row = planes.reshape(-1, row.shape[2]), row.reshape(-1, row.shape[2])
    if side.ends is not None:  # One vectorised pass, straight into the batch.
        image, (coarse, fine) = cv2.flip(image, 1) if flip else image, _weights(side.ends)
        cv2.addWeighted(image, coarse, image, fine, side.ends[0], row, cv2.CV_32F)
    elif flip:
        cv2.flip(image, 1, row)
    elif not channels_first:
        row[...] = image
