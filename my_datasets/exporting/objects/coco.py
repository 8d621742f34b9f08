"""COCO JSON has a folder of photos and a file of annotations for each split."""

import itertools
import json
from collections.abc import Sequence
from pathlib import Path

from my_datasets.example.box_formats import from_corners, point_in
from my_datasets.example.outlines import Outline
from my_datasets.exporting.objects.annotated import AnnotatedPhoto, AnnotatedSet, rounded, write_file
from my_datasets.files import Json

HOLDS = ("keypoints", "polygons", "is_crowd", "flips")


def _area(ring: Sequence[float]) -> float:
    points = list(zip(ring[0::2], ring[1::2], strict=True))
    sides = zip(points, points[1:] + points[:1], strict=True)
    return abs(sum(x * next_y - next_x * y for (x, y), (next_x, next_y) in sides)) / 2


def _annotation(outline: Outline, photo: AnnotatedPhoto) -> Json:
    box = list(map(rounded, from_corners(outline.corners, "xywh", photo.size)))
    rings = [
        [rounded(part * side) for part, side in zip(ring, itertools.cycle(photo.size))] for ring in outline.polygons
    ]
    annotation: Json = {
        "category_id": outline.label + 1,
        "bbox": box,
        "area": rounded(sum(map(_area, rings)) or box[2] * box[3]),
        "iscrowd": int(outline.is_crowd),
        "segmentation": rings,
    }
    if outline.keypoints:
        points = [(*point_in(y, x, "xywh", photo.size), visibility) for y, x, visibility in outline.keypoints]
        annotation["keypoints"] = [rounded(part) for point in points for part in point]
        annotation["num_keypoints"] = sum(visibility > 0 for _, _, visibility in points)
    return annotation


def _categories(annotated: AnnotatedSet) -> list[Json]:
    shared: Json = {"supercategory": ""}
    if annotated.keypoints:
        shared |= {"keypoints": annotated.point_names, "skeleton": []}
        if annotated.keypoints.flips:
            shared["flip_idx"] = annotated.keypoints.flips
    return [{"id": number, "name": name, **shared} for number, name in enumerate(annotated.names, 1)]


def write(annotated: AnnotatedSet, root: Path) -> Sequence[str]:
    images: dict[str, list[Json]] = {split: [] for split in annotated.splits}
    annotations: dict[str, list[Json]] = {split: [] for split in annotated.splits}
    annotation_ids = itertools.count(1)
    for number, photo in enumerate(annotated.photos(), 1):
        write_file(root / photo.split / photo.name, photo.data)
        images[photo.split].append({"id": number, "file_name": photo.name, **photo.size._asdict()})
        for outline in photo.outlines:
            ids = {"id": next(annotation_ids), "image_id": number}
            annotations[photo.split].append(ids | _annotation(outline, photo))
    for split in annotated.splits:
        content = {
            "info": {},
            "licenses": [],
            "categories": _categories(annotated),
            "images": images[split],
            "annotations": annotations[split],
        }
        write_file(root / "annotations" / f"instances_{split}.json", json.dumps(content))
    return HOLDS
