"""Any record of a dataset by its number."""

import bisect
import contextlib
import itertools
import os
import tempfile
import weakref
from pathlib import Path

import numpy as np

from my_datasets import files
from my_datasets.errors import DataError
from my_datasets.files import Json, Location, Remote
from my_datasets.stored import framing
from my_datasets.stored.dataset import Shard, Stored
from my_datasets.stored.record import INDEX_NAME

_MOST_KEPT_OPEN = 128
_BYTES_AT_ONCE = 2 << 20


def _identity(status: os.stat_result) -> tuple[int, int]:
    return status.st_size, status.st_mtime_ns


def _close(descriptors: dict[int, int]) -> None:
    for descriptor in descriptors.values():
        os.close(descriptor)


def _remove(folder: str, owner: int) -> None:
    if os.getpid() == owner:  # A forked worker must leave it to its parent.
        files.remove_tree(Path(folder))


def rebuilt(stored: Stored) -> str:
    return (
        f"{stored.path} was rebuilt or removed while this reader was open, and its label numbers may have changed. "
        "Make the reader again."
    )


class RecordReader:
    """The records are numbered through all splits, in their order. It pickles, survives a fork, and is safe on threads.

    It goes on with the shards that it has open when the dataset is rebuilt, and stops where it cannot.
    """

    def __init__(self, stored: Stored) -> None:
        self.stored = stored
        self.shards = stored.shards("tfrecord") if "tfrecord" in stored.file_formats else self._as_tfrecords()
        self.firsts = [0, *itertools.accumulate(shard.length for shard in self.shards)]
        self._first_rows = np.array(self.firsts)
        try:
            local = [shard.path for shard in self.shards if isinstance(shard.path, Path)]
            self._identities = [_identity(path.stat()) for path in local]
            self._open()
            self._starts = np.concatenate([[0], np.cumsum(self._sizes(), dtype=np.int64)])
        except FileNotFoundError as error:
            raise self._failure(f"{error.filename or error} is missing") from error
        if self._is_rebuilt():
            raise DataError(rebuilt(stored))

    def _as_tfrecords(self) -> list[Shard]:
        """The other formats have no cheap random access that survives a fork, so they are copied once."""
        folder = tempfile.mkdtemp(prefix="my_datasets-")
        copies = []
        weakref.finalize(self, _remove, folder, os.getpid())
        for shard in self.stored.shards():
            copies.append(shard._replace(path=(path := Path(folder, shard.path.name))))
            with path.open("wb") as file:
                file.writelines(part for one in self.stored.payloads(shard) for part in framing.frame(one))
        return copies

    def _open(self) -> None:
        self._descriptors: dict[int, int] = {}
        weakref.finalize(self, _close, self._descriptors)
        if hasattr(os, "pread") and len(self._identities) <= _MOST_KEPT_OPEN:
            for number, identity in enumerate(self._identities):
                with contextlib.suppress(OSError), open(str(self.shards[number].path), "rb", buffering=0) as file:
                    if _identity(os.fstat(file.fileno())) == identity:
                        self._descriptors[number] = os.dup(file.fileno())

    def __getstate__(self) -> Json:
        return {key: value for key, value in vars(self).items() if key != "_descriptors"}

    def __setstate__(self, state: Json) -> None:
        vars(self).update(state)
        self._open()

    def _sizes(self) -> np.ndarray:
        """Reads the sizes from the index, or where there is none, as in format 1, from the records' own headers."""
        with contextlib.suppress(FileNotFoundError):
            index = self.stored.file(INDEX_NAME).read_bytes()
            if len(index) == 4 * len(self):
                return np.frombuffer(index, "<u4")
        sizes = []
        for shard in self.shards:
            with shard.path.open("rb") as file:
                sizes.append(np.fromiter(framing.record_sizes(file), np.uint32))
            if len(sizes[-1]) != shard.length:
                raise self._failure(f"{shard.path} holds {len(sizes[-1]):,} sound records, not {shard.length:,}")
        return np.concatenate(sizes)

    def _is_rebuilt(self) -> bool:
        now = Stored.at(self.stored.path)
        return now is None or now.record != self.stored.record

    def _failure(self, cause: str) -> DataError:
        if self._is_rebuilt():
            return DataError(rebuilt(self.stored))
        name = self.stored.reference
        return DataError(f"{cause}. Copy the dataset again, or run `my-datasets verify {name}` and rebuild it.")

    def __len__(self) -> int:
        return self.firsts[-1]

    def rows(self, split: str) -> range:
        numbers = [number for number, shard in enumerate(self.shards) if shard.split == split]
        return range(self.firsts[numbers[0]], self.firsts[numbers[-1] + 1])

    def total_bytes(self, rows: np.ndarray) -> int:
        return int((self._starts[rows + 1] - self._starts[rows]).sum())

    def most_at_once(self, rows: np.ndarray) -> int:
        """Returns how many of these records to hold in memory together."""
        return max(_BYTES_AT_ONCE * len(rows) // max(self.total_bytes(rows), 1), 1)

    def several(self, rows: np.ndarray) -> list[bytes]:
        """Returns serialized examples, with both checksums of each checked."""
        numbers = self._first_rows.searchsorted(rows, "right") - 1
        starts = self._starts[rows]
        offsets = starts - self._starts[self._first_rows[numbers]]
        sizes = self._starts[rows + 1] - starts
        places = list(zip(numbers.tolist(), offsets.tolist(), sizes.tolist(), strict=True))
        payloads, damaged = framing.unframe_all(list(itertools.starmap(self._read, places)))
        if damaged is not None:
            number, offset, _ = places[damaged]
            where = f"{self.shards[number].path}: record {rows[damaged] - self.firsts[number]} at byte {offset}"
            raise self._failure(f"{where} is damaged: its checksum is wrong")
        return payloads

    def framed(self, row: int) -> bytes | None:
        """Returns a record as it lies in its shard, if it is sound."""
        number = bisect.bisect(self.firsts, row) - 1
        start = int(self._starts[row])
        record = self._read(number, start - int(self._starts[self.firsts[number]]), int(self._starts[row + 1]) - start)
        return record if framing.unframe_all([record])[1] is None else None

    def __getitem__(self, row: int) -> bytes:
        return self.several(np.array([row]))[0]

    def _read(self, number: int, offset: int, size: int) -> bytes:
        if number in self._descriptors:
            return os.pread(self._descriptors[number], size, offset)
        path: Location = self.shards[number].path
        try:
            if isinstance(path, Remote):  # A rebuild gives its shards new names.
                return path.read_range(offset, size)
            with path.open("rb") as file:
                if _identity(os.fstat(file.fileno())) != self._identities[number]:
                    raise DataError(rebuilt(self.stored))
                file.seek(offset)
                return file.read(size)
        except FileNotFoundError as error:
            raise self._failure(f"{path} is missing") from error
