"""Imports point down only, and the heavy libraries stay in the layers that need them."""

import ast
import collections
import graphlib
import re
import shutil

import pytest
from helpers import ROOT, run

LAYERS = [
    {"__main__", "__init__"},
    {"cli", "cat_photos"},
    {"api", "scoring"},
    {"showing"},
    {"reading", "review", "exporting"},
    {"content"},
    {"registry"},
    {"builders"},
    {"building"},
    {"detection"},
    {"planning"},
    {"labels"},
    {"sources"},
    {"rescue", "history", "video"},
    {"stored"},
    {"copies"},
    {"photos"},
    {"conventions"},
    {"spec"},
    {"options"},
    {"example"},
    {"arguments"},
    {"globs"},
    {"files", "parallel"},
    {"errors", "after_import"},
]
DEPTH = {name: depth for depth, names in enumerate(LAYERS) for name in names}
PACKAGE = ROOT / "my_datasets"


def imports():
    """Each module's path with each dotted name that it imports, inside functions too."""
    for file in PACKAGE.rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_text("utf-8"))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                assert not getattr(node, "level", 0), f"{file} has a relative import"
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                yield from ((file.relative_to(PACKAGE), prefix + alias.name) for alias in node.names)


def layer(path):
    return path.parts[0].removesuffix(".py")


def test_imports_point_down():
    edges = {(layer(path), name.split(".")[1]) for path, name in imports() if name.startswith("my_datasets.")}
    assert ("building", "planning") in edges
    assert {(user, used) for user, used in edges if user != used and DEPTH[user] >= DEPTH[used]} == set()


@pytest.mark.parametrize(
    ("library", "below", "exceptions"),
    [
        ("tensorflow", "reading", {"rescue/reader.py", "rescue/tf_dataset.py", "content/network.py"}),
        ("tensorflow_datasets", "builders", set()),
        ("apache_beam", "__main__", {"building/beam.py", "building/beam_options.py"}),
    ],
)
def test_heavy_libraries_stay_up(library, below, exceptions):
    users = {path for path, name in imports() if name.split(".")[0] == library}
    assert {path.as_posix() for path in users if DEPTH[layer(path)] > DEPTH[below]} == exceptions


def test_no_modules_import_each_other():
    modules = {".".join(["my_datasets", *path.with_suffix("").parts]): set() for path, _ in imports()}
    for path, name in imports():
        used = name if name in modules else name.rpartition(".")[0]
        if used in modules:
            modules[".".join(["my_datasets", *path.with_suffix("").parts])].add(used)
    assert any(modules.values())
    assert len(list(graphlib.TopologicalSorter(modules).static_order())) == len(modules)


def test_every_private_tfds_name_is_in_one_file():
    import tensorflow_datasets as tfds

    builder = tfds.builder("cat_photos")
    taught = {"_info", "_split_generators", "_generate_examples", "_post_download_and_prepare_hook"}
    stock = {*dir(tfds.core.GeneratorBasedBuilder), *dir(builder.info), *vars(tfds.builder("beans"))}
    private = {name for name in stock if re.match("_[a-z]", name)} - taught - {"_builder", "_identity", "_features"}
    assert "_data_dir" in private
    users = {path.as_posix() for path, name in imports() if name.startswith("tensorflow_datasets.")}
    for file in PACKAGE.rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_text("utf-8"))):
            is_module_name = isinstance(node, ast.Constant) and re.match(r"tensorflow_datasets\.\w", str(node.value))
            is_ours = (
                "reading" in file.parts or "showing" in file.parts
            )  # Its classes are no builders, and name their own attributes.
            if is_module_name or (isinstance(node, ast.Attribute) and node.attr in private and not is_ours):
                users.add(file.relative_to(PACKAGE).as_posix())
    # The second holds the class names that features.json is made of.
    assert users == {"builders/tfds_compat.py", "stored/features.py"}


@pytest.mark.parametrize(
    "first",
    [
        "tensorflow_datasets",
        "my_datasets",
        "my_datasets.builders.kinds",
        "my_datasets.cat_photos.cat_photos_dataset_builder",
    ],
)
def test_the_builders_are_registered_whatever_is_imported_first(first):
    program = f"import {first}, my_datasets, tensorflow_datasets as tfds\n"
    program += "print(tfds.builder('cat_photos').name, tfds.builder('maps').name)"
    assert run("python", "-c", program).stdout.split() == ["cat_photos", "maps"]


@pytest.mark.beyond_a_notebook
def test_mypy_catches_a_misspelt_method_of_a_builder(tmp_path):
    shutil.copytree(PACKAGE, "my_datasets")
    shutil.copy(ROOT / "pyproject.toml", ".")
    with open("my_datasets/builders/base.py", "a") as file:
        file.write("\n\ndef misspelt(builder: SourceBuilder) -> None:\n    builder._plan()\n    builder._plam()\n")
    found = run("mypy", "my_datasets/builders/base.py", code=1).stdout
    assert 'has no attribute "_plam"' in found
    assert "Found 1 error" in found


def test_a_look_for_tfds_before_its_import_does_not_use_up_the_registration():
    program = "import importlib.util, my_datasets; importlib.util.find_spec('tensorflow_datasets')\n"
    program += "import tensorflow_datasets as tfds; print(tfds.builder('maps').name)"
    assert run("python", "-c", program).stdout.split() == ["maps"]


def test_no_class_name_has_two_meanings():
    homes = collections.defaultdict(list)
    for file in PACKAGE.rglob("*.py"):
        for node in ast.parse(file.read_text("utf-8")).body:
            name = node.name if isinstance(node, ast.ClassDef) else ""
            if isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name):
                name = node.targets[0].id  # A name for a type.
            if re.fullmatch(r"([A-Z][a-z]+)+", name):
                homes[name].append(file.name)
    assert "Example" in homes
    assert {name: files for name, files in homes.items() if len(files) > 1} == {}
