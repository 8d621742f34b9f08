"""Pictures, files and processes for the tests."""

import contextlib
import functools
import importlib
import io
import json
import re
import shlex
import subprocess
import sys
import tarfile
import tempfile
import warnings
from pathlib import Path

import numpy as np
from PIL import Image

ROOT = Path(__file__).parent.parent
DUMMY = ROOT / "dummy_data"
BIN = Path(sys.executable).parent


def scene(seed, width=64, height=48):
    """Like a photo, it has detail at every scale and its channels share their edges."""
    random = np.random.default_rng(seed)

    def layer(cells, channels):
        coarse = random.integers(0, 256, (cells, cells, channels), np.uint8).squeeze()
        return np.atleast_3d(Image.fromarray(coarse).resize((width, height), Image.Resampling.BICUBIC))

    return (0.5 * layer(3, 3) + 0.3 * layer(7, 1) + 0.2 * layer(18, 1)).astype(np.uint8)


def encode(pixels, kind="JPEG", **options):
    buffer = io.BytesIO()
    picture = pixels if isinstance(pixels, Image.Image) else Image.fromarray(pixels)
    picture.save(buffer, kind, **({"quality": 90} | options))
    return buffer.getvalue()


def decode(data, mode="RGB"):
    return np.asarray(Image.open(io.BytesIO(data)).convert(mode))


def save(path, content, **options):
    """Writes bytes as they are, and pixels in the format of the path's extension."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    kind = "PNG" if path.suffix == ".png" else "JPEG"
    path.write_bytes(content if isinstance(content, bytes) else encode(content, kind, **options))
    return path


def tree(root, *paths):
    """A different photo at each path."""
    for number, path in enumerate(paths):
        save(Path(root, path), scene(number))
    return Path(root)


def gps_exif():
    tags = Image.Exif()
    tags.get_ifd(0x8825).update({1: "N", 2: (48.0, 51.0, 24.0), 3: "E", 4: (2.0, 21.0, 8.0)})
    return tags.tobytes()


def difference(first, second):
    assert np.shape(first) == np.shape(second)
    return np.abs(np.asarray(first, float) - np.asarray(second, float)).mean()


def manifest(report):
    file = Path(getattr(report, "path", report), "manifest.jsonl")
    return [json.loads(line) for line in file.read_text().splitlines()]


def by_path(report):
    return {row["path"]: row for row in manifest(report)}


def shard_bytes(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir() if "-of-" in path.name}


def read_back(report, split="train", decoded=False):
    """Each example by its file name, read by TFDS from the files alone."""
    import tensorflow_datasets as tfds

    builder = tfds.builder_from_directory(getattr(report, "path", report))
    keys = [key for key in ("image", "image_a", "image_b") if key in builder.info.features and not decoded]
    dataset = builder.as_dataset(split, decoders={key: tfds.decode.SkipDecoding() for key in keys})
    return {example["image/filename"].decode(): example for example in tfds.as_numpy(dataset)}


def class_names(report):
    return Path(report.path, "label.labels.txt").read_text().splitlines()


def build(*arguments, **options):
    """`my_datasets.build`, without its warnings. Whatever it finds by itself, its command must build the same."""
    import my_datasets

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", my_datasets.DatasetWarning)
        report = my_datasets.build(*arguments, **options)
        is_first = not (report.unchanged or report.changes or report.dry_run)
        is_local = not any("://" in word for word in report.command)
        if is_first and is_local and "--no-detect" in report.command and _has_found_anything(report):
            require_the_same_from_its_command(report)
    return report


def _has_found_anything(report):
    record = json.loads(Path(report.path, "my_datasets.json").read_text())
    return bool(record["reading"].keys() - record["options"].keys() - {"source", "a", "b", "detect"} or report.found)


def require_the_same_from_its_command(report):
    from click.testing import CliRunner

    from my_datasets.cli import app

    with tempfile.TemporaryDirectory() as folder:
        result = CliRunner().invoke(app, [*report.command[1:], "--data-dir", folder, "--json"], catch_exceptions=False)
        assert result.exit_code == 0, result.output
        assert shard_bytes(json.loads(result.stdout)["path"]) == shard_bytes(report.path), report.command


@contextlib.contextmanager
def no_warning():
    import my_datasets

    with warnings.catch_warnings():
        warnings.simplefilter("error", my_datasets.DatasetWarning)
        yield


def run(program, *arguments, code=0, **options):
    """A real process of a program in this environment."""
    result = subprocess.run(
        [BIN / program, *map(str, arguments)], capture_output=True, text=True, timeout=300, **options
    )
    assert result.returncode == code, result.stdout[-2000:] + result.stderr[-4000:]
    return result


def feature(value):
    import tensorflow as tf

    values = list(value) if isinstance(value, list | np.ndarray) else [value]
    if values and isinstance(values[0], str | bytes):
        encoded = [one.encode() if isinstance(one, str) else one for one in values]
        return tf.train.Feature(bytes_list=tf.train.BytesList(value=encoded))
    if values and isinstance(values[0], float | np.floating):
        return tf.train.Feature(float_list=tf.train.FloatList(value=values))
    return tf.train.Feature(int64_list=tf.train.Int64List(value=values))


def write_records(path, examples, compression=""):
    """Writes dicts, or ready payloads, with TensorFlow's own writer."""
    import tensorflow as tf

    Path(path).parent.mkdir(parents=True, exist_ok=True)
    with tf.io.TFRecordWriter(str(path), compression) as writer:
        for example in examples:
            if isinstance(example, dict):
                features = tf.train.Features(feature={key: feature(value) for key, value in example.items()})
                example = tf.train.Example(features=features).SerializeToString()
            writer.write(example)
    return Path(path)


def tagged(orientation):
    tags = Image.Exif()
    tags[0x0112] = orientation
    return tags.tobytes()


def files_in(folder):
    """Each file's bytes, by its path below the folder."""
    paths = (path for path in Path(folder).rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def labels_of(report, split="train"):
    """Each example's class by its file name, or None where it has none."""
    names = class_names(report)
    return {name: names[one["label"]] if one["label"] >= 0 else None for name, one in read_back(report, split).items()}


def splits_of(report):
    """The split of each file that was stored."""
    return {row["path"]: row["split"] for row in manifest(report) if row["outcome"] in ("kept", "converted")}


def write(path, text):
    return save(path, text.encode())


def numbered(count, pattern="in/{}.jpg"):
    """Photos whose names count from 0."""
    for number in range(count):
        save(pattern.format(number), scene(number))


def values_of(report, key="label", split="train"):
    """One feature of each example in plain values, in the order of the file names."""
    examples = read_back(report, split)
    return [np.asarray(examples[name][key]).tolist() for name in sorted(examples)]


def advice_in(text):
    """The flags that follow the last "add" or "give" in a message, as a shell would pass them."""
    flags = re.findall(r"(?:add|give|as in|build with) (--.*?)(?:\.?$|\. | to )", text, re.MULTILINE)
    return shlex.split(flags[-1])


def write_tar(path, members):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    with tarfile.open(path, "w:gz" if path.endswith("gz") else "w") as archive:
        for name, data in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))


def write_parquet(path, rows, features):
    import pyarrow.parquet

    Path(path).parent.mkdir(parents=True, exist_ok=True)
    described = {"huggingface": json.dumps({"info": {"features": {"image": {"_type": "Image"}, **features}}})}
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows).replace_schema_metadata(described), path, 2)


def ways_in(error):
    """The commands that an error prints, each as the arguments that follow `my-datasets`."""
    lines = map(str.strip, str(getattr(error, "value", error)).splitlines())
    return [shlex.split(line)[1:] for line in lines if line.startswith("my-datasets ")]


@functools.cache
def let_torchvision_load():
    """Beside a CPU build of PyTorch its compiled operators do not load, and its import looks for two of them."""
    import torch

    try:
        importlib.import_module("torchvision")
    except RuntimeError:
        for name in [name for name in sys.modules if name.startswith("torchvision")]:
            del sys.modules[name]
        for name in ("nms", "qnms"):
            torch.library.define(f"torchvision::{name}", "(Tensor dets, Tensor scores, float iou_threshold) -> Tensor")
