"""Which files an id in a table or an annotation names."""

import posixpath
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator

from my_datasets.sources.entry import without_photo_suffix

_NO_PART_OF_A_NAME = re.compile(r"#\d+$|(?<=\d)\.0$")  # A caption's number, and a whole number as pandas writes it.


def loosely(path: str) -> str:
    """A path as a person on another system might type it."""
    return unicodedata.normalize("NFC", posixpath.normpath(path.replace("\\", "/"))).casefold()


def _tails(path: str) -> Iterator[str]:
    """The path, and then what is left of it as each folder is taken off."""
    while path:
        yield path
        path = path.partition("/")[2]


class Finder:
    """Finds paths by an id with or without its folders and its extension."""

    def __init__(self, paths: Iterable[str]) -> None:
        self._paths = list(map(loosely, paths))
        self._bare = list(map(without_photo_suffix, self._paths))
        self._by_path = defaultdict(list)
        self._by_tail = defaultdict(list)
        for index, path in enumerate(self._bare):
            self._by_path[path].append(index)
            for tail in _tails(path):
                self._by_tail[tail].append(index)
        self._known: dict[tuple[str, str], list[int]] = {}

    def named(self, written: object, folder: str = "") -> list[int]:
        """The numbers of the paths that fit best. `folder` is that of the file in which the id is written."""
        text = "" if written is None else str(written).strip()
        if (text, folder) not in self._known:
            near = loosely(folder) if folder else ""
            found = self._best(loosely(text), near) or self._best(loosely(_NO_PART_OF_A_NAME.sub("", text)), near)
            self._known[text, folder] = found
        return self._known[text, folder]

    def _candidates(self, bare: str, beside: str) -> list[int]:
        if beside in self._by_path:  # Where each of a thousand folders has a file of this name, the others cannot win.
            return self._by_path[beside]
        shorter = [index for tail in list(_tails(bare))[1:] for index in self._by_path.get(tail, ())]
        return [*self._by_tail.get(bare, ()), *shorter]

    def _best(self, wanted: str, folder: str) -> list[int]:
        bare = without_photo_suffix(wanted)
        beside = posixpath.normpath(posixpath.join(folder, bare))
        is_a_path = wanted != posixpath.basename(bare)
        candidates = self._candidates(bare, beside if folder and is_a_path else "")
        if len(candidates) < 2:
            return candidates

        def fit(index: int) -> tuple[bool, int, bool, bool]:
            path = self._bare[index]
            is_below = bool(folder) and path.startswith(folder + "/")
            shared_folders = min(path.count("/"), bare.count("/"))
            has_suffix = wanted != bare and self._paths[index].endswith(wanted[len(bare) :])
            return is_below, shared_folders, is_a_path and path == beside, has_suffix

        fits = list(map(fit, candidates))
        best = max(fits)
        return [index for index, own in zip(candidates, fits, strict=True) if own == best]
