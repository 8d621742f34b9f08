"""Sources, datasets and readers on a real S3 server."""

import itertools
import json
import os
import random
import shutil
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import tensorflow_datasets as tfds
from helpers import DUMMY, build, encode, files_in, manifest, run, save, scene, shard_bytes, tree, write_records
from servers import dask_cluster, download, new_bucket, put, s3_server, upload

import my_datasets
from my_datasets import DataError, UsageError

pytestmark = [pytest.mark.beyond_a_notebook, pytest.mark.filterwarnings("ignore::my_datasets.DatasetWarning")]


@pytest.fixture(scope="module")
def server():
    with s3_server() as s3:
        yield s3


@pytest.fixture
def s3(server):
    server.fault = None
    server.requests.clear()
    return server


@pytest.fixture
def bucket(s3):
    return new_bucket()


def assert_same(remote, local):
    objects = download(remote)
    shards = [objects[name] for name in sorted(objects) if "-of-" in name]
    assert shards == [data for _, data in sorted(shard_bytes(local).items())]
    assert objects["manifest.jsonl"] == Path(local, "manifest.jsonl").read_bytes()


def contents(data_dir):
    """What our readers make of the dataset: each photo's name, class and size."""
    source = my_datasets.source("x", data_dir=data_dir)
    return sorted((one["image/filename"], int(one["label"]), one["image"].shape) for one in source)


@pytest.mark.parametrize("kind", ["folder", "glob", "zip", "gztar", "npy", "npz", "records", "folder of records"])
def test_every_kind_of_source(kind, bucket, photos):
    stack = np.stack([scene(number) for number in range(3)])
    save(photos / "tabby/broken.jpg", b"no picture")
    (photos / "metadata.csv").write_text("file_name,weight\ntabby/0.jpg,4.5\n")
    Path("in").mkdir()
    shutil.copytree(photos, "in/photos")
    np.save("in/a.npy", stack)
    np.savez("in/a.npz", x_train=stack, y_train=[0, 1, 1])
    write_records("in/records/a.tfrecord", [{"image": encode(one)} for one in stack])
    if kind in ("zip", "gztar"):
        name = Path(shutil.make_archive("in/a", kind, photos)).name
    else:
        names = {"folder": "photos", "glob": "photos/*/*.jpg", "records": "records/a.tfrecord"}
        name = (names | {"folder of records": "records"}).get(kind, f"a.{kind}")
    upload("in", f"{bucket}/in")
    assert_same(build("x", f"{bucket}/in/{name}", data_dir=f"{bucket}/data").path, build("x", f"in/{name}").path)


@pytest.mark.parametrize("file_format", ["tfrecord", "parquet", "array_record"])
def test_every_command_and_reader(file_format, bucket, photos, cli):
    source, flags = upload(photos, f"{bucket}/photos"), ("--data-dir", data := f"{bucket}/data")
    upload(save("skip.txt", b"tabby/0.jpg\n"), f"{bucket}/skip.txt")
    cli("add", "x", "--from", source, "--exclude", f"{bucket}/skip.txt")
    path = cli("build", "x", *flags, "--file-format", file_format, "--json").json["path"]
    assert cli("build", "x", *flags, "--json").json["unchanged"]
    assert cli("list", *flags, "--json").json["datasets"][1]["state"] == "up to date"
    assert cli("verify", "x", *flags, "--json").json["records"] == 5
    cli("report", "x", *flags, "--out", f"{bucket}/x.html")
    assert cli("export", "x", f"{bucket}/out", *flags, "--json").json["count"] == 5
    assert download(f"{bucket}/out")["black/1.jpg"] == (photos / "black/1.jpg").read_bytes()
    for framework in ["numpy"] if file_format == "array_record" else ["numpy", "tf"]:
        assert len(list(my_datasets.batches("x", batch_size=1, size=8, data_dir=data, framework=framework))) == 5
    if file_format == "tfrecord":
        assert cli("inspect", path, "--json").json["records"] == len(list(my_datasets.read_records(path))) == 5
    upload(save("notes.txt", b"mine"), f"{path}/notes.txt")
    cli("remove", "x", "--delete-data", *flags)
    assert download(data) == {"x/1.0.0/notes.txt": b"mine"}


def test_a_copy_on_a_disk_opens_in_stock_tfds_and_in_our_readers(bucket, photos):
    build("x", photos, data_dir=bucket)
    for name, data in download(bucket).items():
        save(f"copy/{name}", data)
    assert len(list(tfds.builder_from_directory("copy/x/1.0.0").as_dataset("train"))) == 6
    assert contents("copy") == contents(bucket)
    with pytest.raises(UsageError, match="TFDS itself cannot open"):
        tfds.builder("cat_photos", data_dir=bucket)


def test_a_builder_of_ones_own_builds_into_a_bucket(bucket, photos):
    class TabbyInABucket(my_datasets.PhotosBuilder):
        SOURCE = upload(photos, f"{bucket}/photos")

        def _generate_examples(self, split):
            yield from (one for one in super()._generate_examples(split) if one[0].startswith("tabby"))

    assert build("tabby_in_a_bucket", data_dir=f"{bucket}/data").splits == {"train": 3}
    assert len(my_datasets.source("tabby_in_a_bucket", data_dir=f"{bucket}/data")) == 3


def test_many_objects_are_listed_by_the_thousand_and_read_at_once(s3, bucket):
    data, busy, most = encode(scene(0, 8, 8)), set(), []
    for number in range(1100):
        save(f"in/{number % 7}/{number}.jpg", data)
    source = upload("in", f"{bucket}/in")

    def linger(method, path):
        busy.add(threading.get_ident())
        time.sleep(0.02)
        most.append(len(busy))
        busy.remove(threading.get_ident())

    s3.fault = linger
    s3.requests.clear()
    assert build("x", source).splits == {"train": 1100}
    assert len(s3.requests) < 1100 + 25
    assert max(most) > 4
    s3.requests.clear()
    assert build("x", source).unchanged
    assert len(s3.requests) < 15


def test_passing_errors_are_retried(s3, bucket, photos):
    source, count = upload(photos, f"{bucket}/photos"), itertools.count()
    s3.fault = lambda method, path: {0: "SlowDown", 10: "InternalError"}.get(next(count) % 20)
    report = build("x", source, data_dir=f"{bucket}/data")
    s3.fault = None
    assert_same(report.path, build("x", photos).path)


def test_a_failed_read_is_no_damaged_photo(s3, bucket, photos):
    source = upload(photos, f"{bucket}/photos")
    before = files_in(folder := build("x", source).path)
    s3.fault = lambda method, path: "AccessDenied" if path.endswith("/2.jpg") else None
    with pytest.raises(DataError, match=r"tabby/2\.jpg cannot be reached"):
        build("x", source, force=True)
    assert files_in(folder) == before


def test_a_publish_that_is_stopped_at_any_request_leaves_one_whole_dataset(s3):
    tree("old", "cat/1.jpg", "dog/2.jpg")
    tree("new", "eel/3.jpg", "cat/1.jpg", "dog/2.jpg")
    old, new = (contents(Path(build("x", name, data_dir=f"{name}_data").path).parents[1]) for name in ("old", "new"))
    outcomes = []
    for last in itertools.count():
        build("x", "old", data_dir=(bucket := new_bucket()))
        # Between two requests that write, a stop leaves the bucket the same, whichever read it falls on.
        writes = []

        def stop(method, path, writes=writes, last=last):
            writes += [path] if method not in ("GET", "HEAD") else []
            return "AccessDenied" if len(writes) > last else None

        s3.fault = stop
        try:
            build("x", "new", data_dir=bucket, num_shards=2)
            break
        except DataError:
            s3.fault = None
        outcomes.append([old, new].index(contents(bucket)))
        objects = download(f"{bucket}/x/1.0.0")
        if "dataset_info.json" in objects:  # Stock TFDS would load it.
            for name, data in objects.items():
                save(f"copy{last}/{name}", data)
            builder = tfds.builder_from_directory(f"copy{last}")
            assert len(list(builder.as_dataset("train"))) == builder.info.features["label"].num_classes
        build("x", "new", data_dir=bucket, num_shards=2)
        assert contents(bucket) == new
    assert outcomes == sorted(outcomes)
    assert outcomes.count(0) > 5 < outcomes.count(1)


def test_two_builds_at_once_corrupt_nothing(bucket, cli):
    sources = [tree("one", "cat/1.jpg", "dog/2.jpg"), tree("two", "ant/3.jpg", "cat/1.jpg", "dog/2.jpg")]
    for _ in range(5):
        with ThreadPoolExecutor(2) as pool:
            list(pool.map(lambda source: my_datasets.build("x", source, data_dir=bucket, force=True), sources))
        assert cli("verify", "x", "--data-dir", bucket, "--json").json["records"] == len(contents(bucket))


@pytest.mark.parametrize("stage", ["hash", "check", "write"])
def test_a_cluster_with_no_shared_disk_survives_losing_a_worker(stage, s3, bucket, tmp_path):
    for number in range(32):
        save(f"in/{number % 2}/{number}.png", scene(number))
    source, stages, killed = upload("in", f"{bucket}/in"), [], []
    with dask_cluster(tmp_path) as (client, workers):

        def kill_in_the_stage(method, path):
            if method == "GET" and path.endswith(".task"):
                stages.append(path.rpartition("-")[0])
                if len(set(stages)) == ["hash", "check", "write"].index(stage) + 1 and not killed:
                    killed.append(workers[0].kill())

        s3.fault = kill_in_the_stage
        runner = f"runner=DaskRunner,dask_client_address={client.scheduler.address}"
        flags = ["--test-fraction", 0.3, "--num-shards", 3, "--data-dir", f"{bucket}/data", "--beam", runner, "--json"]
        path = json.loads(run("my-datasets", "build", "x", "--from", source, *flags).stdout)["path"]
    assert killed
    assert_same(path, build("x", "in", test_fraction=0.3, num_shards=3).path)
    assert not [name for name in download(path) if ".work" in name]


def test_a_missing_extra_is_named():
    program = "import sys; sys.modules['s3fs'] = None; from my_datasets.cli import main; main()"
    assert "`s3` extra" in run("python", "-c", program, "build", "x", "--from", "s3://b/cats", code=2).stderr


def test_file_urls_are_local_paths(tmp_path):
    source = Path(shutil.copytree(DUMMY / "cat_photos", tmp_path / "my cats"))
    report = build("x", source.as_uri(), data_dir=(tmp_path / "out").as_uri())
    assert manifest(report) == manifest(build("x", source))
    assert os.path.isdir("out/x/1.0.0")


@pytest.mark.parametrize("name", ["coco", "voc", "yolo", "tfrecord"])
def test_annotations_in_a_bucket(name, bucket, cli):
    build("boxes", DUMMY / "cat_boxes", annotations=DUMMY / "cat_boxes")
    cli("export", "boxes", "out", "--format", name)
    url = upload("out", f"{bucket}/out")
    remote = build("x", url, annotations=url, data_dir=f"{bucket}/data")
    assert_same(remote.path, build("x", "out", annotations="out").path)


def put_all(folder, url):
    for path, data in files_in(folder).items():
        put(f"{url}/{path}", data)
    return url


def test_folder_markers_and_empty_objects_are_no_photos(bucket, photos, cli):
    source = put_all(photos, f"{bucket}/photos")
    write_records("records/a.tfrecord", [{"image": encode(scene(0))}])
    put_all("records", f"{bucket}/records")
    for key in ("photos", "photos/tabby", "photos/_SUCCESS", "records", "records/_SUCCESS"):
        put(f"{bucket}/{key}", b"")
    report = build("x", source)
    assert (report.class_counts, report.ignored) == ({"train": {"black": 3, "tabby": 3}}, 1)
    assert cli("inspect", f"{bucket}/records", "--json").json["records"] == 1
    assert cli("export", f"{bucket}/records", "out", "--json").json["count"] == 1


NAMES = ["1.jpg", "a.building-2.jpg", "no ending", "photo.txt", ".hidden.jpg", "_SUCCESS", "empty.jpg", "1.txt"]
FOLDERS = ["cat", "dog/trip [2020]", "old.building-site", ".building-x", "downloads", "cat/downloads/manual"]


@pytest.mark.parametrize("seed", range(6))
def test_a_bucket_and_a_folder_with_the_same_files_give_the_same_dataset(seed, bucket):
    chance = random.Random(seed)
    tree("in", "cat/0.jpg", "dog/trip [2020]/0.jpg", "dog/trip [2020]/1.jpg", "data/downloads/manual/y/0.jpg")
    for number in range(12):
        name = chance.choice(NAMES)
        data = {"_SUCCESS": b"", "empty.jpg": b"", "1.txt": b"a label"}.get(name, encode(scene(number)))
        save(f"in/{chance.choice(FOLDERS)}/{name}", data)
    build("other", DUMMY / "cat2mask", data_dir=chance.choice(["in/data", "in/elsewhere"]))
    put_all("in", f"{bucket}/in")
    for ending in ("", "/dog/trip [2020]/*.jpg", "/d*/*/*"):
        remote = build("x", f"{bucket}/in{ending}", data_dir=f"{bucket}/in/data")
        assert_same(remote.path, build("x", f"in{ending}", data_dir="in/data").path)
        assert "data" not in remote.class_counts.get("train", {})
        assert build("x", data_dir=f"{bucket}/in/data").unchanged


@pytest.mark.parametrize("side", [16, 300])
def test_an_object_that_is_replaced_after_the_listing_is_not_called_damaged(side, s3, bucket, photos):
    source = put_all(photos, f"{bucket}/photos")

    def replace(method, path):
        if method == "GET" and path.endswith("/2.jpg"):
            s3.fault = None
            put(f"{source}/tabby/2.jpg", encode(scene(9, side, side)))

    s3.fault = replace
    with pytest.raises(DataError, match=r"2\.jpg was replaced after it was listed"):
        build("x", source)
    assert build("x", source).kept == 6


@pytest.mark.parametrize(("code", "said"), [("AccessDenied", "denied"), ("InvalidObjectState", "archived")])
def test_a_refused_object_is_named_for_what_it_is(code, said, s3, bucket, photos, cli):
    save(photos / "backup.bin", bytes(100))
    source = put_all(photos, f"{bucket}/photos")
    s3.fault = lambda method, path: code if method == "GET" and path.endswith("backup.bin") else None
    report = build("x", source)
    assert report.kept == 6 and said in report.skipped_files["backup.bin"]

    s3.fault = lambda method, path: code if method == "GET" and path.endswith("2.jpg") else None
    error = cli("build", "x", "--force", code=1).err
    assert said in error and "connection" not in error
    assert build("x", source, exclude=save("skip.txt", b"tabby/2.jpg"), drop_similar=True).kept == 5


def test_list_goes_on_past_a_source_that_is_out_of_reach(s3, bucket, photos, cli):
    build("far", put_all(photos, f"{bucket}/photos"))
    build("near", photos)
    s3.fault = lambda method, path: "AccessDenied"
    states = {row["name"]: row["state"] for row in cli("list", "--json").json["datasets"]}
    assert (states["far"], states["near"]) == ("not checked", "up to date")


def test_builds_need_no_permission_to_delete(s3, bucket, photos):
    s3.fault = lambda method, path: "AccessDenied" if method in ("DELETE", "POST") else None
    build("x", photos, data_dir=bucket)
    assert build("x", photos, data_dir=bucket).unchanged
    save(photos / "white/9.jpg", scene(9))
    with pytest.warns(my_datasets.DatasetWarning, match="earlier ones stay"):
        my_datasets.build("x", photos, data_dir=bucket)
    for name, data in download(f"{bucket}/x/1.0.0").items():
        save(f"copy/{name}", data)
    assert len(list(tfds.builder_from_directory("copy").as_dataset("train"))) == len(contents(bucket)) == 7


def test_of_two_builds_that_publish_together_nothing_of_the_loser_stays(s3, bucket, cli):
    together = threading.Barrier(2, timeout=60)

    def meet(method, path):
        if method == "PUT" and path.endswith("1.0.0/my_datasets.json"):
            together.wait()

    s3.fault = meet
    sources = [tree("one", "cat/1.jpg", "dog/2.jpg"), DUMMY / "cat2mask"]
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda source: my_datasets.build("x", source, data_dir=bucket), sources))
    assert len({name.split("/")[0] for name in download(f"{bucket}/x/1.0.0") if name.startswith(".")}) == 1
    assert len([name for name in download(f"{bucket}/x/1.0.0") if "x-train" in name]) == 1
    assert "Your own" not in cli("remove", "x", "--delete-data", "--data-dir", bucket).out
    assert download(bucket) == {}


def test_a_passing_error_on_a_later_page_does_not_cut_the_listing_short(s3, bucket, monkeypatch):
    monkeypatch.setenv("MOTO_S3_DEFAULT_MAX_KEYS", "4")
    source = put_all(tree("in", *(f"{number}.jpg" for number in range(10))), f"{bucket}/in")
    listings = itertools.count()

    def fail_some_pages(method, path):
        is_a_listing = method == "GET" and path.strip("/") == bucket.removeprefix("s3://")
        return "InternalError" if is_a_listing and next(listings) % 5 == 2 else None

    s3.fault = fail_some_pages
    assert build("x", source).kept == 10
    assert next(listings) > 5


def test_a_worker_without_the_buckets_extra_says_so(bucket, photos, tmp_path, monkeypatch):
    save("broken/s3fs.py", b"raise ImportError('no s3fs')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "broken"), prepend=os.pathsep)
    with dask_cluster(tmp_path, 1) as (client, _), pytest.raises(DataError, match=r"A Beam worker .*`s3` extra"):
        flags = ["runner=dask", f"dask_client_address={client.scheduler.address}"]
        build("x", put_all(photos, f"{bucket}/photos"), beam_options=flags)


def test_detection_works_in_a_bucket_and_asks_nothing_more_of_plain_photos(s3, bucket, photos):
    upload(DUMMY / "cat_parts", f"{bucket}/parts")
    assert shard_bytes(build("x", f"{bucket}/parts").path) == shard_bytes(build("x", DUMMY / "cat_parts").path)
    upload(photos, f"{bucket}/photos")
    counts = []
    for detect in (True, False):
        s3.requests.clear()
        build(f"plain{len(counts)}", f"{bucket}/photos", detect=detect)
        counts.append(len(s3.requests))
    assert counts[0] == counts[1]
