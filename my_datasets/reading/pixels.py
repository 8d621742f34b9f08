"""Encoded bytes become a row of a batch through a scaled JPEG decode and OpenCV, which both release the GIL."""

import dataclasses
import functools
import math
from collections.abc import Sequence

import cv2
import numpy as np

from my_datasets.arguments import Range
from my_datasets.example.columns import FieldType, PictureColumn, ValuesColumn
from my_datasets.example.fields import Content, Picture
from my_datasets.example.resample import moved_array, resized
from my_datasets.example.transform import Size, Transform
from my_datasets.photos import decode as decoding
from my_datasets.photos import encode, jpeg, values
from my_datasets.reading.forms import Normalization, PictureForm

_FILTER_REACH = 5  # How many pixels away a resize may look.
_MODES = {1: "L", 2: "LA", 3: "RGB", 4: "RGBA"}


def size_of(data: bytes) -> Size:
    return jpeg.size_of(data) if data.startswith(jpeg.START) else decoding.header(data).size


def sizes_of(pictures: Sequence[bytes]) -> list[Size]:
    """Small pictures mostly share their header, which is then read once."""
    first = pictures[0]
    size = size_of(first)
    start = jpeg.start_with_size(first) if first.startswith(jpeg.START) else first
    return [size if data.startswith(start) else size_of(data) for data in pictures]


def decode(data: bytes, channels: int | None, least: Size | None = None, share: float = 1) -> np.ndarray:
    """Decodes to height x width x channels. A JPEG is decoded no larger than it need be to cover `least`.

    Only the top `share` of its rows is wanted.
    """
    if data.startswith(jpeg.START) and channels in (1, 3):
        return jpeg.decode_covering(data, "RGB" if channels == 3 else "GRAY", least, share)
    pixels = decoding.to_array(data)
    if channels is None or channels == pixels.shape[2]:
        return pixels
    if (pixels.shape[2], channels) == (1, 3):
        return pixels.repeat(3, axis=2)
    return np.atleast_3d(np.array(encode.as_picture(pixels).convert(_MODES[channels])))


def loaded(data: Content, form: PictureForm, scaling: Transform, rows: float = math.inf) -> np.ndarray:
    """Returns a stored picture at its load size. Only so many `rows` from the top are sure to be filled in."""
    assert isinstance(data, bytes)
    if form.nearest:
        return moved_array(decode(data, form.channels), scaling, nearest=True)
    share = min(rows / scaling.size.height + _FILTER_REACH / min(scaling.size.height, scaling.source.height), 1)
    pixels = decode(data, form.channels, scaling.size, share)
    return moved_array(pixels, scaling, nearest=False) if scaling.crops else resized(pixels, scaling.size)


def rendered(picture: Picture, form: PictureForm) -> np.ndarray:
    """Moves a picture by the transforms that it has followed. The first of an encoded one is its scaling."""
    if isinstance(picture.content, np.ndarray):
        return picture.moved(picture.content)
    scaling, *others = picture.transforms
    return dataclasses.replace(picture, transforms=tuple(others)).moved(loaded(picture.content, form, scaling))


def in_units(pixels: np.ndarray, column: PictureColumn) -> np.ndarray:
    """Ids as int32, and measurements as float32 in their own units. A photo stays as it is."""
    if column.dtype == "float32":
        return np.ascontiguousarray(pixels).view(np.float32)
    if isinstance(column, ValuesColumn):
        return values.from_levels(pixels, column)
    return pixels.astype(np.int32) if column.type is FieldType.MASK else pixels


@functools.cache
def _weights(ends: Range) -> tuple[float, float]:
    # In float32 the whole scale would take white to 1.0000001; a power of two and a remainder take it to 1.
    scale = (ends[1] - ends[0]) / 255
    coarse = 2.0 ** math.floor(math.log2(scale))
    return coarse, scale - coarse


@functools.cache
def _normalized_levels(normalization: Normalization, channels: int) -> np.ndarray:
    """Levels x 1 x channels."""
    levels = np.arange(256).reshape(256, 1, 1).repeat(channels, axis=2) / 255
    return np.asarray((levels - normalization.mean) / normalization.std, np.float32)


def _place_normalized(pixels: np.ndarray, normalization: Normalization, row: np.ndarray, channels_first: bool) -> None:
    table = _normalized_levels(normalization, len(row) if channels_first else row.shape[2])
    if not channels_first:
        cv2.LUT(pixels, table, row)
        return
    for channel, plane in enumerate(cv2.split(pixels)):
        black, white = table[[0, -1], 0, channel].tolist()
        cv2.addWeighted(plane, (white - black) / 255, plane, 0, black, row[channel], cv2.CV_32F)


def place(pixels: np.ndarray, form: PictureForm, row: np.ndarray, channels_first: bool) -> None:
    """Writes a picture into its row of a batch, in the dtype that the user gets."""
    if form.column.is_exact:
        row[...] = pixels.transpose(2, 0, 1) if channels_first else pixels
        return

    # A flipped picture is a view with a negative stride, which numpy copies ten times slower than OpenCV flips.
    is_flipped = pixels.strides[1] < 0
    if is_flipped:
        pixels = pixels[:, ::-1]
    if form.normalization:
        _place_normalized(cv2.flip(pixels, 1) if is_flipped else pixels, form.normalization, row, channels_first)
        return
    if channels_first:  # As one tall grey picture.
        planes = row if form.ends is None and not is_flipped else np.empty(row.shape, np.uint8)
        cv2.split(pixels, list(planes))
        pixels = planes.reshape(-1, row.shape[2])
        row = row.reshape(-1, row.shape[2])

    if form.ends is not None:  # One vectorised pass, straight into the batch.
        if is_flipped:
            pixels = cv2.flip(pixels, 1)
        coarse, fine = _weights(form.ends)
        cv2.addWeighted(pixels, coarse, pixels, fine, form.ends[0], row, cv2.CV_32F)
    elif is_flipped:
        cv2.flip(pixels, 1, row)
    elif not channels_first:
        row[...] = pixels
