"""A folder that Hugging Face's imagefolder loader reads with every example, split and class."""

import json
import math
import posixpath
import re
import shutil
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import pyarrow
import pyarrow.parquet

from my_datasets.conventions.splits import split_and_side
from my_datasets.errors import first_few, warn
from my_datasets.example.box_formats import from_corners
from my_datasets.example.columns import OBJECTS, PICTURE_ENDING, Columns, Storage
from my_datasets.example.outlines import Outline, object_keys
from my_datasets.example.transform import Size
from my_datasets.exporting.to_folder import Exported, PictureFolder, own_fields, started
from my_datasets.files import Json
from my_datasets.labels.tables.cells import FILE_COLUMN, to_cell
from my_datasets.photos import decode

_FOLDER_SPLITS = ("train", "validation", "test")  # The only ones that the loader takes from the names of folders.
_CATEGORY = f"{OBJECTS}/category"
_DTYPES = {"double": "float64", "float": "float32"}


def _objects(outlines: Sequence[Outline], size: Size, attributes: Iterable[str]) -> Json:
    """Returns the objects as the Hub's detection sets have them: in pixels, with x before y."""

    def in_pixels(ring: Sequence[float]) -> list[float]:
        return [number * size[index % 2] for index, number in enumerate(ring)]

    objects: Json = {
        "corners": [list(map(float, from_corners(one.corners, "xywh", size))) for one in outlines],
        "label": [one.label for one in outlines],
        "is_crowd": [bool(one.is_crowd) for one in outlines],
        "is_difficult": [bool(one.is_difficult) for one in outlines],
        "keypoints": [[[x * size.width, y * size.height, seen] for y, x, seen in one.keypoints] for one in outlines],
        "polygons": [list(map(in_pixels, one.polygons)) for one in outlines],
        "region": [one.region for one in outlines],
    }
    return {
        {"corners": "bbox", "label": "category", "region": "segmentation"}.get(name, name): objects[name]
        for name in attributes
    }


def _plain(value: Any, numbers: Mapping[str, int]) -> Any:
    """Returns a value for the table, with classes by their numbers."""
    if isinstance(value, list):
        return [_plain(one, numbers) for one in value]
    if isinstance(value, bytes):
        return to_cell(value)
    if isinstance(value, float) and math.isnan(value):
        return None
    return numbers[value] if numbers and isinstance(value, str) else value


def _save_pictures(example: Exported, folder: PictureFolder, base_split: str, side: str) -> Json:
    """Saves the pictures, and returns the columns that name them.

    The loader gives `file_name` to the first such column, so that comes first.
    """
    columns = {}
    is_pair = len(example.pictures) > 1
    for key, (_, data) in example.pictures.items():
        own = posixpath.join(base_split, key[-1].upper() if is_pair else side)
        path = folder.save(own, example.name, data)
        columns[key + PICTURE_ENDING if is_pair else FILE_COLUMN] = path.partition("/")[2]
    for key, paths in folder.save_partners(example, side, base_split).items():
        columns[key + "s" if isinstance(paths, list) else key] = paths
    return columns


def _is_taken(key: str, pictures: Iterable[str]) -> bool:
    """Says whether the loader would read such a column as pictures, or give its name to some."""
    features = {re.sub(r"_?file_names?$", "", column) or "image" for column in pictures}
    return key in features or re.search(r"(^|_)file_names?$", key) is not None


def _array(values: Sequence[object]) -> Any:
    try:
        return pyarrow.array(values)
    except (pyarrow.ArrowInvalid, pyarrow.ArrowTypeError):  # In records, a key's type may vary.
        return pyarrow.array([None if value is None else to_cell(value) for value in values])


def _feature(arrow_type: Any, key: str, class_names: Mapping[str, Sequence[str]]) -> Json:
    if pyarrow.types.is_struct(arrow_type):
        return {field.name: _feature(field.type, f"{key}/{field.name}", class_names) for field in arrow_type}
    if pyarrow.types.is_list(arrow_type):
        return {"_type": "Sequence", "feature": _feature(arrow_type.value_type, key, class_names)}
    if key in class_names and pyarrow.types.is_integer(arrow_type):
        return {"_type": "ClassLabel", "names": list(class_names[key])}
    return {"_type": "Value", "dtype": _DTYPES.get(str(arrow_type), str(arrow_type))}


def _table(rows: Sequence[Json], class_names: Mapping[str, Sequence[str]]) -> Any:
    """Makes one table for all splits, so that their columns have the same types. Its schema holds the classes."""
    keys = dict.fromkeys(key for row in rows for key in row)
    table = pyarrow.table({key: _array([row.get(key) for row in rows]) for key in keys})
    features = {field.name: _feature(field.type, field.name, class_names) for field in table.schema}
    return table.replace_schema_metadata({"huggingface": json.dumps({"info": {"features": features}})})


def _pack(root: Path, base_splits: Iterable[str]) -> None:
    """The loader takes any other name of a split only from a file's name, so each split becomes a zip."""
    packed = root / ".packed"
    for base_split in base_splits:
        shutil.make_archive(str(packed / f"{base_split}-00000-of-00001"), "zip", root / base_split)
        shutil.rmtree(root / base_split)
    packed.rename(root / "data")


def _write_tables(
    by_base_split: Mapping[str, list[Json]], class_names: Mapping[str, Sequence[str]], root: Path
) -> None:
    """They are cut from one table, so that all splits have the same types."""
    rows = [row for own in by_base_split.values() for row in sorted(own, key=lambda row: next(iter(row.values())))]
    table = _table(rows, class_names)
    start = 0
    for base_split, own in by_base_split.items():
        pyarrow.parquet.write_table(table.slice(start, len(own)), root / base_split / "metadata.parquet")
        start += len(own)


def write(examples: Iterable[Exported], root: Path, strip_exif: bool, columns: Columns) -> tuple[int, str]:
    """`columns` are those of a built dataset. Returns how many pictures were written, and any note on the layout."""
    examples, folder = started(examples, root, strip_exif)
    class_names = {
        key: column.names for key, column in columns.items() if column.storage is Storage.LABEL and column.names
    }
    numbers = {key: {name: number for number, name in enumerate(names)} for key, names in class_names.items()}
    attributes = object_keys(columns)
    if attributes.get("label") in class_names:
        class_names[_CATEGORY] = class_names[attributes["label"]]

    by_base_split: dict[str, list[Json]] = defaultdict(list)
    renamed = set()
    for example in examples:
        has_side = split_and_side(example.split) is not None
        base_split, side = (example.split[:-1], example.split[-1]) if has_side else (example.split, "")
        base_split = re.sub(r"\W", "_", base_split)
        pictures = _save_pictures(example, folder, base_split, side)
        row = dict(pictures)
        for key, value in own_fields(example.fields).items():
            name = f"{key}_text" if _is_taken(key, pictures) else key
            renamed |= {f"{key} as {name}"} if name != key else set()
            row[name] = _plain(value, numbers.get(key, {}))
        if side:
            row["side"] = side
        if attributes:
            _, data = next(iter(example.pictures.values()))
            row[OBJECTS] = _objects(example.outlines, decode.header(data).size, attributes)
        by_base_split[base_split].append(row)
    if renamed:
        warn(f"The loader would take these columns for pictures, so they were renamed: {first_few(sorted(renamed))}.")

    _write_tables(by_base_split, class_names, root)

    others = [base_split for base_split in by_base_split if base_split not in _FOLDER_SPLITS]
    if not others:
        return len(folder.taken), ""
    _pack(root, by_base_split)
    note = f" Each split is a zip in data/, since the loader knows no folder named {first_few(others)}."
    return len(folder.taken), note
