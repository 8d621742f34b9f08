import functools
from pathlib import Path

import click

from my_datasets.cli import options as shared
from my_datasets.cli.help import Command, JobOption
from my_datasets.errors import DataError
from my_datasets.files import Json, as_path

_entry = functools.partial(click.option, cls=JobOption, job="The entry")


@click.command(cls=Command, examples=["my-datasets add cat2dog --a ~/cats --b ~/dogs --size 286"])
@shared.name
@shared.sources
@shared.build_options()
@_entry("--version", metavar="1.0.0", help="Pin the version that the bare name means.")
@_entry("--description", help="What it is, for the dataset's info.")
@_entry("--homepage", metavar="URL", help="Where it is from.")
@_entry("--citation", help="How to cite it.")
@_entry("--license", "--licence", "license", help="The terms of its use.")
@_entry("--force", is_flag=True, help="Replace an entry of the same name.")
@shared.as_json
def add(name: str, options: Json, force: bool, as_json: bool, **keys: str | None) -> None:
    """Add a dataset to my_datasets.toml, so that tfds.load finds it by name."""
    from my_datasets.options import paths_in
    from my_datasets.registry import edit, entries, lookup
    from my_datasets.sources.survey import is_packed, is_there

    file = entries.find_file() or Path.cwd() / entries.FILE_NAME
    values = {key: value for key, value in keys.items() if value is not None} | options
    lookup.refuse_taken(name, f"{file}, entry '{name}': ")
    spec = entries.make_spec(name, values)
    named_files = [path for option, paths in paths_in(options).items() for path in paths if option != "root"]
    for one in [*spec.sources, *named_files]:
        if not is_there(one) and not (isinstance(one, str) and is_packed(str(as_path(one)), spec.sources)):
            raise DataError(f"{one} does not exist, so '{name}' was not added to {file}. Check the path.")
    edit.add(file, name, values, replace=force)
    text = f'Added {name} to {file}. Build it with `my-datasets build {name}`, or with tfds.load("{name}").'
    shared.print_result(as_json, {"name": name, "registry": str(file)}, text)
