"""Are two classes a model's input and its target, although their names do not pair them outright?"""

from collections.abc import Sequence

from my_datasets.conventions.endings import spread
from my_datasets.conventions.names import (
    Hint,
    hints_in,
    names_only_an_output,
    side_hinted,
)
from my_datasets.conventions.splits import split_in
from my_datasets.detection.case import AS_READ, Case
from my_datasets.detection.fields import shared_ids
from my_datasets.detection.groups import PICTURES_LOOKED_AT, PictureGroup, largest
from my_datasets.detection.pairs import thumbnails
from my_datasets.detection.reading import doubt
from my_datasets.detection.spelling import pattern_around, pattern_of
from my_datasets.errors import Way
from my_datasets.labels.sidecars import stem_of
from my_datasets.photos.samples import are_one_scene

_NAMES_LOOKED_AT = 200
_LEAST_LABELS = 20  # A few photos called `label` may show the labels of bottles.


def _pairs_by_ids(a: PictureGroup, b: PictureGroup, root: str) -> Way | None:
    """Names that differ in several parts may still share one, as 7_haze_0.8.png and 7.png do.

    Any two folders may be numbered alike, so the way is a candidate only if the pictures agree.
    """
    split = split_in(b.files[0].folder)  # Each split may count from the start.
    inputs = spread([file for file in a.files if split in (None, split_in(file.folder))], _NAMES_LOOKED_AT)
    targets = [file for file in b.files if split_in(file.folder) is split]
    fields = shared_ids([stem_of(file.path) for file in inputs], [stem_of(file.path) for file in targets])
    if fields is None:
        return None
    input_of = dict(zip(fields[0].values, inputs, strict=False))
    pairs = [(input_of[one], file) for one, file in zip(fields[1].values, targets, strict=False) if one in input_of]
    first, second = (
        pattern_around(field.captured_as("id"), group, with_captures=split is not None)
        for field, group in zip(fields, (a, b), strict=True)
    )
    sides = {"a": f"{root}/{first}", "b": f"{root}/{second}", "root": root}
    look_alike = are_one_scene(thumbnails(spread(pairs, PICTURES_LOOKED_AT)))
    return Way(f"For pairs of {first} and {second}", sides, is_candidate=look_alike)


def _likeliest_sides(classes: Sequence[PictureGroup]) -> tuple[PictureGroup, PictureGroup] | None:
    inputs = largest(group for group in classes if side_hinted(group.folder) == "A")
    targets = largest(group for group in classes if side_hinted(group.folder) == "B")
    if targets and Hint.TARGET in hints_in(targets[0].folder) and len(targets[0].files) >= _LEAST_LABELS:
        inputs = inputs or largest(group for group in classes if group not in targets)
    return (inputs[0], targets[0]) if inputs and targets else None


def are_no_classes(case: Case) -> None:
    sides = _likeliest_sides(case.classes)
    if sides is None:
        return
    a, b = sides
    root = case.listing.root
    are_all = len(case.labels) == 2
    is_no_class = names_only_an_output(b.folder)
    pairs = _pairs_by_ids(a, b, root) if are_all or is_no_class else None

    ways = []
    if pairs and (pairs.is_candidate or is_no_class):
        ways.append(pairs._replace(is_candidate=pairs.is_candidate and are_all))
    if are_all and is_no_class and case.has_folders_as_classes:
        domains = {"a": f"{root}/{pattern_of(a)}", "b": f"{root}/{pattern_of(b)}", "kind": "unpaired"}
        ways.append(Way("For two unpaired sides", domains))
    if ways:
        advice = "" if pairs else " No names match between them. For pairs, give partners the same name."
        raise doubt(
            f"{a.shown} and {b.shown} in {case.listing.name} are named as an input and its target.{advice} "
            "Choose what to build.",
            *ways,
            AS_READ,
        )
