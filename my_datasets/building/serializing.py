"""Examples as the bytes that TFDS's reader expects for our columns."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from my_datasets.errors import DataError
from my_datasets.photos.limits import BadPhoto
from my_datasets.photos.prepare import prepare
from my_datasets.records import example as examples
from my_datasets.spec import Column, Options

_WIRE_TYPES = {"image": "bytes", "text": "bytes", "bytes": "bytes", "label": "int64", "int": "int64", "float": "float"}


def serializer(columns: Mapping[str, Column], options: Options) -> Callable[[dict[str, Any]], bytes]:
    layout = [(key, _WIRE_TYPES[column.type], column) for key, column in sorted(columns.items())]

    def encode(value: Any, column: Column) -> Any:
        """Arrays, paths and class names come only from a subclass's own `_generate_examples`."""
        if type(value) in (bytes, int):
            return value
        if column.type == "image":
            content = Path(value).read_bytes() if isinstance(value, str | os.PathLike) else value
            return prepare(content, options, lossless=column.encoding == "png").data
        if isinstance(value, str):
            return column.names.index(value) if column.type == "label" else value.encode()
        return float(value) if column.type == "float" else int(value)

    def serialize(example: dict[str, Any]) -> bytes:
        if example.keys() != columns.keys():
            raise DataError(
                f"An example has the keys {sorted(example)}, and the dataset {sorted(columns)}. Yield the same."
            )
        features = []
        for key, wire_type, column in layout:
            value = example[key]
            try:
                values = [encode(one, column) for one in value] if column.is_list else (encode(value, column),)
                features.append((key, wire_type, values))
            except (BadPhoto, TypeError, ValueError) as error:
                raise DataError(f"'{key}' of {example['image/filename']} cannot be stored: {error}.") from error
        return examples.serialize(features)

    return serialize
