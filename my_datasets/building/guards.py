"""The one guard. A rebuild in place may add, drop, relabel and re-encode, but not break what a model relies on."""

import posixpath
from collections.abc import Collection, Iterator
from pathlib import Path

from my_datasets.conventions.splits import Split, is_held_out
from my_datasets.errors import DataError, Undecided, Way, first_few
from my_datasets.history import lock, wording
from my_datasets.history.difference import Difference, compare
from my_datasets.history.snapshot import Snapshot
from my_datasets.options import Options, Shapes
from my_datasets.stored.dataset import Stored, built_versions

_MOST_NAMED = 20


def ways_past(previous: Stored) -> list[Way]:
    highest = built_versions(previous.path.parent)[-1].name
    version = f"{int(highest.partition('.')[0]) + 1}.0.0"
    return [
        Way("To build a new version beside it", {"version": version}),
        Way("To replace it all the same", {"force": True}),
    ]


def _changes_the_target(old: Snapshot, new: Snapshot) -> bool:
    """Says whether the user has asked for other labels, and has not merely left an option out."""
    before, now = (Options().updated(one.given).chosen(Shapes.TARGETS) for one in (old, new))
    return any(before.get(name) != value for name, value in now.items())


def _is_renamed(name: str, successor: str, old: Snapshot, new: Snapshot, difference: Difference) -> bool:
    """Says whether a class has only another name: by an option, by its spelling, or because all its examples do."""
    if successor in (*new.options.new_names.values(), *old.options.new_names):
        return True
    if successor.casefold() == name.casefold():
        return True
    had_it = sum(entry.target == name for entry in old.entries())
    return 0 < had_it == sum((was.target, now.target) == (name, successor) for was, now in difference.relabelled)


def _new_meanings(old: Snapshot, new: Snapshot, difference: Difference) -> Iterator[str]:
    if "classes" in new.given or "mask_classes" in new.given or _changes_the_target(old, new):
        return
    for key, change in difference.classes.items():
        yield from (f"{name} from {was} to {now}" for name, (was, now) in change.renumbered.items())
        successors = {number: name for name, number in change.added.items()}
        for name, number in change.removed.items():
            tells_apart = len(old.classes[key]) > 1 and not name.isdecimal()
            if number in successors and tells_apart and not _is_renamed(name, successors[number], old, new, difference):
                yield f"{number} of '{key}' from {name} to {successors[number]}"


def _leaks(old: Snapshot, new: Snapshot, difference: Difference) -> list[str]:
    """Returns the held-out examples that go to train because an option or a list was left out."""
    leaked = [pair for pair in difference.moved if is_held_out(pair.old.split) and pair.new.part is Split.TRAIN]
    if not leaked:
        return []
    before, now = (one.options.chosen(Shapes.SPLITS) for one in (old, new))
    left_out = {name: value for name, value in before.items() if name not in now and name != "folds"}
    splits = {entry.split for entry in new.entries()}
    is_lost = any(was.split not in splits and was.name == entry.name for was, entry in leaked)
    is_asked = any(before.get(name) != value for name, value in now.items()) or _changes_the_target(old, new)
    was_given = not left_out.keys().isdisjoint(old.given)
    return [pair.new.name for pair in leaked] if was_given or ((left_out or is_lost) and not is_asked) else []


def _lost_targets(old: Snapshot, new: Snapshot, difference: Difference) -> set[str]:
    lost = {now.name for was, now in difference.relabelled if was.target and not now.target}
    has_lost_a_picture = any(
        now is None and was and was["storage"] == "image" for was, now in difference.features.values()
    )
    if has_lost_a_picture and any(entry.partners for entry in old.entries()):
        lost.update(entry.name for entry in new.entries() if not entry.partners)
    return lost


def require_harmless(
    previous: Stored, old: Snapshot, new: Snapshot, difference: Difference, still_there: Collection[str]
) -> None:
    """`still_there` are the files that the source has and that the user's options leave out."""
    total = len(old.lines)
    dropped = {name: value for name, value in old.given.items() if name not in new.given}
    ways = [Way("To keep the options of the last build", dropped)] * bool(dropped) + ways_past(previous)

    if moved := list(_new_meanings(old, new, difference)):
        raise Undecided(
            f"This build would renumber classes of {previous.path}, on which a model may have been trained: "
            f"{first_few(moved)}. Nothing was changed.",
            *ways,
        )
    names = (entry.name.removeprefix("a:").removeprefix("b:").partition("#")[0] for entry in difference.removed)
    gone = [name for name in names if name not in still_there and posixpath.dirname(name) not in still_there]
    if 2 * len(gone) > total:
        raise Undecided(
            f"{len(gone):,} of the {total:,} files in {previous.path} are gone from its source, or cannot be used: "
            f"{first_few(gone, 3)}. Nothing was changed. Is its drive fully mounted?",
            *ways_past(previous),
        )
    lost = _lost_targets(old, new, difference)
    if 2 * len(lost) > total and not _changes_the_target(old, new):
        raise Undecided(
            f"{len(lost):,} of the {total:,} examples in {previous.path} would lose their label or their mask: "
            f"{first_few(sorted(lost), 3)}. Nothing was changed. Is a file of labels empty or gone?",
            *ways,
        )
    if leaked := _leaks(old, new, difference):
        raise Undecided(
            f"{len(leaked):,} held-out examples of {previous.path} would go to train, since what split them off was "
            f"left out: {first_few(leaked, 3)}. Nothing was changed.",
            *ways,
        )


def differences_from_lock(locked: Snapshot, built: Snapshot) -> list[str]:
    if built.id == locked.id:
        return []
    lines = wording.in_full(compare(locked, lock.comparable(built)), _MOST_NAMED)
    return lines or [f"The features or the folds differ: the id is {built.id or 'unknown'}, and not {locked.id}."]


def require_as_locked(name: str, path: Path, locked: Snapshot, built: Snapshot) -> None:
    if lines := differences_from_lock(locked, built):
        raise DataError(
            "\n".join(
                [
                    f"{name} would not be as it is locked in {path}, so nothing was built:",
                    *(f"  {line}" for line in lines),
                    f"Get the files as they were, or accept these with `my-datasets lock {name}`.",
                ]
            )
        )
