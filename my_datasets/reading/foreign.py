"""Datasets that we did not build, which only TFDS can read."""

import dataclasses
from typing import Any

import tensorflow_datasets as tfds

from my_datasets.builders import features, tfds_compat
from my_datasets.files import PathLike, as_path, is_remote
from my_datasets.options import PHOTO, Options
from my_datasets.registry import lookup
from my_datasets.spec import LOSSLESS, Column


def open_builder(name: str, data_dir: PathLike | None) -> tuple[Any, dict[str, Column]]:
    """A dataset that is not ours, prepared as `tfds.load` would prepare it."""
    unknown = lookup.unknown(name, lookup.data_root(data_dir), "Give its data_dir, or build it first.")
    if data_dir and is_remote(data_dir) and not str(data_dir).startswith("gs://"):
        raise unknown
    try:
        builder = tfds.builder(name, data_dir=str(as_path(data_dir)) if data_dir else None)
    except tfds.core.DatasetNotFoundError:
        raise unknown from None
    tfds_compat.prepare_as_load_does(builder)
    columns = features.as_columns(builder.info.features, {}, Options())
    for key, column in columns.items():
        if column.type == "image":  # Other builders do not hold their pictures to the format that they declare.
            picture = LOSSLESS if (column.picture, column.encoding) == (PHOTO, "png") else column.picture
            columns[key] = dataclasses.replace(column, encoding="", picture=picture)
    return builder, columns
