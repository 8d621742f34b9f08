"""Rescued records as `tf.data`.

The only module here that needs TensorFlow, and it is imported only on request.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from my_datasets.files import Json
from my_datasets.rescue.schema import RecordField

_MISSING = {"i": -1, "f": np.nan, "O": b""}


def _as_array(value: Any) -> np.ndarray | None:
    if isinstance(value, str | bytes):
        return np.array(value, object)
    if not isinstance(value, list):
        return None if value is None else np.asarray(value)
    if not value or not isinstance(value[0], np.ndarray):
        return np.array(value, object)
    # Steps of different sizes are padded with zeros, as `parse_sequence_example` would pad them.
    shape = np.max([step.shape for step in value], axis=0)
    return np.stack([np.pad(step, [(0, room) for room in shape - step.shape]) for step in value])


def as_dataset(
    examples: Iterable[Json], schema: Mapping[str, RecordField], picture_keys: Sequence[str]
) -> tf.data.Dataset:
    # One pass finds what every shape has in common, and raises any error here and not inside a TensorFlow op.
    shapes: dict[str, tf.TensorShape] = {}
    dtypes: dict[str, np.dtype] = {}
    gaps = set()
    count = 0
    for example in examples:
        count += 1
        for key in schema:
            array = _as_array(example[key])
            if array is None:
                gaps.add(key)
            else:
                shapes[key] = shapes.get(key, tf.TensorShape(array.shape)).most_specific_compatible_shape(array.shape)
                dtypes[key] = np.promote_types(dtypes.get(key, array.dtype), array.dtype)
    blanks = {}
    for key in gaps:
        rank = shapes[key].rank if key in shapes else 3 * (key in picture_keys)
        dtype = dtypes.setdefault(key, np.dtype(np.uint8 if rank else object))
        blanks[key] = np.full((0,) * (rank or 0), _MISSING.get(dtype.kind, 0), dtype)
        shapes[key] = tf.TensorShape([None] * (rank or 0))

    def generate() -> Iterator[dict[str, np.ndarray]]:
        for example in examples:
            arrays = {key: _as_array(example[key]) for key in schema}
            yield {key: blanks[key] if array is None else array.astype(dtypes[key]) for key, array in arrays.items()}

    signature = {
        key: tf.TensorSpec(shapes[key], tf.string if dtypes[key].kind == "O" else dtypes[key]) for key in schema
    }
    dataset = tf.data.Dataset.from_generator(generate, output_signature=signature)
    return dataset.apply(tf.data.experimental.assert_cardinality(count))
