"""Our writer against TFDS's, and the promise of the same bytes from the same input."""

import dataclasses
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
import tensorflow_datasets as tfds
from helpers import build, manifest, read_back, save, scene, shard_bytes, tree
from tensorflow_datasets.core.utils import shard_utils
from tensorflow_datasets.proto import tf_example_generated_pb2

import my_datasets
from my_datasets.building import check
from my_datasets.registry import lookup
from my_datasets.stored import order
from my_datasets.stored.dataset import Stored

ROWS = (
    b'{"file_name": "a/0.jpg", "n": -3, "x": 0.1, "ns": [1, 300], "xs": [0.5], "words": ["a", "\\u732b"], "word": "b"}'
)


@pytest.fixture
def forty():
    tree("in", *(f"{'ab'[n % 2]}/{n}.jpg" for n in range(40)), "test/c/0.jpg", "test/c/1.jpg", "test/c/2.png")
    save("in/a/bad.jpg", b"")
    save("in/metadata.jsonl", ROWS)
    return "in"


@pytest.mark.parametrize("file_format", ["tfrecord", "array_record", "parquet"])
def test_shards_and_descriptions_equal_those_of_the_stock_writer(file_format, forty, monkeypatch):
    lookup.register(
        "x", forty, description=" Two\n lines ", homepage="https://example.org", citation="@misc{}", license="CC0"
    )
    ours = Stored.at(Path(build("x", file_format=file_format, num_shards=3).path))
    source = tfds.builder("x")

    class Stock(tfds.core.GeneratorBasedBuilder, skip_registration=True):
        name, VERSION, __module__ = "x", source.VERSION, "my_datasets"

        def _info(self):
            about = {
                key: getattr(source.info, key) for key in ("description", "homepage", "citation", "supervised_keys")
            }
            return tfds.core.DatasetInfo(builder=self, features=source.info.features, license="CC0", **about)

        def _split_generators(self, dl_manager):
            return source._split_generators(dl_manager)

        def _generate_examples(self):
            raise NotImplementedError

    stock = Stock(data_dir="stock", file_format=file_format)
    stock.download_and_prepare(download_config=tfds.download.DownloadConfig(num_shards=3, try_download_gcs=False))
    theirs = dataclasses.replace(ours, path=Path(stock.data_dir))
    # The protobuf runtime orders an example's keys differently in each process, so the stock bytes are sorted first.
    canonical = tf_example_generated_pb2.Example.FromString
    for our_shard, their_shard in zip(ours.shards(), theirs.shards(), strict=True):
        pairs = list(zip(ours.payloads(our_shard), theirs.payloads(their_shard), strict=True))
        assert pairs and all(canonical(one) == canonical(other) and len(one) == len(other) for one, other in pairs)
    for path in theirs.path.iterdir():
        assert "-of-" in path.name or path.read_text() == (ours.path / path.name).read_text(), path.name


@pytest.mark.parametrize(("records", "megabytes"), [(1, 500), (10, 1), (3, 100), (300, 1), (2000, 3), (5000, 20)])
def test_shards_are_cut_where_tfds_cuts_them(records, megabytes):
    count = shard_utils.ShardConfig().get_number_shards(records * (megabytes << 20), records)
    ends = order.shard_ends(np.full(records, (megabytes << 20) + 16), None, 64 << 20, 1 << 30)
    assert ends == shard_utils.get_shard_boundaries(records, count)


def test_the_largest_shard_size_is_honoured(forty):
    report = build("x", forty, max_shard_size=6000)
    assert max(map(len, shard_bytes(report.path).values())) <= 6000 and len(read_back(report)) == 40


def test_the_order_of_arrival_does_not_matter(forty):
    class Reversed(my_datasets.PhotosBuilder, skip_registration=True):
        name, SOURCE = "x", forty

        def _generate_examples(self, split):
            yield from reversed(list(super()._generate_examples(split)))

    builder = Reversed(data_dir="reversed")
    builder.download_and_prepare(download_config=tfds.download.DownloadConfig(num_shards=3))
    plain = build("x", forty, num_shards=3)
    assert len(shard_bytes(plain.path)) == 6
    assert shard_bytes(builder.data_dir) == shard_bytes(plain.path)
    assert manifest(builder.data_dir) == manifest(plain)


def test_the_same_bytes_whatever_the_workers_and_the_listing_order(forty, monkeypatch):
    first = build("x", forty, data_dir="one", workers=1, size=20)
    listdir = os.listdir
    monkeypatch.setattr(os, "listdir", lambda path: listdir(path)[::-1])
    second = build("x", shutil.copytree(forty, "copy"), data_dir="two", workers=7, size=20)
    assert shard_bytes(first.path) == shard_bytes(second.path) and manifest(first) == manifest(second)


def test_a_rebuild_converts_only_what_changed_and_equals_a_clean_build(forty, monkeypatch):
    build("x", forty, size=20, num_shards=2)
    save("in/new/1.jpg", scene(100))
    save("in/a/2.jpg", scene(101))
    prepared, prepare = [], check.align
    monkeypatch.setattr(check, "align", lambda *arguments: prepared.append(1) or prepare(*arguments))
    again = build("x", forty, size=20, num_shards=2)
    assert (again.reused, len(prepared)) == (42, 3)
    clean = build("x", forty, size=20, num_shards=2, data_dir="clean")
    assert shard_bytes(again.path) == shard_bytes(clean.path) and manifest(again) == manifest(clean)
    assert build("x", forty, size=21).reused == 0


def test_damaged_earlier_work_is_not_reused(forty):
    shard = next(Path(build("x", forty, size=20).path).glob("*train*"))
    expected = shard.read_bytes()
    shard.write_bytes(expected[:500] + bytes(10) + expected[510:])
    os.utime("in/test/c/0.jpg")
    assert build("x", forty, size=20).reused == 41 and shard.read_bytes() == expected


@pytest.mark.parametrize("file_format", ["tfrecord", "array_record", "parquet"])
def test_a_long_shard_holds_every_record(file_format, data_dir):
    """TFDS's parquet writer would keep 150 of these."""
    build("x", np.full((250, 8, 8, 3), 200, np.uint8), data_dir=data_dir, file_format=file_format)
    if file_format == "array_record":
        found = tfds.data_source("x", split="train", data_dir=data_dir)
    else:
        found = tfds.as_numpy(tfds.load("x", split="train", data_dir=data_dir))
    assert len({example["image/filename"] for example in found}) == 250
