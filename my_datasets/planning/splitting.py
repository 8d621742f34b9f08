"""Which split each example goes to, where the folders do not say."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping, Sequence

import numpy as np

from my_datasets.errors import DataError, UsageError, counted
from my_datasets.options import Options
from my_datasets.planning.contents import Contents, copy_groups
from my_datasets.planning.items import STAGES, Item, Step, find_column
from my_datasets.planning.layouts import STAGE_WORDS, folder_of


def by_column(items: Sequence[Item], wanted: str, columns: Sequence[str]) -> Step:
    key, moved, blank = find_column("split_column", wanted, columns), [], []
    for item in items:
        word = "" if item.fields.get(key) is None else str(item.fields[key]).strip()
        stage = {**STAGE_WORDS, "dev": "validation", "": item.stage}.get(word.lower())
        if stage is None:
            raise DataError(
                f"The column '{key}' gives {item.name} the split '{word}'. Write train, validation or test there."
            )
        moved.append(item.in_stage(stage))
        blank += [] if word else [item.name]
    return Step(moved, (), [counted(f"Photos with no '{key}' stay in their folder's split", blank)] if blank else [])


def _fractions(options: Options) -> dict[str, float]:
    given = {"test": options.test_fraction, "validation": options.validation_fraction}
    return {stage: fraction for stage, fraction in given.items() if fraction}


def require_applicable(items: Sequence[Item], options: Options) -> None:
    stages = {item.stage for item in items}
    for stage in stages.intersection(_fractions(options)):
        own = (
            f"'{options.split_column}' makes a {stage} split"
            if options.split_column
            else f"The source has its own {stage} folder"
        )
        raise UsageError(f"{own}, so {stage}_fraction cannot apply. Drop one of the two.")
    if not _fractions(options) and (options.stratify or (options.group_by and len(stages) == 1)):
        option = "stratify" if options.stratify else "group_by"
        raise UsageError(f"{option} has nothing to split. Give test_fraction or validation_fraction too.")


def _stage_at(position: float, options: Options) -> str:
    # The fractions take opposite ends of the range, so that changing one leaves the other's photos alone.
    if position < options.test_fraction:
        return "test"
    return "validation" if position >= 1 - options.validation_fraction else "train"


def _groups(
    items: Sequence[Item], contents: Contents, group_by: str | None, columns: Sequence[str]
) -> dict[float, list[int]]:
    """The rows that stay together, by their place from 0 to 1. Identical files always do."""
    positions = contents.positions()
    if group_by == "similar" and group_by not in columns:
        numbers = copy_groups(contents, near=True)
        least = np.ones(numbers.max() + 1)
        np.minimum.at(least, numbers, positions)
        positions = least[numbers]
    elif group_by:
        key = None if group_by == "folder" and group_by not in columns else find_column("group_by", group_by, columns)
        for row, item in enumerate(items):
            value = folder_of(item.entry) + "/" if key is None else item.value(key)
            if value not in (None, ""):
                positions[row] = int(hashlib.sha256(str(value).encode()).hexdigest()[:16], 16) / 2**64
    groups = defaultdict(list)
    for row in np.flatnonzero(contents.is_sound).tolist():
        groups[float(positions[row])].append(row)
    return groups


def _stratified(classes: Mapping[float, Counter[Hashable]], fractions: Mapping[str, float]) -> dict[float, str]:
    """A stage for each group, given how many of each class it holds. The rarest class chooses first."""
    holders = defaultdict(list)
    for group in sorted(classes):
        for label in classes[group]:
            holders[label].append(group)
    stages: dict[float, str] = {}
    for label in sorted(holders, key=lambda label: (len(holders[label]), str(label))):
        sizes = {group: classes[group][label] for group in holders[label]}
        for done, (stage, fraction) in enumerate(fractions.items(), 1):
            free = [group for group in sizes if group not in stages][:: 1 if stage == "test" else -1]
            present = {stages.get(group) for group in sizes}
            later = sum(other not in present for other in [*list(fractions)[done:], "train"])
            spare = len(free) - later if len(sizes) > len(fractions) else min(len(free) - 1, 1)
            held = sum(size for group, size in sizes.items() if stages.get(group) == stage)
            wanted = fraction * sum(sizes.values())
            for group in free:
                if spare > 0 and held + sizes[group] / 2 < wanted:
                    stages[group], held, spare = stage, held + sizes[group], spare - 1
            if not held and spare > 0:
                stages[min(free, key=sizes.__getitem__)] = stage
        stages |= {group: "train" for group in sizes if group not in stages}
    return stages


def split(items: Sequence[Item], contents: Contents, options: Options, columns: Sequence[str]) -> Step:
    notes = []
    if not (options.group_by or options.stratify):
        placed = zip(items, contents.positions(), contents.is_sound, strict=True)
        result = [
            item.in_stage(_stage_at(position, options)) if is_sound and item.stage == "train" else item
            for item, position, is_sound in placed
        ]
    else:
        groups = _groups(items, contents, options.group_by, columns)
        given = {group: min((items[row].stage for row in rows), key=STAGES.index) for group, rows in groups.items()}
        free = [group for group, stage in given.items() if stage == "train"]
        if options.stratify:
            classes = {
                one: Counter[Hashable]((items[row].side, items[row].label) for row in groups[one]) for one in free
            }
            stages = given | _stratified(classes, _fractions(options))
        else:
            stages = given | {group: _stage_at(group, options) for group in free}
        result, moved = list(items), []
        for group, rows in groups.items():
            for row in (row for row in rows if options.group_by or items[row].stage == "train"):
                result[row] = items[row].in_stage(stages[group])
                moved += [items[row].name] if items[row].stage not in ("train", stages[group]) else []
        if moved:
            notes.append(counted("Photos moved out of the source's own split, to stay with their group", moved))
    present = {item.stage for item in result}
    if options.group_by and "train" not in present and any(item.stage == "train" for item in items):
        raise DataError(f"group_by {options.group_by} leaves nothing in train. Group more finely, or add --stratify.")
    for stage in (stage for stage in _fractions(options) if stage not in present):
        notes.append(f"No photo fell into the {stage} split. Raise {stage}_fraction, or add photos.")
    return Step(result, (), notes)
