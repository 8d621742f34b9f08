"""An opened source is a `Listing` of files. What is said of them on the way goes into a `Log`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from my_datasets.errors import counted
from my_datasets.example.columns import Column, FieldType
from my_datasets.example.verdicts import Verdict
from my_datasets.files import Location
from my_datasets.globs import Glob
from my_datasets.options import Options
from my_datasets.sources.file import File
from my_datasets.sources.rows import Labels
from my_datasets.spec import Kind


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


@dataclass
class Log:
    found: list[str] = field(default_factory=list)  # What was recognised with no option. The summary begins with it.
    notes: list[str] = field(default_factory=list)
    verdicts: list[Verdict] = field(default_factory=list)  # On the pictures that become no example.

    def note(self, *sentences: str) -> None:
        self.notes += sentences

    def count(self, what: str, names: Sequence[str], advice: str = "") -> None:
        """Notes how many names there are, with the first few, unless there are none."""
        if names:
            self.note(counted(what, names, advice))


class Context(NamedTuple):
    """This is all that opening a source may need."""

    options: Options
    log: Log
    scratch: Callable[[], Path]  # It gives a new path in a folder that lasts until the build ends.
    download: Callable[[str], Path]
    reachable: Callable[[Location], Location]  # It gives a file, or a copy of it, that the workers can read at will.
    kind: Kind | None = None
    found_tables: bool = False  # Nobody named the option `labels`, so their other columns may be private.
    has_own_features: bool = False  # A builder's `_info` fixes them, so no objects or pairs are looked for.
    picture_type: FieldType = FieldType.PHOTO  # Arrays of any other type keep their values.
