"""An array in memory or in a .npy file is one picture, or a stack of them."""

import functools
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from my_datasets import files
from my_datasets.arguments import Range
from my_datasets.conventions.ranges import decide_range
from my_datasets.errors import DataError
from my_datasets.example.columns import FieldType
from my_datasets.files import Location
from my_datasets.options import AXES
from my_datasets.photos import values
from my_datasets.sources.file import File
from my_datasets.sources.listing import Context, Listing

_CHANNELS = (1, 3, 4)


@functools.lru_cache(maxsize=4)
def _fetched(remote: files.Remote, stamp: int) -> np.ndarray:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:  # The mapping outlives the name.
        files.copy(remote, Path(scratch, "array"))
        return mapped(Path(scratch, "array"), str(remote))


def mapped(path: Location, name: str) -> np.ndarray:
    if isinstance(path, files.Remote):
        return _fetched(path, path.status().stamp)
    try:
        return np.lib.format.open_memmap(path, mode="r")  # type: ignore[no-any-return,unused-ignore]
    except (ValueError, EOFError, SyntaxError) as error:
        raise DataError(
            f"{name} is damaged, or holds Python objects, which are never unpickled ({error}). "
            "Save one numeric array with np.save."
        ) from error


def _as_stack(array: np.ndarray, axes: str) -> np.ndarray:
    """Returns a view with the axes N, H, W, C."""
    for axis in "NC":
        if axis not in axes:
            array = array[..., np.newaxis]
            axes = axes + axis
    return array.transpose([axes.index(axis) for axis in "NHWC"])


class _Frames:
    """It loads pictures by their index in a file, or from a view in memory. A range makes them 8-bit levels."""

    def __init__(self, path: Location | None, axes: str, value_range: Range | None) -> None:
        self._path, self._axes, self._range = path, axes, value_range

    def __reduce__(self) -> tuple[object, ...]:
        return _Frames, (self._path, self._axes, self._range)

    @functools.cached_property
    def _stack(self) -> np.ndarray:
        assert self._path
        return _as_stack(mapped(self._path, str(self._path)), self._axes)

    def __call__(self, locator: int | np.ndarray, limit: int) -> np.ndarray:
        pixels = self._stack[locator] if isinstance(locator, int) else locator
        return values.to_levels(pixels, self._range) if self._range else pixels.astype(pixels.dtype.newbyteorder("="))


def _sides(array: np.ndarray, axes: str) -> dict[str, int]:
    return {"C": 1, **dict(zip(axes, array.shape, strict=True))}


def _likely_axes(array: np.ndarray, possible: Sequence[str]) -> list[str]:
    """Nobody means a picture that is only as high or as wide as a list of channels."""
    sides = {axes: _sides(array, axes) for axes in possible}
    usual = [axes for axes in possible if sides[axes]["C"] in _CHANNELS]
    likely = [axes for axes in usual if min(sides[axes]["H"], sides[axes]["W"]) > 4] or usual
    if likely == ["CHW", "NHW"] and (len(array) == 1 or (len(array) == 3 and values.planes_are_channels(array))):
        return ["CHW"]
    return likely


def _decide_axes(array: np.ndarray, name: str, stated: str | None) -> str:
    possible = [axes for axes in AXES if len(axes) == array.ndim and _sides(array, axes)["C"] in (*_CHANNELS, 2)]
    if stated in possible and array.size:
        return stated
    if stated or not possible or not array.size:
        wanted = f"pictures with axes {stated}" if stated else "one picture or a stack of them"
        raise DataError(
            f"{name} has shape {array.shape}, which is not {wanted}. Reshape it, or set axes (--axes NHWC)."
        )
    likely = _likely_axes(array, possible)
    if len(likely) != 1:
        choices = " or ".join(likely or possible)
        raise DataError(
            f"{name} has shape {array.shape}, which could be {choices} (N pictures, Height, Width, Channels). "
            f"Say which with axes (--axes {(likely or possible)[0]})."
        )
    return likely[0]


def one_range(arrays: Sequence[np.ndarray], name: str, context: Context) -> Range | None:
    """Returns one range for arrays of one dtype, or None for masks and measurements, which keep their values."""
    options = context.options
    dtype = arrays[0].dtype.newbyteorder("=")
    if dtype.kind not in "biuf":
        raise DataError(f"{name} holds {dtype}, not numbers. Give an array of pixel values.")
    if context.picture_type is not FieldType.PHOTO:
        return None
    if options.photo_range or dtype == np.uint8:
        return options.photo_range or (0, 255)
    parts = (part for array in arrays for part in (array if array.ndim > 2 else [array]) if part.size)
    what = name[0].upper() + name[1:]
    return decide_range(dtype, *values.extremes(parts), what, lossless=options.lossless is True)


def list_array(array: np.ndarray | Location, name: str, stamp: int, context: Context) -> Listing:
    pixels = array if isinstance(array, np.ndarray) else mapped(array, name)
    _decide_axes(pixels, name, context.options.axes)  # An odd shape is the first thing to say.
    value_range = one_range([pixels], name, context)
    frames = frames_of(array, name, stamp, context, value_range)
    return Listing(name, frames, packed_bytes=pixels.nbytes, is_scaled=bool(value_range))


def frames_of(
    array: np.ndarray | Location,
    name: str,
    stamp: int,
    context: Context,
    value_range: Range | None,
    folder: str = "",
) -> list[File]:
    path, array = (None, array) if isinstance(array, np.ndarray) else (array, mapped(array, name))
    axes = _decide_axes(array, name, context.options.axes)
    stack = _as_stack(array, axes)
    frames = _Frames(context.reachable(path) if isinstance(path, Path) else path, axes, value_range)
    found = [
        File(f"{folder}{index:06d}", frames, index if path else stack[index], stack[index].size, stamp)
        for index in range(len(stack))
    ]
    ends = f", with {value_range[0]:g} as black and {value_range[1]:g} as white" if value_range else ""
    note = f"Read {name} as {axes} {array.shape}{ends}."
    if value_range and array.dtype.itemsize > 1 and stack.shape[3] == 1:
        note += " If these are measurements or class ids, build with --image-type values or --image-type mask."
    context.log.note(note)
    return found
