"""This file drops what can hold a position from a picture file, without changing how it looks."""

import struct

from my_datasets.example.resample import turned_array
from my_datasets.photos import decode, encode, exif, formats, jpeg, png


def stripped(data: bytes) -> bytes:
    known = formats.sniff(data)
    if known is None or known.name in ("BMP", "PNM"):
        return data
    orientation = decode.header(data).orientation
    if known.name == "JPEG":
        bare = jpeg.without_metadata(data)
        if orientation == 1:
            return bare
        tags = exif.of_orientation(orientation)
        return bare[:2] + b"\xff\xe1" + struct.pack(">H", len(tags) + 2) + tags + bare[2:]
    if known.name != "PNG" or orientation > 1:
        return encode.array_to_file(turned_array(decode.to_array(data), orientation))
    return png.without_metadata(data)
