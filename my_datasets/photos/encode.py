"""Pixels are encoded as the bytes that are stored."""

import functools
import io
import os
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from PIL import Image, JpegImagePlugin, PngImagePlugin  # noqa: F401  (importing a plugin registers its encoder)

from my_datasets.files import Json
from my_datasets.photos.limits import BadPhoto

BEST_QUALITY = 95  # Above it, TensorFlow's default decoder goes visibly wrong on dithered pictures.
MAX_GROWTH = 1.25
_HEADER_BYTES = 256  # Without this allowance a tiny file could never meet its budget.


class Original(NamedTuple):
    """This is the JPEG that a picture came from."""

    data: bytes
    budget: float  # In bytes.
    same_scale: bool
    transposed: bool


def to_png(picture: Image.Image) -> bytes:
    return saved(picture, "PNG")


def array_to_png(pixels: np.ndarray) -> bytes:
    """Encodes height x width x channels, in 8 or 16 bits."""
    if pixels.dtype == np.uint8 or pixels.shape[2] == 1:
        return to_png(as_picture(pixels))
    import cv2  # Pillow holds 16 bits in one channel only.

    return cv2.imencode(".png", pixels[..., [2, 1, 0, 3][: pixels.shape[2]]])[1].tobytes()


def array_to_file(pixels: np.ndarray) -> bytes:
    """Encodes every value: as a PNG where they fit 16 bits, and otherwise as a TIFF of floats."""
    if pixels.shape[2] > 4:
        raise BadPhoto(f"unsupported: a picture of {pixels.shape[2]} channels; export it as .npz")
    if pixels.dtype.kind in "biu" and pixels.min() >= 0 and pixels.max() <= 65535:
        return array_to_png(pixels.astype(np.uint16 if pixels.max() > 255 or pixels.dtype == np.uint16 else np.uint8))
    import cv2

    floats = pixels.astype(np.float32)
    stored = floats if pixels.shape[2] == 1 else floats[..., [2, 1, 0, 3][: pixels.shape[2]]]
    return cv2.imencode(".tif", stored, [cv2.IMWRITE_TIFF_COMPRESSION, 1])[1].tobytes()


def as_picture(pixels: np.ndarray) -> Image.Image:
    return Image.fromarray(pixels[..., 0] if pixels.shape[2:] == (1,) else pixels)


def to_jpeg(picture: Image.Image, quality: int | None = None, original: Original | None = None) -> bytes:
    if quality or original is None:
        return saved(picture, "JPEG", quality=quality or BEST_QUALITY, subsampling=0)
    for settings in _best_first(original):
        try:
            data = saved(picture, "JPEG", optimize=True, **settings)
        except OSError:  # Pure noise can outgrow even the larger buffer.
            data = saved(picture, "JPEG", **settings)
        if len(data) <= original.budget + _HEADER_BYTES:
            break
    return data


def _best_first(original: Original) -> Iterator[Json]:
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
    """Returns tables for a quality, since with them Pillow sets aside twice the buffer for optimising."""
    example = JpegImagePlugin.JpegImageFile(io.BytesIO(to_jpeg(Image.new("RGB", (8, 8)), quality)))
    return list(example.quantization.values())


def saved(picture: Image.Image, kind: str, **settings: Any) -> bytes:
    picture.info.clear()  # Pillow would carry over the profile, the comment and the transparent colour.
    # Pillow's JPEG encoder releases the GIL only when it writes to a real file.
    with open(os.memfd_create("picture"), "w+b") if hasattr(os, "memfd_create") else io.BytesIO() as file:
        picture.save(file, kind, **settings)
        file.seek(0)
        return file.read()
