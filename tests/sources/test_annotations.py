"""Each format of annotations, as the tools write it, and what is checked in them."""

import base64
import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from annotated import HEIGHT, WIDTH, bright_box, objects_of, with_rectangle, write_coco, write_voc
from helpers import DUMMY, build, by_path, encode, read_back, save, tagged, write, write_records

import my_datasets
from my_datasets import DataError
from my_datasets.labels import label_file

BOX = (16, 24, 48, 72)
CAT = [("cat", BOX)]
COCO_BOX = {"bbox": [16, 24, 32, 48]}
YOLO_LINE = "0 0.25 0.5 0.25 0.5"


def photo(path="in/a.jpg", **options):
    return save(path, with_rectangle(*BOX), **options)


def built(annotations="in", **options):
    return build("things", "in", annotations=annotations, **options)


def notes(report):
    return "\n".join(report.notes)


def test_coco_numbers_its_classes_densely_and_repairs_its_boxes():
    kinds = [{"id": 0, "name": "all", "supercategory": "none"}]
    kinds += [{"id": 90, "name": "bee", "supercategory": "all"}, {"id": 1, "name": "cat", "supercategory": "all"}]
    objects = {
        "crowd.jpg": [{**COCO_BOX, "iscrowd": 1, "segmentation": {"counts": "a", "size": [96, 128]}}],
        "outside.jpg": [{"bbox": [-5, 48, 140, 60], "category_id": 90}],
        "rounded.jpg": [{"bbox": [0, 0, 128.00001, 96], "segmentation": [[1, 1, 5, 5]]}],
        "flat.jpg": [{"bbox": [9, 9, 0, 4]}, COCO_BOX],
        "negative.jpg": [],
    }
    write_coco("in/all.json", objects, kinds)
    photo("in/never_labelled.jpg")
    report = built()
    assert my_datasets.class_names("things", "objects/label") == ["cat", "bee"]
    assert objects_of(report) == {
        "crowd": CAT,
        "outside": [("bee", (0, 48, 128, 96))],
        "rounded": [("cat", (0, 0, 128, 96))],
        "flat": CAT,
        "negative": [],
    }
    assert read_back(report)["crowd.jpg"]["objects"]["is_crowd"].tolist() == [True]
    assert report.class_counts == {"train": {"cat": 3, "bee": 1}}
    rows = by_path(report)
    assert rows["outside.jpg"]["events"] == ["boxes_clipped", "metadata_dropped"]
    assert rows["rounded.jpg"]["events"] == ["metadata_dropped"]
    assert "annotation 4" in rows["flat.jpg"]["reason"]
    assert all(name in notes(report) for name in ("outside.jpg", "flat.jpg", "negative.jpg", "never_labelled.jpg"))
    with pytest.raises(DataError, match=r"(?s)flat\.jpg.*outside\.jpg"):
        built(strict=True)


@pytest.mark.parametrize("path", ["in/{}/_annotations.coco.json", "in/annotations/instances_{}2017.json"])
def test_coco_has_a_file_for_each_split_and_names_may_repeat(path):
    write_coco(path.format("train"), {"a.jpg": [COCO_BOX]}, folder="in/train")
    write_coco(path.format("valid"), {"a.jpg": [{"bbox": [1, 2, 3, 4]}]}, folder="in/valid")
    report = built()
    assert objects_of(report) == {"a": CAT} and objects_of(report, "validation") == {"a": [("cat", (1, 2, 4, 6))]}


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ({"bbox": [1, float("nan"), 3, 4]}, "annotation 2: its box is not four finite"),
        ({**COCO_BOX, "category_id": 5}, "annotation 2: its category_id 5"),
    ],
)
def test_a_bad_object_skips_its_photo_by_name(fault, cause):
    write_coco("in/all.json", {"a.jpg": [COCO_BOX], "b.jpg": [fault]})
    report = built()
    assert list(objects_of(report)) == ["a"] and f"all.json, {cause}" in report.skipped_files["b.jpg"]


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("all.json", '{"images": [\n{', "not valid JSON.*line 2"),
        ("a.xml", "<annotation>\n<object></annotation>", "not valid XML.*line 2"),
        ("a.xml", '<!DOCTYPE a [<!ENTITY b "c">]><annotation>&b;</annotation>', "declares entities"),
        ("data.yaml", "names: [cat\nnc: 1", "not valid YAML.*line"),
    ],
)
def test_a_broken_file_is_named_with_its_place(name, text, cause):
    photo()
    write(f"in/{name}", text)
    with pytest.raises(DataError, match=f"{name} .*{cause}"):
        built()


def test_yaml_runs_nothing():
    photo()
    write("in/a.txt", YOLO_LINE)
    write("in/data.yaml", "names: [no]\ndownload: !!python/object/apply:os.mkdir [made]")
    assert objects_of(built()) == {"a": [("no", BOX)]} and not os.path.exists("made")


def test_a_file_past_the_limit_is_refused_unread():
    write_coco("all.json", {"a.jpg": [COCO_BOX]})
    os.truncate("all.json", label_file.MAX_FILE_BYTES + 1)
    with pytest.raises(DataError, match="past the limit of 2 GiB"):
        built("all.json")


def test_voc_boxes_lie_on_what_they_mark():
    left, top, right, bottom = BOX
    for name in ("renamed", "no_size", "swapped"):
        photo(f"in/{name}.jpg")
    for name in ("stored", "upright"):
        photo(f"in/{name}.jpg", exif=tagged(6))
    write_voc("in/renamed.xml", CAT, filename="swapped.jpg")
    write_voc("in/no_size.xml", CAT, size=(0, 0))
    write_voc("in/swapped.xml", [("cat", (right, bottom, left, top))])
    write_voc("in/stored.xml", CAT)
    write_voc("in/upright.xml", [("cat", (HEIGHT - bottom, left, HEIGHT - top, right))], size=(HEIGHT, WIDTH))
    write_voc("in/lost.xml", CAT)
    report = built()
    pictures = read_back(report, decoded=True)
    assert objects_of(report) == {name[:-4]: [("cat", bright_box(one["image"]))] for name, one in pictures.items()}
    assert len(pictures) == 5 and pictures["stored.jpg"]["image"].shape == (WIDTH, HEIGHT, 3)
    assert "Annotations with no photo (1): lost.xml" in notes(report) and "corners swapped" in notes(report)


def test_a_size_that_fits_neither_way_is_named():
    photo()
    write_voc("in/a.xml", [("cat", np.multiply(BOX, 2))], size=(2 * WIDTH, 2 * HEIGHT))
    report = built()
    assert objects_of(report) == {"a": CAT} and "256x192" in by_path(report)["a.jpg"]["reason"]
    assert "do not have the size" in notes(report)


def test_image_sets_are_the_splits_and_trainval_repeats_nothing():
    for name in "abc":
        photo(f"in/JPEGImages/{name}.jpg", comment=name)
        write_voc(f"in/Annotations/{name}.xml", CAT)
    for split, names in {"train": "a", "val": "b", "trainval": "a\r\nb", "test": "c", "cat_val": "a -1"}.items():
        write(f"in/ImageSets/Main/{split}.txt", names)
    for source, given in (("in", "in"), ("in/JPEGImages", "in/Annotations")):
        report = build("things", source, annotations=given)
        found = {split: list(objects_of(report, split)) for split in report.splits}
        assert found == {"train": ["a"], "validation": ["b"], "test": ["c"]}


@pytest.mark.parametrize("given", ["in", "in/data.yaml", "in/labels"])
def test_yolo_by_its_yaml_or_its_labels(given):
    for path in ("train/a", "train/negative", "val/a"):
        photo(f"in/images/{path}.jpg", comment=path)
    write("in/labels/train/a.txt", "\ufeff" + YOLO_LINE + "\r\n")
    write("in/labels/val/a.txt", "1 0 0 0.5 0 0.5 0.5\n")
    write("in/data.yaml", "path: /elsewhere\ntrain: images/train\nval: images/val\nnames:\n  0: cat\n  1: bee\n")
    report = built(given)
    assert objects_of(report) == {"a": CAT, "negative": []}
    assert objects_of(report, "validation") == {"a": [("bee", (0, 0, 64, 48))]}
    polygons = read_back(report, "validation")["images/val/a.jpg"]["objects"]["polygons"]
    assert json.loads(polygons[0]) == [[0, 0, 0.5, 0, 0.5, 0.5]]


def test_yolo_names_come_from_a_list_or_are_the_numbers():
    photo()
    photo("in/b.jpg", comment="b")
    write("in/a.txt", YOLO_LINE)
    write("in/b.txt", f"{YOLO_LINE}\n2 0.5 0.5 0.1 0.1")
    assert [name for name, _ in objects_of(built())["b"]] == ["0", "2"]
    write("in/classes.txt", "cat\nbee\n")
    report = built()
    assert objects_of(report) == {"a": CAT} and "b.txt, line 2: its class 2" in report.skipped_files["b.jpg"]


def test_labelme_shapes_and_a_picture_that_is_only_in_the_file():
    shapes = [
        {"label": "cat", "shape_type": "rectangle", "points": [[48, 72], [16, 24]]},
        {"label": "disc", "shape_type": "circle", "points": [[50, 50], [60, 50]]},
        {"label": "wedge", "points": [[0, 0], [64, 0], [64, 48]]},
    ]
    data = encode(with_rectangle(*BOX))
    content = {"shapes": shapes, "imagePath": "..\\gone\\a.jpg", "imageData": base64.b64encode(data).decode()}
    write("in/a.json", json.dumps(content))
    report = built(strict=True)
    assert objects_of(report) == {"a": [*CAT, ("disc", (40, 40, 60, 60)), ("wedge", (0, 0, 64, 48))]}
    assert read_back(report)["a.jpg"]["image"] == data


@pytest.mark.parametrize(
    "table",
    [
        "filename,width,height,class,xmin,ymin,xmax,ymax\na.jpg,128,96,cat,16,24,48,72",
        "image;label;x;y;w;h\r\nA.JPG;cat;16,0;24,0;32,0;48,0\r\n",
        "C:\\photos\\a.jpg,16,24,48,72,cat",
        'image_id,bbox,class\na,"[16, 24, 32, 48]",cat',
        "ImageID,LabelName,XMin,XMax,YMin,YMax\na,cat,0.125,0.375,0.25,0.75",
    ],
)
def test_a_table_with_a_row_for_each_box(table):
    photo()
    assert objects_of(built(write("boxes.csv", table))) == {"a": CAT}


def test_records_of_the_object_detection_api(cli):
    edges = {"xmin": [0.125], "ymin": [0.25], "xmax": [0.375], "ymax": [0.75]}
    example = {"image/encoded": encode(with_rectangle(*BOX)), "image/filename": "a.jpg"}
    example |= {f"image/object/bbox/{edge}": values for edge, values in edges.items()}
    write_records("od.record", [example | {"image/object/class/label": [1], "image/object/class/text": ["cat"]}])
    assert objects_of(build("things", "od.record", annotations="od.record")) == {"a": CAT}


def test_boxes_in_a_column_follow_the_build():
    photo()
    write(
        "in/metadata.jsonl",
        json.dumps({"file_name": "a.jpg", "objects": {"bbox": [[16, 24, 32, 48]], "category": [2]}}),
    )
    report = build("things", "in", types={"objects/bbox": "xywh"}, size=48, fit="squash")
    assert objects_of(report) == {"a": [("2", (6, 12, 18, 36))]}


def test_a_changed_annotation_file_makes_the_dataset_stale(cli):
    write_coco("all.json", {"a.jpg": [COCO_BOX]})
    built("all.json")
    content = json.loads(Path("all.json").read_text())
    content["annotations"][0]["bbox"] = [1, 2, 3, 4]
    write("all.json", json.dumps(content))
    assert {one["name"]: one["state"] for one in cli("list", "--json").json["datasets"]}["things"] == "stale"
    assert objects_of(built("all.json")) == {"a": [("cat", (1, 2, 4, 6))]}


def test_objects_go_through_a_crop_an_exclude_list_and_a_stratified_split():
    kinds = [{"id": 1, "name": "cat"}, {"id": 2, "name": "bee"}]
    edge = {"bbox": [0, 0, 8, 8]}
    write_coco("all.json", {f"{n}.jpg": [{**COCO_BOX, "category_id": 1 + (n < 4)}, edge] for n in range(21)}, kinds)
    options = {"exclude": write("out.txt", "20.jpg"), "test_fraction": 0.25, "stratify": True}
    report = built("all.json", size=48, fit="crop", **options)
    assert report.class_counts == {"train": {"cat": 12, "bee": 3}, "test": {"cat": 4, "bee": 1}}
    assert {box for objects in objects_of(report).values() for _, box in objects} == {(0, 12, 16, 36)}


def test_an_archive_gives_what_its_folder_does():
    archive = shutil.make_archive("boxes", "zip", DUMMY / "cat_boxes")
    unpacked = build("one", DUMMY / "cat_boxes", annotations=DUMMY / "cat_boxes")
    assert objects_of(build("other", archive, annotations=archive)) == objects_of(unpacked)


def test_a_built_dataset_keeps_its_objects():
    first = build("one", DUMMY / "cat_boxes", annotations=DUMMY / "cat_boxes")
    assert objects_of(build("other", first.path)) == objects_of(first)


def test_a_list_of_classes_above_the_labels_names_them():
    photo("in/images/train/a.jpg")
    write("in/labels/train/a.txt", YOLO_LINE)
    write("in/classes.txt", "cat")
    assert objects_of(build("things", "in/images/train", annotations="in/labels/train")) == {"a": CAT}


@pytest.mark.parametrize("right", ["1.200,5", "1 200,5", "1200,5"])
def test_thousands_in_a_table_of_boxes(right):
    save("in/a.jpg", np.zeros((100, 2000, 3), np.uint8))
    table = write("boxes.csv", f"filename;class;xmin;ymin;xmax;ymax\na.jpg;cat;1.000;2,5;{right};50")
    assert objects_of(built(table)) == {"a": [("cat", (1000, 2.5, 1200.5, 50))]}
