"""The globs of an exclude list, and an index that finds the few that can match a path."""

import fnmatch
import functools
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import Generic, TypeVar

T = TypeVar("T")

_ESCAPED = re.compile(r"\[([^\w]|[ab])\]")
_WILDCARD = re.compile(r"\*+/?|\?|\[!?\]?[^\]]*\]")
_ANY_FOLDERS = re.compile(r"(?<![^/])(?:\*\*/)+")
_NGRAM_LENGTH = 5


def unescaped(pattern: str) -> str:
    return _ESCAPED.sub(r"\1", pattern)


def is_glob(pattern: str) -> bool:
    return re.search(r"[*?\[]", _ESCAPED.sub("", pattern)) is not None


class Glob:
    """`*` matches across folders, and `**/` stands for any number of whole folders."""

    def __init__(self, pattern: str) -> None:
        self._pattern = pattern

    @functools.cached_property
    def _expressions(self) -> list[re.Pattern[str]]:
        # fnmatch does not know `**/`, so each is spelt out both ways: no folder, or some.
        first, *rest = _ANY_FOLDERS.split(self._pattern)
        spellings = [first]
        for part in rest:
            spellings = [start + folders + part for start in spellings for folders in ("", "*/")]
        return [re.compile(fnmatch.translate(spelling)) for spelling in spellings]

    def matches(self, path: str) -> bool:
        return any(expression.match(path) for expression in self._expressions)

    def ngrams(self) -> set[str]:
        """Pieces of text that every match contains. A glob of wildcards alone has only the empty one."""
        literals = _WILDCARD.split(self._pattern)
        return {ngram for literal in literals for ngram in _ngrams(literal, min(len(literal), _NGRAM_LENGTH))}


def _ngrams(text: str, length: int) -> set[str]:
    return {text[start : start + length] for start in range(len(text) - length + 1)}


class GlobIndex(Generic[T]):
    """Each glob is filed under its rarest n-gram, so that the time for a path does not grow with their number."""

    def __init__(self, patterns: Iterable[tuple[str, T]]) -> None:
        globs = [(Glob(pattern), value) for pattern, value in patterns]
        counts = Counter(ngram for glob, _ in globs for ngram in glob.ngrams())
        self._by_ngram: dict[str, list[tuple[Glob, T]]] = defaultdict(list)
        for glob, value in globs:
            rarest = min(glob.ngrams(), key=lambda ngram: (not ngram, counts[ngram], -len(ngram)))
            self._by_ngram[rarest].append((glob, value))
        self._lengths = set(map(len, self._by_ngram))

    def candidates(self, path: str) -> Iterator[tuple[Glob, T]]:
        for length in self._lengths:
            for ngram in _ngrams(path, length) & self._by_ngram.keys():
                yield from self._by_ngram[ngram]
