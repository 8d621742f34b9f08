"""A frame of a video and a page of a TIFF are parts of a file. Each is a `File` before it is decoded."""

from typing import NamedTuple

from my_datasets.photos.limits import BadPhoto
from my_datasets.sources.file import File


class FilePart(NamedTuple):
    whole: File
    number: int
    time: float | None = None  # A page has none.


def _undecoded(part: FilePart, limit: int) -> bytes:
    raise BadPhoto("it is not decoded yet")


def as_file(part: FilePart) -> File:
    whole = part.whole
    name = f"{part.number:06d}.tif" if part.time is None else f"{part.time:09.3f}.jpg"
    return File(f"{whole.path}/{name}", _undecoded, part, 0, whole.stamp, whole.source, whole.folder)


def part_of(file: File) -> FilePart | None:
    """Returns what a file stands for, while it is not decoded."""
    return file.locator if isinstance(file.locator, FilePart) else None


def whole_of(file: File) -> File:
    return file.locator.whole if isinstance(file.locator, FilePart) else file
