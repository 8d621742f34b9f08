"""Data of earlier formats gets the types and the events that today's stores. Its files are never changed."""

import contextlib
import json
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace

from my_datasets.arguments import parse_range
from my_datasets.conventions.features import linked, with_types
from my_datasets.example.columns import (
    ClassColumn,
    Column,
    Columns,
    FieldType,
    PhotoColumn,
    PositionsColumn,
    Storage,
    with_reference_image,
)
from my_datasets.example.remarks import Event
from my_datasets.files import Json
from my_datasets.photos import jpeg, png
from my_datasets.photos.samples import are_painted
from my_datasets.spec import Spec
from my_datasets.stored import features, serializing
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
    return {key: one if key == first else with_reference_image(one, first) for key, one in columns.items()}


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


def with_painted_sides(columns: Columns, first_records: Callable[[], Iterable[tuple[str, bytes]]]) -> dict[str, Column]:
    """Before format 4, a lossless picture did not say whether it was a photo or a painted label map."""
    lossless = {key: one for key, one in columns.items() if isinstance(one, PhotoColumn) and one.lossless}
    painted = dict.fromkeys(lossless, "")
    try:
        for split, payload in first_records() if lossless else ():
            for key, value in serializing.deserialize(payload, lossless).items():
                if not isinstance(value, bytes) or are_painted([value], bool(lossless[key].reference_image)):
                    painted[key] += split[-1] if split.endswith(("A", "B")) else "AB"
    except (OSError, ValueError):  # Whoever reads the records will say what is wrong with them.
        painted = dict.fromkeys(lossless, "AB")
    return {**columns, **{key: replace(column, painted_sides=painted[key]) for key, column in lossless.items()}}


def holds_metadata(record: BuildRecord, pictures: Iterable[object]) -> bool:
    """Says whether a dataset from before stripping became the default has anything to strip."""
    if record.format_version >= 4 or record.options.get("strip_exif"):
        return False
    encoded = (one for one in pictures if isinstance(one, bytes) and one.startswith((jpeg.START, png.START)))
    return any((jpeg if data[0] == 0xFF else png).without_metadata(data) is not data for data in encoded)


def definition_digest(spec: Spec, record: BuildRecord) -> str:
    """Returns the digest as the record's release made it. Stripping was then an option that an entry turned on."""
    was_turned_on = (
        record.format_version < 4 and "strip_exif" in record.options.keys() - (record.overrides or {}).keys()
    )
    return spec.digest({"strip_exif": True} if was_turned_on else {})


def code_digest(record: BuildRecord) -> str:
    """Returns nothing for a digest that covered less of the code, and so may differ although the code does not."""
    return record.code_digest if record.format_version >= 5 else ""


def unrecorded(record: BuildRecord) -> list[str]:
    """Returns the inputs of a build that the record's format did not hold."""
    return [name for name, since in (("code", 2), ("code_digest", 4)) if record.format_version < since]


def defined_options(record: BuildRecord) -> Json:
    """Returns the options that the definition had at the time, as far as the record shows them."""
    if record.defined_options is not None:
        return record.defined_options
    return {name: value for name, value in record.options.items() if name not in (record.overrides or {})}
