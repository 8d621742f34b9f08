"""Photos of bright rectangles on black, and their annotations in each format."""

import json
from pathlib import Path

import numpy as np
from helpers import read_back, save, write
from PIL import Image

WIDTH, HEIGHT = 128, 96


def with_rectangle(left, top, right, bottom):
    pixels = np.zeros((HEIGHT, WIDTH, 3), np.uint8)
    pixels[top:bottom, left:right] = 255
    return pixels


def bright_box(pixels):
    """Left, top, right and bottom of what is bright, or None."""
    return Image.fromarray(np.asarray(pixels)[..., 0] > 127).getbbox()


def write_coco(path, objects, categories=({"id": 1, "name": "cat"},), folder="in", size=(WIDTH, HEIGHT)):
    """`objects` gives each photo's annotations by its name. The photos are made too, and show their first box."""
    images = []
    annotations = []
    for number, (name, listed) in enumerate(objects.items()):
        left, top, width, height = listed[0].get("bbox", (0, 0, 1, 1)) if listed else (0, 0, 1, 1)
        corners = np.clip(np.nan_to_num([left, top, left + width, top + height]), 0, None).astype(int)
        save(Path(folder, name), with_rectangle(*corners), quality=100 - number % 25, comment=name)
        images.append({"id": number, "file_name": name, "width": size[0], "height": size[1]})
        for one in listed:
            annotations.append({"id": len(annotations) + 1, "image_id": number, "category_id": 1, **one})
    return write(path, json.dumps({"images": images, "annotations": annotations, "categories": list(categories)}))


def write_voc(path, objects, size=(WIDTH, HEIGHT), filename=""):
    """`objects` are names, each with left, top, right and bottom."""
    parts = [f"<filename>{filename}</filename><size><width>{size[0]}</width><height>{size[1]}</height></size>"]
    for name, box in objects:
        edges = zip(("xmin", "ymin", "xmax", "ymax"), box, strict=True)
        bndbox = "".join(f"<{edge}>{value}</{edge}>" for edge, value in edges)
        parts.append(f"<object><name>{name}</name><bndbox>{bndbox}</bndbox></object>")
    return write(path, f"<annotation>{''.join(parts)}</annotation>")


def objects_of(report, split="train", decimals=1):
    """By the stem of each photo: its objects' classes and their left, top, right and bottom, as TFDS reads them."""
    names = Path(report.path, "objects-label.labels.txt").read_text("utf-8").splitlines()
    found = {}
    for name, example in read_back(report, split, decoded=True).items():
        height, width = example["image"].shape[:2]
        boxes = example["objects"]["bbox"][:, [1, 0, 3, 2]].astype(float) * [width, height, width, height]
        labels = [names[label] for label in example["objects"]["label"]]
        found[Path(name).stem] = list(zip(labels, map(tuple, boxes.round(decimals).tolist()), strict=True))
    return found
