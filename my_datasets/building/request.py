"""A `Request` says what a build is asked to do."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple

from my_datasets.arguments import require, require_count
from my_datasets.files import Location, is_url
from my_datasets.sources import checksums
from my_datasets.sources.selection import selection_of
from my_datasets.spec import FILE_FORMATS, Kind, Source, Spec


@dataclass(frozen=True)
class Output:
    """A change to any of these makes a new build."""

    file_format: str | None = None  # None: that of the build being replaced, or else tfrecord.
    num_shards: int | None = None
    min_shard_size: int = 64 << 20  # TFDS's defaults.
    max_shard_size: int = 1 << 30
    max_examples_per_split: int | None = None

    def __post_init__(self) -> None:
        require("file_format", self.file_format, (None, *FILE_FORMATS))
        for name, least in (("num_shards", 1), ("max_shard_size", 1), ("max_examples_per_split", 0)):
            if getattr(self, name) is not None:
                require_count(name, getattr(self, name), least)


@dataclass(frozen=True)
class Run:
    """None of these changes the bytes that are built."""

    force: bool = False
    workers: int | None = None
    beam_options: Any = None  # Beam's PipelineOptions, or a list of flags.
    beam_runner: object = None
    manual_dir: Location | None = None
    download_dir: Location | None = None
    dry_run: bool = False
    relocks: bool = False  # It may differ from the lock, which is then written anew.

    def __post_init__(self) -> None:
        if self.workers is not None:
            require_count("workers", self.workers)


@dataclass(frozen=True)
class Request:
    definition: Spec  # The registry entry or builder class...
    data_dir: Location
    fetch: Callable[[str, str, Location, Location], Path]  # Takes a URL, the name, the checksums and a folder.
    sources: tuple[Source, ...] = ()  # ...and what this one build changes in it.
    kind: Kind | None = None
    options: Mapping[str, object] = field(default_factory=dict)
    output: Output = field(default_factory=Output)
    run: Run = field(default_factory=Run)
    current_version: str | None = None  # The one that the bare name means, where it may be another.
    has_own_features: bool = False  # A builder's own `_info` declares them.
    lists_source: Literal["always", "if any", "never"] = "always"  # A builder's own code may find the pictures.

    @property
    def target(self) -> Location:
        return self.data_dir / self.definition.folder

    @property
    def checksums(self) -> Location:
        return self.definition.checksums or self.target.with_name("checksums.tsv")

    @property
    def download_dir(self) -> Location:
        return self.run.download_dir or self.data_dir / "downloads"

    def download(self, url: str) -> Path:
        return self.fetch(url, self.definition.name, self.checksums, self.download_dir)

    def recorded_checksums(self, sources: Sequence[str], root: str | None) -> dict[str, str]:
        sources = [str(selection_of(source, root).location) for source in sources]
        known = checksums.load(self.checksums) if any(map(is_url, sources)) else {}
        return {url: known[url].sha256 for url in sources if url in known}


class Draft(NamedTuple):
    """This is where a build writes until it is published."""

    folder: Path  # For all of the dataset but its shards.
    scratch: Path
    shards: Location
    shared: Location  # Scratch that Beam's workers reach too.
    tag: str = ""  # In the shards' names.
