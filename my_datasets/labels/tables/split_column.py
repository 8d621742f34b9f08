"""The column of a table that gives each photo its split."""

import difflib
from collections import Counter
from collections.abc import Iterable, Sequence

from my_datasets.conventions.names import names_a_label, names_a_split
from my_datasets.conventions.splits import SPLITS, Split, split_called, split_in
from my_datasets.errors import DataError
from my_datasets.labels.tables.cells import flag_in
from my_datasets.sources.rows import Row

_MOST_WORDS = 8
_LEAST_LIKENESS_OF_A_SLIP = 0.8


def word_in(row: Row, key: str) -> str:
    value = row.values.get(key)
    return "" if value is None else str(value).strip()


def splits_of(key: str, words: Iterable[str]) -> dict[str, Split]:
    """Returns the split of each word in a column. One such as `is_valid` holds flags for the split that it names."""
    flags = {word: flag_in(word) for word in words if word}
    flagged = split_in(key)
    if flagged and None not in flags.values():
        other = Split.TEST if flagged is Split.TRAIN else Split.TRAIN
        return {word: flagged if flag else other for word, flag in flags.items()}
    return {word: split_called(word) or split_in(word) or Split.OTHER for word in flags}


def holds_splits(key: str, rows: Sequence[Row]) -> bool:
    """A column that is named so needs one word of a split. Any other needs them in most rows."""
    counts = Counter(word_in(row, key) for row in rows)
    if names_a_label(key) or (len(counts) > _MOST_WORDS and not names_a_split(key)):
        return False
    splits = splits_of(key, counts)
    if names_a_split(key):
        return any(split in SPLITS for split in splits.values())
    is_a_flag = key.lower().startswith("is") and split_in(key) is not None
    known = [word for word in splits if splits[word] in SPLITS and (is_a_flag or split_called(word))]
    return 2 * sum(counts[word] for word in known) > len(rows) and Split.TRAIN in splits.values()


def choose(columns: Iterable[str], rows: Sequence[Row]) -> str | None:
    return next(
        (key for key in sorted(columns, key=lambda key: not names_a_split(key)) if holds_splits(key, rows)), None
    )


def splits_in_column(key: str, rows: Sequence[Row]) -> list[Split | None]:
    """Returns each row's split. A word that names none leaves its photo out, unless it looks like a slip."""
    words = [word_in(row, key) for row in rows]
    splits = splits_of(key, set(words))
    unknown = [word for word, split in splits.items() if split is Split.OTHER]
    for word in sorted(unknown):
        is_a_slip = difflib.get_close_matches(word.lower(), SPLITS, 1, _LEAST_LIKENESS_OF_A_SLIP)
        if is_a_slip or sorted(word.lower()) in map(sorted, SPLITS) or len(unknown) == len(splits):
            where = rows[words.index(word)].where
            raise DataError(f"{where}: '{key}' has the split '{word}'. Write train, validation or test there.")
    return list(map(splits.get, words))
