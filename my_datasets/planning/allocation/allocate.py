"""Gives each sample its split and its fold, and keeps what the last build has settled."""

from collections.abc import Sequence

from my_datasets.errors import UsageError
from my_datasets.example.columns import Columns
from my_datasets.history.last import History, fractions_of
from my_datasets.options import Options
from my_datasets.planning.allocation.earlier import earlier_entries, kept_splits
from my_datasets.planning.allocation.folds import give_folds
from my_datasets.planning.allocation.splits import split_off
from my_datasets.planning.contents import Contents
from my_datasets.planning.sample import Sample
from my_datasets.sources.listing import Log


def require_applicable(samples: Sequence[Sample], options: Options) -> None:
    splits = {sample.split for sample in samples}
    for split in fractions_of(options).keys() & splits:
        own = (
            f"'{options.split_column}' makes a {split} split"
            if options.split_column
            else f"The source has its own {split} folder"
        )
        raise UsageError(f"{own}, so {split}_fraction cannot apply. Drop one of the two.")
    if not (fractions_of(options) or options.folds) and (options.stratify or (options.group_by and len(splits) == 1)):
        option = "stratify" if options.stratify else "group_by"
        raise UsageError(f"{option} has nothing to split. Give test_fraction or validation_fraction too, or folds.")


def allocate(
    samples: Sequence[Sample], contents: Contents, columns: Columns, options: Options, history: History | None, log: Log
) -> None:
    keeps_folds = history and options.folds and history.keeps_folds(options)
    staying = history.staying_splits(options) if history else set()
    earlier = earlier_entries(samples, contents, history) if history and (keeps_folds or staying) else {}
    split_off(samples, contents, columns, options, kept_splits(earlier, staying, options), log)
    if options.folds:
        give_folds(samples, contents, columns, options, earlier if keeps_folds else {}, log)
