"""This file applies the option `mask_classes`."""

import contextlib
import shlex
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from my_datasets.arguments import levels_as_text, parse_levels
from my_datasets.errors import DataError, UsageError
from my_datasets.example.columns import IGNORE_ID, Column, Columns, FieldType, MaskColumn, MaskValue
from my_datasets.example.fields import Content
from my_datasets.labels import mask_key
from my_datasets.options import Options
from my_datasets.photos import mask_classes
from my_datasets.photos.limits import BadPhoto
from my_datasets.planning.examples import ExampleMaker
from my_datasets.planning.sample import Sample
from my_datasets.sources.listing import Log

_MASKS_LOOKED_AT, _MOST_COLOURS = 32, 64


def with_mask_classes(column: MaskColumn, options: Options) -> MaskColumn:
    """A name may come twice, to give one class two values."""
    stated = options.mask_classes
    if isinstance(stated, str):
        listed = list(mask_key.read(stated))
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


def _mapped_columns(columns: Columns, options: Options) -> dict[str, Column]:
    require_masks(columns)
    return {
        key: with_mask_classes(column, options) for key, column in columns.items() if isinstance(column, MaskColumn)
    }


def _samples(samples: Sequence[Sample], maker: ExampleMaker) -> dict[str, list[Content]]:
    found = defaultdict(list)
    for sample in sorted(samples, key=lambda sample: sample.key)[:: len(samples) // _MASKS_LOOKED_AT + 1]:
        for slot in maker.slots(sample):
            if maker.columns[slot.key].type is FieldType.MASK and not slot.half:
                with contextlib.suppress(BadPhoto):
                    found[slot.key].append(slot.file.read())
    return found


def _areas(samples: Sequence[Content]) -> Counter[str]:
    """Returns how many pixels lie in flat areas of each level or colour."""
    areas: Counter[str] = Counter()
    for content in samples:
        with contextlib.suppress(BadPhoto):
            pixels = mask_classes.readings(content)[0]
            pixels = pixels[:: len(pixels) // 512 + 1, :: pixels.shape[1] // 512 + 1]
            is_grey = (pixels == pixels[..., :1]).all() and not mask_classes.is_lossy(content)
            is_counted = np.ones(pixels.shape[:2], bool)
            if not is_grey:
                is_counted = mask_classes.solid(pixels, is_counted, is_noisy=False)
            areas.update(mask_classes.counts_of(pixels[is_counted]))
    return areas


def _note(key: str, areas: Counter[str]) -> str | None:
    if set(areas) == {"0", "255"}:
        return (
            f"Only 0 and 255 occur in the masks of '{key}' that were looked at, and 255 usually means ignore. "
            "To make them the ids 0 and 1, add --mask-classes background=0,object=255"
        )
    if any(value.startswith("#") for value in areas):
        colours = [
            value if value[0] == "#" else "#" + f"{int(value):02x}" * 3 for value, _ in areas.most_common(_MOST_COLOURS)
        ]
        listed = ",".join(f"class{number}={colour}" for number, colour in enumerate(colours))
        return f"The masks of '{key}' are colour-coded. Name their colours, as in --mask-classes {shlex.quote(listed)}"
    return None


def settle_masks(samples: Sequence[Sample], maker: ExampleMaker, options: Options, log: Log) -> dict[str, Column]:
    """Returns the columns that change."""
    if options.mask_classes:
        return _mapped_columns(maker.columns, options)
    if any(column.type is FieldType.MASK and not column.names for column in maker.columns.values()):
        log.note(*filter(None, (_note(key, _areas(own)) for key, own in _samples(samples, maker).items())))
    return {}
