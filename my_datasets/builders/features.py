"""Our columns become TFDS's features, and a builder's own features become columns."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import tensorflow_datasets as tfds
from google.protobuf import json_format

from my_datasets.builders import tfds_compat
from my_datasets.builders.tfds_compat import TfdsFeature
from my_datasets.conventions.evidence import Evidence
from my_datasets.conventions.features import Declared, linked, with_types
from my_datasets.errors import UsageError
from my_datasets.example.columns import (
    ClassColumn,
    Column,
    Columns,
    FieldType,
    MaskColumn,
    PhotoColumn,
    PictureColumn,
    Storage,
    picture_columns,
    with_reference_image,
)
from my_datasets.files import Json
from my_datasets.options import Options
from my_datasets.planning.classes import ClassNumbers
from my_datasets.planning.masks import named_values, with_mask_classes
from my_datasets.stored import features as stored
from my_datasets.stored import protos
from my_datasets.stored.serializing import Encoded, Encoder

SEQUENCES = (tfds.features.Sequence, tfds.features.Dataset, tfds.features.Video)


def as_features(columns: Columns) -> TfdsFeature:
    features: TfdsFeature = tfds.features.FeatureConnector.from_json(stored.features_json(columns))
    for key, leaf in innermost_features(features):
        if columns[key].storage is Storage.LABEL:
            leaf.names = list(columns[key].names)
    in_order = dict.fromkeys(column.path(key)[0] for key, column in columns.items())
    return tfds.features.FeaturesDict({name: features[name] for name in in_order})


def innermost_features(feature: TfdsFeature, key: str = "") -> Iterator[tuple[str, TfdsFeature]]:
    """Yields each innermost feature with the key of its column."""
    while type(feature) in SEQUENCES:
        feature = feature.feature
    if type(feature) is tfds.features.FeaturesDict:
        for name, inner in feature.items():
            yield from innermost_features(inner, f"{key}/{name}" if key else name)
    else:
        yield key, feature


def _as_json(feature: TfdsFeature) -> Json:
    return dict(json_format.MessageToDict(feature.to_proto()))


def untyped_columns(features: TfdsFeature, into_datasets: bool = False) -> dict[str, Column]:
    """Returns the columns in the order in which they are declared, with the names of their classes."""
    described = stored.columns_of(_as_json(features), into_datasets)
    leaves = dict(innermost_features(features))
    columns = {key: described[key] for key in [*leaves, *described] if key in described}
    for key, column in columns.items():
        if isinstance(column, ClassColumn):
            columns[key] = replace(column, names=tuple(leaves[key].names) if leaves[key].num_classes else ())
        elif (
            column.storage is Storage.IMAGE
            and type(leaves[key]).encode_example is not tfds.features.Image.encode_example
        ):
            own = stored.left_to_tfds(_as_json(leaves[key]))
            columns[key] = replace(own, depth=column.depth, lengths=column.lengths, parents=column.parents)
    return columns


def _under_options(key: str, column: PictureColumn, options: Options, seen: Evidence | None) -> Column:
    if options.size and any(side not in (None, options.size) for side in column.shape[:2]):
        raise UsageError(
            f"size {options.size} contradicts the shape {column.shape} of the feature '{key}'. Drop one of them."
        )
    if isinstance(column, MaskColumn) and options.mask_classes:
        return replace(with_mask_classes(column, named_values(options.mask_classes), options), dtype=column.dtype)
    if not isinstance(column, PhotoColumn):
        return column
    if options.lossless is True and column.encoding != "jpeg":
        painted_sides = "AB" if seen and seen.looks_like_a_label_map else column.painted_sides
        column = replace(column, lossless=True, encoding="png", painted_sides=painted_sides)
    return replace(column, value_range=options.value_range)


def _fitted(key: str, planned: Column, declared: Column) -> Column:
    """The feature gives the form, and the plan still says what the field is."""
    if planned.storage is not Storage.IMAGE:
        return planned
    assert isinstance(planned, PictureColumn) and isinstance(declared, PictureColumn)
    if planned.type is FieldType.PHOTO and not planned.lossless:
        return replace(declared, value_range=planned.value_range)
    if declared.encoding == "jpeg" or (planned.type is FieldType.VALUES and declared.dtype != planned.dtype):
        what = "lossless" if planned.lossless else planned.type
        raise UsageError(
            f"The feature '{key}' of _info cannot hold pictures of the type {what}. "
            f"Declare it with encoding_format='png' and dtype=np.{planned.dtype}."
        )
    return replace(planned, shape=declared.shape, dtype=declared.dtype)


def declared_columns(
    features: TfdsFeature, options: Options, planned: Columns, seen: Mapping[str, Evidence]
) -> Declared:
    """Returns the typed columns of a builder's own `_info`. `planned` are those of its source, if it lists one."""
    columns, notes = with_types(untyped_columns(features, into_datasets=True), seen)
    columns |= {
        key: _under_options(key, column, options, seen.get(key)) for key, column in picture_columns(columns).items()
    }
    columns = linked(columns)
    for key, column in planned.items():
        if key not in columns or columns[key].storage is not column.storage:
            continue
        if column.storage is Storage.LABEL:  # The feature gives the names.
            is_alike = columns[key].depth == column.depth
            columns[key] = replace(columns[key].as_kind(type(column)), role=column.role) if is_alike else columns[key]
        else:
            reference_image = (
                column.reference_image if column.reference_image in columns else columns[key].reference_image
            )
            columns[key] = with_reference_image(_fitted(key, column, columns[key]), reference_image)
    return Declared(columns, notes)


def published_columns(features: TfdsFeature, written: Columns) -> dict[str, Column]:
    """A generator may name its classes only as it runs, and readers take a `Dataset` feature whole."""
    columns = {}
    for key, column in untyped_columns(features).items():
        typed = written.get(key, column)
        if isinstance(typed, ClassColumn):
            typed = replace(typed, names=column.names)
        columns[key] = typed
    return {
        key: one if one.reference_image in columns else with_reference_image(one, "") for key, one in columns.items()
    }


def encoder(key: str, leaf: TfdsFeature, column: Column) -> Encoder:
    """Returns TFDS's own encoding of one column."""
    for length in reversed(column.lengths or (None,) * column.depth):
        leaf = tfds.features.Sequence(leaf, length)
    as_message = tfds_compat.example_maker(tfds.features.FeaturesDict({key: leaf}))
    return lambda value: Encoded(protos.from_message(as_message({key: value})))


def class_numbers(given: ClassNumbers, planned: Sequence[str], declared: Column) -> ClassNumbers:
    """Returns what each of the source's labels becomes in a feature of a builder's own `_info`."""
    numbers = {label: number for label, number in given.items() if isinstance(number, int)}
    names = {label: planned[number] for label, number in numbers.items() if number >= 0}
    if declared.storage is Storage.TEXT:
        return {**names, None: ""}
    if declared.storage is not Storage.LABEL or not declared.names:
        return numbers

    if not set(names.values()) <= set(declared.names) and len(planned) <= len(declared.names):
        is_unnamed = declared.names == tuple(map(str, range(len(declared.names))))
        is_numbered = all(name == str(numbers[label]) for label, name in names.items())
        if is_unnamed or is_numbered or list(names) == ["A", "B"]:
            return numbers
    # A subclass may yet drop or rename the unknown ones, so they go on by name. They are refused only if they stay.
    return {label: declared.names.index(name) if name in declared.names else name for label, name in names.items()}
