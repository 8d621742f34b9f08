"""A large file gets a place on the local disk, without being held in memory."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import cast
from zipfile import ZipInfo

from my_datasets import files
from my_datasets.sources.archive import ZipMembers
from my_datasets.sources.file import File, Slices
from my_datasets.sources.survey import location

_CHUNK_BYTES = 16 << 20


def _chunks(file: File) -> Iterator[bytes]:
    if isinstance(file.loader, ZipMembers):
        return file.loader.chunks(cast(ZipInfo, file.locator))
    whole, start = (file.loader.path, file.locator) if isinstance(file.loader, Slices) else (location(file), 0)
    assert whole and isinstance(start, int)
    offsets = range(0, file.size, _CHUNK_BYTES)
    return (files.read_range(whole, start + offset, min(_CHUNK_BYTES, file.size - offset)) for offset in offsets)


@contextlib.contextmanager
def on_disk(file: File, scratch: Path) -> Iterator[Path]:
    """Yields the file's own path, or that of a copy at `scratch`. FFmpeg takes no name that is not UTF-8."""
    own = location(file)
    if isinstance(own, Path) and str(own).isprintable():
        yield own
        return
    try:
        with scratch.open("wb") as copy:
            copy.writelines(_chunks(file))
        yield scratch
    finally:
        scratch.unlink(missing_ok=True)
