"""The files that the option `annotations` leads to."""

import dataclasses
import re
from collections.abc import Iterable, Iterator, Sequence

from my_datasets.conventions.names import split_hinted
from my_datasets.errors import DataError
from my_datasets.files import Location, as_path
from my_datasets.sources import archive, listing
from my_datasets.sources.annotations.annotations import AnnotationFile, Offered
from my_datasets.sources.annotations.class_lists import CLASS_LIST
from my_datasets.sources.entry import Context, Entry, Listing, is_clutter
from my_datasets.stored.dataset import children

_KINDS = {"yml": "yaml", "tsv": "csv", "xlsx": "csv", "names": "txt", "labels": "txt"}
_SUFFIXES = ("json", "xml", "yaml", "txt", "csv", "pbtxt", *_KINDS)
_FOLDER_IN_A_SET = re.compile(r"(ann(otation)?|label|xml|txt)s?|yolo|voc", re.IGNORECASE)
_MOST_LEVELS_UP = 2
_ABOVE = "../"


def _is_yaml(path: Location) -> bool:
    return path.name.lower().endswith((".yaml", ".yml"))


def _below(folder: Location, prefix: str, data_dir: Location) -> Iterator[Entry]:
    """One file, or those of one folder that may hold annotations."""
    for entry in listing.survey(str(folder), data_dir):
        if entry.suffix in _SUFFIXES:
            yield dataclasses.replace(entry, path=prefix + entry.path)


def _lists_in(folder: Location, prefix: str, data_dir: Location, with_labels: bool = False) -> Iterator[Entry]:
    """The lists of classes and of splits in one folder."""
    for path in children(folder):
        is_list = CLASS_LIST.fullmatch(path.name) or (path.name.endswith(".txt") and split_hinted(path.name))
        if is_list or _is_yaml(path) or path.name.endswith(".pbtxt"):
            yield from _below(path, prefix, data_dir)
        elif path.name == "ImageSets" or (with_labels and path.name == "labels"):
            yield from _below(path, f"{prefix}{path.name}/", data_dir)
        elif with_labels and "." not in path.name and (path / "labels").is_dir():
            yield from _below(path / "labels", f"{prefix}{path.name}/labels/", data_dir)


def _is_part_of_a_set(folder: Location) -> bool:
    return bool(_FOLDER_IN_A_SET.match(folder.name) or split_hinted(folder.name))


def survey(location: str, data_dir: Location, target: Location | None = None) -> Iterator[Entry]:
    """The paths of files that were not given, and only lie nearby, begin with ../."""
    if not listing.is_there(location):
        raise DataError(f"{location}, given as annotations, does not exist. Check the path.")
    path = as_path(location)
    if path.is_file():
        yield from listing.survey(location, data_dir, target)
        if not path.name.lower().endswith(".json"):
            yield from _lists_in(path.parent, f"{_ABOVE}{path.parent.name}/", data_dir, with_labels=_is_yaml(path))
        return
    yield from (entry for entry in listing.survey(location, data_dir, target) if entry.suffix in _SUFFIXES)
    for level in range(1, _MOST_LEVELS_UP + 1):
        if not _is_part_of_a_set(path):
            break
        path = path.parent
        yield from _lists_in(path, _ABOVE * level, data_dir)


def as_files(entries: Iterable[Entry], root: str) -> list[AnnotationFile]:
    usable = (entry for entry in entries if entry.suffix in _SUFFIXES and entry.loader and not is_clutter(entry.path))
    return [AnnotationFile(entry, root, _KINDS.get(entry.suffix, entry.suffix)) for entry in usable]


def _lone_file(entry: Entry, path: Location, context: Context) -> list[AnnotationFile]:
    """Its content tells what it is, whatever its name. An archive gives its members."""
    file = AnnotationFile(entry, str(path.parent), _KINDS.get(entry.suffix, entry.suffix))
    start = file.data(512)
    if archive.is_zip(start) and entry.suffix != "xlsx":
        return as_files(archive.list_zip(context.reachable(path), str(path), entry.stamp), str(path))
    if archive.is_tar(start):
        return as_files(archive.list_tar(path, str(path), entry.stamp, context), str(path))
    by_content = {"{": "json", "[": "json", "<": "xml"}.get(file.head()[:1])
    if file.kind != "yaml" and (by_content or entry.suffix not in _SUFFIXES):
        file = file._replace(kind=by_content or "csv")
    return [file]


def offered(surveyed: Sequence[Entry] | None, source: Listing, context: Context) -> Offered:
    """`surveyed` is None where the annotations are the source itself."""
    name = str(context.options.annotations)
    own = as_files(source.others, source.name)
    if surveyed is None:
        return Offered(name, own, (), source, context.options)
    path = as_path(name)
    given = [entry for entry in surveyed if not entry.path.startswith(_ABOVE)]
    is_file = path.is_file()
    root = str(path.parent) if is_file else name
    if is_file:
        files = [] if path in source.containers else _lone_file(given[0], path, context)
    else:
        files = as_files(given, root)
    nearby = []
    for entry in surveyed:
        if levels := entry.path.count(_ABOVE):
            below = dataclasses.replace(entry, path=entry.path.removeprefix(_ABOVE * levels))
            nearby += as_files([below], root.rsplit("/", levels)[0])
    return Offered(name, files, [*nearby, *own], source, context.options)
