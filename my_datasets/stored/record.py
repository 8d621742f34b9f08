"""my_datasets.json says what a dataset is, and what it was built from."""

import dataclasses
import json
import os
from dataclasses import dataclass, field

from my_datasets.errors import DataError
from my_datasets.example.box_formats import STOCK_FORMAT
from my_datasets.example.columns import (
    COLUMNS,
    Category,
    Column,
    Columns,
    FieldType,
    Parent,
    Role,
    Storage,
    SupervisedKeys,
    without_mask_values,
)
from my_datasets.files import Json, Location, with_texts, without_home
from my_datasets.options import with_paths
from my_datasets.spec import Merged, Source

FORMAT_VERSION = 5
RECORD_NAME, MANIFEST_NAME, INFO_NAME = "my_datasets.json", "manifest.jsonl", "dataset_info.json"
INDEX_NAME, REUSE_NAME, EXAMPLES_NAME = "record_sizes.bin", "reuse.jsonl", "examples.tsv"
LOCK_NAME, STAGING, RETIRED = ".my_datasets.lock", ".building-", ".replaced-"  # Beside a dataset's versions.
TAG = r"b([0-9]{10})x[0-9a-f]{12}"  # Of a build in a bucket, with the time at which it began.
OWN_KIND = "custom"  # Of a dataset whose builder has no source that we list.
_OF_OPTIONS = ("options", "overrides", "defined_options", "reading")
_SOURCE_KEYS = {"source", "a", "b"}
_UNSTATED = {"dtype": "uint8", "box_format": STOCK_FORMAT}
_STORED_KEYS = {"reference_image": "lies_on"}


@dataclass(frozen=True)
class BuildRecord:
    name: str
    kind: str
    stated_kind: str | None
    sources: list[str]
    is_sample: bool
    options: Json
    output: Json
    about: dict[str, str]
    definition: str  # A digest of the registry entry or builder class that the build was asked of.
    fingerprint: list[str]
    downloads: dict[str, str]
    columns: dict[str, Json]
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
    planned_columns: dict[str, Json] | None = None  # As the source gave them to that code.
    overrides: Json | None = None  # The options that were given on top of the definition's.
    portable_fingerprint: list[str] = field(default_factory=list)  # Of names and sizes, which a copy keeps.
    files: dict[str, int] = field(default_factory=dict)  # All else that the build wrote, with sizes.
    tag: str = ""  # In the names of the shards, where the dataset was built into a bucket.
    pairing: str = ""
    class_counts: dict[str, dict[str, int]] = field(default_factory=dict)
    supervised_keys: "SupervisedKeys | None" = None
    contents: str = ""  # From format 3: a digest of the records.
    # Format 4 adds these.
    found: list[str] = field(default_factory=list)  # What was recognised with no option.
    defined_options: Json | None = None  # Those of the definition itself.
    code_digest: str = ""
    is_merged: bool = False  # Its sources are not its two sides.
    is_shared: bool = False  # It was exported for someone else, and says nothing of its source.
    # Format 5 adds these.
    reading: Json = field(default_factory=dict)  # The arguments that were given, with all that was found.
    id: str = ""
    # Only format 2 has this: its columns of positions, in "pixels" or "fractions".
    marks: dict[str, str] = field(default_factory=dict)

    @classmethod
    def parse(cls, data: bytes, file: Location) -> "BuildRecord":
        try:
            content = json.loads(data)
            if content["format_version"] <= FORMAT_VERSION:
                content["sources"] = list(map(os.path.expanduser, content["sources"]))
                for key in filter(content.get, _OF_OPTIONS):
                    content[key] |= with_paths(content[key], os.path.expanduser)
                for key in _SOURCE_KEYS & content.get("reading", {}).keys():
                    content["reading"][key] = with_texts(content["reading"][key], os.path.expanduser)
                return cls(**content)
        except (ValueError, TypeError, KeyError) as error:
            raise DataError(f"{file} is damaged ({error}). Move {file.parent} away and build again.") from error
        raise DataError(
            f"{file.parent} has format version {content['format_version']}, from a later release. Upgrade my_datasets."
        )

    def as_bytes(self) -> bytes:
        content = dataclasses.asdict(self)
        del content["marks"]
        content |= {key: with_texts(content[key], without_home) for key in ("sources", "notes", "found", "pairing")}
        for key in filter(content.get, _OF_OPTIONS):
            content[key] |= with_paths(content[key], without_home)
        for key in _SOURCE_KEYS & content["reading"].keys():
            content["reading"][key] = with_texts(content["reading"][key], without_home)
        return (json.dumps(content, indent=1) + "\n").encode()

    @property
    def splits(self) -> dict[str, int]:
        return {split: sum(lengths) for split, lengths in self.shard_lengths.items()}

    @property
    def given_sources(self) -> tuple[Source, ...]:
        return Merged(self.sources) if self.is_merged else tuple(self.sources)

    @property
    def reference(self) -> str:
        return f"{self.name}/{self.config}" if self.config else self.name


def columns_as_json(columns: Columns) -> dict[str, Json]:
    """Leaves out the attributes that are empty, and the usual dtype and box format."""
    described = {}
    for key, column in columns.items():
        attributes = vars(without_mask_values(column))
        stated = {name: value for name, value in attributes.items() if value and value != _UNSTATED.get(name)}
        described[key] = {"type": column.type} | {_STORED_KEYS.get(name, name): value for name, value in stated.items()}
    return described


def column_from_json(content: Json) -> Column:
    kind = COLUMNS[FieldType(content["type"])]
    values: Json = {name: tuple(value) if isinstance(value, list) else value for name, value in content.items()}
    values |= {name: values[key] for name, key in _STORED_KEYS.items() if key in values}
    values["storage"] = Storage(content["storage"])
    values["role"] = Role(content.get("role", ""))
    values["parents"] = tuple(Parent(*parent) for parent in content.get("parents", ()))
    values["categories"] = tuple(Category(*category) for category in content.get("categories", ()))
    return kind(**{one.name: values[one.name] for one in dataclasses.fields(kind) if one.name in values})
