"""What folders mean: splits, classes and sides."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from my_datasets.conventions.names import names_a_target, split_hinted
from my_datasets.errors import DataError, counted, first_few
from my_datasets.example.verdicts import IGNORED
from my_datasets.options import type_flag
from my_datasets.planning.items import Item, Step
from my_datasets.planning.split_names import STAGE_AND_SIDE, STAGE_WORDS, Parts, renamed_splits, with_plain_splits
from my_datasets.sources.entry import Entry, Listing

_ALSO_CLASSES = ("train", "training", "valid")
_HOLDERS = ("images", "image", "imgs", "img", "jpegimages")  # Such a folder says nothing of its photos.


class Place(NamedTuple):
    stage: str | None
    side: str | None
    rest: Parts  # The folders that mean neither.


Placed = tuple[Entry, Place]


def folder_of(entry: Entry) -> str:
    return entry.path.rpartition("/")[0] if entry.details.place is None else entry.details.place


def _is_stage(part: str) -> bool:
    return part.lower() in STAGE_WORDS


def _split_up(entries: Iterable[Entry]) -> dict[str, Parts]:
    # A Mac spells accents with two code points, and other systems with one.
    folders = dict.fromkeys(map(folder_of, entries))
    return {folder: tuple(filter(None, unicodedata.normalize("NFC", folder).split("/"))) for folder in folders}


def split_notes(listing: Listing) -> list[str]:
    renamed = renamed_splits(_split_up(listing.photos).values())
    said = sorted({f"{path[-1]}/ as {parts[0]}" for path, parts in renamed.items()})
    return [f"Folders were read as splits: {first_few(said, 6)}. If they are classes, rename them."] if said else []


def unwrapped(entries: Iterable[Entry]) -> dict[str, Parts]:
    """Each folder's path, without the wrapper folders that hold everything but a few loose photos."""
    parts = _split_up(entries)
    if renamed := renamed_splits(parts.values()):
        parts = {folder: with_plain_splits(path, renamed) for folder, path in parts.items()}
    inner = {path[:depth] for path in parts.values() for depth in range(len(path))}
    leaves = {path for path in parts.values() if path not in inner}
    shared = tuple(os.path.commonprefix(list(leaves if len(leaves) > 1 else parts.values())))
    if len(parts) == 1:
        shared = shared[:-1]  # A lone folder of photos is a class.
    meaningful = [index for index, part in enumerate(shared) if _is_stage(part) or STAGE_AND_SIDE.fullmatch(part)]
    return {folder: path[min(meaningful, default=len(shared)) :] for folder, path in parts.items()}


def place_of(parts: Sequence[str], with_sides: bool, classes: Collection[Parts] = ()) -> Place:
    """`classes` are the paths of folders that are named like a split, and are none."""
    stage = side = None
    rest: list[str] = []
    for depth, part in enumerate(parts, 1):
        if with_sides and side is None and (both := STAGE_AND_SIDE.fullmatch(part)):
            stage = STAGE_WORDS[both[1].lower()]
            side = both[2].upper()
            rest = []
        elif with_sides and side is None and part.upper() in ("A", "B"):
            side = part.upper()
            rest = []
        elif _is_stage(part) and tuple(parts[:depth]) not in classes:
            stage = stage or STAGE_WORDS[part.lower()]
        else:
            rest.append(part)
    return Place(stage, side, tuple(rest))


def _classes_named_like_splits(paths: Collection[Parts]) -> set[Parts]:
    children = defaultdict(set)
    for path in paths:
        for depth, part in enumerate(path):
            children[path[:depth]].add(part)
    among_classes = {parent for parent, names in children.items() if not all(map(_is_stage, names))}
    in_a_split = [parent for parent in children if any(map(_is_stage, parent))]
    words = {name for parent in in_a_split if parent in among_classes for name in children[parent]}
    found = {(*parent, name) for parent in in_a_split for name in children[parent] & words if _is_stage(name)}
    if () in among_classes:
        tops: set[Parts] = {(name,) for name in children[()] if _is_stage(name)}
        has_splits_below = all(len(path) > 1 and _is_stage(path[1]) for path in paths if path)
        # As in bus/, car/ and train/, or in valid/ and invalid/. A lone test/ or val/ holds the photos to be tested on.
        is_no_set = len(tops) == 1 and min(tops)[0].lower() in _ALSO_CLASSES
        if has_splits_below or (is_no_set and not any(top in children for top in tops)):
            return tops
    return found


def _without_holders(places: Mapping[str, Place]) -> dict[str, Place]:
    """images/ is a class only where it stands beside other classes."""
    tops: dict[str | None, set[str]] = defaultdict(set)
    for place in places.values():
        tops[place.stage].update(place.rest[:1])
    beside_others = {name for names in tops.values() if len(names) > 1 for name in names}
    holders = {name for names in tops.values() for name in names - beside_others if name.lower() in _HOLDERS}
    return {
        folder: place._replace(rest=place.rest[1:]) if holders.intersection(place.rest[:1]) else place
        for folder, place in places.items()
    }


def as_annotated(listing: Listing) -> Step:
    """Folders are no classes here, so any that speaks of a split is one."""
    stages = {folder: split_hinted(folder) or "train" for folder in _split_up(listing.photos)}
    return Step([Item(entry, stages[folder_of(entry)]) for entry in listing.photos])


def as_photos(listing: Listing) -> Step:
    parts = unwrapped(listing.photos)
    classes = _classes_named_like_splits(set(parts.values()))
    places = _without_holders({folder: place_of(path, False, classes) for folder, path in parts.items()})
    roles = {folder: (place.stage or "train", "", next(iter(place.rest), None)) for folder, place in places.items()}

    def paths_in(folders: Collection[str]) -> list[str]:
        return [entry.path for entry in listing.photos if folder_of(entry) in folders]

    notes = []
    labels = {label for _, _, label in roles.values()} - {None}
    if len({place.stage is None for place in places.values()}) == 2:
        loose = {folder for folder, place in places.items() if place.stage is None}
        notes.append(counted("Photos outside the split folders went to train", paths_in(loose)))
    if classes and all(len(path) == 1 for path in classes) and not any(place.stage for place in places.values()):
        notes.append(f"{min(classes)[0]}/ stands among class folders, so it was read as a class and not as a split.")
    if "label" not in listing.columns:
        bare = {folder for folder, (stage, _, label) in roles.items() if label is None and stage == "train"}
        if bare and len(labels) > 1:
            notes.append(counted("Photos outside the class folders have the label -1", paths_in(bare)))
        if len(labels) == 1 and len({place.rest[1] for place in places.values() if place.rest[1:]}) > 1:
            notes.append(f"'{min(map(str, labels))}' is the only class. If its folders are the classes, move them up.")
    return Step([Item(entry, *roles[folder_of(entry)]) for entry in listing.photos], (), notes)


def placed(listings: Sequence[Listing]) -> Iterator[Placed]:
    """Each photo with its place in a dataset that has sides."""
    for listing in listings:
        places = {folder: place_of(parts, True) for folder, parts in unwrapped(listing.photos).items()}
        if len(listings) == 2 and len(places) == 1:  # Two archives seldom name their wrappers alike.
            places = {folder: place._replace(rest=()) for folder, place in places.items()}
        for entry in listing.photos:
            place = places[folder_of(entry)]
            source = entry.details.source
            yield entry, place._replace(side=source.upper()) if source else place


def with_sides(photos: Sequence[Placed], name: str, needs_both: bool = True) -> tuple[list[Placed], Step]:
    """The photos that are in a side, and what is said of the others."""
    for side in "AB":
        if needs_both and not any(place.side == side for _, place in photos):
            raise DataError(
                f"Side {side} is empty: {name} has no photo in train{side}/, train/{side}/ or {side}/. "
                "Put photos there, or give the two sides as --a and --b."
            )
    outside = [entry.verdict(IGNORED, "in neither side A nor side B") for entry, place in photos if not place.side]
    folders = dict.fromkeys(place.rest[0] for _, place in photos if place.rest and not place.side)
    flags = [type_flag(name, "mask" if names_a_target(name) else "photo") for name in folders]
    advice = f"If a folder holds one picture for each pair, add --paired {flags[0]}" if 0 < len(flags) < 4 else ""
    note = counted("Photos in neither side A nor side B were left out", [verdict.path for verdict in outside], advice)
    return [one for one in photos if one[1].side], Step((), outside, [note] if outside else [])


def as_unpaired(listings: Sequence[Listing]) -> Step:
    photos = list(placed(listings))
    is_only_to_translate = {place.stage for _, place in photos if place.side} == {"test"}
    sided, rest = with_sides(photos, listings[0].name, needs_both=not is_only_to_translate)
    return rest._replace(items=[Item(entry, place.stage or "train", place.side or "") for entry, place in sided])


def pair_key(entry: Entry, place: Place) -> Parts:
    name = entry.path.rpartition("/")[2] if entry.details.place is None else entry.path
    stem = re.sub(r"_[AB]$", "", os.path.splitext(name)[0])
    return place.stage or "train", *place.rest, unicodedata.normalize("NFC", stem)


def detect_kind(listings: Sequence[Listing]) -> str:
    if len(listings) == 2:
        return "unpaired"
    if listings[0].pairing:
        return "paired"
    paths = list(unwrapped(listings[0].photos).values())
    if any(STAGE_AND_SIDE.fullmatch(part) for path in paths for part in path):
        return "unpaired"
    tops = [path[:2] for path in paths if path]
    staged = [top for top in tops if _is_stage(top[0])]
    if staged and all(top[1:] and top[1].upper() in ("A", "B") for top in staged):
        return "unpaired"
    if {top[0] for top in tops} == {"A", "B"}:  # Lower-case a/ and b/ alone are two classes.
        photos = list(placed(listings))
        a, b = ({pair_key(entry, place) for entry, place in photos if place.side == side} for side in "AB")
        return "paired" if a == b else "unpaired"
    return "photos"
