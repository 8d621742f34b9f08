"""A picture's identity is its content without the metadata that a build strips."""

import contextlib
import hashlib
from collections.abc import Iterable

from my_datasets.example.fields import Content
from my_datasets.photos import decode, jpeg, png, webp
from my_datasets.photos.limits import BadPhoto

IDENTITY_BYTES = 10


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[: 2 * IDENTITY_BYTES]


def identity_of(content: Content) -> str:
    """A rotation tag changes what the picture shows, so it counts. Other formats than these three count whole."""
    if not isinstance(content, bytes):
        return digest(content.tobytes())
    bare = content
    with contextlib.suppress(BadPhoto):
        if content.startswith(jpeg.START):
            bare = jpeg.without_metadata(content)
        elif content.startswith(png.START):
            bare = png.without_metadata(content)
        elif content.startswith(b"WEBP", 8):
            bare = webp.chunks_of_the_look(content)
        if bare is not content and (orientation := decode.header(content).orientation) > 1:
            bare += bytes([orientation])
    return digest(bare)


def identity_of_all(identities: Iterable[str]) -> str:
    """Returns one for several pictures, which is empty for none."""
    joined = "".join(identities)
    return joined if len(joined) <= 2 * IDENTITY_BYTES else digest(joined.encode())
