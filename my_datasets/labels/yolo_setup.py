"""YOLO's numbers are explained by a data.yaml, which also gives the splits, or by a list of the classes."""

import posixpath
import re
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from my_datasets.conventions.names import distinct_names
from my_datasets.conventions.splits import SPLITS, Split, split_called
from my_datasets.errors import DataError, first_few
from my_datasets.files import with_parents
from my_datasets.labels import side_files
from my_datasets.labels.annotations import class_name
from my_datasets.labels.label_file import LabelFile, LabelFiles
from my_datasets.labels.name_index import Name, NameIndex
from my_datasets.sources.rows import Row

MOST_CLASSES = 100_000

_OF_A_MODEL = {"backbone", "head", "anchors", "depth_multiple", "scales"}  # Its nc is that of another dataset.
_NAMES = re.compile(r"^(names|nc)\s*:", re.MULTILINE)


class Setup(NamedTuple):
    file_name: str = ""
    names: Sequence[str] = ()
    splits: Sequence[tuple[str, Split]] = ()  # Folders, and text files that list pictures.
    point_shape: tuple[int, ...] = ()
    point_names: Sequence[str] = ()
    flips: Sequence[int] = ()
    has_tracks: bool = False


def is_data_yaml(file: LabelFile) -> bool:
    return _NAMES.search(file.head()) is not None


def _texts(value: object, key: str, file: LabelFile) -> list[str]:
    if not value:
        return []
    listed = value if isinstance(value, list) else [value]
    if not all(isinstance(one, str) for one in listed):
        raise DataError(f"{file.location}: '{key}' holds a list or a table where a word should be. Mend it.")
    return list(map(str, listed))


def _whole_numbers(value: object, key: str, file: LabelFile) -> tuple[int, ...]:
    texts = _texts(value, key, file)
    if not all(text.isdecimal() and len(text) < 9 and int(text) < MOST_CLASSES for text in texts):
        raise DataError(f"{file.location}: '{key}' must hold whole numbers from 0, not {first_few(texts)}. Mend it.")
    return tuple(map(int, texts))


def _names(listed: object, file: LabelFile) -> list[str]:
    if not isinstance(listed, dict):
        return list(map(class_name, _texts(listed, "names", file)))
    numbers = _whole_numbers(list(listed), "names", file)
    by_number = dict(zip(numbers, _texts(list(listed.values()), "names", file), strict=True))
    return [class_name(by_number.get(number, number)) for number in range(max(numbers, default=-1) + 1)]


def _from_yaml(file: LabelFile) -> Setup | None:
    import yaml

    try:
        # This loader makes nothing but text, lists and dicts, so a class named `no` or `007` keeps its name.
        content = yaml.load(file.text(), yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        raise DataError(f"{file.location} is not valid YAML: {' '.join(str(error).split())}. Mend it.") from error
    if not isinstance(content, dict) or not content.keys() & {"names", "nc"} or content.keys() & _OF_A_MODEL:
        return None
    count = sum(_whole_numbers(content.get("nc"), "nc", file))
    names = _names(content.get("names"), file) or list(map(str, range(count)))
    split_keys = {key: split for key in content if (split := split_called(key))}
    splits = [(path, split) for key, split in split_keys.items() for path in _texts(content[key], key, file)]
    shape = _whole_numbers(content.get("kpt_shape"), "kpt_shape", file)
    flips = _whole_numbers(content.get("flip_idx"), "flip_idx", file)
    if shape and (shape[1:] not in ((2,), (3,)) or (flips and sorted(flips) != list(range(shape[0])))):
        raise DataError(
            f"{file.location}: kpt_shape must be [K, 2] or [K, 3], and flip_idx name each of K once. Mend it."
        )
    point_names = content.get("kpt_names")
    if isinstance(point_names, dict):
        point_names = next(iter(point_names.values()), None)
    return Setup(
        file_name=file.name,
        names=distinct_names(names),
        splits=sorted(splits, key=lambda pair: SPLITS.index(pair[1])),
        point_shape=shape,
        point_names=_texts(point_names, "kpt_names", file),
        flips=flips,
    )


def read_setups(label_files: LabelFiles, of_photos: Collection[str]) -> dict[LabelFile, Setup]:
    """Returns at most one for each folder: its data.yaml, or else its list. One that was given is the only one."""
    by_folder: dict[str, tuple[LabelFile, Setup]] = {}
    yamls = label_files.around("yaml")
    for file in sorted(yamls, key=lambda file: (file.location != label_files.name, "data" not in file.name)):
        is_meant = file.location == label_files.name or file.name.startswith("data") or is_data_yaml(file)
        if is_meant and file.folder not in by_folder and (setup := _from_yaml(file)):
            if file.location == label_files.name:
                return {file: setup}
            by_folder[file.folder] = file, setup
    for file in side_files.class_lists(label_files):
        if file.location not in of_photos and file.folder not in by_folder:
            by_folder[file.folder] = file, Setup(file.name, distinct_names(list(map(class_name, file.lines()))))
    return dict(sorted(by_folder.values(), key=lambda pair: pair[0].location.count("/")))


def _rows_in_folders(file: LabelFile, folders: Sequence[tuple[str, Split]], label_files: LabelFiles) -> Iterator[Row]:
    """A picture goes by the innermost folder that is listed. One listed twice goes by its name, or else the first."""
    listing = label_files.listings[0]
    of_pictures = {picture.folder for picture in label_files.pictures}
    own = {folder: with_parents(posixpath.join(listing.root, folder)) for folder in of_pictures}
    known = sorted({folder.rstrip("/") for parents in own.values() for folder in parents if folder})
    matches = NameIndex(known, [listing.root]).find([Name(path, file.location) for path, _ in folders])
    splits: dict[str, Split] = {}
    for (_, split), match in zip(folders, matches, strict=True):
        if len(match.photos) == 1 and not match.rival:
            folder = known[match.photos[0]]
            if folder not in splits or split_called(posixpath.basename(folder)) is split:
                splits[folder] = split
    for picture in label_files.pictures:
        listed = (splits.get(folder.rstrip("/")) for folder in own[picture.folder])
        if found := next(filter(None, listed), None):
            yield Row(file.location, picture=picture, split=found)


def split_rows(file: LabelFile, setup: Setup, label_files: LabelFiles) -> Iterator[Row]:
    lists = label_files.around("txt")
    named = [(path, split) for path, split in setup.splits if path.lower().endswith(".txt")]
    index = NameIndex((one.location for one in lists if named), [file.folder])
    for (_, split), match in zip(named, index.find([Name(path) for path, _ in named]), strict=True):
        for number in match.photos[:1]:
            yield from side_files.listed_rows(lists[number], split, label_files.index)
    if folders := [one for one in setup.splits if one not in named]:
        yield from _rows_in_folders(file, folders, label_files)
