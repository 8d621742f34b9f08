"""A dataset of ours as a source. It keeps its types, its classes and its units."""

import dataclasses
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import cast

import numpy as np

from my_datasets.arguments import Range
from my_datasets.errors import DataError, counted
from my_datasets.example.columns import FILENAME, Column, Columns, FieldType, Storage
from my_datasets.files import Location
from my_datasets.photos import decode
from my_datasets.progress import with_progress
from my_datasets.sources.entry import MAIN_PICTURE, Context, Details, Entry, Listing, ReadContent, unique_name
from my_datasets.sources.spool import Spool
from my_datasets.sources.tfrecords import damaged_entries
from my_datasets.stored import framing, protos, serializing
from my_datasets.stored.dataset import Shard, Stored, decoded_text
from my_datasets.stored.framing import Damage
from my_datasets.stored.protos import RecordFeatures

_SHARD_NAME = re.compile(r"-\d+-of-\d+$")
_USUAL_SPLIT = re.compile(r"(train|training|test|testing|val|valid|validation)[ _-]?[AB]?", re.IGNORECASE)


def find(paths: Collection[Location]) -> tuple[Stored, list[Shard]] | None:
    """The one built dataset whose shards are among these files, and those shards."""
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
class _InUnits:
    """Loads scaled measurements as the values that their levels stand for."""

    levels: ReadContent
    value_range: Range

    def __call__(self, locator: object, limit: int) -> np.ndarray:
        low, high = self.value_range
        return decode.to_array(self.levels(locator, limit)) * ((high - low) / 65535) + low


def _sides_of(stored: Stored, context: Context) -> dict[str, str]:
    """The keys of the main pictures, each with its side."""
    keys = sorted(stored.image_keys, key=lambda key: (bool(stored.columns[key].lies_on), key != "image"))
    if not keys:
        raise DataError(f"{stored.path} has no picture among its top-level features. Read it with tfds.load.")
    if {"image_a", "image_b"} <= set(keys):
        return {"image_a": "a", "image_b": "b"}
    if context.kind == "paired" and len(keys) > 1:
        return {keys[0]: "a", keys[1]: "b"}
    return {keys[0]: ""}


def _carried_columns(stored: Stored, sides: Collection[str]) -> dict[str, Column]:
    columns = {}
    for key, column in stored.columns.items():
        if key == "label" and column.storage is Storage.LABEL and not column.is_list:
            columns[key] = Column(Storage.INT, names=column.names, role=column.role)
        elif key == "label" and column.type is FieldType.TAGS:
            columns[key] = column.but(storage=Storage.INT)
        elif key not in (*sides, FILENAME):
            if column.is_picture:
                column = column.but(shape=(None, None, column.shape[2]))
            columns[key] = column.but(lies_on=MAIN_PICTURE) if column.lies_on in sides else column
    return columns


def _payloads(stored: Stored, shard: Shard, damage: list[Damage] | None) -> Iterator[bytes]:
    if stored.file_format != "tfrecord" or damage is None:
        return stored.payloads(shard)
    return (record.payload for record in framing.read(shard.path, damage.append))


def _flat(value: object) -> list[bytes]:
    return [one for part in value for one in _flat(part)] if isinstance(value, list) else [cast(bytes, value)]


def _emptied(value: object) -> object:
    """How the pictures of a sequence of sequences are nested."""
    return [_emptied(one) for one in value] if isinstance(value, list) else None


def _details(features: RecordFeatures, columns: Columns, spool: Spool) -> Details:
    fields = {}
    partners = []
    for key, column in columns.items():
        value = serializing.value_in(features, key, column)
        if column.is_picture:
            partners += [(key, spool.add(picture)) for picture in _flat(value) if picture]
            fields[key] = _emptied(value) if column.depth > 1 else None
        else:
            fields[key] = decoded_text(value) if column.storage is Storage.TEXT else value
    return Details(fields=fields, partners=tuple(partners))


def _in_units(entry: Entry, column: Column) -> Entry:
    if column.type is FieldType.VALUES and column.value_range and entry.loader:
        return dataclasses.replace(entry, loader=_InUnits(entry.loader, column.value_range))
    return entry


def list_built(stored: Stored, shards: Sequence[Shard], name: str, stamp: int, context: Context) -> Listing:
    sides = _sides_of(stored, context)
    columns = _carried_columns(stored, sides)
    damage: list[Damage] = []
    taken: dict[str, dict[str, int]] = defaultdict(dict)  # The names in each split.
    entries = []
    with Spool(context, stamp) as spool:
        for shard in shards:
            payloads = _payloads(stored, shard, damage if context.options.salvage else None)
            for number, payload in enumerate(with_progress(payloads, "unpack", shard.length, "records")):
                features = protos.parse(payload)
                stated = features[FILENAME].values[0].decode(errors="replace") if FILENAME in features else ""
                path = unique_name(stated or f"{shard.path.name.partition('.')[0]}-{number:06d}", taken[shard.split])
                for key, side in sides.items():
                    details = Details() if side == "b" else _details(features, columns, spool)
                    details = details._replace(source=side, place=shard.split)
                    entries.append(dataclasses.replace(spool.add(features[key].values[0]), path=path, details=details))

    side_columns = {side or "a": stored.columns[key] for key, side in sides.items()}
    photos = []
    for entry in spool.readable(entries):
        partners = tuple((key, _in_units(partner, columns[key])) for key, partner in entry.details.partners)
        photos.append(_in_units(entry, side_columns[entry.details.source or "a"]).having(partners=partners))

    notes = []
    if unusual := [split for split in stored.record.splits if not _USUAL_SPLIT.fullmatch(split)]:
        notes.append(counted("Splits with other names than train, validation and test went to train", unusual))
    return Listing(
        name,
        photos,
        damaged_entries(damage),
        columns,
        notes,
        is_records=True,
        is_typed=True,
        sides=side_columns,
        main_keys=list(sides),
        pairing="side A is '{}' and side B is '{}' of each record".format(*sides) if len(sides) == 2 else "",
    )
