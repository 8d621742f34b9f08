""".npz files. Several arrays of pictures act as folders, and an array of one value for each picture is a column."""

import dataclasses
import re
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, cast

import numpy as np

from my_datasets.errors import counted
from my_datasets.example.columns import FILENAME, FieldType
from my_datasets.example.verdicts import IGNORED
from my_datasets.sources import arrays as stacks
from my_datasets.sources.archive import ZipMembers
from my_datasets.sources.entry import Context, Entry, Listing, unique_name
from my_datasets.sources.tables.cells import TableRow
from my_datasets.sources.tables.columns import typed

_SPLIT = "training|train|testing|test|validation|valid|val"
_LABEL = re.compile(r"y|labels?|targets?|class(es)?", re.IGNORECASE)


class _Key(NamedTuple):
    split: str
    role: str


def _parse(key: str) -> _Key:
    """`x_train`, `train_images` and `trainY` each name a split and a role."""
    if first := re.fullmatch(rf"({_SPLIT})(?:[ _-](.+)|([xy]))", key, re.IGNORECASE):
        return _Key(first[1].lower(), (first[2] or first[3]).lower())
    if last := re.fullmatch(rf"(?:(.+)[ _-]|([xy])|)({_SPLIT})", key, re.IGNORECASE):
        return _Key(last[3].lower(), (last[1] or last[2] or "").lower())
    return _Key("", key)


def _folder(key: str, pictures: Sequence[str]) -> str:
    if len(pictures) == 1:
        return ""
    split, role = _parse(key)
    has_sides = len({_parse(other).role for other in pictures if _parse(other).split == split}) > 1
    if not split or role in ("a", "b"):
        return f"{key.removeprefix('x_')}/"
    return f"{split}/{role}/" if has_sides else f"{split}/"


def _unpacked(members: Sequence[Entry], context: Context) -> dict[str, Path]:
    paths = {}
    for member in members:
        assert isinstance(member.loader, ZipMembers)
        paths[member.path.removesuffix(".npy")] = path = context.scratch()
        with path.open("wb") as file:
            file.writelines(member.loader.chunks(cast(zipfile.ZipInfo, member.locator)))
    return paths


def _columns_of(key: str, count: int, others: Mapping[str, np.ndarray], is_alone: bool) -> dict[str, str]:
    """The arrays that have a row for each of these pictures, each with the name of its column."""
    split = _parse(key).split
    columns: dict[str, str] = {}
    for other, array in sorted(others.items(), key=lambda pair: (pair[0] != "label", pair[0])):
        own_split, role = _parse(other)
        is_label = _LABEL.fullmatch(role) is not None and "label" not in columns.values()
        is_its_own = other == key.replace("x_", "y_", 1) or (bool(split) and own_split == split)
        is_one_each = array.shape in ((count,), (count, 1)) or (is_label and array.ndim == 2 and len(array) == count)
        if is_one_each and (is_its_own or is_alone):
            columns[other] = "label" if is_label or (is_its_own and not split) else role if is_its_own else other
    return columns


def _are_hot(labels: Sequence[np.ndarray]) -> bool:
    return all(array.ndim == 2 and array.shape[1] > 1 and np.isin(array, (0, 1)).all() for array in labels)


def _label_values(labels: Sequence[np.ndarray], declared: FieldType | None) -> tuple[list[list[object]], str]:
    """The values in each array, and how they were read."""
    if declared not in (None, FieldType.CLASS, FieldType.TAGS) or not _are_hot(labels):
        return [_values(array) for array in labels], ""
    if declared is not FieldType.TAGS and all((array.sum(axis=1) == 1).all() for array in labels):
        return [array.argmax(axis=1).tolist() for array in labels], "one-hot classes"
    return [[np.flatnonzero(row).tolist() for row in array] for array in labels], "tags"


def _values(array: np.ndarray) -> list[object]:
    return list((array.ravel() if array.size == len(array) else array).tolist())


def _named(entries: Sequence[Entry], rows: Sequence[dict[str, object]]) -> Iterator[Entry]:
    taken: dict[str, int] = {}
    for entry, fields in zip(entries, rows, strict=True):
        if FILENAME in fields:
            entry = dataclasses.replace(entry, path=unique_name(str(fields.pop(FILENAME)), taken)).having(place="")
        yield entry


def _with_columns(
    parts: Mapping[str, Sequence[Entry]], others: Mapping[str, np.ndarray], name: str, context: Context
) -> Listing:
    columns = {key: _columns_of(key, len(entries), others, len(parts) == 1) for key, entries in parts.items()}
    label_keys = [other for own in columns.values() for other, column in own.items() if column == "label"]
    declared = context.options.declared
    labels, read_as = _label_values([others[key] for key in label_keys], declared.get("label"))
    values = dict(zip(label_keys, labels, strict=True))

    entries: list[Entry] = []
    rows = []
    for key, part in parts.items():
        own = {column: values.get(other) or _values(others[other]) for other, column in columns[key].items()}
        own_rows = [{column: cells[index] for column, cells in own.items()} for index in range(len(part))]
        entries += _named(part, own_rows)
        rows += own_rows
    table = typed([[TableRow(name, 0, row)] for row in rows], declared, context.options.classes)

    notes = table.notes
    if label_keys and read_as:
        table.columns["label"] = table.columns["label"].but(
            names=tuple(map(str, range(others[label_keys[0]].shape[1])))
        )
        notes = [
            f"The rows of 0 and 1 in '{label_keys[0]}' were read as {read_as}. --type label=number would keep them."
        ]
    unused = sorted(set(others).difference(*columns.values()))
    left = [Entry(f"{key}.npy").set_aside(IGNORED, "neither pictures nor one value for each picture") for key in unused]
    if lost := [key for key in unused if _LABEL.fullmatch(_parse(key).role)]:
        notes.append(counted("Arrays of labels that do not have a row for each picture were left out", lost))
    photos = [entry.having(fields=row) if row else entry for entry, row in zip(entries, table.rows, strict=True)]
    return Listing(name, photos, left, table.columns, notes)


def list_npz(members: Sequence[Entry], name: str, context: Context) -> Listing:
    paths = _unpacked(members, context)
    arrays = {key: stacks.mapped(path, f"'{key}' in {name}") for key, path in paths.items()}
    pictures = [key for key, array in arrays.items() if array.ndim > 2 and array.dtype.kind in "biuf"]
    pictures = pictures or [key for key, array in arrays.items() if array.ndim == 2 and min(array.shape) > 4]

    parts = {}
    notes: list[str] = []
    ranges = {}
    for key in pictures:
        what = f"'{key}' in {name}"
        dtype = arrays[key].dtype
        is_exact = context.options.declared.get(_parse(key).role) in (FieldType.MASK, FieldType.VALUES)
        if dtype not in ranges and not is_exact:
            alike = [arrays[other] for other in pictures if arrays[other].dtype == dtype]
            ranges[dtype] = stacks.one_range(alike, what, context)
        value_range = None if is_exact else ranges[dtype]
        part = stacks.list_stack(paths[key], what, members[0].stamp, context, value_range, _folder(key, pictures))
        parts[key] = part.photos
        notes += part.notes

    listing = _with_columns(parts, {key: one for key, one in arrays.items() if key not in pictures}, name, context)
    return listing.but(notes=[*notes, *listing.notes], is_scaled=any(ranges.values()))
