"""The arguments that several commands share."""

import functools
import json
from collections.abc import Callable, Collection, Sequence
from typing import Any

import click

from my_datasets.cli.help import JobOption
from my_datasets.errors import UsageError
from my_datasets.files import Json
from my_datasets.options import DECLARATIONS, OPTION_NAMES, Options, Takes, Topic, flag_of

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


_ONCE: Json = {"multiple": True, "callback": _only_one}  # Left to itself, click would take the last path alone.
_FOR_CLICK: dict[Takes, Json] = {
    Takes.NOTHING: {"is_flag": True},
    Takes.TEXT: {},
    Takes.WHOLE_NUMBER: {"type": int},
    Takes.NUMBER: {"type": float},
    Takes.TEXTS: {"multiple": True},
    Takes.NAMES: {"multiple": True, "callback": _one_text_or_several},
    Takes.PATH: _ONCE,
    Takes.PATHS: {"multiple": True},
}
FOR_RECORDS = ("shape", "dtype", "root", "salvage")
# These options have a second flag, whose value comes under the option's name with this ending.
_SECOND = "_otherwise"
_SECOND_FLAGS: dict[str, tuple[str, Json]] = {
    "lossless": ("--lossless-side", {"metavar": "a|b", "help": "Store one side of a paired dataset as PNG."}),
    "strip_exif": ("--strip-exif", {"is_flag": True, "help": "Drop them without re-encoding. This is the default."}),
}


def _given(names: Collection[str], arguments: Json) -> Json:
    """Takes the options that were given out of a command's arguments."""
    given: Json = {}
    for name in names:
        value = arguments.pop(name)
        if DECLARATIONS[name].takes is Takes.NOTHING:
            value = not getattr(Options, name) if value else None
        if value not in (None, ()):
            given[name] = value
    if side := arguments.pop(f"lossless{_SECOND}", None):
        given["lossless"] = side.lower()
    if arguments.pop(f"strip_exif{_SECOND}", False) and not given.setdefault("strip_exif", True):
        raise UsageError("--keep-exif contradicts --strip-exif. Give one of them.")
    return given


def build_options(names: Collection[str] = OPTION_NAMES) -> Callable[[Callback], Callback]:
    """Gives a command a flag for each option. It gets those that were given as its argument `options`."""

    def decorate(command: Callback) -> Callback:
        @functools.wraps(command)
        def gather(**arguments: Any) -> None:
            options = _given(names, arguments)
            command(**arguments, options=options)

        by_topic = sorted(names, key=lambda name: list(Topic).index(DECLARATIONS[name].topic))
        for name in reversed(by_topic):
            own = DECLARATIONS[name]
            flag = functools.partial(click.option, cls=JobOption, job=own.topic)
            if name in _SECOND_FLAGS:
                second, settings = _SECOND_FLAGS[name]
                flag(second, name + _SECOND, **settings)(gather)
            flag(flag_of(name), name, metavar=own.metavar or None, help=own.help, **_FOR_CLICK[own.takes])(gather)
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
