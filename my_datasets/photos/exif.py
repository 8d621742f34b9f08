"""This file reads the two facts that we need from EXIF.

Pillow's parser raises or warns on blocks that viewers accept, and costs more than checking a small photo.
"""

import struct

_ORIENTATION, _GPS_DIRECTORY, _GPS_LATITUDE = 0x0112, 0x8825, 2
_SHORT = 3


def _locate(exif: bytes, tag: int, directory: int | None = None) -> tuple[str, int] | None:
    """Returns the struct format and the offset of a tag's value."""
    base = 6 if exif.startswith(b"Exif\0\0") else 0
    order = {b"II": "<", b"MM": ">"}.get(exif[base : base + 2])
    if order is None:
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


def of_orientation(value: int) -> bytes:
    """Returns a block that holds nothing else."""
    return b"Exif\0\0MM\0*" + struct.pack(">IHHHIH2xI", 8, 1, _ORIENTATION, _SHORT, 1, value, 0)


def orientation(exif: bytes) -> int:
    value = _find(exif, _ORIENTATION) if exif else None
    return value if value and value <= 8 else 1


def has_position(exif: bytes) -> bool:
    directory = _find(exif, _GPS_DIRECTORY)
    return bool(directory) and _find(exif, _GPS_LATITUDE, directory) is not None
