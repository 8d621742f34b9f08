"""The same builds on Beam: a local runner, and a real Dask cluster on loopback."""

import json
import os
import shutil
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import tensorflow_datasets as tfds
from helpers import BIN, DUMMY, build, encode, manifest, read_back, run, save, scene, shard_bytes

from my_datasets import DataError, UsageError


def assert_same(one, other):
    assert shard_bytes(one) == shard_bytes(other) and shard_bytes(one)
    assert Path(one, "manifest.jsonl").read_bytes() == Path(other, "manifest.jsonl").read_bytes()


@pytest.fixture
def mixed(photos):
    save(photos / "bad.jpg", b"")
    save(photos / "test/drawing.png", scene(9))
    return photos


def test_tfds_build_with_beam_options(mixed, data_dir):
    run(
        "tfds",
        "build",
        "cat_photos",
        "--imports=my_datasets",
        f"--manual_dir={mixed}",
        "--beam_pipeline_options=runner=FnApiRunner",
    )
    assert_same(data_dir / "cat_photos/1.0.0", build("cat_photos", mixed, data_dir="local").path)


@pytest.mark.parametrize("cap", [None, 3])
def test_download_config_runs_the_checks_on_beam(cap, mixed, monkeypatch):
    from my_datasets.building import beam

    calls, prepare_all = [], beam.prepare_all
    monkeypatch.setattr(beam, "prepare_all", lambda *arguments: calls.append(1) or prepare_all(*arguments))
    builder = tfds.builder("cat_photos")
    config = tfds.download.DownloadConfig(manual_dir=mixed, beam_runner="FnApiRunner", max_examples_per_split=cap)
    builder.download_and_prepare(download_config=config)
    assert calls == [1]
    assert_same(builder.data_dir, build("cat_photos", mixed, data_dir="local", max_examples_per_split=cap).path)


@pytest.mark.parametrize("kind", ["zip", "gztar", "array", "npy"])
def test_every_source_can_travel_to_workers(kind):
    source = np.stack([scene(n) / 255 for n in range(5)])
    np.save("in.npy", source)
    source = (
        {"array": source, "npy": "in.npy"}[kind]
        if kind in ("array", "npy")
        else shutil.make_archive("in", kind, DUMMY / "cat2mask")
    )
    assert_same(build("x", source, beam_options=["runner=FnApiRunner"]).path, build("x", source, data_dir="local").path)


def test_a_failure_on_beam_keeps_the_old_dataset(mixed):
    before = build("x", mixed)
    with pytest.raises(DataError, match=r"bad\.jpg"):
        build("x", mixed, strict=True, beam_options=["--runner=FnApiRunner"])
    with pytest.raises(UsageError, match="Name Beam's runner"):
        build("x", mixed, size=9, beam_options=["job_name=x"])
    assert len(read_back(before)) == 6 and len(os.listdir(Path(before.path).parent)) == 2


@pytest.fixture
def cluster(tmp_path):
    """A scheduler and two workers, each a process that listens on loopback only."""
    from distributed import Client

    def start(*arguments):
        flags = [
            "--host",
            "127.0.0.1",
            "--no-dashboard",
            "--dashboard-address",
            "127.0.0.1:0",
            "--scheduler-file",
            "scheduler.json",
        ]
        with open("cluster.log", "ab") as log:
            processes.append(subprocess.Popen([BIN / "dask", *arguments, *flags], stdout=log, stderr=log))

    processes = []
    try:
        start("scheduler", "--port", "0")
        for number in range(2):
            start("worker", "--no-nanny", "--nthreads", "1", "--name", str(number), "--local-directory", tmp_path)
        with Client(scheduler_file="scheduler.json", timeout=60) as client:
            client.wait_for_workers(2, timeout=60)
            yield client, processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_a_dask_cluster_builds_the_same_and_survives_losing_a_worker(cluster, data_dir):
    client, workers = cluster
    data = encode(scene(0, 900, 700), "PNG", compress_level=1)
    for number in range(96):
        save(f"in/{number}.png", data + bytes([number]))
    save("in/bad.jpg", b"")
    local = build("x", "in", data_dir="local")
    command = [
        "build",
        "x",
        "--from",
        "in",
        "--json",
        "--force",
        "--beam",
        f"runner=DaskRunner,dask_client_address={client.scheduler.address}",
    ]

    assert_same(json.loads(run("my-datasets", *command).stdout)["path"], local.path)
    assert all(client.run(lambda dask_worker: dask_worker.state.executed_count).values())

    with ThreadPoolExecutor(1) as pool:
        building = pool.submit(run, "my-datasets", *command)
        while not (done := list(data_dir.glob("x/.building-*/*.done"))):
            assert not building.done(), building.result()
            time.sleep(0.01)
        workers[0].kill()
        assert len(done) < len(list(done[0].parent.glob("*.task"))) - 2
        assert_same(json.loads(building.result().stdout)["path"], local.path)
    assert len(client.nthreads()) == 1 and manifest(local)[-1]["outcome"] == "skipped"
