"""Folds for cross-validation, as a column of the training split."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping, Sequence

from my_datasets.conventions.splits import Split
from my_datasets.errors import DataError, UsageError, first_few
from my_datasets.example.columns import Columns, PlainColumn, Storage
from my_datasets.history.entries import Entry
from my_datasets.options import Options
from my_datasets.planning.allocation import clips
from my_datasets.planning.allocation.groups import Group, groups_of
from my_datasets.planning.allocation.splits import strata_of
from my_datasets.planning.contents import Contents
from my_datasets.planning.sample import Sample
from my_datasets.sources.listing import Log

FOLD = "fold"
FOLD_COLUMN = PlainColumn(storage=Storage.INT)
_NO_FOLD = -1


def _folds_of(groups: Sequence[Group], strata: Sequence[Hashable], count: int, fixed: Mapping[int, int]) -> list[int]:
    """Each group goes to the fold that has the least of its rarest class. Rare classes and large groups go first.

    The folds of some rows are `fixed`, and their groups follow them.
    """
    sizes = Counter(strata[row] for group in groups for row in group.rows)
    rarest = [min((strata[row] for row in group.rows), key=lambda one: (sizes[one], str(one))) for group in groups]
    held: dict[Hashable, Counter[int]] = defaultdict(Counter)
    totals: Counter[int] = Counter()
    folds = [0] * len(groups)

    settled = [next((fixed[row] for row in group.rows if row in fixed), None) for group in groups]

    def precedence(number: int) -> tuple[bool, int, str, int]:
        return settled[number] is None, sizes[rarest[number]], str(rarest[number]), -len(groups[number].rows)

    for number in sorted(range(len(groups)), key=precedence):
        fold = settled[number]
        if fold is None:
            loads = [(held[rarest[number]][one], totals[one]) for one in range(count)]
            fold = loads.index(min(loads))
        folds[number] = fold
        for row in groups[number].rows:
            held[strata[row]][fold] += 1
            totals[fold] += 1
    return folds


def give_folds(
    samples: Sequence[Sample],
    contents: Contents,
    columns: Columns,
    options: Options,
    earlier: Mapping[Sample, Entry],
    log: Log,
) -> None:
    count = options.folds
    assert count
    if FOLD in columns:
        raise UsageError(f"The source has a column '{FOLD}' of its own. Choose by that, and leave out folds.")
    rows = [row for row, sample in enumerate(samples) if sample.split is Split.TRAIN]
    train = [samples[row] for row in rows]
    whole = clips.videos_in(train) if options.group_by else clips.clips_for_folds(train, count, log)
    groups = groups_of(train, contents.take(rows), options.group_by, columns, whole)
    if len(groups) < count:
        what = "groups" if options.group_by else "different photos"
        raise DataError(f"train has {len(groups)} {what}, too few for {count} folds. Lower folds.")
    classes = strata_of(train, columns, 1 / count) if options.stratify else [None] * len(train)
    strata = [(sample.side, one) for sample, one in zip(train, classes, strict=True)]
    fold_of: dict[Sample, int] = {}
    fixed = {row: int(earlier[one].fold) for row, one in enumerate(train) if one in earlier and earlier[one].fold}
    for group, fold in zip(groups, _folds_of(groups, strata, count, fixed), strict=True):
        fold_of |= {train[row]: fixed.get(row, fold) for row in group.rows}
    sizes = Counter(fold_of.values())
    note = f"The column '{FOLD}' divides train into folds of {first_few((f'{sizes[n]:,}' for n in range(count)), 10)}."
    log.note(note)
    for sample in samples:
        sample.values = {**sample.values, FOLD: fold_of.get(sample, _NO_FOLD)}
