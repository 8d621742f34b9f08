"""Where things are: local and remote paths, TFDS's data folder, and the files that ship with the package."""

import os
import sys
from pathlib import Path
from typing import cast

PathLike = str | os.PathLike[str]


def is_url(location: object) -> bool:
    return isinstance(location, str) and location.lower().startswith(("http://", "https://"))


def is_remote(location: PathLike) -> bool:
    return "://" in os.fspath(location)


def as_path(location: PathLike) -> Path:
    """An absolute path. One in a bucket is an `epath.Path`, which has the same methods."""
    if is_remote(location):
        from etils import epath

        return cast(Path, epath.Path(location))
    return Path(os.path.abspath(os.path.expanduser(location)))


def data_root(data_dir: PathLike | None) -> Path:
    """The given data folder, or else TFDS's own, found without the cost of importing TFDS."""
    if data_dir:
        return as_path(data_dir)
    # TFDS reads the variable once, at import; from then on its value is the one that `tfds.load` uses.
    if constants := sys.modules.get("tensorflow_datasets.core.constants"):
        return as_path(constants.DATA_DIR)
    return as_path(os.environ.get("TFDS_DATA_DIR") or "~/tensorflow_datasets")


def bundled(relative: str) -> Path:
    """A file that lies inside the package in a wheel, and beside it in a checkout."""
    package = Path(__file__).parent
    in_wheel = package / "bundled"
    return (in_wheel if in_wheel.is_dir() else package.parent) / relative
