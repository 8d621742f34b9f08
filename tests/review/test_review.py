"""`verify` and `report`."""

import random
import re
import shutil
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest
from helpers import DUMMY, build, encode, gps_exif, run, save, scene, tree
from PIL import Image
from reviewed import sharp

from my_datasets.review import page
from my_datasets.stored import framing


@pytest.mark.parametrize("file_format", ["tfrecord", "array_record", "parquet"])
def test_verify_passes_what_was_built_and_sees_any_flipped_byte(file_format, cli):
    report = build("x", DUMMY / "cat2mask", lossless="b", file_format=file_format)
    assert cli("verify", "x", "--json").json["records"] == 4
    shard = next(Path(report.path).glob("*train*"))
    data, chance = shard.read_bytes(), random.Random(0)
    for position in chance.sample(range(min(len(data), 9000)), 20):
        shard.write_bytes(data[:position] + bytes([data[position] ^ 4]) + data[position + 1 :])
        assert shard.name in cli("verify", "x", code=1).err


@pytest.mark.parametrize(
    ("damage", "record", "cause"),
    [
        ("flip", 1, "checksum"),
        ("cut inside", 1, "truncated"),
        ("cut between", 1, "truncated"),
        ("missing", None, "missing"),
    ],
)
def test_verify_names_the_shard_and_the_record(damage, record, cause, photos, cli):
    shard = sorted(Path(build("x", photos, num_shards=2).path).glob("*.tfrecord*"))[1]
    data, second = shard.read_bytes(), list(framing.read(shard))[1].offset
    damaged = {
        "flip": data[: second + 99] + b"?!" + data[second + 101 :],
        "cut inside": data[: second + 99],
        "cut between": data[:second],
    }
    shard.write_bytes(damaged[damage]) if damage in damaged else shard.unlink()
    (problem,) = cli("verify", "x", "--json", code=1).json["problems"]
    assert (problem["file"], problem["record"]) == (shard.name, record) and cause in problem["cause"]
    assert shard.name in run("my-datasets", "verify", "x", code=1).stderr


def test_verify_finds_what_the_header_check_let_through_and_damaged_descriptions(photos, cli):
    data = encode(scene(0, 200, 200))
    save(photos / "garbled.jpg", data[:2000] + bytes(600) + data[2600:])
    Path(build("x", photos, check="header").path, "label.labels.txt").unlink()
    error = cli("verify", "x", code=1).err
    assert "garbled.jpg does not decode" in error and "label.labels.txt" in error
    assert "Did you mean 'x'" in cli("verify", "xx", code=1).err


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.text = [], [], ""
        self.feed(Path(path).read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def test_the_report_finds_what_was_planted(cli):
    odd_name = '<marquee>&"x".jpg'
    for number in range(12):
        save(f"in/train{'AB'[number % 2]}/{number}.jpg", scene(number, 300, 260))
    shutil.copy("in/trainA/0.jpg", f"in/trainB/{odd_name}")
    save("in/testA/leak.jpg", Image.open("in/trainA/2.jpg").resize((150, 130)), quality=40)
    save("in/trainA/blank.jpg", np.full((300, 300, 3), 250, np.uint8))
    save("in/trainA/tiny.png", scene(20, 20, 20))
    save("in/trainA/grey.jpg", scene(21, 300, 300)[..., [0, 0, 0]])
    save("in/trainB/gps.jpg", scene(22, 300, 300), exif=gps_exif())
    save("in/trainB/<script>.jpg", b"")
    build("x", "in", strip_exif=False)
    found = cli("report", "x", "--out", "out/x.html", "--json").json

    def names(photos):
        return {Path(photo["path"]).name for photo in photos}

    assert [
        (one["kind"], one["crosses_splits"], one["crosses_sides"], names(one["photos"])) for one in found["duplicates"]
    ] == [
        ("near", True, False, {"2.jpg", "leak.jpg"}),
        ("exact", False, True, {"0.jpg", odd_name}),
    ]
    assert {
        key: names(found[key])
        for key in ("blank", "tiny", "smaller_than_crop", "grey_among_colour", "gps", "skipped", "converted")
    } == {
        "blank": {"blank.jpg"},
        "tiny": {"tiny.png"},
        "smaller_than_crop": {"tiny.png", "leak.jpg"},
        "grey_among_colour": {"grey.jpg"},
        "gps": {"gps.jpg"},
        "skipped": {"<script>.jpg"},
        "converted": {"tiny.png"},
    }
    html = Page("out/x.html")
    assert not {"script", "marquee", "link"} & set(html.tags) and html.tags.count("svg") == 3
    assert all(link.startswith(("data:image/jpeg", "#")) for link in html.links)
    assert all(
        text in html.text for text in (odd_name, "<script>.jpg", "the file is empty", "PNG stored as JPEG", "testA")
    )


def test_copies_are_found_among_many_and_different_photos_never_match(cli):
    chance = random.Random(0)
    for number in range(150):
        picture = Image.fromarray(scene(number, 160, 120))
        save(f"in/{number}-a.jpg", picture)
        save(
            f"in/{number}-b.jpg",
            picture.resize((chance.randint(80, 240), chance.randint(80, 200))),
            quality=chance.randint(30, 90),
        )
    build("x", "in")
    groups = [
        {photo["path"].split("-")[0] for photo in one["photos"]}
        for one in cli("report", "x", "--json").json["duplicates"]
    ]
    assert len(groups) >= 146 and {len(group) for group in groups} == {1}


def test_the_two_sides_of_a_pair_are_not_duplicates_of_each_other(cli):
    build("x", a=scene(0), b=scene(0) + 1, kind="paired")
    assert (
        cli("report", "x", "--out", "x.html", "--json").json["duplicates"] == [] and "A beside B" in Page("x.html").text
    )


def test_a_full_page_says_what_it_left_out(cli, monkeypatch):
    for name, value in {"_MOST_SHEETS": 2, "_MOST_GROUPS": 1, "_MOST_FLAGGED": 1, "_TABLE_CHARACTERS": 100}.items():
        monkeypatch.setattr(page, name, value)
    shutil.copytree(tree("in/train", *(f"{n}/1.png" for n in range(4))), "in/test")
    build("x", "in")
    cli("report", "x")
    text = re.sub(r"\s+", " ", Page("x.html").text)
    assert all(
        part in text for part in ("6 more sheets", "3 more groups", "leaves out 7", "leaves out 6", "test \xb7 0")
    )


def test_a_search_that_starts_from_an_earlier_one_finds_the_same_copies(cli):
    for seed in range(20):
        save(f"in/{seed}.jpg", sharp(seed))
    for seed in (0, 1):
        save(f"in/small{seed}.jpg", sharp(seed).reduce(2))

    def groups():
        build("x", "in")
        return sorted(
            sorted(one["path"] for one in group["photos"]) for group in cli("report", "x", "--json").json["duplicates"]
        )

    assert groups() == [["0.jpg", "small0.jpg"], ["1.jpg", "small1.jpg"]]
    Path("in/1.jpg").unlink()
    assert groups() == [["0.jpg", "small0.jpg"]]
    save("in/crop.jpg", sharp(2).crop((16, 12, 304, 228)))
    save("in/mirror.jpg", np.asarray(sharp(3))[:, ::-1])
    assert groups() == [["0.jpg", "small0.jpg"], ["2.jpg", "crop.jpg"], ["3.jpg", "mirror.jpg"]]
