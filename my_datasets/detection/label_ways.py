"""The ways on from label files that would not be used."""

import contextlib
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from my_datasets.conventions.splits import SPLIT_WORD, Split, split_called, split_in
from my_datasets.detection import splits, tables
from my_datasets.detection.case import Case, top_of
from my_datasets.detection.narrowing import without
from my_datasets.detection.reading import ignoring
from my_datasets.errors import DataError, UsageError, Way, first_few
from my_datasets.files import Json
from my_datasets.globs import escaped
from my_datasets.labels import neighbours
from my_datasets.labels.label_file import LabelFile
from my_datasets.labels.name_index import Name
from my_datasets.labels.table import keys_of
from my_datasets.labels.tables.cells import Table
from my_datasets.labels.tables.label_column import counts_rows
from my_datasets.photos.formats import has_picture_suffix

_MOST_CHOICES = 6
MOST_NUMBERED_CLASSES = 10


def without_files(*files: LabelFile) -> Way:
    return Way(
        f"Without {first_few(file.path for file in files)}", ignoring(*(f"/{escaped(one.path)}" for one in files))
    )


def _without_strays(names: Sequence[Name], case: Case) -> Json:
    """Leaves out the outer folders in which no photo has one of these names."""
    matches = case.files.index.find(names)
    tops = {top_of(case.files.pictures[number]) for match in matches for number in match.photos}
    strays = {file for file in case.pictures if top_of(file) not in tops and not split_in(file.folder)}
    ways = without(strays, set(case.pictures) - strays) if tops else []
    return next((dict(way.arguments) for way in ways), {})


def as_texts(files: Sequence[LabelFile], case: Case) -> Iterator[Way]:
    suffix = files[0].file.suffix
    if suffix in ("txt", "json") and not neighbours.resemblance(files[len(files) // 2]):
        names = [Name(file.name.partition(".")[0]) for file in files]
        ignored = _without_strays(names, case).get("types", [])
        yield Way("To store each as text", {"types": [f"{suffix}=text", *ignored]})


def as_lists(files: Sequence[LabelFile]) -> Iterator[Way]:
    """Files whose names differ only in a split's word are one set of lists, as trainlist01 and testlist01 are."""
    sets: dict[str, dict[LabelFile, Split]] = defaultdict(dict)
    for file in files:
        if len(words := SPLIT_WORD.findall(file.name)) == 1 and (split := split_called(words[0])):
            sets[SPLIT_WORD.sub("", file.path)][file] = split
    others = {file for own in sets.values() for file in own}
    for own in sets.values():
        way = splits.as_lists(own)
        types = [*way.arguments["types"], *without_files(*(others - own.keys())).arguments["types"]]  # type: ignore[misc]
        yield Way(f"For the splits in {first_few(file.path for file in own)}", {"types": types}, is_candidate=True)


def _has_words(table: Table, key: str) -> bool:
    return any(re.search(r"[^\W\d]{2}", str(row.values.get(key) or "")) for row in table.rows)


def _may_be_amounts(table: Table, key: str) -> bool:
    """Many different whole numbers may be counts or angles as well as classes."""
    cells = {str(row.values.get(key) or 0).strip().removeprefix("-") for row in table.rows}
    return len(cells) > MOST_NUMBERED_CLASSES and all(map(str.isdecimal, cells))


def _likeliest_first(table: Table, columns: Sequence[str]) -> list[str]:
    """Columns of a few different words are the likeliest classes. A few columns of numbers keep their order."""
    cells = {key: {str(row.values[key]) for row in table.rows if row.values.get(key)} for key in columns}
    are_words = {key: _has_words(table, key) for key in columns}
    if len(columns) <= _MOST_CHOICES and not any(are_words.values()):
        return list(columns)
    return sorted(columns, key=lambda key: (len(cells[key]) < 2, not are_words[key], len(cells[key])))


def _by_columns(files: Sequence[LabelFile], case: Case) -> Iterator[Way]:
    start = tables.start_of(files[0], case.label_files)[0]
    of_photos = [
        key for key in start.columns if any(has_picture_suffix(str(row.values.get(key))) for row in start.rows[-1:])
    ]
    stated = {"id_column": of_photos[0]} if len(of_photos) > 1 else {}
    options = case.label_files.options.updated(stated)
    keys = keys_of(start, files[0].location, replace(case.label_files, options=options))
    rows = [row for file in files for row in tables.whole_table(file, case.label_files).rows]
    taken = (keys.folder, splits.column_of_splits(files[0], case.label_files), *of_photos)
    free = [key for key in keys.others if key not in taken and not (start.has_header and counts_rows(start, key))]
    columns = _likeliest_first(start, free)

    arguments = _without_strays([Name(str(row.values.get(keys.id)), row.file) for row in rows], case) | stated
    arguments["labels"] = sorted(file.location for file in files)
    for key in columns[:_MOST_CHOICES]:
        labelled = arguments | {"label_column": key}
        if _may_be_amounts(start, key):
            yield Way(f"For '{key}' as an amount", labelled | {"types": [*arguments.get("types", ()), "label=number"]})
        yield Way(f"For '{key}' as the label", labelled)
    if 1 < len(columns) <= _MOST_CHOICES and not any(_has_words(start, key) for key in columns):
        yield Way("For all columns as a vector", arguments | {"label_column": columns})


def as_tables(files: Sequence[LabelFile], case: Case) -> Iterator[Way]:
    """Offers each column of tables that are alike as the label. A file that is no table gives no way."""
    if not neighbours.resemblance(files[0]):
        with contextlib.suppress(DataError, UsageError):
            yield from _by_columns(files, case)
