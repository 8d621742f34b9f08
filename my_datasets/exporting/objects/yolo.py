"""This file writes YOLO as Ultralytics reads it.

All lines of a set are of one task: poses, or else polygons, or else boxes.
"""

from collections.abc import Sequence
from pathlib import Path

import yaml

from my_datasets.example.box_formats import from_corners
from my_datasets.example.outlines import Outline
from my_datasets.example.polygons import extent_of
from my_datasets.example.transform import Size
from my_datasets.exporting.objects.annotated import AnnotatedPhoto, AnnotatedSet, write_file
from my_datasets.files import Json

_MOST_PIXELS_OFF = 0.5


def _is_its_polygon(outline: Outline, size: Size) -> bool:
    """A line holds one polygon and no box, so the polygon must span the box."""
    if len(outline.polygons) != 1:
        return False
    box = from_corners(outline.corners, "rel_xyxy", size)
    edges = zip(extent_of(outline.polygons), box, (*size, *size), strict=True)
    return all(abs(own - other) * side < _MOST_PIXELS_OFF for own, other, side in edges)


def _line(outline: Outline, size: Size, as_polygon: bool) -> str:
    numbers = list(outline.polygons[0] if as_polygon else from_corners(outline.corners, "rel_center_xywh", size))
    words = [f"{number:.6f}" for number in numbers]
    words += [f"{x:.6f} {y:.6f} {visibility:g}" for y, x, visibility in outline.keypoints]
    return " ".join([str(outline.label), *words]) + "\n"


def _folder_of(split: str) -> str:
    return "val" if split == "validation" else split


def _setup(annotated: AnnotatedSet) -> Json:
    setup: Json = {folder: f"images/{folder}" for folder in map(_folder_of, annotated.splits)}
    setup |= {"nc": len(annotated.names), "names": dict(enumerate(annotated.names))}
    if points := annotated.keypoints:
        setup["kpt_shape"] = list(points.shape)
        if points.flips:
            setup["flip_idx"] = list(points.flips)
        if points.names:
            setup["kpt_names"] = {number: list(points.names) for number in range(len(annotated.names))}
    return setup


def write(annotated: AnnotatedSet, root: Path) -> Sequence[str]:
    written: list[AnnotatedPhoto] = []
    for photo in annotated.photos():
        write_file(root / "images" / _folder_of(photo.split) / photo.name, photo.data)
        written.append(photo._replace(data=b""))
    spanned = (_is_its_polygon(outline, photo.size) for photo in written for outline in photo.outlines)
    as_polygons = annotated.keypoints is None and all(spanned)
    for photo in written:
        lines = [_line(outline, photo.size, as_polygons) for outline in photo.outlines]
        write_file(root / "labels" / _folder_of(photo.split) / f"{photo.stem}.txt", "".join(lines))
    write_file(root / "data.yaml", yaml.safe_dump(_setup(annotated), sort_keys=False, allow_unicode=True))
    return ("polygons",) if as_polygons else ("keypoints", "flips")
