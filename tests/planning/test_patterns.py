"""A pattern states any layout, and a dry run shows what it would build."""

import shutil
from pathlib import Path

import pytest
import tensorflow_datasets as tfds
from helpers import (
    build,
    by_path,
    class_names,
    files_in,
    labels_of,
    numbered,
    read_back,
    shard_bytes,
    splits_of,
    tree,
    values_of,
    write,
)

import my_datasets
from my_datasets import DataError, UsageError
from my_datasets.globs import Pattern


def features(report):
    return set(tfds.builder_from_directory(report.path).info.features) - {"image", "image/filename"}


@pytest.mark.parametrize(
    ("pattern", "path", "captured"),
    [
        ("{label}_*.jpg", "great_dane_1.jpg", {"label": "great"}),
        ("{label}_[0-9]*.jpg", "great_dane_1.jpg", {"label": "great_dane"}),
        ("{id}/{id}_mask.png", "7/7_mask.png", {"id": "7"}),
        ("{id}/{id}_mask.png", "7/8_mask.png", None),
        ("{label}.jpg", "cats/1.jpg", None),
        ("**/{label}/*.jpg", "a/b/cafe\u0301/1.jpg", {"label": "caf\xe9"}),
        ("[{]x}/{n}.jpg", "{x}/1.jpg", {"n": "1"}),
    ],
)
def test_a_capture_takes_the_shortest_run_within_one_name(pattern, path, captured):
    match = Pattern(pattern).match(path)
    assert (match and match.groupdict()) == captured


def test_split_and_label_mean_what_the_folders_would():
    tree("in", "train/cat/1.jpg", "train/dog/2.jpg", "val/cat/3.jpg", "test/dog/4.jpg")
    assert shard_bytes(build("x", "in/{split}/{label}/*.jpg").path) == shard_bytes(build("x", "in", data_dir="d").path)


def test_with_captures_the_folders_mean_nothing_else():
    tree("in", "test/cat/1.jpg", "train/dog/2.jpg")
    report = build("x", "in/*/{animal}/*.jpg")
    assert report.splits == {"train": 2} and report.class_counts == {}
    assert values_of(report, "animal") == [b"cat", b"dog"]


def test_other_captures_are_columns_for_choosing_grouping_and_reading():
    tree("in", *(f"p{n // 4}/{('sit', 'stand')[n % 2]}/{20 + n}.jpg" for n in range(48)))
    pattern = "in/{person}/{label}/{age}.jpg"
    report = build("x", pattern, group_by="person", test_fraction=0.3, where="person!=p0", types={"age": "number"})
    people = [{one["person"] for one in read_back(report, split).values()} for split in ("train", "test")]
    assert all(people) and people[0].isdisjoint(people[1]) and len(people[0] | people[1]) == 11
    assert class_names(report) == ["sit", "stand"] and isinstance(values_of(report, "age")[0], float)
    assert len(my_datasets.source("x", "all", where="person=p3")) == 4

    hidden = build("y", pattern, group_by="person", test_fraction=0.3, types={"person": "ignore", "age": "ignore"})
    assert features(hidden) == {"label"} and splits_of(report).items() <= splits_of(hidden).items()


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("in/{id}/scan.jpg", "in/{id}/{id}_lesion.png"),
        ("in/{id}.png", "in/{id}_mask.png"),
        ("here/{split}/{id}.jpg", "there/m/{id}-{split}.png"),
    ],
)
def test_two_patterns_that_share_a_capture_are_paired_by_it(a, b):
    tree(".", *(one.format(id=f"c{n}", split="train") for n in range(3) for one in (a, b)))
    report = build("x", a=a, b=b, detect=False)
    assert (report.kind, report.splits, report.skipped, report.ignored) == ("paired", {"train": 3}, 0, 0)
    for path, row in by_path(report).items():
        assert path.count("c1") == 0 or "c1" in row.get("part_of", path)


def test_two_patterns_that_share_only_the_split_are_domains():
    tree("in", "train/cat_1.jpg", "train/dog_1.jpg", "test/dog_2.jpg")
    report = build("x", a="in/{split}/cat_*.jpg", b="in/{split}/dog_*.jpg")
    assert report.splits == {"trainA": 1, "trainB": 1, "testB": 1}


def test_a_path_that_exists_as_typed_is_no_pattern():
    tree("{label}", "cat/1.jpg", "dog/2.jpg")
    assert class_names(build("x", "{label}")) == class_names(build("y", "{label}/{label}/*.jpg")) == ["cat", "dog"]


@pytest.mark.parametrize("pattern", ["in/{label}/*.png", "in/*/*.png", "in/{label}.jpg"])
def test_a_pattern_that_fits_nothing_shows_paths_that_came_near(pattern):
    tree("in", "cat/1.jpg", "far/down/below/2.jpg")
    with pytest.raises(DataError, match=r"(?s)No picture fits.*nearest:\n  \S*in/cat/1\.jpg"):
        build("x", pattern)


def test_pictures_that_do_not_fit_are_counted_and_only_those_that_fit_make_it_stale():
    tree("in", "cat.1.jpg", "dog.1.jpg", "cover.jpg")
    report = build("x", "in/{label}.*.jpg")
    assert "does not fit (1): cover.jpg" in repr(report) and by_path(report)["cover.jpg"]["outcome"] == "ignored"
    tree("in", "other.jpg")
    assert build("x", "in/{label}.*.jpg").unchanged
    tree("in", "cat.2.jpg")
    with pytest.warns(my_datasets.DatasetWarning, match="stale"):
        my_datasets.source("x")
    assert build("x").splits == {"train": 3}


@pytest.mark.parametrize("kind", ["zip", "gztar"])
def test_a_pattern_below_an_archive_gives_what_the_unpacked_folder_would(kind):
    tree("all", "set/cat_1.jpg", "set/dog_2.jpg", "other/fox_3.jpg")
    packed = build("x", shutil.make_archive("all", kind, "all") + "/set/{label}_*.jpg")
    assert labels_of(packed) == {"cat_1.jpg": "cat", "dog_2.jpg": "dog"}
    assert shard_bytes(packed.path) == shard_bytes(build("x", "all/set/{label}_*.jpg", data_dir="d").path)


def test_a_pattern_works_in_the_registry_and_in_a_builder(cli):
    tree("in", "cat.1.jpg", "dog.1.jpg")
    cli("add", "named", "--from", "in/{label}.*.jpg")

    class PatternedPets(my_datasets.PhotosBuilder):
        SOURCE = str(Path("in/{label}.*.jpg").absolute())

    for name in ("named", "patterned_pets"):
        assert tfds.load(name, with_info=True)[1].features["label"].names == ["cat", "dog"]


def test_an_exclude_list_works_with_a_pattern():
    tree("in", "cat.1.jpg", "cat.2.jpg", "dog.1.jpg")
    write("list", "in/cat.2.jpg\n")
    assert sorted(labels_of(build("x", "in/{label}.*.jpg", exclude="list"))) == ["cat.1.jpg", "dog.1.jpg"]


@pytest.mark.parametrize(
    ("key", "left"),
    [("old", 3), ("old/", 3), ("*.png", 3), ("thumb", 3), ("dog/3.jpg", 3), ("/cat", 2), ("owner", 4)],
)
def test_ignore_leaves_out_a_column_a_folder_a_file_or_an_ending(key, left):
    tree("in", "cat/1.jpg", "cat/1_thumb.jpg", "dog/old/2.png", "dog/3.jpg")
    write("table.csv", "file,owner,age\ncat/1.jpg,Kim,1\ndog/3.jpg,Lee,2\n")
    report = build("x", "in", labels="table.csv", label_column="age", types={key: "ignore"})
    assert report.splits == {"train": left} and len(by_path(report)) == 4
    assert ("owner" in features(report)) == (key != "owner")


def test_a_slip_in_an_ignored_key_is_an_error():
    numbered(2)
    write("table.csv", "file,label,owner\n0.jpg,a,Kim\n")
    with pytest.raises(UsageError, match="Did you mean 'owner'"):
        build("x", "in", labels="table.csv", types={"ownr": "ignore"})


def test_a_named_table_gives_the_label_and_the_split_of_a_found_one():
    numbered(4)
    rows = [f"{n}.jpg,{'ab'[n % 2]},{'train' if n < 3 else 'test'},o{n}" for n in range(4)]
    write("in/pets.csv", "\n".join(["image,breed,partition,owner", *rows]))
    found, named = build("x", "in"), build("y", "in", labels="in/pets.csv")
    assert labels_of(found, "test") == labels_of(named, "test") == {"3.jpg": "b"}
    assert "owner" in features(named) - features(found)


def test_a_dry_run_gives_the_summary_and_writes_nothing(cli):
    tree("in", *(f"{('cat', 'dog')[n % 2]}.{n}.jpg" for n in range(20)))
    before = files_in(".")
    flags = ["build", "x", "--from", "in", "--test-fraction", "0.3", "--json"]
    dry = cli(*flags, "--dry-run").json
    assert files_in(".") == before and not Path("data").exists()

    built = cli(*flags).json
    assert all(dry[key] == built[key] for key in ("splits", "class_counts", "command", "found", "kind", "path"))
    assert dry["examples"] and all(one["path"].startswith(one["label"]) for one in dry["examples"])
    assert all(splits_of(built["path"])[one["path"]] == one["split"] for one in dry["examples"])


def test_the_summary_shows_the_command_only_where_something_was_found():
    tree("plain", "cat/1.jpg", "dog/2.jpg")
    plain = build("x", "plain")
    assert plain.command[-1] == "--no-detect" and "--no-detect" not in repr(plain)
    tree("in", *(f"{('cat', 'dog')[n % 2]}.{n}.jpg" for n in range(8)))
    found = build("y", "in")
    assert "{label}" in repr(found) and build("y", "in").command == found.command
