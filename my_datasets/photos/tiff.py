"""The pages of a TIFF."""

import contextlib
from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageSequence

from my_datasets.photos import formats
from my_datasets.photos.limits import BadPhoto, blaming_the_photo
from my_datasets.photos.samples import are_one_scene

_SUBFILE_TYPE, _BITS_PER_SAMPLE = 254, 258
_IS_THUMBNAIL = 1


def page_numbers(data: bytes) -> list[int]:
    """Returns the pages, without the thumbnails and the levels of a pyramid.

    Empty for any other format, and where Pillow cannot tell.
    """
    if formats.identify(data).name != "TIFF":
        return []
    with contextlib.suppress(BadPhoto), blaming_the_photo():
        image = formats.open_picture(data)
        pages: list[int] = []
        sizes = []
        for number, frame in enumerate(ImageSequence.Iterator(image)):
            if not frame.getexif().get(_SUBFILE_TYPE, 0) & _IS_THUMBNAIL:
                pages.append(number)
                sizes.append(frame.size)
        return [number for at, number in enumerate(pages) if not _is_a_smaller_copy(data, pages, sizes, at)]
    return []


def _is_a_smaller_copy(data: bytes, pages: Sequence[int], sizes: Sequence[tuple[int, int]], at: int) -> bool:
    """Not every writer marks the levels of a pyramid. Each is the page before it, or the first, at a smaller size."""
    width, height = sizes[at]
    for other in dict.fromkeys([at - 1, 0] if at else []):
        scale = width / sizes[other][0]
        if scale < 0.8 and abs(sizes[other][1] * scale - height) <= 1 + 0.01 * height:
            pixels = [_grey_page(data, pages[one]) for one in (other, at)]
            if are_one_scene([(pixels[0], pixels[1])]):
                return True
    return False


def _grey_page(data: bytes, number: int) -> np.ndarray:
    image = formats.open_picture(data)
    image.seek(number)
    return np.atleast_3d(np.asarray(image.convert("F")))


def has_deep_colours(page: Image.Image) -> bool:
    bits = page.getexif().get(_BITS_PER_SAMPLE, 8)
    return isinstance(bits, tuple) and len(bits) > 1 and bits[0] > 8
