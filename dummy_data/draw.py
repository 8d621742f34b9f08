"""Draws every picture under dummy_data/. Run it as `python dummy_data/draw.py [OUT_DIR]`."""

import csv
import json
import random
import sys
from pathlib import Path

from PIL import Image, ImageDraw

COATS = {"black": (45, 42, 48), "ginger": (226, 132, 48), "grey": (148, 152, 160), "brown": (140, 92, 54)}
WALLS = [(205, 226, 240), (244, 228, 200), (214, 234, 206), (238, 214, 222), (224, 218, 242), (250, 244, 214)]
MASK_COLOURS = {"wall": (0, 0, 0), "floor": (0, 0, 255), "animal": (255, 0, 0)}
_SUPERSAMPLE = 3


def animal(seed, coat="ginger", size=(160, 120), dog=False, mask=False):
    """A sitting cat or dog in a room. The same seed gives the same pose, as a picture or as a label map."""
    rng = random.Random(seed)
    scale = 1 if mask else _SUPERSAMPLE
    width, height = size[0] * scale, size[1] * scale
    wall, floor = rng.choice(WALLS), tuple(int(level * 0.72) for level in rng.choice(WALLS))
    fur = tuple(min(255, max(0, level + rng.randint(-12, 12))) for level in COATS[coat])
    if mask:
        wall, floor, fur = MASK_COLOURS.values()
    picture = Image.new("RGB", (width, height), wall)
    pen = ImageDraw.Draw(picture)
    pen.rectangle((0, height * rng.uniform(0.6, 0.8), width, height), floor)
    unit = min(width, height) * rng.uniform(0.15, 0.21)
    x, y, facing = width * rng.uniform(0.32, 0.68), height * rng.uniform(0.33, 0.42), rng.choice((-1, 1))

    def points(*offsets):
        return [(x + across * unit * facing, y + down * unit) for across, down in offsets]

    def oval(across, down, wide, high, fill):
        ((middle, centre),) = points((across, down))
        pen.ellipse((middle - wide * unit, centre - high * unit, middle + wide * unit, centre + high * unit), fill)

    pen.line(points((1, 2.3), (1.8, 2), (2, rng.uniform(0.6, 1.4))), fur, round(unit * 0.3), joint="curve")
    oval(0.25, 1.65, 1.05, 1.1, fur)
    oval(0, 0, 1, 0.85, fur)
    for side in (-1, 1):
        if dog:
            oval(side, 0.2, 0.3, 0.7, fur if mask else tuple(level // 2 for level in fur))
        else:
            pen.polygon(points((side * 0.95, -0.2), (side * 0.85, -1.35), (side * 0.2, -0.75)), fur)
        if not mask:
            oval(side * 0.4, -0.12, 0.2, 0.18, "white" if dog else (170, 214, 92))
            oval(side * 0.4, -0.12, 0.11 if dog else 0.06, 0.15, "black")
            for tilt in () if dog else (0.15, 0.35, 0.55):
                pen.line(points((side * 0.3, 0.33), (side * 1.3, tilt)), "white", scale)
    if dog and not mask:
        oval(0, 0.42, 0.42, 0.32, (236, 220, 196))
        oval(0, 0.28, 0.17, 0.12, "black")
    elif not mask:
        pen.polygon(points((-0.13, 0.2), (0.13, 0.2), (0, 0.37)), (238, 140, 156))
    return picture.resize(size, Image.Resampling.LANCZOS)


def class_ids(seed, size):
    """A palette picture whose indexes are 0 for the wall, 1 for the floor and 2 for the animal."""
    palette = Image.new("P", (1, 1))
    palette.putpalette([level for colour in MASK_COLOURS.values() for level in colour])
    return animal(seed, size=size, mask=True).quantize(palette=palette, dither=Image.Dither.NONE)


def save(picture, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    picture.save(path, quality=85)


def draw_facts(folder):
    """Photos with a table of a number, tags and a caption for each."""
    rows = [("file_name", "age", "tags", "caption")]
    for number, split in enumerate(["train"] * 4 + ["test"] * 2):
        coat = list(COATS)[number % 3]
        kind = "dog" if number % 2 else "cat"
        save(animal(f"facts{number}", coat, (96, 80), dog=kind == "dog"), folder / split / f"{number}.jpg")
        rows.append((f"{split}/{number}.jpg", 0.5 + 1.5 * number, f"{kind}|{coat} coat", f"A {coat} {kind} sits."))
    with (folder / "metadata.csv").open("w", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows(rows)


def box_of(seed, size):
    """Left, top, width and height of the animal."""
    is_animal = class_ids(seed, size).point(lambda index: index == 2)
    left, top, right, bottom = is_animal.getbbox()
    return left, top, right - left, bottom - top


def draw_boxes(folder):
    """Photos of one or two animals, and a COCO file for each split."""
    width, height = size = 64, 80
    categories = [{"id": 1, "name": "cat"}, {"id": 2, "name": "dog"}]
    for split, count in (("train", 6), ("test", 2)):
        images = []
        annotations = []
        for number in range(count):
            picture = Image.new("RGB", (2 * width, height), WALLS[number])
            for place in ([0], [1], [0, 1])[number % 3]:
                seed = f"boxes{split}{number}{place}"
                is_dog = (number + place) % 4 > 1
                picture.paste(animal(seed, "brown" if is_dog else "ginger", size, dog=is_dog), (place * width, 0))
                left, *rest = box_of(seed, size)
                ids = {"id": len(annotations) + 1, "image_id": number, "category_id": 1 + is_dog}
                annotations.append({**ids, "bbox": [left + place * width, *rest], "iscrowd": 0})
            save(picture, folder / split / f"{number}.jpg")
            images.append({"id": number, "file_name": f"{number}.jpg", "width": 2 * width, "height": height})
        content = {"images": images, "annotations": annotations, "categories": categories}
        (folder / split / "annotations.json").write_text(json.dumps(content) + "\n")


def draw_all(out):
    draw_boxes(out / "cat_boxes")
    draw_facts(out / "cat_facts")
    sizes = [(320, 256), (256, 320), (288, 288), (352, 264)]
    for split, count in (("train", 4), ("test", 1)):
        for coat in ("black", "ginger", "grey"):
            for number in range(count):
                picture = animal(f"{split}{coat}{number}", coat, sizes[number])
                save(picture, out / "cat_photos" / split / coat / f"{coat}_{number}.jpg")
    for split, count in (("trainA", 4), ("trainB", 3), ("testA", 2), ("testB", 1)):
        for number in range(count):
            is_dog = split.endswith("B")
            picture = animal(f"{split}{number}", "brown" if is_dog else "ginger", (96, 80), dog=is_dog)
            save(picture, out / "cat2dog" / split / f"{number}.jpg")
    for split, count in (("train", 3), ("test", 1)):
        for number in range(count):
            seed = f"pair{split}{number}"
            save(animal(seed, size=(96, 80)), out / "cat2mask" / "A" / split / f"{number}.jpg")
            save(animal(seed, size=(96, 80), mask=True), out / "cat2mask" / "B" / split / f"{number}.png")
    for split, count in (("train", 4), ("test", 1)):
        for number in range(count):
            seed, folder = f"parts{split}{number}", out / "cat_parts" / split
            save(animal(seed, size=(96, 80)), folder / "images" / f"{number}.jpg")
            save(class_ids(seed, (96, 80)), folder / "masks" / f"{number}.png")


if __name__ == "__main__":
    draw_all(Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent)
