"""This file applies the option `mask_classes`."""

from dataclasses import replace

from my_datasets.arguments import levels_as_text, parse_levels
from my_datasets.errors import DataError, UsageError
from my_datasets.example.columns import IGNORE_ID, Column, Columns, FieldType, MaskColumn, MaskValue
from my_datasets.files import as_path
from my_datasets.labels import mask_key
from my_datasets.options import Options
from my_datasets.photos import mask_classes


def with_mask_classes(column: MaskColumn, options: Options) -> MaskColumn:
    """A name may come twice, to give one class two values."""
    stated = options.mask_classes
    if isinstance(stated, str):
        listed = list(mask_key.read(as_path(stated).read_bytes(), stated))
    else:
        listed = [(name, parse_levels(text) or ()) for name, _, text in (one.rpartition("=") for one in stated)]

    names = list(dict.fromkeys(name for name, _ in listed if name.lower() != "ignore"))
    owners: dict[str, str] = {}
    values = []
    for name, levels in listed:
        owner = owners.setdefault(mask_classes.as_text(levels), name)
        if owner != name:
            raise DataError(f"mask_classes gives {levels_as_text(levels)} to both {owner} and {name}. Keep one.")
        values.append(MaskValue(names.index(name) if name in names else IGNORE_ID, levels))
    if len(names) > IGNORE_ID and len(names) < len(set(owners.values())):
        raise DataError(
            f"mask_classes has {len(names)} classes, so {IGNORE_ID} cannot be ignore. Give it another name."
        )
    return replace(
        column, names=tuple(names), mask_values=tuple(values), dtype="uint8" if len(names) <= 256 else "uint16"
    )


def require_masks(columns: Columns) -> None:
    if not any(column.type is FieldType.MASK for column in columns.values()):
        raise UsageError(
            "mask_classes needs masks, and no picture has that type. Say which do, with --b-type mask for side B "
            "of pairs, or with --type FOLDER=mask."
        )


def with_classes_of_masks(columns: Columns, options: Options) -> dict[str, Column]:
    """Returns the columns that change."""
    if not options.mask_classes:
        return {}
    require_masks(columns)
    return {
        key: with_mask_classes(column, options) for key, column in columns.items() if isinstance(column, MaskColumn)
    }
