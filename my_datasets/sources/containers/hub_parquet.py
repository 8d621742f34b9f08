"""Parquet files as the Hugging Face Hub stores them: a row for each example, with its pictures' bytes."""

import json
import posixpath
import re
from collections.abc import Collection, Iterator, Mapping
from typing import Any

import pyarrow
import pyarrow.parquet

from my_datasets.conventions.names import plainest_label, split_hinted
from my_datasets.errors import DataError, counted
from my_datasets.example.columns import Column, Columns, FieldType, Storage
from my_datasets.files import Json, Location
from my_datasets.options import Options
from my_datasets.photos import formats
from my_datasets.progress import with_progress
from my_datasets.sources.containers.samples import ContainedExample, as_listing
from my_datasets.sources.entry import Context, Listing
from my_datasets.sources.spool import Spool
from my_datasets.sources.tables.cells import Table, TableRow

_ROWS_AT_ONCE = 32
_SPLIT_NAME = re.compile(r"(.+?)-\d+-of-\d+")


def _classes_in(feature: object, key: str, is_list: bool = False) -> Iterator[tuple[str, Column]]:
    """The ClassLabel features, each with its column's key."""
    if isinstance(feature, list):
        for one in feature[:1]:
            yield from _classes_in(one, key, True)
    elif isinstance(feature, dict) and feature.get("_type") == "ClassLabel":
        names = tuple(map(str, feature.get("names") or ()))
        yield key, Column(Storage.INT, FieldType.TAGS if is_list else FieldType.CLASS, names=names)
    elif isinstance(feature, dict) and "_type" in feature:
        yield from _classes_in(feature.get("feature"), key, True)
    elif isinstance(feature, dict):
        for name, one in feature.items():
            yield from _classes_in(one, f"{key}/{name}" if key else name, is_list)


def _known_columns(schema: Any) -> dict[str, Column]:
    described = json.loads((schema.metadata or {}).get(b"huggingface", b"{}"))
    return dict(_classes_in(described.get("info", {}).get("features"), ""))


def _picture_in(value: object) -> bytes | None:
    data = value.get("bytes") if isinstance(value, dict) else value
    return data if isinstance(data, bytes) else None


def read_metadata(data: bytes, name: str) -> Table:
    """The metadata.parquet of an imagefolder, with its classes by their names."""
    try:
        table = pyarrow.parquet.read_table(pyarrow.BufferReader(data))
    except pyarrow.ArrowException as error:
        raise DataError(f"{name} is no sound Parquet file ({error}). Fetch it again.") from error
    classes = _known_columns(table.schema)

    def named(value: object, key: str) -> object:
        if isinstance(value, dict):
            return {part: named(one, f"{key}/{part}") for part, one in value.items()}
        if isinstance(value, list):
            return [named(one, key) for one in value]
        if key in classes and isinstance(value, int):
            return classes[key].names[value] if 0 <= value < len(classes[key].names) else None
        return _as_json(value)

    cells = ({key: named(value, key) for key, value in row.items()} for row in table.to_pylist())
    return Table([TableRow(name, number, own) for number, own in enumerate(cells, 1)], [])


def _picture_keys(schema: Any, first: Json) -> list[str]:
    keys = []
    for field in schema:
        is_list = pyarrow.types.is_list(field.type) or pyarrow.types.is_large_list(field.type)
        kind = field.type.value_type if is_list else field.type
        is_hub_image = pyarrow.types.is_struct(kind) and {one.name for one in kind} == {"bytes", "path"}
        if is_hub_image or formats.sniff(_picture_in(first.get(field.name)) or b""):
            keys.append(field.name)
    return keys


def _as_json(value: object) -> object:
    """Dates and decimals become text, and so do bytes inside a structure."""
    if isinstance(value, bytes | str | int | float | None):
        return value
    return json.loads(json.dumps(value, default=str))


def _rows(parquet: Any) -> Iterator[Json]:
    for group in range(parquet.num_row_groups):
        for batch in parquet.iter_batches(_ROWS_AT_ONCE, [group], use_threads=False):
            yield from batch.to_pylist()


def _examples(parquet: Any, relative: str, spool: Spool) -> Iterator[ContainedExample]:
    stage = split_hinted(relative) or "train"
    stem = posixpath.basename(relative).removesuffix(".parquet")
    keys = None
    for number, row in enumerate(with_progress(_rows(parquet), "unpack", parquet.metadata.num_rows, "rows")):
        keys = keys or _picture_keys(parquet.schema_arrow, row)
        pictures = []
        stated = ""
        for key in keys:
            value = row.pop(key)
            for one in value if isinstance(value, list) else [value]:
                if data := _picture_in(one):
                    pictures.append((key, spool.add(data)))
                stated = stated or (isinstance(one, dict) and one.get("path")) or ""
        cells = {key: _as_json(value) for key, value in row.items()}
        name = stated or f"{stem}-{number:06d}"
        yield ContainedExample(name, stage, pictures, TableRow(f"row {number} of {relative}", 0, cells))


def _label_key(known: Columns, keys: Collection[str], options: Options) -> str | None:
    """The column of classes that becomes the label, where none has that name."""
    if "label" in keys or options.label_column or options.labels:
        return None
    classes = [key for key in known if "/" not in key]
    return plainest_label(classes) or next(iter(classes), None)


def _renamed(example: ContainedExample, key: str) -> ContainedExample:
    cells = {"label" if own == key else own: value for own, value in example.row.cells.items()}
    return example._replace(row=example.row._replace(cells=cells))


def list_parquet(files: Mapping[Location, str], name: str, stamp: int, context: Context) -> Listing:
    """`files` gives each one's path within the source."""
    examples: list[ContainedExample] = []
    known: dict[str, Column] = {}
    with Spool(context, stamp) as spool:
        for path, relative in files.items():
            try:
                with path.open("rb") as file:
                    parquet = pyarrow.parquet.ParquetFile(file, buffer_size=1 << 20, pre_buffer=False)
                    own = _known_columns(parquet.schema_arrow)
                    examples += _examples(parquet, relative, spool)
            except (pyarrow.ArrowException, json.JSONDecodeError) as error:
                raise DataError(f"{path} is no sound Parquet file ({error}). Fetch it again.") from error
            for key, column in own.items():
                if known.setdefault(key, column) != column:
                    raise DataError(f"{path} has other classes for '{key}' than the files before it. Build each alone.")
    readable = iter(spool.readable(entry for one in examples for _, entry in one.pictures))
    examples = [one._replace(pictures=[(key, next(readable)) for key, _ in one.pictures]) for one in examples]

    notes = []
    if label := _label_key(known, examples[0].row.cells if examples else (), context.options):
        examples = [_renamed(one, label) for one in examples]
        known["label"] = known.pop(label)
        notes.append(f"The labels are the column '{label}'. --label-column would overrule that.")
    splits = (_SPLIT_NAME.match(path.name) for path, relative in files.items() if not split_hinted(relative))
    if unusual := sorted({match[1] for match in splits if match}):
        notes.append(counted("Splits with other names than train, validation and test went to train", unusual))
    listing = as_listing(name, examples, known, context)
    return listing.but(notes=[*notes, *listing.notes])
