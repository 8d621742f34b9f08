"""A built dataset, as it lies in its folder."""

import contextlib
import functools
import hashlib
import itertools
import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from my_datasets import files
from my_datasets.example.columns import Column, Storage, SupervisedKeys
from my_datasets.example.remarks import Event
from my_datasets.example.verdicts import Outcome
from my_datasets.files import Json, Location, Remote
from my_datasets.parallel import chunked
from my_datasets.spec import FILE_FORMATS
from my_datasets.stored import features, formats, migration, serializing
from my_datasets.stored.record import (
    EXAMPLES_NAME,
    INDEX_NAME,
    INFO_NAME,
    MANIFEST_NAME,
    RECORD_NAME,
    REUSE_NAME,
    BuildRecord,
    column_from_json,
)


class Shard(NamedTuple):
    path: Location
    split: str
    length: int


def private_folder(path: Location, tag: str) -> Location:
    """Returns where a build in a bucket keeps its own copy of each file whose name is fixed."""
    return path / f".{tag}"


@dataclass(frozen=True)
class Stored:
    path: Location
    record: BuildRecord
    shard_folder: Location | None = None  # A build for a bucket has them there before the rest.

    @classmethod
    def at(cls, path: Location) -> "Stored | None":
        try:
            return cls(path, BuildRecord.parse((path / RECORD_NAME).read_bytes(), path / RECORD_NAME))
        except (FileNotFoundError, NotADirectoryError):
            return None

    @property
    def data_dir(self) -> Location:
        folder = self.path.parent.parent
        return folder.parent if self.record.config else folder

    @property
    def version(self) -> str:
        return self.path.name

    @property
    def reference(self) -> str:
        """Returns the name for a command, with the version where there are several."""
        has_siblings = len(built_versions(self.path.parent)) > 1
        return f"{self.record.reference}:{self.version}" if has_siblings else self.record.reference

    def file(self, name: str) -> Location:
        """Returns a file other than a shard."""
        is_tagged = isinstance(self.path, Remote) and self.record.tag
        return (private_folder(self.path, self.record.tag) if is_tagged else self.path) / name

    @functools.cached_property
    def info(self) -> Json:
        """Returns the content of dataset_info.json, which TFDS's own tools may have edited. Empty if it is missing."""
        with contextlib.suppress(FileNotFoundError, json.JSONDecodeError, UnicodeDecodeError):
            return dict(json.loads(self.file(INFO_NAME).read_bytes()))
        return {}

    @property
    def file_format(self) -> str:
        return str(self.info.get("fileFormat") or self.record.output["file_format"])

    @property
    def file_formats(self) -> list[str]:
        """Returns the file formats, with those that `tfds convert_format` has added."""
        return [self.file_format, *(one for one in self.info.get("alternativeFileFormats", ()) if one in FILE_FORMATS)]

    @property
    def is_converted_copy(self) -> bool:
        """`tfds convert_format` copies the JSON files to its output folder, and neither manifest nor class names."""
        return self.file_format != self.record.output["file_format"]

    @functools.cached_property
    def columns(self) -> dict[str, Column]:
        return self._typed(self.record.columns)

    @property
    def planned_columns(self) -> dict[str, Column]:
        """Returns the columns as the source gave them to a builder's own code."""
        return self._typed(self.record.planned_columns) if self.record.planned_columns else self.columns

    def _typed(self, columns: Mapping[str, Json]) -> dict[str, Column]:
        if self.record.format_version < 3:
            typed = migration.columns_of(columns, self.record, lambda name: self.file(name).read_bytes())
        else:
            typed = {key: column_from_json(column) for key, column in columns.items()}
        return migration.with_painted_sides(typed, self._first_records) if self.record.format_version < 4 else typed

    def _first_records(self) -> Iterator[tuple[str, bytes]]:
        for split, shard in {shard.split: shard for shard in reversed(self.shards())}.items():
            yield from ((split, payload) for payload in itertools.islice(self.payloads(shard), 1))

    def holds_metadata(self) -> bool:
        pictures = (values[key] for _, values in self.examples() for key in self.image_keys)
        return migration.holds_metadata(self.record, pictures)

    @property
    def supervised_keys(self) -> "SupervisedKeys | None":
        if self.record.format_version == 1:
            return features.supervised_keys(self.columns)
        return self.record.supervised_keys

    @property
    def contents(self) -> str:
        """Returns a digest that changes with the records and with what their values mean.

        Formats 1 and 2 have none of their records, so there it is of all that they were built from.
        """
        record = self.record
        known = [record.contents] if record.contents else [record.fingerprint, record.options, record.shard_lengths]
        return hashlib.sha256(json.dumps([*known, record.columns]).encode()).hexdigest()[:16]

    @property
    def image_keys(self) -> list[str]:
        return [key for key, column in self.columns.items() if column.is_top_level_image]

    def shards(self, file_format: str | None = None) -> list[Shard]:
        record = self.record
        file_format = file_format or self.file_format
        return [
            Shard(
                (self.shard_folder or self.path)
                / formats.shard_name(record.name, split, file_format, index, len(lengths), record.tag),
                split,
                length,
            )
            for split, lengths in record.shard_lengths.items()
            for index, length in enumerate(lengths)
        ]

    def description_names(self) -> list[str]:
        """Returns what the build wrote, other than the shards, the record and the cache."""
        shards = {shard.path.name for shard in self.shards(self.record.output["file_format"])}
        if self.record.files:
            return [name for name in self.record.files if name not in shards and name != REUSE_NAME]
        names = [INFO_NAME, "features.json", MANIFEST_NAME]
        if "label" in self.columns and self.columns["label"].storage is Storage.LABEL:
            names.append("label.labels.txt")
        return [*names, "LICENSE"] if self.record.about["license"] else names

    def own_names(self) -> set[str]:
        """Returns the files of the folder that are the dataset. Any other is the user's."""
        shards = {shard.path.name for one in self.file_formats for shard in self.shards(one)}
        return {*shards, *self.description_names(), RECORD_NAME, REUSE_NAME}

    def damage(self) -> str:
        """Returns what a look at the files' sizes finds wrong, if anything."""
        shards = [shard.path.name for shard in self.shards()]
        names = [*shards, INFO_NAME] if self.is_converted_copy else [*shards, *self.description_names()]
        expected = {} if self.is_converted_copy else self.record.files
        sizes = files.sizes_of(self.path, names)
        for name in names:
            if name not in sizes:
                return f"{name} is missing"
            # TFDS's tools and a builder's hook may write the others again.
            is_fixed = name in (*shards, MANIFEST_NAME, INDEX_NAME, EXAMPLES_NAME, "features.json") or name.endswith(
                ".labels.txt"
            )
            has_its_size = sizes[name] == expected[name] if name in expected else sizes[name] > 0
            if (is_fixed and not has_its_size) or (name == INFO_NAME and not self.info):
                return f"{name} is cut short or changed"
        if not self.is_converted_copy and sum(sizes[name] for name in shards) != self.record.dataset_bytes:
            return "a shard is cut short or changed"
        return ""

    def manifest(self, outcome: str | None = None) -> Iterator[Json]:
        if self.is_converted_copy:
            return
        word = (outcome or "").encode()
        with self.file(MANIFEST_NAME).open("rb") as lines:
            for line in lines:
                if word not in line:  # Far quicker than parsing it.
                    continue
                row = json.loads(line)
                if outcome in (None, row["outcome"]):
                    yield migration.with_events(row) if self.record.format_version < 3 else row

    def ignored_for(self, event: Event) -> Iterator[Json]:
        return (row for row in self.manifest(Outcome.IGNORED) if event.name.lower() in row.get("events", ()))

    def payloads(self, shard: Shard) -> Iterator[bytes]:
        return formats.payloads(shard.path, self.file_format)

    def examples(self) -> Iterator[tuple[str, Json]]:
        """Yields each example with its split, as plain values. Pictures stay encoded."""
        texts = [key for key, column in self.columns.items() if column.storage is Storage.TEXT]
        parse = serializing.ColumnParser(self.columns, self.columns)
        for shard in self.shards():
            for payloads in chunked(self.payloads(shard), len, most=256, most_bytes=1 << 20):
                columns = parse(payloads)
                columns |= {key: list(map(decoded_text, columns[key])) for key in texts}
                for row in range(len(payloads)):
                    yield shard.split, {key: values[row] for key, values in columns.items()}


def decoded_text(value: object) -> object:
    if isinstance(value, list):
        return list(map(decoded_text, value))
    return value.decode(errors="replace") if isinstance(value, bytes) else value


def built_versions(folder: Location) -> list[Location]:
    """Returns the version folders that we built of one dataset or config, oldest first."""
    found = [path for path in children(folder) if re.fullmatch(r"\d+\.\d+\.\d+", path.name)]
    ours = [path for path in found if (path / RECORD_NAME).exists()]
    return sorted(ours, key=_version_order)


def _version_order(path: Location) -> list[int]:
    return [int(number) for number in path.name.split(".")]


def higher_versions(path: Location) -> list[Location]:
    return [other for other in built_versions(path.parent) if _version_order(other) > _version_order(path)]


def predecessor_of(path: Location) -> Stored | None:
    """Returns the version that a new one follows: the next below it, or else the lowest."""
    versions = built_versions(path.parent)
    lower = [other for other in versions if _version_order(other) < _version_order(path)]
    return Stored.at(lower[-1] if lower else versions[0]) if versions else None


def builds_of(folder: Location) -> list[Location]:
    """Returns the version folders that we built of one dataset, those of its configs last."""
    configs = [path for path in children(folder) if not re.match(r"\.|\d+\.\d+\.\d+$", path.name)]
    return [path for one in [folder, *configs] for path in built_versions(one)]


def children(folder: Location) -> list[Location]:
    try:
        return sorted(folder.iterdir(), key=str)
    except (FileNotFoundError, NotADirectoryError, PermissionError):
        return []
