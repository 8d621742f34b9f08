"""The Hugging Face Hub stores parquet files that have a row for each example, with its pictures' bytes."""

import json
import posixpath
import re
from collections.abc import Iterator, Mapping
from typing import Any

import pyarrow
import pyarrow.parquet

from my_datasets.conventions.names import plainest_label
from my_datasets.errors import DataError
from my_datasets.example.columns import ClassColumn, Column, TagsColumn
from my_datasets.files import Json, Location
from my_datasets.parallel import with_progress
from my_datasets.photos import formats
from my_datasets.sources import container
from my_datasets.sources.container import Contained, Spool
from my_datasets.sources.listing import Context, Listing
from my_datasets.sources.rows import Labels, Row

_ROWS_AT_ONCE = 32
_SHARD_NUMBER = re.compile(r"-\d+-of-\d+.*")


def _classes_in(feature: object, key: str, is_list: bool = False) -> Iterator[tuple[str, Column]]:
    """Yields each ClassLabel feature with the key of its column."""
    if isinstance(feature, list):
        for one in feature[:1]:
            yield from _classes_in(one, key, True)
    elif isinstance(feature, dict) and feature.get("_type") == "ClassLabel":
        names = tuple(map(str, feature.get("names") or ()))
        yield key, TagsColumn(names=names) if is_list else ClassColumn(names=names)
    elif isinstance(feature, dict) and "_type" in feature:
        yield from _classes_in(feature.get("feature"), key, True)
    elif isinstance(feature, dict):
        for name, one in feature.items():
            yield from _classes_in(one, f"{key}/{name}" if key else name, is_list)


def _class_columns(schema: Any) -> dict[str, Column]:
    described = json.loads((schema.metadata or {}).get(b"huggingface", b"{}"))
    return dict(_classes_in(described.get("info", {}).get("features"), ""))


def _as_json(value: object) -> object:
    """Turns dates and decimals into text, and so too the bytes inside a structure."""
    if isinstance(value, bytes | str | int | float | None):
        return value
    return json.loads(json.dumps(value, default=str))


def read_table(data: bytes, name: str) -> list[Row]:
    """Reads a table that names its photos, and gives the classes by their names."""
    try:
        table = pyarrow.parquet.read_table(pyarrow.BufferReader(data))
    except pyarrow.ArrowException as error:
        raise DataError(f"{name} is no sound Parquet file ({error}). Fetch it again.") from error
    classes = _class_columns(table.schema)

    def named(value: object, key: str) -> object:
        if isinstance(value, dict):
            return {part: named(one, f"{key}/{part}") for part, one in value.items()}
        if isinstance(value, list):
            return [named(one, key) for one in value]
        if key in classes and isinstance(value, int):
            return classes[key].names[value] if 0 <= value < len(classes[key].names) else None
        return _as_json(value)

    rows = enumerate(table.to_pylist(), 1)
    return [Row(name, number, {key: named(value, key) for key, value in row.items()}) for number, row in rows]


def _picture_in(value: object) -> bytes | None:
    data = value.get("bytes") if isinstance(value, dict) else value
    return data if isinstance(data, bytes) else None


def _picture_keys(schema: Any, first: Json) -> list[str]:
    keys = []
    for field in schema:
        is_list = pyarrow.types.is_list(field.type) or pyarrow.types.is_large_list(field.type)
        kind = field.type.value_type if is_list else field.type
        is_hub_image = pyarrow.types.is_struct(kind) and {one.name for one in kind} == {"bytes", "path"}
        if is_hub_image or formats.sniff(_picture_in(first.get(field.name)) or b""):
            keys.append(field.name)
    return keys


def _cells(parquet: Any) -> Iterator[Json]:
    for group in range(parquet.num_row_groups):
        for batch in parquet.iter_batches(_ROWS_AT_ONCE, [group], use_threads=False):
            yield from batch.to_pylist()


def _examples(parquet: Any, relative: str, folder: str, spool: Spool) -> Iterator[Contained]:
    stem = posixpath.basename(relative).removesuffix(".parquet")
    keys = None
    for number, cells in enumerate(with_progress(_cells(parquet), "unpack", parquet.metadata.num_rows, "rows")):
        keys = keys or _picture_keys(parquet.schema_arrow, cells)
        values = {key: _as_json(value) for key, value in cells.items() if key not in keys}
        stated = ""
        for key in keys:
            listed = cells[key] if isinstance(cells[key], list) else [cells[key]]
            pictures = [spool.add(data) for data in map(_picture_in, listed) if data]
            values[key] = pictures if len(pictures) > 1 else next(iter(pictures), None)
            stated = stated or next((one["path"] for one in listed if isinstance(one, dict) and one.get("path")), "")
        yield Contained(stated or f"{stem}-{number:06d}", folder, Row(f"row {number} of {relative}", values=values))


def _pick_label(examples: list[Contained], labels: Labels, context: Context) -> None:
    """Renames a column of classes to `label`, where none has that name."""
    options = context.options
    classes = [key for key in labels.columns if "/" not in key]
    if not (examples and classes) or "label" in examples[0].row.values or options.label_column or options.labels:
        return
    key = plainest_label(classes) or classes[0]
    for example in examples:
        example.row.values = {"label" if own == key else own: value for own, value in example.row.values.items()}
    labels.columns["label"] = labels.columns.pop(key)
    context.log.note(f"The labels are the column '{key}'. --label-column would overrule that.")


def list_parquet(paths: Mapping[Location, str], name: str, stamp: int, context: Context) -> Listing:
    """Takes each file's path within the source."""
    splits = {relative: _SHARD_NUMBER.sub("", relative) for relative in paths.values()}
    folders = container.split_folders(set(splits.values()), name, are_splits=splits.keys().isdisjoint(splits.values()))
    examples: list[Contained] = []
    labels = Labels()
    with Spool(context, stamp) as spool:
        for path, relative in paths.items():
            try:
                with path.open("rb") as file:
                    parquet = pyarrow.parquet.ParquetFile(file, buffer_size=1 << 20, pre_buffer=False)
                    classes = _class_columns(parquet.schema_arrow)
                    examples += _examples(parquet, relative, folders[splits[relative]], spool)
            except (pyarrow.ArrowException, json.JSONDecodeError) as error:
                raise DataError(f"{path} is no sound Parquet file ({error}). Fetch it again.") from error
            for key, column in classes.items():
                if labels.columns.setdefault(key, column) != column:
                    raise DataError(f"{path} has other classes for '{key}' than the files before it. Build each alone.")
    _pick_label(examples, labels, context)
    keys = container.main_keys(container.seen_pictures(examples, name), context)
    return container.as_listing(name, examples, keys, labels, context)
