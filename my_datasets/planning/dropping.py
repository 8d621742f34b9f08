"""Dropping small photos and copies."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from my_datasets.errors import UsageError, counted
from my_datasets.example.remarks import Event
from my_datasets.example.verdicts import IGNORED, Verdict
from my_datasets.options import Options
from my_datasets.photos import signatures, similar
from my_datasets.planning.contents import Contents
from my_datasets.planning.exclude_list import SourceFile
from my_datasets.planning.exclusions import Decided, file_of
from my_datasets.planning.items import SIDE_B, STAGES, Item, Step, weigh


class _Dropped(NamedTuple):
    verdicts: Mapping[int, Sequence[Verdict]]  # By row.
    notes: Sequence[str]


def drop_unwanted(
    items: Sequence[Item], contents: Contents, options: Options, is_cut: bool, kept: Collection[SourceFile]
) -> tuple[Step, Contents]:
    """`is_cut` says that each picture holds two side by side. The `kept` files stay even if they are copies."""
    step = Step(items)
    if options.min_size:
        step, contents = _without(step, contents, _small(items, contents, options.min_size, is_cut))
    if options.drop_duplicates and step.items:
        originals = _exact_originals(step.items, contents)
        step, contents = _without(step, contents, _copies(step.items, contents, originals, kept, near=False))
    if options.drop_similar and any(item.entry.details.row for item in items):
        raise UsageError("drop_similar would keep only one row of a photo that is in several. Use drop_duplicates.")
    if options.drop_similar and step.items:
        originals = _near_originals(step.items, contents)
        step, contents = _without(step, contents, _copies(step.items, contents, originals, kept, near=True))
    return step, contents


def copies_let_in(items: Sequence[Item], contents: Contents, options: Options, decided: Decided) -> list[str]:
    """Names the items that an excluded photo would have displaced. `contents` has the excluded ones last."""
    everything = [*items, *decided.excluded]
    originals = (_near_originals if options.drop_similar else _exact_originals)(everything, contents)
    found = []
    for row, original in originals.items():
        if row < len(items) <= original and file_of(items[row]) not in decided.kept:
            found.append(f"{_named(items[row])} for {everything[original].name}")
    advice = "Add each to the exclude list to drop it too, or with ! before it to keep it."
    return [counted("Copies that come in for excluded photos", sorted(found), advice)] if found else []


def _without(step: Step, contents: Contents, dropped: _Dropped) -> tuple[Step, Contents]:
    rows = [row for row in range(len(step.items)) if row not in dropped.verdicts]
    kept = [step.items[row] for row in rows]
    verdicts = [verdict for row in sorted(dropped.verdicts) for verdict in dropped.verdicts[row]]
    notes = dropped.notes if verdicts else ()
    return step.then(Step(kept, verdicts, notes)), contents.take(rows)


def _small(items: Sequence[Item], contents: Contents, min_size: int, is_cut: bool) -> _Dropped:
    verdicts = {}
    for row in np.flatnonzero(contents.is_sound).tolist():
        width, height = contents.sizes[row].tolist()
        if is_cut:
            width //= 2
        if min(width, height) < min_size:
            verdicts[row] = items[row].left_out(f"{width}x{height} is under min_size {min_size}")
    names = [items[row].name for row in verdicts]
    return _Dropped(verdicts, [counted(f"Photos under min_size {min_size}", names)])


def _precedence(item: Item) -> tuple[int, str, str]:
    return STAGES.index(item.stage), item.side, item.name


def _firsts(rows: Iterable[int], numbers: np.ndarray) -> dict[int, int]:
    """The first of the rows that have each number."""
    firsts: dict[int, int] = {}
    for row in rows:
        firsts.setdefault(int(numbers[row]), row)
    return firsts


def _exact_originals(items: Sequence[Item], contents: Contents) -> dict[int, int]:
    """For each sound row, the row that is kept in its place."""
    sound = np.flatnonzero(contents.is_sound).tolist()
    sound.sort(key=lambda row: _precedence(items[row]))
    _, content_of = contents.identical(with_side_b=True)
    first_of = _firsts(sound, content_of)
    return {row: first_of[content_of[row]] for row in sound}


def _near_originals(items: Sequence[Item], contents: Contents) -> dict[int, int]:
    """Likewise. Side B of a pair does not count."""

    def best_first(row: int) -> tuple[object, ...]:
        pixels = int(contents.sizes[row].prod())
        is_grey = not signatures.is_colour(contents.signatures[row])
        return not contents.is_sound[row], -pixels, is_grey, -weigh(items[row]), _precedence(items[row])

    distinct, content_of = contents.identical(with_side_b=False)
    best_of = _firsts(sorted(range(len(items)), key=best_first), content_of)
    original_of = similar.NearCopies(contents.signatures[distinct]).originals(best_of)
    sound = np.flatnonzero(contents.is_sound).tolist()
    return {row: best_of[original_of[content_of[row]]] for row in sound}


def _named(item: Item) -> str:
    if item.side:
        return f"{item.name} (side {item.side})"
    return f"{item.name} (no label)" if item.label is None else f"{item.name} (label {item.label})"


def _disagree(item: Item, kept: Item) -> bool:
    labels = {item.label, kept.label} - {None, -1}
    return item.side != kept.side or len(labels) > 1


def _copies(
    items: Sequence[Item], contents: Contents, originals: Mapping[int, int], staying: Collection[SourceFile], near: bool
) -> _Dropped:
    verdicts = {}
    conflicts = []
    for row, original in originals.items():
        if row == original or file_of(items[row]) in staying:
            continue
        item = items[row]
        kept = items[original]
        verdicts[row] = _verdicts(item, kept, near, contents.hashes[row].tobytes().hex())
        if _disagree(item, kept):
            conflicts.append(f"kept {_named(kept)} and dropped {_named(item)}")

    what = "Near copies" if near else "Exact duplicates"
    notes = [f"{what} dropped: {len(verdicts):,}. The manifest lists them."]
    if conflicts:
        advice = "Leave out the wrong one of each with --exclude."
        notes.append(counted("Conflicts, where copies disagree on their label or side", sorted(conflicts), advice))
    return _Dropped(verdicts, notes)


def _verdicts(item: Item, kept: Item, near: bool, hashes: str) -> list[Verdict]:
    twins = dict(kept.entry.details.partners)
    hash_of = {"": hashes[:64], SIDE_B: hashes[64:]}
    verdicts = []
    for key, entry in [("", item.entry), *item.entry.details.partners]:
        if not entry.path:
            continue
        twin = twins.get(key, kept.entry)
        side = f" in side {twin.details.source.upper()}" if twin.details.source else ""
        reason = Event.COPY.remark(twin.path, twin.details.source, "near copy" if near else "exact duplicate", side)
        verdict = entry.verdict(IGNORED, reason, sha256=hash_of.get(key), part_of=item.name if key else "")
        verdicts.append(verdict.remarked(Event.CONFLICT.remark()) if _disagree(item, kept) else verdict)
    return verdicts
