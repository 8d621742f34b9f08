"""Everything in examples/ runs."""

import os
import re
import shutil
import socket
from concurrent.futures import ThreadPoolExecutor

import nbclient
import nbformat
import pytest
from helpers import DUMMY, ROOT, build, files_in, run, save, scene
from PIL import Image

EXAMPLES = ROOT / "examples"


def test_the_notebook_goes_from_a_folder_to_pictures(monkeypatch, tmp_path):
    monkeypatch.setenv("PHOTOS", str(DUMMY / "cat_photos"))
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / "ipython"))
    monkeypatch.delenv("MPLBACKEND")
    notebook = nbformat.read(EXAMPLES / "from_folder_to_pictures.ipynb", 4)
    nbclient.execute(notebook, timeout=240)
    shown = [output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", [])]
    assert sum("image/png" in data for data in shown) == 2  # Each figure once.
    assert any("train 12, test 3" in data.get("text/html", "") for data in shown)


def test_the_cyclegan_learns_on_a_registry_dataset(cli):
    cli("add", "cat2dog", "--from", DUMMY / "cat2dog")
    result = run("python", EXAMPLES / "cyclegan.py", "cat2dog", "--steps", 60, "--size", 16)
    losses = [float(loss) for loss in re.findall(r"cycle loss (\S+)", result.stdout)]
    assert len(losses) == 5 and losses[-1] < 0.7 * losses[0]
    assert Image.open("cyclegan.png").format == "PNG"


def test_read_back_prints_what_was_built(photos):
    build("cat_photos", photos)
    printed = run("python", EXAMPLES / "read_back.py").stdout
    assert "train: 6 photos" in printed and re.search(r"tabby/\d.jpg  \(48, \d+, 3\)  label: tabby", printed)


@pytest.mark.beyond_a_notebook
def test_the_torch_classifier_learns_and_goes_on_from_its_checkpoint():
    build("cats", DUMMY / "cat_photos")

    def train(epochs, checkpoint):
        arguments = ["cats", "--epochs", epochs, "--checkpoint", checkpoint]
        return run("python", EXAMPLES / "torch_classifier.py", *arguments).stdout

    whole = train(30, "whole.pt")
    losses = [float(loss) for loss in re.findall(r"loss (\S+),", whole)]
    assert len(losses) == 30 and losses[-1] < 0.5 * losses[0]
    assert train(12, "stopped.pt") + train(30, "stopped.pt") == whole


def test_the_detector_learns_from_an_annotated_folder():
    printed = run("python", EXAMPLES / "detector.py", DUMMY / "cat_boxes", "--epochs", 40).stdout
    losses = [float(loss) for loss in re.findall(r"loss: (\S+)", printed)]
    assert len(losses) == 40 and losses[-1] < 0.6 * losses[0]
    assert Image.open("objects.png").format == "PNG"


def test_the_cyclegan_goes_from_two_folders_to_translations_and_resumes():
    command = ["python", EXAMPLES / "cyclegan.py", DUMMY / "cat2dog/trainA", DUMMY / "cat2dog/trainB", "--size", 16]
    run(*command, "--steps", 5)
    resumed = run(*command, "--steps", 10).stdout
    assert "Going on after step 5" in resumed and re.findall(r"step (\d+):", resumed) == ["6", "8", "10"]

    sizes = {"odd.jpg": (33, 21), "trip/wide.png": (90, 8), "trip/odd.jpg": (20, 31)}
    for seed, (name, size) in enumerate(sizes.items()):
        save(f"new/{name}", scene(seed, *size))
    for direction in ("AtoB", "BtoA"):
        run(*command, "--translate", "new", "--to", direction, "--direction", direction)
        assert {name: Image.open(f"{direction}/{name}").size for name in files_in(direction)} == sizes
    assert files_in("AtoB") != files_in("BtoA")


@pytest.mark.beyond_a_notebook
def test_two_processes_of_torch_distributed_train_in_step():
    # Shares of 6 and 5 photos would be 3 and 2 batches.
    for number in range(16):
        save(f"in/{'train' if number < 11 else 'test'}/{'xy'[number % 2]}/{number}.jpg", scene(number))
    build("cats", "in")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])
    meeting = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": port, "GLOO_SOCKET_IFNAME": "lo", "WORLD_SIZE": "2"}

    def worker(rank):
        return run("python", EXAMPLES / "torch_distributed.py", "cats", env=os.environ | meeting | {"RANK": rank})

    with ThreadPoolExecutor(2) as pool:
        first, _ = pool.map(worker, "01")
    assert len(re.findall(r"3 steps, test \d of 5", first.stdout)) == 3


def test_the_cyclegan_keeps_its_weights_after_photos_were_added():
    shutil.copytree(DUMMY / "cat2dog", "in")
    command = ["python", EXAMPLES / "cyclegan.py", "in/trainA", "in/trainB", "--size", 16]
    run(*command, "--steps", 2)
    for seed in range(3):
        save(f"in/trainA/new{seed}.jpg", scene(seed))
    resumed = run(*command, "--steps", 10).stdout
    assert "Going on after step 2" in resumed and "step 10:" in resumed
