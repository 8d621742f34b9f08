"""Pascal VOC has JPEGImages, Annotations and ImageSets, with a list of the classes in their order."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from xml.etree import ElementTree

from my_datasets.example.box_formats import from_corners
from my_datasets.exporting.objects.annotated import AnnotatedPhoto, AnnotatedSet, write_file
from my_datasets.labels.voc import OUR_DATABASE
from my_datasets.options import Options
from my_datasets.photos import jpeg
from my_datasets.photos.prepare import prepare

HOLDS = ("is_difficult",)
_NOT_IN_XML = re.compile(r"[\0-\x1f]")


def _add(parent: ElementTree.Element, values: Mapping[str, object]) -> None:
    for tag, value in values.items():
        child = ElementTree.SubElement(parent, tag)
        if isinstance(value, Mapping):
            _add(child, value)
        else:
            child.text = _NOT_IN_XML.sub(" ", str(value))


def _whole(start: float, end: float, side: int) -> tuple[int, int]:
    """Rounds two edges to whole pixels, at least one apart."""
    first = min(round(start), side - 1)
    return first, max(round(end), first + 1)


def _as_jpeg(data: bytes) -> bytes:
    return data if data.startswith(jpeg.START) else prepare(data, Options()).data


def _as_xml(photo: AnnotatedPhoto) -> str:
    root = ElementTree.Element("annotation")
    size = {**photo.size._asdict(), "depth": 3}
    _add(root, {"folder": "JPEGImages", "filename": f"{photo.stem}.jpg", "source": {"database": OUR_DATABASE}})
    _add(root, {"size": size, "segmented": 0})
    for outline in photo.outlines:
        left, top, right, bottom = from_corners(outline.corners, "xyxy", photo.size)
        left, right = _whole(left, right, photo.size.width)
        top, bottom = _whole(top, bottom, photo.size.height)
        touches_the_edge = left == 0 or top == 0 or right == photo.size.width or bottom == photo.size.height
        values = {
            "name": outline.name,
            "pose": "Unspecified",
            "truncated": int(touches_the_edge),
            "difficult": int(outline.is_difficult),
            "bndbox": {"xmin": left, "ymin": top, "xmax": right, "ymax": bottom},
        }
        _add(root, {"object": values})
    ElementTree.indent(root)
    return ElementTree.tostring(root, "unicode") + "\n"


def write(annotated: AnnotatedSet, root: Path) -> Sequence[str]:
    stems = defaultdict(list)
    for photo in annotated.photos():
        write_file(root / "JPEGImages" / f"{photo.stem}.jpg", _as_jpeg(photo.data))
        write_file(root / "Annotations" / f"{photo.stem}.xml", _as_xml(photo))
        stems["val" if photo.split == "validation" else photo.split].append(photo.stem)
    for split, listed in stems.items():
        write_file(root / "ImageSets" / "Main" / f"{split}.txt", "\n".join(sorted(listed)) + "\n")
    write_file(root / "labels.txt", "\n".join(annotated.names) + "\n")
    return HOLDS
