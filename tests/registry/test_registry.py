"""my_datasets.toml, and datasets registered from Python."""

import pickle
import shutil
import tomllib
from pathlib import Path

import pytest
import tensorflow as tf
import tensorflow_datasets as tfds
from helpers import DUMMY, ROOT, build, by_path, no_warning, run, save, scene, tree

import my_datasets
from my_datasets import DataError, DatasetWarning, UsageError
from my_datasets.registry import lookup

FILE = Path("my_datasets.toml")


@pytest.fixture
def sides(tmp_path):
    tree(tmp_path / "cats", "1.jpg", "2.jpg", "3.jpg")
    save(tmp_path / "dogs/1.jpg", scene(7))
    return "--a", "cats", "--b", "dogs"


def states(cli, code=0):
    return {row["name"]: row for row in cli("list", "--json", code=code).json["datasets"]}


@pytest.mark.beyond_a_notebook
def test_add_then_build_and_load_by_name(sides, cli):
    run(
        "my-datasets",
        "add",
        "cat2dog",
        *sides,
        "--size",
        32,
        "--description",
        "Pets",
        "--licence",
        "CC0",
        "--version",
        "2.1.0",
    )
    entry = {"a": "cats", "b": "dogs", "size": 32, "description": "Pets", "license": "CC0", "version": "2.1.0"}
    assert tomllib.loads(FILE.read_text()) == {"format_version": 1, "datasets": {"cat2dog": entry}}
    run("tfds", "build", "cat2dog", "--imports", "my_datasets", cwd="cats")
    with no_warning():
        splits, info = tfds.load("cat2dog", with_info=True)
    assert {name: len(split) for name, split in splits.items()} == {"trainA": 3, "trainB": 1}
    assert (info.description, info.redistribution_info.license, str(info.version)) == ("Pets", "CC0", "2.1.0")
    assert issubclass(tfds.builder_cls("cat2dog"), tfds.core.GeneratorBasedBuilder)
    assert pickle.loads(pickle.dumps(tfds.builder("cat2dog"))).info.splits["trainA"].num_examples == 3
    assert cli("build", "cat2dog", "--json").json["unchanged"]


def test_the_tensorflow_tutorials_loading_code(cli):
    cli("add", "cat2dog", "--from", DUMMY / "cat2dog")
    dataset, metadata = tfds.load("cat2dog", with_info=True, as_supervised=True)
    assert metadata.features["label"].names == ["A", "B"]
    for split in ("trainA", "trainB", "testA", "testB"):
        batches = dataset[split].cache().map(lambda image, label: (tf.image.resize(image, [286, 286]), label))
        image, label = next(iter(batches.shuffle(10).batch(1)))
        assert image.shape == (1, 286, 286, 3) and label == "AB".index(split[-1])


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_comments_survive_add_and_remove(newline, sides, cli):
    text = (
        '# Ours\n\n[datasets.one]\nsource = "cats"  # why\n\n# About two\n[datasets.two]\nsource = "dogs"\n# The end\n'
    )
    FILE.write_bytes(text.replace("\n", newline).encode())
    cli("add", "three", *sides)
    assert FILE.read_text().startswith(text) and FILE.read_bytes().count(newline.encode()) == FILE.read_text().count(
        "\n"
    )
    assert "--force" in cli("add", "three", *sides, code=2).err
    cli("add", "three", "--from", "dogs", "--force")
    cli("remove", "one")
    assert all(comment in FILE.read_text() for comment in ("# Ours", "# About two\n[datasets.two]", "# The end"))
    assert tomllib.loads(FILE.read_text())["datasets"] == {"two": {"source": "dogs"}, "three": {"source": "dogs"}}


def test_where_the_file_is_found(tmp_path, monkeypatch, cli):
    def write(path, name):
        return save(path, f'[datasets.{name}]\nsource = "x"\n'.encode())

    write(tmp_path / "config/my_datasets/my_datasets.toml", "from_config")
    assert "from_config" in states(cli)
    write(tmp_path / "project/my_datasets.toml", "from_parent")
    (tmp_path / "project/deep").mkdir()
    monkeypatch.chdir(tmp_path / "project/deep")
    assert lookup.find("from_parent").sources == (str(tmp_path / "project/x"),) and not lookup.find("from_config")
    monkeypatch.setenv("MY_DATASETS_REGISTRY", str(write(tmp_path / "other.toml", "from_variable")))
    assert lookup.find("from_variable") and not lookup.find("from_parent")


def test_a_moved_project_still_builds(tmp_path, monkeypatch, cli):
    tree("project/pictures", "1.jpg")
    save("project/my_datasets.toml", b"")
    monkeypatch.chdir("project/pictures")
    cli("add", "mine", "--from", ".")
    monkeypatch.chdir(shutil.move(tmp_path / "project", tmp_path / "moved"))
    assert build("mine").splits == {"train": 1}


def test_a_running_process_sees_new_and_edited_entries(sides, cli):
    with pytest.raises(tfds.core.DatasetNotFoundError):
        tfds.builder("pets")
    cli("add", "pets", *sides)
    assert len(tfds.load("pets", split="trainA")) == 3
    FILE.write_text(FILE.read_text().replace('"cats"', '"dogs"'))
    with pytest.warns(DatasetWarning, match="entry has changed"):
        assert len(tfds.load("pets", split="trainA")) == 3
    tfds.builder("pets").download_and_prepare()
    assert len(tfds.load("pets", split="trainA")) == 1


def test_register_from_python(sides):
    my_datasets.register("pets", a="cats", b=scene(1), size=16, fit="crop")
    assert tfds.load("pets", split="trainB").element_spec["image"].shape == (16, 16, 3)
    with pytest.raises(UsageError, match="Did you mean 'size'"):
        my_datasets.register("pets", "cats", sise=3)


def test_a_subclass_can_filter_and_change_examples(sides):
    class FewerPets(my_datasets.UnpairedBuilder):
        SOURCE_A, SOURCE_B = "cats", "dogs"

        def _generate_examples(self, split):
            for key, example in super()._generate_examples(split):
                if key != "2.jpg":
                    yield key, {**example, "image": scene(0, 10, 10)}

    assert [one["image"].shape for one in tfds.load("fewer_pets", split="trainA")] == [(10, 10, 3)] * 2
    assert "left out by the builder" in by_path(build("fewer_pets", force=True))["2.jpg"]["reason"]


def test_list_and_remove(sides, cli, data_dir):
    cli("add", "pets", *sides)
    assert (states(cli)["pets"]["state"], states(cli)["pets"]["kind"]) == ("not built", "unpaired")
    size = build("pets").dataset_bytes
    row = states(cli)["pets"]
    assert (row["state"], row["splits"], row["bytes"]) == ("up to date", {"trainA": 3, "trainB": 1}, size)
    save("dogs/2.jpg", scene(8))
    assert "stale (its source has changed)" in cli("list").out
    cli("remove", "pets")
    assert "pets" not in FILE.read_text() and len(tfds.load("pets", split="trainA")) == 3
    cli("remove", "pets", code=1)
    cli("remove", "pets", "--delete-data")
    assert not (data_dir / "pets").exists() and Path("cats/1.jpg").exists()


@pytest.mark.parametrize(
    ("entry", "name", "advice"),
    [
        ('sorce = "cats"', "pets", "Did you mean 'source'"),
        ('source = "cats"\nkind = "unpared"', "pets", "Did you mean 'unpaired'"),
        ('source = "cats"\nsize = "big"', "pets", "whole number"),
        ('source = "cats"\nversion = 2', "pets", "1.0.0"),
        ('a = "cats"', "pets", "both sides"),
        ('source = "cats"', "My-Pets", "Try 'my_pets'"),
        ('source = "cats"', "mnist", "my_mnist"),
    ],
)
def test_a_bad_entry_is_refused_with_file_entry_and_advice(entry, name, advice, sides, cli):
    FILE.write_text(f'[datasets.good]\nsource = "cats"\n[datasets.{name}]\n{entry}\n')
    error = cli("list", code=1).err
    assert str(FILE.resolve()) in error and f"entry '{name}'" in error and advice in error
    with pytest.raises((DataError, UsageError), match=advice):
        build(name)
    assert build("good").splits == {"train": 3}


@pytest.mark.parametrize("name", ["mnist", "cycle_gan", "cat_photos", "2cats", "Cat Dog", "../up"])
def test_add_refuses_bad_and_taken_names(name, sides, cli):
    assert "my_datasets.toml" in cli("add", name, *sides, code=2).err and not FILE.exists()


def test_add_refuses_a_missing_source(cli):
    assert "nowhere does not exist" in cli("add", "pets", "--from", "nowhere", code=1).err and not FILE.exists()


def test_a_broken_file_breaks_only_its_own_datasets(photos):
    build("unregistered", photos)
    FILE.write_text('[datasets.pets]\nsource = "C:\\Users')
    run("python", "-c", "import my_datasets, tensorflow_datasets as t; t.builder_cls('mnist'); t.builder('cat_photos')")
    with pytest.warns(DatasetWarning, match="not valid TOML"):
        assert len(tfds.load("unregistered", split="train")) == 6
    with pytest.raises(DataError, match=r"my_datasets\.toml is not valid TOML.*with /"):
        tfds.load("pets")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_the_file_as_windows_saves_it(encoding):
    tree("caf\xe9", "1.jpg")
    FILE.write_bytes('[datasets.pets]\r\nsource = "caf\xe9"\r\n'.encode(encoding))
    assert build("pets").splits == {"train": 1}


def test_the_list_of_taken_names_is_tfdss_own():
    names = run(
        "python", "-c", "import tensorflow_datasets as t; print(*t.list_builders(with_community_datasets=False))"
    )
    assert lookup.tfds_names() == names.stdout.split()


def test_the_public_sets_match_tfdss_cycle_gan():
    stock = tfds.builder_cls("cycle_gan")
    assert sorted(stock.builder_configs) == sorted(path.stem for path in (ROOT / "checksums").iterdir())
    for name in stock.builder_configs:
        builder = tfds.builder(name)
        ((url, checksum),) = builder.url_infos.items()
        assert url.endswith(f"/{name}.zip") and checksum == stock.url_infos[url] and "Zhu" in builder.info.citation


def test_add_to_a_file_with_old_mac_line_ends(sides, cli):
    FILE.write_bytes(b'# Ours\r[datasets.one]\rsource = "cats"\r')
    cli("add", "two", *sides)
    assert {"one", "two"} <= set(states(cli))


def test_list_has_own_datasets_first_and_the_public_ones_in_one_line(cli, photos):
    cli("build", "zebras", "--from", photos)
    lines = cli("list").out.splitlines()
    (public,) = [line for line in lines if "horse2zebra" in line]
    assert "maps" in public and any(line.startswith("zebras") for line in lines[: lines.index(public)])
