"""WebPs as bytes."""

import struct
from collections.abc import Iterator

_OF_THE_LOOK = (b"VP8 ", b"VP8L", b"ALPH", b"ANMF", b"ICCP")
_METADATA = (b"EXIF", b"XMP ")
_HAS_EXIF, _HAS_XMP = 0b1000, 0b100


def _chunks(data: bytes) -> Iterator[tuple[bytes, bytes, bytes]]:
    """Yields each chunk's kind, the chunk with its header, and the padding that follows one of odd length."""
    position = 12
    while position + 8 <= len(data):
        kind, length = struct.unpack_from("<4sI", data, position)
        end = position + 8 + length
        yield kind, data[position:end], data[end : end + length % 2]
        position = end + length % 2


def chunks_of_the_look(data: bytes) -> bytes:
    return b"".join(chunk for kind, chunk, _ in _chunks(data) if kind in _OF_THE_LOOK)


def without_metadata(data: bytes, exif: bytes = b"") -> bytes:
    """Drops the metadata, and puts any `exif` in its place."""
    kept = [b"WEBP"]
    for kind, chunk, padding in _chunks(data):
        if kind == b"VP8X" and len(chunk) > 8:
            flags = chunk[8] & ~(_HAS_EXIF | _HAS_XMP) | (_HAS_EXIF if exif else 0)
            chunk = chunk[:8] + bytes([flags]) + chunk[9:]
        if kind not in _METADATA:
            kept += chunk, padding
    if exif:
        kept += b"EXIF", struct.pack("<I", len(exif)), exif, bytes(len(exif) % 2)
    return b"RIFF" + struct.pack("<I", sum(map(len, kept))) + b"".join(kept)
