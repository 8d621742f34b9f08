"""This file finds the pages of a TIFF."""

import contextlib

from PIL import Image, ImageSequence

from my_datasets.photos import formats
from my_datasets.photos.limits import BadPhoto, blaming_the_photo

_SUBFILE_TYPE, _BITS_PER_SAMPLE = 254, 258
_IS_THUMBNAIL = 1


def page_numbers(data: bytes) -> list[int]:
    """Returns the pages, without the thumbnails and the levels of a pyramid.

    Empty for any other format, and where Pillow cannot tell.
    """
    if formats.identify(data).name != "TIFF":
        return []
    with contextlib.suppress(BadPhoto), blaming_the_photo():
        frames = ImageSequence.Iterator(formats.open_picture(data))
        return [number for number, one in enumerate(frames) if not one.getexif().get(_SUBFILE_TYPE, 0) & _IS_THUMBNAIL]
    return []


def has_deep_colours(page: Image.Image) -> bool:
    bits = page.getexif().get(_BITS_PER_SAMPLE, 8)
    return isinstance(bits, tuple) and len(bits) > 1 and bits[0] > 8
