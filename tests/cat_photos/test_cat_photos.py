"""cat_photos through every door, its sample, and what a load warns of."""

import json
import os
import pickle
import shutil
import socket

import numpy as np
import pytest
import tensorflow_datasets as tfds
from helpers import (
    DUMMY,
    build,
    class_names,
    decode,
    difference,
    no_warning,
    read_back,
    run,
    save,
    scene,
    shard_bytes,
    tree,
)

import my_datasets
from my_datasets import DataError, DatasetWarning


def prepare(file_format=None, **config):
    builder = tfds.builder("cat_photos", file_format=file_format)
    builder.download_and_prepare(download_config=tfds.download.DownloadConfig(**config))
    return builder


def count(**options):
    return len(list(tfds.load("cat_photos", split="train", **options)))


@pytest.mark.beyond_a_notebook
def test_both_commands_give_the_same_bytes_which_open_without_the_package(photos, tmp_path, data_dir):
    run("tfds", "build", "cat_photos", "--imports", "my_datasets", "--manual_dir", photos)
    result = json.loads(
        run("my-datasets", "build", "cat_photos", "--from", photos, "--data-dir", "other", "--json").stdout
    )
    assert (result["splits"], result["kept"], result["skipped"]) == ({"train": 6}, 6, 0)
    assert shard_bytes(result["path"]) == shard_bytes(data_dir / "cat_photos/1.0.0")
    program = f"""
import pathlib, sys, tensorflow_datasets as tfds
for one in tfds.as_numpy(tfds.load("cat_photos", split="train", decoders={{"image": tfds.decode.SkipDecoding()}})):
    assert one["image"] == pathlib.Path({str(photos)!r}, one["image/filename"].decode()).read_bytes()
print(len(list(tfds.load("cat_photos", split="train", as_supervised=True))), "my_datasets" in sys.modules)
"""
    assert run("python", "-c", program).stdout.split() == ["6", "False"]


@pytest.mark.beyond_a_notebook
def test_tfds_flags_work_also_in_worker_processes(photos, data_dir, cli):
    cli("add", "cat2dog", "--from", DUMMY / "cat2dog")
    flags = ["--file_format=array_record", "--num_shards=2", "--max_examples_per_split=3", "--num-processes=2"]
    run("tfds", "build", "cat_photos", "cat2dog", "--imports=my_datasets", f"--manual_dir={photos}", *flags)
    assert sorted(shard_bytes(data_dir / "cat_photos/1.0.0")) == [
        f"cat_photos-train.array_record-0000{n}-of-00002" for n in (0, 1)
    ]
    with pytest.warns(DatasetWarning, match="capped at 3"):
        assert len(tfds.data_source("cat2dog", split="trainA")) == 3


def test_import_and_a_local_build_load_neither_tensorflow_nor_beam(photos):
    program = f"""
import sys, my_datasets, tensorflow_datasets as tfds
assert "cat_photos" in tfds.list_builders(with_community_datasets=False)
my_datasets.build("cat_photos", {str(photos)!r}, size=20)
tfds.builder("cat_photos").download_and_prepare(download_config=tfds.download.DownloadConfig(num_shards=2))
print([name for name in ("tensorflow", "apache_beam") if name in sys.modules])
"""
    save("script_with_no_main_guard.py", program.encode())
    assert run("python", "script_with_no_main_guard.py").stdout.strip() == "[]"


def test_a_local_build_opens_no_socket(photos, monkeypatch):
    monkeypatch.setattr(socket.socket, "connect", lambda *args: pytest.fail("a socket was opened"))
    assert prepare(manual_dir=photos).info.splits["train"].num_examples == 6


def test_the_sample_is_announced_each_time_and_gives_way(photos, data_dir, capsys):
    for _ in range(2):
        with pytest.warns(DatasetWarning, match="bundled sample.*--from DIR"):
            assert count() == 12
    assert capsys.readouterr().err.count("bundled sample") == 1 and tfds.builder("cat_photos").is_prepared()
    save(data_dir / "downloads/manual/cat_photos/notes.txt", b"no photos yet")
    with pytest.warns(DatasetWarning, match="bundled sample"):
        assert count() == 12
    shutil.copytree(photos, data_dir / "downloads/manual/cat_photos", dirs_exist_ok=True)
    with no_warning():
        assert count() == 6


def test_the_sample_gives_way_to_a_manual_dir_given_to_load(photos):
    assert build("cat_photos").sample
    config = tfds.download.DownloadConfig(manual_dir=photos)
    assert count(download_and_prepare_kwargs={"download_config": config}) == 6


def test_the_sample_is_what_the_script_draws(tmp_path):
    run("python", DUMMY / "draw.py", tmp_path / "drawn")
    drawn = sorted(path.relative_to(tmp_path / "drawn") for path in (tmp_path / "drawn").rglob("*.*"))
    assert drawn == sorted(path.relative_to(DUMMY) for path in DUMMY.glob("cat*/**/*.*"))
    for path in drawn:
        kept, fresh = ((root / path).read_bytes() for root in (DUMMY, tmp_path / "drawn"))
        assert kept == fresh or difference(decode(kept), decode(fresh)) < 1


def test_a_manual_dir_means_its_cat_photos_folder_if_it_has_one(photos):
    tree("manual", "other/a.jpg", "cat_photos/b.jpg")
    assert list(read_back(prepare(manual_dir="manual").data_dir)) == ["b.jpg"]


@pytest.mark.parametrize("folder", ["missing", "empty", "no_photos"])
def test_a_wrong_path_is_an_error_and_never_the_sample(folder, data_dir):
    os.mkdir("empty")
    save("no_photos/notes.txt", b"text")
    for attempt in (lambda: prepare(manual_dir=folder), lambda: build("cat_photos", folder)):
        with pytest.raises(DataError, match=folder):
            attempt()
    assert not (data_dir / "cat_photos/1.0.0").exists()
    assert "Traceback" not in run("my-datasets", "build", "cat_photos", "--from", folder, code=1).stderr


@pytest.mark.parametrize(
    ("labels", "names"),
    [
        ({"train": {"a.jpg": -1, "test_1.jpg": -1, "train.jpg": -1}}, [""]),
        ({"train": {"b/x/1.jpg": 1, "a/1.jpg": 0, "loose.jpg": -1}}, ["a", "b"]),
        (
            {
                "train": {"Train/1.jpg": -1},
                "validation": {"VAL/1.jpg": -1, "valid/2.jpg": -1},
                "test": {"TEST/1.jpg": -1},
            },
            [""],
        ),
        ({"train": {"all/train/z/1.jpg": 1}, "validation": {"all/Validation/y/1.jpg": 0}}, ["y", "z"]),
        ({"train": {"cat/train/1.jpg": 0, "dog/train/1.jpg": 1}, "test": {"dog/test/1.jpg": 1}}, ["cat", "dog"]),
    ],
)
def test_layouts(labels, names):
    tree("in", *(path for split in labels.values() for path in split))
    save("in/notes/readme.txt", b"a folder with no photo is no class")
    report = build("cat_photos", "in")
    assert {
        split: {path: one["label"] for path, one in read_back(report, split).items()} for split in report.splits
    } == labels
    assert class_names(report) == names


def test_a_build_replaces_only_when_something_changed(photos, cli, data_dir):
    shard = data_dir / "cat_photos/1.0.0/cat_photos-train.tfrecord-00000-of-00001"
    cli("build", "cat_photos", "--from", photos)
    written = shard.stat().st_mtime_ns
    save(photos / ".DS_Store", b"clutter")
    assert "unchanged" in cli("build", "cat_photos", "--from", photos).out
    prepare(manual_dir=photos)
    assert shard.stat().st_mtime_ns == written
    assert not build("cat_photos", photos, size=20).unchanged
    save(photos / "white/new.jpg", scene(9))
    builder = prepare()  # With no source, it repeats the last build, options included.
    assert builder.info.features["label"].names == ["black", "tabby", "white"]
    assert {min(one["image"].shape[:2]) for one in builder.as_dataset("train")} == {20}


def test_an_edit_that_keeps_the_size_and_time_is_seen(photos):
    path = photos / "tabby/0.jpg"
    build("x", photos)
    before = path.stat()
    path.write_bytes(path.read_bytes()[:-300] + bytes(300))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert build("x", photos).skipped == 1


def test_load_never_rebuilds_but_warns(photos, tmp_path):
    build("cat_photos", photos)
    with no_warning():
        assert count() == 6
    save(photos / "new.jpg", scene(9))
    for options in ({}, {"download_and_prepare_kwargs": {"download_dir": tmp_path}}):
        with pytest.warns(DatasetWarning, match="has changed.*my-datasets build cat_photos"):
            assert count(**options) == 6
    shutil.rmtree(photos)
    with no_warning():
        assert count() == 6
    assert "not there any more" in repr(build("cat_photos")) and count() == 6


def test_a_capped_build_is_accounted_for_and_not_taken_for_whole(photos):
    report = build("cat_photos", photos, max_examples_per_split=2)
    assert (report.kept, report.ignored) == (2, 4)
    with pytest.warns(DatasetWarning, match="capped"):
        assert count() == 2
    assert prepare(manual_dir=photos).info.splits["train"].num_examples == 6
    prepare(manual_dir=photos, max_examples_per_split=0)
    assert count() == 6


def test_the_file_format_can_change_and_survives_pickling(photos):
    prepare(manual_dir=photos)
    builder = pickle.loads(pickle.dumps(tfds.builder("cat_photos", file_format="parquet")))
    builder.download_and_prepare()
    assert builder.info.file_format.value == "parquet" and count() == 6


def test_a_data_dir_inside_the_source_is_not_read_as_photos(photos):
    build("x", photos, data_dir=photos / "trip [2020]")
    assert build("x", photos, data_dir=photos / "trip [2020]").unchanged
    build("cat_photos", photos, data_dir=photos / "trip [2020]")
    assert count(data_dir=photos / "trip [2020]") == 6


def test_mock_data(data_dir):
    with tfds.testing.mock_data(num_examples=5):
        examples = list(tfds.as_numpy(tfds.load("cat_photos", split="train")))
        batch = next(iter(my_datasets.batches("cat_photos", batch_size=5, size=8)))
    assert len(examples) == 5 and examples[0]["image"].dtype == np.uint8 and batch["image"].shape == (5, 8, 8, 3)
    assert not data_dir.exists()
