"""Replacing a dataset so that, at every moment, the old one or the new one is whole."""

import contextlib
import ctypes
import os
import shutil
import sys
import uuid
from collections.abc import Iterator
from pathlib import Path

from my_datasets.building.stored import RECORD_NAME, built_versions
from my_datasets.errors import say
from my_datasets.paths import is_remote
from my_datasets.sources.folder import LOCK_NAME

_STAGING, _RETIRED = ".building-", ".replaced-"


@contextlib.contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Holds one dataset's folder, and clears what killed builds left there. A bucket has no locks."""
    folder.mkdir(parents=True, exist_ok=True)
    with contextlib.ExitStack() as stack:
        if not is_remote(folder):
            stack.enter_context(_file_lock(folder / LOCK_NAME))
        for path in list(folder.iterdir()):
            if path.name.startswith(_RETIRED):
                recover(folder / path.name.removeprefix(_RETIRED))
            if path.name.startswith((_STAGING, _RETIRED)):
                remove(path)
        yield


@contextlib.contextmanager
def _file_lock(path: Path) -> Iterator[None]:
    """The system releases the lock when its process dies, so none is ever stale."""
    import filelock

    lock = filelock.FileLock(path)
    try:
        lock.acquire(timeout=0)
    except filelock.Timeout:
        say(f"Waiting for another build of {path.parent.name} to finish.")
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


@contextlib.contextmanager
def staged(target: Path) -> Iterator[Path]:
    """An empty folder beside `target`, removed afterwards with whatever it then holds."""
    folder = target.with_name(_STAGING + uuid.uuid4().hex)
    folder.mkdir()
    try:
        yield folder
    finally:
        remove(folder)


def remove(folder: Path) -> None:
    if not is_remote(folder):
        shutil.rmtree(folder, ignore_errors=True)
    elif folder.exists():
        folder.rmtree()  # type: ignore[attr-defined]


def delete_builds(folder: Path) -> list[Path]:
    """Deletes the versions that we built, each in one step, and nothing else in the folder."""
    with locked(folder):
        versions = [path for path in built_versions(folder) if (path / RECORD_NAME).exists()]
        for path in versions:
            with staged(path) as bin_folder:
                path.rename(bin_folder / path.name)
        is_empty = [path.name for path in folder.iterdir()] == [LOCK_NAME]
    if is_empty:
        remove(folder)
    return versions


def swap_in(new: Path, target: Path) -> None:
    if not target.exists():
        new.rename(target)
    elif is_remote(target) or not _exchange(new, target):
        retired = target.with_name(_RETIRED + target.name)
        try:
            target.rename(retired)
            new.rename(target)
        finally:
            recover(target)
        remove(retired)


def recover(target: Path) -> None:
    """Puts the old dataset back, where a build died between the two renames of `swap_in`."""
    retired = target.with_name(_RETIRED + target.name)
    if not target.exists() and retired.exists():
        with contextlib.suppress(OSError):  # The build that we took for dead has just finished.
            retired.rename(target)


def _exchange(first: Path, second: Path) -> bool:
    """Swaps two folders in one step, where the system and the file system can."""
    one, other, swap, here = os.fsencode(first), os.fsencode(second), 2, -100
    try:
        if sys.platform == "darwin":
            return bool(ctypes.CDLL(None).renamex_np(one, other, swap) == 0)
        return sys.platform == "linux" and bool(ctypes.CDLL(None).renameat2(here, one, here, other, swap) == 0)
    except AttributeError:
        return False
