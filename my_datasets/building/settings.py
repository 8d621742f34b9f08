"""How one build runs and what files it writes, as against what the dataset is."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from my_datasets.spec import FILE_FORMATS, require, require_count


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
    beam_runner: Any = None
    manual_dir: Path | None = None
    download_dir: Path | None = None
    download_manager: Any = None  # TFDS's, where a builder has made one.

    def __post_init__(self) -> None:
        if self.workers is not None:
            require_count("workers", self.workers)

    @property
    def on_beam(self) -> bool:
        return self.beam_options is not None or self.beam_runner is not None
