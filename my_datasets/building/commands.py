"""Advice is a whole command, which works when it is pasted."""

import contextlib
import os
import shlex
from collections.abc import Iterator, Mapping

from my_datasets.building.request import Output, Request
from my_datasets.detection.reading import source_arguments
from my_datasets.errors import DataError, Undecided, printable
from my_datasets.files import Json, Location, as_path
from my_datasets.options import OPTION_NAMES, as_flags
from my_datasets.spec import FIRST_VERSION, IN_MEMORY, Spec, source_name


def output_arguments(output: Mapping[str, object]) -> Json:
    return {name: output[name] for name in ("num_shards", "max_shard_size") if output[name] != getattr(Output, name)}


def _as_words(reference: str, arguments: Json) -> list[str]:
    flags = []
    for name, value in arguments.items():
        if name == "max_shard_size":
            flags += as_flags("max_shard_size_mb", value / 2**20 if value % 2**20 else value >> 20)
        else:
            flags += as_flags("from" if name == "source" else name, value)
    return ["my-datasets", "build", reference, *flags]


def as_command(reference: str, arguments: Json, in_python: bool) -> str:
    """Takes the arguments of `my_datasets.build`. The command line does not know a dataset that a program defines."""
    if in_python:
        given = "".join(f", {name}={value!r}" for name, value in arguments.items())
        return f"my_datasets.build({reference!r}{given})"
    return shlex.join(_as_words(reference, arguments))


def command_of(folder: str, reading: Json, output: Json, data_dir: Location) -> list[str]:
    """Returns the command that builds the same bytes into that `folder` of the data folder, if a command can."""
    name, *config, version = folder.split("/")
    if config or not reading.keys() & {"source", "a"}:
        return []
    arguments = {key: value for key, value in reading.items() if key != "detect"} | output_arguments(output)
    arguments["max_examples_per_split"] = output["max_examples_per_split"]
    if output["file_format"] != "tfrecord":
        arguments["file_format"] = output["file_format"]
    if data_dir != as_path(os.environ.get("TFDS_DATA_DIR") or "~/tensorflow_datasets"):
        arguments["data_dir"] = str(data_dir)
    arguments["detect"] = reading.get("detect")
    return _as_words(name if version == FIRST_VERSION else f"{name}:{version}", arguments)


def command_for(changes: Mapping[str, object], spec: Spec, request: Request) -> str:
    definition = request.definition
    arguments: Json = {}
    sources = list(map(source_name, spec.sources))
    if not changes.keys() & {"a", "source"} and (
        request.sources or sources != list(map(source_name, definition.sources))
    ):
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
    is_meant = spec.version == FIRST_VERSION and request.current_version in (None, spec.version)
    if not is_meant and "version" not in arguments:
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
