"""A rebuild in place stops where it would lose most of a dataset, or change what a trained model's classes mean."""

import heapq
import itertools
import operator
from collections.abc import Iterator

from my_datasets.errors import Undecided, Way, first_few
from my_datasets.example.columns import ClassColumn, Columns, MaskColumn
from my_datasets.example.verdicts import Outcome
from my_datasets.files import Json
from my_datasets.options import Options
from my_datasets.stored.dataset import Stored, built_versions

_STORED = (Outcome.KEPT, Outcome.CONVERTED)


def _ways_past(previous: Stored) -> list[Way]:
    highest = built_versions(previous.path.parent)[-1].name
    version = f"{int(highest.partition('.')[0]) + 1}.0.0"
    return [
        Way("To build a new version beside it", {"version": version}),
        Way("To replace it all the same", {"force": True}),
    ]


def require_same_numbers(previous: Stored, columns: Columns, options: Options) -> None:
    numbered = [key for key, column in columns.items() if isinstance(column, ClassColumn)]
    for key, column in columns.items():
        is_ordered = options.mask_classes if isinstance(column, MaskColumn) else options.classes
        if is_ordered or key not in previous.columns or not isinstance(column, ClassColumn | MaskColumn):
            continue
        old = previous.columns[key].names
        was = {name: number for number, name in enumerate(old)}
        moved = [
            f"{name} from {was[name]} to {now}" for now, name in enumerate(column.names) if was.get(name, now) != now
        ]
        if not moved:
            continue
        order = [*old, *(name for name in column.names if name not in was)]
        can_be_ordered = key == "label" or [one for one in numbered if one != "label"] == [key]
        ways = [Way("To keep the old numbers", {"classes": order})] if can_be_ordered else []
        raise Undecided(
            f"This build would renumber classes of {previous.path}, on which a model may have been trained: "
            f"{first_few(moved)}. Nothing was changed.",
            *ways,
            *_ways_past(previous),
        )


def _file_in(row: Json) -> tuple[str, str]:
    return row.get("source", ""), row["path"]


def _gone(previous: Stored, draft: Stored) -> Iterator[Json]:
    """Yields the stored files that the source has lost, or that cannot be used any more."""
    old = ((_file_in(row), row) for row in previous.manifest() if row["outcome"] in _STORED)
    new = ((_file_in(row), None) for row in draft.manifest() if row["outcome"] != Outcome.SKIPPED)
    for _, alike in itertools.groupby(heapq.merge(old, new, key=operator.itemgetter(0)), operator.itemgetter(0)):
        rows = [row for _, row in alike]
        if None not in rows:
            yield from filter(None, rows)


def require_most_files(previous: Stored, draft: Stored) -> None:
    """A file that was only moved or renamed is not gone."""
    total = sum(previous.record.outcomes[outcome] for outcome in _STORED)
    try:
        gone = [(row["path"], row["sha256"]) for row in _gone(previous, draft)]
    except (FileNotFoundError, ValueError, KeyError):  # A damaged manifest is a reason to rebuild.
        return
    if 2 * len(gone) > total:
        there = {row["sha256"] for row in draft.manifest() if row["outcome"] in _STORED}
        gone = [(path, sha256) for path, sha256 in gone if sha256 not in there]
    if 2 * len(gone) > total:
        raise Undecided(
            f"{len(gone):,} of the {total:,} files in {previous.path} are gone from its source, or cannot be used: "
            f"{first_few((path for path, _ in gone), 3)}. Nothing was changed. Is its drive fully mounted?",
            *_ways_past(previous),
        )
