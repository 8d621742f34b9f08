"""These are the steps of planning, in their order."""

import itertools
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from my_datasets.conventions.splits import SPLITS
from my_datasets.photos.schema import DrawnOn, Schema
from my_datasets.planning import merge
from my_datasets.planning.choose import choose
from my_datasets.planning.classes import number_classes
from my_datasets.planning.corrections import classes_by_key, rename_classes, require_known
from my_datasets.planning.examples import ExampleMaker
from my_datasets.planning.folds import FOLD, FOLD_COLUMN
from my_datasets.planning.gather import gather
from my_datasets.planning.masks import keys_of_masks, with_classes_of_masks
from my_datasets.planning.pictures import painted_columns
from my_datasets.planning.sample import Mapper, Sample
from my_datasets.planning.scales import measure_scales
from my_datasets.planning.spellings import merge_spellings
from my_datasets.sources.listing import Context, Log
from my_datasets.sources.survey import Survey
from my_datasets.spec import Kind, Merged, Source, roots_of
from my_datasets.stored import order


@dataclass(frozen=True)
class Plan:
    kind: Kind
    splits: Mapping[str, Sequence[Sample]]  # Each is in TFDS's order.
    schema: Schema
    maker: ExampleMaker
    log: Log
    pairing: str
    packed_bytes: int


def make_plan(sources: Sequence[Source], survey: Survey, context: Context, mapper: Mapper) -> Plan:
    log = context.log
    if isinstance(sources, Merged):
        parts = merge.gather_each(sources, survey, context, mapper)
        whole = merge.merged(parts, context.options)
    else:
        whole = gather(sources, survey, context, mapper)
        parts = [whole]
    samples, columns, kind, options, listings = whole.samples, whole.columns, whole.kind, whole.options, whole.listings
    if options.detect:
        merge_spellings(samples, columns, options, log)

    classes = classes_by_key(samples, columns) if options.rename or options.exclude else {}
    if options.rename:
        rename_classes(samples, columns, options, log)
    roots = roots_of(sources, [listing.name for listing in listings])
    samples = choose(samples, columns, kind, roots, classes.get("label", ()), options, mapper, log)
    if options.folds:
        columns[FOLD] = FOLD_COLUMN

    # The types are settled. What is left depends on which photos stay: the classes' numbers, and ranges of values.
    mask_keys = keys_of_masks(samples, parts, mapper, log)
    known = [*itertools.chain(*classes.values()), *(one.name for key in mask_keys.values() for one in key)]
    require_known(options.new_names, known)
    columns |= with_classes_of_masks(columns, mask_keys, options)
    columns, numbers = number_classes(samples, columns, kind, options, log)
    columns |= painted_columns(samples, ExampleMaker(columns, numbers))
    is_scaled = any(listing.is_scaled for listing in listings)
    columns |= measure_scales(samples, ExampleMaker(columns, numbers), options, is_scaled, mapper, log)
    is_records = all(listing.is_records for listing in listings)
    return Plan(
        kind=kind,
        splits=_in_stored_order(samples),
        schema=Schema(columns, options, DrawnOn.STORED if is_records else DrawnOn.LIKELY_UPRIGHT),
        maker=ExampleMaker(columns, numbers),
        log=log,
        pairing=whole.pairing,
        packed_bytes=sum(listing.packed_bytes for listing in listings),
    )


def _in_stored_order(samples: Sequence[Sample]) -> dict[str, list[Sample]]:
    """Sorting before anything is read is what lets the writer stream."""
    by_split = defaultdict(list)
    for sample in samples:
        by_split[sample.split, sample.side].append(sample)
    ordered = {}
    for key in sorted(by_split, key=lambda key: (SPLITS.index(key[0] or SPLITS[0]), key[1])):
        members = by_split[key]
        name = members[0].stored_split
        rows = order.stored_order(name, (sample.key for sample in members), len(members))[0]
        ordered[name] = [members[row] for row in rows]
    return ordered
