"""Unpaired and paired layouts, hash splits, and metadata."""

import json
import shutil

import numpy as np
import pytest
from helpers import build, by_path, class_names, difference, manifest, read_back, run, save, scene, tree

from my_datasets import DataError, UsageError


@pytest.mark.parametrize(
    "folders",
    [
        ("trainA", "trainB", "testB"),
        ("TRAINa", "train_b", "Test-B"),
        ("train/A", "train/b", "test/B"),
        ("wrap/per/trainA/x", "wrap/per/trainB", "wrap/per/testB"),
        ("A/train", "B/train", "B/test"),
    ],
)
def test_unpaired_layouts(folders):
    a, b, test = folders
    report = build("x", tree("in", f"{a}/1.jpg", f"{a}/2.jpg", f"{b}/1.jpg", f"{test}/1.jpg", "preview.jpg"))
    assert (report.kind, report.splits) == ("unpaired", {"trainA": 2, "trainB": 1, "testB": 1})
    assert (
        read_back(report, "trainB")[f"{b}/1.jpg"]["label"] == 1
        and by_path(report)["preview.jpg"]["outcome"] == "ignored"
    )


def test_classes_named_a_and_b_are_not_domains_and_the_kind_can_be_stated():
    assert build("x", tree("two", "a/1.jpg", "b/2.jpg")).kind == "photos"
    assert build("x", "two", kind="unpaired").splits == {"trainA": 1, "trainB": 1}
    assert build("x", tree("letters", "train/A/1.jpg", "train/B/1.jpg", "train/C/1.jpg")).kind == "photos"


def test_an_empty_domain_is_named():
    save(tree("in", "trainA/1.jpg") / "trainB/notes.txt", b"")
    with pytest.raises(DataError, match=r"Side B is empty.*trainB"):
        build("x", "in")
    with pytest.raises(DataError, match=r"Side B is empty.*trainB"):
        build("x", a="in/trainA", b="in/trainB")
    save("in/trainB/bad.jpg", b"")
    with pytest.raises(DataError, match="trainB has no usable photo"):
        build("x", "in")


def test_side_by_side_pairs():
    a, b = scene(1, 48, 40), scene(2, 48, 40)
    save("in/train/1.png", np.hstack([a, b]))
    save("in/val/1.jpg", np.hstack([b, a]))
    report = build("x", "in", kind="paired", lossless="b")
    pair = read_back(report, decoded=True)["train/1.png"]
    assert report.splits == {"train": 1, "validation": 1}
    assert 0 < difference(pair["image_a"], a) < 3 and np.array_equal(pair["image_b"], b)
    assert difference(read_back(report, "validation", decoded=True)["val/1.jpg"]["image_b"], a) < 5


def test_two_folders_are_matched_by_name_whatever_the_extension(cli):
    tree("a", "x/1.jpg", "y/1.jpg", "alone.jpg", "broken.jpg", "twice.jpg")
    for number, path in enumerate(["y/1.png", "x/1.png", "extra.png", "twice.png", "twice.jpg"]):
        save(f"b/{path}", scene(10 + number))
    save("b/broken.png", b"")
    cli("add", "x", "--a", "a", "--b", "b", "--paired", "--lossless-side", "b")
    report = build("x")
    pairs = read_back(report, decoded=True)
    assert np.array_equal(pairs["y/1.jpg"]["image_b"], scene(10)) and np.array_equal(
        pairs["x/1.jpg"]["image_b"], scene(11)
    )
    assert len(pairs) == 2 and report.skipped == 7 and len(manifest(report)) == 11
    assert "no partner" in report.skipped_files["alone.jpg (side A)"]
    assert "partner broken.png: not a picture" in report.skipped_files["broken.jpg (side A)"]


def test_folders_a_and_b_with_the_same_names_are_pairs():
    assert build("x", tree("in", "A/train/1.jpg", "B/train/1.png", "A/test/2.jpg", "B/test/2.png")).kind == "paired"


def test_hash_splits_are_stable_and_keep_copies_together():
    def splits():
        return {
            row["path"]: row["split"] for row in manifest(build("x", "in", test_fraction=0.3, validation_fraction=0.2))
        }

    tree("in", *(f"{number}.jpg" for number in range(100)))
    before = splits()
    shutil.copytree("in", "copies")
    shutil.move("copies", "in/copies")
    save("in/new.jpg", scene(500))
    after = splits()
    assert all(after[path] == after[f"copies/{path}"] == split for path, split in before.items())
    shares = [list(before.values()).count(split) for split in ("train", "validation", "test")]
    assert np.abs(np.array(shares) - [50, 20, 30]).max() <= 13


def test_hash_splits_apply_to_each_domain_but_not_over_a_test_folder():
    tree("in", *(f"train{side}/{number}.jpg" for side in "AB" for number in range(15)))
    assert set(build("x", "in", test_fraction=0.4).splits) == {"trainA", "trainB", "testA", "testB"}
    with pytest.raises(UsageError, match="own test folder"):
        build("x", tree("in", "testA/1.jpg"), test_fraction=0.4)


def test_exact_duplicates_can_be_dropped():
    shutil.copy(tree("in", "train/1.jpg", "test/2.jpg") / "train/1.jpg", "in/test/copy.jpg")
    report = build("x", "in", drop_duplicates=True)
    assert report.splits == {"train": 1, "test": 1}
    assert by_path(report)["test/copy.jpg"]["reason"] == "exact duplicate of train/1.jpg"


SHEET = 'file_name,label,age,weight,code,note\nsub/caf\xe9.jpg,cat,3,4.5,007,"a, b"\n2.jpg,dog,10,12.25,12,=1+1\n'
SHEETS = {
    "plain": SHEET.encode(),
    "Excel": SHEET.replace("\n", "\r\n").encode("utf-8-sig"),
    "old Mac": SHEET.replace("\n", "\r").encode(),
    "Windows-1252": SHEET.encode("cp1252"),
    "Unicode text": SHEET.replace(",", "\t").replace("a\t b", "a, b").encode("utf-16"),
    "German": (
        "sep=;\n" + SHEET.replace(",", ";").replace("a; b", "a, b").replace("4.5", "4,5").replace("12.25", "12,25")
    ).encode(),
    "title and gaps": ("Our pets,,\n\n" + SHEET.replace("\n", ",,\n,,,\n")).encode(),
    "typed by hand": SHEET.replace("file_name,label", "File Name, Label")
    .replace("sub/caf\xe9.jpg,", ".\\sub\\cafe\u0301.JPG , ")
    .encode(),
}


@pytest.mark.parametrize("saved_as", [*SHEETS, "jsonl"])
def test_metadata_as_spreadsheets_save_it(saved_as):
    tree("in", "sub/caf\xe9.jpg", "2.jpg")
    expected = {
        "sub/caf\xe9.jpg": {"label": "cat", "age": 3, "weight": 4.5, "code": "007", "note": "a, b"},
        "2.jpg": {"label": "dog", "age": 10, "weight": 12.25, "code": "12", "note": "=1+1"},
    }
    lines = "\n".join(json.dumps({"file_name": path, **row}) for path, row in expected.items())
    save("in/metadata.jsonl", lines.encode()) if saved_as == "jsonl" else save("in/metadata.csv", SHEETS[saved_as])
    report = build("x", "in")
    found = {
        path: {
            key: value.decode() if isinstance(value, bytes) else value
            for key, value in one.items()
            if "image" not in key
        }
        for path, one in read_back(report).items()
    }
    assert {path: row | {"label": class_names(report)[row["label"]]} for path, row in found.items()} == expected


def test_rows_without_files_and_files_without_rows_are_reported():
    save(
        tree("in", "train/1.jpg", "train/2.jpg") / "train/metadata.csv",
        b"file_name,label,age\n1.jpg,2,5\ngone.jpg,0,1\n",
    )
    report = build("x", "in")
    assert "gone.jpg (line 3)" in repr(report) and "no row in the metadata (1): train/2.jpg" in repr(report)
    assert [(one["label"], one["age"]) for _, one in sorted(read_back(report).items())] == [(2, 5), (-1, -1)]
    assert "no row" in by_path(report)["train/2.jpg"]["reason"]


def test_an_unpaired_datasets_own_label_column_is_kept_beside_the_domain():
    save(tree("in", "trainA/1.jpg", "trainB/1.jpg") / "metadata.csv", b"file_name,label\ntrainB/1.jpg,pug\n")
    example = read_back(build("x", "in"), "trainB")["trainB/1.jpg"]
    assert (example["label"], example["source_label"]) == (1, b"pug")


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("metadata.csv", b"file_name,label\n1.jpg,a\n1.jpg,b\n", "line 3"),
        ("metadata.csv", b"file_name,label\n1.jpg,a,b\n", "line 2, has more cells"),
        ("metadata.csv", b'file_name,label\n1.jpg,"a\n2.jpg,b\n', "never closed"),
        ("metadata.jsonl", b'{"file_name": "1.jpg"}\n{oops\n', "line 2"),
    ],
)
def test_bad_metadata_names_the_file_and_the_line(name, content, cause):
    save(tree("in", "1.jpg") / name, content)
    with pytest.raises(DataError, match=f"{name}.*{cause}"):
        build("x", "in")


@pytest.mark.parametrize(
    ("cells", "expected", "note"),
    [
        (["1,234.5", "7"], [1234.5, 7], None),
        (["1.234,5", "0,25"], [1234.5, 0.25], "decimal marks"),
        (["1\xa0234", "\uff17"], [1234, 7], None),
        (["#DIV/0!", "2.5"], [np.nan, 2.5], "missing number"),
        (["1,234", "5,678"], [b"1,234", b"5,678"], "thousands or decimals"),
        (["about 3", "4"], [b"about 3", b"4"], "'about 3' is not a plain number"),
        (["12345678901234567890", "NA"], [b"12345678901234567890", b"NA"], None),
    ],
)
def test_numbers_as_people_write_them(cells, expected, note):
    save(tree("in", "0.jpg", "1.jpg") / "metadata.csv", "file_name;x\n0.jpg;{}\n1.jpg;{}\n".format(*cells).encode())
    report = build("x", "in")
    np.testing.assert_equal([one["x"] for _, one in sorted(read_back(report).items())], expected)
    assert note in repr(report) if note else not report.notes


def test_labels_as_pandas_and_people_write_them():
    def labelled(*labels):
        lines = [json.dumps({"file_name": f"{n}.jpg", "label": label}) for n, label in enumerate(labels)]
        report = build(
            "x", save(tree("in", "0.jpg", "1.jpg", "2.jpg") / "metadata.jsonl", "\n".join(lines).encode()).parent
        )
        return [one["label"] for _, one in sorted(read_back(report).items())], report.notes

    assert labelled(2.0, float("nan"), 0.0) == ([2, -1, 0], [])
    assert labelled("cat", " cat ", "Cat") == (
        [0, 0, 0],
        ["Classes that are spelt in two ways are one: 'Cat' is 'cat'."],
    )


def test_names_mean_the_same_under_an_ascii_locale(monkeypatch):
    save(tree("in", "caf\xe9.jpg") / "metadata.csv", "file_name,label\ncaf\xe9.jpg,chat\n".encode())
    for name, value in {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}.items():
        monkeypatch.setenv(name, value)
    path = json.loads(run("my-datasets", "build", "x", "--from", "in", "--json").stdout)["path"]
    assert read_back(path)["caf\xe9.jpg"]["label"] == 0
