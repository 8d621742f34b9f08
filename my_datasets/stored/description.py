"""The files by which TFDS knows a dataset: dataset_info.json, features.json, the label names and the licence.

Importing TFDS to write them would add a third to a short build. A test holds them equal to what TFDS writes.
"""

import json
import textwrap
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from my_datasets.options import VALUES
from my_datasets.spec import Column, Spec
from my_datasets.stored import features
from my_datasets.stored.record import INFO_NAME

DEFAULT_CONFIG_FILE = ".config/metadata.json"  # In a dataset's folder, where it has configs.


def shard_template(tag: str) -> str:
    return f"{{DATASET}}-{{SPLIT}}{f'.{tag}' if tag else ''}.{{FILEFORMAT}}-{{SHARD_X_OF_Y}}"


def split_json(name: str, shard_lengths: Sequence[int], payload_bytes: int, tag: str) -> dict[str, Any]:
    return {
        "name": name,
        "filepathTemplate": shard_template(tag),
        "numBytes": str(payload_bytes),
        "shardLengths": list(map(str, shard_lengths)),
    }


def metadata(columns: Mapping[str, Column]) -> dict[str, Any]:
    """What `info.metadata` holds, so that stock TFDS can undo a scale too."""
    scaled = {key: column.value_range for key, column in columns.items() if column.picture == VALUES}
    ranges = {key: list(ends) for key, ends in scaled.items() if ends}
    return {"value_ranges": ranges} if ranges else {}


def write(
    folder: Path, spec: Spec, columns: Mapping[str, Column], file_format: str, splits: Sequence[Mapping[str, Any]]
) -> None:
    keys = features.supervised_keys(columns)
    info = {
        "name": spec.name,
        "version": spec.version,
        "moduleName": "my_datasets",
        "fileFormat": file_format,
        "description": textwrap.dedent(spec.description).strip(),
        "citation": textwrap.dedent(spec.citation).strip(),
        "location": spec.homepage and {"urls": [spec.homepage]},
        "redistributionInfo": spec.license and {"license": textwrap.dedent(spec.license).strip()},
        "supervisedKeys": {"tuple": {"items": [{"featureKey": key} for key in keys]}},
        "splits": splits,
    }
    files = {
        INFO_NAME: json.dumps({key: value for key, value in info.items() if value}, indent=2, sort_keys=True),
        "features.json": json.dumps(features.features_json(columns), indent=4, sort_keys=True),
    }
    if "label" in columns and columns["label"].type == "label":
        files["label.labels.txt"] = "\n".join(columns["label"].names) + "\n"
    if spec.license:
        files["LICENSE"] = textwrap.dedent(spec.license).strip()
    if extra := metadata(columns):
        files["metadata.json"] = json.dumps(extra)
    for name, text in files.items():
        (folder / name).write_bytes(text.encode())
