"""The Object Detection API has a TFRecord file for each split, and a label map that counts from 1."""

import hashlib
import itertools
import operator
from collections.abc import Sequence
from pathlib import Path

from my_datasets.conventions.names import flips_of
from my_datasets.example.outlines import Outline
from my_datasets.exporting.objects.annotated import AnnotatedPhoto, AnnotatedSet, write_file
from my_datasets.labels import label_map
from my_datasets.photos import jpeg
from my_datasets.stored import framing, protos
from my_datasets.stored.protos import Feature, RecordFeatures

HOLDS = ("keypoints", "is_crowd", "is_difficult")


def _of_the_picture(photo: AnnotatedPhoto) -> RecordFeatures:
    return {
        "image/encoded": Feature("bytes", [photo.data]),
        "image/format": Feature("bytes", [b"jpeg" if photo.data.startswith(jpeg.START) else b"png"]),
        "image/filename": Feature("bytes", [photo.name.encode()]),
        "image/source_id": Feature("bytes", [str(photo.id).encode()]),
        "image/key/sha256": Feature("bytes", [hashlib.sha256(photo.data).hexdigest().encode()]),
        "image/height": Feature("int64", [photo.size.height]),
        "image/width": Feature("int64", [photo.size.width]),
    }


def _of_the_objects(outlines: Sequence[Outline], annotated: AnnotatedSet) -> RecordFeatures:
    features = {
        "class/label": Feature("int64", [one.label + 1 for one in outlines]),
        "class/text": Feature("bytes", [one.name.encode() for one in outlines]),
    }
    for number, edge in enumerate(("ymin", "xmin", "ymax", "xmax")):
        features[f"bbox/{edge}"] = Feature("float", [one.corners[number] for one in outlines])
    for flag, key in (("is_crowd", "is_crowd"), ("is_difficult", "difficult")):
        if flag in annotated.keys:
            features[key] = Feature("int64", [int(getattr(one, flag)) for one in outlines])
    if annotated.keypoints:
        points = [point for one in outlines for point in one.keypoints]
        features |= {
            "keypoint/y": Feature("float", [y for y, _, _ in points]),
            "keypoint/x": Feature("float", [x for _, x, _ in points]),
            "keypoint/visibility": Feature("int64", [int(visibility) for _, _, visibility in points]),
            "keypoint/num": Feature("int64", [sum(point[2] > 0 for point in one.keypoints) for one in outlines]),
            "keypoint/text": Feature("bytes", [name.encode() for name in annotated.point_names] * len(outlines)),
        }
    return {f"image/object/{key}": feature for key, feature in features.items()}


def write(annotated: AnnotatedSet, root: Path) -> Sequence[str]:
    root.mkdir()
    for split, photos in itertools.groupby(annotated.photos(), operator.attrgetter("split")):
        with (root / f"{split}.tfrecord").open("wb") as file:
            for photo in photos:
                features = _of_the_picture(photo) | _of_the_objects(photo.outlines, annotated)
                entries = [protos.entry(key, one.type, one.values) for key, one in sorted(features.items())]
                file.writelines(framing.frame(protos.serialize(entries)))
    write_file(root / "label_map.pbtxt", label_map.as_text(annotated.names))
    has_own_flips = annotated.keypoints and annotated.keypoints.flips != flips_of(annotated.point_names)
    return HOLDS if has_own_flips else (*HOLDS, "flips")
