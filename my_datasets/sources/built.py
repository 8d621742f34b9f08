"""A dataset of ours is a source too. It keeps its types, its classes and its units."""

import dataclasses
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import cast

import numpy as np

from my_datasets.errors import DataError
from my_datasets.example.columns import (
    FILENAME,
    SIDE_A,
    SIDE_B,
    Column,
    FieldType,
    Storage,
    ValuesColumn,
    with_reference_image,
)
from my_datasets.files import Location
from my_datasets.parallel import with_progress
from my_datasets.photos import decode
from my_datasets.photos.values import from_levels
from my_datasets.sources import container
from my_datasets.sources.container import Contained, Spool
from my_datasets.sources.file import Loader
from my_datasets.sources.listing import Context, Listing
from my_datasets.sources.rows import Labels, Row, files_in
from my_datasets.sources.tfrecords import damaged_files
from my_datasets.spec import Kind
from my_datasets.stored import framing, protos, serializing
from my_datasets.stored.dataset import Shard, Stored, decoded_text
from my_datasets.stored.framing import Damage

_SHARD_NAME = re.compile(r"-\d+-of-\d+$")


def find(paths: Collection[Location]) -> tuple[Stored, list[Shard]] | None:
    """Returns the one built dataset whose shards are among these files, and those shards."""
    shards = {path for path in paths if _SHARD_NAME.search(path.name)}
    folders = {path.parent for path in shards}
    built = [stored for folder in sorted(folders, key=str) if (stored := Stored.at(folder))]
    if len(folders) == len(built) == 1:
        given = [shard for shard in built[0].shards() if shard.path in shards]
        return (built[0], given) if given else None
    for stored in built:
        if any(column.is_exact or column.type is FieldType.BOX for column in stored.columns.values()):
            raise DataError(
                f"The source holds {stored.path} beside other records, and its masks, measurements or boxes would be "
                "read as photos and plain numbers. Give the folder of one built version."
            )
    return None


@dataclass(frozen=True)
class _UnitsLoader:
    """It loads scaled measurements as the values that their levels stand for."""

    levels: Loader
    column: ValuesColumn

    def __call__(self, locator: object, limit: int) -> np.ndarray:
        return from_levels(decode.to_array(self.levels(locator, limit)), self.column, np.float64)


def _main_keys(stored: Stored, context: Context) -> list[str]:
    keys = sorted(stored.image_keys, key=lambda key: (bool(stored.columns[key].reference_image), key != "image"))
    if not keys:
        raise DataError(f"{stored.path} has no picture among its top-level features. Read it with tfds.load.")
    if {SIDE_A, SIDE_B} <= set(keys):
        return [SIDE_A, SIDE_B]
    return keys[: 2 if context.kind is Kind.PAIRED else 1]


def _carried(column: Column, main_keys: Collection[str]) -> Column:
    """Frees a column from its size, which the new build may change, and from the old name of its photo."""
    if column.is_picture:
        column = dataclasses.replace(column, shape=(None, None, column.shape[2]))
    return with_reference_image(column, "image") if column.reference_image in main_keys else column


def _payloads(stored: Stored, shard: Shard, damage: list[Damage] | None) -> Iterator[bytes]:
    if stored.file_format != "tfrecord" or damage is None:
        return stored.payloads(shard)
    return (record.payload for record in framing.read(shard.path, damage.append))


def _spooled(value: object, spool: Spool) -> object:
    if isinstance(value, list):
        return [_spooled(one, spool) for one in value]
    return spool.add(cast(bytes, value)) if value else None


def _row(payload: bytes, stored: Stored, where: str, spool: Spool) -> Row:
    features = protos.parse(payload)
    row = Row(where)
    for key, column in stored.columns.items():
        value = serializing.value_in(features, key, column)
        if column.is_picture:
            value = _spooled(value, spool)
        row.values[key] = decoded_text(value) if column.storage is Storage.TEXT else value
    return row


def list_built(stored: Stored, shards: Sequence[Shard], name: str, stamp: int, context: Context) -> Listing:
    keys = _main_keys(stored, context)
    folders = container.split_folders({shard.split for shard in shards}, name, are_splits=True)
    damage: list[Damage] = []
    examples = []
    with Spool(context, stamp) as spool:
        for shard in shards:
            payloads = _payloads(stored, shard, damage if context.options.salvage else None)
            for number, payload in enumerate(with_progress(payloads, "unpack", shard.length, "records")):
                row = _row(payload, stored, f"record {number} of {shard.path.name}", spool)
                stated = row.values.pop(FILENAME, None) or f"{shard.path.name.partition('.')[0]}-{number:06d}"
                examples.append(Contained(str(stated), folders[shard.split], row))
    for key, column in stored.columns.items():
        if isinstance(column, ValuesColumn) and column.value_range:
            for file in (file for example in examples for file in files_in(example.row.values[key])):
                file.loader = _UnitsLoader(cast(Loader, file.loader), column)
    columns = {key: _carried(column, keys) for key, column in stored.columns.items() if key != FILENAME}
    listing = container.as_listing(name, examples, keys, Labels(columns=columns, is_typed=True), context)
    listing.others += damaged_files(damage)
    listing.is_records = True
    return listing
