"""Annotations and containers: `python benchmarks/objects.py PHOTOS`."""

import io
import json
import random
import sys
import tarfile
from pathlib import Path

import loaders
import numpy as np
import workloads
from PIL import Image
from run import WORK, Bench, output_of, table

PICTURES, OBJECTS_EACH = 100_000, 8


def write_coco(path, names, size=(640, 480), points=12):
    """Each object has a polygon, and one box in a hundred runs outside. A size of 0 states none."""
    chance = random.Random(0)

    def annotation(number):
        left, top = chance.uniform(0, 60), chance.uniform(0, 60)
        ring = [round(corner + chance.uniform(0, 40), 2) for _ in range(points) for corner in (left, top)]
        box = [round(left, 2), round(top, 2), 40 if number % 100 else 5000, 40]
        ids = {"id": number, "image_id": number // OBJECTS_EACH, "category_id": chance.randint(1, 80)}
        return {**ids, "bbox": box, "area": 1600, "iscrowd": 0, "segmentation": [ring] if ring else []}

    content = {
        "images": [{"id": n, "file_name": name, "width": size[0], "height": size[1]} for n, name in enumerate(names)],
        "annotations": [annotation(number) for number in range(len(names) * OBJECTS_EACH)],
        "categories": [{"id": number, "name": f"class {number}"} for number in range(1, 81)],
    }
    path.write_text(json.dumps(content))
    return path


def pycocotools(file):
    from pycocotools.coco import COCO

    COCO(file)


def read_and_check(file):
    """The steps of a build that need no picture. The stated sizes stand in for the true ones."""
    import gc

    from my_datasets.files import as_path
    from my_datasets.labels import coco
    from my_datasets.labels.annotations import raw_objects_in
    from my_datasets.labels.label_file import Inventory, Offer, label_files
    from my_datasets.options import Options
    from my_datasets.photos.repair import repaired
    from my_datasets.sources.listing import Log
    from my_datasets.sources.survey import files_of

    gc.set_threshold(100_000)  # As the command does.
    files = label_files(files_of(file, as_path(WORK / "unused")), str(WORK))
    drawings = [raw_objects_in(row) for row in coco.read(Offer(Inventory([]), Options(), Log(), file, files)).rows]
    assert not any(drawing.flaw() for drawing in drawings)
    assert sum(bool(repaired(drawing, drawing.size).remarks) for drawing in drawings) == len(drawings) * 8 // 100


def reading(bench):
    file = WORK / "large_coco.json"
    if not file.exists():
        write_coco(file, [f"{number}.jpg" for number in range(PICTURES)])
    steps = {"pycocotools, loading": "pycocotools", "**ours, reading and checking**": "read_and_check"}
    results = bench.race({name: (sys.executable, __file__, "--step", step, file) for name, step in steps.items()})
    table(["800,000 objects", "time", "memory"], [(n, f"{s:.1f} s", f"{mb:,.0f} MB") for n, (s, mb) in results.items()])


def building(bench):
    folder = bench.folder("web")
    names = sorted(path.name for path in folder.iterdir())
    commands = {"photos alone": bench.ours(folder)}
    for label, points in (("with 8 boxes each", 0), ("with their polygons too", 12)):
        file = write_coco(WORK / f"web_coco_{points}.json", names, (0, 0), points)
        commands[label] = bench.ours(folder, "--annotations", file)
    results = bench.race(commands)
    alone = results["photos alone"][0]
    table(["web", "time", "ratio"], [(name, f"{s:.1f} s", f"{s / alone:.2f}x") for name, (s, _) in results.items()])


def write_outlines(path, folder, as_runs):
    """Each object is a wobbly ring of 24 points, which takes up to a quarter of its photo."""
    from pycocotools import mask

    chance = np.random.default_rng(0)
    angles = np.linspace(0, 2 * np.pi, 24, endpoint=False)
    images = []
    annotations = []
    for number, photo in enumerate(workloads.jpeg_files(folder)):
        width, height = Image.open(photo).size
        images.append({"id": number, "file_name": photo.name, "width": width, "height": height})
        for _ in range(OBJECTS_EACH):
            radii = chance.uniform(0.05, 0.25) * chance.uniform(0.7, 1, (24, 1))
            points = chance.uniform(0.25, 0.75, 2) + radii * np.stack([np.cos(angles), np.sin(angles)], axis=1)
            rings = [(points * (width, height)).round(2).ravel().tolist()]
            runs = mask.merge(mask.frPyObjects(rings, height, width))
            outline = runs | {"counts": runs["counts"].decode()} if as_runs else rings
            ids = {"id": len(annotations), "image_id": number, "category_id": 1}
            annotations.append({**ids, "bbox": mask.toBbox(runs).tolist(), "segmentation": outline})
    path.write_text(json.dumps({"images": images, "annotations": annotations, "categories": [{"id": 1, "name": "a"}]}))
    return path


def instance_masks(bench):
    folder = bench.folder("web", 600)
    rows = []
    for label in ("polygons", "RLE"):
        file = write_outlines(WORK / f"web_{label}.json", folder, as_runs=label == "RLE")
        bench.clear()
        output_of(*bench.ours(folder, "--annotations", file))
        shared = {"batch_size": 4, "size": 512}
        recipe = {"augment": "flip", "instance_masks": True, "value_range": (0, 1), "framework": "torch"}
        contenders = {
            "theirs": ("torch_instances", {"folder": folder, "file": file, **shared}),
            "ours": ("our_batches", {"name": "cat_photos", "data_dir": bench.out, **shared, **recipe}),
        }
        theirs, ours = loaders.race(contenders, bench.repeats)[0].values()
        rows.append((label, f"{theirs:.0f}", f"{ours:.0f}", f"{ours / theirs:.2f}x"))
    table(["photos/s with 8 instance masks", "`DataLoader` and `annToMask`", "ours", "ratio"], rows)


def write_shards(folder, photos, count):
    import pyarrow.parquet

    for kind in ("tar", "parquet"):
        (folder / kind).mkdir(parents=True)
    for shard in range(count):
        named = {f"{shard:03d}{number:04d}": path.read_bytes() for number, path in enumerate(photos)}
        rows = [{"image": {"bytes": data, "path": f"{key}.jpg"}, "label": 0} for key, data in named.items()]
        file = folder / "parquet" / f"train-{shard:05d}-of-{count:05d}.parquet"
        pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), file, 100)
        with tarfile.open(folder / "tar" / f"train-{shard:06d}.tar", "w") as archive:
            for key, data in named.items():
                for ending, content in (("jpg", data), ("cls", b"0")):
                    member = tarfile.TarInfo(f"{key}.{ending}")
                    member.size = len(content)
                    archive.addfile(member, io.BytesIO(content))


def containers(bench):
    photos = workloads.jpeg_files(bench.folder("web"))[:400]
    folders = [WORK / f"shards_{count}" for count in (2, 20)]
    for folder, count in zip(folders, (2, 20), strict=True):
        if not folder.exists():
            write_shards(folder, photos, count)
    rows = []
    for kind in ("tar", "parquet"):
        results = bench.race({folder: bench.ours(folder / kind) for folder in folders})
        rows.append((kind, *(f"{megabytes:.0f} MB" for _, megabytes in results.values())))
    table(["shards of 400 web photos", 2, 20], rows)


if __name__ == "__main__":
    if sys.argv[1] == "--step":
        globals()[sys.argv[2]](sys.argv[3])
    else:
        WORK.mkdir(exist_ok=True)
        for part in (reading, building, instance_masks, containers):
            part(Bench(Path(sys.argv[1]), WORK, repeats=3))
