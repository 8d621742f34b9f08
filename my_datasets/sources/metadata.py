"""Labels and extra columns from a metadata.csv or metadata.jsonl among the photos."""

import posixpath
import unicodedata
from collections import defaultdict
from collections.abc import Mapping, Sequence

from my_datasets.errors import DataError, counted
from my_datasets.example.columns import Column
from my_datasets.example.fields import Content
from my_datasets.example.remarks import Event, as_remark
from my_datasets.example.verdicts import IGNORED
from my_datasets.files import Json
from my_datasets.photos.limits import BadPhoto
from my_datasets.photos.samples import bytes_column, evidence_of
from my_datasets.sources import tables
from my_datasets.sources.columns import typed
from my_datasets.sources.entry import MAIN_PICTURE, Entry, Listing, is_clutter

NAMES = ("metadata.csv", "metadata.jsonl")
PICTURE_ENDING = f"_{tables.FILE_COLUMN}"  # Of a column that names another picture of the example.

Cells = Json


def loosely(path: str) -> str:
    """A path as a person on another system might type it."""
    return unicodedata.normalize("NFC", posixpath.normpath(path.replace("\\", "/"))).casefold()


class _Files:
    def __init__(self, entries: Sequence[Entry]) -> None:
        self._alike = defaultdict(list)
        for entry in entries:
            self._alike[loosely(entry.path)].append(entry.path)

    def named(self, written: object, sheet: Entry) -> str | None:
        path = posixpath.join(posixpath.dirname(sheet.path), str(written or ""))
        alike = self._alike.get(loosely(path)) or self._alike.get(loosely(str(written or "")), [])
        return path if path in alike else alike[0] if len(alike) == 1 else None


def _is_sheet(entry: Entry) -> bool:
    return bool(entry.loader) and posixpath.basename(entry.path).lower() in NAMES and not is_clutter(entry.path)


def attach(listing: Listing) -> Listing:
    if not any(map(_is_sheet, listing.others)):
        return listing
    known = _Files([*listing.photos, *listing.others])
    rows: dict[str, Cells] = {}
    sheet_of: dict[str, Entry] = {}
    others = []
    notes = list(listing.notes)
    for entry in listing.others:
        if not _is_sheet(entry):
            others.append(entry)
            continue
        name = f"{listing.name}/{entry.path}"
        orphans = []
        try:
            table = tables.read(bytes(entry.read()), name, tables.FILE_COLUMN)
        except BadPhoto as error:
            raise DataError(f"{name} {error}. Check its permissions.") from error
        for line, row in table.rows:
            written = row.get(tables.FILE_COLUMN)
            if path := known.named(written, entry):
                given = {key: value for key, value in row.items() if key != tables.FILE_COLUMN}
                rows[path] = merged(rows.get(path, {}), given, f"{name}, line {line}, gives {written}")
                sheet_of[path] = entry
            else:
                orphans.append(f"{written or 'no name'} (line {line})")
        notes += [*table.notes, counted(f"Rows of {entry.path} with no file", orphans)] if orphans else table.notes
        reason = f"read as metadata; rows with no file: {', '.join(orphans)}" if orphans else "read as metadata"
        others.append(entry.having(outcome=IGNORED, remarks=(as_remark(reason),)))
    photos, pictures = _with_partners(listing.photos, rows, known, sheet_of)
    named_by = {key + PICTURE_ENDING for key in pictures}
    values = typed([{key: one for key, one in row.items() if key not in named_by} for row in rows.values()])
    fields = dict(zip(rows, values.rows, strict=True))
    if bare := [entry.path for entry in photos if entry.path not in fields]:
        notes.append(counted("Photos with no row in the metadata", bare))
    photos = [
        entry.having(fields={**(entry.details.fields or {}), **fields[entry.path]})
        if entry.path in fields
        else entry.remarked(Event.NO_ROW.remark("the metadata"))
        for entry in photos
    ]
    columns = {**listing.columns, **values.columns, **pictures}
    return listing.but(photos=photos, others=others, columns=columns, notes=[*notes, *values.notes])


def _with_partners(
    photos: Sequence[Entry], rows: Mapping[str, Cells], known: _Files, sheet_of: Mapping[str, Entry]
) -> tuple[Sequence[Entry], dict[str, Column]]:
    """A column such as mask_file_name, if it names only pictures that have no row of their own, holds them."""
    by_path = {entry.path: entry for entry in photos}
    columns = {}
    partners: dict[str, list[tuple[str, Entry]]] = defaultdict(list)
    for column in dict.fromkeys(key for row in rows.values() for key in row if key.endswith(PICTURE_ENDING)):
        cells = {path: tables.parsed(row[column]) for path, row in rows.items() if row.get(column)}
        found = [
            (path, known.named(name, sheet_of[path]) or "")
            for path, cell in cells.items()
            for name in (cell if isinstance(cell, list) else [cell])
        ]
        if found and all(other in by_path and other not in rows for _, other in found):
            key = column.removesuffix(PICTURE_ENDING)
            for path, other in found:
                partners[path].append((key, by_path[other]))
            is_list = any(isinstance(cell, list) for cell in cells.values())
            seen = evidence_of(key, _samples([by_path[other] for _, other in found[:4]]))
            columns[key] = bytes_column(seen, is_list).but(lies_on=MAIN_PICTURE)
    taken = {entry.path for pairs in partners.values() for _, entry in pairs}
    kept = [entry for entry in photos if entry.path not in taken]
    return [one.having(partners=tuple(partners[one.path])) if one.path in partners else one for one in kept], columns


def _samples(entries: Sequence[Entry]) -> list[Content]:
    try:
        return [entry.read() for entry in entries]
    except BadPhoto:
        return []


def merged(earlier: Mapping[str, object], row: Mapping[str, object], where: str) -> Cells:
    for key, value in row.items():
        if earlier.get(key, value) != value:
            raise DataError(f"{where} a second '{key}': {value!r} after {earlier[key]!r}. Keep one row for each photo.")
    return {**earlier, **row}
