"""An example as the bytes of a record, laid out as TFDS's reader expects, and back."""

import itertools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, cast

import numpy as np

from my_datasets.arguments import Shape
from my_datasets.example.columns import Column, Columns, Storage
from my_datasets.example.example import Example
from my_datasets.example.fields import value_of
from my_datasets.files import Json
from my_datasets.stored import protos
from my_datasets.stored.protos import Feature, RecordFeatures, WireValue

_FLAT_VALUES, _ROW_LENGTHS = "{}/ragged_flat_values", "{}/ragged_row_lengths_{}"
_WIRE_TYPES = {
    Storage.LABEL: "int64",
    Storage.INT: "int64",
    Storage.BOOL: "int64",
    Storage.FLOAT: "float",
    Storage.BBOX: "float",
}


@dataclass(frozen=True, slots=True)
class Encoded:
    """This is a value that TFDS has encoded: the features of the record that hold it."""

    features: RecordFeatures


Encoder = Callable[[object], Encoded]
Serializer = Callable[[Example], bytes]


def _is_vector(column: Column) -> bool:
    return bool(column.shape) and not column.is_picture


def _wire_values(values: Sequence[Any], column: Column) -> Sequence[WireValue]:
    if column.storage is Storage.DOUBLE:
        return [np.array(value, np.float64).tobytes() for value in values]
    if column.storage in (Storage.TEXT, Storage.BYTES):
        return [value.encode() if isinstance(value, str) else value for value in values]
    return list(np.ravel(values).tolist()) if _is_vector(column) else values


def _entries_of(key: str, value: Any, column: Column) -> dict[str, bytes]:
    """Returns the entries by the keys that they have in the record."""
    if isinstance(value, Encoded):
        return {name: protos.entry(name, one.type, one.values) for name, one in value.features.items()}
    wire_type = _WIRE_TYPES.get(column.storage, "bytes")
    if column.depth < 2:
        return {key: protos.entry(key, wire_type, _wire_values(value if column.depth else [value], column))}

    entries = {}
    for level in range(column.depth - 1):
        name = _ROW_LENGTHS.format(key, level)
        entries[name] = protos.entry(name, "int64", [len(row) for row in value])
        value = [one for row in value for one in row]
    name = _FLAT_VALUES.format(key)
    return entries | {name: protos.entry(name, wire_type, _wire_values(value, column))}


def serializer(columns: Columns, encoders: Mapping[str, Encoder]) -> Serializer:
    """Returns a serializer for examples whose pictures are encoded.

    `encoders` are TFDS's, for the columns of a builder's own features.
    """

    def serialize(example: Example) -> bytes:
        entries = {}
        for key, field in example.fields.items():
            value = value_of(field) if isinstance(field, list) else field.value
            if key in encoders and not isinstance(value, Encoded):
                value = encoders[key](value)
            # A picture, a name and a label are all that most examples have, so they take the fewest steps.
            if isinstance(value, bytes):
                entries[key] = protos.bytes_entry(key, value)
            elif isinstance(value, str):
                entries[key] = protos.bytes_entry(key, value.encode())
            elif isinstance(value, int) and columns[key].storage is Storage.LABEL:
                entries[key] = protos.int_entry(key, value)
            else:
                entries |= _entries_of(key, value, columns[key])
        return protos.serialize([entries[key] for key in sorted(entries)])

    return serialize


def _values_of(feature: Feature, column: Column) -> list[Any]:
    if column.storage is Storage.DOUBLE:
        return [np.frombuffer(value).reshape(cast(Shape, column.shape)).tolist() for value in feature.values]
    if _is_vector(column):
        return list(np.reshape(list(feature.values), (-1, *cast(Shape, column.shape))).tolist())
    return list(feature.values)


def value_in(features: RecordFeatures, key: str, column: Column) -> Any:
    """Returns a column's value in plain lists. Text comes as bytes, and what only TFDS can decode stays `Encoded`."""
    if column.storage is Storage.TFDS:
        return Encoded({name: one for name, one in features.items() if name == key or name.startswith(f"{key}/")})
    if column.depth < 2:
        values = _values_of(features[key], column)
        return values if column.depth else values[0]
    values = _values_of(features[_FLAT_VALUES.format(key)], column)
    for level in reversed(range(column.depth - 1)):
        rest = iter(values)
        values = [list(itertools.islice(rest, length)) for length in features[_ROW_LENGTHS.format(key, level)].values]
    return values


def deserialize(payload: bytes, columns: Columns) -> Json:
    """Returns the values of the columns that can be read without TFDS."""
    features = protos.parse(payload)
    return {key: value_in(features, key, one) for key, one in columns.items() if one.storage is not Storage.TFDS}


class ColumnParser:
    """It gives the `wanted` columns of several records. Where a dataset has only single values, that takes one call."""

    def __init__(self, stored: Columns, wanted: Columns) -> None:
        self._wanted = {key: column for key, column in wanted.items() if column.storage is not Storage.TFDS}
        is_plain = not any(
            column.depth or column.storage in (Storage.DOUBLE, Storage.TFDS) or _is_vector(column)
            for column in stored.values()
        )
        self._types = {key: _WIRE_TYPES.get(stored[key].storage, "bytes") for key in sorted(stored) if is_plain}

    def __call__(self, payloads: Sequence[bytes]) -> dict[str, list[Any]]:
        if self._types and len(payloads) > 2 and (columns := protos.parse_columns(payloads, self._types)):
            return {key: columns[key] for key in self._wanted}
        examples = [deserialize(payload, self._wanted) for payload in payloads]
        return {key: [example[key] for example in examples] for key in self._wanted}
