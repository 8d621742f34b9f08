"""The shard writer: TFDS's order, names and cuts, in constant memory, and without TensorFlow.

Examples are appended to part files as they come. When they come in TFDS's order and the parts were cut in the right
places, which is the usual case, each part is renamed to a shard and no byte is written twice.
"""

import hashlib
import itertools
import math
import os
from array import array
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from my_datasets.building.settings import Output
from my_datasets.building.stored import shard_name
from my_datasets.errors import DataError
from my_datasets.records import framing

Key = str | int


class Written(NamedTuple):
    shard_lengths: list[int]
    payload_bytes: int
    keys: Sequence[Key]  # In stored order.
    record_sizes: Sequence[int] = ()  # Likewise, where records can be found by their offsets.


def order_key(split: str, key: Key) -> bytes:
    """TFDS shuffles by sorting on this hash."""
    return hashlib.md5(f"{split}{key}".replace("\\", "/").encode(), usedforsecurity=False).digest()


def shard_ends(sizes: Sequence[int] | np.ndarray, output: Output) -> list[int]:
    """After how many records of these sizes each shard ends."""
    records, offsets = len(sizes), np.concatenate([[0], np.cumsum(sizes)])

    def ends(count: int) -> list[int]:
        return [round(records * shard / count) for shard in range(1, count + 1)]

    if output.num_shards:
        return ends(min(output.num_shards, records))
    total = int(offsets[-1])
    most = min(total // output.min_shard_size, records, 1024)
    count = max(1 << max(most, 1).bit_length() - 1, min(math.ceil(total / output.max_shard_size), records))
    while count < records and np.diff(offsets[[0, *ends(count)]]).max() > output.max_shard_size:
        count = min(count + 1 + count // 20, records)
    return ends(count)


def write_split(
    folder: Path,
    name: str,
    split: str,
    examples: Iterable[tuple[Key, bytes]],
    output: Output,
    expected_sizes: Sequence[int] = (),
) -> Written:
    """Writes serialized examples as shards. `expected_sizes`, of their records, only helps to place the cuts."""
    keys: list[Key] = []
    sizes = array("q")
    parts: list[tuple[Path, int]] = []  # Each with the index of its first record.
    stream = iter(examples)
    expected_ends = shard_ends(expected_sizes, output) if len(expected_sizes) else []
    for end in [*expected_ends[:-1], None]:
        parts.append((folder / f"{split}.part{len(parts)}", len(keys)))
        with parts[-1][0].open("wb", buffering=1 << 20) as file:
            for key, payload in itertools.islice(stream, None if end is None else end - len(keys)):
                file.writelines(framing.frame(payload))
                keys.append(key)
                sizes.append(len(payload) + framing.OVERHEAD)
    order = _stored_order(split, keys)
    stored_sizes = np.array(sizes, np.int64)[order]
    ends = shard_ends(stored_sizes, output) if keys else []
    spool = _Spool(parts, np.array(sizes, np.int64))
    for index, (start, end) in enumerate(itertools.pairwise([0, *ends])):
        spool.write_shard(
            order[start:end], folder / shard_name(name, split, str(output.file_format), index, len(ends)), output
        )
    for part, _ in parts:
        part.unlink(missing_ok=True)
    return Written(
        np.diff([0, *ends]).tolist(),
        sum(sizes) - framing.OVERHEAD * len(keys),
        [keys[index] for index in order],
        stored_sizes.tolist() if output.file_format == "tfrecord" else (),
    )


def _stored_order(split: str, keys: Sequence[Key]) -> np.ndarray:
    hashes = np.fromiter((order_key(split, key) for key in keys), "S16", len(keys))
    order = np.argsort(hashes, kind="stable")
    for index in np.flatnonzero(hashes[order][1:] == hashes[order][:-1])[:1]:
        first, second = keys[order[index]], keys[order[index + 1]]
        raise DataError(f"Two examples of {split} share a key: {first!r} and {second!r}. Rename one of them.")
    return order


class _Spool:
    """The part files, whose records are found by the index of their arrival."""

    def __init__(self, parts: list[tuple[Path, int]], sizes: np.ndarray) -> None:
        self._paths = [path for path, _ in parts]
        firsts = np.array([first for _, first in parts])
        offsets = np.concatenate([[0], np.cumsum(sizes)])
        self._part: Any = np.searchsorted(firsts, np.arange(len(sizes)), side="right") - 1
        self._start = offsets[:-1] - offsets[firsts][self._part]
        self._sizes = sizes
        self._unread = np.bincount(self._part, weights=sizes, minlength=len(parts))

    def write_shard(self, records: np.ndarray, path: Path, output: Output) -> None:
        if output.file_format != "tfrecord":
            from my_datasets.building import tfds_compat

            runs = ((self._part[record], self._start[record], self._sizes[record]) for record in records)
            payloads = (b"".join(self._read(*run))[framing.HEADER_BYTES : -4] for run in runs)
            tfds_compat.write_shard(path, str(output.file_format), payloads)
            return
        breaks = np.flatnonzero((np.diff(records) != 1) | (np.diff(self._part[records]) != 0)) + 1
        whole = [(self._part[run[0]], self._start[run[0]], self._sizes[run].sum()) for run in np.split(records, breaks)]
        part, start, size = whole[0]
        if start == 0 and size == self._paths[part].stat().st_size:
            os.rename(self._paths[part], path)
            whole = whole[1:]
        with path.open("ab") as shard:
            for run in whole:
                shard.writelines(self._read(*run))

    def _read(self, part: int, start: int, size: int) -> Iterator[bytes]:
        with self._paths[part].open("rb", buffering=0) as file:
            file.seek(start)
            for done in range(0, size, 1 << 20):
                yield file.read(min(size - done, 1 << 20))
        self._unread[part] -= size
        if not self._unread[part]:  # Freed at once, so that a recut needs little more disk than the dataset.
            self._paths[part].unlink()
