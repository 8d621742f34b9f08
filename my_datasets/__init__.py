"""Your own photos as TensorFlow datasets.

Importing this registers the builders, and imports neither TensorFlow nor Beam.
"""

import importlib
import os
import sys
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from my_datasets.api import build
    from my_datasets.builders.kinds import PairedBuilder, PhotosBuilder, UnpairedBuilder
    from my_datasets.building.report import BuildReport
    from my_datasets.errors import DataError, DatasetWarning, UsageError
    from my_datasets.reading.batching import batches
    from my_datasets.reading.cyclegan import cyclegan_batches
    from my_datasets.reading.decoding import decode_images, exact_decoders
    from my_datasets.reading.showing import show
    from my_datasets.records.reader import read_records
    from my_datasets.registry.lookup import register

__version__ = "1.0.0"
__all__ = [
    "BuildReport",
    "DataError",
    "DatasetWarning",
    "PairedBuilder",
    "PhotosBuilder",
    "UnpairedBuilder",
    "UsageError",
    "batches",
    "build",
    "cyclegan_batches",
    "decode_images",
    "exact_decoders",
    "read_records",
    "register",
    "show",
]

# Each is imported on first use, since some need TensorFlow.
_HOMES = {
    "api": ("build",),
    "builders.kinds": ("PairedBuilder", "PhotosBuilder", "UnpairedBuilder"),
    "building.report": ("BuildReport",),
    "errors": ("DataError", "DatasetWarning", "UsageError"),
    "reading.batching": ("batches",),
    "reading.cyclegan": ("cyclegan_batches",),
    "reading.decoding": ("decode_images", "exact_decoders"),
    "reading.showing": ("show",),
    "records.reader": ("read_records",),
    "registry.lookup": ("register",),
}


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(importlib.import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__


def _register_with_tfds() -> None:
    import tensorflow_datasets as tfds

    from my_datasets.building import tfds_compat
    from my_datasets.cat_photos import cat_photos_dataset_builder  # noqa: F401
    from my_datasets.reading.visualizer import Visualizer
    from my_datasets.registry.provider import Provider

    tfds.core.add_dataset_builder_provider(Provider())
    tfds_compat.add_visualizer(Visualizer())


# Our own command never looks a dataset up through TFDS, whose import would double the time of a short run.
if os.path.basename(sys.argv[0] if sys.argv else "") not in ("my-datasets", "my-datasets.exe"):
    _register_with_tfds()
