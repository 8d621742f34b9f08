"""What earlier releases stored must open whole. tests/released/make.py made the samples."""

import hashlib
import shutil
from pathlib import Path

import pytest
import tensorflow_datasets as tfds
from helpers import ROOT, decode, difference, manifest

import my_datasets
from my_datasets.stored.record import FORMAT_VERSION

SPLITS = {
    "photos": {"train": 3, "test": 1},
    "unpaired": {"trainA": 2, "trainB": 1, "testA": 1, "testB": 1},
    "paired": {"train": 2},
}
each_kind = pytest.mark.parametrize("kind", SPLITS)
# The samples have moved since they were built, which makes them stale.
pytestmark = pytest.mark.filterwarnings("ignore::my_datasets.DatasetWarning")


@pytest.fixture(autouse=True, params=range(1, FORMAT_VERSION + 1))
def released(request, tmp_path):
    shutil.copytree(ROOT / f"tests/released/format_{request.param}", tmp_path, dirs_exist_ok=True)


def examples(kind):
    splits, info = tfds.load(f"old_{kind}", download=False, with_info=True)
    assert {split: len(dataset) for split, dataset in splits.items()} == SPLITS[kind]
    return [example for dataset in splits.values() for example in tfds.as_numpy(dataset)], info


@pytest.mark.parametrize("kind", ["photos", "unpaired"])
def test_pictures_and_labels(kind):
    found, info = examples(kind)
    for example in found:
        path = Path(kind, example["image/filename"].decode())
        assert difference(example["image"], decode(path.read_bytes())) < 2
        assert info.features["label"].int2str(example["label"]) == path.parent.name.removeprefix("train").removeprefix(
            "test"
        )


def test_extra_columns_and_descriptions():
    found, info = examples("photos")
    assert sorted(example["weight"] for example in found) == [0.5, 1.5, 2.5, 3.5]
    assert (str(info.version), info.description) == ("1.2.3", "Flat colours.")


def test_pairs():
    for example in examples("paired")[0]:
        name = example["image/filename"].decode()
        assert difference(example["image_a"], decode(Path("paired/A", name).read_bytes())) < 2
        assert difference(example["image_b"], decode(Path("paired/B", name).with_suffix(".png").read_bytes())) == 0


def test_the_manifest(cli):
    rows = manifest("data/old_photos/1.2.3")
    digests = {row["path"]: row["sha256"] for row in rows if row["outcome"] != "ignored"}
    assert len(digests) == 5
    assert digests == {path: hashlib.sha256(Path("photos", path).read_bytes()).hexdigest() for path in digests}
    report = cli("report", "old_photos", "--json").json
    assert [row["path"] for row in report["skipped"] + report["converted"]] == [
        "train/black/empty.jpg",
        "train/tabby/3.png",
    ]


@each_kind
def test_our_readers_and_commands(kind, cli):
    name, total = f"old_{kind}", sum(SPLITS[kind].values())
    train = sum(count for split, count in SPLITS[kind].items() if split.startswith("train"))
    assert len(list(my_datasets.batches(name, batch_size=1, size=8))) == train
    assert cli("verify", name, "--json").json["records"] == total
    assert cli("export", name, "out.npz", "--json").json["count"] == total
    assert next(row for row in cli("list", "--json").json["datasets"] if row["name"] == name)["splits"] == SPLITS[kind]


@each_kind
def test_the_registry_file_builds_again_over_the_old_data(kind, cli):
    report = cli("build", f"old_{kind}", "--json").json
    assert (report["kind"], report["splits"], report["unchanged"]) == (kind, SPLITS[kind], False)
