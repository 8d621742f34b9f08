"""Are the classes plausible?"""

import contextlib
import itertools
import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from my_datasets.conventions.endings import spread
from my_datasets.conventions.names import are_batches, holds_photos, is_code
from my_datasets.conventions.splits import Split, split_in
from my_datasets.detection.audit_pictures import without_folders
from my_datasets.detection.case import AS_READ, Case, are_few
from my_datasets.detection.groups import PictureGroup, largest, namesakes
from my_datasets.detection.names import with_pattern
from my_datasets.detection.pairs import Partners
from my_datasets.detection.reading import as_choice, doubt, ignoring
from my_datasets.errors import Way, first_few
from my_datasets.globs import escaped
from my_datasets.photos import decode
from my_datasets.photos.limits import BadPhoto
from my_datasets.photos.samples import are_one_scene
from my_datasets.sources.file import File

_WITHOUT_LABELS = Way("For the photos with no labels", ignoring("label"))
_LEAST_EXAMPLES = 6  # Fewer show nothing of their classes.
_LEAST_PAIRS = 4
_LEAST_TELLING_NAMES = 10
_MOST_CLASSES_AN_EXAMPLE = 0.8
_MOST_OF_A_SET = 0.7
_MOST_SETS = 4
_THUMBNAIL_SIDE = 64
_DATE = re.compile(r"(19|20)\d\d([-_. ]?[01]\d.*)?")
_NO_CLASS = re.compile(
    r"(new|untitled) folder[ (\d)]*|unsorted|to[ _-]?sort|.*\b(do not|don.?t) use\b.*", re.IGNORECASE
)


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


def _no_project(case: Case) -> None:
    """In a project's folder, one folder holds the set, and the others its figures and results."""
    counts = Counter(file.folder for file in case.pictures)
    shared = posixpath.commonpath(counts.keys() - {""} or [""])
    inner: dict[str, Counter[str]] = defaultdict(Counter)  # For each outer folder, the pictures in each of its own.
    for folder, count in counts.items():
        top, _, below = folder.removeprefix(shared).strip("/").partition("/")
        if top:
            inner[posixpath.join(shared, top)][below] += count
    tops = sorted(inner, key=lambda top: (-inner[top].total(), top))
    if len(tops) < 2 or any(split_in(name) and name not in case.labels for name in map(posixpath.basename, tops)):
        return

    largest_top, total = tops[0], counts.total()
    others = total - inner[largest_top].total()
    sets = [top for top in tops if len(inner[top].keys() - {""}) > 1]
    with_splits = [top for top in tops if any(map(split_in, inner[top]))]
    has_code = any(is_code(one.name) and not one.path.startswith(f"{largest_top}/") for one in case.files.own_files)
    name = posixpath.basename(largest_top)
    is_named_so = bool(holds_photos(name) or split_in(name)) and others <= (1 - _MOST_OF_A_SET) * total
    has_strays = are_few(others, total) and others <= (1 - _MOST_OF_A_SET) * total
    stands_out = has_strays and (has_code or sets == [largest_top])
    if not (stands_out or is_named_so or (has_code and sets) or 0 < len(with_splits) < len(tops)):
        return

    ways = [Way(f"For {top}/ alone", {"source": f"{case.listing.root}/{top}"}) for top in (sets or tops)[:_MOST_SETS]]
    if has_strays and (has_code or is_named_so or largest_top in with_splits):
        ways = [without_folders(tops[1:], others, total)]
    sizes = first_few(f"{top}/ has {inner[top].total():,}" for top in tops)
    raise doubt(
        f"The folders of {case.listing.name} are too unlike to be its classes: {sizes} of its pictures. Choose one.",
        *ways,
    )


def _thumbnails(pairs: Sequence[tuple[File, File]]) -> list[tuple[np.ndarray, np.ndarray]]:
    found = []
    for pair in pairs:
        with contextlib.suppress(BadPhoto):
            first, second = (decode.small_pixels(bytes(file.read()), _THUMBNAIL_SIDE) for file in pair)
            found.append((first, second))
    return found


def _are_the_same_pictures(a: PictureGroup, b: PictureGroup) -> bool:
    """Copies have the same bytes or the same names. Names that are mere numbers need the pictures to agree."""
    if matched := namesakes(a, b):
        is_one_to_one = matched.by_name and len(a.files) == len(b.files) >= _LEAST_TELLING_NAMES
        return (is_one_to_one and not b.is_merely_numbered) or (
            len(matched.pairs) >= _LEAST_PAIRS and are_one_scene(_thumbnails(matched.pairs))
        )
    by_size = defaultdict(list)
    for file in a.files:
        by_size[file.size].append(file)
    as_large = [file for file in b.sample if file.size in by_size]
    if len({file.size for file in as_large}) < _LEAST_PAIRS or 2 * len(as_large) <= min(len(b.sample), len(a.files)):
        return False
    with contextlib.suppress(BadPhoto):
        looked_at = spread(as_large, _LEAST_PAIRS)
        return all(any(file.read() == one.read() for one in by_size[file.size][:_LEAST_PAIRS]) for file in looked_at)
    return False


def _hold_different_pictures(case: Case, classes: Sequence[PictureGroup]) -> None:
    groups = largest(classes)
    # Among many classes, a second copy of them all would be the largest.
    for a, b in itertools.combinations(groups, 2) if len(groups) < 4 else ((groups[0], other) for other in groups[1:]):
        if _are_the_same_pictures(a, b):
            alike = [group for group in groups if group in (a, b) or namesakes(a, group)]
            raise doubt(
                f"{a.shown} and {b.shown} in {case.listing.name} hold the same pictures, so they are no classes. "
                "Choose one.",
                *_ways_for_copies(alike, len(classes), case),
            )


def _ways_for_copies(alike: Sequence[PictureGroup], class_count: int, case: Case) -> Iterator[Way]:
    """The original is the largest of those that are not one of a numbered series."""
    series = Counter(re.sub(r"\d", "", group.folder) for group in alike)
    by_size = sorted(alike, key=lambda group: -sum(file.size for file in group.files))
    original, *others = sorted(by_size, key=lambda group: series[re.sub(r"\d", "", group.folder)] > 1)
    for kept in (original, others[0]):
        folders = [group.folder for group in alike if group is not kept]
        meaning = f"For {kept.shown} alone" if len(alike) == class_count else f"Without {first_few(folders)}"
        yield Way(meaning, ignoring(*folders))
    for other in others:
        yield as_choice(Partners(other, original).as_pairs(case.listing.root))


def _hold_different_subfolders(case: Case) -> None:
    subfolders: dict[str, set[str]] = defaultdict(set)
    inner = {folder: [one for one in place.rest[1:] if not holds_photos(one)] for folder, place in case.places.items()}
    for folder, place in case.places.items():
        if place.rest:
            subfolders[place.rest[0]].update(inner[folder][:1])
    counts = Counter(name for own in subfolders.values() for name in own)
    shared = sorted(name for name, count in counts.items() if count > max(1, len(subfolders) / 2))
    is_most = 2 * sum(counts[name] for name in shared) > counts.total()
    is_by_date = all(map(_DATE.fullmatch, subfolders))
    are_dates = all(map(_DATE.fullmatch, shared)) or (is_by_date and all(name[0].isdecimal() for name in shared))
    if len(shared) < 2 or not is_most or are_dates or are_batches(shared):
        return
    folder = next(folder for folder, names in inner.items() if names[:1] == shared[:1])
    names = folder.split("/")
    depth = len(names) - 1 - names[::-1].index(shared[0])
    levels = ["*"] * depth
    raise doubt(
        f"The folders of {case.listing.name}, such as {first_few(sorted(subfolders), 2)}, each hold the same "
        f"subfolders: {first_few(shared)}. Choose the level that has the classes.",
        with_pattern(case.listing, "/".join([*levels, "{label}", "**"]), "For the inner folders")._replace(
            is_candidate=is_by_date
        ),
        AS_READ._replace(meaning="For the outer folders"),
    )


def _say_what_the_photos_show(case: Case) -> None:
    """A folder may only say when its photos were taken, that they wait to be sorted, or which test they are for."""
    names = sorted(map(str, case.labels))
    if waiting := list(filter(_NO_CLASS.fullmatch, names)):
        folders = [f"{escaped(name)}/" for name in waiting]
        raise doubt(
            f"{first_few(folders)} in {case.listing.name} would be a class, and is not named as one. Choose one.",
            Way(f"Without {first_few(folders)}", ignoring(*folders)),
            AS_READ,
        )
    dates = list(filter(_DATE.fullmatch, names))
    albums = {place.rest[0] for place in case.places.values() if len(place.rest) > 1}
    in_train = [sample.values.get("label") for sample in case.samples if sample.split is Split.TRAIN]
    if 2 * len(dates) > len(names) and len(albums.intersection(dates)) > 1:
        problem = f"The folders of {case.listing.name} are dates with albums in them, such as {first_few(dates, 2)}"
    elif len(in_train) >= _LEAST_EXAMPLES and not any(in_train):
        problem = f"Only held-out photos of {case.listing.name} lie in folders, such as {first_few(names, 2)}"
    else:
        return
    raise doubt(f"{problem}, so those may be no classes. Choose what to build.", _WITHOUT_LABELS, AS_READ)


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
    if case.has_folders_as_classes:
        _no_project(case)
        _say_what_the_photos_show(case)
    if not all(isinstance(label, int) for label in case.labels):
        _are_fewer_than_the_examples(case)
