"""The tables that label a source's photos, as the start of each shows."""

import dataclasses
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from my_datasets.conventions.names import (
    is_submission,
    names_a_split,
    names_an_id,
    plainest_label,
    speaks_of_labels,
)
from my_datasets.detection.reading import doubt, ignoring
from my_datasets.errors import DataError, UsageError, Way, first_few
from my_datasets.example.columns import PICTURE_ENDING
from my_datasets.globs import escaped
from my_datasets.labels import box_table, neighbours
from my_datasets.labels.label_file import LabelFile, LabelFiles
from my_datasets.labels.name_index import Name
from my_datasets.labels.table import METADATA_NAMES, Keys, keys_of, metadata_files
from my_datasets.labels.tables.cells import FILE_COLUMN, Table, column_name
from my_datasets.labels.tables.read import read_table
from my_datasets.sources.file import File
from my_datasets.sources.listing import Log

_BYTES_LOOKED_AT = 128 << 10
_MOST_BYTES_READ_WHOLE = 16 << 20
_MOST_CHOICES = 4
_LEAST_SHARE = 0.1


class TableLook(NamedTuple):
    """This is what the start of a table, or of a few among many that are alike, says."""

    files: Sequence[LabelFile]
    keys: Keys
    labels: Mapping[File, str]  # Of the photos that it names.
    photo_count: float  # This is an estimate, for all of its files.

    @property
    def is_meant(self) -> bool:
        return speaks_of_labels(self.files[0].name)

    @property
    def has_labels(self) -> bool:
        return bool(self.keys.label.keys) and (self.keys.label.is_plain or self.is_meant)


def start_of(file: LabelFile, label_files: LabelFiles) -> tuple[Table, float]:
    """Returns the first rows, and how many times larger the whole table is."""
    is_read_whole = file.file.suffix in ("xlsx", "parquet", "json")
    data = file.data(_MOST_BYTES_READ_WHOLE if is_read_whole else _BYTES_LOOKED_AT)
    if len(data) < file.file.size and not is_read_whole:
        data = data[: data.rfind(b"\n") + 1]
        while data.count(b'"') % 2:  # The cut fell inside a cell.
            data = data[: data.rfind(b"\n", 0, data.rfind(b'"')) + 1]
        data += b"\0" * (len(data) % 2 if data.startswith(b"\xff\xfe") else 0)  # In UTF-16, a line ends in two bytes.
    key = column_name(label_files.options.id_column) if label_files.options.id_column else None
    if file.kind == "csv" and file.name.lower() in METADATA_NAMES and file in metadata_files(label_files):
        key = FILE_COLUMN  # It may be the only column.
    return read_table(data, file.location, key, label_files.index.knows), file.file.size / max(len(data), 1)


def _numbers_name_photos(look: TableLook, table: Table, label_files: LabelFiles) -> bool:
    """Any table that counts its rows names some of the photos 1.jpg, 2.jpg and so on, so its headers must say so."""
    keys = look.keys
    if keys.id.lower() != "id" and names_an_id(keys.id):
        return True
    is_about_labels = look.is_meant or list(keys.label.keys) == ["label"]
    is_an_id = names_an_id(keys.id) or not table.has_header
    names_few = 2 * look.photo_count <= label_files.inventory.trained_on_count
    is_a_map_of_classes = names_few and len(table.rows) == len(set(look.labels.values()))
    return is_about_labels and is_an_id and not is_a_map_of_classes


def _look_at(file: LabelFile, files: Sequence[LabelFile], label_files: LabelFiles) -> TableLook | None:
    if is_submission(file.name) or box_table.claims(file) or neighbours.resemblance(file):
        return None
    table, scale = start_of(file, label_files)
    if not any(label_files.index.knows(str(cell)) for row in table.rows for cell in row.values.values()):
        return None
    keys = keys_of(table, file.location, label_files)
    names = [str(row.values.get(keys.id)) for row in table.rows]
    if keys.folder:
        names = [f"{row.values[keys.folder]}/{name}" for row, name in zip(table.rows, names, strict=True)]
    labels = {}
    matches = label_files.index.find([Name(name, file.location) for name in names])
    for row, match in zip(table.rows, matches, strict=True):
        for number in match.photos[:1]:
            labels[label_files.pictures[number]] = " ".join(str(row.values.get(key)) for key in keys.label.keys)
    look = TableLook(files, keys, labels, len(labels) * scale * len(files))
    is_by_chance = all(map(str.isdecimal, names)) and not _numbers_name_photos(look, table, label_files)
    return look if labels and not is_by_chance else None


def _is_a_faulty_table_of_labels(file: LabelFile, error: Exception, label_files: LabelFiles) -> bool:
    """Any other file that cannot be read as a table is none of our business."""
    if isinstance(error, UsageError) or file.kind != "csv" or is_submission(file.name):
        return False
    header, *lines = (re.split(r"\s*[,;\t|]\s*", line.replace('"', "")) for line in file.head().splitlines() or [""])
    is_about_labels = len(header) > 1 and (speaks_of_labels(file.name) or plainest_label(header) is not None)
    cells = (cell for line in lines for cell in line if not cell.isdecimal())
    return is_about_labels and any(map(label_files.index.knows, cells))


def look_at_tables(label_files: LabelFiles) -> list[TableLook]:
    quiet = dataclasses.replace(label_files, log=Log())
    groups = [group for group in label_files.groups if not group.are_sidecars and group.sample]
    candidates = [(group.sample[0], group.files) for group in groups if group.files[0].kind in ("csv", "txt", "jsonl")]
    candidates += [(file, [file]) for file in label_files.of_kind("parquet") if speaks_of_labels(file.name)]
    looks: list[TableLook] = []
    for file, files in candidates:
        if file.kind != "txt" or speaks_of_labels(file.name):
            try:
                looks += filter(None, [_look_at(file, files, quiet)])
            except (DataError, UsageError) as error:
                if _is_a_faulty_table_of_labels(file, error, label_files):
                    raise doubt(
                        str(error), Way("To build without that table", ignoring(f"/{escaped(file.path)}"))
                    ) from error
    return looks


def _adds_to_the_folders(looks: Sequence[TableLook], classes: Mapping[str, str], label_files: LabelFiles) -> bool:
    """Says whether to take the tables' labels where the folders have classes too. The audit finds contradictions."""
    pairs = {(classes.get(file.folder), label) for look in looks for file, label in look.labels.items()}
    both = {(folder, label) for folder, label in pairs if folder}
    names = {name.casefold() for name in classes.values()}
    labels = {label.casefold() for _, label in pairs}
    if 2 * len(labels & names) > len(labels):
        return True
    share = sum(look.photo_count for look in looks) / max(label_files.inventory.trained_on_count, 1)
    says_the_same = len(both) == len({folder for folder, _ in both}) == len({label for _, label in both})
    if says_the_same and both and (pairs == both or share >= 0.5):
        return pairs != both  # They add the labels of the photos that are in no class folder.
    return share >= _LEAST_SHARE


def with_labels(looks: Sequence[TableLook], classes: Mapping[str, str], label_files: LabelFiles) -> list[TableLook]:
    """Returns those that give the labels. `classes` gives the class of each folder that has one."""
    labelled = [look for look in looks if look.has_labels]
    if any(look.keys.label.is_plain for look in labelled):  # So the one other column of a test.csv is no label.
        labelled = [look for look in labelled if look.keys.label.is_plain]
    labelled = [look for look in labelled if _has_the_label_of(look, labelled)]
    return labelled if labelled and (not classes or _adds_to_the_folders(labelled, classes, label_files)) else []


def whole_table(file: LabelFile, label_files: LabelFiles) -> Table:
    return read_table(file.data(), file.location, None, label_files.index.knows)


def _columns_of(look: TableLook, label_files: LabelFiles) -> list[str]:
    """Any line of JSON, and any of many small tables, may bring a key of its own."""
    whole = [file for file in look.files if file.kind == "jsonl" or len(look.files) > 1]
    more = [key for file in whole for key in whole_table(file, label_files).columns if key != look.keys.id]
    return [*look.keys.others, *more]


def as_way(labelled: Sequence[TableLook], others: Sequence[TableLook], label_files: LabelFiles) -> Way:
    """Nobody named these tables, so their columns may be private. `others` give only the splits."""
    options = label_files.options
    wanted = {key.casefold() for key in (*options.declared, *(key for one in labelled for key in one.keys.label.keys))}
    columns = dict.fromkeys(key for look in (*labelled, *others) for key in _columns_of(look, label_files))
    private = [
        key
        for key in columns
        if wanted.isdisjoint([key.casefold(), key.casefold().removesuffix(PICTURE_ENDING)]) and not options.goes_by(key)
    ]
    files = sorted(file.location for look in (*labelled, *others) for file in look.files)
    meaning = ""
    if labelled:
        keys = labelled[0].keys.label.keys
        named = f"the column '{keys[0]}'" if len(keys) == 1 else f"the columns {first_few(keys, 3)}"
        meaning = f"Labels in {named} of {first_few(sorted(file.path for one in labelled for file in one.files), 3)}."
    if unstored := [key for key in private if not names_a_split(key)]:
        meaning += f" Other columns may be private, and are stored only with --labels: {first_few(unstored)}."
    return Way(meaning.strip(), {"labels": files, **ignoring(*private)})


def _has_the_label_of(look: TableLook, looks: Sequence[TableLook]) -> bool:
    """Where a label is only a table's one other column, that of the largest table counts."""
    largest = max(looks, key=lambda one: one.photo_count)
    return look.keys.label.is_plain or look.keys.label.keys == largest.keys.label.keys
