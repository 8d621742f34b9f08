"""From a name to a spec, or to built data."""

import sys
from pathlib import Path
from typing import Any

from my_datasets import cat_photos
from my_datasets.building.stored import Stored, built_versions, has_builds
from my_datasets.errors import DataError, UsageError, suggest, warn
from my_datasets.paths import PathLike, data_root
from my_datasets.registry import entries, public
from my_datasets.spec import Spec, check_name

_from_python: dict[str, Spec] = {}


def register(name: str, source: Any = None, *, a: Any = None, b: Any = None, **settings: Any) -> None:
    """Adds a dataset for this process only. `settings` are the other keys of a registry entry.

    Registering a name again replaces it.
    """
    refuse_taken(name)
    _from_python[name] = entries.make_spec(name, {"source": source, "a": a, "b": b, **settings}, in_code=True)


def tfds_names() -> list[str]:
    """The datasets of the TFDS release that we allow. Asking TFDS would take most of a second; a test does."""
    return Path(__file__).with_name("tfds_names.txt").read_text().split()


def _imported_builder(name: str) -> Any:
    compat = sys.modules.get("my_datasets.building.tfds_compat")
    return compat and compat.registered_class(name)


def refuse_taken(name: str, where: str = "") -> None:
    """TFDS's own datasets win over ours, so an entry by such a name would never be loaded."""
    check_name(name, where)
    if name == cat_photos.SPEC.name or name in tfds_names() or _imported_builder(name):
        raise UsageError(f"{where}TFDS already has a dataset named '{name}'. Choose another name, such as 'my_{name}'.")


def known() -> dict[str, Spec | str]:
    """Every spec, or what is wrong with its entry. A registry file that cannot be read at all is an error."""
    return {
        **public.entries(),
        **entries.load(entries.find_file()),
        **_from_python,
        cat_photos.SPEC.name: cat_photos.SPEC,
    }


def find(name: str) -> Spec | None:
    if name == cat_photos.SPEC.name:
        return cat_photos.SPEC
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
    """The user's own subclass of that name, if one has been imported."""
    builder = _imported_builder(name)
    return builder if hasattr(builder, "_spec") and name != cat_photos.SPEC.name else None


def built_names(data_dir: Path) -> list[str]:
    folders = sorted(data_dir.iterdir()) if data_dir.is_dir() else []
    return [folder.name for folder in folders if has_builds(folder)]


def unknown(name: str, data_dir: Path, advice: str) -> DataError:
    names = {*built_names(data_dir), *known()} - {name}
    return DataError(
        f"No dataset named '{name}' is registered, or built in {data_dir}. {advice} {suggest(name, names)}"
    )


def built(reference: str, data_dir: PathLike | None) -> Stored:
    """The data of `NAME` or `NAME:VERSION`."""
    root, (name, _, version) = data_root(data_dir), reference.partition(":")
    check_name(name)
    spec = None if version else find(name)
    version = spec.version if spec else version
    for path in [root / name / version] if version else built_versions(root / name)[-1:]:
        if stored := Stored.at(path):
            return stored
        if path.exists():
            raise DataError(
                f"{path} has no my_datasets.json, so it was not built by my_datasets. Try `my-datasets inspect`."
            )
    if version:
        raise DataError(
            f"{name} {version} is not built in {root}. Run `my-datasets build {name}`, or give its --data-dir."
        )
    raise unknown(name, root, "Give its --data-dir, or build it first.")
