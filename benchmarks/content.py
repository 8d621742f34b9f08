"""What `report --content` finds, beside cleanlab: `python benchmarks/content.py CLASSES PHOTOS`

CLASSES has a folder for each class, with about 1,000 pictures in all. PHOTOS is a folder of JPEGs.
"""

import json
import os
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import workloads
from finding import cropped, plant
from PIL import ImageDraw
from run import OURS, output_of, table

from my_datasets.content import neighbours, wrong_labels
from my_datasets.content.embeddings import Embedder


def watermarked(picture, chance):
    place = chance.uniform(0, 0.4) * picture.width, chance.uniform(0, 0.8) * picture.height
    ImageDraw.Draw(picture).text(place, "SAMPLE", "white", font_size=picture.width // 7)
    return picture


COPIES = {
    "cropped to 70% a side": lambda picture, chance: cropped(picture, x := chance.uniform(0, 0.3), x, 0.3 - x, 0.3 - x),
    "watermarked": watermarked,
}


def ours(embeddings, labels):
    return [doubt.row for doubt in wrong_labels.doubts(embeddings, labels)]


def cleanlab(embeddings, labels):
    from cleanlab.filter import find_label_issues
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import cross_val_predict

    chances = cross_val_predict(LogisticRegression(max_iter=1000), embeddings, labels, method="predict_proba")
    return np.flatnonzero(find_label_issues(labels, chances, n_jobs=1))


def swapped_labels(embeddings, right):
    rows = []
    for method in (ours, cleanlab):
        hits = flags = swaps = 0
        for seed in range(5):
            chance = np.random.default_rng(seed)
            swapped = chance.permutation(len(right))[: len(right) // 20]
            labels = right.copy()
            labels[swapped] = (labels[swapped] + chance.integers(1, right.max() + 1, len(swapped))) % (right.max() + 1)
            found = method(embeddings, labels)
            hits += len(set(found) & set(swapped))
            flags += len(found)
            swaps += len(swapped)
        rows.append((method.__name__, f"{hits / flags:.2f}", f"{hits / swaps:.2f}", len(method(embeddings, right))))
    table(["5% of the labels swapped", "precision", "recall", "flags with none swapped"], rows)


def at_scale(embeddings, labels):
    chance = np.random.default_rng(0)
    rows = chance.integers(0, len(labels), 100_000)
    many = embeddings[rows] + embeddings.std() * chance.standard_normal((len(rows), embeddings.shape[1]), np.float32)
    start = time.perf_counter()
    neighbours.nearest(many, 10)
    wrong_labels.doubts(many, labels[rows])
    print(f"Neighbours and labels of 100,000 embeddings, made of these by noise: {time.perf_counter() - start:.0f} s\n")


def copies(paths, work):
    plant(paths, work / "photos", COPIES)
    output_of(OURS, "build", "planted", "--from", work / "photos", "--data-dir", work)
    columns = []
    for flags in ([], ["--content"]):
        report = json.loads(output_of(OURS, "report", "planted", "--json", "--data-dir", work, *flags))
        groups = [
            {tuple(Path(one["path"]).stem.split("-")) for one in group["photos"]} for group in report["duplicates"]
        ]
        found = [kind for group in groups for number, kind in group if (number, "original") in group]
        wrong = sum(len({number for number, _ in group}) > 1 for group in groups)
        columns.append([*(found.count(str(kind)) for kind in range(len(COPIES))), wrong])
    rows = [*COPIES, "groups that mix different photos"]
    table([f"copies found, of {len(paths)}", "thumbnails", "`--content`"], zip(rows, *columns, strict=True))


def main(classes, photos, work):
    os.environ["XDG_CACHE_HOME"] = str(work / "cache")
    paths = sorted(classes.glob("*/*"))
    labels = np.unique([path.parent.name for path in paths], return_inverse=True)[1]
    embedded = Embedder(None).of_encoded(path.read_bytes() for path in paths)
    first = next(embedded)
    start = time.perf_counter()
    embeddings = np.stack([first, *embedded])
    print(f"Embedded {len(paths):,} pictures at {len(paths) / (time.perf_counter() - start):.1f} a second.\n")
    swapped_labels(embeddings, labels)
    at_scale(embeddings, labels)
    copies(workloads.jpeg_files(photos), work)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(*map(Path, [*sys.argv[1:], folder]))
