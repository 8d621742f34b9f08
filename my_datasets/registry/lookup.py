"""A name's spec, or its built data."""

import dataclasses
import os
import re
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

from my_datasets.errors import DataError, UsageError, suggest, warn
from my_datasets.files import Location, PathLike, as_path
from my_datasets.registry import entries, public
from my_datasets.spec import SourceLike, Spec, check_name
from my_datasets.stored.dataset import Stored, builds_of, built_versions, children
from my_datasets.stored.record import INFO_NAME
from my_datasets.stored.versions import Reference, latest, not_built, root_among

_from_python: dict[str, Spec] = {}


def _tfds() -> ModuleType | None:
    """Returns our view of TFDS, if that has been imported. It is not worth importing for a look-up."""
    return sys.modules.get("my_datasets.builders.tfds_compat")


def data_root(data_dir: PathLike | None, reference: Reference | None = None) -> Location:
    """Returns the given data folder; or else the one of TFDS's that holds the dataset; or else its default one."""
    if data_dir:
        return as_path(data_dir)
    # TFDS reads the variable once, at import; from then on its value is the one that `tfds.load` uses.
    tfds = _tfds()
    known = tfds.data_dirs() if tfds else [os.environ.get("TFDS_DATA_DIR") or "~/tensorflow_datasets"]
    return root_among(known, reference)


def register(
    name: str,
    source: SourceLike | None = None,
    *,
    a: SourceLike | None = None,
    b: SourceLike | None = None,
    **settings: object,
) -> None:
    """Adds a dataset for this process only. `settings` are the other keys of a registry entry.

    Registering a name again replaces it.
    """
    refuse_taken(name)
    _from_python[name] = entries.make_spec(name, {"source": source, "a": a, "b": b, **settings}, in_code=True)


def tfds_names() -> list[str]:
    """Returns the datasets of the TFDS release that we allow. Asking TFDS would take most of a second; a test does."""
    return Path(__file__).with_name("tfds_names.txt").read_text().split()


def imported_builder(name: str) -> Any:
    tfds = _tfds()
    return tfds and tfds.registered_class(name)


def refuse_taken(name: str, where: str = "") -> None:
    """TFDS's own datasets win over ours, so an entry by such a name would never be loaded."""
    check_name(name, where)
    if name == public.CAT_PHOTOS.name or name in tfds_names() or imported_builder(name):
        raise UsageError(f"{where}TFDS already has a dataset named '{name}'. Choose another name, such as 'my_{name}'.")


def known() -> dict[str, Spec | str]:
    """Returns every spec, or what is wrong with its entry. A registry file that cannot be read at all is an error."""
    return {
        **public.entries(),
        **entries.load(entries.find_file()),
        **_from_python,
        public.CAT_PHOTOS.name: public.CAT_PHOTOS,
    }


def find(name: str) -> Spec | None:
    if name == public.CAT_PHOTOS.name:
        return public.CAT_PHOTOS
    try:
        found = _from_python.get(name) or known().get(name)
    except DataError as error:
        # A broken file must not take other datasets down with it.
        if _file_mentions(name):
            raise
        warn(f"The registry file was passed over: {error}")
        return public.entries().get(name)
    if isinstance(found, str):
        raise DataError(found)
    return found


def _file_mentions(name: str) -> bool:
    file = entries.find_file()
    try:
        return file is not None and f"datasets.{name}]".encode() in file.read_bytes().replace(b'"', b"")
    except OSError:
        return False


def coded_builder(name: str) -> Any:
    """Returns the user's own subclass of that name, if one has been imported."""
    builder = imported_builder(name)
    return builder if hasattr(builder, "_spec") and name != public.CAT_PHOTOS.name else None


def built_names(data_dir: Location) -> list[str]:
    return [folder.name for folder in children(data_dir) if folder.name != "downloads" and builds_of(folder)]


def unknown(name: str, data_dir: Location, advice: str) -> DataError:
    names = {*built_names(data_dir), *known()} - {name}
    return DataError(
        f"No dataset named '{name}' is registered, or built in {data_dir}. {advice} {suggest(name, names)}"
    )


def pinned(reference: Reference) -> Reference:
    """Returns the reference with the version that the registry gives a bare name, if it gives one."""
    is_bare = not (reference.version or reference.config) and reference.name not in tfds_names()
    spec = find(reference.name) if is_bare else None
    return Reference(reference.name, version=spec.version) if spec and spec.is_pinned else reference


def definition_of(stored: Stored) -> Spec | None:
    spec = None if stored.record.config else find(stored.record.name)
    return spec and dataclasses.replace(spec, version=stored.version)


def built_or_at(text: str, data_dir: PathLike | None) -> Stored:
    """Takes a name, the folder of a built version, or the folder that holds a dataset's versions."""
    path = as_path(text)
    versions = [path, *reversed(built_versions(path))] if path.is_dir() else []
    if stored := next(filter(None, map(Stored.at, versions)), None):
        return stored
    if versions and not is_built_name(text, data_dir):
        raise DataError(f"{path} holds no built dataset. To see what a source would change, run `build --dry-run`.")
    return built(text, data_dir)


def built(text: str, data_dir: PathLike | None) -> Stored:
    """Returns the data of `NAME`, with a config or a version if one is given."""
    given = Reference.parse(text)
    name = given.name
    check_name(name)
    reference = pinned(given)
    root = data_root(data_dir, reference)
    if stored := latest(reference, root):
        return stored
    for path in children(root / name):
        if reference.fits(path.name) and (path / INFO_NAME).exists():
            raise DataError(
                f"{path} has no my_datasets.json, so it was not built by my_datasets. Try `my-datasets inspect`."
            )
    if reference.version or reference.config or find(name):
        raise not_built(reference, root)
    raise unknown(name, root, "Give its --data-dir, or build it first.")


def is_built_name(text: str, data_dir: PathLike | None) -> bool:
    """Says whether an argument that may also be a path is the name of a dataset with any built version."""
    match = re.fullmatch(r"([a-z][a-z0-9_]*)(/\w[\w.-]*)?(:[\d.*]+)?", text)
    return match is not None and bool(builds_of(data_root(data_dir, Reference.parse(text)) / match[1]))


def is_registered(text: str) -> bool:
    return find(text.partition(":")[0]) is not None
