"""A rebuild says what changed, and a reader that is running keeps its data."""

import re
import shlex
import shutil
from pathlib import Path

import pytest
from helpers import build, class_names, no_warning, save, scene, shard_bytes, tree

import my_datasets
from my_datasets import DataError, DatasetWarning


def test_dropped_options_and_moved_examples_are_said(photos):
    held_out = build("x", photos, quality=80, test_fraction=0.5).splits["test"]
    with pytest.warns(DatasetWarning, match="Options dropped"):
        summary = repr(my_datasets.build("x", photos, size=16, force=True))
    assert "--quality 80 --test-fraction 0.5" in summary
    assert "Options added: --size 16" in summary
    assert f"Examples in train: {held_out} moved from test" in summary


def test_classes_and_examples_that_come_and_go_are_said(photos):
    build("x", photos)
    save(photos / "ginger/new.jpg", scene(7))
    save(photos / "black/1.jpg", scene(8))
    (photos / "tabby/0.jpg").unlink()
    summary = repr(build("x", photos, force=True))
    assert "Classes added: ginger (1)" in summary
    assert "Classes renumbered: tabby 1 -> 2" in summary
    assert "Examples in train: 1 added, 1 changed, 1 removed" in summary


def test_classes_fixes_the_order(photos):
    assert class_names(build("x", photos, classes=["tabby", "ginger", "black"])) == ["tabby", "ginger", "black"]
    with pytest.raises(DataError, match="not among the classes tabby: black"):
        build("x", photos, classes="tabby")


@pytest.mark.parametrize("is_registered", [False, True])
def test_the_stale_warning_advises_a_command_that_repeats_the_build(is_registered, cli):
    source = tree("my photos", *(f"{kind}/{number}.jpg" for kind in ("cat", "dog") for number in range(5)))
    flags = ["--strip-exif", "--test-fraction", "0.4", "--classes", "dog,cat", "--num-shards", "2"]
    if is_registered:
        cli("add", "x", "--from", source, "--size", 24)
    cli("build", "x", *([] if is_registered else ["--from", source]), *flags)
    save(source / "cat/new.jpg", scene(20))
    with pytest.warns(DatasetWarning, match="stale") as caught:
        my_datasets.source("x")
    report = cli(*shlex.split(re.search("`my-datasets (.*)`", str(caught[0].message))[1]), "--json").json
    assert [re.sub("train|test", "a split", change) for change in report["changes"]] == [
        "Examples in a split: 1 added."
    ]
    with no_warning():
        my_datasets.source("x")


@pytest.mark.parametrize(
    "name",
    ["x-train.tfrecord-00000-of-00001", "features.json", "dataset_info.json", "label.labels.txt", "manifest.jsonl"],
)
@pytest.mark.parametrize("is_cut", [True, False])
def test_a_damaged_dataset_is_never_up_to_date(name, is_cut, photos, cli):
    folder = Path(build("x", photos).path)
    before, file = shard_bytes(folder), folder / name
    file.write_bytes(file.read_bytes()[:-9]) if is_cut else file.unlink()
    assert [row["state"] for row in cli("list", "--json").json["datasets"] if row["name"] == "x"] == ["damaged"]
    assert not build("x", photos).unchanged
    assert shard_bytes(folder) == before
    cli("verify", "x")


@pytest.mark.parametrize("options", [{}, {"framework": "numpy"}, {"pure_tf": True}], ids=str)
def test_a_running_reader_keeps_its_data_or_names_the_rebuild(options, photos):
    import tensorflow as tf

    def labels():
        return sorted(int(batch["label"][0]) for batch in epoch)

    build("x", photos)
    epoch = my_datasets.batches("x", batch_size=1, size=8, **options)
    assert labels() == [0, 0, 0, 1, 1, 1]
    save(photos / "abyssinian/new.jpg", scene(7))
    build("x", photos, force=True)
    if "pure_tf" in options:
        with pytest.raises(tf.errors.InvalidArgumentError, match="was rebuilt or removed while this reader was open"):
            labels()
    else:
        assert labels() == [0, 0, 0, 1, 1, 1]


def test_a_clone_at_another_path_is_not_stale(photos, cli, tmp_path, monkeypatch):
    Path("project").mkdir()
    photos.rename("project/photos")
    Path("project/skip.txt").write_text("tabby/0.jpg\n")
    monkeypatch.chdir("project")
    cli("add", "x", "--from", "photos", "--exclude", "skip.txt")
    cli("build", "x")
    monkeypatch.chdir(shutil.copytree(".", tmp_path / "clone", copy_function=shutil.copyfile))
    with no_warning():
        assert len(my_datasets.source("x")) == 5
    save("photos/tabby/new.jpg", scene(9))
    with pytest.warns(DatasetWarning, match="stale"):
        my_datasets.source("x")
