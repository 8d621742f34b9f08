"""Scores are joined on the ids of pictures, so each picture has one of its own."""

import itertools
from collections.abc import Sequence

from my_datasets.conventions.splits import Split
from my_datasets.example.columns import IMAGE_ID, Columns, Storage
from my_datasets.planning.sample import Sample
from my_datasets.sources.listing import Log


def give_unique_ids(samples: Sequence[Sample], columns: Columns, is_merged: bool, log: Log) -> None:
    """A single set has a file for each split, which may each count from 0. Held-out photos keep theirs first."""
    if IMAGE_ID not in columns or columns[IMAGE_ID].storage not in (Storage.INT, Storage.TEXT):
        return
    taken = set()
    lacking, colliding = [], []
    for sample in sorted(samples, key=lambda sample: sample.split is Split.TRAIN):
        own = sample.values.get(IMAGE_ID)
        place = own, None if is_merged else sample.split
        if own in (None, -1, "", "-1"):
            lacking.append(sample)
        elif place in taken:
            colliding.append(sample)
        taken.add(place)

    numbers = [int(str(own)) for own, _ in taken if str(own).isdecimal()]
    free = itertools.count(max(numbers, default=0) + 1)
    as_stored = int if columns[IMAGE_ID].storage is Storage.INT else str
    for sample in sorted([*lacking, *colliding], key=lambda sample: sample.key):
        sample.values = {**sample.values, IMAGE_ID: as_stored(next(free))}
    advice = "Score against an export with --format coco."
    log.count("Photos whose id another has got a new one", sorted(sample.name for sample in colliding), advice)
