"""Everything that labels the pictures of a build is read here, as rows."""

import dataclasses
import posixpath
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from my_datasets import files
from my_datasets.arguments import IGNORE, INSTANCES
from my_datasets.errors import DataError, UsageError, first_few
from my_datasets.example.columns import MAIN_KEYS, PICTURE_TYPES, FieldType
from my_datasets.example.conditions import column_called, find_column
from my_datasets.files import as_path
from my_datasets.globs import as_expression
from my_datasets.labels import captures, ignored, side_files, sidecars, table
from my_datasets.labels.formats import read_annotations, read_instances
from my_datasets.labels.label_file import Inventory, LabelFile, LabelFiles, as_label_files
from my_datasets.labels.tables.split_column import splits_in_column
from my_datasets.options import Options
from my_datasets.sources import archive
from my_datasets.sources.file import File, Slices
from my_datasets.sources.listing import Context, Listing
from my_datasets.sources.rows import Labels, merged_labels
from my_datasets.sources.survey import LABEL_SUFFIXES, Purpose, Survey, is_a_pattern_of_labels, root_of

_MOST_COLUMNS = 10_000
_MOST_SPARSE_COLUMNS = 1_000


class ReadLabels(NamedTuple):
    own: list[Labels]  # Those of the sources themselves, which are about each picture before pairs are made.
    named: list[Labels]  # Those that the options name. Of two that have a column, the later one holds.
    ignored: dict[File, str]  # The files that `types` leaves out, each with its key.

    @property
    def all(self) -> list[Labels]:
        return [*self.own, *self.named]


def keys_in(found: Iterable[Labels]) -> set[str]:
    """Returns, in lower case, the names of the columns that were read, whether or not they are stored."""
    return {key.casefold() for labels in found for key in (*labels.keys(), *labels.used.keys)}


def _in_sources(label_files: LabelFiles, given: str) -> list[LabelFile]:
    """Returns the files of the sources that a path or a glob leads to. It may lead into an archive."""
    found = label_files.inventory.own_files
    below = [file for file in found if f"{file.location}/".startswith(f"{given}/")]
    return below or [file for file in found if as_expression(given).fullmatch(file.location)]


def table_file(label_files: LabelFiles, given: str) -> LabelFile:
    if inside := [file for file in label_files.inventory.own_files if file.location == given]:
        return inside[0]
    path = as_path(given)
    if not path.is_file():
        raise DataError(f"{given}, given as labels, does not exist. Check the path.")
    return as_label_files([File(path.name, Slices(path), 0, files.size_of(path))], str(path.parent))[0]


def _by_content(file: LabelFile, context: Context) -> list[LabelFile]:
    """A file that is given alone is known by its content, whatever its name. An archive gives its members."""
    start = file.data(512)
    path = as_path(file.location)
    if archive.is_zip(start) and file.file.suffix != "xlsx":
        return as_label_files(archive.list_zip(context.reachable(path), file.location, file.file.stamp), file.location)
    if archive.is_tar(start):
        return as_label_files(archive.list_tar(path, file.location, file.file.stamp, context), file.location)
    kind = {"{": "json", "[": "json", "<": "xml"}.get(file.head()[:1])
    is_unknown = file.kind != "yaml" and (kind or file.file.suffix not in LABEL_SUFFIXES)
    return [file._replace(kind=kind or "csv") if is_unknown else file]


def nearby_files(survey: Survey) -> list[LabelFile]:
    return [file for part in survey if part.purpose is Purpose.NEARBY for file in as_label_files(part.files, part.root)]


def _annotation_files(given: str, label_files: LabelFiles, survey: Survey, context: Context) -> LabelFiles:
    """Returns the files that a value of the option `annotations` leads to, and those nearby."""
    listing = label_files.listings[0]
    own = label_files.inventory.own_files
    found = own if given == listing.name else _in_sources(label_files, given)
    surveyed = [file for part in survey if part.purpose is Purpose.ANNOTATIONS for file in part.files]
    if surveyed and as_path(given) not in listing.containers:
        # The source's own files stand for those that it holds, so that the manifest says what became of them.
        twins = {file.location: file for file in own}
        root = root_of(surveyed[0], posixpath.dirname(given))
        found = [twins.get(file.location, file) for file in as_label_files(surveyed, root)]
    if [file.location for file in found] == [given]:
        found = _by_content(found[0], context)
    return dataclasses.replace(label_files, name=given, files=found, nearby=[*nearby_files(survey), *own])


def _keys_of_files(found: Sequence[Labels], options: Options) -> dict[str, FieldType]:
    """Returns the declared keys that name no column, and so may name a file ending or a folder."""
    known = keys_in(found) | set(MAIN_KEYS)
    if options.label_column or (options.labels and options.declared.get("label") not in PICTURE_TYPES):
        known.add("label")
    return {key: field_type for key, field_type in options.declared.items() if key.casefold() not in known}


def _take_splits(found: Sequence[Labels], wanted: str) -> None:
    key = find_column("split_column", wanted, list(dict.fromkeys(key for labels in found for key in labels.keys())))  # noqa: SIM118
    for labels in found:
        if own := column_called(key, labels.keys()):
            for row, split in zip(labels.rows, splits_in_column(own, labels.rows), strict=True):
                row.split = split


def _require_few_columns(labels: Labels, source: str) -> None:
    """Every example stores every column, so a key of its own in each row would take the square of the space."""
    keys = labels.keys()
    is_sparse = 10 * sum(len(row.values) for row in labels.rows) < len(keys) * len(labels.rows)
    limit = _MOST_SPARSE_COLUMNS if is_sparse else _MOST_COLUMNS
    if len(keys) > limit:
        raise DataError(
            f"{first_few(labels.read, 2) or source} has {len(keys):,} columns ({first_few(keys, 3)}), past the limit "
            f"of {limit:,}{' where most cells are empty' if is_sparse else ''}. Put such values into one list."
        )


def _read_own(label_files: LabelFiles, metadata_roots: Collection[str]) -> list[Labels]:
    """Reads what the sources themselves say of each picture: as containers, by their paths, and as metadata."""
    options = label_files.options
    contained = [listing.labels for listing in label_files.listings if listing.labels]
    for labels in contained:
        table.open_nested_cells(labels.rows, options.declared)
    own = [merged_labels(contained)] if contained else []
    if any(listing.has_captures for listing in label_files.listings):
        own.append(captures.of_sources(label_files.listings, options))
    return [*own, *filter(None, [table.read_metadata(label_files, metadata_roots)])]


def _read_tables(label_files: LabelFiles) -> list[Labels]:
    files = [table_file(label_files, path) for path in label_files.options.label_tables]
    return [table.read_tables(dataclasses.replace(label_files, files=files))] if files else []


def _leave_out(found: Sequence[Labels], listings: Sequence[Listing], options: Options) -> dict[File, str]:
    """Applies the type `ignore`, and returns the files that it names. A key names a column, if there is one."""
    columns = keys_in(found) | {"label"}
    for labels in found:
        unwanted = [key for key in labels.keys() if options.ignores(key) and not options.goes_by(key)]  # noqa: SIM118
        labels.used.keys = {*labels.used.keys, *unwanted}
        labels.drop(unwanted)
    keys = [key for key in options.keys_of_types(IGNORE) if key.casefold() not in columns]
    return {file: key for listing in listings for file, key in ignored.set_aside(listing, keys).items()}


def _read_objects(label_files: LabelFiles, survey: Survey, context: Context) -> list[Labels]:
    annotations = label_files.options.annotations
    numbering = list(label_files.options.keys_of_types(INSTANCES))
    if len(numbering) + bool(annotations) > 1:
        raise UsageError("Objects come from one place. Give either annotations, or one key with the type instances.")
    if numbering:
        return read_instances(numbering[0], dataclasses.replace(label_files, files=label_files.inventory.own_files))
    return read_annotations(_annotation_files(annotations, label_files, survey, context)) if annotations else []


def read_labels(inventory: Inventory, survey: Survey, context: Context) -> ReadLabels:
    listings = inventory.listings
    given = context.options.label_tables
    metadata_roots = [path for path in given if any(path == listing.root for listing in listings)]
    patterns = list(filter(is_a_pattern_of_labels, given))
    options = context.options.updated(
        {"labels": [one for one in given if one not in metadata_roots + patterns] or None}
    )

    label_files = LabelFiles(inventory, options, context.log)
    own = _read_own(label_files, metadata_roots)
    tables = [*(captures.of_pattern(text, listings, options) for text in patterns), *_read_tables(label_files)]
    if left_out := _leave_out([*own, *tables], listings, options):
        label_files = LabelFiles(Inventory(listings), options, context.log)

    named = list(filter(None, [side_files.read_stated_lists(label_files)]))
    named += _read_objects(label_files, survey, context)
    if options.id_column and not any("id_column" in labels.used.options for labels in (*named, *tables)):
        raise UsageError("id_column needs a table. Give one with --labels.")
    named += sidecars.read_sidecars(_keys_of_files([*own, *named, *tables], options), label_files)

    found = ReadLabels(own, [*named, *tables], left_out)
    for labels in found.all:
        _require_few_columns(labels, listings[0].name)
    if options.split_column and not any("split_column" in labels.used.options for labels in found.all):
        _take_splits(found.all, options.split_column)
    return found
