"""These are the options of a build."""

import dataclasses
import functools
import json
import os
import shlex
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from enum import Enum, StrEnum, auto
from typing import Any, NamedTuple, TypeVar

from my_datasets.arguments import (
    BOX_FORMATS,
    FIELD_TYPES,
    IGNORE,
    INSTANCES,
    Shape,
    a_count,
    names_a_table,
    one_of,
    parse_classes,
    parse_column,
    parse_dtype,
    parse_fraction,
    parse_label_column,
    parse_mask_classes,
    parse_path,
    parse_paths,
    parse_range,
    parse_renames,
    parse_seconds,
    parse_shapes,
    parse_types,
)
from my_datasets.errors import UsageError, suggest
from my_datasets.example.columns import PICTURE_ENDING, PICTURE_TYPES, SIDE_A, SIDE_B, Columns, FieldType
from my_datasets.example.conditions import condition_texts, parse_condition
from my_datasets.files import Json

T = TypeVar("T")
_Parser = Callable[[str, Any], object]  # From an option's name and what was given for it, to its checked value.

AXES = ("HW", "HWC", "CHW", "NHW", "NHWC", "NCHW")


class Shapes(Enum):
    """This is what an option can change."""

    PICTURES = auto()  # Their bytes. It is part of the id, and no record is reused after it has changed.
    READING = auto()  # Which files can be read at all. No record is reused either.
    TARGETS = auto()
    CHOICE = auto()
    SPLITS = auto()


class Topic(StrEnum):
    """These are the headings under which the command's help lists the options."""

    LABELS = "Labels and other targets"
    MASKS = "Masks, depth and pairs"
    SIZE = "Size and quality"
    CHOICE = "Choosing photos"
    SPLITS = "Splitting"
    RECORDS = "Arrays and TFRecord files"


class Takes(Enum):
    """This is what an option's flag takes."""

    NOTHING = auto()  # It gives the opposite of the default.
    TEXT = auto()
    WHOLE_NUMBER = auto()
    NUMBER = auto()
    TEXTS = auto()  # The flag is repeated.
    NAMES = auto()  # With commas between them. Where a name has a comma, the flag is repeated.
    PATH = auto()
    PATHS = auto()


class Declaration(NamedTuple):
    """The command, the registry and the fingerprint all follow from this."""

    shapes: Shapes
    topic: Topic
    takes: Takes
    metavar: str
    help: str
    parse: _Parser
    flag: str = ""  # Where it is not the option's own name.


def _option(default: T, *declared: Any, flag: str = "") -> T:
    return dataclasses.field(default=default, metadata={"declaration": Declaration(*declared)._replace(flag=flag)})


def _switch(shapes: Shapes, topic: Topic, help: str, turned_off_by: str = "") -> bool:
    return _option(bool(turned_off_by), shapes, topic, Takes.NOTHING, "", help, one_of(False, True), flag=turned_off_by)


def _picture_type(metavar: str, help: str) -> str | None:
    return _option(None, Shapes.TARGETS, Topic.MASKS, Takes.TEXT, metavar, help, one_of(None, *map(str, PICTURE_TYPES)))


def _conditions(help: str) -> tuple[str, ...]:
    return _option((), Shapes.CHOICE, Topic.CHOICE, Takes.TEXTS, "COLUMN=VALUE", help, condition_texts)


def _fraction(help: str) -> float:
    return _option(0.0, Shapes.SPLITS, Topic.SPLITS, Takes.NUMBER, "0..1", help, parse_fraction)


def _parse_axes(name: str, value: object) -> object:
    return one_of(None, *AXES)(name, value.upper() if isinstance(value, str) else value)


def _unnamed(parse: Callable[[Any], object]) -> _Parser:
    return lambda _, value: parse(value)


@dataclass(frozen=True)
class Options:
    """The options say how sources become examples. Their order is that of the flags in a printed command."""

    size: int | None = _option(
        None,
        Shapes.PICTURES,
        Topic.SIZE,
        Takes.WHOLE_NUMBER,
        "N",
        "Shrink so that the shorter side is N.",
        a_count(most=13_000),
    )
    fit: str = _option(
        "shorter",
        Shapes.PICTURES,
        Topic.SIZE,
        Takes.TEXT,
        "shorter|crop|squash|pad",
        "With any but shorter, every picture is N x N.",
        one_of("shorter", "crop", "squash", "pad"),
    )
    # Above quality 95, TensorFlow's default decoder goes visibly wrong on dithered pictures.
    quality: int | None = _option(
        None,
        Shapes.PICTURES,
        Topic.SIZE,
        Takes.WHOLE_NUMBER,
        "1..95",
        "JPEG quality, for the pictures that must be encoded.",
        a_count(most=95),
    )
    grey: bool = _switch(Shapes.PICTURES, Topic.SIZE, "Store one channel.")
    lossless: bool | str = _option(
        False,
        Shapes.PICTURES,
        Topic.SIZE,
        Takes.NOTHING,
        "",
        "Store 8-bit colours exactly, as PNG.",
        one_of(False, True, "a", "b"),
    )
    strip_exif: bool = _switch(
        Shapes.PICTURES, Topic.SIZE, "Keep EXIF and other metadata, with any GPS position.", "--keep-exif"
    )
    check: str = _option(
        "full",
        Shapes.READING,
        Topic.SIZE,
        Takes.TEXT,
        "full|header",
        "header trusts a JPEG's scan data, for speed.",
        one_of("full", "header"),
    )
    strict: bool = _switch(Shapes.CHOICE, Topic.CHOICE, "Fail if any file would be skipped.")
    drop_duplicates: bool = _switch(Shapes.CHOICE, Topic.CHOICE, "Keep only the first of identical files.")
    test_fraction: float = _fraction("Split this share off by content hash.")
    validation_fraction: float = _fraction("Split this share off for validation.")
    value_range: tuple[float, float] | None = _option(
        None,
        Shapes.PICTURES,
        Topic.RECORDS,
        Takes.TEXT,
        "BLACK,WHITE",
        "Of arrays and deep pictures, such as -1,1.",
        _unnamed(parse_range),
    )
    axes: str | None = _option(
        None,
        Shapes.PICTURES,
        Topic.RECORDS,
        Takes.TEXT,
        "NHWC",
        "Of an array: HW, HWC, CHW, NHW, NHWC or NCHW.",
        _parse_axes,
    )
    shape: tuple[Shape, ...] = _option(
        (),
        Shapes.PICTURES,
        Topic.RECORDS,
        Takes.TEXTS,
        "HxWxC",
        "Of raw pixels in records. May be repeated.",
        _unnamed(parse_shapes),
    )
    dtype: str | None = _option(
        None, Shapes.PICTURES, Topic.RECORDS, Takes.TEXT, "DTYPE", "Of raw pixels in records.", _unnamed(parse_dtype)
    )
    root: str | None = _option(
        None,
        Shapes.READING,
        Topic.RECORDS,
        Takes.PATH,
        "DIR",
        "The folder that paths in records, or names from patterns, are below.",
        parse_path,
    )
    salvage: bool = _switch(Shapes.READING, Topic.RECORDS, "Read the sound records of a damaged file.")
    image_type: str | None = _picture_type("photo|mask|values", "Masks hold class ids, and values measurements.")
    a_type: str | None = _picture_type("TYPE", "The type of side A alone.")
    b_type: str | None = _picture_type("TYPE", "The type of side B alone.")
    orientation: str | None = _option(
        None,
        Shapes.PICTURES,
        Topic.MASKS,
        Takes.TEXT,
        "upright|stored",
        "Whether photos with a rotation tag are turned.",
        one_of(None, "upright", "stored"),
    )
    labels: str | tuple[str, ...] | None = _option(
        None,
        Shapes.TARGETS,
        Topic.LABELS,
        Takes.PATHS,
        "TABLE",
        "A table or a list of labels and other columns.",
        parse_paths,
    )
    id_column: str | None = _option(
        None, Shapes.TARGETS, Topic.LABELS, Takes.TEXT, "COLUMN", "Its column that names the photo.", parse_column
    )
    label_column: str | tuple[str, ...] | None = _option(
        None,
        Shapes.TARGETS,
        Topic.LABELS,
        Takes.NAMES,
        "COLUMN,...",
        "Its column that holds the label. Several make a vector.",
        _unnamed(parse_label_column),
    )
    classes: tuple[str, ...] = _option(
        (),
        Shapes.TARGETS,
        Topic.LABELS,
        Takes.NAMES,
        "A,B,...",
        "The classes, in the order of their numbers.",
        parse_classes,
    )
    exclude: str | None = _option(
        None,
        Shapes.CHOICE,
        Topic.CHOICE,
        Takes.PATH,
        "FILE",
        "A list of photos to leave out, keep or relabel.",
        parse_path,
    )
    min_size: int | None = _option(
        None, Shapes.CHOICE, Topic.CHOICE, Takes.WHOLE_NUMBER, "N", "Leave out photos with a side under N.", a_count()
    )
    drop_similar: bool = _switch(Shapes.CHOICE, Topic.CHOICE, "Keep only the best of each group of near copies.")
    where: tuple[str, ...] = _conditions("Keep these photos, or with != the others.")
    a_where: tuple[str, ...] = _conditions("Choose the photos of side A.")
    b_where: tuple[str, ...] = _conditions("Choose the photos of side B.")
    split_column: str | None = _option(
        None,
        Shapes.SPLITS,
        Topic.SPLITS,
        Takes.TEXT,
        "COLUMN",
        "The column that gives each photo's split.",
        parse_column,
    )
    stratify: bool = _switch(Shapes.SPLITS, Topic.SPLITS, "Split each class by the fractions.")
    group_by: str | None = _option(
        None,
        Shapes.SPLITS,
        Topic.SPLITS,
        Takes.TEXT,
        "COLUMN|folder|similar",
        "Keep each such group within one split.",
        parse_column,
    )
    types: tuple[str, ...] = _option(
        (),
        Shapes.TARGETS,
        Topic.LABELS,
        Takes.TEXTS,
        "KEY=TYPE",
        "What a column, ending or folder holds, or ignore.",
        _unnamed(parse_types),
        flag="--type",
    )
    mask_classes: tuple[str, ...] | str = _option(
        (),
        Shapes.TARGETS,
        Topic.MASKS,
        Takes.NAMES,
        "NAME=VALUE,...|CSV",
        "The grey level or colour of each class in masks.",
        _unnamed(parse_mask_classes),
    )
    annotations: str | None = _option(
        None,
        Shapes.TARGETS,
        Topic.LABELS,
        Takes.PATH,
        "FILE|DIR",
        "The objects to use, if the source has none or several.",
        parse_path,
    )
    folds: int | None = _option(
        None,
        Shapes.SPLITS,
        Topic.SPLITS,
        Takes.WHOLE_NUMBER,
        "N",
        "Store a column `fold` in train, for cross-validation.",
        a_count(least=2),
    )
    detect: bool = _switch(
        Shapes.TARGETS, Topic.LABELS, "Take only the folders, and what the options name.", "--no-detect"
    )
    rename: tuple[str, ...] = _option(
        (),
        Shapes.TARGETS,
        Topic.LABELS,
        Takes.TEXTS,
        "OLD=NEW",
        "Rename or merge a class. With no NEW, drop it.",
        _unnamed(parse_renames),
    )
    every: float | None = _option(
        None,
        Shapes.CHOICE,
        Topic.CHOICE,
        Takes.NUMBER,
        "SECONDS",
        "The time between the frames of a video. Default: 1.",
        parse_seconds,
    )
    only: tuple[str, ...] = _option(
        (),
        Shapes.TARGETS,
        Topic.LABELS,
        Takes.NAMES,
        "A,B,...",
        "Keep these classes, and drop the others.",
        parse_classes,
    )
    backgrounds: str | tuple[str, ...] | None = _option(
        None,
        Shapes.CHOICE,
        Topic.LABELS,
        Takes.PATHS,
        "SOURCE",
        "Add photos with no objects or an empty mask.",
        parse_paths,
    )

    def __post_init__(self) -> None:
        for name, declaration in DECLARATIONS.items():
            object.__setattr__(self, name, declaration.parse(name, getattr(self, name)))
        if self.test_fraction + self.validation_fraction >= 1:
            raise UsageError("test_fraction and validation_fraction leave nothing to train on. Keep their sum under 1.")
        if self.fit != "shorter" and self.size is None:
            raise UsageError(f"fit '{self.fit}' needs a size, such as --size 256.")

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
        changed = self.beyond(Options())
        return {name: value for name, value in changed.items() if not shapes or DECLARATIONS[name].shapes in shapes}


DECLARATIONS: Mapping[str, Declaration] = {one.name: one.metadata["declaration"] for one in dataclasses.fields(Options)}
OPTION_NAMES = tuple(DECLARATIONS)
PATH_OPTIONS = tuple(name for name, one in DECLARATIONS.items() if one.takes in (Takes.PATH, Takes.PATHS))


def is_path(option: str, value: object) -> bool:
    """Says whether this value of an option names a file or a folder."""
    if option == "mask_classes":
        return names_a_table(value)
    return option in PATH_OPTIONS and isinstance(value, str | os.PathLike)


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


def flag_of(name: str) -> str:
    return (name in DECLARATIONS and DECLARATIONS[name].flag) or "--" + name.replace("_", "-")


def _as_texts(name: str, value: Any) -> list[str]:
    """Returns what follows the flag, each time that it is given."""
    if not isinstance(value, list | tuple):
        return [str(value)]
    if name == "shape":
        return ["x".join(map(str, one)) for one in value]
    are_names = name in DECLARATIONS and DECLARATIONS[name].takes is Takes.NAMES
    has_commas = len(value) > 1 and any("," in one for one in value)
    return [",".join(value)] if are_names and not has_commas else list(value)


def as_flags(name: str, value: Any) -> list[str]:
    """Returns an option, or another argument of a build, as it is typed on the command line."""
    flag = flag_of(name)
    if value is None or isinstance(value, bool):
        return [flag] if value is (not getattr(Options, name, False)) else []
    if name == "lossless":
        return ["--lossless-side", value]
    if name == "value_range":  # It may start with a minus.
        return [f"{flag}={value[0]!r},{value[1]!r}"]
    return [word for text in _as_texts(name, value) for word in (flag, text)]
