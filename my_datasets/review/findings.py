"""What someone should know about a dataset before training on it."""

import dataclasses
import functools
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from my_datasets.example.verdicts import Outcome
from my_datasets.files import Json, PathLike
from my_datasets.review import cells
from my_datasets.review.cache import ReportCache
from my_datasets.review.inputs import InputFiles
from my_datasets.review.layout import PictureLayout
from my_datasets.review.object_classes import ClassOfObjects, object_classes
from my_datasets.review.quality import Fault
from my_datasets.review.survey import tabulate
from my_datasets.review.tables import Tables
from my_datasets.stored.dataset import Stored

if TYPE_CHECKING:
    from my_datasets.content.sorting import ProposedLabel
    from my_datasets.review.content import ContentFindings, Proposal

TINY_SIDE = 64
_LEAST_CLASS_WITH_A_TRAIT = 5


class Flag(NamedTuple):
    words: str
    meaning: str
    is_a_fault: bool  # The others are seldom a reason to drop a photo.


FLAGS = {
    "blank": Flag("blank", "One flat colour. They teach a model nothing.", True),
    "tiny": Flag("tiny", f"Under {TINY_SIDE} pixels on a side: often icons or thumbnails.", True),
    "smaller_than_crop": Flag("smaller than the crop", "They are enlarged and blurred for training.", False),
    "grey_among_colour": Flag("grey among colour", "Grey, where most of the others are in colour.", False),
    "gps": Flag(
        "with a GPS position",
        "Whoever gets this dataset learns where they were taken. Build again with --force, and without --keep-exif.",
        False,
    ),
    "blurry": Flag("blurry", "No edge in them is sharp.", True),
    "dark": Flag("dark", "Even their brightest parts are dark.", True),
    "washed_out": Flag("washed out", "They have no dark parts, or little contrast.", True),
}


class Duplicates(NamedTuple):
    members: list[int]  # Pictures.
    is_exact: bool
    crosses_splits: bool
    crosses_sides: bool
    crosses_labels: bool


def _is_shared(applies: np.ndarray, counts: np.ndarray, groups: np.ndarray, least: int) -> np.ndarray:
    """Says for each picture whether something applies to most of its group, where that has `least` that count."""
    sizes = np.bincount(groups, counts)
    return np.asarray((sizes >= least) & (2 * np.bincount(groups, applies & counts) > sizes))[groups]


class Findings:
    def __init__(self, stored: Stored, crop_size: int) -> None:
        self.stored = stored
        self.crop_size = crop_size
        self.layout = PictureLayout(stored)
        self.cache = ReportCache(stored)
        self.tables = self.cache.current() or self._measure()
        self.flags = self._flags()  # For each flag, whether each picture has it.
        self.content: ContentFindings | None = None
        self.proposals: dict[int, Proposal] = {}  # By example, surest first.
        self.outliers: dict[int, float] = {}  # Likewise.

    def look_at_content(self, model: PathLike | None) -> None:
        from my_datasets.content.embeddings import Embedder
        from my_datasets.review.content import ContentFindings

        self.content = ContentFindings(self.stored, self.layout, self.tables, Embedder(model), self.cache)
        self.proposals = self.content.proposals
        self.outliers = self.content.outliers
        self.tables = dataclasses.replace(self.tables, copies=self.content.copies())

    @functools.cached_property
    def inputs(self) -> InputFiles:
        return InputFiles(self.stored, self.layout, self.tables.names)

    @functools.cached_property
    def single_labels(self) -> list[str]:
        """These are each example's class or side, or "". There are none unless a list can give a photo its class."""
        if self.stored.record.kind == "unpaired":
            return list(self.layout.sides[:: len(self.layout.keys)].tolist())
        names = set(cells.single_classes(self.stored))
        labels = self.tables.labels if cells.takes_classes(self.stored) else []
        return [label if label in names else "" for label in labels]

    def _measure(self) -> Tables:
        tables, comparisons = tabulate(self.stored, self.layout, self.cache.earlier())
        self.cache.keep(tables, comparisons)
        return tables

    def _flags(self) -> dict[str, np.ndarray]:
        measures = self.tables.measures
        is_photo = self.layout.is_photo
        size_matters = is_photo if is_photo.any() else ~is_photo
        shorter_side = np.minimum(measures["width"], measures["height"])
        return {
            "blank": is_photo & measures["is_blank"],
            "tiny": size_matters & (shorter_side < TINY_SIDE),
            "smaller_than_crop": size_matters & (shorter_side < self.crop_size),
            "grey_among_colour": is_photo & self._grey_among_colour(),
            "gps": is_photo & measures["has_position"],
            "blurry": is_photo & (measures["fault"] == Fault.BLURRY),
            "dark": is_photo & (measures["fault"] == Fault.DARK),
            "washed_out": is_photo & (measures["fault"] == Fault.WASHED_OUT),
        }

    def _grey_among_colour(self) -> np.ndarray:
        """Grey is odd only where most of its side is in colour: sketches against photos are a normal dataset."""
        measures = self.tables.measures
        is_odd = measures["is_grey"] & ~measures["is_blank"]
        sides = np.unique(self.layout.sides, return_inverse=True)[1]
        return np.asarray(is_odd & ~_is_shared(is_odd, ~measures["is_blank"], sides, 1))

    def flagged(self, flag: str) -> list[int]:
        return list(np.flatnonzero(self.flags[flag]).tolist())

    def name_of(self, picture: int) -> str:
        return self.tables.names[self.layout.example_of(picture)]

    def label_of(self, picture: int) -> str:
        return self.tables.labels[self.layout.example_of(picture)]

    def original_of(self, picture: int) -> int:
        return int(self.tables.copies["original"][picture])

    def group_of(self, picture: int) -> list[int]:
        """Its copies and itself, each one to keep before those that are copies of it."""
        groups = self.tables.copies["group"]
        members = np.flatnonzero(groups == groups[picture]).tolist() if groups[picture] >= 0 else []
        return sorted(members, key=lambda member: (self.original_of(member), self.original_of(member) != member))

    @functools.cached_property
    def duplicates(self) -> list[Duplicates]:
        """Returns the groups of copies, the most harmful first."""
        members = defaultdict(list)
        for picture, group in enumerate(self.tables.copies["group"].tolist()):
            if group >= 0:
                members[group].append(picture)

        digests = self.tables.measures["digest"].tolist()
        base_splits = self.layout.base_split_numbers.tolist()
        sides = self.layout.sides.tolist()
        found = [
            Duplicates(
                pictures,
                is_exact=len({digests[picture] for picture in pictures}) == 1,
                crosses_splits=len({base_splits[picture] for picture in pictures}) > 1,
                crosses_sides=len({sides[picture] for picture in pictures} - {""}) > 1,
                crosses_labels=len(set(map(self.label_of, pictures)) - {""}) > 1,
            )
            for pictures in members.values()
        ]
        return sorted(
            found, key=lambda one: (not one.crosses_splits, not one.crosses_sides, self.name_of(one.members[0]))
        )

    def copy_remark(self, picture: int) -> str:
        original = self.original_of(picture)
        digests = self.tables.measures["digest"]
        what = "exact" if digests[picture] == digests[original] else "near"
        conflict = ", with another label" if self.label_of(picture) != self.label_of(original) else ""
        return f"{what} copy of {self.name_of(original)} in {self.layout.place_of(original)}{conflict}"

    def remarks(self, example: int) -> list[str]:
        """Returns all that was found in its pictures, the gravest first."""
        pictures = self.layout.pictures_of(example)
        remarks = [self.copy_remark(picture) for picture in pictures if self.original_of(picture) != picture]
        for flag in sorted(FLAGS, key=lambda flag: not FLAGS[flag].is_a_fault):
            if any(self.flags[flag][picture] for picture in pictures):
                remarks.append(FLAGS[flag].words)
        return remarks

    def proposed(self, is_dropped: np.ndarray) -> np.ndarray:
        """Says for each example whether to drop it.

        A copy is not proposed if the one to keep in its place `is_dropped`.
        """
        copies = self.tables.copies
        has_a_reason = copies["is_spare"] & ~is_dropped[self.layout.examples[copies["original"]]]
        return self.layout.any_of_each_example(has_a_reason | self._is_poor)

    @functools.cached_property
    def _is_poor(self) -> np.ndarray:
        """Says for each picture whether it has a fault. What most of its side or class share is a trait of the set."""
        is_main = self.layout.is_main
        sides = np.unique(self.layout.sides, return_inverse=True)[1]
        classes = np.unique(self.tables.labels, return_inverse=True)[1][self.layout.examples]
        is_poor = self.flags["blank"].copy()
        for flag, applies in self.flags.items():
            if FLAGS[flag].is_a_fault:
                is_trait = _is_shared(applies, is_main, sides, 2)
                is_trait |= _is_shared(applies, is_main, classes, _LEAST_CLASS_WITH_A_TRAIT)
                is_poor |= applies & ~is_trait
        return np.asarray(is_poor & is_main)

    def id_shares(self) -> dict[str, dict[int, float]]:
        """Returns each id's share of all pixels, for each mask feature."""
        totals: dict[str, Counter[int]] = defaultdict(Counter)
        for picture, number, pixels in self.tables.mask_ids.tolist():
            totals[self.layout.key_of(picture)][number] += pixels
        return {key: {number: ids[number] / ids.total() for number in sorted(ids)} for key, ids in totals.items()}

    def objects(self) -> list[ClassOfObjects]:
        return object_classes(self.tables.objects, self.layout, self.stored.columns)

    def _listed(self, pictures: list[int]) -> list[Json]:
        measures = self.tables.measures[pictures]
        return [
            {
                "path": self.name_of(picture),
                "split": self.layout.split_of(picture),
                "side": str(self.layout.sides[picture]) or None,
                "width": width,
                "height": height,
            }
            for picture, (width, height) in zip(pictures, measures[["width", "height"]].tolist(), strict=True)
        ]

    def _content_as_json(self, doubted: Sequence[int], sorted_labels: Mapping[int, "ProposedLabel"]) -> Json:
        if self.content is None:
            return {}
        content = self.content

        def listed(example: int) -> Json:
            return self._listed([content.pictures[example]])[0]

        def neighbours(example: int) -> list[str]:
            return [self.tables.names[other] for other in content.neighbours_of(example)]

        return {
            "wrong_labels": [
                listed(one) | self.proposals[one]._asdict() | {"neighbours": neighbours(one)} for one in doubted
            ],
            "proposed_labels": [
                listed(one) | {"proposed": proposed, "confidence": round(confidence, 3)}
                for one, (proposed, confidence) in sorted_labels.items()
            ],
            "outliers": [listed(one) | {"distance": distance} for one, distance in self.outliers.items()],
            "domain_distance": {name: one and one._asdict() for name, one in content.domain_distances.items()} or None,
        }

    def _medians_of_sides(self) -> Json:
        found = {}
        for side in sorted(set(self.layout.sides.tolist()) - {""}):
            own = self.tables.measures[self.layout.sides == side]
            measured = {
                "shorter_side": np.minimum(own["width"], own["height"]),
                "aspect": own["width"] / own["height"],
                "brightness": own["brightness"],
            }
            found[side] = {name: round(float(np.median(values)), 2) for name, values in measured.items()}
        return found

    def as_json(self, doubted: Sequence[int], sorted_labels: Mapping[int, "ProposedLabel"]) -> Json:
        """`doubted` are the examples whose proposed class nobody has decided on."""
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
                    "photos": self._listed(group.members),
                }
                for group in self.duplicates
            ],
            **{flag: self._listed(self.flagged(flag)) for flag in FLAGS},
            **self._content_as_json(doubted, sorted_labels),
            "sides": self._medians_of_sides(),
            "id_shares": self.id_shares(),
            "objects": [one._asdict() for one in self.objects()],
            **{outcome: list(self.stored.manifest(outcome)) for outcome in (Outcome.SKIPPED, Outcome.CONVERTED)},
        }
