"""Encoded pictures back to pixels, for the parts of the package that run without TensorFlow."""

import numpy as np

from my_datasets.photos import formats
from my_datasets.photos.limits import BadPhoto


def to_array(data: bytes) -> np.ndarray:
    """Height x width x channels, as stored: grey keeps one channel, alpha stays, and nothing is turned."""
    try:
        picture = formats.open_picture(data)
        if picture.mode not in ("L", "LA", "RGB", "RGBA", "I;16"):
            picture = picture.convert(
                "L" if picture.mode == "1" else "RGBA" if picture.has_transparency_data else "RGB"
            )
        return np.atleast_3d(np.array(picture))
    except (BadPhoto, MemoryError):
        raise
    except Exception as error:  # Decoders meet damage with nearly every type of exception.
        raise BadPhoto(f"damaged picture: {error}") from error
