"""What folders mean: splits, classes, domains and pairs."""

import os
import posixpath
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from my_datasets.errors import DataError, first_few
from my_datasets.sources.entry import IGNORED, SKIPPED, Entry, Listing

STAGES = ("train", "validation", "test")
_STAGE_WORDS = {
    "train": "train", "training": "train", "test": "test", "testing": "test",
    "val": "validation", "valid": "validation", "validation": "validation",
}  # fmt: skip
_STAGE_AND_SIDE = re.compile(rf"({'|'.join(_STAGE_WORDS)})[ _-]?([ab])", re.IGNORECASE)


@dataclass(slots=True)
class Item:
    """What becomes one example: a photo, a side-by-side picture, or the two photos of a pair."""

    entries: tuple[Entry, ...]
    stage: str = "train"
    domain: str = ""  # A or B, in an unpaired dataset.
    label: str | int | None = None  # Its class folder, until the source gives a label of its own.

    @property
    def split(self) -> str:
        return self.stage + self.domain

    @property
    def name(self) -> str:
        return self.entries[0].path


class Place(NamedTuple):
    stage: str | None
    side: str | None
    rest: tuple[str, ...]  # The folders that mean neither.


def _folder(entry: Entry) -> str:
    return entry.path.rpartition("/")[0] if entry.place is None else entry.place


def _photos(listing: Listing) -> list[Entry]:
    return [entry for entry in listing.entries if entry.outcome is None]


def _parts(entries: Iterable[Entry]) -> dict[str, list[str]]:
    """Each folder's path, without the wrapper folders that hold everything and mean nothing."""
    parts = {folder: [part for part in folder.split("/") if part] for folder in map(_folder, entries)}
    shared = list(os.path.commonprefix(list(parts.values())))
    if len(parts) == 1:
        shared = shared[:-1]  # A lone folder of photos is a class.
    meaningful = [i for i, part in enumerate(shared) if part.lower() in _STAGE_WORDS or _STAGE_AND_SIDE.fullmatch(part)]
    return {folder: path[min(meaningful, default=len(shared)) :] for folder, path in parts.items()}


def place_of(parts: Sequence[str], with_sides: bool) -> Place:
    stage = side = None
    rest: list[str] = []
    for part in parts:
        if with_sides and side is None and (both := _STAGE_AND_SIDE.fullmatch(part)):
            stage, side, rest = _STAGE_WORDS[both[1].lower()], both[2].upper(), []
        elif with_sides and side is None and part.upper() in ("A", "B"):
            side, rest = part.upper(), []
        elif part.lower() in _STAGE_WORDS:
            stage = stage or _STAGE_WORDS[part.lower()]
        else:
            rest.append(part)
    return Place(stage, side, tuple(rest))


def _pair_key(entry: Entry, place: Place) -> tuple[str, ...]:
    name = posixpath.basename(entry.path) if entry.place is None else entry.path
    stem = re.sub(r"_[AB]$", "", os.path.splitext(name)[0])
    return tuple(unicodedata.normalize("NFC", part) for part in (place.stage or "train", *place.rest, stem))


def _placed(listings: Sequence[Listing], with_sides: bool) -> list[tuple[Entry, Place]]:
    placed = []
    for listing in listings:
        photos = _photos(listing)
        places = {folder: place_of(parts, with_sides) for folder, parts in _parts(photos).items()}
        if with_sides and len(listings) == 2 and len(places) == 1:  # Two archives seldom name their wrappers alike.
            places = {folder: place._replace(rest=()) for folder, place in places.items()}
        for entry in photos:
            place = places[_folder(entry)]
            placed.append((entry, place._replace(side=entry.side.upper()) if entry.side else place))
    return placed


def detect_kind(listings: Sequence[Listing]) -> str:
    if len(listings) == 2:
        return "unpaired"
    photos = _photos(listings[0])
    if any(entry.side for entry in photos):
        return "paired"
    paths = list(_parts(photos).values())
    if any(_STAGE_AND_SIDE.fullmatch(part) for path in paths for part in path):
        return "unpaired"
    tops = [path[:2] for path in paths if path]
    staged = [top for top in tops if top[0].lower() in _STAGE_WORDS]
    if staged and all(top[1:] and top[1].upper() in ("A", "B") for top in staged):
        return "unpaired"
    if {top[0] for top in tops} == {"A", "B"}:  # Lower-case a/ and b/ alone are two classes.
        placed = _placed(listings, with_sides=True)
        a, b = ({_pair_key(entry, place) for entry, place in placed if place.side == side} for side in "AB")
        return "paired" if a == b else "unpaired"
    return "photos"


def arrange(listings: Sequence[Listing], kind: str, notes: list[str]) -> list[Item]:
    """Settles the photos that have no place in this kind of dataset, and returns the others as items."""
    placed = _placed(listings, with_sides=kind != "photos")
    if len({place.stage is None for _, place in placed}) == 2 and kind == "photos":
        loose = [entry.path for entry, place in placed if place.stage is None]
        notes.append(f"Photos outside the split folders went to train ({len(loose):,}): {first_few(loose)}.")
    if kind == "photos":
        return [Item((entry,), place.stage or "train", "", next(iter(place.rest), None)) for entry, place in placed]
    if kind == "paired" and not any(place.side for _, place in placed):
        return [Item((entry,), place.stage or "train") for entry, place in placed]
    if outside := [
        entry.settle(IGNORED, "in neither side A nor side B").path for entry, place in placed if not place.side
    ]:
        notes.append(f"Photos in neither side A nor side B were left out ({len(outside):,}): {first_few(outside)}.")
    sided = [(entry, place) for entry, place in placed if place.side]
    for side in "AB":
        if not any(place.side == side for _, place in sided):
            raise DataError(
                f"Side {side} is empty: {listings[0].name} has no photo in train{side}/, train/{side}/ or {side}/. "
                "Put photos there, or give the two sides as --a and --b."
            )
    if kind == "unpaired":
        return [Item((entry,), place.stage or "train", place.side or "") for entry, place in sided]
    return _pairs(sided)


def _pairs(placed: list[tuple[Entry, Place]]) -> list[Item]:
    groups: dict[tuple[str, ...], dict[str | None, list[Entry]]] = defaultdict(lambda: {"A": [], "B": []})
    for entry, place in placed:
        groups[_pair_key(entry, place)][place.side].append(entry)
    items = []
    for key, sides in groups.items():
        a, b = sides["A"], sides["B"]
        if len(a) == len(b) == 1:
            items.append(Item((a[0], b[0]), stage=key[0]))
            continue
        if a and b:
            reason = f"its partner is not clear among {first_few(entry.path for entry in a + b)}; rename or remove one"
        else:
            reason = f"has no partner of the same name in side {'B' if a else 'A'}"
        for entry in a + b:
            entry.settle(SKIPPED, reason)
    return items
