"""The options with which a folder export builds back to the types that it had."""

import shlex

from my_datasets.arguments import IGNORE
from my_datasets.conventions.names import names_a_split
from my_datasets.example.columns import (
    IGNORE_ID,
    OBJECT_BOX,
    Column,
    Columns,
    FieldType,
    PlainColumn,
    Storage,
    counted_key,
)
from my_datasets.example.outlines import box_key
from my_datasets.exporting.to_folder import would_gain_classes
from my_datasets.files import Json
from my_datasets.options import Options, as_flags
from my_datasets.stored.dataset import Stored
from my_datasets.stored.record import OWN_KIND

_PREFIXES = {"image": "image", "image_a": "a", "image_b": "b"}
_TARGET_TYPES = (FieldType.TAGS, FieldType.NUMBER, FieldType.TEXT)


def _needs_its_type(key: str, column: Column, stored: Stored) -> bool:
    if column.is_picture:
        return column.is_top_level_image and key not in _PREFIXES and stored.record.kind != OWN_KIND
    was_declared = key in Options().updated({"types": stored.record.options.get("types")}).declared
    might_give_the_splits = names_a_split(key) and column.storage is Storage.TEXT
    is_told_apart = (was_declared or might_give_the_splits) and column.type in (FieldType.CLASS, FieldType.PLAIN)
    return column.type in _TARGET_TYPES or is_told_apart


def _needs_its_classes(column: Column, stored: Stored) -> bool:
    """Without the list, a build would sort the classes that it meets, and hold them against the folders' names."""
    record = stored.record
    met = {name for counts in record.class_counts.values() for name, count in counts.items() if count}
    was_relabelled = record.is_merged or not record.options.keys().isdisjoint(("classes", "rename", "exclude"))
    are_numbers = all(map(str.isdecimal, column.names))
    is_as_met = not met or are_numbers or list(column.names) == sorted(met.intersection(column.names))
    return was_relabelled or column.type is FieldType.TAGS or not is_as_met


def _mask_classes(columns: Columns) -> list[str]:
    named = {column.names for column in columns.values() if column.type is FieldType.MASK}
    if len(named) != 1 or not (names := named.pop()):
        return []
    classes = [f"{name}={number}" for number, name in enumerate(names)]
    return [*classes, f"ignore={IGNORE_ID}"] if len(names) <= IGNORE_ID else classes


def options_back(stored: Stored, columns: Columns, with_objects: bool) -> Json:
    """`columns` are those that were exported, beside any objects."""
    options: Json = {}
    for key, prefix in _PREFIXES.items():
        if key in columns and columns[key].is_exact:
            options[f"{prefix}_type"] = str(columns[key].type)
    options["types"] = [f"{key}={one.type}" for key, one in columns.items() if _needs_its_type(key, one, stored)]
    if with_objects and box_key(stored.columns):
        options["types"].append(f"{OBJECT_BOX}=xywh")
    options["mask_classes"] = _mask_classes(columns)

    label = columns.get("label", PlainColumn(storage=Storage.TEXT))
    counted = columns.get(counted_key(columns) or "")
    if label.type is FieldType.NUMBER:
        options["label_column"] = list(label.names)
    if counted and stored.record.kind != "unpaired" and _needs_its_classes(counted, stored):
        options["classes"] = list(counted.names)
    if would_gain_classes(stored):
        options["types"].append(f"label={IGNORE}")
    options["lossless"] = stored.record.options.get("lossless")
    return {name: value for name, value in options.items() if value}


def flags_back(options: Json) -> str:
    """Names with commas cannot be typed, and the export's own file of options has them."""
    lists = {name: value for name, value in options.items() if isinstance(value, list)}
    typable = {name: value for name, value in options.items() if not any("," in one for one in lists.get(name, ()))}
    return shlex.join(word for name, value in typable.items() for word in as_flags(name, value))
