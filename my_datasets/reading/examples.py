"""Records are read as columns of values, and such values make an `Example`."""

import functools
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, cast

import numpy as np

from my_datasets.example.columns import FILENAME, IMAGE_ID, OBJECT_BOX, Columns, RegionColumn, Storage
from my_datasets.example.example import Example
from my_datasets.example.fields import Field, Plain, field_of
from my_datasets.example.outlines import image_id_of
from my_datasets.files import Json
from my_datasets.reading.detector_targets import INSTANCE_MASKS, outline_columns, regions_of
from my_datasets.stored import features, serializing
from my_datasets.stored.access import RecordReader
from my_datasets.stored.dataset import decoded_text


def values_at(columns: Mapping[str, Sequence[object]], number: int) -> Json:
    return {key: values[number] for key, values in columns.items()}


class ExampleReader:
    """It pickles, and imports TFDS only for the columns that nothing else can decode."""

    def __init__(self, records: RecordReader, columns: Columns) -> None:
        self._records, self._columns = records, columns
        stored = records.stored.columns
        makes_masks = isinstance(columns.get(INSTANCE_MASKS), RegionColumn)
        self._outlines = outline_columns(stored) if makes_masks else {}
        self._read = {key: column for key, column in columns.items() if key in stored} | self._outlines
        self._read |= {OBJECT_BOX: stored[OBJECT_BOX]} if self._outlines else {}
        self._parse = serializing.ColumnParser(stored, self._read)
        self._left_to_tfds = {key: column for key, column in columns.items() if column.storage is Storage.TFDS}

    def __reduce__(self) -> tuple[object, ...]:
        return ExampleReader, (self._records, self._columns)

    @functools.cached_property
    def _decode_with_tfds(self) -> Callable[[bytes], Json]:
        import tensorflow_datasets as tfds

        declared: Any = tfds.features.FeatureConnector.from_json(features.flat_features_json(self._left_to_tfds))
        return cast(Callable[[bytes], Json], declared.deserialize_example_np)

    def columns(self, rows: np.ndarray) -> dict[str, list[Any]]:
        """Returns each column's values in these rows."""
        payloads = self._records.several(rows)
        found = self._parse(payloads)
        if self._left_to_tfds:
            decoded = list(map(self._decode_with_tfds, payloads))
            found |= {key: [one[key] for one in decoded] for key in self._left_to_tfds}
        if IMAGE_ID in self._columns and IMAGE_ID not in found:
            found[IMAGE_ID] = [image_id_of(values_at(found, number), row) for number, row in enumerate(rows.tolist())]
        return found

    def values(self, row: int) -> Json:
        return values_at(self.columns(np.array([row])), 0)

    def example(self, values: Json, columns: Columns, moving: Collection[str]) -> Example:
        """Only the columns in `moving` get their types. The others are given as they are stored."""
        fields: dict[str, Field] = {}
        for key, column in columns.items():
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
