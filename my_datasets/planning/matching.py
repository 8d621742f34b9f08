"""Which picture each mention in the annotations is about."""

import functools
import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

from my_datasets.conventions.names import names_a_target, split_hinted
from my_datasets.errors import DataError, first_few
from my_datasets.planning import layouts
from my_datasets.sources.annotations.annotations import Annotations, Mention
from my_datasets.sources.entry import Entry, has_photo_suffix, without_photo_suffix
from my_datasets.sources.finder import Finder, loosely

_ROOT_FOLDERS = 2  # Of a source's own path, as in images/train.
_Address = tuple[frozenset[str], str]


class Matches(NamedTuple):
    mentions: dict[int, Mention]  # By the number of their picture.
    orphans: list[Mention]
    repeated: list[str]  # Pictures that two files annotate alike.


def _stem(path: str) -> str:
    return without_photo_suffix(loosely(posixpath.basename(path)))


@functools.lru_cache(maxsize=4096)
def _folder_words(folder: str) -> frozenset[str]:
    """valid/ and val2017/ both count as validation/ too."""
    names = [name for name in folder.split("/") if name]
    return frozenset([*map(loosely, names), *filter(None, map(split_hinted, names))])


def _own_part(root: str, other: str) -> str:
    """The last folders of a path, as far as another does not share them."""
    parts = root.split("/")
    shared = len(os.path.commonprefix([parts, other.split("/")]))
    return "/".join(parts[shared:][-_ROOT_FOLDERS:])


class Matcher:
    def __init__(self, pictures: Sequence[Entry], source: str, annotations: Annotations) -> None:
        self._pictures, self._source, self._annotations = pictures, source, annotations
        root = annotations.mentions[0].file.root if annotations.mentions else source
        self._picture_root = _own_part(source, root)
        self._file_root = _own_part(root, source)
        self._hints: dict[str, str | None] = {}

    @functools.cached_property
    def _finder(self) -> Finder:
        return Finder(entry.path for entry in self._pictures)

    def _hint(self, path: str) -> str | None:
        if path not in self._hints:
            self._hints[path] = split_hinted(path)
        return self._hints[path]

    def _picture_folder(self, number: int) -> str:
        return f"{self._picture_root}/{layouts.folder_of(self._pictures[number])}"

    def hinted_stage(self, mention: Mention) -> str | None:
        """By the name of its file, or by that file's folders."""
        path = mention.file.path
        if self._annotations.is_named_as_pictures:
            path = posixpath.dirname(path)
        return mention.stage or self._hint(f"{self._file_root}/{path}")

    def _agrees(self, mention: Mention, number: int) -> bool:
        stages = {self.hinted_stage(mention), self._hint(self._picture_folder(number))}
        return len(stages - {None}) < 2

    def _narrowed(self, mention: Mention, numbers: list[int]) -> list[int]:
        """Among pictures of one name. VOC's own sets have masks of the same names as the photos."""
        suffix = posixpath.splitext(mention.name)[1].lower()
        tests: list[Callable[[int], bool]] = [
            lambda number: self._agrees(mention, number),
            lambda number: self._pictures[number].path.lower().endswith(suffix),
            lambda number: not names_a_target(layouts.folder_of(self._pictures[number])),
            lambda number: self._hint(self._picture_folder(number)) == self.hinted_stage(mention),
        ]
        for test in tests:
            if len(numbers) > 1:
                numbers = list(filter(test, numbers)) or numbers
        if len(numbers) > 1:
            paths = first_few(self._pictures[number].path for number in numbers)
            raise DataError(
                f"{mention.file.location} annotates '{mention.name or _stem(mention.file.path)}', which fits {paths}. "
                "Build from the one folder that it is about, or rename the other pictures."
            )
        return numbers

    def _by_own_names(self, mentions: Sequence[Mention]) -> list[list[int]]:
        """Folder names that both the pictures and the files use tell namesakes apart."""
        of_pictures = [_folder_words(self._picture_folder(number)) for number in range(len(self._pictures))]
        of_files = [_folder_words(f"{self._file_root}/{posixpath.dirname(one.file.path)}") for one in mentions]
        shared = frozenset().union(*set(of_pictures)) & frozenset().union(*set(of_files))
        by_address: dict[_Address, list[int]] = defaultdict(list)
        for number, (entry, words) in enumerate(zip(self._pictures, of_pictures, strict=True)):
            by_address[words & shared, _stem(entry.path)].append(number)
        found = []
        for mention, words in zip(mentions, of_files, strict=True):
            found.append(by_address.get((words & shared, _stem(posixpath.splitext(mention.file.path)[0])), []))
        return found

    def _by_written_names(self, mentions: Sequence[Mention], keeps_folders: bool = True) -> list[list[int]]:
        found = []
        for mention in mentions:
            folder = posixpath.dirname(mention.file.location).removeprefix(self._source).lstrip("/")
            name = mention.name if keeps_folders else re.split(r"[\\/]", mention.name)[-1]
            found.append(self._finder.named(name, folder) if name else [])
        return found

    def _by_identity(self, mentions: Sequence[Mention]) -> list[list[int]]:
        numbers = {id(entry): number for number, entry in enumerate(self._pictures)}
        return [[numbers[id(one.picture)]] if id(one.picture) in numbers else [] for one in mentions]

    def _settle(self, number: int, mention: Mention, matches: Matches) -> None:
        """Between two mentions of one picture."""
        other = matches.mentions[number]
        if other.file is mention.file and other.stage == mention.stage:
            other.drawing.objects = [*other.drawing.objects, *mention.drawing.objects]
            other.problem = other.problem or mention.problem
            return

        def rank(one: Mention) -> tuple[bool, bool]:
            return self._agrees(one, number), self.hinted_stage(one) is not None

        def boxes(one: Mention) -> list[list[float]]:
            return sorted(list(drawn.box) for drawn in one.drawing.objects)

        best, second = sorted(
            [other, mention], key=lambda one: (rank(one), self.hinted_stage(one) == "train"), reverse=True
        )
        matches.mentions[number] = best
        if boxes(best) == boxes(second):
            matches.repeated.append(self._pictures[number].path)
        elif rank(best)[0] and not rank(second)[0]:
            matches.orphans.append(second)
        else:
            raise DataError(
                f"{best.file.location} and {second.file.location} give {self._pictures[number].path} different "
                "objects. Give the one file or folder that counts as --annotations."
            )

    def match(self) -> Matches:
        """In rounds, the surest first. A later round takes only pictures that no earlier one has taken."""
        rounds: list[Callable[[Sequence[Mention]], list[list[int]]]] = [self._by_identity]
        if self._annotations.is_named_as_pictures:
            rounds.append(self._by_own_names)
        rounds += [self._by_written_names, functools.partial(self._by_written_names, keeps_folders=False)]

        matches = Matches({}, [], [])
        waiting = self._annotations.mentions
        for find in rounds:
            taken = set(matches.mentions)
            left = []
            for mention, numbers in zip(waiting, find(waiting) if waiting else (), strict=True):
                free = [number for number in numbers if number not in taken] if taken else numbers
                if len(free) > 1:
                    free = self._narrowed(mention, free)
                if not free:
                    left.append(mention)
                elif free[0] in matches.mentions:
                    self._settle(free[0], mention, matches)
                else:
                    matches.mentions[free[0]] = mention
            waiting = left
        matches.orphans.extend(waiting)
        return matches


def _is_within(folder: Sequence[str], listed: Sequence[str]) -> int:
    """How many of a listed path's last folders a picture's own path has. It may be that of another machine."""
    text = f"/{'/'.join(folder)}/"
    for start in range(len(listed)):
        tail = listed[start:]
        is_telling = start == 0 or len(tail) > 1 or split_hinted(tail[0])
        if is_telling and f"/{'/'.join(tail)}/" in text:
            return len(tail)
    return 0


def listed_stages(pictures: Sequence[Entry], source: str, splits: Sequence[tuple[str, str]]) -> dict[int, str]:
    """The split of each picture that lies in one of the listed folders, or is listed itself. The first listing wins."""
    folders = []
    stages: dict[int, str] = {}
    finder = Finder(entry.path for entry in pictures) if any(has_photo_suffix(path) for path, _ in splits) else None
    for path, stage in splits:
        if finder and has_photo_suffix(path):
            for number in finder.named(path) or finder.named(re.split(r"[\\/]", path)[-1])[:1]:
                stages.setdefault(number, stage)
        elif parts := [part for part in loosely(path).split("/") if part not in ("", ".", "..")]:
            folders.append((parts, stage))

    @functools.cache
    def stage_of(folder: str) -> str | None:
        own = [*loosely(source).split("/")[-_ROOT_FOLDERS:], *loosely(folder).split("/")]
        length, stage = max(((_is_within(own, parts), stage) for parts, stage in folders), key=lambda pair: pair[0])
        return stage if length else None

    for number, entry in enumerate(pictures if folders else ()):
        if stage_found := stage_of(layouts.folder_of(entry)):
            stages.setdefault(number, stage_found)
    return stages
