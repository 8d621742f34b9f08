"""A table's rows as the fields and the further pictures of the photos that they name."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from my_datasets.example.columns import PICTURE_ENDING, PICTURE_TYPES, Column, FieldType, Storage
from my_datasets.example.verdicts import SKIPPED
from my_datasets.sources.entry import Entry
from my_datasets.sources.tables.cells import TableRow
from my_datasets.sources.tables.columns import typed

FindPicture = Callable[[TableRow, str], Entry | None]  # The file that a row names in a column.
ColumnTypes = Mapping[str, FieldType]


class Joined(NamedTuple):
    examples: dict[int, list[Entry]]  # By the photo's number. A photo that is in several rows may have several.
    skipped: list[Entry]
    partners: set[str]  # The paths of the further pictures.
    columns: dict[str, Column]
    notes: list[str]

    def unused(self, photos: Iterable[Entry]) -> list[Entry]:
        """The further pictures that only skipped rows name."""
        if not self.skipped:
            return []
        entries = [entry for own in self.examples.values() for entry in own]
        told = {partner.path for entry in entries for _, partner in entry.details.partners}
        told.update(entry.path for entry in (*entries, *self.skipped))
        left = (entry for entry in photos if entry.path in self.partners and entry.path not in told)
        return [entry.set_aside(SKIPPED, "its row was skipped") for entry in left]


def declared_for(columns: Iterable[str], declared: ColumnTypes) -> dict[str, FieldType]:
    """The declared types of a table's columns, whose names may be typed in any letter case."""
    by_folded = {key.casefold(): field_type for key, field_type in declared.items()}
    found = {}
    for column in columns:
        as_picture = by_folded.get(column.removesuffix(PICTURE_ENDING).casefold())
        field_type = declared.get(column) or by_folded.get(column.casefold())
        if field_type or as_picture in PICTURE_TYPES:
            found[column] = field_type or as_picture or FieldType.PLAIN
    return found


def picture_columns(declared: ColumnTypes) -> list[str]:
    return [column for column, field_type in declared.items() if field_type in PICTURE_TYPES]


def _examples_in(rows: Sequence[TableRow], declared: ColumnTypes) -> list[Sequence[TableRow]]:
    """The rows of one photo make one example, unless they name other pictures."""
    pictures = picture_columns(declared)
    if not pictures:
        return [rows]
    types = set(declared.values())
    if FieldType.PHOTO in types and not types & {FieldType.TAGS, FieldType.TEXT}:
        return [[row] for row in rows]
    groups = defaultdict(list)
    for row in rows:
        groups[tuple(str(row.cells.get(column)) for column in pictures)].append(row)
    return list(groups.values())


def without(row: TableRow, columns: Collection[str]) -> TableRow:
    return row._replace(cells={key: cell for key, cell in row.cells.items() if key not in columns}) if columns else row


def join(
    photos: Sequence[Entry],
    rows_of: Mapping[int, Sequence[TableRow]],
    declared: ColumnTypes,
    classes: Collection[str],
    decimal_mark: str,
    find_picture: FindPicture,
) -> Joined:
    """`rows_of` has the rows of each photo, without the column that names it. `declared` is by column."""
    pictures = picture_columns(declared)
    owners = []
    examples = []
    for number, rows in rows_of.items():
        for own in _examples_in(rows, declared):
            owners.append(number)
            examples.append(own)
    values = typed([[without(row, pictures) for row in own] for own in examples], declared, classes, decimal_mark)

    joined = Joined({number: [] for number in rows_of}, [], set(), values.columns, values.notes)
    for column in pictures:
        joined.columns[column.removesuffix(PICTURE_ENDING)] = Column(Storage.IMAGE, declared[column])
    for number, (row, *_), fields in zip(owners, examples, values.rows, strict=True):
        entry = photos[number].with_fields(fields)
        found = {column: find_picture(row, column) for column in pictures}
        partners = [(column.removesuffix(PICTURE_ENDING), one) for column, one in found.items() if one]
        joined.partners.update(one.path for _, one in partners)
        if missing := [column for column, one in found.items() if one is None]:
            reason = f"{row.where}: '{row.cells.get(missing[0]) or ''}' in '{missing[0]}' names no picture"
            joined.skipped.append(entry.set_aside(SKIPPED, reason))
            continue
        if partners:
            entry = entry.with_partners(partners).having(row=len(joined.examples[number]))
        joined.examples[number].append(entry)
    return joined
