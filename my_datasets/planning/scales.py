"""One depth and one scale for all the pictures of a column."""

import dataclasses
import functools
import math
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from my_datasets.errors import UsageError
from my_datasets.options import MASK, VALUES, Options
from my_datasets.photos import decode, exact, memory, values
from my_datasets.photos.limits import BadPhoto
from my_datasets.planning.items import Item, Mapper
from my_datasets.planning.schema import Schema, Slot
from my_datasets.spec import LOSSLESS, Column

_AT_MOST_8_BITS = ("jpg", "jpeg", "jpe", "jfif", "webp", "gif", "bmp", "heic", "heif", "avif")


class _Extent(NamedTuple):
    low: float = math.inf
    high: float = -math.inf
    is_whole: bool = True
    channels: int = 1

    def joined(self, other: "_Extent") -> "_Extent":
        is_whole, channels = self.is_whole and other.is_whole, max(self.channels, other.channels)
        return _Extent(min(self.low, other.low), max(self.high, other.high), is_whole, channels)


def _needs_a_look(slot: Slot, column: Column, options: Options) -> bool:
    if column.is_exact:
        return True
    if not slot.entry.path or slot.entry.suffix in _AT_MOST_8_BITS:
        return False
    # Without a range, 16 bits run from 0 to 65535, and only TIFF holds floats.
    return bool(options.photo_range) or (slot.entry.suffix in ("tif", "tiff") and column.picture != LOSSLESS)


def _extent(slot: Slot, column: Column, options: Options) -> _Extent | None:
    content = slot.entry.read()
    header = decode.header(content)
    if not header.is_deep and column.picture != VALUES:
        return None
    with memory.reserved(header.width * header.height * 48):
        pixels = exact.read(content, column.picture, slot.half) if column.is_exact else decode.to_array(content)
        if pixels.dtype == np.uint16 and not (column.is_exact or options.photo_range):
            return None
        finite = pixels[np.isfinite(pixels)]
        ends = (float(finite.min()), float(finite.max())) if finite.size else (math.inf, -math.inf)
    return _Extent(*ends, pixels.dtype.kind != "f", pixels.shape[2])


def _measure(item: Item, schema: Schema) -> list[tuple[str, _Extent]]:
    found, options = [], schema.rules.options
    for slot in schema.slots(item):
        column = schema.columns[slot.key]
        try:
            if _needs_a_look(slot, column, options) and (extent := _extent(slot, column, options)):
                found.append((slot.key, extent))
        except BadPhoto:
            continue  # It fails again when it is checked, and is reported then.
    return found


def _scaled(key: str, column: Column, extent: _Extent, options: Options) -> tuple[Column, str]:
    low, high = (extent.low, extent.high) if extent.low <= extent.high else (0, 1)
    if column.picture == MASK:
        return dataclasses.replace(column, dtype="uint16" if high > 255 else "uint8"), ""
    if column.picture != VALUES:
        dtype = np.dtype(np.int64 if extent.is_whole else np.float32)
        if not options.photo_range and extent.is_whole and low >= 0 and 255 < high <= 65535:
            dtype = np.dtype(np.uint16)
        ends = options.photo_range or values.decide_range(dtype, low, high, f"'{key}', over all its TIFF files,")
        return dataclasses.replace(column, value_range=ends), ""
    shape = (*column.shape[:2], extent.channels if column.shape[2] else None)
    column = dataclasses.replace(column, dtype="uint16", shape=shape)
    stated = options.value_range if column.type == "image" else None
    if extent.is_whole and not stated and high - low <= 65535:
        if low >= 0 and high <= 65535:
            return column, ""
        stated = low, low + 65535  # Steps of one, so that the values stay exact.
    ends = stated or (low, high if high > low else low + 1)
    note = (
        f"'{key}' is stored in 16 bits, with 0 for {ends[0]:g} and 65535 for {ends[1]:g}. Our readers undo that; "
        "info.metadata['value_ranges'] has it for others."
    )
    return dataclasses.replace(column, value_range=ends), note


def settle_scales(items: Sequence[Item], schema: Schema, is_scaled: bool, mapper: Mapper) -> tuple[Schema, list[str]]:
    """`is_scaled` says that a source has applied value_range to its own arrays."""
    options = schema.rules.options
    has_exact = any(column.is_exact for column in schema.columns.values())
    doubtful = [
        item
        for item in items
        if has_exact or item.entry.details.partners or item.entry.suffix not in _AT_MOST_8_BITS  # Quick, for most.
        if any(_needs_a_look(slot, schema.columns[slot.key], options) for slot in schema.slots(item))
    ]
    extents: dict[str, _Extent] = defaultdict(_Extent)
    for found in mapper(functools.partial(_measure, schema=schema), doubtful, "measure") if doubtful else ():
        for key, extent in found:
            extents[key] = extents[key].joined(extent)
    scaled = {key: _scaled(key, schema.columns[key], extent, options) for key, extent in extents.items()}
    if options.value_range and not is_scaled and not any(column.value_range for column, _ in scaled.values()):
        raise UsageError(
            "value_range has nothing to apply to: it scales arrays, measurements and pictures of more than 8 bits, "
            "and there are none here. Leave it out."
        )
    columns = {key: column for key, (column, _) in scaled.items()}
    return schema.with_columns(columns), [note for _, note in scaled.values() if note]
