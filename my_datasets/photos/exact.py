"""Masks and measurements, whose values are kept."""

import numpy as np

from my_datasets.options import MASK, Options
from my_datasets.photos import decode, encode, formats, geometry, png, remarks, values
from my_datasets.photos.geometry import Fit, Frame
from my_datasets.photos.limits import BadPhoto
from my_datasets.spec import Column

_PLAIN_PNGS = {(0, 1), (2, 3)}  # Colour types, each with its channels.


def read(content: decode.Content, picture_type: str, half: str | None = None) -> np.ndarray:
    """The values in one channel, or in three where they are measurements that differ by channel."""
    pixels = decode.to_array(content, indexes=True)
    if half:
        upright = geometry.upright_array(pixels, decode.header(content).orientation)
        pixels = upright[:, slice(*geometry.half_columns(upright.shape[1], half))]
    if pixels.shape[2] in (2, 4) and (pixels[..., -1] == pixels[0, 0, -1]).all():
        pixels = pixels[..., :-1]
    if pixels.shape[2] == 3 and np.array_equal(pixels, pixels[..., [0, 0, 0]], equal_nan=True):
        pixels = pixels[..., :1]
    if picture_type == MASK:
        _require_ids(pixels)
    elif pixels.shape[2] not in (1, 3):
        raise BadPhoto(f"unsupported: values in {pixels.shape[2]} channels; save them as pictures of 1 or 3")
    return pixels


def _require_ids(pixels: np.ndarray) -> None:
    if pixels.shape[2] != 1:
        raise BadPhoto(
            "a colour-coded mask, whose colours are no class ids; map each colour to an id and save that in one "
            "channel or as palette indexes, or keep the colours exact with --lossless (--lossless-side for a pair)"
        )
    if pixels.dtype != np.uint8 and not np.array_equal(pixels, np.nan_to_num(pixels).clip(0, 65535).round()):
        raise BadPhoto(
            f"its values, {pixels.min():g} to {pixels.max():g}, are not all whole numbers from 0 to 65535; "
            "renumber the ids, or use the type values for measurements"
        )


def prepare(content: decode.Content, options: Options, column: Column, frame: Frame) -> tuple[bytes, list[str]]:
    """The PNG to store, and what was done."""
    own = decode.header(content).orientation
    pixels, changes = read(content, column.picture, frame.half), []
    orientation = 1 if frame.half else frame.turn(own)
    fit = Fit.of((pixels.shape[1], pixels.shape[0]), orientation, options, column.shape, frame.aspect)
    if column.value_range:
        changes += _scaling_remarks(pixels, column.value_range)
        pixels = values.to_levels(pixels, column.value_range, np.uint16)
    elif not np.array_equal(pixels, stored := np.nan_to_num(pixels).astype(column.dtype)):
        raise BadPhoto(f"its values, {pixels.min():g} to {pixels.max():g}, do not fit the feature's {column.dtype}")
    else:
        pixels = stored
    channels = column.shape[2] or pixels.shape[2]
    if pixels.shape[2] not in (1, channels):
        raise BadPhoto(f"it has {pixels.shape[2]} channels, and the feature has {channels}")
    if frame.half:
        changes.append("cut into sides A and B")
    if fit.changes:
        pixels = fit.resize_array(pixels)
        changes.append(f"resized from {fit.size[0]}x{fit.size[1]} by nearest neighbour")
    if orientation > 1:
        changes.append(f"turned upright (orientation {orientation})")
    if isinstance(content, bytes):
        if not (changes or own > 1 or options.strip_exif) and _is_stored_form(content, pixels.itemsize, channels):
            return content, []
        if formats.identify(content).name in ("JPEG", "HEIC", "AVIF") and column.picture == MASK:
            changes.append(remarks.LOSSY_IDS)
    pixels = np.broadcast_to(geometry.upright_array(pixels, orientation), (*_sides(fit, orientation), channels))
    what = "ids" if column.picture == MASK else "values"
    return encode.array_to_png(np.ascontiguousarray(pixels)), [f"{what} stored as {column.dtype} PNG", *changes]


def _sides(fit: Fit, orientation: int) -> tuple[int, int]:
    width, height = geometry.turned(fit.target, orientation)
    return height, width


def _scaling_remarks(pixels: np.ndarray, value_range: values.Range) -> list[str]:
    finite = pixels[np.isfinite(pixels)]
    found = [f"scaled from the range {value_range[0]:g} to {value_range[1]:g}"]
    if finite.size < pixels.size:
        found.append(remarks.NOT_FINITE)
    if finite.size and (finite.min() < value_range[0] or finite.max() > value_range[1]):
        found.append(remarks.CLIPPED)
    return found


def _is_stored_form(data: bytes, itemsize: int, channels: int) -> bool:
    if formats.identify(data).name != "PNG" or b"acTL" in data or b"tRNS" in data:
        return False
    return png.bit_depth(data) == 8 * itemsize and (data[25], channels) in _PLAIN_PNGS and png.is_sound(data)
