"""Which split each example goes to, where the folders do not say."""

import bisect
import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import Any

from my_datasets.errors import DataError, UsageError, counted
from my_datasets.example.columns import Column, Columns, FieldType, Storage, targets_objects
from my_datasets.options import Options
from my_datasets.planning import classes
from my_datasets.planning.contents import Contents
from my_datasets.planning.grouping import Group, groups_of, positions_of
from my_datasets.planning.items import STAGES, Item, Step, find_column
from my_datasets.planning.split_names import STAGE_WORDS

_MOST_SHARE_OFF = 0.1
_MOST_QUANTILES = 10
_TAGS = Column(Storage.TEXT, FieldType.TAGS)


def by_column(items: Sequence[Item], wanted: str, columns: Sequence[str]) -> Step:
    key = find_column("split_column", wanted, columns)
    stages = {**STAGE_WORDS, "dev": "validation"}
    placed = []
    blank = []
    for item in items:
        cell = item.fields.get(key)
        word = "" if cell is None else str(cell).strip()
        if not word:
            blank.append(item.name)
        elif word.lower() not in stages:
            raise DataError(
                f"The column '{key}' gives {item.name} the split '{word}'. Write train, validation or test there."
            )
        placed.append(item.in_stage(stages.get(word.lower(), item.stage)))
    notes = [counted(f"Photos with no '{key}' stay in their folder's split", blank)] if blank else []
    return Step(placed, (), notes)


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
    if not (_fractions(options) or options.folds) and (options.stratify or (options.group_by and len(stages) == 1)):
        option = "stratify" if options.stratify else "group_by"
        raise UsageError(f"{option} has nothing to split. Give test_fraction or validation_fraction too, or folds.")


def _stage_at(position: float, options: Options) -> str:
    # The fractions take opposite ends of the range, so that changing one leaves the other's photos alone.
    if position < options.test_fraction:
        return "test"
    return "validation" if position >= 1 - options.validation_fraction else "train"


def _by_position(groups: Sequence[Group], options: Options) -> list[str]:
    """A stage for each group. Copies can chain a great part of a set into one group, which must not swamp a split."""
    total = sum(len(group.rows) for group in groups)
    fractions = _fractions(options)
    stages = []
    for group in groups:
        stage = _stage_at(group.position, options)
        is_too_large = len(group.rows) > 2 * fractions.get(stage, 1) * total
        stages.append("train" if group.is_linked and is_too_large else stage)
    return stages


def strata_of(items: Sequence[Item], columns: Columns, least_share: float) -> Sequence[Hashable]:
    """What stands for each item's class: its rarest tag, or the quantile of its number."""
    label = columns.get("label", _TAGS if targets_objects(columns) else None)
    labels: list[Any] = [item.label for item in items]
    if label is None or not classes.is_other_target(label):
        return labels
    if label.type is FieldType.TAGS:
        counts = Counter(tag for tags in labels for tag in tags or ())
        return [min(tags or (), key=lambda tag: (counts[tag], tag), default=None) for tags in labels]
    if label.type is not FieldType.NUMBER or label.shape:
        holds = "is a vector of numbers" if label.type is FieldType.NUMBER else f"has the type {label.type}"
        raise UsageError(f"stratify spreads classes, tags or single numbers, and the label {holds}. Leave it out.")
    known = sorted(number for number in labels if number is not None and not math.isnan(number))
    count = min(max(int(len(known) * least_share), 1), _MOST_QUANTILES)
    edges = [known[len(known) * step // count] for step in range(1, count)]
    return [None if number is None else bisect.bisect(edges, number) for number in labels]


def _stratified(
    items: Sequence[Item], groups: Sequence[Group], fractions: Mapping[str, float], columns: Columns
) -> list[str]:
    """A stage for each group. The rarest class chooses first."""
    strata = strata_of(items, columns, min(fractions.values()))
    sizes_by_class: dict[Hashable, Counter[int]] = defaultdict(Counter)
    for number, group in enumerate(groups):
        for row in group.rows:
            sizes_by_class[items[row].side, strata[row]][number] += 1

    stages: dict[int, str] = {}
    for label in sorted(sizes_by_class, key=lambda label: (len(sizes_by_class[label]), str(label))):
        _spread_class(sizes_by_class[label], fractions, stages)
    return [stages[number] for number in range(len(groups))]


def _spread_class(sizes: Mapping[int, int], fractions: Mapping[str, float], stages: dict[int, str]) -> None:
    """Adds to `stages` the groups that hold a class. `sizes` says how many of the class each holds."""
    for done, (stage, fraction) in enumerate(fractions.items(), 1):
        free = [group for group in sizes if group not in stages]
        if stage != "test":
            free.reverse()

        # Each stage that is still to come keeps a group, if the class has enough of them.
        present = {stages.get(group) for group in sizes}
        still_empty = sum(later not in present for later in [*list(fractions)[done:], "train"])
        has_enough = len(sizes) > len(fractions)
        spare = len(free) - still_empty if has_enough else min(len(free) - 1, 1)

        held = sum(size for group, size in sizes.items() if stages.get(group) == stage)
        wanted = fraction * sum(sizes.values())
        for group in free:
            if spare > 0 and held + sizes[group] / 2 < wanted:
                stages[group] = stage
                held += sizes[group]
                spare -= 1
        if not held and spare > 0:
            smallest = min(free, key=sizes.__getitem__)
            stages[smallest] = stage

    for group in sizes:
        stages.setdefault(group, "train")


def _one_by_one(items: Sequence[Item], contents: Contents, options: Options) -> Step:
    placed = []
    for item, position, is_sound in zip(items, positions_of(contents.hashes), contents.is_sound, strict=True):
        is_free = is_sound and item.stage == "train"
        placed.append(item.in_stage(_stage_at(position, options)) if is_free else item)
    return Step(placed)


def _in_groups(items: Sequence[Item], contents: Contents, options: Options, columns: Columns) -> Step:
    free = []
    settled = []
    for group in groups_of(items, contents, options.group_by, ["label", *columns]):
        earliest = min((items[row].stage for row in group.rows), key=STAGES.index)
        if earliest == "train":
            free.append(group)
        else:
            settled.append((group, earliest))
    if options.stratify and _fractions(options):
        stages = _stratified(items, free, _fractions(options), columns)
    else:
        stages = _by_position(free, options)

    placed = list(items)
    moved = []
    for group, stage in [*zip(free, stages, strict=True), *settled]:
        for row in group.rows:
            item = items[row]
            if item.stage == "train":
                placed[row] = item.in_stage(stage)
            elif options.group_by and item.stage != stage:
                placed[row] = item.in_stage(stage)
                moved.append(item.name)
    note = counted("Photos moved out of the source's own split, to stay with their group", moved)
    return Step(placed, (), [note] if moved else [])


def _share_notes(before: Sequence[Item], after: Sequence[Item], options: Options) -> Iterator[str]:
    counts = Counter(placed.stage for item, placed in zip(before, after, strict=True) if item.stage == "train")
    total = counts.total()
    for stage, fraction in _fractions(options).items():
        if not any(item.stage == stage for item in after):
            yield f"No photo fell into the {stage} split. Raise {stage}_fraction, or add photos."
            continue
        allowed = min(fraction / 2, _MOST_SHARE_OFF) * total
        if abs(counts[stage] - fraction * total) > max(allowed, 1):
            cause = "There are few groups, or large ones." if options.group_by else "There are few different photos."
            advice = "" if options.stratify else " --stratify comes nearer."
            yield (
                f"The {stage} split has {counts[stage] / total:.0%} of the photos ({counts[stage]:,} of {total:,}), "
                f"far from the {fraction:.0%} that {stage}_fraction asks for. {cause}{advice}"
            )


def split(items: Sequence[Item], contents: Contents, options: Options, columns: Columns) -> Step:
    if options.group_by or options.stratify:
        step = _in_groups(items, contents, options, columns)
    else:
        step = _one_by_one(items, contents, options)

    had_train = any(item.stage == "train" for item in items)
    if options.group_by and had_train and not any(item.stage == "train" for item in step.items):
        raise DataError(f"group_by {options.group_by} leaves nothing in train. Group more finely, or add --stratify.")
    return step._replace(notes=[*step.notes, *_share_notes(items, step.items, options)])
