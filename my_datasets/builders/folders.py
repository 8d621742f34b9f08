"""A builder's dataset folder holds its README.md, CITATIONS.bib, TAGS.txt and checksums.tsv."""

import inspect
from pathlib import Path
from typing import Any

from my_datasets.builders import tfds_compat
from my_datasets.builders.tfds_compat import StockBuilder

_PACKAGE = Path(__file__).parent


def _module_file(builder_class: type) -> Path | None:
    try:
        file = Path(inspect.getfile(builder_class)).absolute()
    except (TypeError, OSError):  # In a notebook.
        return None
    return file if file.parent != _PACKAGE and file.exists() else None


def _users_classes(builder_class: type) -> list[tuple[Any, Path]]:
    own = [one for one in builder_class.__mro__ if one not in StockBuilder.__mro__ and hasattr(one, "BUILDER_CONFIGS")]
    return [(one, file) for one in own if (file := _module_file(one))]


def dataset_folder(builder_class: type) -> Path | None:
    """Returns the dataset folder of the class, or of one that it extends.

    A script's folder is none: its README.md is about something else.
    """
    for one, file in _users_classes(builder_class):
        has_files = any((file.parent / name).exists() for name in ("CITATIONS.bib", "TAGS.txt"))
        if has_files or file.stem.endswith("_dataset_builder") or file.parent.name == one.name:
            return file.parent
    return None


def metadata_folder(builder_class: type) -> Path:
    """Returns the folder in which `dataset_info_from_configs` looks."""
    describing = [file.parent for one, file in _users_classes(builder_class) if "_info" in vars(one)]
    return dataset_folder(builder_class) or next(iter(describing), _PACKAGE)


def text_of(builder_class: type, name: str) -> str:
    folder = dataset_folder(builder_class)
    return (folder / name).read_text("utf-8").strip() if folder and (folder / name).exists() else ""


def own_checksums(builder_class: type) -> Path | None:
    file = _module_file(builder_class)
    return file and file.with_name("checksums.tsv")


def inherited_checksums(builder_class: type) -> list[Path]:
    """Returns the checksum files of the builders that it extends, the nearest last."""
    return [
        file.with_name("checksums.tsv")
        if issubclass(one, StockBuilder)
        else Path(str(tfds_compat.stock_checksums_file(one)))
        for one, file in reversed(_users_classes(builder_class))
    ]
