"""What TFDS's guide teaches, on the three bases that list a source."""

import contextlib
import shutil
from pathlib import Path

import numpy as np
import pytest
import tensorflow_datasets as tfds
from helpers import DUMMY, build, by_path, class_names, encode, manifest, read_back, run, save, scene, tree
from own_builders import builder_of
from tensorflow_datasets.core.utils import file_utils

import my_datasets
from my_datasets import Config, DataError, PhotosBuilder, UsageError

F = tfds.features


def info_of(builder, **features):
    return tfds.core.DatasetInfo(builder=builder, features=F.FeaturesDict(features))


def test_own_class_names_decide_the_numbers():
    class Animals(PhotosBuilder, skip_registration=True):
        SOURCE = tree("in", "cat/1.jpg", "dog/2.png", "wild/3.jpg")

        def _info(self):
            label = F.ClassLabel(names=["wild", "dog", "cat"])
            return info_of(self, image=F.Image(shape=(10, 12, 3)), label=label, **{"image/filename": F.Text()})

    builder = Animals()
    builder.download_and_prepare()
    found = read_back(builder.data_dir)
    assert {path: one["label"] for path, one in found.items()} == {"cat/1.jpg": 2, "dog/2.png": 1, "wild/3.jpg": 0}
    assert found["dog/2.png"]["image"].startswith(b"\x89PNG")
    assert {one["image"].shape for one in tfds.as_numpy(builder.as_dataset("train"))} == {(10, 12, 3)}
    save("in/fox/4.jpg", scene(4))
    with pytest.raises(DataError, match="'fox' is not among the classes"):
        Animals().download_and_prepare()


def test_features_can_be_added_and_left_out(photos):
    class Measured(PhotosBuilder):
        SOURCE = photos

        def _info(self):
            label = super()._info().features["label"]
            return info_of(self, image=F.Image(encoding_format="jpeg"), label=label, about={"bytes": np.int64})

        def _generate_examples(self, split):
            for key, example in super()._generate_examples(split):
                yield key, {**example, "about": {"bytes": len(example["image"])}}

    for _ in range(2):  # Built, and then opened.
        dataset, info = tfds.load("measured", split="train", with_info=True)
        assert info.features["label"].names == ["black", "tabby"]
        assert sorted(int(one["about"]["bytes"]) for one in dataset) == sorted(
            one.stat().st_size for one in photos.glob("*/*")
        )


def test_configs_and_versions_have_their_own_folders(photos, data_dir, cli):
    class Sized(PhotosBuilder):
        SOURCE, VERSION, SUPPORTED_VERSIONS = (
            photos,
            tfds.core.Version("2.0.0"),
            [tfds.core.Version("1.0.0"), tfds.core.Version("3.0.0")],
        )
        BUILDER_CONFIGS = [
            Config(name="px16", size=16, fit="crop"),
            Config(name="full"),
            tfds.core.BuilderConfig(name="plain", version="4.0.0"),
        ]

    assert tfds.load("sized", split="train").element_spec["image"].shape == (16, 16, 3)
    assert build("sized/full").path == str(data_dir / "sized/full/2.0.0")
    assert build("sized/full").unchanged
    for arguments in ({"config": "plain"}, {"config": "full", "version": "3.0.0"}):
        Sized(**arguments).download_and_prepare()
    found = sorted(
        path.parent.relative_to(data_dir / "sized").as_posix() for path in data_dir.rglob("dataset_info.json")
    )
    assert found == ["full/2.0.0", "full/3.0.0", "plain/4.0.0", "px16/2.0.0"]
    with pytest.raises(UsageError, match="SUPPORTED_VERSIONS"):
        Sized(version="1.0.0").download_and_prepare()
    assert {"sized/full", "sized/px16"} <= {row["name"] for row in cli("list", "--json").json["datasets"]}
    assert len(my_datasets.source("sized/px16")[0]["image"]) == 16
    cli("remove", "sized", "--delete-data")
    assert not (data_dir / "sized").exists()


def test_own_splits_need_no_source(photos):
    class Own(PhotosBuilder, skip_registration=True):
        def _info(self):
            return info_of(self, image=F.Image())

        def _split_generators(self, dl_manager):
            folder = dl_manager.extract(shutil.make_archive("packed", "zip", photos))
            return [
                tfds.core.SplitGenerator(name, {"paths": sorted((folder / name).iterdir())})
                for name in ("black", "tabby")
            ]

        def _generate_examples(self, paths):
            yield "bad", {"image": b"not a jpeg"}
            yield from ((path.name, {"image": path}) for path in paths)

    builder = Own()
    builder.download_and_prepare()
    assert {name: split.num_examples for name, split in builder.info.splits.items()} == {"black": 3, "tabby": 3}
    assert [row["outcome"] for row in manifest(builder.data_dir)].count("skipped") == 2


@pytest.mark.parametrize("beam", [None, pytest.param(["runner=FnApiRunner"], marks=pytest.mark.beyond_a_notebook)])
def test_the_manifest_follows_examples_that_are_dropped_renamed_moved_and_doubled(beam):
    save(tree("in", "drop.jpg", "rename.jpg", "double.jpg", "spoil.jpg", "test/move.jpg") / "bad.jpg", b"")

    class Edited(PhotosBuilder, skip_registration=True):
        SOURCE = "in"

        def _split_generators(self, dl_manager):
            return {"train": self._generate_examples("train"), "held_out": super()._generate_examples("test")}

        def _generate_examples(self, split):
            for key, example in super()._generate_examples(split):
                if key == "rename.jpg":
                    yield "new", {**example, "image/filename": "new"}
                elif key == "double.jpg":
                    yield from ((copy, example) for copy in ("one", "two"))
                elif key == "spoil.jpg":
                    yield key, {**example, "image": b"not a jpeg"}
            yield "added", {"image": encode(scene(9)), "image/filename": "added", "label": -1}

    builder = Edited()
    builder.download_and_prepare(download_config=tfds.download.DownloadConfig(beam_options=beam))
    assert {name: split.num_examples for name, split in builder.info.splits.items()} == {"train": 4, "held_out": 1}
    assert [(row["path"], row["outcome"], row["split"]) for row in manifest(builder.data_dir)] == [
        ("added", "kept", "train"),
        ("bad.jpg", "skipped", "train"),
        ("double.jpg", "kept", "train"),
        ("drop.jpg", "ignored", None),
        ("rename.jpg", "kept", "train"),
        ("spoil.jpg", "skipped", "train"),
        ("test/move.jpg", "kept", "held_out"),
    ]
    assert "2 example(s)" in by_path(builder.data_dir)["double.jpg"]["reason"]


def test_the_command_never_rebuilds_a_subclasss_data_without_its_code(photos):
    class OnlyTabby(PhotosBuilder):
        SOURCE = photos

        def _generate_examples(self, split):
            return (one for one in super()._generate_examples(split) if "tabby" in one[0])

    report = build("only_tabby")
    save(photos / "tabby/new.jpg", scene(9))
    for flags in ([], ["--force"], ["--from", photos]):
        assert "OnlyTabby, which is not loaded here" in run("my-datasets", "build", "only_tabby", *flags, code=1).stderr
    assert len(read_back(report)) == 3
    assert build("only_tabby").splits == {"train": 4}


def test_a_subclass_with_no_classes_can_filter():
    class Flat(PhotosBuilder):
        SOURCE = tree("in", "1.jpg", "2.jpg")

        def _generate_examples(self, split):
            yield from super()._generate_examples(split)

    report = build("flat", max_examples_per_split=1)
    assert ([one["label"] for one in read_back(report).values()], class_names(report)) == ([-1], [""])
    assert sorted(row["reason"] for row in manifest(report)) == ["", "past the cap of 1 examples a split"]


def test_tfds_finds_data_in_an_added_data_dir(photos, tmp_path, monkeypatch, data_dir):
    build("cat_photos", photos, data_dir="second")
    build("unregistered", photos, data_dir="second")
    monkeypatch.setattr(file_utils, "_REGISTERED_DATA_DIRS", set())
    tfds.core.add_data_dir(tmp_path / "second")
    for name in ("cat_photos", "unregistered"):
        assert len(tfds.load(name, split="train")) == len(my_datasets.source(name)) == 6
        assert build(name).unchanged
    assert not data_dir.exists()


@pytest.mark.beyond_a_notebook
@pytest.mark.parametrize("in_place", [True, False])
def test_data_from_convert_format(in_place, photos, tmp_path, cli):
    from tensorflow_datasets.scripts.cli import convert_format_utils

    folder = build("cat_photos", photos).path
    root = Path(folder).parents[1] if in_place else tmp_path / "converted"
    out = None if in_place else root / "cat_photos/1.0.0"
    # In another folder TFDS miscounts the shards that it wrote, for any dataset.
    convert_format_utils.convert_dataset(
        out, "array_record", dataset_version_dir=folder, num_workers=1, fail_on_error=in_place
    )
    for source in (
        tfds.data_source("cat_photos", split="train", data_dir=root),
        my_datasets.source("cat_photos", data_dir=root),
    ):
        assert sorted(one["label"] for one in source) == [0, 0, 0, 1, 1, 1]
    assert cli("verify", "cat_photos", "--data-dir", root, "--json").json["ok"]
    if in_place:
        assert len(tfds.load("cat_photos", split="train")) == 6
        assert build("cat_photos", photos).unchanged
        assert "went with the old data" in repr(build("cat_photos", photos, size=9))
        assert not list(Path(folder).glob("*array_record*"))


@pytest.mark.parametrize("name", ["cat_photos", "unregistered"])
def test_a_slice_of_a_parquet_source_is_right(name, data_dir):
    build(name, DUMMY / "cat_photos", file_format="parquet", num_shards=2)
    first, last = (
        [one["image/filename"] for one in tfds.data_source(name, split=split, data_dir=data_dir)]
        for split in ("train[:75%]", "train[75%:]")
    )
    assert (len(first), len(last), len({*first, *last})) == (9, 3, 12)


def test_a_builder_that_finds_its_own_photos_is_never_called_up_to_date(cli):
    def builder(pattern):
        def examples(self, pattern=pattern):
            yield from ((path.name, {"image": path}) for path in sorted(Path("in").glob(pattern)))

        with tfds.core.registered.skip_registration() if pattern != "*.jpg" else contextlib.nullcontext():

            class SelfFinding(type(builder_of({"image": tfds.features.Image()}, []))):
                _generate_examples = examples

        return SelfFinding()

    builder("*.jpg")
    for count in (1, 2):
        save(f"in/{count}.jpg", scene(count))
        assert my_datasets.build("self_finding").splits == {"train": count}
    assert "not checked" in cli("list").out
    with pytest.warns(my_datasets.DatasetWarning, match="code has changed"):
        builder("1.jpg").as_dataset("train")
