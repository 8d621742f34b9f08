"""Arrays in an .npz file that loads without pickle."""

import zipfile
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from my_datasets.example.columns import FieldType, Storage, ValuesColumn
from my_datasets.exporting.to_folder import exported_columns
from my_datasets.files import Json, without_any_home
from my_datasets.photos import decode
from my_datasets.photos.values import from_levels
from my_datasets.rescue.reader import stack
from my_datasets.stored.dataset import Stored


def from_dataset(stored: Stored) -> Json:
    columns = exported_columns(stored)
    image_keys = stored.image_keys
    values: dict[str, list[Any]] = {key: [] for key in [*columns, "split"]}
    for split, example in stored.examples():
        for key, value in {"split": split, **example}.items():
            if key not in values:
                continue
            if key in columns and columns[key].type is FieldType.TAGS:
                value = np.isin(np.arange(len(columns[key].names)), value).astype(np.float32)
            elif key in image_keys:
                picture = decode.to_array(value)
                value = np.broadcast_to(picture, (*picture.shape[:2], columns[key].shape[2] or picture.shape[2]))
                if isinstance(column := columns[key], ValuesColumn) and column.value_range:
                    value = from_levels(value, column)
            elif isinstance(value, list) and columns[key].storage is not Storage.BYTES and not columns[key].is_picture:
                value = np.array(value)
            values[key].append(value)
    arrays: Json = {key: stack(column) for key, column in values.items()}
    if "label" in columns and columns["label"].names:
        arrays["label_names"] = np.array(columns["label"].names, str)
    return arrays


def _arrays(key: str, value: Any) -> Iterator[tuple[str, np.ndarray]]:
    """What has no one shape is stored as `key/000000`, `key/000001` and so on, without the missing values."""
    if isinstance(value, bytes):
        yield key, np.frombuffer(value, np.uint8)
    elif not isinstance(value, list) or all(isinstance(item, str) for item in value):
        array = np.asarray(value, str if isinstance(value, list) else None)
        yield key, np.asarray(without_any_home(array.tolist()), str) if array.dtype.kind == "U" else array
    else:
        for index, item in enumerate(value):
            yield from _arrays(f"{key}/{index:06d}", item) if item is not None else ()


def write(columns: Mapping[str, Collection[object]], file: Path) -> int:
    """Returns how many examples were written."""
    with zipfile.ZipFile(file, "w") as archive:
        for key, column in columns.items():
            for name, array in _arrays(key.replace("..", "__").lstrip("/"), column):
                with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    np.lib.format.write_array(member, array, allow_pickle=False)
    return len(next(iter(columns.values()), ()))
