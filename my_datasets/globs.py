"""This is the one dialect of globs, for disks, buckets and exclude lists.

It is the shell's. The libraries that translate it do not say what each wildcard stood for, which pairs are matched by.
"""

import functools
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from my_datasets.files import Listed, Location, Remote

WILDCARD = re.compile(r"((?<![^/])\*\*/|\*\*|\*|\?|\[!?\]?[^\]/]*(?<![\[!])\])")
_EXPRESSIONS = {"**/": "((?:.*/)?)", "**": "(.*)", "*": "([^/]*)", "?": "([^/])"}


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


class Glob(NamedTuple):
    """A glob starts from a folder that exists. Such a folder is no glob, even if it is called `trip [2020]`."""

    base: Location
    pattern: str

    @classmethod
    def of(cls, location: Location) -> "Glob":
        base = location.parent
        while WILDCARD.search(str(base)) and not base.is_dir():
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
