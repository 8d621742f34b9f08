"""COCO JSON has one file, or one for each split."""

import json
import re
import shlex
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from my_datasets.errors import DataError, counted, first_few
from my_datasets.example.columns import IMAGE_ID, Category, Column, PlainColumn, Storage
from my_datasets.example.polygons import LEAST_POINTS, Ring
from my_datasets.example.raw_objects import RawObject, RawObjects
from my_datasets.example.runs import Runs
from my_datasets.example.transform import Size
from my_datasets.files import Json
from my_datasets.labels.annotations import (
    Annotations,
    as_floats,
    box_around,
    class_name,
    is_set,
    row_of,
    stated_size,
)
from my_datasets.labels.label_file import LabelFile, LabelFiles
from my_datasets.sources.listing import Log
from my_datasets.sources.rows import Row

_KEYS = re.compile(r'"(images|annotations|categories|licenses|info)"\s*:')
_NAME_KEYS = ("file_name", "filename", "coco_url", "path")
_NAME = re.compile(rf'"(?:{"|".join(_NAME_KEYS)})"\s*:\s*("(?:[^"\\]|\\["\\/bfnrt]|\\u[0-9a-fA-F]{{4}})*")')
_KEPT_OF_A_CATEGORY = ("id", "name", "supercategory", "keypoints", "skeleton")
_SHAPES = re.compile(r'"(bbox|segmentation|keypoints)"\s*:')


def claims(file: LabelFile) -> bool:
    head = file.head() if file.kind == "json" else ""
    return head.startswith("{") and _KEYS.search(head) is not None and '"shapes"' not in head


def names(file: LabelFile) -> list[str]:
    """Finds the photos without parsing the file. One that has no boxes or outlines, as one of captions, names none."""
    text = file.text()
    if not _SHAPES.search(text) or '"segments_info"' in text:
        return []
    return [json.loads(quoted, strict=False) for quoted in _NAME.findall(text)]


class _Parser:
    """It makes each annotation compact as soon as it is parsed, so that a large file never lies in memory as dicts."""

    def __init__(self) -> None:
        self.objects: dict[object, list[RawObject]] = defaultdict(list)  # By the id of their picture.
        self.count = 0
        self.others = 0  # Captions, and segments of a panoptic picture.
        self.without_polygon = 0
        self.has_crowds = False

    def __call__(self, content: Json) -> object:
        if "image_id" not in content or ("category_id" not in content and "height" in content):
            return content
        if "category_id" not in content and "bbox" not in content:
            self.others += 1
            return None
        self.count += 1
        drawn = RawObject((), _as_id(content.get("category_id")), content.get("id", self.count))
        segmentation = content.get("segmentation")
        if isinstance(segmentation, dict) and segmentation.get("counts"):
            _add_runs(drawn, segmentation)
        elif segmentation:
            drawn.polygons = self._rings(segmentation)
        drawn.keypoints = as_floats(content["keypoints"]) if content.get("keypoints") else ()
        drawn.box = as_floats(content.get("bbox") or ())
        if not any(drawn.box):
            drawn.box = _box_of(drawn) or drawn.box
        crowd = content.get("iscrowd")
        self.has_crowds |= crowd is not None
        drawn.is_crowd = bool(crowd) and is_set(crowd)
        if drawn.problem and drawn.is_crowd and any(drawn.box):  # It is no target, so its box will do.
            drawn.problem = ""
            self.without_polygon += 1
        self.objects[_as_id(content["image_id"])].append(drawn)
        return None

    def _rings(self, segmentation: object) -> Sequence[Ring]:
        rings = []
        if isinstance(segmentation, list):
            listed = segmentation if isinstance(segmentation[0], list) else [segmentation]
            rings = [as_floats(ring) for ring in listed if isinstance(ring, list) and len(ring) >= 2 * LEAST_POINTS]
        if not rings:
            self.without_polygon += segmentation != [[]]
        return tuple(rings)


def _as_id(value: object) -> int | str:
    """Some tools write the same id as a number in one place and as text in another."""
    if isinstance(value, int):
        return value
    text = str(value).removesuffix(".0")
    return int(text) if text.isascii() and text.isdigit() and len(text) < 19 else text


def _add_runs(drawn: RawObject, segmentation: Json) -> None:
    try:
        height, width = segmentation["size"]
        drawn.runs = Runs.parse(Size(int(width), int(height)), segmentation["counts"])
    except (KeyError, TypeError, ValueError, OverflowError):
        drawn.problem = "its run lengths do not add up to their size"


def _box_of(drawn: RawObject) -> Sequence[float]:
    points = zip(drawn.keypoints[0::3], drawn.keypoints[1::3], drawn.keypoints[2::3], strict=False)
    rings = drawn.polygons or [[x, y] for x, y, visibility in points if visibility]
    around = drawn.runs.extent() if drawn.runs else box_around(rings)
    if len(around) < 4:
        return ()
    left, top, right, bottom = around
    return left, top, right - left, bottom - top


class _Sheet(NamedTuple):
    """This is one parsed file."""

    file: LabelFile
    images: list[Json]
    categories: dict[int | str, Json]
    parser: _Parser


def _listed(content: Json, key: str, file: LabelFile) -> list[Json]:
    listed = content.get(key) or []
    if not isinstance(listed, list):
        raise DataError(f'{file.location}: "{key}" is no list. Export it again as COCO JSON.')
    for number, one in enumerate(listed, 1):
        if not isinstance(one, dict) or "id" not in one:
            raise DataError(f'{file.location}: entry {number} of "{key}" has no "id". Give each one.')
    return listed


def _parse(file: LabelFile) -> _Sheet | None:
    """Parses one file, or returns None for any other JSON, such as COCO's captions."""
    parser = _Parser()
    content = file.as_json(parser)
    if not isinstance(content, dict) or not {"images", "annotations"} <= content.keys():
        return None
    if parser.others and not parser.count:
        return None
    if not isinstance(content["annotations"], list) or any(content["annotations"]):
        raise DataError(f'{file.location}: an entry of "annotations" has no "image_id". Give each one.')
    categories: dict[int | str, Json] = {}
    for one in _listed(content, "categories", file):
        first = categories.setdefault(_as_id(one["id"]), one)
        if _name_of(first) != _name_of(one):
            raise DataError(
                f"{file.location} gives the category id {one['id']} to both '{_name_of(first)}' and "
                f"'{_name_of(one)}', so their objects cannot be told apart. Give each category an id of its own."
            )
    return _Sheet(file, _listed(content, "images", file), categories, parser)


def _name_of(category: Json) -> str:
    return class_name(category.get("name") or category["id"])


def _name_classes(sheet: _Sheet, log: Log) -> dict[object, str]:
    """Returns the class of each id. The parent of them all that Roboflow adds is none."""
    used = {one.label for objects in sheet.parser.objects.values() for one in objects}
    if not sheet.categories:
        sheet.categories.update({label: {"id": label} for label in used if label is not None})
    parents = {str(one.get("supercategory")) for one in sheet.categories.values()}
    names: dict[object, str] = {}
    taken = set()
    for own_id, category in sorted(sheet.categories.items(), key=lambda pair: _id_order(pair[0])):
        if own_id not in used and category.get("supercategory") == "none" and str(category.get("name")) in parents:
            continue
        name = _name_of(category)
        names[own_id] = f"{name} ({own_id})" if name in taken else name
        if name in taken:
            merging = shlex.quote(f"{names[own_id]}={name}")
            log.note(f"{sheet.file.path} has two categories called '{name}'. To make them one, add --rename {merging}.")
        taken.add(name)
    return names


def _id_order(own_id: int | str) -> tuple[bool, int | str]:
    return isinstance(own_id, str), own_id


def _categories(sheets: Sequence[_Sheet], names: Sequence[Mapping[object, str]], log: Log) -> list[Category]:
    """Returns the categories of all files in the order of their ids, each name once."""
    listed = [
        (own_id, own_names.get(own_id, ""), category)
        for sheet, own_names in zip(sheets, names, strict=True)
        for own_id, category in sheet.categories.items()
    ]
    by_name: dict[str, Category] = {}
    ids = defaultdict(set)
    for own_id, name, category in sorted(listed, key=lambda entry: (_id_order(entry[0]), entry[1])):
        described = {key: category[key] for key in _KEPT_OF_A_CATEGORY if key in category}
        by_name.setdefault(name, Category(name, json.dumps(described)))
        ids[name].add(own_id)
    several = [name for name, own in ids.items() if name and len(own) > 1]
    log.count("Classes whose ids differ between the files are one class, with the lowest id", several)
    return list(by_name.values())


def _point_names(category: Json) -> list[str]:
    listed = category.get("keypoints")
    return list(map(class_name, listed)) if isinstance(listed, list) else []


def _stated_flips(sheets: Sequence[_Sheet], names: Sequence[str]) -> Sequence[int]:
    for sheet in sheets:
        for category in sheet.categories.values():
            flips = category.get("flip_idx")
            if _point_names(category) == names and isinstance(flips, list):
                return flips if sorted(map(str, flips)) == sorted(map(str, range(len(names)))) else ()
    return ()


def _place_points(one: RawObject, own: Sequence[str], everyones: Sequence[str]) -> str:
    """Where classes have different keypoints, each takes its place among all of them. Gives any problem."""
    if own and len(one.keypoints) != 3 * len(own):
        return f"it has {len(one.keypoints)} numbers as keypoints, and its category needs {3 * len(own)}"
    if own and own != everyones:
        placed = [0.0] * (3 * len(everyones))
        for number, name in enumerate(own):
            start = 3 * everyones.index(name)
            placed[start : start + 3] = one.keypoints[3 * number : 3 * number + 3]
        one.keypoints = placed
    return ""


def _rows(sheet: _Sheet, names: Mapping[object, str], point_names: Sequence[str]) -> Iterator[Row]:
    own_points: dict[object, list[str]] = {key: _point_names(one) for key, one in sheet.categories.items()}
    for image in sheet.images:
        objects = sheet.parser.objects.get(_as_id(image["id"]), [])
        size = stated_size(image.get("width"), image.get("height"))
        size = size or next((one.runs.size for one in objects if one.runs), None)
        raw = RawObjects(objects, "xywh", sheet.file.path, "annotation", size)
        row = row_of(sheet.file, raw, str(next((image[key] for key in _NAME_KEYS if image.get(key)), image["id"])))
        row.values[IMAGE_ID] = image["id"]
        for one in objects:
            if one.runs and size and one.runs.size != size:
                one.problem = "its mask is {} x {}, and its image is {} x {}".format(*one.runs.size, *size)
            if one.label not in names:
                row.problem = f"{raw.where([one])}: its category_id {one.label} is not among the categories"
            elif one.keypoints and (flaw := _place_points(one, own_points[one.label], point_names)):
                row.problem = f"{raw.where([one])}: {flaw}"
            one.label = names.get(one.label)
        yield row


def _require_distinct_ids(sheet: _Sheet) -> None:
    counts = Counter(_as_id(image["id"]) for image in sheet.images)
    if repeated := [str(one) for one, count in counts.items() if count > 1]:
        raise DataError(
            f"{sheet.file.location} gives several images the id {first_few(repeated)}, so their objects cannot be "
            "told apart. Give each image an id of its own."
        )


def _merged(sheets: Sequence[_Sheet]) -> list[_Sheet]:
    """COCO's person_keypoints files repeat objects of its instances files, with their keypoints."""

    def pictures(sheet: _Sheet) -> set[tuple[object, str]]:
        return {(_as_id(image["id"]), str(image.get("file_name"))) for image in sheet.images}

    def has_points(sheet: _Sheet) -> bool:
        return any(map(_point_names, sheet.categories.values()))

    kept = [sheet for sheet in sheets if not has_points(sheet)]
    plain = list(kept)
    for sheet in filter(has_points, sheets):
        whole = next((other for other in plain if pictures(sheet) == pictures(other)), None)
        if whole is None:
            kept.append(sheet)
            continue
        whole.categories.update(sheet.categories)
        for picture, objects in sheet.parser.objects.items():
            by_id = {str(one.place): one for one in whole.parser.objects[picture]}
            for one in objects:
                twin = by_id.get(str(one.place))
                if twin and twin.label == one.label:
                    twin.keypoints = one.keypoints
                else:
                    whole.parser.objects[picture].append(one)
    return kept


def _notes(sheet: _Sheet) -> Iterator[str]:
    known = {_as_id(image["id"]) for image in sheet.images}
    lost = [str(one.place) for key, objects in sheet.parser.objects.items() if key not in known for one in objects]
    if lost:
        yield counted(f"Annotations in {sheet.file.path} whose image_id is that of no image", lost)
    if count := sheet.parser.without_polygon:
        yield f"{count:,} object(s) in {sheet.file.path} have a broken or too short outline, and keep their box."


def _id_column(rows: Sequence[Row]) -> Column:
    """Ids stay as they are written, since scores are joined on them: whole numbers, or else text."""
    if all(type(own := row.values[IMAGE_ID]) is int and abs(own) < 1 << 63 for row in rows):
        return PlainColumn(storage=Storage.INT)
    for row in rows:
        row.values[IMAGE_ID] = str(row.values[IMAGE_ID])
    return PlainColumn(storage=Storage.TEXT)


def read(label_files: LabelFiles) -> Annotations | None:
    parsed = list(filter(None, map(_parse, filter(claims, label_files.of_kind("json")))))
    if not parsed:
        return None
    sheets = _merged(parsed)
    lists = [_point_names(category) for sheet in sheets for category in sheet.categories.values()]
    point_names = list(dict.fromkeys(name for listed in lists for name in listed))
    if len({tuple(listed) for listed in lists if listed}) == 1:  # One list may hold a name twice.
        point_names = max(lists, key=len)

    class_names = [_name_classes(sheet, label_files.log) for sheet in sheets]
    found = Annotations([], [sheet.file for sheet in parsed], keypoint_names=point_names)
    found.categories = _categories(sheets, class_names, label_files.log)
    found.names = [one.name for one in found.categories if one.name]
    found.flips = tuple(map(int, _stated_flips(sheets, point_names)))
    found.flags = ["is_crowd"] if any(sheet.parser.has_crowds for sheet in sheets) else []
    for sheet, own_names in zip(sheets, class_names, strict=True):
        _require_distinct_ids(sheet)
        label_files.log.note(*_notes(sheet))
        found.rows += _rows(sheet, own_names, point_names)
    found.columns = {IMAGE_ID: _id_column(found.rows)}
    return found
