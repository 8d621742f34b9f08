"""The table that the option `labels` names."""

import posixpath
from collections import defaultdict
from collections.abc import Mapping, Sequence

from my_datasets.conventions.names import names_a_target, plainest_label
from my_datasets.errors import DataError, counted, first_few
from my_datasets.example.columns import OBJECTS, PICTURE_TYPES, FieldType
from my_datasets.example.remarks import Event
from my_datasets.example.verdicts import SKIPPED
from my_datasets.files import as_path
from my_datasets.options import Options
from my_datasets.planning import id_column
from my_datasets.planning.items import Item, Labelled, Step, find_column
from my_datasets.sources.entry import Entry, Listing, has_photo_suffix
from my_datasets.sources.finder import Finder
from my_datasets.sources.tables import joining, reading
from my_datasets.sources.tables.cells import TableRow, column_name
from my_datasets.sources.tables.nesting import with_nested_columns


def columns_in_use(options: Options) -> set[str]:
    """Those that other options go by, in lower case."""
    conditions = [*options.where, *options.a_where, *options.b_where]
    names = [options.split_column, options.group_by, *(one.partition("=")[0].strip() for one in conditions)]
    return {name.casefold() for name in names if name}


class LabelTable:
    def __init__(self, options: Options, listings: Sequence[Listing]) -> None:
        self._options = options
        self._name = str(options.labels)
        inside = [one.name for one in listings if self._name.startswith(one.name + "/")]
        self._folder = posixpath.dirname(self._name.removeprefix(inside[0] + "/")) if inside else ""
        self._pictures = [entry for listing in listings for entry in listing.photos]
        self._finder = Finder(entry.path for entry in self._pictures)

        self._stated_id = column_name(options.id_column) if options.id_column else None
        self._table = reading.read(as_path(self._name).read_bytes(), self._name, self._stated_id, self._names_a_photo)
        if not self._table.rows:
            raise DataError(f"{self._name} has a header and no rows. Give a table with a row for each photo.")
        self._table = self._table._replace(rows=with_nested_columns(self._table.rows, options.declared))
        self.columns = self._table.columns

        stated = options.label_keys(self.columns)
        self.label_keys = [find_column("label_column", column_name(key), self.columns) for key in stated]
        declared = options.declared
        if len(self.label_keys) == 1 and "label" in declared:
            declared[self.label_keys[0]] = declared.pop("label")
        self._declared = joining.declared_for(self.columns, declared)

        exact = [key for key, one in self._declared.items() if one in (FieldType.MASK, FieldType.VALUES)]
        found = (self._picture(row, column) for column in exact for row in self._table.rows)
        self._set_apart = {id(entry): entry for entry in found if entry}

    def _names_a_photo(self, written: str) -> bool:
        return bool(self._finder.named(written, self._folder))

    def _picture(self, row: TableRow, column: str) -> Entry | None:
        found = [self._pictures[number] for number in self._finder.named(row.cells.get(column), self._folder)]
        if len(found) > 1:  # As where masks/ has the same names as images/.
            found = [one for one in found if names_a_target(posixpath.dirname(one.path))] or found
        if len(found) > 1:
            raise self._ambiguity(row, column, [entry.path for entry in found])
        return found[0] if found else None

    def _ambiguity(self, row: TableRow, column: str, paths: Sequence[str]) -> DataError:
        return DataError(
            f"{row.where}: the id '{row.cells[column]}' is ambiguous, since it fits {first_few(paths)}. "
            "Write it with its folder and extension, or build from the one folder that the table is about."
        )

    def without_its_masks(self, listing: Listing) -> Listing:
        """Masks and measurements that the rows name are no photos, and their folders are no classes."""
        return listing.but(photos=[entry for entry in listing.photos if id(entry) not in self._set_apart])

    def _id_column(self, finder: Finder) -> tuple[str, list[str]]:
        if self._stated_id:
            return self._stated_id, []
        pictures = joining.picture_columns(self._declared)
        free = [key for key in self.columns if key not in self._declared and key not in self.label_keys]
        photos = [key for key in pictures if self._declared[key] is FieldType.PHOTO]
        if len(photos) > 1 and not any(has_photo_suffix(str(self._table.rows[0].cells.get(key))) for key in free):
            return photos[0], []
        candidates = free or photos or self.columns
        return id_column.choose(self._table, candidates, lambda cell: finder.named(cell, self._folder), self._name)

    def _guessed_label_keys(self, columns: Sequence[str]) -> list[str]:
        declared = self._options.declared.get("label")
        if plainest := plainest_label(columns):
            return [plainest]
        if declared in PICTURE_TYPES:
            return []
        taken = {*columns_in_use(self._options), *map(str.casefold, joining.picture_columns(self._declared))}
        taken.update(key.casefold() for key, one in self._declared.items() if one is FieldType.BOX)
        taken.update(key.casefold() for key in columns if key.startswith(f"{OBJECTS}/"))
        free = [column for column in columns if column.casefold() not in taken]
        if self._table.has_header:
            free = [column for column in free if not id_column.is_index(column)] or free
        elif declared in (FieldType.NUMBER, FieldType.TAGS):
            return free
        return free if len(free) == 1 else []

    def _label_notes(self, columns: Sequence[str]) -> list[str]:
        if not self.label_keys and not self._declared and self._options.declared.get("label") not in PICTURE_TYPES:
            listed = first_few(columns, 8)
            return [f"No column of {self._name} is plainly the label. Name one with --label-column: {listed}."]
        if self.label_keys not in ([], ["label"]) and not self._options.label_column:
            return [f"The labels are the column {first_few(map(repr, self.label_keys))} of {self._name}."]
        return []

    def _rows_of(self, items: Sequence[Item], finder: Finder, key: str) -> tuple[dict[int, list[TableRow]], list[str]]:
        """The rows of each item by its number, and the rows that name none."""
        rows_of = defaultdict(list)
        orphans = []
        for row in self._table.rows:
            found = finder.named(row.cells.get(key), self._folder)
            if len(found) > 1:
                raise self._ambiguity(row, key, [items[number].name for number in found])
            if found:
                rows_of[found[0]].append(row)
            else:
                orphans.append(f"{row.cells.get(key) or 'no id'} (line {row.line})")
        if not rows_of:
            raise DataError(
                f"No id in {self._name} matches a photo: '{key}' holds {first_few(orphans, 2)}, and the photos are "
                f"{first_few((item.name for item in items), 2)}. Check the table, or name its column with --id-column."
            )
        return rows_of, orphans

    def _join(self, items: Sequence[Item], rows_of: Mapping[int, Sequence[TableRow]], key: str) -> joining.Joined:
        """A single label column is called `label` from here on."""
        declared = dict(self._declared)
        declared.pop(key, None)
        renamed = {}
        if len(self.label_keys) == 1:
            renamed = {"label": "source_label", self.label_keys[0]: "label"}
            if "label" in self._options.declared:
                declared[self.label_keys[0]] = self._options.declared["label"]
        elif self.label_keys:
            renamed = {"label": "source_label"} if "label" not in self.label_keys else {}
            declared.pop("label", None)
            declared |= dict.fromkeys(self.label_keys, FieldType.NUMBER)

        def as_stored(row: TableRow) -> TableRow:
            return row._replace(cells={renamed.get(name, name): one for name, one in row.cells.items() if name != key})

        return joining.join(
            [item.entry for item in items],
            {number: list(map(as_stored, rows)) for number, rows in rows_of.items()},
            {renamed.get(name, name): field_type for name, field_type in declared.items()},
            self._options.classes,
            self._table.decimal_mark,
            self._picture,
        )

    def attach(self, labelled: Labelled) -> Labelled:
        items = labelled.step.items
        is_same = len(items) == len(self._pictures) and all(
            a.entry is b for a, b in zip(items, self._pictures, strict=True)
        )
        finder = self._finder if is_same else Finder(item.name for item in items)
        key, id_notes = self._id_column(finder)
        others = [column for column in self.columns if column != key]
        self.label_keys = self.label_keys or self._guessed_label_keys(others)
        rows_of, orphans = self._rows_of(items, finder, key)
        joined = self._join(items, rows_of, key)

        examples: list[Item] = []
        bare = []
        for number, item in enumerate(items):
            if number in joined.examples:
                examples += map(item.holding, joined.examples[number])
            elif item.name not in joined.partners:
                examples.append(item.holding(item.entry.remarked(Event.NO_ROW.remark("the table of labels"))))
                bare.append(item.name)

        skipped = [*joined.skipped, *joined.unused(self._pictures)]
        unmatched = (entry for entry in self._set_apart.values() if entry.path not in joined.partners)
        verdicts = [entry.verdict(SKIPPED) for entry in skipped]
        verdicts += [entry.verdict(SKIPPED, "its row names no photo") for entry in unmatched]
        notes = [*self._table.notes, *id_notes, *joined.notes, *self._label_notes(others)]
        if orphans:
            notes.append(counted(f"Rows of {self._name} with no photo", orphans))
        if bare:
            notes.append(counted(f"Photos with no row in {self._name}", bare))
        return labelled.then(Step(examples, verdicts, notes), joined.columns)
