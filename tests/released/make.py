"""Keeps a sample of what this release stores, in a folder named for its format version. A kept one never changes."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

from my_datasets.stored.record import FORMAT_VERSION, LOCK_NAME

PICTURES = {
    "photos": ["train/black/1.jpg", "train/tabby/2.jpg", "train/tabby/3.png", "test/black/4.jpg"],
    "unpaired": ["trainA/1.jpg", "trainA/2.jpg", "trainB/3.jpg", "testA/4.jpg", "testB/5.jpg"],
    "paired": ["A/1.jpg", "A/2.jpg", "B/1.png", "B/2.png"],
}
ENTRIES = {
    "photos": ["--from", "photos", "--description", "Flat colours.", "--version", "1.2.3"],
    "unpaired": ["--from", "unpaired"],
    "paired": ["--a", "paired/A", "--b", "paired/B", "--paired", "--lossless-side", "b"],
    "exact": ["--a", "exact/depth", "--b", "exact/ids", "--paired", "--a-type", "values", "--b-type", "mask"],
}
WEIGHTS = "file_name,weight\n" + "".join(f"{path},{number}.5\n" for number, path in enumerate(PICTURES["photos"]))


def draw(work):
    random = np.random.default_rng(0)
    for kind, paths in PICTURES.items():
        for path in paths:
            (work / kind / path).parent.mkdir(parents=True, exist_ok=True)
            Image.new("RGB", (16, 12), tuple(random.integers(0, 256, 3).tolist())).save(work / kind / path)
    depth, ids = random.uniform(0.5, 9.5, (12, 16)), random.choice([0, 255, 300], (12, 16))
    for path, pixels in (("depth/1.tif", depth.astype(np.float32)), ("ids/1.png", ids.astype(np.uint16))):
        (work / "exact" / path).parent.mkdir(parents=True)
        Image.fromarray(pixels).save(work / "exact" / path)
    (work / "photos/train/black/empty.jpg").touch()
    (work / "photos/metadata.csv").write_text(WEIGHTS)


def main():
    with tempfile.TemporaryDirectory() as scratch:
        work = Path(scratch).resolve()
        draw(work)
        ours = [sys.executable, "-m", "my_datasets"]
        settings = {"cwd": work, "check": True, "env": os.environ | {"MY_DATASETS_REGISTRY": str(work)}}
        for kind, flags in ENTRIES.items():
            subprocess.run([*ours, "add", f"old_{kind}", *flags], **settings)
            subprocess.run([*ours, "build", f"old_{kind}", "--data-dir", "data"], **settings)
        for file in work.glob("data/**/*.json*"):  # As if it had been built on another machine.
            file.write_text(file.read_text().replace(str(work), "/elsewhere"))
        target = Path(__file__).with_name(f"format_{FORMAT_VERSION}")
        shutil.copytree(work, target, ignore=shutil.ignore_patterns(LOCK_NAME, "*.lock"))


if __name__ == "__main__":
    main()
