"""Splits under other names, folders that are partners, arrays and stacks."""

import numpy as np
import pytest
from helpers import build, class_names, encode, labels_of, numbered, save, scene, tree, values_of
from PIL import Image

import my_datasets
from my_datasets import DataError


@pytest.mark.parametrize(
    "folders",
    [("training_set", "test_set"), ("seg_train/seg_train", "seg_test/seg_test"), ("TrainData", "TestData")],
)
def test_splits_under_other_names(folders):
    report = build("x", tree("in", *(f"{split}/{kind}/1.jpg" for split in folders for kind in ("cats", "dogs"))))
    assert (report.splits, class_names(report)) == ({"train": 2, "test": 2}, ["cats", "dogs"])
    assert "Folders were read as splits" in repr(report)


@pytest.mark.parametrize("classes", [("invalid", "valid"), ("bus", "freight_train"), ("beaker", "test_tube", "train")])
def test_a_class_that_holds_a_split_word_stays_a_class(classes):
    report = build("x", tree("in", *(f"{kind}/1.jpg" for kind in classes)))
    assert (list(report.splits), class_names(report)) == (["train"], list(classes))


def two_scales(small="in/x1", large="in/x4"):
    for number in range(3):
        save(f"{large}/{number}.png", scene(number, 128, 64))
        save(f"{small}/{number}.png", Image.fromarray(scene(number, 128, 64)).reduce(4))


def test_folders_of_two_scales_are_partners_and_are_never_cut():
    two_scales()
    build("x", "in")
    example = my_datasets.source("x")[0]
    assert (example["image_a"].shape, example["image_b"].shape) == ((16, 32, 3), (64, 128, 3))
    assert "their factor is lost" in repr(build("x", "in", kind="paired", size=8))


def test_classes_whose_files_are_numbered_alike_stay_classes():
    report = build("x", tree("in", *(f"{kind}/{number}.jpg" for kind in ("cat", "dog") for number in range(3))))
    assert report.notes == []


@pytest.mark.parametrize("keys", [("x_{}", "y_{}"), ("{}_images", "{}_labels"), ("{}X", "{}Y")])
@pytest.mark.parametrize("form", [lambda labels: labels, lambda labels: labels[:, None], np.eye(3).__getitem__])
def test_arrays_name_a_split_and_a_role_in_either_order(keys, form):
    arrays = {}
    for split, count in (("train", 4), ("test", 3)):
        arrays[keys[0].format(split)] = np.stack([scene(number) for number in range(count)])
        arrays[keys[1].format(split)] = form(np.arange(count) % 3)
    np.savez("in.npz", **arrays)
    report = build("x", "in.npz")
    assert (values_of(report), values_of(report, split="test")) == ([0, 1, 2, 0], [0, 1, 2])


def stack(path, pages):
    first, *others = map(Image.fromarray, pages)
    return save(path, encode(first, "TIFF", quality=None, save_all=True, append_images=others))


def test_a_tiff_of_several_pages_is_a_stack():
    scans = stack("scans.tif", [scene(number) for number in range(3)])
    ids = stack("ids.tif", [np.full((48, 64), number, np.uint8) for number in range(3)])
    report = build("x", a=scans, b=ids, kind="paired", b_type="mask")
    assert report.splits == {"train": 3}
    masks = {one["image/filename"]: one["image_b"].max() for one in my_datasets.source("x")}
    assert [masks[name] for name in sorted(masks)] == [0, 1, 2]


def test_pages_among_photos_never_go_unsaid():
    numbered(1)
    stack("in/stack.tif", [scene(number) for number in range(3)])
    report = build("x", "in", detect=False)
    assert len(labels_of(report)) == 2 and "Only the first page" in repr(report)
    with pytest.raises(DataError, match=r"stack\.tif: first frame only, of 3 pages"):
        build("x", "in", strict=True, detect=False)
