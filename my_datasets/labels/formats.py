"""These are the formats of annotations, in the order in which they are tried. A new format is one more row."""

from collections.abc import Callable
from typing import NamedTuple

from my_datasets.errors import DataError, first_few
from my_datasets.example.columns import KeypointsColumn
from my_datasets.example.remarks import Event
from my_datasets.labels import box_table, coco, detection_records, labelme, side_files, voc, yolo
from my_datasets.labels.annotations import Annotations, as_labels
from my_datasets.labels.label_file import LabelFile, Offer
from my_datasets.sources.rows import Labels

_FILES_LOOKED_AT = 20


class AnnotationFormat(NamedTuple):
    name: str
    claims: Callable[[LabelFile], bool]  # It goes by the start of the file.
    read: Callable[[Offer], Annotations | None]


FORMATS = (
    AnnotationFormat("records of the Object Detection API", lambda file: False, detection_records.read),
    AnnotationFormat("COCO", coco.claims, coco.read),
    AnnotationFormat("Pascal VOC", voc.claims, voc.read),
    AnnotationFormat("YOLO", yolo.claims, yolo.read),
    AnnotationFormat("LabelMe", labelme.claims, labelme.read),
    AnnotationFormat("a table of boxes", box_table.claims, box_table.read),
)


def read_annotations(offer: Offer) -> list[Labels]:
    """Returns the lists of splits, if there are any, and then the objects."""
    for known in FORMATS:
        if found := known.read(offer):
            return _with_splits(found, known.name, offer)
    for file in offer.of_kind("json")[:_FILES_LOOKED_AT]:
        file.as_json()  # If it is broken, that is the better thing to say.
    seen = first_few((file.path for file in offer.files), 3) or "no file of text"
    raise DataError(
        f"{offer.name} holds no objects in a format that is known here (it has {seen}). "
        f"Export them as one of these: {', '.join(known.name for known in FORMATS)}."
    )


def _with_splits(found: Annotations, format_name: str, offer: Offer) -> list[Labels]:
    labels = as_labels(found)
    lists = [] if found.splits else side_files.split_lists(offer, labels.read)
    split_rows = found.splits or side_files.rows_of_lists(lists, offer.index)
    for file in (*found.read, *lists):
        file.file.explain(Event.ANNOTATIONS.remark())
    files = first_few((file.path for file in found.read), 3)
    origin = f", from {files}" if files else ""
    offer.log.note(f"The annotations were read as {format_name}{origin}. The counts of the classes are of objects.")
    if any(isinstance(column, KeypointsColumn) and not column.flips for column in labels.columns.values()):
        offer.log.note("No keypoints are named as left and right, and there is no flip_idx, so a flip swaps none.")
    if not split_rows:
        return [labels]
    labels.splits_by_file = False
    labels.listed_splits = {row.split for row in split_rows}
    return [side_files.as_split_labels(split_rows, lists), labels]
