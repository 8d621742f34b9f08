"""This file guesses the type of a label for which none was declared."""

import re
import statistics
from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

from my_datasets.errors import first_few
from my_datasets.example.columns import FieldType

_LEAST_MANY_CLASSES = 20
_LEAST_WORDS_IN_SENTENCE = 4
_NUMBER = re.compile(r"\W?[-+]?\d[\d.,]*\s?(%|\w{1,3})?")


class LabelEvidence(NamedTuple):
    has_fractions: bool = False
    has_classes: bool = False  # The option `classes` names some.
    has_lists: bool = False
    is_vector: bool = False  # Lists of one length, whose numbers cannot be those of classes.

    @classmethod
    def of_lists(cls, lists: Sequence[Sequence[object]]) -> "LabelEvidence":
        items = [item for one in lists for item in one]
        numbers = [item for item in items if isinstance(item, int | float)]
        are_numbers = bool(items) and len(numbers) == len(items)
        has_fractions = are_numbers and any(number % 1 for number in numbers)
        has_repeats = are_numbers and any(len(set(one)) < len(one) for one in lists)
        is_one_length = len({len(one) for one in lists if one}) == 1
        return cls(has_fractions, has_lists=True, is_vector=is_one_length and (has_fractions or has_repeats))


class LabelGuess(NamedTuple):
    type: FieldType
    because: str
    otherwise: FieldType  # The likeliest other reading.
    fits: Callable[[LabelEvidence], bool]

    def notes(self) -> list[str]:
        if not self.because:
            return []
        taken = f"The label has the type {self.type}, since {self.because}."
        return [f"{taken} --type label={self.otherwise} would overrule that."]


LABEL_GUESSES = (
    LabelGuess(
        FieldType.NUMBER, "it holds lists of numbers of one length", FieldType.TAGS, lambda seen: seen.is_vector
    ),
    LabelGuess(
        FieldType.PLAIN, "its lists are no tags", FieldType.TAGS, lambda seen: seen.has_lists and seen.has_fractions
    ),
    LabelGuess(FieldType.TAGS, "it holds lists", FieldType.TEXT, lambda seen: seen.has_lists),
    LabelGuess(
        FieldType.NUMBER,
        "it holds fractions or thousands",
        FieldType.CLASS,
        lambda seen: seen.has_fractions and not seen.has_classes,
    ),
    LabelGuess(FieldType.CLASS, "", FieldType.CLASS, lambda seen: True),
)


def guess_label(evidence: LabelEvidence) -> LabelGuess:
    return next(guess for guess in LABEL_GUESSES if guess.fits(evidence))


def _look_like_lists(labels: Collection[str]) -> bool:
    for separator in "|;, ":
        lists = [[part.strip() for part in label.split(separator)] for label in labels]
        parts = {part for one in lists for part in one}
        longer = [one for one in lists if len(one) > 1]
        has_parts_alone = any(sum(part in labels for part in one) > 1 for one in longer)
        if longer and (separator in "|;" or has_parts_alone or len(parts) < len(labels)):
            return True
        # "red car" and "red bus" share a word as well, but never in another place.
        if {one[0] for one in lists} & {part for one in longer for part in one[1:]}:
            return True
    return False


def doubt_about(labels: Collection[object], class_count: int, photo_count: int) -> str | None:
    """Returns a note where the distinct `labels` of a column became classes and may be none."""
    names = sorted(label for label in labels if isinstance(label, str))
    is_nearly_unique = len(labels) > 0.8 * photo_count
    if not names:
        is_sparse = class_count > max(1.25 * len(labels), _LEAST_MANY_CLASSES) or class_count > 3 * photo_count
        if is_sparse or (is_nearly_unique and (len(labels) > _LEAST_MANY_CLASSES or _are_large(labels))):
            made = f"{photo_count:,} photos make {class_count:,} classes, of which {len(labels):,} occur."
            return f"{made} If the labels are amounts, such as ages or prices, add --type label=number."
        return None

    longest = repr(max(names, key=len))
    is_wordy = statistics.median(len(name.split()) for name in names) >= _LEAST_WORDS_IN_SENTENCE
    if is_wordy and (is_nearly_unique or any(name.endswith(".") for name in names)):
        found = f"The labels look like sentences, as {longest} does, and each became a class."
        return f"{found} For captions, add --type label=text."
    if _look_like_lists(set(names)):
        found = f"The labels look like lists, as {longest} does, and each list became one class."
        return f"{found} For tags, add --type label=tags."
    numbers = [name for name in names if _NUMBER.fullmatch(name) and not re.fullmatch(r"0\d+", name)]
    if len(numbers) > max(len(names) / 2, 3):
        odd = first_few((repr(name) for name in names if not name.replace(".", "").isdigit()), 2)
        found = "Most labels look like amounts, and each became a class."
        return f"{found} If they are, mend {odd or 'them'} and add --type label=number."
    return None


def _are_large(labels: Collection[object]) -> bool:
    return any(isinstance(label, int) and not -1 <= label < 1000 for label in labels)
