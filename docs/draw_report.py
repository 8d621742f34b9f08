"""Makes docs/report.png: the served page of a drawn dataset with faults planted in it. Needs what the tests need."""

import io
import os
import runpy
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from PIL import Image

DOCS = Path(__file__).resolve().parent
drawing = runpy.run_path(str(DOCS.parent / "dummy_data" / "draw.py"))
animal, save = drawing["animal"], drawing["save"]
sys.path.insert(0, str(DOCS.parent / "tests"))
from reviewed import Browser, served  # noqa: E402


def screenshot(browser):
    time.sleep(1)  # For the pictures.
    return Image.open(io.BytesIO(browser.get_screenshot_as_png()))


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
    os.environ.update(TFDS_DATA_DIR=str(work), XDG_CACHE_HOME=str(work / "cache"))
    os.chdir(work)
    browser = Browser("chromium", work)
    with served("cat2dog", "cat2dog.excludes") as (address, _), browser.driver:
        browser.set_window_size(1280, 900)
        browser.get(address)
        browser.says("#counts", "proposed")
        # The scratch folder's name would only distract.
        browser.execute_script(
            "for (const code of findAll('code')) code.textContent = code.textContent.replaceAll(arguments[0], '~')",
            scratch,
        )
        shots = [screenshot(browser)]
        browser.click(browser.tile("testA/from_chat.jpg", "#grid"))
        browser.says("#copies", "trainA/2.jpg")
        browser.press("d")
        browser.says("#viewer .status", "Saved")
        shots.append(screenshot(browser))

    page = Image.new("RGB", (shots[0].width, 2 * shots[0].height + 12), "#8892a0")
    for number, shot in enumerate(shots):
        page.paste(shot, (0, number * (shot.height + 12)))
    page.quantize(256).save(DOCS / "report.png", optimize=True)
