"""All the pictures of a column get one depth and one scale."""

import contextlib
import functools
import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from my_datasets.arguments import Range
from my_datasets.conventions.ranges import decide_range
from my_datasets.errors import UsageError
from my_datasets.example.columns import FieldType, MaskColumn, PictureColumn, Storage, ValuesColumn
from my_datasets.example.transform import NO_TURN
from my_datasets.options import Options
from my_datasets.photos import decode, exact, geometry, memory
from my_datasets.photos.limits import BadPhoto
from my_datasets.planning.examples import ExampleMaker, Slot
from my_datasets.planning.sample import Mapper, Sample
from my_datasets.sources.listing import Log

_AT_MOST_8_BITS = frozenset(("jpg", "jpeg", "jpe", "jfif", "webp", "gif", "bmp", "heic", "heif", "avif"))
_TOP_LEVEL = 65535
_BYTES_A_PIXEL = 48


class _Extent(NamedTuple):
    low: float = math.inf
    high: float = -math.inf
    is_whole: bool = True
    channels: int = 1
    has_holes: bool = False

    def joined(self, other: "_Extent") -> "_Extent":
        return _Extent(
            min(self.low, other.low),
            max(self.high, other.high),
            self.is_whole and other.is_whole,
            max(self.channels, other.channels),
            self.has_holes or other.has_holes,
        )


def _needs_measuring(slot: Slot, column: PictureColumn, options: Options) -> bool:
    if column.is_exact:
        return column.dtype != "float32" and not (isinstance(column, MaskColumn) and column.mask_values)
    if not slot.file.path or slot.file.suffix in _AT_MOST_8_BITS:
        return False
    # Without a range, 16 bits run from 0 to 65535, and only TIFF holds floats.
    may_hold_floats = slot.file.suffix in ("tif", "tiff") and not column.lossless
    return may_hold_floats or bool(options.photo_range)


def _extent(slot: Slot, column: PictureColumn, options: Options) -> _Extent | None:
    content = slot.file.read()
    header = decode.header(content)
    if not header.is_deep and column.type is not FieldType.VALUES:
        return None
    with memory.reserved(header.width * header.height * _BYTES_A_PIXEL):
        if column.is_exact:
            turn = NO_TURN if options.orientation == "stored" else header.orientation
            cuts = [geometry.halving(header.size, turn, slot.half)] if slot.half else []
            pixels = exact.read(content, column.type, cuts)
        else:
            pixels = decode.to_array(content)
            if pixels.dtype == np.uint16 and not options.photo_range:
                return None
        finite = pixels[np.isfinite(pixels)]
        extent = _Extent(
            is_whole=pixels.dtype.kind != "f", channels=pixels.shape[2], has_holes=finite.size < pixels.size
        )
        return extent._replace(low=float(finite.min()), high=float(finite.max())) if finite.size else extent


def _measure(sample: Sample, maker: ExampleMaker, options: Options) -> list[tuple[str, _Extent]]:
    found = []
    for slot in maker.slots(sample):
        column = maker.pictures[slot.key]
        if _needs_measuring(slot, column, options):
            with contextlib.suppress(BadPhoto):  # It fails again when it is checked, and is reported then.
                if extent := _extent(slot, column, options):
                    found.append((slot.key, extent))
    return found


def _photo_range(key: str, extent: _Extent, options: Options) -> Range:
    if options.photo_range:
        return options.photo_range
    dtype = np.dtype(np.int64 if extent.is_whole else np.float32)
    if extent.is_whole and extent.low >= 0 and 255 < extent.high <= _TOP_LEVEL:
        dtype = np.dtype(np.uint16)
    return decide_range(dtype, extent.low, extent.high, f"'{key}', over all its TIFF files,")


def _range_of_values(column: PictureColumn, extent: _Extent, options: Options) -> Range | None:
    """Returns the range, or None where the values are their own levels."""
    stated = column.value_range or (options.value_range if column.storage is Storage.IMAGE else None)
    if stated:
        return stated
    low = extent.low
    high = extent.high
    if extent.is_whole and low >= 0 and high <= _TOP_LEVEL:
        return None
    if extent.is_whole and high - low <= _TOP_LEVEL:
        return low, low + _TOP_LEVEL  # Steps of one, so that the values stay exact.
    return low, high if high > low else low + 1


def _scaled(key: str, column: PictureColumn, extent: _Extent, options: Options) -> PictureColumn:
    if extent.low > extent.high:  # No value was finite.
        extent = extent._replace(low=0, high=1)
    if column.type is FieldType.MASK:
        return replace(column, dtype="uint16" if extent.high > 255 else "uint8")
    if column.type is FieldType.PHOTO:
        return replace(column, value_range=_photo_range(key, extent, options))
    shape = (*column.shape[:2], extent.channels if column.shape[2] else None)
    assert isinstance(column, ValuesColumn)
    value_range = _range_of_values(column, extent, options)
    if value_range and extent.has_holes and not column.has_holes:  # The least value moves up to level 1.
        low, high = value_range
        value_range = low - (high - low) / (_TOP_LEVEL - 1), high
    has_holes = column.has_holes or extent.has_holes
    return replace(column, dtype="uint16", shape=shape, value_range=value_range, has_holes=has_holes)


def _doubtful(samples: Sequence[Sample], maker: ExampleMaker, options: Options) -> list[Sample]:
    has_exact = any(column.is_exact for column in maker.columns.values())
    found = []
    for sample in samples:
        is_plain_photo = not has_exact and not sample.pictures and sample.file.suffix in _AT_MOST_8_BITS
        if not is_plain_photo and any(
            _needs_measuring(one, maker.pictures[one.key], options) for one in maker.slots(sample)
        ):
            found.append(sample)
    return found


def measure_scales(
    samples: Sequence[Sample], maker: ExampleMaker, options: Options, is_scaled: bool, mapper: Mapper, log: Log
) -> dict[str, PictureColumn]:
    """Returns the columns that change. `is_scaled` says that a source has applied value_range to its own arrays."""
    extents: dict[str, _Extent] = defaultdict(_Extent)
    if doubtful := _doubtful(samples, maker, options):
        for found in mapper(functools.partial(_measure, maker=maker, options=options), doubtful, "measure"):
            for key, extent in found:
                extents[key] = extents[key].joined(extent)

    columns = {key: _scaled(key, maker.pictures[key], extent, options) for key, extent in extents.items()}
    if options.value_range and not is_scaled and not any(column.value_range for column in columns.values()):
        raise UsageError(
            "value_range has nothing to apply to: it scales arrays, measurements and pictures of more than 8 bits, "
            "and there are none here. Leave it out."
        )
    notes = [
        f"'{key}' is stored in 16 bits, with 0 for {column.value_range[0]:g} and 65535 for {column.value_range[1]:g}. "
        "Our readers undo that; info.metadata['value_ranges'] has it for others."
        for key, column in columns.items()
        if column.type is FieldType.VALUES and column.value_range
    ]
    log.note(*notes)
    return columns
