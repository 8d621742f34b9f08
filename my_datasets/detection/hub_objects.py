"""Hugging Face's metadata lists objects without saying the format of their boxes. The photos' sizes may show it."""

import contextlib
from collections.abc import Iterator, Sequence

from my_datasets.detection.reading import doubt
from my_datasets.detection.tables import start_of
from my_datasets.errors import DataError, Way
from my_datasets.example.box_formats import MOST_FRACTION, to_corners
from my_datasets.example.columns import OBJECT_BOX, OBJECTS
from my_datasets.example.transform import Size
from my_datasets.labels.label_file import LabelFile, LabelFiles
from my_datasets.labels.name_index import Name
from my_datasets.labels.table import open_nested_cells
from my_datasets.labels.tables.cells import FILE_COLUMN, Table
from my_datasets.photos import decode
from my_datasets.photos.limits import BadPhoto

_PHOTOS_LOOKED_AT = 50
_SLACK = 0.02
_MOST_SHARE_OF_FAULTS = 0.05


def _boxes(table: Table, label_files: LabelFiles) -> Iterator[tuple[Sequence[float], Size]]:
    rows = [row for row in table.rows if isinstance(row.values.get(OBJECT_BOX), list)][:_PHOTOS_LOOKED_AT]
    matches = label_files.index.find([Name(str(row.values.get(FILE_COLUMN)), row.file) for row in rows])
    for row, match in zip(rows, matches, strict=True):
        with contextlib.suppress(BadPhoto, IndexError, TypeError, ValueError):
            header = decode.header(label_files.pictures[match.photos[0]].read())
            boxes = [list(map(float, box)) for box in row.values[OBJECT_BOX]]  # type: ignore[attr-defined]
            yield from ((box, header.size.turned(header.orientation)) for box in boxes if len(box) == 4)


def _is_faulty(box: Sequence[float], box_format: str, size: Size) -> bool:
    top, left, bottom, right = to_corners(box, box_format, size)
    return not (-_SLACK <= top < bottom <= 1 + _SLACK and -_SLACK <= left < right <= 1 + _SLACK)


def format_of_boxes(file: LabelFile, label_files: LabelFiles) -> Way | None:
    options = label_files.options
    is_stated = OBJECTS in options.declared or OBJECT_BOX in options.declared or options.ignores(OBJECTS)
    if is_stated or file.kind == "parquet" or "bbox" not in file.head():
        return None
    try:
        table, _ = start_of(file, label_files)
        open_nested_cells(table.rows, [OBJECT_BOX])
    except DataError:
        return None
    boxes = list(_boxes(table, label_files))
    if not boxes:
        return None
    are_fractions = max(max(box) for box, _ in boxes) <= MOST_FRACTION
    formats = ("rel_xywh", "rel_xyxy", "rel_center_xywh") if are_fractions else ("xywh", "xyxy")
    faults = {one: sum(_is_faulty(box, one, size) for box, size in boxes) for one in formats}
    likely = [one for one in formats if faults[one] <= min(faults.values()) + _MOST_SHARE_OF_FAULTS * len(boxes)]
    if len(likely) > 1:
        ways = [Way(f"For boxes as {one}", {"types": [f"{OBJECT_BOX}={one}"]}) for one in likely]
        raise doubt(f"{file.location} lists objects, and does not say the format of their boxes. Choose one.", *ways)
    return Way(f"Objects in {file.path}, with boxes as {likely[0]}.", {"types": [f"{OBJECT_BOX}={likely[0]}"]})
