"""All that the report knows of a dataset lies in arrays that load at once."""

from dataclasses import dataclass

import numpy as np

CLASS = ""  # In place of a column's key: any class of an example, its objects or its masks.

CELLS = np.dtype([("example", "i4"), ("word", "i4")])
MASK_IDS = np.dtype([("picture", "i4"), ("id", "i4"), ("pixels", "i8")])
OBJECT_SIDES = np.dtype([("example", "i4"), ("label", "i4"), ("side", "f8")])  # Of a square of the box's area.
COPIES = np.dtype(
    [
        ("group", "i4"),  # -1 for a picture with no copy.
        ("original", "i4"),  # The picture to keep in its place: itself, or one that it is a copy of.
        ("is_spare", "?"),  # Its example can go, and the picture stays in the dataset.
    ]
)


@dataclass(frozen=True)
class Tables:
    names: list[str]  # For each example.
    labels: list[str]  # Likewise: its class, or all its tags.
    by_name: np.ndarray  # The examples, in the order of their names.
    words: dict[str, dict[str, int]]  # For each column, its values in words, each with the number that `cells` uses.
    cells: np.ndarray
    objects: np.ndarray
    mask_ids: np.ndarray
    measures: np.ndarray  # For each picture.
    copies: np.ndarray  # Likewise.


@dataclass(frozen=True)
class Comparisons:
    """This is what the search for copies went by. Only a report on changed data needs it again."""

    signatures: np.ndarray  # For each picture.
    verdicts: np.ndarray
