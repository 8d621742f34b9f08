"""Are the outer folders the parts of a project, such as its set, its figures and its results, and so no classes?"""

from collections.abc import Sequence

from my_datasets.conventions.names import (
    holds_photos,
    is_code,
)
from my_datasets.conventions.splits import split_in
from my_datasets.detection.case import WITHOUT_LABELS, Case, are_few
from my_datasets.detection.narrowing import each_set_alone, without
from my_datasets.detection.outer_folders import OuterFolder
from my_datasets.detection.reading import doubt
from my_datasets.errors import Way, first_few

_MOST_OF_A_SET = 0.7
_MOST_SETS = 4


def _are_unlike(folders: Sequence[OuterFolder]) -> bool:
    return len({(one.has_splits, one.has_only_photo_folders) for one in folders}) > 1


def _ways_into(sets: Sequence[OuterFolder], case: Case) -> list[Way]:
    paths = [one.path for one in sets[:_MOST_SETS]]
    ways = [Way(f"For {path}/ alone", {"source": f"{case.listing.root}/{path}"}) for path in paths]
    return [*ways, *each_set_alone(case.pictures), WITHOUT_LABELS]  # These keep the label files around the set.


def _without_all_but(main: OuterFolder, case: Case) -> list[Way]:
    kept = {file for file in case.pictures if f"{file.folder}/".startswith(f"{main.path}/")}
    return without(set(case.pictures) - kept, kept)


def _has_code_beside(main: OuterFolder, case: Case) -> bool:
    return any(is_code(one.name) and not one.path.startswith(f"{main.path}/") for one in case.files.own_files)


def _ways_from_a_project(folders: Sequence[OuterFolder], case: Case) -> list[Way]:
    """In a project's folder, one folder holds the set, and the others its figures and results. Classes give no way."""
    main, total = folders[0], len(case.pictures)
    holds_most = main.size >= _MOST_OF_A_SET * total
    is_named_so = holds_most and bool(holds_photos(main.name) or split_in(main.name))
    has_code = _has_code_beside(main, case)
    has_strays = holds_most and are_few(total - main.size, total)
    if has_strays and (has_code or is_named_so or (main.has_splits and _are_unlike(folders))):
        return _without_all_but(main, case)

    sets = [one for one in folders if one.has_folders]
    are_alike = all(one.counts.keys() == main.counts.keys() for one in folders)
    has_one_set = is_named_so or (has_strays and sets == [main])
    if not (has_one_set or (has_code and sets and not are_alike) or _are_unlike(folders)):
        return []
    return _ways_into(sets or folders, case)


def _ways_from_beside_the_splits(case: Case) -> list[Way]:
    """A folder beside the splits may have a split's word deep within it, as a trainer's runs/classify/train/ has."""
    beside = tuple(f"{one.path}/" for one in case.outer_folders if not one.named_split and one.name in case.labels)
    strays = {file for file in case.pictures if file.path.startswith(beside)}
    has_own_splits = any(split_in(file.folder) for file in strays)
    return without(strays, set(case.pictures) - strays) if has_own_splits else []


def is_absent(case: Case) -> None:
    folders = case.outer_folders
    names = [one.name for one in folders]
    if len(folders) < 2:
        return
    has_splits = any(split_in(name) and name not in case.labels for name in names)
    ways = _ways_from_beside_the_splits(case) if has_splits else _ways_from_a_project(folders, case)
    if ways:
        sizes = first_few(f"{one.path}/ has {one.size:,}" for one in folders)
        raise doubt(
            f"The folders of {case.listing.name} are too unlike to be its classes: {sizes} of its pictures. "
            "Choose one.",
            *ways,
        )
