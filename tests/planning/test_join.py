"""Rows land on the photos that they name, and held-out photos never go into train."""

import json

import numpy as np
import pytest
from annotated import objects_of, write_coco, write_voc
from helpers import build, encode, labels_of, numbered, save, scene, splits_of, tree, values_of, write, write_tar

import my_datasets
from my_datasets import DataError

LINE = "0 0.25 0.5 0.25 0.5"
BOX = (16, 12, 32, 36)


def test_an_id_in_other_letters_finds_its_photo_as_a_row_a_sidecar_and_a_pair():
    for folder in ("table", "beside", "photos"):
        numbered(2, folder + "/IMG_{}.JPG")
    write("table/metadata.csv", "file_name,label\nimg_0,a\nimg_1,b\n")
    for number in range(2):
        write(f"beside/img_{number}.txt", f"disc {number}")
        save(f"masks/img_{number}.png", np.full((48, 64), number, np.uint8))
    assert labels_of(build("x", "table")) == {"IMG_0.JPG": "a", "IMG_1.JPG": "b"}
    assert values_of(build("y", "beside", types={"txt": "text"}), "txt") == [b"disc 0", b"disc 1"]
    assert build("z", a="photos", b="masks", kind="paired").splits == {"train": 2}


def test_boxes_of_another_folder_stay_off_their_namesakes():
    boxes = {"day/0.jpg": [1, 1, 9, 9], "night/0.jpg": [2, 2, 9, 9], "night/1.jpg": [3, 3, 9, 9]}
    write_coco("all.json", {name: [{"bbox": box}] for name, box in boxes.items()})
    save("in/day/1.jpg", scene(1))
    assert objects_of(build("x", "in/day", annotations="all.json")) == {"0": [("cat", (1, 1, 10, 10))]}


def test_two_names_that_fit_one_photo_equally_stop_the_build():
    tree("in", "0.jpg")
    write("t.csv", "id,label\nday/0.jpg,a\nnight/0.jpg,b\n")
    with pytest.raises(DataError, match=r"'day/0\.jpg' and 'night/0\.jpg' both fit 0\.jpg"):
        build("x", "in", labels="t.csv")


@pytest.mark.parametrize(
    ("given", "path", "text", "expected"),
    [
        ("in/data.yaml", "in/labels/0.txt", "1 0.5 0.5 0.5 0.5", {"train": {"disc": 1, "ball": 1}}),
        ("in/labels", "in/labels/classes.txt", "cone", {"train": {"cone": 2}}),
        ("in/labels", "in/val.txt", "1.jpg", {"train": {"disc": 1}, "validation": {"disc": 1}}),
    ],
)
def test_a_side_file_that_changes_or_appears_makes_a_new_build(given, path, text, expected):
    numbered(2, "in/images/{}.jpg")
    write("in/data.yaml", "names: [disc, ball]")
    write("in/train.txt", "0.jpg")
    for number in range(2):
        write(f"in/labels/{number}.txt", LINE)
    if "val" not in path:
        write("in/train.txt", "0.jpg\n1.jpg")
    build("x", "in/images", annotations=given)
    assert build("x", "in/images", annotations=given).unchanged
    write(path, text)
    assert build("x", "in/images", annotations=given).class_counts == expected


def test_a_folder_with_no_class_list_between_two_that_differ_stops_the_build():
    for day, names in (("monday", "disc\ncone"), ("tuesday", "cone\ndisc"), ("friday", None)):
        tree("in", f"{day}/0.jpg")
        write(f"in/{day}/0.txt", LINE)
        if names:
            write(f"in/{day}/classes.txt", names)
    with pytest.raises(DataError, match="friday has no list of classes"):
        build("x", "in", annotations="in")


def lists_of_a_labelling_tool():
    for number in range(3):
        write_voc(f"in/Annotations/{number}.xml", [("disc", BOX)], size=(64, 48))
    write("in/ImageSets/Main/disc_train.txt", "0.jpg 1\n")
    write("in/ImageSets/Main/disc_val.txt", "1.jpg -1\n")
    return {"annotations": "in"}


def an_unknown_word_in_a_table_of_boxes():
    rows = "".join(f"{number}.jpg,1,1,9,9,{word}\n" for number, word in enumerate(("train", "dev", "holdout")))
    return {"annotations": write("boxes.csv", "filename,xmin,ymin,xmax,ymax,split\n" + rows)}


def lists_that_data_yaml_names():
    for number, name in enumerate(("fit", "check")):
        write(f"in/{name}.txt", f"./train/{number}.jpg")
    for number in range(3):
        write(f"in/train/{number}.txt", LINE)
    return {"annotations": write("in/data.yaml", "train: fit.txt\nval: check.txt\nnames: [disc]")}


@pytest.mark.parametrize(
    "way", [lists_of_a_labelling_tool, an_unknown_word_in_a_table_of_boxes, lists_that_data_yaml_names]
)
def test_a_photo_in_no_split_is_left_out_and_named(way):
    numbered(3, "in/train/{}.jpg")
    report = build("x", "in", **way())
    assert splits_of(report) == {"train/0.jpg": "train", "train/1.jpg": "validation"}
    assert "in none of the source's splits were left out (1): train/2.jpg" in repr(report)


def test_a_folder_beside_the_split_folders_is_in_no_split():
    report = build("x", tree("in", "train/cat/0.jpg", "test/cat/1.jpg", "pred/2.jpg"))
    assert splits_of(report) == {"train/cat/0.jpg": "train", "test/cat/1.jpg": "test"}


def test_one_key_in_two_splits_gives_two_names():
    for seed, split in enumerate(("train", "test")):
        write_tar(f"in/{split}-000000.tar", {"0.jpg": encode(scene(seed)), "0.cls": b"0"})
    assert splits_of(build("x", "in")) == {"0.jpg": "train", "test/0.jpg": "test"}
    assert build("x", "in", exclude=write("skip.txt", "test/0.jpg")).splits == {"train": 1}


def test_a_column_of_mask_files_comes_in_batches_as_masks():
    numbered(2)
    for number in range(2):
        save(f"in/masks/{number}.png", np.full((48, 64), number + 1, np.uint8))
    rows = [{"file_name": f"{number}.jpg", "mask_file_name": f"masks/{number}.png"} for number in range(2)]
    write("in/metadata.jsonl", "\n".join(map(json.dumps, rows)))
    build("x", "in")
    ((_, masks),) = my_datasets.batches("x", batch_size=2, size=8, as_supervised=True, framework="numpy")
    assert (masks.shape, np.unique(masks).tolist()) == ((2, 8, 8, 1), [1, 2])


@pytest.mark.parametrize(
    ("lines", "gone"),
    [
        ("img_1", ["cat/IMG_1.JPG"]),
        ("C:\\old\\cat\\img_1.png", ["cat/IMG_1.JPG"]),
        ("cat/2.jpg", []),
        ("owl/2.jpg", []),
        ("dog/2.png  # near copy of dog/2.jpg", []),
        ("3.jpg\nnight/4.jpg", ["3.jpg"]),
    ],
)
def test_an_exclude_list_names_photos_as_a_table_does(lines, gone):
    photos = ["cat/IMG_1.JPG", "dog/2.jpg", "3.jpg", "4.jpg"]
    report = build("x", tree("in", *photos), exclude=write("skip.txt", lines))
    assert sorted(set(photos) - set(splits_of(report))) == gone
