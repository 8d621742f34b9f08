"""COCO JSON has one file, or one for each split."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from my_datasets.errors import DataError, counted, first_few
from my_datasets.example.drawing import Drawing, DrawnObject
from my_datasets.example.polygons import LEAST_POINTS, Ring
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
from my_datasets.labels.label_file import LabelFile, Offer
from my_datasets.sources.rows import Row

_KEYS = re.compile(r'"(images|annotations|categories|licenses|info)"\s*:')
_NAME_KEYS = ("file_name", "filename", "coco_url", "path")
_NAME = re.compile(rf'"(?:{"|".join(_NAME_KEYS)})"\s*:\s*("(?:[^"\\]|\\["\\/bfnrt]|\\u[0-9a-fA-F]{{4}})*")')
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
        self.objects: dict[object, list[DrawnObject]] = defaultdict(list)  # By the id of their picture.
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
        segmentation = content.get("segmentation")
        rings = self._rings(segmentation) if segmentation else ()
        keypoints = as_floats(content["keypoints"]) if content.get("keypoints") else ()
        box = as_floats(content.get("bbox") or ())
        if not any(box) and (rings or keypoints):
            box = _box_of(rings, keypoints) or box
        crowd = content.get("iscrowd")
        self.has_crowds |= crowd is not None
        label = _as_id(content.get("category_id"))
        drawn = DrawnObject(box, label, content.get("id", self.count), rings, keypoints, bool(crowd) and is_set(crowd))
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


def _box_of(rings: Sequence[Ring], keypoints: Sequence[float]) -> Sequence[float]:
    points = zip(keypoints[0::3], keypoints[1::3], keypoints[2::3], strict=False)
    around = box_around(rings or [[x, y] for x, y, visibility in points if visibility])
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
    categories = {_as_id(one["id"]): one for one in _listed(content, "categories", file)}
    return _Sheet(file, _listed(content, "images", file), categories, parser)


def _name_of(category: Json) -> str:
    return class_name(category.get("name") or category["id"])


def _class_names(sheets: Sequence[_Sheet]) -> list[str]:
    """Returns the classes in the order of their ids, without the parent of them all that Roboflow adds."""
    found = []
    for sheet in sheets:
        used = {one.label for objects in sheet.parser.objects.values() for one in objects}
        if not sheet.categories:
            sheet.categories.update({label: {"id": label} for label in used if label is not None})
        parents = {str(one.get("supercategory")) for one in sheet.categories.values()}
        for own_id, category in sheet.categories.items():
            is_a_parent = category.get("supercategory") == "none" and str(category.get("name")) in parents
            if own_id in used or not is_a_parent:
                found.append((isinstance(own_id, str), own_id, _name_of(category)))
    return list(dict.fromkeys(name for _, _, name in sorted(found)))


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


def _place_points(one: DrawnObject, own: Sequence[str], everyones: Sequence[str]) -> str:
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


def _rows(sheet: _Sheet, point_names: Sequence[str]) -> Iterator[Row]:
    names: dict[object, str] = {key: _name_of(one) for key, one in sheet.categories.items()}
    own_points: dict[object, list[str]] = {key: _point_names(one) for key, one in sheet.categories.items()}
    for image in sheet.images:
        objects = sheet.parser.objects.get(_as_id(image["id"]), [])
        size = stated_size(image.get("width"), image.get("height"))
        drawing = Drawing(objects, "xywh", sheet.file.path, "annotation", size)
        row = row_of(sheet.file, drawing, str(next((image[key] for key in _NAME_KEYS if image.get(key)), image["id"])))
        for one in objects:
            if one.label not in names:
                row.problem = f"{drawing.where([one])}: its category_id {one.label} is not among the categories"
            elif one.keypoints and (flaw := _place_points(one, own_points[one.label], point_names)):
                row.problem = f"{drawing.where([one])}: {flaw}"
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
        yield f"{count:,} object(s) in {sheet.file.path} have RLE or under three points as outline, and keep their box."


def read(offer: Offer) -> Annotations | None:
    parsed = list(filter(None, map(_parse, filter(claims, offer.of_kind("json")))))
    if not parsed:
        return None
    sheets = _merged(parsed)
    lists = [_point_names(category) for sheet in sheets for category in sheet.categories.values()]
    point_names = list(dict.fromkeys(name for listed in lists for name in listed))
    if len({tuple(listed) for listed in lists if listed}) == 1:  # One list may hold a name twice.
        point_names = max(lists, key=len)

    found = Annotations([], [sheet.file for sheet in parsed], _class_names(sheets), keypoint_names=point_names)
    found.flips = tuple(map(int, _stated_flips(sheets, point_names)))
    found.flags = ["is_crowd"] if any(sheet.parser.has_crowds for sheet in sheets) else []
    for sheet in sheets:
        _require_distinct_ids(sheet)
        offer.log.note(*_notes(sheet))
        found.rows += _rows(sheet, point_names)
    return found
