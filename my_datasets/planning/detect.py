"""Detection gives the options that the user could have typed. Where two readings are likely, it stops the build."""

import dataclasses
import re
from collections.abc import Sequence

from my_datasets.conventions.names import are_batches, is_submission, plainest_label
from my_datasets.errors import Undecided, Way
from my_datasets.example.columns import MAIN_KEYS, PICTURE_ENDING, PICTURE_TYPES, FieldType
from my_datasets.labels import detection_records, neighbours, sidecars, table
from my_datasets.labels.formats import AnnotationSet, annotation_sets, require_one
from my_datasets.labels.label_file import Inventory, LabelFile, Offer
from my_datasets.labels.read import table_file
from my_datasets.options import Options
from my_datasets.planning import found_pictures, partners
from my_datasets.planning.arrange import kind_by_folders, kind_of, layout_of
from my_datasets.planning.found_tables import find_tables
from my_datasets.planning.partners import Partners
from my_datasets.sources.file import NOT_A_PICTURE
from my_datasets.sources.listing import Context, Listing
from my_datasets.spec import Kind, as_kind

WITHOUT_DETECTION = Way("To take only the folders and what the options name", {"detect": False})

_LEAST_SHARE = 0.1  # Among class folders, annotations of fewer photos are strays.


def detect(inventory: Inventory, nearby: Sequence[LabelFile], context: Context) -> Context:
    """Returns the context with the kind and the options that were found. One that was given always wins."""
    listings = inventory.listings
    offer = Offer(inventory, context.options, context.log, listings[0].name, inventory.own_files)
    if any(listing.labels for listing in listings):
        return _taking(context, *_ways_in_containers(listings, context))
    classes = _classes_of_folders(listings)
    found = _partners(offer, context)
    objects = _objects(offer, classes, context)
    context = _taking(context, *filter(None, [_objects_or_pairs(objects, found, offer, context)]))
    if not context.options.annotations:
        has_pairs = kind_of(listings, context.kind, context.options) is not Kind.PHOTOS or found is not None
        context = _with_labels(offer, {} if has_pairs else classes, has_pairs, context)
    if kind_of(listings, context.kind, context.options) is Kind.PAIRED and not context.has_own_features:
        sides = [found.a, found.b] if found else []
        context = _taking(
            context, *found_pictures.types_of_sides(listings, [*offer.files, *nearby], context.options, sides)
        )
    if not found:
        found_pictures.refuse_dark_measurements(listings, context.options)
    return context


def _taking(context: Context, *ways: Way) -> Context:
    for way in ways:
        changes = dict(way.arguments)
        kind = as_kind(str(changes.pop("kind"))) if "kind" in changes else context.kind
        is_a_table = context.found_tables or "labels" in changes
        context = context._replace(kind=kind, options=context.options.extended(changes), found_tables=is_a_table)
        context.log.found.append(way.meaning)
    return context


def _may_have_objects(listings: Sequence[Listing], context: Context) -> bool:
    options = context.options
    has_a_target = (
        options.annotations or options.labels or options.declared.keys() - set(MAIN_KEYS) - _of_boxes(options)
    )
    if has_a_target or context.has_own_features or len(listings) == 2:
        return False
    return kind_of(listings, context.kind, options) is Kind.PHOTOS


def _of_boxes(options: Options) -> set[str]:
    return {key for key, field_type in options.declared.items() if field_type is FieldType.BOX}


def _ways_in_containers(listings: Sequence[Listing], context: Context) -> list[Way]:
    is_typed = listings[0].labels and listings[0].labels.is_typed
    if is_typed or context.options.label_column or not detection_records.holds_objects(listings[0]):
        return []
    way = Way("Objects in records of the Object Detection API.", {"annotations": listings[0].name})
    return [way] if _may_have_objects(listings, context) else []


def _classes_of_folders(listings: Sequence[Listing]) -> dict[str, str]:
    """Returns each folder's class, unless there is only one, or they merely count."""
    places = layout_of(listings[0]).with_classes() if listings[0].pictures else {}
    classes = {folder: place.rest[0] for folder, place in places.items() if place.rest}
    names = set(classes.values())
    return classes if len(names) > 1 and not are_batches(names) else {}


def _partners(offer: Offer, context: Context) -> Partners | None:
    options = context.options
    names_pictures = any(key not in MAIN_KEYS and one in PICTURE_TYPES for key, one in options.declared.items())
    is_excluded = options.annotations or options.image_type or options.a_where or options.b_where or names_pictures
    if is_excluded or context.has_own_features or context.kind is Kind.UNPAIRED or not offer.pictures:
        return None
    tables = [*table.metadata_files(offer), *(table_file(offer, path) for path in options.label_tables)]
    if any(file.kind == "parquet" or PICTURE_ENDING in file.head() for file in tables):
        return None
    found = found_pictures.find_partners(offer.listings)
    if found is None or found.b.name in options.classes:
        return None
    has_domains = len(offer.listings) == 1 and kind_by_folders(offer.listings) is Kind.UNPAIRED
    return None if has_domains and not found.further and found.b.name.upper() == "B" else found


def _objects(offer: Offer, classes: dict[str, str], context: Context) -> list[AnnotationSet]:
    if not offer.files or not _may_have_objects(offer.listings, context):
        return []
    metadata = table.metadata_files(offer)
    sets = annotation_sets(dataclasses.replace(offer, files=[file for file in offer.files if file not in metadata]))
    least = _LEAST_SHARE * offer.inventory.trained_on_count if classes else 0
    for stray in (one for one in sets if one.photo_count < least):
        offer.log.note(f"{stray.shown} has objects of few photos, and was not read. --annotations would read it.")
    return [one for one in sets if one.photo_count >= least]


def _objects_or_pairs(
    sets: Sequence[AnnotationSet], found: Partners | None, offer: Offer, context: Context
) -> Way | None:
    listing = offer.listings[0]
    pairs = found_pictures.way_for(found, context.kind) if found else None
    if found and pairs and sets:
        raise Undecided(
            f"{listing.name} has both objects, in {sets[0].shown}, and a partner for each photo, in {found.b.shown}. "
            "Choose the target.",
            *(one.as_way(offer) for one in sets),
            Way(f"For {found.a.shown} with {found.b.shown}", pairs.arguments),
        )
    if found and pairs:
        partners.refuse_rivals(found, listing.name, listing.root)
        if context.kind is not Kind.PAIRED and len(offer.listings) == 1:
            found_pictures.require_most_photos(found, pairs, listing)
        return pairs
    require_one(sets, offer)
    if not sets:
        return None
    arguments = {"annotations": listing.name}
    if 2 * sets[0].photo_count < offer.inventory.trained_on_count:
        raise Undecided(
            f"Only {sets[0].photo_count:,} of the {len(offer.pictures):,} photos in {listing.name} have annotations, "
            f"in {sets[0].shown}. Choose what to build.",
            Way("For the objects", arguments),
            Way("For the photos alone", WITHOUT_DETECTION.arguments),
        )
    return Way(f"Objects in {sets[0].shown}, as {sets[0].format.name}.", arguments)


def _with_labels(offer: Offer, classes: dict[str, str], has_pairs: bool, context: Context) -> Context:
    """Finds the labels of whole photos: in a table, or in files beside them."""
    options = context.options
    if not offer.files or options.labels or options.declared.get("label") in PICTURE_TYPES:
        return context
    offer = dataclasses.replace(offer, options=options)
    if metadata := table.metadata_files(offer):
        return _taking(context, *_label_in_metadata(metadata[0], offer)) if not (classes or has_pairs) else context
    endings = sidecars.find_endings(offer)
    has_a_target = bool(has_pairs or classes or endings or options.declared.keys() - {"label", *MAIN_KEYS})
    tables = find_tables(offer, classes, is_the_only_hope=not has_a_target)
    if not (has_a_target or tables):
        neighbours.refuse_any(offer)
    ways = list(filter(None, [tables]))
    for ending, field_type in endings.items():
        if ending in options.declared:
            continue
        arguments: dict[str, object] = {"types": [f"{ending}={field_type}"]}
        is_the_label = field_type is not FieldType.TEXT and len(endings) == 1
        if is_the_label and not (has_pairs or classes or tables or options.label_column):
            arguments["label_column"] = ending
        ways.append(Way(f"Each photo's .{ending} file, with the type {field_type}.", arguments))
    return _taking(context, *ways)


def _label_in_metadata(file: LabelFile, offer: Offer) -> list[Way]:
    if file.kind == "parquet" or offer.options.label_column or offer.options.declared:
        return []
    key = plainest_label(re.findall(r'(?:^|[,;\t{])\s*"?(\w+)', file.head().partition("\n")[0]))
    return (
        [Way(f"Labels in the column '{key}' of {file.path}.", {"label_column": key})]
        if key not in (None, "label")
        else []
    )


def note_unread(inventory: Inventory, context: Context) -> None:
    """Names the tables that no step has read, since one of them may hold what the user wanted."""
    unread = (file for file in inventory.own_files if str(file.file.remarks[-1]) == NOT_A_PICTURE)
    tables = [file.path for file in unread if file.kind in ("csv", "jsonl") and not is_submission(file.name)]
    if not context.options.labels:
        context.log.count("Tables that were not read", tables, "To take labels from one, give it as --labels.")
