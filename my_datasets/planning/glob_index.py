"""An index finds the few globs of an exclude list that can match a path."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import Generic, TypeVar

from my_datasets.globs import WILDCARD, as_expression

T = TypeVar("T")

_ESCAPED = re.compile(r"\[([^\w]|[ab])\]")
_NGRAM_LENGTH = 5


def unescaped(pattern: str) -> str:
    return _ESCAPED.sub(r"\1", pattern)


def is_glob(pattern: str) -> bool:
    return re.search(r"[*?\[]", _ESCAPED.sub("", pattern)) is not None


class ListGlob:
    def __init__(self, pattern: str) -> None:
        self._pattern = pattern

    def matches(self, path: str) -> bool:
        return as_expression(self._pattern, star_crosses_folders=True).fullmatch(path) is not None

    def ngrams(self) -> set[str]:
        """Returns pieces of text that every match contains. A glob of wildcards alone has only the empty one."""
        literals = WILDCARD.split(self._pattern)[::2]
        return {ngram for literal in literals for ngram in _ngrams(literal, min(len(literal), _NGRAM_LENGTH))}


def _ngrams(text: str, length: int) -> set[str]:
    return {text[start : start + length] for start in range(len(text) - length + 1)}


class GlobIndex(Generic[T]):
    """Each glob is filed under its rarest n-gram, so that the time for a path does not grow with their number."""

    def __init__(self, patterns: Iterable[tuple[str, T]]) -> None:
        globs = [(ListGlob(pattern), value) for pattern, value in patterns]
        counts = Counter(ngram for glob, _ in globs for ngram in glob.ngrams())
        self._by_ngram: dict[str, list[tuple[ListGlob, T]]] = defaultdict(list)
        for glob, value in globs:
            rarest = min(glob.ngrams(), key=lambda ngram: (not ngram, counts[ngram], -len(ngram)))
            self._by_ngram[rarest].append((glob, value))
        self._lengths = set(map(len, self._by_ngram))

    def candidates(self, path: str) -> Iterator[tuple[ListGlob, T]]:
        for length in self._lengths:
            for ngram in _ngrams(path, length) & self._by_ngram.keys():
                yield from self._by_ngram[ngram]
