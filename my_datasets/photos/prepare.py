"""The one way from an input picture to the bytes that are stored."""

import re
from typing import NamedTuple

import numpy as np
from PIL import Image

from my_datasets.options import PHOTO, Options
from my_datasets.photos import (
    colour,
    decode,
    encode,
    exact,
    exif,
    formats,
    geometry,
    jpeg,
    memory,
    png,
    remarks,
    values,
)
from my_datasets.photos.geometry import Fit, Frame
from my_datasets.photos.limits import BadPhoto, blaming_the_photo
from my_datasets.spec import LOSSLESS, Column

AS_JPEG = Column("image", shape=(None, None, 3), encoding="jpeg", picture=PHOTO)
AS_LOSSLESS = Column("image", shape=(None, None, 3), encoding="png", picture=LOSSLESS)

_REPAIRED = "repaired without re-encoding (padding, end marker or header fields)"
_PROFILE = "colour profile converted to sRGB"
_LOSSY_FORMATS = ("JPEG", "WebP", "HEIC", "AVIF")
_PNG_MODES = {1: ("1", "L"), 2: ("LA",), 3: ("1", "L", "P", "RGB"), 4: ("RGBA",), None: ("L", "LA", "RGB", "RGBA")}
_BYTES_A_PIXEL = 16  # A conversion holds about four copies at once.


class Photo(NamedTuple):
    data: bytes
    changes: str = ""  # What was done, and what is worth knowing.


class _Wanted(NamedTuple):
    options: Options
    column: Column
    frame: Frame

    @property
    def is_lossless(self) -> bool:
        return self.column.picture == LOSSLESS

    @property
    def is_grey(self) -> bool:
        return (self.options.grey and self.column.type == "image") or self.column.shape[2] in (1, 2)

    @property
    def has_alpha(self) -> bool:
        return self.column.shape[2] in (2, 4)

    def fit(self, size: geometry.Size, orientation: int) -> Fit:
        return Fit.of(size, orientation, self.options, self.column.shape, self.frame.aspect)

    def as_png(self, source_format: str) -> bool:
        encoding = self.column.encoding
        return self.has_alpha or encoding == "png" or (not encoding and source_format not in _LOSSY_FORMATS)


class _Pixels(NamedTuple):
    picture: Image.Image
    size: geometry.Size  # The full size, where `picture` was decoded smaller.
    changes: list[str]
    format: str = ""
    orientation: int = 1
    profile: bytes = b""
    shrink: int = 1
    jpeg: bytes | None = None


def prepare(content: decode.Content, options: Options, column: Column = AS_JPEG, frame: Frame | None = None) -> Photo:
    """Returns what to store in `column`, or raises BadPhoto."""
    wanted = _Wanted(options, column, frame or Frame())
    with blaming_the_photo():
        if isinstance(content, bytes) and formats.identify(content).name == "JPEG" and not column.is_exact:
            return _prepare_jpeg(content, wanted)
        header = decode.header(content)
        with memory.reserved(header.width * header.height * _BYTES_A_PIXEL * (3 if header.is_deep else 1)):
            if column.is_exact:
                data, changes = exact.prepare(content, *wanted)
                return Photo(data, "; ".join(changes))
            opened = _open_other(content, header, wanted)
            return opened if isinstance(opened, Photo) else _convert(opened, wanted)


def _prepare_jpeg(data: bytes, wanted: _Wanted) -> Photo:
    header = jpeg.read_header(data)
    size, own = (header.width, header.height), exif.orientation(header.exif)
    orientation, half = wanted.frame.turn(own), wanted.frame.half
    fit, area = wanted.fit(size, orientation), header.width * header.height
    coefficients = 2 * area * header.components if header.is_progressive else 0
    changes = []
    if header.coding != "huffman":
        changes.append(f"{header.coding} coding")
    if header.components == 4:
        changes.append("CMYK converted to sRGB")
    if wanted.is_lossless or wanted.has_alpha:
        changes.append("JPEG stored as PNG")
    if not (changes or half or (wanted.is_grey and header.components > 1) or orientation > 1 or fit.changes):
        try:
            with memory.reserved(coefficients):
                if photo := _keep_jpeg(data, header, wanted.options, own):
                    return photo
            changes.append(_PROFILE)
        except jpeg.OddSampling:
            pass  # Met again below.
    is_scaled = not (half or wanted.is_lossless or header.components == 4 or header.coding == "lossless")
    shrink = jpeg.largest_shrink(*size, *fit.target) if is_scaled else 1
    with memory.reserved(coefficients + area * _BYTES_A_PIXEL // shrink**2):
        picture = None
        try:
            if header.components == 4 and header.coding != "lossless":
                data = jpeg.decode_strictly(data, header, "CMYK", 8).data
            elif header.coding != "lossless":
                pixels, data = jpeg.decode_strictly(data, header, "GRAY" if header.components == 1 else "RGB", shrink)
                picture = encode.as_picture(pixels)
        except jpeg.OddSampling:
            changes.append("unusual chroma sampling")
        if picture is None:
            picture, shrink = formats.open_picture(data), 1
        return _convert(_Pixels(picture, size, changes, "JPEG", own, header.profile, shrink, data), wanted)


def _keep_jpeg(data: bytes, header: jpeg.JpegHeader, options: Options, orientation: int) -> Photo | None:
    """The JPEG without re-encoding, or None where its profile visibly changes it."""
    mode = "L" if header.components == 1 else "RGB"
    has_profile = bool(header.profile) and colour.transform_to_srgb(header.profile, mode) is not None
    sound = data
    if has_profile or options.check == "full" or not jpeg.looks_whole(data, header):
        thumbnail, sound = jpeg.decode_strictly(data, header, "RGB" if has_profile and mode == "RGB" else "GRAY", 8)
        if has_profile and colour.changes_visibly(encode.as_picture(thumbnail), header.profile):
            return None
    changes = [] if sound is data else [_REPAIRED]
    if orientation > 1:  # OpenCV and viewers would turn what TensorFlow does not.
        sound = sound.replace(header.exif, exif.without_rotation(header.exif), 1)
        changes.append(f"{remarks.UNTURNED}, and reset without re-encoding")
    if options.strip_exif and (bare := jpeg.without_metadata(sound)) != sound:
        sound = bare
        changes.append("EXIF and other metadata dropped without re-encoding")
    return Photo(sound, "; ".join(changes))


def _open_other(content: decode.Content, header: decode.Header, wanted: _Wanted) -> Photo | _Pixels:
    if isinstance(content, np.ndarray):
        name, changes = "", ["encoded from pixels"]
    else:
        name = formats.identify(content).name
        changes = [f"{name} stored as {'PNG' if wanted.as_png(name) else 'JPEG'}"]
    if isinstance(content, np.ndarray) or header.is_deep:
        pixels = decode.to_array(content)
        if not 1 <= pixels.shape[2] <= 4:
            raise BadPhoto(f"unsupported: a picture of {pixels.shape[2]} channels; save up to 4 in each")
        picture = _from_deep(pixels, content, wanted, changes) if header.is_deep else encode.as_picture(pixels)
    else:
        picture = decode.load(content)
        if name == "PNG" and header.orientation == 1 and _keeps_png(content, picture, wanted):
            return Photo(content)
        if getattr(picture, "is_animated", False):
            changes.append("first frame only")
        if name in ("AVIF", "HEIC"):
            changes += _unheeded_boxes(content, name, picture)
    is_blurred = wanted.column.encoding == "jpeg" and name not in _LOSSY_FORMATS and not header.is_deep
    if is_blurred and len(picture.getcolors(32) or ()) > 1:
        changes.append(remarks.LIKE_A_MASK)
    profile = picture.info.get("icc_profile") or b""
    return _Pixels(picture, picture.size, changes, name, header.orientation, profile)


def _from_deep(pixels: np.ndarray, content: decode.Content, wanted: _Wanted, changes: list[str]) -> Image.Image:
    """A picture of more than 8 bits, in 8."""
    value_range = wanted.column.value_range
    if wanted.is_lossless and not value_range:
        if not np.array_equal(pixels, levels := np.nan_to_num(pixels).clip(0, 255).astype(np.uint8)):
            raise BadPhoto(
                f"its values run from {pixels.min():g} to {pixels.max():g}, and lossless storage holds 8 bits; "
                "keep them with the type values or mask (--image-type, --a-type, --b-type)"
            )
        return encode.as_picture(levels)
    if pixels.dtype == np.uint16 and isinstance(content, bytes) and not wanted.options.photo_range:
        value_range = (0, 65535)
    elif value_range is None:
        try:
            value_range = values.decide_range(pixels.dtype, *values.extremes([pixels]), "it")
        except ValueError as error:
            raise BadPhoto(str(error).rstrip(".")) from error
        changes.append(remarks.GUESSED_RANGE)
    changes.append(f"{pixels.dtype} {remarks.DEEP}, with {value_range[0]:g} as black and {value_range[1]:g} as white")
    levels = values.to_levels(pixels, value_range)
    info = formats.open_picture(content).info if isinstance(content, bytes) and pixels.dtype == np.uint16 else {}
    if isinstance(transparent := info.get("transparency"), int):
        levels[pixels == transparent] = 255
    picture = encode.as_picture(levels)
    picture.info["icc_profile"] = info.get("icc_profile")
    return picture


def _keeps_png(data: bytes, picture: Image.Image, wanted: _Wanted) -> bool:
    channels = 1 if wanted.is_grey and not wanted.has_alpha else wanted.column.shape[2]
    if not wanted.as_png("PNG") or wanted.frame.half or wanted.frame.turn(1) > 1 or wanted.options.strip_exif:
        return False
    if (
        picture.mode not in _PNG_MODES[channels]
        or "transparency" in picture.info
        or getattr(picture, "n_frames", 1) > 1
    ):
        return False
    if wanted.is_lossless:
        if png.bit_depth(data) != 8 or picture.mode == "P":
            return False
    elif (profile := picture.info.get("icc_profile")) and picture.mode in ("L", "RGB"):
        thumbnail = picture.resize((64, 64), Image.Resampling.NEAREST)
        if colour.changes_visibly(thumbnail, profile):
            return False
    return not wanted.fit(picture.size, 1).changes and png.is_sound(data)


def _unheeded_boxes(data: bytes, name: str, picture: Image.Image) -> list[str]:
    """What an AVIF or HEIC states in its header, and its decoder does not act on."""
    head, found = data.partition(b"mdat")[0], []
    if stated := re.search(rb"colrnclx\0(.)\0(.)", head, re.DOTALL):
        is_hdr, is_wide = stated[2][0] in (16, 18), stated[1][0] in (9, 11, 12)
        if is_hdr or (is_wide and not picture.info.get("icc_profile")):
            found.append(remarks.HDR)
    if name == "AVIF" and b"\0\0\0\x28clap" in head:  # libheif applies a HEIC's.
        found.append(remarks.CROP_BOX)
    return found


def _convert(source: _Pixels, wanted: _Wanted) -> Photo:
    (options, column, frame), picture, changes = wanted, source.picture, source.changes
    turn = orientation = frame.turn(source.orientation)
    keeps_alpha = wanted.has_alpha or (column.shape[2] is None and picture.has_transparency_data)
    if keeps_alpha:
        picture = picture.convert("RGBA")
    else:
        if picture.has_transparency_data and picture.convert("RGBA").getchannel("A").getextrema() != (255, 255):
            changes.append(remarks.FLATTENED)
        picture = colour.to_opaque(picture)
    if orientation > 1:
        changes.append(f"turned upright (orientation {orientation})")
    elif source.orientation > 1:
        changes.append(remarks.UNTURNED)
    size = source.size
    if frame.half:
        picture, orientation = geometry.upright(picture, orientation), 1
        left, right = geometry.half_columns(picture.width, frame.half)
        picture = picture.crop((left, 0, right, picture.height))
        size = picture.size
        changes.append("cut into sides A and B")
    fit = wanted.fit(size, orientation)
    if fit.changes:
        picture = fit.resize(picture, source.shrink, nearest=wanted.is_lossless)
        is_asked = options.size or any(column.shape[:2])
        changes.append(f"resized from {size[0]}x{size[1]}" + ("" if is_asked else " so that TensorFlow decodes it"))
    picture = geometry.upright(picture, orientation)
    if not keeps_alpha:
        # A mask's values are class numbers, which a profile would change.
        profile = b"" if wanted.is_lossless and picture.mode != "CMYK" else source.profile
        if profile and _PROFILE not in changes and colour.transform_to_srgb(profile, picture.mode):
            changes.append(_PROFILE)
        picture = colour.to_srgb(picture, profile)
    if wanted.is_grey and picture.mode != "L":
        picture = picture.convert("LA" if column.shape[2] == 2 else "L")
        changes.append("made grey")
    if keeps_alpha or wanted.as_png(source.format):
        return Photo(encode.to_png(picture), "; ".join(changes))
    original = None
    if source.jpeg:
        enlargement = max(1, fit.target[0] * fit.target[1] / (size[0] * size[1]))
        budget = encode.MAX_GROWTH * len(source.jpeg) * enlargement / (2 if frame.half else 1)
        original = encode.Original(source.jpeg, budget, not fit.changes, turn > 4)
    return Photo(encode.to_jpeg(picture, options.quality, original), "; ".join(changes))
