"""Exports, loaded by Hugging Face's own library."""

import json
import os

import numpy as np
import pytest
import tensorflow_datasets as tfds
from helpers import DUMMY, build, encode, numbered, read_back, run, save, scene, tree, write

import my_datasets

pytestmark = pytest.mark.beyond_a_notebook

LOAD = """
import json, sys, datasets

def plain(value, feature):
    if value is None:
        return None
    if isinstance(feature, datasets.Image):
        return [value.format, *value.size]
    if isinstance(feature, datasets.ClassLabel):
        return f"{value} {feature.names[value]}"
    if isinstance(value, dict):
        return {key: plain(one, feature[key]) for key, one in value.items()}
    return [plain(one, feature.feature) for one in value] if isinstance(value, list) else value

loaded = {name: datasets.load_dataset("imagefolder", data_dir=f"out/{name}") for name in sys.argv[1:]}
print(json.dumps({
    name: {split: [plain(row, rows.features) for row in rows] for split, rows in splits.items()}
    for name, splits in loaded.items()
}))
"""


@pytest.fixture
def loaded(cli, tmp_path):
    def load(*names):
        for name in names:
            cli("export", name, f"out/{name}", "--imagefolder")
        offline = {"HF_HUB_OFFLINE": "1", "HF_DATASETS_OFFLINE": "1", "HF_HOME": str(tmp_path / "hub")}
        return json.loads(run("python", "-c", LOAD, *names, env=os.environ | offline).stdout).values()

    return load


def column(splits, key):
    return {split: [row[key] for row in rows] for split, rows in splits.items()}


def test_exports_load_in_hugging_face(photos, loaded):
    build("flat", photos, test_fraction=0.4, stratify=True)
    build("sides", DUMMY / "cat2dog")
    build("pairs", DUMMY / "cat2mask")
    flat, sides, pairs = loaded("flat", "sides", "pairs")
    assert {split: sorted(labels) for split, labels in column(flat, "label").items()} == {
        "train": ["0 black", "0 black", "1 tabby", "1 tabby"],
        "test": ["0 black", "1 tabby"],
    }
    assert {split: "".join(own) for split, own in column(sides, "side").items()} == {"train": "AAAABBB", "test": "AAB"}
    assert column(pairs, "image_b") == {"train": [["PNG", 96, 80]] * 3, "test": [["PNG", 96, 80]]}


def test_splits_whose_columns_differ_load_and_build_back(loaded):
    tree("in", "train/1.jpg", "train/2.jpg", "test/3.jpg")
    rows = ["train/1.jpg,zebra,1.5,one.raw", "train/2.jpg,ant,2,two.raw", "test/3.jpg,,,three.raw"]
    write("in/metadata.csv", "\n".join(["file_name,label,weight,raw_file_name", *rows]))
    build("x", "in", classes=["zebra", "ant"])
    (splits,) = loaded("x")
    assert column(splits, "label") == {"train": ["0 zebra", "1 ant"], "test": [None]}
    assert column(splits, "weight") == {"train": [1.5, 2], "test": [None]}
    assert column(splits, "raw_file_name_text")["test"] == ["three.raw"]
    assert column(splits, "image")["test"] == [["JPEG", 64, 48]]

    again = build("again", "out/x", classes=["zebra", "ant"])
    assert {path: one["label"] for path, one in read_back(again).items()} == {"train/1.jpg": 0, "train/2.jpg": 1}


def test_splits_of_other_names_stay_apart(loaded):
    class OddSplits(my_datasets.CheckedBuilder):
        VERSION = "1.0.0"

        def _info(self):
            features = {"image": tfds.features.Image(), "label": tfds.features.ClassLabel(names=["b", "a"])}
            return tfds.core.DatasetInfo(builder=self, features=tfds.features.FeaturesDict(features))

        def _split_generators(self, dl_manager):
            return {split: self._generate_examples() for split in ("train", "train_extra", "holdout", "dev")}

        def _generate_examples(self):
            yield from ((number, {"image": encode(scene(number)), "label": 1}) for number in range(2))

    build("odd_splits")
    (splits,) = loaded("odd_splits")
    assert column(splits, "label") == {split: ["1 a", "1 a"] for split in ("train", "train_extra", "holdout", "dev")}


def test_every_type_of_target_loads(loaded):
    facts = DUMMY / "cat_facts"
    build("age", facts, label_column="age")
    build("tagged", facts, label_column="tags", types={"label": "tags"})
    build("captioned", facts, label_column="caption", types={"label": "text"})
    build("boxes", DUMMY / "cat_boxes", annotations=DUMMY / "cat_boxes")
    build("parts", DUMMY / "cat_parts", kind="paired", b_type="mask")
    numbered(1)
    save("in/m.png", np.zeros((48, 64), np.uint8))
    write("in/metadata.csv", "file_name,edema,fracture,test_mask\n0.jpg,1,,m.png\n")
    build("vector", "in", label_column=["edema", "fracture"], types={"test_mask": "mask"})

    age, tagged, captioned, boxes, parts, vector = loaded("age", "tagged", "captioned", "boxes", "parts", "vector")
    assert column(age, "label")["test"] == [6.5, 8]
    assert column(tagged, "label")["test"][0] == ["1 cat", "3 ginger coat"]
    assert column(captioned, "label")["test"][0] == "A ginger cat sits."
    drawn = json.loads((DUMMY / "cat_boxes/test/annotations.json").read_text())["annotations"][0]
    assert boxes["test"][0]["objects"] == {
        "bbox": [pytest.approx(drawn["bbox"], abs=1e-3)],
        "category": ["0 cat"],
        "is_crowd": [False],
    }
    assert build("boxes_again", "out/boxes").class_counts == build("boxes").class_counts
    assert parts["test"][0]["image_b"][0] == "PNG"
    row = {"image": ["JPEG", 64, 48], "test_mask": ["PNG", 64, 48], "edema": 1, "fracture": None}
    assert vector == {"train": [row]}
