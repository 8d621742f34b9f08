"""A survey lists every file that a build may read, and opens none of them.

The fingerprint is made from it, and planning is given no other way to a folder's files. So whatever a build reads,
or would read if it appeared, counts when the build asks whether anything has changed.
"""

import contextlib
import hashlib
import posixpath
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from enum import Enum, auto
from pathlib import Path
from typing import NamedTuple

import numpy as np

from my_datasets.conventions.names import is_class_list, is_mask_key, is_role_folder, names_a_target
from my_datasets.conventions.splits import split_in
from my_datasets.errors import DataError, Refused
from my_datasets.files import Json, Location, Remote, as_path, is_url
from my_datasets.globs import CAPTURE, Glob, Pattern, is_pattern
from my_datasets.options import paths_in
from my_datasets.sources import bucket, folder
from my_datasets.sources.file import File, is_clutter
from my_datasets.sources.patterns import fits_nothing
from my_datasets.sources.selection import Selection, selection_of, selections
from my_datasets.spec import IN_MEMORY, Source, array_digest, has_sides, source_name
from my_datasets.stored.dataset import children

LABEL_SUFFIXES = ("json", "xml", "yaml", "yml", "txt", "csv", "tsv", "xlsx", "pbtxt", "names", "labels")

_MOST_LEVELS_UP = 2
_RECORDS = re.compile(r"\.(tf)?rec(ords?)?[^/]*$")


class Purpose(Enum):
    SOURCE = auto()
    ANNOTATIONS = auto()
    NEARBY = auto()  # Lists of classes and of splits that lie beside or above the annotations.
    BACKGROUNDS = auto()
    OTHER = auto()


class Surveyed(NamedTuple):
    purpose: Purpose
    files: Iterable[File]
    root: str = ""  # Of nearby files: the folder that their paths are below.
    source: int | None = None  # The one of several sources that it belongs to.
    counts: Callable[[str], bool] | None = None  # Where only some of its paths can change what is built.


Survey = Sequence[Surveyed]


def is_there(source: Source) -> bool:
    source = selection_of(source).location
    if isinstance(source, np.ndarray) or is_url(source):
        return True
    if source == IN_MEMORY:
        return False
    path = as_path(source)
    try:
        return path.exists() or bool(Glob.of(path).files())
    except OSError:
        return False


def _not_there(source: str, data_dir: Location) -> DataError:
    base, pattern = Glob.of(as_path(source))
    if not (is_pattern(pattern) and base.is_dir()):
        return DataError(f"{source} does not exist. Check the path.")
    paths = (file.path for file in files_of(str(base), data_dir) if not is_clutter(file.path))
    return fits_nothing(str(base), Pattern(pattern), paths)


def files_of(source: Source, data_dir: Location, target: Location | None = None) -> Iterator[File]:
    """Lists the files of one source. One that reaches into `target`, which the build replaces, is refused."""
    if isinstance(source, np.ndarray):
        yield File(IN_MEMORY, size=source.nbytes, stamp=int(array_digest(source), 16))
    elif is_url(source):
        yield File(source)  # Its checksum stands for its content.
    elif not is_there(source):
        raise _not_there(source, data_dir)
    elif isinstance(path := as_path(source), Remote):
        yield from bucket.walk(path, data_dir)
    elif path.is_dir():
        yield from folder.walk(path, data_dir, target)
    else:
        matches = [path] if path.exists() else Glob.of(path).files()
        yield from folder.single_files([Path(str(one)) for one in matches], target)


def location(file: File) -> Location | None:
    """Returns where a file is, unless it lies inside another."""
    if isinstance(file.loader, folder.FolderLoader):
        return Path(file.loader.prefix, str(file.locator))
    return bucket.location(file)


def root_of(file: File, fallback: str) -> str:
    """Returns the folder that a surveyed file's path is below."""
    whole = location(file)
    return str(whole).rsplit("/", file.path.count("/") + 1)[0] if whole else fallback


def is_packed(path: str, sources: Sequence[Source]) -> bool:
    """Says whether a path leads into a source that is an archive or a URL, whose own stamp stands for it."""
    names = [source_name(selection_of(source).location) for source in sources]
    return any(path.startswith(f"{name}/") and (is_url(name) or as_path(name).is_file()) for name in names)


def is_a_pattern_of_labels(path: str) -> bool:
    return CAPTURE.search(path) is not None and (is_url(path) or not as_path(path).exists())


def _what_counts(selection: Selection, options: Json) -> Callable[[str], bool] | None:
    """Beside the pictures that a pattern with captures fits, only an option can make a build read a file."""
    may_name_files = any(options.get(name) for name in ("types", "labels", "root"))
    if may_name_files or not selection.has_captures or is_url(selection.root) or not as_path(selection.root).is_dir():
        return None
    patterns = list(map(Pattern, selection.patterns))
    return lambda path: any(one.match(path) for one in patterns) or is_mask_key(posixpath.basename(path))


def _may_be_a_globs_root(path: str, roots: Sequence[str]) -> bool:
    """The root of a glob's files is the folder that they share, which is not known before they are listed."""
    bases = [str(Glob.of(as_path(root)).base) for root in roots if is_pattern(root) and not is_url(root)]
    return any(f"{path}/".startswith(f"{base}/") for base in bases) and as_path(path).is_dir()


def _named_by_options(
    chosen: Sequence[Selection], options: Json, data_dir: Location, target: Location | None
) -> Iterator[Surveyed]:
    places = [selection.location for selection in chosen]
    roots = [selection.root for selection in chosen]
    if (root := options.get("root")) and not all(selection.patterns for selection in chosen):
        yield Surveyed(Purpose.OTHER, files_of(root, data_dir, target))
    annotations = options.get("annotations")
    if annotations and annotations not in roots and not is_packed(annotations, places):
        yield Surveyed(Purpose.ANNOTATIONS, _annotation_files(annotations, data_dir, target))
    for path in paths_in(options).get("backgrounds", ()):
        yield Surveyed(Purpose.BACKGROUNDS, files_of(selection_of(path).location, data_dir, target))
    for option in ("labels", "exclude", "mask_classes"):
        for path in paths_in(options).get(option, ()):
            is_a_root = path in roots or (option == "labels" and _may_be_a_globs_root(path, roots))
            if not (is_a_root or is_packed(path, places) or is_a_pattern_of_labels(path)):
                yield Surveyed(Purpose.OTHER, [_by_content(option, path)])


def _near_sources(sources: Sequence[Source], options: Json, data_dir: Location) -> Iterator[Surveyed]:
    """Detection looks for the key of side B's masks, and for the label map of records."""
    for number, name in enumerate(map(source_name, sources)):
        if name == IN_MEMORY or is_url(name):
            continue
        if has_sides(sources) and number == 1 and not options.get("mask_classes"):
            yield from _nearby(as_path(name), data_dir, is_mask_key)
        elif not (options.get("annotations") or has_sides(sources)) and _RECORDS.search(name):
            label_maps = _nearby(as_path(name), data_dir, lambda own: own.endswith(".pbtxt"))
            yield from (part._replace(source=number) for part in label_maps)


def survey(
    sources: Sequence[Source], options: Json, data_dir: Location, target: Location | None = None
) -> Iterator[Surveyed]:
    """Yields the sources, then what the options name, and last what lies nearby. Files are listed as they are taken."""
    chosen = selections(sources, options.get("root"))
    for number, selection in enumerate(chosen):
        files = files_of(selection.location, data_dir, target)
        yield Surveyed(Purpose.SOURCE, files, source=number, counts=_what_counts(selection, options))
    yield from _named_by_options(chosen, options, data_dir, target)
    annotations = options.get("annotations")
    if annotations and not is_url(annotations) and not is_packed(annotations, [one.location for one in chosen]):
        yield from _nearby(as_path(annotations), data_dir, _is_side_file)
    if options.get("detect", True):
        yield from _near_sources(sources, options, data_dir)


def taken(parts: Iterable[Surveyed]) -> Survey:
    return [part._replace(files=list(part.files)) for part in parts]


def _by_content(option: str, path: str) -> File:
    try:
        return File(hashlib.sha256(as_path(path).read_bytes()).hexdigest())
    except OSError as error:
        cause = error.strerror or "it does not exist"
        raise DataError(f"{path}, given as {option}, cannot be read: {cause}. Check the path.") from error


def _annotation_files(given: str, data_dir: Location, target: Location | None) -> Iterator[File]:
    if not is_there(given):
        raise DataError(f"{given}, given as annotations, does not exist. Check the path.")
    is_one_file = as_path(given).is_file()
    return (file for file in files_of(given, data_dir, target) if is_one_file or file.suffix in LABEL_SUFFIXES)


def _is_yaml(name: str) -> bool:
    return name.lower().endswith((".yaml", ".yml"))


def _is_side_file(name: str) -> bool:
    is_split_list = name.endswith(".txt") and split_in(name, trusts_weak_words=True) is not None
    return is_split_list or is_class_list(name) or _is_yaml(name) or name.endswith(".pbtxt")


def _side_files(
    parent: Location, data_dir: Location, is_wanted: Callable[[str], bool], with_labels: bool
) -> Iterator[File]:
    """Lists those of one folder. A data.yaml also stands for the folders of labels beside it."""
    for path in children(parent):
        if is_wanted(path.name):
            yield from files_of(str(path), data_dir)
            continue
        is_whole = (path.name == "ImageSets" and is_wanted("train.txt")) or (with_labels and path.name == "labels")
        below = path.name if is_whole else f"{path.name}/labels"
        if is_whole or (with_labels and "." not in path.name and (parent / below).is_dir()):
            for file in files_of(str(parent / below), data_dir):
                file.path = posixpath.join(below, file.path)
                yield file


def _nearby(given: Location, data_dir: Location, is_wanted: Callable[[str], bool]) -> Iterator[Surveyed]:
    """Looks beside a file or a glob, and above a folder such as labels/train/."""
    parents = [] if given.is_dir() else [given.parent if given.exists() else Glob.of(given).base]
    inner = parents[0] if parents else given
    for _ in range(_MOST_LEVELS_UP):
        if is_role_folder(inner.name) or names_a_target(inner.name) or split_in(inner.name, trusts_weak_words=True):
            inner = inner.parent
            parents.append(inner)
    for parent in parents:
        with contextlib.suppress(PermissionError, Refused):  # The user gave us no access to that folder.
            with_labels = parent == given.parent and _is_yaml(given.name)
            found = [
                file for file in _side_files(parent, data_dir, is_wanted, with_labels) if file.suffix in LABEL_SUFFIXES
            ]
            if found:
                yield Surveyed(Purpose.NEARBY, found, str(parent))
