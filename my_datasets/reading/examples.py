"""This file reads a record as an `Example`."""

import functools
from collections.abc import Callable, Collection
from typing import Any, cast

from my_datasets.example.columns import FILENAME, IMAGE_ID, Columns, RegionColumn, Storage
from my_datasets.example.example import Example
from my_datasets.example.fields import Field, Plain, field_of
from my_datasets.example.outlines import image_id_of
from my_datasets.files import Json
from my_datasets.reading.objects import INSTANCE_MASKS, outline_columns, regions_of
from my_datasets.stored import features, serializing
from my_datasets.stored.access import RecordReader
from my_datasets.stored.dataset import decoded_text


class ExampleReader:
    """It pickles, and imports TFDS only for the columns that nothing else can decode."""

    def __init__(self, records: RecordReader, columns: Columns) -> None:
        self._records, self._columns = records, columns
        stored = records.stored.columns
        makes_masks = isinstance(columns.get(INSTANCE_MASKS), RegionColumn)
        self._outlines = outline_columns(stored) if makes_masks else {}
        self._read = {key: column for key, column in columns.items() if key in stored} | self._outlines
        self._left_to_tfds = {key: column for key, column in columns.items() if column.storage is Storage.TFDS}

    def __reduce__(self) -> tuple[object, ...]:
        return ExampleReader, (self._records, self._columns)

    @functools.cached_property
    def _decode_with_tfds(self) -> Callable[[bytes], Json]:
        import tensorflow_datasets as tfds

        declared: Any = tfds.features.FeatureConnector.from_json(features.flat_features_json(self._left_to_tfds))
        return cast(Callable[[bytes], Json], declared.deserialize_example_np)

    def values(self, row: int) -> Json:
        payload = self._records[row]
        found = serializing.deserialize(payload, self._read)
        return found | self._decode_with_tfds(payload) if self._left_to_tfds else found

    def example(self, row: int, moving: Collection[str]) -> Example:
        """Only the columns in `moving` get their types. The others are given as they are stored."""
        values = self.values(row)
        if IMAGE_ID in self._columns and IMAGE_ID not in values:
            values[IMAGE_ID] = image_id_of(values, row)
        fields: dict[str, Field] = {}
        for key, column in self._columns.items():
            if key == INSTANCE_MASKS and self._outlines:
                fields[key] = list(regions_of(values, self._outlines))
            else:
                fields[key] = field_of(column, values[key]) if key in moving else Plain(values[key])
        return Example("", fields)


def name_of(records: RecordReader, row: int) -> str:
    """Returns the example's name, for a message."""
    columns = records.stored.columns
    if FILENAME not in columns:
        return f"record {row} of {records.stored.record.reference}"
    return str(decoded_text(ExampleReader(records, {FILENAME: columns[FILENAME]}).values(row)[FILENAME]))
