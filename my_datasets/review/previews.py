"""Stored pictures as a browser shows them."""

import numpy as np
from PIL import Image

from my_datasets.example.columns import FieldType
from my_datasets.photos import decode, encode, jpeg, png, values

_QUALITIES = (85, 70, 55)


def media_type(data: bytes) -> str:
    return "image/jpeg" if data.startswith(jpeg.START) else "image/png"


def _thinned(data: bytes, least_side: int) -> np.ndarray:
    pixels = decode.to_array(data)
    step = max(min(pixels.shape[:2]) // least_side, 1)
    return pixels[::step, ::step]


def shown(data: bytes, field_type: FieldType, least_side: int) -> np.ndarray:
    """Returns RGB: a mask with a colour for each id, and measurements from their least to their greatest."""
    if field_type not in (FieldType.MASK, FieldType.VALUES):
        return decode.small_pixels(data, least_side)
    pixels = _thinned(data, least_side)
    if field_type is FieldType.MASK:
        return values.paint_ids(pixels[..., 0])
    levels = values.to_levels(pixels, values.full_range(pixels))
    return np.asarray(encode.as_picture(levels).convert("RGB"))


def _mask_overlay(data: bytes, side: int) -> bytes:
    """Id 0 is transparent."""
    ids = decode.to_array(data)[..., 0]
    in_a_palette = np.where(ids > 255, ids % 254 + 1, ids) if ids.dtype != np.uint8 else ids
    picture = Image.fromarray(in_a_palette.astype(np.uint8))
    picture.putpalette(values.paint_ids(np.arange(256)[np.newaxis]).tobytes())
    picture.thumbnail((side, side), Image.Resampling.NEAREST, reducing_gap=None)
    return encode.saved(picture, "PNG", transparency=0)


def reduced(data: bytes, field_type: FieldType, side: int, most_bytes: int) -> bytes:
    """No side is longer than `side`, and the metadata is gone. A photo loses quality to come near `most_bytes`."""
    if field_type is FieldType.MASK:
        return _mask_overlay(data, side)
    size = decode.header(data).size
    if data.startswith(jpeg.START) and max(size) <= side and len(data) <= most_bytes:
        return jpeg.without_metadata(data)

    picture = Image.fromarray(shown(data, field_type, max(side * min(size) // max(size), 1)))
    picture.thumbnail((side, side), Image.Resampling.BICUBIC)
    for quality in _QUALITIES:
        preview = encode.saved(picture, "JPEG", quality=quality, optimize=True)
        if len(preview) <= most_bytes:
            break
    return preview


def whole(data: bytes, field_type: FieldType) -> bytes:
    """Encodes the picture with every pixel. A photo is given as it is stored."""
    side = max(decode.header(data).size)
    if field_type is FieldType.MASK:
        return _mask_overlay(data, side)
    if field_type is not FieldType.VALUES and data.startswith((jpeg.START, png.START)):
        return data
    picture = Image.fromarray(shown(data, field_type, side))
    return encode.saved(picture, "PNG", compress_level=1)
