"""Layouts are found by their structure, whatever their folders are called."""

import numpy as np
import pytest
from discs import disc_mask, disc_photo
from helpers import build, by_path, class_names, labels_of, read_back, save, tree


def masks_of(report, split="train"):
    return {name: one["image_b"].squeeze() for name, one in read_back(report, split, decoded=True).items()}


@pytest.mark.parametrize("levels", [1, 255])
@pytest.mark.parametrize(
    ("photos", "masks"),
    [
        ("in/foo/{n}.jpg", "in/bar/{n}.png"),
        ("in/case{n}/scan.jpg", "in/case{n}/lesion.png"),
        ("in/case{n}/case{n}.png", "in/case{n}/case{n}_roi.png"),
        ("in/train/{n}.jpg", "in/trainannot/{n}.png"),
        ("in/{n}.jpg", "in/{n}.png"),
        ("in/ct_{n}.png", "in/lung_{n}.png"),
        ("in/{n}_sat.jpg", "in/{n}_road.png"),
        ("in/train/x/{n}_train.jpg", "in/train/y/{n}_expert1.png"),
        ("in/kind{half}/{n}.jpg", "in/drawn/kind{half}/{n}.png"),
        ("in/kind{half}/k{half} ({n}).png", "in/kind{half}/k{half} ({n})_roi.png"),
    ],
)
def test_masks_show_by_their_content(photos, masks, levels):
    for n in range(8):
        save(photos.format(n=n, half=n % 2), disc_photo(n))
        save(masks.format(n=n, half=n % 2), disc_mask(n) * np.uint8(levels))
    found = masks_of(build("x", "in"))
    assert len(found) == 8
    assert all(np.array_equal(found[photos.format(n=n, half=n % 2)[3:]], disc_mask(n)) for n in range(8))


def test_two_observers_beside_each_photo_are_a_choice(cli):
    for n in range(6):
        stem = f"in/eye_{n // 2}{'LR'[n % 2]}"
        save(f"{stem}.jpg", disc_photo(n))
        for observer in ("1stHO", "2ndHO"):
            save(f"{stem}_{observer}.png", disc_mask(n) * np.uint8(255))
    assert cli("build", "x", "--from", "in", code=1).err.count("(6 pairs") == 2


def test_a_trainers_charts_are_no_negatives():
    for n in range(8):
        save(f"in/train/images/{n}.jpg", disc_photo(n))
        save(f"in/train/labels/{n}.txt", b"0 0.5 0.5 0.2 0.2")
    tree("in", "runs/detect/train2/chart.jpg")
    assert build("x", "in").splits == {"train": 8}


def test_random_names_that_end_alike_hide_no_masks():
    names = ["qf3a", "x91a", "b7ka", "m20a"]
    for n, name in enumerate(names):
        save(f"in/one/{name}.jpg", disc_photo(n))
        save(f"in/two/{name}.png", disc_mask(n) * np.uint8(255))
    assert sorted(masks_of(build("x", "in"))) == sorted(f"one/{name}.jpg" for name in names)


@pytest.mark.parametrize(
    "name",
    ["{kind}.{n}.jpg", "{kind}_{n}.jpg", "{kind}{n}.jpg", "{kind} ({n}).jpg", "{n}_{kind}.jpg", "p/s{n}_{kind}_1.jpg"],
)
def test_a_few_words_that_repeat_in_the_names_are_classes(name):
    paths = {name.format(kind=("cat", "dog")[n % 2], n=n): ("cat", "dog")[n % 2] for n in range(8)}
    assert labels_of(build("x", tree("in", *paths))) == paths


def test_a_class_in_the_names_may_have_several_words():
    tree("in", *(f"{kind}_{n}.jpg" for kind in ("great_dane", "great_pyrenees", "pug") for n in range(4)))
    assert class_names(build("x", "in")) == ["great_dane", "great_pyrenees", "pug"]


def test_a_test_with_no_classes_in_its_names_stays():
    tree("in", *(f"train/{kind}.{n}.jpg" for kind in ("cat", "dog") for n in range(4)), "test/1.jpg")
    report = build("x", "in")
    assert labels_of(report, "test") == {"test/1.jpg": None} and report.class_counts["train"]["dog"] == 4


@pytest.mark.parametrize(
    "styles",
    [
        ("IMG_{n:04}", "DSC_{n:04}", "DSCF{n:04}"),
        ("PXL_20240102_1{n:05}", "Screenshot_{n}", "signal-2024-01-02-{n}"),
        ("image{n}", "download ({n})"),
        ("{n}_left", "{n}_right"),
    ],
)
def test_the_names_of_cameras_apps_and_views_are_no_classes(styles):
    report = build("x", tree("in", *(style.format(n=n) + ".jpg" for style in styles for n in range(4))))
    assert report.class_counts == {} and report.found == []


def test_class_folders_come_before_words_in_the_names():
    tree(
        "in",
        *(f"{kind}/{place}_{kind}{n}.jpg" for kind in ("cat", "dog") for place in ("home", "park") for n in range(3)),
    )
    assert class_names(build("x", "in")) == ["cat", "dog"]


def test_a_project_is_searched_for_its_set():
    tree("in", *(f"data/{('cat', 'dog')[n % 2]}/{n}.jpg" for n in range(12)), "docs/figure.png")
    save("in/train.py", b"print()")
    report = build("x", "in")
    assert report.class_counts == {"train": {"cat": 6, "dog": 6}}
    assert by_path(report)["docs/figure.png"]["outcome"] == "ignored"
