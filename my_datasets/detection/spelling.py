"""Writes the pattern that picks a group of pictures from its source."""

import re
from collections.abc import Collection, Iterator

from my_datasets.conventions.splits import SPLIT_WORD, split_name
from my_datasets.detection.groups import PictureGroup, as_glob
from my_datasets.globs import escaped


def _around_a_split(names: Collection[str]) -> tuple[str, str] | None:
    """Returns what stands before and after the split's word, where names differ only in that."""
    rests = {tuple(SPLIT_WORD.split(name, 1)) for name in names}
    rest = rests.pop() if len(rests) == 1 else ()
    if len(rest) == 2:
        return escaped(rest[0]), escaped(rest[1])
    return ("", "") if all(map(split_name, names)) else None


def _folders(group: PictureGroup, with_captures: bool) -> Iterator[str]:
    paths = {tuple(filter(None, file.folder.split("/"))) for file in group.files}
    if len(set(map(len, paths))) > 1:
        is_spelt_out = all(group.folder in path for path in paths)
        yield from ["**", escaped(group.folder) if is_spelt_out else f"*{group.folder}*", "**"][
            : 3 if group.folder else 1
        ]
        return
    captures = ["id", *(f"id{number}" for number in range(2, 100))][group.affixes is not None :]
    for names in map(set, zip(*paths, strict=True)):
        if len(names) == 1:
            yield escaped(names.pop())
        elif around := _around_a_split(names):
            yield ("{split}" if with_captures else "*").join(around)
        else:
            yield f"{{{captures.pop(0)}}}" if with_captures else "*"


def pattern_of(group: PictureGroup, with_captures: bool = False) -> str:
    """With captures, {id} stands for the part of the paths that varies."""
    stem = group.glob
    if with_captures and group.affixes:
        stem = "{id}".join(map(as_glob, group.affixes))
    return pattern_around(stem, group, with_captures)


def pattern_around(stem: str, group: PictureGroup, with_captures: bool = False) -> str:
    """Puts a group's folders before a pattern of its stems, and its extension after it."""
    extensions = {file.path.rpartition(".")[2] for file in group.files}
    extension = extensions.pop() if len(extensions) == 1 else "*"
    return "/".join([*_folders(group, with_captures), re.sub(r"\*+(?!\])", "*", stem) + f".{extension}"])
