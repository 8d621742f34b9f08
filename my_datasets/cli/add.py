from pathlib import Path

import click

from my_datasets.cli import options as shared
from my_datasets.errors import DataError
from my_datasets.files import Json


@click.command()
@shared.name
@shared.sources
@shared.build_options()
@click.option("--version", metavar="1.0.0", help="Each version is built in its own folder.")
@click.option("--description", help="Stored in the dataset's info, as are the next three.")
@click.option("--homepage")
@click.option("--citation")
@click.option("--license", "--licence", "license")
@click.option("--force", is_flag=True, help="Replace an entry of the same name.")
@shared.as_json
def add(name: str, options: Json, force: bool, as_json: bool, **keys: str | None) -> None:
    """Add a dataset to my_datasets.toml, so that tfds.load finds it by name."""
    from my_datasets.options import paths_in
    from my_datasets.registry import editing, entries, lookup
    from my_datasets.sources.listing import is_there

    file = entries.find_file() or Path.cwd() / entries.FILE_NAME
    values = {key: value for key, value in keys.items() if value is not None} | options
    lookup.refuse_taken(name, f"{file}, entry '{name}': ")
    spec = entries.make_spec(name, values)
    named_files = [path for option, path in paths_in(options).items() if option != "root"]
    for one in [*spec.sources, *named_files]:
        if not is_there(one):
            raise DataError(f"{one} does not exist, so '{name}' was not added to {file}. Check the path.")
    editing.add(file, name, values, replace=force)
    text = f'Added {name} to {file}. Build it with `my-datasets build {name}`, or with tfds.load("{name}").'
    shared.print_result(as_json, {"name": name, "registry": str(file)}, text)
