"""A dataset on a disk is replaced so that, at every moment, the old one or the new one is whole."""

import contextlib
import ctypes
import os
import re
import shutil
import sys
from collections.abc import Collection, Iterator
from pathlib import Path

from my_datasets import files
from my_datasets.building.request import Draft
from my_datasets.errors import DataError, say
from my_datasets.stored.record import LOCK_NAME, RETIRED, STAGING

_LEFTOVER = re.compile(rf"{re.escape(STAGING)}[0-9a-f]{{32}}|{re.escape(RETIRED)}\d+\.\d+\.\d+")
_VERSION = re.compile(r"\d+\.\d+\.\d+")
_LEVELS_THAT_A_BUILD_MAKES = 3


@contextlib.contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Holds one dataset's folder, and clears what killed builds left there.

    The system releases the lock when its process dies, so none is ever stale.
    """
    import filelock

    folder.mkdir(parents=True, exist_ok=True)
    lock = filelock.FileLock(folder / LOCK_NAME)
    try:
        lock.acquire(timeout=0)
    except filelock.Timeout:
        say(f"Waiting for another build of {folder.name} to finish.")
        lock.acquire()
    try:
        for path in [path for path in folder.iterdir() if _LEFTOVER.fullmatch(path.name)]:
            if path.name.startswith(RETIRED):
                recover(folder / path.name.removeprefix(RETIRED))
            files.remove_tree(path)
        for path in [path for path in folder.iterdir() if _VERSION.fullmatch(path.name)]:
            with contextlib.suppress(OSError):  # TFDS would take an empty one for the highest version.
                path.rmdir()
        yield
    finally:
        lock.release()


@contextlib.contextmanager
def drafted(target: Path) -> Iterator[Draft]:
    """Two empty folders beside `target`, removed afterwards with whatever they then hold."""
    folder, scratch = (target.with_name(STAGING + files.random_name()) for _ in range(2))
    try:
        folder.mkdir()
        scratch.mkdir()
        yield Draft(folder, scratch, shards=folder, shared=scratch)
    finally:
        files.remove_tree(folder)
        files.remove_tree(scratch)


def _link_or_copy(original: str, copy: str) -> None:
    try:
        os.link(original, copy)
    except FileExistsError:
        raise DataError(
            f"{original} is not ours, and the new dataset has a file of that name. Move or rename it, and build again."
        ) from None
    except OSError:  # The drive has no hard links.
        shutil.copy2(original, copy)


def _carry_over(old: Path, new: Path, ours: Collection[str]) -> None:
    """Gives the user's files a second name in the new folder, so that no moment of the swap is without them."""

    def skip_ours(folder: str, names: list[str]) -> list[str]:
        return [name for name in names if Path(folder, name).relative_to(old).as_posix() in ours]

    shutil.copytree(old, new, symlinks=True, ignore=skip_ours, copy_function=_link_or_copy, dirs_exist_ok=True)


def _sync_tree(folder: Path) -> None:
    for path in folder.iterdir():
        if path.is_dir():
            _sync_tree(path)
        else:
            files.sync(path)
    files.sync(folder)


def swap_in(new: Path, target: Path, ours: Collection[str]) -> None:
    """`ours` are the files in `target` that go with it. They go only once the new ones are safely on the disk."""
    _sync_tree(new)
    if not target.exists():
        new.rename(target)
        for parent in target.parents[:_LEVELS_THAT_A_BUILD_MAKES]:
            with contextlib.suppress(PermissionError):  # A folder above the data folder may be closed to us.
                files.sync(parent)
        return
    _carry_over(target, new, ours)
    files.sync(new)
    retired = target.with_name(RETIRED + target.name)
    if not _exchange(new, target):
        try:
            target.rename(retired)
            new.rename(target)
        finally:
            recover(target)
    files.sync(target.parent)
    files.remove_tree(retired)


def recover(target: files.Location) -> None:
    """Puts the old dataset back, where a build died between the two renames of `swap_in`."""
    if isinstance(target, Path) and not target.exists():
        with contextlib.suppress(OSError):  # There is none, or the build that we took for dead has just finished.
            target.with_name(RETIRED + target.name).rename(target)


def _exchange(first: Path, second: Path) -> bool:
    """Swaps two folders in one step, where the system and the file system can."""
    one = os.fsencode(first)
    other = os.fsencode(second)
    swap = 2
    here = -100
    try:
        if sys.platform == "darwin":
            return bool(ctypes.CDLL(None).renamex_np(one, other, swap) == 0)
        return sys.platform == "linux" and bool(ctypes.CDLL(None).renameat2(here, one, here, other, swap) == 0)
    except AttributeError:
        return False
