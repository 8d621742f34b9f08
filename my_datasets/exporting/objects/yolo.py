"""YOLO as Ultralytics reads it.

All lines of a set are of one task: poses, or else polygons, or else boxes.
"""

from collections.abc import Sequence
from pathlib import Path

import yaml

from my_datasets.example.box_formats import from_corners
from my_datasets.example.outlines import Outline
from my_datasets.example.polygons import extent_of, joined
from my_datasets.example.transform import Size
from my_datasets.exporting.objects.annotated import AnnotatedPhoto, AnnotatedSet, write_file
from my_datasets.files import Json

_MOST_PIXELS_OFF = 0.5
_MOST_SHARE_OFF = 0.05  # Where more outlines miss their boxes, the boxes are kept in their place.


def _spans_its_box(outline: Outline, size: Size) -> bool:
    """A line holds one polygon and no box, so the polygon must span the box."""
    box = from_corners(outline.corners, "rel_xyxy", size)
    edges = zip(extent_of(outline.polygons), box, (*size, *size), strict=True)
    return all(abs(own - other) * side <= _MOST_PIXELS_OFF for own, other, side in edges)


def _with_one_ring(outline: Outline) -> Outline:
    return outline._replace(polygons=[joined(outline.rings or [outline.box_as_ring])], region=b"")


def _line(outline: Outline, size: Size, as_polygon: bool) -> str:
    numbers = list(outline.polygons[0] if as_polygon else from_corners(outline.corners, "rel_center_xywh", size))
    words = [f"{number:.6f}" for number in numbers]
    words += [f"{x:.6f} {y:.6f} {visibility:g}" for y, x, visibility in outline.keypoints]
    return " ".join([str(outline.label), *words]) + "\n"


def _folder_of(split: str) -> str:
    return "val" if split == "validation" else split


def _setup(annotated: AnnotatedSet) -> Json:
    setup: Json = {folder: f"images/{folder}" for folder in map(_folder_of, annotated.splits)}
    for needed in ("train", "val"):
        if needed not in setup:
            stand_in = "test" if "test" in setup else next(iter(setup))
            setup[needed] = setup[stand_in]
            annotated.notes.append(f"There is no {needed} split, so `{needed}` in data.yaml points at {stand_in}.")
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
    as_polygons = annotated.keypoints is None and annotated.has_outlines
    for photo in annotated.photos():
        write_file(root / "images" / _folder_of(photo.split) / photo.name, photo.data)
        outlines = [outline for outline in photo.outlines if not outline.is_crowd]
        written.append(
            photo._replace(data=b"", outlines=list(map(_with_one_ring, outlines)) if as_polygons else outlines)
        )
    spanning = [_spans_its_box(one, photo.size) for photo in written for one in photo.outlines if as_polygons]
    if spanning.count(False) > _MOST_SHARE_OFF * len(spanning):
        as_polygons = False
    elif count := spanning.count(False):
        annotated.notes.append(f"A line has an outline and no box, so {count:,} object(s) get their outline's box.")
    if count := annotated.counts["is_crowd"]:
        annotated.notes.append(f"{count:,} crowd(s) are no targets, and were left out.")
    for photo in written:
        lines = [_line(outline, photo.size, as_polygons) for outline in photo.outlines]
        write_file(root / "labels" / _folder_of(photo.split) / f"{photo.stem}.txt", "".join(lines))
    write_file(root / "data.yaml", yaml.safe_dump(_setup(annotated), sort_keys=False, allow_unicode=True))
    return ("polygons", "region") if as_polygons else ("keypoints", "flips")
