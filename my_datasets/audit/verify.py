"""Proving a built dataset intact."""

import functools
import json
from collections.abc import Iterator
from typing import NamedTuple

from my_datasets.building.parallel import ordered_map
from my_datasets.building.stored import INFO_NAME, MANIFEST_NAME, Shard, Stored, file_hash
from my_datasets.errors import DataError
from my_datasets.photos import formats, jpeg
from my_datasets.progress import with_progress
from my_datasets.records import example, framing
from my_datasets.spec import FILENAME, Column


class Problem(NamedTuple):
    file: str
    record: int | None
    cause: str

    def __str__(self) -> str:
        return f"{self.file}{'' if self.record is None else f', record {self.record}'}: {self.cause}"


def verify(stored: Stored) -> list[Problem]:
    problems = list(_check_descriptions(stored))
    records = ((shard, *record) for shard in stored.shards() for record in _records(stored, shard, problems))
    checked = ordered_map(functools.partial(_check_example, stored.columns), records, lambda record: len(record[2]))
    for problem in with_progress(checked, "verify", sum(stored.record.splits.values())):
        if problem:
            problems.append(problem)
    return sorted(problems, key=lambda problem: (problem.file, problem.record or 0))


def _check_descriptions(stored: Stored) -> Iterator[Problem]:
    def shard_lengths(text: str) -> dict[str, list[int]]:
        return {split["name"]: list(map(int, split["shardLengths"])) for split in json.loads(text)["splits"]}

    columns, record = stored.columns, stored.record
    checks = {
        INFO_NAME: lambda text: shard_lengths(text) == record.shard_lengths,
        "features.json": lambda text: json.loads(text)["featuresDict"]["features"].keys() == columns.keys(),
        MANIFEST_NAME: lambda text: (
            sum(bool(json.loads(line)) for line in text.splitlines()) == sum(record.outcomes.values())
        ),
    }
    if "label" in columns and columns["label"].type == "label":
        checks["label.labels.txt"] = lambda text: tuple(filter(None, text.split("\n"))) == columns["label"].names
    for name, agrees in checks.items():
        try:
            if not agrees((stored.path / name).read_text("utf-8")):
                yield Problem(name, None, "it does not agree with what was built")
        except (OSError, ValueError, KeyError, TypeError) as error:
            yield Problem(name, None, f"it is missing or damaged ({error})")


def _records(stored: Stored, shard: Shard, problems: list[Problem]) -> Iterator[tuple[int, bytes]]:
    name, count, known = shard.path.name, 0, len(problems)

    def note(damage: framing.Damage) -> None:
        problems.append(Problem(name, damage.record, f"{damage.cause} (at byte {damage.offset})"))

    if not shard.path.exists():
        problems.append(Problem(name, None, f"the shard is missing, with its {shard.length:,} records"))
        return
    if stored.file_format == "tfrecord":
        numbered = ((record.number, record.payload) for record in framing.read(shard.path, note))
    else:
        numbered = (record for record in enumerate(stored.payloads(shard)))
    try:
        for record in numbered:
            count += 1
            yield record
    except DataError as error:
        problems.append(Problem(name, count, str(error)))
    if len(problems) == known and count != shard.length:
        cause = "truncated" if count < shard.length else "too long"
        problems.append(
            Problem(name, min(count, shard.length), f"{cause}: it holds {count:,} records, not {shard.length:,}")
        )
    elif name in stored.record.shard_hashes and file_hash(shard.path) != stored.record.shard_hashes[name]:
        problems.append(Problem(name, None, "its SHA-256 is not the one that was built"))


def _check_example(columns: dict[str, Column], record: tuple[Shard, int, bytes]) -> Problem | None:
    shard, number, payload = record
    features = example.parse(payload)
    for key, column in columns.items():
        if key not in features or not (column.is_list or len(features[key].values) == 1):
            return Problem(shard.path.name, number, f"it has no feature '{key}'")
    for key, column in columns.items():
        if column.type == "image" and (cause := _why_unreadable(features[key].values[0], column)):
            name = features[FILENAME].values[0].decode(errors="replace")
            return Problem(shard.path.name, number, f"'{key}' of {name} does not decode: {cause}")
    return None


def _why_unreadable(data: bytes, column: Column) -> str | None:
    try:
        if column.encoding == "jpeg":
            header = jpeg.read_header(data)
            if header.coding != "huffman" or header.components == 4:
                return "it is not an ordinary JPEG"
            jpeg.decode_strictly(data, header, "GRAY", 8)
            size = header.height, header.width
        else:
            formats.open_picture(data).verify()
            picture = formats.open_picture(data)
            picture.load()
            size = picture.height, picture.width
    except Exception as error:  # Decoders meet damage with nearly every type of exception.
        return str(error) or type(error).__name__
    return None if column.shape[0] is None or size == column.shape[:2] else f"it is {size}, not {column.shape[:2]}"
