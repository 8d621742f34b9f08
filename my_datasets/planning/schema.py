"""How an item becomes an example."""

import dataclasses
import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from my_datasets.errors import DataError, UsageError
from my_datasets.options import PHOTO, VALUES, Options
from my_datasets.photos.together import Rules
from my_datasets.planning.items import SIDE_B, Item
from my_datasets.sources.entry import Entry, Listing
from my_datasets.spec import FILENAME, LOSSLESS, Column

_MISSING = {"text": "", "bytes": b"", "int": -1, "float": float("nan"), "double": float("nan")}
_WIDENING = (("int", "float", "double"), ("text", "bytes"))


class Slot(NamedTuple):
    """Where one picture of an example comes from."""

    key: str
    entry: Entry
    half: str | None = None


@dataclass(frozen=True)
class Schema:
    """It is all that a worker needs beside the items."""

    columns: Mapping[str, Column]
    rules: Rules
    field_of: Mapping[str, str]  # The source's name for each extra column.
    class_numbers: Mapping[Any, int]

    @functools.cached_property
    def _key_of(self) -> dict[str, str]:
        return {field: key for key, field in self.field_of.items()} | {SIDE_B: SIDE_B}

    def slots(self, item: Item) -> list[Slot]:
        partners = [Slot(self._key_of[field], entry) for field, entry in item.entry.details.partners]
        if "image_a" not in self.columns:
            return [Slot("image", item.entry), *partners]
        if partners and partners[0].key == SIDE_B:
            return [Slot("image_a", item.entry), *partners]
        return [Slot("image_a", item.entry, "a"), Slot(SIDE_B, item.entry, "b"), *partners]

    def describe(self, item: Item) -> dict[str, Any]:
        """An item's example, without its pictures."""
        example: dict[str, Any] = {FILENAME: item.name}
        for key, field in self.field_of.items():
            value, column = item.fields.get(field), self.columns[key]
            example[key] = value if value is not None else [] if column.is_list else _MISSING[column.type]
        if "label" in self.columns:
            example["label"] = self.class_numbers.get(item.side or item.label, -1)
        return example

    def with_columns(self, changed: Mapping[str, Column]) -> "Schema":
        return dataclasses.replace(self, columns={**self.columns, **changed})


def image_columns(kind: str, options: Options, looks_like: Mapping[str, str] | None = None) -> dict[str, Column]:
    """As far as the options tell. `looks_like` gives a side's type where none is stated."""
    if isinstance(options.lossless, str) and kind != "paired":
        raise UsageError(
            f"Only a paired dataset can store one side losslessly, and this one is {kind}. Use --lossless."
        )
    if kind == "photos" and (options.a_type or options.b_type):
        raise UsageError(
            "a_type and b_type are for two sides, and this dataset has none. Add --paired, or use image_type."
        )
    if kind == "unpaired" and (options.type_of("a") or PHOTO) != (options.type_of("b") or PHOTO):
        raise UsageError(
            "The sides of an unpaired dataset share one feature, and so one type. Add --paired if the pictures come "
            "in pairs, or build a dataset of each side with --image-type."
        )
    size, columns = options.size if options.fit != "shorter" else None, {}
    for key, side in ({"image_a": "a", SIDE_B: "b"} if kind == "paired" else {"image": "a"}).items():
        picture = options.type_of(side) or (looks_like or {}).get(side, PHOTO)
        if picture == PHOTO and options.lossless in (True, side):
            picture = LOSSLESS
        channels = 3 if picture in (PHOTO, LOSSLESS) and not options.grey else 1
        encoding, dtype = "jpeg" if picture == PHOTO else "png", "uint16" if picture == VALUES else "uint8"
        columns[key] = Column("image", False, (), (size, size, channels), encoding, picture, dtype)
    return columns


def merged_columns(listings: Sequence[Listing]) -> dict[str, Column]:
    merged: dict[str, Column] = {}
    for listing in listings:
        for key, column in listing.columns.items():
            other = merged.setdefault(key, column)
            types = {column.type, other.type}
            family = next((family for family in _WIDENING if types <= set(family)), None)
            if column.is_list != other.is_list or family is None:
                raise DataError(
                    f"'{key}' has one type in {listings[0].name} and another in {listing.name}. Rename one."
                )
            merged[key] = dataclasses.replace(other, type=max(types, key=family.index))
    return merged
