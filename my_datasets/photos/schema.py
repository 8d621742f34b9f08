"""A `Schema` is all that the check of an example needs to know of its dataset."""

import dataclasses
import functools
from dataclasses import dataclass
from enum import Enum

from my_datasets.example.columns import Columns, FieldType, PhotoColumn, PictureColumn, picture_columns
from my_datasets.options import Options


class DrawnOn(Enum):
    """A photo with a rotation tag has two sets of pixels. These say on which its masks and boxes were drawn.

    The sizes of a photo and its mask overrule all of them, and the option `orientation` overrules the two guesses.
    """

    LIKELY_UPRIGHT = "files, which people annotate as a viewer shows them"
    LIKELY_STORED = "a builder's own code, written for TFDS, which ignores the tag"
    STORED = "records"
    SHOWN_UPRIGHT = "the upright photo, as the sizes in the rest of the set show"
    SHOWN_STORED = "the stored pixels, likewise"


@dataclass(frozen=True)
class Schema:
    columns: Columns
    options: Options
    drawn_on: DrawnOn = DrawnOn.LIKELY_UPRIGHT

    @functools.cached_property
    def lone_photo(self) -> str | None:
        """Returns the key of the only picture, if it is a photo whose feature and options take any JPEG."""
        keys = [key for key, column in self.columns.items() if column.is_picture]
        if len(keys) != 1 or self.options.size or self.options.grey:
            return None
        column = self.columns[keys[0]]
        takes_any = isinstance(column, PhotoColumn) and column.shape == (None, None, 3) and not column.lossless
        return keys[0] if takes_any else None

    @functools.cached_property
    def pictures(self) -> dict[str, PictureColumn]:
        return picture_columns(self.columns)

    @functools.cached_property
    def box_keys(self) -> list[str]:
        return [key for key, column in self.columns.items() if column.type is FieldType.BOX]

    @property
    def presumes_stored(self) -> bool:
        """Says whether something was drawn on the stored pixels, where the sizes cannot show it."""
        if self.options.orientation and self.drawn_on is not DrawnOn.STORED:
            return self.options.orientation == "stored"
        return self.drawn_on not in (DrawnOn.LIKELY_UPRIGHT, DrawnOn.SHOWN_UPRIGHT)

    @property
    def must_guess_the_pixels(self) -> bool:
        return not self.options.orientation and self.drawn_on in (DrawnOn.LIKELY_UPRIGHT, DrawnOn.LIKELY_STORED)

    def with_columns(self, changed: Columns) -> "Schema":
        return dataclasses.replace(self, columns={**self.columns, **changed})
