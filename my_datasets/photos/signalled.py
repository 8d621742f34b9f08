"""An AVIF, a HEIC or a PNG may state its colours or a crop in its header, on which the decoders do not act."""

import re
import struct

import numpy as np
from PIL import Image

from my_datasets.example.remarks import Event, Remark
from my_datasets.photos.limits import BadPhoto

# These numbers are those of ITU-T H.273.
_PQ_AND_HLG = (16, 18)
_FROM_P3 = ((1.2249, -0.2249, 0), (-0.0421, 1.0421, 0), (-0.0196, -0.0786, 1.0983))
_FROM_BT2020 = ((1.6605, -0.5876, -0.0728), (-0.1246, 1.1329, -0.0083), (-0.0182, -0.1006, 1.1187))
_TO_SRGB = {9: _FROM_BT2020, 11: _FROM_P3, 12: _FROM_P3}
_ROWS_AT_ONCE = 256


def _head(data: bytes, name: str) -> bytes:
    return data.partition(b"IDAT" if name == "PNG" else b"mdat")[0] if name in ("AVIF", "HEIC", "PNG") else b""


def _code_points(head: bytes) -> tuple[int, int]:
    """Returns the primaries and the transfer function. A profile that comes first overrules them."""
    stated = re.search(rb"colr(?:prof|rICC)|colrnclx\0(.)\0(.)|\0\0\0\x04cICP(.)(.)", head, re.DOTALL)
    numbers = [group[0] for group in stated.groups() if group] if stated else []
    return (numbers[0], numbers[1]) if numbers else (0, 0)


def refuse_hdr(data: bytes, name: str) -> None:
    if _code_points(_head(data, name))[1] in _PQ_AND_HLG:
        raise BadPhoto("unsupported: an HDR picture, which would look grey; export it as an ordinary sRGB picture")


def _in_srgb(image: Image.Image, matrix: np.ndarray) -> Image.Image:
    pixels = np.array(image.convert("RGBA" if image.has_transparency_data else "RGB"))
    levels = np.arange(256, dtype=np.float32) / 255
    to_linear = np.where(levels <= 0.04045, levels / 12.92, ((levels + 0.055) / 1.055) ** 2.4)
    for top in range(0, len(pixels), _ROWS_AT_ONCE):
        rows = pixels[top : top + _ROWS_AT_ONCE, :, :3]
        linear = (to_linear[rows] @ matrix.T).clip(0, 1)
        rows[...] = np.where(linear <= 0.0031308, linear * 12.92, 1.055 * linear ** (1 / 2.4) - 0.055) * 255 + 0.5
    return Image.fromarray(pixels)


def has_wide_colours(data: bytes, name: str) -> bool:
    return _code_points(_head(data, name))[0] in _TO_SRGB


def as_signalled(data: bytes, name: str, image: Image.Image, remarks: list[Remark]) -> Image.Image:
    """Returns the picture in sRGB, and adds to `remarks` what was done. libheif has applied a HEIC's crop."""
    head = _head(data, name)
    if name == "AVIF" and (crop := re.search(rb"\0\0\0\x28clap(.{16})", head, re.DOTALL)):
        width, per_width, height, per_height = struct.unpack(">4I", crop[1])
        if (width, height) != (image.width * per_width, image.height * per_height):
            raise BadPhoto("unsupported: an AVIF with a crop box, which would show what was cut off; export it again")
    if not has_wide_colours(data, name) or image.mode in ("1", "L", "LA"):
        return image
    remarks.append(Event.PROFILE.remark())
    return _in_srgb(image, np.array(_TO_SRGB[_code_points(head)[0]], np.float32))
