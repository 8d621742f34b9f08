"""A few labels propose the rest."""

import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
from drawn import drawn
from helpers import build, save, write
from reviewed import listed, served

from my_datasets.content.sorting import Sorter

KINDS = ("crosses", "discs", "stripes")
GRID = "#grid"


@pytest.fixture
def heap():
    for number in range(24):
        save(f"in/{number}.jpg", drawn(KINDS[number % 3], number))
    return build("x", "in")


def kind_of(name):
    return KINDS[int(Path(name).stem) % 3]


def test_proposals_follow_the_list_and_are_lines_to_uncomment(heap, cli, model, embedding_cache, monkeypatch):
    def proposed():
        flags = ["--content", "--model", model, "--json", "--write-excludes", "skip.txt"]
        return cli("report", "x", *flags).json["proposed_labels"]

    assert proposed() == []
    write("skip.txt", "".join(f"{number}.jpg => {kind_of(str(number))}\n" for number in range(6)))
    monkeypatch.setattr("my_datasets.copies.keypoints.keypoints_of", None)  # The matching of crops was kept.
    found = proposed()
    assert len(found) == 18 and all(one["proposed"] == kind_of(one["path"]) for one in found)
    assert [one["confidence"] for one in found] == sorted((one["confidence"] for one in found), reverse=True)
    assert proposed() == found and len(listed()) == 6
    write("skip.txt", re.sub(r"(?m)^# (?=\S+ =>)", "", Path("skip.txt").read_text()))
    assert build("x", "in", exclude="skip.txt").class_counts == {"train": dict.fromkeys(KINDS, 8)}


def test_a_stranger_comes_last_and_like_ones_lie_together():
    chance = np.random.default_rng(0)
    kinds = np.arange(121) % 4
    embeddings = chance.normal(0, 1, (4, 384))[kinds] + chance.normal(0, 1, (121, 384))
    embeddings[120] = chance.normal(0, 1.4, 384)
    sorter = Sorter(embeddings)
    proposals = sorter.proposed({row: str(kinds[row]) for row in range(12)}, range(12, 121))
    assert sorted(list(proposals)[:108]) == list(range(12, 120))
    assert all(proposals[row].proposed == str(kinds[row]) for row in range(12, 120))
    assert np.count_nonzero(np.diff(kinds[sorter.side_by_side[sorter.side_by_side < 120]])) <= 5
    assert set(kinds[sorter.like(1)[:30]]) == {1}


@pytest.mark.beyond_a_notebook
def test_from_a_heap_to_classes_in_the_browser(heap, browser, cli, model, embedding_cache):
    def shown():
        return [name.get_attribute("title") for name in browser.all("#grid .name")]

    with served(flags=["--content", "--model", model]) as (address, _):
        browser.get(address)
        browser.choose("finding", "unlabelled")
        browser.says("#counts", "24 photos with no label")
        for number, kind in enumerate(KINDS):
            for name in (f"{number}.jpg", f"{number + 3}.jpg"):
                browser.click_tile(name, GRID, ".frames")
            browser.says("#selection", "2 photos selected")
            browser.press("n", "ENTER", *kind, "ARROW_DOWN", "ENTER")
            browser.says("#shown", f"{22 - 2 * number} photos")
            browser.until(lambda number=number: len(shown()) == 22 - 2 * number)
        assert list(map(kind_of, shown())) == sorted(map(kind_of, shown())) and len(listed()) == 6

        browser.click_tile("6.jpg", GRID, ".frames")
        browser.execute_script("scrollTo(0, document.body.scrollHeight)")
        browser.one("[data-action=acceptSeen]").click()
        browser.says("#shown", "1 photo shown")
        browser.press("n")
        assert [one.text for one in browser.all("#classes option")] == list(KINDS)
        browser.one("#classes button").click()
        assert not browser.all("#classes[open]") and len(listed()) == 23
        browser.press("n", "c", "r", "ENTER")
        browser.says("#shown", "0 photos")

        browser.choose("finding", "")
        browser.click_tile("1.jpg", GRID, ".name")
        browser.says("#large .name", "1.jpg")
        browser.press("m")
        assert browser.until(lambda: set(map(kind_of, shown()[:8])) == {"discs"})
        report = cli(*shlex.split(browser.one("#rebuild").text)[1:], "--json").json
    assert report["class_counts"] == {"train": dict.fromkeys(KINDS, 8)}


@pytest.mark.beyond_a_notebook
def test_the_file_keeps_a_photo_without_losing_its_class(heap, browser, cli):
    build("x", "in", exclude=write("old.txt", "1.jpg => discs\n"))
    cli("report", "x")
    browser.get(Path("x.html").absolute().as_uri())
    browser.click(browser.tile("1.jpg", "#all ~ .tiles"), ".name")
    browser.says("#large .name", "1.jpg")
    browser.press("k")
    browser.says("#large .state", "kept → discs")
    assert {"1.jpg => discs", "!1.jpg"} <= set(listed(shutil.copy(browser.saved_list(), "new.txt")))
