"""Batches of pictures are saved as files, under their examples' names."""

import io
import os
import re
from pathlib import Path

import numpy as np
from PIL import PngImagePlugin

from my_datasets import files
from my_datasets.arguments import parse_range
from my_datasets.errors import DataError, UsageError
from my_datasets.files import Location, PathLike, as_path
from my_datasets.photos import encode, values
from my_datasets.showing.tensors import as_array, pictures_in, usual_range
from my_datasets.stored.dataset import decoded_text

_MARK = "saved by my_datasets.save_images"  # In each file, so that only such files are ever replaced.


def save_images(
    images: object, names: object, folder: PathLike, *, value_range: tuple[float, float] | None = None
) -> list[str]:
    """Writes a batch under its inputs' names, inside `folder`, and returns the paths.

    A name that does not end as a JPEG's or a PNG's does gets .png added.

    Args:
        images: from any framework, with channels first or last. Masks, also as [N, H, W], keep their ids.
        value_range: the values of black and white. It is needed for floats that do not show their range.
    """
    listed = _listed(names)
    pictures = pictures_in(images, len(listed))
    if not pictures or len(pictures) != len(listed):
        raise UsageError(f"There are {len(pictures)} pictures and {len(listed)} names. Give a name for each picture.")
    ends = parse_range(value_range) or usual_range(pictures)

    paths = []
    for picture, name in zip(pictures, listed, strict=True):
        is_wide_integer = picture.dtype.kind in "iu" and picture.dtype != np.uint8
        is_ids = is_wide_integer and picture.shape[2] == 1 and not value_range
        if is_ids:
            pixels = picture.astype(np.uint16 if picture.max() > 255 else np.uint8)
        else:
            pixels = values.to_levels(picture, ends)
        path = _inside(as_path(folder), name, may_be_jpeg=not is_ids and picture.shape[2] in (1, 3))
        with files.writing(path) as draft:
            draft.write_bytes(_encoded(pixels, path.name))
        paths.append(str(path))
    return paths


def _listed(names: object) -> list[str]:
    if isinstance(names, list | tuple):
        return [name for one in names for name in _listed(one)]
    if isinstance(names, str | bytes | os.PathLike):
        return [str(decoded_text(names))]
    return [str(decoded_text(name)) for name in as_array(names).ravel().tolist()]


def _harmless(part: str) -> str:
    """Returns a name that is neither a step up nor a drive."""
    if part == "..":
        return "__"
    return part.replace(":", "_") if part.endswith(":") else part


def _inside(root: Location, name: str, may_be_jpeg: bool) -> Location:
    parts = re.split(r"[\\/]", name.replace("\0", "_"))
    relative = "/".join(_harmless(part) for part in parts if part not in ("", "."))
    is_known = relative.lower().endswith((".png", ".jpg", ".jpeg") if may_be_jpeg else ".png")
    path = root / (relative if is_known else f"{relative or '_'}.png")
    if isinstance(path, Path) and not Path(os.path.realpath(path)).is_relative_to(os.path.realpath(str(root))):
        raise DataError(f"{path} leads out of {root} through a link, so it was not written. Use another folder.")
    if path.exists() and not (path.is_file() and _MARK.encode() in files.read_range(path, 0, 512)):
        raise DataError(f"{path} exists and was not written by save_images, so it is left alone. Use another folder.")
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def _encoded(pixels: np.ndarray, name: str) -> bytes:
    buffer = io.BytesIO()
    picture = encode.as_picture(pixels)
    if name.lower().endswith(".png"):
        text = PngImagePlugin.PngInfo()
        text.add_text("Software", _MARK)
        picture.save(buffer, "PNG", pnginfo=text)
    else:
        picture.save(buffer, "JPEG", quality=encode.BEST_QUALITY, subsampling=0, comment=_MARK)
    return buffer.getvalue()
