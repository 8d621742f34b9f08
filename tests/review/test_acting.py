"""From the report's findings to a better dataset, and on to other tools."""

import io
import shutil
from pathlib import Path

import pytest
from helpers import build, files_in, gps_exif, save, scene, splits_of
from PIL import Image, ImageEnhance, ImageOps
from reviewed import AWKWARD, sharp

COPIES = {
    "mirrored": ImageOps.mirror,
    "cropped": lambda picture: picture.crop((16, 12, 304, 228)),
    "cropped on one side": lambda picture: picture.crop((16, 0, 320, 228)),
    "brighter": lambda picture: ImageEnhance.Brightness(picture).enhance(1.2),
    "grey": lambda picture: picture.convert("L"),
}


@pytest.mark.parametrize("kind", COPIES)
def test_edited_copies_are_found_and_no_others(kind, cli):
    for seed in range(10):
        save(f"in/{seed}.jpg", sharp(seed))
        save(f"in/{seed} copy.jpg", COPIES[kind](sharp(seed)))
    build("x", "in")
    groups = cli("report", "x", "--json").json["duplicates"]
    assert sorted([photo["path"][0] for photo in group["photos"]] for group in groups) == [[n, n] for n in "0123456789"]


def test_blurry_dark_and_washed_out_photos_are_found(flawed, cli):
    found = cli("report", "x", "--json").json
    for flag in ("blurry", "dark", "washed_out"):
        assert [photo["path"] for photo in found[flag]] == [f"cat/{flag}.jpg"]


@pytest.mark.parametrize(("subject", "ground"), [((255, 210, 0), (90, 160, 255)), ((215, 10, 20), (10, 25, 10))])
def test_vivid_colours_are_neither_washed_out_nor_dark(subject, ground, cli):
    picture = Image.new("RGB", (320, 240), ground)
    picture.paste(subject, (80, 60, 240, 180))
    picture.paste((30, 20, 10), (140, 100, 180, 140))
    save("in/flower.jpg", picture)
    build("x", "in")
    found = cli("report", "x", "--json").json
    assert found["washed_out"] == found["dark"] == []


def test_the_written_list_leaves_the_findings_out_and_keeps_edits(flawed, cli):
    cli("report", "x", "--write-excludes", "skip.txt")
    text = Path("skip.txt").read_text()
    assert "\ncat/copy.jpg  # near copy of cat/good.jpg in train" in text
    Path("skip.txt").write_text(text.replace("\ncat/dark.jpg", "\n# cat/dark.jpg"))
    kept = sorted([AWKWARD, "cat/dark.jpg", "cat/fine.jpg", "cat/good.jpg"])
    for _ in range(2):
        assert sorted(splits_of(build("x", "in", exclude="skip.txt"))) == kept
        cli("report", "x", "--write-excludes", "skip.txt")


@pytest.mark.beyond_a_notebook
def test_from_ticking_in_the_page_to_a_rebuild(flawed, cli, browser, tmp_path):
    from selenium.webdriver.support.wait import WebDriverWait

    cli("report", "x")
    browser.get((tmp_path / "x.html").as_uri())
    tiles = browser.find_elements("css selector", "#all ~ .tiles figure")
    assert len(tiles) == 7
    assert not browser.find_elements("css selector", "img[src=x]")
    for tile in tiles:
        if "dark.jpg" in tile.text or "#b.jpg" in tile.text:
            browser.execute_script("arguments[0].scrollIntoView({block: 'center'})", tile)
            tile.find_element("tag name", "img").click()
    assert browser.find_element("id", "ticked").text == "4"
    browser.find_element("tag name", "button").click()
    WebDriverWait(browser, 30).until(lambda _: browser.downloads())
    shutil.copy(browser.folder / "x-excludes.txt", ".")
    report = build("x", "in", exclude="x-excludes.txt")
    assert sorted(splits_of(report)) == ["cat/dark.jpg", "cat/fine.jpg", "cat/good.jpg"]


def test_export_can_drop_positions(cli):
    save("in/home.jpg", scene(0), exif=gps_exif())
    build("x", "in", strip_exif=False)
    cli("export", "x", "whole", "--keep-exif")
    cli("export", "x", "bare")
    whole, bare = (Image.open(io.BytesIO(files_in(folder)["home.jpg"])) for folder in ("whole", "bare"))
    assert (0x8825 in whole.getexif(), 0x8825 in bare.getexif()) == (True, False)
    assert whole.tobytes() == bare.tobytes()
