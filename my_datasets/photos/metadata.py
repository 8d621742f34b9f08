"""What can hold a position is dropped from a picture's file, which keeps its look, its pages and its frames."""

import io
import struct

from PIL import Image, ImageOps, ImageSequence, TiffImagePlugin

from my_datasets.example.resample import turned_array
from my_datasets.example.transform import NO_TURN
from my_datasets.photos import adobe_rgb, decode, encode, exif, formats, jpeg, png, tiff, webp
from my_datasets.photos.limits import blaming_the_photo

_KEYS_OF_METADATA = ("exif", "xmp", "comment", "metadata")
# A description, the camera, a time, people, XMP, IPTC, Photoshop's block, EXIF, GPS and GeoTIFF's tie points.
_TIFF_METADATA = {270, 271, 272, 306, 315, 316, 33432, 700, 33723, 34377, 34665, 34853, 33922}


def _segment(marker: bytes, content: bytes) -> bytes:
    return marker + struct.pack(">H", len(content) + 2) + content


def _bare_jpeg(data: bytes, orientation: int) -> bytes:
    bare = jpeg.without_metadata(data)
    needed = _segment(b"\xff\xe1", exif.START + exif.of_the_look(orientation)) if orientation != NO_TURN else b""
    if jpeg.read_header(data).profile is adobe_rgb.PROFILE:
        needed += _segment(b"\xff\xe2", b"ICC_PROFILE\0\1\1" + adobe_rgb.PROFILE)
    return bare[:2] + needed + bare[2:] if needed else bare


def _exif_of_the_look(data: bytes, orientation: int) -> bytes:
    """Returns a block with all that the metadata says of how the picture looks, or nothing if it says nothing."""
    with blaming_the_photo():
        is_adobe_rgb = decode.profile_of(data, formats.open_picture(data)) is adobe_rgb.PROFILE
    return exif.of_the_look(orientation, is_adobe_rgb) if is_adobe_rgb or orientation != NO_TURN else b""


def _has_metadata(picture: Image.Image) -> bool:
    if isinstance(picture, TiffImagePlugin.TiffImageFile):
        return any(_TIFF_METADATA & picture.tag_v2.keys() for _ in ImageSequence.Iterator(picture))
    return any(picture.info.get(key) for key in _KEYS_OF_METADATA)


def _written_anew(picture: Image.Image, name: str, profile: bytes) -> bytes:
    """Nothing is lost by it: a TIFF and a GIF stay what they are, and any other becomes a PNG."""
    frames = []
    durations = []
    for frame in ImageSequence.Iterator(picture):
        frames.append(ImageOps.exif_transpose(frame).copy())
        durations.append(frame.info.get("duration") or 0)
        frames[-1].info = {key: value for key, value in frame.info.items() if key in ("transparency", "loop")}
    options = {"compression": "tiff_deflate"} if name == "TIFF" else {"duration": durations} if frames[1:] else {}
    file = io.BytesIO()
    kind = name if name in ("TIFF", "GIF") else "PNG"
    frames[0].save(file, kind, save_all=len(frames) > 1, append_images=frames[1:], icc_profile=profile, **options)
    return file.getvalue()


def stripped(data: bytes) -> bytes:
    known = formats.sniff(data)
    if known is None or known.name in ("BMP", "PNM"):
        return data
    header = decode.header(data)
    if known.name == "JPEG":
        return _bare_jpeg(data, header.orientation)
    if known.name == "PNG":
        return png.without_metadata(data, _exif_of_the_look(data, header.orientation))
    if known.name == "WebP":
        return webp.without_metadata(data, _exif_of_the_look(data, header.orientation))
    with blaming_the_photo():
        try:
            picture = formats.open_picture(data)
            if not _has_metadata(picture):
                return data
            if not header.is_deep or (known.name == "TIFF" and not tiff.has_deep_colours(picture)):
                return _written_anew(picture, known.name, decode.profile_of(data, picture))
        except (OSError, ValueError):
            if not header.is_deep:
                raise
    return encode.array_to_file(turned_array(decode.to_array(data), header.orientation))  # Pillow holds 8 bits.
