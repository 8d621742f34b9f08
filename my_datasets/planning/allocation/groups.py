"""The groups of examples that must share a split."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from my_datasets.copies import similar
from my_datasets.example.columns import OBJECT_LABEL, Columns
from my_datasets.example.conditions import find_column
from my_datasets.planning.contents import Contents
from my_datasets.planning.sample import Sample, label_of


class Group(NamedTuple):
    position: float  # From 0 to 1, by which the fractions split.
    rows: list[int]
    is_linked: bool  # Copies joined what would otherwise have had several positions.


def _as_numbers(hashes: np.ndarray, start: int) -> np.ndarray:
    """Makes a number from 0 to 1 of eight bytes of each hash."""
    numbers: np.ndarray = np.ascontiguousarray(hashes[:, start : start + 8]).view(">u8").ravel() / 2.0**64
    return numbers


def positions_of(hashes: np.ndarray) -> np.ndarray:
    return _as_numbers(hashes, 0)


def _in_picking_order(hashes: np.ndarray) -> np.ndarray:
    """Returns the rows in the order in which one is picked to give its position to all of its group.

    Other bytes of the hash decide that, so that the position is as evenly spread for a large group as for one photo.
    """
    return np.argsort(_as_numbers(hashes, 8), kind="stable")


def positions_of_twins(contents: Contents) -> np.ndarray:
    """Returns each photo's position. Files that differ only in their metadata share that of one of them."""
    _, numbers = contents.identical(with_side_b=False)
    order = _in_picking_order(contents.hashes)
    _, firsts = np.unique(numbers[order], return_index=True)
    positions: np.ndarray = positions_of(contents.hashes)[order[firsts]][numbers]
    return positions


def _hashes_by_value(samples: Sequence[Sample], contents: Contents, group_by: str, columns: Columns) -> np.ndarray:
    """Returns the hash of each sample's folder or cell. A sample with an empty cell keeps that of its photo."""
    by_folder = group_by == "folder" and group_by not in columns
    key = None if by_folder else find_column("group_by", group_by, columns)
    hashes = contents.hashes[:, :32].copy()
    for row, sample in enumerate(samples):
        if key is None:
            value: object = sample.file.folder + "/"
        else:
            value = label_of(sample, columns) if key in ("label", OBJECT_LABEL) else sample.value(key)
        if value not in (None, ""):
            hashes[row] = np.frombuffer(hashlib.sha256(str(value).encode()).digest(), np.uint8)
    return hashes


def _linked(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Returns a number for each row, shared by rows that agree in either numbering, directly or through other rows."""
    from scipy import sparse

    count = len(one)
    graph = sparse.coo_array((np.ones(count, bool), (one, count + other)), shape=(2 * count, 2 * count))
    numbers: np.ndarray = sparse.csgraph.connected_components(graph, directed=False)[1]
    return numbers[one]


def groups_of(
    samples: Sequence[Sample], contents: Contents, group_by: str | None, columns: Columns, clips: Sequence[list[int]]
) -> list[Group]:
    """Identical photos always share a group, and so do the rows of a clip. Photos that cannot be read are in none."""
    sound = np.flatnonzero(contents.is_sound)
    if not sound.size:
        return []
    distinct, numbers = contents.take(sound.tolist()).identical(with_side_b=False)
    hashes = contents.hashes[sound]
    clip_of = np.full(len(samples), -1)
    for number, rows in enumerate(clips):
        clip_of[rows] = number
    if group_by == "similar" and group_by not in columns:
        numbers = similar.NearCopies(contents.signatures[sound[distinct]]).groups()[numbers]
    elif group_by:
        hashes = _hashes_by_value(samples, contents, group_by, columns)[sound]
        _, by_value = np.unique(positions_of(hashes), return_inverse=True)
        numbers = _linked(numbers, by_value)
    if clips:
        # One black frame must not join two videos, so frames go by their clips alone unless an option groups them.
        is_frame = clip_of[sound] >= 0
        first_clip_number = numbers.max() + 1
        with_clips = np.where(is_frame, first_clip_number + clip_of[sound], numbers)
        by_clip = np.unique(with_clips, return_inverse=True)[1]
        numbers = _linked(np.unique(numbers, return_inverse=True)[1], by_clip) if group_by else by_clip

    positions = positions_of(hashes).tolist()
    members = defaultdict(list)
    for index in _in_picking_order(hashes).tolist():
        members[numbers[index]].append(index)

    groups = []
    for indexes in members.values():
        is_linked = len({positions[index] for index in indexes}) > 1
        groups.append(Group(positions[indexes[0]], sorted(sound[indexes].tolist()), is_linked))
    return sorted(groups)
