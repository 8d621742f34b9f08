"""The formats of annotations, in the order in which they are tried. A new format is one more row."""

import contextlib
import posixpath
from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple

from my_datasets.errors import DataError, first_few
from my_datasets.sources.annotations import box_table, coco, finding, labelme, records, voc, yolo
from my_datasets.sources.annotations.annotations import AnnotationFile, Annotations, Offered
from my_datasets.sources.entry import Listing

_FILES_LOOKED_AT = 20  # Of each kind, for annotations that nobody asked for.


class AnnotationFormat(NamedTuple):
    name: str
    claims: Callable[[AnnotationFile], bool]
    read: Callable[[Offered], Annotations | None]


_FORMATS = (
    AnnotationFormat("COCO", coco.claims, coco.read),
    AnnotationFormat("Pascal VOC", voc.claims, voc.read),
    AnnotationFormat("YOLO", yolo.claims, yolo.read),
    AnnotationFormat("LabelMe", labelme.claims, labelme.read),
    AnnotationFormat("CSV", box_table.claims, box_table.read),
)


def read_annotations(offered: Offered) -> Annotations:
    for read in (records.read, *(one.read for one in _FORMATS)):
        if found := read(offered):
            return found
    for file in offered.of_kind("json")[:_FILES_LOOKED_AT]:
        file.as_json()  # If it is broken, that is the better thing to say.
    seen = first_few((file.path for file in offered.files), 3) or "no file of text"
    raise DataError(
        f"{offered.name} holds no objects in a format that is known here (it has {seen}). Export them as "
        f"{', '.join(one.name for one in _FORMATS)}, or give records of the Object Detection API as the source too."
    )


class UnreadAnnotations(NamedTuple):
    format: str
    paths: list[str]


def unread_annotations(listing: Listing) -> UnreadAnnotations | None:
    """Any that lie in a source."""
    if records.holds_objects(listing):
        paths = [path.name for path in listing.containers] or [posixpath.basename(listing.name)]
        return UnreadAnnotations("Object Detection API", paths)
    by_kind = defaultdict(list)
    for file in finding.as_files(listing.others, listing.name):
        by_kind[file.kind].append(file)
    for known in _FORMATS:
        paths = []
        for files in by_kind.values():
            looked_at = files[:: len(files) // _FILES_LOOKED_AT + 1]
            with contextlib.suppress(DataError):
                claimed = list(filter(known.claims, looked_at))
                paths += [file.path for file in (files if claimed and len(looked_at) < len(files) else claimed)]
        if paths:
            return UnreadAnnotations(known.name, paths)
    return None
