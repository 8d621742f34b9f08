"""An index finds the few globs of an exclude list that can match a path."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from typing import Generic, TypeVar

from my_datasets.globs import WILDCARD, as_expression

T = TypeVar("T")

_ESCAPED = re.compile(r"\[([^\w]|[ab])\]")
_NGRAM_LENGTH = 5


def unescaped(pattern: str) -> str:
    return _ESCAPED.sub(r"\1", pattern)


def is_glob(pattern: str) -> bool:
    return re.search(r"[*?\[]", _ESCAPED.sub("", pattern)) is not None


def matches_glob(pattern: str, path: str) -> bool:
    return as_expression(pattern, star_crosses_folders=True).fullmatch(path) is not None


def _required_ngrams(pattern: str) -> set[str]:
    """Returns pieces of text that every match contains. A glob of wildcards alone has only the empty one."""
    literals = WILDCARD.split(pattern)[::2]
    return {ngram for literal in literals for ngram in _ngrams(literal, min(len(literal), _NGRAM_LENGTH))}


def _ngrams(text: str, length: int) -> set[str]:
    return {text[start : start + length] for start in range(len(text) - length + 1)}


class GlobIndex(Generic[T]):
    """Each glob is filed under its rarest n-gram, so that the time for a path does not grow with their number."""

    def __init__(self, globs: Collection[tuple[str, T]]) -> None:
        counts = Counter(ngram for glob, _ in globs for ngram in _required_ngrams(glob))
        self._by_ngram: dict[str, list[tuple[str, T]]] = defaultdict(list)
        for glob, value in globs:
            rarest = min(_required_ngrams(glob), key=lambda ngram: (not ngram, counts[ngram], -len(ngram)))
            self._by_ngram[rarest].append((glob, value))
        self._lengths = set(map(len, self._by_ngram))

    def candidates(self, path: str) -> Iterator[tuple[str, T]]:
        for length in self._lengths:
            for ngram in _ngrams(path, length) & self._by_ngram.keys():
                yield from self._by_ngram[ngram]
