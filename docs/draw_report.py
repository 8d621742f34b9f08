"""Makes docs/report.png: the report of a drawn dataset with faults planted in it. Needs Chromium on the PATH."""

import os
import runpy
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from PIL import Image

DOCS = Path(__file__).resolve().parent
drawing = runpy.run_path(str(DOCS.parent / "dummy_data" / "draw.py"))
animal, save = drawing["animal"], drawing["save"]

with tempfile.TemporaryDirectory() as scratch:
    work = Path(scratch)
    photos = work / "photos"
    for split, count in (("trainA", 30), ("trainB", 24), ("testA", 4), ("testB", 4)):
        is_dog = split.endswith("B")
        for number in range(count):
            side = (300 if is_dog else 400) + 40 * (number % 4)
            size = (side, side) if is_dog or number % 5 == 0 else (side * 4 // 3, side)
            coat = ("brown", "black")[number % 2] if is_dog else ("ginger", "grey")[number % 2]
            picture = animal(f"{split}{number}", coat, size, dog=is_dog)
            save(picture.point(lambda level, dim=0.8 if is_dog else 1: level * dim), photos / split / f"{number}.jpg")
    save(Image.open(photos / "trainA/2.jpg").reduce(2), photos / "testA/from_chat.jpg")
    shutil.copy(photos / "trainA/4.jpg", photos / "trainB/misfiled.jpg")
    shutil.copy(photos / "trainB/6.jpg", photos / "trainB/6 (copy).jpg")
    save(animal("old", size=(400, 300)).convert("L"), photos / "trainA/scan.png")
    (photos / "trainB/download.jpg").write_text("<!DOCTYPE html>")

    ours = [sys.executable, "-m", "my_datasets"]
    subprocess.run([*ours, "build", "cat2dog", "--from", photos, "--data-dir", work], check=True)
    subprocess.run([*ours, "report", "cat2dog", "--data-dir", work, "--out", work / "page.html"], check=True)
    flags = [
        "--headless",
        "--disable-gpu",
        "--hide-scrollbars",
        "--no-first-run",
        f"--user-data-dir={work / 'profile'}",
    ]
    flags += ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
    flags += ["--no-sandbox"] * (
        hasattr(os, "geteuid") and os.geteuid() == 0
    )  # Chromium will not start as root with it.
    shot = ["--window-size=1210,1480", f"--screenshot={work / 'page.png'}", (work / "page.html").as_uri()]
    subprocess.run([shutil.which("chromium") or "chromium-browser", *flags, *shot], check=True, capture_output=True)
    Image.open(work / "page.png").convert("RGB").quantize(256).save(DOCS / "report.png", optimize=True)
