"""The frozen, picklable description of one dataset."""

import dataclasses
import hashlib
import json
import math
import os
import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from my_datasets.errors import UsageError, suggest
from my_datasets.files import as_path, bundled, is_url

Source = str | np.ndarray
Shape = tuple[int, ...]

KINDS = ("photos", "unpaired", "paired")
FILE_FORMATS = ("tfrecord", "array_record", "parquet")
AXES = ("HW", "HWC", "CHW", "NHW", "NHWC", "NCHW")
PIXEL_DTYPES = ("uint8", "uint16", "int32", "int64", "float32", "float64")
PHOTO, MASK, VALUES = PICTURE_TYPES = ("photo", "mask", "values")
PATH_OPTIONS = ("root", "labels", "exclude")
IN_MEMORY = "an array in memory"


def require(name: str, value: object, allowed: tuple[Any, ...]) -> None:
    if not any(value == choice and type(value) is type(choice) for choice in allowed):
        words = [str(choice).lower() if isinstance(choice, bool) else str(choice) for choice in allowed]
        raise UsageError(f"{name} cannot be {value!r}. {suggest(str(value), set(words) - {'None'})}")


def require_count(name: str, value: object, least: int = 1, most: float = math.inf) -> None:
    if isinstance(value, bool) or not isinstance(value, int | np.integer) or not least <= value <= most:
        limits = f"of at least {least}" if most == math.inf else f"from {least} to {most}"
        raise UsageError(f"{name} must be a whole number {limits}, not {value!r}.")


def height_and_width(size: Any) -> tuple[int, int]:
    sides = tuple(size) if isinstance(size, tuple | list) else (size, size)
    if len(sides) != 2:
        raise UsageError(f"size must be one number or (height, width), not {size!r}.")
    for side in sides:
        require_count("size", side)
    return int(sides[0]), int(sides[1])


def parse_shapes(value: Any) -> tuple[Shape, ...]:
    """One shape or several, each written as `(28, 28)` or `"28x28"`."""
    if value is None:
        return ()
    try:
        single = isinstance(value, str) or any(isinstance(side, int | np.integer) for side in value)
        sides = [
            re.split(r"[x, ]+", one.strip("()[] ").lower()) if isinstance(one, str) else one
            for one in ([value] if single else value)
        ]
        shapes = tuple(tuple(int(side) for side in one) for one in sides)
        if all(len(shape) in (2, 3) and min(shape) > 0 for shape in shapes):
            return shapes
    except (TypeError, ValueError):
        pass
    raise UsageError(f"shape must be height x width, with channels if any, such as 128x128x3, not {value!r}.")


def parse_range(value: Any) -> tuple[float, float] | None:
    """The values of black and white, written as `(-1, 1)` or `"-1,1"`."""
    if value is None:
        return None
    try:
        ends = re.split(r",|\.\.|(?<=\d)-", value, maxsplit=1) if isinstance(value, str) else value
        black, white = map(float, ends)
        if -math.inf < black < white < math.inf:
            return black, white
    except (TypeError, ValueError):
        pass
    raise UsageError(f"value_range must be the values of black and white, such as 0,255 or -1,1, not {value!r}.")


def parse_dtype(value: Any) -> str | None:
    if value is None:
        return None
    try:
        name = np.dtype(getattr(value, "as_numpy_dtype", value)).name
    except TypeError:
        name = str(value)
    require("dtype", name, PIXEL_DTYPES)
    return name


def parse_classes(value: Any) -> tuple[str, ...]:
    """Names in a list, or in one text with commas between them."""
    listed = value.split(",") if isinstance(value, str) else () if value is None else value
    if isinstance(listed, list | tuple | np.ndarray):
        names = tuple(unicodedata.normalize("NFC", str(name).strip()) for name in listed)
        if all(names) and len(set(names)) == len(names):
            return names
    raise UsageError(f"classes must be a list of different names, such as cat,dog, not {value!r}.")


def parse_conditions(name: str, value: Any) -> tuple[str, ...]:
    """One `column=value` or several."""
    if isinstance(value, Mapping):
        value = [f"{column}={wanted}" for column, wanted in value.items()]
    listed = [value] if isinstance(value, str) else () if value is None else value
    if isinstance(listed, list | tuple) and all(re.match(r"[^=]*[^=!<>\s]\s*=(?!=)", str(one)) for one in listed):
        return tuple(listed)
    raise UsageError(f"{name} must be column=value, such as label=cat, not {value!r}.")


@dataclass(frozen=True)
class Options:
    """How sources become examples. docs/building.md explains each option."""

    size: int | None = None
    fit: str = "shorter"
    quality: int | None = None
    grey: bool = False
    lossless: bool | str = False
    strip_exif: bool = False
    check: str = "full"
    strict: bool = False
    drop_duplicates: bool = False
    test_fraction: float = 0.0
    validation_fraction: float = 0.0
    value_range: tuple[float, float] | None = None
    axes: str | None = None
    shape: tuple[Shape, ...] = ()
    dtype: str | None = None
    root: str | None = None
    salvage: bool = False
    image_type: str | None = None
    a_type: str | None = None
    b_type: str | None = None
    orientation: str | None = None
    labels: str | None = None
    id_column: str | None = None
    label_column: str | None = None
    classes: tuple[str, ...] = ()
    exclude: str | None = None
    min_size: int | None = None
    drop_similar: bool = False
    where: tuple[str, ...] = ()
    a_where: tuple[str, ...] = ()
    b_where: tuple[str, ...] = ()
    split_column: str | None = None
    stratify: bool = False
    group_by: str | None = None

    def __post_init__(self) -> None:
        def normalise(name: str, value: object) -> None:
            object.__setattr__(self, name, value)

        # Above quality 95, TensorFlow's default decoder goes visibly wrong on dithered pictures.
        for name, most in (("size", 13_000), ("quality", 95), ("min_size", math.inf)):
            if getattr(self, name) is not None:
                require_count(name, getattr(self, name), most=most)
                normalise(name, int(getattr(self, name)))
        require("fit", self.fit, ("shorter", "crop", "squash"))
        if self.fit != "shorter" and self.size is None:
            raise UsageError(f"fit '{self.fit}' needs a size, such as --size 256.")
        require("lossless", self.lossless, (False, True, "a", "b"))
        require("check", self.check, ("full", "header"))
        for name in ("grey", "strip_exif", "strict", "drop_duplicates", "salvage", "drop_similar", "stratify"):
            require(name, getattr(self, name), (False, True))
        for name in ("test_fraction", "validation_fraction"):
            fraction = getattr(self, name)
            if not isinstance(fraction, int | float) or not 0 <= fraction < 1:
                raise UsageError(f"{name} must be at least 0 and under 1, such as 0.1, not {fraction!r}.")
            normalise(name, float(fraction))
        if self.test_fraction + self.validation_fraction >= 1:
            raise UsageError("test_fraction and validation_fraction leave nothing to train on. Keep their sum under 1.")
        normalise("axes", self.axes.upper() if isinstance(self.axes, str) else self.axes)
        require("axes", self.axes, (None, *AXES))
        normalise("value_range", parse_range(self.value_range))
        normalise("shape", parse_shapes(self.shape))
        normalise("dtype", parse_dtype(self.dtype))
        for name in PATH_OPTIONS:
            if (path := getattr(self, name)) is not None:
                if not isinstance(path, str | os.PathLike) or not os.fspath(path):
                    raise UsageError(f"{name} must be a path, not {path!r}.")
                normalise(name, str(as_path(path)))
        for name in ("image_type", "a_type", "b_type"):
            require(name, getattr(self, name), (None, *PICTURE_TYPES))
        require("orientation", self.orientation, (None, "upright", "stored"))
        for name in ("id_column", "label_column", "split_column", "group_by"):
            if not isinstance(getattr(self, name), str | None):
                raise UsageError(f"{name} must be the name of a column, not {getattr(self, name)!r}.")
        normalise("classes", parse_classes(self.classes))
        for name in ("where", "a_where", "b_where"):
            normalise(name, parse_conditions(name, getattr(self, name)))

    def type_of(self, side: str) -> str | None:
        """The type of picture that was stated for side "a" or "b", or for "", a dataset with no sides."""
        return {"a": self.a_type, "b": self.b_type}.get(side) or self.image_type

    @property
    def photo_range(self) -> tuple[float, float] | None:
        """Beside measurements, value_range is theirs and not the photos'."""
        return None if VALUES in (self.image_type, self.a_type, self.b_type) else self.value_range

    def updated(self, changes: Mapping[str, Any]) -> "Options":
        for name in changes:
            if name not in OPTION_NAMES:
                raise UsageError(f"There is no option '{name}'. {suggest(name, OPTION_NAMES)}")
        return dataclasses.replace(self, **changes)

    def chosen(self) -> dict[str, Any]:
        """The options that differ from their defaults, as JSON values."""
        values = {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}
        changed = {name: value for name, value in values.items() if value != getattr(Options, name)}
        return dict(json.loads(json.dumps(changed)))


OPTION_NAMES = tuple(field.name for field in dataclasses.fields(Options))


def as_flags(name: str, value: Any) -> list[str]:
    """An option as it is typed on the command line."""
    flag = "--" + name.replace("_", "-")
    if name == "lossless" and isinstance(value, str):
        return ["--lossless-side", value]
    if name == "value_range":
        return [f"{flag}={value[0]!r},{value[1]!r}"]
    if name == "classes":
        return [flag, ",".join(value)]
    if isinstance(value, list | tuple):
        texts = ["x".join(map(str, one)) if name == "shape" else one for one in value]
        return [word for text in texts for word in (flag, text)]
    return [flag] if value is True else [flag, str(value)]


def as_source(value: Any) -> Source:
    """A URL, an absolute path or an array."""
    if is_url(value):
        return str(value)
    if isinstance(value, str | os.PathLike):
        if not os.fspath(value):
            raise UsageError("The source is an empty string. Give a folder, a file or a URL.")
        return str(as_path(value))
    try:
        array = np.asarray(value)
        if array.dtype.kind in "biuf":
            return array
    except ValueError:
        pass
    raise UsageError(f"A source is a path, a URL or an array of same-sized pictures, not this {type(value).__name__}.")


def as_sources(source: Any = None, a: Any = None, b: Any = None) -> tuple[Source, ...]:
    if (a is None) != (b is None) or (a is not None and source is not None):
        raise UsageError("Give either one source (--from), or both sides (--a and --b).")
    return tuple(as_source(one) for one in (source, a, b) if one is not None)


def source_name(source: Source) -> str:
    return source if isinstance(source, str) else IN_MEMORY


def array_digest(array: np.ndarray) -> str:
    digest = hashlib.sha256(f"{array.dtype}{array.shape}".encode())
    for part in array if array.ndim > 2 else [array]:  # In parts, so that a strided view is never copied whole.
        digest.update(np.ascontiguousarray(part).tobytes())
    return digest.hexdigest()


def check_name(name: str, where: str = "") -> None:
    if not isinstance(name, str) or not re.fullmatch(r"[a-z][a-z0-9_]{0,99}", name):
        words = re.sub(r"(?<=[a-z])(?=[A-Z])|[^A-Za-z0-9]+", "_", str(name)).lower().strip("_")[:90]
        better = words if words[:1].isalpha() else f"photos_{words}".rstrip("_")
        raise UsageError(
            f"{where}{name!r} cannot be a dataset name: TFDS needs a lower-case letter, then letters, digits or "
            f"underscores. Try '{better}'."
        )


@dataclass(frozen=True, eq=False)
class Spec:
    name: str
    sources: tuple[Source, ...] = ()  # One, or sides A and B. With none, TFDS's manual folder is used.
    kind: str | None = None  # None: detected from the layout.
    options: Options = dataclasses.field(default_factory=Options)
    version: str = "1.0.0"
    description: str = ""
    homepage: str = ""
    citation: str = ""
    license: str = ""
    checksums: Path | None = None  # Where the sizes and hashes of downloads are kept.
    in_code: bool = False  # Defined by a program, so the command line does not know it.
    is_class: bool = False  # Defined by a builder class.
    config: str | None = None  # The name of a builder's config.
    code: str | None = None  # The class whose own methods make the examples.

    def __post_init__(self) -> None:
        check_name(self.name)
        require("kind", self.kind, (None, *KINDS))
        if not isinstance(self.version, str) or not re.fullmatch(r"((0|[1-9]\d*)\.){2}(0|[1-9]\d*)", self.version):
            raise UsageError(f'version must be three numbers in quotes, such as "1.0.0", not {self.version!r}.')
        for key, text in self.about.items():
            if not isinstance(text, str):
                raise UsageError(f"{key} must be text, not {text!r}.")
        if self.kind == "photos" and len(self.sources) == 2:
            raise UsageError(f"{self.name} is of kind 'photos', which takes one source (--from), not two sides.")

    @property
    def sample(self) -> Path | None:
        """What to build from while the user has given no photos."""
        return bundled("dummy_data/cat_photos") if self.name == "cat_photos" else None

    @property
    def folder(self) -> str:
        """Where it is built, below the data folder."""
        return "/".join(filter(None, [self.name, self.config, self.version]))

    @property
    def about(self) -> dict[str, str]:
        return {key: getattr(self, key) for key in ABOUT_KEYS}

    def digest(self) -> str:
        """Changes when the description is edited."""
        sources = [one if isinstance(one, str) else array_digest(one) for one in self.sources]
        described = [self.name, sources, self.kind, self.options.chosen(), self.version, self.about]
        return hashlib.sha256(json.dumps(described, sort_keys=True).encode()).hexdigest()


ABOUT_KEYS = ("description", "homepage", "citation", "license")


LOSSLESS = "lossless"  # A photo whose 8-bit values must not change, as the option of that name stores it.


@dataclass(frozen=True)
class Column:
    """One feature of the built dataset, described without TFDS."""

    type: str  # image, label, text, bytes, int, float, double, or other for the rest of TFDS's features
    is_list: bool = False
    names: tuple[str, ...] = ()  # Of a label's classes.
    shape: tuple[int | None, ...] = ()
    encoding: str = ""  # jpeg or png. A builder's own feature may leave it open.
    picture: str = ""  # photo, lossless, mask or values. Bytes have it too, where they hold a further picture.
    dtype: str = "uint8"  # Of a picture as it is stored.
    value_range: tuple[float, float] | None = None  # What 0 and 65535 stand for, where values were scaled.

    @property
    def is_exact(self) -> bool:
        return self.picture in (MASK, VALUES)


FILENAME = "image/filename"
# How people name the folders and features that hold masks and measurements.
MASK_WORDS = re.compile(r"mask|label|trimap|truth|(?<![a-z])(seg(?!way)|anno|gt(fine|coarse)?(?![a-z]))", re.IGNORECASE)
MEASUREMENT_WORDS = re.compile(r"depth|disp(arity)?(?![a-z])|flow|thermal|normals|elevation", re.IGNORECASE)
