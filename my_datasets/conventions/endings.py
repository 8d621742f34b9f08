"""The names of partners may differ by an ending, such as `_mask`."""

import itertools
import random
import re
from collections import Counter
from collections.abc import Sequence
from typing import TypeVar

T = TypeVar("T")

# Where an ending may begin: at a separator, at a letter after a digit, or at a capital after a small letter.
_ENDING_START = re.compile(r"(?<=.)(?:[_\-. ]|(?<=\d)[^\W\d]|(?<=[a-z])[A-Z])")
_BEGINNING_END = re.compile(r"[^\W\d_](?:[_\-. ](?=.)|(?=\d))")
_STEMS_LOOKED_AT = 2000


def spread(things: Sequence[T], most: int) -> list[T]:
    """Picks up to `most`, the same each time. The steps are uneven, since partners take turns in a listing."""
    if len(things) <= most:
        return list(things)
    return [things[index] for index in sorted(random.Random(0).sample(range(len(things)), most))]


def endings_of(stem: str) -> list[str]:
    return [stem[match.start() :] for match in _ENDING_START.finditer(stem)]


def beginnings_of(stem: str) -> list[str]:
    """Returns its starts that end at a separator or before a number, as `mask_` and `img` do."""
    return [stem[: match.end()] for match in _BEGINNING_END.finditer(stem)]


def is_word(ending: str) -> bool:
    return not any(letter.isdigit() for letter in ending)


def common_endings(stems: Sequence[str]) -> list[str]:
    stems = spread(stems, _STEMS_LOOKED_AT)
    counts = Counter(ending for stem in stems for ending in endings_of(stem))
    # One file alone shows no constant, and the number in its name is no ending.
    common = [one for one, count in counts.items() if 2 * count > len(stems) and (count > 1 or is_word(one))]
    return ["", *sorted(common, key=len)[:4]]


def best_endings(a: Sequence[str], b: Sequence[str]) -> tuple[str, str]:
    """Returns the two endings without which most of the stems are the same. The shortest win a tie."""

    def matches(endings: tuple[str, str]) -> int:
        own = {stem.removesuffix(endings[0]).casefold() for stem in a}
        return len(own.intersection(stem.removesuffix(endings[1]).casefold() for stem in b))

    pairs = itertools.product(common_endings(a), common_endings(b))
    shortest_first = sorted(pairs, key=lambda both: len("".join(both)))
    return max(shortest_first, key=matches)
