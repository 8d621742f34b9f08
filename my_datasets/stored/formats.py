"""Shards are written and read in each of TFDS's file formats."""

import hashlib
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from my_datasets import files
from my_datasets.errors import DataError, StorageError
from my_datasets.files import Location
from my_datasets.parallel import chunked
from my_datasets.stored import framing

_PARQUET_ROWS = 100


def shard_name(name: str, split: str, file_format: str, index: int, count: int, tag: str = "") -> str:
    digits = max(5, len(str(count)))
    return ".".join(filter(None, [f"{name}-{split}", tag, f"{file_format}-{index:0{digits}d}-of-{count:0{digits}d}"]))


def file_hash(path: Location) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(4 << 20):
            digest.update(block)
    return digest.hexdigest()


def write_parquet(path: Path, payloads: Iterable[bytes]) -> None:
    """TFDS's own loop skips ahead after each batch, and so loses most of a shard of over 100 records."""
    import pyarrow.parquet

    schema = pyarrow.schema([pyarrow.field("data", pyarrow.binary())])
    with path.open("wb") as file, pyarrow.parquet.ParquetWriter(file, schema) as parquet:
        for batch in chunked(payloads, len, most=_PARQUET_ROWS, most_bytes=1 << 30):
            parquet.write_table(pyarrow.table([batch], schema=schema))


def write_array_record(path: Path, payloads: Iterable[bytes]) -> None:
    from array_record.python.array_record_module import ArrayRecordWriter

    writer = ArrayRecordWriter(str(path), "group_size:1")
    for payload in payloads:
        writer.write(payload)
    writer.close()


def _read_parquet(path: Location) -> Iterator[bytes]:
    from pyarrow import parquet

    with path.open("rb") as file:
        for batch in parquet.ParquetFile(file).iter_batches(batch_size=_PARQUET_ROWS):
            yield from batch.column(0).to_pylist()


def _read_array_record(path: Location) -> Iterator[bytes]:
    from array_record.python.array_record_module import ArrayRecordReader

    with tempfile.TemporaryDirectory() as scratch:
        if isinstance(path, files.Remote):  # Its reader opens local files only.
            files.copy(path, path := Path(scratch, "shard"))
        reader = ArrayRecordReader(str(path))
        for _ in range(reader.num_records()):
            yield reader.read()
        reader.close()


def payloads(path: Location, file_format: str) -> Iterator[bytes]:
    """Yields a shard's serialized examples."""
    if file_format == "tfrecord":
        yield from (record.payload for record in framing.read(path))
        return
    try:
        yield from _read_parquet(path) if file_format == "parquet" else _read_array_record(path)
    except StorageError:
        raise
    except (OSError, RuntimeError, ValueError, IndexError) as error:
        raise DataError(f"{path} cannot be read: {error}. Build the dataset again with --force.") from error
