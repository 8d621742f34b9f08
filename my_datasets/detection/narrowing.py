"""Ways on that take a part of a source, and leave out its other pictures."""

import posixpath
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence

from my_datasets.conventions.splits import split_in
from my_datasets.detection.case import are_few
from my_datasets.detection.groups import PictureGroup, by_folders
from my_datasets.detection.reading import ignoring
from my_datasets.errors import Way, first_few
from my_datasets.files import with_parents
from my_datasets.globs import escaped
from my_datasets.sources.file import File

_MOST_PLACES_NAMED = 20
_MOST_SETS = 3


def places_of(these: Collection[File], others: Collection[File]) -> list[str]:
    """Returns globs for these pictures that fit none of the others: their outermost folders, where those will do."""
    own_folders = {file.folder for file in others}
    taken = {"", *(parent for folder in own_folders for parent in with_parents(folder))}
    places = set()
    for folder, suffix in {(file.folder, file.suffix) for file in these if file.folder not in own_folders}:
        if free := set(with_parents(folder)) - taken:
            places.add(escaped(min(free, key=len)))
        else:
            places.add(posixpath.join(escaped(folder), f"*.{suffix}"))
    return sorted(places)


def without(these: Collection[File], others: Collection[File], meaning: str = "") -> list[Way]:
    """Returns the way that leaves these pictures out, if a few folders hold them. With few, it is a candidate."""
    places = places_of(these, others)
    if not 0 < len(places) <= _MOST_PLACES_NAMED:
        return []
    shown = first_few(place if "*." in place else f"{place}/" for place in places)
    is_candidate = not meaning and are_few(len(these), len(these) + len(others))
    return [Way(meaning or f"Without {shown}", ignoring(*(f"/{place}" for place in places)), is_candidate)]


def _has_subfolders(group: PictureGroup) -> bool:
    return any(posixpath.basename(folder) != group.folder for folder in {file.folder for file in group.files})


def each_set_alone(pictures: Sequence[File], joins_flat_folders: bool = True) -> Iterator[Way]:
    """A set may be an outer folder with folders of its own, the flat ones together, or the folders of splits."""
    sets: dict[str, list[File]] = defaultdict(list)
    for group in next(by_folders(pictures), []):
        if not group.folder:
            sets["the splits"] += (file for file in group.files if split_in(file.folder))
        elif not group.is_named_as_target:
            sets[group.folder if _has_subfolders(group) or not joins_flat_folders else "the classes"] += group.files
    for files in sorted(sets.values(), key=len, reverse=True)[:_MOST_SETS]:
        others = set(pictures).difference(files)
        if others and not are_few(len(files), len(pictures)):
            shown = first_few((f"{place}/" for place in places_of(files, others)), 3)
            yield from without(others, files, f"For {shown} alone")
