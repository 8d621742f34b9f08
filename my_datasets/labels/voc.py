"""Pascal VOC has an XML file for each picture."""

import re
from xml.etree.ElementTree import Element, ParseError

from my_datasets.errors import DataError
from my_datasets.example.polygons import LEAST_POINTS, Ring
from my_datasets.example.raw_objects import RawObject, RawObjects
from my_datasets.files import decode_text
from my_datasets.labels.annotations import Annotations, as_floats, box_around, class_name, is_set, row_of, stated_size
from my_datasets.labels.label_file import LabelFile, LabelFiles, read_each
from my_datasets.labels.side_files import order_by_lists
from my_datasets.sources.rows import Row

_ROOT = re.compile(r"<annotation[\s>/]")
_DECLARATION = re.compile(r"""<\?xml[^>]*encoding\s*=\s*["']((?!utf)[\w.-]+)""", re.IGNORECASE)
OUR_DATABASE = "my_datasets"  # An export of ours says so, as its list of classes is to be taken as it is.
_EDGES = ("xmin", "ymin", "xmax", "ymax")


def claims(file: LabelFile) -> bool:
    return file.kind == "xml" and _ROOT.search(file.head()) is not None and "<robndbox>" not in file.head()


def names(file: LabelFile) -> list[str]:
    return re.findall(r"<filename>(.*?)</filename>", file.head())


def _parse(file: LabelFile) -> Element:
    from defusedxml import DefusedXmlException, ElementTree

    data = file.data()
    declared = _DECLARATION.match(file.head())
    text, _ = decode_text(data, file.location, declared[1] if declared else "")
    try:
        root: Element = ElementTree.fromstring(text.lstrip())
    except DefusedXmlException as error:
        raise DataError(f"{file.location} declares entities, which are never expanded. Remove its DOCTYPE.") from error
    except ParseError as error:
        raise DataError(f"{file.location} is not valid XML: {error}. Mend it, or remove it.") from error
    return root


def _ring(polygon: Element) -> Ring:
    """Reads x1, y1, x2 and so on, or points that each hold an x and a y."""
    return as_floats([part.text for part in polygon.iter() if re.fullmatch(r"[xy]\d*", part.tag)])


def _object(element: Element, number: int) -> RawObject:
    rings = [ring for ring in map(_ring, element.findall("polygon")) if len(ring) >= 2 * LEAST_POINTS]
    if element.find("bndbox") is None:
        box = box_around(rings)
    else:
        box = as_floats([element.findtext(f"bndbox/{edge}") for edge in _EDGES])
    label = class_name(element.findtext("name") or "") or None
    return RawObject(box, label, number, polygons=rings, is_difficult=is_set(element.findtext("difficult")))


def read(label_files: LabelFiles) -> Annotations | None:
    files = label_files.of_kind("xml")
    if not any(map(claims, files)):
        return None
    flags = set()
    databases = set()

    def read_row(file: LabelFile) -> Row | None:
        root = _parse(file)
        if root.tag != "annotation":
            return None
        if root.find("object/difficult") is not None:
            flags.add("is_difficult")
        databases.add(root.findtext("source/database"))
        objects = [_object(element, number) for number, element in enumerate(root.findall("object"), 1)]
        size = stated_size(root.findtext("size/width"), root.findtext("size/height"))
        row = row_of(file, RawObjects(objects, "xyxy", file.path, size=size))
        row.second_name = (root.findtext("filename") or "").strip()  # It goes stale when a photo is renamed.
        return row

    found = Annotations(read_each(read_row, files), files, is_named_as_pictures=True, flags=flags)
    order_by_lists(found, label_files, is_exact=OUR_DATABASE in databases)
    return found
