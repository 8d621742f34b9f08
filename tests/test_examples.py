"""Everything in examples/ runs."""

import re

import nbclient
import nbformat
import pytest
from helpers import DUMMY, ROOT, build, run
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
