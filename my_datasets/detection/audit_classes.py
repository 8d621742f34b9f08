"""Are the classes plausible?"""

import contextlib
import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from my_datasets.conventions.endings import spread
from my_datasets.conventions.names import are_batches, holds_photos, is_code
from my_datasets.conventions.splits import split_in
from my_datasets.detection.audit_pictures import without_folders
from my_datasets.detection.case import AS_READ, Case, are_few, top_of
from my_datasets.detection.groups import PictureGroup, largest, namesakes
from my_datasets.detection.names import with_pattern
from my_datasets.detection.pairs import Partners
from my_datasets.detection.reading import as_choice, doubt, ignoring
from my_datasets.errors import Way, first_few
from my_datasets.photos import decode
from my_datasets.photos.limits import BadPhoto
from my_datasets.photos.samples import are_one_scene
from my_datasets.sources.file import File

_WITHOUT_LABELS = Way("For the photos with no labels", ignoring("label"))
_LEAST_EXAMPLES = 6  # Fewer show nothing of their classes.
_LEAST_PAIRS = 3
_MOST_CLASSES_AN_EXAMPLE = 0.8
_MOST_OF_A_SET = 0.7
_THUMBNAIL_SIDE = 64
_YEAR = re.compile(r"(19|20)\d\d([-_. ]?[01]\d.*)?")


def _classes(case: Case) -> list[PictureGroup]:
    files = defaultdict(list)
    for sample in case.samples:
        if label := sample.values.get("label"):
            files[str(label)].append(sample.file)
    return [PictureGroup(own, name) for name, own in sorted(files.items())]


def _no_lone_split(case: Case) -> None:
    if lone := case.layout.lone_split():
        names = sorted({path[0] for path in case.layout.paths.values() if path})
        raise doubt(
            f"{lone}/ stands among the class folders of {case.listing.name}, so it may be a split or a class. "
            "Choose one.",
            Way("For a split of photos with no labels", {"classes": [name for name in names if name != lone]}),
            Way("For a class", {"classes": names}),
        )


def _has_parts(files: Sequence[File], depth: int) -> bool:
    """Says whether a folder's pictures are divided among several folders of its own."""
    below = {file.folder for file in files}
    return len({"/".join(folder.split("/")[depth + 1 :]) for folder in below} - {""}) > 1


def _no_project(case: Case) -> None:
    """In a project's folder, one folder holds the set, and the others its figures and results."""
    files = case.pictures
    one_of_each = list({file.folder: file for file in files}.values())
    depth = next((depth for depth in range(9) if len({top_of(file, depth) for file in one_of_each}) > 1), 0)
    by_top = defaultdict(list)
    for file in files:
        by_top[top_of(file, depth)].append(file)
    tops = sorted((top for top in by_top if top.count("/") == depth and top), key=lambda top: -len(by_top[top]))
    if len(tops) < 2 or any(split_in(top.rpartition("/")[2]) for top in tops):
        return

    has_code = any(is_code(file.name) and top_of(file.file, depth) != tops[0] for file in case.files.own_files)
    sets = [top for top in tops if _has_parts(by_top[top], depth)]
    has_splits = [top for top in tops if any(split_in(file.folder.removeprefix(top)) for file in by_top[top])]
    is_dominant = len(by_top[tops[0]]) >= _MOST_OF_A_SET * len(files)
    stands_out = sets[:1] == tops[:1] and len(sets) < len(tops) and (has_code or len(sets) == 1)
    are_strays = are_few(len(files) - len(by_top[tops[0]]), len(files))
    is_named_so = holds_photos(tops[0].rpartition("/")[2])
    is_a_project = (has_code and bool(sets)) or (is_dominant and (is_named_so or (has_code and are_strays)))
    if not (is_a_project or (is_dominant and stands_out and are_strays) or 0 < len(has_splits) < len(tops)):
        return
    others = len(files) - len(by_top[tops[0]])
    inner = without_folders(tops[1:], others, len(files))
    inner = inner._replace(is_candidate=inner.is_candidate and (has_code or is_named_so or tops[0] in has_splits))
    alone = [Way(f"For {top}/ alone", {"source": f"{case.listing.root}/{top}"}) for top in (sets or tops)[:4]]
    raise doubt(
        f"The folders of {case.listing.name} are too unlike to be its classes: "
        f"{first_few(f'{top}/ has {len(by_top[top]):,}' for top in tops)} of its pictures. Choose one.",
        *(
            [inner, *(way for way in alone if way.arguments["source"] != f"{case.listing.root}/{tops[0]}")]
            if inner.is_candidate
            else alone
        ),
    )


def _thumbnails(pairs: Sequence[tuple[File, File]]) -> list[tuple[np.ndarray, np.ndarray]]:
    found = []
    for pair in pairs:
        with contextlib.suppress(BadPhoto):
            first, second = (decode.small_pixels(bytes(file.read()), _THUMBNAIL_SIDE) for file in pair)
            found.append((first, second))
    return found


def _are_the_same_pictures(a: PictureGroup, b: PictureGroup) -> bool:
    """Copies have the same names, or else the same bytes."""
    if matched := namesakes(a, b):
        return len(matched.pairs) >= _LEAST_PAIRS and are_one_scene(_thumbnails(matched.pairs))
    by_size = defaultdict(list)
    for file in a.files:
        by_size[file.size].append(file)
    as_large = [file for file in b.sample if file.size in by_size]
    if len(as_large) < _LEAST_PAIRS or 2 * len(as_large) <= min(len(b.sample), len(a.files)):
        return False
    with contextlib.suppress(BadPhoto):
        looked_at = spread(as_large, _LEAST_PAIRS)
        return all(any(file.read() == one.read() for one in by_size[file.size][:_LEAST_PAIRS]) for file in looked_at)
    return False


def _hold_different_pictures(case: Case, classes: Sequence[PictureGroup]) -> None:
    groups = largest(classes)
    # Among many classes, a second copy of them all would be the largest.
    for a, b in itertools.combinations(groups, 2) if len(groups) < 5 else ((groups[0], other) for other in groups[1:]):
        if _are_the_same_pictures(a, b):
            a, b = sorted((a, b), key=lambda group: -sum(file.size for file in group.files))
            raise doubt(
                f"{a.shown} and {b.shown} in {case.listing.name} hold the same pictures, so they are no classes. "
                "Choose one.",
                *(Way(f"Without {group.shown}", ignoring(group.folder)) for group in (b, a)),
                as_choice(Partners(b, a).as_pairs(case.listing.root)),
            )


def _hold_different_subfolders(case: Case) -> None:
    subfolders: dict[str, set[str]] = defaultdict(set)
    for place in case.places.values():
        if place.rest:
            subfolders[place.rest[0]].update(place.rest[1:2])
    counts = Counter(name for own in subfolders.values() for name in own)
    shared = sorted(name for name, count in counts.items() if count > max(1, len(subfolders) / 2))
    is_most = 2 * sum(counts[name] for name in shared) > counts.total()
    are_dates = any(all(map(_YEAR.fullmatch, names)) for names in (shared, subfolders))
    if len(shared) < 2 or not is_most or are_dates or are_batches(shared):
        return
    folder = next(folder for folder, place in case.places.items() if place.rest[1:2] == (shared[0],))
    names = folder.split("/")
    depth = len(names) - 1 - names[::-1].index(shared[0])
    levels = ["*"] * depth
    raise doubt(
        f"The folders of {case.listing.name}, such as {first_few(sorted(subfolders), 2)}, each hold the same "
        f"subfolders: {first_few(shared)}. Choose the level that has the classes.",
        with_pattern(case.listing, "/".join([*levels, "{label}", "**"]), "For the inner folders"),
        AS_READ._replace(meaning="For the outer folders"),
    )


def _are_fewer_than_the_examples(case: Case) -> None:
    count = len(case.samples)
    if count >= _LEAST_EXAMPLES and len(case.labels) > _MOST_CLASSES_AN_EXAMPLE * count:
        as_text = Way("For the labels as text", {"types": ["label=text"]})
        raise doubt(
            f"{case.listing.name} would have {len(case.labels):,} classes for {count:,} photos, so they are more "
            "likely names than classes. Choose what to build.",
            *([_WITHOUT_LABELS] if case.has_folders_as_classes else [as_text]),
            AS_READ,
        )


def are_plausible(case: Case) -> None:
    options = case.given.options
    if options.classes or options.labels or options.label_column or options.rename or "label" in options.declared:
        return
    if case.has_folders_as_classes:
        _no_lone_split(case)
    if case.has_folders_as_classes and len(case.labels) > 1:
        _hold_different_pictures(case, _classes(case))
        _hold_different_subfolders(case)
        _no_project(case)
    if not all(isinstance(label, int) for label in case.labels):
        _are_fewer_than_the_examples(case)
