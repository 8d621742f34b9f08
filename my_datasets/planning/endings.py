"""The endings, such as `_mask`, by which the names of partners differ."""

import itertools
import re
from collections import Counter
from collections.abc import Sequence

# Where an ending may begin: at a separator, at a letter after a digit, or at a capital after a small letter.
_ENDING_START = re.compile(r"(?<=.)(?:[\W_]|(?<=\d)[^\W\d]|(?<=[a-z])[A-Z])")


def endings_of(stem: str) -> list[str]:
    return [stem[match.start() :] for match in _ENDING_START.finditer(stem)]


def is_word(ending: str) -> bool:
    return not any(letter.isdigit() for letter in ending)


def _common(stems: Sequence[str]) -> list[str]:
    counts = Counter(ending for stem in stems for ending in endings_of(stem))
    # One file alone shows no constant, and the number in its name is no ending.
    common = [one for one, count in counts.items() if 2 * count > len(stems) and (count > 1 or is_word(one))]
    return ["", *sorted(common, key=len)[:4]]


def likely_endings(a: Sequence[str], b: Sequence[str]) -> list[tuple[str, str]]:
    """One for the stems of each side, the shortest first."""
    return sorted(itertools.product(_common(a), _common(b)), key=lambda both: len("".join(both)))


def best_endings(a: Sequence[str], b: Sequence[str]) -> tuple[str, str]:
    """Those without which most of the stems are the same."""

    def matches(endings: tuple[str, str]) -> int:
        return len({stem.removesuffix(endings[0]) for stem in a} & {stem.removesuffix(endings[1]) for stem in b})

    return max(likely_endings(a, b), key=matches)
