"""One pass over a dataset that measures every picture."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from PIL import Image

from my_datasets.building.parallel import ordered_map
from my_datasets.building.stored import Stored
from my_datasets.errors import DataError
from my_datasets.photos import exif, formats, jpeg
from my_datasets.photos.limits import BadPhoto
from my_datasets.progress import with_progress
from my_datasets.records import example
from my_datasets.spec import FILENAME

SIGNATURE_SIDE = 16


class Encoded(NamedTuple):
    example: int  # The two sides of a pair have the same number.
    name: str
    split: str
    side: str  # A or B; empty in a dataset of photos.
    label: str
    data: bytes


@dataclass(slots=True)
class Photo:
    example: int
    name: str
    split: str
    side: str
    label: str
    width: int
    height: int
    brightness: float
    is_blank: bool
    is_grey: bool
    has_position: bool
    digest: bytes

    @property
    def stage(self) -> str:
        return self.split.removesuffix(self.side)

    @property
    def place(self) -> str:
        return self.split if self.split.endswith(self.side) else f"{self.split} {self.side}"


def encoded_pictures(stored: Stored) -> Iterator[Encoded]:
    kind, image_keys, label = stored.record.kind, stored.image_keys, stored.columns.get("label")
    names = label.names if label and kind != "unpaired" else ()
    records = ((shard.split, payload) for shard in stored.shards() for payload in stored.payloads(shard))
    for number, (split, payload) in enumerate(records):
        features = example.parse(payload)
        name, index = (
            features[FILENAME].values[0].decode(errors="replace"),
            features["label"].values[0] if names else -1,
        )
        for key in image_keys:
            side = {"unpaired": split[-1], "paired": key[-1].upper()}.get(kind, "")
            yield Encoded(number, name, split, side, names[index] if index >= 0 else "", features[key].values[0])


def small_picture(data: bytes, least_side: int) -> tuple[Image.Image, tuple[int, int], bytes]:
    """The picture in RGB, decoded no larger than it need be; with its full size and its EXIF."""
    if not data.startswith(b"\xff\xd8"):
        picture = formats.open_picture(data)
        return picture.convert("RGB"), picture.size, picture.info.get("exif") or b""
    header = jpeg.read_header(data)
    shrink = jpeg.largest_shrink(header.width, header.height, least_side, least_side)
    pixels = jpeg.decode_scaled(data, header, "RGB", shrink, strict=False)
    return Image.fromarray(pixels), (header.width, header.height), header.exif


def _measure(encoded: Encoded) -> tuple[Photo, np.ndarray]:
    try:
        picture, (width, height), tags = small_picture(encoded.data, 64)
    except (BadPhoto, OSError, ValueError) as error:
        raise DataError(
            f"{encoded.name} in {encoded.split} does not decode ({error}). Run `my-datasets verify`."
        ) from error
    detail = picture.resize((64, 64), Image.Resampling.BOX)
    pixels = np.asarray(detail)
    red, green, blue = pixels.astype(np.int16).transpose(2, 0, 1)
    photo = Photo(
        *encoded[:5],
        width=width,
        height=height,
        brightness=float(np.asarray(detail.convert("L")).mean()),
        is_blank=max(high - low for low, high in detail.getextrema()) <= 8,  # type: ignore[misc]
        is_grey=max(np.abs(red - green).max(), np.abs(blue - green).max()) <= 3,
        has_position=exif.has_position(tags),
        digest=hashlib.sha256(encoded.data).digest()[:16],
    )
    return photo, np.asarray(detail.resize((SIGNATURE_SIDE, SIGNATURE_SIDE), Image.Resampling.BILINEAR))


def measure(stored: Stored) -> tuple[list[Photo], np.ndarray]:
    """Every picture in stored order, and a tiny copy of each by which duplicates are found."""
    total = sum(stored.record.splits.values()) * len(stored.image_keys)
    photos, signatures = [], np.empty((total, SIGNATURE_SIDE, SIGNATURE_SIDE, 3), np.uint8)
    measured = ordered_map(_measure, encoded_pictures(stored), lambda encoded: len(encoded.data))
    for index, (photo, signature) in enumerate(with_progress(measured, "measure", total)):
        photos.append(photo)
        signatures[index : index + 1] = signature
    if len(photos) != total:
        raise DataError(f"{stored.path} holds {len(photos):,} pictures, not {total:,}. Run `my-datasets verify`.")
    return photos, signatures
