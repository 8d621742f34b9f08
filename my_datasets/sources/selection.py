"""What a source stands for: a place to open, and the patterns that pick pictures from it."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from my_datasets.files import as_path, is_url
from my_datasets.globs import CAPTURE, Glob, escaped, is_pattern
from my_datasets.photos.formats import VIDEO_SUFFIXES, has_photo_suffix
from my_datasets.spec import Merged, Roots, Source, short_names, source_name

_ARCHIVE_IN_A_PATH = re.compile(r"\.(zip|tar|tgz|tbz2?|txz|tar\.(gz|bz2|xz))(?=/.)", re.IGNORECASE)


class Selection(NamedTuple):
    location: Source  # A folder, a file, a plain glob, a URL or an array.
    folder: str = ""  # Within an archive, the one that the names are below.
    patterns: tuple[str, ...] = ()  # Below the root. Two are the two sides, and none take everything.

    @property
    def root(self) -> str:
        return "/".join(filter(None, [source_name(self.location), self.folder]))

    @property
    def has_captures(self) -> bool:
        return any(map(CAPTURE.search, self.patterns))


def _in_archive(archive: str, inside: str) -> Selection:
    names = inside.split("/")
    fixed = next((depth for depth, name in enumerate(names) if is_pattern(name)), len(names))
    return Selection(archive, "/".join(names[:fixed]), ("/".join(names[fixed:]),) if names[fixed:] else ())


def _is_of_pictures(source: str) -> bool:
    """Records may lie below `root` too, and then it says where their files are."""
    is_named_so = has_photo_suffix(source) or source.rpartition(".")[2].lower() in ("*", *VIDEO_SUFFIXES)
    return is_named_so or CAPTURE.search(source) is not None


def selection_of(source: Source, root: str | None = None) -> Selection:
    if not isinstance(source, str):
        return Selection(source)
    if root and source.startswith(f"{root}/") and _is_of_pictures(source):
        return selection_of(root)._replace(patterns=(source.removeprefix(f"{root}/"),))
    for suffix in _ARCHIVE_IN_A_PATH.finditer(source):
        archive, inside = source[: suffix.end()], source[suffix.end() + 1 :]
        if (CAPTURE.search(inside) or "*" in inside) if is_url(source) else as_path(archive).is_file():
            return _in_archive(archive, inside)
    if is_url(source) or not CAPTURE.search(source) or as_path(source).exists():
        return Selection(source)
    base, pattern = Glob.of(as_path(source))
    return Selection(str(base), patterns=(pattern,)) if CAPTURE.search(pattern) else Selection(source)


def _pattern_below(outer: Selection, own: Selection) -> str:
    between = own.root.removeprefix(outer.root).strip("/")
    return "/".join(filter(None, [escaped(between), own.patterns[0]]))


def selections(sources: Sequence[Source], root: str | None = None) -> list[Selection]:
    """Returns one for each source, or one for two sides whose patterns pick from the same files."""
    found = [selection_of(source, root) for source in sources]
    if isinstance(sources, Merged) or len(found) != 2 or not all(one.patterns for one in found):
        return found
    outer, inner = sorted(found, key=lambda one: len(one.root))
    is_same_place = outer.location == inner.location or not (inner.folder or as_path(inner.root).is_file())
    if is_same_place and f"{inner.root}/".startswith(f"{outer.root}/"):
        return [outer._replace(patterns=tuple(_pattern_below(outer, one) for one in found))]
    return found


def roots_of(sources: Sequence[Source], root: str | None = None) -> Roots:
    """Returns the folders that the examples' names are below, each with the letter of its side."""
    roots = [one.root for one in selections(sources, root)]
    if isinstance(sources, Merged):
        names = short_names(list(map(source_name, sources)))
        return [("", own.removesuffix(name).rstrip("/") or "/") for own, name in zip(roots, names, strict=True)]
    return list(zip("ab" if len(roots) == 2 else [""], roots, strict=False))
