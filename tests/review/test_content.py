"""`report --content`, and correcting classes in the served page."""

import os
import shutil
import socket
from pathlib import Path

import numpy as np
import pytest
from drawn import draw_classes, drawn
from helpers import build, run, save, splits_of, values_of, write
from PIL import ImageDraw
from reviewed import listed, served

GRID = "#grid"


@pytest.fixture
def content(cli, model, embedding_cache):
    return lambda *flags: cli("report", "x", "--content", "--model", model, "--json", *flags).json


@pytest.fixture
def misfiled():
    draw_classes({kind: f"in/{kind}" for kind in ("discs", "stripes", "crosses")})
    shutil.move("in/discs/3.jpg", "in/stripes")
    shutil.move("in/crosses/204.jpg", "in/discs")
    return build("x", "in")


def proposals(report):
    return {one["path"]: (one["label"], one["proposed"]) for one in report["wrong_labels"]}


def test_wrong_labels_are_proposed_and_never_applied_and_a_rejected_one_stays_away(misfiled, content):
    report = content("--write-excludes", "skip.txt", "--out", "x.html")
    assert proposals(report) == {"stripes/3.jpg": ("stripes", "discs"), "discs/204.jpg": ("discs", "crosses")}
    assert not any("=>" in line for line in listed()) and "# stripes/3.jpg => discs" in Path("skip.txt").read_text()
    assert "Likely wrong classes" in Path("x.html").read_text()

    write("skip.txt", "!discs/204.jpg")
    assert list(proposals(content("--write-excludes", "skip.txt"))) == ["stripes/3.jpg"]
    write("skip.txt", "!discs/204.jpg\nstripes/3.jpg => discs")
    build("x", "in", exclude="skip.txt")
    assert proposals(content()) == {}


def test_a_photo_on_the_wrong_side_is_found_and_can_be_moved(content):
    draw_classes({"discs": "a", "stripes": "b"})
    shutil.move("a/3.jpg", "b")
    build("x", a="a", b="b")
    assert proposals(content("--write-excludes", "skip.txt")) == {"3.jpg": ("B", "A")}
    write("skip.txt", Path("skip.txt").read_text().replace("# b:3.jpg =>", "b:3.jpg =>"))
    assert build("x", a="a", b="b", exclude="skip.txt").splits == {"trainA": 14, "trainB": 14}
    assert proposals(content()) == {}


def test_strays_lead_the_outliers_and_crops_and_watermarks_are_copies(content):
    draw_classes({"discs": "in"}, 24)
    for seed in (100, 101):
        save(f"in/stray{seed}.jpg", drawn("stripes", seed))
    save("in/crop.jpg", drawn("discs", 0).crop((60, 10, 250, 170)))
    for name, seed in (("marked", 1), ("other", 50), ("another", 51)):
        picture = drawn("discs", seed)
        ImageDraw.Draw(picture).text((10, 80), "SAMPLE", "white", font_size=56)
        save(f"in/{name}.jpg", picture)
    build("x", "in")
    report = content()
    assert {one["path"] for one in report["outliers"][:2]} == {"stray100.jpg", "stray101.jpg"}
    groups = [sorted(one["path"] for one in group["photos"]) for group in report["duplicates"]]
    assert sorted(groups) == [["0.jpg", "crop.jpg"], ["1.jpg", "marked.jpg"]]
    assert report["wrong_labels"] == []


def test_only_new_photos_are_embedded(cli, model, monkeypatch):
    from my_datasets.content.network import Network

    calls = []
    embed = Network.__call__
    monkeypatch.setattr(Network, "__call__", lambda self, pixels: calls.append(1) or embed(self, pixels))
    for count in (1, 3):
        draw_classes({"discs": "in"}, count)
        build("x", "in")
        cli("report", "x", "--content", "--model", model, "--json")
        assert len(calls) == count


def test_nothing_is_downloaded_unasked_and_a_failed_download_names_the_way_on(photos, cli, tmp_path):
    build("x", photos)
    with socket.create_server(("127.0.0.1", 0)) as closed:
        address = f"http://127.0.0.1:{closed.getsockname()[1]}"
    env = os.environ | {"HF_ENDPOINT": address, "HF_HOME": str(tmp_path / "hub")}
    assert "wrong_labels" not in run("my-datasets", "report", "x", "--json", env=env).stdout
    assert not (tmp_path / "hub").exists()
    error = run("my-datasets", "report", "x", "--content", env=env, code=1).stderr
    assert "could not be downloaded" in error and "--model FOLDER" in error and "Traceback" not in error
    assert "model.safetensors" in cli("report", "x", "--content", "--model", photos, code=1).err


@pytest.mark.beyond_a_notebook
def test_one_key_accepts_a_proposal_beside_its_neighbours(misfiled, browser, model, embedding_cache):
    with served(flags=["--content", "--model", model]) as (address, _):
        browser.get(address)
        browser.choose("finding", "wrong_labels")
        browser.until(lambda: browser.one("#shown").text == "2 photos shown")
        browser.click(browser.tile("stripes/3.jpg", GRID), ".name")
        browser.says("#large .proposal", "discs?")
        assert [tile.text.split("/")[0] for tile in browser.all("#neighbours .tile")] == ["discs"] * 5
        browser.press("a")
        browser.says("#large .state", "discs")
        assert listed() == ["stripes/3.jpg => discs"]
        browser.press("u")
        browser.says(".status", "undone")
        assert listed() == []


@pytest.mark.beyond_a_notebook
def test_a_class_is_chosen_by_typing_for_one_photo_or_for_all_shown(photos, browser):
    build("x", photos)
    with served() as (address, _):
        browser.get(address)
        browser.click(browser.tile("tabby/0.jpg", GRID), ".name")
        browser.says("#large .name", "tabby/0.jpg")
        browser.press("c", "b", "l", "ENTER")
        browser.says("#large .state", "black")
        browser.press("c", *"ginger", "ENTER", "ARROW_DOWN", "ENTER")
        browser.says("#large .state", "ginger")
        assert listed() == ["tabby/0.jpg => ginger"]
        browser.press("ESCAPE")
        browser.choose("class", "black")
        browser.says("#shown", "3 photos")
        browser.press("C")
        browser.says("#classes", "3 photos")
        browser.press("t", "ENTER")
        browser.says(".status", "3 photos relabelled")
        browser.press("l")
        browser.one("#lines [data-line^='black/5.jpg']").click()
        browser.says("#lines .status", "comment")
    report = build("x", photos, exclude="skip.txt")
    assert len(splits_of(report)) == 6
    assert np.array(["black", "tabby", "ginger"])[values_of(report)].tolist() == [
        *["tabby", "tabby", "black"],
        *["ginger", "tabby", "tabby"],
    ]
