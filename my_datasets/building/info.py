"""The files by which TFDS knows a dataset: dataset_info.json, features.json, the label names and the licence.

Importing TFDS to write them would add a third to a short build. A test holds them equal to what TFDS writes.
"""

import json
import textwrap
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from my_datasets.building.stored import INFO_NAME
from my_datasets.building.writer import Written
from my_datasets.spec import Column, Spec


def supervised_keys(columns: Mapping[str, Column]) -> tuple[str, str]:
    return ("image", "label") if "image" in columns else ("image_a", "image_b")


def _stock(class_name: str, **content: Any) -> dict[str, Any]:
    return {"pythonClassName": f"tensorflow_datasets.core.features.{class_name}", **content}


def _feature(column: Column) -> dict[str, Any]:
    if column.type == "image":
        shape = {"dimensions": [str(side or -1) for side in column.shape]}
        return _stock(
            "image_feature.Image", image={"dtype": "uint8", "encodingFormat": column.encoding, "shape": shape}
        )
    if column.type == "label":
        classes = {"numClasses": str(len(column.names))} if column.names else {}
        return _stock("class_label_feature.ClassLabel", classLabel=classes)
    if column.type == "text":
        one = _stock("text_feature.Text", text={})
    else:
        dtype = {"bytes": "string", "int": "int64", "float": "float32"}[column.type]
        one = _stock("tensor_feature.Tensor", tensor={"dtype": dtype, "encoding": "none", "shape": {}})
    return _stock("sequence_feature.Sequence", sequence={"feature": one, "length": "-1"}) if column.is_list else one


def write(
    folder: Path, spec: Spec, columns: Mapping[str, Column], file_format: str, written: Mapping[str, Written]
) -> None:
    info = {
        "name": spec.name,
        "version": spec.version,
        "moduleName": "my_datasets",
        "fileFormat": file_format,
        "description": textwrap.dedent(spec.description).strip(),
        "citation": textwrap.dedent(spec.citation).strip(),
        "location": spec.homepage and {"urls": [spec.homepage]},
        "redistributionInfo": spec.license and {"license": textwrap.dedent(spec.license).strip()},
        "supervisedKeys": {"tuple": {"items": [{"featureKey": key} for key in supervised_keys(columns)]}},
        "splits": [
            {
                "name": split,
                "filepathTemplate": "{DATASET}-{SPLIT}.{FILEFORMAT}-{SHARD_X_OF_Y}",
                "numBytes": str(result.payload_bytes),
                "shardLengths": list(map(str, result.shard_lengths)),
            }
            for split, result in written.items()
        ],
    }
    features = {"features": {key: _feature(column) for key, column in columns.items()}}
    files = {
        INFO_NAME: json.dumps({key: value for key, value in info.items() if value}, indent=2, sort_keys=True),
        "features.json": json.dumps(
            _stock("features_dict.FeaturesDict", featuresDict=features), indent=4, sort_keys=True
        ),
    }
    if "label" in columns and columns["label"].type == "label":
        files["label.labels.txt"] = "\n".join(columns["label"].names) + "\n"
    if spec.license:
        files["LICENSE"] = textwrap.dedent(spec.license).strip()
    for name, text in files.items():
        (folder / name).write_bytes(text.encode())
