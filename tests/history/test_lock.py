"""A lock gives a team the same dataset on every machine, or names what differs."""

import shlex
import shutil
from pathlib import Path

import pytest
import tensorflow_datasets as tfds
from helpers import build, class_names, save, scene, splits_of

import my_datasets
from my_datasets import DataError

LOCK = Path("checksums/pets.examples.tsv")


def pets(numbers, kinds=("cat", "dog")):
    for n in numbers:
        save(f"in/{kinds[n % len(kinds)]}/{n}.jpg", scene(n))


@pytest.fixture
def locked(cli):
    """The entry has a history that a fresh build would not repeat."""
    pets(range(12))
    cli("add", "pets", "--from", "in", "--test-fraction", "0.3", "--stratify")
    build("pets")
    pets(range(12, 30), ("ant", "cat", "dog"))
    return cli("lock", "pets", "--json").json["id"]


@pytest.mark.parametrize("newline", [b"\n", b"\r\n"])
def test_a_colleague_gets_the_same_id(locked, newline, cli, tmp_path, monkeypatch):
    mine = build("pets")
    LOCK.write_bytes(LOCK.read_bytes().replace(b"\n", newline))
    shutil.copytree(".", tmp_path / "clone", ignore=shutil.ignore_patterns("data", "clone"))
    monkeypatch.chdir("clone")
    info = tfds.load("pets", data_dir="theirs", with_info=True)[1]
    theirs = build("pets", data_dir="theirs")
    assert info.metadata["id"] == theirs.id == mine.id == locked
    assert splits_of(theirs) == splits_of(mine) and class_names(theirs) == ["cat", "dog", "ant"]
    cli("verify", "pets", "--data-dir", "theirs")


def test_other_examples_stop_every_build_until_it_is_locked_again(locked, cli):
    before = LOCK.read_text().splitlines()
    Path("in/cat/0.jpg").unlink()
    for arguments in ({}, {"force": True}, {"data_dir": "fresh"}, {"dry_run": True}):
        with pytest.raises(DataError, match=r"removed +cat/0\.jpg"):
            build("pets", **arguments)
    with pytest.raises(DataError, match=r"cat/0\.jpg"):
        tfds.load("pets", data_dir="loaded")

    assert cli("lock", "pets", "--json").json["id"] != locked
    gone = set(before) - set(LOCK.read_text().splitlines())
    assert sorted(line.split("\t")[0] for line in gone) == ["# id", "cat/0.jpg"] and build("pets").unchanged


def test_a_new_lock_from_git_makes_the_old_data_stale(locked, cli):
    shutil.copytree("data", "theirs")
    pets([40])
    new_id = cli("lock", "pets", "--json").json["id"]
    assert "cat/40.jpg" in cli("verify", "pets", "--data-dir", "theirs", code=1).err
    with pytest.warns(my_datasets.DatasetWarning, match="locked"):
        my_datasets.source("pets", data_dir="theirs")
    assert build("pets", data_dir="theirs").id == new_id


def test_a_conflict_in_the_lock_is_named(locked):
    LOCK.write_text(LOCK.read_text() + "<<<<<<< HEAD\n")
    with pytest.raises(DataError, match=r"line \d+, is damaged"):
        build("pets")


def test_lock_says_how_to_add_an_entry(photos, cli):
    built = build("x", photos, size=16)
    command = cli("lock", "x", code=2).err.split("`")[1]
    cli(*shlex.split(command)[1:])
    assert cli("lock", "x", "--json").json["id"] == built.id
    assert not list(Path().glob(".*lock"))
