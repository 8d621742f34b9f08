"""TFRecord files as a source, with their names, labels and other features."""

import posixpath
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from my_datasets.errors import DataError, first_few
from my_datasets.photos import values
from my_datasets.photos.limits import BadPhoto
from my_datasets.photos.prepare import prepare
from my_datasets.progress import with_progress
from my_datasets.records import files, findings, schema
from my_datasets.records.reader import Records, Row
from my_datasets.sources.entry import SKIPPED, Context, Entry, Listing, Slices, named, unique_name
from my_datasets.spec import FILENAME, Column, Options

_NAME_KEYS = (r"(image/)?file_?name", r"(image|img)[_/]?(name|id)|name", r"(\w+[_/])?path", r"id|key|image/source_id")
_LABEL_KEYS = (r"label", r"image/(class/)?label", r"(image_)?class(_?id)?|image_label|labels|category|target|y")
_CLASS_TEXT = r"image/class/(text|synset)|(class|label)_?(name|text)"
_PAIR = ["image_a", "image_b"]


@dataclass(frozen=True)
class _Spooled:
    """Loads encoded pictures and 8-bit arrays, located by their offset and shape."""

    slices: Slices

    def __call__(self, locator: tuple[int, tuple[int, ...] | None], limit: int) -> bytes | np.ndarray:
        offset, shape = locator
        data = self.slices(offset, limit)
        return data if shape is None else np.frombuffer(data, np.uint8).reshape(shape)


def _key_like(records: Records, patterns: tuple[str, ...], contents: tuple[str, ...]) -> str | None:
    single = [key for key, field in records.schema.items() if field.content in contents and not field.is_list]
    usable = [key for key in single if records.schema[key].type != "float" and not records.schema[key].wrappers]
    return next((key for pattern in patterns for key in usable if re.fullmatch(pattern, key, re.IGNORECASE)), None)


class Repacker:
    """Decides which feature is the picture, its name and its label, and which columns the others become."""

    def __init__(self, records: Records, name: str) -> None:
        self.records = records
        pictures = records.picture_keys
        if not pictures:
            causes = " ".join(finding.message for finding in findings.find(records))
            raise DataError(f"No feature of {name} holds pictures. {causes} `my-datasets inspect` shows what it holds.")
        self.picture_keys = _PAIR if set(_PAIR) <= set(pictures) else pictures[:1]
        self._ranges = {key: records.value_range(key) for key in pictures if records.schema[key].raw}
        self.name_key = _key_like(records, _NAME_KEYS, (schema.TEXT,))
        self.label_key = _key_like(records, _LABEL_KEYS, (schema.TEXT, schema.NUMBERS))
        main = records.schema[self.picture_keys[0]]
        # The picture carries its own size and format, and a stored copy would be wrong after any conversion.
        self.dropped = {key for one in records.census.sample[:8] for key in main.size_keys.used(one)}
        self.dropped |= {"image/format"} & set(records.schema)
        absorbed = {*self.picture_keys, *self.dropped, FILENAME}
        self.columns = {key: self._column(field) for key, field in records.schema.items() if key not in absorbed}
        if self.label_key:
            self.columns["label"] = self.columns[self.label_key]
        self.label_names = files.tfds_label_names(records.files[0], self.label_key or "")

    def _column(self, field: schema.Field) -> Column:
        if field.content == schema.NUMBERS:
            is_float = field.type == "float" or np.dtype(field.dtype or int).kind == "f"
            return Column("float" if is_float else "int", field.is_list or bool(field.wrappers))
        is_text = (
            field.content in (schema.TEXT, schema.EMPTY, schema.PATHS) and field.key not in self.records.picture_keys
        )
        return Column("text" if is_text else "bytes", field.is_list)

    def pictures(self, row: Row, key: str) -> list[bytes | np.ndarray]:
        found = row.values[key] if isinstance(row.values[key], list) else [row.values[key]]
        return [
            values.to_levels(one, self._ranges[key]) if isinstance(one, np.ndarray) else one
            for one in found
            if one is not None
        ]

    def name(self, row: Row) -> str:
        stored = row.values.get(self.name_key or "") or row.paths.get(self.picture_keys[0])
        if isinstance(stored, bytes):
            stored = stored.decode(errors="surrogateescape")
        return named(stored).path if stored else f"{row.file.name.partition('.')[0]}-{row.number:06d}"

    def fields(self, row: Row) -> dict[str, Any]:
        fields = {key: self._plain(row, key) for key in self.columns if key in row.values}
        if self.label_key:
            fields["label"] = fields[self.label_key]
        return fields

    def _plain(self, row: Row, key: str) -> Any:
        value, column = row.values[key], self.columns[key]
        if value is None:
            return None
        if key in self._ranges:  # A second picture, such as a mask: as PNG it needs no stored shape.
            items: list[Any] = [prepare(one, Options(), lossless=True).data for one in self.pictures(row, key)]
        else:
            parts = value if isinstance(value, list) else [value]
            items = [
                item
                for part in parts
                for item in ([part] if isinstance(part, str | bytes) else np.ravel(part).tolist())
            ]
        expected = {"int": int, "float": int | float}.get(column.type, str | bytes)
        if not all(isinstance(item, expected) for item in items):
            raise BadPhoto(f"its feature '{key}' has another type than in the other records")
        return items if column.is_list else items[0] if items else None


def list_records(paths: dict[Path, str], name: str, stamp: int, context: Context) -> Listing:
    """`paths` gives each file's folder within the source. Pictures are copied to one plain file, to be read at will."""
    records = Records(list(paths), context.options, whole=True)
    repacker = Repacker(records, name)
    listing = Listing(name, [], dict(repacker.columns))
    spool_path = context.scratch()
    loader = _Spooled(Slices(spool_path))
    places = {path: posixpath.join(folder, files.tfds_split(path) or "") for path, folder in paths.items()}
    taken: dict[tuple[str, str], dict[str, int]] = {}
    with spool_path.open("wb") as spool:
        for row in with_progress(records.rows(), "unpack", records.census.records, "records"):
            for key in repacker.picture_keys:
                side = key[-1] if repacker.picture_keys == _PAIR else None
                names = taken.setdefault((_stage_of(places[row.file]), key), {})

                def new_entry() -> Entry:
                    path = unique_name(repacker.name(row), names)  # noqa: B023
                    return Entry(path, loader, stamp=stamp, side=side, place=places[row.file])  # noqa: B023

                listing.entries += _entries(repacker, row, key, new_entry, spool)
    for damage in records.damage:
        listing.entries.append(Entry(f"{Path(damage.path).name}@{damage.offset}").settle(SKIPPED, str(damage)))
    _name_the_classes(listing, repacker)
    listing.notes += [
        finding.message for finding in findings.find(records) if finding.kind not in ("damage", "file paths")
    ]
    if repacker.dropped:
        listing.notes.append(f"Left out, since each picture carries its own: {first_few(sorted(repacker.dropped))}.")
    if len(paths) > 1 and len({*places.values()}) == 1 and len({_stage_of(path.name) for path in paths}) > 1:
        listing.notes.append(
            "A file's name never makes a split. To keep splits apart, put the files in train/ and test/."
        )
    return listing


def _stage_of(text: str) -> str:
    match = re.search(r"train[AB]?|test[AB]?|val", text)
    return match[0] if match else "train"


def _entries(repacker: Repacker, row: Row, key: str, new_entry: Callable[[], Entry], spool: BinaryIO) -> list[Entry]:
    try:
        for problem_key, problem in row.problems.items():
            raise BadPhoto(f"feature '{problem_key}': {problem}")
        pictures, fields = repacker.pictures(row, key), repacker.fields(row)
        if not pictures:
            raise BadPhoto(f"its feature '{key}' is missing or empty")
    except BadPhoto as error:
        return [new_entry().settle(SKIPPED, f"record {row.number} of {row.file.name}: {error}")]
    entries = []
    for picture in pictures:
        entry = new_entry()
        entry.locator = (spool.tell(), picture.shape if isinstance(picture, np.ndarray) else None)
        entry.size = spool.write(picture.tobytes() if isinstance(picture, np.ndarray) else picture)
        entry.fields = fields
        entries.append(entry)
    return entries


def _name_the_classes(listing: Listing, repacker: Repacker) -> None:
    """Numbered labels keep their numbers, and take their names from TFDS's label file or from a text feature."""
    if repacker.label_key is None or listing.columns["label"].type != "int":
        return
    names = dict(enumerate(repacker.label_names))
    if not names and (text_key := _key_like(repacker.records, (_CLASS_TEXT,), (schema.TEXT,))):
        names = {fields["label"]: fields[text_key] for entry in listing.entries if (fields := entry.fields)}
        names = {number: name for number, name in names.items() if number is not None and isinstance(name, str)}
    if names and max(names) < 1_000_000:
        listing.columns["label"] = Column("int", names=tuple(names.get(n) or str(n) for n in range(max(names) + 1)))
