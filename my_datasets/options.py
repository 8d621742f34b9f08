"""These are the options of a build."""

import dataclasses
import functools
import json
import math
import shlex
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, TypeVar

from my_datasets.arguments import (
    BOX_FORMATS,
    FIELD_TYPES,
    IGNORE,
    INSTANCES,
    Shape,
    is_path,
    parse_classes,
    parse_dtype,
    parse_label_column,
    parse_mask_classes,
    parse_paths,
    parse_range,
    parse_renames,
    parse_shapes,
    parse_types,
    require,
    require_count,
)
from my_datasets.errors import UsageError, suggest
from my_datasets.example.columns import PICTURE_ENDING, PICTURE_TYPES, SIDE_A, SIDE_B, Columns, FieldType
from my_datasets.example.conditions import condition_texts, parse_condition
from my_datasets.files import Json

T = TypeVar("T")

AXES = ("HW", "HWC", "CHW", "NHW", "NHWC", "NCHW")
_SWITCHES = ("grey", "strip_exif", "strict", "drop_duplicates", "salvage", "drop_similar", "stratify", "detect")
# The options that are on by default, and the flag that turns each off.
OFF_FLAGS = {"detect": "no_detect", "strip_exif": "keep_exif"}
PATH_OPTIONS = ("root", "labels", "annotations", "exclude", "backgrounds")


class Shapes(Enum):
    """What an option can change. One that does not say is taken to shape the pictures, which is always safe."""

    PICTURES = auto()  # Their bytes. It is part of the id, and no record is reused after it has changed.
    READING = auto()  # Which files can be read at all. No record is reused either.
    TARGETS = auto()
    CHOICE = auto()
    SPLITS = auto()


def _option(default: T, shapes: Shapes) -> T:
    return dataclasses.field(default=default, metadata={"shapes": shapes})


@dataclass(frozen=True)
class Options:
    """The options say how sources become examples. docs/building.md explains each option."""

    size: int | None = None
    fit: str = "shorter"
    quality: int | None = None
    grey: bool = False
    lossless: bool | str = False
    strip_exif: bool = True
    check: str = _option("full", Shapes.READING)
    strict: bool = _option(False, Shapes.CHOICE)
    drop_duplicates: bool = _option(False, Shapes.CHOICE)
    test_fraction: float = _option(0.0, Shapes.SPLITS)
    validation_fraction: float = _option(0.0, Shapes.SPLITS)
    value_range: tuple[float, float] | None = None
    axes: str | None = None
    shape: tuple[Shape, ...] = ()
    dtype: str | None = None
    root: str | None = _option(None, Shapes.READING)
    salvage: bool = _option(False, Shapes.READING)
    image_type: str | None = _option(None, Shapes.TARGETS)
    a_type: str | None = _option(None, Shapes.TARGETS)
    b_type: str | None = _option(None, Shapes.TARGETS)
    orientation: str | None = None
    labels: str | tuple[str, ...] | None = _option(None, Shapes.TARGETS)
    id_column: str | None = _option(None, Shapes.TARGETS)
    label_column: str | tuple[str, ...] | None = _option(None, Shapes.TARGETS)
    classes: tuple[str, ...] = _option((), Shapes.TARGETS)
    exclude: str | None = _option(None, Shapes.CHOICE)
    min_size: int | None = _option(None, Shapes.CHOICE)
    drop_similar: bool = _option(False, Shapes.CHOICE)
    where: tuple[str, ...] = _option((), Shapes.CHOICE)
    a_where: tuple[str, ...] = _option((), Shapes.CHOICE)
    b_where: tuple[str, ...] = _option((), Shapes.CHOICE)
    split_column: str | None = _option(None, Shapes.SPLITS)
    stratify: bool = _option(False, Shapes.SPLITS)
    group_by: str | None = _option(None, Shapes.SPLITS)
    types: tuple[str, ...] = _option((), Shapes.TARGETS)
    mask_classes: tuple[str, ...] | str = _option((), Shapes.TARGETS)
    annotations: str | None = _option(None, Shapes.TARGETS)
    folds: int | None = _option(None, Shapes.SPLITS)
    detect: bool = _option(True, Shapes.TARGETS)
    rename: tuple[str, ...] = _option((), Shapes.TARGETS)
    every: float | None = _option(None, Shapes.CHOICE)
    only: tuple[str, ...] = _option((), Shapes.TARGETS)
    backgrounds: str | tuple[str, ...] | None = _option(None, Shapes.CHOICE)

    def __post_init__(self) -> None:
        self._check_numbers()
        self._check_choices()
        self._parse_texts()

    def _set(self, name: str, value: object) -> None:
        object.__setattr__(self, name, value)

    def _check_numbers(self) -> None:
        # Above quality 95, TensorFlow's default decoder goes visibly wrong on dithered pictures.
        for name, most in (("size", 13_000), ("quality", 95), ("min_size", math.inf)):
            if getattr(self, name) is not None:
                require_count(name, getattr(self, name), most=most)
                self._set(name, int(getattr(self, name)))
        if self.folds is not None:
            require_count("folds", self.folds, least=2)
            self._set("folds", int(self.folds))
        if self.every is not None:
            if isinstance(self.every, bool) or not isinstance(self.every, int | float) or not 0 < self.every < math.inf:
                raise UsageError(f"every must be a number of seconds above 0, such as 0.5, not {self.every!r}.")
            self._set("every", float(self.every))
        for name in ("test_fraction", "validation_fraction"):
            fraction = getattr(self, name)
            if not isinstance(fraction, int | float) or not 0 <= fraction < 1:
                raise UsageError(f"{name} must be at least 0 and under 1, such as 0.1, not {fraction!r}.")
            self._set(name, float(fraction))
        if self.test_fraction + self.validation_fraction >= 1:
            raise UsageError("test_fraction and validation_fraction leave nothing to train on. Keep their sum under 1.")

    def _check_choices(self) -> None:
        require("fit", self.fit, ("shorter", "crop", "squash", "pad"))
        if self.fit != "shorter" and self.size is None:
            raise UsageError(f"fit '{self.fit}' needs a size, such as --size 256.")
        require("lossless", self.lossless, (False, True, "a", "b"))
        require("check", self.check, ("full", "header"))
        for name in _SWITCHES:
            require(name, getattr(self, name), (False, True))
        for name in ("image_type", "a_type", "b_type"):
            require(name, getattr(self, name), (None, *map(str, PICTURE_TYPES)))
        require("orientation", self.orientation, (None, "upright", "stored"))
        for name in ("id_column", "split_column", "group_by"):
            if not isinstance(getattr(self, name), str | None):
                raise UsageError(f"{name} must be the name of a column, not {getattr(self, name)!r}.")

    def _parse_texts(self) -> None:
        self._set("axes", self.axes.upper() if isinstance(self.axes, str) else self.axes)
        require("axes", self.axes, (None, *AXES))
        self._set("value_range", parse_range(self.value_range))
        self._set("shape", parse_shapes(self.shape))
        self._set("dtype", parse_dtype(self.dtype))
        for name in PATH_OPTIONS:
            self._set(name, parse_paths(name, getattr(self, name), allows_several=name in ("labels", "backgrounds")))
        self._set("label_column", parse_label_column(self.label_column))
        self._set("classes", parse_classes(self.classes))
        self._set("only", parse_classes(self.only, "only"))
        self._set("types", parse_types(self.types))
        self._set("rename", parse_renames(self.rename))
        self._set("mask_classes", parse_mask_classes(self.mask_classes))
        for name in ("where", "a_where", "b_where"):
            self._set(name, condition_texts(name, getattr(self, name)))

    @functools.cached_property
    def declared(self) -> Mapping[str, FieldType]:
        """This is the one value that `types`, `image_type`, `a_type` and `b_type` make, by each feature's name."""
        declared = {}
        for key, name in self.keys_of_types(*FIELD_TYPES).items():
            if name in PICTURE_TYPES:
                key = key.removesuffix(PICTURE_ENDING)
            declared["label" if key.lower() == "label" else key] = FieldType("box" if name in BOX_FORMATS else name)
        of_the_photo = declared.pop("image", None)
        for key, own, otherwise in ((SIDE_A, self.a_type, of_the_photo), (SIDE_B, self.b_type, None)):
            if stated := own or declared.get(key) or self.image_type or otherwise:
                declared[key] = FieldType(stated)
        return declared

    def keys_of_types(self, *names: str) -> dict[str, str]:
        """Returns the keys to which `types` gives one of these, each with its own."""
        assignments = (one.rpartition("=") for one in self.types)
        # A key may be written as *.txt or as masks/.
        return {key.lstrip("*.").rstrip("/") or key: name for key, _, name in assignments if name in names}

    def ignores(self, column: str) -> bool:
        return column.casefold() in map(str.casefold, self.keys_of_types(IGNORE))

    @functools.cached_property
    def new_names(self) -> Mapping[str, str]:
        """This is the new name of each class that `rename` names. That of a dropped class is empty."""
        return {old: new for old, _, new in (one.rpartition("=") for one in self.rename)}

    def dropped_by_only(self, names: Collection[str]) -> dict[str, str]:
        """Returns a renaming to nothing for the classes of one feature, unless `only` names none of them."""
        called = {name: self.new_names.get(name.strip(), name.strip()) for name in names}
        is_meant = any(new in self.only for new in called.values())
        return {name: "" for name, new in called.items() if is_meant and new not in self.only}

    @property
    def has_objects(self) -> bool:
        return bool(self.annotations or self.keys_of_types(INSTANCES))

    @property
    def label_tables(self) -> tuple[str, ...]:
        return (self.labels,) if isinstance(self.labels, str) else self.labels or ()

    @property
    def goes_by_content(self) -> bool:
        """Says whether each photo must be read before the examples can be chosen."""
        splitting = self.test_fraction, self.validation_fraction, self.group_by, self.folds
        return any((*splitting, self.drop_duplicates, self.drop_similar, self.min_size))

    def goes_by(self, column: str) -> bool:
        """Says whether an option chooses, groups or splits the photos by this column."""
        conditions = map(parse_condition, (*self.where, *self.a_where, *self.b_where))
        names = (self.split_column, self.group_by, *(condition.column for condition in conditions))
        return column.casefold() in (name.casefold() for name in names if name)

    def box_format_of(self, key: str) -> str | None:
        """Returns the format that `types` gives a column of boxes."""
        for one in self.types:
            own_key, _, name = one.rpartition("=")
            if own_key.casefold() == key.casefold() and name in BOX_FORMATS:
                return name
        return None

    def label_keys(self, columns: Collection[str]) -> tuple[str, ...]:
        """Returns the names in `label_column`, in which commas separate them unless they are part of one."""
        stated = self.label_column or ()
        if not isinstance(stated, str):
            return stated
        is_one = stated.strip().casefold() in map(str.casefold, columns)
        return (stated,) if is_one else tuple(map(str.strip, stated.split(",")))

    def type_of(self, side: str) -> FieldType | None:
        """Returns the type that was stated for side "a" or "b". A dataset with no sides has only the first."""
        return self.declared.get(SIDE_B if side == "b" else SIDE_A)

    @property
    def photo_range(self) -> tuple[float, float] | None:
        """Beside measurements, value_range is theirs and not the photos'."""
        return None if FieldType.VALUES in self.declared.values() else self.value_range

    def updated(self, changes: Mapping[str, Any]) -> "Options":
        for name in changes:
            if name not in OPTION_NAMES:
                raise UsageError(f"There is no option '{name}'. {suggest(name, OPTION_NAMES)}")
        return dataclasses.replace(self, **changes)

    def extended(self, changes: Mapping[str, Any]) -> "Options":
        """Returns the options with these changes, in which `types` adds to those that are declared."""
        added = parse_types(changes.get("types"))
        keys = {one.rpartition("=")[0] for one in added}
        kept = [one for one in self.types if one.rpartition("=")[0] not in keys]
        return self.updated({**changes, "types": [*kept, *added]})

    def beyond(self, others: "Options") -> Json:
        """Returns the options that differ from those others, as JSON values."""
        changed = {name: getattr(self, name) for name in OPTION_NAMES if getattr(self, name) != getattr(others, name)}
        return dict(json.loads(json.dumps(changed)))

    def chosen(self, *shapes: Shapes) -> Json:
        """Returns the options that differ from their defaults: all, or those that shape one of these."""
        fields = dataclasses.fields(self)
        names = [one.name for one in fields if not shapes or one.metadata.get("shapes", Shapes.PICTURES) in shapes]
        return {name: value for name, value in self.beyond(Options()).items() if name in names}


OPTION_NAMES = tuple(field.name for field in dataclasses.fields(Options))


def paths_in(options: Mapping[str, object]) -> dict[str, list[str]]:
    """Returns the files and folders that each option names."""
    listed = {name: value if isinstance(value, list | tuple) else [value] for name, value in options.items()}
    return {name: list(map(str, own)) for name, own in listed.items() if own and all(is_path(name, one) for one in own)}


def with_paths(options: Mapping[str, object], changed: Callable[[str], str]) -> Json:
    """Returns those of the options that name files or folders, with each path changed."""
    return {
        name: list(map(changed, paths)) if isinstance(options[name], list | tuple) else changed(paths[0])
        for name, paths in paths_in(options).items()
    }


def type_flag(key: str, field_type: str) -> str:
    """Returns a --type flag that works when it is pasted."""
    return "--type " + shlex.quote(f"{key}={field_type}")


def if_no_positions(columns: Columns) -> str:
    """Returns a sentence to follow a refusal, since positions are a guess."""
    flags = [type_flag(key, "plain") for key, column in columns.items() if column.type is FieldType.POSITIONS]
    return f" If these are no positions, build with {' '.join(flags)}" if flags else ""


# Their flags are repeated where a name has a comma.
LISTS_WITH_COMMAS = ("classes", "label_column", "mask_classes", "only")


def as_flags(name: str, value: Any) -> list[str]:
    """Returns an option as it is typed on the command line."""
    flag = "--type" if name == "types" else "--" + name.replace("_", "-")
    if value is False:
        return ["--" + OFF_FLAGS[name].replace("_", "-")] if name in OFF_FLAGS else []
    if value is None:
        return []
    if name == "lossless" and isinstance(value, str):
        return ["--lossless-side", value]
    if name == "value_range":
        return [f"{flag}={value[0]!r},{value[1]!r}"]
    if name in LISTS_WITH_COMMAS and not isinstance(value, str):
        has_commas = len(value) > 1 and any("," in one for one in value)
        return [word for text in (value if has_commas else [",".join(value)]) for word in (flag, text)]
    if isinstance(value, list | tuple):
        texts = ["x".join(map(str, one)) if name == "shape" else one for one in value]
        return [word for text in texts for word in (flag, text)]
    return [flag] if value is True else [flag, str(value)]
