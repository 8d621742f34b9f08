"""These are the formats of annotations. A new format is one more row."""

import posixpath
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from my_datasets.errors import DataError, Undecided, Way, first_few
from my_datasets.example.columns import OBJECT_CROWD, FieldType, KeypointsColumn
from my_datasets.example.remarks import Event
from my_datasets.labels import box_table, coco, detection_records, instances, labelme, neighbours, side_files, voc, yolo
from my_datasets.labels.annotations import Annotations, as_labels
from my_datasets.labels.label_file import LabelFile, LabelFiles
from my_datasets.labels.sidecars import without_endings
from my_datasets.sources.rows import Labels

_FILES_LOOKED_AT = 20


class AnnotationFormat(NamedTuple):
    name: str
    claims: Callable[[LabelFile], bool]  # It goes by the start of the file.
    names: Callable[[LabelFile], Iterable[str]]  # The photos that a file names, beside the one that it is named as.
    read: Callable[[LabelFiles], Annotations | None]


FORMATS = (
    AnnotationFormat("COCO", coco.claims, coco.names, coco.read),
    AnnotationFormat("Pascal VOC", voc.claims, voc.names, voc.read),
    AnnotationFormat("YOLO", yolo.claims, lambda file: (), yolo.read),
    AnnotationFormat("LabelMe", labelme.claims, labelme.names, labelme.read),
    AnnotationFormat("a table of boxes", box_table.claims, box_table.names, box_table.read),
)


class AnnotationSet(NamedTuple):
    """These are the files of one format that are about the source's photos."""

    format: AnnotationFormat
    files: list[LabelFile]
    photo_count: int

    @property
    def shown(self) -> str:
        folder = posixpath.commonpath([posixpath.dirname(file.path) for file in self.files])
        return self.files[0].path if len(self.files) == 1 else posixpath.join(folder, f"*.{self.files[0].file.suffix}")

    def _glob(self, folder: str, label_files: LabelFiles) -> str:
        """Where another set has files of the same suffix, their depth may tell them apart."""
        suffix = posixpath.splitext(self.files[0].name)[1]

        def depth_of(file: LabelFile) -> int:
            return file.location.removeprefix(f"{folder}/").count("/")

        depths = set(map(depth_of, self.files))
        inside = (file for file in label_files.files if file.location.startswith(f"{folder}/"))
        alike = (file for file in inside if file.name.endswith(suffix))
        is_told_by_depth = len(depths) == 1 and set(map(depth_of, alike)) != depths
        return f"{folder}/{'*/' * min(depths) if is_told_by_depth else '**/'}*{suffix}"

    def as_way(self, label_files: LabelFiles) -> Way:
        """Names the set by its one file, by a folder that holds it alone, or else by a glob."""
        own = set(self.files)
        folder = self.files[0].root + "/" + posixpath.commonpath([posixpath.dirname(file.path) for file in own])
        folder = folder.rstrip("/")
        is_alone = not any(file not in own and file.location.startswith(f"{folder}/") for file in label_files.files)
        path = folder if is_alone else self._glob(folder, label_files)
        path = self.files[0].location if len(own) == 1 else path
        return Way(f"For the objects in {self.shown}, as {self.format.name}", {"annotations": path})


def annotation_sets(label_files: LabelFiles) -> list[AnnotationSet]:
    found = []
    for known in FORMATS:
        files = []
        photo_count = 0
        for file in label_files.claimed_by(known.claims):
            is_its_own = file.kind in ("txt", "xml", "json") and label_files.index.knows(file.own_name)
            count = 1 if is_its_own else sum(map(label_files.index.knows, set(known.names(file))))
            if count or (not label_files.pictures and known.read is labelme.read):  # It may hold its picture.
                files.append(file)
                photo_count += count
        if files:
            found.append(AnnotationSet(known, files, photo_count))
    return found


def require_one(sets: Sequence[AnnotationSet], label_files: LabelFiles) -> None:
    if len(sets) > 1:
        both = " and ".join(f"{one.format.name} in {one.shown}" for one in sets)
        problem = f"{label_files.name} holds several sets of annotations: {both}. Choose one."
        raise Undecided(problem, *(one.as_way(label_files) for one in sets))


def read_annotations(label_files: LabelFiles) -> list[Labels]:
    """Returns the lists of splits, if there are any, and then the objects."""
    if found := detection_records.read(label_files):
        return _with_splits(found, "records of the Object Detection API", label_files)
    is_one_file = [file.location for file in label_files.files] == [label_files.name]
    sets = [] if is_one_file else annotation_sets(label_files)
    require_one(sets, label_files)
    if not sets:
        neighbours.refuse_any(label_files)
    for known in [one.format for one in sets] or FORMATS:
        if found := known.read(label_files):
            return _with_splits(found, known.name, label_files)
    for file in label_files.of_kind("json")[:_FILES_LOOKED_AT]:
        file.as_json()  # If it is broken, that is the better thing to say.
    seen = first_few((file.path for file in label_files.files), 3) or "no file of text"
    raise DataError(
        f"{label_files.name} holds no objects in a format that is known here (it has {seen}). "
        f"Export them as one of these: {', '.join(known.name for known in FORMATS)}."
    )


def read_instances(key: str, label_files: LabelFiles) -> list[Labels]:
    """Returns the lists of splits, if there are any, and then the objects in masks that number them."""
    found, masks = instances.read(key, label_files)
    photo_ending, _ = without_endings(found.rows, (file for file in label_files.pictures if file not in masks))
    *lists, labels = _with_splits(found, "masks that number the objects", label_files)
    labels.matching.title, labels.matching.lack = f"Masks in '{key}'", f"no mask in '{key}'"
    labels.matching.photo_ending, labels.taken = photo_ending, masks
    labels.used.keys = {key, *label_files.options.keys_of_types(FieldType.MASK)}
    return [*lists, labels]


def _settle_crowds(found: Annotations, label_files: LabelFiles) -> None:
    """Some tools mark whatever they save as run lengths as a crowd, and a crowd is no target."""
    if ignored := [key for key in ("is_crowd", "iscrowd", OBJECT_CROWD) if label_files.options.ignores(key)]:
        found.flags = [flag for flag in found.flags if flag != "is_crowd"]
        found.used_keys = {*found.used_keys, *ignored}
    elif label_files.options.detect and {one.is_crowd for one in found.objects()} == {True}:
        raise Undecided(
            f"Every object in {first_few(sorted(file.location for file in found.read), 3)} is marked as a crowd, and "
            "crowds are no targets, so a model would have nothing to learn.",
            Way("To take them as ordinary objects", {"types": ["is_crowd=ignore"]}),
        )


def _with_splits(found: Annotations, format_name: str, label_files: LabelFiles) -> list[Labels]:
    _settle_crowds(found, label_files)
    labels = as_labels(found)
    lists = [] if found.splits else side_files.split_lists(label_files, labels.read)
    split_rows = found.splits or side_files.rows_of_lists(lists, label_files.index)
    for file in (*found.read, *lists):
        file.file.explain(Event.ANNOTATIONS.remark())
    files = first_few(sorted(file.path for file in found.read), 3)
    origin = f", from {files}" if files else ""
    label_files.log.note(
        f"The annotations were read as {format_name}{origin}. The counts of the classes are of objects."
    )
    if any(isinstance(column, KeypointsColumn) and not column.flips for column in labels.columns.values()):
        label_files.log.note(
            "No keypoints are named as left and right, and there is no flip_idx, so a flip swaps none."
        )
    if not split_rows:
        return [labels]
    labels.splits.by_file = False
    labels.splits.listed = {row.split for row in split_rows}
    return [side_files.as_split_labels(split_rows, lists), labels]
