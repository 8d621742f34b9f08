"""TFRecord files as people write them by hand."""

import base64
import json
import re

import numpy as np
import pytest
import tensorflow as tf
from helpers import (
    DUMMY,
    build,
    class_names,
    decode,
    difference,
    encode,
    feature,
    read_back,
    run,
    save,
    scene,
    write_records,
)

from my_datasets import DataError, UsageError, read_records

PICTURES = [scene(n, 72, 56) for n in range(3)]
SIZE = {"height": 56, "width": 72, "depth": 3}


def planar(picture):
    return picture.transpose(2, 0, 1)


# How a picture was written, what it must read as, and what `inspect` must find.
MISTAKES = {
    "raw": (lambda p: {"image": p.tobytes(), **SIZE}, None, "times larger than it need be"),
    "int64": (lambda p: {"image": p.astype(np.int64).tobytes(), **SIZE}, None, "8 bytes a value; the values are int64"),
    "float64": (lambda p: {"image": p.astype(np.float64).tobytes(), **SIZE}, None, "the values are float64"),
    "float64 0-1": (lambda p: {"image": (p / 255).tobytes(), **SIZE}, lambda p: p / 255, "the values are float64"),
    "float32": (
        lambda p: {"image": np.float32(p / 255).tobytes(), **SIZE},
        lambda p: p / 255,
        "the values are float32",
    ),
    "uint16": (
        lambda p: {"image": (p * np.uint16(257)).tobytes(), **SIZE},
        lambda p: p * 257.0,
        "the values are uint16",
    ),
    "uint16 0-255": (lambda p: {"image": p.astype(np.uint16).tobytes(), **SIZE}, None, "the values are uint16"),
    "no shape": (lambda p: {"image": p.tobytes()}, None, "56x72x3 is a guess"),
    "no shape, int64": (lambda p: {"image": p.astype(np.int64).tobytes()}, None, "is a guess"),
    "no shape, planes": (lambda p: {"image": planar(p).tobytes()}, None, "channels-first"),
    "float list": (lambda p: {"image": (p[..., 0] / 255).ravel()}, lambda p: p[..., :1] / 255, "56x72x1 is a guess"),
    "int list": (lambda p: {"image": p.ravel().astype(int)}, None, "is a guess"),
    "wrong depth": (lambda p: {"image": encode(p, "PNG"), **SIZE, "depth": 1}, None, "the image wins"),
    "wrong raw depth": (lambda p: {"image": p.tobytes(), **SIZE, "depth": 1}, None, "contradicts the stored depth"),
    "swapped size": (lambda p: {"image": p.tobytes(), "height": 72, "width": 56}, None, "wrong way round"),
    "single bytes": (lambda p: {"image": [bytes([b]) for b in encode(p, "PNG")]}, None, "list of single bytes"),
    "bytes as ints": (lambda p: {"image": list(encode(p, "PNG"))}, None, "list of single bytes"),
    "StyleGAN": (lambda p: {"image": planar(p).tobytes(), "shape": [3, 56, 72]}, None, "channels-first"),
    "planes": (lambda p: {"image": planar(p).tobytes(), **SIZE}, None, "channels-first"),
    "base64": (lambda p: {"image": base64.b64encode(encode(p, "PNG"))}, None, "base64"),
    "TFRecorder": (
        lambda p: {"image": base64.urlsafe_b64encode(p.tobytes()), "image_height": 56, "image_width": 72},
        None,
        "base64",
    ),
    "tensor": (lambda p: {"image": tf.io.serialize_tensor(np.float32(p)).numpy()}, None, "serialize_tensor"),
    "tensor, planes": (lambda p: {"image": tf.io.serialize_tensor(planar(p)).numpy()}, None, "channels-first"),
    "string tensor": (lambda p: {"image": tf.io.serialize_tensor(encode(p, "PNG")).numpy()}, None, "serialize_tensor"),
}


def run_snippet(text):
    """Runs the snippet exactly as `inspect` prints it."""
    names = {}
    exec(re.search(r"```python\n(.*)```", text, re.DOTALL)[1], names)
    return list(names["dataset"])


@pytest.mark.parametrize("mistake", MISTAKES)
def test_each_mistake_is_explained_read_parsed_and_repacked(mistake, cli):
    write, meant, finding = MISTAKES[mistake]
    write_records("file", [{**write(picture), "label": n, "name": f"{n}.jpg"} for n, picture in enumerate(PICTURES)])
    expected = np.stack([meant(picture) if meant else picture for picture in PICTURES])
    text = cli("inspect", "file").out
    assert finding in text and "my_datasets" not in text[text.index("import") : text.index("files =")]
    records = read_records("file")
    for found in (
        records.to_numpy()["image"],
        [one["image"] for one in records.as_dataset()],
        [one["image"] for one in run_snippet(text)],
    ):
        assert difference(found, expected) < 1e-6
    report = build("x", "file")
    example = read_back(report, decoded=True)["2.jpg"]
    assert (
        example["label"] == 2
        and difference(example["image"], PICTURES[2][..., [0, 0, 0] if expected.shape[-1] == 1 else [0, 1, 2]]) < 3
    )
    assert "raw" not in mistake or report.dataset_bytes * 2 < report.source_bytes


def test_the_233x233_int64_picture(cli):
    picture = scene(1, 233, 233)
    write_records("file", [{"image_raw": picture.astype(np.int64).tobytes(), "height": 233, "width": 233, "depth": 3}])
    assert "1,302,936 bytes for 233x233x3, which is 8 bytes a value" in cli("inspect", "file").out
    (example,) = read_records("file")
    assert example["image_raw"].dtype == np.uint8 and np.array_equal(example["image_raw"], picture)


def test_shapes_that_differ_from_record_to_record(cli):
    pictures = [scene(n, *size) for n, size in enumerate([(200, 150), (150, 200), (97, 131), (120, 250), (160, 90)])]
    write_records("file", [{"pixels": picture.tobytes()} for picture in pictures])
    found = read_records("file").to_numpy()["pixels"]
    assert isinstance(found, list) and all(map(np.array_equal, found, pictures))
    assert all(map(np.array_equal, [one["pixels"] for one in run_snippet(cli("inspect", "file").out)], pictures))


def test_an_unclear_shape_lists_candidates_and_takes_an_answer(cli):
    ramp = np.linspace(0, 255, 48 * 64 * 3).astype(np.uint8)
    write_records("file", [{"image": ramp.tobytes()}])
    with pytest.raises(DataError, match=r"Candidates: .*48x64x3.*shape="):
        list(read_records("file"))
    assert "--shape" in cli("inspect", "file").out and "--shape" in cli("build", "x", "--from", "file", code=1).err
    assert next(iter(read_records("file", shape=(48, 64, 3), dtype=np.uint8)))["image"].shape == (48, 64, 3)
    assert cli("build", "x", "--from", "file", "--shape", "48x64x3", "--json").json["converted"] == 1
    with pytest.raises(UsageError, match="10x10"):
        read_records("file", shape=(10, 10))


def test_what_is_no_picture_is_not_called_one(cli):
    random, time = np.random.default_rng(0), np.arange(4096)

    def example():
        return {
            "a": random.normal(size=768),
            "b": np.maximum(random.normal(size=1024), 0),
            "c": random.normal(size=3072).astype(np.float32).tobytes(),
            "d": random.integers(0, 30_000, 784),
            "e": random.bytes(3072),
            "f": np.sin(time * 2 * np.pi / 64),
            "g": random.normal(size=1024).cumsum(),
            "h": np.eye(784)[random.integers(784)],
            "i": "a caption that goes on " * 64,
            "j": random.bytes(32).hex(),
            "k": tf.io.serialize_tensor(random.normal(size=(16, 64))).numpy(),
        }

    write_records("file", [example() for _ in range(20)])
    features = cli("inspect", "file", "--json").json["features"]
    assert {one["content"] for one in features.values()} == {"numbers", "bytes", "text"} and features["j"][
        "kind"
    ] == "text"
    assert next(iter(read_records("file")))["k"].shape == (16, 64)


@pytest.mark.parametrize("labels", [[0], [0, 0, 0], [0, 1, 2]])
def test_one_record_per_row_is_put_together(labels, cli):
    pictures = [scene(n, 256, 256) for n in range(len(labels))]
    rows = [(row, label) for picture, label in zip(pictures, labels, strict=True) for row in picture]
    write_records(
        "file",
        [{"image_raw": row.tobytes(), "height": 256, "width": 3, "depth": 1, "label": label} for row, label in rows],
    )
    found = read_records("file").to_numpy()
    assert np.array_equal(found["image_raw"], pictures) and found["label"].tolist() == labels
    text = cli("inspect", "file").out
    assert "one row of 256 pixels" in text and len(run_snippet(text)) == build("x", "file").converted == len(labels)


def test_records_of_paths_need_a_root(photos, cli):
    write_records(
        "file", [{"path": "/home/me/pets/tabby/0.jpg"}, {"path": "C:\\pets\\black\\1.jpg"}, {"path": "../file.jpg"}]
    )
    save("file.jpg", scene(0))
    assert (
        "only file paths" in cli("inspect", "file").out and "--root" in cli("build", "x", "--from", "file", code=1).err
    )
    assert np.array_equal(
        next(iter(read_records("file", root=photos)))["path"], decode((photos / "tabby/0.jpg").read_bytes())
    )
    report = build("x", "file", root=photos)
    assert report.kept == 2 and "not found under" in report.skipped_files["../file.jpg"]
    (tabby,) = (example for name, example in read_back(report).items() if name.endswith("/pets/tabby/0.jpg"))
    assert tabby["image"] == (photos / "tabby/0.jpg").read_bytes()


def test_object_detection_and_imagenet_features_are_kept(cli):
    def example(n, boxes):
        return {
            "image/encoded": encode(PICTURES[n]),
            "image/filename": "same.jpg",
            "image/height": 56,
            "image/width": 72,
            "image/class/label": 2 * n + 1,
            "image/class/text": f"class{n}",
            "image/object/bbox/xmin": [0.25] * boxes,
            "image/object/class/text": ["cat"] * boxes,
        }

    write_records("file", [example(0, 1), example(1, 3)], "GZIP")
    assert [len(one["image/object/bbox/xmin"]) for one in run_snippet(cli("inspect", "file").out)] == [1, 3]
    report = build("x", "file")
    first, second = (one for _, one in sorted(read_back(report).items()))
    assert first["image"] == encode(PICTURES[0]) and second["image/object/class/text"].tolist() == [b"cat"] * 3
    assert class_names(report)[second["label"]] == "class1" and first["image/object/bbox/xmin"].tolist() == [0.25]


def test_missing_values_and_varying_types(cli):
    rows = [
        {"jpg": encode(PICTURES[0]), "txt": "a", "score": 0.5},
        {"jpg": b"", "txt": "", "score": b""},
        {"jpg": encode(PICTURES[1])},
    ]
    write_records("file", rows)
    result = cli("inspect", "file", "--json").json
    assert result["features"]["txt"]["present"] == 2 and "missing or empty in 1 of 3" in json.dumps(result["findings"])
    assert [one["score"] for one in read_records("file")] == [0.5, None, None]
    assert [one["jpg"].shape[0] for one in run_snippet(cli("inspect", "file").out)] == [56, 0, 56]
    assert (build("x", "file").kept, build("x", "file").skipped) == (2, 1)


def test_sequence_examples_and_bare_records(cli):
    lists = {"frames": [feature(encode(picture)) for picture in PICTURES], "xy": [feature([1.0, 2.0])] * 3}
    example = tf.train.SequenceExample(
        context=tf.train.Features(feature={"label": feature(1)}),
        feature_lists=tf.train.FeatureLists(
            feature_list={key: tf.train.FeatureList(feature=steps) for key, steps in lists.items()}
        ),
    )
    write_records("file", [example.SerializeToString()])
    text, (found,) = cli("inspect", "file").out, read_records("file")
    assert "SequenceExample" in text and len(found["frames"]) == 3 and found["xy"].shape == (3, 2)
    assert run_snippet(text)[0]["frames"].shape == (3, 56, 72, 3) and build("x", "file").kept == 3
    del example.feature_lists.feature_list["frames"]
    assert run_snippet(cli("inspect", write_records("file", [example.SerializeToString()])).out)[0]["xy"].shape[0] == 3
    assert run_snippet(cli("inspect", write_records("bare", map(encode, PICTURES))).out)[2]["record"].shape == (
        56,
        72,
        3,
    )


def test_a_key_that_turns_up_late_is_counted_and_the_sample_is_owned_up_to(cli):
    write_records("file", [{"n": n} for n in range(1500)] + [{"n": 0, "late": encode(PICTURES[0])}])
    result = cli("inspect", "file", "--json").json
    assert result["records"] == 1501 and result["features"]["late"]["kind"] == "encoded image"
    assert "judged from a sample" in cli("inspect", "file").out


def test_kaggles_two_folders_become_one_unpaired_dataset(cli):
    for folder, files in (("trip [2020]/monet_tfrec", 2), ("photo_tfrec", 1)):
        for n in range(files):
            write_records(
                f"{folder}/{n}.tfrec", [{"image": encode(PICTURES[n]), "image_name": f"id{n}", "target": "monet"}]
            )
    assert [
        cli("inspect", path, "--json").json["records"] for path in ("trip [2020]", "trip [2020]/monet_tfrec/*.tfrec")
    ] == [2, 2]
    cli("add", "monet", "--a", "trip [2020]/monet_tfrec", "--b", "photo_tfrec")
    report = build("monet")
    assert report.splits == {"trainA": 2, "trainB": 1} and read_back(report, "trainA")["id1"]["image"] == encode(
        PICTURES[1]
    )


@pytest.mark.parametrize("source", ["cat_photos", "cat2dog", "cat2mask"])
def test_a_tfds_directory_repacks_to_the_same_dataset(source):
    first = build("first", DUMMY / source, num_shards=2)
    second = build("second", first.path)
    assert (second.kind, second.splits) == (first.kind, first.splits)
    for split in first.splits:
        assert read_back(second, split) == read_back(first, split)


def test_inspect_loads_neither_tensorflow_nor_tfds(monkeypatch):
    write_records("file", [{"image": PICTURES[0].tobytes()}])
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    imports = run("my-datasets", "inspect", "file").stderr
    assert "numpy" in imports and "tensorflow" not in imports


@pytest.mark.parametrize(
    ("photo_key", "mask_key", "prefix"),
    [("image_raw", "mask_raw", ""), ("image/encoded", "image/segmentation/class/encoded", "image/"), ("y", "x", "")],
)
def test_a_photos_stored_depth_is_not_held_against_its_mask(photo_key, mask_key, prefix, cli):
    def findings(depth):
        sizes = {f"{prefix}height": 48, f"{prefix}width": 64, f"{prefix}depth": depth}
        row = {photo_key: encode(scene(0)), mask_key: encode(np.eye(48, 64, dtype=np.uint8), "PNG"), **sizes}
        found = cli("inspect", write_records("in.tfrecord", [row]), "--json").json["findings"]
        return [finding["feature"] for finding in found]

    assert findings(3) == []
    assert findings(1) == [photo_key]
