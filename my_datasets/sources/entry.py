"""What every source turns into: a listing of entries."""

import dataclasses
import errno
import hashlib
import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from my_datasets import files
from my_datasets.errors import StorageError
from my_datasets.files import Location
from my_datasets.options import PHOTO, Options
from my_datasets.photos import formats, remarks
from my_datasets.photos.decode import Content
from my_datasets.photos.limits import MAX_FILE_BYTES, BadPhoto
from my_datasets.spec import Column
from my_datasets.stored.manifest import IGNORED, SKIPPED, Verdict

_CLUTTER = re.compile(r"(^|/)(\.|(__MACOSX|@eaDir|\$RECYCLE\.BIN|Thumbs\.db|desktop\.ini)(/|$))", re.IGNORECASE)
_FAULTS_OF_A_FILE = (errno.EACCES, errno.EPERM, errno.ENOENT, errno.ELOOP, errno.EISDIR, errno.ENOTDIR)
TEXT_SUFFIXES = ("txt", "xml", "json", "jsonl", "csv", "tsv", "yaml", "md")

# Takes an entry's locator and the most bytes wanted. One loader serves a whole source, and can be pickled.
ReadContent = Callable[[Any, int], Content]


class Details(NamedTuple):
    """What few entries have. It is kept apart, so that a million plain ones stay small."""

    outcome: str | None = None  # Where the source itself can tell that this becomes no example.
    remark: str = ""
    source: str = ""  # Which of two it is from: a or b.
    place: str | None = None  # The folder that counts for the layout, where that is not the path's own.
    stars: str | None = None  # What the wildcards of a glob stood for.
    fields: Mapping[str, Any] | None = None  # Its label and extra columns.
    partners: tuple[tuple[str, "Entry"], ...] = ()  # The other pictures of its example, each with its column.


_PLAIN = Details()


@dataclass(frozen=True, slots=True)
class Entry:
    """One input file. A picture that lies inside another's record has no path."""

    path: str
    loader: ReadContent | None = None
    locator: Any = None
    size: int = 0
    stamp: int = 0  # Changes when the content may have.
    details: Details = _PLAIN

    def read(self, limit: int | None = None) -> Content:
        assert self.loader
        try:
            return self.loader(self.locator, self.size if limit is None else limit)
        except OSError as error:
            raise BadPhoto(unreadable(error, self.path)) from error

    def having(self, **details: Any) -> "Entry":
        return Entry(self.path, self.loader, self.locator, self.size, self.stamp, self.details._replace(**details))

    def remarked(self, remark: str) -> "Entry":
        return self.having(remark=self._with_remark(remark))

    def set_aside(self, outcome: str, reason: str) -> "Entry":
        return self.having(outcome=outcome, remark=self._with_remark(reason))

    def verdict(
        self, outcome: str, reason: str = "", split: str | None = None, sha256: str | None = None, part_of: str = ""
    ) -> Verdict:
        return Verdict(
            self.path, outcome, self._with_remark(reason), split, sha256, self.details.source, part_of, "", self.size
        )

    def _with_remark(self, reason: str) -> str:
        remark = self.details.remark
        return f"{remark}; {reason}" if remark and reason else remark or reason

    @property
    def suffix(self) -> str:
        _, dot, suffix = self.path.rpartition("/")[2].rpartition(".")
        return suffix.lower() if dot else ""


@dataclass(frozen=True)
class Listing:
    name: str  # The source, as errors call it.
    photos: Sequence[Entry]
    others: Sequence[Entry] = ()  # Each has its outcome.
    columns: Mapping[str, Column] = field(default_factory=dict)  # Of the photos' fields and partners.
    notes: Sequence[str] = ()
    packed_bytes: int = 0  # The size of the archive, array or records that held the photos.
    is_records: bool = False
    is_scaled: bool = False  # The source has applied value_range itself.
    side_types: Mapping[str, str] = field(default_factory=dict)  # What the two pictures of a record look like.
    pairing: str = ""  # How the source itself made two sides.

    def but(self, **changes: Any) -> "Listing":
        return dataclasses.replace(self, **changes)

    def as_side(self, letter: str) -> "Listing":
        plain = Details(source=letter)

        def marked(entry: Entry) -> Entry:
            details = plain if entry.details is _PLAIN else entry.details._replace(source=letter)
            return Entry(entry.path, entry.loader, entry.locator, entry.size, entry.stamp, details)

        return self.but(photos=list(map(marked, self.photos)), others=list(map(marked, self.others)))


class Context(NamedTuple):
    options: Options
    scratch: Callable[[], Path]  # Gives a new path in a folder that lasts until the build ends.
    download: Callable[[str], Path]
    reachable: Callable[[Location], Location]  # Gives a file, or a copy of it, that the workers can read at will.
    kind: str | None = None
    picture_type: str = PHOTO  # Arrays of any other type keep their values.


def content_hash(content: Content) -> str:
    return hashlib.sha256(content if isinstance(content, bytes) else content.tobytes()).hexdigest()


def unreadable(error: OSError, name: object) -> str:
    """The reason to skip a file. Where the fault is the machine's or the bucket's, the build stops."""
    if error.errno == errno.ENOMEM:
        raise MemoryError(str(error)) from error
    if error.errno not in _FAULTS_OF_A_FILE:
        raise StorageError(
            f"{name} could not be read: {error}. No photo is to blame, so nothing was built. "
            "Check the drive or the connection, and build again."
        ) from error
    return f"cannot be read: {error.strerror or error}"


def named(raw_path: str, *rest: Any) -> Entry:
    """An entry whose path is valid text: bytes that are not UTF-8 are written as %XX."""
    if raw_path.isascii():
        return Entry(raw_path, *rest)
    text = raw_path.encode(errors="surrogateescape").decode(errors="surrogateescape")  # Under an ASCII locale too.
    path = re.sub("[\udc80-\udcff]", lambda match: f"%{ord(match[0]) - 0xDC00:02X}", text)
    return Entry(path, *rest) if path == text else Entry(path, *rest).remarked(remarks.NOT_UTF8)


def is_clutter(path: str) -> bool:
    return _CLUTTER.search(path) is not None


def triage(entries: Iterable[Entry], is_remote: bool = False) -> tuple[list[Entry], list[Entry]]:
    """The photos and the other files. A photo's extension, or else its first bytes, make it one."""
    photos, others = [], []
    for entry in entries:
        if entry.details.outcome:
            others.append(entry)
        elif objection := _objection(entry, is_remote):
            others.append(entry.set_aside(*objection))
        else:
            photos.append(entry)
    return photos, others


def _objection(entry: Entry, is_remote: bool) -> tuple[str, str] | None:
    suffix = entry.suffix
    if is_clutter(entry.path):
        return IGNORED, "hidden or system file"
    if suffix in formats.UNSUPPORTED_SUFFIXES:
        return SKIPPED, f".{suffix} pictures are not supported; export it as JPEG, PNG or TIFF"
    if suffix not in formats.PHOTO_SUFFIXES:
        try:
            # In a bucket, a look at every label file would cost a request each.
            if (is_remote and suffix in TEXT_SUFFIXES) or not formats.sniff(bytes(entry.read(formats.SNIFF_BYTES))):
                return IGNORED, "not a picture"
        except BadPhoto as error:
            return SKIPPED, str(error)
    if entry.size > MAX_FILE_BYTES:
        return SKIPPED, f"larger than the limit of {MAX_FILE_BYTES >> 30} GiB for one file"
    return None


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

    path: Location

    def __call__(self, offset: int, limit: int) -> bytes:
        return files.read_range(self.path, offset, limit)
