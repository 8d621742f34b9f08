"""This is the one way from a name, as any file writes it, to the photo that it means.

A name is first read as a whole path. Failing that, it is matched by its stem and as many of its last folders as fit.
Letter case and the extension may differ, and decide only between photos that fit equally well.
"""

import functools
import posixpath
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from my_datasets.conventions.names import is_role_folder, names_a_target
from my_datasets.conventions.splits import SPLITS, Split, split_and_side, split_name
from my_datasets.files import with_parents
from my_datasets.photos.formats import has_video_suffix, without_photo_suffix

_Words = tuple[str, ...]

_NO_PART_OF_A_NAME = re.compile(r"#\d+$|(?<=\d)\.0$")  # A caption's number, and a whole number as pandas writes it.
_MANY_TIMES = 10
_ABSOLUTE = re.compile(r"/|[a-z][a-z0-9]*:/", re.IGNORECASE)


class Name(NamedTuple):
    text: str
    file: str = ""  # The location of the file in which it is written.
    split: Split | None = None  # Where that file speaks of one.


class Match(NamedTuple):
    photos: Sequence[int] = ()  # The numbers of those that fit best. Several mean that the name is ambiguous.
    rival: str = ""  # Another name of the same file that fits the photo just as well.
    has_stale_folders: bool = False


class _Path(NamedTuple):
    """A path is taken apart in lower case. Its last name is also kept as it was spelt."""

    folder: str
    stem: str
    spelt: str


class _Fit(NamedTuple):
    """Of two names that fit one photo, that with the greater of these wins."""

    is_whole_path: bool
    is_fresh: bool  # The photo has all of the name's folders.
    shared_folders: int
    agrees_on_split: bool
    has_same_extension: bool
    is_spelt_alike: bool


def _tidy(path: str) -> str:
    return unicodedata.normalize("NFC", posixpath.normpath(path.replace("\\", "/")))


def loosely(path: str) -> str:
    """Returns a path as a person on another system might type it."""
    return _tidy(path).casefold()


def _parse(path: str) -> _Path:
    folder, slash, name = _tidy(path).rpartition("/")
    return _Path((folder or slash).casefold(), without_photo_suffix(name).casefold(), name)


@functools.lru_cache(maxsize=4096)
def _words(folder: str) -> _Words:
    """Spells the folders of a path so that valid/, val2017/ and dev_images/ all hold the word `validation`."""
    words: list[str] = []
    for name in folder.split("/"):
        if sided := split_and_side(name):
            words += [sided[0], sided[1].lower()]
        elif found := split_name(name):
            words += [found.split, found.rest]
        else:
            words.append(name)
    return tuple(word for word in words if word not in ("", ".", ".."))


def _without(words: _Words, idle: Collection[str]) -> _Words:
    """Takes out each idle word once. In test/photos/test/ the second one still tells something."""
    return tuple(word for number, word in enumerate(words) if word not in idle or word in words[:number])


def _is_below(folder: str, parent: str) -> bool:
    return f"{folder}/".startswith(f"{parent}/")


def _extension(name: str) -> str:
    return name[len(without_photo_suffix(name)) :].casefold()


def _splits_of(folder: str) -> list[str]:
    return [word for word in _words(folder) if word in SPLITS]


class NameIndex:
    def __init__(self, locations: Iterable[str], roots: Sequence[str] = ("",), ending: str = "") -> None:
        """Takes the photos' whole locations, the folders or archives that they lie in, and an ending to pass over."""
        self._roots = [loosely(root) if root else "" for root in roots]
        self._paths = list(map(_parse, locations))
        if ending:
            self._paths = [path._replace(stem=path.stem.removesuffix(ending.casefold())) for path in self._paths]
        self._by_path: dict[tuple[str, str], list[int]] = defaultdict(list)
        self._by_stem: dict[str, list[int]] = defaultdict(list)
        for number, (folder, stem, _) in enumerate(self._paths):
            self._by_path[folder, stem].append(number)
            self._by_stem[stem].append(number)
        self._videos = {stem.rpartition(".")[0]: stem for stem in self._by_stem if has_video_suffix(stem)}

    def knows(self, text: str) -> bool:
        """Says whether any photo has the stem of this name."""
        return self._parse_name(text).stem in self._by_stem

    def at(self, path: str) -> list[int]:
        """Returns the photos that have this whole path, in any letter case."""
        folder, stem, name = _parse(path)
        photos = self._by_path.get((folder, stem), ())
        return [photo for photo in photos if self._paths[photo].spelt.casefold() == name.casefold()]

    def inside(self, folder: str) -> Sequence[int]:
        """Returns the photos at any depth below a folder."""
        return self._by_folder.get(loosely(folder), ())

    @functools.cached_property
    def _by_folder(self) -> dict[str, list[int]]:
        directly_in = defaultdict(list)
        for photo, path in enumerate(self._paths):
            directly_in[path.folder].append(photo)
        found: dict[str, list[int]] = defaultdict(list)
        for folder, photos in directly_in.items():
            for parent in with_parents(folder):
                found[parent] += photos
        return found

    def find(self, names: Sequence[Name], prefers_targets: bool = False) -> list[Match]:
        """Matches names together, since what the others of its file mean decides what one can mean.

        Where masks/ has the same names as images/, the photos are meant, unless the caller `prefers_targets`.
        """
        paths = {name: self._parse_name(name.text) for name in names}
        by_file = defaultdict(list)
        for name, path in paths.items():
            by_file[name.file, _ABSOLUTE.match(path.folder + "/" if path.folder else "") is not None].append(name)
        found: dict[Name, list[int]] = {}
        whole: set[Name] = set()
        for (file, _), own in by_file.items():
            candidates, own_whole = self._candidates({name: paths[name] for name in own}, _parse(file).folder)
            whole |= own_whole
            for name, photos in candidates.items():
                found[name] = self._narrowed(name, paths[name], photos, prefers_targets)
            found |= self._in_the_usual_folder({name: found[name] for name in candidates})
        matches = self._settled(found, paths, whole)
        return [matches.get(name, Match()) for name in names]

    def _in_the_usual_folder(self, found: Mapping[Name, list[int]]) -> dict[Name, list[int]]:
        """Settles a few ambiguous names of one file, where its many others all lie in one folder."""
        unclear = [name for name, photos in found.items() if len(photos) > 1]
        if not unclear or _MANY_TIMES * len(unclear) > len(found):
            return {}
        folders = {self._paths[photos[0]].folder for photos in found.values() if len(photos) == 1}
        there = {name: [one for one in found[name] if {self._paths[one].folder} == folders] for name in unclear}
        return {name: photos for name, photos in there.items() if photos}

    def _parse_name(self, text: str) -> _Path:
        path = _parse(text.strip())
        if path.stem in self._videos and path.stem not in self._by_stem and not _extension(path.spelt):
            return path._replace(stem=self._videos[path.stem])
        if path.stem not in self._by_stem:
            path = _parse(_NO_PART_OF_A_NAME.sub("", text.strip()))
        if path.stem not in self._by_stem and not path.folder and not _extension(path.spelt):
            return path._replace(stem=self._padded.get(path.stem, path.stem))
        return path

    @functools.cached_property
    def _padded(self) -> dict[str, str]:
        """A spreadsheet drops the zeros in front of a number. These are the stems that would then be alone."""
        stems = defaultdict(list)
        for stem in self._by_stem:
            if stem.isdecimal():
                stems[stem.lstrip("0") or "0"].append(stem)
        return {number: own[0] for number, own in stems.items() if len(own) == 1}

    def _candidates(self, paths: Mapping[Name, _Path], home: str) -> tuple[dict[Name, list[int]], set[Name]]:
        """Returns the photos that fit the names of one file in the folder `home`, and the names that are whole."""
        is_inside = any(_is_below(home, root) for root in self._roots)
        bases = [home, *self._roots] if is_inside else [*self._roots, home]
        joined = functools.cache(lambda base, folder: _parse(posixpath.join(base, folder, "name")).folder)
        found = {}
        for name, (folder, stem, _) in paths.items():
            photos = (self._by_path.get((joined(base, folder), stem)) for base in bases)
            if first := next(filter(None, photos), None):
                found[name] = first
        whole = set(found)
        rest = {name: path for name, path in paths.items() if name not in whole and path.stem in self._by_stem}
        if rest:
            found |= self._by_last_folders(rest, {path.folder for path in paths.values()}, is_anchored=bool(whole))
        if not is_inside or self._roots == [home]:
            return found, whole
        # A file among photos speaks for its own folder, unless it spells out another.
        at_home = {name: self._below(photos, home) for name, photos in found.items()}
        if any(at_home.values()):
            found = {name: at_home[name] or found[name] for name in found if at_home[name] or paths[name].folder}
        return found, whole

    def _below(self, photos: Iterable[int], folder: str) -> list[int]:
        return [photo for photo in photos if _is_below(self._paths[photo].folder, folder)]

    @functools.cached_property
    def _folder_counts(self) -> tuple[Counter[str], int]:
        """Says how many folders of photos hold each word, and how many there are."""
        folders = {path.folder for path in self._paths}
        return Counter(word for folder in folders for word in set(_words(folder))), len(folders)

    def _idle_words(self, folders: Collection[str]) -> set[str]:
        """Returns the words of the names' folders that tell nothing apart, as `labels` in labels/train/."""
        counts, total = self._folder_counts
        spelt = [set(_words(folder)) for folder in folders]
        roles = {word for words in spelt for word in words if is_role_folder(word)}
        return {word for word in set.intersection(*spelt) | roles if counts[word] in (0, total)}

    def _by_last_folders(
        self, paths: Mapping[Name, _Path], all_folders: Collection[str], is_anchored: bool
    ) -> dict[Name, list[int]]:
        idle = self._idle_words(all_folders)
        spelt = functools.cache(lambda folder: _without(_words(folder), idle))
        used = {word for folder in all_folders for word in spelt(folder)}
        used |= {word for root in self._roots for word in _words(root) if not is_role_folder(word)}
        telling = functools.cache(lambda folder: tuple(word for word in spelt(folder) if word in used))
        by_tail = defaultdict(list)
        for stem in {path.stem for path in paths.values()}:
            for photo in self._by_stem[stem]:
                words = telling(self._paths[photo].folder)
                for start in range(len(words) + 1):
                    by_tail[words[start:], stem].append(photo)
        # The stale folders in front of the names that match with folders of their own.
        anchors: set[_Words] = {()} if is_anchored else set()
        found = {}
        for name, (folder, stem, _) in paths.items():
            words = spelt(folder)
            start = next(start for start in range(len(words) + 1) if (words[start:], stem) in by_tail)
            found[name] = words[:start], by_tail[words[start:], stem]
            if start < len(words):
                anchors.add(words[:start])
        # Beside day/0.jpg, which matches with its folder, night/ is another folder and not a stale one.
        return {
            name: photos
            for name, (stale, photos) in found.items()
            if not any(stale[:length] in anchors for length in range(len(stale)))
        }

    def _narrowed(self, name: Name, path: _Path, photos: list[int], prefers_targets: bool) -> list[int]:
        if len(photos) < 2:
            return photos
        nearby = {*_words(path.folder), *_words(_parse(name.file).folder), name.split}
        scores: list[Callable[[_Path], int]] = [
            lambda photo: _agrees_on_split(name, path, photo),
            lambda photo: len(nearby.intersection(_words(photo.folder))),
            lambda photo: _extension(photo.spelt) == _extension(path.spelt),
            lambda photo: photo.spelt.startswith(path.spelt),
            lambda photo: any(map(names_a_target, photo.folder.split("/")[-2:])) == prefers_targets,
        ]
        for score in scores:
            own = [score(self._paths[photo]) for photo in photos]
            best = max(own)
            photos = [photo for photo, one in zip(photos, own, strict=True) if one == best]
        return photos

    def _fit(self, name: Name, path: _Path, photo: _Path, is_whole_path: bool) -> _Fit:
        words = set(_words(path.folder))
        shared = words.intersection(_words(photo.folder))
        return _Fit(
            is_whole_path=is_whole_path,
            is_fresh=is_whole_path or shared == words,
            shared_folders=0 if is_whole_path else len(shared),
            agrees_on_split=_agrees_on_split(name, path, photo),
            has_same_extension=_extension(photo.spelt) == _extension(path.spelt),
            is_spelt_alike=photo.spelt.startswith(path.spelt),
        )

    def _settled(
        self, found: Mapping[Name, list[int]], paths: Mapping[Name, _Path], whole: Collection[Name]
    ) -> dict[Name, Match]:
        """Lets no two different names of one file land on one photo."""
        matches = {}
        claims = defaultdict(list)
        for name, photos in found.items():
            words = set(_words(paths[name].folder))
            is_stale = name not in whole and not words.issubset(_words(self._paths[photos[0]].folder))
            matches[name] = Match(photos, has_stale_folders=is_stale)
            if len(photos) == 1:
                claims[photos[0]].append(name)
        for photo, names in claims.items():
            if len(names) > 1:
                fits = {name: self._fit(name, paths[name], self._paths[photo], name in whole) for name in names}
                matches |= _after_contest(fits, paths, matches)
        return matches


def _agrees_on_split(name: Name, path: _Path, photo: _Path) -> bool:
    own = [name.split] if name.split else _splits_of(path.folder)[-1:]
    return not own or _splits_of(photo.folder)[-1:] in ([], own)


def _after_contest(
    fits: Mapping[Name, _Fit], paths: Mapping[Name, _Path], matches: Mapping[Name, Match]
) -> dict[Name, Match]:
    """Returns the matches that change. Between files, only a stale folder or another split makes a name lose."""
    changed: dict[Name, Match] = {}
    best_of_all = max((fit.is_fresh, fit.agrees_on_split) for fit in fits.values())
    by_file = defaultdict(list)
    for name in fits:
        by_file[name.file].append(name)
    for names in by_file.values():
        best = max(fits[name] for name in names)
        has_a_chance = (best.is_fresh, best.agrees_on_split) == best_of_all
        winners = [name for name in names if has_a_chance and fits[name] == best]
        changed |= {name: Match() for name in names if name not in winners}
        different = {paths[name]: name for name in winners}
        if len(different) > 1 and not best.is_whole_path:
            for name in winners:
                rival = next(other for path, other in different.items() if path != paths[name])
                changed[name] = matches[name]._replace(rival=rival.text)
    return changed
