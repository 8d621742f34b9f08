"""Test and validation are split off train: by each group's hash, or class by class."""

import bisect
import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import Any

from my_datasets.conventions.splits import SPLITS, Split
from my_datasets.errors import DataError, UsageError
from my_datasets.example.columns import Columns, FieldType
from my_datasets.history.last import fractions_of
from my_datasets.options import Options
from my_datasets.planning.allocation import clips
from my_datasets.planning.allocation.earlier import KeptSplits
from my_datasets.planning.allocation.groups import Group, groups_of, positions_of_twins
from my_datasets.planning.contents import Contents
from my_datasets.planning.sample import Sample, label_of
from my_datasets.sources.listing import Log

_MOST_SHARE_OFF = 0.1
_MOST_QUANTILES = 10


def _split_at(position: float, options: Options) -> Split:
    # The fractions take opposite ends of the range, so that changing one leaves the other's photos alone.
    if position < options.test_fraction:
        return Split.TEST
    return Split.VALIDATION if position >= 1 - options.validation_fraction else Split.TRAIN


def _by_position(groups: Sequence[Group], options: Options) -> list[Split]:
    """Returns a split for each group.

    Copies can chain a great part of a set into one group, which must not swamp a split.
    """
    total = sum(len(group.rows) for group in groups)
    fractions = fractions_of(options)
    splits = []
    for group in groups:
        split = _split_at(group.position, options)
        is_too_large = len(group.rows) > 2 * fractions.get(split, 1) * total
        splits.append(Split.TRAIN if group.is_linked and is_too_large else split)
    return splits


def strata_of(samples: Sequence[Sample], columns: Columns, least_share: float) -> Sequence[Hashable]:
    """Returns what stands for each sample's class: its rarest tag, or the quantile of its number."""
    label = columns.get("label")
    labels: list[Any] = [label_of(sample, columns) for sample in samples]
    if label and label.type in (FieldType.CLASS, FieldType.PLAIN):
        return labels
    if label is None or label.type is FieldType.TAGS:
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
    samples: Sequence[Sample],
    groups: Sequence[Group],
    fractions: Mapping[Split, float],
    columns: Columns,
    fixed: Mapping[int, Split],
) -> list[Split]:
    """Returns a split for each group. The rarest class chooses first. Some groups are `fixed` already."""
    strata = strata_of(samples, columns, min(fractions.values()))
    sizes_by_class: dict[Hashable, Counter[int]] = defaultdict(Counter)
    for number, group in enumerate(groups):
        for row in group.rows:
            sizes_by_class[samples[row].side, strata[row]][number] += 1

    splits = dict(fixed)
    for label in sorted(sizes_by_class, key=lambda label: (len(sizes_by_class[label]), str(label))):
        _spread_class(sizes_by_class[label], fractions, splits)
    return [splits[number] for number in range(len(groups))]


def _spread_class(sizes: Mapping[int, int], fractions: Mapping[Split, float], splits: dict[int, Split]) -> None:
    """Adds to `splits` the groups that hold a class. `sizes` says how many of the class each holds."""
    for done, (split, fraction) in enumerate(fractions.items(), 1):
        free = [group for group in sizes if group not in splits]
        if split != Split.TEST:
            free.reverse()

        # Each split that is still to come keeps a group, if the class has enough of them.
        present = {splits.get(group) for group in sizes}
        still_empty = sum(later not in present for later in [*list(fractions)[done:], Split.TRAIN])
        has_enough = len(sizes) > len(fractions)
        spare = len(free) - still_empty if has_enough else min(len(free) - 1, 1)

        held = sum(size for group, size in sizes.items() if splits.get(group) == split)
        wanted = fraction * sum(sizes.values())
        for group in free:
            if spare > 0 and held + sizes[group] / 2 < wanted:
                splits[group] = split
                held += sizes[group]
                spare -= 1
        if not held and spare > 0:
            smallest = min(free, key=sizes.__getitem__)
            splits[smallest] = split

    for group in sizes:
        splits.setdefault(group, Split.TRAIN)


def _one_by_one(samples: Sequence[Sample], contents: Contents, options: Options, kept: KeptSplits) -> None:
    for sample, position, is_sound in zip(samples, positions_of_twins(contents), contents.is_sound, strict=True):
        if is_sound and sample.split is Split.TRAIN:
            sample.split = kept.fixed.get(sample) or kept.allowed(_split_at(position, options), [sample])


def _fixed_groups(samples: Sequence[Sample], groups: Sequence[Group], kept: KeptSplits, log: Log) -> dict[int, Split]:
    """New members follow their group. Where it has come to span splits, they join the earliest of those."""
    fixed = {}
    divided = []
    for number, group in enumerate(groups) if kept.fixed else ():
        splits = {kept.fixed[samples[row]] for row in group.rows if samples[row] in kept.fixed}
        if splits:
            fixed[number] = min(splits, key=SPLITS.index)
        if len(splits) > 1:
            divided.append(samples[group.rows[0]].name)
    log.count("Groups that now span splits, since each photo keeps the split that it had", divided)
    return fixed


def _in_groups(
    samples: Sequence[Sample], contents: Contents, columns: Columns, options: Options, kept: KeptSplits, log: Log
) -> None:
    free = []
    settled = []
    for group in groups_of(samples, contents, options.group_by, columns, clips.videos_in(samples)):
        earliest = min((samples[row].split for row in group.rows), key=SPLITS.index)
        if earliest == Split.TRAIN:
            free.append(group)
        else:
            settled.append((group, earliest))
    fixed = _fixed_groups(samples, free, kept, log)
    if options.stratify and fractions_of(options):
        splits = _stratified(samples, free, kept.open_to_old or fractions_of(options), columns, fixed)
    else:
        splits = [
            fixed.get(number) or kept.allowed(split, [samples[row] for row in free[number].rows])
            for number, split in enumerate(_by_position(free, options))
        ]

    moved = []
    for group, split in [*zip(free, splits, strict=True), *settled]:
        for row in group.rows:
            sample = samples[row]
            if sample.split is Split.TRAIN:
                sample.split = kept.fixed.get(sample, split)
            elif options.group_by and sample.split is not split:
                sample.split = split
                moved.append(sample.name)
    log.count("Photos moved out of the source's own split, to stay with their group", moved)


def _share_notes(from_train: Sequence[Sample], after: Sequence[Sample], options: Options) -> Iterator[str]:
    counts = Counter(sample.split for sample in from_train)
    total = counts.total()
    for split, fraction in fractions_of(options).items():
        if not any(sample.split == split for sample in after):
            yield f"No photo fell into the {split} split. Raise {split}_fraction, or add photos."
            continue
        allowed = min(fraction / 2, _MOST_SHARE_OFF) * total
        if abs(counts[split] - fraction * total) > max(allowed, 1):
            cause = "There are few groups, or large ones." if options.group_by else "There are few different photos."
            advice = "" if options.stratify else " --stratify comes nearer."
            yield (
                f"The {split} split has {counts[split] / total:.0%} of the photos ({counts[split]:,} of {total:,}), "
                f"far from the {fraction:.0%} that {split}_fraction asks for. {cause}{advice}"
            )


def split_off(
    samples: Sequence[Sample], contents: Contents, columns: Columns, options: Options, kept: KeptSplits, log: Log
) -> None:
    """Moves the asked shares out of train, and keeps each group within one split."""
    from_train = [sample for sample in samples if sample.split is Split.TRAIN]
    rows = [row for row, sample in enumerate(samples) if options.group_by or not sample.is_frame]
    has_videos = len(rows) < len(samples)
    photos, of_photos = ([samples[row] for row in rows], contents.take(rows)) if has_videos else (samples, contents)
    if options.group_by or options.stratify:
        _in_groups(photos, of_photos, columns, options, kept, log)
    else:
        _one_by_one(photos, of_photos, options, kept)
    if has_videos and (fractions := fractions_of(options)):
        has_classes = options.stratify or ("label" in columns and columns["label"].type is FieldType.CLASS)
        classes = strata_of(samples, columns, min(fractions.values())) if has_classes else [None] * len(samples)
        shares = clips.Shares(classes, kept.open_to_old or fractions, options.stratify, kept)
        clips.split_videos(samples, contents, shares, log)
    if options.group_by and from_train and not any(sample.split is Split.TRAIN for sample in samples):
        raise DataError(f"group_by {options.group_by} leaves nothing in train. Group more finely, or add --stratify.")
    log.note(*_share_notes(from_train, samples, options))
