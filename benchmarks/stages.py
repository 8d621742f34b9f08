"""Where the time goes: each stage alone on one core, in microseconds a photo. `python benchmarks/stages.py PHOTOS`"""

import hashlib
import sys
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np
import simplejpeg
import workloads
from run import table

from my_datasets.example.resample import resized
from my_datasets.example.transform import Size
from my_datasets.options import Options
from my_datasets.photos.prepare import prepare
from my_datasets.stored import framing

COUNT = 200


def microseconds(stage, items):
    def once():
        start = time.perf_counter()
        for item in items:
            stage(item)
        return time.perf_counter() - start

    return f"{min(once() for _ in range(5)) / COUNT * 1e6:,.0f}"


def stages(folder):
    paths = sorted(folder.iterdir())
    files = [path.read_bytes() for path in paths]
    header = Options(check="header")
    kept = [data for data in files if not prepare(data, header).remarks]
    converted = [data for data in files if data not in kept]
    sized = [prepare(data, Options(size=286, fit="squash")).data for data in files]
    pixels = list(map(simplejpeg.decode_jpeg, files))
    crops, out = [simplejpeg.decode_jpeg(data)[:256, :256] for data in sized], np.empty((256, 256, 3), np.float32)
    with tempfile.TemporaryFile() as shard:
        return {
            "build: read": microseconds(Path.read_bytes, paths),
            "build: SHA-256": microseconds(lambda data: hashlib.sha256(data).digest(), files),
            "build: header check, and judging colour profiles": microseconds(lambda data: prepare(data, header), kept),
            "build: the same with the full check": microseconds(lambda data: prepare(data, Options()), kept),
            "build: converting colours, spread over all photos": microseconds(
                lambda data: prepare(data, header), converted
            ),
            "build: checksum and write": microseconds(lambda data: shard.writelines(framing.frame(data)), files),
            "load: decode at full size": microseconds(simplejpeg.decode_jpeg, files),
            "load: resize": microseconds(lambda image: resized(image, Size(286, 286)), pixels),
            "load: decode at training size": microseconds(simplejpeg.decode_jpeg, sized),
            "load: flip and normalise": microseconds(
                lambda crop: cv2.addWeighted(cv2.flip(crop, 1), 1 / 127.5, crop, 0, -1, dst=out, dtype=cv2.CV_32F),
                crops,
            ),
        }


if __name__ == "__main__":
    cv2.setNumThreads(0)
    with tempfile.TemporaryDirectory() as work:
        small, web = (stages(workloads.make(name, sys.argv[1], work, COUNT)) for name in ("small", "web"))
    table(["microseconds a photo, on one core", "small", "web"], [(name, small[name], web[name]) for name in small])
