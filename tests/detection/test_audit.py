"""A build goes on only if its reading explains the folder, and every command of a stop works."""

import itertools
import json
import re
import shlex

import numpy as np
import openpyxl
import pytest
from discs import disc_mask, disc_photo
from helpers import build, class_names, difference, numbered, read_back, save, scene, splits_of, tree, ways_in, write
from PIL import Image

from my_datasets import DataError
from my_datasets.conventions.labels import are_tags

PETS = [f"{('cat', 'dog')[n % 2]}/photo{n}.jpg" for n in range(12)]


def classes(report):
    return sorted(report["class_counts"].get("train", {}))


def lines(path, rows):
    write(path, "".join(f"{row}\n" for row in rows))


def test_a_trainers_charts_do_not_displace_the_photos():
    tree("in", *PETS, "runs/classify/train/batch0.jpg", "runs/classify/train/batch1.jpg")
    assert build("x", "in").class_counts == {"train": {"cat": 6, "dog": 6}}


def test_many_pictures_that_would_be_left_out_stop_the_build(stop):
    tree("in", *PETS, *(f"runs/train/{n}.jpg" for n in range(8)))
    without, *_, as_they_are = stop("Only 8 of the 20")
    assert classes(without) == ["cat", "dog"] and as_they_are["splits"] == {"train": 20}


def test_masks_whose_names_do_not_match_are_not_stored_as_photos(stop):
    for n in range(6):
        save(f"in/one/{'abcdef'[n]}x.jpg", disc_photo(n))
        save(f"in/two/{n}.png", disc_mask(n))
    assert stop("look like masks")[0]["splits"] == {"train": 6}


def test_masks_for_a_few_photos_yield_to_objects_for_all():
    numbered(12, "in/images/{}.jpg")
    for n in range(12):
        write(f"in/labels/{n}.txt", "0 0.5 0.5 0.2 0.2")
    for n in range(2):
        save(f"in/masks/{n}.png", disc_mask(n))
    assert build("x", "in").class_counts == {"train": {"0": 12}}


UNREAD = {
    "groundTruth": lambda: [save(f"in/groundTruth/photo{n}.mat", bytes(9)) for n in range(12)],
    ".pts": lambda: [write(f"in/{name[:-4]}.pts", "version: 1\n1 2") for name in PETS],
    "GT_": lambda: [save(f"in/gt/GT_{n}.h5", bytes(9)) for n in range(12)],
    "flags.txt": lambda: lines("in/flags.txt", (f"{n + 1} {int(n < 8)}" for n in range(12))),
    "boxes.dat": lambda: lines("in/boxes.dat", (f"{name} {n} 2 3 4" for n, name in enumerate(PETS))),
    "all.json": lambda: write("in/all.json", str({name: n for n, name in enumerate(PETS)}).replace("'", '"')),
    "ids.txt": lambda: lines("in/ids.txt", (f"photo{n}:{n % 3}" for n in range(9))),
    "y.npy": lambda: np.save("in/y.npy", np.arange(12)),
}


@pytest.mark.parametrize("name", UNREAD)
def test_labels_in_any_format_stop_the_build_by_name(name, stop):
    tree("in", *PETS)
    UNREAD[name]()
    assert classes(stop(name)[-1]) == ["cat", "dog"]


def test_numbers_are_not_stored_as_a_caption(stop):
    numbered(4)
    for n in range(4):
        write(f"in/{n}.txt", f"rhinoceros-in-the-savannah 1 2 3 {n} 5 6")
    assert len(stop("mere text")) == 2


@pytest.mark.parametrize("files", [("trainlist01.txt", "testlist01.txt"), (None, "test.txt")])
def test_lists_of_splits_are_used_under_any_such_name(files):
    tree("in", *PETS)
    for name, own in zip(files, (PETS[:8], PETS[8:]), strict=True):
        if name:
            lines(f"in/{name}", own)
    assert build("x", "in").splits == {"train": 8, "test": 4}


def test_several_sets_of_lists_stop_with_a_command_for_each(stop):
    tree("in", *PETS)
    for fold, cut in (("1", 8), ("2", 6)):
        lines(f"in/trainlist{fold}.txt", PETS[:cut])
        lines(f"in/testlist{fold}.txt", PETS[cut:])
    assert sorted(one["splits"]["train"] for one in stop("would not be used")) == [6, 8, 12]


@pytest.mark.parametrize(
    ("header", "cells"), [("file,use", ("train", "test")), ("file,is_test", "01"), ("file,set", ("train", "test"))]
)
def test_a_table_of_splits_alone_is_used(header, cells):
    tree("in", *PETS)
    lines("in/info.csv", [header, *(f"{name},{cells[n >= 6]}" for n, name in enumerate(PETS))])
    assert build("x", "in").class_counts == {split: {"cat": 3, "dog": 3} for split in ("train", "test")}


def test_a_column_of_splits_that_contradicts_the_folders_stops(stop):
    tree("in", *(f"{('train', 'test')[n >= 8]}/p{n}.jpg" for n in range(12)))
    lines(
        "in/labels.csv",
        ["file,label,split", *(f"p{n}.jpg,{'ab'[n % 2]},{('train', 'test')[n >= 4]}" for n in range(12))],
    )
    assert [one["splits"]["train"] for one in stop("other splits")] == [4, 8, 8]


def test_a_models_results_do_not_overrule_the_folders(stop):
    tree("in", *PETS)
    lines("in/results.csv", ["file,label", *(f"{name},{'cat' if n < 4 else name[:3]}" for n, name in enumerate(PETS))])
    assert [one["class_counts"]["train"]["cat"] for one in stop("results.csv")] == [8, 6]


@pytest.mark.parametrize(("name", "step"), [("{}.jpg", 2), ("copy of {}x.jpg", 1)])
def test_classes_that_hold_the_same_pictures_stop(name, step, stop):
    for n in range(6):
        save(f"in/first/{n}.jpg", scene(n))
        save("in/second/" + name.format(n if step == 2 else "abcdef"[n]), scene(n)[::step, ::step])
    assert stop("the same pictures")[0]["splits"] == {"train": 6}


def test_classes_that_each_hold_the_same_subfolders_stop(stop):
    tree("in", *(f"p{n // 4}/{('sit', 'stand')[n % 2]}/{n}.jpg" for n in range(12)))
    assert list(map(classes, stop("same subfolders"))) == [["sit", "stand"], ["p0", "p1", "p2"]]


def test_a_class_for_each_example_stops(stop):
    tree("in", *(f"case{n}/{n}.jpg" for n in range(8)))
    assert [len(classes(one)) for one in stop("8 classes for 8 photos")] == [0, 8]


def test_the_classes_within_dated_folders_are_taken():
    tree("in", *(f"2024020{day}/{kind}/{day}{n}.jpg" for day in range(3) for kind in ("NG", "OK") for n in range(2)))
    assert class_names(build("x", "in")) == ["NG", "OK"]


def test_a_few_figures_do_not_make_the_folder_of_a_set_its_class():
    tree("in", *(f"data/{split}/{name}" for split in ("train", "test") for name in PETS), "report/loss.png")
    assert class_names(build("x", "in")) == ["cat", "dog"]


def test_a_table_that_names_the_photos_in_part_stops(stop):
    tree("in", *(f"SKU-10{n}_{view}.jpg" for n in range(6) for view in "ab"))
    lines("in/prices.csv", ["sku;price", *(f"SKU-10{n};{n}" for n in range(9))])
    assert stop("prices.csv")


ORDINARY = {
    "sidecars": lambda: [write(f"in/{name[:-4]}.{end}", "<x/>") for name in PETS for end in ("xmp", "AAE", "jpg.pp3")],
    "takeout": lambda: [write(f"in/{name}.json", f'{{"title": "{name}", "geoData": {{}}}}') for name in PETS],
    "hashes": lambda: lines("in/manifest.txt", (f"{n:064x}  {name}" for n, name in enumerate(PETS))),
    "a listing": lambda: lines("in/files.txt", PETS),
    "a table that agrees": lambda: lines("in/index.csv", ["path,kind", *(f"{name},{name[0]}" for name in PETS)]),
    "prose": lambda: [lines(f"in/{name}", PETS) for name in ("README.md", "LICENSE", "index.html")],
    "subfolders": lambda: tree("in", "cat/home/a.jpg", "cat/park/b.jpg", "dog/old/c.jpg", "dog/new/d.jpg"),
    "years": lambda: tree("in", *(f"{kind}/{year}/{kind}.jpg" for kind in ("cat", "dog") for year in (2020, 2021))),
    "a class of one": lambda: tree("in", "fox/a.jpg"),
}


@pytest.mark.parametrize("add", ORDINARY.values(), ids=ORDINARY)
def test_ordinary_folders_build_at_once(add):
    tree("in", *PETS)
    add()
    report = build("x", "in")
    assert {"cat", "dog"} <= set(class_names(report)) and report.found == []


def test_what_the_user_has_stated_is_not_questioned():
    tree("in", *(f"case{n}/{n}.jpg" for n in range(8)))
    for name, arguments in {"a": {"source": "in/{label}/*.jpg"}, "b": {"source": "in", "detect": False}}.items():
        assert len(class_names(build(name, **arguments))) == 8


def test_a_source_that_has_only_gained_photos_does_not_begin_to_stop():
    tree("in", "cat/home/1.jpg", "dog/park/2.jpg")
    build("x", "in")
    save("in/cat/park/3.jpg", scene(3))
    save("in/dog/home/4.jpg", scene(4))
    assert len(splits_of(build("x", "in"))) == 4
    with pytest.raises(DataError, match="same subfolders"):
        build("y", "in")


def test_a_split_word_in_full_width_letters_is_that_word():
    tree("in", "\uff54\uff52\uff41\uff49\uff4e/cat/1.jpg", "\uff34\uff45\uff53\uff54/cat/2.jpg")
    assert build("x", "in").splits == {"train": 1, "test": 1}


def test_a_public_sets_name_is_said_to_be_one():
    with pytest.raises(DataError, match="name of a public CycleGAN set"):
        build("facades", tree("in", *PETS))
    assert build("facades", tree("copy", "trainA/1.jpg", "trainB/2.jpg")).kind == "unpaired"


def test_the_advice_for_painted_masks_lists_colours_alone(cli):
    colours = np.uint8([[0, 0, 0], [200, 0, 0]])
    for n in range(4):
        save(f"in/images/{n}.jpg", disc_photo(n))
        painted = Image.fromarray(colours[disc_mask(n)])
        save(f"in/masks/{n}.png", painted.quantize(2) if n % 2 else painted)
    assert "class0=#000000,class1=#c80000" in ways_in(cli("build", "x", "--from", "in", code=1).err)[0]


def test_the_summary_says_each_kind_of_thing_once():
    for seed, split in enumerate(("train", "validation", "test")):
        save(f"in/{split}/{split}1.jpg", scene(seed))
        lines(
            f"in/{split}-boxes.csv", ["ImageID,Source,LabelName,XMin,XMax,YMin,YMax", f"{split}1,x,cat,0.1,0.5,0.1,0.5"]
        )
    assert len(build("x", "in").notes) <= 4


def test_a_key_of_masks_is_not_called_unread():
    for n in range(2):
        save(f"in/images/{n}.jpg", disc_photo(n))
        save(f"in/masks/{n}.png", disc_mask(n))
    lines("in/class_dict.csv", ["name,value", "sky,0", "disc,1"])
    assert "not read" not in repr(build("x", "in"))


@pytest.mark.parametrize(
    ("folders", "said", "classes"),
    [
        (["cat", "dog", "New folder (2)"], "is not named as one", {"cat": 6, "dog": 6}),
        (["2019/Rome", "2019/Easter", "2020/Garden"], "are dates", None),
        (["cat", "dog", "#recycle"], "is not named as one", {"cat": 6, "dog": 6}),
        (["Photos from 2021", "Photos from 2022", "Rome"], "are dates", None),
        (["2023/03", "2023/04", "2023/05"], "are dates", None),
        (["part1", "part2", "part3"], "only hold batches", None),
        (["Train", "Test/Set5", "Test/Set14"], "Only held-out photos", None),
    ],
)
def test_folders_that_do_not_say_what_photos_show_are_no_classes(folders, said, classes, cli):
    for seed in range(18):
        save(f"in/{folders[seed % 3]}/{seed}.jpg", scene(seed))
    error = cli("build", "x", "--from", "in", code=1).err
    command = shlex.split(re.findall(r"my-datasets (build .*)", error)[0])
    assert said in error and cli(*command, "--json").json["class_counts"].get("train") == classes


def test_the_way_on_names_the_table_of_each_split(cli):
    for split, numbers in (("train", range(8)), ("test", range(8, 12))):
        for number in numbers:
            save(f"in/{split}/{number}.jpg", scene(number))
        lines(f"in/{split}.txt", [f"{split}/{number}.jpg, {number % 4}, {number % 2}" for number in numbers])
    command = shlex.split(re.findall(r"my-datasets (build .*)", cli("build", "x", "--from", "in", code=1).err)[0])
    assert sum(cli(*command, "--json").json["class_counts"]["test"].values()) == 4 and command.count("--labels") == 2


@pytest.mark.parametrize("copy", ["{kind}/small/{n}.jpg", "{kind}/{n}-80x60.jpg", "small/{kind}/{n}_s.jpg"])
def test_thumbnails_anywhere_are_no_examples(copy, stop):
    for n in range(12):
        kind = ("cat", "dog")[n % 2]
        save(f"in/{kind}/{n}.jpg", scene(n))
        save("in/" + copy.format(kind=kind, n=n), scene(n)[::2, ::2])
    assert stop("the same pictures")[0]["class_counts"] == {"train": {"cat": 6, "dog": 6}}


@pytest.mark.parametrize("edit", ["IMG_{:04}-edited.jpg", "IMG_E{:04}.jpg"])
def test_edits_beside_their_originals_are_examples(edit):
    for n in range(8):
        save(f"in/IMG_{n:04}.jpg", scene(n))
        save("in/" + edit.format(n), scene(n) // 2)
    assert build("x", "in").splits == {"train": 16}


def test_a_backup_of_several_classes_is_no_class(stop):
    for n, name in enumerate(PETS):
        save(f"in/{name}", scene(n))
        if n < 6:
            save(f"in/old/{'abcdef'[n]}.jpg", scene(n))
    assert classes(stop("the same pictures")[0]) == ["cat", "dog"]


def test_pictures_in_folders_that_the_labels_never_name_are_no_examples(stop):
    tree("in", *(f"photos/p{n}.jpg" for n in range(12)), "branding/logo.png")
    lines("in/labels.csv", ["file,label", *(f"p{n}.jpg,{'ab'[n % 2]}" for n in range(12))])
    assert build("few", "in").class_counts == {"train": {"a": 6, "b": 6}}
    tree("in", *(f"samples/s{n}.jpg" for n in range(8)))
    assert stop("No picture in branding, samples")[0]["splits"] == {"train": 12}


def test_the_set_beside_a_detectors_predictions_is_offered_alone(stop):
    for n in range(12):
        split = "train" if n < 8 else "val"
        save(f"in/set/images/{split}/s{n}.jpg", scene(n))
        write(f"in/set/labels/{split}/s{n}.txt", "0 0.5 0.5 0.2 0.2")
    tree("in", *(f"runs/train/batch{n}.jpg" for n in range(6)), *(f"runs/predict/s{n}.jpg" for n in range(8, 12)))
    assert {"train": 8, "validation": 4} in [one["splits"] for one in stop("Choose")]


def test_a_candidate_does_not_win_because_its_rival_has_a_fault(stop):
    for n in range(6):
        for folder in ("images", "more/blurred"):
            save(f"in/{folder}/d{n}.jpg", disc_photo(n))
        save(f"in/more/masks/d{n}.png", disc_mask(n))
        box = "<bndbox><xmin>1</xmin><ymin>1</ymin><xmax>9</xmax><ymax>9</ymax></bndbox>"
        write(f"in/notes/d{n}.xml", f"<annotation><object><name>disc</name>{box}</object></annotation>")
    assert ["disc"] in map(classes, stop("both objects"))


@pytest.mark.parametrize("path", ["P{case:02}/{view}.jpg", "P{case:02}_{view}.jpg"])
def test_a_row_may_name_the_folder_of_its_photos_or_how_their_names_begin(path, stop):
    tree("in", *(path.format(case=case, view=view) for case in range(8) for view in (1, 2)))
    lines("in/clinic.csv", ["finding,patient", *(f"{('benign', 'malignant')[n % 2]},P{n:02}" for n in range(8))])
    assert stop("clinic.csv")[0]["class_counts"] == {"train": {"benign": 8, "malignant": 8}}


def test_a_row_may_name_its_photo_by_a_folder_and_a_file():
    rows = [(site, f"IMG{n}.jpg", ("fox", "deer")[n < len(site) - 3]) for site in ("east", "north") for n in range(3)]
    tree("in", *(f"{site}/{name}" for site, name, _ in rows))
    lines("sheet.csv", ["site,file,animal", *map(",".join, rows)])
    assert build("x", "in", labels="sheet.csv").class_counts == {"train": {"deer": 3, "fox": 3}}


def test_a_number_names_the_photo_that_has_zeros_in_front_of_it():
    tree("in", *(f"{n:02}.jpg" for n in range(16)))
    lines("in/labels.csv", ["id,label", *(f"{n},{'ab'[n < 10]}" for n in range(16))])
    assert build("x", "in").class_counts == {"train": {"a": 6, "b": 10}}


def test_tables_of_one_name_count_together(stop):
    laps = ("one", "two", "three")
    tree("in", *(f"{lap}/{lap}{n}.jpg" for lap in laps for n in range(4)))
    for lap in laps:
        lines(f"in/{lap}/log.csv", ["picture,x,y", *(f"{lap}{n}.jpg,0.{n},1.{n}" for n in range(4))])
    assert stop("log.csv")[0]["command"].count("--labels") == 3


def test_labels_on_lines_of_their_own_are_seen(stop):
    tree("in", *PETS)
    write("in/export.json", json.dumps([{"image": name, "breed": n} for n, name in enumerate(PETS)], indent=1))
    assert stop("export.json")


def test_a_workbook_is_seen_as_a_text_would_be(stop):
    tree("in", *PETS)
    book = openpyxl.Workbook()
    for row in [("photo", "by", "count"), *((name, f"no {n % 3}", n / 2) for n, name in enumerate(PETS))]:
        book.active.append(row)
    book.save("in/counts.xlsx")
    assert ["no 0", "no 1", "no 2"] in map(classes, stop("counts.xlsx"))


def test_the_lists_of_several_folds_are_not_mixed(stop):
    tree("in", *PETS)
    for fold, names in enumerate([PETS, PETS[::-1]]):
        lines(f"in/folds/{fold}/train.txt", names[: 9 + fold])
        lines(f"in/folds/{fold}/test.txt", names[9 + fold :])
    assert sorted(one["splits"]["train"] for one in stop("would not be used")) == [9, 10, 12]


@pytest.mark.parametrize(("train", "test"), [("train", "test1"), ("train", "tests"), ("signs", "signs-test")])
def test_two_folders_are_splits_however_the_second_is_spelt(train, test):
    tree("in", *(f"{(train, test)[n >= 8]}/{name}" for n, name in enumerate(PETS)))
    assert build("x", "in").class_counts == {"train": {"cat": 4, "dog": 4}, "test": {"cat": 2, "dog": 2}}


def test_a_different_label_for_each_photo_is_text():
    tree("in", *(f"p{n}.jpg" for n in range(8)))
    lines("in/labels.csv", ["file,label", *(f"p{n}.jpg,AB{n}C" for n in range(8))])
    assert build("x", "in").class_counts == {}


def test_a_second_set_of_pairs_is_not_dropped_as_spare():
    for n in range(12):
        folder = f"in/lab {n // 8}"
        save(f"{folder}/{n % 8}.bmp", disc_photo(n))
        save(f"{folder}/{n % 8}.png", disc_mask(n))
    assert build("x", "in").splits == {"train": 12}


def test_a_column_of_masks_does_not_name_the_photos():
    for n in range(8):
        save(f"in/xrays/k{n}.jpg", disc_photo(n))
        save(f"in/masks/k{n}.png", disc_mask(n))
    for split, numbers in (("train", range(6)), ("val", range(6, 8))):
        lines(f"in/{split}.csv", ["xrays,masks", *(f"xrays/k{n}.jpg,masks/k{n}.png" for n in numbers)])
    report = build("x", "in")
    assert (report.kind, report.splits) == ("paired", {"train": 6, "validation": 2})


def test_a_few_marks_in_transcriptions_make_no_tags():
    words = [f"word{n}" if n % 40 else f"word{n}; word{n + 1}" for n in range(120)]
    assert not are_tags(words) and are_tags([f"word{n}; word{n + 1}" for n in range(120)])


def test_two_marked_versions_of_each_photo_may_be_pairs_in_either_order(stop):
    for n in range(6):
        save(f"in/s{n}_real.jpg", scene(n))
        save(f"in/s{n}_mean.jpg", scene(n) // 2)
    assert [one["kind"] for one in stop("the same pictures")] == ["photos", "paired", "paired", "photos"]


def test_a_caption_in_json_beside_each_photo_is_a_label(stop):
    numbered(4)
    for n in range(4):
        write(f"in/{n}.json", json.dumps({"caption": f"a photo of {n} cats"}))
    assert stop("*.json")


def test_a_stop_says_why_a_candidate_has_no_command(cli):
    numbered(4, "in/images/{}.jpg")
    box = "<bndbox><xmin>1</xmin><ymin>1</ymin><xmax>9</xmax><ymax>9</ymax></bndbox>"
    for n in range(4):
        write(f"in/labels/{n}.txt", "0 0.5 0.5 0.2 0.2")
        write(f"in/voc/{n}.xml", f"<annotation><object><name>disc</name>{box}</object>" + "</annotation>" * (n > 0))
    assert re.search("There is no command for .*Pascal VOC: .*0.xml", cli("build", "x", "--from", "in", code=1).err)


def test_a_table_that_labels_only_half_of_the_photos_stops(stop):
    tree("in", *(f"p{n}.jpg" for n in range(16)))
    lines("in/labels.csv", ["file,label", *(f"p{n}.jpg,{'ab'[n % 2]}" for n in range(8))])
    assert [one["splits"]["train"] for one in stop("would have no label")] == [8, 16, 16]


def test_a_file_with_a_line_for_each_photo_of_its_split_stops(stop):
    tree("in", *(f"train/{n}.jpg" for n in range(9)), *(f"test/{n}.jpg" for n in range(4)))
    lines("in/train.txt", (f"{n}~{n % 2} ok" for n in range(100, 109)))
    assert stop("train.txt has a line for each")


def test_an_input_and_its_target_are_no_classes(stop):
    tree("in", *(f"input/{n}.jpg" for n in range(4)), *(f"GT/{n}.jpg" for n in range(4, 9)))
    assert stop("an input and its target")[0]["splits"] == {"trainA": 4, "trainB": 5}


def test_a_table_about_photos_that_come_in_two_sizes_is_offered_for_one(stop):
    for n in range(8):
        save(f"in/large/p{n}.jpg", scene(n))
        save(f"in/small/p{n}.jpg", scene(n)[::2, ::2])
    lines("in/stock.csv", ["picture,shelf,price", *(f"p{n}.jpg,{('top', 'low')[n % 2]},{n}.5" for n in range(8))])
    assert stop("the same pictures")[0]["class_counts"] == {"train": {"low": 4, "top": 4}}


def test_a_table_with_rows_for_a_few_photos_that_are_gone_stops(stop):
    tree("in", *(f"{n}.jpg" for n in range(60)))
    lines("in/b1.csv", ["id,genus", *(f"{n},{n % 2}" for n in range(61))])
    assert stop("b1.csv")[0]["class_counts"] == {"train": {"0": 30, "1": 30}}


def test_a_column_of_counts_is_offered_as_an_amount(stop):
    tree("in", *(f"p{n}.jpg" for n in range(14)))
    lines("in/tally.csv", ["dish,colonies", *(f"p{n}.jpg,{n + 2}" for n in range(14))])
    assert [bool(one["class_counts"]) for one in stop("tally.csv")] == [False, True, False]


def test_a_small_class_with_no_captions_is_not_dropped_unasked(stop):
    tree("in", *PETS, "fox/a.jpg")
    for name in PETS:
        write(f"in/{name[:-4]}.txt", f"a photo of one fine {name[:3]} with the number {name[9:-4]}")
    assert [classes(one) for one in stop("No picture in fox")][:2] == [["cat", "dog"], ["cat", "dog", "fox"]]


def test_masks_of_objects_beside_those_of_classes_do_not_spoil_the_pairs():
    for n in range(6):
        save(f"in/JPEGImages/b{n}.jpg", disc_photo(n))
        save(f"in/SegmentationClass/b{n}.png", disc_mask(n))
        save(f"in/SegmentationObject/b{n}.png", disc_mask(n) * 2)
    assert build("x", "in").splits == {"train": 6}


@pytest.mark.parametrize("other", ["valley", "device"])
def test_a_class_that_only_begins_like_a_split_stays_a_class(other):
    tree("in", *(f"{('train', other)[n % 2]}/p{n}.jpg" for n in range(8)))
    assert build("x", "in").class_counts == {"train": {"train": 4, other: 4}}


def test_several_inputs_may_share_one_target():
    for n in range(6):
        save(f"in/clear/{n}.png", scene(n))
        for level in (1, 2, 3):
            save(f"in/hazy/{n}_{level}_0.{n + level}.png", scene(n) // 2 + 30 * level)
    report = build("x", "in")
    assert report.splits == {"train": 18}
    for name, example in read_back(report, decoded=True).items():
        assert difference(example["image_b"], scene(int(name.split("/")[1][0]))) < 6
    grouped = build("y", a="in/hazy/{id}_*.png", b="in/clear/{id}.png", group_by="id", test_fraction=0.4)
    scenes = [{name.rpartition("/")[2][0] for name in read_back(grouped, split)} for split in ("train", "test")]
    assert all(scenes) and scenes[0].isdisjoint(scenes[1])


def test_an_input_and_a_target_among_other_folders_are_offered_as_pairs(stop):
    tree("in", *(f"{folder}/{n}.jpg" for folder in ("input", "target", "old") for n in range(5)))
    assert [one["splits"]["train"] for one in stop("an input and its target")] == [5, 15]


def test_classes_of_weather_are_no_input_and_target():
    tree("in", *(f"{folder}/{n}.jpg" for folder in ("rainy", "clear") for n in range(5)))
    assert build("x", "in").class_counts == {"train": {"clear": 5, "rainy": 5}}


def with_mask_drawn(n):
    return np.where(np.atleast_3d(disc_mask(n)) > 0, disc_photo(n) // 2 + 100, disc_photo(n))


def test_a_second_photo_beside_a_mask_may_be_its_preview(stop):
    for n in range(6):
        save(f"in/view{n}.jpg", disc_photo(n) // 2 + scene(n, *disc_photo(n).shape[1::-1]) // 2)
        save(f"in/view{n}_outlines.jpg", with_mask_drawn(n) // 2 + scene(n, *disc_photo(n).shape[1::-1]) // 2)
        save(f"in/view{n}_masks.png", disc_mask(n))
    assert [one["splits"]["train"] for one in stop("several partners")] == [6, 6, 6, 18]


def test_a_preview_that_is_named_as_the_masks_yields_to_them():
    for n in range(6):
        save(f"in/JPEGImages/b{n}.jpg", disc_photo(n))
        save(f"in/SegmentationClass/b{n}.png", disc_mask(n))
        save(f"in/SegmentationClassVisualization/b{n}.jpg", scene(n, *disc_photo(n).shape[1::-1]))
    assert any(part.endswith("SegmentationClass/*.png") for part in build("x", "in").command)


def test_masks_that_look_like_photos_are_targets_beside_images():
    tree("in", *(f"{folder}/{n}.jpg" for folder in ("images", "masks") for n in range(5)))
    assert build("x", "in").splits == {"train": 5}


def test_each_split_may_have_its_masks_in_a_folder_beside_it():
    for n in range(9):
        split = ("train", "val", "test")[n % 3]
        save(f"in/{split}/t{n}.jpg", disc_photo(n))
        save(f"in/{split}_labels/t{n}.png", disc_mask(n))
    assert build("x", "in").splits == {"train": 3, "validation": 3, "test": 3}


def test_greys_on_the_edges_of_halved_masks_are_no_classes():
    for n in range(4):
        mask = Image.fromarray((disc_mask(n) > 0).astype(np.uint8) * 255).reduce(2)
        save(f"in/images/{n}.jpg", disc_photo(n)[::2, ::2])
        save(f"in/masks/{n}.png", mask)
    examples = read_back(build("x", "in"), decoded=True).values()
    assert {level for one in examples for level in np.unique(one["image_b"])} == {0, 1}


@pytest.mark.parametrize("has_a_seam", [True, False])
def test_wide_pictures_stop_only_if_each_holds_two(has_a_seam, stop):
    for n in range(20):
        save(f"in/{n}.jpg", np.hstack([scene(n, 48, 48), scene(n + 50, 48, 48)]) if has_a_seam else scene(n, 96, 48))
    if has_a_seam:
        assert len(stop("two side by side")) == 2
    else:
        assert build("x", "in").splits == {"train": 20}


def test_folders_of_any_name_are_offered_as_splits(stop):
    tree("in", *(f"{'训练集' if n < 9 else '测试集'}/{name}" for n, name in enumerate(PETS)))
    as_splits = stop("the same subfolders")[-2]
    assert as_splits["splits"] == {"train": 9, "test": 3} and classes(as_splits) == ["cat", "dog"]


def test_a_class_that_is_named_as_a_test_of_another_is_asked_about(stop):
    tree("in", *(f"{('pregnancy', 'pregnancy test')[n % 2]}/p{n}.jpg" for n in range(8)))
    as_splits, as_classes = stop("is named as a split")
    assert as_splits["splits"] == {"train": 4, "test": 4} and classes(as_classes) == ["pregnancy", "pregnancy test"]


@pytest.mark.parametrize(
    ("names", "splits"), [(("images", "images_test"), {"train": 4, "test": 4}), (("beaker", "test tube"), {"train": 8})]
)
def test_a_folder_with_the_word_test_is_a_split_only_beside_its_twin(names, splits):
    tree("in", *(f"{names[n % 2]}/p{n}.jpg" for n in range(8)))
    assert build("x", "in").splits == splits


def test_a_trainers_charts_are_no_class_of_train():
    tree("in", *(f"{split}/{name}" for split in ("train", "val") for name in PETS), "runs/classify/train/a.jpg")
    assert build("x", "in").class_counts["train"] == {"cat": 6, "dog": 6}


def test_a_folder_that_holds_the_classes_again_is_no_class(stop):
    tree("in", *PETS, *(f"uji/{name[:3]}/u{n}.jpg" for n, name in enumerate(PETS[:4])))
    without, as_test, _ = stop("folders named as the others")
    assert without["splits"] == {"train": 12} and as_test["splits"] == {"train": 12, "test": 4}


def test_a_split_that_repeats_train_stops(stop):
    for split in ("train", "val"):
        tree(f"in/{split}", *(f"{n}.jpg" for n in range(20)))
    assert [one["splits"] for one in stop("only repeat others")] == [{"train": 20}, {"train": 20, "validation": 20}]


def test_two_exports_of_one_set_are_not_joined(stop):
    for export in ("v1", "v2"):
        numbered(20, f"in/{export}/images/{{}}.jpg")
        for n in range(20):
            write(f"in/{export}/labels/{n}.txt", "0 0.5 0.5 0.2 0.2")
    assert stop("only repeat others")[0]["splits"] == {"train": 20}


@pytest.mark.parametrize("form", ["seq{}", "s{}", "{}0kph"])
def test_folders_of_frames_are_asked_about_if_a_word_numbers_them(form, stop):
    for clip, frame in itertools.product(range(1, 4), range(4)):
        save(f"in/{form.format(clip)}/{frame}.jpg", np.roll(scene(clip), frame, axis=1))
    if form == "seq{}":
        assert [classes(one) for one in stop("frames of one scene")] == [[], ["seq1", "seq2", "seq3"]]
    else:
        assert len(build("x", "in").class_counts["train"]) == 3


def test_folders_that_only_say_images_are_asked_about(stop):
    tree("in", *(f"{('images', 'new_Image')[n % 2]}/p{n}.jpg" for n in range(20)))
    assert classes(stop("batches of photos")[0]) == []


def test_labels_that_cannot_be_read_are_named_behind_another_stop(cli):
    tree("in", *(f"train/p{n}.jpg" for n in range(6)), *(f"tries/q{n}.jpg" for n in range(9)))
    regions = {f"p{n}.jpg": {"regions": [{"shape_attributes": {}}]} for n in range(6)}
    write("in/train/via.json", json.dumps(regions))
    assert "VGG Image Annotator" in cli("build", "x", "--from", "in", code=1).err


def test_words_that_mostly_come_once_are_offered_as_text(stop):
    numbered(100, "in/w{}.jpg")
    lines("in/labels.txt", (f"w{n}.jpg\t{'the' if n < 40 else f'word{n}'}" for n in range(100)))
    assert [len(classes(one)) for one in stop("61 classes for 100 photos")] == [0, 61, 0]


def test_a_held_out_split_of_other_classes_stops(stop):
    tree("in", *(f"train/{name}" for name in PETS), *(f"val/{('chat', 'chien')[n % 2]}/v{n}.jpg" for n in range(20)))
    assert [one["splits"] for one in stop("train lacks")] == [{"train": 12}, {"train": 12, "validation": 20}]


def test_inputs_and_targets_that_are_only_numbered_alike_are_asked_about(stop):
    folders = itertools.product(("train", "val"), ("source", "target"))
    tree("in", *(f"{split}/{side}/{n}.jpg" for split, side in folders for n in range(4)))
    pairs, domains, _ = stop("an input and its target")
    assert pairs["splits"] == {"train": 4, "validation": 4} and domains["kind"] == "unpaired"


def test_masks_in_jpeg_files_of_any_name_are_masks():
    for n in range(8):
        save(f"in/{n}.jpg", disc_photo(n))
        save(f"in/{n}b.jpg", (disc_mask(n) > 0).astype(np.uint8) * 255)
    examples = read_back(build("x", "in"), decoded=True).values()
    assert {level for one in examples for level in np.unique(one["image_b"])} == {0, 1}


def test_two_sets_of_json_annotations_each_have_a_command(stop):
    for split, numbers in (("train", range(3)), ("test", range(3, 5))):
        images = [{"id": n, "file_name": f"p{n}.jpg", "width": 64, "height": 48} for n in numbers]
        boxes = [{"id": n, "image_id": n, "category_id": 1, "bbox": [1, 1, 9, 9]} for n in numbers]
        coco = {"images": images, "annotations": boxes, "categories": [{"id": 1, "name": "rod"}]}
        write(f"in/{split}.json", json.dumps(coco))
        for n in numbers:
            save(f"in/{split}/p{n}.jpg", scene(n))
            shape = {"label": "bar", "points": [[1, 1], [9, 9]], "shape_type": "rectangle"}
            write(f"in/{split}/p{n}.json", json.dumps({"shapes": [shape], "imagePath": f"p{n}.jpg"}))
    assert [classes(one) for one in stop("several sets")] == [["rod"], ["bar"], []]


def test_a_picture_called_test_does_not_take_the_list_of_that_split():
    tree("in", "test.jpg", *(f"{('train', 'test')[n > 7]}/p{n}.jpg" for n in range(12)))
    for split, numbers in (("train", range(8)), ("test", range(8, 12))):
        lines(f"in/{split}.txt", (f"{split}/p{n}.jpg {('cat', 'dog')[n % 2]}" for n in numbers))
    assert build("x", "in").class_counts["test"] == {"cat": 2, "dog": 2}


def test_long_numbers_in_a_table_name_photos(stop):
    tree("in", *(f"{48213007 + 911 * n}.jpg" for n in range(8)))
    lines(
        "in/seen.csv",
        ["id,taxon,place", *(f"{48213007 + 911 * n},{('Aves', 'Mammalia')[n % 2]},{n}" for n in range(11))],
    )
    assert stop("names most of the photos")[0]["class_counts"] == {"train": {"Aves": 4, "Mammalia": 4}}


def test_a_folder_called_label_is_no_class(stop):
    tree("in", *(f"{folder}/{n}.jpg" for folder in ("cells", "label") for n in range(20)))
    assert [one["kind"] for one in stop("an input and its target")] == ["paired", "unpaired", "photos"]


def test_a_table_that_gives_the_splits_is_asked_for_the_label_too(stop):
    tree("in", *(f"p{n}.jpg" for n in range(8)))
    rows = (f"p{n}.jpg,{n % 2},{('train', 'test')[n > 5]},{n}.5" for n in range(8))
    lines("in/df.csv", ["file,digit,split,size", *rows])
    assert stop("no column of it")[0]["class_counts"] == {"train": {"0": 3, "1": 3}, "test": {"0": 1, "1": 1}}


def test_a_table_of_numbered_photos_stops_although_many_are_gone(stop):
    numbered(12)
    lines("in/train.csv", ["no,sea,trees", *(f"{n},{n % 2},{int(n % 3 == 0)}" for n in range(20))])
    assert stop("train.csv lists photos")


def test_classes_that_each_hold_their_splits_build_beside_code():
    tree("in", *(f"{name[:3]}/{('train', 'test')[n > 7]}/{n}.jpg" for n, name in enumerate(PETS)))
    write("in/fit.py", "")
    assert build("x", "in").class_counts["test"] == {"cat": 2, "dog": 2}


def test_a_folder_like_train_is_offered_as_its_test(stop):
    tree("in", *(f"{'train' if n < 8 else 'check'}/{name}" for n, name in enumerate(PETS)))
    assert {"train": 8, "test": 4} in [one["splits"] for one in stop("Only 8 of the 12")]


def test_a_folder_with_the_names_of_train_is_offered_as_its_targets(stop):
    tree("in", *(f"{folder}/{n}.jpg" for folder in ("training_set", "cleaned") for n in range(6)), "test/9.jpg")
    assert "paired" in [one["kind"] for one in stop("Only 7 of the 13")]


def test_results_beside_the_images_are_not_taken_as_a_test_unasked(stop):
    tree("in", *(f"images/p{n}.jpg" for n in range(20)), *(f"test_outputs/q{n}.jpg" for n in range(8)))
    assert stop("too unlike")[0]["splits"] == {"train": 20}


@pytest.mark.parametrize("options", [{"validation_fraction": 0.3}, {"labels": "all.csv"}])
def test_a_test_beside_its_twin_stays_out_of_train_whatever_else_is_given(options):
    tree("in", *(f"{'images' if n < 12 else 'images_test'}/p{n}.jpg" for n in range(16)))
    lines("all.csv", ["file,label", *(f"p{n}.jpg,{'ab'[n % 2]}" for n in range(16))])
    assert build("x", "in", **options).splits["test"] == 4


def test_a_stated_split_holds_for_a_folder_of_objects_that_is_named_as_another():
    for n in range(6):
        folder = "train" if n < 4 else "val"
        save(f"in/{folder}/{n}.jpg", scene(n))
        write(f"in/{folder}/{n}.txt", "0 0.5 0.5 0.2 0.2")
    assert build("x", "in", types={"val": "test"}).splits == {"train": 4, "test": 2}


def test_a_stated_split_holds_under_a_pattern():
    tree("in", *(f"{'old' if n < 8 else 'new'}/{name}" for n, name in enumerate(PETS)))
    assert build("x", "in/*/{label}/*.jpg", types={"new": "test"}).splits == {"train": 8, "test": 4}


def test_a_stated_folder_does_not_excuse_others_that_are_left_out(cli):
    tree("in", *(f"{folder}/p{n}.jpg" for folder in ("train", "check", "more") for n in range(6)))
    assert "Only 12 of the 18" in cli("build", "x", "--from", "in", "--type", "check=test", code=1).err


def test_scans_beside_masks_in_jpeg_files_stay_measurements():
    for n in range(8):
        save(f"in/images/{n}.png", disc_photo(n).mean(axis=2).astype(np.uint16) * 9)
        save(f"in/other/{n}.jpg", (disc_mask(n) > 0).astype(np.uint8) * 255)
    assert {"--a-type values", "--b-type mask"} <= set(re.findall(r"--\w-type \w+", " ".join(build("x", "in").command)))


def test_a_word_after_a_date_is_a_class():
    tree("in", *(f"2023-01-14_{('cat', 'dog')[n % 2]}_{n}.jpg" for n in range(12)))
    assert build("x", "in").class_counts == {"train": {"cat": 6, "dog": 6}}


def test_a_word_after_a_time_may_be_a_class(stop):
    tree("in", *(f"20230114_12{n:02d}00_{('cat', 'dog')[n % 2]}.jpg" for n in range(24)))
    assert classes(stop("names may hold some")[0]) == ["cat", "dog"]


def test_a_letter_before_each_number_may_be_a_class(stop):
    tree("in", *(f"{'CD'[n % 2]}{n:03d}.jpg" for n in range(24)))
    assert classes(stop("names may hold some")[0]) == ["C", "D"]


def test_a_folder_of_unlabelled_photos_is_no_class_unasked(stop):
    tree("in", *PETS, *(f"Unlabeled/{n}.jpg" for n in range(6)))
    assert classes(stop("is not named as one")[0]) == ["cat", "dog"]


def test_class_ids_alone_are_not_stored_as_black_photos(cli):
    for n in range(4):
        save(f"in/{n}.png", (disc_mask(n) > 0).astype(np.uint8) * 2)
    as_masks, *_ = ways_in(cli("build", "x", "--from", "in", code=1).err)
    assert "mask" in as_masks and cli(*as_masks, "--json").json["splits"] == {"train": 4}


def test_a_table_that_repeats_the_boxes_of_voc_is_no_second_set():
    corners = "<xmin>5</xmin><ymin>6</ymin><xmax>30</xmax><ymax>40</ymax>"
    drawn = f"<object><name>cat</name><difficult>0</difficult><bndbox>{corners}</bndbox></object>"
    for n in range(4):
        save(f"in/images/{n}.jpg", scene(n))
        write(f"in/annotations/{n}.xml", f"<annotation><filename>{n}.jpg</filename>{drawn}</annotation>")
    lines("in/labels.csv", ["filename,class,xmin,ymin,xmax,ymax", *(f"{n}.jpg,cat,5,6,30,40" for n in range(4))])
    assert build("x", "in").class_counts == {"train": {"cat": 4}}


def test_the_source_of_a_box_is_not_its_class():
    tree("in", *(f"{n}.jpg" for n in range(4)))
    lines("in/train.csv", ["image_id,bbox,source", *(f'{n}.jpg,"[5, 5, 20, 20]",farm{n % 2}' for n in range(4))])
    assert build("x", "in").class_counts == {"train": {"object": 4}}


def test_a_column_that_is_stored_still_adds_its_split_to_those_of_the_folders():
    tree("in", *(f"train/{n}.jpg" for n in range(6)))
    rows = (f"train/{n}.jpg,cat,{'val' if n < 2 else 'train'}" for n in range(6))
    lines("in/metadata.csv", ["file_name,label,split", *rows])
    assert build("x", "in", types={"split": "plain"}).splits == {"train": 4, "validation": 2}
