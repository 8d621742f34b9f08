import re
import shlex
from typing import TYPE_CHECKING

import click

from my_datasets.cli import options as shared
from my_datasets.cli.help import Command
from my_datasets.errors import UsageError
from my_datasets.files import Json, as_path

if TYPE_CHECKING:
    from my_datasets.stored.dataset import Stored


@click.command(
    cls=Command,
    examples=[
        "my-datasets export cat_photos pictures --imagefolder",
        "my-datasets export cat_photos cats.zip --format tfds",
        "my-datasets export pets pets_yolo --format yolo",
        "my-datasets export train.tfrecord arrays.npz",
    ],
)
@click.argument("what", metavar="NAME|PATH")
@click.argument("out")
@shared.build_options((*shared.FOR_RECORDS, "value_range", "strip_exif"))
@click.option("--imagefolder", is_flag=True, help="Lay the folder out for Hugging Face's imagefolder loader.")
@click.option(
    "--format", "object_format", metavar="FORMAT", help="tfds for a zip to share; coco, voc, yolo or tfrecord."
)
@shared.data_dir
@shared.as_json
def export(
    what: str,
    out: str,
    options: Json,
    imagefolder: bool,
    object_format: str | None,
    data_dir: str | None,
    as_json: bool,
) -> None:
    """Write a built dataset or TFRecord files out as pictures or arrays.

    OUT is a new folder, for pictures and a metadata.csv, or a file that ends in .npz.
    """
    from my_datasets.exporting import target, to_folder, to_npz
    from my_datasets.exporting.options_back import flags_back, options_back
    from my_datasets.labels import exported
    from my_datasets.options import Options
    from my_datasets.rescue.reader import open_records

    settings = Options().updated(options)
    stored = _built_dataset(what, data_dir)
    if stored and settings.value_range:
        raise UsageError("value_range is for raw pixels in records, and a built dataset has none. Leave it out.")

    if object_format:
        if stored is None or imagefolder or out.lower().endswith(".npz"):
            raise UsageError("--format writes a built dataset to a folder, and takes no --imagefolder and no .npz.")
        if object_format.lower() == "tfds":
            _export_zip(stored, out, as_json)
        else:
            _export_objects(stored, object_format.lower(), out, settings.strip_exif, as_json)
        return
    back: Json = {}
    note = ""
    with target.fresh(as_path(out)) as draft:
        if out.lower().endswith(".npz"):
            arrays = to_npz.from_dataset(stored) if stored else open_records(what, settings, whole=False).to_numpy()
            count, unit = to_npz.write(arrays, draft), "examples"
        else:
            if stored:
                columns = to_folder.exported_columns(stored, keeps_objects=imagefolder)
                pictures = to_folder.from_dataset(stored, columns)
                back = options_back(stored, columns, with_objects=imagefolder)
            else:
                pictures = to_folder.from_records(what, settings, draft.parent)
            unit = "pictures"
            if imagefolder:
                from my_datasets.exporting import to_imagefolder  # pyarrow is slow to import.

                count, note = to_imagefolder.write(
                    pictures, draft, settings.strip_exif, stored.columns if stored else {}
                )
            else:
                count = to_folder.write(pictures, draft, settings.strip_exif)
            exported.write_options(draft, back)
    flags = flags_back(back)
    advice = f" To build from it, give {flags}." if flags else ""
    text = f"Wrote {count:,} {unit} to {as_path(out)}.{note or advice}"
    shared.print_result(as_json, {"path": str(as_path(out)), "count": count}, text)


def _export_zip(stored: "Stored", out: str, as_json: bool) -> None:
    from my_datasets.exporting import target, to_tfds

    path = as_path(out)
    if not out.lower().endswith(".zip") or path.is_dir():
        raise UsageError(f"--format tfds writes one zip file. Give a name such as {stored.record.name}.zip.")
    with target.fresh(path) as draft:
        count = to_tfds.write(stored, draft)
    text = f"Wrote {count:,} examples to {path}. Unzipped into a data folder, it opens with tfds.load."
    shared.print_result(as_json, {"path": str(path), "count": count}, text)


def _export_objects(stored: "Stored", object_format: str, out: str, strip_exif: bool, as_json: bool) -> None:
    from my_datasets.exporting import target
    from my_datasets.exporting.objects.formats import export_objects

    path = as_path(out)
    with target.fresh(path) as draft:
        count, lost, notes = export_objects(stored, object_format, draft, strip_exif)
    flags = shlex.join(["--from", str(path)])
    lines = [f"Wrote {count:,} pictures to {path}. To build from it, give {flags}.", *notes]
    if lost:
        lines.append(f"As {object_format}, it cannot hold {', '.join(lost)}.")
    shared.print_result(
        as_json, {"path": str(path), "count": count, "left_out": lost, "notes": notes}, "\n".join(lines)
    )


def _built_dataset(what: str, data_dir: str | None) -> "Stored | None":
    """Returns the dataset that `what` names, or None where it is a path to other records."""
    from my_datasets.registry import lookup
    from my_datasets.stored.dataset import Stored

    path = as_path(what)
    if reference := re.fullmatch(r"[a-z][a-z0-9_]*(/\w[\w.-]*)?(:[\d.*]+)?", what):
        has_config = bool(reference[1])
        is_built = lookup.is_built_name(what, data_dir)
        # The folder of photos that a dataset was built from often has the dataset's name.
        is_its_namesake = is_built and path.is_dir() and not has_config
        if is_its_namesake or (not path.exists() and (is_built or not has_config)):
            return lookup.built(what, data_dir)
    return Stored.at(path) if path.is_dir() else None
