"""WebDataset shards and the Hub's parquet files."""

import json
from pathlib import Path

import pytest
from helpers import (
    build,
    encode,
    labels_of,
    read_back,
    save,
    scene,
    values_of,
    write,
    write_parquet,
    write_records,
    write_tar,
)

import my_datasets
from my_datasets import DataError


def sample(number):
    parts = {"jpg": encode(scene(number)), "cls": b"%d" % (number % 2), "txt": b"scene %d" % number}
    parts["json"] = json.dumps({"score": number / 2}).encode()
    return {f"{number:04}.{ending}": data for ending, data in parts.items()}


@pytest.mark.parametrize("suffix", ["tar", "tar.gz"])
@pytest.mark.parametrize(("source", "count"), [("in", 4), ("in/train-*", 4), ("in/train-000000.{}", 2)])
def test_members_with_one_key_are_one_example(suffix, source, count):
    for shard in range(2):
        write_tar(f"in/train-{shard:06}.{suffix}", sample(2 * shard) | sample(2 * shard + 1))
    report = build("shards", source.format(suffix))
    assert values_of(report) == [0, 1, 0, 1][:count] and values_of(report, "score") == [0, 0.5, 1, 1.5][:count]
    assert values_of(report, "txt")[1] == b"scene 1" and read_back(report)["0001.jpg"]["image"] == encode(scene(1))
    assert not any("not read" in note for note in report.notes)


def test_a_sample_with_no_picture_or_with_broken_json_is_skipped_by_name():
    write_tar("train-000000.tar", sample(0) | {"0001.cls": b"1"} | sample(2) | {"0002.json": b"{"})
    report = build("shards", "train-000000.tar")
    assert report.splits == {"train": 1}
    assert "no picture" in report.skipped_files["0001.cls"] and "not valid JSON" in report.skipped_files["0002.jpg"]


def test_a_tar_of_class_folders_is_no_shard():
    write_tar("photos.tar", {"cat/0.jpg": encode(scene(0)), "dog/0.jpg": encode(scene(1)), "notes.txt": b"hello"})
    assert labels_of(build("plain", "photos.tar")) == {"cat/0.jpg": "cat", "dog/0.jpg": "dog"}


def picture(number):
    return {"bytes": encode(scene(number)), "path": f"{number}.jpg"}


def test_parquet_keeps_its_splits_its_bytes_and_the_order_of_its_classes():
    features = {"label": {"names": ["tabby", "black", "unseen"], "_type": "ClassLabel"}}
    for split, labels in (("train", [0, 1, 0]), ("test", [-1])):
        rows = [{"image": picture(number), "label": label} for number, label in enumerate(labels)]
        write_parquet(f"in/data/{split}-00000-of-00001.parquet", rows, features)
    report = build("hub", "in")
    assert my_datasets.class_names("hub") == ["tabby", "black", "unseen"]
    assert values_of(report) == [0, 1, 0] and values_of(report, split="test") == [-1]
    assert read_back(report)["2.jpg"]["image"] == encode(scene(2))


def test_parquet_with_objects():
    category = {"names": ["bee", "ant"], "_type": "ClassLabel"}
    rows = [{"image": picture(0), "objects": {"bbox": [[16, 12, 32, 24]], "category": [1]}}]
    write_parquet("train.parquet", rows, {"objects": {"feature": {"category": category}, "_type": "Sequence"}})
    objects = read_back(build("hub", "train.parquet", types={"objects/bbox": "xywh"}))["0.jpg"]["objects"]
    assert objects["bbox"].tolist() == [[0.25, 0.25, 0.75, 0.75]] and objects["label"].tolist() == [1]
    assert my_datasets.class_names("hub", "objects/label") == ["bee", "ant"]


def test_a_truncated_parquet_file_is_named():
    write_parquet("train.parquet", [{"image": picture(0)}], {})
    Path("train.parquet").write_bytes(Path("train.parquet").read_bytes()[:-20])
    with pytest.raises(DataError, match=r"train\.parquet is no sound Parquet file"):
        build("hub", "train.parquet")


@pytest.mark.parametrize("name", ["metadata.csv", "metadata.jsonl"])
def test_a_table_in_a_tar_ends_where_its_member_does(name):
    table = "file_name,label\n1.jpg,cat\n" if name.endswith("csv") else '{"file_name": "1.jpg", "label": "cat"}'
    write_tar("in.tar", {name: table.encode(), "1.jpg": encode(scene(0))})
    assert build("x", "in.tar").class_counts == {"train": {"cat": 1}}


def test_a_folders_metadata_is_read_beside_a_side_of_records():
    save("a/1.jpg", scene(0))
    write("a/metadata.csv", "file_name,owner\n1.jpg,ann\n")
    write_records("b.tfrecord", [{"image": encode(scene(1))}])
    assert values_of(build("x", a="a", b="b.tfrecord"), "owner", "trainA") == [b"ann"]


def test_an_export_of_bare_records_builds_again(cli):
    write_records("in.tfrecord", [{"image": encode(scene(seed))} for seed in range(3)])
    cli("export", "in.tfrecord", "out")
    assert build("x", "out").splits == {"train": 3}


def test_one_side_may_number_its_classes_and_the_other_name_them():
    write_records("a.tfrecord", [{"image": encode(scene(0)), "label": 3}])
    write_records("b.tfrecord", [{"image": encode(scene(1)), "label": b"cat"}])
    report = build("x", a="a.tfrecord", b="b.tfrecord")
    assert [values_of(report, "source_label", split) for split in ("trainA", "trainB")] == [[b"3"], [b"cat"]]


def test_the_features_that_gave_the_objects_are_not_stored_beside_them():
    edges = {"xmin": 0.1, "xmax": 0.6, "ymin": 0.2, "ymax": 0.8}
    boxes = {f"image/object/bbox/{edge}": [value] for edge, value in edges.items()}
    write_records("in.tfrecord", [{"image/encoded": encode(scene(0)), "image/object/class/text": [b"cat"], **boxes}])
    (example,) = read_back(build("x", "in.tfrecord")).values()
    assert set(example) == {"image", "image/filename", "objects"}


def test_the_order_of_an_archives_members_does_not_change_what_is_found(cli):
    members = {f"{'CD'[n % 2]}{n:03d}.jpg": encode(scene(n)) for n in range(24)}
    stops = []
    for ordered in (members, dict(reversed(members.items()))):
        write_tar("in.tar", ordered)
        stops.append(cli("build", "x", "--from", "in.tar", code=1).err)
    assert stops[0] == stops[1]
