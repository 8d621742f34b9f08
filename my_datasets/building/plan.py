"""From listings to the splits and columns of a dataset, before any photo is decoded."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from my_datasets.building.parallel import ordered_map
from my_datasets.errors import DataError, UsageError, first_few
from my_datasets.photos.limits import BadPhoto
from my_datasets.progress import with_progress
from my_datasets.sources import layouts
from my_datasets.sources.entry import IGNORED, SKIPPED, Entry, Listing
from my_datasets.sources.layouts import STAGES, Item
from my_datasets.spec import FILENAME, Column, Options

_MOST_NUMBERED_CLASSES = 1_000_000
_MISSING = {"text": "", "bytes": b"", "int": -1, "float": float("nan"), "label": -1}


@dataclass
class Plan:
    kind: str
    entries: list[Entry]
    splits: dict[str, list[Item]]
    columns: dict[str, Column]
    notes: list[str]
    _field_of: dict[str, str]  # The entries' field that each extra column is filled from.
    _class_numbers: dict[Any, int]

    def describe(self, item: Item) -> dict[str, Any]:
        """An item's example, without its pictures."""
        example: dict[str, Any] = {FILENAME: item.name}
        fields = _fields(item)
        for key, field in self._field_of.items():
            value, column = fields.get(field), self.columns[key]
            example[key] = value if value is not None else [] if column.is_list else _MISSING[column.type]
        if "label" in self.columns:
            example["label"] = self._class_numbers.get(item.domain or item.label, -1)
        return example


def _fields(item: Item) -> dict[str, Any]:
    first, last = item.entries[0].fields, item.entries[-1].fields
    return {**last, **first} if first and last and first is not last else first or last or {}


def image_columns(kind: str, options: Options) -> dict[str, Column]:
    if isinstance(options.lossless, str) and kind != "paired":
        raise UsageError(
            f"Only a paired dataset can store one side losslessly, and this one is {kind}. Use --lossless."
        )
    side = options.size if options.fit != "shorter" else None
    shape = (side, side, 1 if options.grey else 3)
    sides = {"image_a": "a", "image_b": "b"} if kind == "paired" else {"image": ""}
    return {
        key: Column("image", shape=shape, encoding="png" if options.lossless in (True, letter) else "jpeg")
        for key, letter in sides.items()
    }


def content_hash(content: bytes | np.ndarray) -> str:
    return hashlib.sha256(content if isinstance(content, bytes) else content.tobytes()).hexdigest()


def weigh(item: Item) -> int:
    return item.entries[0].size + (item.entries[1].size if len(item.entries) > 1 else 0)


def make_plan(listings: Sequence[Listing], stated_kind: str | None, options: Options, workers: int | None) -> Plan:
    for listing, side in zip(listings, "ab" if len(listings) == 2 else [None], strict=True):
        _require_photos(listing, side)
        for entry in listing.entries if side else ():
            entry.side = side
    notes = [note for listing in listings for note in listing.notes]
    kind = stated_kind or layouts.detect_kind(listings)
    items = layouts.arrange(listings, kind, notes)
    if options.test_fraction or options.validation_fraction or options.drop_duplicates:
        items = _by_content(items, options, workers, notes)
    splits = defaultdict(list)
    for item in items:
        splits[item.split].append(item)
    ordered = {
        stage + domain: splits[stage + domain]
        for stage in STAGES
        for domain in ("", "A", "B")
        if stage + domain in splits
    }
    columns = image_columns(kind, options) | {FILENAME: Column("text")}
    extra = _merged_columns(listings)
    numbers: dict[Any, int] = {"A": 0, "B": 1}
    if kind == "unpaired":
        columns["label"] = Column("label", names=("A", "B"))
        if "label" in extra and extra["label"].names == ("A", "B"):
            del extra["label"]
    else:
        given = extra.get("label")
        # A list or a score is no class, and is kept as an extra column.
        given = extra.pop("label") if given and not given.is_list and given.type in ("int", "text") else None
        if kind == "photos" or given:
            numbers, names = _classes(items, given)
            columns["label"] = Column("label", names=names)
    field_of = {f"source_{key}" if key in columns else key: key for key in extra}
    for key, field in field_of.items():
        columns[key] = Column(extra[field].type, extra[field].is_list)
        if key != field:
            notes.append(f"The source's own '{field}' is stored as '{key}'.")
        is_number = columns[key] == Column("int")
        if is_number and (gaps := sum(_fields(item).get(field) is None for item in items)):
            notes.append(f"'{key}' is -1 where it is missing ({gaps:,} of {len(items):,} examples).")
    entries = [entry for listing in listings for entry in listing.entries]
    return Plan(kind, entries, ordered, columns, notes, field_of, numbers)


def _require_photos(listing: Listing, side: str | None) -> None:
    if not any(entry.outcome is None for entry in listing.entries):
        where = f"Side {side.upper()} is empty: {listing.name}" if side else listing.name
        skipped_first = sorted(listing.entries, key=lambda entry: entry.outcome != SKIPPED)
        found = first_few((f"{entry.path} ({entry.reason})" for entry in skipped_first), 3) or "no file at all"
        raise DataError(f"{where} holds no photo. It has {found}. Give a folder or an archive that holds photos.")


def _merged_columns(listings: Sequence[Listing]) -> dict[str, Column]:
    merged: dict[str, Column] = {}
    for listing in listings:
        for key, column in listing.columns.items():
            other = merged.setdefault(key, column)
            types = {column.type, other.type}
            if column.is_list != other.is_list or (
                len(types) > 1 and types not in ({"int", "float"}, {"text", "bytes"})
            ):
                raise DataError(
                    f"'{key}' has one type in {listings[0].name} and another in {listing.name}. Rename one."
                )
            merged[key] = Column(min(types), column.is_list, other.names)  # float holds int, and bytes hold text.
    return merged


def _classes(items: Sequence[Item], column: Column | None) -> tuple[dict[Any, int], tuple[str, ...]]:
    """Each label's number, and the classes' names. Labels that are numbers already stay as they are."""
    for item in items if column else ():
        item.label = _fields(item).get("label")
    found: set[Any] = {item.label for item in items} - {None, ""}
    if column and column.type == "int" and all(-1 <= label < _MOST_NUMBERED_CLASSES for label in found):
        names = [*column.names, *map(str, range(len(column.names), max(found, default=-1) + 1))]
        return {label: label for label in found}, _distinct(names)
    ordered = sorted(found, key=str)
    return {label: number for number, label in enumerate(ordered)}, _distinct(list(map(str, ordered)))


def _distinct(names: list[str]) -> tuple[str, ...]:
    """TFDS keeps class names one to a line and strips them, so white space at the ends is written as %XX."""
    seen: dict[str, None] = {}
    for number, name in enumerate(names):
        name = re.sub(r"^\s|\s$|[\r\n]", lambda match: f"%{ord(match[0]):02X}", name)
        seen[f"{name} ({number})" if name in seen else name] = None
    return tuple(seen)


def _hash_item(item: Item) -> Item | None:
    try:
        for entry in item.entries:
            entry.sha256 = content_hash(entry.read())
    except BadPhoto:
        return None  # It fails again when it is prepared, and is reported then.
    return item


def _by_content(items: list[Item], options: Options, workers: int | None, notes: list[str]) -> list[Item]:
    for stage, fraction in (("test", options.test_fraction), ("validation", options.validation_fraction)):
        if fraction and any(item.stage == stage for item in items):
            raise UsageError(
                f"The source has its own {stage} folder, so {stage}_fraction cannot apply. Drop one of the two."
            )
    items.sort(key=lambda item: (STAGES.index(item.stage), item.domain, item.name))
    first_with: dict[tuple[str | None, ...], Item] = {}
    for item in filter(None, with_progress(ordered_map(_hash_item, items, weigh, workers), "hash", len(items))):
        hashes = tuple(entry.sha256 for entry in item.entries)
        if options.drop_duplicates and (first := first_with.setdefault(hashes, item)) is not item:
            for entry, twin in zip(item.entries, first.entries, strict=True):
                entry.settle(
                    IGNORED, f"exact duplicate of {twin.path}" + (f" in side {twin.side.upper()}" if twin.side else "")
                )
        # The fractions take opposite ends of the range, so that changing one leaves the other's photos alone.
        position = int(str(hashes[0])[:16], 16) / 2**64
        if item.stage == "train" and position < options.test_fraction:
            item.stage = "test"
        elif item.stage == "train" and position >= 1 - options.validation_fraction:
            item.stage = "validation"
    kept = [item for item in items if item.entries[0].outcome is None]
    if len(kept) < len(items):
        notes.append(f"Exact duplicates dropped: {len(items) - len(kept):,}. The manifest lists them.")
    for stage, fraction in (("test", options.test_fraction), ("validation", options.validation_fraction)):
        if fraction and not any(item.stage == stage for item in kept):
            notes.append(f"No photo fell into the {stage} split. Raise {stage}_fraction, or add photos.")
    return kept
