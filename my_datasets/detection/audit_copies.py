"""Does a picture come twice, as a thumbnail, in a backup, or with a model's predictions drawn on it?"""

import contextlib
import heapq
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from my_datasets.conventions.endings import spread
from my_datasets.conventions.names import Hint, hints_in, names_a_scale, side_hinted
from my_datasets.conventions.splits import Split
from my_datasets.detection.case import AS_READ, WITHOUT_LABELS, Case
from my_datasets.detection.groups import PictureGroup, by_folders, families, largest, namesakes
from my_datasets.detection.narrowing import each_set_alone, without
from my_datasets.detection.pairs import Partners, thumbnails
from my_datasets.detection.reading import as_choice, doubt, ignoring
from my_datasets.detection.spelling import pattern_of
from my_datasets.errors import Way, first_few
from my_datasets.photos.limits import BadPhoto
from my_datasets.photos.samples import are_one_scene
from my_datasets.sources.file import File
from my_datasets.spec import Kind

_NAMES_LOOKED_AT = 400
_LEAST_PAIRS = 4
_LEAST_FILES_OF_A_COPY = 20
_LEAST_TELLING_NAMES = 10
_NEARLY_ALL = 0.9


def _names_tell_versions(a: PictureGroup, b: PictureGroup, may_be_views: bool) -> bool:
    """Within one folder, an edit or one of many views is an example. The report finds those that are near copies."""
    if Hint.THUMBNAIL in hints_in(b.mark) or names_a_scale(b.name):
        return True
    is_an_edit = a.mark in b.mark or b.mark in a.mark  # As IMG_E0001 is of IMG_0001.
    return not (may_be_views or is_an_edit) and all(len(group.name) > 2 for group in (a, b))


def _are_versions(a: PictureGroup, b: PictureGroup, may_be_views: bool, case: Case) -> bool:
    """Names that are mere numbers need the pictures to agree."""
    matched = namesakes(a, b)
    if matched is None:
        return False
    are_classes = case.has_folders_as_classes and a.folder != b.folder and {a.folder, b.folder} <= case.labels
    is_one_to_one = matched.by_name and len(a.files) == len(b.files) >= _LEAST_TELLING_NAMES
    if are_classes and is_one_to_one and not b.is_merely_numbered:
        return True
    are_apart = all(one.folder != other.folder for one, other in matched.pairs)
    if len(matched.pairs) < _LEAST_PAIRS or not (are_apart or _names_tell_versions(a, b, may_be_views)):
        return False
    return are_one_scene(thumbnails(matched.pairs))


def _by_rank(family: Sequence[PictureGroup]) -> list[PictureGroup]:
    """Unless a name says so, the originals are the largest of the complete groups that are in no numbered series."""
    series = Counter(re.sub(r"\d", "", group.folder + group.mark) for group in family)
    most = max(len(group.files) for group in family)

    def rank(group: PictureGroup) -> tuple[bool, bool, bool, int]:
        is_of_a_series = series[re.sub(r"\d", "", group.folder + group.mark)] > 1
        return (
            side_hinted(group.name) != "B",
            2 * len(group.files) < most,
            is_of_a_series,
            -sum(file.size for file in group.files),
        )

    return sorted(family, key=rank)


def _versions(files: Sequence[File], case: Case) -> list[PictureGroup]:
    """Returns the groups that show the same pictures and hold the most of them, with the originals first."""
    for family in sorted(families(files), key=lambda groups: -sum(len(group.files) for group in groups)):
        original, *others = _by_rank(family)
        may_be_views = len(family) > 2 or any(group.glob == "*" for group in family)
        if copies := [other for other in others if _are_versions(original, other, may_be_views, case)]:
            are_apart = all(other.folder != original.folder for other in others)
            return [original, *(others if are_apart else copies)]
    return []


def _keeping(kept: PictureGroup, versions: Sequence[PictureGroup], files: Sequence[File]) -> list[Way]:
    others = [group for group in versions if group is not kept]
    left_out = {file for group in others for file in group.files}
    rest = [file for file in files if file not in left_out]
    is_alone = kept.folder and not kept.mark and len(rest) == len(kept.files)
    meaning = f"For {kept.shown} alone" if is_alone else f"Without {first_few(group.shown for group in others)}"
    if not any(group.mark for group in others) and (by_folders := without(left_out, rest, meaning)):
        return by_folders
    return [Way(meaning, ignoring(*(f"/{pattern_of(group)}" for group in others)))]


def _ways_on(versions: Sequence[PictureGroup], files: Sequence[File], case: Case) -> Iterator[Way]:
    original, *others = versions
    yield from _keeping(original, versions, files)
    if original.folder and others[0].folder != original.folder:
        yield from _keeping(others[0], versions, files)
    for other in others:
        yield as_choice(Partners(other, original).as_pairs(case.listing.root))
    if len(others) == 1 and original.mark and others[0].mark:  # Nothing says which of them is the input.
        yield as_choice(Partners(original, others[0]).as_pairs(case.listing.root))


def _no_namesakes_are_copies(case: Case) -> None:
    files = [sample.file for sample in case.samples]
    # Namesakes sort together, so the first few names show whether all must be looked at.
    first = set(heapq.nsmallest(_NAMES_LOOKED_AT, files, key=lambda file: file.path.rpartition("/")[2]))
    versions = _versions([file for file in files if file in first], case)
    if versions and len(first) < len(files):
        versions = _versions(files, case)
    if versions:
        raise doubt(
            f"{versions[0].shown} and {versions[1].shown} in {case.listing.name} hold the same pictures. Choose one.",
            *_ways_on(versions, files, case),
            *each_set_alone(files),
        )


def _has_copies_elsewhere(group: PictureGroup, by_size: dict[int, list[File]]) -> bool:
    own = set(group.files)
    as_large = {file: [one for one in by_size[file.size] if one not in own][:_LEAST_PAIRS] for file in group.sample}
    suspects = [file for file, others in as_large.items() if others]
    if len({file.size for file in suspects}) < _LEAST_PAIRS or len(suspects) < _NEARLY_ALL * len(group.sample):
        return False
    with contextlib.suppress(BadPhoto):
        looked_at = spread(suspects, _LEAST_PAIRS)
        return all(any(file.read() == other.read() for other in as_large[file]) for file in looked_at)
    return False


def _copies_among(groups: Sequence[PictureGroup], files: Sequence[File]) -> list[PictureGroup]:
    """A copy may have any name, and is known by its bytes. Returns the smallest first."""
    if len(groups) < 2:
        return []
    by_size: dict[int, list[File]] = defaultdict(list)
    for file in files:
        if len(by_size[file.size]) < _NAMES_LOOKED_AT:
            by_size[file.size].append(file)
    return [group for group in largest(groups) if _has_copies_elsewhere(group, by_size)][::-1]


def _without_each(copies: Sequence[PictureGroup], files: Sequence[File]) -> list[Way]:
    ways = [way for one in copies[:2] for way in without(one.files, set(files) - set(one.files))]
    return [way._replace(is_candidate=False) for way in ways]


def _no_class_is_a_copy(case: Case) -> None:
    files = [sample.file for sample in case.samples]
    if copies := _copies_among(case.classes, files):
        raise doubt(
            f"{copies[0].shown} and other classes in {case.listing.name} hold the same pictures. Choose one.",
            *_without_each(copies, files),
            WITHOUT_LABELS,
        )


def _no_part_is_a_copy(parts: Sequence[PictureGroup], case: Case) -> None:
    """A part is a split, or one of two exports of a set, which each have their own annotations."""
    files = [sample.file for sample in case.samples]
    large = [part for part in parts if len(part.files) >= _LEAST_FILES_OF_A_COPY]
    if copies := [part for part in _copies_among(large, files) if part.folder != Split.TRAIN]:
        raise doubt(
            f"The pictures of {copies[0].folder} in {case.listing.name} only repeat others. Choose what to build.",
            *_without_each(copies, files),
            AS_READ,
        )


def _splits(case: Case) -> list[PictureGroup]:
    files = defaultdict(list)
    for sample in case.samples:
        files[str(sample.split)].append(sample.file)
    return [PictureGroup(own, split) for split, own in files.items()]


def are_absent(case: Case) -> None:
    options = case.reading.options
    if case.has_stated_classes or options.drop_duplicates or options.drop_similar or case.given.options.has_objects:
        return
    if options.has_objects:
        _no_part_is_a_copy(next(by_folders([sample.file for sample in case.samples]), []), case)
    elif case.part.kind is Kind.PHOTOS:
        _no_namesakes_are_copies(case)
    if case.has_folders_as_classes and len(case.labels) > 1:
        _no_class_is_a_copy(case)
    _no_part_is_a_copy(_splits(case), case)
