"""A picture's identity is its content without the metadata that a build strips."""

import contextlib
import hashlib
import struct
from collections.abc import Iterable

from my_datasets.example.fields import Content
from my_datasets.photos import decode, jpeg, png
from my_datasets.photos.limits import BadPhoto

IDENTITY_BYTES = 10
_OF_A_WEBPS_LOOK = (b"VP8 ", b"VP8L", b"ALPH", b"ANMF", b"ICCP")


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[: 2 * IDENTITY_BYTES]


def _webp_without_metadata(data: bytes) -> bytes:
    kept = []
    position = 12
    while position + 8 <= len(data):
        kind, length = struct.unpack_from("<4sI", data, position)
        if kind in _OF_A_WEBPS_LOOK:
            kept.append(data[position : position + 8 + length])
        position += 8 + length + length % 2
    return b"".join(kept)


def identity_of(content: Content) -> str:
    """A rotation tag changes what the picture shows, so it counts. Other formats than these three count whole."""
    if not isinstance(content, bytes):
        return digest(content.tobytes())
    bare = content
    with contextlib.suppress(BadPhoto):
        if content.startswith(jpeg.START):
            bare = jpeg.without_metadata(content)
        elif content.startswith(b"\x89PNG"):
            bare = png.without_metadata(content)
        elif content.startswith(b"WEBP", 8):
            bare = _webp_without_metadata(content)
        if bare is not content and (orientation := decode.header(content).orientation) > 1:
            bare += bytes([orientation])
    return digest(bare)


def identity_of_all(identities: Iterable[str]) -> str:
    """Returns one for several pictures, which is empty for none."""
    joined = "".join(identities)
    return joined if len(joined) <= 2 * IDENTITY_BYTES else digest(joined.encode())
