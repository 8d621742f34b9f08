"""Checking and parsing what users pass as arguments, flags and registry keys."""

import contextlib
import math
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from typing import cast

import numpy as np

from my_datasets.errors import UsageError, suggest

Shape = tuple[int, ...]
Range = tuple[float, float]  # The values of black and white.
PIXEL_DTYPES = ("uint8", "uint16", "int32", "int64", "float32", "float64")


def require(name: str, value: object, allowed: tuple[object, ...]) -> None:
    if not any(value == choice and type(value) is type(choice) for choice in allowed):
        words = [str(choice).lower() if isinstance(choice, bool) else str(choice) for choice in allowed]
        raise UsageError(f"{name} cannot be {value!r}. {suggest(str(value), set(words) - {'None'})}")


def require_count(name: str, value: object, least: int = 1, most: float = math.inf) -> None:
    if isinstance(value, bool) or not isinstance(value, int | np.integer) or not least <= value <= most:
        limits = f"of at least {least}" if most == math.inf else f"from {least} to {most}"
        raise UsageError(f"{name} must be a whole number {limits}, not {value!r}.")


def height_and_width(size: int | Sequence[int]) -> tuple[int, int]:
    sides = tuple(size) if isinstance(size, tuple | list) else (cast(int, size),) * 2
    if len(sides) != 2:
        raise UsageError(f"size must be one number or (height, width), not {size!r}.")
    for side in sides:
        require_count("size", side)
    return int(sides[0]), int(sides[1])


def _parse_shape(value: str | Iterable[int]) -> Shape:
    if isinstance(value, str):
        return tuple(map(int, re.split(r"[x, ]+", value.strip("()[] ").lower())))
    return tuple(map(int, value))


def parse_shapes(value: object) -> tuple[Shape, ...]:
    """One shape or several, each written as `(28, 28)` or `"28x28"`."""
    if value is None:
        return ()
    if isinstance(value, Iterable):
        is_single = isinstance(value, str) or any(isinstance(side, int | np.integer) for side in value)
        with contextlib.suppress(TypeError, ValueError):
            shapes = (_parse_shape(value),) if is_single else tuple(map(_parse_shape, value))
            if all(len(shape) in (2, 3) and min(shape) > 0 for shape in shapes):
                return shapes
    raise UsageError(f"shape must be height x width, with channels if any, such as 128x128x3, not {value!r}.")


def parse_range(value: object) -> Range | None:
    """The values of black and white, written as `(-1, 1)` or `"-1,1"`."""
    if value is None:
        return None
    ends = re.split(r",|\.\.|(?<=\d)-", value, maxsplit=1) if isinstance(value, str) else value
    if isinstance(ends, Iterable):
        with contextlib.suppress(TypeError, ValueError):
            black, white = map(float, ends)
            if -math.inf < black < white < math.inf:
                return black, white
    raise UsageError(f"value_range must be the values of black and white, such as 0,255 or -1,1, not {value!r}.")


def parse_dtype(value: object) -> str | None:
    if value is None:
        return None
    try:
        name = np.dtype(getattr(value, "as_numpy_dtype", value)).name  # type: ignore[call-overload]
    except TypeError:
        name = str(value)
    require("dtype", name, PIXEL_DTYPES)
    return name


def parse_classes(value: object) -> tuple[str, ...]:
    """Names in a list, or in one text with commas between them."""
    if value is None:
        return ()
    listed = value.split(",") if isinstance(value, str) else value
    if isinstance(listed, list | tuple | np.ndarray):
        names = tuple(unicodedata.normalize("NFC", str(name).strip()) for name in listed)
        if all(names) and len(set(names)) == len(names):
            return names
    raise UsageError(f"classes must be a list of different names, such as cat,dog, not {value!r}.")


def parse_conditions(name: str, value: object) -> tuple[str, ...]:
    """One `column=value` or several."""
    if value is None:
        return ()
    if isinstance(value, Mapping):
        value = [f"{column}={wanted}" for column, wanted in value.items()]
    listed = [value] if isinstance(value, str) else value
    if isinstance(listed, list | tuple) and all(re.match(r"[^=]*[^=!<>\s]\s*=(?!=)", str(one)) for one in listed):
        return tuple(listed)
    raise UsageError(f"{name} must be column=value, such as label=cat, not {value!r}.")
