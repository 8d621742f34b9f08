"""A row may name its photo in two cells, or name several photos: by their folder, or by how their names begin."""

import dataclasses
from collections.abc import Collection, Sequence

from my_datasets.labels.label_file import Inventory
from my_datasets.labels.name_index import Name
from my_datasets.labels.tables.cells import Table
from my_datasets.sources.rows import Row


def _cell(row: Row, key: str) -> str:
    return str(row.values.get(key) or "").strip()


def _last_folder(row: Row, key: str) -> str:
    return _cell(row, key).replace("\\", "/").rstrip("/").rpartition("/")[2]


def folder_column(table: Table, id_key: str, inventory: Inventory) -> str | None:
    """Returns the column of folders, without which the names would not tell the photos apart."""
    names = {_cell(row, id_key) for row in table.rows}
    folders = inventory.folder_names - {""}
    others = [key for key in table.columns if key != id_key and len(names) < len(table.rows)]
    key = next((key for key in others if all(_last_folder(row, key) in folders for row in table.rows)), None)
    if key is None:
        return None
    matches = inventory.index.find([Name(name, table.rows[0].file) for name in names])
    return key if any(len(match.photos) > 1 for match in matches) else None


def put_folders_in_front(rows: Sequence[Row], key: str) -> None:
    for row in rows:
        row.name = f"{_cell(row, key)}/{row.name}"


def column_of_groups(table: Table, columns: Collection[str], inventory: Inventory) -> str | None:
    """Returns the column whose cells name the most groups of photos."""
    counts = {key: len({_cell(row, key).casefold() for row in table.rows} & inventory.groups.keys()) for key in columns}
    return max(counts, key=counts.__getitem__) if any(counts.values()) else None


def one_for_each_photo(rows: list[Row], inventory: Inventory) -> list[Row]:
    """Repeats each row for the photos of the group that it names, unless the table names photos themselves."""
    if any(inventory.index.knows(row.name) for row in rows):
        return rows
    repeated = []
    for row in rows:
        photos = inventory.groups.get(row.name.strip().casefold(), ())
        repeated += [dataclasses.replace(row, values=dict(row.values), name=file.path) for file in photos] or [row]
    return repeated
