"""The splits that a column of a table gives, or lists such as train.txt."""

import contextlib
import dataclasses
from collections import defaultdict
from collections.abc import Iterable, Sequence

from my_datasets.conventions.names import names_a_split
from my_datasets.conventions.splits import SPLITS, Split, splits_in
from my_datasets.detection.tables import start_of, whole_table
from my_datasets.errors import DataError, Way, first_few
from my_datasets.labels import exported
from my_datasets.labels.label_file import LabelFile, LabelFiles
from my_datasets.labels.side_files import named_split, rows_of_lists, split_lists
from my_datasets.labels.tables import split_column
from my_datasets.sources.rows import Row


def _adds_splits(splits: Iterable[Split | None], label_files: LabelFiles) -> bool:
    """Says whether these splits add to those of the folders. A fraction that is given wins over them."""
    of_folders = set(splits_in({file.folder for file in label_files.pictures}).values())
    fractions = {
        Split.TEST: label_files.options.test_fraction,
        Split.VALIDATION: label_files.options.validation_fraction,
    }
    known = {split for split in splits if split in SPLITS}
    has_train = Split.TRAIN in known | of_folders
    return has_train and bool(known - of_folders - {Split.TRAIN}) and not any(map(fractions.get, filter(None, known)))


def column_of_splits(file: LabelFile, label_files: LabelFiles) -> str | None:
    """Returns the column that may hold them, by the start of the table. A faulty one is reported when it is read."""
    if any(own.path == exported.OPTIONS_FILE for own in label_files.inventory.own_files):
        return None  # The splits of an export are its folders.
    with contextlib.suppress(DataError):
        table = start_of(file, label_files)[0]
        columns = [key for key in table.columns if not label_files.options.ignores(key)]
        return split_column.choose(columns, table.rows) or next(filter(names_a_split, columns), None)
    return None


def in_a_column(files: Sequence[LabelFile], label_files: LabelFiles) -> Way | None:
    """A table may be sorted by its splits, so all of it is read."""
    key = next(filter(None, (column_of_splits(file, label_files) for file in files)), None)
    if key is None or label_files.options.goes_by(key):
        return None
    words = {split_column.word_in(row, key) for file in files for row in whole_table(file, label_files).rows}
    if not _adds_splits(split_column.splits_of(key, words).values(), label_files):
        return None
    return Way(f"The splits are those in the column '{key}'.", {"split_column": key})


def as_lists(splits: dict[LabelFile, Split]) -> Way:
    meaning = f"The splits are those that {first_few((file.path for file in splits), 3)} list."
    return Way(meaning, {"types": [f"{file.path}={split}" for file, split in splits.items()]})


def _are_rivals(lists: Sequence[LabelFile], rows: Sequence[Row]) -> bool:
    """Says whether several folders, such as those of folds, each have a list for train with the same photos."""
    folder_of = {file.location: file.folder for file in lists}
    folders = defaultdict(set)
    for row in rows:
        if row.split is Split.TRAIN:
            folders[row.name].add(folder_of[row.file])
    return 2 * sum(len(own) > 1 for own in folders.values()) > len(folders)


def in_lists(label_files: LabelFiles) -> Way | None:
    named = {file: found.split for file in label_files.files if (found := named_split(file))}
    if not named:
        return None
    own = dataclasses.replace(label_files, files=list(named))
    lists = split_lists(own, task="Segmentation") or split_lists(own, kind="csv")
    rows = rows_of_lists(lists, label_files.index)
    is_taken = _adds_splits((row.split for row in rows), label_files) and not _are_rivals(lists, rows)
    return as_lists({file: named[file] for file in lists}) if is_taken else None
