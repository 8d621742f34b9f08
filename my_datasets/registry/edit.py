"""Entries are added and removed, and the rest of the registry stays as the user wrote it."""

import contextlib
import hashlib
import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import filelock
import platformdirs
import tomlkit

from my_datasets.errors import DataError, UsageError
from my_datasets.files import Json, as_path, is_remote, writing
from my_datasets.registry import entries

_NEW_FILE = f"# Datasets for my_datasets. Paths are relative to this file.\nformat_version = {entries.FORMAT_VERSION}\n"


@contextlib.contextmanager
def _editing(file: Path) -> Iterator[str]:
    real = file.resolve()
    turn = platformdirs.user_cache_path("my_datasets") / "editing" / hashlib.sha256(os.fsencode(real)).hexdigest()[:16]
    try:
        real.parent.mkdir(parents=True, exist_ok=True)
        turn.parent.mkdir(parents=True, exist_ok=True)
        with filelock.FileLock(turn):
            yield entries.read_text(file)
    except OSError as error:
        raise DataError(f"{file} cannot be written: {error}. Check the folder's permissions.") from error


def _save(file: Path, text: str) -> None:
    entries.parse(text, file)
    file = file.resolve()
    with writing(file, is_durable=True) as draft:
        draft.write_bytes(text.encode())
        if file.exists():
            shutil.copymode(file, draft)


def _portable(location: str, file: Path) -> str:
    if is_remote(location) or location.startswith("~"):
        return location
    folder = file.resolve().parent
    try:
        return Path(os.path.relpath(str(as_path(location)), folder)).as_posix()
    except ValueError:  # On another Windows drive.
        return Path(str(as_path(location))).as_posix()


def add(file: Path, name: str, values: Json, replace: bool) -> None:
    with _editing(file) as text:
        if name in entries.parse(text, file):
            if not replace:
                raise UsageError(f"{file} has an entry '{name}' already. Edit it there, or pass --force to replace it.")
            text = _without(text, name)
        document = tomlkit.parse(text or _NEW_FILE)
        if "datasets" not in document:
            document["datasets"] = tomlkit.table(is_super_table=True)
        datasets: Any = document["datasets"]
        datasets[name] = entries.with_paths_changed(values, lambda path: _portable(path, file))
        edited = tomlkit.dumps(document)
        try:
            _save(file, edited.replace("\r\n", "\n").replace("\n", "\r\n") if "\r\n" in text else edited)
        except UnicodeEncodeError as error:
            raise UsageError(
                f"{file} cannot hold a path that is not UTF-8. Rename the folder, or link to it."
            ) from error


def remove(file: Path, name: str) -> None:
    with _editing(file) as text:
        _save(file, _without(text, name))


def _without(text: str, name: str) -> str:
    document = tomlkit.parse(text)
    datasets: Any = document["datasets"]
    del datasets[name]
    before = text.splitlines(keepends=True)
    after = tomlkit.dumps(document).splitlines(keepends=True)
    start = len(os.path.commonprefix([before, after]))
    removed = before[start : start + len(before) - len(after)]
    # To tomlkit, the comments above the next entry are the end of this one.
    kept: list[str] = []
    while removed and removed[-1].strip()[:1] in ("", "#"):
        kept.insert(0, removed.pop())
    return "".join([*after[:start], *(kept if "#" in "".join(kept) else []), *after[start:]])
