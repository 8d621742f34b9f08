"""This is the one dialect of globs, for disks, buckets and exclude lists.

It is the shell's. A source's pattern may also have captures, such as {label}. The libraries that translate globs do not
say what each wildcard stood for, which pairs are matched by.
"""

import functools
import heapq
import itertools
import os
import re
import unicodedata
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from my_datasets.files import Listed, Location, Remote

WILDCARD = re.compile(r"((?<![^/])\*\*/|\*\*|\*|\?|\[!?\]?[^\]/]*(?<![\[!])\])")
CAPTURE = re.compile(r"\{([^\W\d]\w*)\}")
_WILDCARD_OR_CAPTURE = re.compile(rf"({WILDCARD.pattern[1:-1]}|\{{[^\W\d]\w*\}})")
_EXPRESSIONS = {"**/": "((?:.*/)?)", "**": "(.*)", "*": "([^/]*)", "?": "([^/])"}
_PATHS_LOOKED_AT = 5000


def _set_expression(wildcard: str) -> str:
    letters = wildcard[1:-1]
    negation = "^" if letters.startswith("!") else ""
    members = re.findall(r".-.|.", letters.removeprefix("!"), re.DOTALL)
    in_order = [member for member in members if member[0] <= member[-1]]
    escaped = ("-".join(map(re.escape, member[::2])) for member in in_order)
    return f"([{negation}{''.join(escaped)}])" if in_order else "(?!)"


@functools.lru_cache(maxsize=8192)
def as_expression(pattern: str, star_crosses_folders: bool = False) -> re.Pattern[str]:
    """Translates a glob into a regular expression that has a group for each wildcard."""
    expressions = _EXPRESSIONS | {"*": "(.*)"} if star_crosses_folders else _EXPRESSIONS
    parts = WILDCARD.split(pattern)
    parts[::2] = map(re.escape, parts[::2])
    parts[1::2] = [expressions.get(part) or _set_expression(part) for part in parts[1::2]]
    return re.compile("".join(parts), re.DOTALL)


def is_pattern(text: str) -> bool:
    return _WILDCARD_OR_CAPTURE.search(text) is not None


def escaped(text: str) -> str:
    """Returns the pattern that fits only this text."""
    return re.sub(r"[*?\[{]", r"[\g<0>]", text)


class Pattern:
    """A glob with captures. Each takes the shortest run of characters within one name."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.captures: list[str] = []
        parts = _WILDCARD_OR_CAPTURE.split(unicodedata.normalize("NFC", text))
        parts[::2] = map(re.escape, parts[::2])
        parts[1::2] = map(self._expression_of, parts[1::2])
        self._expression = re.compile("".join(parts), re.DOTALL)

    def _expression_of(self, wildcard: str) -> str:
        if not CAPTURE.fullmatch(wildcard):
            return _EXPRESSIONS.get(wildcard) or _set_expression(wildcard)
        name = wildcard[1:-1]
        if name in self.captures:
            return f"(?P={name})"
        self.captures.append(name)
        return f"(?P<{name}>[^/]+?)"

    def match(self, path: str) -> re.Match[str] | None:
        return self._expression.fullmatch(unicodedata.normalize("NFC", path))

    def nearest(self, paths: Iterable[str]) -> list[str]:
        """Returns the three paths of which the most names fit, counted from either end."""
        names = [Pattern(name.lower()) for name in self.text.split("/")]

        def nearness(path: str) -> tuple[int, int]:
            own = path.lower().split("/")
            both_ways = [*zip(names, own, strict=False), *zip(names[::-1], own[::-1], strict=False)]
            return sum(bool(pattern.match(name)) for pattern, name in both_ways), -abs(len(own) - len(names))

        return heapq.nlargest(3, sorted(itertools.islice(paths, _PATHS_LOOKED_AT)), key=nearness)


class Glob(NamedTuple):
    """A glob starts from a folder that exists. Such a folder is no glob, even if it is called `trip [2020]`."""

    base: Location
    pattern: str

    @classmethod
    def of(cls, location: Location) -> "Glob":
        base = location.parent
        while is_pattern(str(base)) and not base.is_dir():
            base = base.parent
        return cls(base, str(location).removeprefix(str(base)).lstrip("/"))

    def matches(self, path: str) -> bool:
        """Takes a path below the base. As in a shell, no wildcard matches a hidden name."""
        is_hidden = "/." in f"/{path}" and "/." not in f"/{self.pattern}"
        return not is_hidden and as_expression(self.pattern).fullmatch(path) is not None

    def stars_in(self, location: str) -> str:
        """Returns what the wildcards stand for in one of the matches."""
        found = as_expression(self.pattern).fullmatch(location.removeprefix(str(self.base)).lstrip("/"))
        return "/".join(found.groups()) if found else location

    def objects(self) -> list[Listed]:
        """Lists the matches in a bucket."""
        assert isinstance(self.base, Remote)
        return [one for one in self.base.walk() if self.matches(one.path)] if WILDCARD.search(self.pattern) else []

    def files(self) -> list[Location]:
        if isinstance(self.base, Remote):
            return [self.base / one.path for one in self.objects()]
        paths = (self.base / path for path in self._paths_below(self.base) if self.matches(path))
        return [*sorted(path for path in paths if path.is_file())]

    def _paths_below(self, base: Path) -> Iterator[str]:
        """Walks only the folders that the pattern can lead into."""
        *fixed_folders, _ = self.pattern.partition("**")[0].split("/")
        for folder, subfolders, names in os.walk(base, followlinks=True):
            parts = Path(folder).relative_to(base).parts
            if len(parts) < len(fixed_folders):
                subfolders[:] = filter(as_expression(fixed_folders[len(parts)]).fullmatch, subfolders)
            elif "**" not in self.pattern:
                subfolders.clear()
            yield from ("/".join([*parts, name]) for name in names)
