"""What every source turns into: a listing of entries."""

import dataclasses
import errno
import hashlib
import os
import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from my_datasets import files
from my_datasets.errors import StorageError
from my_datasets.example.columns import Column, Columns, FieldType
from my_datasets.example.fields import Content
from my_datasets.example.remarks import Event, Remark, as_remark
from my_datasets.example.verdicts import IGNORED, SKIPPED, Verdict
from my_datasets.files import Location
from my_datasets.options import Options
from my_datasets.photos import formats
from my_datasets.photos.formats import has_photo_suffix, without_photo_suffix  # noqa: F401
from my_datasets.photos.limits import MAX_FILE_BYTES, BadPhoto

_CLUTTER = re.compile(r"/(\.|(__MACOSX|@eaDir|\$RECYCLE\.BIN|Thumbs\.db|desktop\.ini)(/|$))", re.IGNORECASE)
_FAULTS_OF_A_FILE = (errno.EACCES, errno.EPERM, errno.ENOENT, errno.ELOOP, errno.EISDIR, errno.ENOTDIR)
MAIN_PICTURE = "image"  # What a listing's columns lie on, until planning has named the features.
TEXT_SUFFIXES = ("txt", "xml", "json", "jsonl", "csv", "tsv", "yaml", "md")

# Takes an entry's locator and the most bytes wanted. One loader serves a whole source, and can be pickled.
ReadContent = Callable[[Any, int], Content]


class Details(NamedTuple):
    """What few entries have. It is kept apart, so that a million plain ones stay small."""

    outcome: str | None = None  # Where the source itself can tell that this becomes no example.
    remarks: tuple[Remark, ...] = ()
    source: str = ""  # Which of two it is from: a or b.
    place: str | None = None  # The folder that counts for the layout, where that is not the path's own.
    stars: str | None = None  # What the wildcards of a glob stood for.
    fields: Mapping[str, object] | None = None  # Its label and extra columns.
    partners: tuple[tuple[str, "Entry"], ...] = ()  # The other pictures of its example, each with its column.
    row: int = 0  # Tells apart the examples of a photo that is in several.


_PLAIN = Details()


@dataclass(slots=True)  # It is never changed, but a frozen one takes four times as long to make.
class Entry:
    """One input file. A picture that lies inside another's record has no path."""

    path: str
    loader: ReadContent | None = None
    locator: object = None
    size: int = 0
    stamp: int = 0  # Changes when the content may have.
    details: Details = _PLAIN

    def read(self, limit: int | None = None) -> Content:
        assert self.loader
        try:
            return self.loader(self.locator, self.size if limit is None else limit)
        except OSError as error:
            raise BadPhoto(unreadable(error, self.path)) from error

    def having(self, **details: object) -> "Entry":
        return Entry(self.path, self.loader, self.locator, self.size, self.stamp, self.details._replace(**details))  # type: ignore[arg-type]

    def with_fields(self, fields: Mapping[str, object]) -> "Entry":
        return self.having(fields={**(self.details.fields or {}), **fields})

    def with_partners(self, partners: Iterable[tuple[str, "Entry"]]) -> "Entry":
        return self.having(partners=(*self.details.partners, *partners))

    def remarked(self, remark: Remark | str) -> "Entry":
        return self.having(remarks=(*self.details.remarks, as_remark(remark)))

    def set_aside(self, outcome: str, reason: Remark | str) -> "Entry":
        return self.remarked(reason).having(outcome=outcome)

    def verdict(
        self, outcome: str, reason: Remark | str | None = None, sha256: str | None = None, part_of: str = ""
    ) -> Verdict:
        """For a file that goes into no split."""
        remarks = self.details.remarks if reason is None else (*self.details.remarks, as_remark(reason))
        return Verdict(self.path, outcome, remarks, None, sha256, self.details.source, part_of, size=self.size)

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
    containers: Sequence[Location] = ()  # The files of records that held the photos.
    is_records: bool = False
    is_scaled: bool = False  # The source has applied value_range itself.
    is_typed: bool = False  # Its columns are those of a built dataset, so nothing is left to guess.
    sides: Columns = field(default_factory=dict)  # What its main pictures are, by side, where it can tell.
    main_keys: Sequence[str] = ()  # What records call those.
    pairing: str = ""  # How the source itself made two sides.

    def but(self, **changes: object) -> "Listing":
        return dataclasses.replace(self, **changes)  # type: ignore[arg-type]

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
    picture_type: FieldType = FieldType.PHOTO  # Arrays of any other type keep their values.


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


def named(
    raw_path: str, loader: ReadContent | None = None, locator: object = None, size: int = 0, stamp: int = 0
) -> Entry:
    """An entry whose path is valid text: bytes that are not UTF-8 are written as %XX."""
    if raw_path.isascii():
        return Entry(raw_path, loader, locator, size, stamp)
    text = raw_path.encode(errors="surrogateescape").decode(errors="surrogateescape")  # Under an ASCII locale too.
    path = re.sub("[\udc80-\udcff]", lambda match: f"%{ord(match[0]) - 0xDC00:02X}", text)
    entry = Entry(path, loader, locator, size, stamp)
    return entry if path == text else entry.remarked(Event.NOT_UTF8.remark())


def is_clutter(path: str) -> bool:
    return _CLUTTER.search("/" + path) is not None


def triage(entries: Iterable[Entry], is_remote: bool = False) -> tuple[list[Entry], list[Entry]]:
    """The photos and the other files. A photo's extension, or else its first bytes, make it one."""
    photos = []
    others = []
    entries = list(entries)
    # In a bucket, a look into every label file would cost a request each.
    photo_stems = {_stem(entry.path) for entry in entries if has_photo_suffix(entry.path)} if is_remote else set()
    for entry in entries:
        if entry.details.outcome:
            others.append(entry)
        elif objection := _objection(entry, photo_stems):
            others.append(entry.set_aside(*objection))
        else:
            photos.append(entry)
    return photos, others


def _stem(path: str) -> str:
    return path.rpartition("/")[2].rpartition(".")[0]


def _objection(entry: Entry, photo_stems: Collection[str]) -> tuple[str, str] | None:
    suffix = entry.suffix
    if is_clutter(entry.path):
        return IGNORED, "hidden or system file"
    if suffix in formats.UNSUPPORTED_SUFFIXES:
        return SKIPPED, f".{suffix} pictures are not supported; export it as JPEG, PNG or TIFF"
    if suffix not in formats.PHOTO_SUFFIXES:
        try:
            is_a_label_file = suffix in TEXT_SUFFIXES and _stem(entry.path) in photo_stems
            if is_a_label_file or not formats.sniff(bytes(entry.read(formats.SNIFF_BYTES))):
                return IGNORED, "not a picture"
        except BadPhoto as error:
            return SKIPPED, str(error)
    if entry.size > MAX_FILE_BYTES:
        return SKIPPED, f"larger than the limit of {MAX_FILE_BYTES >> 30} GiB for one file"
    return None


def unique_name(name: str, taken: dict[str, int]) -> str:
    """`name`, numbered if it was given out before. Letter case does not tell names apart."""
    stem, suffix = os.path.splitext(name)
    unique = name
    key = name.lower()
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
