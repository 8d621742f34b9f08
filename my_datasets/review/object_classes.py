"""How many objects each class has, and how large they are."""

import bisect
import statistics
from collections import Counter, defaultdict
from typing import NamedTuple

import numpy as np

from my_datasets.example.captions import caption_of
from my_datasets.example.columns import Columns, FieldType
from my_datasets.example.outlines import object_keys
from my_datasets.review.layout import PictureLayout

SIZE_NAMES = ("small", "medium", "large")
SIZE_LIMITS = (32, 96)  # COCO's, for the side of a square of the box's area.


class ClassOfObjects(NamedTuple):
    name: str
    objects: int
    splits: dict[str, int]
    sizes: dict[str, int]
    median_side: float


def object_classes(objects: np.ndarray, layout: PictureLayout, columns: Columns) -> list[ClassOfObjects]:
    label_key = object_keys(columns).get("label")
    names = columns[label_key].names if label_key else ()
    found = defaultdict(list)
    for example, label, side in objects.tolist():
        found[label].append((layout.split_of(layout.pictures_of(example)[0]), side))
    classes = []
    for label in sorted({*found, *range(len(names))}):
        sides = [side for _, side in found[label]]
        sizes = Counter(SIZE_NAMES[bisect.bisect(SIZE_LIMITS, side)] for side in sides)
        classes.append(
            ClassOfObjects(
                name=caption_of([label], FieldType.CLASS, names) or "(no label)",
                objects=len(sides),
                splits=dict(Counter(split for split, _ in found[label])),
                sizes={name: sizes[name] for name in SIZE_NAMES},
                median_side=round(statistics.median(sides or [0]), 1),
            )
        )
    return classes
