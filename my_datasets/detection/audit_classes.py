"""Are the classes plausible?"""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence

from my_datasets.conventions.endings import spread
from my_datasets.conventions.names import (
    Hint,
    are_batches,
    form_of,
    hints_in,
    holds_photos,
)
from my_datasets.conventions.splits import Split
from my_datasets.detection import audit_project, audit_sides
from my_datasets.detection.audit_names import ways_to_labels
from my_datasets.detection.case import AS_READ, WITHOUT_LABELS, Case
from my_datasets.detection.groups import PICTURES_LOOKED_AT
from my_datasets.detection.names import with_pattern
from my_datasets.detection.narrowing import each_set_alone, without
from my_datasets.detection.outer_folders import OuterFolder, as_splits
from my_datasets.detection.pairs import thumbnails
from my_datasets.detection.reading import doubt, ignoring
from my_datasets.errors import Way, first_few
from my_datasets.globs import escaped
from my_datasets.photos.samples import are_one_scene

_LEAST_EXAMPLES = 6  # Fewer show nothing of their classes.
_MOST_CLASSES_AN_EXAMPLE = 0.8
_LEAST_CLIPS = 3
_LEAST_TEXTS = 50
_MANY = 20
_DATE = re.compile(r"(19|20)\d\d([-_. ]?[01]\d.*)?")
_YEAR = re.compile(r"(?<!\d)(19|20)\d\d([01]\d(\d\d)?)?(?!\d)")
_WORD_AND_NUMBER = re.compile(r"\w{3}.*#")  # As in seq01, unlike the face s1 or the sign 20kph.
_MARKED = re.compile(r"[_#@$~!]+[^\W\d_]")
_NO_CLASS = re.compile(
    r"(new|untitled) folder[ (\d)]*|unsorted|to[ _-]?sort|.*\b(do not|don.?t) use\b.*", re.IGNORECASE
)
_NO_CLASS_YET = re.compile(r"un(classified|label+ed|categori[sz]ed)", re.IGNORECASE)


def _no_lone_split(case: Case) -> None:
    if lone := case.layout.lone_split():
        names = sorted({path[0] for path in case.layout.paths.values() if path})
        raise doubt(
            f"{lone}/ stands among the class folders of {case.listing.name}, so it may be a split or a class. "
            "Choose one.",
            Way("For a split of photos with no labels", {"classes": [name for name in names if name != lone]}),
            Way("For a class", {"classes": names}),
        )


def _are_classes(shared: Sequence[str], is_by_date: bool) -> bool:
    """Subfolders may only go on with a date, or count batches."""
    are_dates = all(map(_DATE.fullmatch, shared)) or (is_by_date and all(name[0].isdecimal() for name in shared))
    return len(shared) > 1 and not (are_dates or are_batches(shared))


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
    if not (is_most and _are_classes(shared, is_by_date)):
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
        *as_splits(case.outer_folders),
        AS_READ._replace(meaning="For the outer folders"),
    )


def _none_holds_the_others(case: Case) -> None:
    """A folder whose subfolders are named as the classes beside it is a test set or a backup."""
    names = {one.name.casefold() for one in case.outer_folders}

    def holds_classes(folder: OuterFolder) -> bool:
        inner = {path.partition("/")[0].casefold() for path in folder.counts} - {folder.name.casefold()}
        return len(inner & names) > 1

    if nested := [one for one in case.outer_folders if one.name in case.labels and holds_classes(one)]:
        paths = [one.path for one in nested]
        shown = first_few(f"{path}/" for path in paths)
        raise doubt(
            f"{shown} in {case.listing.name} would be a class, and has folders named as the others. Choose one.",
            Way(f"Without {shown}", ignoring(*(f"/{escaped(path)}" for path in paths))),
            Way(f"For {shown} as test", {"types": [f"{path}=test" for path in paths]}),
            AS_READ,
        )


def _are_those_of_train(case: Case) -> None:
    """A held-out split of other classes tests nothing, unless the task is to meet new ones, as with faces."""
    in_train = {str(one.values.get("label")).casefold() for one in case.samples if one.split is Split.TRAIN}
    for split in (Split.VALIDATION, Split.TEST):
        own = [sample for sample in case.samples if sample.split is split and sample.values.get("label")]
        new = {str(one.values["label"]) for one in own if str(one.values["label"]).casefold() not in in_train}
        is_most = 2 * sum(str(sample.values["label"]) in new for sample in own) > len(own)
        if len(own) >= _MANY and len(in_train) > 1 and is_most:
            files = {sample.file for sample in own}
            raise doubt(
                f"The split {split} of {case.listing.name} has classes that train lacks: {first_few(sorted(new))}. "
                "Choose what to build, or merge them with --rename.",
                *without(files, set(case.pictures) - files, f"Without the split {split}"),
                AS_READ,
            )


def _none_is_set_apart(case: Case) -> None:
    """People and programs mark a folder that is no class, as in _rejected and #recycle, or leave it unnamed."""
    names = sorted(map(str, case.labels))
    marked = [name for name in names if _MARKED.match(name) or _NO_CLASS.fullmatch(name)]
    if len(names) > 2:  # Beside one other, such a name may be its opposite.
        marked += filter(_NO_CLASS_YET.fullmatch, names)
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


def _are_clips(case: Case) -> bool:
    """Says whether the classes are numbered after one word, and each picture in them looks like the next."""
    forms = {form_of(str(label)) for label in case.labels}
    if len(case.labels) < _LEAST_CLIPS or len(forms) > 1 or not _WORD_AND_NUMBER.match(min(forms)):
        return False
    runs = [sorted(group.sample, key=lambda file: file.path) for group in spread(case.classes, PICTURES_LOOKED_AT)]
    return all(len(run) > 2 for run in runs) and are_one_scene(thumbnails([(run[0], run[1]) for run in runs]))


def _all_say_photos(names: Sequence[str]) -> bool:
    """Beside a folder that is merely called images, such a name as new_images says no more."""
    return any(map(holds_photos, names)) and all(Hint.PHOTO in hints_in(name) for name in names)


def _say_what_the_photos_show(case: Case) -> None:
    """A folder may only say when its photos were taken, which batch they came in, or which test they are for."""
    names = sorted(map(str, case.labels))
    in_train = [sample.values.get("label") for sample in case.samples if sample.split is Split.TRAIN]
    if _are_times(case):
        problem = f"The folders of {case.listing.name} are dates, such as {first_few(names, 2)}"
    elif len(in_train) >= _LEAST_EXAMPLES and not any(in_train):
        problem = f"Only held-out photos of {case.listing.name} lie in folders, such as {first_few(names, 2)}"
    elif _are_clips(case):
        problem = f"The folders of {case.listing.name} each hold the frames of one scene, such as {first_few(names, 2)}"
    elif len(names) > 1 and (are_batches(names) or (len(case.samples) >= _MANY and _all_say_photos(names))):
        problem = f"The folders of {case.listing.name} only hold batches of photos, such as {first_few(names, 2)}"
    else:
        return
    raise doubt(
        f"{problem}, so those may be no classes. Choose what to build.", *ways_to_labels(case), WITHOUT_LABELS, AS_READ
    )


def _are_fewer_than_the_examples(case: Case) -> None:
    count = len(case.samples)
    are_nearly_as_many = count >= _LEAST_EXAMPLES and len(case.labels) > _MOST_CLASSES_AN_EXAMPLE * count
    may_be_texts = not case.has_folders_as_classes and len(case.labels) >= _LEAST_TEXTS
    are_most_alone = may_be_texts and 2 * sum(len(group.files) == 1 for group in case.classes) > len(case.labels)
    if are_nearly_as_many or are_most_alone:
        as_text = Way("For the labels as text", {"types": ["label=text"]}, is_candidate=are_nearly_as_many)
        raise doubt(
            f"{case.listing.name} would have {len(case.labels):,} classes for {count:,} photos, so they are more "
            "likely names than classes. Choose what to build.",
            *([*ways_to_labels(case), WITHOUT_LABELS] if case.has_folders_as_classes else [as_text]),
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
        audit_project.is_absent(case)
        _none_is_set_apart(case)
        _none_holds_the_others(case)
        _say_what_the_photos_show(case)
        _are_those_of_train(case)
    audit_sides.are_no_classes(case)
    if not all(isinstance(label, int) for label in case.labels):
        _are_fewer_than_the_examples(case)
