import re
from typing import Any

import click

from my_datasets.cli import options as shared


@click.command()
@click.argument("what", metavar="NAME|PATH")
@click.argument("out")
@shared.build_options((*shared.FOR_RECORDS, "value_range"))
@shared.data_dir
@shared.as_json
def export(what: str, out: str, options: dict[str, Any], data_dir: str | None, as_json: bool) -> None:
    """Write a built dataset or TFRecord files out as pictures or arrays.

    OUT is a new folder, for pictures and a metadata.csv, or a file that ends in .npz.
    """
    from my_datasets.building.stored import Stored, has_builds
    from my_datasets.exporting import target, to_folder, to_npz
    from my_datasets.paths import as_path, data_root
    from my_datasets.records.reader import open_records
    from my_datasets.registry import lookup
    from my_datasets.spec import Options

    path, settings = as_path(what), Options().updated(options)
    # The folder of photos that a dataset was built from often has the dataset's name.
    name = re.fullmatch(r"([a-z][a-z0-9_]*)(:[\d.]+)?", what)
    if name and (not path.exists() or (path.is_dir() and has_builds(data_root(data_dir) / name[1]))):
        stored: Stored | None = lookup.built(what, data_dir)
    else:
        stored = Stored.at(path) if path.is_dir() else None
    with target.fresh(as_path(out)) as draft:
        if out.lower().endswith(".npz"):
            arrays = to_npz.from_dataset(stored) if stored else open_records(what, settings, whole=False).to_numpy()
            count, unit = to_npz.write(arrays, draft), "examples"
        else:
            pictures = (
                to_folder.from_dataset(stored) if stored else to_folder.from_records(what, settings, draft.parent)
            )
            count, unit = to_folder.write(pictures, draft), "pictures"
    shared.print_result(
        as_json, {"path": str(as_path(out)), "count": count}, f"Wrote {count:,} {unit} to {as_path(out)}."
    )
