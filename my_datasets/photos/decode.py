"""Pictures are decoded to pixels, with every bit of them."""

import contextlib
import io
import math
import re
from typing import NamedTuple

import numpy as np
from PIL import Image

from my_datasets.example.fields import Content
from my_datasets.example.transform import NO_TURN, Size
from my_datasets.photos import adobe_rgb, colour, exif, formats, jpeg, memory, png
from my_datasets.photos.limits import BadPhoto, DamagedPhoto, blaming_the_photo, check_size

_WIDTH, _HEIGHT, _BITS, _SAMPLES, _SAMPLE_FORMAT = 256, 257, 258, 277, 339  # TIFF's tags.
_DEEP_MODES = ("I", "F")
_METADATA_OF_A_PNG = re.compile(rb"eXIf|XML:com\.adobe\.xmp|Raw profile type")


class Header(NamedTuple):
    width: int
    height: int
    orientation: int = 1  # Still to be applied to the decoded pixels.
    is_deep: bool = False  # It holds more than 8 bits a value.

    @property
    def size(self) -> Size:
        return Size(self.width, self.height)


def header(content: Content) -> Header:
    if isinstance(content, np.ndarray):
        check_size(content.shape[1], content.shape[0])
        return Header(content.shape[1], content.shape[0], 1, content.dtype != np.uint8)
    with blaming_the_photo():
        name = formats.identify(content).name
        if name == "JPEG":
            frame = jpeg.read_header(content)
            return Header(frame.width, frame.height, exif.orientation(frame.exif, frame.xmp))
        unturned = _unturned(content)
        if name == "TIFF" and (size := _size_of_a_deep_tiff(unturned)):
            return Header(*size, exif.orientation(content, exif.xmp_in(content)), is_deep=True)
        picture = formats.open_picture(unturned)
        # pillow-heif turns the picture itself.
        orientation = NO_TURN if name == "HEIC" else exif.orientation(*exif_and_xmp(content, picture))
        is_deep = picture.mode.startswith(_DEEP_MODES) or (name == "PNG" and png.bit_depth(content) > 8)
        return Header(*picture.size, orientation, is_deep)


def exif_and_xmp(data: bytes, picture: Image.Image) -> tuple[bytes, bytes]:
    """Returns the two blocks of metadata of a file, which has been opened as `picture`."""
    if picture.format == "TIFF":  # EXIF has the layout of a TIFF.
        return data, exif.xmp_in(data)
    if picture.format == "PNG" and _METADATA_OF_A_PNG.search(data, data.rfind(b"IDAT")):
        picture.load()  # Only this reads what follows the pixels.
    return _block(picture, "exif"), _block(picture, "xmp")


def _block(picture: Image.Image, kind: str) -> bytes:
    """ImageMagick writes a block into a PNG as a name, a length and hexadecimal digits."""
    digits = picture.info.get(f"Raw profile type {kind}", "").split()[2:]
    with contextlib.suppress(ValueError):
        return picture.info.get(kind) or bytes.fromhex("".join(digits))
    return b""


def profile_of(data: bytes, picture: Image.Image) -> bytes:
    """Returns the colour profile that a file holds, or that its EXIF names."""
    if profile := picture.info.get("icc_profile"):
        return bytes(profile)
    return adobe_rgb.PROFILE if exif.says_adobe_rgb(exif_and_xmp(data, picture)[0]) else b""


def _unturned(data: bytes) -> bytes:
    """Pillow and OpenCV turn a TIFF as they decode it, and the masks and boxes on it could not follow."""
    if formats.identify(data).name != "TIFF" or exif.orientation(data, exif.xmp_in(data)) == NO_TURN:
        return data
    return exif.xmp_without_rotation(exif.without_rotation(data))


def _size_of_a_deep_tiff(data: bytes) -> Size | None:
    """Refuses the TIFFs that are sound, but of a kind that we do not read."""
    from PIL import TiffImagePlugin

    tags = TiffImagePlugin.ImageFileDirectory_v2(data[: 16 if b"+" in data[2:4] else 8])
    file = io.BytesIO(data)
    file.seek(tags.next)
    tags.load(file)
    bits = max(tags.get(_BITS, (1,)))
    samples = tags.get(_SAMPLES, 1)
    if samples > 4 or bits not in (1, 2, 4, 8, 16, 32, 64) or (bits <= 16 and 3 in tags.get(_SAMPLE_FORMAT, ())):
        raise BadPhoto(
            f"unsupported: a TIFF with {samples} channel(s) of {bits} bits; "
            "save it with up to 4 channels of 8, 16 or 32 bits"
        )
    if bits <= 8 or tags.get(262) == 5:  # CMYK, which only Pillow converts.
        return None
    check_size(tags[_WIDTH], tags[_HEIGHT])
    sides = (tags[_HEIGHT], tags[_WIDTH]) if tags.get(274, 1) > 4 else (tags[_WIDTH], tags[_HEIGHT])
    return Size(*sides)


def load(data: bytes) -> Image.Image:
    if formats.identify(data).name == "PNG":
        formats.open_picture(data).verify()  # Only this reads the checksums.
    picture = formats.open_picture(_unturned(data))
    picture.load()
    return picture


def deep_pixels(data: bytes) -> np.ndarray:
    """Pillow would cut colour of more than 8 bits down to 8."""
    name = formats.identify(data).name
    if name not in ("PNG", "TIFF") or (name == "PNG" and png.colour_type(data) == 0):
        return np.atleast_3d(np.array(load(data)))
    import cv2

    if name == "PNG":
        formats.open_picture(data).verify()
    pixels = cv2.imdecode(np.frombuffer(_unturned(data), np.uint8), cv2.IMREAD_UNCHANGED)
    if pixels is None:
        raise DamagedPhoto(f"damaged picture, or an unsupported kind of {name}: its pixels do not decode")
    return np.atleast_3d(pixels) if pixels.ndim == 2 else pixels[..., [2, 1, 0, 3][: pixels.shape[2]]]


def to_array(content: Content, indexes: bool = False) -> np.ndarray:
    """Returns height x width x channels, as stored: grey keeps one channel, alpha stays, and nothing is turned.

    With `indexes`, a palette picture gives its indexes, and one of a single bit gives 0 and 1.
    """
    if isinstance(content, np.ndarray):
        return np.atleast_3d(content)
    with blaming_the_photo():
        if not content.startswith(jpeg.START) and header(content).is_deep:
            return deep_pixels(content)
        picture = load(content)
        if indexes and picture.mode in ("1", "P") and not _is_grey_gif(picture):
            return np.atleast_3d(np.array(picture, np.uint8))
        if picture.mode == "1":
            picture = picture.convert("L")
        elif picture.mode not in ("L", "LA", "RGB", "RGBA"):
            picture = picture.convert("RGBA" if picture.has_transparency_data else "RGB")
        return np.atleast_3d(np.array(picture))


def small_pixels(data: bytes, least_side: int, strict: bool = False) -> np.ndarray:
    """An 8-bit picture in RGB, decoded no larger than it need be."""
    with blaming_the_photo():
        if data.startswith(jpeg.START) and (frame := jpeg.read_header(data)).coding != "lossless":
            shrink = jpeg.largest_shrink(frame.width, frame.height, least_side, least_side)
            with memory.reserved(frame.coefficient_bytes), contextlib.suppress(jpeg.OddSampling):
                if strict:
                    return jpeg.decode_strictly(data, frame, "RGB", shrink).pixels
                return jpeg.decode_scaled(data, frame, "RGB", shrink, strict=False)
        with memory.reserved(8 * math.prod(formats.open_picture(data).size)):
            return np.asarray(colour.to_opaque(load(data)).convert("RGB"))


def _is_grey_gif(picture: Image.Image) -> bool:
    """GIF has no grey mode, and its writers number the levels that occur anew in each file."""
    palette = picture.getpalette() or []
    return picture.format == "GIF" and palette[0::3] == palette[1::3] == palette[2::3]
