"""Makes the pictures of docs/guides, by running each guide on drawn photos: `python docs/draw_guides.py [NAME ...]`"""

import csv
import json
import os
import re
import runpy
import subprocess
import sys
import tempfile
from pathlib import Path

import av
import numpy as np
from PIL import Image

ROOT = Path(__file__).resolve().parent.parent
drawing = runpy.run_path(str(ROOT / "dummy_data" / "draw.py"))
animal, box_of, save = drawing["animal"], drawing["box_of"], drawing["save"]
COATS = ("black", "ginger", "grey")
SIZE = (128, 128)


def draw_labelled(folder, count):
    images = []
    annotations = []
    for number in range(count):
        seed = f"{folder.name}{number}"
        save(animal(seed, ("ginger", "brown")[number % 2], SIZE, dog=bool(number % 2)), folder / f"{number}.jpg")
        images.append({"id": number, "file_name": f"{number}.jpg", "width": SIZE[0], "height": SIZE[1]})
        box = box_of(seed, SIZE)
        ids = {"id": number + 1, "image_id": number, "category_id": 17 + number % 2}
        annotations.append({**ids, "bbox": box, "area": box[2] * box[3], "iscrowd": 0})
    categories = [{"id": 17, "name": "cat"}, {"id": 18, "name": "dog"}]
    content = {"images": images, "annotations": annotations, "categories": categories}
    (folder / "annotations.json").write_text(json.dumps(content))


def write_mystery(path, count):
    import tensorflow as tf

    with tf.io.TFRecordWriter(str(path)) as writer:
        for number in range(count):
            example = tf.train.Example()
            pixels = np.asarray(animal(number, COATS[number % 3], (80, 64)), np.int64)
            example.features.feature["pixels"].bytes_list.value.append(pixels.tobytes())
            example.features.feature["label"].int64_list.value.append(number % 3)
            writer.write(example.SerializeToString())


def film(path, count, tint):
    """Animals pass by, two a second, in the light of `tint`."""
    with av.open(path, "w") as file:
        stream = file.add_stream("libx264", rate=2, width=SIZE[0], height=SIZE[1])
        for number in range(count):
            pixels = np.asarray(animal(f"{path.stem}{number}", COATS[number % 3], SIZE)) * tint
            file.mux(stream.encode(av.VideoFrame.from_ndarray(pixels.astype(np.uint8), "rgb24")))
        file.mux(stream.encode())


def draw_inputs(folder, count):
    """The files that the guides start from, with about `count` photos for each."""
    rows = [("file", "size", "tags", "caption")]
    for number in range(count):
        coat = COATS[number % 3]
        kind = ("cat", "dog")[number % 2]
        save(animal(number, coat, SIZE), folder / "photos" / coat / f"{number}.jpg")
        save(animal(number, coat, SIZE), folder / "rooms/images" / f"{number}.jpg")
        save(animal(number, size=SIZE, mask=True), folder / "rooms/masks" / f"{number}.png")
        save(animal(number, coat, SIZE, dog=kind == "dog"), folder / "shelter" / f"{number}.jpg")
        save(animal(number, coat, SIZE, dog=kind == "dog"), folder / "heap" / f"{number}.jpg")
        size = round(box_of(number, SIZE)[3] / SIZE[1], 2)
        rows.append((f"{number}.jpg", size, f"{kind}|{coat}", f"A {coat} {kind} sits."))
    with (folder / "shelter.csv").open("w", newline="") as file:
        csv.writer(file).writerows(rows)
    (folder / "heap.txt").write_text("".join(f"{n}.jpg => {('cat', 'dog')[n % 2]}\n" for n in range(10)))
    draw_labelled(folder / "labelled/train", count)
    draw_labelled(folder / "labelled/test", 8)
    draw_labelled(folder / "more_labelled", 8)
    for number in range(4):
        save(Image.new("RGB", SIZE, (200, 180 + 10 * number, 160)), folder / "empty_rooms" / f"{number}.jpg")
    film(folder / "day.mp4", max(count, 100), (1, 1, 1))
    film(folder / "night.mp4", max(count, 100), (0.2, 0.3, 0.55))
    write_mystery(folder / "mystery.tfrecord", count)
    (folder / "examples").symlink_to(ROOT / "examples")


def main():
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        os.environ["TFDS_DATA_DIR"] = f"{scratch}/data"
        os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        draw_inputs(Path(scratch), 300)
        for guide in sorted((ROOT / "docs/guides").glob("*.md")):
            if sys.argv[1:] and guide.stem not in sys.argv[1:]:
                continue
            names = {}
            for language, code in re.findall(
                r"(?<!-->\n)```(sh|python)\n(.*?)```", guide.read_text("utf-8"), re.DOTALL
            ):
                if language == "sh":
                    subprocess.run(["sh", "-ec", code], check=True)
                else:
                    exec(code, names)
            picture = Image.open(f"{guide.stem}.png").convert("RGB")
            picture.thumbnail((800, 800))
            picture.quantize(256).save(guide.with_suffix(".png"), optimize=True)


if __name__ == "__main__":
    main()
