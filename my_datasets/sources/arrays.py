"""Arrays in memory, and .npy and .npz files."""

import functools
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from my_datasets.errors import DataError
from my_datasets.photos import values
from my_datasets.sources.archive import ZipMembers
from my_datasets.sources.columns import typed_columns
from my_datasets.sources.entry import IGNORED, Context, Entry, Listing, unique_name
from my_datasets.spec import AXES, FILENAME, Options

_CHANNELS = (1, 3, 4)


def _map(path: Path, name: str) -> np.ndarray:
    try:
        return np.lib.format.open_memmap(path, mode="r")  # type: ignore[no-any-return,unused-ignore]
    except (ValueError, EOFError, SyntaxError) as error:
        raise DataError(
            f"{name} is damaged, or holds Python objects, which are never unpickled ({error}). "
            "Save one numeric array with np.save."
        ) from error


def _as_stack(array: np.ndarray, axes: str) -> np.ndarray:
    """A view with the axes N, H, W, C."""
    for axis in "NC":
        if axis not in axes:
            array, axes = array[..., np.newaxis], axes + axis
    return array.transpose([axes.index(axis) for axis in "NHWC"])


class _Frames:
    """Loads pictures as 8-bit levels, located by their index in a file, or by a view of an array in memory."""

    def __init__(self, path: Path | None, axes: str, value_range: values.Range) -> None:
        self._path, self._axes, self._range = path, axes, value_range

    def __reduce__(self) -> tuple[Any, ...]:
        return _Frames, (self._path, self._axes, self._range)

    @functools.cached_property
    def _stack(self) -> np.ndarray:
        assert self._path
        return _as_stack(_map(self._path, str(self._path)), self._axes)

    def __call__(self, locator: int | np.ndarray, limit: int) -> np.ndarray:
        return values.to_levels(self._stack[locator] if isinstance(locator, int) else locator, self._range)


def _decide_axes(array: np.ndarray, name: str, stated: str | None) -> str:
    def sides(axes: str) -> dict[str, int]:
        return {"C": 1, **dict(zip(axes, array.shape, strict=True))}

    possible = [axes for axes in AXES if len(axes) == array.ndim and sides(axes)["C"] in (*_CHANNELS, 2)]
    if stated in possible and array.size:
        return stated
    if stated or not possible or not array.size:
        wanted = f"pictures with axes {stated}" if stated else "one picture or a stack of them"
        raise DataError(
            f"{name} has shape {array.shape}, which is not {wanted}. Reshape it, or set axes (--axes NHWC)."
        )
    # Nobody means a picture that is only as high or as wide as a list of channels.
    usual = [axes for axes in possible if sides(axes)["C"] in _CHANNELS]
    likely = [axes for axes in usual if min(sides(axes)["H"], sides(axes)["W"]) > 4] or usual
    if likely == ["CHW", "NHW"] and (len(array) == 1 or (len(array) == 3 and values.planes_are_channels(array))):
        return "CHW"
    if len(likely) != 1:
        choices = " or ".join(likely or possible)
        raise DataError(
            f"{name} has shape {array.shape}, which could be {choices} (N pictures, Height, Width, Channels). "
            f"Say which with axes (--axes {(likely or possible)[0]})."
        )
    return likely[0]


def list_array(array: np.ndarray | Path, name: str, stamp: int, options: Options, folder: str = "") -> Listing:
    path, array = (array, _map(array, name)) if isinstance(array, Path) else (None, array)
    if array.dtype.kind not in "biuf":
        raise DataError(f"{name} holds {array.dtype}, not numbers. Give an array of pixel values.")
    axes = _decide_axes(array, name, options.axes)
    stack = _as_stack(array, axes)
    value_range = options.value_range or (0, 255)
    if options.value_range is None and array.dtype != np.uint8:
        value_range = values.decide_range(array.dtype, *values.extremes(stack), name[0].upper() + name[1:])
    frames = _Frames(path, axes, value_range)
    entries = [
        Entry(f"{folder}{index:06d}", frames, index if path else stack[index], stack[index].size, stamp)
        for index in range(len(stack))
    ]
    note = f"Read {name} as {axes} {array.shape}, with {value_range[0]:g} as black and {value_range[1]:g} as white."
    return Listing(name, entries, notes=[note])


def list_npz(members: list[Entry], name: str, context: Context) -> Listing:
    """Several arrays of pictures act as folders named by their keys. An array of one value a picture is a column."""
    paths = {}
    for member in members:
        assert isinstance(member.loader, ZipMembers)
        paths[member.path.removesuffix(".npy")] = path = context.scratch()
        with path.open("wb") as file:
            file.writelines(member.loader.chunks(member.locator))
    arrays = {key: _map(path, f"'{key}' in {name}") for key, path in paths.items()}
    pictures = [key for key, array in arrays.items() if array.ndim > 2 and array.dtype.kind in "biuf"]
    pictures = pictures or [key for key, array in arrays.items() if array.ndim == 2 and min(array.shape) > 4]
    listing, unused = Listing(name, []), set(arrays) - set(pictures)
    for key in pictures:
        several = len(pictures) > 1
        folder = f"{key.removeprefix('x_')}/" if several else ""
        part = list_array(paths[key], f"'{key}' in {name}", members[0].stamp, context.options, folder)
        wanted = {key.replace("x_", "y_", 1): "label"} if several else {other: other for other in sorted(unused)}
        columns = {
            other: column
            for other, column in wanted.items()
            if other in unused and arrays[other].shape in ((len(part.entries),), (len(part.entries), 1))
        }
        _attach(part.entries, {column: arrays[other].ravel().tolist() for other, column in columns.items()})
        unused -= set(columns)
        listing.entries += part.entries
        listing.notes += part.notes
    listing.columns = typed_columns([entry.fields for entry in listing.entries if entry.fields], listing.notes)
    for key in sorted(unused):
        listing.entries.append(Entry(f"{key}.npy").settle(IGNORED, "neither pictures nor one value for each picture"))
    return listing


def _attach(entries: list[Entry], columns: Mapping[str, list[Any]]) -> None:
    taken: dict[str, int] = {}
    for index, entry in enumerate(entries if columns else []):
        entry.fields = {"label" if key in ("labels", "y") else key: column[index] for key, column in columns.items()}
        if FILENAME in entry.fields:
            entry.path, entry.place = unique_name(str(entry.fields.pop(FILENAME)), taken), ""
