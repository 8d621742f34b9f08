"""From a name to a spec, or to built data."""

import fnmatch
import json
import os
import re
import sys
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

from my_datasets.errors import DataError, UsageError, suggest, warn
from my_datasets.files import Location, PathLike, as_path
from my_datasets.registry import entries, public
from my_datasets.spec import SourceLike, Spec, check_name
from my_datasets.stored.dataset import Stored, builds_of, built_versions, children
from my_datasets.stored.description import DEFAULT_CONFIG_FILE
from my_datasets.stored.record import INFO_NAME

_from_python: dict[str, Spec] = {}


@dataclass(frozen=True)
class Reference:
    """A dataset as TFDS names it: `name/config:version`."""

    name: str
    config: str | None = None
    version: str | None = None

    @classmethod
    def parse(cls, text: str) -> "Reference":
        rest, _, version = str(text).partition(":")
        name, _, config = rest.partition("/")
        is_sound = name and (not config or re.fullmatch(r"\w[\w.-]*", config))
        return cls(name, config or None, version or None) if is_sound else cls(str(text))

    def __str__(self) -> str:
        return self.name + (f"/{self.config}" if self.config else "") + (f":{self.version}" if self.version else "")


def _tfds() -> ModuleType | None:
    """Our view of TFDS, if that has been imported. It is not worth importing for a look-up."""
    return sys.modules.get("my_datasets.builders.tfds_compat")


def data_root(data_dir: PathLike | None, name: str | None = None) -> Location:
    """The given data folder; or else the one of TFDS's that holds the dataset; or else its default one."""
    if data_dir:
        return as_path(data_dir)
    # TFDS reads the variable once, at import; from then on its value is the one that `tfds.load` uses.
    tfds = _tfds()
    known = tfds.data_dirs() if tfds else [os.environ.get("TFDS_DATA_DIR") or "~/tensorflow_datasets"]
    roots = list(dict.fromkeys(map(as_path, known)))
    return next((root for root in roots if name and len(roots) > 1 and builds_of(root / name)), roots[0])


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
    """The datasets of the TFDS release that we allow. Asking TFDS would take most of a second; a test does."""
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
    """Every spec, or what is wrong with its entry. A registry file that cannot be read at all is an error."""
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
    """The user's own subclass of that name, if one has been imported."""
    builder = imported_builder(name)
    return builder if hasattr(builder, "_spec") and name != public.CAT_PHOTOS.name else None


def built_names(data_dir: Location) -> list[str]:
    return [folder.name for folder in children(data_dir) if folder.name != "downloads" and builds_of(folder)]


def unknown(name: str, data_dir: Location, advice: str) -> DataError:
    names = {*built_names(data_dir), *known()} - {name}
    return DataError(
        f"No dataset named '{name}' is registered, or built in {data_dir}. {advice} {suggest(name, names)}"
    )


def latest(reference: Reference, root: Location) -> Stored | None:
    """The highest version that fits, of the given config or else the default one."""
    folder = root / reference.name
    config = reference.config
    if config is None and (folder / DEFAULT_CONFIG_FILE).exists():
        config = json.loads((folder / DEFAULT_CONFIG_FILE).read_bytes()).get("default_config_name")
    versions = built_versions(folder / config if config else folder)
    fitting = [path for path in versions if fnmatch.fnmatch(path.name, reference.version or "*")]
    return Stored.at(fitting[-1]) if fitting else None


def built(text: str, data_dir: PathLike | None) -> Stored:
    """The data of `NAME`, with a config or a version if one is given."""
    reference = Reference.parse(text)
    name = reference.name
    root = data_root(data_dir, reference.name)
    check_name(name)
    spec = None if reference.version or reference.config else find(name)
    version = spec.version if spec else reference.version
    if stored := latest(Reference(name, reference.config, version), root):
        return stored
    for path in children(root / name):
        if version in (None, path.name) and (path / INFO_NAME).exists():
            raise DataError(
                f"{path} has no my_datasets.json, so it was not built by my_datasets. Try `my-datasets inspect`."
            )
    if version or reference.config:
        raise DataError(
            f"{Reference(name, reference.config)} {version or ''} is not built in {root}. "
            f"Run `my-datasets build {name}`, or give its --data-dir."
        )
    raise unknown(name, root, "Give its --data-dir, or build it first.")
