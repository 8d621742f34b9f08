"""The ledger knows which listed file each example came from, after a subclass has dropped, changed or doubled some."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from my_datasets.building.check import is_skipped
from my_datasets.building.writer import Written, past_the_cap
from my_datasets.example.columns import Column, Columns, nested, with_reference_image, without_mask_values
from my_datasets.example.example import Example
from my_datasets.example.fields import Content, Field, Origin
from my_datasets.example.remarks import Event, as_remark
from my_datasets.example.shapes import Box
from my_datasets.example.verdicts import Outcome, Verdict
from my_datasets.planning.plan import Plan
from my_datasets.planning.sample import Sample


class _Handed(NamedTuple):
    """This is a checked example that a subclass was given."""

    verdicts: tuple[Verdict, ...]
    pictures: int  # How many it had.


class _Known(NamedTuple):
    """This is one picture of an example that was handed out."""

    example: _Handed
    origin: Origin
    key: str


def _digest(content: Content) -> tuple[int, int] | None:
    return (len(content), hash(content)) if isinstance(content, bytes) else None


def _form(column: Column) -> Column:
    return replace(
        with_reference_image(without_mask_values(column), ""), object_box="", parents=(), depth=0, lengths=()
    )


def _as_yielded(field: Field) -> object:
    if isinstance(field, list):
        return list(map(_as_yielded, field))
    return np.array(field.value, np.float32) if isinstance(field, Box) else field.value


def _file(verdict: Verdict) -> tuple[str, str, int]:
    return verdict.source, verdict.path, verdict.size


class Ledger:
    """A subclass is given plain values. What it yields is known again by its pictures' bytes, or else by its name."""

    def __init__(self, columns: Columns) -> None:
        self._columns = columns
        self._pictures: dict[object, _Known] = {}  # By digest, and by digest and name: the latest of each.
        self._examples: dict[object, _Handed] = {}  # By name, and by split and name.
        self._skipped: dict[tuple[str, str], tuple[Verdict, ...]] = {}

    @property
    def is_empty(self) -> bool:
        return not self._examples

    def hand_out(self, sample: Sample, checked: Example) -> dict[str, object] | None:
        """Returns the example as a generator yields it, or None if it was skipped."""
        if is_skipped(checked):
            self._skipped[sample.stored_split, sample.key] = checked.verdicts
            return None
        pictures = checked.pictures()
        handed = _Handed(checked.verdicts, len(pictures))
        self._examples[sample.name] = self._examples[sample.stored_split, sample.key] = handed
        for (key, _), picture in pictures.items():
            origin = Origin(is_checked=True, applied=picture.origin.applied, orientation=picture.origin.orientation)
            digest = _digest(picture.content)
            self._pictures[digest] = self._pictures[digest, sample.name] = _Known(handed, origin, key)
        return nested({key: _as_yielded(field) for key, field in checked.fields.items()}, self._columns)

    def recognised(self, example: Example, split: str, columns: Columns) -> Example:
        """Returns the example with the verdicts on the files that it came from.

        Pictures that come back unchanged are not checked again.
        """
        sources: dict[_Handed, int] = Counter()  # With how many of its pictures are here.
        checked = {}
        for address, picture in example.pictures().items():
            digest = None if picture.origin.path else _digest(picture.content)
            known = self._pictures.get((digest, example.name)) or self._pictures.get(digest)
            if known:
                sources[known.example] += 1
                if _form(self._columns[known.key]) == _form(columns[address[0]]):
                    checked[address] = picture.holding(picture.content, known.origin)
        if not sources and (namesake := self._examples.get((split, example.key)) or self._examples.get(example.name)):
            sources[namesake] = 0

        verdicts: list[Verdict] = []
        for handed, count in sources.items():
            first, *others = handed.verdicts
            if count < min(handed.pictures, len(handed.verdicts)):
                first = first._replace(outcome=Outcome.CONVERTED).remarked(Event.REPLACED.remark())
            verdicts += [first, *others]
        return example.with_leaves(checked)._replace(verdicts=tuple(verdicts))

    def manifest(self, plan: Plan, written: Written, cap: int | None) -> Iterator[Verdict]:
        """Yields one line for each listed file, and those of the builder's own pictures."""
        arrived = {_file(verdict) for verdict in written.verdicts if not verdict.key}
        written.verdicts.add(plan.log.verdicts)
        for split, samples in plan.splits.items():
            are_back = [_file(sample.file.verdict(Outcome.IGNORED)) in arrived for sample in samples]
            is_cut_off = written.is_capped and any(are_back)
            reached = len(samples) - are_back[::-1].index(True) if is_cut_off else len(samples)
            for sample, is_back in zip(samples[:reached], are_back, strict=False):
                if not is_back:
                    written.verdicts.add(
                        self._skipped.get((split, sample.key)) or sample.left_out(Event.LEFT_OUT.remark())
                    )
            for sample in samples[reached:]:
                written.verdicts.add(sample.left_out(past_the_cap(cap)))

        for _, namesakes in itertools.groupby(written.verdicts, lambda verdict: (verdict.source, verdict.path)):
            of_one_file = defaultdict(list)
            for verdict in namesakes:
                of_one_file[verdict.size, verdict.sha256, verdict.key].append(verdict)
            yield from map(as_one_line, of_one_file.values())


def as_one_line(verdicts: Sequence[Verdict]) -> Verdict:
    best = min(verdicts, key=lambda verdict: list(Outcome).index(verdict.outcome))
    if len(verdicts) == 1 or best.outcome in (Outcome.SKIPPED, Outcome.IGNORED):
        return best
    stored = [verdict for verdict in verdicts if verdict.outcome != Outcome.SKIPPED]
    splits = ", ".join(dict.fromkeys(str(verdict.split) for verdict in stored))
    skipped = [as_remark(f"one more was skipped: {one.reason}") for one in verdicts if one.outcome == Outcome.SKIPPED]
    return best.remarked(Event.REPEATED.remark(len(stored), splits), *skipped)
