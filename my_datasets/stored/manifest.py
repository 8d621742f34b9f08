"""The manifest has a line for each input file, in the order of their paths."""

import functools
import heapq
import json
import operator
import pickle
from collections.abc import Iterable, Iterator
from json.encoder import encode_basestring_ascii as _quoted
from pathlib import Path

from my_datasets.example.remarks import Event, Remark, as_sentence
from my_datasets.example.verdicts import Verdict
from my_datasets.files import Json, without_home

_MOST_IN_MEMORY, _BLOCK = 4096, 64
_ORDER = operator.attrgetter("source", "path")


def display_path(path: str, source: str | None) -> str:
    return f"{path} (side {source.upper()})" if source else path


class Verdicts:
    """It takes any number of verdicts, and gives them back in the manifest's order.

    Most of them wait on disk, in sorted runs.
    """

    def __init__(self, scratch: Path) -> None:
        self._file = scratch / "verdicts"
        self._runs: list[list[int]] = []  # The offsets of each run's blocks.
        self._latest: list[Verdict] = []

    def add(self, verdicts: Iterable[Verdict]) -> None:
        self._latest += verdicts
        if len(self._latest) >= _MOST_IN_MEMORY:
            self._write_run()

    def _write_run(self) -> None:
        ordered = sorted(self._latest, key=_ORDER)
        offsets = []
        with self._file.open("ab") as file:
            for start in range(0, len(ordered), _BLOCK):
                offsets.append(file.tell())
                pickle.dump(list(map(tuple, ordered[start : start + _BLOCK])), file)
        self._runs.append(offsets)
        self._latest = []

    def __iter__(self) -> Iterator[Verdict]:
        with self._file.open("a+b") as file:

            def run(offsets: list[int]) -> Iterator[Verdict]:
                for offset in offsets:
                    file.seek(offset)
                    yield from map(Verdict._make, pickle.load(file))

            yield from heapq.merge(*map(run, self._runs), sorted(self._latest, key=_ORDER), key=_ORDER)


def _optional(entries: Json) -> str:
    return "".join(f', "{name}": {json.dumps(value)}' for name, value in entries.items() if value)


@functools.lru_cache(maxsize=64)
def _in_words(remarks: tuple[Remark, ...]) -> tuple[str, str]:
    """Returns the reason, and the entries that follow from the remarks. Most photos of a set share theirs."""
    events = [remark.event.name.lower() for remark in remarks if remark.event is not Event.CAUSE]
    entries: Json = {"events": list(dict.fromkeys(events))}
    for remark in remarks:
        if remark.event is Event.COPY:
            entries["copy_of"] = {"path": remark.details[0], "source": remark.details[1]}
    return as_sentence(remarks), _optional(entries)


def line(verdict: Verdict) -> str:
    """It is put together by hand, since the json module would take as long as all else that a small photo needs."""
    path, outcome, remarks, split, sha256, source, part_of, key, _, _ = verdict
    sentence, of_remarks = _in_words(remarks)
    reason = _quoted(without_home(sentence) if "/" in sentence or "\\" in sentence else sentence)
    if key:  # A builder's own code may name a picture by its whole path.
        path, part_of, key = map(without_home, (path, part_of, key))
    text = (
        f'{{"path": {_quoted(path)}, "outcome": "{outcome}", "reason": {reason}, '
        f'"split": {_quoted(split) if split else "null"}, "sha256": {_quoted(sha256) if sha256 else "null"}'
    )
    if source or part_of or key:
        text += _optional({"source": source, "part_of": part_of, "key": key})
    return f"{text}{of_remarks}}}\n"
