"""The one way from an input picture to the bytes that are stored."""

import errno
from typing import NamedTuple

import numpy as np
from PIL import Image

from my_datasets.photos import colour, encode, exif, formats, geometry, jpeg
from my_datasets.photos.limits import BadPhoto, check_size
from my_datasets.spec import Options

_MACHINE_FAULTS = (errno.EFBIG, errno.EMFILE, errno.ENOMEM, errno.ENOSPC)  # No photo is to blame for these.
_REPAIRED = "repaired without re-encoding (padding, end marker or header fields)"
_PROFILE = "colour profile converted to sRGB"


class Photo(NamedTuple):
    data: bytes
    changes: str = ""  # Empty when `data` is the input itself.


class _Pixels(NamedTuple):
    picture: Image.Image
    size: geometry.Size  # The full size, where `picture` was decoded smaller.
    changes: list[str]
    orientation: int = 1
    profile: bytes = b""
    shrink: int = 1
    jpeg: bytes | None = None


def prepare(content: bytes | np.ndarray, options: Options, lossless: bool = False, half: str | None = None) -> Photo:
    """Returns what to store, or raises BadPhoto. `half` takes side "a" or "b" of a side-by-side picture."""
    try:
        if isinstance(content, np.ndarray):
            opened: Photo | _Pixels = _open_array(content)
        elif formats.identify(content).name == "JPEG":
            opened = _open_jpeg(content, options, lossless, half)
        else:
            opened = _open_other(content, options, lossless, half)
        return opened if isinstance(opened, Photo) else _convert(opened, options, lossless, half)
    except (BadPhoto, MemoryError, ImportError):
        raise
    except Exception as error:  # Decoders meet damage with nearly every type of exception.
        if isinstance(error, OSError) and error.errno in _MACHINE_FAULTS:
            raise
        raise BadPhoto(f"damaged picture: {' '.join(str(error).split()) or type(error).__name__}") from error


def _as_picture(pixels: np.ndarray) -> Image.Image:
    return Image.fromarray(pixels[..., 0] if pixels.shape[2:] == (1,) else pixels)


def _open_array(pixels: np.ndarray) -> _Pixels:
    check_size(pixels.shape[1], pixels.shape[0])
    picture = _as_picture(pixels)
    return _Pixels(picture, picture.size, ["encoded from pixels"])


def _open_jpeg(data: bytes, options: Options, lossless: bool, half: str | None) -> Photo | _Pixels:
    header = jpeg.read_header(data)
    size, orientation = (header.width, header.height), exif.orientation(header.exif)
    target = geometry.stored_size(*size, options)
    changes = []
    if header.coding != "huffman":
        changes.append(f"{header.coding} coding")
    if header.components == 4:
        changes.append("CMYK converted to sRGB")
    if lossless:
        changes.append("JPEG stored as PNG")
    to_grey = options.grey and header.components > 1
    try:
        if not (changes or half or to_grey or orientation > 1 or target != size):
            if photo := _keep_jpeg(data, header, options):
                return photo
            changes.append(_PROFILE)
        if header.components == 4 and header.coding != "lossless":
            data = jpeg.decode_strictly(data, header, "CMYK", 8).data
        elif header.coding != "lossless":
            shrink = 1 if half or lossless else jpeg.largest_shrink(*size, *target)
            pixels, data = jpeg.decode_strictly(data, header, "GRAY" if header.components == 1 else "RGB", shrink)
            return _Pixels(_as_picture(pixels), size, changes, orientation, header.profile, shrink, data)
    except jpeg.OddSampling:
        changes.append("unusual chroma sampling")
    return _Pixels(formats.open_picture(data), size, changes, orientation, header.profile, jpeg=data)


def _keep_jpeg(data: bytes, header: jpeg.Header, options: Options) -> Photo | None:
    """The JPEG without re-encoding, or None where its profile visibly changes it."""
    mode = "L" if header.components == 1 else "RGB"
    has_profile = bool(header.profile) and colour.transform_to_srgb(header.profile, mode) is not None
    sound = data
    if has_profile or options.check == "full" or not jpeg.looks_whole(data, header):
        thumbnail, sound = jpeg.decode_strictly(data, header, "RGB" if has_profile and mode == "RGB" else "GRAY", 8)
        if has_profile and colour.changes_visibly(_as_picture(thumbnail), header.profile):
            return None
    changes = [] if sound is data else [_REPAIRED]
    if options.strip_exif and (bare := jpeg.without_metadata(sound)) != sound:
        sound = bare
        changes.append("EXIF and other metadata dropped without re-encoding")
    return Photo(sound, "; ".join(changes))


def _open_other(data: bytes, options: Options, lossless: bool, half: str | None) -> Photo | _Pixels:
    name = formats.identify(data).name
    if name == "PNG":
        formats.open_picture(data).verify()  # Only this reads the checksums, on which TensorFlow insists.
    picture = formats.open_picture(data)
    animated = getattr(picture, "is_animated", False)
    picture.load()
    # Pillow's TIFF reader and pillow-heif turn the picture themselves.
    orientation = 1 if name in ("TIFF", "HEIC") else exif.orientation(picture.info.get("exif") or b"")
    if lossless and name == "PNG" and not (animated or half or orientation > 1 or options.strip_exif):
        eight_bits = data[24] == 8
        plain = picture.mode in (("L",) if options.grey else ("L", "RGB")) and not picture.has_transparency_data
        if eight_bits and plain and geometry.stored_size(*picture.size, options) == picture.size:
            return Photo(data)
    changes = [f"{name} stored as {'PNG' if lossless else 'JPEG'}"]
    if animated:
        changes.append("first frame only")
    return _Pixels(picture, picture.size, changes, orientation, picture.info.get("icc_profile") or b"")


def _convert(source: _Pixels, options: Options, lossless: bool, half: str | None) -> Photo:
    changes, orientation, size = source.changes, source.orientation, source.size
    if source.picture.has_transparency_data:
        changes.append("transparency laid over white")
    picture = colour.to_opaque_8_bit(source.picture, keep_values=lossless)
    if orientation > 1:
        changes.append(f"turned upright (orientation {orientation})")
    if half:
        picture, orientation = geometry.take_half(geometry.upright(picture, orientation), half), 1
        size = picture.size
        changes.append("cut into sides A and B")
    target = geometry.stored_size(*size, options)
    if target != size:
        extent = size[0] / source.shrink, size[1] / source.shrink
        picture = geometry.resize(picture, extent, target, crop=options.fit == "crop", nearest=lossless)
        changes.append(f"resized from {size[0]}x{size[1]}" + ("" if options.size else " so that TensorFlow decodes it"))
    # A mask's values are class numbers, which a profile would change.
    profile = b"" if lossless and picture.mode != "CMYK" else source.profile
    if profile and _PROFILE not in changes and colour.transform_to_srgb(profile, picture.mode):
        changes.append(_PROFILE)
    picture = colour.to_srgb(geometry.upright(picture, orientation), profile)
    if options.grey and picture.mode != "L":
        picture = picture.convert("L")
        changes.append("made grey")
    if lossless:
        return Photo(encode.to_png(picture), "; ".join(changes))
    original = None
    if source.jpeg:
        enlargement = max(1, target[0] * target[1] / (size[0] * size[1]))
        budget = encode.MAX_GROWTH * len(source.jpeg) * enlargement / (2 if half else 1)
        original = encode.Original(source.jpeg, budget, target == size, source.orientation > 4)
    return Photo(encode.to_jpeg(picture, options.quality, original), "; ".join(changes))
