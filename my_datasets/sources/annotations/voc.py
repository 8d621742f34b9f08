"""Pascal VOC: an XML file for each picture, and ImageSets for the splits."""

import posixpath
import re
from xml.etree.ElementTree import Element, ParseError

from my_datasets.errors import DataError, counted
from my_datasets.example.drawing import Drawing, DrawnObject
from my_datasets.example.polygons import LEAST_POINTS, Ring
from my_datasets.sources.annotations.annotations import (
    AnnotationFile,
    Annotations,
    Mention,
    Offered,
    as_floats,
    box_around,
    class_name,
    is_set,
    read_each,
    stated_size,
)
from my_datasets.sources.annotations.class_lists import order_by_a_list
from my_datasets.sources.entry import without_photo_suffix
from my_datasets.sources.finder import loosely

_ROOT = re.compile(r"<annotation[\s>/]")
_EDGES = ("xmin", "ymin", "xmax", "ymax")
_SET_NAMES = {
    "train": "train",
    "val": "validation",
    "valid": "validation",
    "validation": "validation",
    "test": "test",
    "trainval": "train",
}
_SET_FILE = re.compile(rf"(?:.*/)?ImageSets/(?:Main/)?({'|'.join(_SET_NAMES)})\.txt", re.IGNORECASE)


def claims(file: AnnotationFile) -> bool:
    return file.kind == "xml" and _ROOT.search(file.head()) is not None


def _parse(file: AnnotationFile) -> Element:
    from defusedxml import DefusedXmlException, ElementTree

    try:
        root: Element = ElementTree.fromstring(file.text().lstrip())
    except DefusedXmlException as error:
        raise DataError(f"{file.location} declares entities, which are never expanded. Remove its DOCTYPE.") from error
    except ParseError as error:
        raise DataError(f"{file.location} is not valid XML: {error}. Mend it, or remove it.") from error
    return root


def _ring(polygon: Element) -> Ring:
    """As x1, y1, x2 and so on, or as points that each hold an x and a y."""
    return as_floats([part.text for part in polygon.iter() if re.fullmatch(r"[xy]\d*", part.tag)])


def _object(element: Element, number: int) -> DrawnObject:
    rings = [ring for ring in map(_ring, element.findall("polygon")) if len(ring) >= 2 * LEAST_POINTS]
    if element.find("bndbox") is None:
        box = box_around(rings)
    else:
        box = as_floats([element.findtext(f"bndbox/{edge}") for edge in _EDGES])
    label = class_name(element.findtext("name") or "") or None
    return DrawnObject(box, label, number, rings, is_difficult=is_set(element.findtext("difficult")))


def _stages(offered: Offered) -> tuple[dict[str, str], list[AnnotationFile]]:
    """The split of each picture by its stem. A picture in several lists goes by the first, and trainval is the last."""
    found = [(match[1].lower(), file) for file in offered.around() if (match := _SET_FILE.fullmatch(file.location))]
    stages: dict[str, str] = {}
    for name, file in sorted(found, key=lambda pair: list(_SET_NAMES).index(pair[0])):
        for line in file.lines():
            for written in (line, re.sub(r"\s+-?[01]$", "", line)):
                stages.setdefault(without_photo_suffix(posixpath.basename(loosely(written))), _SET_NAMES[name])
    return stages, [file for _, file in found]


def read(offered: Offered) -> Annotations | None:
    files = offered.of_kind("xml")
    if not any(map(claims, files)):
        return None
    stages, set_files = _stages(offered)
    flags = set()

    def mention(file: AnnotationFile) -> Mention | None:
        root = _parse(file)
        if root.tag != "annotation":
            return None
        if root.find("object/difficult") is not None:
            flags.add("is_difficult")
        objects = [_object(element, number) for number, element in enumerate(root.findall("object"), 1)]
        size = stated_size(root.findtext("size/width"), root.findtext("size/height"))
        stem = without_photo_suffix(loosely(posixpath.splitext(file.name)[0]))
        name = (root.findtext("filename") or "").strip()
        return Mention(file, name, Drawing(objects, "xyxy", file.path, size=size), stages.get(stem))

    mentions = read_each(mention, files)
    found = Annotations("Pascal VOC", mentions, [*files, *set_files], is_named_as_pictures=True, flags=flags)
    if stages and (unlisted := [one.file.path for one in mentions if one.stage is None]):
        found.notes.append(counted("Annotations that no list in ImageSets names stay in train", unlisted))
    order_by_a_list(found, offered)
    return found
