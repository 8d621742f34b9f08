"""What the reader of every format takes and gives."""

import json
import math
import posixpath
import unicodedata
from array import array
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from my_datasets.errors import DataError, human_size
from my_datasets.example.drawing import Drawing
from my_datasets.example.polygons import Ring, extent_of
from my_datasets.example.transform import Size
from my_datasets.files import REQUESTS_AT_ONCE, Json, decode_text
from my_datasets.options import Options
from my_datasets.parallel import ordered_map
from my_datasets.photos.limits import BadPhoto
from my_datasets.progress import with_progress
from my_datasets.sources import bucket
from my_datasets.sources.entry import Entry, Listing

MAX_FILE_BYTES = 2 << 30  # COCO's own largest file has 470 MB.
_HEAD_BYTES = 4096


class AnnotationFile(NamedTuple):
    entry: Entry
    root: str  # The folder or the archive that its path is below.
    kind: str  # json, xml, yaml, txt and so on.

    @property
    def path(self) -> str:
        return self.entry.path

    @property
    def name(self) -> str:
        return posixpath.basename(self.path)

    @property
    def location(self) -> str:
        return f"{self.root}/{self.path}"

    def data(self, limit: int | None = None) -> bytes:
        if limit is None and self.entry.size > MAX_FILE_BYTES:
            raise DataError(
                f"{self.location} has {human_size(self.entry.size)}, past the limit of {MAX_FILE_BYTES >> 30} GiB for "
                "one file of annotations. Split it into several, and give their folder."
            )
        try:
            return bytes(self.entry.read(limit)) if self.entry.size else b""
        except BadPhoto as error:
            raise DataError(f"{self.location} {error}. Check its permissions.") from error

    def text(self) -> str:
        return decode_text(self.data(), self.location)[0]

    def head(self) -> str:
        """Only the ASCII of its start, which is enough to tell a format in any encoding."""
        return self.data(_HEAD_BYTES).decode("ascii", "ignore").replace("\0", "").lstrip()

    def lines(self) -> list[str]:
        return [line.strip() for line in self.text().splitlines() if line.strip()]

    def as_json(self, object_hook: Callable[[Json], object] | None = None) -> object:
        text = self.text()
        try:
            return json.loads(text, object_hook=object_hook)
        except (ValueError, RecursionError) as error:
            raise DataError(f"{self.location} is not valid JSON: {error}. Mend it, or export it again.") from error


class Offered(NamedTuple):
    """What the option `annotations` leads to."""

    name: str
    files: Sequence[AnnotationFile]
    nearby: Sequence[AnnotationFile]  # Where lists of classes and of splits may be too, the nearest first.
    listing: Listing
    options: Options

    def of_kind(self, *kinds: str) -> list[AnnotationFile]:
        return [file for file in self.files if file.kind in kinds]

    def around(self) -> list[AnnotationFile]:
        return [*sorted(self.files, key=lambda file: file.path.count("/")), *self.nearby]


@dataclass(slots=True)
class Mention:
    """What one file says of one picture."""

    file: AnnotationFile
    name: str  # Of the picture, as it is written there.
    drawing: Drawing
    stage: str | None = None  # As a list of splits gives it.
    problem: str = ""
    picture: Entry | None = None  # Where the file holds the picture itself.


@dataclass
class Annotations:
    format: str
    mentions: list[Mention]
    read: list[AnnotationFile]
    names: Sequence[str] = ()  # With these, each label is a number among them.
    is_named_as_pictures: bool = False  # Each file is about the picture of its own name.
    has_negatives: bool = False  # A picture with no file has no objects.
    splits: Sequence[tuple[str, str]] = ()  # Folders and pictures, each with its split.
    flags: Collection[str] = ()  # Those of is_crowd and is_difficult that the files have.
    keypoint_names: Sequence[str] = ()
    flips: Sequence[int] = ()
    used_columns: Collection[str] = ()  # Of the source's own.
    used_options: Json = field(default_factory=dict)  # Each with the value that it has for the rest of the build.
    notes: list[str] = field(default_factory=list)


def as_floats(values: Any) -> Sequence[float]:
    """In a sixth of the memory of a list. Anything that is no number gives NaN, which is named with its object."""
    try:
        return array("d", values)
    except (TypeError, OverflowError):
        try:
            return array("d", [float(value.replace(",", ".") if isinstance(value, str) else value) for value in values])
        except (TypeError, ValueError, OverflowError):
            return (math.nan,)


def stated_size(width: object, height: object) -> Size | None:
    """Some tools write 0."""
    sides = as_floats([width, height])
    return Size(*map(round, sides)) if len(sides) == 2 and all(1 <= side < 1 << 31 for side in sides) else None


def box_around(rings: Sequence[Ring]) -> Sequence[float]:
    """Left, top, right and bottom."""
    is_sound = rings and all(len(ring) % 2 == 0 and ring and math.isfinite(sum(ring)) for ring in rings)
    return extent_of(rings) if is_sound else (math.nan,)


def class_name(text: object) -> str:
    return unicodedata.normalize("NFC", str(text).strip())


def is_set(flag: object) -> bool:
    return str(flag).strip().lower() in ("1", "1.0", "true", "yes")


def read_each(function: Callable[[AnnotationFile], Mention | None], files: Sequence[AnnotationFile]) -> list[Mention]:
    """In a bucket, several at a time."""
    if files and bucket.holds(files[0].entry):
        found = ordered_map(function, files, lambda file: file.entry.size, REQUESTS_AT_ONCE, 1)
    else:
        found = map(function, files)
    return [one for one in with_progress(found, "annotations", len(files), "files") if one]
