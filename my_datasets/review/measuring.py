"""One pass over a dataset that measures every picture."""

import hashlib
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from PIL import Image

from my_datasets.errors import DataError
from my_datasets.example.captions import caption_of
from my_datasets.example.columns import FILENAME, OBJECT_LABEL, Columns, FieldType, counted_key, target_key
from my_datasets.example.outlines import Outline, box_key, outlines_in
from my_datasets.files import Json
from my_datasets.parallel import ordered_map
from my_datasets.photos import decode, encode, exif, formats, jpeg, similar, values
from my_datasets.photos.limits import BadPhoto
from my_datasets.progress import with_progress
from my_datasets.review import quality
from my_datasets.stored.dataset import Stored


class StoredPicture(NamedTuple):
    example: int  # The two sides of a pair have the same number.
    name: str
    split: str
    side: str  # A or B; empty in a dataset of photos.
    label: str  # Its class or its tags.
    caption: str  # A target of any other type.
    key: str
    type: str
    data: bytes
    outlines: Sequence[Outline] = ()


@dataclass(frozen=True, slots=True)
class Measurement:
    example: int
    name: str
    split: str
    side: str
    label: str
    caption: str
    key: str
    type: str
    width: int
    height: int
    size: int
    brightness: float
    is_blank: bool
    is_grey: bool
    fault: str  # blurry, dark or washed_out, if any.
    has_position: bool
    digest: bytes
    objects: tuple[tuple[int, float], ...] = ()  # The class of each, and the side of a square of its area, in pixels.

    @property
    def stage(self) -> str:
        return self.split.removesuffix(self.side)

    @property
    def place(self) -> str:
        return self.split if self.split.endswith(self.side) else f"{self.split} {self.side}"

    @property
    def is_photo(self) -> bool:
        """Masks and measurements are dark, flat and alike by nature."""
        return self.type not in (FieldType.MASK, FieldType.VALUES)


class Measured(NamedTuple):
    photos: list[Measurement]  # In stored order.
    signatures: np.ndarray
    id_pixels: dict[str, Counter[int]]  # For each mask feature.


def _in_words(example: Json, key: str | None, columns: Columns) -> str:
    if key is None or key not in example or columns[key].is_picture:
        return ""
    listed = np.ravel(np.array(example[key], object)).tolist()
    return caption_of(sorted(set(listed)) if key == OBJECT_LABEL else listed, columns[key].type, columns[key].names)


def encoded_pictures(stored: Stored) -> Iterator[StoredPicture]:
    is_unpaired = stored.record.kind == "unpaired"
    columns = stored.columns
    image_keys = stored.image_keys
    sides = {"image_a": "A", "image_b": "B"} if stored.record.kind == "paired" else {}
    boxes = box_key(columns)
    label_key = None if is_unpaired else counted_key(columns)
    caption_key = None if is_unpaired else target_key(columns)
    for number, (split, example) in enumerate(stored.examples()):
        name = str(example.get(FILENAME) or f"example {number}")
        label = _in_words(example, label_key, columns)
        caption = "" if caption_key == label_key else _in_words(example, caption_key, columns)
        for key in image_keys:
            side = split[-1] if is_unpaired else sides.get(key, "")
            picture = StoredPicture(number, name, split, side, label, caption, key, columns[key].type, example[key])
            if boxes and columns[boxes].lies_on == key:
                picture = picture._replace(outlines=outlines_in(example, columns, decode.header(example[key]).size))
            yield picture


def shown(encoded: StoredPicture, least_side: int) -> Image.Image:
    """In RGB: a mask with a colour for each id, and measurements from their least to their greatest."""
    if encoded.type not in (FieldType.MASK, FieldType.VALUES):
        return decode.small_picture(encoded.data, least_side)
    pixels = decode.to_array(encoded.data)
    pixels = pixels[:: (step := max(min(pixels.shape[:2]) // least_side, 1)), ::step]
    if encoded.type == FieldType.MASK:
        return Image.fromarray(values.paint_ids(pixels[..., 0]))
    ends = float(pixels.min()), max(float(pixels.max()), float(pixels.min()) + 1)
    return encode.as_picture(values.to_levels(pixels, ends)).convert("RGB")


def _measure(encoded: StoredPicture) -> tuple[Measurement, np.ndarray, dict[int, int]]:
    data = encoded.data
    try:
        picture = shown(encoded, quality.LEAST_SIDE)
        header = decode.header(data)
        tags = (
            jpeg.read_header(data).exif if data.startswith(b"\xff\xd8") else formats.open_picture(data).info.get("exif")
        )
        counts = np.bincount(decode.to_array(data).ravel()) if encoded.type == FieldType.MASK else np.zeros(0, int)
    except BadPhoto as error:
        raise DataError(
            f"{encoded.name} in {encoded.split} does not decode ({error}). Run `my-datasets verify`."
        ) from error
    detail = picture.reduce(max(min(picture.size) // 64, 1))
    red, green, blue = np.asarray(detail).astype(np.int16).transpose(2, 0, 1)
    is_blank = max(high - low for low, high in detail.getextrema()) <= 8  # type: ignore[misc]
    photo = Measurement(
        *encoded[:8],
        width=header.width,
        height=header.height,
        size=len(data),
        brightness=float(np.asarray(detail.convert("L")).mean()),
        is_blank=is_blank,
        is_grey=max(np.abs(red - green).max(), np.abs(blue - green).max()) <= 3,
        fault="" if is_blank else quality.fault_of(picture, detail),
        has_position=exif.has_position(tags or b""),
        digest=hashlib.sha256(data).digest()[:16],
        objects=tuple((one.label, math.sqrt(one.area * header.width * header.height)) for one in encoded.outlines),
    )
    return photo, similar.signature(picture), {int(one): int(counts[one]) for one in np.flatnonzero(counts)}


def measure(stored: Stored) -> Measured:
    total = sum(stored.record.splits.values()) * len(stored.image_keys)
    if not total:
        raise DataError(f"{stored.path} has no picture among its top-level features, so there is nothing to report.")
    found = Measured([], np.empty((total, similar.SIGNATURE_BYTES), np.uint8), {})
    measured = ordered_map(_measure, encoded_pictures(stored), lambda encoded: len(encoded.data), most=16)
    for index, (photo, signature, ids) in enumerate(with_progress(measured, "measure", total)):
        found.photos.append(photo)
        found.signatures[index : index + 1] = signature
        if ids:
            found.id_pixels.setdefault(photo.key, Counter()).update(ids)
    if len(found.photos) != total:
        raise DataError(f"{stored.path} holds {len(found.photos):,} pictures, not {total:,}. Run `my-datasets verify`.")
    return found
