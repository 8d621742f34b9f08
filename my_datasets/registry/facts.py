"""What `my-datasets inspect NAME` tells of a built dataset."""

import shlex

from my_datasets.errors import first_few, human_size, printable
from my_datasets.example.columns import Column, PictureColumn, Storage
from my_datasets.files import Json
from my_datasets.options import as_flags
from my_datasets.stored.dataset import Stored, built_versions

_STOCK_FEATURES = {
    Storage.IMAGE: "Image",
    Storage.BBOX: "BBoxFeature",
    Storage.LABEL: "ClassLabel",
    Storage.TEXT: "Text",
    Storage.BYTES: "bytes",
    Storage.INT: "int64",
    Storage.FLOAT: "float32",
    Storage.DOUBLE: "float64",
    Storage.BOOL: "bool",
    Storage.TFDS: "a feature of TFDS",
}
_MOST_NAMES = 30


def _feature(column: Column) -> Json:
    stored_as = _STOCK_FEATURES[column.storage]
    for _ in range(column.depth):
        stored_as = f"Sequence({stored_as})"
    return {
        "type": str(column.type),
        "stored_as": stored_as,
        "shape": list(column.shape),
        "encoding": (column.encoding or None) if isinstance(column, PictureColumn) else None,
        "names": list(column.names),
        "value_range": column.value_range if isinstance(column, PictureColumn) else None,
    }


def describe(stored: Stored) -> Json:
    record = stored.record
    return {
        "name": record.reference,
        "version": stored.version,
        "versions": [path.name for path in built_versions(stored.path.parent)],
        "id": record.id or None,
        "path": str(stored.path),
        "kind": record.kind,
        "splits": record.splits,
        "bytes": record.dataset_bytes,
        "file_format": stored.file_format,
        "features": {key: _feature(column) for key, column in stored.columns.items()},
        "supervised_keys": stored.supervised_keys,
        "class_counts": record.class_counts,
        "sources": record.sources,
        "options": record.options,
        "code": record.code,
        "about": record.about,
        "notes": record.notes,
    }


def _feature_lines(key: str, feature: Json) -> list[str]:
    shape = " x ".join("any" if side is None else str(side) for side in feature["shape"])
    ends = "from {:g} to {:g}".format(*feature["value_range"]) if feature["value_range"] else ""
    details = ", ".join(filter(None, [feature["stored_as"], feature["encoding"], shape, ends]))
    lines = [f"{key}: {feature['type']} ({details})"]
    if feature["names"]:
        lines.append(
            "  " + first_few((f"{number} {name}" for number, name in enumerate(feature["names"])), _MOST_NAMES)
        )
    return lines


def as_text(described: Json) -> str:
    flags = [word for name, value in described["options"].items() for word in as_flags(name, value)]
    classes = [
        f"{split}: " + first_few((f"{name} {count:,}" for name, count in counts.items()), _MOST_NAMES)
        for split, counts in described["class_counts"].items()
    ]
    facts = {
        "versions": [", ".join(described["versions"])],
        "id": list(filter(None, [described["id"]])),
        "kind": [described["kind"]],
        "splits": [", ".join(f"{split} {count:,}" for split, count in described["splits"].items())],
        "size": [f"{human_size(described['bytes'])} of {described['file_format']}"],
        "features": [line for key, one in described["features"].items() for line in _feature_lines(key, one)],
        "classes": classes,
        "source": described["sources"] or [f"the code of {described['code']}"],
        "options": [shlex.join(flags) or "none"],
        "path": [described["path"]],
        "notes": described["notes"],
    }
    lines = [f"{described['name']}:{described['version']}"]
    for title, texts in facts.items():
        lines += [f"  {'' if number else title:9} {printable(text)}" for number, text in enumerate(texts)]
    return "\n".join(lines)
