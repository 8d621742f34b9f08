"""Dropping small photos and copies."""

from collections import defaultdict
from collections.abc import Sequence

from my_datasets.errors import counted
from my_datasets.options import Options
from my_datasets.photos import similar
from my_datasets.planning.contents import Contents, copy_groups
from my_datasets.planning.items import SIDE_B, STAGES, Item, Step, weigh
from my_datasets.stored.manifest import IGNORED, Verdict


def drop_unwanted(items: Sequence[Item], contents: Contents, options: Options, is_cut: bool) -> tuple[Step, Contents]:
    """`is_cut` says that each picture holds two side by side."""
    step = Step(items)
    if options.min_size:
        sizes = contents.sizes // [2 if is_cut else 1, 1]
        small = {
            row: item.left_out(f"{sizes[row, 0]}x{sizes[row, 1]} is under min_size {options.min_size}")
            for row, item in enumerate(items)
            if contents.is_sound[row] and sizes[row].min() < options.min_size
        }
        notes = [counted(f"Photos under min_size {options.min_size}", [items[row].name for row in small])]
        step, contents = _without(step, contents, small, notes if small else [])
    for near, is_asked in ((False, options.drop_duplicates), (True, options.drop_similar)):
        if is_asked and step.items:
            step, contents = _without(step, contents, *_copies(step.items, contents, near))
    return step, contents


def _without(
    step: Step, contents: Contents, dropped: dict[int, list[Verdict]], notes: list[str]
) -> tuple[Step, Contents]:
    rows = [row for row in range(len(step.items)) if row not in dropped]
    verdicts = [verdict for row in sorted(dropped) for verdict in dropped[row]]
    return step.then(Step([step.items[row] for row in rows], verdicts, notes)), contents.take(rows)


def _named(item: Item) -> str:
    what = f"side {item.side}" if item.side else "no label" if item.label is None else f"label {item.label}"
    return f"{item.name} ({what})"


def _copies(items: Sequence[Item], contents: Contents, near: bool) -> tuple[dict[int, list[Verdict]], list[str]]:
    def rank(row: int) -> tuple[object, ...]:
        item = items[row]
        first = STAGES.index(item.stage), item.side, item.name
        if not near:
            return first
        return -int(contents.sizes[row].prod()), not similar.is_colour(contents.signatures[row]), -weigh(item), *first

    members = defaultdict(list)
    for row, group in enumerate(copy_groups(contents, near).tolist()):
        members[group].append(row)
    dropped, conflicts = {}, []
    for best, *others in (sorted(rows, key=rank) for rows in members.values() if len(rows) > 1):
        kept = items[best]
        for row in others:
            item, labels = items[row], {items[row].label, kept.label} - {None, -1}
            is_conflict = item.side != kept.side or len(labels) > 1
            if is_conflict:
                conflicts.append(f"kept {_named(kept)} and dropped {_named(item)}")
            dropped[row] = _verdicts(item, kept, near, is_conflict, contents.hashes[row].tobytes().hex())
    notes = [f"{'Near copies' if near else 'Exact duplicates'} dropped: {len(dropped):,}. The manifest lists them."]
    if conflicts:
        advice = "Leave out the wrong one of each with --exclude."
        notes.append(counted("Conflicts, where copies disagree on their label or side", sorted(conflicts), advice))
    return dropped, notes if dropped else []


def _verdicts(item: Item, kept: Item, near: bool, is_conflict: bool, hashes: str) -> list[Verdict]:
    keys = ["", *(key for key, _ in item.entry.details.partners)]
    twins = {"": kept.entry, **dict(kept.entry.details.partners)}
    verdicts = []
    for key, entry in zip(keys, item.entries, strict=True):
        twin = twins.get(key, kept.entry)
        reason = f"{'near copy' if near else 'exact duplicate'} of {twin.path}"
        reason += f" in side {twin.details.source.upper()}" if twin.details.source else ""
        reason += "; a conflict, since they disagree on their label or side" if is_conflict else ""
        sha256 = {"": hashes[:64], SIDE_B: hashes[64:]}.get(key)
        verdicts.append(entry.verdict(IGNORED, reason, sha256=sha256, part_of=item.name if key else ""))
    return [verdict for verdict in verdicts if verdict.path]
