"""The few facts that we need from EXIF and XMP.

Pillow's parser raises or warns on blocks that viewers accept, and costs more than checking a small photo.
"""

import re
import struct

from PIL import Image

START = b"Exif\0\0"
_ORIENTATION, _GPS_DIRECTORY, _GPS_LATITUDE = 0x0112, 0x8825, 2
_EXIF_DIRECTORY, _COLOUR_SPACE, _INTEROPERABILITY_DIRECTORY, _INTEROPERABILITY_INDEX = 0x8769, 0xA001, 0xA005, 1
_SRGB, _ADOBE_RGB = 1, 2  # Most cameras write 0xFFFF for the second, and R03 as the index.
_PRIMARIES, _ADOBE_GREEN = 0x013F, (0.21, 0.71)  # An editor may drop the index, and keep these.
_XMP = 700
_SHORT = 3
_ORIENTATION_IN_XMP = re.compile(rb"""(tiff:Orientation\s*(?:=\s*["']|>)\s*)([1-8])""")


def _base(exif: bytes) -> int:
    """Returns the place from which a block's offsets count."""
    return len(START) if exif.startswith(START) else 0


def _locate(exif: bytes, tag: int, directory: int | None = None) -> tuple[str, int] | None:
    """Returns the struct format and the offset of a tag's value."""
    base = _base(exif)
    order = {b"II": "<", b"MM": ">"}.get(exif[base : base + 2])
    if order is None or b"+" in exif[base + 2 : base + 4]:  # A BigTIFF has another layout.
        return None
    try:
        start = base + (directory or struct.unpack_from(order + "I", exif, base + 4)[0])
        (count,) = struct.unpack_from(order + "H", exif, start)
        for offset in range(start + 2, start + 2 + 12 * count, 12):
            found, kind = struct.unpack_from(order + "HH", exif, offset)
            layout = order + ("H" if kind == _SHORT else "I")
            if found == tag and offset + 8 + struct.calcsize(layout) <= len(exif):
                return layout, offset + 8
    except struct.error:
        pass  # A block that stops early holds no more tags.
    return None


def _find(exif: bytes, tag: int, directory: int | None = None) -> int | None:
    place = _locate(exif, tag, directory)
    return int(struct.unpack_from(place[0], exif, place[1])[0]) if place else None


def without_rotation(exif: bytes) -> bytes:
    """Returns the same block, of the same length, saying that the pixels are upright."""
    edited = bytearray(exif)
    if place := _locate(exif, _ORIENTATION):
        struct.pack_into(place[0], edited, place[1], 1)
    return bytes(edited)


def of_the_look(orientation: int, is_adobe_rgb: bool = False) -> bytes:
    """Returns a block that holds nothing else, without the `START` that it has in a JPEG."""
    block = Image.Exif()
    block[_ORIENTATION] = orientation
    if is_adobe_rgb:
        block[_EXIF_DIRECTORY] = {_COLOUR_SPACE: _ADOBE_RGB}
    return block.tobytes().removeprefix(START)


def xmp_in(tiff: bytes) -> bytes:
    place = _locate(tiff, _XMP)
    if place is None:
        return b""
    layout, offset = place
    length, start = struct.unpack_from(f"{layout[0]}2I", tiff.ljust(offset + 4), offset - 4)
    return tiff[start : start + length]


def xmp_without_rotation(xmp: bytes) -> bytes:
    return _ORIENTATION_IN_XMP.sub(rb"\g<1>1", xmp)


def orientation(exif: bytes, xmp: bytes = b"") -> int:
    """XMP counts only where EXIF is silent, since editors that turn a photo often leave it stale."""
    value = _find(exif, _ORIENTATION) if exif else None
    if value is None and (in_xmp := _ORIENTATION_IN_XMP.search(xmp)):
        return int(in_xmp[2])
    return value if value and value <= 8 else 1


def says_adobe_rgb(exif: bytes) -> bool:
    directory = _find(exif, _EXIF_DIRECTORY) if exif else None
    space = _find(exif, _COLOUR_SPACE, directory) if directory else None
    if space in (None, _SRGB, _ADOBE_RGB):
        return space == _ADOBE_RGB
    inner = _find(exif, _INTEROPERABILITY_DIRECTORY, directory)
    place = _locate(exif, _INTEROPERABILITY_INDEX, inner) if inner else None
    return exif.startswith(b"R03", place[1]) if place else _green_primary(exif) == _ADOBE_GREEN


def _green_primary(exif: bytes) -> tuple[float, float] | None:
    place = _locate(exif, _PRIMARIES)
    if place is None:
        return None
    layout, offset = place
    try:
        start = _base(exif) + struct.unpack_from(layout, exif, offset)[0]
        x, per_x, y, per_y = struct.unpack_from(f"{layout[0]}16x4I", exif, start)
        return round(x / per_x, 2), round(y / per_y, 2)
    except (struct.error, ZeroDivisionError):
        return None


def has_position(exif: bytes) -> bool:
    directory = _find(exif, _GPS_DIRECTORY)
    return bool(directory) and _find(exif, _GPS_LATITUDE, directory) is not None
