"""Which feature of a record is the photo, its name and its label, and what the others become."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from my_datasets.conventions.names import plainest_label
from my_datasets.errors import DataError, first_few
from my_datasets.example.columns import FILENAME, ClassColumn, Column, FieldType, PlainColumn, Storage
from my_datasets.example.fields import Content
from my_datasets.files import Json
from my_datasets.photos import values
from my_datasets.photos.limits import BadPhoto
from my_datasets.photos.samples import bytes_column, evidence_of
from my_datasets.rescue import findings, record_files, schema
from my_datasets.rescue.reader import ParsedRecord, Records
from my_datasets.sources import container
from my_datasets.sources.file import named
from my_datasets.sources.listing import Context
from my_datasets.sources.rows import Row

_NAME_KEYS = (r"(image/)?file_?name", r"(image|img)[_/]?(name|id)|name", r"(\w+[_/])?path", r"id|key|image/source_id")
_CLASS_TEXT = r"image/class/(text|synset)|(class|label)_?(name|text)"
_PYTHON_TYPES = {Storage.INT: (int,), Storage.FLOAT: (int, float), Storage.DOUBLE: (int, float)}
_MOST_NAMED_CLASSES = 1_000_000


def _single_keys(records: Records, *contents: str) -> list[str]:
    single = [key for key, field in records.schema.items() if field.content in contents and not field.is_list]
    return [key for key in single if records.schema[key].type != "float" and not records.schema[key].wrappers]


def _text_key(records: Records, *patterns: str) -> str | None:
    keys = _single_keys(records, schema.TEXT)
    return next((key for pattern in patterns for key in keys if re.fullmatch(pattern, key, re.IGNORECASE)), None)


def _frames(value: Any) -> list[Content]:
    frames = []
    for one in value if isinstance(value, list) else [value]:
        if one is not None and len(one):
            frames += list(one) if np.ndim(one) == 4 else [one]
    return frames


def _column(field: schema.RecordField) -> Column:
    if field.content not in (schema.NUMBERS, schema.RAW):
        is_text = field.content in (schema.TEXT, schema.EMPTY, schema.PATHS)
        return PlainColumn(storage=Storage.TEXT if is_text else Storage.BYTES, depth=int(field.is_list))
    if field.dtype == "float64":
        storage = Storage.DOUBLE
    elif field.type == "float" or np.dtype(field.dtype or int).kind == "f":
        storage = Storage.FLOAT
    else:
        storage = Storage.INT
    is_list = field.is_list or bool(field.wrappers) or field.content == schema.RAW
    return PlainColumn(storage=storage, depth=int(is_list))


def _fits_a_png(picture: Content) -> bool:
    return isinstance(picture, bytes) or picture.shape[2] <= 4


class RecordKeys:
    def __init__(self, records: Records, name: str, context: Context) -> None:
        self._records = records
        self._context = context
        if not records.picture_keys:
            causes = " ".join(finding.message for finding in findings.find(records))
            raise DataError(f"No feature of {name} holds pictures. {causes} `my-datasets inspect` shows what it holds.")
        self._sort_out_the_pictures(records)
        photo = records.schema[self.main[0]]
        self._name_key = _text_key(records, *_NAME_KEYS)
        may_be_labels = _single_keys(records, schema.TEXT, schema.NUMBERS)
        self._label_key = plainest_label(may_be_labels, is_in_a_container=True)
        # The picture carries its own size and format, and a stored copy would be wrong after any conversion.
        self._dropped = {key for one in records.census.sample[:8] for key in photo.size_keys.used(one)}
        self._dropped |= {"image/format"} & set(records.schema)
        absorbed = {*self.main, *self.partners, *self._dropped, FILENAME}
        self._columns = {key: _column(field) for key, field in records.schema.items() if key not in absorbed}

    def _sort_out_the_pictures(self, records: Records) -> None:
        first = {key: self._first_records(key) for key in records.picture_keys}
        samples = {key: [one for frames in first[key] for one in frames[:2]] for key in first}
        self._seen = {key: evidence_of(key, samples[key]) for key in samples}
        self.main = container.main_keys(self._seen, self._context)
        # Pictures of many channels fit no PNG, and are kept as numbers.
        further = [key for key in samples if key not in self.main and all(map(_fits_a_png, samples[key]))]
        counts = {key: len(own[0]) for key, own in first.items()}
        self.partners = {key: bytes_column(self._seen[key], self._has_several(key, counts)) for key in further}
        raw_photos = [key for key in self.main if records.schema[key].raw and self._type_of(key) is FieldType.PHOTO]
        self.ranges = {key: records.value_range(key) for key in raw_photos}

    def _has_several(self, key: str, counts: Mapping[str, int]) -> bool:
        """Says whether each photo has a list of these pictures. `counts` are those of the first record."""
        fields = self._records.schema
        is_list = fields[key].is_list and not fields[self.main[0]].is_list
        return is_list or counts[key] not in (1, counts[self.main[0]])

    def _first_records(self, key: str) -> list[list[Content]]:
        sampled = self._records.sampled(key)[:3]
        return [_frames(self._records.value_in(example, key)) for example in sampled] or [[]]

    def _side_b_column(self) -> Column:
        return bytes_column(self._seen[self.main[1]], is_list=False)

    def _type_of(self, key: str) -> FieldType:
        options = self._context.options
        if key == self.main[0]:
            return options.declared.get(key, self._context.picture_type)
        return options.type_of("b") or options.declared.get(key) or self._side_b_column().type

    def notes(self) -> Iterator[str]:
        if guessed := [key for key in self.partners if key not in self._context.options.declared]:
            others = ", ".join(f"'{key}' ({self.partners[key].type})" for key in guessed)
            advice = " --paired makes the first two sides A and B." if len(self.main) == 1 else ""
            yield (
                f"The photo is '{self.main[0]}'. Stored beside it as encoded bytes, turned and resized with it: "
                f"{others}. --type KEY=TYPE would overrule a type.{advice}"
            )
        for key, (black, white) in self.ranges.items():
            if self._records.schema[key].dtype != "uint8":
                side = "ab"[self.main.index(key)] if len(self.main) == 2 else "image"
                yield (
                    f"'{key}' was stored as 8-bit photos, with {black:g} as black and {white:g} as white. If it holds "
                    f"measurements or class ids, build with --{side}-type values or mask."
                )
        photo = self._records.schema[self.main[0]]
        if photo.is_list or (photo.raw and photo.raw.has_frames):
            yield (
                f"Each frame of '{self.main[0]}' is an example, with its own step of each sequence that is as long. "
                "Any other pictures of a record go with its first frame."
            )
        if self._dropped:
            yield f"Left out, since each picture carries its own: {first_few(sorted(self._dropped))}."

    def pictures(self, record: ParsedRecord, key: str) -> list[Content]:
        return [
            values.to_levels(one, self.ranges[key]) if key in self.ranges and isinstance(one, np.ndarray) else one
            for one in _frames(record.values[key])
        ]

    def name(self, record: ParsedRecord) -> str:
        stored = record.values.get(self._name_key or "")
        stored = stored if isinstance(stored, str | bytes) and stored else record.paths.get(self.main[0])
        if isinstance(stored, bytes):
            stored = stored.decode(errors="surrogateescape")
        return named(stored).path if stored else f"{record.file.name.partition('.')[0]}-{record.number:06d}"

    def values(self, record: ParsedRecord, frames: int) -> list[Json]:
        """Returns the features that are no pictures, for each frame."""
        stepped = [
            key
            for key in self._columns
            if frames > 1 and self._records.census.tallies[key].is_sequence
            if record.values[key] is not None and len(record.values[key]) == frames
        ]
        shared = {key: self._plain(key, record.values[key]) for key in self._columns if key not in stepped}
        if self._label_key:
            shared["label"] = shared[self._label_key]
        return [shared | {key: self._plain(key, record.values[key][step]) for key in stepped} for step in range(frames)]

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

    def columns(self, rows: Sequence[Row]) -> dict[str, Column]:
        columns = {**self._columns, **self.partners}
        if len(self.main) == 2 and self.main[1] != "image_b":
            columns[self.main[1]] = self._side_b_column()
        if self._label_key:
            is_numbered = columns[self._label_key].storage is Storage.INT
            columns["label"] = ClassColumn(names=tuple(self._class_names(self._label_key, rows)) if is_numbered else ())
        return columns

    def _class_names(self, key: str, rows: Sequence[Row]) -> list[str]:
        """Names numbered labels from TFDS's label file, or from a text feature."""
        names = dict(enumerate(record_files.tfds_label_names(self._records.files[0], key)))
        if not names and (text_key := _text_key(self._records, _CLASS_TEXT)):
            for row in rows:
                number = row.values.get("label")
                name = row.values.get(text_key)
                if isinstance(number, int) and isinstance(name, str):
                    names[number] = name
        count = max(names, default=-1) + 1
        return [names.get(number) or str(number) for number in range(count if count <= _MOST_NAMED_CLASSES else 0)]
