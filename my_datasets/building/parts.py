"""Each example becomes a record. Records are appended to parts, from which the shards are put together."""

from array import array
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, cast

from my_datasets import files
from my_datasets.building.check import check, is_skipped
from my_datasets.example.columns import counted_key
from my_datasets.example.example import Example, Key
from my_datasets.example.fields import value_of
from my_datasets.example.verdicts import Verdict
from my_datasets.files import Location
from my_datasets.photos.schema import Schema
from my_datasets.stored import framing
from my_datasets.stored.manifest import Verdicts
from my_datasets.stored.serializing import Encoder, serializer

_WRITE_BACK_BYTES = 4 << 20

Counted = int | tuple[int, ...] | None  # The class or the classes of an example.


class Recorded(NamedTuple):
    """This is an example on its way to a shard."""

    framed: bytes  # Empty if it is skipped.
    verdicts: Sequence[Verdict]
    label: Counted = None
    key: Key | None = None
    entry: str = ""  # Its line in the list of examples, if it comes from a plan...
    learnt: str = ""  # ...and what the next build needs to take it over.
    is_reused: bool = False
    checksum: bytes = b""  # The record's own, which outlasts `framed` on the way back from a worker.


class Recorder:
    def __init__(self, schema: Schema, encoders: Mapping[str, Encoder] | None = None) -> None:
        self.schema = schema
        self._serialize = serializer(schema.columns, encoders or {})
        self._counted_key = counted_key(schema.columns)

    def record(self, example: Example, split: str) -> Recorded:
        return self.record_checked(check(example, self.schema, split))

    def record_checked(self, checked: Example) -> Recorded:
        if is_skipped(checked):
            return Recorded(b"", checked.verdicts)
        framed = b"".join(framing.frame(self._serialize(checked)))
        label = value_of(checked.fields[self._counted_key]) if self._counted_key else None
        counted = tuple(label) if isinstance(label, list) else cast(Counted, label)
        return Recorded(framed, checked.verdicts, counted, checked.key, checksum=framed[-4:])


class Part(NamedTuple):
    file: Location
    length: int


class Receipt(NamedTuple):
    """This is a record without its bytes."""

    recorded: Recorded
    size: int


def write_part(
    records: Iterable[Recorded], path: Path, note: Callable[[Recorded, int], None], most: int | None = None
) -> int:
    """Stops after `most` records, and returns how many it wrote. `note` is told each example and its record's size."""
    length = 0
    written = handed_over = 0
    with path.open("wb", buffering=1 << 20) as file:
        if most == 0:
            return 0
        for recorded in records:
            size = file.write(recorded.framed)
            note(recorded, size)
            written += size
            if written - handed_over > _WRITE_BACK_BYTES:
                files.start_write_back(file.fileno(), handed_over, written - handed_over)
                handed_over = written
            if size:
                length += 1
                if length == most:
                    break
    return length


class SplitParts:
    """These are one split's records, in the order in which they came."""

    def __init__(self, split: str, scratch: Path, verdicts: Verdicts) -> None:
        self.split = split
        self._scratch, self._verdicts = scratch, verdicts
        self.parts: list[Part] = []
        self.seen = 0  # With the examples that were skipped.
        self.reused = 0
        self.sizes = array("I")
        self.checksums = bytearray()
        self.labels: list[Counted] = []
        self.entries: list[str] = []
        self.learnt: list[str] = []
        self.keys: list[Key] = []  # Empty where the records came in stored order.

    def note(self, recorded: Recorded, size: int) -> None:
        self._verdicts.add(recorded.verdicts)
        self.seen += 1
        if not size:
            return
        if recorded.entry:
            self.entries.append(recorded.entry)
            self.learnt.append(recorded.learnt)
        if recorded.key is not None:
            self.keys.append(recorded.key)
        self.sizes.append(size)
        self.checksums += recorded.checksum
        self.labels.append(recorded.label)
        self.reused += recorded.is_reused

    def write(self, records: Iterator[Recorded], until: int | None) -> None:
        """Writes one more part, until the split has that many records or there are no more."""
        path = self._scratch / f"{self.split}.part{len(self.parts)}"
        most = None if until is None else until - len(self.sizes)
        self.parts.append(Part(path, write_part(records, path, self.note, most)))

    def adopt(self, file: Location, receipts: Sequence[Receipt]) -> None:
        """Takes in a part that a worker has written."""
        for recorded, size in receipts:
            self.note(recorded, size)
        self.parts.append(Part(file, sum(size > 0 for _, size in receipts)))
