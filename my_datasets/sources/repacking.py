"""Which feature of a record is the photo, its name and its label, and which columns the others become."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from my_datasets.conventions.guesses import unlikeness_to_a_photo
from my_datasets.errors import DataError, first_few
from my_datasets.example.columns import FILENAME, Column, FieldType, Storage
from my_datasets.example.fields import Content
from my_datasets.files import Json
from my_datasets.photos import values
from my_datasets.photos.limits import BadPhoto
from my_datasets.photos.samples import bytes_column, evidence_of
from my_datasets.rescue import findings, locating, schema
from my_datasets.rescue.reader import Records, Row
from my_datasets.sources.entry import MAIN_PICTURE, Context, Entry, named

_NAME_KEYS = (r"(image/)?file_?name", r"(image|img)[_/]?(name|id)|name", r"(\w+[_/])?path", r"id|key|image/source_id")
_LABEL_KEYS = (r"label", r"image/(class/)?label", r"(image_)?class(_?id)?|image_label|labels|category|target|y")
_CLASS_TEXT = r"image/class/(text|synset)|(class|label)_?(name|text)"
_PYTHON_TYPES = {Storage.INT: (int,), Storage.FLOAT: (int, float), Storage.DOUBLE: (int, float)}
_PAIR = ["image_a", "image_b"]


def _key_like(records: Records, patterns: tuple[str, ...], contents: tuple[str, ...]) -> str | None:
    single = [key for key, field in records.schema.items() if field.content in contents and not field.is_list]
    usable = [key for key in single if records.schema[key].type != "float" and not records.schema[key].wrappers]
    return next((key for pattern in patterns for key in usable if re.fullmatch(pattern, key, re.IGNORECASE)), None)


def _frames(value: Any) -> list[Content]:
    frames = []
    for one in value if isinstance(value, list) else [value]:
        if one is not None and len(one):
            frames += list(one) if np.ndim(one) == 4 else [one]
    return frames


class Repacker:
    def __init__(self, records: Records, name: str, context: Context) -> None:
        self._records = records
        if not records.picture_keys:
            causes = " ".join(finding.message for finding in findings.find(records))
            raise DataError(f"No feature of {name} holds pictures. {causes} `my-datasets inspect` shows what it holds.")

        first = {key: self._first_records(key) for key in records.picture_keys}
        samples = {key: [one for frames in first[key] for one in frames[:2]] for key in first}
        seen = {key: evidence_of(key, samples[key]) for key in samples}
        declared = context.options.declared

        def unlikeness(key: str) -> tuple[bool, ...]:
            is_declared_otherwise = declared.get(key, FieldType.PHOTO) is not FieldType.PHOTO
            return is_declared_otherwise, *unlikeness_to_a_photo(key, seen[key])

        pictures = sorted(samples, key=unlikeness)

        self.side_columns: dict[str, Column] = {}
        if set(_PAIR) <= set(pictures):
            self.sides = dict(zip(_PAIR, "ab", strict=True))
        elif context.kind == "paired" and len(pictures) > 1:
            self.sides = {pictures[0]: "a", pictures[1]: "b"}
            self.side_columns["b"] = bytes_column(seen[pictures[1]], is_list=False)
        else:
            self.sides = {pictures[0]: ""}
        self.pairing = "side A is '{}' and side B is '{}' of each record".format(*self.sides) if self.is_paired else ""
        self._main = next(iter(self.sides))
        for key, side in self.sides.items():
            if key in declared:
                self.side_columns[side or "a"] = Column(Storage.IMAGE, declared[key], shape=(None, None, None))

        self.partners = {}
        for key in pictures:
            # Pictures of many channels fit no PNG, and are kept as numbers.
            fits_a_png = all(isinstance(one, bytes) or one.shape[2] <= 4 for one in samples[key])
            if key not in self.sides and fits_a_png:
                is_list = records.schema[key].is_list and not records.schema[self._main].is_list
                is_list |= len(first[key][0]) not in (1, len(first[self._main][0]))
                self.partners[key] = bytes_column(seen[key], is_list).but(lies_on=MAIN_PICTURE)
        self._guessed = [key for key in self.partners if key not in declared]

        self.ranges = {
            key: records.value_range(key)
            for key, side in self.sides.items()
            if records.schema[key].raw and self._type_of(side, context) is FieldType.PHOTO
        }
        self._name_key = _key_like(records, _NAME_KEYS, (schema.TEXT,))
        self._label_key = _key_like(records, _LABEL_KEYS, (schema.TEXT, schema.NUMBERS))

        # The picture carries its own size and format, and a stored copy would be wrong after any conversion.
        size_keys = records.schema[self._main].size_keys
        self._dropped = {key for one in records.census.sample[:8] for key in size_keys.used(one)}
        self._dropped |= {"image/format"} & set(records.schema)
        absorbed = {*self.sides, *self.partners, *self._dropped, FILENAME}
        self._columns = {key: self._column(field) for key, field in records.schema.items() if key not in absorbed}

    @property
    def is_paired(self) -> bool:
        return len(self.sides) == 2

    def _type_of(self, side: str, context: Context) -> FieldType:
        if not side:
            return self.side_columns["a"].type if self.side_columns else context.picture_type
        guessed = self.side_columns[side].type if side in self.side_columns else FieldType.PHOTO
        return context.options.type_of(side) or guessed

    def _first_records(self, key: str) -> list[list[Content]]:
        rows = (
            self._records.read_row(self._records.files[0], 0, one) for one in findings.sampled(self._records, key)[:3]
        )
        return [_frames(row.values[key]) for row in rows] or [[]]

    def _column(self, field: schema.RecordField) -> Column:
        if field.content not in (schema.NUMBERS, schema.RAW):
            is_text = field.content in (schema.TEXT, schema.EMPTY, schema.PATHS)
            return Column(Storage.TEXT if is_text else Storage.BYTES, depth=int(field.is_list))

        if field.dtype == "float64":
            storage = Storage.DOUBLE
        elif field.type == "float" or np.dtype(field.dtype or int).kind == "f":
            storage = Storage.FLOAT
        else:
            storage = Storage.INT
        is_list = field.is_list or bool(field.wrappers) or field.content == schema.RAW
        return Column(storage, depth=int(is_list))

    def notes(self) -> list[str]:
        notes = []
        if self._guessed:
            others = ", ".join(f"'{key}' ({self.partners[key].type})" for key in self._guessed)
            notes.append(
                f"The photo is '{self._main}'. Stored beside it as encoded bytes, turned and resized with it: {others}."
                " --type KEY=TYPE would overrule a type."
                + ("" if self.pairing else " --paired makes the first two sides A and B.")
            )
        for key, (black, white) in self.ranges.items():
            if self._records.schema[key].dtype != "uint8":
                notes.append(
                    f"'{key}' was stored as 8-bit photos, with {black:g} as black and {white:g} as white. If it holds "
                    f"measurements or class ids, build with --{self.sides[key] or 'image'}-type values or mask."
                )
        main = self._records.schema[self._main]
        if main.is_list or (main.raw and main.raw.has_frames):
            notes.append(
                f"Each frame of '{self._main}' is an example, with its own step of each sequence that is as long. "
                "Any other pictures of a record go with its first frame."
            )
        if self._dropped:
            notes.append(f"Left out, since each picture carries its own: {first_few(sorted(self._dropped))}.")
        return notes

    def pictures(self, row: Row, key: str) -> list[Content]:
        return [
            values.to_levels(one, self.ranges[key]) if key in self.ranges and isinstance(one, np.ndarray) else one
            for one in _frames(row.values[key])
        ]

    def name(self, row: Row) -> str:
        stored = row.values.get(self._name_key or "")
        stored = stored if isinstance(stored, str | bytes) and stored else row.paths.get(self._main)
        if isinstance(stored, bytes):
            stored = stored.decode(errors="surrogateescape")
        return named(stored).path if stored else f"{row.file.name.partition('.')[0]}-{row.number:06d}"

    def fields(self, row: Row, frames: int) -> list[Json]:
        """The other features, for each frame."""
        stepped = [
            key
            for key in self._columns
            if frames > 1 and self._records.census.tallies[key].is_sequence
            if row.values[key] is not None and len(row.values[key]) == frames
        ]
        shared = {key: self._plain(key, row.values[key]) for key in self._columns if key not in stepped}
        if self._label_key:
            shared["label"] = shared[self._label_key]
        return [shared | {key: self._plain(key, row.values[key][index]) for key in stepped} for index in range(frames)]

    def _plain(self, key: str, value: Any) -> object:
        if value is None:
            return None
        items: list[object] = []
        for part in value if isinstance(value, list) else [value]:
            items += [part] if isinstance(part, str | bytes) else np.ravel(part).tolist()

        column = self._columns[key]
        expected = _PYTHON_TYPES.get(column.storage, (str, bytes))
        if not all(isinstance(item, expected) for item in items):
            raise BadPhoto(f"its feature '{key}' has another type than in the other records")
        return items if column.is_list else next(iter(items), None)

    def named_columns(self, photos: Sequence[Entry]) -> dict[str, Column]:
        """Numbered labels keep their numbers, and take their names from TFDS's label file or from a text feature."""
        columns = self._columns | self.partners
        if self._label_key is None:
            return columns
        columns["label"] = columns[self._label_key]
        if columns["label"].storage is not Storage.INT:
            return columns
        names = dict(enumerate(locating.tfds_label_names(self._records.files[0], self._label_key)))
        if not names and (text_key := _key_like(self._records, (_CLASS_TEXT,), (schema.TEXT,))):
            for fields in (entry.details.fields or {} for entry in photos):
                number = fields.get("label")
                name = fields.get(text_key)
                if isinstance(number, int) and isinstance(name, str):
                    names[number] = name
        if names and max(names) < 1_000_000:
            columns["label"] = Column(Storage.INT, names=tuple(names.get(n) or str(n) for n in range(max(names) + 1)))
        return columns
