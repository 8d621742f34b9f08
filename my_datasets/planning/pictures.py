"""These are the columns of a dataset's pictures: the main ones, and those that lie beside them."""

import contextlib
from collections.abc import Sequence
from dataclasses import replace

from my_datasets.conventions.endings import spread
from my_datasets.conventions.evidence import Evidence
from my_datasets.errors import UsageError
from my_datasets.example.columns import (
    PICTURE_COLUMNS,
    SIDE_A,
    SIDE_B,
    Column,
    Columns,
    FieldType,
    MaskColumn,
    PhotoColumn,
    PictureColumn,
    ValuesColumn,
)
from my_datasets.example.fields import Content
from my_datasets.example.verdicts import Outcome
from my_datasets.options import Options
from my_datasets.photos import decode
from my_datasets.photos.limits import BadPhoto
from my_datasets.photos.samples import are_painted, bytes_column, evidence_of
from my_datasets.planning.examples import ExampleMaker
from my_datasets.planning.sample import Sample
from my_datasets.sources.listing import Listing, Log
from my_datasets.sources.rows import files_in
from my_datasets.spec import Kind

_PICTURES_LOOKED_AT = 4


def _require_fitting_options(kind: Kind, options: Options) -> None:
    if isinstance(options.lossless, str) and kind is not Kind.PAIRED:
        raise UsageError(
            f"Only a paired dataset can store one side losslessly, and this one is {kind}. Use --lossless."
        )
    if kind is Kind.PHOTOS and (options.a_type or options.b_type):
        raise UsageError(
            "a_type and b_type are for two sides, and this dataset has none. Add --paired, or use image_type."
        )
    if kind is Kind.UNPAIRED and len({options.type_of(side) or FieldType.PHOTO for side in "ab"}) > 1:
        raise UsageError(
            "The sides of an unpaired dataset share one feature, and so one type. Add --paired if the pictures come "
            "in pairs, or build a dataset of each side with --image-type."
        )


def _image_column(stated: FieldType | None, known: Column | None, options: Options, side: str = "") -> PictureColumn:
    """Makes the column of an `Image` feature. A stated type overrules what is known of the pictures."""
    field_type = stated or (known.type if known else FieldType.PHOTO)
    if not isinstance(known, PictureColumn) or known.type is not field_type:
        known = PICTURE_COLUMNS[field_type]()
    side_length = None if options.fit == "shorter" else options.size
    shape = side_length, side_length, 1
    if field_type is FieldType.MASK:
        return MaskColumn(shape=shape, encoding="png", names=known.names)
    if field_type is FieldType.VALUES:
        dtype = "float32" if known.dtype == "float32" else "uint16"
        value_range = None if options.value_range else known.value_range
        has_holes = bool(value_range) and isinstance(known, ValuesColumn) and known.has_holes
        return ValuesColumn(shape=shape, encoding="png", dtype=dtype, value_range=value_range, has_holes=has_holes)
    lossless = known.lossless or options.lossless in (True, side)
    channels = 1 if options.grey or known.shape[2] == 1 else 3
    return PhotoColumn(shape=(*shape[:2], channels), encoding="png" if lossless else "jpeg", lossless=lossless)


def main_columns(
    kind: Kind, options: Options, listings: Sequence[Listing] = (), side_b: Column | None = None
) -> dict[str, Column]:
    """`side_b` is what is known of that side of the pairs within one source."""
    _require_fitting_options(kind, options)
    first = _image_column(options.type_of("a"), listings[0].main_column if listings else None, options, "a")
    if kind is not Kind.PAIRED:
        return {"image": first}
    second = _image_column(options.type_of("b"), listings[1].main_column if listings[1:] else side_b, options, "b")
    return {SIDE_A: first, SIDE_B: replace(second, reference_image=SIDE_A)}


def evidence_in(key: str, name: str, samples: Sequence[Sample]) -> Evidence:
    """Looks at a few of the further pictures under `key`, which the source calls `name`."""
    contents = []
    for sample in spread([sample for sample in samples if key in sample.pictures], _PICTURES_LOOKED_AT):
        with contextlib.suppress(BadPhoto):
            contents += [file.read() for file in list(files_in(sample.pictures[key]))[:1]]
    return evidence_of(name, contents)


def further_column(
    key: str, samples: Sequence[Sample], known: Column | None, declared: FieldType | None, options: Options, log: Log
) -> Column:
    """Pictures that some examples lack, or have several of, are stored as bytes unless their type is declared."""
    if known and not declared:
        return known
    is_list = any(isinstance(sample.pictures.get(key), list) for sample in samples)
    if known is None and declared is None:
        known = bytes_column(evidence_in(key, key, samples), is_list)
        log.note(f"'{key}' is stored beside each photo, with the type {known.type}. --type would overrule that.")
        if is_list or not all(key in sample.pictures for sample in samples):
            return known
    column = _image_column(declared, known, options)
    if known is None:
        return replace(column, depth=int(is_list))
    return replace(column, depth=known.depth, parents=known.parents, role=known.role, reference_image="image")


def with_all_pictures(samples: list[Sample], columns: Columns, log: Log) -> list[Sample]:
    """Skips the samples that lack a picture, since an `Image` feature cannot be left empty."""
    needed = [key for key, column in columns.items() if column.is_top_level_image]
    if not needed:
        return samples
    kept = []
    for sample in samples:
        if missing := [key for key in needed if key not in sample.pictures]:
            log.verdicts += sample.left_out(f"has no picture for '{missing[0]}'", Outcome.SKIPPED)
        else:
            kept.append(sample)
    return kept


def painted_columns(samples: Sequence[Sample], maker: ExampleMaker) -> dict[str, Column]:
    """Returns the lossless columns, each with the sides on which its pictures are painted label maps."""
    found: dict[str, Column] = {}
    for key, column in maker.columns.items():
        if not (isinstance(column, PhotoColumn) and column.lossless):
            continue
        painted = ""
        for side in sorted({sample.side for sample in samples}):
            own = sorted((sample for sample in samples if sample.side == side), key=lambda sample: sample.key)
            contents: list[Content] = []
            for slot in (slot for one in spread(own, _PICTURES_LOOKED_AT) for slot in maker.slots(one)):
                with contextlib.suppress(BadPhoto):
                    contents += [slot.half_of(decode.to_array(slot.file.read()))] if slot.key == key else []
            is_a_partner = bool(column.reference_image) or (key == SIDE_A and not maker.pictures[SIDE_B].lossless)
            painted += (side or "AB") if contents and are_painted(contents, is_a_partner) else ""
        found[key] = replace(column, painted_sides=painted)
    return found
