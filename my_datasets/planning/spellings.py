"""Classes that are spelt in two ways become one."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence

from my_datasets.conventions.splits import Split
from my_datasets.errors import first_few
from my_datasets.example.columns import ClassColumn, Columns
from my_datasets.options import Options
from my_datasets.planning.classes import change_labels, labels_in
from my_datasets.planning.sample import Sample
from my_datasets.sources.listing import Log


def _lie_side_by_side(samples: Sequence[Sample], spellings: Sequence[str]) -> bool:
    parents = defaultdict(set)
    for folder in {sample.file.folder for sample in samples}:
        parts = unicodedata.normalize("NFC", folder).split("/")
        for depth, part in enumerate(parts):
            if part in spellings:
                parents[tuple(parts[:depth])].add(part)
    return any(len(names) > 1 for names in parents.values())


def _merged(samples: Sequence[Sample], key: str, listed: Sequence[str]) -> dict[object, str]:
    """The spelling of a list of classes wins, and else the commonest in train."""
    by_word = defaultdict(list)
    for name in sorted({label for label in labels_in(samples, key) if isinstance(label, str)} | set(listed)):
        by_word[unicodedata.normalize("NFKC", name).strip().rstrip(".").casefold()].append(name)
    new_names: dict[object, str] = {}
    for word, spellings in by_word.items():
        if len(word) < 2 or len(spellings) < 2 or sum(name in listed for name in spellings) > 1:
            continue
        if not _lie_side_by_side(samples, spellings):
            counts = Counter(labels_in((sample for sample in samples if sample.split is Split.TRAIN), key))
            best = max(spellings, key=lambda name: (name in listed, counts[name]))
            new_names |= {name: best for name in spellings if name != best}
    return new_names


def merge_spellings(samples: Sequence[Sample], columns: Columns, options: Options, log: Log) -> None:
    """Single letters, folders that lie side by side and the entries of a list of classes stay apart."""
    for key, column in columns.items():
        if (
            isinstance(column, ClassColumn)
            and not (column.names and options.classes)
            and (new_names := _merged(samples, key, options.classes or column.names))
        ):
            change_labels(samples, key, lambda label: new_names.get(label, label))
            merged = first_few(f"'{old}' is '{new}'" for old, new in new_names.items())
            log.found.append(f"Classes that are spelt in two ways are one: {merged}.")
