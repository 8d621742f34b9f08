"""The type of a label is guessed where none was declared."""

import re
import statistics
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

from my_datasets.errors import first_few
from my_datasets.example.columns import FieldType

_MOST_LONE_TAGS = 100  # With more different cells, a fair share of them must be lists.
_LEAST_MANY_CLASSES = 20
_LEAST_WORDS_IN_SENTENCE = 4
_WORDS_OF_PROSE = ("a", "an", "the", "of", "on", "in", "with", "is")
_MOST_CLASSES_IN_PROSE = 50
_LEAST_RUNS = 5
_RUNS_LOOKED_AT = 20
_NUMBER = re.compile(r"\W?[-+]?\d[\d.,]*\s?(%|\w{1,3})?")


class LabelEvidence(NamedTuple):
    has_fractions: bool = False
    has_classes: bool = False  # The option `classes` names some.
    has_lists: bool = False
    is_vector: bool = False  # Lists of one length, whose numbers cannot be those of classes.
    has_tags: bool = False  # Cells list words that recur in other company.
    has_sentences: bool = False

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
    LabelGuess(FieldType.TEXT, "its cells are sentences", FieldType.CLASS, lambda seen: seen.has_sentences),
    LabelGuess(FieldType.TAGS, "its cells are lists", FieldType.CLASS, lambda seen: seen.has_tags),
    LabelGuess(FieldType.CLASS, "", FieldType.CLASS, lambda seen: True),
)


def guess_label(evidence: LabelEvidence) -> LabelGuess:
    return next(guess for guess in LABEL_GUESSES if guess.fits(evidence))


def are_sentences(cells: Sequence[str]) -> bool:
    """A long name of a class recurs, and does not end as a sentence does."""
    distinct = set(cells)
    is_wordy = statistics.median(len(cell.split()) for cell in distinct) >= _LEAST_WORDS_IN_SENTENCE
    has_words = all(any(map(str.isalpha, cell)) for cell in distinct)
    is_closed = 2 * sum(cell.rstrip().endswith((".", "!", "?")) for cell in distinct) > len(distinct)
    prose_count = sum(any(word in _WORDS_OF_PROSE for word in cell.lower().split()) for cell in distinct)
    is_much_prose = prose_count > max(len(distinct) / 2, len(cells) / 10, _MOST_CLASSES_IN_PROSE)
    is_nearly_unique = len(distinct) > 0.8 * len(cells)
    is_free_text = is_nearly_unique and (prose_count > 0 or not are_tags(distinct))
    return is_wordy and has_words and (is_closed or is_much_prose or is_free_text)


def _share_parts(lists: Collection[tuple[str, ...]], counts: Counter[str], least_shared: int) -> bool:
    """`red car` and `red bus` share a word too, but it never stands alone or in another place."""
    longer = [one for one in lists if len(one) > 1]
    shared = [one for one in longer if sum(counts[part] > 1 for part in one) >= least_shared]
    moves = {one[0] for one in lists if one} & {part for one in shared for part in one[1:]}
    stands_alone = any((part,) in lists for one in shared for part in one)
    return 2 * len(shared) > len(longer) and bool(moves or stands_alone)


def are_tags(cells: Collection[str]) -> bool:
    """Transcriptions may look like lists too, but among many only a few do."""
    separator = "," if any("," in cell for cell in cells) else None
    lists = {tuple(part.strip() for part in cell.split(separator)) for cell in cells}
    counts = Counter(part for one in lists for part in set(one))
    marked = sum(re.search(r"[|;]\s*\w", cell) is not None for cell in set(cells))
    longer = sum(len(one) > 1 for one in lists)
    if len(lists) > _MOST_LONE_TAGS and 4 * max(marked, longer) < len(lists):
        return False
    if marked or (longer and all(part.isdecimal() for part in counts)):
        return True
    return _share_parts(lists, counts, least_shared=1 if separator else 2)


def looks_like_run_lengths(cell: str) -> bool:
    """Such a cell holds pairs of a start and a length, and each run begins after the one before it."""
    words = cell.split()[: 2 * _RUNS_LOOKED_AT + 1]
    if len(words) < 2 * _LEAST_RUNS or not all(word.isdecimal() and len(word) < 12 for word in words):
        return False
    numbers = list(map(int, words[:-1]))  # The last may have been cut short.
    runs = zip(numbers[0::2], numbers[1::2], numbers[2::2], strict=False)
    return all(start + length <= following and length < following for start, length, following in runs)


def may_be_amounts(labels: Collection[object], photo_count: int) -> bool:
    """Says whether whole numbers would make far more classes than the photos could fill."""
    numbers = [label for label in labels if isinstance(label, int)]
    class_count = max(numbers, default=0) + 1
    has_no_repeats = len(numbers) > max(0.8 * photo_count, _LEAST_MANY_CLASSES)
    return has_no_repeats or class_count > max(3 * photo_count, _LEAST_MANY_CLASSES)


def doubt_about(labels: Collection[object], class_count: int, photo_count: int) -> str | None:
    """Returns a note where the distinct `labels` of a column became classes, and have another, less likely reading."""
    names = sorted(label for label in labels if isinstance(label, str))
    if not names and class_count > max(1.25 * len(labels), _LEAST_MANY_CLASSES):
        made = f"{photo_count:,} photos make {class_count:,} classes, of which {len(labels):,} occur."
        return f"{made} If the labels are amounts, such as ages or prices, add --type label=number."
    numbers = [name for name in names if _NUMBER.fullmatch(name) and not re.fullmatch(r"0\d+", name)]
    if len(numbers) > max(len(names) / 2, 3):
        odd = first_few((repr(name) for name in names if not name.replace(".", "").isdigit()), 2)
        found = "Most labels look like amounts, and each became a class."
        return f"{found} If they are, mend {odd or 'them'} and add --type label=number."
    return None
