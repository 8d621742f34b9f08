"""Imports point down only, and the heavy libraries stay in the layers that need them."""

import ast

import pytest
from helpers import ROOT

LAYERS = [
    {"__main__", "__init__"},
    {"cli"},
    {"api"},
    {"reading", "audit", "exporting"},
    {"registry"},
    {"cat_photos"},
    {"builders"},
    {"building"},
    {"sources"},
    {"records"},
    {"photos"},
    {"spec"},
    {"paths", "progress"},
    {"errors"},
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
    assert ("building", "sources") in edges
    assert {(user, used) for user, used in edges if user != used and DEPTH[user] >= DEPTH[used]} == set()


@pytest.mark.parametrize(
    ("library", "below", "exceptions"),
    [
        ("tensorflow", "reading", {"records/reader.py", "records/tf_dataset.py"}),  # For `as_dataset`.
        ("tensorflow_datasets", "builders", {"building/downloads.py", "building/tfds_compat.py"}),
        ("apache_beam", "__main__", {"building/beam.py"}),
    ],
)
def test_heavy_libraries_stay_up(library, below, exceptions):
    users = {path for path, name in imports() if name.split(".")[0] == library}
    assert {path.as_posix() for path in users if DEPTH[layer(path)] > DEPTH[below]} == exceptions
