"""What someone should know about a dataset before training on it."""

from collections import Counter
from dataclasses import dataclass
from typing import Any, NamedTuple

from my_datasets.audit.duplicates import find_duplicates
from my_datasets.audit.measuring import Photo, measure
from my_datasets.building.stored import Stored
from my_datasets.sources.entry import CONVERTED, SKIPPED

TINY_SIDE = 64


class Duplicates(NamedTuple):
    members: list[int]
    is_exact: bool
    crosses_splits: bool
    crosses_sides: bool


@dataclass(frozen=True)
class Findings:
    stored: Stored
    crop_size: int
    photos: list[Photo]
    duplicates: list[Duplicates]  # The most harmful first.
    flagged: dict[str, list[int]]

    def as_json(self) -> dict[str, Any]:
        def listed(indexes: list[int]) -> list[dict[str, Any]]:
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
                    "photos": listed(group.members),
                }
                for group in self.duplicates
            ],
            **{flag: listed(indexes) for flag, indexes in self.flagged.items()},
            **{outcome: list(self.stored.manifest(outcome)) for outcome in (SKIPPED, CONVERTED)},
        }


def examine(stored: Stored, crop_size: int) -> Findings:
    photos, signatures = measure(stored)
    duplicates = [
        Duplicates(
            members,
            is_exact=len({photos[index].digest for index in members}) == 1,
            crosses_splits=len({photos[index].stage for index in members}) > 1,
            crosses_sides=len({photos[index].side for index in members}) > 1,
        )
        for members in find_duplicates(photos, signatures)
    ]
    duplicates.sort(
        key=lambda group: (not group.crosses_splits, not group.crosses_sides, photos[group.members[0]].name)
    )
    # Grey is odd only where most of that side is in colour: sketches against photos are a normal dataset.
    looks = Counter((photo.side, photo.is_grey) for photo in photos if not photo.is_blank)
    tests = {
        "blank": lambda photo: photo.is_blank,
        "tiny": lambda photo: min(photo.width, photo.height) < TINY_SIDE,
        "smaller_than_crop": lambda photo: min(photo.width, photo.height) < crop_size,
        "grey_among_colour": lambda photo: (
            photo.is_grey and not photo.is_blank and looks[photo.side, False] >= looks[photo.side, True]
        ),
        "gps": lambda photo: photo.has_position,
    }
    flagged = {flag: [index for index, photo in enumerate(photos) if test(photo)] for flag, test in tests.items()}
    return Findings(stored, crop_size, photos, duplicates, flagged)
