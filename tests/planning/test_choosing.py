"""Leaving photos out, and splitting the rest."""

import re
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from helpers import build, by_path, manifest, save, scene, splits_of, tree
from PIL import Image

import my_datasets
from my_datasets import DataError, UsageError


def left_out(report):
    return {row["path"]: row["reason"] for row in manifest(report) if row["outcome"] == "ignored"}


def test_exclude_takes_paths_globs_and_comments():
    tree(
        "in",
        "cat/1.jpg",
        "cat/2 #b.jpg",
        "cat/shot[1].jpg",
        "cat/shot1.jpg",
        "dog/3.jpg",
        "dog/x_blur.jpg",
        "eel/4.jpg",
    )
    lines = ["# Ours", "cat/1.jpg  # a dog", "cat/2 [#]b.jpg", "cat/shot[1].jpg", "", "*_blur.jpg", "eel/", "gone.jpg"]
    Path("skip.txt").write_bytes("\r\n".join(lines).encode("utf-16"))
    report = build("x", "in", exclude="skip.txt")
    assert sorted(splits_of(report)) == ["cat/shot1.jpg", "dog/3.jpg"]
    assert left_out(report)["dog/x_blur.jpg"] == "excluded by line 6 of skip.txt"
    assert "match nothing (1): gone.jpg (line 8)" in repr(report)
    Path("skip.txt").write_text("eel\n")
    assert build("x", "in", exclude="skip.txt").splits == {"train": 6}


def test_min_size(photos):
    save(photos / "tabby/icon.png", scene(9, 90, 20))
    report = build("x", photos, min_size=48)
    assert left_out(report) == {"tabby/icon.png": "90x20 is under min_size 48"}


def test_drop_similar_keeps_the_best_and_names_conflicts():
    original = scene(0, 320, 240)
    save("in/cat/small.jpg", Image.fromarray(original).resize((160, 120)))
    save("in/cat/whole.jpg", original)
    save("in/dog/mirrored.jpg", np.ascontiguousarray(original[6:-6, ::-1]))
    save("in/dog/other.jpg", scene(1, 320, 240))
    report = build("x", "in", drop_similar=True)
    assert sorted(splits_of(report)) == ["cat/whole.jpg", "dog/other.jpg"]
    assert left_out(report)["cat/small.jpg"] == "near copy of cat/whole.jpg"
    assert "kept cat/whole.jpg (label cat) and dropped dog/mirrored.jpg (label dog)" in repr(report)


def test_drop_duplicates_names_a_photo_that_is_on_both_sides():
    tree("in", "trainA/cat.jpg", "trainA/dog.jpg", "trainB/other.jpg")
    save("in/trainB/dog.jpg", Path("in/trainA/dog.jpg").read_bytes())
    assert "kept trainA/dog.jpg (side A) and dropped trainB/dog.jpg (side B)" in repr(
        build("x", "in", drop_duplicates=True)
    )


@pytest.fixture
def faces():
    names = [f"{'test' if number > 7 else 'train'}/{number}.jpg" for number in range(12)]
    rows = [f"{name},{(1, -1, 0)[number % 3]},{('old', 'young')[number % 2]}" for number, name in enumerate(names)]
    Path("t.csv").write_text("\n".join(["id,Smiling,label", *rows]))
    return tree("in", *names)


def test_where_takes_the_label_and_other_columns(faces):
    report = build("x", faces, labels="t.csv", where=["label=old", "Smiling=1"])
    assert sorted(splits_of(report)) == ["train/0.jpg", "train/6.jpg"]
    assert by_path(report)["train/1.jpg"]["reason"] == "does not match where label=old Smiling=1"
    with pytest.raises(DataError, match="'label' holds: old, young"):
        build("x", faces, labels="t.csv", where="label=Old man")


def test_one_labelled_set_becomes_two_sides_with_its_own_splits(faces, cli):
    cli("add", "x", "--from", faces, "--labels", "t.csv", "--a-where", "Smiling=1", "--b-where", "Smiling=-1")
    report = build("x")
    assert (report.kind, report.splits) == ("unpaired", {"trainA": 3, "trainB": 3, "testA": 1, "testB": 1})
    *_, a_names, b_names = next(iter(my_datasets.cyclegan_batches("x", "test", framework="numpy", with_names=True)))
    assert (list(a_names), list(b_names)) == ([b"test/9.jpg"], [b"test/10.jpg"])


@pytest.mark.parametrize("stratify", [False, True])
@pytest.mark.parametrize("group_by", ["patient", "folder", "similar"])
def test_a_group_stays_in_one_split(group_by, stratify):
    rows = ["id,patient,label"]
    for group in range(12):
        for shot in range(3):
            save(
                path := f"in/{('cat', 'dog')[group % 2]}/{group}/{shot}.jpg", scene(group, 160, 120), quality=90 - shot
            )
            rows.append(f"{path},p{group},{group % 2}")
    Path("t.csv").write_text("\n".join(rows))
    found = splits_of(build("x", "in", labels="t.csv", group_by=group_by, stratify=stratify, test_fraction=0.4))
    assert len({(Path(path).parent, split) for path, split in found.items()}) == 12
    assert set(found.values()) == {"train", "test"}


def test_stratify_gives_each_class_its_share_whatever_the_names():
    counts = {"common": 40, "rare": 3, "some": 10}
    tree("in", *(f"{kind}/{number}.jpg" for kind, count in counts.items() for number in range(count)))
    options = {"test_fraction": 0.2, "validation_fraction": 0.1}
    assert "Classes missing from" in repr(build("x", "in", **options))
    found = splits_of(build("x", "in", stratify=True, **options))
    shares = Counter((path.partition("/")[0], split) for path, split in found.items())
    by_class = [[shares[kind, split] for split in ("train", "validation", "test")] for kind in counts]
    assert by_class == [[28, 4, 8], [1, 1, 1], [7, 1, 2]]
    assert splits_of(build("y", "in", stratify=True, workers=1, **options)) == found


@pytest.mark.parametrize("options", [{"stratify": True}, {"group_by": "folder"}, {"a_where": "label=tabby"}], ids=str)
def test_an_option_that_would_do_nothing_is_refused(options, photos):
    with pytest.raises(UsageError, match=next(iter(options))):
        build("x", photos, **options)


@pytest.mark.parametrize(
    ("line", "gone"),
    [
        ("**/1.jpg", ["1.jpg", "cats/1.jpg", "dogs/1.jpg", "dogs/old/1.jpg"]),
        ("dogs/**/1.jpg", ["dogs/1.jpg", "dogs/old/1.jpg"]),
        ("**/old", ["dogs/old/1.jpg"]),
        ("cats/*1.jpg", ["cats/1.jpg", "cats/11.jpg"]),
        ("cats/1.jpg", ["cats/1.jpg"]),
        ("cats/2*.jpg", []),
        ("cats/dogs/?.jpg", ["dogs/1.jpg"]),
        ("2?.jpg", ["dogs/21.jpg"]),
        ("*/[!1]*.jpg", ["dogs/21.jpg", "dogs/bold/3.jpg", "dogs/old/1.jpg"]),
    ],
)
def test_a_glob_matches_whole_names_and_stays_in_its_folder(line, gone):
    tree("cats", "1.jpg", "cats/1.jpg", "cats/11.jpg", "dogs/1.jpg", "dogs/21.jpg", "dogs/old/1.jpg", "dogs/bold/3.jpg")
    Path("skip.txt").write_text(line)
    assert sorted(left_out(build("x", "cats", exclude="skip.txt"))) == gone


def test_a_glob_that_leads_into_the_source_matches_no_name_further_down():
    tree("in", "shot1.jpg", "old/shot2.jpg")
    Path("skip.txt").write_text("in/shot*.jpg")
    assert list(left_out(build("x", "in", exclude="skip.txt"))) == ["shot1.jpg"]


def landscape(seed, width):
    coarse = np.random.default_rng(seed).integers(0, 256, (6, width // 16, 3), np.uint8)
    return np.asarray(Image.fromarray(coarse).resize((width, 96), Image.Resampling.BICUBIC))


def test_groups_of_many_copies_keep_the_share():
    for seed in range(100):
        for quality in range(70, 95, 5):
            save(f"in/{seed}_{quality}.jpg", landscape(seed, 128), quality=quality)
    report = build("x", "in", test_fraction=0.2, group_by="similar")
    assert 50 <= report.splits["test"] <= 150
    assert len({(path.partition("_")[0], split) for path, split in splits_of(report).items()}) == 100


@pytest.mark.parametrize("stratify", [False, True])
@pytest.mark.parametrize("group_by", ["owner", "folder"])
def test_identical_files_share_a_split_under_every_grouping(group_by, stratify):
    rows = ["id,owner,label"]
    for number in range(12):
        for folder in (f"first{number}", f"second{number}"):
            rows.append(f"{save(f'in/{folder}/{number}.jpg', scene(number))},{folder},cat")
    Path("t.csv").write_text("\n".join(rows))
    found = splits_of(build("x", "in", labels="t.csv", group_by=group_by, stratify=stratify, test_fraction=0.5))
    assert len({(Path(path).name, split) for path, split in found.items()}) == 12
    assert set(found.values()) == {"train", "test"}


def test_a_split_that_is_far_from_its_share_is_said():
    tree("in", *(f"{folder}/{number}.jpg" for folder in "xy" for number in range(10)))
    Path("t.csv").write_text("id,label\n" + "".join(f"{path},cat\n" for path in Path("in").glob("*/*")))
    report = build("x", "in", labels="t.csv", group_by="folder", stratify=True, test_fraction=0.1)
    assert "The test split has 50% of the photos (10 of 20), far from the 10%" in repr(report)
    assert "far from" not in repr(build("y", "in", stratify=True, test_fraction=0.1))


def test_each_dropped_frame_of_a_pan_is_a_near_copy_of_a_kept_one_and_the_report_agrees(cli):
    wide = landscape(0, 400)
    for left in range(0, 272, 2):
        save(f"in/{left:03}.jpg", wide[:, left : left + 128])
    report = build("x", "in", drop_similar=True)
    originals = {path: reason.removeprefix("near copy of ") for path, reason in left_out(report).items()}
    kept = sorted(int(path[:3]) for path in splits_of(report))
    assert len(kept) >= 5 and np.diff(kept).min() > 2
    assert set(originals.values()) <= set(splits_of(report))
    assert max(abs(int(path[:3]) - int(original[:3])) for path, original in originals.items()) <= 8

    build("whole", "in")
    cli("report", "whole", "--write-excludes", "skip.txt")
    proposed = re.findall(r"^(\S+)  # near copy of (\S+)", Path("skip.txt").read_text(), re.MULTILINE)
    assert dict(proposed) == originals


def test_of_many_copies_of_one_photo_only_one_stays():
    for quality in range(60, 95):
        save(f"in/{quality}.jpg", landscape(1, 128), quality=quality)
    assert list(splits_of(build("x", "in", drop_similar=True))) == ["94.jpg"]


@pytest.mark.parametrize(
    ("where", "kept"), [("label!=b", "ac"), (["label!=a", "label!=b"], "c"), (["label=a", "label=b", "label!=b"], "a")]
)
def test_a_build_and_a_reader_take_the_same_conditions(where, kept):
    tree("in", "a/0.jpg", "b/1.jpg", "c/2.jpg")
    assert "".join(sorted(path[0] for path in splits_of(build("x", "in", where=where)))) == kept
    build("whole", "in")
    read = my_datasets.source("whole", where=where)
    assert "".join(sorted(one["image/filename"].decode()[0] for one in read)) == kept
