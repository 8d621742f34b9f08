"""The entries of my_datasets.toml, and where that file is."""

import dataclasses
import functools
import os
import re
import tomllib
from collections.abc import Callable
from pathlib import Path

from my_datasets.errors import DataError, UsageError, suggest
from my_datasets.files import Json, decode_text, require_shallow
from my_datasets.options import OPTION_NAMES, PATH_OPTIONS, Options, is_path
from my_datasets.spec import ABOUT_KEYS, Spec, as_sources

FILE_NAME, VARIABLE = "my_datasets.toml", "MY_DATASETS_REGISTRY"
FORMAT_VERSION = 1
_PATH_KEYS = ("source", "a", "b", *PATH_OPTIONS)
_SPEC_KEYS = ("kind", "version", *ABOUT_KEYS)
_KEYS = {*_PATH_KEYS, *_SPEC_KEYS, *OPTION_NAMES}
_SPELLINGS = {"licence": "license", "from": "source", "gray": "grey"}


def find_file() -> Path | None:
    """Returns the registry file in force. One that the variable names need not exist yet."""
    if named := os.environ.get(VARIABLE):
        path = Path(os.path.abspath(os.path.expanduser(named)))
        return path / FILE_NAME if path.is_dir() else path
    for folder in (Path.cwd(), *Path.cwd().parents):
        if os.path.isfile(folder / FILE_NAME):
            return folder / FILE_NAME
    import platformdirs

    in_config = platformdirs.user_config_path("my_datasets") / FILE_NAME
    return in_config if os.path.isfile(in_config) else None


def read_text(file: Path) -> str:
    try:
        return re.sub(r"\r(?!\n)", "\n", decode_text(file.read_bytes(), str(file))[0])
    except FileNotFoundError:
        return ""
    except OSError as error:
        raise DataError(f"{file} cannot be read: {error.strerror}. Check its permissions.") from error


def load(file: Path | None) -> dict[str, Spec | str]:
    """Returns each entry's spec, or what is wrong with it: one bad entry leaves the others usable."""
    return parse(read_text(file), file) if file else {}


# The file is read at every look-up, so that edits show at once; unchanged text gives the very same specs.
@functools.lru_cache(maxsize=8)
def parse(text: str, file: Path) -> dict[str, Spec | str]:
    require_shallow(text, str(file))
    try:
        document = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        hint = " Write paths with / and not with \\." if "\\" in text else ""
        raise DataError(f"{file} is not valid TOML: {error}. Mend that line.{hint}") from error
    version = document.pop("format_version", FORMAT_VERSION)
    tables = document.pop("datasets", {})
    if str(version) != str(FORMAT_VERSION):
        raise DataError(
            f"{file} has format_version {version!r}, and this release reads {FORMAT_VERSION}. Upgrade my_datasets."
        )
    if document or not isinstance(tables, dict):
        key = next(iter(document), "datasets")
        raise DataError(
            f"{file} has '{key}' at its top level, where it means nothing. Begin each entry with [datasets.NAME]."
        )
    entries: dict[str, Spec | str] = {}
    for name, table in tables.items():
        try:
            entries[name] = _from_table(name, table, file)
        except UsageError as error:
            entries[name] = f"{file}, entry '{name}': {error}"
    return entries


def with_paths_changed(values: Json, changed: Callable[[str], str]) -> Json:
    """Returns the keys of an entry with each path changed. A key may hold one path, or a list of them."""
    result = dict(values)
    for key, value in values.items():
        if key in _PATH_KEYS or is_path(key, value):
            paths = value if isinstance(value, list | tuple) else [value]
            if not (paths and all(isinstance(path, str) and path for path in paths)):
                raise UsageError(f"{key} must be a path or a URL in quotes, not {value!r}.")
            result[key] = changed(paths[0]) if len(paths) == 1 else list(map(changed, paths))
    return result


def _from_table(name: str, table: object, file: Path) -> Spec:
    if not isinstance(table, dict):
        raise UsageError(f"It is a single value. Write it as a table that begins with [datasets.{name}].")
    values = {_SPELLINGS.get(key, str(key)): value for key, value in table.items()}
    folder = file.resolve().parent

    def absolute(path: str) -> str:
        return path if "://" in path else os.path.join(folder, os.path.expanduser(path))

    spec = make_spec(name, with_paths_changed(values, absolute), checksums=folder / "checksums" / f"{name}.tsv")
    return dataclasses.replace(spec, lock=folder / "checksums" / f"{name}.examples.tsv")


def make_spec(name: str, values: Json, checksums: Path | None = None, in_code: bool = False) -> Spec:
    """Makes a spec from the keys of an entry."""
    for key in values:
        if key not in _KEYS:
            raise UsageError(f"There is no key '{key}'. {suggest(key, _KEYS)}")
    sources = as_sources(values.get("source"), values.get("a"), values.get("b"))
    if not sources:
        raise UsageError("No photos are named. Give a source (--from), or the two sides a and b (--a, --b).")
    options = Options().updated({key: value for key, value in values.items() if key in OPTION_NAMES})
    about = {key: values[key] for key in _SPEC_KEYS if key in values}
    return Spec(
        name, sources, options=options, checksums=checksums, in_code=in_code, is_pinned="version" in values, **about
    )
