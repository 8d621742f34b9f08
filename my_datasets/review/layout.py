"""Where each picture of a dataset belongs.

Pictures are numbered through the examples, in stored order.
"""

from collections.abc import Iterable

import numpy as np

from my_datasets.errors import DataError
from my_datasets.stored.dataset import Stored
from my_datasets.stored.record import OWN_KIND

_PAIRED_SIDES = {"image_a": "A", "image_b": "B"}


class PictureLayout:
    """Each array has an entry for each picture."""

    def __init__(self, stored: Stored) -> None:
        record = stored.record
        self.keys = stored.image_keys
        self.split_names = list(record.splits)
        self.example_count = sum(record.splits.values())
        if not (self.keys and self.example_count):
            raise DataError(
                f"{stored.path} has no picture among its top-level features, so there is nothing to report."
            )

        width = len(self.keys)
        self.examples = np.arange(self.example_count * width) // width
        self.key_numbers = np.tile(np.arange(width), self.example_count)
        self.split_numbers = np.repeat(
            np.arange(len(record.splits)), [count * width for count in record.splits.values()]
        )

        if record.kind == "unpaired":
            self.sides = np.array([split[-1] for split in self.split_names])[self.split_numbers]
            base_splits = [split[:-1] for split in self.split_names]
        else:
            sides = [_PAIRED_SIDES.get(key, "") if record.kind == "paired" else "" for key in self.keys]
            self.sides = np.array(sides)[self.key_numbers]
            base_splits = self.split_names
        first_with_base = [base_splits.index(base_split) for base_split in base_splits]
        self.base_split_numbers = np.array(first_with_base)[self.split_numbers]
        self.is_in_train = np.array([base_split == "train" for base_split in base_splits])[self.split_numbers]

        # Masks and measurements are dark, flat and alike by nature.
        self.is_photo = np.array([not stored.columns[key].is_exact for key in self.keys])[self.key_numbers]
        # Side B of a pair, or a further picture, is often a drawing or a map, which may well be flat or like another.
        is_main = [record.kind == OWN_KIND or key in ("image", "image_a") for key in self.keys]
        self.is_main = np.array(is_main)[self.key_numbers]

    def pictures_of(self, example: int) -> range:
        return range(example * len(self.keys), (example + 1) * len(self.keys))

    def example_of(self, picture: int) -> int:
        return picture // len(self.keys)

    def examples_of(self, pictures: Iterable[int]) -> list[int]:
        return list(dict.fromkeys(map(self.example_of, pictures)))

    def key_of(self, picture: int) -> str:
        return self.keys[picture % len(self.keys)]

    def split_of(self, picture: int) -> str:
        return self.split_names[self.split_numbers[picture]]

    def place_of(self, picture: int) -> str:
        split = self.split_of(picture)
        side = str(self.sides[picture])
        return split if split.endswith(side) else f"{split} {side}"

    def among(self, examples: Iterable[int]) -> np.ndarray:
        """Says for each example whether it is one of these."""
        is_among = np.zeros(self.example_count, bool)
        is_among[list(examples)] = True
        return is_among

    def any_of_each_example(self, applies: np.ndarray) -> np.ndarray:
        return np.asarray(applies.reshape(self.example_count, -1).any(axis=1))
