"""One streaming pass over records: counts for all of them, and the first few kept as a sample."""

import math
from collections import Counter
from dataclasses import dataclass, field

from my_datasets.stored.protos import Feature, RecordFeatures

_SAMPLE_RECORDS, _SAMPLE_BYTES, _LEAST_SAMPLE = 1024, 24 << 20, 2


@dataclass
class Tally:
    present: int = 0
    filled: int = 0  # Present and not empty.
    types: Counter[str] = field(default_factory=Counter)
    fewest_values: float = math.inf
    most_values: int = 0
    shortest: float = math.inf  # In bytes, of a value.
    longest: int = 0
    is_sequence: bool = False

    def add(self, feature: Feature) -> None:
        self.present += 1
        self.is_sequence |= feature.steps is not None
        count = len(feature.values)
        lengths = list(map(len, feature.values)) if feature.type == "bytes" else []
        if not count or lengths == [0]:
            return
        self.filled += 1
        self.types[feature.type] += 1
        self.fewest_values = min(self.fewest_values, count)
        self.most_values = max(self.most_values, count)
        if lengths:
            self.shortest = min(self.shortest, *lengths)
            self.longest = max(self.longest, *lengths)


@dataclass
class Census:
    records: int = 0
    record_bytes: int = 0
    tallies: dict[str, Tally] = field(default_factory=dict)
    sample: list[RecordFeatures] = field(default_factory=list)

    @property
    def sample_is_full(self) -> bool:
        return self.records >= _SAMPLE_RECORDS or (self.record_bytes >= _SAMPLE_BYTES and self.records >= _LEAST_SAMPLE)

    def add(self, example: RecordFeatures, size: int) -> None:
        wanted = not self.sample_is_full
        for key, feature in example.items():
            tally = self.tallies.get(key) or self.tallies.setdefault(key, Tally())
            was_unseen = not tally.filled
            tally.add(feature)
            wanted |= was_unseen and tally.filled > 0  # A key that turns up late still needs a sample.
        if wanted:
            self.sample.append(example)
        self.records += 1
        self.record_bytes += size
