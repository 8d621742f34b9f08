"""In the table of guesses, the first row that fits a picture's evidence gives its type. No row goes by a name alone."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from my_datasets.conventions.evidence import Evidence
from my_datasets.conventions.names import Hint
from my_datasets.example.columns import PICTURE_COLUMNS, FieldType, PhotoColumn, PictureColumn


class Guess(NamedTuple):
    type: FieldType
    because: str  # For the summary.
    fits: Callable[[Evidence], bool]
    lossless: bool = False

    def applied_to(self, column: PictureColumn, seen: Evidence) -> PictureColumn:
        """Returns the column with this type. Only a plain photo may be stored in a lossy format."""
        if self.type is FieldType.PHOTO and not self.lossless:
            return column.as_kind(PhotoColumn)
        exact = replace(column.as_kind(PICTURE_COLUMNS[self.type]), encoding="png")
        if not isinstance(exact, PhotoColumn):
            return exact
        return replace(exact, lossless=True, painted_sides="" if seen.looks_like_a_photo else "AB")


def _is_named_as_mask(seen: Evidence) -> bool:
    """A word such as `label` or `gt` names the photo that a model should give as often as it names a mask."""
    return Hint.MASK in seen.hints or (Hint.TARGET in seen.hints and not seen.looks_like_a_photo)


def _may_be_ids(seen: Evidence) -> bool:
    is_measurement = Hint.MEASUREMENT in seen.hints and not seen.is_declared
    return seen.is_grey and seen.fits_ids and not is_measurement


def _is_named_as_target(seen: Evidence) -> bool:
    return bool({Hint.MASK, Hint.TARGET, Hint.MEASUREMENT}.intersection(seen.hints))


GUESSES = (
    Guess(FieldType.MASK, "", lambda seen: seen.is_marked_as_ids),
    Guess(FieldType.PHOTO, "", lambda seen: seen.is_jpeg),
    Guess(FieldType.MASK, "its name and its one channel", lambda seen: _may_be_ids(seen) and _is_named_as_mask(seen)),
    Guess(FieldType.MASK, "its few flat grey levels", lambda seen: _may_be_ids(seen) and seen.looks_like_ids),
    Guess(FieldType.VALUES, "its depth of more than 8 bits", lambda seen: seen.is_deep),
    Guess(
        FieldType.VALUES,
        "its name and its one channel",
        lambda seen: Hint.MEASUREMENT in seen.hints and seen.is_grey and not seen.is_declared,
    ),
    Guess(
        FieldType.PHOTO,
        "its name and its lossless files",
        lambda seen: _is_named_as_target(seen) and not seen.is_declared,
        lossless=True,
    ),
    Guess(
        FieldType.PHOTO,
        "its name and its flat colours",
        lambda seen: bool({Hint.MASK, Hint.TARGET}.intersection(seen.hints)) and not seen.looks_like_a_photo,
        lossless=True,
    ),
    Guess(FieldType.PHOTO, "", lambda seen: True),
)


def guess_type(evidence: Evidence) -> Guess:
    return next(guess for guess in GUESSES if guess.fits(evidence))


def unlikeness_to_a_photo(key: str, seen: Evidence) -> tuple[bool, ...]:
    """Returns a key that is least for the main photo among the pictures of a record."""
    guess = guess_type(seen)
    is_plain_photo = guess.type is FieldType.PHOTO and not guess.lossless
    is_named_otherwise = bool({Hint.MASK, Hint.TARGET, Hint.THUMBNAIL}.intersection(seen.hints))
    return (
        _is_named_as_target(seen) and not is_plain_photo,
        seen.looks_like_ids,
        seen.is_grey and key != "image",
        is_named_otherwise,
        key != "image",
    )
