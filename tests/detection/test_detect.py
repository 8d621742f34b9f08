"""Sets as they are downloaded build right with no option, look-alikes stay what they are, and doubt stops the build."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import tensorflow_datasets as tfds
from annotated import objects_of, with_rectangle, write_coco, write_voc
from helpers import (
    build,
    class_names,
    encode,
    labels_of,
    numbered,
    read_back,
    save,
    scene,
    shard_bytes,
    splits_of,
    tree,
    values_of,
    ways_in,
    write,
    write_records,
    write_tar,
)
from PIL import Image, ImageDraw

import my_datasets

COLOURS = np.uint8([[0, 0, 0], [0, 128, 0], [192, 0, 0]])
BOX = (16, 24, 48, 72)
YOLO_LINE = "0 0.25 0.5 0.25 0.5"


def ids(seed):
    pixels = np.zeros((48, 64), np.uint8)
    pixels[24:] = 1
    pixels[8:28, 8 + seed % 20 : 30 + seed % 20] = 2
    return pixels


def binary(seed):
    return (ids(seed) == 2) * np.uint8(255)


def depth(seed):
    return scene(seed)[..., 0].astype(np.uint16) * 37


def drawing(seed):
    picture = Image.new("L", (64, 48), 255)
    ImageDraw.Draw(picture).ellipse([5 + seed, 5, 40 + seed, 40], outline=0)
    return np.asarray(picture)


def pictures(pattern, draw, count=4):
    for number in range(count):
        save(pattern.format(number), draw(number))


def csv(path, header, rows):
    write(path, "\n".join([header, *(",".join(map(str, row)) for row in rows)]) + "\n")


def features(report):
    return set(tfds.builder_from_directory(report.path).info.features)


def stored(report, key="image_b", split="train"):
    examples = read_back(report, split, decoded=True)
    return [examples[name][key].squeeze() for name in sorted(examples)]


def are_equal(found, draw):
    return len(found) > 0 and all(np.array_equal(pixels, draw(number)) for number, pixels in enumerate(found))


@pytest.fixture
def each_way(cli):
    """Builds `in`, which must stop with these words, and then runs every command that it prints."""

    def follow(words, *flags):
        error = cli("build", "x", *(flags or ["--from", "in"]), code=1).err
        assert words in error
        for way in ways_in(error):
            yield my_datasets.BuildReport(**cli(*way, "--json", "--force").json)

    return follow


# Objects


def coco_set():
    write_coco("in/annotations/all.json", {f"{n}.jpg": [{"bbox": [16, 24, 32, 48]}] for n in range(3)}, folder="in/img")


def per_photo(write_one):
    def make():
        for number in range(3):
            save(f"in/images/{number}.jpg", with_rectangle(*BOX), comment=str(number))
            write_one(number)

    return make


def labelme(number):
    shape = {"label": "cat", "points": [BOX[:2], BOX[2:]], "shape_type": "rectangle"}
    write(f"in/images/{number}.json", json.dumps({"shapes": [shape]}))


def yolo(ending=""):
    def write_one(number):
        write(f"in/labels/{number}.txt", YOLO_LINE + ending)
        write("in/classes.txt", "cat")

    return write_one


def box_table(_):
    csv("in/boxes.csv", "filename,class,xmin,ymin,xmax,ymax", [(f"{n}.jpg", "cat", *BOX) for n in range(3)])


SETS = {
    "coco": coco_set,
    "voc": per_photo(lambda n: write_voc(f"in/xml/{n}.xml", [("cat", BOX)])),
    "voc, renamed": per_photo(lambda n: write_voc(f"in/xml/old{n}.xml", [("cat", BOX)], filename=f"{n}.jpg")),
    "yolo": per_photo(yolo()),
    "predictions": per_photo(yolo(" 0.91")),
    "tracked predictions": per_photo(yolo(" 0.91 1")),
    "labelme": per_photo(labelme),
    "table": per_photo(box_table),
}


@pytest.mark.parametrize("is_packed", [False, True])
@pytest.mark.parametrize("make", SETS.values(), ids=SETS)
def test_objects_are_found_in_every_format(make, is_packed):
    make()
    write("in/README.txt", "1 2 3 4 5")
    write("in/settings.json", "{ not JSON")
    source = shutil.make_archive("set", "zip", "in") if is_packed else "in"
    report = build("x", source)
    assert objects_of(report) == {str(number): [("cat", BOX)] for number in range(3)}
    assert repr(report).splitlines()[1].split()[:2] == ["found", "Objects"]
    assert features(build("x", source, detect=False)) == {"image", "image/filename", "label"}


def test_a_registry_entry_is_detected_when_tfds_loads_it():
    coco_set()
    write("my_datasets.toml", '[datasets.shapes]\nsource = "in"\n')
    assert [len(example["objects"]["label"]) for example in tfds.load("shapes", split="train")] == [1, 1, 1]


def test_detection_records_take_the_label_map_beside_them():
    edges = {f"image/object/bbox/{edge}": 0.25 + 0.5 * ("max" in edge) for edge in ("xmin", "ymin", "xmax", "ymax")}
    write_records("in/a.record", [{"image/encoded": encode(scene(0)), "image/object/class/label": 1, **edges}])
    write("in/label_map.pbtxt", "item { id: 1 name: 'cat' }")
    assert build("x", "in/a.record").class_counts == {"train": {"cat": 1}}
    write("in/label_map.pbtxt", "item { id: 1 name: 'lion' }")
    assert build("x", "in/a.record").class_counts == {"train": {"lion": 1}}


def test_two_formats_stop_with_a_command_for_each(each_way):
    coco_set()
    for number in range(3):
        write_voc(f"in/img/{number}.xml", [("dog", BOX)])
    assert [list(one.class_counts["train"]) for one in list(each_way("several sets"))[:2]] == [["cat"], ["dog"]]


def test_two_folders_of_one_format_that_disagree_stop_with_a_command_for_each(each_way):
    per_photo(lambda n: write_voc(f"in/first/{n}.xml", [("cat", BOX)]))()
    per_photo(lambda n: write_voc(f"in/second/{n}.xml", [("dog", (1, 1, 9, 9))]))()
    assert sorted(min(one.class_counts["train"]) for one in each_way("both describe")) == ["cat", "dog"]


def test_objects_beside_masks_stop_with_a_command_for_each(each_way):
    SETS["voc"]()
    pictures("in/masks/{}.png", ids, 3)
    objects, pairs, as_they_are = each_way("both objects")
    assert as_they_are.splits == {"train": 6}
    assert (objects.class_counts, pairs.kind, pairs.splits) == ({"train": {"cat": 3}}, "paired", {"train": 3})


def test_annotations_of_a_few_photos_do_not_drop_the_rest(each_way):
    numbered(5)
    write_voc("in/0.xml", [("cat", (1, 1, 9, 9))], size=(64, 48))
    assert [one.splits["train"] for one in each_way("Only 1 of the 5")] == [1, 5]


def test_annotations_of_other_photos_are_not_read():
    tree("in", "cat/a.jpg", "dog/b.jpg")
    write_coco("in/other.json", {"elsewhere.jpg": [{"bbox": [1, 1, 5, 5]}]}, folder="elsewhere")
    assert class_names(build("x", "in")) == ["cat", "dog"]


NEIGHBOURS = {
    "DOTA": ("{}.txt", "imagesource:GoogleEarth\n10 10 30 12 28 30 8 28 plane 0"),
    "KITTI": ("{}.txt", "Car 0.00 0 -1.58 5.0 17.3 31.4 40.1 1.65 1.67 3.64 -0.65 1.71 46.70 -1.59"),
    "name of their class": ("{}.txt", "Red car 10.5 10 30 40"),
    "in pixels": ("{}.txt", "0 10 10 30 40"),
    "an angle": ("{}.txt", YOLO_LINE + " 35"),
    "rotated boxes": ("{}.xml", "<annotation><object><robndbox><cx>1</cx></robndbox></object></annotation>"),
    "CVAT": ("annotations.xml", '<annotations>\n<version>1.1</version><image name="0.jpg"></image></annotations>'),
    "Create ML": ("all.json", '[{"image": "0.jpg", "annotations": [{"label": "a", "coordinates": {"x": 1}}]}]'),
    "run lengths": ("train.csv", "ImageId,ClassId,EncodedPixels\n0.jpg,1,5 3 53 4 101 6 149 6 197 4 245 3\n"),
    "like rotated": ("train.csv", "filename,cx,cy,w,h,angle,class\n0.jpg,9,9,5,5,30,cat\n"),
}


@pytest.mark.parametrize("words", NEIGHBOURS)
def test_a_neighbour_of_a_format_is_named_and_not_taken_for_it(words, each_way):
    numbered(2)
    for number in range(2):
        write("in/labels/" + NEIGHBOURS[words][0].format(number), NEIGHBOURS[words][1])
    assert [features(one) for one in each_way(words)] == [{"image", "image/filename", "label"}]


def test_poses_with_no_visibilities_are_no_polygons():
    per_photo(yolo(" 0.2 0.4 0.3 0.4 0.25 0.5 0.2 0.6 0.3 0.6"))()
    assert values_of(build("x", "in"), "objects")[0]["keypoints"].shape == (1, 5, 3)


# Tables


def test_a_competition_gives_labels_and_nothing_else():
    tree("in", *(f"train/t{n}.jpg" for n in range(4)), "test/t4.jpg")
    csv("in/train.csv", "id,label,patient", [(f"t{n}", ("cat", "dog")[n % 2], f"P-{n}") for n in range(4)])
    csv("in/sample_submission.csv", "id,label", [("t4", "cat")])
    report = build("x", "in")
    assert list(labels_of(report).values()).count("dog") == 2 and labels_of(report, "test") == {"test/t4.jpg": None}
    assert not any(b"P-1" in path.read_bytes() for path in Path(report.path).iterdir())
    assert "patient" in features(build("x", "in", group_by="patient", validation_fraction=0.5))


@pytest.mark.parametrize("test_file", ["test.csv", "sample_submission.csv"])
def test_the_photos_of_a_test_in_the_same_folder_stay_out_of_train(test_file):
    tree("in/images", *(f"p{n}.jpg" for n in range(4)))
    csv("in/train.csv", "image,species", [(f"p{n}.jpg", "ab"[n % 2]) for n in range(3)])
    csv(f"in/{test_file}", "image", [("p3.jpg",)])
    report = build("x", "in")
    assert report.class_counts["train"]["a"] == 2 and labels_of(report, "test") == {"images/p3.jpg": None}


def test_a_table_in_each_split_with_one_hot_columns_gives_classes():
    for split, seeds in (("train", range(4)), ("valid", range(4, 6))):
        tree(f"in/{split}", *(f"{n}.jpg" for n in seeds))
        csv(
            f"in/{split}/_classes.csv", "filename, fresh, rotten", [(f"{n}.jpg", f" {1 - n % 2}", n % 2) for n in seeds]
        )
    report = build("x", "in")
    assert labels_of(report, "validation") == {"valid/4.jpg": "fresh", "valid/5.jpg": "rotten"}
    assert features(report) == {"image", "image/filename", "label"}
    csv("in/valid/_classes.csv", "filename, fresh, rotten", [("4.jpg", 1, 1), ("5.jpg", 0, 1)])
    assert values_of(build("x", "in"), split="validation") == [[0, 1], [1]]


def test_a_table_in_each_folder_is_about_that_folder():
    for folder in range(30):
        tree(f"in/part_{folder}", "a.jpg")
        csv(f"in/part_{folder}/labels.csv", "file,class", [("a.jpg", ("even", "odd")[folder % 2])])
    assert labels_of(build("x", "in"))["part_7/a.jpg"] == "odd"


def test_a_column_of_splits_is_used_unless_a_fraction_is_given():
    numbered(4)
    splits = ["Training", "train", "PublicTest", "unused"]
    csv("in/index.csv", "file,label,Usage", [(f"{n}.jpg", "a", split) for n, split in enumerate(splits)])
    report = build("x", "in")
    assert splits_of(report) == {"0.jpg": "train", "1.jpg": "train", "2.jpg": "test"}
    assert "Usage" not in features(report)
    assert len(splits_of(build("x", "in", test_fraction=0.3))) == 4


def test_lists_of_splits_beside_class_folders_are_used():
    tree("in/images", "pie/1.jpg", "pie/2.jpg", "soup/1.jpg", "soup/2.jpg")
    write("in/meta/train.txt", "pie/1\nsoup/2\n")
    write("in/meta/test.txt", "pie/2\nsoup/1\n")
    assert labels_of(build("x", "in"), "test") == {"images/pie/2.jpg": "pie", "images/soup/1.jpg": "soup"}


def test_a_table_for_the_photos_outside_the_class_folders_leaves_the_others_their_class():
    tree("in", "train/n01/images/a.jpg", "train/n02/images/b.jpg", "val/images/v0.jpg", "val/images/v1.jpg")
    write("in/val/val_annotations.txt", "v0.jpg\tn02\t0\t3\t44\t62\nv1.jpg\tn01\t5\t0\t40\t30\n")
    report = build("x", "in")
    assert report.class_counts == {"train": {"n01": 1, "n02": 1}, "validation": {"n01": 1, "n02": 1}}
    assert labels_of(report, "validation")["val/images/v0.jpg"] == "n02"


def test_a_table_that_contradicts_the_class_folders_stops(each_way):
    tree("in", "cat/a.jpg", "cat/b.jpg", "dog/c.jpg", "dog/d.jpg")
    csv("in/labels.csv", "file,label", zip("abcd", ["in", "out", "in", "out"], strict=True))
    assert [list(one.class_counts["train"]) for one in each_way("other labels")] == [["in", "out"], ["cat", "dog"]]


def test_two_tables_that_disagree_stop(each_way):
    numbered(2)
    csv("in/labels.csv", "file,label", [("0.jpg", "a"), ("1.jpg", "a")])
    csv("in/labels_v2.csv", "file,label", [("0.jpg", "b"), ("1.jpg", "b")])
    assert [list(one.class_counts["train"]) for one in each_way("Choose one table")] == [["a"], ["b"]]


def test_a_table_for_training_with_no_plain_label_stops(each_way):
    numbered(2)
    csv("in/train.csv", "file,colour,size", [("0.jpg", "red", "big"), ("1.jpg", "red", "big")])
    assert [one.class_counts.get("train") for one in each_way("would not be used")] == [{"red": 2}, {"big": 2}, None]


def test_a_faulty_table_of_labels_is_not_passed_over(each_way):
    numbered(2)
    csv("in/train.csv", "file,label", [("0.jpg", "a"), ("1.jpg", "b,c,d")])
    assert [one.splits for one in each_way("more cells than the header")] == [{"train": 2}]


UNRELATED = {
    "shopping.csv": "item,price\nmilk,1.2\n",
    "products.csv": "id,item,category\n0,milk,food\n1,soap,house\n2,pen,office\n",
    "credits.csv": "file,photographer\n0.jpg,someone\n1.jpg,another\n",
    "classes.csv": "id,label\n0,cat\n1,dog\n",
    "metadata.csv": "camera,lens\na,b\n",
    "broken.csv": '"a,b\n',
    "0.jpg.json": '{"title": "0.jpg", "geoData": {"latitude": 48.8584}}',
}


@pytest.mark.parametrize("name", UNRELATED)
def test_an_unrelated_file_changes_nothing(name):
    numbered(6)
    before = shard_bytes(build("x", "in").path)
    write(f"in/{name}", UNRELATED[name])
    assert shard_bytes(build("x", "in").path) == before


@pytest.mark.parametrize(
    ("cells", "names"),
    [
        (["haze farm", "clear farm water", "haze", "clear water"], ["clear", "farm", "haze", "water"]),
        (["cat|dog", "cat", "bird", "dog"], ["bird", "cat", "dog"]),
        (["cat; dog", "cat", "bird", "dog"], ["bird", "cat", "dog"]),
        (["red car", "red bus", "blue car", "blue bus"], ["blue bus", "blue car", "red bus", "red car"]),
        (["golden retriever", "retriever", "pug", "pug"], ["golden retriever", "pug", "retriever"]),
        (["Cat", "cat ", "cat", "dog"], ["cat", "dog"]),
        (["a", "A", "b", "B"], ["A", "B", "a", "b"]),
    ],
)
def test_cells_are_tags_only_where_they_are_plainly_lists(cells, names):
    numbered(4)
    csv("in/labels.csv", "file,label", [(f"{n}.jpg", cell) for n, cell in enumerate(cells)])
    build("x", "in")
    assert my_datasets.class_names("x") == names


def test_sentences_are_text():
    numbered(3)
    csv("in/labels.csv", "file,label", [(f"{n}.jpg", f"a photo of {n} cats") for n in range(3)])
    assert values_of(build("x", "in"))[2] == b"a photo of 2 cats"


def test_whole_numbers_that_would_make_far_too_many_classes_stop(each_way):
    numbered(3)
    csv("in/labels.csv", "file,label", [(f"{n}.jpg", 150 + n) for n in range(3)])
    assert [type(values_of(one)[0]) for one in each_way("far more classes")] == [float, int]


# Files beside the photos


def test_captions_in_numbered_shards_are_the_target():
    for number in range(4):
        stem = f"in/{number // 2:05}/{number // 2:05}{number:04}"
        save(stem + ".jpg", scene(number))
        write(stem + ".txt", f"a red disc on a field, number {number}")
        write(stem + ".json", '{"url": "private"}')
    report = build("x", "in")
    assert values_of(report, "txt")[3] == b"a red disc on a field, number 3"
    assert report.class_counts == {} and "json" not in features(report)


@pytest.mark.parametrize("ending", ["cls", "txt"])
def test_a_class_beside_each_photo_is_its_label(ending):
    numbered(4)
    for number in range(4):
        write(f"in/{number}.{ending}", ("cat\n", "dog\n")[number % 2])
    assert labels_of(build("x", "in")) == {"0.jpg": "cat", "1.jpg": "dog", "2.jpg": "cat", "3.jpg": "dog"}


# Partners


@pytest.mark.parametrize(
    ("photos", "masks"),
    [
        ("in/images/{}.jpg", "in/masks/{}.png"),
        ("in/{}.jpg", "in/{}_mask.png"),
        ("in/train/img/{}.jpg", "in/train/labels/{}.png"),
        ("in/images/training/{}.jpg", "in/annotations/training/{}.png"),
        ("in/train/{}.jpg", "in/train_masks/{}_mask.png"),
        ("in/leftImg8bit/train/ulm/{}_leftImg8bit.png", "in/gtFine/train/ulm/{}_gtFine_labelIds.png"),
        ("in/benign/scan ({}).png", "in/benign/scan ({})_mask.png"),
    ],
)
def test_masks_of_0_and_255_become_the_ids_0_and_1(photos, masks):
    pictures(photos, scene)
    pictures(masks, binary)
    report = build("x", "in")
    assert report.kind == "paired" and are_equal(stored(report), lambda seed: binary(seed) // 255)


@pytest.mark.parametrize("arguments", [{}, {"kind": "paired"}])
def test_two_sources_of_photos_and_masks_are_pairs(arguments):
    pictures("photos/{}.jpg", scene)
    pictures("masks/{}.png", lambda seed: COLOURS[ids(seed)])
    write("class_dict.csv", "name,r,g,b\nsky,0,0,0\nground,0,128,0\ndisc,192,0,0\n")
    assert are_equal(stored(build("x", a="photos", b="masks", **arguments)), ids)


def test_one_mask_with_a_third_level_keeps_every_level_as_it_is():
    pictures("in/images/{:03}.jpg", scene, 80)
    pictures("in/masks/{:03}.png", binary, 80)
    save("in/masks/041.png", ids(41))
    masks = stored(build("x", "in"))
    assert np.array_equal(masks[41], ids(41)) and np.array_equal(masks[0], binary(0))


def test_masks_saved_as_jpeg_get_exact_ids():
    pictures("in/images/{}.jpg", scene)
    pictures("in/masks/{}.jpg", lambda seed: np.dstack([binary(seed)] * 3))
    assert are_equal(stored(build("x", "in")), lambda seed: binary(seed) // 255)


@pytest.mark.parametrize(
    ("name", "key", "draw"),
    [
        ("class_dict.csv", "name,r,g,b\nsky,0,0,0\nground,0,128,0\ndisc,192,0,0\n", lambda seed: COLOURS[ids(seed)]),
        ("labelmap.txt", "# label:color_rgb:parts:actions\nsky:0,0,0::\nground:0,128,0::\ndisc:192,0,0::\n", None),
        ("_classes.csv", "Pixel Value, Class\n0, sky\n1, ground\n2, disc\n", ids),
        ("class_dict.csv", "name,r,g,b\nsky,0,0,0\nground,0,128,0\ndisc,192,0,0\n", ids),
    ],
)
def test_masks_are_read_by_the_key_that_lies_with_them(name, key, draw):
    pictures("in/JPEGImages/{}.jpg", scene)
    pictures("in/SegmentationClass/{}.png", draw or (lambda seed: COLOURS[ids(seed)]))
    pictures("in/SegmentationObject/{}.png", lambda seed: COLOURS[ids(seed) // 2])
    write(f"in/{name}", key)
    assert are_equal(stored(build("x", "in")), ids)
    assert my_datasets.class_names("x", "image_b") == ["sky", "ground", "disc"]


def test_painted_masks_with_no_key_stop_with_classes_that_work(each_way):
    pictures("in/images/{:03}.jpg", scene, 50)
    pictures("in/labels/{:03}.png", lambda seed: COLOURS[ids(seed)] + np.uint8(seed == 37) * 9, 50)
    ways = each_way("colour-coded")
    by_classes = next(ways)
    assert by_classes.skipped == 0 and len(np.unique(stored(by_classes))) == 6
    assert np.array_equal(stored(next(ways))[0], COLOURS[ids(0)])


def test_two_kinds_of_class_masks_stop(each_way):
    pictures("in/images/{}.jpg", scene)
    pictures("in/masks_fine/{}.png", ids)
    pictures("in/masks_coarse/{}.png", lambda seed: ids(seed) // 2)
    ways = each_way("several partners")
    assert [stored(next(ways))[0].max() for _ in range(2)] == [1, 2]


def test_masks_of_the_defects_alone_stop(each_way):
    pictures("in/train/good/{}.png", scene, 6)
    pictures("in/test/crack/{}.png", lambda seed: scene(seed + 9), 2)
    pictures("in/ground_truth/crack/{}_mask.png", binary, 2)
    assert [one.kind for one in each_way("Choose what to build")] == ["paired", "photos", "photos"]


def test_depth_is_stored_exactly():
    pictures("in/rgb/{}.jpg", scene)
    pictures("in/depth/{}.png", depth)
    assert are_equal(stored(build("x", "in")), depth)
    shutil.move("in/depth", "other")
    assert are_equal(stored(build("x", a="in/rgb", b="other", kind="paired")), depth)


def test_low_and_high_resolution_are_pairs():
    pictures("in/HR/{}.png", lambda seed: scene(seed, 128, 96))
    pictures("in/LR/{}.png", lambda seed: scene(seed, 128, 96)[::4, ::4])
    assert [stored(build("x", "in"), key)[0].shape[0] for key in ("image_a", "image_b")] == [24, 96]


@pytest.mark.parametrize("folder", ["in", "in/train"])
def test_two_times_and_a_change_mask_are_one_example(folder):
    pictures(folder + "/A/{}.png", scene)
    pictures(folder + "/B/{}.png", lambda seed: scene(seed + 9))
    pictures(folder + "/label/{}.png", binary)
    report = build("x", "in")
    assert report.kind == "paired" and are_equal(stored(report, "label"), lambda seed: binary(seed) // 255)


def test_where_the_kind_is_photos_each_has_its_mask():
    pictures("in/images/{}.jpg", scene)
    pictures("in/masks/{}.png", ids)
    assert are_equal(stored(build("cat_photos", "in"), "masks"), ids)


def test_a_painted_side_with_no_telling_name_is_kept_exactly():
    pictures("in/A/{}.jpg", scene)
    pictures("in/B/{}.png", lambda seed: COLOURS[ids(seed)])
    assert are_equal(stored(build("x", "in")), lambda seed: COLOURS[ids(seed)])


def test_an_error_names_the_first_cause():
    pictures("in/images/{}.jpg", scene, 1)
    save("in/masks/0.png", encode(ids(0), "PNG")[:60])
    with pytest.raises(my_datasets.DataError, match=r"images/0.jpg: its partner masks/0.png: damaged"):
        build("x", "in", kind="paired", b_type="mask")


LOOK_ALIKES = {
    "classes of faces": {"in/mask/{}.jpg": scene, "in/no_mask/{}.png": lambda seed: scene(seed + 9)},
    "grey classes": {"in/mask/{}.png": lambda seed: scene(seed)[..., 0], "in/face/{}.png": lambda n: scene(n + 9)},
    "domains": {"in/trainA/{}.jpg": scene, "in/trainB/{}.png": drawing},
    "drawings": {"in/photo/{}.jpg": scene, "in/sketch/{}.png": drawing},
    "drawn classes": {"in/mask/{}.png": drawing, "in/hat/{}.png": lambda seed: drawing(seed + 9)},
    "drawn JPEGs": {"in/mask/{}.jpg": drawing, "in/no_mask/{}.jpg": lambda seed: drawing(seed + 9)},
    "silhouettes": {"in/cat/{}.png": binary, "in/dog/{}.jpg": scene},
    "levels": {"in/low/{}.jpg": scene, "in/high/{}.jpg": lambda seed: scene(seed + 9)},
    "labels on bottles": {"in/label/{}.jpg": scene, "in/cork/{}.jpg": lambda seed: scene(seed + 9)},
    "people": {"in/00000/00000_0000{}.jpg": scene, "in/00001/00000_0000{}.jpg": lambda seed: scene(seed + 9)},
}


@pytest.mark.parametrize("folders", LOOK_ALIKES.values(), ids=LOOK_ALIKES)
def test_ordinary_folders_stay_ordinary(folders):
    for pattern, draw in folders.items():
        pictures(pattern, draw)
    assert shard_bytes(build("x", "in").path) == shard_bytes(build("x", "in", detect=False).path)


# Folders and files


def test_class_folders_of_whole_numbers_go_in_numeric_order():
    tree("in", "10/a.jpg", "2/b.jpg", "1/c.jpg")
    assert class_names(build("x", "in")) == ["1", "2", "10"]
    assert class_names(build("y", "in", detect=False)) == ["1", "10", "2"]


def test_folders_that_are_spelt_in_two_ways_are_one_class_unless_they_lie_side_by_side():
    tree("in", "train/Cat/1.jpg", "test/cat/2.jpg", "train/Pole/3.jpg", "train/pole/4.jpg")
    assert class_names(build("x", "in")) == ["Cat", "Pole", "pole"]


def test_four_domains_are_four_classes():
    tree("in", *(f"{split}{letter}/1.jpg" for split in ("train", "test") for letter in "ABCD"))
    assert build("x", "in").class_counts == {split: dict.fromkeys("ABCD", 1) for split in ("train", "test")}


def test_a_lone_test_folder_among_classes_stops(each_way):
    tree("in", "cat/1.jpg", "dog/2.jpg", "test/3.jpg")
    assert [one.splits for one in each_way("a split or a class")] == [{"train": 2, "test": 1}, {"train": 3}]


def save_pages(path, pages):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    first, *others = map(Image.fromarray, pages)
    first.save(path, save_all=True, append_images=others)


def test_each_page_of_a_tiff_is_an_example_but_for_the_levels_of_a_pyramid():
    save_pages("in/cat/stack.tif", [scene(0), scene(1), scene(2)[:24, :32]])
    save_pages("in/dog/pyramid.tif", [scene(3, 128, 96), scene(3, 128, 96)[::2, ::2], scene(3, 128, 96)[::4, ::4]])
    assert build("x", "in", strict=True).class_counts == {"train": {"cat": 3, "dog": 1}}


def test_the_pages_of_partners_go_together():
    save_pages("in/images/a.tif", map(scene, range(3)))
    save_pages("in/masks/a.tif", map(ids, range(3)))
    assert are_equal(stored(build("x", "in")), ids)


@pytest.mark.parametrize("source", ["in/pets-2024.tar", "in"])
def test_an_ordinary_tar_is_no_shard(source):
    names = ("cat/1.jpg", "cat/1.edited.jpg", "dog/2.jpg", "dog/2.edited.jpg")
    write_tar("in/pets-2024.tar", {name: encode(scene(seed)) for seed, name in enumerate(names)})
    assert build("x", source).class_counts == {"train": {"cat": 2, "dog": 2}}


def test_json_beside_photos_in_an_ordinary_tar_is_not_stored():
    write_tar("backup.tar", {"a.jpg": encode(scene(0)), "a.json": b'{"latitude": 48.8}'})
    assert features(build("x", "backup.tar")) == {"image", "image/filename", "label"}
