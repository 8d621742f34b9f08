"""The formats that objects go out in. Each writer gives the attributes of objects that it has kept."""

from pathlib import Path

from my_datasets.arguments import require
from my_datasets.exporting.objects import coco, records, voc, yolo
from my_datasets.exporting.objects.annotated import AnnotatedSet
from my_datasets.stored.dataset import Stored

_WRITERS = {"coco": coco.write, "voc": voc.write, "yolo": yolo.write, "tfrecord": records.write}
_LOSSES = {
    "keypoints": "the keypoints of {:,} object(s)",
    "polygons": "the polygons of {:,} object(s)",
    "region": "the masks of {:,} object(s)",
    "is_crowd": "is_crowd of {:,} object(s)",
    "is_difficult": "is_difficult of {:,} object(s)",
}


def export_objects(stored: Stored, name: str, root: Path, strip_exif: bool) -> tuple[int, list[str], list[str]]:
    """Returns how many photos were written, what the format could not hold, and the writer's notes."""
    require("format", name, tuple(_WRITERS))
    annotated = AnnotatedSet(stored, strip_exif)
    kept = _WRITERS[name](annotated, root)
    counts = annotated.counts
    lost = [text.format(counts[what]) for what, text in _LOSSES.items() if counts[what] and what not in kept]
    if "keypoints" in kept and "flips" not in kept:
        lost.append("which keypoints a flip swaps")
    lost += [f"the feature '{key}'" for key in annotated.other_features()]
    return annotated.photo_count, lost, annotated.notes
