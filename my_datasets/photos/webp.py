"""WebPs as bytes."""

import struct
from collections.abc import Iterator

_OF_THE_LOOK = (b"VP8 ", b"VP8L", b"ALPH", b"ANMF", b"ICCP")
_METADATA, _FLAGS_OF_METADATA = (b"EXIF", b"XMP "), 0b1100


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


def without_metadata(data: bytes) -> bytes:
    kept = [b"WEBP"]
    for kind, chunk, padding in _chunks(data):
        if kind == b"VP8X" and len(chunk) > 8:
            flags = chunk[8] & ~_FLAGS_OF_METADATA
            chunk = chunk[:8] + bytes([flags]) + chunk[9:]
        if kind not in _METADATA:
            kept += chunk, padding
    return b"RIFF" + struct.pack("<I", sum(map(len, kept))) + b"".join(kept)
