"""Masks get their classes from the option `mask_classes`, or as stored."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple, cast

from my_datasets.arguments import INSTANCES, levels_as_text
from my_datasets.errors import DataError, UsageError
from my_datasets.example.columns import IGNORE_ID, Column, Columns, FieldType, MaskColumn, MaskValue
from my_datasets.labels import mask_key
from my_datasets.options import Options
from my_datasets.photos import mask_classes
from my_datasets.planning.gather import Gathered

_IGNORE = "ignore"


class NamedValue(NamedTuple):
    name: str
    levels: tuple[int, ...]
    prefix: str = ""  # Among several sources, the start of the names of the examples whose masks have it.
    is_an_id: bool = False  # The masks hold it already, as those of a built dataset do.


def named_values(stated: Sequence[str] | str, prefix: str = "") -> list[NamedValue]:
    """Reads a value of `mask_classes`. A name may come twice, to give one class two values."""
    listed = mask_key.stated_in(stated)
    owners: dict[str, str] = {}
    for name, levels in listed:
        owner = owners.setdefault(mask_classes.as_text(levels), name)
        if owner != name:
            raise DataError(f"mask_classes gives {levels_as_text(levels)} to both {owner} and {name}. Keep one.")
    return [NamedValue(name, levels, prefix) for name, levels in listed]


def with_mask_classes(column: MaskColumn, listed: Sequence[NamedValue], options: Options) -> MaskColumn:
    new_names = {**options.new_names, **options.dropped_by_only([one.name for one in listed])}
    called = [new_names.get(one.name, one.name) or _IGNORE for one in listed]
    names = list(dict.fromkeys(name for name in called if name.lower() != _IGNORE))
    if len(names) > IGNORE_ID and len(names) < len(set(called)):
        raise DataError(
            f"mask_classes has {len(names)} classes, so {IGNORE_ID} cannot be ignore. Give it another name."
        )
    numbers = {name: number for number, name in enumerate(names)}
    pairs = list(zip((numbers.get(name, IGNORE_ID) for name in called), listed, strict=True))
    if all(one.is_an_id and one.levels == (number,) for number, one in pairs):
        return replace(column, names=tuple(names))
    values = tuple(MaskValue(number, one.levels, one.prefix) for number, one in pairs)
    return replace(column, names=tuple(names), mask_values=values, dtype="uint8" if len(names) <= 256 else "uint16")


def require_masks(columns: Columns) -> None:
    if not any(column.type is FieldType.MASK for column in columns.values()):
        raise UsageError(
            "mask_classes needs masks, and no picture has that type. Say which do, with --b-type mask for side B "
            "of pairs, or with --type FOLDER=mask."
        )


def _keys_in(part: Gathered) -> dict[str, list[NamedValue]]:
    masks = {key: column for key, column in part.columns.items() if column.type is FieldType.MASK}
    if stated := part.options.mask_classes:
        if not part.options.keys_of_types(INSTANCES):
            require_masks(part.columns)
        return dict.fromkeys(masks, named_values(stated, part.prefix))
    keys = {}
    for key, column in masks.items():
        ids = dict(enumerate(column.names))
        if 0 < len(ids) <= IGNORE_ID:
            ids[IGNORE_ID] = _IGNORE
        keys[key] = [NamedValue(name, (number,), part.prefix, is_an_id=True) for number, name in ids.items()]
    return keys


def keys_of_masks(parts: Sequence[Gathered]) -> dict[str, list[NamedValue]]:
    """Returns what the values of each mask column stand for, in each source."""
    keys = list(map(_keys_in, parts))
    for key in keys[0]:
        unnamed = [part.listings[0].name for part, own in zip(parts, keys, strict=True) if not own[key]]
        if 0 < len(unnamed) < len(parts):
            raise DataError(
                f"The sources do not fit together: the masks of {unnamed[0]} have ids with no names, and others have "
                "classes. Put a key such as class_dict.csv beside them."
            )
    return {key: [one for own in keys for one in own[key]] for key in keys[0]}


def with_classes_of_masks(
    columns: Columns, keys: Mapping[str, Sequence[NamedValue]], options: Options
) -> dict[str, Column]:
    """Returns the columns that change."""
    return {key: with_mask_classes(cast(MaskColumn, columns[key]), own, options) for key, own in keys.items() if own}
