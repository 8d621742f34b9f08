"""A folder on a local disk."""

import errno
import os
import stat
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from my_datasets.errors import DataError
from my_datasets.sources.entry import IGNORED, SKIPPED, Entry, named, unreadable

_Identity = tuple[int, int]


@dataclass(frozen=True)
class Files:
    """Loads files by their path below a folder."""

    prefix: str

    def __call__(self, relative: str, limit: int) -> bytes:
        # Three system calls; `open` makes twice as many, and each one hands over the GIL.
        descriptor = os.open(self.prefix + relative, os.O_RDONLY | getattr(os, "O_BINARY", 0))
        try:
            data = os.read(descriptor, limit)
            while len(data) < limit and (more := os.read(descriptor, limit - len(data))):
                data += more
            return data
        finally:
            os.close(descriptor)


def _identity(status: os.stat_result) -> _Identity:
    return status.st_dev, status.st_ino


def _file_entry(files: Files, relative: str, status: os.stat_result) -> Entry:
    # The change time catches an edit that keeps the size and puts the modification time back.
    entry = named(relative, files, relative, status.st_size, (status.st_mtime_ns << 64) + status.st_ctime_ns)
    return entry if stat.S_ISREG(status.st_mode) else entry.settle(IGNORED, "not a regular file")


def single_files(paths: list[Path]) -> Iterator[Entry]:
    base = Path(os.path.commonpath([path.parent for path in paths]))
    for path in paths:
        yield _file_entry(Files(os.path.join(base, "")), path.relative_to(base).as_posix(), path.stat())


def walk(root: Path, data_dir: Path) -> Iterator[Entry]:
    """Every file below `root`, in a fixed order, following links and leaving out the folder of built datasets."""
    files = Files(os.path.join(root, ""))
    pending: list[tuple[str, tuple[_Identity, ...]]] = [("", (_identity(root.stat()),))]
    while pending:
        folder, ancestors = pending.pop()
        try:
            names = sorted(os.listdir(files.prefix + folder))
        except OSError as error:
            if not folder:
                raise DataError(f"{root} {unreadable(error)}. Check its permissions.") from error
            yield named(folder.rstrip("/")).settle(SKIPPED, f"the folder {unreadable(error)}")
            continue
        for name in names:
            relative = folder + name
            try:
                status = os.stat(files.prefix + relative)
            except OSError as error:
                causes = {errno.ENOENT: "dangling link: its target is gone", errno.ELOOP: "link loop"}
                yield named(relative).settle(SKIPPED, causes.get(error.errno or 0) or unreadable(error))
                continue
            if not stat.S_ISDIR(status.st_mode):
                yield _file_entry(files, relative, status)
            elif _identity(status) in ancestors:
                yield named(relative).settle(SKIPPED, "link loop: it leads back to a folder that holds it")
            elif not _is_output(files.prefix + relative, data_dir):
                pending.append((relative + "/", (*ancestors, _identity(status))))


def _is_output(folder: str, data_dir: Path) -> bool:
    return os.path.realpath(folder) == os.path.realpath(data_dir) or os.path.exists(os.path.join(folder, LOCK_NAME))


LOCK_NAME = ".my_datasets.lock"  # Lies in the folder of every dataset that we build.
