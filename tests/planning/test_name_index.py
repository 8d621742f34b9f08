"""Which photo a name means."""

import pytest

from my_datasets.conventions.splits import Split
from my_datasets.labels.name_index import Name, NameIndex


def found(photos, names, root="/home/me/set", file="/home/me/labels.csv", split=None):
    """For each name, the photos that it fits, joined by a bar."""
    index = NameIndex((f"{root}/{photo}" for photo in photos), [root])
    matches = index.find([Name(name, file, split) for name in names])
    return ["|".join(photos[number] for number in match.photos) + "?" * bool(match.rival) for match in matches]


@pytest.mark.parametrize(
    "name",
    ["cat/IMG_1.JPG", "img_1", "IMG_1.png", ".\\Cat\\img_1.jpg", "C:\\old\\cat\\IMG_1.JPG", "IMG_1.JPG#3", "x/y/img_1"],
)
def test_case_extension_and_stale_folders_may_differ(name):
    assert found(["cat/IMG_1.JPG", "cat/IMG_2.JPG"], [name]) == ["cat/IMG_1.JPG"]


@pytest.mark.parametrize(
    ("photos", "names", "expected"),
    [
        (["0.jpg", "night/0.jpg"], ["0.jpg", "night/0.jpg"], ["0.jpg", "night/0.jpg"]),
        (["a.jpg", "A.jpg", "a.png"], ["A.jpg", "a.png", "a.jpg"], ["A.jpg", "a.png", "a.jpg"]),
        (["a.jpg"], ["a.png", "a.jpg", "./a.jpg"], ["", "a.jpg", "a.jpg"]),
        (["0.jpg"], ["day/0.jpg", "night/0.jpg"], ["0.jpg?", "0.jpg?"]),
        (["0.jpg", "1.jpg"], ["day/0.jpg", "night/1.jpg"], ["0.jpg", "1.jpg"]),
        (["day/0.jpg", "day/1.jpg"], ["day/0.jpg", "night/1.jpg"], ["day/0.jpg", ""]),
        (["day/0.jpg", "day/1.jpg"], ["/old/day/0.jpg", "/old/night/1.jpg"], ["day/0.jpg", ""]),
        (["day/c/0.jpg", "day/c/1.jpg"], ["/old/day/c/0.jpg", "/old/night/c/1.jpg"], ["day/c/0.jpg", ""]),
        (["day/0.jpg", "night/5.jpg"], ["/old/day/0", "/old/day/5"], ["day/0.jpg", ""]),
        (["train/1.jpg", "train/2.jpg"], ["/anna/train/1.jpg", "/bert/train/2.jpg"], ["train/1.jpg", "train/2.jpg"]),
        (
            ["train/c/1.jpg", "test/c/1.jpg"],
            ["/test/train/c/1", "/test/test/c/1"],
            ["train/c/1.jpg", "test/c/1.jpg"],
        ),
        (["x/same.jpg", "y/same.jpg"], ["same"], ["x/same.jpg|y/same.jpg"]),
        (["images/1.jpg", "masks/1.png"], ["1"], ["images/1.jpg"]),
        (["7.jpg", "8.jpg"], ["7.0", "8.0"], ["7.jpg", "8.jpg"]),
    ],
)
def test_the_names_of_a_file_are_matched_together(photos, names, expected):
    assert found(photos, names) == expected


def test_the_source_folder_counts_as_a_folder_of_its_photos():
    names = ["day/0.jpg", "night/0.jpg", "night/1.jpg"]
    assert found(["0.jpg", "1.jpg"], names, root="/data/day") == ["0.jpg", "", ""]


@pytest.mark.parametrize(
    ("photo", "label"),
    [("{}/images/a.jpg", "{}/labels/a"), ("images/{}/a.jpg", "labels/{}/a"), ("{}_pics/a.jpg", "{}_boxes/a")],
)
def test_a_label_file_is_named_as_its_photo_in_a_folder_of_its_own(photo, label):
    photos = [photo.format("train"), photo.format("val"), photo.format("train").replace("a.jpg", "b.jpg")]
    names = [label.format("valid"), label.format("train"), label.format("valid").removesuffix("a") + "b"]
    assert found(photos, [f"/home/me/set/{name}" for name in names], file="") == [photos[1], photos[0], ""]


def test_a_file_among_photos_speaks_for_its_own_folder():
    photos = ["train/cat/1.jpg", "test/cat/1.jpg", "test/cat/2.jpg"]
    assert found(photos, ["1.jpg", "2.jpg"], file="/home/me/set/train/t.csv") == ["train/cat/1.jpg", ""]


def test_the_split_of_a_file_tells_namesakes_apart():
    assert found(["train2017/a.jpg", "val2017/a.jpg"], ["a.jpg"], split=Split.VALIDATION) == ["val2017/a.jpg"]


def test_a_split_word_above_the_source_tells_nothing():
    names = [f"/test/set/B/{split}/0" for split in ("test", "train")] + ["/test/set/B/test/1"]
    photos = ["A/train/0.jpg", "A/test/0.jpg", "A/train/1.jpg"]
    assert found(photos, names, root="/test/set", file="") == ["A/test/0.jpg", "A/train/0.jpg", ""]
