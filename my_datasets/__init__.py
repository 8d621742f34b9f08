"""This package turns your own photos into TensorFlow datasets.

Importing this imports neither TFDS nor TensorFlow. Its builders are registered whenever TFDS is imported.
"""

import importlib
from types import ModuleType
from typing import TYPE_CHECKING

from my_datasets.after_import import after_import

if TYPE_CHECKING:
    from my_datasets.api import build
    from my_datasets.builders.checked import CheckedBuilder, Config
    from my_datasets.builders.kinds import PairedBuilder, PhotosBuilder, UnpairedBuilder
    from my_datasets.building.report import BuildReport
    from my_datasets.errors import DataError, DatasetWarning, UsageError
    from my_datasets.reading.batches import batches
    from my_datasets.reading.cyclegan import cyclegan_batches
    from my_datasets.reading.opened import class_names
    from my_datasets.reading.source import source
    from my_datasets.reading.tf.decoders import decode_images, exact_decoders
    from my_datasets.registry.lookup import register
    from my_datasets.rescue.reader import read_records
    from my_datasets.scoring import distance
    from my_datasets.showing.save import save_images
    from my_datasets.showing.show import show

__version__ = "1.4.0"
__all__ = [
    "BuildReport",
    "CheckedBuilder",
    "Config",
    "DataError",
    "DatasetWarning",
    "PairedBuilder",
    "PhotosBuilder",
    "UnpairedBuilder",
    "UsageError",
    "batches",
    "build",
    "class_names",
    "cyclegan_batches",
    "decode_images",
    "distance",
    "exact_decoders",
    "read_records",
    "register",
    "save_images",
    "show",
    "source",
]

# Each is imported on first use, since some need TensorFlow.
_HOMES = {
    "api": ("build",),
    "builders.checked": ("CheckedBuilder", "Config"),
    "builders.kinds": ("PairedBuilder", "PhotosBuilder", "UnpairedBuilder"),
    "building.report": ("BuildReport",),
    "errors": ("DataError", "DatasetWarning", "UsageError"),
    "reading.batches": ("batches",),
    "reading.cyclegan": ("cyclegan_batches",),
    "reading.opened": ("class_names",),
    "reading.tf.decoders": ("decode_images", "exact_decoders"),
    "scoring": ("distance",),
    "showing.save": ("save_images",),
    "showing.show": ("show",),
    "reading.source": ("source",),
    "rescue.reader": ("read_records",),
    "registry.lookup": ("register",),
}


def __getattr__(name: str) -> object:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(importlib.import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__


def _register_with_tfds(tfds: ModuleType) -> None:
    from my_datasets.builders import tfds_compat
    from my_datasets.registry.provider import Provider
    from my_datasets.showing.visualizer import Visualizer

    importlib.import_module("my_datasets.cat_photos.cat_photos_dataset_builder")
    tfds.core.add_dataset_builder_provider(Provider())
    tfds_compat.add_visualizer(Visualizer())
    after_import(tfds_compat.PARQUET_SOURCE_MODULE, tfds_compat.mend_parquet_slices)


# Our own commands and readers seldom need TFDS, whose import would double the time of a short run.
after_import("tensorflow_datasets", _register_with_tfds)
