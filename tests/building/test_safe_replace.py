"""Real builds are killed, starved and raced, and the previous dataset must load whole."""

import os
import resource
import signal
import subprocess
import time
from pathlib import Path

import pytest
import tensorflow_datasets as tfds
from helpers import BIN, build, encode, read_back, run, save, scene

from my_datasets import DataError

TIDY = [".my_datasets.lock", "1.0.0"]


@pytest.fixture(scope="module")
def many(tmp_path_factory):
    folder, data = tmp_path_factory.mktemp("many"), encode(scene(0, 400, 300), "PNG")
    for number in range(150):
        save(folder / f"{number}.png", data)
    return folder


@pytest.fixture
def folder(photos):
    """The folder of a dataset that has been built once, with six photos."""
    return Path(build("cat_photos", photos).path).parent


def heed_ctrl_c():
    """Tests that run in a shell's background would pass on its ignoring of SIGINT."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def start(source, *flags):
    command = [BIN / "my-datasets", "build", "cat_photos", "--from", source, *flags]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, preexec_fn=heed_ctrl_c)


def wait_until_writing(folder, process):
    while not any(folder.glob(".building-*/train.part0")):
        assert process.poll() is None
        time.sleep(0.005)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_stopped_build_leaves_the_old_dataset_and_the_next_one_tidies_up(stop, folder, many, photos):
    process = start(many)
    wait_until_writing(folder, process)
    process.send_signal(stop)
    assert "Traceback" not in process.communicate()[1] and process.returncode != 0
    assert len(read_back(folder / "1.0.0", decoded=True)) == 6
    assert (sorted(os.listdir(folder)) == TIDY) == (stop == signal.SIGINT)
    assert build("cat_photos", photos).unchanged and sorted(os.listdir(folder)) == TIDY


# Kills the process at its Nth step that changes the disk.
KILLED_AT_STEP = """
import os, signal, sys
from my_datasets.api import build
from my_datasets.building import on_disk
if sys.argv[2] == "two renames":
    on_disk._exchange = lambda *folders: False
steps = [int(sys.argv[1])]
def audit(event, arguments):
    if event in ("os.rename", "os.remove", "os.rmdir", "os.mkdir") or (event == "open" and "w" in str(arguments[1])):
        steps[0] -= 1
        if steps[0] == 0:
            os.kill(os.getpid(), signal.SIGKILL)
sys.addaudithook(audit)
build("cat_photos", "new")
"""


@pytest.mark.parametrize("swap", ["exchange", "two renames"])
def test_kill_9_at_every_step_leaves_one_dataset_whole(swap, folder, photos):
    save("new/only.jpg", scene(1))
    seen = []
    for step in range(1, 60):
        build("cat_photos", photos)
        assert sorted(os.listdir(folder)) == TIDY
        code = subprocess.run([BIN / "python", "-B", "-c", KILLED_AT_STEP, str(step), swap]).returncode
        if swap == "two renames":
            tfds.builder("cat_photos")  # Opening it through the package closes the gap between the renames.
        seen.append(len(read_back(folder / "1.0.0", decoded=True)))
        if code == 0:
            break
        assert code == -signal.SIGKILL
    assert (
        code == 0
        and seen == sorted(seen, reverse=True)
        and seen.count(6) > 5
        and seen.count(1) > 2
        and set(seen) == {1, 6}
    )


def test_a_full_disk_is_a_clear_error(folder, many):
    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (500_000, 500_000))

    error = run("my-datasets", "build", "cat_photos", "--from", many, code=1, preexec_fn=small_disk).stderr
    assert "Free some space" in error and "Traceback" not in error
    assert len(read_back(folder / "1.0.0")) == 6 and sorted(os.listdir(folder)) == TIDY


def test_a_disk_that_fills_while_a_picture_is_encoded_blames_no_photo(folder, many):
    def tiny_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))

    assert (
        "Free some space"
        in run("my-datasets", "build", "cat_photos", "--from", many, code=1, preexec_fn=tiny_disk).stderr
    )


def test_two_builds_at_once_take_turns(folder, many):
    first = start(many)
    wait_until_writing(folder, first)
    second = start(many, "--size", "16")
    assert [process.wait() for process in (first, second)] == [0, 0], [first.communicate(), second.communicate()]
    assert [one["image"].shape for one in read_back(folder / "1.0.0", decoded=True).values()] == [(16, 21, 3)] * 150
    assert sorted(os.listdir(folder)) == TIDY


def test_a_bad_path_keeps_the_old_dataset_even_when_tfds_is_told_to_overwrite(folder):
    config = tfds.download.DownloadConfig(manual_dir="missing", download_mode=tfds.GenerateMode.FORCE_REDOWNLOAD)
    with pytest.raises(DataError, match="missing does not exist"):
        tfds.builder("cat_photos").download_and_prepare(download_config=config)
    assert len(read_back(folder / "1.0.0")) == 6


def test_what_is_not_ours_and_what_is_a_source_are_never_replaced(folder, photos, data_dir):
    foreign = save(data_dir / "theirs/1.0.0/dataset_info.json", b"{}")
    with pytest.raises(DataError, match="not built by my_datasets"):
        build("theirs", photos)
    with pytest.raises(DataError, match="folder that this build replaces"):
        build("cat_photos", folder / "1.0.0")
    assert foreign.exists() and len(read_back(folder / "1.0.0")) == 6


def test_a_lost_shard_is_built_again(folder, photos):
    next(folder.glob("1.0.0/*.tfrecord-*")).unlink()
    assert len(read_back(build("cat_photos", photos))) == 6
