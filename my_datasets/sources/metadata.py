"""Labels and extra columns from a metadata.csv or metadata.jsonl among the photos."""

import posixpath
from collections import defaultdict
from collections.abc import Mapping, Sequence

from my_datasets.errors import DataError, counted
from my_datasets.example.columns import PICTURE_ENDING, Column, FieldType
from my_datasets.example.fields import Content
from my_datasets.example.remarks import Event, as_remark
from my_datasets.example.verdicts import IGNORED
from my_datasets.options import Options, type_flag
from my_datasets.photos.limits import BadPhoto
from my_datasets.photos.samples import bytes_column, evidence_of
from my_datasets.sources.entry import MAIN_PICTURE, Entry, Listing, has_photo_suffix, is_clutter
from my_datasets.sources.finder import loosely
from my_datasets.sources.tables import joining, reading
from my_datasets.sources.tables.cells import FILE_COLUMN, Table, TableRow, parsed
from my_datasets.sources.tables.nesting import with_nested_columns

_PARQUET_NAME = "metadata.parquet"
NAMES = ("metadata.csv", "metadata.jsonl", _PARQUET_NAME)

_Rows = Mapping[int, Sequence[TableRow]]  # By the number of their photo.


class _Files:
    """The photos come first, so that a photo's number is the same here as in the listing."""

    def __init__(self, listing: Listing) -> None:
        self._prefix = f"{listing.name}/"
        self.entries = [*listing.photos, *listing.others]
        self._alike = defaultdict(list)
        for number, entry in enumerate(self.entries):
            self._alike[loosely(entry.path)].append(number)

    def named(self, written: object, row: TableRow) -> int | None:
        text = str(written or "")
        path = posixpath.join(posixpath.dirname(row.file.removeprefix(self._prefix)), text)
        alike = self._alike.get(loosely(path)) or self._alike.get(loosely(text), [])
        exact = [number for number in alike if self.entries[number].path == path]
        best = exact or alike
        return best[0] if exact or len(best) == 1 else None

    def picture(self, row: TableRow, column: str) -> Entry | None:
        number = self.named(row.cells.get(column), row)
        return None if number is None or self.entries[number].details.outcome else self.entries[number]


def _is_sheet(entry: Entry) -> bool:
    return bool(entry.loader) and posixpath.basename(entry.path).lower() in NAMES and not is_clutter(entry.path)


def _sheets(listing: Listing) -> set[str]:
    """A Parquet file counts only where there is no table of text, and only if it names the photos."""
    found = [entry for entry in listing.others if _is_sheet(entry)]
    if texts := {entry.path for entry in found if entry.suffix != "parquet"}:
        return texts
    return {entry.path for entry in found if FILE_COLUMN in _read(entry, listing.name).columns}


def _read(sheet: Entry, source: str) -> Table:
    name = f"{source}/{sheet.path}"
    try:
        if sheet.suffix == "parquet":
            from my_datasets.sources.containers import hub_parquet  # pyarrow is slow to import.

            return hub_parquet.read_metadata(bytes(sheet.read()), name)
        return reading.read(bytes(sheet.read()), name, FILE_COLUMN)
    except BadPhoto as error:
        raise DataError(f"{name} {error}. Check its permissions.") from error


def _declared(columns: Sequence[str], options: Options) -> dict[str, FieldType]:
    """A column that is to become the label is read as the label's type."""
    declared = options.declared
    label_keys = () if options.labels else options.label_keys(columns)
    if len(label_keys) > 1:
        declared = dict.fromkeys(label_keys, FieldType.NUMBER) | declared
    elif label_keys and "label" in declared:
        declared[label_keys[0]] = declared["label"]
    if options.labels or label_keys not in ((), ("label",)):
        declared.pop("label", None)
    return joining.declared_for(columns, declared)


def attach(listing: Listing, options: Options) -> Listing:
    sheets = _sheets(listing)
    if not sheets or options.annotations in [f"{listing.name}/{path}" for path in sheets]:
        return listing
    known = _Files(listing)
    rows_of: dict[int, list[TableRow]] = defaultdict(list)
    others = []
    notes = list(listing.notes)
    decimal_marks = set()
    for entry in listing.others:
        if entry.path not in sheets:
            others.append(entry)
            continue
        table = _read(entry, listing.name)
        table = table._replace(rows=with_nested_columns(table.rows, options.declared))
        decimal_marks.add(table.decimal_mark)
        orphans = []
        for row in table.rows:
            cells = dict(row.cells)
            written = cells.pop(FILE_COLUMN, None)
            number = known.named(written, row)
            if number is None:
                orphans.append(f"{written or 'no name'} (line {row.line})")
            elif number < len(listing.photos):
                rows_of[number].append(row._replace(cells=cells))
        notes += [*table.notes, counted(f"Rows of {entry.path} with no file", orphans)] if orphans else table.notes
        reason = f"read as metadata; rows with no file: {', '.join(orphans)}" if orphans else "read as metadata"
        others.append(entry.having(outcome=IGNORED, remarks=(as_remark(reason),)))
    return _joined(listing.but(others=others, notes=notes), rows_of, known, options, min(decimal_marks))


def _joined(listing: Listing, rows_of: _Rows, known: _Files, options: Options, decimal_mark: str) -> Listing:
    names = list(dict.fromkeys(key for rows in rows_of.values() for row in rows for key in row.cells))
    declared = _declared(names, options)
    photos = list(listing.photos)
    columns = dict(listing.columns)
    notes = list(listing.notes)

    partners: set[str] = set()
    pictures = {}
    for name in (name for name in names if name.endswith(PICTURE_ENDING) and name not in declared):
        if found := _pictures_in(name, rows_of, known):
            key = name.removesuffix(PICTURE_ENDING)
            pictures[key] = _guessed_column(name, found, rows_of)
            for number, partner in found:
                photos[number] = photos[number].with_partners([(key, partner)])
                partners.add(partner.path)
            rows_of = {number: [joining.without(row, [name]) for row in rows] for number, rows in rows_of.items()}
        elif any(has_photo_suffix(str(rows[0].cells.get(name))) for rows in rows_of.values()):
            notes.append(f"'{name}' is stored as text. To store its pictures, add {type_flag(name, 'photo')}.")

    joined = joining.join(photos, rows_of, declared, options.classes, decimal_mark, known.picture)
    partners |= joined.partners
    examples = []
    bare = []
    for number, entry in enumerate(photos):
        if number in joined.examples:
            examples += joined.examples[number]
        elif entry.path not in partners:
            examples.append(entry.remarked(Event.NO_ROW.remark("the metadata")))
            bare.append(entry.path)
    if bare:
        notes.append(counted("Photos with no row in the metadata", bare))
    return listing.but(
        photos=examples,
        others=[*listing.others, *joined.skipped, *joined.unused(photos)],
        columns=columns | joined.columns | pictures,
        notes=[*notes, *joined.notes],
    )


def _pictures_in(column: str, rows_of: _Rows, known: _Files) -> list[tuple[int, Entry]]:
    """With the number of each one's photo. Empty unless all are pictures that have no row of their own."""
    found = []
    for number, (row, *repeats) in rows_of.items():
        if any(other.cells.get(column) != row.cells.get(column) for other in repeats):
            return []
        cell = parsed(row.cells.get(column) or [])
        for name in cell if isinstance(cell, list) else [cell]:
            other = known.named(name, row)
            if other is None or other in rows_of or known.entries[other].details.outcome:
                return []
            found.append((number, known.entries[other]))
    return found


def _guessed_column(name: str, found: Sequence[tuple[int, Entry]], rows_of: _Rows) -> Column:
    is_list = any(isinstance(parsed(rows[0].cells.get(name) or None), list) for rows in rows_of.values())
    seen = evidence_of(name.removesuffix(PICTURE_ENDING), _samples([entry for _, entry in found[:4]]))
    return bytes_column(seen, is_list).but(lies_on=MAIN_PICTURE)


def _samples(entries: Sequence[Entry]) -> list[Content]:
    try:
        return [entry.read() for entry in entries]
    except BadPhoto:
        return []
