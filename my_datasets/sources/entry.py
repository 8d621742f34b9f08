"""What every source turns into: a list of entries."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from my_datasets.photos import formats
from my_datasets.photos.limits import MAX_FILE_BYTES, BadPhoto
from my_datasets.spec import Column, Options

KEPT, CONVERTED, SKIPPED, IGNORED = OUTCOMES = ("kept", "converted", "skipped", "ignored")
NOT_UTF8 = "the name is not UTF-8"

_CLUTTER = re.compile(r"(^|/)(\.|(__MACOSX|@eaDir|\$RECYCLE\.BIN|Thumbs\.db|desktop\.ini)(/|$))", re.IGNORECASE)

# Takes an entry's locator and the most bytes wanted. One loader serves a whole source, and can be pickled.
Loader = Callable[[Any, int], bytes | np.ndarray]


@dataclass(slots=True)
class Entry:
    """One input file, and in the end one line of the manifest."""

    path: str
    loader: Loader | None = None
    locator: Any = None
    size: int = 0
    stamp: int = 0  # Changes when the content may have.
    outcome: str | None = None  # None while it may yet become an example.
    reason: str = ""
    sha256: str | None = None
    split: str | None = None
    side: str | None = None  # Which of two sources it is from.
    place: str | None = None  # The folder that counts for the layout, where that is not the path's own.
    fields: dict[str, Any] | None = None  # Its label and extra columns.

    def read(self, limit: int | None = None) -> bytes | np.ndarray:
        assert self.loader
        try:
            return self.loader(self.locator, self.size if limit is None else limit)
        except OSError as error:
            raise BadPhoto(unreadable(error)) from error

    def remark(self, reason: str) -> None:
        self.reason = f"{self.reason}; {reason}" if self.reason and reason else self.reason or reason

    def settle(self, outcome: str, reason: str) -> "Entry":
        self.outcome = outcome
        self.remark(reason)
        return self

    @property
    def suffix(self) -> str:
        _, dot, suffix = self.path.rpartition("/")[2].rpartition(".")
        return suffix.lower() if dot else ""


@dataclass
class Listing:
    name: str  # The source, as errors call it.
    entries: list[Entry]
    columns: dict[str, Column] = field(default_factory=dict)  # Of the entries' fields.
    notes: list[str] = field(default_factory=list)


class Context(NamedTuple):
    options: Options
    scratch: Callable[[], Path]  # Gives a new path in a folder that lasts until the build ends.
    download: Callable[[str], Path]


def unreadable(error: OSError) -> str:
    return f"cannot be read: {error.strerror or error}"


def named(raw_path: str, *details: Any) -> Entry:
    """An entry whose path is valid text: bytes that are not UTF-8 are written as %XX."""
    if raw_path.isascii():
        return Entry(raw_path, *details)
    text = raw_path.encode(errors="surrogateescape").decode(errors="surrogateescape")  # Under an ASCII locale too.
    path = re.sub("[\udc80-\udcff]", lambda match: f"%{ord(match[0]) - 0xDC00:02X}", text)
    return Entry(path, *details, reason="" if path == text else NOT_UTF8)  # type: ignore[misc]


def is_clutter(path: str) -> bool:
    return _CLUTTER.search(path) is not None


def triage(entries: list[Entry]) -> None:
    """Settles the files that are no photos. A photo's extension, or else its first bytes, make it one."""
    for entry in entries:
        if entry.outcome:
            continue
        suffix = entry.suffix
        if is_clutter(entry.path):
            entry.settle(IGNORED, "hidden or system file")
        elif suffix in formats.UNSUPPORTED_SUFFIXES:
            entry.settle(SKIPPED, f".{suffix} pictures are not supported; export it as JPEG, PNG or TIFF")
        elif suffix not in formats.PHOTO_SUFFIXES:
            try:
                if formats.sniff(bytes(entry.read(formats.SNIFF_BYTES))) is None:
                    entry.settle(IGNORED, "not a picture")
            except BadPhoto as error:
                entry.settle(SKIPPED, str(error))
        if entry.outcome is None and entry.size > MAX_FILE_BYTES:
            entry.settle(SKIPPED, f"larger than the limit of {MAX_FILE_BYTES >> 30} GiB for one file")


def unique_name(name: str, taken: dict[str, int]) -> str:
    """`name`, numbered if it was given out before. Letter case does not tell names apart."""
    stem, suffix = os.path.splitext(name)
    unique, key = name, name.lower()
    while unique.lower() in taken:
        taken[key] += 1
        unique = f"{stem}~{taken[key]}{suffix}"
    taken[unique.lower()] = 1
    return unique


@dataclass(frozen=True)
class Slices:
    """Loads pieces of one file, located by their offsets."""

    path: Path

    def __call__(self, offset: int, limit: int) -> bytes:
        with open(self.path, "rb") as file:
            file.seek(offset)
            return file.read(limit)
