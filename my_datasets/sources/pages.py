"""This file reads a TIFF of several pages as a stack of pictures."""

import io

import cv2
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
        _, pages = cv2.imdecodemulti(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED, None, (number, number + 1))
        return cv2.imencode(".tif", pages[0])[1].tobytes()
    file = io.BytesIO()
    image.copy().save(file, "TIFF", compression="raw")
    return file.getvalue()


def list_pages(name: str, file: File, context: Context) -> Listing | None:
    """Lists the pages, or returns None if the file is one picture."""
    try:
        data = bytes(file.read())
        numbers = tiff.page_numbers(data)
    except BadPhoto:
        return None  # It is reported when it is checked.
    if len(numbers) < 2:
        return None

    found = []
    with Spool(context, file.stamp) as spool:
        image = formats.open_picture(data)
        for index, number in enumerate(numbers):
            try:
                with blaming_the_photo():
                    image.seek(number)
                    page = _page_as_file(image, data, number)
            except BadPhoto as error:
                raise DataError(f"Page {number + 1} of {name} cannot be read ({error}). Save it again.") from error
            found.append(spool.add(page, f"{index:06d}.tif"))
    context.log.note(f"Read {name} as a stack of {len(found):,} pages.")
    return Listing(name, found, packed_bytes=file.size)
