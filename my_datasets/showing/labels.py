"""Each picture gets a caption from the labels of an example or a batch."""

import textwrap
from collections.abc import Mapping, Sequence

import numpy as np

from my_datasets.example.captions import caption_of
from my_datasets.example.columns import Column, FieldType
from my_datasets.showing.tensors import as_array

_MOST_LETTERS = 26


def _rows(value: object, count: int) -> list[np.ndarray]:
    """Returns one flat array for each picture, or none at all where the value does not go with the pictures."""
    if value is None or isinstance(value, Mapping):
        return []
    if hasattr(value, "to_list"):  # A ragged tensor.
        value = value.to_list()
    if isinstance(value, list | tuple) and len(value) == count:
        return [as_array(row).ravel() for row in value]
    array = as_array(value)
    if count == 1:
        return [array.ravel()]
    return [np.ravel(row) for row in array] if array.shape[:1] == (count,) else []


def _apparent_type(rows: Sequence[np.ndarray]) -> FieldType:
    """A batch does not say what it holds, but our readers give classes as integers, and tags as floats of 0 and 1."""
    values = np.concatenate([row for row in rows if row.size] or [np.zeros(0, int)])
    if values.dtype.kind != "f":
        return FieldType.CLASS
    is_hot = len(rows[0]) > 1 and np.isin(values, (0, 1)).all()
    return FieldType.TAGS if is_hot else FieldType.NUMBER


def label_captions(value: object, count: int, names: Sequence[str], column: Column | None) -> list[str]:
    rows = _rows(value, count)
    if not rows:
        return [""] * count
    field_type = column.type if column else _apparent_type(rows)
    captions = []
    for row in rows:
        is_multi_hot = field_type is FieldType.TAGS and row.dtype.kind == "f"
        caption = caption_of((np.flatnonzero(row) if is_multi_hot else row).tolist(), field_type, names)
        captions.append(textwrap.fill(caption, _MOST_LETTERS, max_lines=3, placeholder="…"))
    return captions


def name_captions(value: object, count: int) -> list[str]:
    """The end of a file's name tells more than its folders do."""
    names = [caption_of(row.tolist(), FieldType.TEXT, ()) for row in _rows(value, count)] or [""] * count
    return [name if len(name) <= _MOST_LETTERS else "…" + name[1 - _MOST_LETTERS :] for name in names]


def predicted_captions(labels: object, predicted: object, count: int, names: Sequence[str]) -> list[str]:
    """Where the labels are classes, a score for each class stands for the best of them.

    Where they are tags, the likely ones are given.
    """
    truth = _rows(labels, count)
    rows = _rows(predicted, count)
    are_classes = bool(truth) and _apparent_type(truth) is FieldType.CLASS and truth[0].dtype.kind in "iu"
    if are_classes and rows and rows[0].dtype.kind == "f" and rows[0].size > 1:
        predicted = np.argmax(rows, axis=1)
    elif truth and rows and _apparent_type(truth) is FieldType.TAGS and rows[0].shape == truth[0].shape:
        are_logits = np.min(rows) < 0 or np.max(rows) > 1
        predicted = (np.array(rows) > (0 if are_logits else 0.5)).astype(np.float32)
    captions = label_captions(predicted, count, names, None)
    return [f"predicted {caption}" if caption else "" for caption in captions]
