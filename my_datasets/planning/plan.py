"""These are the steps of planning, in their order."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from my_datasets.conventions.splits import SPLITS
from my_datasets.errors import DataError, first_few
from my_datasets.example.remarks import as_sentence
from my_datasets.example.verdicts import Outcome
from my_datasets.labels import exported
from my_datasets.labels.label_file import Inventory
from my_datasets.labels.read import nearby_files, read_labels
from my_datasets.photos.schema import DrawnOn, Schema
from my_datasets.planning import splits
from my_datasets.planning.arrange import arrange, kind_of
from my_datasets.planning.choose import choose
from my_datasets.planning.classes import number_classes
from my_datasets.planning.detect import detect, note_unread
from my_datasets.planning.examples import ExampleMaker
from my_datasets.planning.folds import FOLD, FOLD_COLUMN
from my_datasets.planning.found_masks import find_mask_classes
from my_datasets.planning.infer import infer
from my_datasets.planning.join import join
from my_datasets.planning.masks import with_classes_of_masks
from my_datasets.planning.pages import with_every_page
from my_datasets.planning.pairs import pair
from my_datasets.planning.pictures import painted_columns
from my_datasets.planning.renaming import merge_spellings
from my_datasets.planning.sample import Mapper, Sample
from my_datasets.planning.scales import measure_scales
from my_datasets.sources.listing import Context, Listing, Log
from my_datasets.sources.open import open_sources
from my_datasets.sources.rows import Labels
from my_datasets.sources.survey import Purpose, Survey
from my_datasets.spec import Kind, Source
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
    surveyed = [list(part.files) for part in survey if part.purpose is Purpose.SOURCE]
    of_an_export = exported.with_its_options(context.options, surveyed[0], log) if len(sources) == 1 else None
    context = context._replace(options=of_an_export or context.options)
    listings = open_sources(sources, surveyed, context)
    inventory = Inventory(listings)
    if context.options.detect and not of_an_export:
        context = detect(inventory, nearby_files(survey), context)
    options = context.options

    found = read_labels(inventory, survey, context)
    _settle_pictures(listings, found.all)
    kind = kind_of(listings, context.kind, options)

    has_labels = any("label" in labels.keys() for labels in found.all)  # noqa: SIM118
    samples = arrange(listings, kind, options, has_labels, log)
    splits_of_folders = {sample.split for sample in samples}
    for labels in found.own:
        samples = join(samples, labels, listings, log)
    pairing = ""
    if kind is Kind.PAIRED:
        samples, pairing = pair(samples, listings, log)
    for labels in found.named:
        samples = join(samples, labels, listings, log)
    samples = splits.in_the_sources_splits(samples, splits_of_folders, log)
    log.verdicts += [file.verdict(file.outcome or Outcome.IGNORED) for one in listings for file in one.others]

    samples, columns = infer(samples, found.all, listings, kind, options, log)
    note_unread(inventory, context)
    if options.detect:
        samples = with_every_page(samples, context, mapper)
        merge_spellings(samples, columns, options, log)

    letters = "ab" if len(listings) == 2 else [""]
    names = {letter: listing.name for letter, listing in zip(letters, listings, strict=True)}
    samples = choose(samples, columns, kind, names, options, mapper, log)
    if options.folds:
        columns[FOLD] = FOLD_COLUMN

    # The types are settled. What is left depends on which photos stay: the classes' numbers, and ranges of values.
    columns, numbers = number_classes(samples, columns, kind, options, log)
    is_typed = of_an_export or any(labels.is_typed for labels in found.all)
    if options.detect and not (options.mask_classes or is_typed or context.has_own_features):
        keys = [*inventory.own_files, *nearby_files(survey)]
        found_classes = find_mask_classes(samples, ExampleMaker(columns, numbers), keys, mapper, log)
        options = options.updated({"mask_classes": found_classes})
    columns |= with_classes_of_masks(columns, options)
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
        pairing=pairing,
        packed_bytes=sum(listing.packed_bytes for listing in listings),
    )


def _settle_pictures(listings: Sequence[Listing], found: Sequence[Labels]) -> None:
    """Leaves each source only its main pictures, so that a folder of masks is taken for no class."""
    taken = {file for labels in found for file in labels.taken}
    listings[0].pictures += [file for labels in found for file in labels.added]
    for listing, letter in zip(listings, "AB", strict=False):
        listing.pictures = [file for file in listing.pictures if file not in taken] if taken else listing.pictures
        if listing.pictures:
            continue
        where = f"Side {letter} is empty: {listing.name}" if len(listings) == 2 else listing.name
        skipped_first = sorted(listing.others, key=lambda file: file.outcome is not Outcome.SKIPPED)
        files = first_few((f"{file.path} ({as_sentence(file.remarks)})" for file in skipped_first), 3)
        raise DataError(
            f"{where} holds no photo. It has {files or 'no file at all'}. Give a folder or an archive of photos."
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
