"""A container holds whole examples. Like a folder with a table, it gives files and rows."""

import contextlib
import dataclasses
import os
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from my_datasets.arguments import Shape
from my_datasets.conventions.evidence import Evidence
from my_datasets.conventions.guesses import unlikeness_to_a_photo
from my_datasets.conventions.splits import SPLITS, Split, split_and_side, split_in, splits_in
from my_datasets.errors import DataError, first_few
from my_datasets.example.columns import PICTURE_COLUMNS, SIDE_A, SIDE_B, Column, FieldType
from my_datasets.example.fields import Content
from my_datasets.example.verdicts import Outcome
from my_datasets.files import without_any_home, without_home
from my_datasets.photos.samples import evidence_of
from my_datasets.sources.file import File, Slices, unique_name
from my_datasets.sources.listing import Context, Listing
from my_datasets.sources.rows import Labels, Row, files_in
from my_datasets.spec import Kind

_Locator = tuple[int, Shape | None, str]  # An offset, and the shape and dtype of raw pixels.

_SAMPLED = 4


class Contained(NamedTuple):
    """This is one example of a container. Its pictures are among the values of its row."""

    name: str
    folder: str  # It is read as a folder of photos is, and may name a split, a side or a class.
    row: Row


@dataclass(frozen=True)
class _SpoolLoader:
    slices: Slices

    def __call__(self, locator: _Locator, limit: int) -> Content:
        offset, shape, dtype = locator
        data = self.slices(offset, limit)
        return data if shape is None else np.frombuffer(data, dtype).reshape(shape)


class Spool(contextlib.AbstractContextManager["Spool"]):
    """It keeps unpacked pictures in one plain file, from which any worker can read them once it is closed."""

    def __init__(self, context: Context, stamp: int) -> None:
        self._context = context
        self._stamp = stamp
        self._path = context.scratch()
        self._writer = self._path.open("wb")
        self._files: list[File] = []

    def add(self, picture: Content, path: str = "") -> File:
        offset = self._writer.tell()
        if isinstance(picture, np.ndarray):
            locator: _Locator = offset, picture.shape, picture.dtype.name
            size = self._writer.write(picture.tobytes())
        else:
            locator = offset, None, ""
            size = self._writer.write(picture)
        self._files.append(File(path, locator=locator, size=size, stamp=self._stamp))
        return self._files[-1]

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        self._writer.close()
        if error_type is None:
            loader = _SpoolLoader(Slices(self._context.reachable(self._path)))
            for file in self._files:
                file.loader = loader


def split_folders(names: Collection[str], source: str, are_splits: bool = False) -> dict[str, str]:
    """Returns the folder that stands for each container's split. `are_splits` says that each name is a split's own."""
    splits = splits_in(names)
    if are_splits and len(splits) > 1 and not any(splits.values()):
        raise DataError(
            f"{source} has the splits {first_few(splits)}, and none is train, validation or test. "
            "Build from the files of one split, given as a glob."
        )
    return {name: name if split_and_side(name) else split or "" for name, split in splits.items()}


def main_keys(seen: Mapping[str, Evidence], context: Context) -> list[str]:
    """Picks the photo among the pictures of an example, or the two sides of a pair."""
    if {SIDE_A, SIDE_B} <= seen.keys():
        return [SIDE_A, SIDE_B]

    def unlikeness(key: str) -> tuple[bool, ...]:
        is_declared_otherwise = context.options.declared.get(key, FieldType.PHOTO) is not FieldType.PHOTO
        return is_declared_otherwise, *unlikeness_to_a_photo(key, seen[key])

    return sorted(seen, key=unlikeness)[: 2 if context.kind is Kind.PAIRED else 1]


def seen_pictures(examples: Sequence[Contained], source: str) -> dict[str, Evidence]:
    """Looks at the first few pictures of each key."""
    samples: dict[str, list[File]] = defaultdict(list)
    for example in examples:
        for key, value in example.row.values.items():
            if len(samples[key]) < _SAMPLED:
                samples[key] += files_in(value)
    seen = {key: evidence_of(key, [file.read() for file in found]) for key, found in samples.items() if found}
    if not seen:
        raise DataError(f"No example in {source} holds a picture. Give files that hold the pictures' own bytes.")
    return seen


def _stored_split(folder: str) -> tuple[int, str]:
    sided = next(filter(None, map(split_and_side, folder.split("/"))), None)
    split, side = sided or (split_in(folder) or Split.TRAIN, "")
    return SPLITS.index(split), side


def _name_without_home(name: str) -> str:
    """tar takes the first slash off a path. Only our own home can be told without it, as home/ may be a class."""
    with_a_slash = without_home(f"/{name}")
    is_below_our_home = with_a_slash.startswith("~")
    may_be_a_class = "/" not in os.path.expanduser("~")[1:]  # As with /root.
    if is_below_our_home and not may_be_a_class:
        return with_a_slash
    return str(without_any_home(name))


def _distinct_names(examples: Sequence[Contained]) -> list[str]:
    """A name that an earlier split has too starts with its folder. Within a split, repeats are numbered."""
    splits = {folder: _stored_split(folder) for folder in {example.folder for example in examples}}
    first_split: dict[str, tuple[int, str]] = {}
    named = [(_name_without_home(name), folder) for name, folder, _ in examples]
    for name, folder in named:
        first_split[name.lower()] = min(splits[folder], first_split.get(name.lower(), splits[folder]))
    taken: dict[str, int] = {}
    return [
        unique_name(name if splits[folder] == first_split[name.lower()] else f"{folder}/{name.lstrip('/')}", taken)
        for name, folder in named
    ]


def _main_column(key: str, known: Column | None, context: Context) -> Column | None:
    declared = context.options.declared.get(key)
    if declared is None or (known and known.type is declared):
        return known
    return PICTURE_COLUMNS[declared]()


def as_listing(
    source: str, examples: Sequence[Contained], keys: Sequence[str], labels: Labels, context: Context
) -> Listing:
    """Makes a file of each example's main picture, which `keys` names, and a row of the rest. Two keys make pairs."""
    known = [_main_column(key, labels.columns.pop(key, None), context) for key in keys]
    listing = Listing(source, [], labels=labels, main_column=known[0])
    if context.options.strip_exif and any("exif" in one.row.values for one in examples):
        for _, _, row in examples:
            row.values.pop("exif", None)
        labels.columns.pop("exif", None)
        context.log.note("The column 'exif' may hold positions, and is not stored. --keep-exif would keep it.")
    labels.matching.must_match = False
    labels.used.keys = keys
    are_pairs = len(keys) == 2 and context.kind is not Kind.UNPAIRED
    if are_pairs:
        listing.pairing = "side A is '{}' and side B is '{}' of each record".format(*keys)
        labels.columns |= {SIDE_B: known[1]} if known[1] else {}
    for name, (_, folder, row) in zip(_distinct_names(examples), examples, strict=True):
        found = [next(files_in(row.values.pop(key, None)), None) for key in keys]
        if row.problem or None in found:
            problem = row.problem or f"it has no picture for '{keys[found.index(None)]}'"
            listing.others.append(File(name).set_aside(Outcome.SKIPPED, f"{row.where}: {problem}"))
            continue
        sides = [
            dataclasses.replace(file, path=name, container_folder=folder, source=side if len(keys) == 2 else "")
            for file, side in zip(filter(None, found), "ab", strict=False)
        ]
        row.picture = sides[0]
        row.values |= {key: without_any_home(value) for key, value in row.values.items() if type(value) is str}
        if are_pairs:
            row.values = {SIDE_B: sides.pop(), **row.values}
        listing.pictures += sides
        labels.rows.append(row)
    return listing
