"""What a builder's own code yields becomes an `Example` here.

It is read at once, so the generator may close or refill it.
"""

import copy
import functools
import os
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from typing import cast

import numpy as np
import tensorflow_datasets as tfds
from PIL import Image

from my_datasets.builders import features as tfds_features
from my_datasets.builders import tfds_compat
from my_datasets.builders.tfds_compat import TfdsFeature
from my_datasets.errors import DataError, StorageError, first_few
from my_datasets.example.columns import FILENAME, Columns, FieldType, Storage
from my_datasets.example.example import Example, Key
from my_datasets.example.fields import Content, Field, Leaf, Origin, Plain, field_of, picture_of
from my_datasets.files import as_path
from my_datasets.photos import in_memory
from my_datasets.photos.limits import BadPhoto, blaming_the_photo
from my_datasets.sources.file import named, unreadable
from my_datasets.stored.serializing import Encoded

_NAME_KEYS = (FILENAME, "file_name", "filename")
_OWN_STORAGES = (Storage.IMAGE, Storage.BBOX, Storage.LABEL)


class _MayBeTurned(Exception):
    """Only the builder's author knows whether a picture is still to be turned."""


def _read(value: object) -> Content:
    if isinstance(value, Image.Image) and in_memory.may_be_turned_already(value):
        raise _MayBeTurned
    if isinstance(value, bytes):
        return value
    if isinstance(value, str | os.PathLike):
        try:
            return as_path(value).read_bytes()
        except OSError as error:
            raise BadPhoto(unreadable(error, value)) from error

    with blaming_the_photo():
        if isinstance(value, Image.Image):
            return in_memory.content_of(value)
        if isinstance(value, bytearray | memoryview):
            return bytes(value)
        if hasattr(value, "read"):
            return bytes(value.read())
        pixels = np.array(value)
    if pixels.ndim not in (2, 3) or pixels.dtype.kind not in "biuf":
        raise BadPhoto(f"not a picture: a {type(value).__name__} of shape {pixels.shape}")
    return pixels


def _flattened(feature: TfdsFeature, value: object, key: str = "") -> dict[str, object]:
    """Returns the value of each column, in lists as deep as its sequences."""
    if isinstance(value, Encoded):
        return {key: value}
    if type(feature) in tfds_features.SEQUENCES:
        rows = [_flattened(feature.feature, row, key) for row in tfds_compat.rows_of_sequence(feature, value)]
        return {name: [row[name] for row in rows] for name, _ in tfds_features.innermost_features(feature, key)}
    if type(feature) is not tfds.features.FeaturesDict:
        return {key: value}

    if not isinstance(value, Mapping):
        raise ValueError(f"{key or 'it'} is a {type(value).__name__}, and the features ask for a dict")
    if value.keys() != feature.keys():
        raise ValueError(f"{key or 'it'} has the keys {sorted(value)}, and the features are {sorted(feature.keys())}")
    flat: dict[str, object] = {}
    for name, inner in feature.items():
        flat |= _flattened(inner, value[name], f"{key}/{name}" if key else name)
    return flat


def _mapped(function: Callable[[object], object], value: object, depth: int) -> object:
    if depth == 0:
        return function(value)
    return [_mapped(function, one, depth - 1) for one in cast(list[object], value)]


def _stored_key(split: str, key: object, number: int, shuffled: bool) -> Key:
    if not shuffled:
        return key if isinstance(key, int) else number
    if not isinstance(key, str | int | bytes):
        raise DataError(f"The key {key!r} in {split} is a {type(key).__name__}. Yield text or a whole number.")
    return key


class YieldedExamples:
    def __init__(
        self, features: TfdsFeature, columns: Columns, left_out: Collection[str], roots: Sequence[str], shuffled: bool
    ) -> None:
        """`left_out` are keys that the source gives and `_info` does not have. Paths are written as below `roots`."""
        self.columns = columns
        self._features, self._left_out, self._roots, self._shuffled = features, left_out, roots, shuffled
        self._leaves = dict(tfds_features.innermost_features(features))
        self.encoders = {
            key: tfds_features.encoder(key, self._leaves[key], column)
            for key, column in columns.items()
            if column.storage not in _OWN_STORAGES and not column.is_picture
        }

    def examples(self, split: str, generator: Iterable[object]) -> Iterator[Example]:
        for number, yielded in enumerate(generator):
            if not isinstance(yielded, tuple | list) or len(yielded) != 2:
                raise DataError(
                    f"The generator of {split} yielded a {type(yielded).__name__}. Yield a key and an example."
                )
            key, values = yielded
            if isinstance(key, np.ndarray | np.generic):
                key = key.item()
            stored_key = _stored_key(split, key, number, self._shuffled)
            yield Example(_name_of(key, values), self._fields(split, key, values), stored_key)

    def _fields(self, split: str, key: object, values: object) -> dict[str, Field]:
        if isinstance(values, dict):
            values = {name: value for name, value in values.items() if name not in self._left_out}
        try:
            flat = _flattened(self._features, values)
            return {name: self._field(name, value) for name, value in flat.items()}
        except StorageError:
            raise
        except _MayBeTurned:
            raise DataError(
                f"The example {key!r} of {split} has a copy of a Pillow image with a rotation tag, which may or may "
                "not have been applied. To apply it, yield ImageOps.exif_transpose(image). If the pixels are as they "
                'should be, yield np.array(image.convert("RGB")).'
            ) from None
        except (ValueError, TypeError, KeyError, AssertionError) as error:
            raise DataError(
                f"The example {key!r} of {split} cannot be stored: {_briefly(error)}. "
                "Yield what _info declares, or change that."
            ) from error

    def _field(self, key: str, value: object) -> Field:
        column = self.columns[key]
        leaf = self._leaves[key]
        if column.is_picture:
            return cast(Field, _mapped(functools.partial(self._picture, key), value, column.depth))
        if column.storage is Storage.BBOX:
            return field_of(column, _mapped(lambda box: leaf.encode_example(box).tolist(), value, column.depth))
        if column.storage is Storage.LABEL:
            return Plain(_mapped(functools.partial(_class_number, leaf), value, column.depth))

        encoded = value if isinstance(value, Encoded) else self.encoders[key](value)
        if column.object_box and column.type is not FieldType.POSITIONS:
            return Plain(copy.deepcopy(value))  # It is encoded again once it is known which objects stay.
        return field_of(column, encoded)

    def _picture(self, key: str, value: object) -> Leaf:
        column = self.columns[key]
        if column.storage is Storage.BYTES and isinstance(value, bytes) and not value:
            return Plain(value)
        if column.is_float_picture:
            value = self._leaves[key].encode_example(value)

        path = self._shown(os.fspath(value)) if isinstance(value, str | os.PathLike) else ""
        try:
            content = _read(value)
        except BadPhoto as error:
            return picture_of(column, b"", Origin(path, problem=str(error)))
        size = len(content) if isinstance(content, bytes) else content.nbytes
        return picture_of(column, content, Origin(path, size=size))

    def _shown(self, path: str) -> str:
        root = next((root for root in self._roots if path.startswith(root + "/")), None)
        return named(path.removeprefix(root + "/") if root else path).path


def _briefly(error: Exception) -> str:
    return " ".join(str(error).split())[:400].rstrip(".")


def _class_number(feature: TfdsFeature, label: object) -> int:
    if isinstance(label, str) and feature.num_classes and label not in feature.names:
        raise ValueError(f"its label '{label}' is not among the classes of _info: {first_few(feature.names, 10)}")
    return int(feature.encode_example(label))


def _name_of(key: object, values: object) -> str:
    if isinstance(values, dict):
        for name in map(values.get, _NAME_KEYS):
            if name and isinstance(name, str):
                return name
    return key.decode(errors="replace") if isinstance(key, bytes) else str(key)


def with_own_lines(example: Example, columns: Columns) -> Example:
    """Gives the builder's own pictures their lines in the manifest. Beside a listed file, only its files get one."""
    pictures = example.pictures()
    named_pictures = {}
    for address, picture in pictures.items():
        path = picture.origin.path
        is_encoded_by_tfds = columns[address[0]].is_float_picture  # It never was a file.
        if not (path or example.verdicts or is_encoded_by_tfds):
            path = f"{example.name} ({address[0]})" if len(pictures) > 1 else example.name
        named_pictures[address] = picture.holding(
            picture.content, picture.origin._replace(path=path, key=str(example.key))
        )
    return example.with_leaves(named_pictures)
