"""The README and the docs: their examples run, their links lead somewhere, and they name what the code has."""

import ast
import inspect
import os
import re
import runpy
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from helpers import BIN, DUMMY, ROOT, encode, let_torchvision_load, save, scene, write_records
from PIL import Image

import my_datasets
from my_datasets.cli import app
from my_datasets.options import OPTION_NAMES

GUIDES = sorted((ROOT / "docs/guides").glob("*.md"))
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md")), *GUIDES]
BLOCK = re.compile(r"(<!-- not run.*-->\n)?```(sh|python|toml)\n((?s:.*?))```")


def text_of(page):
    return (ROOT / page).read_text("utf-8")


def examples(page):
    return [(language, code) for excuse, language, code in BLOCK.findall(text_of(page)) if not excuse]


def as_case(page):
    needs_more = any(
        re.search("tfds build|import torch|import albumentations|pycocotools", code) for _, code in examples(page)
    )
    return pytest.param(page, id=page.name, marks=[pytest.mark.beyond_a_notebook] if needs_more else [])


@pytest.fixture
def home(tmp_path, monkeypatch, model):
    """The files that the examples speak of."""
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("PATH", f"{BIN}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("HF_HUB_CACHE", str(model.parents[2]))
    film = runpy.run_path(str(ROOT / "docs/draw_guides.py"))["film"]
    film(Path("day.mp4"), 40, 1)
    film(Path("night.mp4"), 40, 0.3)
    shutil.copytree(DUMMY / "cat_photos", "Pictures/cats")
    for number in range(4):
        for seed, path in enumerate([f"cats/{number}.jpg", f"dogs/{number}.jpg", f"masks/{number}.png"]):
            save(path, scene(10 * seed + number))
    shutil.copytree(DUMMY / "cat_parts", "parts")
    shutil.copytree(DUMMY / "cat_boxes", "boxes")
    shutil.copytree(DUMMY / "cat2mask", "painted")
    rows = [f"{number:03d},{('tabby', 'tortie')[number % 2]},owner{number // 2}" for number in range(12)]
    for number in range(12):
        save(f"contest/images/{number:03d}.jpg", scene(number))
    Path("contest/train.csv").write_text("\n".join(["id,class,owner", *rows]))
    sizes = {"height": 48, "width": 64, "depth": 3}
    write_records("train-00000-of-00001", [{"image": scene(n).tobytes(), "label": n, **sizes} for n in range(3)])
    for seed, side in enumerate(["monet", "photo"]):
        write_records(f"{side}_tfrec/00.tfrec", [{"image": encode(scene(seed)), "image_name": side, "target": side}])


@pytest.mark.filterwarnings("error::my_datasets.DatasetWarning")
@pytest.mark.parametrize("page", [as_case(page) for page in PAGES if examples(page) and page not in GUIDES])
def test_a_pages_examples_run_in_order(page, home):
    run_examples(page)


@pytest.mark.filterwarnings("error::my_datasets.DatasetWarning")
@pytest.mark.parametrize("page", list(map(as_case, GUIDES)))
def test_a_guide_goes_from_files_to_a_picture(page, tmp_path, monkeypatch, model):
    monkeypatch.setenv("HF_HUB_CACHE", str(model.parents[2]))
    monkeypatch.setenv("PATH", f"{BIN}{os.pathsep}{os.environ['PATH']}")
    runpy.run_path(str(ROOT / "docs/draw_guides.py"))["draw_inputs"](tmp_path, 15)
    run_examples(page)
    assert np.asarray(Image.open(f"{page.stem}.png")).std() > 10


def run_examples(page):
    names = {"__name__": __name__}
    for language, code in examples(page):
        if language == "python":
            if "torchvision" in code:
                let_torchvision_load()
            exec(compile(code, page.name, "exec"), names)
        elif language == "toml":
            Path("my_datasets.toml").write_text(code)
        else:
            code = re.sub(r"--steps \d+", "--steps 4", code)
            result = subprocess.run(["sh", "-ec", code], capture_output=True, text=True, timeout=300)
            assert result.returncode == 0, code + result.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text_of(page)):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", text_of(target), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_the_readme_lists_every_page():
    assert [
        page.name for page in PAGES[1:] if f"({page.relative_to(ROOT).as_posix()})" not in text_of("README.md")
    ] == []


def test_the_reference_has_every_command_function_and_option():
    words = set(re.findall(r"[\w-]+", " ".join(re.findall("`(.*?)`", text_of("docs/reference.md")))))
    words |= {f"--{name.replace('_', '-')}" for name in words & set(OPTION_NAMES)}
    flags = [one.opts[0] for command in app.commands.values() for one in command.params if one.opts[0].startswith("-")]
    public = [getattr(my_datasets, name) for name in my_datasets.__all__]
    arguments = [name for one in public if inspect.isfunction(one) for name in inspect.signature(one).parameters]
    wanted = {*app.commands, *flags, *OPTION_NAMES, *my_datasets.__all__, *arguments}
    assert wanted - words == {"options", "--a", "--b", "--kind"}  # The flags of the arguments a, b and kind.


def test_troubleshooting_quotes_messages_that_we_print():
    trees = [ast.parse(file.read_text("utf-8")) for file in (ROOT / "my_datasets").rglob("*.py")]
    printed = "\n".join(str(node.value) for tree in trees for node in ast.walk(tree) if isinstance(node, ast.Constant))
    ours = text_of("docs/troubleshooting.md").partition("## From my_datasets")[2]
    quotes = [part.strip() for quote in re.findall(r"^\| `(.*?)`", ours, re.MULTILINE) for part in quote.split("…")]
    assert quotes and [quote for quote in quotes if quote not in printed] == []
