"""Data of earlier formats gets the types and the events that today's stores. Its files are never changed."""

import contextlib
import json
import re
from collections.abc import Callable, Mapping
from dataclasses import replace

from my_datasets.arguments import parse_range
from my_datasets.conventions.features import linked, with_types
from my_datasets.example.columns import ClassColumn, Column, FieldType, PositionsColumn, Storage, lying_on
from my_datasets.example.remarks import Event
from my_datasets.files import Json
from my_datasets.stored import features
from my_datasets.stored.record import BuildRecord, column_from_json

_SENTENCES = {Event.EXCLUDED: "excluded by line ", Event.LEFT_OUT: Event.LEFT_OUT.value}
_COPY = re.compile(r"(near copy|exact duplicate) of (?P<path>.*?)( in side (?P<side>[AB]))?(; a conflict, .*)?$")


def _column(old: Json) -> Column:
    storage = Storage(old["type"])
    picture = old.get("picture")
    if picture is None and storage is Storage.IMAGE:  # Format 1 has photos only.
        picture = "lossless" if old["encoding"] == "png" else "photo"

    if storage is Storage.LABEL:
        field_type = FieldType.CLASS
    elif picture == "lossless":
        field_type = FieldType.PHOTO
    else:
        field_type = FieldType(picture or "plain")
    changed = {"storage": storage, "type": field_type, "depth": int(old["is_list"]), "lossless": picture == "lossless"}
    return column_from_json(old | changed | {"value_range": parse_range(old.get("value_range"))})


def _declared(read: Callable[[str], bytes]) -> dict[str, Column]:
    columns = with_types(features.columns_of(json.loads(read("features.json"))), {}).columns
    for key, column in columns.items():
        if isinstance(column, ClassColumn):
            with contextlib.suppress(FileNotFoundError):
                names = read(features.names_file(key, column)).decode().split("\n")
                columns[key] = replace(column, names=tuple(filter(None, names)))
    return columns


def columns_of(stored: Mapping[str, Json], record: BuildRecord, read: Callable[[str], bytes]) -> dict[str, Column]:
    """`read` gives a file of the dataset. Nested features were stored as "other", so features.json tells them."""
    columns = {key: _column(old) for key, old in stored.items() if old["type"] != "other"}
    if len(columns) < len(stored) or not stored:
        columns |= {key: column for key, column in _declared(read).items() if key not in columns}

    for key, unit in record.marks.items():
        if key in columns and columns[key].type is not FieldType.BOX:
            columns[key] = replace(columns[key].as_kind(PositionsColumn), in_pixels=unit == "pixels")
    if record.code:
        return linked(columns)
    first = "image" if "image" in columns else "image_a"
    return {key: one if key == first else lying_on(one, first) for key, one in columns.items()}


def with_events(row: Json) -> Json:
    """Returns a line of the manifest, with those of its events that a later step goes by."""
    events = [event.name.lower() for event, sentence in _SENTENCES.items() if sentence in row["reason"]]
    if copy := _COPY.search(row["reason"]):
        events.append(Event.COPY.name.lower())
        row = row | {"copy_of": {"path": copy["path"], "source": (copy["side"] or "").lower()}}
    return row | {"events": events} if events else row


def fingerprints_nearby_files(record: BuildRecord) -> bool:
    """Says whether the lists of classes and splits that lie outside the source are in the record's fingerprint."""
    return record.format_version >= 4
