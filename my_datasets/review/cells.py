"""The names and columns of examples, in words."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any

from my_datasets.example.captions import caption_of
from my_datasets.example.columns import FILENAME, Column, Columns, FieldType, Storage, counted_key
from my_datasets.files import Json
from my_datasets.stored import serializing
from my_datasets.stored.access import RecordReader
from my_datasets.stored.dataset import Stored, decoded_text


def name_in(values: Json, example: int) -> str:
    return str(decoded_text(values.get(FILENAME)) or f"example {example}")


def readable_keys(columns: Columns) -> list[str]:
    return [
        key
        for key, column in columns.items()
        if key != FILENAME and not column.has_geometry and column.storage not in (Storage.TFDS, Storage.BYTES)
    ]


def label_key(stored: Stored) -> str | None:
    """Returns the column of the classes. In an unpaired dataset, the side says all."""
    return None if stored.record.kind == "unpaired" else counted_key(stored.columns)


def _flat(value: object) -> list[Any]:
    return [one for part in value for one in _flat(part)] if isinstance(value, list) else [value]


def words_of(value: object, column: Column) -> Sequence[str]:
    """Returns a word for each tag, text, or distinct value of its objects. A vector of numbers is one."""
    values = _flat(value)
    if column.object_box:
        values = sorted(set(values))
    if column.storage is Storage.LABEL:
        words = [caption_of([number], FieldType.CLASS, column.names) for number in values]
    elif column.storage is Storage.TEXT:
        words = [str(decoded_text(text)) for text in values]
    elif column.object_box:
        words = [caption_of([one], column.type, ()) for one in values]
    elif column.storage is Storage.INT and not column.names:
        words = [", ".join(map(str, values))]
    else:
        words = [caption_of(values, column.type, column.names)]
    return list(filter(None, words))


def in_words(value: object, column: Column) -> str:
    separator = " / " if column.storage is Storage.TEXT else ", "
    return separator.join(words_of(value, column))


def values_of(stored: Stored, examples: Collection[int]) -> Iterator[tuple[int, Json]]:
    if "tfrecord" not in stored.file_formats:  # One pass costs less than the copy that random access needs.
        yield from ((example, values) for example, (_, values) in enumerate(stored.examples()) if example in examples)
        return
    records = RecordReader(stored)
    for example in sorted(examples):
        yield example, serializing.deserialize(records[example], stored.columns)


def takes_classes(stored: Stored) -> bool:
    """Says whether a line of an exclude list can give a photo a class, even if the dataset has none yet."""
    label = stored.columns.get("label")
    return label is not None and label.type is FieldType.CLASS


def single_classes(stored: Stored) -> list[str]:
    """Returns what a line of an exclude list can give a photo: its class, or its side."""
    if stored.record.kind == "unpaired":
        return ["A", "B"]
    label = stored.columns.get("label")
    return list(label.names) if label and label.type is FieldType.CLASS else []
