"""Our columns as TFDS's features, and a builder's own features as columns."""

import dataclasses
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import tensorflow_datasets as tfds
from google.protobuf import json_format

from my_datasets.errors import DataError, UsageError, first_few
from my_datasets.options import MASK, PHOTO, VALUES, Options
from my_datasets.photos.together import Marks, Rules
from my_datasets.planning import marks
from my_datasets.planning.schema import Schema
from my_datasets.spec import LOSSLESS, MASK_WORDS, Column
from my_datasets.stored import features as stored


def as_features(columns: Mapping[str, Column]) -> Any:
    features: Any = tfds.features.FeatureConnector.from_json(stored.features_json(columns))
    named = {
        key: tfds.features.ClassLabel(names=column.names) for key, column in columns.items() if column.type == "label"
    }
    return tfds.features.FeaturesDict({key: named.get(key, features[key]) for key in columns})


def inner(feature: Any) -> tuple[Any, int]:
    """The feature within any sequences, and how many sequences there are."""
    depth = 0
    while isinstance(feature, tfds.features.Sequence):
        depth, feature = depth + 1, feature.feature
    return feature, depth


def leaves(feature: Any, key: str = "", depth: int = 0) -> Iterator[tuple[str, Any, int]]:
    """Each innermost feature, with its path and the number of sequences around it."""
    feature, more = inner(feature)
    if isinstance(feature, tfds.features.FeaturesDict):
        for name, one in feature.items():
            yield from leaves(one, f"{key}/{name}" if key else name, depth + more)
    else:
        yield key, feature, depth + more


def picture_column(key: str, feature: Any, options: Options) -> Column | None:
    """What an `Image` wants stored. None for the pictures that only TFDS can encode, and for other features."""
    is_stock = type(feature).encode_example is tfds.features.Image.encode_example
    if not is_stock or len(feature.shape) != 3 or feature.np_dtype == np.float32:
        return None
    shape, encoding, dtype = tuple(feature.shape), feature.encoding_format or "", np.dtype(feature.np_dtype).name
    is_mask_name = encoding != "jpeg" and MASK_WORDS.search(key.rpartition("/")[2])
    if feature.use_colormap or (is_mask_name and shape[2] == 1):
        picture = MASK
    elif dtype == "uint16":
        picture = VALUES
    else:
        picture = LOSSLESS if is_mask_name or (options.lossless is True and encoding != "jpeg") else PHOTO
    if options.size and any(side not in (None, options.size) for side in shape[:2]):
        raise UsageError(f"size {options.size} contradicts the shape {shape} of the feature '{key}'. Drop one of them.")
    value_range = options.value_range if picture in (PHOTO, LOSSLESS) else None
    return Column("image", False, (), shape, encoding if picture == PHOTO else "png", picture, dtype, value_range)


def as_columns(features: Any, planned: Mapping[str, Column], options: Options) -> dict[str, Column]:
    columns = {}
    for key, feature in features.items() if isinstance(features, tfds.features.FeaturesDict) else ():
        column = picture_column(key, feature, options)
        if column is None:
            described = json_format.MessageToDict(feature.to_proto())
            column = stored.column_of({name: one for name, one in described.items() if name != "description"})
        if column.type == "label":
            column = Column("label", names=tuple(feature.names) if feature.num_classes else ())
        source = planned.get(key)
        if source and source.picture and source.type == column.type:
            column = _fitted(key, source, column) if column.type == "image" else source
        columns[key] = column
    return columns


def _fitted(key: str, planned: Column, declared: Column) -> Column:
    """The feature gives the form, and the options still say what the picture is."""
    if planned.picture == PHOTO:
        return dataclasses.replace(declared, value_range=planned.value_range)
    if declared.encoding == "jpeg" or (planned.picture == VALUES and declared.dtype != "uint16"):
        raise UsageError(
            f"The feature '{key}' of _info cannot hold pictures of the type {planned.picture}. "
            f"Declare it with encoding_format='png' and dtype=np.{planned.dtype}."
        )
    return dataclasses.replace(planned, shape=declared.shape, dtype=declared.dtype)


def rules_of(features: Any, options: Options) -> Rules:
    """Where an example also holds boxes or another picture, its stored pixels are not turned."""
    found = list(leaves(features))
    boxes = [key for key, feature, _ in found if isinstance(feature, tfds.features.BBoxFeature)]
    tensors = {key: bool(feature.shape or depth) for key, feature, depth in found if type(feature) in _NUMBERS}
    points = [key for key in marks.position_keys(list(tensors)) if tensors[key] or not marks.is_score(key)]
    pictures = sum(1 + depth for _, feature, depth in found if isinstance(feature, tfds.features.Image))
    if options.orientation is None and (boxes or points or pictures > 1):
        options = options.updated({"orientation": "stored"})
    return Rules(options, Marks((*boxes, *points), tuple(points)))


_NUMBERS = (tfds.features.Tensor, tfds.features.Scalar)


def schema_for(schema: Schema, features: Any) -> Schema:
    """The planned schema, with the pictures and label numbers that a builder's own `_info` asks for."""
    declared = as_columns(features, schema.columns, schema.rules.options)
    pictures = {key: column for key, column in declared.items() if column.type == "image" and key in schema.columns}
    rules, added = (
        schema.rules,
        {key: one for key, one in getattr(features, "items", dict)() if key not in schema.columns},
    )
    if added:
        own = rules_of(
            tfds.features.FeaturesDict({**added, "": tfds.features.Image()} if pictures else added), rules.options
        )
        both = Marks(*(theirs + ours for theirs, ours in zip(rules.marks, own.marks, strict=True)))
        rules = rules._replace(options=own.options, marks=both)
    numbers = _class_numbers(schema, declared["label"]) if "label" in declared and "label" in schema.columns else None
    return dataclasses.replace(
        schema.with_columns(pictures), rules=rules, class_numbers=numbers or schema.class_numbers
    )


def _class_numbers(schema: Schema, declared: Column) -> dict[Any, Any] | None:
    found = {
        label: schema.columns["label"].names[number] for label, number in schema.class_numbers.items() if number >= 0
    }
    if declared.type == "text":
        return {**found, None: ""}
    if declared.type != "label" or not declared.names:
        return None
    if all(name in declared.names for name in found.values()):
        return {label: declared.names.index(name) for label, name in found.items()}
    is_unnamed = declared.names == tuple(map(str, range(len(declared.names))))
    is_numbered = all(name == str(schema.class_numbers[label]) for label, name in found.items())
    if (is_unnamed or is_numbered or list(found) == ["A", "B"]) and len(schema.columns["label"].names) <= len(
        declared.names
    ):
        return None
    # A subclass may yet drop or rename these, so they go on by name, and are refused only if they reach the feature.
    return {label: declared.names.index(name) if name in declared.names else name for label, name in found.items()}


def require_known_label(example: Any, features: Any) -> None:
    label = example.get("label") if isinstance(example, dict) else None
    if not isinstance(label, str) or "label" not in features:
        return
    feature = features["label"]
    if isinstance(feature, tfds.features.ClassLabel) and feature.num_classes and label not in feature.names:
        raise DataError(f"its label '{label}' is not among the classes of _info: {first_few(feature.names, 10)}")
