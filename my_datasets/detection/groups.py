"""Groups of a source's pictures that may each play one part, and whose names match one another's."""

import contextlib
import functools
import itertools
import os
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from my_datasets.conventions.endings import beginnings_of, common_endings, endings_of, spread
from my_datasets.conventions.names import form_of, names_a_target
from my_datasets.conventions.splits import SPLIT_WORD, is_split_folder, split_name
from my_datasets.globs import escaped
from my_datasets.labels.sidecars import stem_of
from my_datasets.photos.limits import BadPhoto
from my_datasets.photos.samples import Look, first_look, look_of
from my_datasets.planning.folders import FolderLayout
from my_datasets.sources.file import File

VARIES = "\0"  # In a stem, it stands for a word that only repeats a folder.
PICTURES_LOOKED_AT = 6
_NAMES_LOOKED_AT = 200
_MOST_GROUPS = 8
_MOST_FORMS = 3
_LAST_WORD = re.compile(r"[_\-. ][^_\-. ]+$")
_WORD_IN_FRONT = re.compile(r"[_\-. ]?([^\W\d_]|\d+[^\W\d_]{2}|\d+x\d)")
_NEARLY_ALL = 0.95
_SEPARATORS = "_-. "


@functools.lru_cache(maxsize=4096)
def _repeated_in_names(folder: str) -> re.Pattern[str]:
    words = [re.escape(name) for name in folder.split("/") if len(name) > 2]
    return re.compile(rf"(?<![^\W_])({'|'.join([*words, SPLIT_WORD.pattern])})(?![^\W_])")


def _own_stem(file: File) -> str:
    return _repeated_in_names(file.folder).sub(VARIES, stem_of(file.path))


@functools.lru_cache(maxsize=128)
def _look(name: str, files: tuple[File, ...]) -> Look:
    """One photo is enough to tell that they are no masks. The same few come again in several divisions."""
    contents = []
    for file in files:
        with contextlib.suppress(BadPhoto):
            contents.append(file.read())
            if len(contents) == 1 and first_look(name, contents[0]) is Look.PHOTO:
                return Look.PHOTO
    return look_of(name, contents)


def as_glob(part_of_a_stem: str) -> str:
    return escaped(part_of_a_stem).replace(VARIES, "*")


@dataclass(eq=False)
class PictureGroup:
    """The pictures of one source that share a folder's name, a part of their own names, or both."""

    files: list[File]
    folder: str = ""  # Without any word of a split.
    mark: str = ""  # What their names have, and the others in that folder lack.
    glob: str = "*"  # Of their stems.

    @property
    def name(self) -> str:
        return self.mark.strip(_SEPARATORS + VARIES) or self.folder

    @property
    def shown(self) -> str:
        folder = f"{self.folder}/" if self.folder else ""
        return f"{folder}{self.glob}.*" if self.glob != "*" else folder or f"*.{self.files[0].suffix}"

    @property
    def is_named_as_target(self) -> bool:
        return names_a_target(self.folder) or names_a_target(self.mark)

    @functools.cached_property
    def sample(self) -> list[File]:
        return spread(self.files, _NAMES_LOOKED_AT)

    @property
    def is_merely_numbered(self) -> bool:
        """Says whether its names only count, as those of any two folders may do alike."""
        forms = {form_of(stem_of(file.path)) for file in self.sample}
        return len(forms) <= _MOST_FORMS and all("#" in form for form in forms)

    @functools.cached_property
    def look(self) -> Look:
        return _look(f"{self.folder} {self.mark}", tuple(spread(self.files, PICTURES_LOOKED_AT)))

    @functools.cached_property
    def endings(self) -> list[str]:
        return common_endings([stem_of(file.path) for file in self.sample])

    @functools.cached_property
    def affixes(self) -> tuple[str, str] | None:
        """Returns how all of its stems begin and end, or None where nothing else is in them."""
        stems = [_own_stem(file) for file in self.sample]
        if len(set(stems)) == 1:
            return None
        beginning = re.sub(r"\d+$", "", os.path.commonprefix(stems))
        ending = os.path.commonprefix([stem.removeprefix(beginning)[::-1] for stem in stems])[::-1]
        return beginning, re.sub(r"^\d+", "", ending)

    def id_of(self, file: File) -> str:
        """Returns the part of a picture's path that varies."""
        if self.affixes is None:
            return "/".join(name for name in parts_played(file.folder) if name != self.folder)
        return _own_stem(file).removeprefix(self.affixes[0]).removesuffix(self.affixes[1]).casefold()

    def stem_without(self, ending: str) -> Callable[[File], str]:
        return lambda file: stem_of(file.path).removesuffix(ending).casefold()

    @functools.cached_property
    def _indexes(self) -> dict[str | None, dict[str, list[File]]]:
        return {}

    def index(self, ending: str | None) -> dict[str, list[File]]:
        """Returns its pictures by their stems without an ending, or with None by their ids."""
        if ending not in self._indexes:
            key_of = self.id_of if ending is None else self.stem_without(ending)
            index = self._indexes[ending] = defaultdict(list)
            for file in self.files:
                index[key_of(file)].append(file)
        return self._indexes[ending]


@dataclass(frozen=True)
class Namesakes:
    pairs: list[tuple[File, File]]  # A few of them.
    by_name: bool  # Their stems match but for an ending. Otherwise only the parts that vary do.


def _nearest(files: Sequence[File], other: File) -> File:
    folders = set(other.folder.split("/"))
    return max(files, key=lambda file: len(folders.intersection(file.folder.split("/"))))


def namesakes(a: PictureGroup, b: PictureGroup) -> Namesakes | None:
    """Matches two groups, if most pictures of the smaller one have a namesake in the other."""
    if len(a.files) < len(b.files):
        found = namesakes(b, a)
        return found and replace(found, pairs=[(first, second) for second, first in found.pairs])
    ways = [(own, b.stem_without(other)) for own in a.endings for other in b.endings]
    best: list[tuple[list[File], File]] = []
    by_name = True
    for ending, key_of in [*ways, (None, b.id_of)]:
        if len(best) < _NEARLY_ALL * len(b.sample):
            index = a.index(ending)
            matched = [(index[key], file) for file in b.sample if (key := key_of(file)) and key in index]
            if len(matched) > len(best):
                best, by_name = matched, ending is not None
    if 2 * len(best) <= len(b.sample):
        return None
    return Namesakes([(_nearest(alike, file), file) for alike, file in spread(best, PICTURES_LOOKED_AT)], by_name)


@functools.lru_cache(maxsize=4096)
def parts_played(folder: str) -> list[str]:
    """Returns the names in a folder's path without their splits: train_masks/ and testannot/ give their rest."""
    parts = []
    for name in filter(None, folder.split("/")):
        found = split_name(name)
        if found and not found.is_weak:
            parts.append(found.rest)
        elif (word := SPLIT_WORD.match(name)) and len(name) > word.end() + 2:
            parts.append(name[word.end() :])
        else:
            parts.append(name)
    return [part for part in parts if part and not is_split_folder(part)]


def _divided(
    group: PictureGroup, marks: Iterable[str], mark_of: Callable[[File], str], glob: str
) -> list[PictureGroup]:
    """Divides a group by the marks that a fair share of its pictures have."""
    common = {mark for mark, count in Counter(marks).items() if _MOST_GROUPS * count >= len(group.sample)}
    if len({mark if (mark := mark_of(file)) in common else "" for file in group.sample}) < 2:
        return [group]
    files = defaultdict(list)
    for file in group.files:
        files[mark if (mark := mark_of(file)) in common else ""].append(file)
    return [
        PictureGroup(own, group.folder, mark, glob.format(as_glob(mark)) if mark else "*")
        for mark, own in files.items()
    ]


def _by_affix(group: PictureGroup, affixes_of: Callable[[str], list[str]], glob: str) -> list[PictureGroup]:
    counts = Counter(affix for file in group.sample for affix in affixes_of(stem_of(file.path)))
    least = min(len(group.sample) // 2, max(2, len(group.sample) / _MOST_GROUPS))
    common = [one for one, count in counts.items() if count >= least and _WORD_IN_FRONT.match(one)]
    if not common:
        return [group]
    common.sort(key=len, reverse=True)
    has = str.endswith if glob.startswith("*") else str.startswith

    def mark_of(file: File) -> str:
        stem = stem_of(file.path)
        return next((affix for affix in common if has(stem, affix)), "")

    return _divided(group, map(mark_of, group.sample), mark_of, glob)


def _by_ending(group: PictureGroup) -> list[PictureGroup]:
    return _by_affix(group, endings_of, "*{}")


def _by_last_word(group: PictureGroup) -> list[PictureGroup]:
    return _by_affix(group, _LAST_WORD.findall, "*{}")


def _by_ending_and_look(group: PictureGroup) -> list[PictureGroup]:
    parts = _by_last_word(group)
    return parts if len(parts) > 1 and len({part.look is Look.PHOTO for part in parts}) > 1 else [group]


def _by_beginning(group: PictureGroup) -> list[PictureGroup]:
    return _by_affix(group, beginnings_of, "{}*")


def _by_stem(group: PictureGroup) -> list[PictureGroup]:
    """A folder for each case holds the same few names."""
    stems = [_own_stem(file) for file in group.sample]
    return _divided(group, stems, _own_stem, "{}") if 2 * len(set(stems)) <= len(stems) else [group]


def _by_extension(group: PictureGroup) -> list[PictureGroup]:
    return _divided(group, (file.suffix for file in group.sample), lambda file: file.suffix, "*")


def by_folders(files: Sequence[File]) -> Iterator[list[PictureGroup]]:
    """Yields the pictures divided by the names of their folders, for each level that divides them."""
    in_folder = defaultdict(list)
    for file in files:
        in_folder[file.folder].append(file)
    # Such names as eval/ are splits only by what lies beside them.
    splits = {path[-1] for path, parts in FolderLayout(in_folder).renamed.items() if len(parts) == 1}
    paths = {
        folder: parts_played("/".join(one for one in folder.split("/") if one not in splits)) for folder in in_folder
    }
    for depth in range(max(map(len, paths.values()), default=0)):
        by_name: dict[str, list[File]] = defaultdict(list)
        for folder, own in in_folder.items():
            by_name["".join(paths[folder][depth : depth + 1])] += own
        if len(by_name) > 1:
            yield [PictureGroup(own, name) for name, own in sorted(by_name.items())]


def largest(groups: Iterable[PictureGroup]) -> list[PictureGroup]:
    return sorted(groups, key=lambda group: (not group.is_named_as_target, -len(group.files)))[:_MOST_GROUPS]


def _family(groups: Sequence[PictureGroup]) -> list[PictureGroup]:
    """Returns the group that has namesakes in most others, with those."""
    linked = [{a, b} for a, b in itertools.combinations(groups, 2) if namesakes(a, b)]
    families = ([one for one in groups if one is hub or {hub, one} in linked] for hub in groups)
    family = max(families, key=len)
    return sorted(family, key=lambda group: (group.name, group.shown))


def divisions(files: Sequence[File]) -> Iterator[list[PictureGroup]]:
    """Yields each way to divide the pictures: by a level of their folders, and then by a part of their names."""
    for division in [*by_folders(files), [PictureGroup(list(files))]]:
        folders = largest(division)
        for divide in (_by_ending_and_look, _by_last_word, _by_ending, _by_stem, _by_beginning, _by_extension):
            groups = [part for group in folders for part in divide(group)]
            is_new = divide is _by_ending_and_look or len(groups) > len(folders)
            if is_new and len(groups) > 1:
                yield largest(groups)


def families(files: Sequence[File]) -> Iterator[list[PictureGroup]]:
    """Yields each set of groups whose pictures have the same names, after the parts that do not vary."""
    return (family for family in map(_family, divisions(files)) if len(family) > 1)
