"""One source may hold both sides of its pairs: in two folders, or under two endings such as 1.jpg and 1_mask.png."""

import contextlib
import functools
import itertools
import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from my_datasets.conventions.endings import best_endings, endings_of, is_word, spread
from my_datasets.conventions.names import Hint, hints_in, names_a_scale, names_a_target, names_instances, side_hinted
from my_datasets.conventions.splits import split_name
from my_datasets.errors import Undecided, Way, first_few
from my_datasets.labels.name_index import Name, NameIndex
from my_datasets.labels.sidecars import stem_of
from my_datasets.photos import decode
from my_datasets.photos.limits import BadPhoto
from my_datasets.photos.samples import Look, are_one_scene, look_of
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
    is_by_ending: bool = False  # Its folder holds other groups too.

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

    @functools.cached_property
    def look(self) -> Look:
        contents = []
        for file in spread(self.files, _PAIRS_LOOKED_AT):
            with contextlib.suppress(BadPhoto):
                contents.append(file.read())
        return look_of(f"{self.folder} {self.ending}", contents)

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
    return [PictureGroup(folder, ending, own, is_by_ending=True) for ending, own in grouped.items()]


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


def _is_hinted_at(files: Sequence[File], places: Mapping[str, Place]) -> bool:
    """Says, at little cost, whether any folder or common ending is named as one of two partners."""
    folders = {name for place in places.values() for name in place.rest}
    endings = {ending for file in spread(files, _NAMES_LOOKED_AT) for ending in endings_of(stem_of(file.path))}
    return any(map(side_hinted, folders | endings)) or any(map(names_a_scale, folders))


def is_target(group: PictureGroup) -> bool:
    return names_a_target(group.folder) or names_a_target(group.ending)


def _decoded_pairs(a: PictureGroup, b: PictureGroup) -> list[tuple[np.ndarray, np.ndarray]]:
    """Reads a few pairs. One that cannot be decoded is left to the check."""
    found = []
    for first, second in namesakes(a, b):
        with contextlib.suppress(BadPhoto):
            found.append((decode.to_array(first.read()), decode.to_array(second.read())))
    return found


def _is_larger(a: PictureGroup, b: PictureGroup) -> bool:
    factors = {round(second.shape[0] / first.shape[0], 1) for first, second in _decoded_pairs(a, b)}
    return len(factors) == 1 and min(factors) >= _LEAST_FACTOR


def names_show_sides(a: PictureGroup, b: PictureGroup) -> bool:
    hints = side_hinted(a.name), side_hinted(b.name)
    is_lettered = (a.name.lower(), b.name.lower()) == ("a", "b")
    is_derived = hints == ("", "B") and a.name in b.name
    return is_lettered or is_derived or hints == ("A", "B") or (is_target(b) and not is_target(a))


class Partners(NamedTuple):
    a: PictureGroup
    b: PictureGroup
    further: Sequence[PictureGroup] = ()  # Masks or measurements that go with each pair.
    rivals: Sequence[PictureGroup] = ()  # Each might as well be side B.


def _rank_as_target(group: PictureGroup) -> tuple[bool, ...]:
    """Masks of classes come first, and ids before the same in colours."""
    is_for_the_eye = group.look is Look.PAINTED or "color" in group.name.lower()
    return names_instances(f"{group.folder} {group.ending}"), group.look is Look.MEASUREMENT, is_for_the_eye


def _is_an_input(group: PictureGroup) -> bool:
    """Flat pictures are inputs only where their name says so, or where their partners add an ending to it."""
    if is_target(group):
        return group.look is Look.PHOTO
    is_named_so = Hint.PHOTO in hints_in(group.name) or side_hinted(group.name) == "A" or group.is_by_ending
    return is_named_so or group.look in (Look.PHOTO, Look.MEASUREMENT)


def _are_counted(groups: Sequence[PictureGroup]) -> bool:
    """Says whether their names differ only in a number or a side, as t1 and t2 do."""
    return len({re.sub(r"\d+|left|right", "#", group.name.lower()) for group in groups}) == 1


def _in_order(groups: Sequence[PictureGroup]) -> tuple[PictureGroup, PictureGroup] | None:
    return next(((a, b) for a, b in itertools.permutations(groups) if names_show_sides(a, b)), None)


def plain_partners(groups: Sequence[PictureGroup]) -> Partners | None:
    """Returns the parts that groups of the same names play, where both their names and their pictures show them."""
    inputs = list(filter(_is_an_input, groups))
    targets = sorted((one for one in groups if one not in inputs and one.look is not Look.DRAWING), key=_rank_as_target)
    has_targets = any(map(is_target, targets))
    if len(inputs) == 1 and has_targets:
        best, *others = targets
        rivals = [group for group in others if _rank_as_target(group) == _rank_as_target(best)]
        measurements = [group for group in others if group.look is Look.MEASUREMENT and group not in rivals]
        return Partners(inputs[0], best, measurements, rivals)
    if len(inputs) != 2:
        return None
    sides = _in_order(inputs)
    if has_targets and (sides or _are_counted(inputs) or are_one_scene(_decoded_pairs(*inputs))):
        return Partners(*(sides or (inputs[0], inputs[1])), further=targets[:1])
    if not sides and any(names_a_scale(group.name) for group in inputs):
        sides = next(((a, b) for a, b in itertools.permutations(inputs) if _is_larger(a, b)), None)
    return Partners(*sides) if sides and are_one_scene(_decoded_pairs(*sides)) else None


def first_plain_partners(files: Sequence[File], places: Mapping[str, Place]) -> Partners | None:
    divisions = named_alike(files, places) if _is_hinted_at(files, places) else ()
    return next(filter(None, map(plain_partners, divisions)), None)


def likely_partners(groups: Sequence[PictureGroup]) -> Partners | None:
    """Where the user has asked for pairs, the names or the pictures alone are enough."""
    if len(groups) != 2:
        return None
    by_pictures = (
        (a, b)
        for a, b in itertools.permutations(groups)
        if (a.look is Look.PHOTO and b.look is not Look.PHOTO) or _is_larger(a, b)
    )
    sides = _in_order(groups) or next(by_pictures, None)
    return Partners(*sides) if sides else None


def refuse_rivals(found: Partners, source: str, root: str) -> None:
    if found.rivals:
        choices = [found.b, *found.rivals]
        raise Undecided(
            f"{source} has several partners for each photo: {first_few(group.shown for group in choices)}. Choose one.",
            *(as_way(found.a, group, root) for group in choices),
        )


def as_way(a: PictureGroup, b: PictureGroup, root: str) -> Way:
    return Way(f"For {a.shown} with {b.shown}", {"a": a.as_glob(root), "b": b.as_glob(root), "kind": "paired"})
