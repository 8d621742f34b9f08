"""The files of a folder on a local disk."""

import errno
import os
import stat
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from my_datasets.errors import DataError
from my_datasets.example.verdicts import Outcome
from my_datasets.files import Location
from my_datasets.sources import outputs
from my_datasets.sources.file import File, named, unreadable

_Identity = tuple[int, int] | str


@dataclass(frozen=True)
class FolderLoader:
    """It loads files by their path below a folder."""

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


def _identity(path: str, status: os.stat_result) -> _Identity:
    # Some network and cloud drives report every inode as 0.
    return (status.st_dev, status.st_ino) if status.st_ino else os.path.realpath(path)


def refuse_inside(path: str | Path, target: Location | None) -> None:
    if isinstance(target, Path) and Path(os.path.realpath(path)).is_relative_to(os.path.realpath(target)):
        raise DataError(
            f"{path} lies in the folder that this build replaces, {target}. "
            "Move it out, or use another name or --data-dir."
        )


def _as_file(loader: FolderLoader, relative: str, status: os.stat_result) -> File:
    # The change time catches an edit that keeps the size and puts the modification time back.
    file = named(relative, loader, relative, status.st_size, (status.st_mtime_ns << 64) + status.st_ctime_ns)
    return file if stat.S_ISREG(status.st_mode) else file.set_aside(Outcome.IGNORED, "not a regular file")


def single_files(paths: list[Path], target: Location | None = None) -> Iterator[File]:
    base = Path(os.path.commonpath([path.parent for path in paths]))
    loader = FolderLoader(os.path.join(base, ""))
    for path in paths:
        refuse_inside(path, target)
        yield _as_file(loader, path.relative_to(base).as_posix(), path.stat())


def walk(root: Path, data_dir: Location, target: Location | None = None) -> Iterator[File]:
    """Yields every file below `root`, in a fixed order, following links and leaving out what builds have put there."""
    loader = FolderLoader(os.path.join(root, ""))
    output = os.path.realpath(str(data_dir))
    pending: list[tuple[str, tuple[_Identity, ...], bool]] = [("", (_identity(loader.prefix, root.stat()),), False)]
    while pending:
        folder, ancestors, parent_holds_builds = pending.pop()
        try:
            names = sorted(os.listdir(loader.prefix + folder))
        except OSError as error:
            if not folder:
                raise DataError(f"{root} {unreadable(error, root)}. Check its permissions.") from error
            yield named(folder.rstrip("/")).set_aside(Outcome.SKIPPED, f"the folder {unreadable(error, root / folder)}")
            continue
        if folder and outputs.is_output(
            folder[:-1], names, parent_holds_builds, _below(output, loader.prefix + folder)
        ):
            continue
        holds_builds = outputs.holds_builds(folder, names)
        for name in names:
            if holds_builds and outputs.is_beside_builds(name):
                continue
            relative = folder + name
            path = loader.prefix + relative
            try:
                status = os.lstat(path)
                if stat.S_ISLNK(status.st_mode):
                    refuse_inside(path, target)
                    status = os.stat(path)
            except OSError as error:
                causes = {errno.ENOENT: "dangling link: its target is gone", errno.ELOOP: "link loop"}
                yield named(relative).set_aside(
                    Outcome.SKIPPED, causes.get(error.errno or 0) or unreadable(error, path)
                )
                continue
            if not stat.S_ISDIR(status.st_mode):
                yield _as_file(loader, relative, status)
            elif (identity := _identity(path, status)) in ancestors:
                yield named(relative).set_aside(Outcome.SKIPPED, "link loop: it leads back to a folder that holds it")
            else:
                pending.append((relative + "/", (*ancestors, identity), holds_builds))


def _below(data_dir: str, folder: str) -> str | None:
    real = os.path.realpath(folder)
    return real.removeprefix(data_dir + os.sep) if real.startswith(data_dir + os.sep) else None
