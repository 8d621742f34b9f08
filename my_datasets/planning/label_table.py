"""The table that the option `labels` names."""

import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence

from my_datasets.errors import DataError, UsageError, counted, first_few
from my_datasets.example.columns import Column
from my_datasets.example.remarks import Event
from my_datasets.files import Json, as_path
from my_datasets.options import Options
from my_datasets.photos import formats
from my_datasets.planning.items import Item, Step, find_column
from my_datasets.sources import metadata, tables
from my_datasets.sources.columns import typed
from my_datasets.sources.entry import Listing, is_clutter

_PLAIN_ID = re.compile(r"((image|img|photo|picture|file)[\W_]?)?(id|name|path|file|file[\W_]?name|image|img|photo)?")
_PLAIN_LABELS = (r"labels?", r"(class|category|target)([\W_]?name)?", r"(label|class|category)[\W_]?(id|name)")
_TABLE_SUFFIXES = ("csv", "tsv", "jsonl", "xlsx")
_LABEL_FILE_SUFFIXES = ("txt", "xml", "json")


def _without_extension(path: str) -> str:
    stem, suffix = os.path.splitext(path)
    return stem if suffix[1:] in formats.PHOTO_SUFFIXES else path


class _Photos:
    """Finds photos by an id with or without its folders and its extension."""

    def __init__(self, items: Sequence[Item], table_folder: str) -> None:
        self._table_folder = table_folder
        self._paths = [metadata.loosely(item.name) for item in items]
        self._by_stem = defaultdict(list)
        for index, path in enumerate(self._paths):
            self._by_stem[_without_extension(posixpath.basename(path))].append(index)

    def named(self, written: object) -> list[int]:
        """The photos that fit the id best."""
        wanted = metadata.loosely(str(written).strip()) if written is not None else ""
        bare = _without_extension(wanted)
        beside = posixpath.normpath(posixpath.join(self._table_folder, bare))
        fits = {}
        for index in self._by_stem.get(posixpath.basename(bare), ()):
            path = _without_extension(self._paths[index])
            if f"/{path}".endswith(f"/{bare}") or f"/{bare}".endswith(f"/{path}"):
                has_suffix = wanted != bare and self._paths[index].endswith(wanted[len(bare) :])
                is_below = bool(self._table_folder) and path.startswith(self._table_folder + "/")
                shared_folders = min(path.count("/"), bare.count("/"))
                fits[index] = (
                    is_below,
                    shared_folders,
                    path == beside and wanted != posixpath.basename(bare),
                    has_suffix,
                )
        return [index for index, fit in fits.items() if fit == max(fits.values())]


def _id_column(rows: Sequence[Mapping[str, object]], columns: Sequence[str], photos: _Photos, name: str) -> str:
    """The column that names the most photos. A plain name settles a tie."""
    scores = {
        column: (
            len({index for row in rows[:2000] for index in photos.named(row.get(column))}),
            bool(_PLAIN_ID.fullmatch(column.lower())),
        )
        for column in columns
    }
    best = [column for column, score in scores.items() if score == max(scores.values())]
    choices = {tuple(tuple(photos.named(row.get(column))) for row in rows[:2000]) for column in best}
    if len(choices) > 1:
        raise DataError(f"{name} could name the photos in {' or '.join(map(repr, best))}. Say which with --id-column.")
    return best[0]


def _label_column(columns: Sequence[str], options: Options) -> str | None:
    if options.label_column:
        return find_column("label_column", tables.column_name(options.label_column), columns)
    plain = (column for pattern in _PLAIN_LABELS for column in columns if re.fullmatch(pattern, column.lower()))
    conditions = [*options.where, *options.a_where, *options.b_where]
    taken = [options.split_column, options.group_by, *(one.partition("=")[0].strip() for one in conditions)]
    free = [column for column in columns if column.casefold() not in {one.casefold() for one in taken if one}]
    return next(plain, free[0] if len(free) == 1 else None)


def attach(items: Sequence[Item], options: Options, sources: Sequence[str]) -> tuple[Step, dict[str, Column]]:
    """The items with their rows as fields, and the table's columns."""
    name = str(options.labels)
    stated = tables.column_name(options.id_column) if options.id_column else None
    table = tables.read(as_path(name).read_bytes(), name, stated)
    if not table.rows:
        raise DataError(f"{name} has a header and no rows. Give a table with a row for each photo.")
    folders = [posixpath.dirname(name.removeprefix(one + "/")) for one in sources if name.startswith(one + "/")]
    photos = _Photos(items, metadata.loosely(folders[0]) if any(folders) else "")
    columns = list(dict.fromkeys(key for _, row in table.rows for key in row))
    id_column = stated or _id_column([row for _, row in table.rows], columns, photos, name)
    if not stated and not _PLAIN_ID.fullmatch(id_column.lower()) and photos.named(id_column):
        raise DataError(f"{name} begins with the photo '{id_column}' and has no header. Add one, such as id,label.")
    label_column = _label_column([column for column in columns if column != id_column], options)
    renamed = {"label": "source_label", label_column: "label"} if label_column else {}
    rows: dict[int, Json] = {}
    orphans = []
    for line, row in table.rows:
        written = row.get(id_column)
        found = photos.named(written)
        if len(found) > 1:
            raise DataError(
                f"{name}, line {line}: the id '{written}' is ambiguous, since it fits "
                f"{first_few(items[index].name for index in found)}. Write it with its folder and extension, "
                "or build from the one folder that the table is about."
            )
        if found:
            given = {renamed.get(key, key): value for key, value in row.items() if key != id_column}
            rows[found[0]] = metadata.merged(rows.get(found[0], {}), given, f"{name}, line {line}, gives {written}")
        else:
            orphans.append(f"{written or 'no id'} (line {line})")
    if not rows:
        raise DataError(
            f"No id in {name} matches a photo: '{id_column}' holds {first_few(orphans, 2)}, and the photos are "
            f"{first_few((item.name for item in items), 2)}. Check the table, or name its column with --id-column."
        )
    values = typed(list(rows.values()))
    fields = dict(zip(rows, values.rows, strict=True))
    notes = [*table.notes, *values.notes]
    if label_column is None:
        notes.append(
            f"No column of {name} is plainly the label. Name one with --label-column: {first_few(columns, 8)}."
        )
    elif not options.label_column and label_column != "label":
        notes.append(f"The labels are the column '{label_column}' of {name}.")
    if orphans:
        notes.append(counted(f"Rows of {name} with no photo", orphans))
    if bare := [item.name for index, item in enumerate(items) if index not in fields]:
        notes.append(counted(f"Photos with no row in {name}", bare))
    labelled = [
        Item(
            item.entry.having(fields={**item.fields, **fields[index]})
            if index in fields
            else item.entry.remarked(Event.NO_ROW.remark("the table of labels")),
            item.stage,
            item.side,
            item.label,
        )
        for index, item in enumerate(items)
    ]
    return Step(labelled, (), notes), values.columns


def relabelled(items: Sequence[Item], columns: Mapping[str, Column], wanted: str) -> tuple[Step, dict[str, Column]]:
    """Takes the labels from another column of the source's own metadata or records."""
    if not columns:
        raise UsageError("label_column needs a table. Give one with --labels.")
    key = find_column("label_column", wanted, list(columns))
    changed = [
        Item(
            item.entry.having(fields={**item.fields, "label": item.fields.get(key)}), item.stage, item.side, item.label
        )
        for item in items
    ]
    return Step(changed), {"label": columns[key]}


def unused_notes(listings: Sequence[Listing], used: str | None, is_unlabelled: bool) -> list[str]:
    """Names the files that look like labels and were not read."""
    notes = []
    for listing in listings:
        unread = [
            entry
            for entry in listing.others
            if not is_clutter(entry.path) and f"{listing.name}/{entry.path}" != used
            if posixpath.basename(entry.path).lower() not in metadata.NAMES
        ]
        sheets = [entry.path for entry in unread if entry.suffix in _TABLE_SUFFIXES]
        if sheets and not used:
            notes.append(counted("Tables that were not read", sheets, "To take labels from one, give it as --labels."))
        texts = [entry.path for entry in unread if entry.suffix in _LABEL_FILE_SUFFIXES]
        texts = [path for path in texts if not re.search(r"readme|licen[cs]e|features|_info|my_datasets", path.lower())]
        if texts and is_unlabelled:
            advice = (
                "The photos have no classes. If these hold them, make a CSV table of them, and give it as --labels."
            )
            notes.append(counted("Files that may hold labels were not read", texts, advice))
    return notes
