"""Advice is a whole command, which works when it is pasted."""

import contextlib
import shlex
from collections.abc import Iterator, Mapping, Sequence

from my_datasets.building.request import Output, Request
from my_datasets.errors import DataError, Undecided, printable
from my_datasets.files import Json
from my_datasets.options import OPTION_NAMES, as_flags
from my_datasets.spec import FIRST_VERSION, IN_MEMORY, Merged, Source, Spec, has_sides, source_name


def source_arguments(sources: Sequence[Source]) -> Json:
    names = list(map(source_name, sources))
    if IN_MEMORY in names:
        return {}
    if isinstance(sources, Merged):
        return {"source": names}
    return dict(zip(["a", "b"] if has_sides(sources) else ["source"], names, strict=False))


def output_arguments(output: Mapping[str, object]) -> Json:
    return {name: output[name] for name in ("num_shards", "max_shard_size") if output[name] != getattr(Output, name)}


def as_command(reference: str, arguments: Json, in_python: bool) -> str:
    """Takes the arguments of `my_datasets.build`. The command line does not know a dataset that a program defines."""
    if in_python:
        given = "".join(f", {name}={value!r}" for name, value in arguments.items())
        return f"my_datasets.build({reference!r}{given})"
    flags = []
    for name, value in arguments.items():
        if name == "max_shard_size":
            flags += as_flags("max_shard_size_mb", max(value >> 20, 1))
        else:
            flags += as_flags("from" if name == "source" else name, value)
    return f"my-datasets build {reference} {shlex.join(flags)}"


def command_for(changes: Mapping[str, object], spec: Spec, request: Request) -> str:
    definition = request.definition
    arguments: Json = {}
    sources = list(map(source_name, spec.sources))
    if "a" not in changes and (request.sources or sources != list(map(source_name, definition.sources))):
        arguments |= source_arguments(spec.sources)
    if spec.kind and not definition.kind:
        arguments["kind"] = str(spec.kind)
    arguments |= {name: value for name, value in changes.items() if name not in OPTION_NAMES}
    options = spec.options.extended({name: value for name, value in changes.items() if name in OPTION_NAMES})
    arguments |= options.beyond(definition.options)
    arguments |= output_arguments(vars(request.output))
    if request.output.file_format not in (None, "tfrecord"):
        arguments["file_format"] = request.output.file_format
    arguments["data_dir"] = str(request.data_dir)
    if request.run.force:
        arguments["force"] = True
    reference = f"{spec.name}/{spec.config}" if spec.config else spec.name
    if spec.version != FIRST_VERSION and "version" not in arguments:
        reference += f":{spec.version}"
    return as_command(reference, arguments, in_python=spec.in_code or IN_MEMORY in sources)


@contextlib.contextmanager
def for_each_way(spec: Spec, request: Request) -> Iterator[None]:
    """Gives an error that leaves a choice the whole command for each way on."""
    try:
        yield
    except Undecided as error:
        lines = [str(error)]
        for way in error.ways:
            lines += [f"  {printable(way.meaning)}:", f"    {command_for(way.arguments, spec, request)}"]
        raise DataError("\n".join(lines)) from None
