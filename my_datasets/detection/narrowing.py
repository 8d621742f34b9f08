"""Ways on that take a part of a source, and leave out its other pictures."""

import posixpath
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence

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
    """An outer folder with folders of its own may be a set. So may the flat ones together, as its classes."""
    sets: dict[str, list[PictureGroup]] = defaultdict(list)
    for group in next(by_folders(pictures), []):
        if group.folder and not group.is_named_as_target:
            sets[group.folder if _has_subfolders(group) or not joins_flat_folders else ""].append(group)
    by_size = sorted(sets.values(), key=lambda groups: -sum(len(group.files) for group in groups))
    for groups in by_size[:_MOST_SETS]:
        kept = {file for group in groups for file in group.files}
        if not are_few(len(kept), len(pictures)) and len(kept) < len(pictures):
            meaning = f"For {first_few((group.shown for group in groups), 3)} alone"
            yield from without([file for file in pictures if file not in kept], kept, meaning)
