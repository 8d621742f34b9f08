"""Datasets that we did not build, which only TFDS can read."""

from dataclasses import replace
from typing import Any

import tensorflow_datasets as tfds

from my_datasets.builders import features, tfds_compat
from my_datasets.conventions.features import linked, with_types
from my_datasets.example.columns import Column, PhotoColumn, picture_columns
from my_datasets.files import PathLike, as_path, is_remote
from my_datasets.registry import lookup


def open_builder(name: str, data_dir: PathLike | None) -> tuple[Any, dict[str, Column]]:
    """Returns a dataset that is not ours, prepared as `tfds.load` would prepare it."""
    unknown = lookup.unknown(name, lookup.data_root(data_dir), "Give its data_dir, or build it first.")
    if data_dir and is_remote(data_dir) and not str(data_dir).startswith("gs://"):
        raise unknown
    try:
        builder = tfds.builder(name, data_dir=str(as_path(data_dir)) if data_dir else None)
    except tfds.core.DatasetNotFoundError:
        raise unknown from None
    tfds_compat.prepare_as_load_does(builder)
    untyped = features.untyped_columns(builder.info.features)
    columns = linked(with_types(untyped, {}).columns)
    # Other builders do not hold their pictures to the format that they declare.
    for key, column in picture_columns(columns).items():
        if isinstance(column, PhotoColumn):
            column = replace(column, lossless=column.encoding == "png")
        columns[key] = replace(column, encoding="")
    return builder, columns
