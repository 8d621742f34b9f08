"""This file says how a rebuild differs from the dataset that it replaces."""

import contextlib
import heapq
import itertools
import operator
import shlex
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from my_datasets.errors import first_few
from my_datasets.example.columns import Column
from my_datasets.example.verdicts import Outcome
from my_datasets.files import Json
from my_datasets.options import Options, as_flags
from my_datasets.stored.dataset import Stored


class Change(NamedTuple):
    text: str
    is_risky: bool = False  # It may surprise someone who only meant to refresh the data.
    is_of_replacing: bool = False  # It does not happen where the old dataset stays.


def between(old: Stored, new: Stored) -> list[Change]:
    found = [*_options(old, new), *_columns(old.columns, new.columns)]
    with contextlib.suppress(FileNotFoundError, ValueError, KeyError):  # A damaged manifest is a reason to rebuild.
        found += _examples(old.manifest(), new.manifest())
    if not any(change.text.startswith(("Examples", "Classes", "Features")) for change in found) and _values_differ(
        old, new
    ):
        found.append(Change("The files are the same, and the labels, values or pictures that they give have changed."))
    return found


def _values_differ(old: Stored, new: Stored) -> bool:
    if old.record.contents:
        return old.record.contents != new.record.contents
    return bool(old.record.class_counts) and old.record.class_counts != new.record.class_counts


def of_new_version(followed: Stored, found: Sequence[Change]) -> list[Change]:
    differences = [change for change in found if not change.is_of_replacing]
    summary = "The differences follow." if differences else "Nothing differs."
    return [Change(f"Version {followed.version} stays, and this one is compared with it. {summary}"), *differences]


def _typed(options: Json, names: Iterable[str]) -> str:
    return shlex.join(word for name in names for word in as_flags(name, options[name]))


def _options(old: Stored, new: Stored) -> Iterator[Change]:
    before = old.record
    after = new.record
    if before.sources != after.sources:
        yield Change(f"The source was {' and '.join(before.sources) or 'the builder alone'}.")
    if before.kind != after.kind:
        yield Change(f"The kind was {before.kind}, and is now {after.kind}.", not before.is_sample)
    was = Options().updated(before.options).chosen()
    now = after.options
    if dropped := [name for name in was if name not in now]:
        yield Change(f"Options dropped since the last build: {_typed(was, dropped)}.", True)
    if added := [name for name in now if name not in was]:
        yield Change(f"Options added: {_typed(now, added)}.")
    if changed := [name for name in now if was.get(name, now[name]) != now[name]]:
        yield Change(f"Options changed: {_typed(was, changed)} became {_typed(now, changed)}.")
    for name, value in after.output.items():
        if before.output.get(name) != value:
            yield Change(f"{name} was {before.output.get(name) or 'not set'}, and is now {value or 'not set'}.")
    if len(old.file_formats) > 1:
        yield Change(
            f"The copies in {' and '.join(old.file_formats[1:])} went with the old data. Convert it again.",
            is_of_replacing=True,
        )


def _columns(old: Mapping[str, Column], new: Mapping[str, Column]) -> Iterator[Change]:
    for what, keys in (("added", new.keys() - old.keys()), ("removed", old.keys() - new.keys())):
        if keys:
            yield Change(f"Features {what}: {first_few(sorted(keys))}.")
    for key in sorted(old.keys() & new.keys()):
        before = old[key]
        after = new[key]
        for name in ("storage", "type", "dtype", "value_range"):
            old_value, new_value = (getattr(column, name, None) for column in (before, after))
            if old_value != new_value:
                yield Change(f"The {name} of '{key}' was {old_value}, and is now {new_value}.")
        was, now = ({name: number for number, name in enumerate(one.names)} for one in (before, after))
        for what, these, others in (("added", now, was), ("removed", was, now)):
            if names := [f"{name} ({number})" for name, number in these.items() if name not in others]:
                yield Change(f"Classes {what}: {first_few(names, 10)}.")
        if moved := [
            f"{name} {was[name]} -> {number}" for name, number in now.items() if was.get(name, number) != number
        ]:
            advice = "A model trained before has the old numbers; --classes fixes the order."
            yield Change(f"Classes renumbered: {first_few(moved, 10)}. {advice}", True)


def _stored_rows(rows: Iterable[Json], is_new: bool) -> Iterator[tuple[tuple[str, str], bool, Json]]:
    for row in rows:
        if row["outcome"] in (Outcome.KEPT, Outcome.CONVERTED):
            yield (row.get("source", ""), row["path"]), is_new, row


def _moves(was: Collection[str], now: Collection[str]) -> Iterator[tuple[str, str]]:
    """Yields each split that one file came into or left, with how it changed."""
    gone = sorted(set(was) - set(now))
    come = sorted(set(now) - set(was))
    for before, after in itertools.zip_longest(gone, come):
        if after:
            yield after, f"moved from {before}" if before else "added"
        if before:
            yield before, f"moved to {after}" if after else "removed"


def _examples(old: Iterable[Json], new: Iterable[Json]) -> Iterator[Change]:
    """Both manifests are sorted, so they are compared as they stream."""
    by_file = operator.itemgetter(0)
    merged = heapq.merge(_stored_rows(old, False), _stored_rows(new, True), key=by_file)
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for _, of_one_file in itertools.groupby(merged, key=by_file):
        rows = list(of_one_file)
        was = {row["split"]: row["sha256"] for _, is_new, row in rows if not is_new}
        now = {row["split"]: row["sha256"] for _, is_new, row in rows if is_new}
        for split in was.keys() & now.keys():
            counts[split]["changed"] += was[split] != now[split]
        is_a_partner = any("part_of" in row for _, _, row in rows)  # A pair is counted once.
        for split, how in () if is_a_partner else _moves(was, now):
            counts[split][how] += 1

    for split, found in sorted(counts.items()):
        if said := [f"{count:,} {how}" for how, count in sorted(found.items()) if count]:
            yield Change(f"Examples in {split}: {', '.join(said)}.")
