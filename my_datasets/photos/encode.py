"""Pixels to stored bytes."""

import functools
import io
import os
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from PIL import Image, JpegImagePlugin, PngImagePlugin  # noqa: F401  (importing a plugin registers its encoder)

BEST_QUALITY = 95  # Above it, TensorFlow's default decoder goes visibly wrong on dithered pictures.
MAX_GROWTH = 1.25
_HEADER_BYTES = 256  # Without this allowance a tiny file could never meet its budget.


class Original(NamedTuple):
    """The JPEG that a picture came from."""

    data: bytes
    budget: float  # In bytes.
    same_scale: bool
    transposed: bool


def to_png(picture: Image.Image) -> bytes:
    return _save(picture, "PNG")


def to_jpeg(picture: Image.Image, quality: int | None = None, original: Original | None = None) -> bytes:
    if quality or original is None:
        return _save(picture, "JPEG", quality=quality or BEST_QUALITY, subsampling=0)
    for settings in _best_first(original):
        try:
            data = _save(picture, "JPEG", optimize=True, **settings)
        except OSError:  # Pure noise can outgrow even the larger buffer.
            data = _save(picture, "JPEG", **settings)
        if len(data) <= original.budget + _HEADER_BYTES:
            break
    return data


def _best_first(original: Original) -> Iterator[dict[str, Any]]:
    source = JpegImagePlugin.JpegImageFile(io.BytesIO(original.data))
    sampling = max(JpegImagePlugin.get_sampling(source), 0)
    if not original.same_scale:
        # A model sees every frequency. One step for all is nearer the pixels than quality 92, in fewer bytes.
        yield {"qtables": [[8] * 64] * 2, "subsampling": 0}
    elif own := list(source.quantization.values()):
        # With its own tables a photo keeps its size and loses almost nothing more.
        tables = np.clip([own[0], own[-1]], _tables(BEST_QUALITY), 255).reshape(2, 8, 8)
        tables = tables.transpose(0, 2, 1) if original.transposed else tables
        yield {"qtables": tables.reshape(2, 64).tolist(), "subsampling": sampling}
    for quality in (90, 87, 83, 77, 70, 60, 50, 35, 20, 10):
        yield {"qtables": _tables(quality), "subsampling": sampling}


@functools.cache
def _tables(quality: int) -> list[list[int]]:
    """Given tables in place of a quality, Pillow sets aside twice the buffer for optimising."""
    example = JpegImagePlugin.JpegImageFile(io.BytesIO(to_jpeg(Image.new("RGB", (8, 8)), quality)))
    return list(example.quantization.values())


def _save(picture: Image.Image, kind: str, **settings: Any) -> bytes:
    picture.info.clear()  # Pillow would carry over the profile, the comment and the transparent colour.
    # Pillow's JPEG encoder releases the GIL only when it writes to a real file.
    with open(os.memfd_create("picture"), "w+b") if hasattr(os, "memfd_create") else io.BytesIO() as file:
        picture.save(file, kind, **settings)
        file.seek(0)
        return file.read()
