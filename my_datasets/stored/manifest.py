"""What became of each input file."""

import heapq
import itertools
import json
import operator
import pickle
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

KEPT, CONVERTED, SKIPPED, IGNORED = OUTCOMES = ("kept", "converted", "skipped", "ignored")
LEFT_OUT = "left out by the builder's own _generate_examples"
EXCLUDED = "excluded by"

_MOST_IN_MEMORY, _BLOCK = 8192, 64
_ENCODER = json.JSONEncoder(check_circular=False)
_ORDER = operator.attrgetter("source", "path")


class Verdict(NamedTuple):
    path: str
    outcome: str
    reason: str
    split: str | None = None
    sha256: str | None = None
    source: str = ""  # a or b, where there are two.
    part_of: str = ""  # The example's name, where this is not its first picture.
    key: str = ""  # The example's key, where a builder's own code yielded this picture.
    size: int = 0  # Of the input. It is summed, and not written.

    def row(self) -> dict[str, Any]:
        row: dict[str, Any] = {"path": self.path, "outcome": self.outcome, "reason": self.reason}
        row["split"], row["sha256"] = self.split, self.sha256
        if self.source or self.part_of or self.key:
            row.update((name, getattr(self, name)) for name in ("source", "part_of", "key") if getattr(self, name))
        return row


def display_path(path: str, source: str | None) -> str:
    return f"{path} (side {source.upper()})" if source else path


class Verdicts:
    """Any number of verdicts, given back in the manifest's order. Most of them wait on disk, in sorted runs."""

    def __init__(self, scratch: Path) -> None:
        self._file = scratch / "verdicts"
        self._runs: list[list[int]] = []  # The offsets of each run's blocks.
        self._latest: list[Verdict] = []

    def add(self, verdicts: Iterable[Verdict]) -> None:
        self._latest += verdicts
        if len(self._latest) >= _MOST_IN_MEMORY:
            ordered, offsets = iter(sorted(self._latest, key=_ORDER)), []
            with self._file.open("ab") as file:
                while block := list(map(tuple, itertools.islice(ordered, _BLOCK))):
                    offsets.append(file.tell())
                    pickle.dump(block, file)
            self._runs.append(offsets)
            self._latest = []

    def __iter__(self) -> Iterator[Verdict]:
        with self._file.open("a+b") as file:

            def run(offsets: list[int]) -> Iterator[Verdict]:
                for offset in offsets:
                    file.seek(offset)
                    yield from map(Verdict._make, pickle.load(file))

            yield from heapq.merge(*map(run, self._runs), sorted(self._latest, key=_ORDER), key=_ORDER)


def line(verdict: Verdict) -> str:
    return _ENCODER.encode(verdict.row()) + "\n"
