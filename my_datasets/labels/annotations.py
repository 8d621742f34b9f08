"""These are the steps that all formats of objects share."""

import math
import os
import posixpath
import unicodedata
from array import array
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, cast

from my_datasets.conventions.names import flips_of
from my_datasets.errors import Undecided, Way
from my_datasets.example.columns import (
    OBJECT_BOX,
    OBJECT_KEYPOINTS,
    OBJECT_LABEL,
    OBJECT_POLYGONS,
    OBJECT_REGION,
    OBJECTS,
    BoxColumn,
    Category,
    ClassColumn,
    Column,
    Columns,
    KeypointsColumn,
    PlainColumn,
    PolygonsColumn,
    RegionColumn,
    Role,
    Storage,
    of_objects,
)
from my_datasets.example.polygons import Ring, extent_of
from my_datasets.example.raw_objects import RawObject, RawObjects
from my_datasets.example.transform import Size
from my_datasets.labels.label_file import LabelFile
from my_datasets.sources.rows import Labels, Matching, Row, SplitHints, Unmentioned, Used

VISIBLE = 2  # The visibility of a keypoint that can be seen.


@dataclass
class Annotations:
    """This is what the reader of a format gives. Each row holds the `RawObjects` of one picture."""

    rows: list[Row]
    read: list[LabelFile]
    names: Sequence[str] = ()  # The classes in their order, where the files give one.
    is_named_as_pictures: bool = False
    unmentioned: Unmentioned = Unmentioned.IS_LEFT_OUT
    splits: Sequence[Row] = ()  # Where the format lists the splits in a way of its own.
    flags: Collection[str] = ()  # Those of is_crowd and is_difficult that the files have.
    keypoint_names: Sequence[str] = ()
    flips: Sequence[int] = ()
    categories: Sequence[Category] = ()
    columns: Columns = field(default_factory=dict)  # For what the rows say of a picture beside its objects.
    used_keys: Collection[str] = ()
    used_options: Collection[str] = ()

    def objects(self) -> Iterable[RawObject]:
        return (one for row in self.rows for one in raw_objects_in(row).objects)


def row_of(file: LabelFile, raw: RawObjects, name: str = "") -> Row:
    """Without a name, the row is about the picture that is named as the file is."""
    return Row(file.location, values={OBJECT_BOX: raw}, name=name or file.own_name)


def raw_objects_in(row: Row) -> RawObjects:
    return cast(RawObjects, row.values[OBJECT_BOX])


def as_floats(values: Any) -> Sequence[float]:
    """Packs numbers in a sixth of a list's memory. Anything else gives NaN, which is later named with its object."""
    try:
        return array("d", values)
    except (TypeError, OverflowError):
        try:
            return array("d", [float(value.replace(",", ".") if isinstance(value, str) else value) for value in values])
        except (TypeError, ValueError, OverflowError):
            return (math.nan,)


def stated_size(width: object, height: object) -> Size | None:
    """Returns None for no size, which some tools write as 0."""
    sides = as_floats([width, height])
    return Size(*map(round, sides)) if len(sides) == 2 and all(1 <= side < 1 << 31 for side in sides) else None


def box_around(rings: Sequence[Ring]) -> Sequence[float]:
    """Returns left, top, right and bottom."""
    is_sound = rings and all(len(ring) % 2 == 0 and ring and math.isfinite(sum(ring)) for ring in rings)
    return extent_of(rings) if is_sound else (math.nan,)


def class_name(text: object) -> str:
    return unicodedata.normalize("NFC", str(text).strip())


def is_set(flag: object) -> bool:
    return str(flag).strip().lower() in ("1", "1.0", "true", "yes")


def _columns(found: Annotations) -> dict[str, Column]:
    columns: dict[str, Column] = {
        OBJECT_BOX: BoxColumn(),
        OBJECT_LABEL: ClassColumn(names=tuple(found.names), role=Role.TARGET, categories=tuple(found.categories)),
    }
    for flag in sorted(found.flags):
        columns[f"{OBJECTS}/{flag}"] = PlainColumn(storage=Storage.BOOL)
    counts = Counter(len(one.keypoints) // 3 for one in found.objects() if len(one.keypoints) >= 3)
    if counts:
        names = tuple(found.keypoint_names)
        shape = len(names) or counts.most_common(1)[0][0], 3
        flips = tuple(found.flips) or flips_of(names)
        columns[OBJECT_KEYPOINTS] = KeypointsColumn(shape=shape, names=names, flips=flips)
    if any(one.polygons for one in found.objects()):
        columns[OBJECT_POLYGONS] = PolygonsColumn()
    if any(one.runs for one in found.objects()):
        columns[OBJECT_REGION] = RegionColumn()
    return {**found.columns, **{key: of_objects(column) for key, column in columns.items()}}


def _problem(raw: RawObjects, point_count: int) -> str:
    for one in raw.objects:
        if one.label is None:
            return f"{raw.where([one])}: it has no class"
        if len(one.keypoints) not in (0, 3 * point_count):
            return f"{raw.where([one])}: it has {len(one.keypoints) // 3} keypoints, and the others {point_count}"
    return ""


def as_labels(found: Annotations) -> Labels:
    columns = _columns(found)
    point_count = cast(int, columns[OBJECT_KEYPOINTS].shape[0]) if OBJECT_KEYPOINTS in columns else 0
    for row in found.rows:
        row.problem = row.problem or raw_objects_in(row).flaw() or _problem(raw_objects_in(row), point_count)
    return Labels(
        rows=found.rows,
        columns=columns,
        added=[row.picture for row in found.rows if row.picture and found.is_named_as_pictures],
        read={file.location: file.file for file in found.read},
        matching=Matching(
            title="Annotations",
            lack="no annotations",
            unmentioned=found.unmentioned,
            is_named_as_pictures=found.is_named_as_pictures,
        ),
        splits=SplitHints(by_file=True),
        used=Used(keys=found.used_keys, options=found.used_options),
    )


def _set_of(file: str, rival: str) -> str:
    """Returns the outermost folder of a file that its rival is not in, or else a glob."""
    parts = file.split("/")
    shared = len(os.path.commonprefix([parts, rival.split("/")]))
    is_above_the_rival = shared == len(parts) - 1
    return "/".join([*parts[:shared], "*" + posixpath.splitext(file)[1] if is_above_the_rival else parts[shared]])


def rival_sets(problem: str, first: str, second: str, is_per_photo: bool) -> Undecided:
    """Two files that describe one photo belong to two sets of annotations."""
    paths = (_set_of(first, second), _set_of(second, first)) if is_per_photo else (first, second)
    return Undecided(f"{problem} Choose one.", *(Way(f"For those in {path}", {"annotations": path}) for path in paths))
