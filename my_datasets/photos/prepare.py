"""This is the one way from an input picture to the bytes that are stored."""

import contextlib

import numpy as np
from PIL import Image

from my_datasets.conventions.ranges import decide_range
from my_datasets.errors import DataError
from my_datasets.example.columns import PhotoColumn, PictureColumn
from my_datasets.example.fields import Content, Picture
from my_datasets.example.remarks import Event, Remark
from my_datasets.example.transform import NO_TURN
from my_datasets.options import Options
from my_datasets.photos import (
    colour,
    convert,
    decode,
    encode,
    exact,
    exif,
    formats,
    geometry,
    jpeg,
    memory,
    png,
    signalled,
    tiff,
    values,
)
from my_datasets.photos.convert import Prepared, SourceImage, Target
from my_datasets.photos.limits import BadPhoto, blaming_the_photo

AS_JPEG = PhotoColumn(shape=(None, None, 3), encoding="jpeg")
_PNG_MODES = {1: ("1", "L"), 2: ("LA",), 3: ("1", "L", "P", "RGB"), 4: ("RGBA",), None: ("L", "LA", "RGB", "RGBA")}
_BYTES_A_PIXEL = 16  # A conversion holds about four copies at once.


def prepare(content: Content, options: Options) -> Prepared:
    """Prepares a photo that has nothing beside it."""
    header = decode.header(content)
    transform = geometry.fitting(header.size, header.orientation, options, AS_JPEG.shape)
    return prepare_picture(Picture(content, nearest=False).follow(transform), header, options, AS_JPEG)


def prepare_picture(picture: Picture, header: decode.Header, options: Options, column: PictureColumn) -> Prepared:
    """Returns what to store in `column`, after the picture's transforms. Raises BadPhoto."""
    content = picture.content
    target = Target(picture, options, column)
    with blaming_the_photo():
        if isinstance(content, bytes) and formats.identify(content).name == "JPEG" and not column.is_exact:
            return _prepare_jpeg(content, header.orientation, target)

        copies = 3 if header.is_deep else 1
        with memory.reserved(header.width * header.height * _BYTES_A_PIXEL * copies):
            if column.is_exact:
                prepared = exact.to_stored(picture, header.orientation, options, column)
            else:
                opened = _open_other(content, header, target)
                prepared = opened if isinstance(opened, Prepared) else convert.convert(opened, target)
        pages = len(tiff.page_numbers(content)) if isinstance(content, bytes) else 1
        return prepared._replace(remarks=[*prepared.remarks, Event.FIRST_PAGE.remark(pages)]) if pages > 1 else prepared


def _reasons_to_convert(header: jpeg.JpegHeader, target: Target) -> list[Remark]:
    remarks = []
    if header.coding != "huffman":
        remarks.append(Event.CODING.remark(header.coding))
    if header.components == 4:
        remarks.append(Event.CMYK.remark())
    if target.column.lossless or target.has_alpha:
        remarks.append(Event.STORED_AS.remark("JPEG", "PNG"))
    return remarks


def _prepare_jpeg(data: bytes, orientation: int, target: Target) -> Prepared:
    header = jpeg.read_header(data)
    remarks = _reasons_to_convert(header, target)
    loses_colour = target.is_grey and header.components > 1
    if not (remarks or loses_colour or target.moves):
        # A file of odd sampling is met again below.
        with memory.reserved(header.coefficient_bytes), contextlib.suppress(jpeg.OddSampling):
            if kept := _keep_jpeg(data, header, target.options, orientation):
                return kept
            remarks.append(Event.PROFILE.remark())

    can_shrink = not (target.is_half or target.column.lossless or header.components == 4 or header.coding == "lossless")
    shrink = jpeg.largest_shrink(header.width, header.height, *target.fit.size) if can_shrink else 1
    with memory.reserved(header.coefficient_bytes + header.width * header.height * _BYTES_A_PIXEL // shrink**2):
        try:
            image, data = _decode_jpeg(data, header, shrink)
        except jpeg.OddSampling:
            remarks.append(Event.ODD_SAMPLING.remark())
            image = formats.open_picture(data)
            shrink = 1
        return convert.convert(SourceImage(image, remarks, "JPEG", orientation, header.profile, shrink, data), target)


def _decode_jpeg(data: bytes, header: jpeg.JpegHeader, shrink: int) -> tuple[Image.Image, bytes]:
    """Returns the picture, and the bytes that decoded.

    Pillow reads the kinds that simplejpeg can only check, or not at all.
    """
    if header.coding == "lossless":
        return formats.open_picture(data), data
    if header.components == 4:
        data = jpeg.decode_strictly(data, header, "CMYK", 8).data
        return formats.open_picture(data), data
    pixels, data = jpeg.decode_strictly(data, header, "GRAY" if header.components == 1 else "RGB", shrink)
    return encode.as_picture(pixels), data


def _keep_jpeg(data: bytes, header: jpeg.JpegHeader, options: Options, orientation: int) -> Prepared | None:
    """Returns the JPEG without re-encoding, or None where its profile visibly changes it."""
    mode = "L" if header.components == 1 else "RGB"
    has_profile = bool(header.profile) and colour.transform_to_srgb(header.profile, mode) is not None
    sound = data
    if has_profile or options.check == "full" or not jpeg.looks_whole(data, header):
        colorspace = "RGB" if has_profile and mode == "RGB" else "GRAY"
        thumbnail, sound = jpeg.decode_strictly(data, header, colorspace, 8)
        if has_profile and colour.changes_visibly(encode.as_picture(thumbnail), header.profile):
            return None

    remarks = [] if sound is data else [Event.REPAIRED.remark()]
    if orientation != NO_TURN:  # OpenCV and viewers would turn what TensorFlow does not.
        sound = sound.replace(header.exif, exif.without_rotation(header.exif), 1)
        sound = sound.replace(header.xmp, exif.xmp_without_rotation(header.xmp), 1)
        remarks += [Event.UNTURNED.remark(), Event.TAG_RESET.remark()]
    kept = Prepared.kept(sound, jpeg.without_metadata(sound) if options.strip_exif else sound)
    return Prepared(kept.data, [*remarks, *kept.remarks]) if remarks else kept


def _would_blur_classes(image: Image.Image, format_name: str, column: PictureColumn) -> bool:
    is_made_lossy = column.encoding == "jpeg" and format_name not in formats.LOSSY
    return is_made_lossy and len(image.getcolors(32) or ()) > 1


def _open_other(content: Content, header: decode.Header, target: Target) -> Prepared | SourceImage:
    if isinstance(content, np.ndarray):
        name = ""
        remarks = [Event.FROM_PIXELS.remark()]
    else:
        name = formats.identify(content).name
        remarks = [Event.STORED_AS.remark(name, "PNG" if target.is_png(name) else "JPEG")]

    if isinstance(content, bytes):
        signalled.refuse_hdr(content, name)
    if isinstance(content, np.ndarray) or header.is_deep:
        pixels = decode.to_array(content)
        if not 1 <= pixels.shape[2] <= 4:
            raise BadPhoto(f"unsupported: a picture of {pixels.shape[2]} channels; save up to 4 in each")
        image = _from_deep(pixels, content, target, remarks) if header.is_deep else encode.as_picture(pixels)
        profile = image.info.get("icc_profile") or b""
    else:
        image = decode.load(content)
        profile = decode.profile_of(content, image)
        if name == "PNG" and header.orientation == NO_TURN and _keeps_png(content, image, profile, target):
            return Prepared.kept(content, png.without_metadata(content) if target.options.strip_exif else content)
        if name != "TIFF" and getattr(image, "is_animated", False):
            remarks.append(Event.FIRST_FRAME.remark())

    if not header.is_deep and _would_blur_classes(image, name, target.column):
        remarks.append(Event.LIKE_A_MASK.remark())
    if isinstance(content, bytes) and not target.column.lossless:
        image = signalled.as_signalled(content, name, image, remarks)
    return SourceImage(image, remarks, name, header.orientation, profile)


def _from_deep(pixels: np.ndarray, content: Content, target: Target, remarks: list[Remark]) -> Image.Image:
    """Converts a picture of more than 8 bits to 8. What is done is added to `remarks`."""
    value_range = target.column.value_range
    if target.column.lossless and not value_range:
        levels = np.nan_to_num(pixels).clip(0.0, 255.0).astype(np.uint8)
        if not np.array_equal(pixels, levels):
            raise BadPhoto(
                f"its values run from {pixels.min():g} to {pixels.max():g}, and lossless storage holds 8 bits; "
                "keep them with the type values or mask (--image-type, --a-type, --b-type)"
            )
        return encode.as_picture(levels)

    transparent = profile = None
    if isinstance(content, bytes) and pixels.dtype == np.uint16:
        opened = formats.open_picture(content)
        transparent = opened.info.get("transparency")
        profile = decode.profile_of(content, opened)
        if not target.options.photo_range:
            value_range = (0, 65535)
    if value_range is None:  # A builder's own code yields its pictures one by one, so planning never saw them all.
        try:
            value_range = decide_range(pixels.dtype, *values.extremes([pixels]), "it")
        except DataError as error:
            raise BadPhoto(str(error).rstrip(".")) from error
        remarks.append(Event.GUESSED_RANGE.remark())

    remarks.append(Event.DEEP.remark(str(pixels.dtype), *value_range))
    levels = values.to_levels(pixels, value_range)
    if isinstance(transparent, int):
        levels = np.dstack([levels, np.where(pixels == transparent, 0, 255).astype(np.uint8)])
    image = encode.as_picture(levels)
    image.info["icc_profile"] = profile
    return image


def _keeps_png(data: bytes, image: Image.Image, profile: bytes, target: Target) -> bool:
    if not target.is_png("PNG") or target.moves:
        return False
    channels = 1 if target.is_grey and not target.has_alpha else target.column.shape[2]
    is_animated = getattr(image, "n_frames", 1) > 1
    if image.mode not in _PNG_MODES[channels] or "transparency" in image.info or is_animated:
        return False

    if target.column.lossless:
        if png.bit_depth(data) != 8 or image.mode == "P":
            return False
    elif signalled.has_wide_colours(data, "PNG"):
        return False
    elif profile and image.mode in ("L", "P", "RGB"):
        thumbnail = colour.to_opaque(image.resize((64, 64), Image.Resampling.NEAREST))
        if colour.changes_visibly(thumbnail, profile):
            return False
    return png.is_sound(data)
