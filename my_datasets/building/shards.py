"""Shards with TFDS's names and cuts are put together from parts, in constant memory and without TensorFlow.

Where a part is a whole shard already, which is the usual case, it is renamed.
"""

import itertools
import operator
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from my_datasets import files
from my_datasets.building.parts import Part
from my_datasets.files import Location
from my_datasets.stored import formats, framing

_BLOCK = 8 << 20


class Stretch(NamedTuple):
    """These are records that follow one another in a part."""

    file: Location
    start: int
    size: int


class ShardTask(NamedTuple):
    stretches: Sequence[Stretch]
    target: Location
    file_format: str


class ShardFile(NamedTuple):
    name: str
    size: int
    sha256: str | None  # Only for the formats with no checksum in each record.


def stretches_of(parts: Sequence[Part], sizes: np.ndarray, shards: Iterable[np.ndarray]) -> Iterator[list[Stretch]]:
    """Yields where each shard's records lie. `sizes` and the numbers in `shards` go by the order of arrival."""
    first_records = np.cumsum([0, *(part.length for part in parts)])
    offsets = np.concatenate([[0], np.cumsum(sizes, dtype=np.int64)])
    for records in shards:
        part_of = np.searchsorted(first_records, records, side="right") - 1
        breaks = np.flatnonzero((np.diff(records) != 1) | (np.diff(part_of) != 0)) + 1
        begins = np.concatenate([[0], breaks])
        ends = np.concatenate([breaks, [len(records)]])

        paths = [parts[number].file for number in part_of[begins]]
        starts = offsets[records[begins]] - offsets[first_records[part_of[begins]]]
        lengths = offsets[records[ends - 1] + 1] - offsets[records[begins]]
        yield list(map(Stretch, paths, starts.tolist(), lengths.tolist()))


def _blocks(stretches: Iterable[Stretch]) -> Iterator[bytes]:
    for part, alike in itertools.groupby(stretches, operator.itemgetter(0)):
        with part.open("rb") as file:
            for _, start, size in alike:
                file.seek(start)
                step = 1 << 20 if isinstance(part, Path) else _BLOCK
                yield from (file.read(min(size - done, step)) for done in range(0, size, step))


def _payloads(stretches: Iterable[Stretch]) -> Iterator[bytes]:
    for part, alike in itertools.groupby(stretches, operator.itemgetter(0)):
        with part.open("rb") as file:
            for _, start, size in alike:
                file.seek(start)
                while file.tell() < start + size:
                    length = int.from_bytes(file.read(framing.HEADER_BYTES)[:8], "little")
                    yield file.read(length + 4)[:-4]


def write_shard(task: ShardTask) -> ShardFile:
    """Writes one shard, which appears whole or not at all, so it is safe to run twice and anywhere."""
    with files.writing(task.target) as draft:
        if task.file_format == "tfrecord":
            with draft.open("wb") as file:
                file.writelines(_blocks(task.stretches))
            return ShardFile(task.target.name, draft.stat().st_size, None)
        write = formats.write_parquet if task.file_format == "parquet" else formats.write_array_record
        write(draft, _payloads(task.stretches))
        return ShardFile(task.target.name, draft.stat().st_size, formats.file_hash(draft))


def write_shards_here(tasks: Iterable[ShardTask], parts: Sequence[Part]) -> Iterator[ShardFile]:
    """Uses up the parts, so that a build needs little more disk than its dataset."""
    unread = {part.file: files.size_of(part.file) for part in parts}
    for task in tasks:
        first, start, size = task.stretches[0]
        is_whole = start == 0 and size == files.size_of(first) and task.file_format == "tfrecord"
        if is_whole and isinstance(first, Path) and isinstance(task.target, Path):
            first.rename(task.target)
            with task.target.open("ab") as file:
                file.writelines(_blocks(task.stretches[1:]))
            yield ShardFile(task.target.name, task.target.stat().st_size, None)
        else:
            yield write_shard(task)
        for part, _, size in task.stretches:
            unread[part] -= size
            if not unread[part]:
                part.unlink(missing_ok=True)
