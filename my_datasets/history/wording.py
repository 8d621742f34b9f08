"""A `Difference` as sentences."""

import shlex
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from my_datasets.errors import counted, first_few, printable
from my_datasets.history.difference import Difference
from my_datasets.options import as_flags


class Change(NamedTuple):
    text: str
    is_risky: bool = False  # It may surprise someone who only meant to refresh the data.


def _typed(options: Mapping[str, object]) -> str:
    return shlex.join(word for name, value in options.items() for word in as_flags(name, value))


def of_options(difference: Difference) -> Iterator[Change]:
    was, now = ({name: both[side] for name, both in difference.options.items()} for side in (0, 1))
    if dropped := {name: was[name] for name in was if now[name] is None}:
        yield Change(f"Options dropped since the last build: {_typed(dropped)}.", True)
    if added := {name: now[name] for name in now if was[name] is None}:
        yield Change(f"Options added: {_typed(added)}.")
    if changed := [name for name in now if name not in dropped and name not in added]:
        old, new = (_typed({name: options[name] for name in changed}) for options in (was, now))
        yield Change(f"Options changed: {old} became {new}.")


def of_features(difference: Difference) -> Iterator[Change]:
    for what, lacking in (("added", 0), ("removed", 1)):
        if keys := sorted(key for key, both in difference.features.items() if both[lacking] is None):
            yield Change(f"Features {what}: {first_few(keys)}.")
    for key, (old, new) in sorted(difference.features.items()):
        if old and new:
            for name in (name for name in old if old[name] != new[name]):
                yield Change(f"The {name} of '{key}' was {old[name]}, and is now {new[name]}.")
    for _, change in sorted(difference.classes.items()):
        for what, numbers in (("added", change.added), ("removed", change.removed)):
            if numbers:
                yield Change(f"Classes {what}: {first_few((f'{name} ({n})' for name, n in numbers.items()), 10)}.")
        if moved := [f"{name} {old} -> {new}" for name, (old, new) in change.renumbered.items()]:
            advice = "A model trained before has the old numbers; --classes fixes the order."
            yield Change(f"Classes renumbered: {first_few(moved, 10)}. {advice}", True)


def names_by_kind(difference: Difference) -> dict[str, list[str]]:
    def with_labels(name: str, old: str, new: str) -> str:
        return f"{name} ({old or 'no label'} -> {new or 'no label'})" if old != new else f"{name} (other values)"

    return {
        "added": [entry.name for entry in difference.added],
        "removed": [entry.name for entry in difference.removed],
        "renamed": [f"{old.name} -> {new.name}" for old, new in difference.renamed],
        "relabelled": [with_labels(new.name, old.target, new.target) for old, new in difference.relabelled],
        "edited": [new.name for _, new in difference.edited],
        "moved": [f"{new.name} ({old.split} -> {new.split})" for old, new in difference.moved],
    }


def of_examples(difference: Difference) -> Iterator[Change]:
    """Counts the examples of each split, and names the first of those that stayed and are not as they were."""
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for how, entries in (
        ("added", difference.added),
        ("removed", difference.removed),
        ("renamed", [new for _, new in difference.renamed]),
        ("relabelled", [new for _, new in difference.relabelled]),
        ("changed", [new for _, new in difference.edited]),
    ):
        for entry in entries:
            counts[entry.split][how] += 1
    for old, new in difference.moved:
        counts[old.split][f"moved to {new.split}"] += 1
        counts[new.split][f"moved from {old.split}"] += 1
    for split, found in sorted(counts.items()):
        yield Change(f"Examples in {split}: {', '.join(f'{count:,} {how}' for how, count in sorted(found.items()))}.")
    for kind, names in names_by_kind(difference).items():
        if names and kind not in ("added", "removed"):
            yield Change(counted("With other labels or values" if kind == "relabelled" else kind.capitalize(), names))


def in_full(difference: Difference, most: int | None = None) -> list[str]:
    """Returns a line for each change, with up to `most` examples of each kind."""
    lines = [change.text for change in (*of_options(difference), *of_features(difference))]
    for kind, names in names_by_kind(difference).items():
        lines += [f"{kind:10} {name}" for name in names[:most]]
        if most and len(names) > most:
            lines.append(f"{kind:10} {len(names) - most:,} more")
    return list(map(printable, lines))
