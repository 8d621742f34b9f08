"""Every private TFDS name that the package uses. Check each one when the bound on TFDS moves."""

import contextlib
import importlib
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from types import FrameType
from typing import Any

import tensorflow_datasets as tfds
from tensorflow_datasets.core import file_adapters, registered
from tensorflow_datasets.core import writer as stock
from tensorflow_datasets.core.download import checksums
from tensorflow_datasets.core.download.download_manager import NonMatchingChecksumError
from tensorflow_datasets.core.download.util import DownloadError
from tensorflow_datasets.core.utils import classproperty, shard_utils

from my_datasets.building.parallel import chunked
from my_datasets.building.settings import Output
from my_datasets.building.writer import Key, Written
from my_datasets.paths import as_path

__all__ = ["DownloadError", "NonMatchingChecksumError", "checksums", "classproperty"]

_load = importlib.import_module("tensorflow_datasets.core.load")


def registered_class(name: str) -> Any:
    """A builder class that has been imported already."""
    return registered._DATASET_REGISTRY.get(name)


def is_mocked() -> bool:
    """`tfds.testing.mock_data` patches the base class, which our own `download_and_prepare` does not call."""
    return bool(tfds.core.DatasetBuilder.download_and_prepare.__name__ == "mock_download_and_prepare")


def called_by_load() -> bool:
    """Whether `tfds.load` or `tfds.data_source` is asking. They call the same methods as `tfds build` does."""
    frame: FrameType | None = sys._getframe()
    while frame and frame.f_code is not _load._download_and_prepare_builder.__code__:
        frame = frame.f_back
    return frame is not None


def prepare_as_load_does(builder: Any) -> None:
    _load._download_and_prepare_builder(builder, True, None)


def download_manager(builder: Any, download_dir: Any, config: Any) -> Any:
    return builder._make_download_manager(download_dir=download_dir, download_config=config)


def remember_for_pickling(builder: Any, **arguments: Any) -> dict[str, Any]:
    """Stock pickling calls `__init__` again with only some of the arguments."""
    builder._original_state.update(arguments)
    return dict(builder._original_state)


def add_visualizer(visualizer: Any) -> None:
    importlib.import_module("tensorflow_datasets.core.visualization.show_examples")._ALL_VISUALIZERS.insert(
        0, visualizer
    )


@contextlib.contextmanager
def progress_on_stderr() -> Iterator[None]:
    with contextlib.redirect_stdout(sys.stderr):
        yield


def write_shard(path: Path, file_format: str, payloads: Iterable[bytes]) -> None:
    adapter = file_adapters.ADAPTER_FOR_FORMAT[file_adapters.FileFormat(file_format)]
    if file_format != "parquet":
        adapter.write_examples(path, enumerate(payloads))
        return
    import pyarrow.parquet

    # TFDS's own loop skips ahead after each batch, and so loses most of a shard of over 100 records.
    schema = adapter._schema()
    with path.open("wb") as file, pyarrow.parquet.ParquetWriter(file, schema) as parquet:
        for batch in chunked(payloads, len, most=adapter._BATCH_SIZE, most_bytes=1 << 30):
            parquet.write_table(pyarrow.table([batch], schema=schema))


class _ShardWriter(stock.ExampleWriter):
    def write(self, path: Any, examples: Iterable[tuple[Key, bytes]]) -> None:
        write_shard(as_path(path), self.file_format.value, (payload for _, payload in examples))


class _AlreadySerialized:
    example_specs: dict[str, Any] = {}  # noqa: RUF012

    def serialize_example(self, example: bytes) -> bytes:
        return example


def write_split(folder: Path, name: str, split: str, examples: Iterable[tuple[Key, bytes]], output: Output) -> Written:
    """TFDS's own writer, which can write to buckets."""
    writer = stock.Writer(
        serializer=_AlreadySerialized(),
        filename_template=tfds.core.ShardedFileTemplate(
            data_dir=folder, dataset_name=name, split=split, filetype_suffix=output.file_format
        ),
        hash_salt=split,
        disable_shuffling=False,
        example_writer=_ShardWriter(file_adapters.FileFormat(output.file_format)),
        shard_config=shard_utils.ShardConfig(output.num_shards, output.min_shard_size, output.max_shard_size),
    )
    keys = []
    for key, payload in examples:
        writer.write(key, payload)
        keys.append(key)
    lengths, size = writer.finalize() if keys else ([], 0)
    return Written(lengths, size, keys)
