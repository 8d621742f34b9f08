"""A picture that Pillow holds in memory may still have the rotation tag and the colour profile of its file."""

import io

import numpy as np
from PIL import Image

from my_datasets.example.fields import Content
from my_datasets.example.transform import NO_TURN
from my_datasets.photos import adobe_rgb, colour, exif

_DEEP_MODES = ("I", "I;16", "F")
_PLAIN_MODES = ("L", "LA", "RGB", "RGBA")


def _orientation(picture: Image.Image) -> int:
    return exif.orientation(picture.info.get("exif") or b"", picture.info.get("xmp") or b"")


def may_be_turned_already(picture: Image.Image) -> bool:
    """A copy keeps the rotation tag even once it has been turned by hand. Only what was opened has a format."""
    return not picture.format and _orientation(picture) != NO_TURN


def content_of(picture: Image.Image) -> Content:
    """Returns its pixels, or a PNG where those alone would not say how it looks."""
    picture.load()
    if picture.mode in _DEEP_MODES:
        return np.array(picture)
    tags = picture.info.get("exif") or b""
    orientation = _orientation(picture)
    profile = picture.info.get("icc_profile") or (adobe_rgb.PROFILE if exif.says_adobe_rgb(tags) else b"")
    if picture.mode not in (*_PLAIN_MODES, "1", "P"):
        picture = colour.to_srgb(colour.to_opaque(picture), profile)
        profile = b""
    is_srgb = not (profile and colour.transform_to_srgb(profile, "L" if picture.mode == "L" else "RGB"))
    if picture.mode in _PLAIN_MODES and orientation == NO_TURN and is_srgb:
        return np.array(picture)

    file = io.BytesIO()
    rotation_tag = exif.of_the_look(orientation) if orientation != NO_TURN else b""
    picture.save(file, "PNG", icc_profile=profile, exif=rotation_tag)
    return file.getvalue()
