"""The shard writer: TFDS's order, names and cuts, in constant memory, and without TensorFlow.

Examples are appended to parts as they come, by this process or by workers. Each shard is then put together from runs
of those parts. Where a part is a whole shard already, which is the usual case, it is renamed.
"""

import itertools
import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from my_datasets import files
from my_datasets.building.checking import Checked
from my_datasets.files import Location
from my_datasets.stored import formats, framing

_BLOCK = 8 << 20


class Part(NamedTuple):
    file: Location
    length: int


class ShardTask(NamedTuple):
    runs: Sequence[tuple[Location, int, int]]  # Each with its start and size.
    target: Location
    file_format: str


class ShardFile(NamedTuple):
    name: str
    size: int
    sha256: str | None  # Only for the formats with no checksum in each record.


def write_part(
    checked: Iterable[Checked], path: Path, note: Callable[[Checked, int], None], most: int | None = None
) -> int:
    """Stops after `most` records, and returns how many it wrote. `note` is told each example and its record's size."""
    length = 0
    with path.open("wb", buffering=1 << 20) as file:
        for one in checked if most != 0 else ():
            note(one, 0 if one.payload is None else len(one.payload) + framing.OVERHEAD)
            if one.payload is not None:
                file.writelines(framing.frame(one.payload))
                length += 1
                if length == most:
                    break
    return length


def runs_of(
    parts: Sequence[Part], sizes: np.ndarray, shards: Iterable[np.ndarray]
) -> Iterator[list[tuple[Location, int, int]]]:
    """Where each shard's records lie. `sizes` and the numbers in `shards` go by the order of arrival."""
    firsts = np.cumsum([0, *(part.length for part in parts)])
    offsets = np.concatenate([[0], np.cumsum(sizes, dtype=np.int64)])
    for records in shards:
        part_of = np.searchsorted(firsts, records, side="right") - 1
        breaks = np.flatnonzero((np.diff(records) != 1) | (np.diff(part_of) != 0)) + 1
        begins, ends = np.concatenate([[0], breaks]), np.concatenate([breaks, [len(records)]])
        starts = offsets[records[begins]] - offsets[firsts[part_of[begins]]]
        lengths = offsets[records[ends - 1] + 1] - offsets[records[begins]]
        yield list(
            zip((parts[number].file for number in part_of[begins]), starts.tolist(), lengths.tolist(), strict=True)
        )


def _blocks(runs: Iterable[tuple[Location, int, int]]) -> Iterator[bytes]:
    for part, alike in itertools.groupby(runs, operator.itemgetter(0)):
        with part.open("rb") as file:
            for _, start, size in alike:
                file.seek(start)
                step = 1 << 20 if isinstance(part, Path) else _BLOCK
                yield from (file.read(min(size - done, step)) for done in range(0, size, step))


def _payloads(runs: Iterable[tuple[Location, int, int]]) -> Iterator[bytes]:
    for part, alike in itertools.groupby(runs, operator.itemgetter(0)):
        with part.open("rb") as file:
            for _, start, size in alike:
                file.seek(start)
                while file.tell() < start + size:
                    length = int.from_bytes(file.read(framing.HEADER_BYTES)[:8], "little")
                    yield file.read(length + 4)[:-4]


def write_shard(task: ShardTask) -> ShardFile:
    """Safe to run twice, and anywhere: it changes no part, and the shard appears whole or not at all."""
    with files.writing(task.target) as draft:
        if task.file_format == "tfrecord":
            with draft.open("wb") as file:
                file.writelines(_blocks(task.runs))
            return ShardFile(task.target.name, draft.stat().st_size, None)
        write = formats.write_parquet if task.file_format == "parquet" else formats.write_array_record
        write(draft, _payloads(task.runs))
        return ShardFile(task.target.name, draft.stat().st_size, formats.file_hash(draft))


def write_shards_here(tasks: Iterable[ShardTask], parts: Sequence[Part]) -> Iterator[ShardFile]:
    """Uses up the parts, so that a build needs little more disk than its dataset."""
    unread = {part.file: files.size_of(part.file) for part in parts}
    for task in tasks:
        first, start, size = task.runs[0]
        is_whole = start == 0 and size == files.size_of(first) and task.file_format == "tfrecord"
        if is_whole and isinstance(first, Path) and isinstance(task.target, Path):
            first.rename(task.target)
            with task.target.open("ab") as file:
                file.writelines(_blocks(task.runs[1:]))
            yield ShardFile(task.target.name, task.target.stat().st_size, None)
        else:
            yield write_shard(task)
        for part, _, size in task.runs:
            unread[part] -= size
            if not unread[part]:
                part.unlink(missing_ok=True)
