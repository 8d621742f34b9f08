"""The same builds on Beam: a local runner, and a real Dask cluster on loopback."""

import json
import os
import shutil
import sys
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import psutil
import pytest
import tensorflow_datasets as tfds
from helpers import DUMMY, build, encode, manifest, read_back, run, save, scene, shard_bytes
from servers import dask_cluster

from my_datasets import DataError, UsageError
from my_datasets.building import beam

pytestmark = pytest.mark.beyond_a_notebook


def assert_same(one, other):
    assert shard_bytes(one) == shard_bytes(other) and shard_bytes(one)
    assert Path(one, "manifest.jsonl").read_bytes() == Path(other, "manifest.jsonl").read_bytes()


@pytest.fixture
def mixed(photos):
    save(photos / "bad.jpg", b"")
    save(photos / "test/black/drawing.png", scene(9))
    return photos


@pytest.fixture
def tasks_run(monkeypatch):
    """Every task runs twice, as it may on a runner. The list stays empty unless Beam is what runs them."""
    locations, run_task = [], beam.run_task

    def twice(location):
        assert any("apache_beam" in frame.filename for frame in traceback.extract_stack())
        locations.append(run_task(location))
        return run_task(location)

    monkeypatch.setattr(sys.modules[__name__], "current_task_runner", twice, raising=False)
    monkeypatch.setattr(beam, "run_task", run_task_as_patched)
    return locations


def run_task_as_patched(location):
    """Beam pickles a function by its name, and would copy a closure's list."""
    return sys.modules[__name__].current_task_runner(location)


def test_tfds_build_with_beam_options(mixed, data_dir):
    command = ["tfds", "build", "cat_photos", "--imports=my_datasets", f"--manual_dir={mixed}"]
    assert "downloads the Prism runner" in run(*command, "--beam_pipeline_options=runner=DirectRunner", code=1).stderr
    run(*command, "--beam_pipeline_options=runner=FnApiRunner")
    assert_same(data_dir / "cat_photos/1.0.0", build("cat_photos", mixed, data_dir="local").path)


@pytest.mark.parametrize("cap", [None, 3])
def test_download_config_runs_the_checks_on_beam(cap, mixed, tasks_run):
    builder = tfds.builder("cat_photos")
    config = tfds.download.DownloadConfig(manual_dir=mixed, beam_runner="FnApiRunner", max_examples_per_split=cap)
    builder.download_and_prepare(download_config=config)
    assert tasks_run
    assert_same(builder.data_dir, build("cat_photos", mixed, data_dir="local", max_examples_per_split=cap).path)


def test_no_picture_passes_through_the_launcher(tmp_path):
    options = {"test_fraction": 0.3}
    data = encode(np.random.default_rng(0).integers(0, 256, (600, 600, 3), np.uint8))
    for number in range(200):
        save(f"in/{number}.jpg", data + bytes([number]))
    with dask_cluster(tmp_path) as (client, _):
        flags = ["runner=DaskRunner", f"dask_client_address={client.scheduler.address}"]
        build("warm", DUMMY / "cat2dog", beam_options=flags)  # Imports are read too.
        before = psutil.Process().io_counters()
        report = build("x", "in", beam_options=flags, **options)
        after = psutil.Process().io_counters()
    assert after.read_chars + after.write_chars - before.read_chars - before.write_chars < 0.05 * 200 * len(data)
    assert_same(report.path, build("x", "in", data_dir="local", **options).path)


@pytest.mark.parametrize("runner", ["DirectRunner", "direct", "apache_beam.runners.DirectRunner", "PrismRunner"])
def test_a_runner_that_would_be_downloaded_is_refused(runner, mixed):
    with pytest.raises(UsageError, match="downloads the Prism runner"):
        build("x", mixed, beam_options=[f"runner={runner}"])


@pytest.mark.parametrize("kind", ["zip", "gztar", "array", "npy"])
def test_every_source_can_travel_to_workers(kind, tasks_run):
    source = np.stack([scene(n) / 255 for n in range(5)])
    np.save("in.npy", source)
    source = (
        {"array": source, "npy": "in.npy"}[kind]
        if kind in ("array", "npy")
        else shutil.make_archive("in", kind, DUMMY / "cat2mask")
    )
    assert_same(build("x", source, beam_options=["runner=FnApiRunner"]).path, build("x", source, data_dir="local").path)
    assert tasks_run


def test_a_failure_on_beam_keeps_the_old_dataset(mixed):
    before = build("x", mixed)
    with pytest.raises(DataError, match=r"bad\.jpg"):
        build("x", mixed, strict=True, beam_options=["--runner=FnApiRunner"])
    with pytest.raises(UsageError, match="Name Beam's runner"):
        build("x", mixed, size=9, beam_options=["job_name=x"])
    assert len(read_back(before)) == 6 and len(os.listdir(Path(before.path).parent)) == 2


@pytest.fixture
def cluster(tmp_path):
    with dask_cluster(tmp_path) as started:
        yield started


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


def test_objects_travel_to_workers(tasks_run):
    options = {"annotations": DUMMY / "cat_boxes", "size": 32, "fit": "crop"}
    on_beam = build("x", DUMMY / "cat_boxes", beam_options=["runner=FnApiRunner"], **options)
    assert_same(on_beam.path, build("x", DUMMY / "cat_boxes", data_dir="local", **options).path)
    assert tasks_run


@pytest.mark.parametrize(
    "flags",
    [["--runner", "FnApiRunner", "--experiments", "a=b"], "--runner fnapi", ["--no_auth", "runner=FNAPIRUNNER"]],
    ids=str,
)
def test_options_may_be_an_ordinary_argv_and_a_runner_any_spelling(flags, photos, tasks_run):
    assert build("x", photos, beam_options=flags).splits == {"train": 6}
    assert tasks_run


@pytest.mark.parametrize("flags", [["--runner"], ["runner=FnApiRunner", "num_workers=many"], ["runner=Nonesuch"]])
def test_bad_options_do_not_end_the_process(flags, photos):
    with pytest.raises(UsageError, match="Beam refused its options"):
        build("x", photos, beam_options=flags)


def test_dask_is_found_by_any_spelling_and_its_clients_are_closed(cluster, photos):
    client, _ = cluster
    before = client.run_on_scheduler(lambda dask_scheduler: set(dask_scheduler.clients))
    flags = ["--runner", "dask", "--dask_client_address", client.scheduler.address]
    assert sum(build("x", photos, test_fraction=0.3, beam_options=flags).splits.values()) == 6
    for _ in range(100):
        if (now := client.run_on_scheduler(lambda dask_scheduler: set(dask_scheduler.clients))) == before:
            break
        time.sleep(0.1)
    assert now == before


def test_dask_in_a_notebook_is_refused_with_the_way_on(photos, tmp_path):
    import nbclient
    import nbformat

    cell = nbformat.v4.new_code_cell(
        f"import my_datasets; my_datasets.build('x', {str(photos)!r}, beam_options='runner=dask')"
    )
    with pytest.raises(nbclient.exceptions.CellExecutionError, match="refuses to run in a notebook"):
        nbclient.execute(nbformat.v4.new_notebook(cells=[cell]), cwd=str(tmp_path))


@pytest.mark.parametrize(
    ("package", "said"), [("__version__ = '1.1.0'", r"has my_datasets 1\.1\.0"), ("raise ImportError", "cannot import")]
)
def test_a_worker_with_another_version_or_none_is_named(package, said, photos, tmp_path, monkeypatch):
    save("other/my_datasets/__init__.py", package.encode())
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "other"))
    with dask_cluster(tmp_path, 1) as (client, _), pytest.raises(DataError, match=f"untouched: A Beam worker {said}"):
        build("x", photos, beam_options=["runner=DaskRunner", f"dask_client_address={client.scheduler.address}"])
