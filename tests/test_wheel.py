import os
import zipfile
from pathlib import Path

from helpers import ROOT, run

PROGRAM = """
import my_datasets, tensorflow_datasets as tfds
print(my_datasets.__file__)
print(my_datasets.build("cat_photos").splits)
print(*tfds.builder("horse2zebra").url_infos)
"""


def test_the_wheel_holds_the_sample_the_checksums_and_every_other_file(tmp_path):
    run("python", "-m", "hatchling", "build", "--target", "wheel", "--directory", tmp_path, cwd=ROOT)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall("site")
    files = [path for path in (ROOT / "my_datasets").rglob("*") if path.is_file() and path.suffix != ".pyc"]
    assert [path for path in files if not Path("site", path.relative_to(ROOT)).exists()] == []
    location, splits, url = run("python", "-c", PROGRAM, env=os.environ | {"PYTHONPATH": "site"}).stdout.splitlines()
    assert Path(location).resolve().is_relative_to(tmp_path.resolve())
    assert splits == "{'train': 12, 'test': 3}" and url.endswith("horse2zebra.zip")
