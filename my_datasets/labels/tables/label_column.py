"""The columns of a table that hold the label."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from my_datasets.conventions.names import likely_label, names_a_caption, plainest_label
from my_datasets.example.columns import FieldType
from my_datasets.labels.tables import id_column, split_column
from my_datasets.labels.tables.cells import Table, flag_in
from my_datasets.photos.formats import has_photo_suffix


class LabelColumns(NamedTuple):
    keys: Sequence[str] = ()
    type: FieldType | None = None  # Where the columns themselves show it.
    is_plain: bool = True  # Otherwise it is merely the only other column.


def _cells(table: Table, key: str) -> list[str]:
    return [str(row.values.get(key)).strip() for row in table.rows]


def counts_rows(table: Table, key: str) -> bool:
    """R heads its row numbers X, which is also a coordinate."""
    return id_column.is_index(key) and len(set(_cells(table, key))) == len(table.rows)


def _by_flags(table: Table, free: Sequence[str]) -> LabelColumns | None:
    """Columns of 0 and 1 are classes where each row has exactly one 1."""
    flags = {key: [cell != "None" and flag_in(cell) for cell in _cells(table, key)] for key in free}
    keys = [key for key in free if None not in flags[key]]
    if len(keys) < 2:
        return None
    counts = {sum(map(bool, row)) for row in zip(*(flags[key] for key in keys), strict=True)}
    if counts == {1}:
        return LabelColumns(keys, FieldType.CLASS)
    return LabelColumns(keys, FieldType.TAGS) if keys == list(free) else None


def guess(table: Table, free: Sequence[str], folders: Collection[str]) -> LabelColumns:
    """Chooses among the `free` columns. `folders` are the names of the source's own."""
    if plainest := plainest_label(free):
        return LabelColumns([plainest])
    if table.has_header:
        free = [key for key in free if not counts_rows(table, key)] or free
    free = [key for key in free if not split_column.holds_splits(key, table.rows)]
    free = [key for key in free if not any(map(has_photo_suffix, _cells(table, key)[:9]))]
    if likely := likely_label(free):
        return LabelColumns([likely], FieldType.TEXT if names_a_caption(likely) else None)
    of_folders = [key for key in free if len(set(_cells(table, key))) > 1 and set(_cells(table, key)) <= set(folders)]
    if len(of_folders) == 1 and not _cells(table, of_folders[0])[0][:1].isdecimal():
        return LabelColumns(of_folders)
    return _by_flags(table, free) or LabelColumns(free if len(free) == 1 else (), is_plain=False)
