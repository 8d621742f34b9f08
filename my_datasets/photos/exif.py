"""The two facts that we need from EXIF.

Pillow's parser raises or warns on blocks that viewers accept, and costs more than checking a small photo.
"""

import struct

_ORIENTATION, _GPS_DIRECTORY, _GPS_LATITUDE = 0x0112, 0x8825, 2
_SHORT = 3


def _find(exif: bytes, tag: int, directory: int | None = None) -> int | None:
    tiff = exif.removeprefix(b"Exif\0\0")
    order = {b"II": "<", b"MM": ">"}.get(tiff[:2])
    if order is None:
        return None
    try:
        start = directory or struct.unpack_from(order + "I", tiff, 4)[0]
        (count,) = struct.unpack_from(order + "H", tiff, start)
        for offset in range(start + 2, start + 2 + 12 * count, 12):
            found, kind = struct.unpack_from(order + "HH", tiff, offset)
            if found == tag:
                return int(struct.unpack_from(order + ("H" if kind == _SHORT else "I"), tiff, offset + 8)[0])
    except struct.error:
        pass  # A block that stops early holds no more tags.
    return None


def orientation(exif: bytes) -> int:
    value = _find(exif, _ORIENTATION) if exif else None
    return value if value and value <= 8 else 1


def has_position(exif: bytes) -> bool:
    directory = _find(exif, _GPS_DIRECTORY)
    return bool(directory) and _find(exif, _GPS_LATITUDE, directory) is not None
