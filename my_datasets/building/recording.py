"""The one way from an example to a record."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, cast

from my_datasets.building.checking import check, is_skipped
from my_datasets.example.columns import counted_key
from my_datasets.example.example import Example, Key
from my_datasets.example.fields import value_of
from my_datasets.example.verdicts import Verdict
from my_datasets.files import Json
from my_datasets.photos.schema import Schema
from my_datasets.stored import framing
from my_datasets.stored.serializing import Encoder, serializer

Counted = int | tuple[int, ...] | None  # The class or the classes of an example.


class Recorded(NamedTuple):
    """An example on its way to a shard."""

    framed: bytes  # Empty if it is skipped.
    verdicts: Sequence[Verdict]
    label: Counted = None
    key: Key | None = None
    reusable: Json | None = None  # What the next build needs to take its pictures over.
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
