"""A TIFF of several pages as a stack of pictures."""

import contextlib
import io
import posixpath

import numpy as np
from PIL import Image

from my_datasets.errors import DataError
from my_datasets.photos import formats, tiff
from my_datasets.photos.limits import BadPhoto, blaming_the_photo
from my_datasets.sources.container import Spool
from my_datasets.sources.file import File
from my_datasets.sources.listing import Context, Listing


def _page_as_file(image: Image.Image, data: bytes, number: int) -> bytes:
    if tiff.has_deep_colours(image):  # Pillow would reduce them to 8 bits.
        import cv2

        _, pages = cv2.imdecodemulti(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED, None, (number, number + 1))
        return cv2.imencode(".tif", pages[0])[1].tobytes()
    file = io.BytesIO()
    image.copy().save(file, "TIFF", compression="raw")
    return file.getvalue()


def page_count(file: File) -> int:
    """A file that cannot be read counts as one picture, and is reported when it is checked."""
    with contextlib.suppress(BadPhoto):
        if file.suffix in ("tif", "tiff") and isinstance(content := file.read(), bytes):
            return max(len(tiff.page_numbers(content)), 1)
    return 1


def spool_pages(file: File, folder: str, spool: Spool) -> list[File]:
    """Makes a file of each page, in a folder of that name."""
    data = bytes(file.read())
    image = formats.open_picture(data)
    found = []
    for index, number in enumerate(tiff.page_numbers(data)):
        try:
            with blaming_the_photo():
                image.seek(number)
                page = _page_as_file(image, data, number)
        except BadPhoto as error:
            raise BadPhoto(f"page {number + 1} cannot be read ({error})") from error
        found.append(spool.add(page, posixpath.join(folder, f"{index:06d}.tif")))
        found[-1].source = file.source
        found[-1].stamp = file.stamp
    return found


def list_pages(name: str, file: File, context: Context) -> Listing | None:
    """Lists the pages of a file that is the whole source, or returns None if it is one picture."""
    if page_count(file) < 2:
        return None
    try:
        with Spool(context, file.stamp) as spool:
            found = spool_pages(file, "", spool)
    except BadPhoto as error:
        raise DataError(f"Of {name}, {error}. Save it again.") from error
    context.log.note(f"Read {name} as a stack of {len(found):,} pages.")
    return Listing(name, found, packed_bytes=file.size)
