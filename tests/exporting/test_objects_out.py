"""Objects in the formats of other tools."""

import json
from pathlib import Path

import numpy as np
import pytest
from annotated import HEIGHT, WIDTH, objects_of, write_coco
from helpers import build, read_back

import my_datasets

FORMATS = ["coco", "voc", "yolo", "tfrecord"]
NAMES = ["zebra's", "no", "a & <b>", "unused", "käfer"]


def random_set(seed):
    random = np.random.default_rng(seed)
    kinds = [{"id": 3 * number + 1, "name": name} for number, name in enumerate(NAMES)]

    def one_object():
        xs, ys = (np.sort(random.choice(4 * side, 2, replace=False)) / 4 for side in (WIDTH, HEIGHT))
        return {"bbox": [xs[0], ys[0], xs[1] - xs[0], ys[1] - ys[0]], "category_id": int(random.choice([1, 4, 7, 13]))}

    for split in ("train", "val", "test")[: seed + 1]:
        objects = {f"{split} {n}.x.jpg": [one_object() for _ in range(n)] for n in range(4)}
        write_coco(f"in/{split}.json", objects, kinds, folder=f"in/{split}")
    return build("things", "in", annotations="in")


def assert_alike(found, expected, name=""):
    assert found.keys() == expected.keys()
    for stem, objects in expected.items():
        assert [name for name, _ in found[stem]] == [name for name, _ in objects]
        pixels = 0.501 if name == "voc" else 0.02  # VOC has whole corners.
        np.testing.assert_allclose([box for _, box in found[stem]], [box for _, box in objects], atol=pixels)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("name", FORMATS)
def test_a_round_trip_keeps_boxes_classes_and_splits(cli, name, seed):
    first = random_set(seed)
    assert cli("export", "things", "out", "--format", name, "--json").json["left_out"] == []
    again = build("again", "out", annotations="out", strict=True)
    assert again.splits == first.splits and my_datasets.class_names("again", "objects/label") == NAMES
    for split in first.splits:
        assert_alike(objects_of(again, split, 3), objects_of(first, split, 3), name)


@pytest.mark.beyond_a_notebook
@pytest.mark.parametrize("name", ["coco", "voc", "yolo"])
def test_globox_reads_what_was_built(cli, name):
    from globox import AnnotationSet

    expected = objects_of(random_set(0), decimals=3)
    cli("export", "things", "out", "--format", name)
    if name == "yolo":
        read = AnnotationSet.from_yolo_v5("out/labels/train", image_folder="out/images/train")
        read.map_labels({str(number): one for number, one in enumerate(NAMES)})
    elif name == "voc":
        read = AnnotationSet.from_pascal_voc("out/Annotations")
    else:
        read = AnnotationSet.from_coco("out/annotations/instances_train.json")
    assert_alike(
        {Path(one.image_id).stem: [(box.label, box.ltrb) for box in one.boxes] for one in read}, expected, name
    )


@pytest.fixture
def posed():
    one = {"bbox": [10, 20, 40, 40], "iscrowd": 0, "keypoints": [14, 30, 2, 46, 30, 1, 0, 0, 0]}
    crowd = {"bbox": [10, 60, 9, 9], "iscrowd": 1}
    one["segmentation"] = [[10, 20, 50, 20, 50, 60]]
    kinds = [{"id": 1, "name": "cat", "keypoints": ["left_ear", "right_ear", "tail"]}]
    return build("things", "in", annotations=write_coco("all.json", {"a.jpg": [one, crowd]}, kinds))


@pytest.mark.parametrize(
    ("name", "lost"),
    [
        ("coco", []),
        ("voc", ["keypoints", "polygons", "is_crowd"]),
        ("yolo", ["polygons", "is_crowd"]),
        ("tfrecord", ["polygons"]),
    ],
)
def test_a_format_keeps_what_it_can_and_says_what_it_cannot(cli, posed, name, lost):
    printed = cli("export", "things", "out", "--format", name).out
    ((_, again),) = read_back(build("again", "out", annotations="out")).items()
    for key in ("keypoints", "polygons", "is_crowd"):
        assert (f"{key} of 1 object" in printed) == (key in lost) == (key not in again["objects"])
    if "keypoints" not in lost:
        np.testing.assert_allclose(
            again["objects"]["keypoints"][0], read_back(posed)["a.jpg"]["objects"]["keypoints"][0], atol=1e-5
        )
        assert my_datasets.class_names("again", "objects/keypoints") == ["left_ear", "right_ear", "tail"]


@pytest.mark.beyond_a_notebook
def test_pycocotools_reads_polygons_and_keypoints(cli, posed):
    from pycocotools.coco import COCO

    cli("export", "things", "out", "--format", "coco")
    coco = COCO("out/annotations/instances_train.json")
    one, _ = coco.anns.values()
    assert one["keypoints"] == [14, 30, 2, 46, 30, 1, 0, 0, 0] and one["area"] == 800
    assert abs(int(coco.annToMask(one).sum()) - 800) < 40


def test_yolo_keeps_polygons_that_span_their_boxes(cli):
    one = {"bbox": [0, 0, 64, 48], "segmentation": [[0, 0, 64, 0, 64, 48]]}
    build("things", "in", annotations=write_coco("all.json", {"a.jpg": [one]}))
    cli("export", "things", "out", "--format", "yolo")
    (again,) = read_back(build("again", "out", annotations="out")).values()
    assert json.loads(again["objects"]["polygons"][0]) == [[0, 0, 0.5, 0, 0.5, 0.5]]


def test_tensorflow_reads_the_records_and_the_label_map_counts_from_one(cli, posed):
    import tensorflow as tf

    cli("export", "things", "out", "--format", "tfrecord")
    (record,) = tf.data.TFRecordDataset("out/train.tfrecord")
    features = tf.train.Example.FromString(record.numpy()).features.feature
    assert features["image/object/bbox/xmin"].float_list.value == [10 / WIDTH] * 2
    assert features["image/object/class/label"].int64_list.value == [1, 1]
    assert Path("out/label_map.pbtxt").read_text().split() == ["item", "{", "id:", "1", "name:", "'cat'", "}"]


def test_a_dataset_with_no_boxes_is_refused_and_a_plain_export_names_the_formats(cli, photos, posed):
    build("plain", photos)
    assert "has no boxes" in cli("export", "plain", "out", "--format", "coco", code=2).err
    assert "--format coco" in cli("export", "things", "out").err
