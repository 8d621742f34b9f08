"""The one comparison of two builds, example by example, as plain values."""

import functools
import posixpath
from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from my_datasets.files import Json
from my_datasets.history.entries import Entry
from my_datasets.history.snapshot import Snapshot, lines_from_records, snapshot_of
from my_datasets.stored.dataset import Stored


class Counterparts(NamedTuple):
    old: Entry
    new: Entry


class ClassChange(NamedTuple):
    added: Mapping[str, int]
    removed: Mapping[str, int]
    renumbered: Mapping[str, tuple[int, int]]


@dataclass
class Difference:
    """An example may be in several of the last four lists."""

    added: list[Entry] = field(default_factory=list)
    removed: list[Entry] = field(default_factory=list)
    renamed: list[Counterparts] = field(default_factory=list)
    relabelled: list[Counterparts] = field(default_factory=list)  # Its target or another of its values differs.
    edited: list[Counterparts] = field(default_factory=list)  # One of its pictures differs.
    moved: list[Counterparts] = field(default_factory=list)  # To another split.
    # Each of these has the old value and the new, with None for what is not there.
    features: dict[str, tuple[Json | None, Json | None]] = field(default_factory=dict)
    options: dict[str, tuple[object, object]] = field(default_factory=dict)
    classes: dict[str, ClassChange] = field(default_factory=dict)

    def as_json(self) -> Json:
        def changes(pairs: Sequence[Counterparts], of: str) -> list[Json]:
            return [{"path": new.name, "from": getattr(old, of), "to": getattr(new, of)} for old, new in pairs]

        return {
            "added": [entry.name for entry in self.added],
            "removed": [entry.name for entry in self.removed],
            "renamed": changes(self.renamed, "name"),
            "relabelled": changes(self.relabelled, "target"),
            "edited": [new.name for _, new in self.edited],
            "moved": changes(self.moved, "split"),
            "features": {key: {"from": old, "to": new} for key, (old, new) in self.features.items()},
            "classes": {key: change._asdict() for key, change in self.classes.items()},
            "options": {name: {"from": old, "to": new} for name, (old, new) in self.options.items()},
        }


_LIKENESSES: Sequence[Callable[[Entry], Hashable]] = (
    lambda entry: (entry.name, entry.picture),
    lambda entry: (posixpath.basename(entry.name), entry.picture),
    lambda entry: entry.picture or None,
    lambda entry: entry.name,
)


def _matched(old: list[Entry], new: list[Entry]) -> tuple[list[Counterparts], list[Entry], list[Entry]]:
    """The content goes before the name, since files may swap their names."""
    pairs = []
    for likeness in _LIKENESSES:
        waiting = defaultdict(list)
        for entry in reversed(old):
            waiting[likeness(entry)].append(entry)
        unmatched = []
        for entry in new:
            if likeness(entry) is not None and waiting[likeness(entry)]:
                pairs.append(Counterparts(waiting[likeness(entry)].pop(), entry))
            else:
                unmatched.append(entry)
        old, new = sorted(entry for own in waiting.values() for entry in own), unmatched
    return sorted(pairs, key=lambda pair: pair.new), old, new


def _changed(old: Mapping[str, object], new: Mapping[str, object]) -> Json:
    return {key: (old.get(key), new.get(key)) for key in {**old, **new} if old.get(key) != new.get(key)}


def _class_change(old: Sequence[str], new: Sequence[str]) -> ClassChange:
    was, now = ({name: number for number, name in enumerate(names)} for names in (old, new))
    return ClassChange(
        added={name: number for name, number in now.items() if name not in was},
        removed={name: number for name, number in was.items() if name not in now},
        renumbered={name: (was[name], number) for name, number in now.items() if was.get(name, number) != number},
    )


def _add_changes(pair: Counterparts, has_same_features: bool, difference: Difference) -> None:
    was, now = pair
    are_comparable = has_same_features and was.values.startswith("r") == now.values.startswith("r")
    is_relabelled = was.target != now.target or (are_comparable and was.values != now.values)
    is_moved = was.split != now.split
    # Going to another class folder or another split's is no renaming.
    is_by_folder = (is_relabelled or is_moved) and posixpath.basename(was.name) == posixpath.basename(now.name)
    for found, holds in (
        (difference.renamed, was.name != now.name and not is_by_folder),
        (difference.relabelled, is_relabelled),
        (difference.edited, was.picture != now.picture or (are_comparable and was.partners != now.partners)),
        (difference.moved, is_moved),
    ):
        if holds:
            found.append(pair)


def compare(old: Snapshot, new: Snapshot, identities: Mapping[str, str] | None = None) -> Difference:
    """`identities` gives those of the new files by their hashes, for an old build that knew only hashes."""
    difference = Difference(options=_changed(old.given, new.given))
    if old.features and new.features:
        difference.features = _changed(old.features, new.features)
    for key in old.classes.keys() & new.classes.keys():
        if old.classes[key] != new.classes[key]:
            difference.classes[key] = _class_change(old.classes[key], new.classes[key])

    same = set(old.lines).intersection(new.lines)
    before, after = ([Entry.parse(line) for line in one.lines if line not in same] for one in (old, new))
    if identities:
        before = [entry._replace(picture=identities.get(entry.picture, entry.picture)) for entry in before]
    pairs, difference.removed, difference.added = _matched(before, after)
    has_same_features = all(None not in both for both in difference.features.values())
    for pair in pairs:
        _add_changes(pair, has_same_features, difference)
    return difference


def compare_stored(old: Stored, new: Stored) -> Difference:
    """Where only one is of a format that lists its examples, both are described by their records."""
    snapshots = [snapshot_of(old), snapshot_of(new)]
    if bool(old.record.id) != bool(new.record.id):
        pairs = zip(snapshots, (old, new), strict=True)
        snapshots = [replace(one, read_lines=functools.partial(lines_from_records, stored)) for one, stored in pairs]
    return compare(snapshots[0], snapshots[1])
