"""Checks and parsers for what users pass as arguments, flags and registry keys."""

import contextlib
import math
import os
import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from numbers import Integral
from typing import Any, cast

from my_datasets.errors import UsageError, suggest
from my_datasets.files import PathLike, as_path, is_url

Shape = tuple[int, ...]
Range = tuple[float, float]  # The values of black and white.
PIXEL_DTYPES = ("uint8", "uint16", "int32", "int64", "float32", "float64")
_BOX_LAYOUTS = ("xyxy", "yxyx", "xywh", "center_xywh")
BOX_FORMATS = (*_BOX_LAYOUTS, *(f"rel_{layout}" for layout in _BOX_LAYOUTS))
IGNORE, PAGES, INSTANCES = "ignore", "pages", "instances"
LIST_TYPES = ("train", "validation", "test")  # Of a file that lists the photos of that split, or their folder.
FIELD_TYPES = ("class", "tags", "number", "text", "photo", "mask", "values", "plain", *BOX_FORMATS)
DECLARABLE_TYPES = (*FIELD_TYPES, IGNORE, PAGES, INSTANCES, *LIST_TYPES)


def require(name: str, value: object, allowed: tuple[object, ...]) -> None:
    if not any(value == choice and type(value) is type(choice) for choice in allowed):
        words = [str(choice).lower() if isinstance(choice, bool) else str(choice) for choice in allowed]
        raise UsageError(f"{name} cannot be {value!r}. {suggest(str(value), set(words) - {'None'})}")


def require_count(name: str, value: object, least: int = 1, most: float = math.inf) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or not least <= int(value) <= most:
        limits = f"of at least {least}" if most == math.inf else f"from {least} to {most}"
        raise UsageError(f"{name} must be a whole number {limits}, not {value!r}.")


def one_of(*allowed: object) -> Callable[[str, object], object]:
    def parse(name: str, value: object) -> object:
        require(name, value, allowed)
        return value

    return parse


def a_count(least: int = 1, most: float = math.inf) -> Callable[[str, Any], int | None]:
    def parse(name: str, value: Any) -> int | None:
        if value is None:
            return None
        require_count(name, value, least, most)
        return int(value)

    return parse


def height_and_width(size: int | Sequence[int], name: str = "size") -> tuple[int, int]:
    sides = tuple(size) if isinstance(size, tuple | list) else (cast(int, size),) * 2
    if len(sides) != 2:
        raise UsageError(f"{name} must be one number or (height, width), not {size!r}.")
    for side in sides:
        require_count(name, side)
    return int(sides[0]), int(sides[1])


def _parse_shape(value: str | Iterable[int]) -> Shape:
    if isinstance(value, str):
        return tuple(map(int, re.split(r"[x, ]+", value.strip("()[] ").lower())))
    return tuple(map(int, value))


def parse_shapes(value: object) -> tuple[Shape, ...]:
    """Parses one shape or several, each written as `(28, 28)` or `"28x28"`."""
    if value is None:
        return ()
    if isinstance(value, Iterable):
        is_single = isinstance(value, str) or any(isinstance(side, Integral) for side in value)
        with contextlib.suppress(TypeError, ValueError):
            shapes = (_parse_shape(value),) if is_single else tuple(map(_parse_shape, value))
            if all(len(shape) in (2, 3) and min(shape) > 0 for shape in shapes):
                return shapes
    raise UsageError(f"shape must be height x width, with channels if any, such as 128x128x3, not {value!r}.")


def parse_range(value: object) -> Range | None:
    """Parses the values of black and white, written as `(-1, 1)` or `"-1,1"`."""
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
    import numpy as np  # Only here, so that the command starts without it.

    try:
        name = np.dtype(getattr(value, "as_numpy_dtype", value)).name  # type: ignore[call-overload]
    except TypeError:
        name = str(value)
    require("dtype", name, PIXEL_DTYPES)
    return name


def _plain(value: Any) -> Any:
    """Returns numpy's arrays and numbers as Python's."""
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    return value.tolist() if hasattr(value, "tolist") else value


def parse_classes(option: str, value: object) -> tuple[str, ...]:
    """Names in a list, or in one text with commas between them."""
    if value is None:
        return ()
    listed = value.split(",") if isinstance(value, str) else _plain(value)
    if isinstance(listed, list | tuple):
        names = tuple(unicodedata.normalize("NFC", str(name).strip()) for name in listed)
        if all(names) and len(set(names)) == len(names):
            return names
    raise UsageError(f"{option} must be a list of different names, such as cat,dog, not {value!r}.")


def _assignments(value: object) -> list[str] | None:
    """Makes `key=value` texts from a mapping, from a list of them, or from one text with commas between them."""
    if isinstance(value, Mapping):
        return [f"{key}={one}" for key, one in value.items()]
    if isinstance(value, str):
        return re.split(r",(?=[^,=]+=)", value)
    return list(map(str, value)) if isinstance(value, list | tuple) else None


def parse_types(value: object) -> tuple[str, ...]:
    """Returns the declared types as `key=type` texts."""
    listed = _assignments(value or ())
    if listed is None or not all(one.rpartition("=")[0].strip() for one in listed):
        raise UsageError(f"types must be KEY=TYPE, such as --type label=number, not {value!r}.")
    types: dict[str, str] = {}
    for one in listed:
        key, _, name = (part.strip() for part in one.rpartition("="))
        require(f"The type of '{key}'", name, DECLARABLE_TYPES)
        if types.setdefault(key, name) != name:
            raise UsageError(f"types gives '{key}' both {types[key]} and {name}. Keep one.")
    return tuple(f"{key}={name}" for key, name in types.items())


def parse_renames(value: object) -> tuple[str, ...]:
    """Returns the renamings as `old=new` texts. A name may hold commas, so those separate none."""
    if isinstance(value, Mapping):
        value = {old: "" if new is None else new for old, new in value.items()}
    listed = _assignments([value] if isinstance(value, str) else value or ())
    if listed is None or not all(one.rpartition("=")[0].strip() for one in listed):
        raise UsageError(
            f"rename must be OLD=NEW, such as --rename kitten=cat, or OLD= to drop a class, not {value!r}."
        )
    new_names: dict[str, str] = {}
    for one in listed:
        old, _, new = (unicodedata.normalize("NFC", part.strip()) for part in one.rpartition("="))
        if new_names.setdefault(old, new) != new:
            raise UsageError(f"rename makes '{old}' both '{new_names[old]}' and '{new}'. Keep one.")
    return tuple(f"{old}={new}" for old, new in new_names.items())


def parse_path(name: str, value: object) -> str | None:
    """Returns an absolute path, or a URL."""
    if value is None:
        return None
    if not (isinstance(value, str | os.PathLike) and os.fspath(value)):
        raise UsageError(f"{name} must be a path, not {value!r}.")
    return str(value) if is_url(value) else str(as_path(cast(PathLike, value)))


def parse_paths(name: str, value: object) -> str | tuple[str | None, ...] | None:
    if not (isinstance(value, list | tuple) and value):
        return parse_path(name, value)
    paths = tuple(parse_path(name, path or "") for path in value)
    return paths[0] if len(paths) == 1 else paths


def parse_column(name: str, value: object) -> str | None:
    if not isinstance(value, str | None):
        raise UsageError(f"{name} must be the name of a column, not {value!r}.")
    return value


def parse_fraction(name: str, value: object) -> float:
    if not isinstance(value, int | float) or not 0 <= value < 1:
        raise UsageError(f"{name} must be at least 0 and under 1, such as 0.1, not {value!r}.")
    return float(value)


def parse_seconds(name: str, value: object) -> float | None:
    if value is None:
        return None
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 < value < math.inf:
        raise UsageError(f"{name} must be a number of seconds above 0, such as 0.5, not {value!r}.")
    return float(value)


def parse_label_column(value: object) -> str | tuple[str, ...] | None:
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, list | tuple) and value and all(isinstance(name, str) for name in value):
        return value[0] if len(value) == 1 else tuple(value)
    raise UsageError(f"label_column must be the name of a column, or a list of them, not {value!r}.")


def parse_levels(text: str) -> tuple[int, ...] | None:
    """Parses a grey level such as `255`, or a colour such as `#c00000` or `(192, 0, 0)`."""
    text = text.strip()
    if re.fullmatch(r"#[0-9a-f]{6}", text, re.IGNORECASE):
        return tuple(bytes.fromhex(text[1:]))
    numbers = re.split(r"[\s,;]+", text.strip("()[] "))
    if len(numbers) not in (1, 3) or not all(map(str.isdecimal, numbers)):
        return None
    levels = tuple(map(int, numbers))
    return levels if levels_are_in_range(levels) else None


def levels_are_in_range(levels: Sequence[int]) -> bool:
    """A colour has 8 bits a channel, and a grey level up to 16."""
    highest = 255 if len(levels) == 3 else 65535
    return max(levels) <= highest


def levels_as_text(levels: Sequence[int]) -> str:
    return str(levels[0]) if len(levels) == 1 else "#" + bytes(levels).hex()


def parse_mask_classes(value: object) -> tuple[str, ...] | str:
    """Returns the classes as `name=value` texts, or else the path of their table."""
    if value is None:
        return ()
    if names_a_table(value):
        return str(as_path(cast(PathLike, value)))
    if isinstance(value, Mapping):
        value = {name: _plain(levels) for name, levels in value.items()}
    listed = _assignments(value)
    classes = []
    for one in [""] if listed is None else listed:
        name, _, text = one.rpartition("=")
        levels = parse_levels(text)
        if not name.strip() or levels is None:
            raise UsageError(
                "mask_classes must give each name a grey level or a colour, such as sky=0,disc=#c00000, "
                f"or be the path of a CSV file, not {one or value!r}."
            )
        classes.append(f"{name.strip()}={levels_as_text(levels)}")
    return tuple(classes)


def names_a_table(mask_classes: object) -> bool:
    if isinstance(mask_classes, str):
        has_its_suffix = mask_classes.lower().endswith((".csv", ".txt", ".xlsx"))
        return has_its_suffix or (bool(mask_classes) and "=" not in mask_classes)
    return isinstance(mask_classes, os.PathLike)
