"""This table says how each picture format is recognised and opened. A new format is one more row of FORMATS."""

import importlib
import io
import re
from typing import NamedTuple

from PIL import Image

from my_datasets.photos.limits import BadPhoto, check_size

LOSSY = ("JPEG", "WebP", "HEIC", "AVIF")
NOISE = 12  # How many levels a lossy format moves a flat area.
SNIFF_BYTES = 64


class Format(NamedTuple):
    name: str
    magic: re.Pattern[bytes]
    suffixes: str
    opener: str  # Pillow's class for it, imported on first use.


def _format(name: str, magic: bytes, suffixes: str, opener: str) -> Format:
    return Format(name, re.compile(magic, re.DOTALL), suffixes, opener)


FORMATS = (
    _format("JPEG", rb"\xff\xd8[\xff\0]", "jpg jpeg jpe jfif pjpeg mpo", "PIL.JpegImagePlugin.JpegImageFile"),
    _format("PNG", rb"\x89PNG\r\n\x1a\n", "png apng", "PIL.PngImagePlugin.PngImageFile"),
    _format("WebP", rb"RIFF....WEBP", "webp", "PIL.WebPImagePlugin.WebPImageFile"),
    _format("GIF", rb"GIF8[79]a", "gif", "PIL.GifImagePlugin.GifImageFile"),
    _format("BMP", rb"BM.{12}[\x0c\x28\x34\x38\x40\x6c\x7c]\0\0\0", "bmp", "PIL.BmpImagePlugin.BmpImageFile"),
    _format("TIFF", rb"II[*+]\0|MM\0[*+]", "tif tiff", "PIL.TiffImagePlugin.TiffImageFile"),
    _format("AVIF", rb"....ftyp(avi[fs]|m[is]f1(....){1,6}avi[fs])", "avif", "PIL.AvifImagePlugin.AvifImageFile"),
    _format("HEIC", rb"....ftyp(he[iv][cxms]|m[is]f1)", "heic heif hif", "pillow_heif.HeifImageFile"),
    _format("PNM", rb"P[1-6]\s+(#|\d+\s)", "ppm pgm pbm pnm", "PIL.PpmImagePlugin.PpmImageFile"),
)
VIDEO_SUFFIXES = (
    *("mp4", "m4v", "mov", "3gp", "avi", "mkv", "webm", "mts", "m2ts", "ts", "mpg", "mpeg", "vob", "wmv", "flv", "ogv"),
    *("h264", "264", "h265", "265", "hevc", "m2v"),  # Streams with no container.
)
PHOTO_SUFFIXES = frozenset(suffix for known in FORMATS for suffix in known.suffixes.split())
# Camera RAW files look like TIFF, and Pillow would silently give their small preview.
UNSUPPORTED_SUFFIXES = frozenset(
    ("arw", "cr2", "cr3", "dng", "nef", "nrw", "orf", "pef", "raf", "rw2", "srw", "exr", "jp2", "jxl", "psd")
)
_NOT_PICTURES = (
    (re.compile(rb"(\xef\xbb\xbf)?\s*<(!doctype|html|head|body|\?xml)", re.IGNORECASE), "a web page"),
    (re.compile(rb"version https://git-lfs"), "a Git LFS pointer (run `git lfs pull`)"),
    (re.compile(rb"PK(\x03\x04|\x05\x06)"), "a zip archive"),
    (re.compile(rb"%PDF"), "a PDF"),
    (re.compile(rb"\x93NUMPY"), "a numpy array"),
    (re.compile(rb"PAR1"), "a Parquet file"),
)


def sniff(head: bytes) -> Format | None:
    for known in FORMATS:
        if known.magic.match(head):
            return known
    return None


def describe(head: bytes) -> str | None:
    """Says what a file that begins with these bytes is, if it is something well known."""
    if not head:
        return "empty"
    if known := sniff(head):
        return f"a {known.name} picture"
    return next((what for magic, what in _NOT_PICTURES if magic.match(head)), None)


def identify(data: bytes) -> Format:
    if known := sniff(data):
        return known
    what = describe(data[:SNIFF_BYTES])
    raise BadPhoto(f"not a picture: the file is {what}" if what else "not a picture in any supported format")


def open_picture(data: bytes) -> Image.Image:
    """Reads the header only. `Image.open` would apply Pillow's process-wide pixel limit in place of ours."""
    module, _, opener = identify(data).opener.rpartition(".")
    picture: Image.Image = getattr(importlib.import_module(module), opener)(io.BytesIO(data))
    check_size(*picture.size)
    return picture


def has_video_suffix(path: str) -> bool:
    _, dot, suffix = path.strip().rpartition(".")
    return bool(dot) and suffix.lower() in VIDEO_SUFFIXES


def has_picture_suffix(path: str) -> bool:
    """Says whether a name is that of a photo or of a video."""
    return has_photo_suffix(path) or has_video_suffix(path)


def has_photo_suffix(path: str) -> bool:
    _, dot, suffix = path.strip().rpartition(".")
    return bool(dot) and suffix.lower() in PHOTO_SUFFIXES


def without_photo_suffix(path: str) -> str:
    stem, dot, suffix = path.rpartition(".")
    return stem if dot and suffix.lower() in PHOTO_SUFFIXES else path


def is_lossy(content: object) -> bool:
    if not isinstance(content, bytes) or not sniff(content):
        return False
    return identify(content).name in LOSSY and b"VP8L" not in content[:64]
