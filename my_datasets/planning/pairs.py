"""Which two pictures make a pair."""

import itertools
import os
import re
import shlex
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

from my_datasets.conventions.names import names_a_target
from my_datasets.errors import DataError, first_few
from my_datasets.example.verdicts import SKIPPED, Verdict
from my_datasets.photos import decode, formats
from my_datasets.photos.limits import BadPhoto
from my_datasets.planning import layouts, partners
from my_datasets.planning.endings import endings_of, is_word, likely_endings
from my_datasets.planning.items import SIDE_B, Item, Step
from my_datasets.planning.layouts import Parts, Place, Placed
from my_datasets.planning.partners import Folder
from my_datasets.sources.entry import Entry, Listing

_STAGE_PREFIX = re.compile(rf"({'|'.join(layouts.STAGE_WORDS)})[ _-](.+)", re.IGNORECASE)


class _Naming(NamedTuple):
    """One way to tell which names belong together."""

    key: Callable[[Entry, Place], Parts]
    said: str


def _by_endings(a: str, b: str) -> _Naming:
    def key(entry: Entry, place: Place) -> Parts:
        *folders, stem = layouts.pair_key(entry, place)
        return *folders, stem.removesuffix(a if place.side == "A" else b)

    dropped = " and ".join(f"'{ending}' in side {side}" for side, ending in zip("AB", (a, b), strict=True) if ending)
    return _Naming(key, f"matched by name, without the ending {dropped}" if dropped else "matched by name")


def _by_stars(entry: Entry, place: Place) -> Parts:
    stars = entry.details.stars or entry.path
    stem, suffix = os.path.splitext(stars)
    return place.stage or "train", stem if suffix[1:].lower() in formats.PHOTO_SUFFIXES else stars


def _groups(photos: Sequence[Placed], naming: _Naming) -> dict[Parts, tuple[list[Entry], list[Entry]]]:
    groups: dict[Parts, tuple[list[Entry], list[Entry]]] = defaultdict(lambda: ([], []))
    for entry, place in photos:
        groups[naming.key(entry, place)][place.side == "B"].append(entry)
    return groups


def _best_naming(photos: Sequence[Placed]) -> tuple[_Naming, int]:
    """The plainest of the namings that make the most pairs, and how many it makes."""
    stems = ([layouts.pair_key(*one)[-1] for one in photos if one[1].side == side] for side in "AB")
    namings = [_by_endings(a, b) for a, b in likely_endings(*stems)]
    if all(entry.details.stars is not None for entry, _ in photos):
        namings.insert(1, _Naming(_by_stars, "matched by what the wildcards stand for"))
    best = namings[0], -1
    for naming in namings:
        count = sum(len(a) == len(b) == 1 for a, b in _groups(photos, naming).values())
        best = (naming, count) if count > best[1] else best
        if 2 * count == len(photos):
            break
    return best


def _matched(photos: Sequence[Placed], naming: _Naming) -> Step:
    items: list[Item] = []
    verdicts: list[Verdict] = []
    for key, (a, b) in _groups(photos, naming).items():
        if len(a) == len(b) == 1:
            fields = {**(b[0].details.fields or {}), **(a[0].details.fields or {})}
            items.append(Item(a[0].having(partners=((SIDE_B, b[0]), *a[0].details.partners), fields=fields), key[0]))
            continue
        if a and b:
            reason = f"its partner is not clear among {first_few(entry.path for entry in a + b)}; rename or remove one"
        else:
            reason = f"has no partner of the same name in side {'B' if a else 'A'}"
        verdicts += [entry.verdict(SKIPPED, reason) for entry in a + b]
    return Step(items, verdicts)


class _Division(NamedTuple):
    """One source's photos in groups that might be sides: by a folder, or by the ending of their names."""

    groups: dict[str, list[Placed]]
    is_by_folder: bool

    def sided(self, a: str, b: str) -> list[Placed]:
        return [
            (entry, place._replace(side=side))
            for side, name in zip("AB", (a, b), strict=True)
            for entry, place in self.groups[name]
        ]

    def shown(self, name: str) -> str:
        return f"{name}/" if self.is_by_folder else f"*{name}.*"

    def argument(self, source: str, name: str) -> str:
        path = self.groups[name][0][0].path
        if self.is_by_folder:
            return shlex.quote(f"{source}/{path[: path.find(name + '/')]}{name}")
        return shlex.quote(f"{source}/{'**/' if '/' in path else ''}*{name}{os.path.splitext(path)[1]}")


def _divisions(photos: Sequence[Placed]) -> list[_Division]:
    divisions = []
    for depth in range(max(len(place.rest) for _, place in photos)):
        by_folder = defaultdict(list)
        for entry, place in photos:
            if name := "".join(place.rest[depth : depth + 1]):
                rest = place.rest[:depth] + place.rest[depth + 1 :]
                staged = _STAGE_PREFIX.fullmatch(name)  # As in train_images/ beside train_masks/.
                stage = layouts.STAGE_WORDS[staged[1].lower()] if staged else place.stage
                by_folder[staged[2] if staged else name].append((entry, Place(stage, None, rest)))
        divisions.append(_Division(by_folder, True))
    by_ending = defaultdict(list)
    stems = [os.path.splitext(entry.path.rpartition("/")[2])[0] for entry, _ in photos]
    counts = Counter(ending for stem in stems for ending in endings_of(stem))
    for stem, one in zip(stems, photos, strict=True):
        words = [ending for ending in endings_of(stem) if is_word(ending) and 5 * counts[ending] >= len(photos)]
        by_ending["".join(words[-1:])].append(one)
    return [*divisions, *_labels_outside_the_splits(photos), _Division(by_ending, False)]


def _labels_outside_the_splits(photos: Sequence[Placed]) -> list[_Division]:
    """As where ground_truth/crack/ holds the masks of test/crack/."""
    inside = [one for one in photos if one[1].stage]
    stages = {place.rest: place.stage for _, place in inside}
    groups = defaultdict(list)
    for entry, place in photos:
        if not place.stage and place.rest and names_a_target(place.rest[0]) and place.rest[1:] in stages:
            groups[place.rest[0]].append((entry, Place(stages[place.rest[1:]], None, place.rest[1:])))
    labelled = {place.stage for group in groups.values() for _, place in group}
    name = " and ".join(sorted(map(str, labelled)))
    return [_Division({**groups, name: inside}, True)] if groups else []


def _is_wide(entry: Entry) -> bool:
    try:
        header = decode.header(entry.read())
    except BadPhoto:
        return False
    return header.width >= 1.95 * header.height


def _find_sides(photos: Sequence[Placed], source: str) -> tuple[Sequence[Placed], str] | None:
    """The sides within one source, and how they were told apart. None where each picture holds both."""
    for division in _divisions(photos):
        largest = sorted(division.groups, key=lambda name: (-len(division.groups[name]), name))[:4]
        matching = [
            (a, b)
            for a, b in itertools.combinations(sorted(largest, key=lambda name: (names_a_target(name), name)), 2)
            if 2 * _best_naming(division.sided(a, b))[1] > min(len(division.groups[a]), len(division.groups[b]))
        ]
        if not matching:
            continue
        a, b = matching[0]
        is_plain = (names_a_target(b) and not names_a_target(a)) or (a[1:].lower(), b[1:].lower()) == ("a", "b")
        if division.is_by_folder and not is_plain:
            folders = (Folder(name, [entry for entry, _ in division.groups[name]]) for name in (a, b))
            if sides := partners.as_sides(*folders):
                a, b = sides
                is_plain = True
        if is_plain and len(matching) == 1:
            sided = division.sided(a, b)
            taken = {entry.path for entry, _ in sided}
            said = f"side A is {division.shown(a)} and side B is {division.shown(b)}"
            return [*sided, *(one for one in photos if one[0].path not in taken)], said
        if is_plain or not _is_wide(division.groups[a][0][0]):
            raise DataError(
                f"{source} holds pictures of matching names as {division.shown(a)} and {division.shown(b)}, so they "
                "were not cut in half. Say which are the sides, as in "
                f"--a {division.argument(source, a)} --b {division.argument(source, b)} --paired."
            )
    return None


def as_pairs(listings: Sequence[Listing]) -> tuple[Step, str]:
    """The pairs, and how they were made."""
    photos: Sequence[Placed] = list(layouts.placed(listings))
    said = listings[0].pairing if len(listings) == 1 else ""
    if not any(place.side for _, place in photos):
        found = None if listings[0].is_records else _find_sides(photos, listings[0].name)
        if found is None:
            items = [Item(entry, place.stage or "train") for entry, place in photos]
            return Step(items), "each picture was cut in the middle, with side A on the left"
        photos, said = found
    sided, rest = layouts.with_sides(photos, listings[0].name)
    naming, _ = _best_naming(sided)
    return rest.then(_matched(sided, naming)), ", ".join(filter(None, [said, naming.said]))
