"""Several versions of one's own data."""

import re
import shlex
import shutil

import pytest
import tensorflow_datasets as tfds
from helpers import DUMMY, build, run, save, scene, tree
from tensorflow_datasets.core.utils import file_utils

import my_datasets
from my_datasets import DataError, UsageError


@pytest.fixture(params=["cat_photos", "registered", "unregistered"])
def name(request, cli):
    """It has 2 photos at 1.0.0, 3 at 1.9.0 and 4 at 1.10.0."""
    name = request.param
    tree("in", "cat/1.jpg", "dog/2.jpg")
    if name == "registered":
        cli("add", name, "--from", "in")
    cli("build", name, "--from", "in")
    save("in/cat/3.jpg", scene(3))
    cli("build", name, "--version", "1.9.0")
    save("in/ant/4.jpg", scene(4))
    cli("build", f"{name}:1.10.0")
    return name


def counts(reference):
    return len(tfds.load(reference, split="train")), len(my_datasets.source(reference))


@pytest.mark.filterwarnings("error::my_datasets.DatasetWarning")
def test_every_version_loads_and_the_bare_name_is_the_highest(name, cli):
    for version, count in {"": 4, ":1.0.0": 2, ":1.9.*": 3, ":1.*.*": 4, ":*.0.*": 2}.items():
        assert counts(name + version) == (count, count)
        assert cli("verify", name + version, "--json").json["records"] == count
        assert cli("inspect", name + version, "--json").json["splits"] == {"train": count}
        assert cli("export", name + version, f"out{version}", "--json").json["count"] == count
    assert my_datasets.class_names(f"{name}:1.0.0") == ["cat", "dog"]


def test_a_build_with_no_version_replaces_the_highest(name, cli):
    save("in/cat/5.jpg", scene(5))
    assert cli("build", name, "--json").json["path"].endswith("1.10.0")
    assert counts(name) == (5, 5) and counts(f"{name}:1.0.0") == (2, 2)
    assert f"The bare name {name} means 1.10.0" in cli("build", f"{name}:1.5.0").out


def test_a_version_that_is_not_there_is_not_built_by_a_reader(name, data_dir):
    with pytest.raises(DataError, match=r"versions there are 1\.0\.0, 1\.9\.0, 1\.10\.0"):
        my_datasets.source(f"{name}:3.0.0")
    if name != "unregistered":  # TFDS would look for that one on the network.
        with pytest.raises(DataError, match="is not built"):
            tfds.load(f"{name}:3.0.0")
    assert not (data_dir / name / "3.0.0").exists()


def test_list_shows_each_version_and_remove_takes_one_away(name, cli):
    lines = re.findall(rf"^{name} +(\S+) .* (up to date|kept)", cli("list").out, re.MULTILINE)
    assert lines == [("1.10.0", "up to date"), ("1.9.0", "kept"), ("1.0.0", "kept")]
    cli("remove", f"{name}:1.*.*", code=2)
    cli("remove", f"{name}:1.10.0")
    (row,) = [row for row in cli("list", "--json").json["datasets"] if row["name"] == name]
    assert (row["version"], [one["version"] for one in row["versions"]]) == ("1.9.0", ["1.0.0", "1.9.0"])
    with pytest.warns(my_datasets.DatasetWarning, match=rf"build {name}:1\.9\.0"):
        assert len(my_datasets.source(name)) == 3


def test_a_new_version_repeats_the_last_and_says_what_differs():
    build("x", tree("in", "cat/1.png", "dog/2.png"), size=32)
    save("in/ant/3.png", scene(3))
    report = build("x", version="2.0.0")
    said = " ".join(report.changes)
    assert all(part in said for part in ("Version 1.0.0 stays", "Classes added: ant", "train: 1 added"))
    assert "Options" not in said and report.reused == 2
    shutil.rmtree("in")
    with pytest.raises(DataError, match="--from"):
        build("x:3.0.0")


def test_an_entry_may_pin_a_version(cli):
    cli("add", "x", "--from", tree("in", "1.jpg"), "--version", "1.0.0")
    build("x")
    assert "its entry pins" in build("x:2.0.0", tree("more", "1.jpg", "2.jpg")).notes[0]
    assert counts("x") == (1, 1) and counts("x:2.0.0") == (2, 2)
    assert cli("inspect", "x", "--json").json["version"] == "1.0.0"


@pytest.mark.parametrize(("name", "version"), [("x:2", None), ("x", "v2.0.0"), ("x:1.0.0", "2.0.0"), ("x", "../1")])
def test_a_bad_version_is_refused(name, version, photos):
    with pytest.raises(UsageError, match="version"):
        build(name, photos, version=version)


@pytest.mark.beyond_a_notebook
def test_tfds_build_makes_a_version_too(photos, data_dir):
    run("tfds", "build", "cat_photos:2.0.0", "--imports=my_datasets", f"--manual_dir={photos}")
    assert tfds.builder("cat_photos").info.version == "2.0.0"
    assert counts("cat_photos") == (6, 6)


def test_a_dataset_in_two_data_folders_is_refused(photos, tmp_path, monkeypatch):
    build("x", photos)
    build("x:2.0.0", photos, data_dir="second")
    monkeypatch.setattr(file_utils, "_REGISTERED_DATA_DIRS", set())
    tfds.core.add_data_dir(tmp_path / "second")
    with pytest.raises(DataError, match="more than one data folder"):
        my_datasets.source("x")
    assert len(my_datasets.source("x:2.0.0")) == len(my_datasets.source("x", data_dir="second")) == 6


def test_inspect_tells_what_a_dataset_is_and_its_options_build_it_again(cli):
    shutil.copytree(DUMMY / "cat_boxes", "pets")  # The folder has the dataset's name.
    build("pets", "pets", annotations="pets", size=48)
    text = cli("inspect", "pets").out
    assert all(part in text for part in ("pets:1.0.0", "train 6, test 2", "objects/bbox: box", "0 cat, 1 dog"))
    flags = shlex.split(re.search(r"options +(.*)", text)[1])
    assert cli("build", "pets", "--from", "pets", *flags, "--json").json["unchanged"]
    assert "is not built" in cli("inspect", "cat_photos", code=1).err
