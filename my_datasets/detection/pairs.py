"""Pictures are partners where their names match, and where their content shows the part that each plays."""

import contextlib
import itertools
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from my_datasets.conventions.endings import spread
from my_datasets.conventions.evidence import looks_drawn
from my_datasets.conventions.names import Hint, hints_in, holds_photos, names_a_scale, names_instances, side_hinted
from my_datasets.detection.groups import PictureGroup, divisions, families, namesakes, parts_played
from my_datasets.detection.reading import as_choice, ignoring
from my_datasets.detection.spelling import pattern_of
from my_datasets.errors import Undecided, Way
from my_datasets.example.columns import FieldType
from my_datasets.globs import CAPTURE, Pattern
from my_datasets.labels.sidecars import photo_name
from my_datasets.photos import decode
from my_datasets.photos.limits import BadPhoto
from my_datasets.photos.samples import Look, are_one_scene, outline_their_photos
from my_datasets.sources.file import File
from my_datasets.sources.listing import Listing

TYPES = {Look.IDS: FieldType.MASK, Look.PAINTED: FieldType.MASK, Look.MEASUREMENT: FieldType.VALUES}
_THUMBNAIL_SIDE = 64
_LEAST_FACTOR = 1.9
_MOST_FOLDERS_SEARCHED = 4
_MOST_MATCHED_UNSEEN = 2000  # With more pictures, a look at a few costs less than matching all their names.
_MOST_ID_OF_A_DARK_MASK = 32
_LEAST_GAIN = 1.2  # A later division must explain this many times as many pictures.

PixelPairs = Sequence[tuple[np.ndarray, np.ndarray]]


class Partners(NamedTuple):
    a: PictureGroup
    b: PictureGroup
    further: Sequence[PictureGroup] = ()  # Masks or measurements that go with each pair.
    rivals: Sequence[PictureGroup] = ()  # Each might as well be side B.
    family: Sequence[PictureGroup] = ()  # All whose names match, with those that play no part, such as masks in colour.

    def _used(self) -> set[File]:
        return {file for group in (self.a, self.b, *self.further) for file in group.files}

    def _idle(self) -> list[PictureGroup]:
        """Returns the other masks and the previews. Photos that are merely numbered alike are another set's."""
        used = self._used()
        unused = [group for group in self.family if group.files[0] not in used]
        return [
            one
            for one in unused
            if one.look is not Look.PHOTO or one.is_named_as_target or are_one_scene(_decoded(self.a, one))
        ]

    def _spare(self) -> list[str]:
        used = self._used()
        spare = (Pattern(pattern_of(group)) for group in self._idle())
        return [f"/{one.text}" for one in spare if not any(one.match(file.path) for file in used)]

    def explained_count(self) -> int:
        """Beside the photos of another set, the masks that play no part are that set's."""
        used = self._used()
        with_idle = used.union(*(group.files for group in self._idle()))
        return len(with_idle if all(group.files[0] in with_idle for group in self.family) else used)

    def _types(self, groups: Sequence[PictureGroup]) -> list[str]:
        """A key of `types` must name each file of its group."""
        named = [one for one in groups if one.name and all(photo_name(file, one.name) for file in one.sample)]
        return [f"{group.name}={TYPES.get(group.look, FieldType.MASK)}" for group in named]

    def readings(self) -> list["Partners"]:
        """Returns one for each rival. A second photo beside a mask may be an input, or a preview of the mask."""
        masks = [group for group in self.further if group.look is not Look.MEASUREMENT]
        if masks and self.b.look is Look.PHOTO and not _are_named_as_two(self.a, self.b):
            return [*(Partners(one, masks[0], family=self.family) for one in (self.a, self.b)), self]
        return [self._replace(b=group) for group in (self.b, *self.rivals)]

    def as_pairs(self, root: str | None) -> Way:
        """With no root, the folders or the sources give the sides already."""
        types = self._types(self.further)
        arguments: dict[str, object] = {"kind": "paired"}
        if root:
            matched = namesakes(self.a, self.b)
            patterns = [pattern_of(one, with_captures=not (matched and matched.by_name)) for one in (self.a, self.b)]
            captures = sorted(set(CAPTURE.findall("/".join(patterns))) - {"split"})
            arguments |= {"a": f"{root}/{patterns[0]}", "b": f"{root}/{patterns[1]}", "root": root}
            types += ignoring(*captures, *self._spare())["types"]
        further = "".join(f", each with its picture in {group.shown}" for group in self.further)
        return Way(f"Pairs of {self.a.shown} and {self.b.shown}{further}.", arguments | {"types": types})

    def as_photos(self) -> Way | None:
        """Puts the masks and measurements beside each photo, for a dataset whose kind is photos."""
        groups = [group for group in (self.b, *self.further) if group.look is not Look.PHOTO]
        types = self._types(groups)
        meaning = f"Photos, each with its picture in {' and '.join(group.shown for group in groups)}."
        return Way(meaning, {"types": [*types, *ignoring(*self._spare())["types"]]}) if types else None


def decoded(pairs: Sequence[tuple[File, File]]) -> PixelPairs:
    """A pair that cannot be decoded is left to the check."""
    found = []
    for first, second in pairs:
        with contextlib.suppress(BadPhoto):
            found.append((decode.to_array(first.read()), decode.to_array(second.read(), indexes=True)))
    return found


def thumbnails(pairs: Sequence[tuple[File, File]]) -> PixelPairs:
    found = []
    for pair in pairs:
        with contextlib.suppress(BadPhoto):
            first, second = (decode.small_pixels(bytes(file.read()), _THUMBNAIL_SIDE) for file in pair)
            found.append((first, second))
    return found


def _decoded(a: PictureGroup, b: PictureGroup) -> PixelPairs:
    matched = namesakes(a, b)
    return decoded(matched.pairs) if matched else []


def have_one_shape(pairs: PixelPairs) -> bool:
    return bool(pairs) and all(abs(a.shape[0] * b.shape[1] / (a.shape[1] * b.shape[0]) - 1) < 0.02 for a, b in pairs)


def show_masks(pairs: PixelPairs) -> bool:
    """Nobody has a class of pictures so dark as class ids are, or of outlines of the photos in another class."""
    is_dark = all(mask[mask != 255].max(initial=0) <= _MOST_ID_OF_A_DARK_MASK for _, mask in pairs)
    has_ids = any(((mask > 0) & (mask <= _MOST_ID_OF_A_DARK_MASK)).mean() > 0.01 for _, mask in pairs)
    return (is_dark and has_ids) or outline_their_photos(pairs)


def are_lossy_masks(a: PictureGroup, b: PictureGroup) -> bool:
    """Flat pictures in a lossy format look like drawings, unless they outline what their photos show."""
    pairs = _decoded(a, b) if b.look is Look.DRAWING else []
    return bool(pairs) and not any(looks_drawn(mask) for _, mask in pairs) and outline_their_photos(pairs)


def _is_target_of(b: PictureGroup, a: PictureGroup) -> bool:
    """Flat pictures that are merely numbered as the photos are may be a class of silhouettes."""
    if b.is_named_as_target:
        return b.look is not Look.DRAWING
    pairs = _decoded(a, b)
    if not have_one_shape(pairs):
        return False
    if b.look is Look.DRAWING:
        return are_lossy_masks(a, b)
    lie_together = a.folder == b.folder and not b.glob.endswith("*")
    return b.look is Look.MEASUREMENT or not b.is_merely_numbered or lie_together or show_masks(pairs)


def _is_larger(a: PictureGroup, b: PictureGroup) -> bool:
    factors = {round(second.shape[0] / first.shape[0], 1) for first, second in _decoded(a, b)}
    return len(factors) == 1 and min(factors) >= _LEAST_FACTOR


def _names_show_sides(a: PictureGroup, b: PictureGroup) -> bool:
    hints = side_hinted(a.name), side_hinted(b.name)
    is_lettered = (a.name.lower(), b.name.lower()) == ("a", "b")
    is_derived = hints == ("", "B") and a.name in b.name
    return is_lettered or is_derived or hints == ("A", "B") or (b.is_named_as_target and not a.is_named_as_target)


def _in_order(groups: Sequence[PictureGroup]) -> tuple[PictureGroup, PictureGroup] | None:
    return next(((a, b) for a, b in itertools.permutations(groups, 2) if _names_show_sides(a, b)), None)


def _rank_as_target(group: PictureGroup) -> tuple[bool, ...]:
    """Masks of classes come first, and ids before the same in colours."""
    is_for_the_eye = group.look is Look.PAINTED or "color" in group.name.lower()
    return names_instances(f"{group.folder} {group.mark}"), group.look is Look.MEASUREMENT, is_for_the_eye


def _is_a_rival(group: PictureGroup, best: PictureGroup) -> bool:
    """Masks in colour are no rivals of those with ids, if each id has one colour."""
    rank, best_rank = _rank_as_target(group), _rank_as_target(best)
    if rank == best_rank or rank[:2] != best_rank[:2]:
        return rank == best_rank
    for ids, colours in _decoded(best, group):
        if ids.shape[:2] == colours.shape[:2]:
            both = np.dstack([ids[..., :1], colours])[::4, ::4].reshape(-1, 1 + colours.shape[2])
            combinations, counts = np.unique(both, axis=0, return_counts=True)
            common = combinations[counts > len(both) / 500]
            if len(np.unique(common[:, 0])) < len(common):
                return True
    return False


def _is_named_as_input(group: PictureGroup) -> bool:
    return Hint.PHOTO in hints_in(group.name) or holds_photos(group.name) or side_hinted(group.name) == "A"


def _inputs(groups: Sequence[PictureGroup]) -> list[PictureGroup]:
    """Where no group looks like photos, the inputs are scans, or flat pictures that are named so.

    Photos called `mask` may show people who wear one. Beside those called `images`, they are targets.
    """
    others = [group for group in groups if not group.is_named_as_target]
    possible = others if any(map(_is_named_as_input, others)) else groups
    photos = [one for one in possible if one.look is Look.PHOTO or (one in others and _is_named_as_input(one))]
    is_marked = any(group.mark for group in groups)
    return photos or [one for one in others if one.look is Look.MEASUREMENT or (is_marked and one.glob == "*")]


def _as_one(
    inputs: Sequence[PictureGroup], target: PictureGroup, files: Sequence[File], family: Sequence[PictureGroup]
) -> PictureGroup | None:
    """Returns all the photos as one group, where the inputs are only folders that share the target between them."""
    subfolders = {name for file in target.sample for name in parts_played(file.folder)} - {target.folder}
    is_shared = len(target.files) > 1.5 * max(len(group.files) for group in inputs)
    if target.mark or not (is_shared or subfolders.intersection(group.folder for group in inputs)):
        return None
    no_photos = {file for group in family if group not in inputs for file in group.files}
    return PictureGroup([file for file in files if file not in no_photos])


def _are_named_as_two(a: PictureGroup, b: PictureGroup) -> bool:
    """Says whether the names tell two inputs, as before and after do, or t1 and t2."""
    are_counted = len({re.sub(r"\d+|left|right", "#", group.name.lower()) for group in (a, b)}) == 1
    return are_counted or _in_order([a, b]) is not None


def _two_inputs(inputs: Sequence[PictureGroup], targets: Sequence[PictureGroup]) -> Partners | None:
    """Two photos of one example show one scene, unless a mask says that they belong together."""
    sides = _in_order(inputs)
    if targets:
        is_apart = len({group.folder for group in (*inputs, targets[0])}) != 2
        if is_apart and (_are_named_as_two(*inputs) or are_one_scene(_decoded(*inputs))):
            return Partners(*(sides or (inputs[0], inputs[1])), further=targets[:1])
    # A size at the end of a name, as in cat-150x150.jpg, is a thumbnail's.
    if not sides and any(names_a_scale(one.name) and not re.search(r"\dx\d", one.mark) for one in inputs):
        sides = next(((a, b) for a, b in itertools.permutations(inputs) if _is_larger(a, b)), None)
    pairs = _decoded(*sides) if sides else []
    shapes = {round(a.shape[0] * b.shape[1] / (a.shape[1] * b.shape[0]), 1) for a, b in pairs}
    return Partners(*sides) if sides and len(shapes) == 1 and are_one_scene(pairs) else None


def _main_inputs(
    inputs: list[PictureGroup], targets: Sequence[PictureGroup], files: Sequence[File], family: Sequence[PictureGroup]
) -> list[PictureGroup]:
    if files and (whole := _as_one(inputs, targets[0], files, family)):
        return [whole]
    named = list(filter(_is_named_as_input, inputs))
    if len(named) == 1 and not _in_order(inputs):
        return named
    most = max(len(group.files) for group in targets)
    return [group for group in inputs if 2 * len(group.files) >= most] or inputs  # A few previews are no input.


def _targets(groups: Sequence[PictureGroup], inputs: Sequence[PictureGroup]) -> list[PictureGroup]:
    """Returns the likeliest first. Beside real masks, those that look like photos are previews."""
    fitting = [one for one in groups if one not in inputs and any(_is_target_of(one, a) for a in inputs[:2])]
    targets = [group for group in fitting if group.look is not Look.PHOTO] or fitting
    most = max((len(group.files) for group in targets), default=0)
    return sorted((group for group in targets if 2 * len(group.files) >= most), key=_rank_as_target)


def parts_of(family: Sequence[PictureGroup], files: Sequence[File] = ()) -> Partners | None:
    """Returns the parts that groups of the same names play. `files` are all pictures of their source."""
    second_size = sorted(len(group.files) for group in family)[-2]
    complete = [group for group in family if 2 * len(group.files) >= second_size]
    playing = complete if _inputs(complete) else family  # A few previews beside scans are no input.
    inputs = _inputs(playing)
    targets = _targets(playing, inputs)
    if targets:
        inputs = _main_inputs(inputs, targets, files, family)
    if len(inputs) == 1 and targets:
        best, *others = targets
        rivals = [group for group in others if _is_a_rival(group, best)]
        measurements = [group for group in others if group.look is Look.MEASUREMENT and group not in rivals]
        return Partners(inputs[0], best, measurements, rivals, family)
    found = _two_inputs(inputs, targets) if len(inputs) == 2 else None
    return found and found._replace(family=family)


def _may_be_partners(groups: Sequence[PictureGroup]) -> bool:
    """Nothing but their names could make partners of photos alone."""
    is_hinted_at = any(side_hinted(one.name) or names_a_scale(one.name) for one in groups if one.name)
    return is_hinted_at or any(group.look is not Look.PHOTO for group in groups)


def find_partners(files: Sequence[File]) -> Partners | None:
    """Returns the partners that explain the most pictures."""
    if len(files) > _MOST_MATCHED_UNSEEN and not any(
        map(_may_be_partners, divisions(spread(files, _MOST_MATCHED_UNSEEN)))
    ):
        return None
    best, explained = None, 0
    for family in families(files):
        if found := parts_of(family, files):
            count = found.explained_count()
            if count > _LEAST_GAIN * explained:
                best, explained = found, count
        if _LEAST_GAIN * explained >= len(files):
            break
    return best


def partners_within(files: Sequence[File]) -> Iterator[Partners]:
    """Yields those within each folder by itself, for a source that holds several sets."""
    by_parent = defaultdict(list)
    for file in files:
        by_parent[posixpath.dirname(file.folder)].append(file)
    for parent in sorted(by_parent, key=lambda parent: -len(by_parent[parent]))[:_MOST_FOLDERS_SEARCHED]:
        yield from itertools.islice(filter(None, map(parts_of, families(by_parent[parent]))), 2)


def is_wide(file: File) -> bool:
    with contextlib.suppress(BadPhoto):
        header = decode.header(file.read())
        return header.width >= 1.95 * header.height
    return False


def likely_partners(listing: Listing) -> Partners | None:
    """Where the user has asked for pairs, names or pictures alone are enough to tell the sides."""
    for family in families(listing.pictures):
        a, b = family[0], family[-1]
        by_pictures = (
            (one, other)
            for one, other in itertools.permutations((a, b))
            if (one.look is Look.PHOTO and other.look is not Look.PHOTO) or _is_larger(one, other)
        )
        if len(family) == 2 and (sides := _in_order(family) or next(by_pictures, None)):
            return Partners(*sides)
        if _in_order(family) or not is_wide(a.files[0]):
            raise Undecided(
                f"{listing.name} holds pictures of matching names as {a.shown} and {b.shown}, so they were not cut "
                "in half. Say which are the sides.",
                *(as_choice(Partners(*sides).as_pairs(listing.root)) for sides in ((a, b), (b, a))),
            )
    return None
