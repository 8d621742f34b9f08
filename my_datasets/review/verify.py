"""The proof that a built dataset is intact."""

import functools
import json
from collections.abc import Iterator
from typing import NamedTuple, cast

import numpy as np

from my_datasets.building import guards, in_bucket
from my_datasets.errors import DataError, StorageError, warn
from my_datasets.example.columns import FILENAME, Column, Storage
from my_datasets.example.example import Example
from my_datasets.example.fields import Plain, field_of
from my_datasets.files import Remote
from my_datasets.history import lock
from my_datasets.history.snapshot import snapshot_of
from my_datasets.parallel import ordered_map, with_progress
from my_datasets.photos import decode, formats, jpeg, png
from my_datasets.photos.limits import BadPhoto, blaming_the_photo
from my_datasets.spec import Spec
from my_datasets.stored import framing, protos, serializing
from my_datasets.stored.dataset import Shard, Stored
from my_datasets.stored.formats import file_hash
from my_datasets.stored.record import INDEX_NAME, INFO_NAME, MANIFEST_NAME
from my_datasets.stored.versions import version_meant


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


def differences_from_lock(stored: Stored, spec: Spec) -> list[str]:
    """A lock is about the version that the bare name means."""
    locked = lock.read(spec.lock)
    if locked is None or version_meant(spec, None, stored.data_dir) != stored.version:
        return []
    return guards.differences_from_lock(locked, snapshot_of(stored))


def _check_descriptions(stored: Stored) -> Iterator[Problem]:
    def shard_lengths(text: str) -> dict[str, list[int]]:
        return {split["name"]: list(map(int, split["shardLengths"])) for split in json.loads(text)["splits"]}

    columns = stored.columns
    record = stored.record
    top_level = {column.path(key)[0] for key, column in columns.items()}
    checks = {
        INFO_NAME: lambda text: shard_lengths(text) == record.shard_lengths,
        "features.json": lambda text: json.loads(text)["featuresDict"]["features"].keys() == top_level,
        MANIFEST_NAME: lambda text: (
            sum(bool(json.loads(line)) for line in text.splitlines()) == sum(record.outcomes.values())
        ),
    }
    is_a_sequence = any(parent.name == "" for column in columns.values() for parent in column.parents)
    if is_a_sequence:
        del checks["features.json"]
    if "label.labels.txt" in stored.description_names():
        checks["label.labels.txt"] = lambda text: tuple(filter(None, text.split("\n"))) == columns["label"].names
    is_for_tfds = not (isinstance(stored.path, Remote) and record.tag) or in_bucket.is_copied_for_tfds(stored)
    if not is_for_tfds:
        warn(f"A build of {stored.path} stopped before stock TFDS could load it. Build it again to finish that.")
    if INDEX_NAME in record.files and not stored.is_converted_copy:
        yield from _check_index(stored)
    for name, agrees in checks.items():
        if stored.is_converted_copy and not name.endswith(".json"):
            continue
        try:
            if not agrees((stored.path / name if is_for_tfds else stored.file(name)).read_bytes().decode()):
                yield Problem(name, None, "it does not agree with what was built")
        except StorageError:
            raise
        except (OSError, ValueError, KeyError, TypeError) as error:
            yield Problem(name, None, f"it is missing or damaged ({error})")


def _check_index(stored: Stored) -> Iterator[Problem]:
    file = stored.file(INDEX_NAME)
    index = file.read_bytes() if file.exists() else b""
    is_whole = len(index) == 4 * sum(stored.record.splits.values())
    if not is_whole or np.frombuffer(index, "<u4").sum() != stored.record.dataset_bytes:
        yield Problem(INDEX_NAME, None, "it is missing or damaged")


def _records(stored: Stored, shard: Shard, problems: list[Problem]) -> Iterator[tuple[int, bytes]]:
    name = shard.path.name
    count = 0
    known = len(problems)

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
    except StorageError:
        raise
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
    features = protos.parse(payload)
    values = {}
    for key, column in columns.items():
        try:
            values[key] = serializing.value_in(features, key, column)
        except (KeyError, IndexError, ValueError):
            return Problem(shard.path.name, number, f"it has no feature '{key}'")

    fields = {key: field_of(column, values[key]) for key, column in columns.items() if column.storage is Storage.IMAGE}
    for (key, _), picture in Example("", fields).pictures().items():
        if cause := _why_unreadable(cast(bytes, picture.content), columns[key]):
            name = features[FILENAME].values[0].decode(errors="replace") if FILENAME in features else "the example"
            return Problem(shard.path.name, number, f"'{key}' of {name} does not decode: {cause}")
    for key, column in columns.items():
        for data in values[key] if column.storage is Storage.BITMAP else ():
            if cause := _why_unreadable(data, column):
                return Problem(shard.path.name, number, f"a mask of '{key}' does not decode: {cause}")
    for key, field in fields.items():
        if isinstance(field, Plain):
            return Problem(shard.path.name, number, f"'{key}' is empty")
    return None


def _why_unreadable(data: bytes, column: Column) -> str | None:
    try:
        with blaming_the_photo():
            name = formats.identify(data).name
            header = decode.header(data)
            if name == "JPEG":
                frame = jpeg.read_header(data)
                if frame.coding != "huffman" or frame.components == 4:
                    return "it is not an ordinary JPEG"
                jpeg.decode_strictly(data, frame, "GRAY", 8)
            elif name != "PNG" or not png.is_sound(data):
                return "it is not a whole and sound PNG"
            else:
                decode.load(data)
    except (BadPhoto, jpeg.OddSampling) as error:
        return str(error) or type(error).__name__
    size = header.height, header.width
    fits = all(wanted in (None, side) for wanted, side in zip(column.shape, size, strict=False))
    return None if fits else f"it is {size}, not {column.shape[:2]}"
