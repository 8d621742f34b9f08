"""Any of Pillow's modes and any colour profile become opaque 8-bit sRGB."""

import functools
import io
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

if TYPE_CHECKING:
    from PIL.ImageCms import ImageCmsTransform

# In levels of 255: a shift of the whole photo, or a larger one in a hundredth of it.
_VISIBLE_MEAN, _VISIBLE_LOCALLY = 4, 12
_JUDGED_SIDE, _LEAST_CONTRAST = 512, 32
_MOST_COVERED = 0.9  # A white page with round corners is no white shape.
_SHARE_OF_DETAILS = 0.1


def ground_for(picture: Image.Image) -> str:
    """Returns a colour on which a picture shows: white, unless one of its shapes is mostly white too."""
    import cv2  # It is slow to import, and few builds need it.

    step = max(picture.size) // _JUDGED_SIDE + 1
    pixels = np.asarray(picture.convert("RGBA"))[::step, ::step].astype(np.int16)
    colours, weights = pixels[..., :3], pixels[..., 3] / 255
    if not 0 < weights.mean() < _MOST_COVERED:
        return "white"
    shapes = cv2.connectedComponents((weights > 0).astype(np.uint8))[1].ravel()
    sizes = np.bincount(shapes, weights.ravel())

    def hides_a_shape(level: int, most_share: float) -> bool:
        is_lost = np.abs(colours - level).max(axis=2) < _LEAST_CONTRAST
        lost = np.bincount(shapes, (weights * is_lost).ravel())
        return bool(sizes[lost > most_share * sizes].sum() > _SHARE_OF_DETAILS * sizes.sum())

    if not hides_a_shape(255, 0.5):
        return "white"
    return "grey" if hides_a_shape(0, 0.1) else "black"


def to_opaque(picture: Image.Image, ground: str = "white") -> Image.Image:
    """Returns an 8-bit picture in mode L, RGB or CMYK, with transparency laid over a plain ground."""
    grey = picture.mode in ("1", "L", "LA", "La")
    if picture.has_transparency_data:
        picture = Image.alpha_composite(Image.new("RGBA", picture.size, ground), picture.convert("RGBA"))
    elif picture.mode in ("L", "RGB", "CMYK"):
        return picture
    return picture.convert("L" if grey else "RGB")


@functools.lru_cache(maxsize=64)
def transform_to_srgb(profile: bytes, mode: str) -> "ImageCmsTransform | None":
    """Returns None for a profile that acts as sRGB, or that viewers ignore as unreadable or made for another mode."""
    from PIL import ImageCms

    try:
        source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        transform = ImageCms.buildTransform(source, ImageCms.createProfile("sRGB"), mode, "RGB")
    except (OSError, ImageCms.PyCMSError):
        return None
    if mode == "CMYK":
        return transform
    levels = np.arange(0, 256, 17, dtype=np.uint8)
    probe = Image.fromarray(np.stack(np.meshgrid(levels, levels, levels), axis=-1).reshape(64, 64, 3)).convert(mode)
    return transform if _shift(probe, transform).max() > 2 else None


def _shift(picture: Image.Image, transform: "ImageCmsTransform") -> np.ndarray:
    return np.abs(np.asarray(transform.apply(picture), np.int16) - np.asarray(picture.convert("RGB")))


def changes_visibly(thumbnail: Image.Image, profile: bytes) -> bool:
    """A profile is judged by what it does to this photo, since its name says little."""
    transform = transform_to_srgb(profile, thumbnail.mode)
    if transform is None:
        return False
    shift = _shift(thumbnail, transform)
    return bool(shift.mean() > _VISIBLE_MEAN or (shift > _VISIBLE_LOCALLY).mean() > 0.01)


def to_srgb(picture: Image.Image, profile: bytes) -> Image.Image:
    """Converts a picture in mode L, RGB or CMYK to L or RGB."""
    mode = "L" if picture.mode == "L" else "RGB"
    if transform := transform_to_srgb(profile, picture.mode) if profile else None:
        picture = transform.apply(picture)
    return picture if picture.mode == mode else picture.convert(mode)
