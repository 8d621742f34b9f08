"""Columns as TFDS's features.json describes them, and back. Builders make their features from this too.

Only stock features are used: a class of ours would be named in the file, and the data would need this package to open.
"""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from my_datasets.options import MASK
from my_datasets.spec import Column
from my_datasets.stored import protos

Json = dict[str, Any]
Serializer = Callable[[Mapping[str, Any]], bytes]

_TENSORS = {"bytes": "string", "int": "int64", "float": "float32", "double": "float64"}
_WIRE_TYPES = {"label": "int64", "int": "int64", "float": "float"}


def _stock(class_name: str, **content: Any) -> Json:
    return {"pythonClassName": f"tensorflow_datasets.core.features.{class_name}", **content}


def feature_json(column: Column) -> Json:
    if column.type == "image":
        shape = {"dimensions": [str(side or -1) for side in column.shape]}
        image = {"dtype": column.dtype, "encodingFormat": column.encoding, "shape": shape}
        return _stock("image_feature.Image", image=image | ({"useColormap": True} if column.picture == MASK else {}))
    if column.type == "label":
        classes = {"numClasses": str(len(column.names))} if column.names else {}
        return _stock("class_label_feature.ClassLabel", classLabel=classes)
    if column.type == "text":
        one = _stock("text_feature.Text", text={})
    else:  # An Example's own floats have 32 bits, so a double goes as bytes.
        encoding = "bytes" if column.type == "double" else "none"
        one = _stock(
            "tensor_feature.Tensor", tensor={"dtype": _TENSORS[column.type], "encoding": encoding, "shape": {}}
        )
    return _stock("sequence_feature.Sequence", sequence={"feature": one, "length": "-1"}) if column.is_list else one


def features_json(columns: Mapping[str, Column]) -> Json:
    features = {key: feature_json(column) for key, column in columns.items()}
    return _stock("features_dict.FeaturesDict", featuresDict={"features": features})


def column_of(feature: Json) -> Column:
    """For a feature that is no picture. One that `feature_json` does not write is "other", and is left to TFDS."""
    if "classLabel" in feature:
        return Column("label")
    plain = (Column(kind, is_list) for kind in ("text", *_TENSORS) for is_list in (False, True))
    return next((column for column in plain if feature_json(column) == feature), Column("other"))


def supervised_keys(columns: Mapping[str, Column]) -> tuple[str, str]:
    return ("image", "label") if "image" in columns else ("image_a", "image_b")


def serializer(columns: Mapping[str, Column]) -> Serializer:
    """Turns an example of plain values, with its pictures encoded, into the bytes that TFDS's reader expects."""
    layout = [(key, _WIRE_TYPES.get(column.type, "bytes"), column) for key, column in sorted(columns.items())]

    def serialize(values: Mapping[str, Any]) -> bytes:
        features = []
        for key, wire_type, column in layout:
            listed = values[key] if column.is_list else (values[key],)
            if column.type == "double":
                listed = [np.float64(one).tobytes() for one in listed]
            elif column.type in ("text", "bytes"):
                listed = [one.encode() if isinstance(one, str) else one for one in listed]
            features.append((key, wire_type, listed))
        return protos.serialize(features)

    return serialize


def deserialize(payload: bytes, columns: Mapping[str, Column]) -> dict[str, Any]:
    """The plain values of the columns that are not of the type "other". Text comes as bytes."""
    features, values = protos.parse(payload), {}
    for key, column in columns.items():
        if column.type != "other":
            found = features[key].values
            listed = [float(np.frombuffer(one)[0]) for one in found] if column.type == "double" else found
            values[key] = list(listed) if column.is_list else listed[0]
    return values
