"""What is measured of one picture."""

import hashlib
from typing import NamedTuple

import numpy as np
from PIL import Image

from my_datasets.example.columns import FieldType
from my_datasets.photos import decode, exif, formats, jpeg, signatures
from my_datasets.review import previews, quality

MEASURES = np.dtype(
    [
        ("digest", "V16"),
        ("size", "i8"),  # In bytes.
        ("width", "i4"),
        ("height", "i4"),
        ("has_position", "?"),
        ("brightness", "f4"),
        ("is_blank", "?"),
        ("is_grey", "?"),
        ("fault", "u1"),  # A `quality.Fault`.
    ]
)


class Measurement(NamedTuple):
    measures: tuple[object, ...]  # In the order of `MEASURES`.
    signature: np.ndarray
    id_pixels: dict[int, int]  # Of a mask.


def digest_of(data: bytes, field_type: FieldType) -> bytes:
    digest = hashlib.sha256(data)
    digest.update(field_type.encode())
    return digest.digest()[:16]


def _size_and_tags(data: bytes) -> tuple[int, int, bytes]:
    if data.startswith(b"\xff\xd8"):
        frame = jpeg.read_header(data)
        return frame.width, frame.height, frame.exif
    header = decode.header(data)
    return header.width, header.height, formats.open_picture(data).info.get("exif") or b""


def _id_pixels(data: bytes) -> dict[int, int]:
    counts = np.bincount(decode.to_array(data).ravel())
    return {int(number): int(counts[number]) for number in np.flatnonzero(counts)}


def measure(data: bytes, field_type: FieldType, digest: bytes) -> Measurement:
    pixels = previews.shown(data, field_type, quality.LEAST_SIDE)
    width, height, tags = _size_and_tags(data)
    measures = (digest, len(data), width, height, exif.has_position(tags), *quality.looks_of(pixels))
    id_pixels = _id_pixels(data) if field_type is FieldType.MASK else {}
    return Measurement(measures, signatures.signature(Image.fromarray(pixels)), id_pixels)
