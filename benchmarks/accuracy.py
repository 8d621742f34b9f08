"""What is measured on real photos and is not a time: `python benchmarks/accuracy.py PHOTOS [PART ...]`"""

import itertools
import json
import sys
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
import tensorflow as tf
import workloads
from PIL import Image
from run import table

import my_datasets


def pixels(path):
    return np.asarray(Image.open(path).convert("RGB"))


def sizes(photos, work):
    paths = workloads.jpeg_files(photos)
    files = sum(path.stat().st_size for path in paths)
    totals = {
        "the JPEG files": files,
        "**ours**": my_datasets.build("sizes", photos, data_dir=work).dataset_bytes,
        "re-encoded by TFDS as JPEG": sum(len(tf.io.encode_jpeg(pixels(path)).numpy()) for path in paths),
        "re-encoded as PNG, TFDS's default": sum(len(tf.io.encode_png(pixels(path)).numpy()) for path in paths),
        "raw uint8 pixels": sum(pixels(path).size for path in paths),
    }
    table(
        ["bytes on disk", "MB", "against the files"],
        [(n, f"{t / 1e6:.1f}", f"{t / files:.3f}x") for n, t in totals.items()],
    )


def resizing(photos, work):
    """How far a training batch is from Pillow's bicubic resize of the source file."""
    rows = {}
    for name, count in (("small", 200), ("web", 200), ("phone", 12)):
        folder = workloads.make(name, photos, work, count)
        my_datasets.build("full", folder, data_dir=work)
        my_datasets.build("sized", folder, data_dir=work, size=286, fit="squash")
        manifest = map(json.loads, (work / "full/1.0.0/manifest.jsonl").read_text().splitlines())
        # A converted photo differs on purpose, by its colour profile.
        expected = {
            row["path"]: np.asarray(
                Image.open(folder / row["path"]).convert("RGB").resize((286, 286), Image.BICUBIC), int
            )
            for row in manifest
            if row["outcome"] == "kept"
        }
        for row, dataset, pure_tf in (
            ("full size", "full", False),
            ("full size, `pure_tf=True`", "full", True),
            ("built at training size", "sized", False),
        ):
            batches = my_datasets.batches(
                dataset, batch_size=1, size=286, data_dir=work, value_range="uint8", pure_tf=pure_tf
            )
            found = {batch["image/filename"][0].decode(): batch["image"][0] for batch in batches.as_numpy_iterator()}
            errors = [np.abs(found[path] - picture).mean() for path, picture in expected.items()]
            rows.setdefault(row, []).append(f"{np.mean(errors):.2f} (worst photo {max(errors):.1f})")
    table(
        ["mean levels from Pillow's bicubic", "small", "web", "phone"], [(row, *cells) for row, cells in rows.items()]
    )


def shapes(photos, work):
    """Each photo alone in a file, as raw bytes with no shape."""
    ways = {
        "RGB": lambda picture: np.asarray(picture.convert("RGB")),
        "grey": lambda picture: np.asarray(picture.convert("L"))[..., None],
        "RGB, 64x48": lambda picture: np.asarray(picture.convert("RGB").resize((64, 48))),
    }
    rows = []
    for (way, convert), planar in [*itertools.product(ways.items(), [False]), (("channels first", ways["RGB"]), True)]:
        outcomes = Counter()
        for path in workloads.jpeg_files(photos):
            array = convert(Image.open(path))
            data = (array.transpose(2, 0, 1) if planar else array).tobytes()
            feature = {"image": tf.train.Feature(bytes_list=tf.train.BytesList(value=[data]))}
            with tf.io.TFRecordWriter(str(work / "raw.tfrecord")) as writer:
                writer.write(tf.train.Example(features=tf.train.Features(feature=feature)).SerializeToString())
            try:
                found = next(iter(my_datasets.read_records(work / "raw.tfrecord")))["image"]
            except my_datasets.DataError:
                found = b""
            outcomes["doubt" if isinstance(found, bytes) else "right" if np.array_equal(found, array) else "wrong"] += 1
        rows.append((way, outcomes["right"], outcomes["doubt"], outcomes["wrong"]))
    table(["raw pixels with no shape", "right", "asks for `--shape`", "wrong"], rows)


if __name__ == "__main__":
    for part in sys.argv[2:] or ("sizes", "resizing", "shapes"):
        with tempfile.TemporaryDirectory() as scratch:
            globals()[part](Path(sys.argv[1]), Path(scratch))
