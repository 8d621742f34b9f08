"""An opened source is a `Listing` of files. What is said of them on the way goes into a `Log`."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from my_datasets.conventions.splits import Split
from my_datasets.errors import counted
from my_datasets.example.columns import Column, FieldType
from my_datasets.example.verdicts import Verdict
from my_datasets.files import Location
from my_datasets.globs import Glob, Pattern
from my_datasets.history.cache import Cache
from my_datasets.history.last import History
from my_datasets.options import Options
from my_datasets.sources.file import File
from my_datasets.sources.rows import Labels
from my_datasets.spec import Kind


class Fit(NamedTuple):
    """How a picture fits a pattern."""

    side: str  # A or B, where one listing holds both.
    match: re.Match[str]


@dataclass
class Listing:
    name: str  # The source, as errors call it.
    pictures: list[File]
    others: list[File] = field(default_factory=list)  # Each has its outcome.
    root: str = ""  # The folder or the archive that the paths are below. By default it is the source itself.
    glob: Glob | None = None
    packed_bytes: int = 0  # The size of the archive, array or records that held the pictures.
    is_scaled: bool = False  # The source has applied value_range itself.
    unasked_videos: Sequence[File] = ()  # Those of the others that are videos among photos.
    split_folders: Mapping[str, Split] = field(default_factory=dict)  # Those to which `types` gives a split.

    patterns: Sequence[Pattern] = ()
    fits: Mapping[File, Fit] = field(default_factory=dict)
    unfit: Sequence[File] = ()  # The pictures that the patterns do not fit. A column may still name them.
    # Only a container has the rest.
    labels: Labels | None = None
    containers: Sequence[Location] = ()
    is_records: bool = False
    main_column: Column | None = None  # What its main pictures are, where it can tell.
    pairing: str = ""  # How it made two sides.

    def __post_init__(self) -> None:
        self.root = self.root or self.name

    def location_of(self, file: File) -> str:
        return f"{self.root}/{file.path}"

    @property
    def has_captures(self) -> bool:
        return any(pattern.captures for pattern in self.patterns)

    def stars_in(self, file: File) -> str:
        """Returns what the wildcards stand for in a picture's path, if there are any."""
        if self.glob:
            return self.glob.stars_in(self.location_of(file))
        return "/".join(self.fits[file].match.groups()) if file in self.fits else ""


@dataclass
class Log:
    found: list[str] = field(default_factory=list)  # What was recognised with no option. The summary begins with it.
    notes: list[str] = field(default_factory=list)
    verdicts: list[Verdict] = field(default_factory=list)  # On the pictures that become no example.

    _counted: dict[str, tuple[int, list[str]]] = field(default_factory=dict)  # Each kind's note, and its names.

    def note(self, *sentences: str) -> None:
        self.notes += [sentence for sentence in sentences if sentence not in self.notes]

    def count(self, what: str, names: Sequence[str], advice: str = "") -> None:
        """Notes how many names there are, with the first few. Names of the same kind share one note."""
        if not names:
            return
        place, earlier = self._counted.get(what, (len(self.notes), []))
        known = set(earlier)
        together = [*earlier, *(name for name in names if name not in known)]
        self._counted[what] = place, together
        self.notes[place : place + 1] = [counted(what, together, advice)]


class Context(NamedTuple):
    """This is all that opening a source may need."""

    options: Options
    log: Log
    scratch: Callable[[], Path]  # It gives a new path in a folder that lasts until the build ends.
    download: Callable[[str], Path]
    reachable: Callable[[Location], Location]  # It gives a file, or a copy of it, that the workers can read at will.
    kind: Kind | None = None
    history: History | None = None
    cache: Cache | None = None
    picture_type: FieldType = FieldType.PHOTO  # Arrays of any other type keep their values.
