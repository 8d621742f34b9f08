"""Are the classes plausible?"""

import itertools
import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from my_datasets.conventions.names import are_batches, holds_photos, is_code, side_hinted
from my_datasets.conventions.splits import Split, split_in
from my_datasets.detection.case import AS_READ, WITHOUT_LABELS, Case, are_few
from my_datasets.detection.names import with_pattern
from my_datasets.detection.narrowing import each_set_alone, without
from my_datasets.detection.reading import doubt, ignoring
from my_datasets.detection.spelling import pattern_of
from my_datasets.errors import Way, first_few
from my_datasets.globs import escaped
from my_datasets.sources.file import File

_LEAST_EXAMPLES = 6  # Fewer show nothing of their classes.
_MOST_CLASSES_AN_EXAMPLE = 0.8
_MOST_OF_A_SET = 0.7
_MOST_SETS = 4
_DATE = re.compile(r"(19|20)\d\d([-_. ]?[01]\d.*)?")
_YEAR = re.compile(r"(?<!\d)(19|20)\d\d([01]\d(\d\d)?)?(?!\d)")
_MARKED = re.compile(r"[_#@$~!]+[^\W\d_]")
_NO_CLASS = re.compile(
    r"(new|untitled) folder[ (\d)]*|unsorted|to[ _-]?sort|.*\b(do not|don.?t) use\b.*", re.IGNORECASE
)


def _no_lone_split(case: Case) -> None:
    if lone := case.layout.lone_split():
        names = sorted({path[0] for path in case.layout.paths.values() if path})
        raise doubt(
            f"{lone}/ stands among the class folders of {case.listing.name}, so it may be a split or a class. "
            "Choose one.",
            Way("For a split of photos with no labels", {"classes": [name for name in names if name != lone]}),
            Way("For a class", {"classes": names}),
        )


class _OuterFolder(NamedTuple):
    path: str
    counts: Counter[str]  # Of the pictures in each of its own folders.

    @property
    def size(self) -> int:
        return self.counts.total()

    @property
    def has_folders(self) -> bool:
        return len(self.counts.keys() - {""}) > 1

    @property
    def has_splits(self) -> bool:
        return any(map(split_in, self.counts))

    @property
    def has_only_photo_folders(self) -> bool:
        return all(holds_photos(posixpath.basename(folder)) for folder in self.counts)


def _outer_folders(pictures: Sequence[File]) -> list[_OuterFolder]:
    """Returns those below any that wrap everything, the largest first."""
    counts = Counter(file.folder for file in pictures)
    shared = posixpath.commonpath(counts.keys() - {""} or [""])
    inner: dict[str, Counter[str]] = defaultdict(Counter)
    for folder, count in counts.items():
        top, _, below = folder.removeprefix(shared).strip("/").partition("/")
        if top:
            inner[posixpath.join(shared, top)][below] += count
    return sorted(itertools.starmap(_OuterFolder, inner.items()), key=lambda one: (-one.size, one.path))


def _ways_from_a_project(folders: Sequence[_OuterFolder], case: Case) -> list[Way]:
    """In a project's folder, one folder holds the set, and the others its figures and results. Classes give no way."""
    main, total = folders[0], len(case.pictures)
    name = posixpath.basename(main.path)
    holds_most = main.size >= _MOST_OF_A_SET * total
    is_named_so = holds_most and bool(holds_photos(name) or split_in(name))
    has_code = any(is_code(one.name) and not one.path.startswith(f"{main.path}/") for one in case.files.own_files)
    has_strays = holds_most and are_few(total - main.size, total)
    if has_strays and (has_code or is_named_so or (main.has_splits and _are_unlike(folders))):
        kept = {file for file in case.pictures if f"{file.folder}/".startswith(f"{main.path}/")}
        return without(set(case.pictures) - kept, kept)

    sets = [one for one in folders if one.has_folders]
    if not (is_named_so or (has_strays and sets == [main]) or (has_code and sets) or _are_unlike(folders)):
        return []
    paths = [one.path for one in (sets or folders)[:_MOST_SETS]]
    ways = [Way(f"For {path}/ alone", {"source": f"{case.listing.root}/{path}"}) for path in paths]
    return [*ways, *each_set_alone(case.pictures), WITHOUT_LABELS]  # These keep the label files around the set.


def _are_unlike(folders: Sequence[_OuterFolder]) -> bool:
    return len({(one.has_splits, one.has_only_photo_folders) for one in folders}) > 1


def _no_project(case: Case) -> None:
    folders = _outer_folders(case.pictures)
    names = [posixpath.basename(one.path) for one in folders]
    if len(folders) < 2 or any(split_in(name) and name not in case.labels for name in names):
        return
    if ways := _ways_from_a_project(folders, case):
        sizes = first_few(f"{one.path}/ has {one.size:,}" for one in folders)
        raise doubt(
            f"The folders of {case.listing.name} are too unlike to be its classes: {sizes} of its pictures. "
            "Choose one.",
            *ways,
        )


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
        *(each_set_alone(case.pictures) if counts[shared[0]] == 2 else ()),
        AS_READ._replace(meaning="For the outer folders"),
    )


def _none_is_set_apart(case: Case) -> None:
    """People and programs mark a folder that is no class, as in _rejected and #recycle, or leave it unnamed."""
    names = sorted(map(str, case.labels))
    marked = [name for name in names if _MARKED.match(name) or _NO_CLASS.fullmatch(name)]
    if marked and 2 * len(marked) <= len(names):
        folders = [f"{escaped(name)}/" for name in marked]
        raise doubt(
            f"{first_few(folders)} in {case.listing.name} would be a class, and is not named as one. Choose one.",
            Way(f"Without {first_few(folders)}", ignoring(*folders)),
            AS_READ,
        )


def _are_times(case: Case) -> bool:
    """Says whether most classes differ only from their year on, or are the months within a year."""
    starts: Counter[str] = Counter()
    for group in case.classes:
        parent = group.files[0].folder.rpartition(f"/{group.folder}")[0].rpartition("/")[2]
        name = f"{parent}-{group.folder}" if group.folder.isdecimal() else group.folder
        if year := _YEAR.search(name):
            starts[name[: year.start()]] += 1
    return 2 * max(starts.values(), default=0) > len(case.labels) > 1


def _say_what_the_photos_show(case: Case) -> None:
    """A folder may only say when its photos were taken, which batch they came in, or which test they are for."""
    names = sorted(map(str, case.labels))
    in_train = [sample.values.get("label") for sample in case.samples if sample.split is Split.TRAIN]
    if _are_times(case):
        problem = f"The folders of {case.listing.name} are dates, such as {first_few(names, 2)}"
    elif len(in_train) >= _LEAST_EXAMPLES and not any(in_train):
        problem = f"Only held-out photos of {case.listing.name} lie in folders, such as {first_few(names, 2)}"
    elif len(names) > 1 and are_batches(names):
        problem = f"The folders of {case.listing.name} only hold batches of photos, such as {first_few(names, 2)}"
    else:
        return
    raise doubt(f"{problem}, so those may be no classes. Choose what to build.", WITHOUT_LABELS, AS_READ)


def _are_no_input_and_target(case: Case) -> None:
    """Pictures named as a model's input and as its target are sides, even where their names do not pair them."""
    inputs = [group for group in case.classes if side_hinted(group.folder) == "A"]
    targets = [group for group in case.classes if group.is_named_as_target]
    if len(case.labels) == 2 and len(inputs) == len(targets) == 1 and inputs != targets:
        a, b = (f"{case.listing.root}/{pattern_of(group)}" for group in (*inputs, *targets))
        raise doubt(
            f"{inputs[0].shown} and {targets[0].shown} in {case.listing.name} are named as an input and its target, "
            "and no names match between them. For pairs, give partners the same name. Choose what to build.",
            Way("For two unpaired sides", {"a": a, "b": b, "kind": "unpaired"}),
        )


def _are_fewer_than_the_examples(case: Case) -> None:
    count = len(case.samples)
    if count >= _LEAST_EXAMPLES and len(case.labels) > _MOST_CLASSES_AN_EXAMPLE * count:
        as_text = Way("For the labels as text", {"types": ["label=text"]}, is_candidate=True)
        raise doubt(
            f"{case.listing.name} would have {len(case.labels):,} classes for {count:,} photos, so they are more "
            "likely names than classes. Choose what to build.",
            *([WITHOUT_LABELS] if case.has_folders_as_classes else [as_text]),
            AS_READ,
        )


def are_plausible(case: Case) -> None:
    if case.has_stated_classes:
        return
    if case.has_folders_as_classes:
        _no_lone_split(case)
    if case.has_folders_as_classes and len(case.labels) > 1:
        _hold_different_subfolders(case)
    if case.has_folders_as_classes:
        _no_project(case)
        _none_is_set_apart(case)
        _are_no_input_and_target(case)
        _say_what_the_photos_show(case)
    if not all(isinstance(label, int) for label in case.labels):
        _are_fewer_than_the_examples(case)
