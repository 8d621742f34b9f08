"""The steps of planning, in their order."""

import dataclasses
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from my_datasets.errors import DataError, UsageError, first_few
from my_datasets.example.columns import Columns, Role
from my_datasets.example.remarks import as_sentence
from my_datasets.example.verdicts import IGNORED, SKIPPED, Verdict
from my_datasets.options import Options
from my_datasets.photos.schema import DrawnOn, Schema
from my_datasets.planning import (
    conditions,
    contents,
    dropping,
    exclusions,
    layouts,
    mask_values,
    pairs,
    partners,
    scales,
    splitting,
    targets,
    types,
    unread,
)
from my_datasets.planning.examples import ExampleMaker
from my_datasets.planning.folds import FOLD, FOLD_COLUMN, with_folds
from my_datasets.planning.items import STAGES, Item, Mapper, Step
from my_datasets.planning.labelling import Labeller
from my_datasets.planning.objects import attach_objects, with_annotation_files
from my_datasets.sources.annotations.annotations import Annotations
from my_datasets.sources.annotations.formats import unread_annotations
from my_datasets.sources.entry import Listing
from my_datasets.stored import order

_OF_CONTENT = (
    "test_fraction",
    "validation_fraction",
    "drop_duplicates",
    "drop_similar",
    "min_size",
    "group_by",
    "folds",
)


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


def make_plan(
    listings: Sequence[Listing],
    stated_kind: str | None,
    options: Options,
    mapper: Mapper,
    annotations: Annotations | None = None,
) -> Plan:
    if annotations:
        listings = [with_annotation_files(listings[0], annotations)]
        options = options.updated(annotations.used_options)
    letters = "ab" if len(listings) == 2 else [""]
    _require_photos(listings, letters)
    labeller = Labeller(listings, options)
    listings = labeller.listings
    _require_photos(listings, letters)
    kind = _kind(listings, stated_kind, options)
    images = types.image_columns(kind, options, listings)

    step, pairing = _arranged(listings, kind, options)
    step, extra = labeller.label(*(attach_objects(step, listings[0].name, annotations) if annotations else (step, {})))
    extra = types.with_declared_pictures(extra, options)
    step = step.then(_with_all_pictures(step.items, extra))
    sources = {letter: listing.name for letter, listing in zip(letters, listings, strict=True)}
    step = _chosen_and_split(step, kind, extra, sources, options, mapper)

    if options.folds:
        extra = {**extra, FOLD: FOLD_COLUMN}
    if not all(listing.is_typed for listing in listings):
        extra = types.with_positions(extra, step.items, options)
    maker, column_notes = targets.example_maker(step.items, kind, images, extra, options)
    masks, mask_notes = mask_values.settle_masks(step.items, maker, options)
    maker = dataclasses.replace(maker, columns={**maker.columns, **masks})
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
        notes=[*step.notes, *column_notes, *_layout_notes(listings, kind, maker, options), *mask_notes, *scale_notes],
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
    decided = exclusions.Decided()
    if options.exclude:
        step, decided = exclusions.exclude(step, options.exclude, sources)
    if step.items and (options.where or options.a_where or options.b_where):
        step = step.then(conditions.choose(step.items, options, extra))
    if step.items and any(getattr(options, name) for name in _OF_CONTENT):
        step = step.then(_by_content(step.items, kind, options, extra, decided, mapper))
    return step


def _with_all_pictures(items: Sequence[Item], extra: Columns) -> Step:
    """An `Image` feature cannot be left empty."""
    needed = [key for key, column in extra.items() if column.is_top_level_image]
    if not needed:
        return Step(items)
    kept = []
    verdicts = []
    for item in items:
        partners = dict(item.entry.details.partners)
        if missing := [key for key in needed if key not in partners]:
            verdicts += item.left_out(f"has no picture for '{missing[0]}'", SKIPPED)
        else:
            kept.append(item)
    return Step(kept, verdicts)


def _layout_notes(listings: Sequence[Listing], kind: str, maker: ExampleMaker, options: Options) -> list[str]:
    has_target = any(column.role is Role.TARGET for column in maker.columns.values()) or "label" in maker.field_of
    is_unlabelled = kind == "photos" and not has_target and len(maker.columns["label"].names) < 2
    notes = []
    for listing in listings:
        notes += [] if options.annotations else layouts.split_notes(listing)
        notes += unread.notes(listing, options, is_unlabelled)
    if kind == "photos" and not options.annotations:
        notes += partners.notes(listings[0], () if has_target else maker.columns["label"].names)
    return notes


def _require_photos(listings: Sequence[Listing], letters: Sequence[str]) -> None:
    for listing, letter in zip(listings, letters, strict=True):
        if listing.photos:
            continue
        where = f"Side {letter.upper()} is empty: {listing.name}" if letter else listing.name
        skipped_first = sorted(listing.others, key=lambda entry: entry.details.outcome != SKIPPED)
        files = first_few((f"{entry.path} ({as_sentence(entry.details.remarks)})" for entry in skipped_first), 3)
        found = files or "no file at all"
        advice = "Give a folder or an archive that holds photos."
        if annotations := unread_annotations(listing):
            advice = unread.annotations_note(annotations, listing)
        raise DataError(f"{where} holds no photo. It has {found}. {advice}")


def _kind(listings: Sequence[Listing], stated: str | None, options: Options) -> str:
    if options.annotations:
        return "photos"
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
    if options.annotations:
        step = layouts.as_annotated(listings[0])
    elif kind == "photos" or sides_by_value:
        step = layouts.as_photos(listings[0])
    elif kind == "unpaired":
        step = layouts.as_unpaired(listings)
    else:
        step, pairing = pairs.as_pairs(listings)
    return start.then(step), pairing


def _by_content(
    items: Sequence[Item], kind: str, options: Options, extra: Columns, decided: exclusions.Decided, mapper: Mapper
) -> Step:
    is_cut = kind == "paired" and not items[0].has_side_b
    seen = contents.read_contents(items, options, mapper)
    step, seen = dropping.drop_unwanted(items, seen, options, is_cut, decided.kept)
    if step.items and decided.excluded and (options.drop_duplicates or options.drop_similar):
        unseen = contents.read_contents(decided.excluded, options, mapper, are_excluded=True)
        notes = dropping.copies_let_in(step.items, seen.followed_by(unseen), options, decided)
        step = step.then(Step(step.items, notes=notes))
    if step.items:
        step = step.then(splitting.split(step.items, seen, options, extra))
    if step.items and options.folds:
        step = step.then(with_folds(step.items, seen, options, extra))
    return step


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
