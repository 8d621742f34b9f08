"""COCO JSON has a folder of photos and a file of annotations for each split."""

import itertools
import json
from collections.abc import Collection, Sequence
from pathlib import Path

from my_datasets.errors import counted
from my_datasets.example.box_formats import from_corners, point_in
from my_datasets.example.outlines import Outline
from my_datasets.example.polygons import Ring
from my_datasets.example.regions import Region
from my_datasets.example.runs import Runs
from my_datasets.example.transform import Size
from my_datasets.exporting.objects.annotated import AnnotatedPhoto, AnnotatedSet, rounded, write_file
from my_datasets.files import Json

_FIRST_FREE_ID = 1_000_000_000
HOLDS = ("keypoints", "polygons", "region", "is_crowd", "flips")


def _area(ring: Sequence[float]) -> float:
    points = list(zip(ring[0::2], ring[1::2], strict=True))
    sides = zip(points, points[1:] + points[:1], strict=True)
    return abs(sum(x * next_y - next_x * y for (x, y), (next_x, next_y) in sides)) / 2


def _in_pixels(ring: Ring, size: Size) -> list[float]:
    return [rounded(part * side) for part, side in zip(ring, itertools.cycle(size))]


def _segmentation(outline: Outline, size: Size, needs_one: bool) -> Json:
    """Returns an object's outline and its area. pycocotools fails on an empty outline, so a box stands in for it."""
    if not outline.polygons and outline.region and (pixels := Region(outline.region).pixels()).any():
        runs = Runs.of(pixels)
        counts = runs.counts.tolist() if outline.is_crowd else runs.as_text()  # As in COCO's own files.
        return {"segmentation": {"size": list(pixels.shape), "counts": counts}, "area": int(pixels.sum())}
    rings = [_in_pixels(ring, size) for ring in outline.polygons or [outline.box_as_ring]]
    covered = int(Region(outline.polygons, size).pixels().sum()) if len(rings) > 1 else 0  # Rings may overlap.
    return {"segmentation": rings if needs_one else [], "area": rounded(covered or sum(map(_area, rings)))}


def _annotation(outline: Outline, size: Size, category: Json, annotated: AnnotatedSet) -> Json:
    annotation: Json = {
        "category_id": category["id"],
        "bbox": list(map(rounded, from_corners(outline.corners, "xywh", size))),
        "iscrowd": int(outline.is_crowd),
        **_segmentation(outline, size, annotated.has_outlines),
    }
    if own_names := category.get("keypoints") if outline.keypoints else None:
        everyones = annotated.point_names
        places = range(len(everyones)) if own_names == everyones else map(everyones.index, own_names)
        points = [(*point_in(y, x, "xywh", size), seen) for y, x, seen in (outline.keypoints[one] for one in places)]
        annotation["keypoints"] = [rounded(part) for point in points for part in point]
        annotation["num_keypoints"] = sum(visibility > 0 for _, _, visibility in points)
    elif annotated.keypoints:
        annotation["num_keypoints"] = 0  # COCOeval asks every object for it.
    return annotation


def _categories(annotated: AnnotatedSet) -> list[Json]:
    categories = annotated.categories()
    if annotated.keypoints is None:
        return categories
    everyones = annotated.point_names
    listing = [one for one in categories if one.get("keypoints") and set(one["keypoints"]) <= set(everyones)]
    for category in listing or categories:
        category["keypoints"] = category["keypoints"] if listing else everyones
        category.setdefault("skeleton", [])
        if category["keypoints"] == everyones and annotated.keypoints.flips:
            category["flip_idx"] = annotated.keypoints.flips
    return categories


def _free_id(photo: AnnotatedPhoto, taken: Collection[int | str]) -> int | str:
    """Photos that came from several files may have one id."""
    return next(
        one for one in itertools.chain([photo.id], itertools.count(len(taken) + _FIRST_FREE_ID)) if one not in taken
    )


def write(annotated: AnnotatedSet, root: Path) -> Sequence[str]:
    images: dict[str, dict[int | str, Json]] = {split: {} for split in annotated.splits}
    annotations: dict[str, list[Json]] = {split: [] for split in annotated.splits}
    annotation_ids = itertools.count(1)
    categories = _categories(annotated)
    renumbered = []
    for photo in annotated.photos():
        write_file(root / photo.split / photo.name, photo.data)
        image_id = _free_id(photo, images[photo.split])
        renumbered += [photo.name] if image_id != photo.id else []
        images[photo.split][image_id] = {"id": image_id, "file_name": photo.name, **photo.size._asdict()}
        if len(categories) < len(annotated.names):  # An object with no class has been given one.
            categories = _categories(annotated)
        for outline in photo.outlines:
            annotation = _annotation(outline, photo.size, categories[outline.label], annotated)
            annotations[photo.split].append({"id": next(annotation_ids), "image_id": image_id, **annotation})
    if renumbered:
        annotated.notes.append(counted("Photos whose id another in their split has got a new one", renumbered))
    for split in annotated.splits:
        content = {
            "info": {},
            "licenses": [],
            "categories": sorted(categories, key=lambda one: (isinstance(one["id"], str), one["id"])),
            "images": list(images[split].values()),
            "annotations": annotations[split],
        }
        write_file(root / "annotations" / f"instances_{split}.json", json.dumps(content))
    return HOLDS
