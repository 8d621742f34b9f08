"""We delete and overwrite only what we wrote, and a fault of the machine is never blamed on a photo."""

import gzip
import json
import os
import random
import resource
import shutil
import subprocess
from pathlib import Path

import pytest
from helpers import BIN, build, encode, files_in, manifest, read_back, run, save, scene, shard_bytes, tree
from PIL import Image

import my_datasets
from my_datasets import DataError
from my_datasets.sources import folder as folders
from my_datasets.stored import framing


def test_the_users_files_in_a_version_folder_outlive_a_rebuild_and_a_removal(photos, cli):
    folder = Path(build("x", photos, num_shards=2).path)
    own = {"notes.txt": b"mine", "export/a.jpg": encode(scene(0)), "x-train.tfrecord-backup": b"mine too"}
    for name, content in own.items():
        save(folder / name, content)
    build("x", photos, size=16)
    assert files_in(folder).items() >= own.items()
    assert not list(folder.glob("*-of-00002"))
    assert "Your own files" in cli("remove", "x", "--delete-data").out
    assert files_in(folder) == own


@pytest.mark.parametrize("way", ["folder", "link", "linked file", "glob"])
def test_a_source_that_reaches_into_the_dataset_is_refused(way, photos):
    folder = Path(build("x", photos).path)
    photo = save(folder / "mine/a.jpg", scene(9))
    if way == "link":
        (photos / "more").symlink_to(photo.parent)
    elif way == "linked file":
        (photos / "more.jpg").symlink_to(photo)
    source = {"folder": photo.parent, "glob": folder.parents[1] / "*/*/mine/*.jpg"}.get(way, photos)
    before = files_in(folder)
    with pytest.raises(DataError, match="the folder that this build replaces"):
        build("x", source)
    assert files_in(folder) == before


def test_a_refused_build_leaves_nothing_in_its_source(cli):
    tree("pets", "cats/a.jpg", "dogs/b.jpg")
    cli("build", "cats", "--from", "pets/cats", "--data-dir", "pets", code=1)
    assert sorted(files_in("pets")) == ["cats/a.jpg", "dogs/b.jpg"]
    Path("pets/cats/.my_datasets.lock").touch()  # As the first release left it.
    assert sorted(read_back(build("pets", "pets"))) == ["cats/a.jpg", "dogs/b.jpg"]


def test_a_report_replaces_only_a_report(photos, cli):
    build("index", photos)
    Path("index.html").write_text("<h1>Mine</h1>")
    Path("link.html").symlink_to(photos / "tabby/0.jpg")
    before = files_in(".")
    for flags in ((), ("--out", "link.html"), ("--out", "r.html", "--write-excludes", "index.html")):
        assert "left alone" in cli("report", "index", *flags, code=2).err
    assert files_in(".") == before
    for _ in range(2):
        cli("report", "index", "--out", "r.html")


def test_add_from_processes_with_different_temporary_folders(photos, cli, tmp_path):
    names = [f"set{number}" for number in range(8)]
    for name in names:
        (tmp_path / name).mkdir()
    processes = [
        subprocess.Popen([BIN / "my-datasets", "add", name, "--from", photos], env=os.environ | {"TMPDIR": name})
        for name in names
    ]
    assert [process.wait() for process in processes] == [0] * 8
    assert {row["name"] for row in cli("list", "--json").json["datasets"]} >= set(names)


def capped(megabytes):
    return lambda: resource.setrlimit(resource.RLIMIT_AS, (megabytes << 20, megabytes << 20))


@pytest.fixture(scope="module")
def huge_photos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("huge")
    data = encode(Image.fromarray(scene(0)).resize((10_000, 10_000), Image.NEAREST), progressive=True, subsampling=0)
    for number in range(8):
        save(folder / f"{number}.jpg", data + bytes([number]))
    return folder


def test_huge_photos_share_a_memory_budget(huge_photos):
    result = run("my-datasets", "build", "x", "--from", huge_photos, "--workers", 8, "--json", preexec_fn=capped(3000))
    assert json.loads(result.stdout)["splits"] == {"train": 8}


def test_out_of_memory_is_an_error_that_keeps_the_old_data(huge_photos, photos):
    before = files_in(folder := build("x", photos).path)
    result = run("my-datasets", "build", "x", "--from", huge_photos, code=1, preexec_fn=capped(700))
    assert "ran out of memory" in result.stderr
    assert files_in(folder) == before


def test_a_record_past_the_limit_is_refused_from_its_header(cli):
    length = (1900 << 20).to_bytes(8, "little")
    Path("bomb.tfrecord.gz").write_bytes(gzip.compress(length + framing._checksum(length) + bytes(1 << 20)))
    assert "limit" in cli("inspect", "bomb.tfrecord.gz", code=1).err


def test_a_drive_whose_inodes_are_all_zero_has_no_link_loops(photos, monkeypatch):
    identity = folders._identity
    monkeypatch.setattr(folders, "_identity", lambda path, one: identity(path, os.stat_result((one[0], 0, *one[2:]))))
    (photos / "tabby/loop").symlink_to(photos)
    report = build("x", photos)
    assert (report.splits, list(report.skipped_files)) == ({"train": 6}, ["tabby/loop"])


@pytest.mark.parametrize("seed", range(6))
def test_any_sequence_of_steps_keeps_the_users_files_and_equals_a_clean_build(seed, cli, data_dir):
    chance, folder = random.Random(seed), data_dir / "x/1.0.0"
    tree("in", "cat/0.jpg", "dog/1.png")
    own = {Path("in", name): content for name, content in files_in("in").items()}

    def edit(step):
        path = Path(
            "in", chance.choice(["cat", "dog", "eel"]), f"{chance.randrange(2, 5)}.{chance.choice(['jpg', 'png'])}"
        )
        if path in own and chance.random() < 0.5:
            path.unlink()
            del own[path]
        else:
            own[path] = save(path, chance.choice([scene(step), scene(step), b"broken"])).read_bytes()

    def rebuild(step):
        options = chance.choice([{}, {"size": 24}, {"lossless": True}, {"test_fraction": 0.3}, {"num_shards": 2}])
        try:
            built = build("x", "in", **options)
        except my_datasets.DataError as error:
            assert "would go to train" in str(error) and "test_fraction" not in options
            built = build("x", "in", force=True, **options)
        clean = build("x", "in", data_dir=f"clean{step}", **options)
        if "test_fraction" in options:  # An edited photo stays in its split, where a clean build goes by its content.
            assert [row | {"split": ""} for row in manifest(built)] == [row | {"split": ""} for row in manifest(clean)]
        else:
            assert shard_bytes(built.path) == shard_bytes(clean.path)
            assert manifest(built) == manifest(clean)

    def leave_a_note(step):
        own[save(folder / f"notes/{step}.txt", b"mine")] = b"mine"

    def export(step):
        if (folder / "my_datasets.json").exists():
            cli("export", "x", folder / f"export{step}")
            own.update(
                {folder / f"export{step}" / name: one for name, one in files_in(folder / f"export{step}").items()}
            )

    def remove(step):
        cli("remove", "x", "--delete-data", code=0 if (folder / "my_datasets.json").exists() else 1)

    def fail(step):
        before = files_in(folder)
        shutil.copytree("in", f"bad{step}")
        save(f"bad{step}/cat/empty.jpg", b"")
        cli("build", "x", "--from", f"bad{step}", "--strict", code=1)
        assert files_in(folder) == before

    for step in range(25):
        chance.choice([edit, edit, rebuild, rebuild, leave_a_note, export, remove, fail])(step)
        assert {path: path.read_bytes() for path in own} == own
    rebuild(25)
