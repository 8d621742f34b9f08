"""The steps of planning, in their order."""

import dataclasses
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from my_datasets.errors import DataError, UsageError, first_few
from my_datasets.example.columns import FILENAME, Column, Columns, Storage, class_column
from my_datasets.example.remarks import as_sentence
from my_datasets.example.verdicts import IGNORED, SKIPPED, Verdict
from my_datasets.guesses.names import names_a_target
from my_datasets.options import Options
from my_datasets.photos.schema import DrawnOn, Schema
from my_datasets.planning import (
    classes,
    conditions,
    contents,
    dropping,
    exclusions,
    label_table,
    layouts,
    pairs,
    scales,
    splitting,
    types,
)
from my_datasets.planning.classes import Classes
from my_datasets.planning.examples import ExampleMaker
from my_datasets.planning.items import STAGES, Item, Mapper, Step
from my_datasets.sources.entry import MAIN_PICTURE, Listing
from my_datasets.stored import order

_OF_CONTENT = ("test_fraction", "validation_fraction", "drop_duplicates", "drop_similar", "min_size", "group_by")


@dataclass(frozen=True)
class Plan:
    kind: str
    splits: Mapping[str, Sequence[Item]]  # Each in TFDS's order.
    schema: Schema
    maker: ExampleMaker
    verdicts: Sequence[Verdict]  # Of the files that are in no item.
    notes: Sequence[str]
    pairing: str
    packed_bytes: int


def make_plan(listings: Sequence[Listing], stated_kind: str | None, options: Options, mapper: Mapper) -> Plan:
    letters = dict(zip("ab" if len(listings) == 2 else [""], listings, strict=True))
    for letter, listing in letters.items():
        _require_photos(listing, letter)
    kind = _kind(listings, stated_kind, options)
    images = types.image_columns(kind, options, listings)

    step, pairing = _arranged(listings, kind, options)
    step, extra = _labelled(step, listings, options)
    step = _chosen_and_split(step, kind, extra, {letter: one.name for letter, one in letters.items()}, options, mapper)

    if not all(listing.is_typed for listing in listings):
        extra = types.with_positions(extra, step.items)
    maker, column_notes = _example_maker(step.items, kind, images, extra, options)
    is_scaled = any(listing.is_scaled for listing in listings)
    scaled, scale_notes = scales.settle_scales(step.items, maker, options, is_scaled, mapper)
    maker = dataclasses.replace(maker, columns={**maker.columns, **scaled})

    is_records = all(listing.is_records for listing in listings)
    return Plan(
        kind=kind,
        splits=_ordered(step.items),
        schema=Schema(maker.columns, options, DrawnOn.STORED if is_records else DrawnOn.LIKELY_UPRIGHT),
        maker=maker,
        verdicts=step.verdicts,
        notes=[*step.notes, *column_notes, *_layout_notes(listings, kind, maker.columns, options), *scale_notes],
        pairing=pairing,
        packed_bytes=sum(listing.packed_bytes for listing in listings),
    )


def _chosen_and_split(
    step: Step, kind: str, extra: Columns, sources: Mapping[str, str], options: Options, mapper: Mapper
) -> Step:
    names = ["label", *extra]
    if options.split_column:
        step = step.then(splitting.by_column(step.items, options.split_column, names))
    splitting.require_applicable(step.items, options)
    if options.exclude:
        step = exclusions.exclude(step, options.exclude, sources)
    if step.items and (options.where or options.a_where or options.b_where):
        step = step.then(conditions.choose(step.items, options, extra))
    if step.items and any(getattr(options, name) for name in _OF_CONTENT):
        step = step.then(_by_content(step.items, kind, options, names, mapper))
    return step


def _layout_notes(listings: Sequence[Listing], kind: str, columns: Columns, options: Options) -> list[str]:
    class_names = columns["label"].names if kind == "photos" else ()
    notes = label_table.unused_notes(listings, options.labels, kind == "photos" and len(class_names) < 2)
    if len(class_names) == 2 and sum(map(names_a_target, class_names)) == 1:
        notes.append("{}/ and {}/ were read as classes. If they hold pairs, add --paired.".format(*class_names))
    return notes


def _require_photos(listing: Listing, letter: str) -> None:
    if not listing.photos:
        where = f"Side {letter.upper()} is empty: {listing.name}" if letter else listing.name
        skipped_first = sorted(listing.others, key=lambda entry: entry.details.outcome != SKIPPED)
        found = (
            first_few((f"{entry.path} ({as_sentence(entry.details.remarks)})" for entry in skipped_first), 3)
            or "no file at all"
        )
        raise DataError(f"{where} holds no photo. It has {found}. Give a folder or an archive that holds photos.")


def _kind(listings: Sequence[Listing], stated: str | None, options: Options) -> str:
    if not (options.a_where or options.b_where):
        return stated or layouts.detect_kind(listings)
    if stated in ("photos", "paired"):
        raise UsageError(f"a_where and b_where make an unpaired dataset, not one of the kind {stated}. Use where.")
    return "unpaired"


def _arranged(listings: Sequence[Listing], kind: str, options: Options) -> tuple[Step, str]:
    others = [one.verdict(one.details.outcome or IGNORED) for listing in listings for one in listing.others]
    start = Step((), others, [note for listing in listings for note in listing.notes])
    pairing = ""
    sides_by_value = (options.a_where or options.b_where) and layouts.detect_kind(listings) == "photos"
    if sides_by_value and not (options.a_where and options.b_where):
        raise UsageError("One source becomes two sides only with both a_where and b_where. Give the other too.")
    if kind == "photos" or sides_by_value:
        step = layouts.as_photos(listings[0])
    elif kind == "unpaired":
        step = layouts.as_unpaired(listings)
    else:
        step, pairing = pairs.as_pairs(listings)
    return start.then(step), pairing


def _labelled(step: Step, listings: Sequence[Listing], options: Options) -> tuple[Step, dict[str, Column]]:
    """The items with the labels of their table in place of their folders', and the extra columns."""
    extra = types.merged_columns(listings)
    if options.labels and step.items:
        labelled, columns = label_table.attach(step.items, options, [listing.name for listing in listings])
        step = step.then(labelled)
        extra = extra | columns
    elif options.id_column and not options.labels:
        raise UsageError("id_column needs a table. Give one with --labels.")
    elif options.label_column:
        labelled, columns = label_table.relabelled(step.items, extra, options.label_column)
        step = step.then(labelled)
        extra = extra | columns
    if classes.label_column(extra, step.items):
        items = [dataclasses.replace(item, label=item.fields.get("label")) for item in step.items]
        return step._replace(items=items), extra
    if extra.get("label") == Column(Storage.TEXT):
        del extra["label"]
        step = step._replace(notes=[*step.notes, "The column 'label' is empty, so any class folders are the labels."])
    return step, extra


def _by_content(items: Sequence[Item], kind: str, options: Options, columns: Sequence[str], mapper: Mapper) -> Step:
    is_cut = kind == "paired" and not items[0].has_side_b
    step, seen = dropping.drop_unwanted(items, contents.read_contents(items, options, mapper), options, is_cut)
    return step.then(splitting.split(step.items, seen, options, columns)) if step.items else step


def _classes(items: Sequence[Item], kind: str, given: Column | None, options: Options) -> Classes | None:
    if kind == "photos" or (kind == "paired" and given):
        return classes.classes_of(items, given, options.classes)
    if options.classes:
        raise UsageError(f"classes orders the labels, and this {kind} dataset has none of its own. Leave it out.")
    return classes.SIDES if kind == "unpaired" else None


def _example_maker(
    items: Sequence[Item], kind: str, images: Columns, extra: Columns, options: Options
) -> tuple[ExampleMaker, list[str]]:
    columns = {**images, FILENAME: Column(Storage.TEXT)}
    given = classes.label_column(extra, items)
    found = _classes(items, kind, given, options)
    if found:
        columns["label"] = class_column(found.names)
    if given and (kind != "unpaired" or given.names == classes.SIDES.names):
        extra = {field: column for field, column in extra.items() if field != "label"}

    notes = []
    field_of = {f"source_{field}" if field in columns else field: field for field in extra}
    for key, field in field_of.items():
        column = extra[field]
        if column.lies_on == MAIN_PICTURE:
            column = column.but(lies_on=next(iter(images)))
        if column.storage is not Storage.LABEL:
            column = column.but(names=())
        columns[key] = column
        if key != field:
            notes.append(f"The source's own '{field}' is stored as '{key}'.")
        is_whole_number = column.storage is Storage.INT and not column.is_list
        if is_whole_number and (gaps := sum(item.fields.get(field) is None for item in items)):
            notes.append(f"'{key}' is -1 where it is missing ({gaps:,} of {len(items):,} examples).")

    if kind == "paired" and not all(item.has_side_b for item in items):
        _refuse_positions_in_halves(columns)
    return ExampleMaker(columns, field_of, found.numbers if found else {}), notes


def _refuse_positions_in_halves(columns: Columns) -> None:
    for key, column in columns.items():
        if column.has_geometry and not column.is_picture:
            raise DataError(
                f"Cutting the pictures in half would make the positions in '{key}' wrong. "
                "Build without --paired, or give the sides as --a and --b."
            )


def _ordered(items: Sequence[Item]) -> dict[str, list[Item]]:
    """Sorting before anything is read is what lets the writer stream."""
    splits = defaultdict(list)
    for item in items:
        splits[item.stage, item.side].append(item)
    ordered = {}
    for stage, side in sorted(splits, key=lambda split: (STAGES.index(split[0]), split[1])):
        members = splits[stage, side]
        rows = order.stored_order(stage + side, (item.key for item in members), len(members))[0]
        ordered[stage + side] = [members[row] for row in rows]
    return ordered
