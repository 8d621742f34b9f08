"""A photo is encoded anew: opaque, moved by its transforms, in sRGB, and in the format of its column."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from PIL import Image

from my_datasets.example.columns import PictureColumn, Storage
from my_datasets.example.fields import Picture
from my_datasets.example.remarks import Event, Remark
from my_datasets.example.transform import NO_TURN, Transform, swaps_axes
from my_datasets.options import Options
from my_datasets.photos import colour, encode, formats, geometry


class Prepared(NamedTuple):
    data: bytes
    remarks: Sequence[Remark]
    is_kept: bool = False  # Its pixels are encoded as they were in the file.

    @classmethod
    def kept(cls, data: bytes, bare: bytes) -> "Prepared":
        return cls(bare, [] if bare is data else [Event.METADATA_DROPPED.remark()], is_kept=True)


class Target(NamedTuple):
    """This says what a picture is to become."""

    picture: Picture
    options: Options
    column: PictureColumn

    @property
    def fit(self) -> Transform:
        return self.picture.transforms[-1]

    @property
    def is_half(self) -> bool:
        return len(self.picture.transforms) > 1

    @property
    def moves(self) -> bool:
        return self.is_half or self.fit.resamples or self.fit.turns

    @property
    def is_grey(self) -> bool:
        return (self.options.grey and self.column.storage is Storage.IMAGE) or self.column.shape[2] in (1, 2)

    @property
    def has_alpha(self) -> bool:
        return self.column.shape[2] in (2, 4)

    def is_png(self, source_format: str) -> bool:
        if self.has_alpha:
            return True
        return self.column.encoding == "png" if self.column.encoding else source_format not in formats.LOSSY


class SourceImage(NamedTuple):
    image: Image.Image
    remarks: list[Remark]
    format: str = ""
    orientation: int = NO_TURN
    profile: bytes = b""
    shrink: int = 1  # It was decoded at 1/shrink of its size.
    jpeg: bytes | None = None


def _is_see_through(image: Image.Image) -> bool:
    return image.has_transparency_data and image.convert("RGBA").getchannel("A").getextrema() != (255, 255)


def convert(source: SourceImage, target: Target) -> Prepared:
    image = source.image
    remarks = list(source.remarks)
    column = target.column

    keeps_alpha = target.has_alpha or (column.shape[2] is None and image.has_transparency_data)
    if keeps_alpha:
        image = image.convert("RGBA")
    elif _is_see_through(image):
        ground = colour.ground_for(image)
        remarks.append(Event.FLATTENED.remark(ground))
        image = colour.to_opaque(image, ground)
    else:
        image = colour.to_opaque(image)

    image = target.picture.moved_image(image, source.shrink)
    is_asked = target.options.size or any(column.shape[:2])
    resizing = Event.RESIZED if is_asked else Event.RESIZED_TO_DECODE
    remarks += geometry.remarks_on(target.picture.transforms, source.orientation, resizing)

    if not keeps_alpha:
        # The colours of a lossless picture may stand for classes, which a profile would change.
        profile = b"" if column.lossless and image.mode != "CMYK" else source.profile
        if profile and Event.PROFILE.remark() not in remarks and colour.transform_to_srgb(profile, image.mode):
            remarks.append(Event.PROFILE.remark())
        image = colour.to_srgb(image, profile)
    if target.is_grey and image.mode != "L":
        image = image.convert("LA" if column.shape[2] == 2 else "L")
        remarks.append(Event.MADE_GREY.remark())

    if keeps_alpha or target.is_png(source.format):
        return Prepared(encode.to_png(image), remarks)
    return Prepared(encode.to_jpeg(image, target.options.quality, _original(source, target)), remarks)


def _original(source: SourceImage, target: Target) -> encode.Original | None:
    if not source.jpeg:
        return None
    fit = target.fit
    enlargement = max(1, math.prod(fit.size) / math.prod(fit.source))
    budget = encode.MAX_GROWTH * len(source.jpeg) * enlargement / (2 if target.is_half else 1)
    is_transposed = swaps_axes(target.picture.transforms[0].turn)
    return encode.Original(source.jpeg, budget, not fit.resamples, is_transposed)
