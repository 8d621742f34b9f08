"""The steps from gathered samples to a plan, in their order."""

import itertools
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from my_datasets.arguments import IGNORE
from my_datasets.conventions.splits import SPLITS
from my_datasets.errors import UsageError, suggest
from my_datasets.example.columns import SOURCE
from my_datasets.files import Json
from my_datasets.history.last import History
from my_datasets.labels.read import keys_in
from my_datasets.options import Options
from my_datasets.photos.schema import DrawnOn, Schema
from my_datasets.planning.allocation.folds import FOLD, FOLD_COLUMN
from my_datasets.planning.backgrounds import with_empty_levels
from my_datasets.planning.choose import choose
from my_datasets.planning.classes import number_classes
from my_datasets.planning.corrections import classes_by_key, rename_classes, require_known, with_only
from my_datasets.planning.examples import ExampleMaker
from my_datasets.planning.gather import Gathered
from my_datasets.planning.masks import keys_of_masks, with_classes_of_masks
from my_datasets.planning.pictures import painted_columns
from my_datasets.planning.sample import Mapper, Sample
from my_datasets.planning.scales import measure_scales
from my_datasets.sources.frames import Videos
from my_datasets.sources.listing import Context, Log
from my_datasets.sources.selection import roots_of
from my_datasets.spec import Kind, Source, source_name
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
    is_scaled: bool  # A source has applied value_range to its own arrays.
    arguments: Json = field(default_factory=dict)  # Those of a build that makes this plan.


def _require_ignored_keys(parts: Sequence[Gathered], options: Options) -> None:
    """A slip in such a key would store what was meant to stay private."""
    known = {"label", SOURCE} if len(parts) > 1 else {"label"}
    for part in parts:
        known |= keys_in(part.labels.all) | {key.casefold() for key in part.labels.ignored.values()}
    for key in options.keys_of_types(IGNORE):
        if key.casefold() not in known:
            raise UsageError(f"types names '{key}', and no column, file or folder is called so. {suggest(key, known)}")


def choose_samples(
    whole: Gathered,
    parts: Sequence[Gathered],
    sources: Sequence[Source],
    videos: Sequence[Videos],
    context: Context,
    mapper: Mapper | None,
) -> list[str]:
    """Leaves `whole` the samples that stay, each in its split. Returns the names of the source's own classes."""
    options, log = whole.options, context.log
    _require_ignored_keys(parts, options)
    classes = classes_by_key(whole.samples, whole.columns) if options.rename or options.exclude or options.only else {}
    options = with_only(options, classes)
    if options.rename:
        rename_classes(whole.samples, whole.columns, options, log)
    listed = context.history.listed_sources if context.history else ()
    prefixes = [
        part.prefix for part, one in zip(parts, sources, strict=False) if part.prefix and source_name(one) in listed
    ]
    whole.samples = choose(
        whole.samples,
        whole.columns,
        whole.kind,
        roots_of(sources, options.root),
        prefixes or [part.prefix for part in parts if part.prefix],
        classes.get("label", ()),
        videos,
        context._replace(options=options),
        mapper,
    )
    # An ignored column was read only to choose, group or split by.
    whole.columns = {
        key: column
        for key, column in whole.columns.items()
        if key == "label" or not (options.ignores(key) and options.goes_by(key))
    }
    if options.folds:
        whole.columns[FOLD] = FOLD_COLUMN
    return list(itertools.chain(*classes.values()))


def numbered(
    whole: Gathered, parts: Sequence[Gathered], own_classes: Sequence[str], history: History | None, log: Log
) -> Plan:
    """Gives the classes their numbers, which depend on the photos that stay."""
    options = whole.options
    mask_keys = keys_of_masks(parts)
    require_known(options, [*own_classes, *(one.name for key in mask_keys.values() for one in key)])
    columns = whole.columns | with_classes_of_masks(whole.columns, mask_keys, options)
    columns |= with_empty_levels(whole.samples, columns) if options.backgrounds else {}
    columns, numbers = number_classes(whole.samples, columns, whole.kind, options, history, log)
    is_records = all(listing.is_records for listing in whole.listings)
    return Plan(
        kind=whole.kind,
        splits=_in_stored_order(whole.samples),
        schema=Schema(columns, options, DrawnOn.STORED if is_records else DrawnOn.LIKELY_UPRIGHT),
        maker=ExampleMaker(columns, numbers),
        log=log,
        pairing=whole.pairing,
        packed_bytes=sum(listing.packed_bytes for listing in whole.listings),
        is_scaled=any(listing.is_scaled for listing in whole.listings),
    )


def measured(plan: Plan, mapper: Mapper) -> Plan:
    """Completes the columns with what only their pictures tell: which are painted, and their ranges of values."""
    samples = list(itertools.chain(*plan.splits.values()))
    changed = painted_columns(samples, plan.maker)
    maker = replace(plan.maker, columns={**plan.maker.columns, **changed})
    changed |= measure_scales(samples, maker, plan.schema.options, plan.is_scaled, mapper, plan.log)
    schema = plan.schema.with_columns(changed)
    return replace(plan, schema=schema, maker=replace(maker, columns=schema.columns))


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
