"""This file puts an example's name and columns into words."""

from collections.abc import Sequence
from typing import Any

from my_datasets.example.captions import caption_of
from my_datasets.example.columns import FILENAME, Column, Columns, FieldType, Storage, counted_key
from my_datasets.files import Json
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
