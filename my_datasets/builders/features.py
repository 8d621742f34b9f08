"""Our columns as TFDS's features and dataset info."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import tensorflow_datasets as tfds

from my_datasets.building.info import supervised_keys
from my_datasets.spec import Column, Spec


def features(columns: Mapping[str, Column]) -> Any:
    """Stock features only, so that the data opens where this package is not installed."""

    def feature(column: Column) -> Any:
        if column.type == "image":
            return tfds.features.Image(shape=column.shape, encoding_format=column.encoding)
        if column.type == "label":
            return tfds.features.ClassLabel(names=column.names)
        dtypes = {"bytes": np.str_, "int": np.int64, "float": np.float32}
        one = (
            tfds.features.Text() if column.type == "text" else tfds.features.Tensor(shape=(), dtype=dtypes[column.type])
        )
        return tfds.features.Sequence(one) if column.is_list else one

    return tfds.features.FeaturesDict({key: feature(column) for key, column in columns.items()})


def dataset_info(builder: Any, spec: Spec, columns: Mapping[str, Column]) -> Any:
    return tfds.core.DatasetInfo(
        builder=builder,
        features=features(columns),
        supervised_keys=supervised_keys(columns),
        **{key: text or None for key, text in spec.about.items()},
    )
