"""Masks and measurements are stored with their exact values."""

from collections.abc import Sequence
from typing import cast

import numpy as np

from my_datasets.arguments import Range
from my_datasets.example.columns import FieldType, MaskColumn, PictureColumn, ValuesColumn
from my_datasets.example.fields import Content, Picture
from my_datasets.example.remarks import Event, Remark
from my_datasets.example.resample import moved_array
from my_datasets.example.transform import NO_TURN, Transform
from my_datasets.options import Options
from my_datasets.photos import decode, encode, formats, geometry, mask_classes, png, values
from my_datasets.photos.convert import Prepared
from my_datasets.photos.limits import BadPhoto

_PLAIN_PNGS = {(0, 1), (2, 3)}  # Colour types, each with its channels.


def read(content: Content, field_type: FieldType, cuts: Sequence[Transform] = ()) -> np.ndarray:
    """Returns the values in one channel, or in three where they are measurements that differ by channel."""
    pixels = decode.to_array(content, indexes=True)
    for cut in cuts:
        pixels = moved_array(pixels, cut, nearest=True)

    has_even_alpha = pixels.shape[2] in (2, 4) and (pixels[..., -1] == pixels[0, 0, -1]).all()
    if has_even_alpha:
        pixels = pixels[..., :-1]
    is_grey = pixels.shape[2] == 3 and np.array_equal(pixels, pixels[..., [0, 0, 0]], equal_nan=True)
    if is_grey:
        pixels = pixels[..., :1]

    if field_type is FieldType.MASK:
        _require_ids(pixels)
    elif pixels.shape[2] not in (1, 3):
        raise BadPhoto(f"unsupported: values in {pixels.shape[2]} channels; save them as pictures of 1 or 3")
    return pixels


def _require_ids(pixels: np.ndarray) -> None:
    if pixels.shape[2] != 1:
        raise BadPhoto(
            "a colour-coded mask, whose colours are no class ids; map each colour to an id with --mask-classes, "
            "or keep the colours exact with --lossless (--lossless-side for a pair)"
        )
    if pixels.dtype != np.uint8 and not np.array_equal(pixels, np.nan_to_num(pixels).clip(0.0, 65535.0).round()):
        raise BadPhoto(
            f"its values, {pixels.min():g} to {pixels.max():g}, are not all whole numbers from 0 to 65535; "
            "renumber the ids, or use the type values for measurements"
        )


def to_stored(picture: Picture, orientation: int, options: Options, column: PictureColumn) -> Prepared:
    """Returns the PNG to store, and what was done."""
    if column.dtype == "float32":
        return _floats_to_stored(picture)
    content = picture.content
    *cuts, fit = picture.transforms
    is_mapped = isinstance(column, MaskColumn) and bool(column.mask_values)
    if isinstance(column, MaskColumn) and is_mapped:
        pixels, remarks = _mapped(content, cuts, column)
    else:
        pixels, remarks = _as_levels(read(content, column.type, cuts), column)
    channels = column.shape[2] or pixels.shape[2]
    if pixels.shape[2] not in (1, channels):
        raise BadPhoto(f"it has {pixels.shape[2]} channels, and the feature has {channels}")

    remarks += geometry.remarks_on(picture.transforms, orientation, Event.RESIZED_BY_NEAREST)
    if isinstance(content, bytes):
        if not remarks and _is_stored_form(content, pixels.itemsize, channels):
            return Prepared.kept(content, png.without_metadata(content) if options.strip_exif else content)
        is_lossy = formats.identify(content).name in ("JPEG", "HEIC", "AVIF")
        if column.type is FieldType.MASK and is_lossy and not is_mapped and pixels.any():
            raise BadPhoto(
                "a lossy format has blurred this mask's ids; give its levels with --mask-classes, or use PNG"
            )

    pixels = moved_array(pixels, fit, picture.nearest, picture.padding)
    pixels = np.broadcast_to(pixels, (*pixels.shape[:2], channels))
    what = "ids" if column.type is FieldType.MASK else "values"
    stored_as = Event.STORED_AS.remark(what, f"{column.dtype} PNG")
    return Prepared(encode.array_to_png(np.ascontiguousarray(pixels)), [stored_as, *remarks])


def _mapped(content: Content, cuts: Sequence[Transform], column: MaskColumn) -> tuple[np.ndarray, list[Remark]]:
    ids, inexact = mask_classes.to_ids(content, column.mask_values, cuts)
    remarks = [Event.MAPPED.remark()]
    if inexact:
        remarks.append(Event.NEAREST_CLASS.remark(inexact))
    return ids.astype(column.dtype), remarks


def _floats_to_stored(picture: Picture) -> Prepared:
    """TFDS has encoded it already, with the four bytes of each float as the four channels of a PNG."""
    remarks = geometry.remarks_on(picture.transforms, NO_TURN, Event.RESIZED_BY_NEAREST)
    if not remarks:
        return Prepared(cast(bytes, picture.content), [], is_kept=True)
    pixels = picture.moved(decode.to_array(picture.content))
    return Prepared(encode.array_to_png(np.ascontiguousarray(pixels)), remarks)


def _as_levels(pixels: np.ndarray, column: PictureColumn) -> tuple[np.ndarray, list[Remark]]:
    has_holes = isinstance(column, ValuesColumn) and column.has_holes
    if not has_holes and not np.isfinite(pixels).all():
        raise BadPhoto("it holds NaN or infinite values, which the feature cannot; declare it with dtype=np.float32")
    if column.value_range:
        levels = values.to_levels(pixels, column.value_range, np.uint16)
        if has_holes:
            levels = np.where(np.isfinite(pixels), np.maximum(levels, 1), 0).astype(np.uint16)
        return levels, _scaling_remarks(pixels, column.value_range)
    levels = np.nan_to_num(pixels).astype(column.dtype)
    if not np.array_equal(pixels, levels):
        raise BadPhoto(f"its values, {pixels.min():g} to {pixels.max():g}, do not fit the feature's {column.dtype}")
    return levels, []


def _scaling_remarks(pixels: np.ndarray, value_range: Range) -> list[Remark]:
    low, high = value_range
    finite = pixels[np.isfinite(pixels)]
    remarks = [Event.SCALED.remark(low, high)]
    if finite.size < pixels.size:
        remarks.append(Event.NOT_FINITE.remark())
    if finite.size and (finite.min() < low or finite.max() > high):
        remarks.append(Event.CLIPPED.remark())
    return remarks


def _is_stored_form(data: bytes, itemsize: int, channels: int) -> bool:
    if formats.identify(data).name != "PNG" or b"acTL" in data or b"tRNS" in data:
        return False
    is_plain = png.bit_depth(data) == 8 * itemsize and (png.colour_type(data), channels) in _PLAIN_PNGS
    return is_plain and png.is_sound(data)
