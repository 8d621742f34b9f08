"""`CheckedBuilder` against stock TFDS, and with bad pictures."""

import importlib
import io
import json
import os
import shutil
import tarfile
import zipfile
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
import tensorflow_datasets as tfds
from helpers import build, by_path, decode, encode, manifest, run, save, scene, tagged, tree
from own_builders import builder_of, built
from PIL import Image

import my_datasets
from my_datasets import CheckedBuilder, Config, DataError, UsageError

F = tfds.features


def beans():
    files = {}
    for split in ("train", "validation", "test"):
        with zipfile.ZipFile(f"{split}.zip", "w") as archive:
            for number, label in enumerate(["healthy", "bean_rust", "angular_leaf_spot"] * 2):
                archive.writestr(f"{split}/{label}/{label}_{number}.jpg", encode(scene(number, 500, 500)))
        files[split] = Path(f"{split}.zip").resolve()
    return list(files.values())


def flowers():
    with tarfile.open("flowers.tgz", "w:gz") as archive:
        for number, label in enumerate(["dandelion", "daisy", "tulips", "roses"] * 2):
            archive.add(save(f"flower_photos/{label}/{number}.jpg", scene(number, 50 + number)))
    return Path("flowers.tgz").resolve()


def cycle_gan():
    tree(
        "gan/apple2orange", *(f"{split}/{n}.jpg" for split in ("trainA", "trainB", "testA", "testB") for n in range(3))
    )
    return Path("gan").resolve()


def horses_or_humans():
    for split in ("train", "test"):
        with zipfile.ZipFile(f"{split}.zip", "w") as archive:
            for number, label in enumerate(["horses", "humans"] * 2):
                opaque = Image.fromarray(scene(number, 300, 300)).convert("RGBA" if number % 2 else "RGB")
                archive.writestr(f"{label}/{number}.png", encode(opaque, "PNG"))
    return [Path("train.zip").resolve(), Path("test.zip").resolve()]


def voc():
    root = Path("voc/VOCdevkit/VOC2007")
    for number in range(6):
        save(root / f"JPEGImages/{number}.jpg", scene(number), exif=tagged(6))
        box = "<xmin>2</xmin><ymin>3</ymin><xmax>20</xmax><ymax>30</ymax>"
        flags = "<pose>Left</pose><truncated>0</truncated><difficult>0</difficult>"
        objects = f"<object><name>cat</name>{flags}<bndbox>{box}</bndbox></object>" * (number % 3)
        size = "<size><width>64</width><height>48</height></size>"
        save(root / f"Annotations/{number}.xml", f"<annotation>{size}{objects}</annotation>".encode())
    for split, text in (("train", b"0\n1\n2\n"), ("val", b"3\n"), ("test", b"4\n5\n")):
        save(root / f"ImageSets/Main/{split}.txt", text)
    return dict.fromkeys(("trainval", "test"), Path("voc").resolve())


def fashion_mnist():
    files = {}
    for split, count in (("train", 60_000), ("test", 10_000)):
        pixels = np.random.default_rng(count).integers(0, 256, (count, 28, 28), np.uint8)
        files[f"{split}_data"] = save(f"{split}-images", bytes(16) + pixels.tobytes()).resolve()
        files[f"{split}_labels"] = save(f"{split}-labels", bytes(8) + bytes(n % 10 for n in range(count))).resolve()
    return files


@pytest.mark.parametrize("make", [beans, flowers, cycle_gan, horses_or_humans, voc, fashion_mnist])
def test_in_front_of_tfdss_own_builders_it_gives_what_they_give(make):
    stock_class, files = tfds.builder_cls({"flowers": "tf_flowers"}.get(make.__name__, make.__name__)), make()

    class Safe(CheckedBuilder, stock_class, skip_registration=True):
        name = stock_class.name
        OPTIONS = {"orientation": "stored"}  # TFDS leaves the photos of voc sideways.

    config = tfds.download.DownloadConfig(try_download_gcs=False, max_examples_per_split=20)
    stock, safe = stock_class(data_dir="stock"), Safe(data_dir="safe")
    with mock.patch.multiple(
        tfds.download.DownloadManager, download=lambda *_: files, download_and_extract=lambda *_: files
    ):
        stock.download_and_prepare(download_config=config)
        safe.download_and_prepare(download_config=config)
    assert Safe.url_infos.items() >= stock_class.url_infos.items()
    ours, theirs = (tfds.builder_from_directory(one.data_dir) for one in (safe, stock))
    assert list(ours.info.splits) == list(theirs.info.splits)
    for split in theirs.info.splits:
        found, expected = (list(tfds.as_numpy(one.as_dataset(split))) for one in (ours, theirs))
        assert expected
        np.testing.assert_equal(found, expected)
    described = [json.loads(Path(one.data_dir, "dataset_info.json").read_text()) for one in (safe, stock)]
    for info in described:
        del info["moduleName"]
        for split in info["splits"]:
            del split["numBytes"]
    assert described[0] == described[1]
    assert described[0]["description"]
    for path in Path(stock.data_dir).iterdir():
        if "-of-" not in path.name and path.name != "dataset_info.json":
            assert path.read_bytes() == Path(safe.data_dir, path.name).read_bytes()


def test_it_brings_no_hooks_of_its_own():
    assert CheckedBuilder.__abstractmethods__ == {"_info", "_split_generators", "_generate_examples"}


def test_every_way_to_yield_a_picture_is_checked_and_a_bad_one_is_named(capsys):
    data = encode(scene(0))
    pictures = {
        "path": save("in/good.jpg", data),
        "text": str(save("in/turned.jpg", scene(0).transpose(1, 0, 2), exif=tagged(5))),
        "file": io.BytesIO(data),
        "bytes": data,
        "array": scene(0),
        "wide array": scene(0).astype(np.int64),
        "floats": scene(0) / 255,
        "Pillow": Image.fromarray(scene(0)),
        "png": encode(scene(0), "PNG"),
        "webp": encode(scene(0), "WEBP"),
    }
    bad = {"junk": b"not a jpeg", "cut": data[:400], "gone": "in/gone.jpg", "none": None, "line": np.zeros(5)}
    examples = {key: {"image": value, "id": key} for key, value in (pictures | bad).items()}
    builder, found = built({"image": F.Image(), "id": F.Text()}, examples, ["image"])
    stored = {one["id"].decode(): one["image"] for one in found}
    assert stored.keys() == pictures.keys()
    assert all(np.abs(decode(one).astype(int) - scene(0)).mean() < 4 for one in stored.values())
    assert [stored[key] for key in ("path", "file", "bytes", "png")] == [data, data, data, pictures["png"]]
    assert np.array_equal(decode(stored["array"]), scene(0))
    assert {row["key"] for row in manifest(builder.data_dir) if row["outcome"] == "skipped"} == bad.keys()
    summary = capsys.readouterr().err
    assert "junk: not a picture" in summary
    assert "in/gone.jpg: cannot be read" in summary


@pytest.mark.parametrize(
    ("feature", "shape", "magic"),
    [
        (F.Image(encoding_format="jpeg"), (48, 64, 3), b"\xff\xd8"),
        (F.Image(shape=(20, 30, 3)), (20, 30, 3), b"\x89P"),
        (F.Image(shape=(None, None, 1)), (48, 64, 1), b"\x89P"),
        (F.Image(shape=(24, None, 4)), (24, 32, 4), b"\x89P"),
    ],
)
def test_a_picture_is_fitted_to_its_feature(feature, shape, magic):
    builder, (one,) = built({"image": feature}, {0: {"image": encode(scene(0), "PNG")}}, ["image"])
    assert one["image"].startswith(magic)
    assert next(iter(builder.as_dataset("train")))["image"].shape == shape


def test_nested_features_keep_their_values_and_their_pictures_are_checked_but_not_turned():
    features = {
        "views": F.Sequence({"image": F.Image(), "box": F.BBoxFeature()}),
        "scan": {
            "depth": F.Image(shape=(None, None, 1), dtype=np.uint16),
            "heat": F.Image(shape=(2, 2, 1), dtype=np.float32),
        },
        "ragged": F.Sequence(F.Sequence(np.int32)),
        "when": F.Tensor(shape=(), dtype=np.float64, encoding="bytes"),
    }
    box, depth = F.BBox(0.1, 0.2, 0.3, 0.4), np.arange(12, dtype=np.uint16).reshape(3, 4, 1) * 5000
    rest = {
        "scan": {"depth": depth, "heat": np.float32([[[0.5], [1e9]]] * 2)},
        "ragged": [[1], [2, 3]],
        "when": 1700000001.5,
    }
    photo = encode(scene(0), exif=tagged(6))
    examples = {
        "list": {"views": [{"image": photo, "box": box}] * 2, **rest},
        "columns": {"views": {"image": [photo] * 2, "box": [box] * 2}, **rest},
        "bad": {"views": [{"image": photo, "box": box}, {"image": b"", "box": box}], **rest},
    }
    builder, found = built(features, examples)
    assert len(found) == 2
    for one in found:
        assert one["views"]["image"].shape == (2, 48, 64, 3)
        assert np.array_equal(one["scan"]["depth"], depth)
        assert (one["scan"]["heat"].max(), one["ragged"].to_list(), one["when"]) == (1e9, [[1], [2, 3]], 1700000001.5)
    assert [row["outcome"] for row in manifest(builder.data_dir) if row["key"] == "bad"] == ["skipped"] * 3


def test_a_box_survives_a_crop_and_a_resize():
    features = {"image": F.Image(), "box": F.BBoxFeature()}
    examples = {0: {"image": scene(0), "box": F.BBox(0.0, 0.0, 1.0, 1.0)}}
    cropped = built(features, examples, options={"size": 24, "fit": "crop"}, data_dir="cropped")[1][0]
    assert (cropped["image"].shape, cropped["box"].tolist()) == ((24, 24, 3), [0, 0, 1, 1])
    assert built(features, examples, options={"size": 24})[1][0]["image"].shape == (24, 32, 3)


def test_a_generator_may_refill_its_array():
    def examples():
        pixels = np.zeros((8, 8, 3), np.uint8)
        for number in range(40):
            pixels[:] = number
            yield number, {"image": pixels, "n": number}

    _, found = built({"image": F.Image(), "n": np.int64}, examples())
    assert [one["image"].max() for one in found] == [one["n"] for one in found]


def test_disable_shuffling_orders_by_key_and_repeated_keys_are_refused():
    features = {"image": F.Image(), "n": np.int64}
    examples = [(n, {"image": scene(n), "n": n}) for n in (5, 300, 1, 40)]
    assert [one["n"] for one in built(features, examples, disable_shuffling=True)[1]] == [1, 5, 40, 300]
    builder = builder_of(features, examples * 2, data_dir="twice")
    with pytest.raises(DataError, match="share a key"):
        builder.download_and_prepare()
    builder.download_and_prepare(download_config=tfds.download.DownloadConfig(ignore_duplicates=True))
    assert builder.info.splits["train"].num_examples == 4


def test_a_wrong_example_is_named_without_being_dumped():
    with pytest.raises(DataError, match=r"The example 'k' of train.*'dog' is not among") as caught:
        built({"image": F.Image(), "label": F.ClassLabel(names=["cat"])}, {"k": {"image": scene(0), "label": "dog"}})
    assert len(str(caught.value)) < 300


def test_a_failed_rebuild_keeps_the_old_data():
    def failing():
        yield 0, {"image": scene(1)}
        raise RuntimeError("halfway")

    builder, _ = built({"image": F.Image()}, {n: {"image": scene(n)} for n in range(3)})
    again = builder_of({"image": F.Image()}, failing())
    again.download_and_prepare()  # As in TFDS, data that is there is reused.
    with pytest.raises(RuntimeError, match="halfway"):
        again.download_and_prepare(
            download_config=tfds.download.DownloadConfig(download_mode=tfds.GenerateMode.REUSE_CACHE_IF_EXISTS)
        )
    assert len(list(again.as_dataset("train"))) == 3
    assert sorted(os.listdir(Path(builder.data_dir).parent)) == [".my_datasets.lock", "1.0.0"]


@pytest.mark.beyond_a_notebook
def test_what_cannot_be_honoured_is_refused_by_name():
    import apache_beam as beam

    base = type(builder_of({"image": F.Image()}, {0: {"image": scene(0)}}))
    refused = {
        "_example_writer": {"_example_writer": lambda self: None},
        "Beam transform": {"_generate_examples": lambda self: beam.Create([])},
        "Beam pipeline": {"_split_generators": lambda self, dl_manager, pipeline: {}},
        "test_fraction": {"OPTIONS": {"test_fraction": 0.2}},
    }
    for cause, namespace in refused.items():
        with pytest.raises(UsageError, match=cause):
            type(base)("Odd", (base,), namespace, skip_registration=True)().download_and_prepare()
    with pytest.raises(UsageError, match="Did you mean 'size'"):
        Config(name="small", sise=3)


BUILDER_FILE = """
import tensorflow_datasets as tfds
import my_datasets

class Builder(my_datasets.CheckedBuilder):
    VERSION = tfds.core.Version("1.2.0")
    MANUAL_DOWNLOAD_INSTRUCTIONS = "Give the photos."
    BUILDER_CONFIGS = [my_datasets.Config(name="full"), my_datasets.Config(name="px16", size=16, description="Small.")]

    def _info(self):
        features = tfds.features.FeaturesDict({"image": tfds.features.Image(), "label": tfds.features.ClassLabel()})
        about = {"supervised_keys": ("image", "label"), "metadata": tfds.core.MetadataDict()}
        return self.dataset_info_from_configs(features=features, **about)

    def _split_generators(self, dl_manager):
        self.info.features["label"].names = ["tabby", "black"]
        self.info.metadata["seen"] = 0
        (self.data_path / "vocabulary.txt").write_text("words")
        return [tfds.core.SplitGenerator(name="all_of_them", gen_kwargs={"folder": dl_manager.manual_dir})]

    def _generate_examples(self, folder):
        for path in folder.glob("*/*.jpg"):
            self.info.metadata["seen"] += 1
            yield path.name, {"image": path, "label": path.parent.name}

    def _post_download_and_prepare_hook(self):
        (self.data_path / "hook.txt").write_text(str(self.info.splits["all_of_them"].num_examples))
"""


@pytest.mark.beyond_a_notebook
def test_a_dataset_folder_through_tfds_build(photos, data_dir, cli):
    save("my_pets/my_pets_dataset_builder.py", BUILDER_FILE.encode())
    for name, text in {
        "README.md": "Our pets.",
        "CITATIONS.bib": "@misc{pets}",
        "TAGS.txt": "",
        "__init__.py": "",
    }.items():
        save(f"my_pets/{name}", text.encode())
    save(photos / "black/bad.jpg", b"")
    run("tfds", "build", "my_pets", f"--manual_dir={photos}")
    dataset, info = tfds.load("my_pets/px16", split="all_of_them", with_info=True, as_supervised=True)
    assert (info.description, info.citation, info.config_description) == ("Our pets.", "@misc{pets}", "Small.")
    assert (info.metadata["seen"], info.features["label"].names) == (7, ["tabby", "black"])
    assert {image.shape[0] for image, _ in dataset} == {16}
    assert {one["image"].shape[0] for one in tfds.load("my_pets", split="all_of_them")} == {48}
    folder = data_dir / "my_pets/px16/1.2.0"
    assert [(folder / name).read_text() for name in ("vocabulary.txt", "hook.txt")] == ["words", "6"]
    assert by_path(folder)["black/bad.jpg"]["outcome"] == "skipped"
    assert cli("verify", "my_pets/px16", "--json").json["records"] == 6
    assert "is not loaded here" in cli("build", "my_pets", "--from", photos, code=1).err
    for framework in ("tf", "numpy"):
        batches = my_datasets.batches(
            "my_pets", "all_of_them", batch_size=6, size=8, as_supervised=True, framework=framework
        )
        assert [sorted(np.asarray(labels)) for _, labels in batches] == [[0, 0, 0, 1, 1, 1]]

    save(folder / "notes.txt", b"mine")
    shutil.rmtree(photos / "black")
    run("tfds", "build", "my_pets", "--config=px16", "--manual_dir=missing", "--overwrite", code=1)
    assert len(tfds.load("my_pets/px16", split="all_of_them")) == 6
    run("tfds", "build", "my_pets", "--config=px16", f"--manual_dir={photos}", "--overwrite")
    assert len(tfds.load("my_pets/px16", split="all_of_them")) == 3
    assert (folder / "notes.txt").read_bytes() == b"mine"


def test_cat_photos_can_be_copied_as_a_template(photos, monkeypatch, tmp_path):
    shutil.copytree(Path(my_datasets.__file__).with_name("cat_photos"), "dog_photos")
    os.rename("dog_photos/cat_photos_dataset_builder.py", "dog_photos/dog_photos_dataset_builder.py")
    save("dog_photos/README.md", b"Dogs.")
    monkeypatch.syspath_prepend(tmp_path)
    builder_class = importlib.import_module("dog_photos.dog_photos_dataset_builder").Builder
    assert "_" not in "".join(
        line for line in Path("dog_photos/dog_photos_dataset_builder.py").read_text().split("\n") if "import" in line
    ).replace("tensorflow_datasets", "").replace("my_datasets", "")
    with pytest.raises(DataError, match="has no photos"):
        builder_class().download_and_prepare()
    assert build("dog_photos", photos).splits == {"train": 6}
    assert builder_class().info.description == "Dogs."


def test_readers_take_nested_features():
    features = {
        "image": F.Image(),
        "objects": F.Sequence({"box": F.BBoxFeature()}),
        "vector": F.Tensor(shape=(3,), dtype=np.float32),
        "ragged": F.Sequence(F.Sequence(np.int32)),
    }
    examples = {
        n: {
            "image": scene(n),
            "objects": [{"box": F.BBox(0.0, 0.0, 1.0, 1.0)}] * n,
            "vector": [n] * 3,
            "ragged": [[n], [1, 2]],
        }
        for n in range(4)
    }
    built(features, examples)
    assert sorted(len(one["objects"]["box"]) for one in my_datasets.source("mine")) == [0, 1, 2, 3]
    for options in ({}, {"pure_tf": True}, {"framework": "numpy"}):
        (batch,) = my_datasets.batches("mine", batch_size=4, size=8, **options)
        assert batch["image"].shape == (4, 8, 8, 3)
        counts = (np.asarray(batch["objects"]["box"])[..., 0] >= 0).sum(axis=1)
        assert counts.tolist() == np.asarray(batch["vector"])[:, 0].tolist()
