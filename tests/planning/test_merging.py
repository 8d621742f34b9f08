"""Several sources as one dataset, renamed classes, and the classes that an exclude list corrects."""

import json
import shlex
from pathlib import Path

import numpy as np
import pytest
from annotated import objects_of, with_rectangle, write_coco, write_voc
from helpers import build, by_path, read_back, save, scene, tree, values_of, ways_in, write

import my_datasets
from my_datasets import DataError, UsageError, class_names

BOX = (32, 24, 96, 72)


def labels(report, split="train"):
    names = class_names(report.name)
    return {name: names[one["label"]] for name, one in read_back(report, split).items()}


@pytest.fixture
def two_tools():
    for folder in ("first", "second"):
        save(f"{folder}/0.jpg", with_rectangle(*BOX), comment=folder)
    write_voc("first/0.xml", [("disc", BOX)])
    write("second/classes.txt", "junk\ncircle\n")
    write("second/0.txt", "0 0.8 0.8 0.2 0.2\n1 0.5 0.5 0.5 0.5\n")


def boxes(report):
    return {name: one["objects"]["label"].tolist() for name, one in read_back(report).items()}


def test_each_source_is_detected_by_itself(two_tools, cli):
    flags = ["--from", "first", "--from", "second", "--rename", "circle=disc", "--rename", "junk="]
    assert "In second: Objects in" in cli("build", "x", *flags).out
    report = build("x")
    assert report.unchanged and class_names("x", "objects/label") == ["disc"]
    assert boxes(report) == {"first/0.jpg": [0], "second/0.jpg": [0]} and objects_of(report) == {"0": [("disc", BOX)]}
    assert {"first/0.xml", "second/classes.txt"} < by_path(report).keys()
    cli("add", "y", *flags)
    assert boxes(build("y")) == boxes(report)
    write("second/0.txt", "0 0.8 0.8 0.2 0.2")
    with pytest.warns(my_datasets.DatasetWarning, match="stale") as caught:
        my_datasets.source("x")
    cli(*shlex.split(str(caught[0].message).split("`")[1])[1:])
    assert boxes(build("x"))["second/0.jpg"] == []


def test_a_built_dataset_joins_new_labelling(two_tools, cli):
    outline = {"bbox": [32, 24, 64, 48], "iscrowd": 0, "segmentation": [[32, 24, 96, 24, 96, 72]], "category_id": 7}
    write_coco("old/all.json", {"0.jpg": [outline]}, [{"id": 7, "name": "wedge"}], folder="old")
    report = build("x", [build("old", "old").path, "first"])
    assert class_names("x", "objects/label") == ["wedge", "disc"]
    old, new = (one for _, one in sorted(read_back(report).items()))
    assert len(json.loads(old["objects"]["polygons"][0])[0]) == 6 and new["objects"]["polygons"].tolist() == [b"[]"]
    cli("export", "x", "out", "--format", "coco")
    content = json.loads(Path("out/annotations/instances_train.json").read_text())
    assert [one["id"] for one in content["categories"]] == [7, 8] and min(one["id"] for one in content["images"]) == 0


def test_classes_splits_and_copies_are_merged():
    tree("march/photos", "train/dog/0.jpg", "train/cat/0.jpg", "test/cat/1.jpg")
    save("april/photos/bird/0.jpg", scene(50))
    save("april/photos/Cat/0.jpg", Path("march/photos/train/cat/0.jpg").read_bytes())
    write("skip.txt", f"{Path('march/photos/train/dog').absolute()}/0.jpg => bird\n")
    report = build("x", ["march/photos", Path("april/photos")], drop_duplicates=True, exclude="skip.txt")
    assert report.splits == {"train": 3, "test": 1} and len(class_names("x")) == 2
    assert labels(report)["march/photos/train/dog/0.jpg"] == labels(report)["april/photos/bird/0.jpg"] == "bird"


def test_sources_that_are_named_as_splits_are_those():
    tree("in", "train/cat/0.jpg", "train/dog/0.jpg", "val/cat/0.jpg")
    assert build("x", ["in/train", "in/val"]).splits == {"train": 2, "validation": 1}


def test_sources_that_do_not_fit_stop_the_build(two_tools, cli):
    tree("classes", "cat/0.jpg", "dog/0.jpg")
    tree("plain", "0.jpg")
    tree("more", "0.jpg")
    with pytest.raises(DataError, match=r"first has objects, and .*classes has 'label' of the type class"):
        build("x", ["first", "classes"])
    with pytest.raises(DataError, match="plain has photos with no labels"):
        build("x", ["classes", "plain"])
    with pytest.raises(UsageError, match="would come twice"):
        build("x", ["classes", "classes/cat"])
    with pytest.raises(DataError, match="fits a photo in both"):
        build("x", ["plain", "more"], labels=write("t.csv", "file,label\n0.jpg,cat\n"))
    assert "takes one path" in cli("build", "x", "--a", "plain", "--a", "more", "--b", "first", code=2).err


def test_masks_of_two_keys_are_merged_by_name_and_renamed():
    for folder, key in (("one", "sky,0,0,0\ncat,255,0,0\ndog,0,255,0"), ("two", "sky,0,0,0\ndog,255,0,0\nbin,0,255,0")):
        mask = np.zeros((48, 64, 3), np.uint8)
        mask[:16, :, 0] = mask[32:, :, 1] = 255
        save(f"{folder}/images/0.jpg", scene(0))
        save(f"{folder}/masks/0.png", mask)
        write(f"{folder}/class_dict.csv", f"name,r,g,b\n{key}\n")

    def stripes(report):
        return [one["image_b"][::16, 0, 0].tolist() for _, one in sorted(read_back(report, decoded=True).items())]

    report = build("x", ["one", "two"], rename={"bin": ""})
    assert class_names("x", "image_b") == ["sky", "cat", "dog"] and stripes(report) == [[1, 0, 2], [2, 0, 255]]
    again = build("y", report.path, rename={"cat": "pet", "dog": "pet"})
    assert class_names("y", "image_b") == ["sky", "pet"] and stripes(again) == [[1, 0, 1], [1, 0, 255]]


def test_rename_merges_swaps_and_drops_classes():
    tree("in", "cat/0.jpg", "kitten/1.jpg", "dog/2.jpg", "junk/3.jpg")
    report = build("x", "in", rename={"kitten": "cat", "junk": ""})
    assert labels(report) == {"cat/0.jpg": "cat", "kitten/1.jpg": "cat", "dog/2.jpg": "dog"}
    assert by_path(report)["junk/3.jpg"]["reason"] == "its class was dropped by rename"
    swapped = build("y", report.path, rename=["cat=dog", "dog=cat"])
    assert labels(swapped) == {"cat/0.jpg": "dog", "kitten/1.jpg": "dog", "dog/2.jpg": "cat"}
    with pytest.raises(UsageError, match=r"'kiten', which is no class. Did you mean 'kitten'"):
        build("z", "in", rename={"kiten": "cat"})


def test_rename_takes_tags_and_numbers():
    tree("in", "0.jpg", "1.jpg")
    write("t.csv", "file,label\n0.jpg,cat|kitten|blur\n1.jpg,blur\n")
    report = build("x", "in", labels="t.csv", rename={"kitten": "cat", "blur": ""})
    assert {name: one["label"].tolist() for name, one in read_back(report).items()} == {"0.jpg": [0], "1.jpg": []}
    write("t.csv", "file,label\n0.jpg,0\n1.jpg,1\n")
    assert labels(build("y", "in", labels="t.csv", rename={0: "zebra"})) == {"0.jpg": "zebra", "1.jpg": "1"}
    assert class_names("y") == ["zebra", "1"]


def test_a_line_with_an_arrow_corrects_a_class(cli):
    tree("in", "cat/0.jpg", "cat/1.jpg", "cat/a => dog.jpg", "dog/3.jpg", "junk/4.jpg", "junk/5.jpg")
    write("list.txt", "cat/1.jpg => Dog  # seen\ncat/a => dog.jpg\njunk\njunk/4.jpg=>bird\n")
    report = build("x", "in", exclude="list.txt")
    assert labels(report) == {"cat/0.jpg": "cat", "cat/1.jpg": "dog", "dog/3.jpg": "dog", "junk/4.jpg": "bird"}
    write("list.txt", "junk/4.jpg => cat\n")
    assert labels(build("y", "in", exclude="list.txt", rename={"junk": ""}))["junk/4.jpg"] == "cat"
    write("list.txt", "cat/1.jpg => dogs\n")
    (way,) = ways_in(cli("build", "z", "--from", "in", "--exclude", "list.txt", code=1).err)
    cli(*way)
    assert class_names("z") == ["cat", "dog", "junk", "dogs"]
    write("list.txt", "cat/1.jpg => dog\ncat/1.jpg => junk\n")
    with pytest.raises(DataError, match=r"lines 1 and 2 give cat/1.jpg different classes"):
        build("x", "in", exclude="list.txt")


def test_an_arrow_moves_a_photo_to_the_other_side():
    tree("cats", "0.jpg", "1.jpg")
    save("dogs/1.jpg", scene(9))
    report = build("x", a="cats", b="dogs", exclude=write("list.txt", "a:1.jpg => B\n"))
    assert report.splits == {"trainA": 1, "trainB": 2}
    assert my_datasets.source("x", "trainB").targets.tolist() == [1, 1]


def test_a_column_that_must_yield_its_name_overwrites_no_other():
    for source in ("one", "two"):
        tree(source, "a.jpg")
        write(f"{source}/metadata.csv", "file_name,source,source_source\na.jpg,web,crawl\n")
    report = build("x", ["one", "two"])
    stored = [values_of(report, key)[0] for key in ("source", "source_source", "source_source_source")]
    assert stored == [b"one", b"crawl", b"web"]


def test_an_option_goes_by_the_sources_own_column_called_source():
    for seed, source in enumerate(("one", "two")):
        save(f"{source}/a.jpg", scene(seed))
        write(f"{source}/metadata.csv", f"file_name,source\na.jpg,{('web', 'own')[seed]}\n")
    assert list(read_back(build("x", ["one", "two"], where="source=own"))) == ["two/a.jpg"]
