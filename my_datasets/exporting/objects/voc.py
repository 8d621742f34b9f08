"""Pascal VOC has JPEGImages, Annotations and ImageSets, with a list of the classes in their order."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from xml.etree import ElementTree

from my_datasets.example.box_formats import from_corners
from my_datasets.exporting.objects.annotated import AnnotatedPhoto, AnnotatedSet, rounded, write_file

HOLDS = ("is_difficult",)
_NOT_IN_XML = re.compile(r"[\0-\x1f]")


def _add(parent: ElementTree.Element, values: Mapping[str, object]) -> None:
    for tag, value in values.items():
        child = ElementTree.SubElement(parent, tag)
        if isinstance(value, Mapping):
            _add(child, value)
        else:
            child.text = _NOT_IN_XML.sub(" ", str(value))


def _as_xml(photo: AnnotatedPhoto) -> str:
    root = ElementTree.Element("annotation")
    size = {**photo.size._asdict(), "depth": 3}
    _add(root, {"folder": "JPEGImages", "filename": photo.name, "size": size, "segmented": 0})
    for outline in photo.outlines:
        edges = map(rounded, from_corners(outline.corners, "xyxy", photo.size))
        values = {
            "name": outline.name,
            "pose": "Unspecified",
            "truncated": 0,
            "difficult": int(outline.is_difficult),
            "bndbox": dict(zip(("xmin", "ymin", "xmax", "ymax"), edges, strict=True)),
        }
        _add(root, {"object": values})
    ElementTree.indent(root)
    return ElementTree.tostring(root, "unicode") + "\n"


def write(annotated: AnnotatedSet, root: Path) -> Sequence[str]:
    stems = defaultdict(list)
    for photo in annotated.photos():
        write_file(root / "JPEGImages" / photo.name, photo.data)
        write_file(root / "Annotations" / f"{photo.stem}.xml", _as_xml(photo))
        stems["val" if photo.split == "validation" else photo.split].append(photo.stem)
    for split, listed in stems.items():
        write_file(root / "ImageSets" / "Main" / f"{split}.txt", "\n".join(sorted(listed)) + "\n")
    write_file(root / "labels.txt", "\n".join(annotated.names) + "\n")
    return HOLDS
