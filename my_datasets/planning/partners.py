"""Folders whose pictures are plainly partners: photos beside their labels, or low beside high resolution."""

import contextlib
import heapq
import itertools
import operator
import posixpath
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from my_datasets.conventions.names import Hint, hints_in, names_a_target, side_hinted
from my_datasets.example.columns import FieldType
from my_datasets.options import type_flag
from my_datasets.photos import decode
from my_datasets.photos.limits import BadPhoto
from my_datasets.photos.samples import looks_painted
from my_datasets.planning import layouts
from my_datasets.planning.endings import best_endings
from my_datasets.sources.entry import Entry, Listing, without_photo_suffix

_NAMES_LOOKED_AT, _PAIRS_LOOKED_AT, _MOST_UNHINTED_FOLDERS = 200, 3, 4
_LEAST_FACTOR = 1.9


class Folder(NamedTuple):
    name: str
    entries: Sequence[Entry]


def _by_stem(folder: Folder) -> dict[str, Entry]:
    entries = heapq.nsmallest(_NAMES_LOOKED_AT, folder.entries, key=operator.attrgetter("path"))
    return {without_photo_suffix(posixpath.basename(entry.path)): entry for entry in entries}


def _namesakes(a: Folder, b: Folder) -> list[tuple[Entry, Entry]]:
    """Some of them, and none unless most have one."""
    left = _by_stem(a)
    right = _by_stem(b)
    left_ending, right_ending = best_endings(list(left), list(right))
    right = {stem.removesuffix(right_ending): entry for stem, entry in right.items()}
    stems = [stem for stem in left if stem.removesuffix(left_ending) in right]
    is_most = 2 * len(stems) > min(len(left), len(right))
    return [(left[stem], right[stem.removesuffix(left_ending)]) for stem in stems] if is_most else []


def _pictures_show(pairs: Sequence[tuple[Entry, Entry]]) -> bool:
    """Whether each second picture is a painted label of the first, or the first at one larger scale."""
    try:
        contents = [(a.read(), b.read()) for a, b in pairs[:_PAIRS_LOOKED_AT]]
        sizes = [(decode.header(a).size, decode.header(b).size) for a, b in contents]
        factors = {round(large / small, 1) for a, b in sizes for small, large in zip(a, b, strict=True)}
        if factors == {1}:
            return all(looks_painted(b) and not looks_painted(a) for a, b in contents)
    except BadPhoto:
        return False
    return len(factors) == 1 and min(factors) >= _LEAST_FACTOR


def _names_show(a: str, b: str) -> bool:
    hints = side_hinted(a), side_hinted(b)
    return hints == ("A", "B") or (names_a_target(b) and not names_a_target(a)) or (hints, a in b) == (("", "B"), True)


def as_sides(one: Folder, other: Folder) -> tuple[str, str] | None:
    """The names of sides A and B, if the folders are plainly partners."""
    orders = [(one, other), (other, one)]
    by_names = [(a, b) for a, b in orders if _names_show(a.name, b.name)]
    for a, b in by_names or orders:
        pairs = _namesakes(a, b)
        if pairs and (by_names or _pictures_show(pairs)):
            return a.name, b.name
    return None


def _levels(listing: Listing) -> Iterator[Mapping[str, Sequence[Entry]]]:
    """The photos by the name of their folder, at each depth below the splits."""
    rests = {folder: layouts.place_of(parts, False).rest for folder, parts in layouts.unwrapped(listing.photos).items()}
    for depth in range(max(map(len, rests.values()))):
        names = {folder: rest[depth] for folder, rest in rests.items() if len(rest) > depth}
        distinct = set(names.values())
        if len(distinct) > 1 and (len(distinct) <= _MOST_UNHINTED_FOLDERS or any(map(side_hinted, distinct))):
            groups = defaultdict(list)
            for entry in listing.photos:
                if name := names.get(layouts.folder_of(entry)):
                    groups[name].append(entry)
            yield groups


def _find(listing: Listing) -> tuple[str, str] | None:
    for groups in _levels(listing):
        likeliest = sorted(groups, key=lambda name: (not side_hinted(name), -len(groups[name]), name))
        folders = [Folder(name, groups[name]) for name in likeliest[:_MOST_UNHINTED_FOLDERS]]
        for one, other in itertools.combinations(folders, 2):
            if sides := as_sides(one, other):
                return sides
    return None


def _likely_type(listing: Listing, folder: str) -> FieldType:
    if Hint.MEASUREMENT in hints_in(folder):
        return FieldType.VALUES
    inside = (entry for entry in listing.photos if f"{folder.lower()}/" in entry.path.lower())
    with contextlib.suppress(BadPhoto):
        if any(looks_painted(entry.read()) for entry in itertools.islice(inside, 1)):
            return FieldType.MASK
    return FieldType.MASK if Hint.MASK in hints_in(folder) else FieldType.PHOTO


def notes(listing: Listing, class_names: Sequence[str]) -> list[str]:
    """For a source that was read as photos with classes."""
    sides = None if listing.is_records else _find(listing)
    if sides is None and len(class_names) == 2 and sum(map(names_a_target, class_names)) == 1:
        a, b = sorted(class_names, key=names_a_target)
        sides = a, b
    if sides is None:
        return []
    a, b = sides
    flag = type_flag(b, _likely_type(listing, b))
    if {"A", "B", b} == set(class_names) and b not in ("A", "B"):
        return [
            f"A/, B/ and {b}/ were read as classes. If they hold one picture each of an example, add --paired {flag}"
        ]
    read_as = "classes" if b in class_names else "photos of their own"
    first, second = sorted(sides)
    return [f"{first}/ and {second}/ were read as {read_as}. If they hold pairs, add --paired. Or add {flag}"]
