"""The arguments that several commands share."""

import functools
import json
from collections.abc import Callable, Collection, Sequence
from typing import Any

import click

from my_datasets.cli.help import JobOption
from my_datasets.errors import UsageError
from my_datasets.files import Json

Callback = Callable[..., None]

name = click.argument("name")
data_dir = click.option("--data-dir", "--data_dir", metavar="DIR", help="Where datasets are kept. Default: TFDS's own.")
as_json = click.option("--json", "as_json", is_flag=True, help="Print the result as one JSON object.")


def _only_one(context: click.Context, option: click.Parameter, paths: Sequence[str]) -> str | None:
    if len(set(paths)) > 1:
        raise UsageError(f"{option.opts[0]} takes one path, and was given {' and '.join(paths)}. Put them into one.")
    return paths[0] if paths else None


def _one_text_or_several(context: click.Context, option: click.Parameter, texts: Sequence[str]) -> object:
    return texts[0] if len(texts) == 1 else texts


_LISTED: Json = {"multiple": True, "callback": _one_text_or_several}  # Repeated, each gives one name, commas and all.
_ONCE: Json = {"multiple": True, "callback": _only_one}  # Left to itself, click would take the last path alone.
FOR_RECORDS = ("shape", "dtype", "root", "salvage")
_BY_JOB: dict[str, dict[str, Json]] = {
    "Labels and other targets": {
        "labels": {"multiple": True, "metavar": "TABLE", "help": "A table or a list of labels and other columns."},
        "id_column": {"metavar": "COLUMN", "help": "Its column that names the photo."},
        "label_column": {
            **_LISTED,
            "metavar": "COLUMN,...",
            "help": "Its column that holds the label. Several make a vector.",
        },
        "classes": {**_LISTED, "metavar": "A,B,...", "help": "The classes, in the order of their numbers."},
        "rename": {"multiple": True, "metavar": "OLD=NEW", "help": "Rename or merge a class. With no NEW, drop it."},
        "only": {**_LISTED, "metavar": "A,B,...", "help": "Keep these classes, and drop the others."},
        "backgrounds": {"multiple": True, "metavar": "SOURCE", "help": "Add photos with no objects or an empty mask."},
        "types": {"multiple": True, "metavar": "KEY=TYPE", "help": "What a column, ending or folder holds, or ignore."},
        "no_detect": {"is_flag": True, "help": "Take only the folders, and what the options name."},
        "annotations": {
            "metavar": "FILE|DIR",
            "help": "The objects to use, if the source has none or several.",
            **_ONCE,
        },
    },
    "Masks, depth and pairs": {
        "image_type": {"metavar": "photo|mask|values", "help": "Masks hold class ids, and values measurements."},
        "a_type": {"metavar": "TYPE", "help": "The type of side A alone."},
        "b_type": {"metavar": "TYPE", "help": "The type of side B alone."},
        "mask_classes": {
            **_LISTED,
            "metavar": "NAME=VALUE,...|CSV",
            "help": "The grey level or colour of each class in masks.",
        },
        "orientation": {"metavar": "upright|stored", "help": "Whether photos with a rotation tag are turned."},
        "lossless_side": {"metavar": "a|b", "help": "Store one side of a paired dataset as PNG."},
    },
    "Size and quality": {
        "size": {"type": int, "metavar": "N", "help": "Shrink so that the shorter side is N."},
        "fit": {"metavar": "shorter|crop|squash|pad", "help": "With any but shorter, every picture is N x N."},
        "quality": {"type": int, "metavar": "1..95", "help": "JPEG quality, for the pictures that must be encoded."},
        "grey": {"is_flag": True, "help": "Store one channel."},
        "lossless": {"is_flag": True, "help": "Store 8-bit colours exactly, as PNG."},
        "keep_exif": {"is_flag": True, "help": "Keep EXIF and other metadata, with any GPS position."},
        "strip_exif": {"is_flag": True, "help": "Drop them without re-encoding. This is the default."},
        "check": {"metavar": "full|header", "help": "header trusts a JPEG's scan data, for speed."},
        "strict": {"is_flag": True, "help": "Fail if any file would be skipped."},
    },
    "Choosing photos": {
        "exclude": {"metavar": "FILE", "help": "A list of photos to leave out, keep or relabel.", **_ONCE},
        "where": {
            "multiple": True,
            "metavar": "COLUMN=VALUE",
            "help": "Keep these photos, or with != the others.",
        },
        "a_where": {"multiple": True, "metavar": "COLUMN=VALUE", "help": "Choose the photos of side A."},
        "b_where": {"multiple": True, "metavar": "COLUMN=VALUE", "help": "Choose the photos of side B."},
        "every": {"type": float, "metavar": "SECONDS", "help": "The time between the frames of a video. Default: 1."},
        "min_size": {"type": int, "metavar": "N", "help": "Leave out photos with a side under N."},
        "drop_duplicates": {"is_flag": True, "help": "Keep only the first of identical files."},
        "drop_similar": {"is_flag": True, "help": "Keep only the best of each group of near copies."},
    },
    "Splitting": {
        "test_fraction": {"type": float, "metavar": "0..1", "help": "Split this share off by content hash."},
        "validation_fraction": {"type": float, "metavar": "0..1", "help": "Split this share off for validation."},
        "split_column": {"metavar": "COLUMN", "help": "The column that gives each photo's split."},
        "stratify": {"is_flag": True, "help": "Split each class by the fractions."},
        "group_by": {"metavar": "COLUMN|folder|similar", "help": "Keep each such group within one split."},
        "folds": {"type": int, "metavar": "N", "help": "Store a column `fold` in train, for cross-validation."},
    },
    "Arrays and TFRecord files": {
        "value_range": {"metavar": "BLACK,WHITE", "help": "Of arrays and deep pictures, such as -1,1."},
        "axes": {"metavar": "NHWC", "help": "Of an array: HW, HWC, CHW, NHW, NHWC or NCHW."},
        "shape": {"multiple": True, "metavar": "HxWxC", "help": "Of raw pixels in records. May be repeated."},
        "dtype": {"metavar": "DTYPE", "help": "Of raw pixels in records."},
        "root": {"metavar": "DIR", "help": "The folder that paths in records, or names from patterns, are below."},
        "salvage": {"is_flag": True, "help": "Read the sound records of a damaged file."},
    },
}
_BUILD_OPTIONS = {name: flag | {"job": job} for job, flags in _BY_JOB.items() for name, flag in flags.items()}


def build_options(names: Collection[str] = _BUILD_OPTIONS) -> Callable[[Callback], Callback]:
    """Gives a command a flag for each option. It gets those that were given as its argument `options`."""

    def decorate(command: Callback) -> Callback:
        @functools.wraps(command)
        def gather(**arguments: Any) -> None:
            from my_datasets.options import OFF_FLAGS

            values = {name: arguments.pop(name) for name in names}
            given = {name: value for name, value in values.items() if value is not False and value not in (None, ())}
            if "lossless_side" in given:
                given["lossless"] = given.pop("lossless_side").lower()
            if {"keep_exif", "strip_exif"} <= given.keys():
                raise UsageError("--keep-exif contradicts --strip-exif. Give one of them.")
            given |= {name: False for name, flag in OFF_FLAGS.items() if given.pop(flag, False)}
            command(**arguments, options=given)

        for name in reversed(list(names)):
            flag = "--type" if name == "types" else "--" + name.replace("_", "-")
            click.option(flag, name, cls=JobOption, **_BUILD_OPTIONS[name])(gather)
        return gather

    return decorate


def sources(command: Callback) -> Callback:
    """Gives a command the arguments `source`, `a`, `b` and `kind`."""

    flag = functools.partial(click.option, cls=JobOption, job="Where the photos are")

    @flag("--from", "source", multiple=True, metavar="SOURCE", help="A folder, file, URL or pattern. May be repeated.")
    @flag("--a", metavar="SOURCE", help="The source of side A.", **_ONCE)
    @flag("--b", metavar="SOURCE", help="The source of side B.", **_ONCE)
    @flag("--kind", metavar="photos|unpaired|paired", help="Default: detected from the layout.")
    @flag("--paired", is_flag=True, help="Short for --kind paired.")
    @functools.wraps(command)
    def with_kind(source: Sequence[str], kind: str | None, paired: bool, **arguments: Any) -> None:
        if paired and kind not in (None, "paired"):
            raise UsageError(f"--paired contradicts --kind {kind}. Give one of them.")
        command(source=list(source) or None, kind="paired" if paired else kind, **arguments)

    return with_kind


def print_result(as_json: bool, result: Json, text: str) -> None:
    print(json.dumps(result) if as_json else text)
