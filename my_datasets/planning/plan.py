"""The steps of planning, in their order."""

import dataclasses
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from my_datasets.errors import DataError, UsageError, first_few
from my_datasets.options import Options
from my_datasets.photos.together import Rules
from my_datasets.planning import (
    classes,
    conditions,
    contents,
    dropping,
    exclusions,
    label_table,
    layouts,
    marks,
    pairs,
    scales,
    splitting,
)
from my_datasets.planning.items import SIDE_B, STAGES, Item, Mapper, Step
from my_datasets.planning.schema import Schema, image_columns, merged_columns
from my_datasets.sources.entry import Listing
from my_datasets.spec import FILENAME, MASK_WORDS, Column
from my_datasets.stored import order
from my_datasets.stored.manifest import IGNORED, SKIPPED, Verdict

_OF_CONTENT = ("test_fraction", "validation_fraction", "drop_duplicates", "drop_similar", "min_size", "group_by")


@dataclass(frozen=True)
class Plan:
    kind: str
    splits: Mapping[str, Sequence[Item]]  # Each in TFDS's order.
    schema: Schema
    verdicts: Sequence[Verdict]  # Of the files that are in no item.
    notes: Sequence[str]
    pairing: str
    packed_bytes: int


def make_plan(listings: Sequence[Listing], stated_kind: str | None, options: Options, mapper: Mapper) -> Plan:
    letters = dict(zip("ab" if len(listings) == 2 else [""], listings, strict=True))
    for letter, listing in letters.items():
        _require_photos(listing, letter)
    kind = _kind(listings, stated_kind, options)
    images = image_columns(kind, options, listings[0].side_types if len(listings) == 1 else None)
    step, pairing = _arranged(listings, kind, options)
    step, extra = _labelled(step, listings, options)
    names = ["label", *extra]
    if options.split_column:
        step = step.then(splitting.by_column(step.items, options.split_column, names))
    splitting.require_applicable(step.items, options)
    if options.exclude:
        step = exclusions.exclude(step, options.exclude, {letter: one.name for letter, one in letters.items()})
    if step.items and (options.where or options.a_where or options.b_where):
        step = step.then(conditions.choose(step.items, options, extra))
    if step.items and any(getattr(options, name) for name in _OF_CONTENT):
        step = step.then(_by_content(step.items, kind, options, names, mapper))
    schema, notes = _schema(step.items, kind, images, extra, options, all(one.is_records for one in listings))
    schema, scale_notes = scales.settle_scales(step.items, schema, any(one.is_scaled for one in listings), mapper)
    class_names = schema.columns["label"].names if kind == "photos" else ()
    notes += label_table.unused_notes(listings, options.labels, kind == "photos" and len(class_names) < 2)
    if len(class_names) == 2 and sum(bool(MASK_WORDS.match(name)) for name in class_names) == 1:
        notes.append("{}/ and {}/ were read as classes. If they hold pairs, add --paired.".format(*class_names))
    packed_bytes = sum(listing.packed_bytes for listing in listings)
    return Plan(
        kind, _ordered(step.items), schema, step.verdicts, [*step.notes, *notes, *scale_notes], pairing, packed_bytes
    )


def _require_photos(listing: Listing, letter: str) -> None:
    if not listing.photos:
        where = f"Side {letter.upper()} is empty: {listing.name}" if letter else listing.name
        skipped_first = sorted(listing.others, key=lambda entry: entry.details.outcome != SKIPPED)
        found = first_few((f"{entry.path} ({entry.details.remark})" for entry in skipped_first), 3) or "no file at all"
        raise DataError(f"{where} holds no photo. It has {found}. Give a folder or an archive that holds photos.")


def _kind(listings: Sequence[Listing], stated: str | None, options: Options) -> str:
    if not (options.a_where or options.b_where):
        return stated or layouts.detect_kind(listings)
    if stated in ("photos", "paired"):
        raise UsageError(f"a_where and b_where make an unpaired dataset, not one of the kind {stated}. Use where.")
    return "unpaired"


def _arranged(listings: Sequence[Listing], kind: str, options: Options) -> tuple[Step, str]:
    others = [one.verdict(one.details.outcome or IGNORED) for listing in listings for one in listing.others]
    start, pairing = Step((), others, [note for listing in listings for note in listing.notes]), ""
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
    extra = merged_columns(listings)
    if options.labels and step.items:
        labelled, columns = label_table.attach(step.items, options, [listing.name for listing in listings])
        step, extra = step.then(labelled), extra | columns
    elif options.id_column and not options.labels:
        raise UsageError("id_column needs a table. Give one with --labels.")
    elif options.label_column:
        labelled, columns = label_table.relabelled(step.items, extra, options.label_column)
        step, extra = step.then(labelled), extra | columns
    if classes.label_column(extra, step.items):
        items = [dataclasses.replace(item, label=item.fields.get("label")) for item in step.items]
        return step._replace(items=items), extra
    if extra.get("label") == Column("text"):
        del extra["label"]
        step = step._replace(notes=[*step.notes, "The column 'label' is empty, so any class folders are the labels."])
    return step, extra


def _by_content(items: Sequence[Item], kind: str, options: Options, columns: Sequence[str], mapper: Mapper) -> Step:
    is_cut = kind == "paired" and SIDE_B not in dict(items[0].entry.details.partners)
    step, seen = dropping.drop_unwanted(items, contents.read_contents(items, options, mapper), options, is_cut)
    return step.then(splitting.split(step.items, seen, options, columns)) if step.items else step


def _schema(
    items: Sequence[Item],
    kind: str,
    images: Mapping[str, Column],
    extra: Mapping[str, Column],
    options: Options,
    is_records: bool,
) -> tuple[Schema, list[str]]:
    columns, extra, notes = {**images, FILENAME: Column("text")}, dict(extra), []
    given = classes.label_column(extra, items)
    found = classes.SIDES if kind == "unpaired" else None
    if given and (kind != "unpaired" or given.names == classes.SIDES.names):
        del extra["label"]
    if kind == "photos" or (kind == "paired" and given):
        found = classes.classes_of(items, given, options.classes)
    elif options.classes:
        raise UsageError(f"classes orders the labels, and this {kind} dataset has none of its own. Leave it out.")
    if found:
        columns["label"] = Column("label", names=found.names)
    field_of = {f"source_{key}" if key in columns else key: key for key in extra}
    for key, field in field_of.items():
        columns[key] = dataclasses.replace(extra[field], names=())
        if key != field:
            notes.append(f"The source's own '{field}' is stored as '{key}'.")
        is_number = columns[key] == Column("int")
        if is_number and (gaps := sum(item.fields.get(field) is None for item in items)):
            notes.append(f"'{key}' is -1 where it is missing ({gaps:,} of {len(items):,} examples).")
    rules = Rules(options, marks.find_marks(items, extra), on_stored=is_records)
    if (
        rules.marks.columns
        and kind == "paired"
        and any(SIDE_B not in dict(one.entry.details.partners) for one in items)
    ):
        raise DataError(
            f"Cutting the pictures in half would make the positions in '{rules.marks.columns[0]}' wrong. "
            "Build without --paired, or give the sides as --a and --b."
        )
    return Schema(columns, rules, field_of, found.numbers if found else {}), notes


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
