"""A built dataset as a source keeps its types, classes and units."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from helpers import DUMMY, ROOT, build, class_names, encode, save, scene, shard_bytes
from own_builders import F, built

import my_datasets


def contents(name, **options):
    return {one["image/filename"]: one for one in my_datasets.source(name, **options)}


@pytest.mark.parametrize("file_format", ["tfrecord", "array_record", "parquet"])
def test_ids_and_depth_stay_what_they_are(file_format):
    for number in range(3):
        save(f"ids/{number}.png", np.uint8([0, 2, 7])[scene(number)[..., 0] % 3])
        save(f"depth/{number}.tif", encode(scene(number)[..., 0] / np.float32(25), "TIFF"))
    options = {"kind": "paired", "a_type": "values", "b_type": "mask"}
    first = build("x", a="depth", b="ids", file_format=file_format, **options)
    build("y", first.path)
    np.testing.assert_equal(contents("y"), contents("x"))

    build("small", Path(first.path).parent, size=24)
    for example in contents("small").values():
        assert np.unique(example["image_b"]).tolist() == [0, 2, 7]
        assert example["image_a"].shape == (24, 32, 1) and 1 < example["image_a"].max() <= 10.2


@pytest.mark.parametrize(
    ("source", "options"),
    [
        ("cat_photos", {"classes": "grey,unused,ginger,black"}),
        ("cat_photos", {"lossless": True, "grey": True}),
        ("cat2dog", {}),
        ("cat2mask", {"lossless": "b"}),
    ],
)
def test_it_builds_to_the_same_shards(source, options):
    first = build("x", DUMMY / source, **options)
    second = build("x", first.path, data_dir="again")
    assert shard_bytes(second.path) == shard_bytes(first.path)
    assert Path(second.path, "features.json").read_text() == Path(first.path, "features.json").read_text()
    assert first.kind == "paired" or class_names(second) == class_names(first)


def test_two_built_datasets_become_the_sides_of_a_pair():
    for number in range(2):
        save(f"photos/{number}.jpg", scene(number))
        save(f"ids/{number}.png", scene(number)[..., 0] % 3)
    build("pairs", a=build("a", "photos").path, b=build("b", "ids", image_type="mask").path, kind="paired")
    assert np.array_equal(contents("pairs")[b"1.jpg"]["image_b"][..., 0], scene(1)[..., 0] % 3)


def test_nested_features_are_kept_and_follow_a_crop():
    features = {
        "photo": F.Image(),
        "objects": F.Sequence({"bbox": F.BBoxFeature(), "label": F.ClassLabel(names=["dog", "cat"])}),
        "truth": {"mask": F.Image(shape=(None, None, 1))},
        "ragged": F.Sequence(F.Sequence(np.int32)),
    }
    objects = [
        {"bbox": F.BBox(0.0, 0.0, 1.0, 0.1), "label": "dog"},
        {"bbox": F.BBox(0.0, 0.5, 1.0, 0.75), "label": "cat"},
    ]
    mask = np.full((40, 80, 1), 7, np.uint8)
    example = {"photo": scene(0, 80, 40), "objects": objects, "truth": {"mask": mask}, "ragged": [[1], [2, 3]]}
    report = build("y", built(features, {0: example})[0].data_dir, size=20, fit="crop")
    (found,) = my_datasets.source("y")
    assert (found["objects"]["bbox"].tolist(), found["objects"]["label"].tolist()) == ([[0, 0.5, 1, 1]], [1])
    assert np.array_equal(found["truth"]["mask"], mask[:20, :20])
    assert [list(row) for row in found["ragged"]] == [[1], [2, 3]]
    assert Path(report.path, "objects-label.labels.txt").read_text() == "dog\ncat\n"


@pytest.mark.filterwarnings("ignore::my_datasets.DatasetWarning")  # The sample has moved, which makes it stale.
def test_data_of_format_2_keeps_its_types_too():
    shutil.copytree(ROOT / "tests/released/format_2/data", "old")
    build("y", "old/old_exact/1.0.0")
    np.testing.assert_equal(contents("y"), contents("old_exact", data_dir="old"))
