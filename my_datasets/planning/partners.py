"""One source may hold both sides of its pairs: in two folders, or under two endings such as 1.jpg and 1_mask.png."""

import contextlib
import functools
import itertools
import posixpath
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from my_datasets.conventions.endings import best_endings, endings_of, is_word, spread
from my_datasets.conventions.names import names_a_target, side_hinted
from my_datasets.conventions.splits import split_name
from my_datasets.example.fields import Content
from my_datasets.labels.name_index import Name, NameIndex
from my_datasets.labels.sidecars import stem_of
from my_datasets.photos import decode
from my_datasets.photos.limits import BadPhoto
from my_datasets.photos.samples import looks_painted
from my_datasets.planning.layouts import Place
from my_datasets.sources.file import File

_NAMES_LOOKED_AT = 200
_PAIRS_LOOKED_AT = 4
_MOST_GROUPS = 6
_LEAST_FACTOR = 1.9


@dataclass(eq=False)
class PictureGroup:
    """These are the pictures of one source that may play one part: those of a folder, of an ending, or of both."""

    folder: str
    ending: str
    files: list[File]

    @property
    def name(self) -> str:
        return self.ending.strip("_-. ") or self.folder

    @property
    def shown(self) -> str:
        folder = f"{self.folder}/" if self.folder else ""
        return f"{folder}*{self.ending}.*" if self.ending else folder or "the other photos"

    @functools.cached_property
    def stems(self) -> list[str]:
        return [stem_of(file.path).removesuffix(self.ending) for file in self.files]

    def as_glob(self, root: str) -> str:
        """Returns a source that holds these pictures."""
        folders = {file.folder for file in self.files}
        common = posixpath.commonpath(folders)
        if self.folder and not self.ending and self.folder in common.split("/"):
            return posixpath.join(root, common)
        parts = zip(*(folder.split("/") for folder in folders), strict=False)
        pattern = [names[0] if len(set(names)) == 1 else "*" for names in parts]
        return posixpath.join(root, *pattern, f"*{self.ending}.{self.files[0].suffix}")


def _by_ending(folder: str, files: list[File]) -> list[PictureGroup]:
    """Divides the files by the endings that a fair share of them have."""
    looked_at = [stem_of(file.path) for file in spread(files, _NAMES_LOOKED_AT)]
    counts = Counter(ending for stem in looked_at for ending in endings_of(stem) if is_word(ending))
    common = sorted((one for one, count in counts.items() if _MOST_GROUPS * count >= len(looked_at)), key=len)
    grouped = defaultdict(list)
    for file in files if common else ():
        stem = stem_of(file.path)
        grouped[next((one for one in reversed(common) if stem.endswith(one)), "")].append(file)
    if len(grouped) < 2:
        return [PictureGroup(folder, "", files)]
    return [PictureGroup(folder, ending, own) for ending, own in grouped.items()]


def _part_played(folder_name: str) -> str:
    """Takes the split off a name such as train_masks."""
    found = split_name(folder_name)
    return found.rest if found and not found.is_weak else folder_name


def _divisions(places: Mapping[str, Place]) -> Iterator[dict[str, str]]:
    """Yields each way to name the group of every folder: by its name at one depth, as a target or not, and alike."""
    parts = {folder: list(map(_part_played, place.rest)) for folder, place in places.items()}
    targets = {folder: next(filter(names_a_target, names), "") for folder, names in parts.items()}
    by_depth = [
        {folder: "".join(names[depth : depth + 1]) for folder, names in parts.items()}
        for depth in range(max(map(len, parts.values())))
    ]
    for names in by_depth:
        is_below_a_target = any(targets[folder] not in ("", name) for folder, name in names.items())
        photo_folders = {name for folder, name in names.items() if not targets[folder]}
        if (
            len(set(names.values())) > 1
            and not is_below_a_target
            and (len(photo_folders) < 3 or not any(targets.values()))
        ):
            yield names
    if any(targets.values()) and not all(targets.values()):
        yield targets
    yield dict.fromkeys(parts, "")


def namesakes(a: PictureGroup, b: PictureGroup) -> list[tuple[File, File]]:
    """Returns a few pairs, and none unless most pictures of the smaller group have a namesake in the other."""
    if len(a.files) < len(b.files):
        return [(first, second) for second, first in namesakes(b, a)]
    a_ending, b_ending = best_endings(a.stems, b.stems)
    looked_at = spread(list(zip(b.files, b.stems, strict=True)), _NAMES_LOOKED_AT)
    wanted = {stem.removesuffix(b_ending).casefold() for _, stem in looked_at}
    stems = (stem.removesuffix(a_ending) for stem in a.stems)
    candidates = [(file, stem) for file, stem in zip(a.files, stems, strict=True) if stem.casefold() in wanted]
    index = NameIndex(f"/{file.folder}/{stem}" for file, stem in candidates)
    matches = index.find([Name(f"/{file.folder}/{stem.removesuffix(b_ending)}") for file, stem in looked_at])
    pairs = [
        (candidates[one.photos[0]][0], file) for one, (file, _) in zip(matches, looked_at, strict=True) if one.photos
    ]
    return spread(pairs, _PAIRS_LOOKED_AT) if 2 * len(pairs) > len(looked_at) else []


def named_alike(files: Sequence[File], places: Mapping[str, Place]) -> Iterator[list[PictureGroup]]:
    """Yields each set of groups whose pictures have the same names, with those named as targets last."""
    for names in _divisions(places):
        by_folder = defaultdict(list)
        for file in files:
            by_folder[names[file.folder]].append(file)
        likeliest = sorted(by_folder, key=lambda name: (not side_hinted(name), -len(by_folder[name]), name))
        groups = [group for name in likeliest[:_MOST_GROUPS] for group in _by_ending(name, by_folder[name])]
        groups.sort(key=lambda group: (is_target(group), group.name))
        for number, first in enumerate(groups):
            if alike := [other for other in groups[number + 1 :] if namesakes(first, other)]:
                yield [first, *alike]
                break


def is_hinted_at(files: Sequence[File], places: Mapping[str, Place]) -> bool:
    """Says, at little cost, whether any folder or common ending is named as one of two partners."""
    folders = {name for place in places.values() for name in place.rest}
    endings = {ending for file in spread(files, _NAMES_LOOKED_AT) for ending in endings_of(stem_of(file.path))}
    return any(map(side_hinted, folders | endings))


def is_target(group: PictureGroup) -> bool:
    return names_a_target(group.folder) or names_a_target(group.ending)


def contents(a: PictureGroup, b: PictureGroup) -> list[tuple[Content, Content]]:
    """Reads a few pairs. One that cannot be decoded is left to the check."""
    found = []
    for first, second in namesakes(a, b):
        with contextlib.suppress(BadPhoto):
            pair = first.read(), second.read()
            for content in pair:
                decode.header(content)
            found.append(pair)
    return found


def scale_factor(pairs: Sequence[tuple[Content, Content]]) -> float | None:
    """Returns how many times larger each second picture is than the first, if that is one number."""
    sizes = [(decode.header(a).size, decode.header(b).size) for a, b in pairs]
    factors = {round(second / first, 1) for a, b in sizes for first, second in zip(a, b, strict=True)}
    return factors.pop() if len(factors) == 1 else None


def pictures_show_sides(a: PictureGroup, b: PictureGroup) -> bool:
    """Says whether each second picture is a painted label of the first, or the first at one larger scale."""
    pairs = contents(a, b)
    factor = scale_factor(pairs) or 0
    with contextlib.suppress(BadPhoto):
        if factor == 1:
            return all(looks_painted(second) and not looks_painted(first) for first, second in pairs)
    return factor >= _LEAST_FACTOR


def names_show_sides(a: PictureGroup, b: PictureGroup) -> bool:
    hints = side_hinted(a.name), side_hinted(b.name)
    is_lettered = (a.name.lower(), b.name.lower()) == ("a", "b")
    is_derived = hints == ("", "B") and a.name in b.name
    return is_lettered or is_derived or hints == ("A", "B") or (is_target(b) and not is_target(a))


def sides_among(groups: Sequence[PictureGroup]) -> tuple[PictureGroup, PictureGroup] | None:
    """Returns sides A and B, if the names or else the pictures make them plain."""
    if len(groups) != 2:
        return None
    orders = [(a, b) for a, b in itertools.permutations(groups)]
    by_names = (pair for pair in orders if names_show_sides(*pair))
    return next(by_names, None) or next((pair for pair in orders if pictures_show_sides(*pair)), None)
