"""What someone should know about a dataset before training on it."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from my_datasets.example.verdicts import CONVERTED, SKIPPED
from my_datasets.files import Json
from my_datasets.photos import similar
from my_datasets.review.measuring import Measurement, measure
from my_datasets.review.objects import ClassOfObjects, object_classes
from my_datasets.stored.dataset import Stored

TINY_SIDE = 64
_FLAGS = ("blank", "tiny", "smaller_than_crop", "grey_among_colour", "gps", "blurry", "dark", "washed_out")


class Duplicates(NamedTuple):
    members: list[int]
    is_exact: bool
    crosses_splits: bool
    crosses_sides: bool
    crosses_labels: bool
    originals: dict[int, int]  # For each member, the one to keep in its place: itself, or one that it is a copy of.


@dataclass(frozen=True)
class Findings:
    stored: Stored
    crop_size: int
    photos: list[Measurement]
    duplicates: list[Duplicates]  # The most harmful first.
    flagged: dict[str, list[int]]
    id_shares: dict[str, dict[int, float]]  # Of all pixels, for each mask feature.
    objects: list[ClassOfObjects]

    def as_json(self) -> Json:
        def listed(indexes: list[int]) -> list[Json]:
            photos = (self.photos[index] for index in indexes)
            return [
                {
                    "path": one.name,
                    "split": one.split,
                    "side": one.side or None,
                    "width": one.width,
                    "height": one.height,
                }
                for one in photos
            ]

        record = self.stored.record
        return {
            "name": record.name,
            "kind": record.kind,
            "splits": record.splits,
            "crop_size": self.crop_size,
            "duplicates": [
                {
                    "kind": "exact" if group.is_exact else "near",
                    "crosses_splits": group.crosses_splits,
                    "crosses_sides": group.crosses_sides,
                    "crosses_labels": group.crosses_labels,
                    "photos": listed(group.members),
                }
                for group in self.duplicates
            ],
            **{flag: listed(indexes) for flag, indexes in self.flagged.items()},
            "id_shares": self.id_shares,
            "objects": [one._asdict() for one in self.objects],
            **{outcome: list(self.stored.manifest(outcome)) for outcome in (SKIPPED, CONVERTED)},
        }


def _copies(photos: Sequence[Measurement], signatures: np.ndarray) -> list[dict[int, int]]:
    """Groups of photos that are the same or near copies. Each gives, by index, the photo to keep for each member."""
    identical = defaultdict(list)  # The best first, within each list and among them.
    for index in sorted(range(len(photos)), key=lambda index: _worth(photos[index])):
        if photos[index].is_photo:
            identical[photos[index].digest].append(index)
    blank = [indexes for indexes in identical.values() if photos[indexes[0]].is_blank]
    distinct = [indexes for indexes in identical.values() if not photos[indexes[0]].is_blank]
    groups = [dict.fromkeys(indexes, indexes[0]) for indexes in blank]

    if distinct:
        firsts = [indexes[0] for indexes in distinct]
        examples = np.array([photos[index].example for index in firsts])  # The sides of a pair may well look alike.
        near = similar.NearCopies(signatures[firsts], examples)
        originals = near.originals(range(len(firsts)))
        chains: dict[int, dict[int, int]] = defaultdict(dict)
        for indexes, chain, original in zip(distinct, near.groups().tolist(), originals, strict=True):
            chains[chain].update(dict.fromkeys(indexes, firsts[original]))
        groups += chains.values()
    return [group for group in groups if len(group) > 1]


def _worth(photo: Measurement) -> tuple[object, ...]:
    """Least for the copy to keep."""
    return (
        bool(photo.fault),
        -photo.width * photo.height,
        photo.is_grey,
        -photo.size,
        photo.stage != "train",
        photo.name,
    )


def _duplicates(photos: Sequence[Measurement], originals: dict[int, int]) -> Duplicates:
    members = [photos[index] for index in originals]
    return Duplicates(
        sorted(originals),
        is_exact=len({photo.digest for photo in members}) == 1,
        crosses_splits=len({photo.stage for photo in members}) > 1,
        crosses_sides=len({photo.side for photo in members} - {""}) > 1,
        crosses_labels=len({photo.label for photo in members} - {""}) > 1,
        originals=originals,
    )


def _mostly_colour_sides(photos: Sequence[Measurement]) -> set[str]:
    """Grey is odd only where most of its side is in colour: sketches against photos are a normal dataset."""
    counts = Counter((photo.side, photo.is_grey) for photo in photos if not photo.is_blank)
    return {side for side, _ in counts if counts[side, False] >= counts[side, True]}


def _flagged(photos: Sequence[Measurement], crop_size: int) -> dict[str, list[int]]:
    flagged: dict[str, list[int]] = {flag: [] for flag in _FLAGS}
    colour_sides = _mostly_colour_sides(photos)
    has_photos = any(photo.is_photo for photo in photos)
    for index, photo in enumerate(photos):
        found = {}
        if photo.is_photo or not has_photos:
            shorter_side = min(photo.width, photo.height)
            found["tiny"] = shorter_side < TINY_SIDE
            found["smaller_than_crop"] = shorter_side < crop_size
        if photo.is_photo:
            found["blank"] = photo.is_blank
            found["grey_among_colour"] = photo.is_grey and not photo.is_blank and photo.side in colour_sides
            found["gps"] = photo.has_position
            found[photo.fault] = bool(photo.fault)
        for flag, applies in found.items():
            if applies:
                flagged[flag].append(index)
    return flagged


def examine(stored: Stored, crop_size: int) -> Findings:
    photos, signatures, id_pixels = measure(stored)

    def most_harmful_first(group: Duplicates) -> tuple[bool, bool, str]:
        return not group.crosses_splits, not group.crosses_sides, photos[group.members[0]].name

    duplicates = [_duplicates(photos, originals) for originals in _copies(photos, signatures)]
    duplicates.sort(key=most_harmful_first)
    shares = {key: {one: ids[one] / ids.total() for one in sorted(ids)} for key, ids in id_pixels.items()}
    objects = object_classes(photos, stored.columns)
    return Findings(stored, crop_size, photos, duplicates, _flagged(photos, crop_size), shares, objects)
