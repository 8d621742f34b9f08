"""Labels and columns, from folders and from tables."""

import json
import unicodedata
from pathlib import Path

import numpy as np
import pytest
from helpers import build, by_path, class_names, labels_of, read_back, splits_of, tree

from my_datasets import DataError, UsageError


def test_a_class_may_be_named_train():
    report = build(
        "x", tree("in", *(f"{split}/{kind}/1.jpg" for split in ("train", "test") for kind in ("bus", "train")))
    )
    assert labels_of(report, "test") == {"test/bus/1.jpg": "bus", "test/train/1.jpg": "train"}


def test_a_folder_named_images_is_no_class():
    report = build("x", tree("in", "train/n01/images/0.jpg", "train/n02/images/1.jpg", "val/images/2.jpg"))
    assert class_names(report) == ["n01", "n02"]
    assert labels_of(report, "validation") == {"val/images/2.jpg": None}


def test_accents_from_a_mac_make_no_new_class():
    paths = [unicodedata.normalize(form, f"{split}/café/1.jpg") for split, form in (("train", "NFD"), ("test", "NFC"))]
    assert class_names(build("x", tree("in", *paths))) == ["café"]


def test_a_loose_photo_beside_a_wrapper_leaves_the_classes():
    report = build("x", tree("in", "cover.jpg", "pets/cat/1.jpg", "pets/dog/2.jpg"))
    assert labels_of(report) == {"cover.jpg": None, "pets/cat/1.jpg": "cat", "pets/dog/2.jpg": "dog"}
    assert "have the label -1 (1): cover.jpg" in repr(report)


def test_the_summary_counts_each_class_and_shortens_many(photos):
    assert "train: black 3, tabby 3" in repr(build("x", photos))
    summary = repr(build("y", tree("many", *(f"kind{number}/1.jpg" for number in range(40))), detect=False))
    assert "train: 40 classes, from kind0 1" in summary
    assert "kind25" not in summary


def test_cells_read_back_as_written():
    tree("in", "cat/1.jpg", "dog/2.jpg")
    Path("in/metadata.csv").write_text(
        "file_name,label,taken,day,code,half,json,essay\n"
        f'cat/1.jpg,,1700000001.5,20240131.0,+4900000000123,0.5,"{{""a"":  1.50}}",{"x" * 200_000}\n'
        "dog/2.jpg,,1700000042.25,,+4900000000456,0.25,[1 ],short\n"
    )
    report = build("x", "in")
    row = read_back(report)["cat/1.jpg"]
    assert (row["taken"], row["day"], row["code"]) == (1700000001.5, 20240131, b"+4900000000123")
    assert (row["half"].dtype, row["json"], len(row["essay"])) == (np.float32, b'{"a":  1.50}', 200_000)
    assert class_names(report) == ["cat", "dog"]


@pytest.fixture
def competition():
    return tree("in", "train/a1.jpg", "train/a2.jpg", "train/007.jpg", "test/a4.jpg")


@pytest.mark.parametrize("form", ["{}", "{}.jpg", "train/{}", "train\\{}.jpg", "/data/in/train/{}.jpg"])
def test_ids_match_with_or_without_folder_and_extension(form, competition):
    rows = [f"{form.format(name)},{kind}" for name, kind in (("a1", "tabby"), ("a2", "black"), ("007", "tabby"))]
    Path("train.csv").write_text("\n".join(["id,label", *rows]))
    report = build("x", competition, labels="train.csv")
    assert labels_of(report) == {"train/a1.jpg": "tabby", "train/a2.jpg": "black", "train/007.jpg": "tabby"}
    assert "Photos with no row" in repr(report)


def test_an_unused_table_is_named(competition):
    Path("in/train.csv").write_text("id,label\na1,tabby\n")
    assert "train.csv. To take labels from one, give it as --labels" in repr(build("x", competition, detect=False))


def test_named_columns_give_labels_and_splits_through_a_registry_entry(competition, cli):
    rows = [("a1", "Manx", "train"), ("a2", "Rex", "Val"), ("007", "Rex", "test")]
    Path("t.jsonl").write_text("\n".join(json.dumps({"n": 1, "shot": a, "breed": b, "fold": c}) for a, b, c in rows))
    flags = ["--labels", "t.jsonl", "--id-column", "shot", "--label-column", "breed", "--split-column", "fold"]
    cli("add", "x", "--from", "in/train", *flags)
    report = build("x")
    assert splits_of(report) == {"a1.jpg": "train", "a2.jpg": "validation", "007.jpg": "test"}
    assert labels_of(report) == {"a1.jpg": "Manx"}
    assert build("x").unchanged
    Path("t.jsonl").write_text(Path("t.jsonl").read_text().replace("Manx", "Persian"))
    assert labels_of(build("x")) == {"a1.jpg": "Persian"}


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        ("id,label\nsame,cat\n", {}, "ambiguous, since it fits"),
        ("id,label\nnone,cat\n", {}, "No id in"),
        ("id,label\nown,cat\nown,dog\n", {}, "line 3"),
        ("own\nx/same\n", {}, "has no header"),
        ("id,label\nown,cat\n", {"label_column": "lable"}, "label"),
        ("id,label,fold\nown,cat,3\n", {"split_column": "fold"}, "Write train, validation or test"),
    ],
)
def test_a_table_that_does_not_fit_is_an_error(table, options, message):
    tree("in", "x/same.jpg", "y/same.jpg", "y/own.jpg")
    Path("t.csv").write_text(table)
    with pytest.raises((DataError, UsageError), match=message):
        build("x", "in", labels="t.csv", **options)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("separator", [",", ";", "\t"])
def test_a_table_as_people_save_it(encoding, separator):
    tree("in", "zoë.jpg", "2.jpg")
    Path("t.csv").write_bytes("id,label\r\nzoë,café\r\n2,thé\r\n\r\n".replace(",", separator).encode(encoding))
    report = build("x", "in", labels="t.csv")
    assert labels_of(report) == {"zoë.jpg": "café", "2.jpg": "thé"}
    assert by_path(report)["2.jpg"]["outcome"] == "kept"
