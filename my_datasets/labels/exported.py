"""A folder export keeps in one file what its table cannot say: the types, and the order of the classes."""

import json
from collections.abc import Sequence
from pathlib import Path

from my_datasets.errors import DataError
from my_datasets.files import Json
from my_datasets.options import Options
from my_datasets.photos.limits import BadPhoto
from my_datasets.sources.file import File

OPTIONS_FILE = "my_datasets_options.json"
_OPTIONS = ("image_type", "a_type", "b_type", "types", "label_column", "classes", "mask_classes")


def write_options(folder: Path, options: Json) -> None:
    if options.keys() & {"types", "mask_classes"}:
        (folder / OPTIONS_FILE).write_text(json.dumps(options, indent=1) + "\n")


def with_its_options(options: Options, surveyed: Sequence[File]) -> Options | None:
    """Adds the options of an export, if the source is one. Those that the build was given overrule them."""
    file = next((file for file in surveyed if file.path == OPTIONS_FILE), None)
    if file is None or options.labels:
        return None
    try:
        kept = json.loads(bytes(file.read()))
        exported = Options().updated({name: kept[name] for name in _OPTIONS if isinstance(kept.get(name), list | str)})
    except (ValueError, AttributeError, RecursionError, BadPhoto) as error:
        raise DataError(f"{OPTIONS_FILE} in the source is damaged ({error}). Export again, or remove it.") from error

    given = options.chosen()
    taken = {name: value for name, value in exported.chosen().items() if name not in given}
    if options.declared.get("label", exported.declared.get("label")) != exported.declared.get("label"):
        taken.pop("classes", None)
    kept_types = [one for one in exported.types if one.rpartition("=")[0] not in options.declared]
    taken["types"] = [*kept_types, *options.types]
    return options.updated(taken)
