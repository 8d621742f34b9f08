"""What folders mean: splits, sides and classes."""

import os
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from my_datasets.conventions.names import holds_photos, names_a_target
from my_datasets.conventions.splits import (
    Split,
    is_split_folder,
    may_be_a_class,
    split_and_letter,
    split_and_side,
    split_at_the_start,
    split_called,
    split_name,
)

Parts = tuple[str, ...]


class Place(NamedTuple):
    split: Split | None
    side: str
    rest: Parts  # The folders that mean neither.


def _children(paths: Iterable[Parts]) -> dict[Parts, set[str]]:
    children = defaultdict(set)
    for path in paths:
        for depth, part in enumerate(path):
            children[path[:depth]].add(part)
    return children


def _sets_of_splits(siblings: Collection[str]) -> dict[str, dict[str, Split]]:
    """Returns the folders that name a split, by the rest of their names."""
    sets: dict[str, dict[str, Split]] = defaultdict(dict)
    for name in siblings:
        if not split_and_side(name) and (found := split_name(name)):
            sets[found.rest][name] = found.split
    named = {name: split for name in siblings if (split := split_at_the_start(name)) and not split_and_side(name)}
    named |= {name: split for one in sets.values() for name, split in one.items()}
    is_each_another_split = len(siblings) == len(set(named.values())) > 1  # As train/, validate/ and test1/ are.
    if is_each_another_split and Split.TRAIN in named.values():
        return {"": named}
    return sets


def _respelt(siblings: Collection[str]) -> dict[str, Parts]:
    """Finds sibling folders that differ only in a split word, such as seg_train and seg_test."""
    lettered = {name: both for name in siblings if (both := split_and_letter(name))}
    if {"A", "B", "C"} <= {letter for _, letter in lettered.values()}:  # More than two domains are classes.
        return dict(lettered)
    sets = _sets_of_splits(siblings)
    matching = [one for one in sets.values() if Split.TRAIN in one.values() and len(set(one.values())) > 1]
    if not matching or 2 * sum(map(len, sets.values())) < len(siblings):
        return {}
    # With several sets, the rest of the name is a class or a side, as in train_images/ and train_masks/.
    if len(sets) > 1 and ("" not in sets or any(map(names_a_target, sets))):
        return {
            name: (split, rest) if rest else (split,)
            for rest, one in sets.items()
            for name, split in one.items()
            if not is_split_folder(name)
        }
    return {name: (split,) for one in matching for name, split in one.items() if not is_split_folder(name)}


def _with_plain_splits(path: Parts, renamed: Mapping[Parts, Parts]) -> Parts:
    plain: list[str] = []
    for depth, part in enumerate(path, 1):
        is_its_wrapper = path[: depth - 1] in renamed and part == path[depth - 2]
        if not is_its_wrapper:
            plain += renamed.get(path[:depth], [part])
    return tuple(plain)


def place_of(parts: Sequence[str], with_sides: bool, classes: Collection[Parts] = ()) -> Place:
    """Reads one path. `classes` are the paths of folders that are named like a split, and are none."""
    split = None
    side = ""
    rest: list[str] = []
    for depth, part in enumerate(parts, 1):
        if with_sides and not side and (both := split_and_side(part)):
            split, side = both
            rest = []
        elif with_sides and not side and part.upper() in ("A", "B"):
            side = part.upper()
            rest = []
        elif is_split_folder(part) and tuple(parts[:depth]) not in classes:
            split = split or split_called(part)
        else:
            rest.append(part)
    return Place(split, side, tuple(rest))


class FolderLayout:
    """It reads the folders of one source together, since a name's meaning depends on those beside it."""

    def __init__(self, folders: Iterable[str], stated: Mapping[str, Split] | None = None) -> None:
        # A Mac spells accents with two code points, and other systems with one.
        spelt = {folder: unicodedata.normalize("NFC", folder) for folder in dict.fromkeys(folders)}
        paths = {folder: tuple(filter(None, text.split("/"))) for folder, text in spelt.items()}
        children = _children(paths.values())
        self.renamed = {
            (*parent, name): parts for parent, names in children.items() for name, parts in _respelt(names).items()
        }
        own = {tuple(unicodedata.normalize("NFC", one).split("/")): (split,) for one, split in (stated or {}).items()}
        self.paths = _unwrapped(
            {folder: _with_plain_splits(path, {**self.renamed, **own}) for folder, path in paths.items()}
        )

    def with_sides(self) -> dict[str, Place]:
        return {folder: place_of(path, True) for folder, path in self.paths.items()}

    def with_classes(self, stated: Collection[str] = ()) -> dict[str, Place]:
        """The first of the remaining folders is the class. One that is `stated` as a class is no split."""
        classes = self.classes_named_like_splits() | {(name,) for name in stated}
        places = {folder: place_of(path, False, classes) for folder, path in self.paths.items()}
        # images/ is a class only where it stands beside other classes.
        tops: dict[Split | None, set[str]] = defaultdict(set)
        for place in places.values():
            tops[place.split].update(place.rest[:1])
        beside_others = {name for names in tops.values() if len(names) > 1 for name in names}
        holders = {name for names in tops.values() for name in names - beside_others if holds_photos(name)}
        return {
            folder: place._replace(rest=place.rest[1:]) if holders.intersection(place.rest[:1]) else place
            for folder, place in places.items()
        }

    def lone_split(self) -> str | None:
        """Returns a folder of photos such as test/ that stands alone among class folders, and so may be one of them."""
        children = _children(set(self.paths.values()))
        splits = list(filter(is_split_folder, children[()]))
        is_lone = len(splits) == 1 and len(children[()]) > 2 and (splits[0],) not in children
        return splits[0] if is_lone and not self.classes_named_like_splits() else None

    def _outer_classes_named_like_splits(self, children: Mapping[Parts, set[str]]) -> set[Parts] | None:
        """Returns None where the outer folders do not settle it."""
        names = children.get((), set())
        tops: set[Parts] = {(name,) for name in names if is_split_folder(name)}
        if len(tops) == len(names):
            return None
        has_splits_below = all(len(path) > 1 and is_split_folder(path[1]) for path in self.paths.values() if path)
        is_alone = len(tops) == 1 and may_be_a_class(min(tops)[0])  # As in bus/, car/ and train/.
        return tops if has_splits_below or (is_alone and not any(top in children for top in tops)) else None

    def classes_named_like_splits(self) -> set[Parts]:
        children = _children(set(self.paths.values()))
        if (outer := self._outer_classes_named_like_splits(children)) is not None:
            return outer
        in_a_split = [parent for parent in children if any(map(is_split_folder, parent))]
        among_classes = [parent for parent in in_a_split if not all(map(is_split_folder, children[parent]))]
        words = {name for parent in among_classes for name in children[parent]}
        return {(*parent, name) for parent in in_a_split for name in children[parent] & words if is_split_folder(name)}


def _unwrapped(paths: Mapping[str, Parts]) -> dict[str, Parts]:
    """Takes off the wrapper folders that hold everything but a few loose photos."""
    inner = {path[:depth] for path in paths.values() for depth in range(len(path))}
    leaves = {path for path in paths.values() if path not in inner}
    shared = tuple(os.path.commonprefix(list(leaves if len(leaves) > 1 else paths.values())))
    if len(paths) == 1:
        shared = shared[:-1]  # A lone folder of photos is a class.
    meaningful = [index for index, part in enumerate(shared) if is_split_folder(part) or split_and_side(part)]
    return {folder: path[min(meaningful, default=len(shared)) :] for folder, path in paths.items()}
