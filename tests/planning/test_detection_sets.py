"""Sets of objects are merged, narrowed and given backgrounds, and no target is silently empty."""

import json
import re
import shlex

import numpy as np
import pytest
from annotated import HEIGHT, WIDTH, objects_of, write_coco
from helpers import build, decode, read_back, save, scene, splits_of, tagged, tree, values_of, write
from PIL import Image

import my_datasets

BOX = {"bbox": [8, 8, 16, 12]}


def commands(cli, *arguments):
    return [shlex.split(one) for one in re.findall(r"my-datasets (build .*)", cli("build", *arguments, code=1).err)]


def coco_set(folder, name="cat", **more):
    objects = {f"{number}.jpg": [{"bbox": [8 + number, 8, 16, 12], **more}] for number in range(3)}
    write_coco(f"{folder}/all.json", objects, [{"id": 1, "name": name}], folder)
    return folder


def yolo_set(folder, names=None, seed=0):
    for number in range(3):
        save(f"{folder}/{number}.jpg", scene(seed + number))
        write(f"{folder}/{number}.txt", f"0 0.5 0.5 0.2 0.2\n{1 + number % 2} 0.2 0.2 0.1 0.1")
    if names:
        write(f"{folder}/classes.txt", "\n".join(names))
    return folder


def masks_of(name):
    batch = next(iter(my_datasets.batches(name, framework="numpy", batch_size=1, instance_masks=True, shuffle=False)))
    return batch["objects"]["masks"][0]


@pytest.mark.beyond_a_notebook
def test_merged_pictures_have_a_source_and_one_id_everywhere(cli):
    from pycocotools.coco import COCO
    from pycocotools.cocoeval import COCOeval

    report = build("x", [coco_set("one"), coco_set("two", "Cat"), yolo_set("three", ["cat", "dog", "fox"])])
    assert list(report.class_counts["train"]) == ["cat", "dog", "fox"] and "two/0.jpg" in str(report)
    assert values_of(report, "source") == [b"one"] * 3 + [b"three"] * 3 + [b"two"] * 3
    assert values_of(report, "image/id") == list(range(9))
    cli("export", "x", "out", "--format", "coco")
    truth = COCO("out/annotations/instances_train.json")
    ids = {one["name"]: one["id"] for one in truth.cats.values()}
    results = []
    for _, (target,) in my_datasets.batches("x", batch_size=1, as_supervised="torchvision"):
        assert type(target["image_id"]) is int
        for (left, top, right, bottom), label in zip(target["boxes"].tolist(), target["labels"].tolist(), strict=True):
            category, box = ids[("cat", "dog", "fox")[label - 1]], [left, top, right - left, bottom - top]
            results.append({"image_id": target["image_id"], "category_id": category, "bbox": box, "score": 1})
    scoring = COCOeval(truth, truth.loadRes(results), "bbox")
    scoring.evaluate()
    scoring.accumulate()
    scoring.summarize()
    assert scoring.stats[0] == pytest.approx(1)
    assert build("y", ["one", "two"], where="source=two").splits == {"train": 3}


def test_classes_that_have_only_numbers_do_not_merge_unasked(cli):
    (agreeing,) = commands(cli, "x", "--from", yolo_set("one"), "--from", yolo_set("two", seed=5))
    assert cli(*agreeing, "--json").json["class_counts"] == {"train": {"0": 6, "1": 4, "2": 2}}


def test_only_keeps_classes_after_renaming():
    yolo_set("in", ["cat", "dog", "fox"])
    report = build("x", "in", only="cat,wolf", rename={"fox": "wolf"})
    assert report.class_counts == {"train": {"cat": 3, "wolf": 1}}
    folders = tree("folders", "ant/1.jpg", "bee/2.jpg", "cat/3.jpg")
    assert build("y", folders, only=["cat", "ant"]).class_counts == {"train": {"ant": 1, "cat": 1}}
    with pytest.raises(my_datasets.UsageError, match="only names 'cats'"):
        build("z", folders, only="cats")


def test_a_source_with_no_annotations_is_offered_as_backgrounds(cli):
    for number in range(20):
        save(f"empty/{number}.jpg", scene(50 + number))
    (command,) = commands(cli, "x", "--from", coco_set("one"), "--from", "empty")
    assert "--backgrounds" in command and cli(*command, "--json").json["splits"] == {"train": 23}
    report = build("y", "one", backgrounds="empty", test_fraction=0.5)
    assert {split for name, split in splits_of(report).items() if name.startswith("empty/")} == {"train", "test"}
    examples = read_back(report).items()
    assert all(len(example["objects"]["bbox"]) == (not name.startswith("empty/")) for name, example in examples)
    save("empty/new.jpg", scene(99))
    assert sum(build("y", "one", backgrounds="empty", test_fraction=0.5).splits.values()) == 24


def test_backgrounds_get_an_empty_mask_in_the_sets_own_colours():
    mask = np.full((HEIGHT, WIDTH, 3), (9, 9, 200), np.uint8)
    mask[:8], mask[8:16] = (200, 0, 0), (0, 200, 0)
    save("in/images/1.jpg", scene(0, WIDTH, HEIGHT))
    save("in/masks/1.png", mask)
    save("in/empty/1.jpg", scene(1, 20, 30))
    classes = ["cat=#c80000", "dog=#00c800", "background=#0909c8"]
    examples = read_back(build("x", "in", backgrounds="in/empty", mask_classes=classes, only="cat,background"))
    found = {name: np.unique(decode(example["image_b"])).tolist() for name, example in examples.items()}
    assert found == {"empty/1.jpg": [1], "images/1.jpg": [0, 1, 255]}


def test_a_set_of_crowds_alone_stops_the_build_and_the_reader(cli):
    (ordinary,) = commands(cli, "x", "--from", coco_set("in", iscrowd=1))
    cli(*ordinary)
    _, objects = next(iter(my_datasets.batches("x", batch_size=3, framework="numpy", as_supervised=True)))
    assert objects["labels"].tolist() == [[0]] * 3
    build("y", "in", annotations="in", detect=False)
    with pytest.raises(my_datasets.DataError, match="is_crowd=ignore"):
        my_datasets.batches("y", batch_size=1, as_supervised=True)


@pytest.mark.parametrize(
    "outline", [[[30, 30, 50, 30, 50, 40]], {"size": [HEIGHT, WIDTH], "counts": [5, 9, HEIGHT * WIDTH - 14]}]
)
def test_an_object_with_only_a_box_has_it_as_its_mask(outline):
    write_coco("in/all.json", {"1.jpg": [BOX, {"segmentation": outline}]})
    build("x", "in")
    assert masks_of("x")[0].sum() == masks_of("x")[0][8:20, 8:24].sum() == 16 * 12


def test_lines_and_points_are_drawn():
    save("in/1.jpg", scene(0))
    points = {"line": [[5, 20], [45, 20]], "linestrip": [[5, 5], [25, 40], [45, 5]], "point": [[30, 30]]}
    write("in/1.json", json.dumps({"shapes": [{"label": k, "shape_type": k, "points": v} for k, v in points.items()]}))
    build("x", "in")
    line, strip, point = masks_of("x")
    assert line[20, 6:44].all() and strip[39, 25] and not strip[10, 25] and point[30, 30] and point.sum() < 40


def test_every_exported_object_has_num_keypoints(cli):
    kinds = [{"id": 1, "name": "cat", "keypoints": ["nose"]}, {"id": 2, "name": "ball"}]
    write_coco("in/all.json", {"1.jpg": [{**BOX, "keypoints": [9, 9, 2]}, {**BOX, "category_id": 2}]}, kinds)
    build("x", "in")
    cli("export", "x", "out", "--format", "coco")
    with open("out/annotations/instances_train.json") as file:
        assert [one["num_keypoints"] for one in json.load(file)["annotations"]] == [1, 0]


def numbered_mask():
    numbers = np.zeros((HEIGHT, WIDTH), np.uint8)
    numbers[4:10, 6:20], numbers[20:30, 30:40], numbers[25, 35] = 1, 2, 0
    return numbers


@pytest.mark.parametrize("colours", [[0, 1, 2], [0, 127, 255], [(0, 0, 0), (9, 0, 0), (200, 3, 3)]])
def test_masks_that_number_the_objects(colours):
    for number in range(2):
        save(f"in/PNGImages/ped{number}.png", scene(number, WIDTH, HEIGHT))
        save(f"in/PedMasks/ped{number}_mask.png", np.array(colours, np.uint8)[numbered_mask()])
    report = build("x", "in", types={"PedMasks": "instances"})
    assert list(objects_of(report).values()) == [[("object", (6, 4, 20, 10)), ("object", (30, 20, 40, 30))]] * 2
    assert np.array_equal(masks_of("x"), [numbered_mask() == 1, numbered_mask() == 2])
    merged = build("y", ["in", coco_set("more")], types={"PedMasks": "instances"})
    assert merged.class_counts == {"train": {"object": 4, "cat": 3}}


@pytest.mark.parametrize("class_mask", ["a.png", "A.png"])
def test_class_masks_give_the_instances_their_classes(class_mask):
    numbers = numbered_mask()
    numbers[0] = 255
    save("in/JPEGImages/a.jpg", scene(0, WIDTH, HEIGHT))
    save("in/SegmentationObject/a.png", numbers)
    save(f"in/SegmentationClass/{class_mask}", np.choose(numbers % 255, [0, 12, 8]).astype(np.uint8))
    report = build("x", "in", types={"SegmentationObject": "instances"}, mask_classes="background=0,cat=8,dog=12")
    assert {name: [label for label, _ in own] for name, own in objects_of(report).items()} == {"a": ["dog", "cat"]}


@pytest.mark.parametrize("is_on_stored", [True, False])
def test_other_turned_photos_show_how_a_mask_lies(is_on_stored):
    for name, orientation, turns in (("1", 3, 2), ("2", 6, -1)):
        exif = Image.Exif()
        exif[0x0112] = orientation
        save(f"in/images/{name}.jpg", scene(0, WIDTH, HEIGHT), exif=exif)
        save(f"in/masks/{name}.png", np.rot90(numbered_mask(), 0 if is_on_stored else turns).copy())
    report = build("x", "in")
    stored = decode(read_back(report)["images/1.jpg"]["image_b"])
    assert np.array_equal(np.atleast_3d(stored)[..., 0], np.rot90(numbered_mask(), 2)) and "cannot" not in str(report)


def test_objects_as_the_hub_lists_them(cli):
    def listed(*box):
        save("in/1.jpg", scene(0, WIDTH, HEIGHT))
        write("in/metadata.jsonl", json.dumps({"file_name": "1.jpg", "objects": {"bbox": [box], "category": [1]}}))
        return "in"

    assert objects_of(build("x", listed(20, 20, 10, 5))) == {"1": [("1", (20, 20, 30, 25))]}
    assert objects_of(build("y", listed(40, 20, WIDTH, HEIGHT))) == {"1": [("1", (40, 20, WIDTH, HEIGHT))]}
    ways = " ".join(word for command in commands(cli, "z", "--from", listed(2, 2, 10, 10)) for word in command)
    assert "objects/bbox=xywh" in ways and "objects/bbox=xyxy" in ways


def test_a_column_beside_boxes_can_choose_photos():
    tree("in", "1.jpg", "2.jpg")
    write("in/boxes.csv", "file,label,site,xmin,ymin,xmax,ymax\n1.jpg,cat,north,1,1,9,9\n2.jpg,cat,south,1,1,9,9")
    assert list(objects_of(build("x", "in", where="site=south"))) == ["2"]


def test_boxes_on_photos_that_are_upside_down_stop_the_build(cli):
    write_coco("in/all.json", {"1.jpg": [BOX]})
    save("in/1.jpg", scene(0, WIDTH, HEIGHT), exif=tagged(3))
    ways = commands(cli, "x", "--from", "in")
    assert [way[way.index("--orientation") + 1] for way in ways] == ["upright", "stored"]
    cli(*ways[0])


def test_class_masks_are_those_of_the_same_split():
    for split, numbers, levels in (("train", numbered_mask(), [0, 1, 2]), ("test", numbered_mask()[::-1], [0, 2, 2])):
        save(f"in/{split}/images/1.jpg", scene(len(split), WIDTH, HEIGHT))
        save(f"in/{split}/objects/1.png", numbers.copy())
        save(f"in/{split}/classes/1.png", np.array(levels, np.uint8)[numbers])
    report = build("x", "in", types={"objects": "instances"}, mask_classes="background=0,cat=1,dog=2")
    assert report.class_counts == {"train": {"cat": 1, "dog": 1}, "test": {"cat": 0, "dog": 2}}
