"""LabelMe has a JSON file for each picture, which may hold the picture too."""

import base64
import itertools
import json
import math
import posixpath
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image

from my_datasets.errors import DataError
from my_datasets.example.polygons import LEAST_POINTS, Ring, fill
from my_datasets.example.raw_objects import RawObject, RawObjects
from my_datasets.example.runs import Runs
from my_datasets.example.transform import Size
from my_datasets.files import Json, decode_text
from my_datasets.labels.annotations import VISIBLE, Annotations, as_floats, box_around, class_name, row_of, stated_size
from my_datasets.labels.label_file import LabelFile, LabelFiles, read_each
from my_datasets.labels.name_index import Name
from my_datasets.labels.side_files import order_by_lists
from my_datasets.photos import decode
from my_datasets.photos.formats import has_photo_suffix
from my_datasets.photos.limits import MAX_PIXELS, BadPhoto, blaming_the_photo
from my_datasets.sources.file import File, Loader
from my_datasets.sources.rows import Row

_KEYS = re.compile(r'"(shapes|imagePath|imageData)"\s*:')
_CIRCLE_POINTS = 32
_LINE_WIDTH, _POINT_RADIUS = 4, 3  # Pixels.
_IGNORE = "__ignore__"


def claims(file: LabelFile) -> bool:
    return file.kind == "json" and _KEYS.search(file.head()) is not None


def names(file: LabelFile) -> list[str]:
    return [name.replace("\\\\", "/") for name in re.findall(r'"imagePath"\s*:\s*"(.*?)"', file.text())]


@dataclass(frozen=True)
class _Embedded:
    """It loads the picture that lies inside a file."""

    loader: Loader

    def __call__(self, locator: tuple[object, int], limit: int) -> bytes:
        text = decode_text(bytes(self.loader(*locator)), "")[0]
        with blaming_the_photo():
            return base64.b64decode(json.loads(text)["imageData"].rpartition("base64,")[2])


def _embedded(file: LabelFile, content: Json) -> File | None:
    data = content.get("imageData")
    if not (data and isinstance(data, str) and file.file.loader):
        return None
    suffix = posixpath.splitext(str(content.get("imagePath")))[1]
    path = posixpath.splitext(file.path)[0] + (suffix if has_photo_suffix(suffix) else ".jpg")
    locator = file.file.locator, file.file.size
    return File(path, _Embedded(file.file.loader), locator, len(data) * 3 // 4, file.file.stamp)


def _circle(centre_x: float, centre_y: float, x: float, y: float) -> Ring:
    radius = math.hypot(x - centre_x, y - centre_y)
    angles = (2 * math.pi * step / _CIRCLE_POINTS for step in range(_CIRCLE_POINTS))
    return [
        part for angle in angles for part in (centre_x + radius * math.cos(angle), centre_y + radius * math.sin(angle))
    ]


def _strokes(line: Ring) -> list[Ring]:
    """Returns a thin rectangle for each stretch of a line."""
    points = [complex(x, y) for x, y in zip(line[0::2], line[1::2], strict=True)]
    rings: list[Ring] = []
    for start, end in itertools.pairwise(points):
        if start != end:
            across = (end - start) / abs(end - start) * 1j * _LINE_WIDTH / 2
            corners = start + across, end + across, end - across, start - across
            rings.append([part for corner in corners for part in (corner.real, corner.imag)])
    return rings


def _points(shape: Json) -> Ring:
    points = shape.get("points")
    if not isinstance(points, list) or not all(isinstance(point, list) and len(point) == 2 for point in points):
        return (math.nan,)
    return as_floats([part for point in points for part in point])


def _runs(shape: Json, corner: Sequence[float], size: Size | None) -> Runs | None:
    """A mask is a PNG of its box alone."""
    if size is None or size.width * size.height > MAX_PIXELS:
        return None
    try:
        with blaming_the_photo():
            patch = decode.to_array(base64.b64decode(shape["mask"]))[..., 0]
            whole = Image.new("1", size)
            whole.paste(Image.fromarray(patch > 0), (int(corner[0]), int(corner[1])))
    except (BadPhoto, KeyError, IndexError, TypeError, ValueError):
        return None
    return Runs.of(np.asarray(whole))


def _object(shape: Json, number: int, size: Size | None) -> RawObject:
    kind = shape.get("shape_type") or "polygon"
    ring = _points(shape)
    if kind == "circle" and len(ring) == 4:
        ring = _circle(*ring)
    has_an_area = kind in ("polygon", "circle", "rotation", "oriented_rectangle") and len(ring) >= 2 * LEAST_POINTS
    label = class_name(shape.get("label") or "") or None
    one = RawObject(box_around([ring]), label, number, [ring] if has_an_area else ())
    if kind in ("line", "linestrip") and not one.flaw() and (strokes := _strokes(ring)):
        one.polygons = strokes
        left, top, right, bottom = one.box
        one.box = box_around(strokes) if min(right - left, bottom - top) < _LINE_WIDTH else one.box
    if kind == "mask":
        one.runs = _runs(shape, one.box, size)
        one.box = one.runs.extent() if one.runs else one.box
        one.problem = "" if one.runs else "its mask cannot be read, or the file gives no imageWidth and imageHeight"
    return one


def _add_part(whole: RawObject, part: RawObject) -> None:
    whole.box = box_around([whole.box, part.box])
    whole.polygons = [*whole.polygons, *part.polygons]
    masks = [one.runs for one in (whole, part) if one.runs]
    if masks:
        pixels = np.ascontiguousarray(np.max([runs.pixels() for runs in masks], axis=0))
        for ring in whole.polygons:
            fill(pixels, *np.reshape(ring, (-1, 2)).T)
        whole.runs = Runs.of(pixels)
        whole.polygons = ()


class _Reader:
    def __init__(self) -> None:
        self.points: list[tuple[RawObject, str, Ring]] = []  # Each with its object and its name.
        self.ignored: list[str] = []  # The file of each shape that marks an area as having no class.

    def _objects(self, shapes: Sequence[Json], size: Size | None) -> list[RawObject]:
        """Shapes of one group and label are parts of one object. A point is a keypoint of its group's first."""
        objects = []
        groups: dict[str, dict[object, RawObject]] = defaultdict(dict)
        numbered = sorted(enumerate(shapes, 1), key=lambda pair: pair[1].get("shape_type") == "point")
        for number, shape in (pair for pair in numbered if pair[1].get("label") != _IGNORE):
            one = _object(shape, number, size)
            is_alone = shape.get("group_id") is None or one.flaw()
            group = {} if is_alone else groups[str(shape["group_id"])]
            if group and shape.get("shape_type") == "point":
                self.points.append((next(iter(group.values())), str(one.label), one.box[:2]))
            elif group.setdefault(one.label, one) is one:
                if shape.get("shape_type") == "point" and not one.flaw():
                    x, y = one.box[:2]
                    one.polygons = [_circle(x, y, x + _POINT_RADIUS, y)]
                    one.box = box_around(one.polygons)
                objects.append(one)
            else:
                _add_part(group[one.label], one)
        return objects

    def row(self, file: LabelFile) -> Row | None:
        content = file.as_json()
        if not isinstance(content, dict) or "shapes" not in content:
            return None
        shapes = content["shapes"] or []
        if not isinstance(shapes, list) or not all(isinstance(shape, dict) for shape in shapes):
            raise DataError(f'{file.location}: "shapes" is no list of shapes. Save it again in LabelMe.')
        size = stated_size(content.get("imageWidth"), content.get("imageHeight"))
        self.ignored += [file.path for shape in shapes if shape.get("label") == _IGNORE]
        raw = RawObjects(self._objects(shapes, size), "xyxy", file.path, "shape", size)
        row = row_of(file, raw)
        row.second_name = str(content.get("imagePath") or "")
        row.picture = _embedded(file, content)
        return row

    def place_points(self) -> list[str]:
        """Gives the objects their keypoints, and returns the names of those."""
        names = sorted({name for _, name, _ in self.points})
        for one, name, (x, y) in self.points:
            placed = list(one.keypoints) or [0.0] * (3 * len(names))
            start = 3 * names.index(name)
            placed[start : start + 3] = x, y, VISIBLE
            one.keypoints = placed
        return names


def _prefer_picture_files(rows: Sequence[Row], label_files: LabelFiles) -> None:
    """Leaves a row its own picture only where the source has none for it."""
    by_own_name = label_files.index.find([Name(row.name) for row in rows])
    by_second_name = label_files.index.find([Name(row.second_name, row.file) for row in rows])
    claimed = {photo for match in by_own_name for photo in match.photos}
    for row, first, second in zip(rows, by_own_name, by_second_name, strict=True):
        if first.photos or not claimed.issuperset(second.photos):
            row.picture = None


def read(label_files: LabelFiles) -> Annotations | None:
    files = label_files.of_kind("json")
    if not any(map(claims, files)):
        return None
    reader = _Reader()
    rows = read_each(reader.row, [file for file in files if label_files.index.knows(file.own_name) or claims(file)])
    _prefer_picture_files(rows, label_files)
    locations = {row.file for row in rows}
    found = Annotations(rows, [file for file in files if file.location in locations], is_named_as_pictures=True)
    found.keypoint_names = reader.place_points()
    label_files.log.count(f"Shapes labelled {_IGNORE} are no objects", sorted(reader.ignored))
    order_by_lists(found, label_files)
    return found
