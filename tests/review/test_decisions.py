"""One photo has one decision with two parts, and no action or rebuild loses either."""

import random

import pytest
from helpers import build, manifest, read_back, save, scene, splits_of, write
from reviewed import listed, sharp

import my_datasets
from my_datasets.review.review import Review
from my_datasets.stored.dataset import Stored


class Page:
    """It makes the served page's requests, of the dataset as it is built now."""

    def __init__(self, report):
        review = Review(Stored.at(my_datasets.files.as_path(report.path)), 0, None, "skip.txt")
        with review.served(0) as (server, address):
            self._client, self._address = server.app.test_client(), address
            server.server_close()
        self.examples = {
            ":".join(review._findings.inputs.file_of(one)).lstrip(":"): one
            for one in range(sum(report.splits.values()))
        }

    def decide(self, names, decision, label="", **more):
        asked = {"examples": [self.examples[name] for name in names], "decision": decision, "label": label, **more}
        return self._client.post(self._address + "decide", json=asked).json

    def state(self):
        return self._client.get(self._address + "state").json


@pytest.mark.parametrize("seed", range(4))
def test_random_actions_and_rebuilds_lose_no_decision(seed):
    chance = random.Random(seed)
    names = [f"{('sunflowers', 'roses')[number % 2]}/{number}.jpg" for number in range(10)]
    for number, name in enumerate(names):
        save(f"in/{name}", scene(number))
    fates, labels = {}, {}
    page = Page(build("x", "in"))
    for _ in range(4):
        for _ in range(8):
            chosen = chance.sample(sorted(page.examples), min(2, len(page.examples)))
            action = chance.choice(["keep", "keep", "relabel", "relabel", "relabel", None, "drop"])
            label = chance.choice(["roses", "sunflowers", "wildflowers", "a #1"]) if action == "relabel" else ""
            chosen = chosen[:1] if action == "drop" else chosen
            assert page.decide(chosen, action, label)["done"] == len(chosen)
            for name in chosen:
                if action == "relabel":
                    labels[name] = label
                    fates[name] = None if fates.get(name) == "drop" else fates.get(name)
                else:
                    fates[name] = action
                    labels[name] = labels.get(name) if action else None
        report = build("x", "in", exclude="skip.txt")
        classes = my_datasets.class_names("x")
        expected = {name: labels.get(name) or name.split("/")[0] for name in names if fates.get(name) != "drop"}
        assert {name: classes[one["label"]] for name, one in read_back(report).items()} == expected
        page = Page(report)
        state = page.state()
        assert set(state["examples"]["keep"]) == {page.examples[name] for name in fates if fates[name] == "keep"}
        assert state["droppedBefore"] == len(names) - len(expected)


def test_a_kept_copy_that_is_relabelled_survives_drop_similar():
    save("in/cat/good.jpg", sharp(0))
    save("in/cat/small.jpg", sharp(0).reduce(2))
    page = Page(build("x", "in"))
    page.decide(["cat/small.jpg"], "keep")
    page.decide(["cat/small.jpg"], "relabel", "dog")
    assert build("x", "in", exclude="skip.txt", drop_similar=True).class_counts == {"train": {"cat": 1, "dog": 1}}
    assert page.decide(["cat/small.jpg", "cat/good.jpg"], "relabel", "fox", spare=["keep"])["spared"] == 1


@pytest.mark.parametrize("name", ["IMG_1.jpg", "IMG_2.jpg", "IMG_3.jpg", "IMG_4.jpg"])
def test_a_moved_photo_is_known_by_its_source(name):
    for seed, path in enumerate([f"a/{name}", f"b/{name}", "b/other.jpg"]):
        save(path, scene(seed))
    write("skip.txt", f"b:{name} => A\n")
    report = build("x", a="a", b="b", exclude="skip.txt")
    page = Page(report)
    records = my_datasets.source("x", "trainA")
    assert abs(records[page.examples[f"b:{name}"]]["image"].astype(int) - scene(1)).mean() < 5
    page.decide([f"b:{name}"], "drop")
    kept = manifest(build("x", a="a", b="b", exclude="skip.txt"))
    assert {(row["source"], row["path"]) for row in kept if row.get("split")} == {("a", name), ("b", "other.jpg")}


def test_a_heap_is_sorted_into_two_sides():
    for seed in range(3):
        save(f"in/{seed}.jpg", scene(seed))
    page = Page(build("heap", "in"))
    page.decide(["0.jpg"], "relabel", "day")
    page.decide(["1.jpg"], "relabel", "night")
    assert listed() == ["0.jpg => day", "1.jpg => night"] and page.state()["classNames"] == ["day", "night"]
    report = build("x", "in", exclude="skip.txt", a_where="label=day", b_where="label=night")
    assert splits_of(report) == {"0.jpg": "trainA", "1.jpg": "trainB"}
