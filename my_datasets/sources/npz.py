"""In an .npz file, several arrays of pictures act as folders, and an array of one value a picture is a column."""

import zipfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, cast

import numpy as np

from my_datasets.conventions.names import plainest_label
from my_datasets.conventions.splits import split_name
from my_datasets.example.columns import FILENAME, ClassColumn, Column, FieldType, TagsColumn
from my_datasets.example.verdicts import Outcome
from my_datasets.sources import arrays as stacks
from my_datasets.sources.archive import ZipMembers
from my_datasets.sources.file import File, unique_name
from my_datasets.sources.listing import Context, Listing
from my_datasets.sources.rows import Labels, Matching, Row

_Arrays = Mapping[str, np.ndarray]


class _Key(NamedTuple):
    split: str
    role: str


def _parse(key: str) -> _Key:
    """Reads a split and a role in keys such as `x_train`, `train_images` and `trainY`."""
    found = split_name(key)
    return _Key(found.split, found.rest) if found else _Key("", key)


def _is_label(key: str) -> bool:
    return plainest_label([_parse(key).role], is_in_a_container=True) is not None


def _folder(key: str, pictures: Sequence[str]) -> str:
    if len(pictures) == 1:
        return ""
    split, role = _parse(key)
    if not split or role in ("a", "b"):
        return f"{key.removeprefix('x_')}/"
    has_sides = len({_parse(other).role for other in pictures if _parse(other).split == split}) > 1
    spelt = key.lower().replace(role, "", 1).strip(" _-")  # An example's name keeps the key's own word, such as val.
    folder = spelt if spelt.isalpha() and _parse(spelt) == (split, "") else split
    return f"{folder}/{role}/" if has_sides else f"{folder}/"


def _unpacked(members: Sequence[File], context: Context) -> dict[str, Path]:
    paths = {}
    for member in members:
        assert isinstance(member.loader, ZipMembers)
        paths[member.path.removesuffix(".npy")] = path = context.scratch()
        with path.open("wb") as file:
            file.writelines(member.loader.chunks(cast(zipfile.ZipInfo, member.locator)))
    return paths


def _columns_of(key: str, count: int, others: _Arrays, is_alone: bool) -> dict[str, str]:
    """Returns the arrays that have a row for each of these pictures, each with the name of its column."""
    split = _parse(key).split
    columns: dict[str, str] = {}
    for other, array in sorted(others.items(), key=lambda pair: (pair[0] != "label", pair[0])):
        own_split, role = _parse(other)
        is_label = _is_label(other) and "label" not in columns.values()
        is_its_own = other == key.replace("x_", "y_", 1) or (bool(split) and own_split == split)
        is_one_each = array.shape in ((count,), (count, 1)) or (is_label and array.ndim == 2 and len(array) == count)
        if not (is_one_each and (is_its_own or is_alone)):
            continue
        if is_label or (is_its_own and not split):
            columns[other] = "label"
        else:
            columns[other] = role if is_its_own else other
    return columns


def _hot_column(labels: Sequence[np.ndarray], declared: FieldType | None) -> Column | None:
    """Returns the column of classes or tags that rows of 0 and 1 stand for, if the labels are such rows."""
    are_hot = all(array.ndim == 2 and array.shape[1] > 1 and np.isin(array, (0, 1)).all() for array in labels)
    if not (labels and are_hot) or declared not in (None, FieldType.CLASS, FieldType.TAGS):
        return None
    names = tuple(map(str, range(labels[0].shape[1])))
    if declared is not FieldType.TAGS and all((array.sum(axis=1) == 1).all() for array in labels):
        return ClassColumn(names=names)
    return TagsColumn(names=names)


def _values(array: np.ndarray, hot: Column | None) -> list[object]:
    if hot is None:
        return list((array.ravel() if array.size == len(array) else array).tolist())
    return [np.flatnonzero(row).tolist() for row in array] if hot.is_list else list(array.argmax(axis=1).tolist())


def _with_rows(parts: Mapping[str, list[File]], others: _Arrays, name: str, context: Context) -> Listing:
    columns = {key: _columns_of(key, len(pictures), others, len(parts) == 1) for key, pictures in parts.items()}
    label_keys = [other for own in columns.values() for other, column in own.items() if column == "label"]
    labels = Labels(matching=Matching(must_match=False))
    if hot := _hot_column([others[key] for key in label_keys], context.options.declared.get("label")):
        labels.columns["label"] = hot
        read_as = "tags" if hot.is_list else "one-hot classes"
        context.log.note(
            f"The rows of 0 and 1 in '{label_keys[0]}' were read as {read_as}. --type label=number would keep them."
        )
    taken: dict[str, int] = {}
    for key, pictures in parts.items():
        own = {one: _values(others[other], hot if one == "label" else None) for other, one in columns[key].items()}
        for index, picture in enumerate(pictures if own else ()):
            row = Row(name, values={column: cells[index] for column, cells in own.items()}, picture=picture)
            if FILENAME in row.values:
                picture.container_folder = picture.folder
                picture.path = unique_name(str(row.values.pop(FILENAME)), taken)
            labels.rows.append(row)
    unused = sorted(set(others).difference(*columns.values()))
    lost = list(filter(_is_label, unused))
    context.log.count("Arrays of labels that do not have a row for each picture were left out", lost)
    reason = "neither pictures nor one value for each picture"
    left = [File(f"{key}.npy").set_aside(Outcome.IGNORED, reason) for key in unused]
    return Listing(name, [picture for pictures in parts.values() for picture in pictures], left, labels=labels)


def list_npz(members: Sequence[File], name: str, context: Context) -> Listing:
    paths = _unpacked(members, context)
    arrays = {key: stacks.mapped(path, f"'{key}' in {name}") for key, path in paths.items()}
    pictures = [key for key, array in arrays.items() if array.ndim > 2 and array.dtype.kind in "biuf"]
    pictures = pictures or [key for key, array in arrays.items() if array.ndim == 2 and min(array.shape) > 4]
    parts = {}
    ranges = {}
    for key in pictures:
        what = f"'{key}' in {name}"
        dtype = arrays[key].dtype
        is_exact = context.options.declared.get(_parse(key).role) in (FieldType.MASK, FieldType.VALUES)
        if dtype not in ranges and not is_exact:
            alike = [arrays[other] for other in pictures if arrays[other].dtype == dtype]
            ranges[dtype] = stacks.one_range(alike, what, context)
        value_range = None if is_exact else ranges[dtype]
        parts[key] = stacks.frames_of(paths[key], what, members[0].stamp, context, value_range, _folder(key, pictures))
    listing = _with_rows(parts, {key: one for key, one in arrays.items() if key not in pictures}, name, context)
    listing.is_scaled = any(ranges.values())
    return listing
