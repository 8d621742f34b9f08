"""my_datasets.json: what a dataset is, and what it was built from."""

import dataclasses
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from my_datasets.errors import DataError
from my_datasets.files import Location
from my_datasets.options import PHOTO
from my_datasets.spec import LOSSLESS, Column

FORMAT_VERSION = 2
RECORD_NAME, MANIFEST_NAME, INFO_NAME = "my_datasets.json", "manifest.jsonl", "dataset_info.json"
INDEX_NAME, REUSE_NAME = "record_sizes.bin", "reuse.jsonl"
LOCK_NAME, STAGING, RETIRED = ".my_datasets.lock", ".building-", ".replaced-"  # Beside a dataset's versions.
OWN_KIND = "custom"  # Of a dataset whose builder has no source that we list.


@dataclass(frozen=True)
class BuildRecord:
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
    # Format 1 has none of the rest.
    config: str | None = None
    code: str | None = None
    planned_columns: dict[str, dict[str, Any]] | None = None  # As the source gave them to that code.
    overrides: dict[str, Any] | None = None  # The options that were given on top of the definition's.
    portable_fingerprint: list[str] = field(default_factory=list)  # Of names and sizes, which a copy keeps.
    files: dict[str, int] = field(default_factory=dict)  # All else that the build wrote, with sizes.
    tag: str = ""  # In the names of the shards, where the dataset was built into a bucket.
    pairing: str = ""
    class_counts: dict[str, dict[str, int]] = field(default_factory=dict)
    marks: dict[str, str] = field(default_factory=dict)  # Columns of positions, in "pixels" or "fractions".
    supervised_keys: Any = None

    @classmethod
    def parse(cls, data: bytes, file: Location) -> "BuildRecord":
        try:
            content = json.loads(data)
            if content["format_version"] <= FORMAT_VERSION:
                return cls(**content)
        except (ValueError, TypeError, KeyError) as error:
            raise DataError(f"{file} is damaged ({error}). Move {file.parent} away and build again.") from error
        raise DataError(
            f"{file.parent} has format version {content['format_version']}, from a later release. Upgrade my_datasets."
        )

    def as_bytes(self) -> bytes:
        return (json.dumps(dataclasses.asdict(self), indent=1) + "\n").encode()

    @property
    def splits(self) -> dict[str, int]:
        return {split: sum(lengths) for split, lengths in self.shard_lengths.items()}

    @property
    def reference(self) -> str:
        return f"{self.name}/{self.config}" if self.config else self.name


def columns_as_json(columns: Mapping[str, Column]) -> dict[str, dict[str, Any]]:
    return {key: dataclasses.asdict(column) for key, column in columns.items()}


def column_from_json(content: Mapping[str, Any]) -> Column:
    values: dict[str, Any] = {key: tuple(one) if isinstance(one, list) else one for key, one in content.items()}
    if content["type"] == "image":
        values.setdefault("picture", LOSSLESS if content["encoding"] == "png" else PHOTO)
    return Column(**values)
