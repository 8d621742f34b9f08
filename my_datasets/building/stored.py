"""A built dataset on disk, read without TFDS. docs/format.md describes the files."""

import dataclasses
import hashlib
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from my_datasets.errors import DataError
from my_datasets.records import framing
from my_datasets.spec import Column

FORMAT_VERSION = 1
RECORD_NAME, MANIFEST_NAME, INFO_NAME = "my_datasets.json", "manifest.jsonl", "dataset_info.json"


@dataclass(frozen=True)
class BuildRecord:
    """The content of my_datasets.json."""

    name: str
    kind: str
    stated_kind: str | None
    sources: list[str]
    is_sample: bool
    options: dict[str, Any]
    output: dict[str, Any]
    about: dict[str, str]
    definition: str  # A digest of the registry entry or builder class that the build was asked of.
    fingerprint: list[str]
    downloads: dict[str, str]
    columns: dict[str, dict[str, Any]]
    shard_lengths: dict[str, list[int]]
    shard_hashes: dict[str, str]  # For the formats other than tfrecord, which has checksums in every record.
    outcomes: dict[str, int]
    is_capped: bool
    source_bytes: int
    dataset_bytes: int
    notes: list[str]
    format_version: int = FORMAT_VERSION

    def write(self, folder: Path) -> None:
        (folder / RECORD_NAME).write_text(json.dumps(dataclasses.asdict(self), indent=1) + "\n")

    @property
    def splits(self) -> dict[str, int]:
        return {split: sum(lengths) for split, lengths in self.shard_lengths.items()}


class Shard(NamedTuple):
    path: Path
    split: str
    length: int


def shard_name(name: str, split: str, file_format: str, index: int, count: int) -> str:
    digits = max(5, len(str(count)))
    return f"{name}-{split}.{file_format}-{index:0{digits}d}-of-{count:0{digits}d}"


def file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def columns_as_json(columns: dict[str, Column]) -> dict[str, dict[str, Any]]:
    return dict(json.loads(json.dumps({key: dataclasses.asdict(column) for key, column in columns.items()})))


@dataclass(frozen=True)
class Stored:
    path: Path
    record: BuildRecord

    @classmethod
    def at(cls, path: Path) -> "Stored | None":
        file = path / RECORD_NAME
        if not file.exists():
            return None
        try:
            content = json.loads(file.read_text())
            if content["format_version"] <= FORMAT_VERSION:
                return cls(path, BuildRecord(**content))
        except (ValueError, TypeError, KeyError) as error:
            raise DataError(f"{file} is damaged ({error}). Remove {path} and build the dataset again.") from error
        raise DataError(
            f"{path} has format version {content['format_version']}, from a later release. Upgrade my_datasets."
        )

    @property
    def file_format(self) -> str:
        return str(self.record.output["file_format"])

    @property
    def columns(self) -> dict[str, Column]:
        return {
            key: Column(
                column["type"], column["is_list"], tuple(column["names"]), tuple(column["shape"]), column["encoding"]
            )
            for key, column in self.record.columns.items()
        }

    @property
    def image_keys(self) -> list[str]:
        return [key for key, column in self.record.columns.items() if column["type"] == "image"]

    def shards(self) -> list[Shard]:
        return [
            Shard(self.path / shard_name(self.record.name, split, self.file_format, index, len(lengths)), split, length)
            for split, lengths in self.record.shard_lengths.items()
            for index, length in enumerate(lengths)
        ]

    def manifest(self, outcome: str | None = None) -> Iterator[dict[str, Any]]:
        mark = f'"outcome": "{outcome}"'.encode() if outcome else b""
        with (self.path / MANIFEST_NAME).open("rb") as lines:
            yield from (json.loads(line) for line in lines if mark in line)

    def payloads(self, shard: Shard) -> Iterator[bytes]:
        """A shard's serialized examples."""
        if self.file_format == "tfrecord":
            yield from (record.payload for record in framing.read(shard.path))
            return
        try:
            yield from _read_parquet(shard.path) if self.file_format == "parquet" else _read_array_record(shard.path)
        except (OSError, RuntimeError, ValueError, IndexError) as error:
            raise DataError(f"{shard.path} cannot be read: {error}. Build the dataset again with --force.") from error


def _read_parquet(path: Path) -> Iterator[bytes]:
    from pyarrow import parquet

    with path.open("rb") as file:
        for batch in parquet.ParquetFile(file).iter_batches(batch_size=100):
            yield from batch.column(0).to_pylist()


def _read_array_record(path: Path) -> Iterator[bytes]:
    from array_record.python.array_record_module import ArrayRecordReader

    reader = ArrayRecordReader(str(path))
    for _ in range(reader.num_records()):
        yield reader.read()
    reader.close()


def built_versions(folder: Path) -> list[Path]:
    """The version folders of one dataset, oldest first."""
    found = [path for path in folder.iterdir() if re.fullmatch(r"\d+\.\d+\.\d+", path.name)] if folder.is_dir() else []
    return sorted(found, key=lambda path: [int(number) for number in path.name.split(".")])


def has_builds(folder: Path) -> bool:
    return any((path / RECORD_NAME).exists() for path in built_versions(folder))
