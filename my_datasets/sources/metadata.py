"""Labels and extra columns from a metadata.csv or metadata.jsonl among the photos."""

import posixpath
import unicodedata
from collections import defaultdict
from typing import Any

from my_datasets.errors import DataError, first_few
from my_datasets.photos.limits import BadPhoto
from my_datasets.sources import tables
from my_datasets.sources.columns import typed_columns
from my_datasets.sources.entry import IGNORED, Entry, Listing, is_clutter

_NAMES = ("metadata.csv", "metadata.jsonl")


def _loosely(path: str) -> str:
    """A path as a person on another system might type it."""
    return unicodedata.normalize("NFC", posixpath.normpath(path.replace("\\", "/"))).casefold()


def attach(listing: Listing) -> None:
    sheets = [
        entry
        for entry in listing.entries
        if entry.outcome
        and entry.loader
        and posixpath.basename(entry.path).lower() in _NAMES
        and not is_clutter(entry.path)
    ]
    if not sheets:
        return
    files = defaultdict(list)
    for entry in listing.entries:
        files[_loosely(entry.path)].append(entry)
    for sheet in sheets:
        _attach_sheet(listing, sheet, files)
    listing.columns = typed_columns([entry.fields for entry in listing.entries if entry.fields], listing.notes)
    if bare := [entry for entry in listing.entries if entry.outcome is None and entry.fields is None]:
        for entry in bare:
            entry.remark("has no row in the metadata")
        listing.notes.append(f"Photos with no row in the metadata ({len(bare):,}): {first_few(e.path for e in bare)}.")


def _attach_sheet(listing: Listing, sheet: Entry, files: dict[str, list[Entry]]) -> None:
    name = f"{listing.name}/{sheet.path}"
    try:
        table = tables.read(bytes(sheet.read()), name, listing.notes)
    except BadPhoto as error:
        raise DataError(f"{name} {error}. Check its permissions.") from error
    orphans = []
    for line, row in table:
        written = str(row.pop(tables.FILE_COLUMN, None) or "")
        path = posixpath.join(posixpath.dirname(sheet.path), written)
        alike = files.get(_loosely(path)) or files.get(_loosely(written), [])
        matches = [entry for entry in alike if entry.path == path][-1:] or alike
        if len(matches) != 1:
            orphans.append(f"{written or 'no name'} (line {line})")
        else:
            matches[0].fields = _merged(matches[0].fields or {}, row, f"{name}, line {line}, gives {written}")
    sheet.reason = ""
    sheet.settle(IGNORED, "read as metadata" + f"; rows with no file: {', '.join(orphans)}" * bool(orphans))
    if orphans:
        listing.notes.append(f"Rows of {sheet.path} with no file ({len(orphans):,}): {first_few(orphans)}.")


def _merged(earlier: dict[str, Any], row: dict[str, Any], where: str) -> dict[str, Any]:
    for key, value in row.items():
        if earlier.get(key, value) != value:
            raise DataError(f"{where} a second '{key}': {value!r} after {earlier[key]!r}. Keep one row for each photo.")
    return earlier | row
