"""A `File` is one input, wherever its bytes lie. It knows nothing of labels or splits."""

import errno
import hashlib
import operator
import os
import re
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from typing import Any

from my_datasets import files
from my_datasets.errors import StorageError
from my_datasets.example.fields import Content
from my_datasets.example.remarks import Event, Remark, as_remark
from my_datasets.example.verdicts import Outcome, Verdict
from my_datasets.files import Location
from my_datasets.photos import formats
from my_datasets.photos.limits import MAX_FILE_BYTES, BadPhoto

_CLUTTER = re.compile(r"/(\.|(__MACOSX|@eaDir|\$RECYCLE\.BIN|Thumbs\.db|desktop\.ini)(/|$))", re.IGNORECASE)
_FAULTS_OF_A_FILE = (errno.EACCES, errno.EPERM, errno.ENOENT, errno.ELOOP, errno.EISDIR, errno.ENOTDIR)

NOT_A_PICTURE = "not a picture"
TEXT_SUFFIXES = ("txt", "xml", "json", "jsonl", "csv", "tsv", "yaml", "md")

# A loader takes a file's locator and the most bytes wanted. One serves a whole source, and can be pickled.
Loader = Callable[[Any, int], Content]


@dataclass(slots=True, eq=False)
class File:
    path: str  # Below its source. A picture that lies inside another's record has none.
    loader: Loader | None = None
    locator: object = None
    size: int = 0
    stamp: int = 0  # It changes when the content may have.
    source: str = ""  # a or b, where there are two.
    container_folder: str | None = None  # Where it came out of a container, this stands for the folder of its path.
    remarks: tuple[Remark, ...] = ()
    outcome: Outcome | None = None  # It has one if it is no usable picture.
    identity: str = ""  # A frame has one from its video, since its own bytes depend on the options.
    head: str | None = None  # The start of a label file, once it has been looked at.

    @property
    def suffix(self) -> str:
        _, dot, suffix = self.path.rpartition("/")[2].rpartition(".")
        return suffix.lower() if dot else ""

    @property
    def folder(self) -> str:
        return self.path.rpartition("/")[0] if self.container_folder is None else self.container_folder

    def read(self, limit: int | None = None) -> Content:
        assert self.loader
        try:
            return self.loader(self.locator, self.size if limit is None else min(limit, self.size))
        except OSError as error:
            raise BadPhoto(unreadable(error, self.path)) from error

    def remark(self, remark: Remark | str) -> None:
        self.remarks = (*self.remarks, as_remark(remark))

    def set_aside(self, outcome: Outcome, reason: Remark | str) -> "File":
        """Marks the file as no picture of the dataset, and returns it."""
        self.remark(reason)
        self.outcome = outcome
        return self

    def explain(self, reason: Remark | str) -> "File":
        """Says what a file that is no picture was read as, and returns it."""
        self.remarks = (*(one for one in self.remarks if one.event is Event.NOT_UTF8), as_remark(reason))
        return self

    def verdict(
        self, outcome: Outcome, reason: Remark | str | None = None, sha256: str | None = None, part_of: str = ""
    ) -> Verdict:
        """Returns the line of the manifest for a file that goes into no split."""
        remarks = self.remarks if reason is None else (*self.remarks, as_remark(reason))
        return Verdict(self.path, outcome, remarks, sha256=sha256, source=self.source, part_of=part_of, size=self.size)


@dataclass(frozen=True)
class Slices:
    """This loader reads pieces of one file, which are located by their offsets."""

    path: Location

    def __call__(self, offset: int, limit: int) -> bytes:
        return files.read_range(self.path, offset, limit)


def named(raw_path: str, loader: Loader | None = None, locator: object = None, size: int = 0, stamp: int = 0) -> File:
    """Returns a file whose path is valid text. Bytes that are not UTF-8 are written as %XX."""
    if raw_path.isascii():
        return File(raw_path, loader, locator, size, stamp)
    text = raw_path.encode(errors="surrogateescape").decode(errors="surrogateescape")  # Under an ASCII locale too.
    path = re.sub("[\udc80-\udcff]", lambda match: f"%{ord(match[0]) - 0xDC00:02X}", text)
    return File(path, loader, locator, size, stamp, remarks=() if path == text else (Event.NOT_UTF8.remark(),))


def unique_name(name: str, taken: dict[str, int]) -> str:
    """Returns `name`, with a number if it was given out before. Letter case does not tell names apart."""
    stem, suffix = os.path.splitext(name)
    unique = name
    key = name.lower()
    while unique.lower() in taken:
        taken[key] += 1
        unique = f"{stem}~{taken[key]}{suffix}"
    taken[unique.lower()] = 1
    return unique


def content_hash(content: Content) -> str:
    return hashlib.sha256(content if isinstance(content, bytes) else content.tobytes()).hexdigest()


def unreadable(error: OSError, name: object) -> str:
    """Returns the reason to skip a file. Where the fault is the machine's or the bucket's, it stops the build."""
    if error.errno == errno.ENOMEM:
        raise MemoryError(str(error)) from error
    if error.errno not in _FAULTS_OF_A_FILE:
        raise StorageError(
            f"{name} could not be read: {error}. No photo is to blame, so nothing was built. "
            "Check the drive or the connection, and build again."
        ) from error
    return f"cannot be read: {error.strerror or error}"


def is_clutter(path: str) -> bool:
    return _CLUTTER.search("/" + path) is not None


def triage(found: Iterable[File], is_remote: bool = False) -> tuple[list[File], list[File]]:
    """Returns the pictures and the other files. A picture's extension, or else its first bytes, make it one."""
    pictures = []
    others = []
    found = sorted(found, key=operator.attrgetter("path"))  # Detection looks at a few, which must be the same few.
    # In a bucket, a look into every label file would cost a request each.
    picture_stems = {_stem(file.path) for file in found if formats.has_photo_suffix(file.path)} if is_remote else set()
    for file in found:
        if file.outcome:
            others.append(file)
        elif objection := _objection(file, picture_stems):
            others.append(file.set_aside(*objection))
        else:
            pictures.append(file)
    return pictures, others


def _stem(path: str) -> str:
    return formats.without_photo_suffix(path.rpartition("/")[2].rpartition(".")[0])


def _objection(file: File, picture_stems: Collection[str]) -> tuple[Outcome, str] | None:
    suffix = file.suffix
    if is_clutter(file.path):
        return Outcome.IGNORED, "hidden or system file"
    if suffix in formats.UNSUPPORTED_SUFFIXES:
        return Outcome.SKIPPED, f".{suffix} pictures are not supported; export it as JPEG, PNG or TIFF"
    if suffix not in formats.PHOTO_SUFFIXES:
        try:
            is_a_label_file = suffix in TEXT_SUFFIXES and _stem(file.path) in picture_stems
            if is_a_label_file or not formats.sniff(bytes(file.read(formats.SNIFF_BYTES))):
                return Outcome.IGNORED, NOT_A_PICTURE
        except BadPhoto as error:
            return Outcome.SKIPPED, str(error)
    if file.size > MAX_FILE_BYTES:
        return Outcome.SKIPPED, f"larger than the limit of {MAX_FILE_BYTES >> 30} GiB for one file"
    return None
