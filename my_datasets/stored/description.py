"""TFDS knows a dataset by these files: dataset_info.json, features.json, the label names and the licence.

Importing TFDS to write them would add a third to a short build. A test holds them equal to what TFDS writes.
"""

import json
import textwrap
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from my_datasets.example.categories import categories_of
from my_datasets.example.columns import ClassColumn, Columns, FieldType, Storage, SupervisedKeys, ValuesColumn
from my_datasets.files import Json
from my_datasets.spec import Spec
from my_datasets.stored import features
from my_datasets.stored.record import INFO_NAME

DEFAULT_CONFIG_FILE = ".config/metadata.json"  # In a dataset's folder, where it has configs.
NO_HOMEPAGE = "about:blank"  # Without one, TFDS makes up a page in its own catalog.


class Description(NamedTuple):
    """This is what is known of a dataset apart from its splits."""

    columns: Columns
    supervised_keys: "SupervisedKeys | None"
    info: Json  # For dataset_info.json.
    files: Mapping[str, bytes]  # All the others, by name.


def metadata(columns: Columns) -> Json:
    """Returns what `info.metadata` holds, so that stock TFDS can undo a scale, and name ids, numbers and keypoints."""
    ranges = {
        key: list(column.value_range)
        for key, column in columns.items()
        if isinstance(column, ValuesColumn) and column.value_range
    }
    names = {
        key: list(column.names)
        for key, column in columns.items()
        if column.type in (FieldType.MASK, FieldType.NUMBER, FieldType.KEYPOINTS) and column.names
    }
    holes = {key: 0 for key, column in columns.items() if isinstance(column, ValuesColumn) and column.has_holes}
    categories = {
        key: categories_of(column)[: len(column.names)]
        for key, column in columns.items()
        if isinstance(column, ClassColumn) and column.categories
    }
    found: Json = {"value_ranges": ranges, "nan_levels": holes, "class_names": names, "categories": categories}
    return {name: content for name, content in found.items() if content}


def _supervised_json(keys: SupervisedKeys) -> Json:
    if isinstance(keys, str):
        return {"featureKey": keys}
    if isinstance(keys, Mapping):
        return {"dict": {"dict": {name: _supervised_json(part) for name, part in keys.items()}}}
    return {"tuple": {"items": list(map(_supervised_json, keys))}}


def describe(spec: Spec, columns: Columns) -> Description:
    keys = features.supervised_keys(columns)
    license_text = textwrap.dedent(spec.license).strip()
    info = {
        "name": spec.name,
        "version": spec.version,
        "moduleName": "my_datasets",
        "description": textwrap.dedent(spec.description).strip(),
        "citation": textwrap.dedent(spec.citation).strip(),
        "location": {"urls": [spec.homepage or NO_HOMEPAGE]},
        "redistributionInfo": spec.license and {"license": license_text},
        "supervisedKeys": _supervised_json(keys),
    }

    texts = {"features.json": json.dumps(features.features_json(columns), indent=4, sort_keys=True)}
    for key, column in columns.items():
        if column.storage is Storage.LABEL:
            texts[features.names_file(key, column)] = "\n".join(column.names) + "\n"
    if spec.license:
        texts["LICENSE"] = license_text
    if extra := metadata(columns):
        texts["metadata.json"] = json.dumps(extra)

    stated = {key: value for key, value in info.items() if value}
    return Description(columns, keys, stated, {name: text.encode() for name, text in texts.items()})


def split_json(name: str, shard_lengths: Sequence[int], payload_bytes: int, tag: str) -> Json:
    split = "{SPLIT}." + tag if tag else "{SPLIT}"
    return {
        "name": name,
        "filepathTemplate": "{DATASET}-" + split + ".{FILEFORMAT}-{SHARD_X_OF_Y}",
        "numBytes": str(payload_bytes),
        "shardLengths": list(map(str, shard_lengths)),
    }


def write(folder: Path, description: Description, file_format: str, splits: Sequence[Json]) -> None:
    info = description.info | {"fileFormat": file_format, "splits": splits}
    (folder / INFO_NAME).write_text(json.dumps(info, indent=2, sort_keys=True))
    for name, content in description.files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


def add_id(folder: Path, dataset_id: str) -> None:
    """Puts it into `info.metadata`, beside whatever that holds."""
    file = folder / "metadata.json"
    content = json.loads(file.read_bytes()) if file.exists() else {}
    if isinstance(content, dict):
        file.write_text(json.dumps(content | {"id": dataset_id}))
