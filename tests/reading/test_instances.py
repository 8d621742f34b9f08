"""Ids, instance masks and crowds, from the annotation file to a batch, an export and a score."""

import base64
import json
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
import tensorflow_datasets as tfds
import yaml
from annotated import HEIGHT, WIDTH, bright_box, objects_of, with_rectangle, write_coco, write_voc
from helpers import build, encode, let_torchvision_load, read_back, save, write, write_records
from PIL import Image

import my_datasets
from my_datasets import DataError, UsageError, batches
from my_datasets.example.regions import Region
from my_datasets.example.runs import Runs
from my_datasets.example.transform import Size

pytestmark = pytest.mark.beyond_a_notebook

KINDS = [{"id": 3, "name": "ring", "supercategory": "shape"}, {"id": 18, "name": "wedge", "supercategory": "thing"}]
EDGES = ("xmin", "ymin", "xmax", "ymax")
WEDGES = [[70.2, 50.3, 120.5, 55.1, 100.3, 90.4], [100, 5, 120, 5, 120, 25, 100, 25]]


def ring(number):
    y, x = np.mgrid[:HEIGHT, :WIDTH]
    distance = np.hypot(y - 30 - number, x - 30 - 2 * number)
    return ((distance < 24) & (distance > 9)).astype(np.uint8)


def as_rle(mask, compressed):
    from pycocotools import mask as tools

    text = tools.encode(np.asfortranarray(mask))["counts"].decode()
    return {"size": list(mask.shape), "counts": text if compressed else Runs.of(mask).counts.tolist()}


def overlap(one, other):
    return (one & other).sum() / max((one | other).sum(), 1)


@pytest.fixture
def coco():
    """Each photo shows a red ring in RLE and green wedges in polygons. The first also has a crowd."""
    from pycocotools import mask as tools

    wedges = tools.decode(tools.merge(tools.frPyObjects(WEDGES, HEIGHT, WIDTH)))
    images, found = [], []
    for number in range(4):
        save(f"in/{number}.jpg", np.dstack([ring(number), wedges, wedges * 0]) * 255, quality=95, subsampling=0)
        images.append({"id": 139 + 7 * number, "file_name": f"{number}.jpg", "width": WIDTH, "height": HEIGHT})
        own = {"image_id": images[-1]["id"], "iscrowd": 0}
        found.append(own | {"category_id": 3, "segmentation": as_rle(ring(number), compressed=number % 2)})
        found.append(own | {"category_id": 18, "segmentation": WEDGES})
    crowd = with_rectangle(0, 70, 50, 96)[..., 0] // 255
    found.insert(0, {"image_id": 139, "iscrowd": 1, "category_id": 3, "segmentation": as_rle(crowd, False)})
    for number, one in enumerate(found, 1):
        is_listed = isinstance(one["segmentation"], list) or isinstance(one["segmentation"]["counts"], list)
        runs = tools.frPyObjects(one["segmentation"], HEIGHT, WIDTH) if is_listed else one["segmentation"]
        runs = tools.merge(runs) if isinstance(runs, list) else runs
        one |= {"id": number, "area": int(tools.area(runs))}
    write("in/all.json", json.dumps({"images": images, "annotations": found, "categories": KINDS}))
    return build("x", "in")


@pytest.mark.parametrize("seed", range(20))
def test_runs_agree_with_pycocotools(seed):
    from pycocotools import mask as tools

    random = np.random.default_rng(seed)
    small = (random.random(random.integers(1, 9, 2)) < random.random()).astype(np.uint8)
    mask = small.repeat(random.integers(1, 40), axis=0).repeat(random.integers(1, 40), axis=1)
    theirs = tools.encode(np.asfortranarray(mask))
    runs = Runs.parse(Size(*mask.shape[::-1]), theirs["counts"].decode())
    left, top, right, bottom = runs.extent()
    assert np.array_equal(runs.pixels(), mask) and Runs.of(mask).as_text() == theirs["counts"].decode()
    assert [left, top, right - left, bottom - top] == tools.toBbox(theirs).tolist()


@pytest.mark.parametrize("seed", range(20))
def test_a_traced_mask_fills_back_to_itself(seed):
    from my_datasets.example.polygons import joined, traced

    mask = (np.random.default_rng(seed).random((9, 13)) < 0.6).astype(np.uint8)
    assert np.array_equal(Region([joined(traced(mask))], Size(13, 9)).pixels(), mask)


def test_stock_tfds_reads_ids_and_exact_masks(coco, cli):
    builder = tfds.builder_from_directory(coco.path)
    assert builder.info.metadata["categories"]["objects/label"] == KINDS
    assert coco.kept == 4 and cli("verify", "x", "--json").json["records"] == 4
    for name, example in read_back(coco, decoded=True).items():
        number = int(name[0])
        assert example["image/id"] == 139 + 7 * number
        assert np.array_equal(example["objects"]["segmentation"][-2, ..., 0], ring(number))
    assert objects_of(coco)["1"][0] == ("ring", Image.fromarray(ring(1)).getbbox())
    assert my_datasets.source("x")[0]["objects"]["segmentation"].shape[1:] == (HEIGHT, WIDTH, 1)
    again = read_back(build("y", coco.path), decoded=True)
    assert np.array_equal(again["2.jpg"]["objects"]["segmentation"][0, ..., 0], ring(2))


@pytest.mark.parametrize("built", [{}, {"size": 80, "fit": "pad"}, {"size": 80, "fit": "crop"}], ids=str)
@pytest.mark.parametrize("framework", ["tf", "numpy", "torch"])
def test_instance_masks_lie_on_their_objects(coco, built, framework):
    build("x", "in", **built)
    recipes = [{"fit": "pad", "augment": True}, {"augment": ["resized_crop", "flip"]}, {"cache": "decoded"}]
    for recipe in recipes:
        options = {"size": (96, 112), "as_supervised": True, "instance_masks": True, "value_range": "uint8"}
        ((photos, objects),) = batches("x", batch_size=4, framework=framework, seed=1, **options, **recipe)
        photos = np.asarray(photos.permute(0, 2, 3, 1) if framework == "torch" else photos)
        masks, labels = np.asarray(objects["masks"]), np.asarray(objects["labels"])
        assert masks.shape == (4, 2, 96, 112) and masks.dtype == np.uint8 and not masks[labels < 0].any()
        for photo, own, own_labels in zip(photos, masks, labels, strict=True):
            for mask, label in zip(own[own_labels >= 0], own_labels, strict=False):
                assert (mask != (photo[..., label] > 127)).sum() < 0.12 * mask.sum() + 20


@pytest.mark.parametrize("engine", [{}, {"pure_tf": True}, {"framework": "numpy"}], ids=str)
def test_a_crowd_is_stored_and_is_no_target(coco, engine):
    (whole,) = batches("x", batch_size=4, size=32, **engine)
    ((_, target),) = batches("x", batch_size=4, size=32, as_supervised=True, **engine)
    assert np.sum(whole["objects"]["is_crowd"]) == 1 and "segmentation" not in whole["objects"]
    assert np.asarray(target["labels"]).tolist() == [[0, 1]] * 4 and set(target) == {"boxes", "labels"}


@pytest.mark.parametrize("engine", [{}, {"pure_tf": True}, {"framework": "numpy"}], ids=str)
def test_padding_keeps_the_whole_picture_and_ignores_the_rest(engine):
    save("pairs/images/a.jpg", with_rectangle(32, 24, 96, 72) // 2 + 100)
    save("pairs/masks/a.png", with_rectangle(32, 24, 96, 72)[..., 0] // 255)
    write_coco("in/all.json", {"a.jpg": [{"bbox": [32, 24, 64, 48], "keypoints": [32, 24, 2]}]})
    for built in ({}, {"size": 64, "fit": "pad"}):
        build("pairs", "pairs", **built)
        build("x", "in", **built)
        options = {"batch_size": 1, "size": 64, "fit": "pad", "as_supervised": True, "value_range": "uint8", **engine}
        ((photos, masks),) = batches("pairs", **options)
        expected = np.full((64, 64), 255)
        expected[8:56] = 0
        expected[20:44, 16:48] = 1
        assert np.array_equal(masks[0, ..., 0], expected) and np.max(photos[0, :7]) < 10
        ((photos, objects),) = batches("x", box_format="xyxy", **options)
        assert bright_box(photos[0]) == (16, 20, 48, 44)
        assert np.allclose(objects["boxes"], [16, 20, 48, 44], atol=0.01)
        assert np.allclose(objects["keypoints"], [16, 20, 2], atol=0.01)


def test_what_cannot_be_given_is_refused(coco):
    with pytest.raises(UsageError, match="cannot do instance_masks"):
        batches("x", batch_size=1, size=8, instance_masks=True, pure_tf=True)
    with pytest.raises(UsageError, match="Leave out framework"):
        batches("x", batch_size=1, as_supervised="torchvision", framework="tf")
    write_coco("boxes/all.json", {"a.jpg": [{"bbox": [1, 1, 9, 9]}]}, folder="boxes")
    build("y", "boxes")
    with pytest.raises(UsageError, match="no polygons or masks"):
        batches("y", batch_size=1, size=8, instance_masks=True)


def test_a_torchvision_detector_trains_on_pictures_of_several_sizes(coco):
    let_torchvision_load()
    import torch
    from torchvision.models.detection import RetinaNet, anchor_utils

    content = json.loads(Path("in/all.json").read_text())
    content["images"].append({"id": 5, "file_name": "empty.jpg"})
    save("in/empty.jpg", np.zeros((40, 50, 3), np.uint8))
    write("in/all.json", json.dumps(content))
    build("x", "in")
    (batch,) = batches("x", batch_size=5, as_supervised="torchvision", augment="flip")
    by_id = {int(target["image_id"]): (photo, target) for photo, target in zip(*batch, strict=True)}
    photo, target = by_id[139]
    assert photo.shape == (3, HEIGHT, WIDTH) and (photo.min(), photo.max()) == (0, 1)
    assert target["labels"].tolist() == [1, 2] and target["masks"].dtype == torch.uint8
    assert np.allclose(target["boxes"][0], Image.fromarray(target["masks"][0].numpy()).getbbox(), atol=0.01)
    assert by_id[5][1]["boxes"].shape == (0, 4) and by_id[5][1]["masks"].shape == (0, 40, 50)
    backbone = torch.nn.Conv2d(3, 4, 8, 8)
    backbone.out_channels = 4
    anchors = anchor_utils.AnchorGenerator(((32,),), ((1.0,),))
    model = RetinaNet(backbone, 3, min_size=64, anchor_generator=anchors)
    assert torch.isfinite(model(*batch)["bbox_regression"])
    assert sum(len(axes.patches) for axes in my_datasets.show(batch).axes) == 4 * 5


def test_show_and_the_report_draw_masks(coco, cli):
    assert sum(len(axes.patches) for axes in my_datasets.show("x").axes) == 4 * 5 + 2
    (batch,) = batches("x", batch_size=4, size=64, instance_masks=True, framework="numpy")
    assert sum(len(axes.patches) for axes in my_datasets.show(batch).axes) == 4 * 5 + 2
    cli("report", "x", "--out", "x.html")
    assert Path("x.html").read_text().count("<polygon") >= 4 * 3 + 1


@pytest.mark.parametrize("kind", ["bbox", "segm"])
def test_a_coco_export_scores_1_against_the_original(coco, cli, kind):
    let_torchvision_load()
    from pycocotools.coco import COCO
    from pycocotools.cocoeval import COCOeval
    from torchvision.datasets import CocoDetection

    cli("export", "x", "out", "--format", "coco")
    original, ours = COCO("in/all.json"), CocoDetection("out/train", "out/annotations/instances_train.json").coco
    assert ours.dataset["categories"] == KINDS
    results = []
    for one in original.anns.values():
        one["bbox"] = list(Runs.of(original.annToMask(one)).extent())
        one["bbox"][2:] = one["bbox"][2] - one["bbox"][0], one["bbox"][3] - one["bbox"][1]
    for one in ours.anns.values():
        assert abs(one["area"] - ours.annToMask(one).sum()) <= 0.01 * one["area"]
        assert isinstance(one["segmentation"], dict) == (one["category_id"] == 3)
        if not one["iscrowd"]:
            results.append(one | {"segmentation": ours.annToRLE(one), "score": 1})
    scoring = COCOeval(original, original.loadRes(results), kind)
    scoring.params.iouThrs = np.array([0.5, 0.75, 0.9])
    scoring.evaluate(), scoring.accumulate(), scoring.summarize()
    assert scoring.stats[0] == pytest.approx(1)


def test_a_yolo_export_keeps_every_outline_and_no_crowd(coco, cli):
    import supervision

    said = cli("export", "x", "out", "--format", "yolo").out
    assert "`val` in data.yaml points at train" in said and "1 crowd(s)" in said
    assert yaml.safe_load(Path("out/data.yaml").read_text())["val"] == "images/train"
    theirs = supervision.DetectionDataset.from_yolo("out/images/train", "out/labels/train", "out/data.yaml", True)
    for _, photo, found in theirs:
        assert found.class_id.tolist() == [0, 1]
        assert min(overlap(mask, photo[..., 2 - label] > 127) for label, mask in enumerate(found.mask)) > 0.8
    build("back", "out")
    (batch,) = batches("back", batch_size=4, framework="numpy", instance_masks=True)
    for name, masks in zip(batch["image/filename"], batch["objects"]["masks"], strict=True):
        assert np.array_equal(masks[0], ring(int(Path(name.decode()).stem)))
    splits = build("x", "in", test_fraction=0.5).splits
    cli("export", "x", "split", "--format", "yolo")
    assert build("split", "split").splits == splits and "test" in splits


def test_a_voc_export_opens_in_torchvision_and_keeps_unused_classes(cli):
    let_torchvision_load()
    from torchvision.datasets import VOCDetection

    kinds = [{"id": 0, "name": "_background_"}, {"id": 1, "name": "cat"}]
    write_coco("in/all.json", {"a.png": [{"bbox": [0, 3.3, 20.6, 0.1]}, {"bbox": [9, 9, 9, 9]}]}, kinds)
    build("x", "in", lossless=True)
    cli("export", "x", "VOCdevkit/VOC2012", "--format", "voc")
    photo, target = VOCDetection(".")[0]
    first, second = target["annotation"]["object"]
    assert photo.size == (WIDTH, HEIGHT) and (first["truncated"], second["truncated"]) == ("1", "0")
    assert first["bndbox"] == {"xmin": "0", "ymin": "3", "xmax": "21", "ymax": "4"}
    build("back", "VOCdevkit")
    assert my_datasets.class_names("back", "objects/label") == ["_background_", "cat"]


def test_a_box_stands_in_for_a_missing_outline_and_records_keep_the_id(cli):
    write_coco("in/all.json", {"a.jpg": [{"bbox": [1, 2, 3, 4]}, {"segmentation": WEDGES}]})
    build("x", "in")
    cli("export", "x", "out", "--format", "coco")
    found = json.loads(Path("out/annotations/instances_train.json").read_text())["annotations"]
    assert found[0]["segmentation"] == [[1, 2, 4, 2, 4, 6, 1, 6]]
    cli("export", "x", "records", "--format", "tfrecord")
    assert next(iter(my_datasets.read_records("records/train.tfrecord")))["image/source_id"] in (b"0", "0")


def test_faulty_runs_skip_their_photo_and_categories_are_never_confused():
    short, small = {"size": [HEIGHT, WIDTH], "counts": [5, 5]}, {"size": [2, 5], "counts": [5, 5]}
    objects = {"a.jpg": [{"segmentation": short}], "b.jpg": [{"segmentation": small}]}
    objects["c.jpg"] = [{"bbox": [1, 1, 9, 9], "category_id": 2}]
    write_coco("in/all.json", objects, [{"id": 1, "name": "crane"}, {"id": 2, "name": "crane"}])
    report = build("x", "in")
    assert "do not add up" in repr(report) and "its mask is 5 x 2" in repr(report)
    assert my_datasets.class_names("x", "objects/label") == ["crane", "crane (2)"] and "two categories" in repr(report)
    write_coco("in/all.json", objects, [{"id": 1, "name": "dog"}, {"id": 1, "name": "bird"}])
    with pytest.raises(DataError, match="id 1 to both 'dog' and 'bird'"):
        build("x", "in")


def test_planning_holds_runs_and_no_whole_masks():
    mask = np.zeros((1500, 2000), np.uint8)
    mask[100:200, 100:200] = 1
    save("in/a.jpg", mask)
    found = [{"image_id": 1, "category_id": 1, "segmentation": as_rle(mask, True)}] * 100
    write("in/all.json", json.dumps({"images": [{"id": 1, "file_name": "a.jpg"}], "annotations": found}))
    tracemalloc.start()
    report = build("x", "in")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert report.class_counts == {"train": {"1": 100}} and peak < 15 * mask.size


def test_labelme_groups_and_masks():
    save("in/a.jpg", with_rectangle(0, 0, 9, 9))
    patch = base64.b64encode(encode(ring(0)[5:60, 3:70] * 255, "PNG")).decode()
    shapes = [
        {"label": "cat", "group_id": 1, "shape_type": "rectangle", "points": [[80, 80], [90, 90]]},
        {"label": "ring", "group_id": 1, "shape_type": "mask", "points": [[3, 5], [69, 59]], "mask": patch},
        {"label": "ring", "group_id": 1, "points": [[100, 5], [120, 5], [120, 25], [100, 25]]},
        {"label": "cat", "group_id": 1, "shape_type": "rectangle", "points": [[60, 70], [70, 75]]},
        {"label": "__ignore__", "points": [[1, 1], [9, 1], [9, 9]]},
    ]
    write("in/a.json", json.dumps({"shapes": shapes, "imageWidth": WIDTH, "imageHeight": HEIGHT}))
    report = build("x", "in")
    assert objects_of(report) == {"a": [("cat", (60, 70, 90, 90)), ("ring", (7, 5, 120, 54))]}
    expected = ring(0) | with_rectangle(100, 5, 120, 25)[..., 0] // 255
    assert np.array_equal(read_back(report, decoded=True)["a.jpg"]["objects"]["segmentation"][1, ..., 0], expected)


def test_records_go_by_their_text_and_may_hold_pixels():
    def record(name, text):
        edges = {
            f"image/object/bbox/{edge}": [side] for edge, side in zip(EDGES, (10.0, 20.0, 60.0, 70.0), strict=True)
        }
        named = {"image/object/class/text": [text], "image/object/class/label": [1], "image/filename": name}
        return {"image/encoded": encode(with_rectangle(10, 20, 60, 70)), **edges, **named}

    write_records("in/all.record", [record(b"a.jpg", b"/m/1"), record(b"b.jpg", b"dog")])
    items = 'item { name: "/m/1" id: 1 display_name: "caf\\303\\251" keypoints { id: 9 } }\nitem < id: 2, name: "dog" >'
    write("in/map.pbtxt", items)
    assert objects_of(build("x", "in")) == {"a": [("café", (10, 20, 60, 70))], "b": [("dog", (10, 20, 60, 70))]}


def test_xml_is_read_in_its_declared_encoding():
    save("in/a.jpg", with_rectangle(1, 1, 9, 9))
    write_voc("in/a.xml", [("圆", (1, 1, 9, 9))])
    body = Path("in/a.xml").read_text("utf-8")
    Path("in/a.xml").write_bytes(f"<?xml version='1.0' encoding='GB2312'?>{body}".encode("gb2312"))
    assert objects_of(build("x", "in")) == {"a": [("圆", (1, 1, 9, 9))]}


def test_a_models_yaml_names_no_classes_and_a_repeated_row_is_one_object():
    save("in/images/a.jpg", with_rectangle(1, 1, 9, 9))
    write("in/labels/a.txt", "1 0.5 0.5 0.5 0.5\n1 0.50 0.5 0.5 0.5\n")
    write("in/pets.yaml", "names: [cat, dog]\n")
    write("in/model.yaml", "nc: 80\nbackbone: []\nhead: []\n")
    assert objects_of(build("x", "in")) == {"a": [("dog", (32, 24, 96, 72))]}
