"""Every private TFDS name that the package uses. Check each one when the bound on TFDS moves."""

import contextlib
import importlib
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from types import FrameType, ModuleType
from typing import Any, cast

import numpy as np
from tensorflow_datasets.core import constants, example_serializer, registered
from tensorflow_datasets.core.dataset_builder import BuilderConfig, DatasetBuilder, GeneratorBasedBuilder
from tensorflow_datasets.core.download.checksums import UrlInfo
from tensorflow_datasets.core.download.download_manager import DownloadConfig, DownloadManager, NonMatchingChecksumError
from tensorflow_datasets.core.download.util import DownloadError
from tensorflow_datasets.core.features import Dataset, Video, sequence_feature
from tensorflow_datasets.core.utils import Size, classproperty, file_utils

from my_datasets.errors import DataError
from my_datasets.files import Json
from my_datasets.sources import checksums
from my_datasets.stored.record import RECORD_NAME

__all__ = ["BuilderConfig", "DownloadConfig", "DownloadError", "DownloadManager", "NonMatchingChecksumError"]

TfdsFeature = Any  # TFDS has no types, and each class of feature has attributes of its own.

_load = importlib.import_module("tensorflow_datasets.core.load")
_BYPASSED = ("_download_and_prepare", "_generate_splits", "_example_writer", "_process_pipeline_result")


class StockBuilder(GeneratorBasedBuilder, skip_registration=True):
    """This is TFDS's builder, with the private parts that ours need under names of our own."""

    @classmethod
    def _checksum_files(cls) -> list[Path]:
        """The one that new checksums go to comes last."""
        return []

    @classproperty
    @classmethod
    def _checksums_path(cls) -> Any:
        return next(reversed(cls._checksum_files()), None)

    @classproperty
    @classmethod
    def url_infos(cls) -> Json | None:
        """Reads the checksums anew each time, since a first download adds to the file."""
        found = [checksums.load(file) for file in cls._checksum_files() if file.exists()]
        return url_infos({url: one for known in found for url, one in known.items()}) if found else None

    def _new_download_manager(self, download_dir: Any, config: DownloadConfig) -> DownloadManager:
        if config.register_checksums and self._checksums_path:
            self._checksums_path.parent.mkdir(parents=True, exist_ok=True)
        return self._make_download_manager(download_dir=download_dir, download_config=config)

    def _remember_for_pickling(self, **arguments: object) -> Json:
        """Stock pickling calls `__init__` again with only some of the arguments."""
        self._original_state.update(arguments)
        return dict(self._original_state)

    def _forget_features(self) -> None:
        vars(self).pop("_example_specs", None)

    @contextlib.contextmanager
    def _with_data_dir(self, folder: str) -> Iterator[None]:
        real = self._data_dir
        self._data_dir = folder
        try:
            yield
        finally:
            self._data_dir = real


def url_infos(known: Mapping[str, checksums.Checksum]) -> Json:
    return {url: UrlInfo(Size(one.size), one.sha256, one.file_name or None) for url, one in known.items()}


def stock_checksums_file(builder_class: Any) -> Any:
    return builder_class._checksums_path


def bypassed_methods(builder_class: type) -> list[str]:
    """Returns the overrides that our own writer would never call."""
    after_ours = builder_class.__mro__[builder_class.__mro__.index(StockBuilder) + 1 :]
    stock = set(GeneratorBasedBuilder.__mro__)
    found = [name for name in _BYPASSED if getattr(builder_class, name) is not getattr(GeneratorBasedBuilder, name)]
    return found + [
        "download_and_prepare" for one in after_ours if one not in stock and "download_and_prepare" in vars(one)
    ]


def registered_class(name: str) -> Any:
    """Returns a builder class that has been imported already."""
    return registered._DATASET_REGISTRY.get(name)


def data_dirs() -> list[str]:
    """Returns the default data folder, and then those of `tfds.core.add_data_dir`."""
    return [str(constants.DATA_DIR), *map(str, file_utils.list_data_dirs())]


def is_mocked() -> bool:
    """`tfds.testing.mock_data` patches the base class, which our own `download_and_prepare` does not call."""
    return bool(DatasetBuilder.download_and_prepare.__name__ == "mock_download_and_prepare")


def _caller(module: str, function: str) -> FrameType | None:
    frame: FrameType | None = sys._getframe()
    while frame and (frame.f_globals.get("__name__"), frame.f_code.co_name) != (module, function):
        frame = frame.f_back
    return frame


def called_by_load() -> bool:
    """Says whether `tfds.load` or `tfds.data_source` is asking. They call the same methods as `tfds build` does."""
    return _caller(_load.__name__, _load._download_and_prepare_builder.__name__) is not None


def called_to_overwrite() -> bool:
    """Says whether `tfds build --overwrite` is asking, which deletes a prepared dataset before the builder runs."""
    frame = _caller("tensorflow_datasets.scripts.cli.build", "_make_builder")
    return frame is not None and bool(frame.f_locals["overwrite"]) and not frame.f_locals["fail_if_exists"]


def prepare_as_load_does(builder: DatasetBuilder) -> None:
    _load._download_and_prepare_builder(builder, True, None)


def example_maker(features: TfdsFeature) -> Callable[[Any], Any]:
    """Turns an example, as a builder yields it, into a `tf.train.Example`."""
    serializer = example_serializer.ExampleSerializer(features.get_serialized_info())
    return lambda example: serializer.get_tf_example(features.encode_example(example))


def rows_of_sequence(feature: TfdsFeature, value: object) -> list[object]:
    """Returns the elements of a sequence, in any of the forms that its feature takes."""
    if isinstance(feature, Video) and not isinstance(value, list | tuple | np.ndarray):
        return list(feature.encode_example(value))  # A whole video, which TFDS cuts into frames.
    is_iterated = isinstance(feature, Dataset) and not isinstance(value, dict)
    rows = list(cast(Iterable[object], value)) if is_iterated else sequence_feature.transpose_dict_list(value)
    if feature._length not in (None, len(rows)):
        raise ValueError(f"a sequence has {len(rows)} elements, and its feature has the length {feature._length}")
    return list(rows)


def add_visualizer(visualizer: object) -> None:
    importlib.import_module("tensorflow_datasets.core.visualization.show_examples")._ALL_VISUALIZERS.insert(
        0, visualizer
    )


def mend_parquet_slices(parquet: ModuleType) -> None:
    """TFDS's parquet source reads whole shards, whatever the slice. It is mended for our datasets, under any name."""
    stock = parquet.ParquetDataSource.__post_init__

    def read_the_slice(source: Any) -> None:
        if not (file_utils.Path(source.dataset_info.data_dir) / RECORD_NAME).exists():
            stock(source)
            return
        import pyarrow.parquet

        tables = []
        for piece in parquet.base.file_instructions(source.dataset_info, source.split):
            table = pyarrow.parquet.read_table(piece.filename)
            if table.num_rows != piece.examples_in_shard:
                raise DataError(
                    f"{piece.filename} holds {table.num_rows:,} of its {piece.examples_in_shard:,} examples, as after "
                    "`tfds convert_format`, which loses parquet rows. Build with --file-format parquet instead."
                )
            tables.append(table.slice(piece.skip, None if piece.take < 0 else piece.take))
        source.data_source = parquet._ParquetTable(pyarrow.concat_tables(tables))

    parquet.ParquetDataSource.__post_init__ = read_the_slice


PARQUET_SOURCE_MODULE = "tensorflow_datasets.core.data_sources.parquet"
