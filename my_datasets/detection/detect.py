"""Detection is a function from a source's files to the options that the user could have typed.

What was given always wins. Where several readings fit, it raises `Undecided` with a candidate for each.
"""

import dataclasses
from collections.abc import Sequence

from my_datasets.arguments import IGNORE, INSTANCES, LIST_TYPES, PAGES
from my_datasets.conventions.names import are_batches, is_mask_key, names_a_caption
from my_datasets.detection import names, pairs, sidecars, sides, splits, tables
from my_datasets.detection.hub_objects import format_of_boxes
from my_datasets.detection.narrowing import each_set_alone
from my_datasets.detection.pairs import Partners
from my_datasets.detection.reading import Reading, as_choice, doubt, ignoring
from my_datasets.detection.spelling import pattern_of
from my_datasets.detection.tables import TableLook
from my_datasets.errors import Way, first_few
from my_datasets.example.columns import MAIN_KEYS, PICTURE_ENDING, PICTURE_TYPES, FieldType
from my_datasets.labels import detection_records, table
from my_datasets.labels.formats import AnnotationSet, annotation_sets
from my_datasets.labels.ignored import without_ignored
from my_datasets.labels.label_file import Inventory, LabelFile, LabelFiles
from my_datasets.labels.read import table_file
from my_datasets.labels.tables import label_column
from my_datasets.labels.tables.cells import FILE_COLUMN
from my_datasets.options import Options
from my_datasets.photos.samples import Look
from my_datasets.planning.arrange import has_two_sources, kind_by_folders, kind_of, layout_of
from my_datasets.sources.listing import Listing, Log
from my_datasets.sources.survey import is_a_pattern_of_labels
from my_datasets.spec import Kind

_LEAST_SHARE = 0.1  # Among class folders, annotations of fewer photos are strays.
_TIFF = ("tif", "tiff")


def in_view(inventory: Inventory, options: Options) -> Inventory:
    """Returns the files that detection looks at. A pattern with captures says all there is to say of its folder."""
    ignored = options.keys_of_types(IGNORE)
    if not ignored and not any(listing.patterns for listing in inventory.listings):
        return inventory
    listings = [without_ignored(listing, ignored) for listing in inventory.listings]
    for listing in listings:
        listing.unfit = ()
        if listing.has_captures:
            listing.others = [file for file in listing.others if is_mask_key(file.path.rpartition("/")[2])]
    return Inventory(listings)


def _with_targets(label_files: LabelFiles, nearby: Sequence[LabelFile], given: Reading, is_typed: bool) -> Reading:
    listings = label_files.listings
    classes = classes_of_folders(listings)
    partners = (None if is_typed else _partners(label_files, given)) or _asked_partners(listings, given)
    objects = [] if is_typed else _objects(label_files, classes, given)
    reading = given.taking(_objects_or_pairs(objects, partners, label_files, given))
    kind = kind_of(listings, reading.kind, reading.options)
    if not reading.options.has_objects:
        has_pairs = kind is not Kind.PHOTOS or partners is not None
        reading = _with_labels(label_files, {} if has_pairs else classes, has_pairs, reading)
    if kind is Kind.PAIRED and not is_typed:
        groups = [partners.a, partners.b] if partners else []
        keys = [*label_files.files, *nearby]
        reading = reading.taking(*sides.types_of_sides(listings, keys, reading.options, groups))
    if not (partners or reading.options.keys_of_types(INSTANCES)):
        sides.refuse_dark_pictures(listings, reading.options)
    return reading


def detect(inventory: Inventory, nearby: Sequence[LabelFile], given: Reading, is_typed: bool) -> Reading:
    """`is_typed` says that a builder or an export has fixed the features, so no objects or pairs are looked for."""
    listings = inventory.listings
    if not inventory.pictures and not inventory.own_files:
        return given
    label_files = LabelFiles(inventory, given.options, Log(), listings[0].name, inventory.own_files)
    if any(listing.labels for listing in listings):
        if not given.options.detect:
            return given
        objects = None if is_typed else _objects_in_records(listings, given)
        return given.taking(objects, _metadata_beside_a_container(label_files), _pages(inventory, given))
    if not given.options.detect:
        partners = _asked_partners(listings, given)
        return given.taking(partners and partners.as_pairs(listings[0].root))

    return _with_targets(label_files, nearby, given, is_typed).taking(_pages(inventory, given))


def _metadata_beside_a_container(label_files: LabelFiles) -> Way | None:
    """One side may be a container, and the other a folder."""
    folders = [listing.root for listing in label_files.listings if not listing.labels]
    metadata = [file for file in table.metadata_files(label_files) if file.root in folders]
    return _metadata(metadata, label_files, may_label=False) if metadata else None


def _pages(inventory: Inventory, given: Reading) -> Way | None:
    has_tiffs = any(file.path.lower().endswith(_TIFF) for file in inventory.pictures)
    is_stated = "tif" in given.options.declared or given.options.ignores("tif")
    return Way("", {"types": [f"tif={PAGES}"]}) if has_tiffs and not is_stated else None


def _may_have_objects(listings: Sequence[Listing], given: Reading) -> bool:
    options = given.options
    others = [key for key, one in options.declared.items() if key not in MAIN_KEYS and one is not FieldType.BOX]
    if options.has_objects or options.labels or others or has_two_sources(listings):
        return False
    return kind_of(listings, given.kind, options) is Kind.PHOTOS


def _objects_in_records(listings: Sequence[Listing], given: Reading) -> Way | None:
    is_typed = listings[0].labels and listings[0].labels.is_typed
    if is_typed or given.options.label_column or not detection_records.holds_objects(listings[0]):
        return None
    way = Way("Objects in records of the Object Detection API.", {"annotations": listings[0].name})
    return way if _may_have_objects(listings, given) else None


def classes_of_folders(listings: Sequence[Listing]) -> dict[str, str]:
    """Returns each folder's class, unless there is only one, or they merely count."""
    places = layout_of(listings[0]).with_classes() if listings[0].pictures and not listings[0].has_captures else {}
    classes = {folder: place.rest[0] for folder, place in places.items() if place.rest}
    names = set(classes.values())
    return classes if len(names) > 1 and not are_batches(names) else {}


def _named_tables(label_files: LabelFiles) -> list[LabelFile]:
    roots = [listing.root for listing in label_files.listings]
    paths = [path for path in label_files.options.label_tables if path not in roots]
    return [table_file(label_files, path) for path in paths if not is_a_pattern_of_labels(path)]


def _partners(label_files: LabelFiles, given: Reading) -> Partners | None:
    options = given.options
    listings = label_files.listings
    names_pictures = any(key not in MAIN_KEYS and one in PICTURE_TYPES for key, one in options.declared.items())
    is_excluded = options.has_objects or options.image_type or options.a_where or options.b_where or names_pictures
    if is_excluded or given.kind is Kind.UNPAIRED or not label_files.pictures:
        return None
    if any(
        one.kind == "parquet" or PICTURE_ENDING in one.head()
        for one in table.metadata_files(label_files) + _named_tables(label_files)
    ):
        return None
    if has_two_sources(listings):
        return sides.sources_as_partners(listings)
    found = None if listings[0].patterns else pairs.find_partners(listings[0].pictures)
    if found is None or found.b.name in options.classes:
        return None
    has_its_sides = kind_by_folders(listings) is not Kind.PHOTOS
    return None if has_its_sides and not found.further and found.b.name.upper() == "B" else found


def _asked_partners(listings: Sequence[Listing], given: Reading) -> Partners | None:
    """Pairs were asked for, and cutting each picture in half is right only where nothing else gives the sides."""
    listing = listings[0]
    if given.kind is not Kind.PAIRED or listing.patterns or not listing.pictures or sides.stated_sides(listings):
        return None
    return pairs.find_partners(listing.pictures) or pairs.likely_partners(listing)


def _objects(label_files: LabelFiles, classes: dict[str, str], given: Reading) -> list[AnnotationSet]:
    if not label_files.files or not _may_have_objects(label_files.listings, given):
        return []
    metadata = table.metadata_files(label_files)
    others = [file for file in label_files.files if file not in metadata]
    sets = annotation_sets(dataclasses.replace(label_files, files=others))
    least = _LEAST_SHARE * label_files.inventory.trained_on_count if classes else 0
    return [one for one in sets if one.photo_count >= least]


def _ways_for(found: Partners, label_files: LabelFiles, given: Reading) -> list[Way]:
    has_its_sides = has_two_sources(label_files.listings) or (found.a.name.upper(), found.b.name.upper()) == ("A", "B")
    root = None if has_its_sides and sides.stated_sides(label_files.listings) else label_files.listings[0].root
    each = found.readings()
    return list(filter(None, (one.as_photos() if given.kind is Kind.PHOTOS else one.as_pairs(root) for one in each)))


def _objects_or_pairs(
    sets: Sequence[AnnotationSet], found: Partners | None, label_files: LabelFiles, given: Reading
) -> Way | None:
    of_pairs = _ways_for(found, label_files, given) if found else []
    if len(sets) + len(of_pairs) < 2:
        as_objects = (
            Way(f"Objects in {one.shown}, as {one.format.name}.", {"annotations": label_files.name}) for one in sets
        )
        return next(as_objects, None) or next(iter(of_pairs), None)
    partners = first_few(dict.fromkeys(one.b.shown for one in found.readings())) if found else ""
    if not of_pairs:
        holds = "several sets of annotations: " + " and ".join(f"{one.format.name} in {one.shown}" for one in sets)
    elif sets:
        holds = f"both objects, in {sets[0].shown}, and a partner for each photo, in {partners}"
    else:
        holds = f"several partners for each photo: {partners}"
    masks = [one for one in found.family if one is not found.a and one.look is not Look.PHOTO] if found else []
    no_masks = ignoring(*(f"/{pattern_of(group)}" for group in masks))
    of_sets = [one.as_way(label_files) for one in sets]
    of_objects = [way._replace(arguments={**way.arguments, **no_masks}) for way in of_sets]
    candidates = [way._replace(is_candidate=True) for way in (*of_objects, *map(as_choice, of_pairs))]
    raise doubt(f"{label_files.name} holds {holds}. Choose one.", *candidates, *each_set_alone(label_files.pictures))


def _splits_in_files(
    looks: Sequence[TableLook], labelled: Sequence[TableLook], label_files: LabelFiles
) -> tuple[Way | None, list[TableLook]]:
    """Tries the tables that are read anyway, then the others, and last lists. Also returns the others that it needs."""
    if label_files.options.split_column or label_files.options.keys_of_types(*LIST_TYPES):
        return None, []
    taken = [*_named_tables(label_files), *(file for look in labelled for file in look.files)]
    metadata = table.metadata_files(label_files)
    if way := splits.in_a_column(taken, label_files) or splits.in_a_column(metadata, label_files):
        return way, []
    others = [one for one in looks if one not in labelled and splits.column_of_splits(one.files[0], label_files)]
    if way := splits.in_a_column([file for look in others for file in look.files], label_files):
        return way, others
    return splits.in_lists(label_files), []


def _with_labels(label_files: LabelFiles, classes: dict[str, str], has_pairs: bool, reading: Reading) -> Reading:
    """Finds the labels and the splits of whole photos: in tables, in files beside them, or in their names."""
    options = reading.options
    label_files = dataclasses.replace(label_files, options=options)
    is_open = not (options.labels or options.declared.get("label") in PICTURE_TYPES)
    metadata = table.metadata_files(label_files)
    looks = tables.look_at_tables(label_files) if label_files.files and is_open and not metadata else []
    labelled = [] if options.ignores("label") else tables.with_labels(looks, classes, label_files)
    split_way, of_splits = _splits_in_files(looks, labelled, label_files)

    if labelled or of_splits:
        reading = reading.taking(tables.as_way(labelled, of_splits, label_files))
    if metadata:
        objects = format_of_boxes(metadata[0], label_files)
        may_label = is_open and not (classes or has_pairs or objects)
        reading = reading.taking(_metadata(metadata, label_files, may_label), objects)
    elif is_open:
        reading = reading.taking(*_sidecars(label_files, may_label=not (has_pairs or classes or labelled)))
    if not (has_pairs or labelled or options.labels or options.classes):
        reading = reading.taking(_in_paths(label_files.listings[0], bool(classes), reading.options))
    return reading.taking(split_way)


def _sidecars(label_files: LabelFiles, may_label: bool) -> list[Way]:
    ways = []
    endings = sidecars.find_endings(label_files)
    may_be_the_label = may_label and len(endings) == 1 and not label_files.options.label_column
    for ending, field_type in endings.items():
        arguments: dict[str, object] = {"types": [f"{ending}={field_type}"]}
        if may_be_the_label and field_type is not FieldType.TEXT:
            arguments["label_column"] = ending
        if ending not in label_files.options.declared:
            ways.append(Way(f"Each photo's .{ending} file, with the type {field_type}.", arguments))
    return ways


def _metadata(files: Sequence[LabelFile], label_files: LabelFiles, may_label: bool) -> Way:
    options = label_files.options
    arguments: dict[str, object] = {"labels": [*options.label_tables, *dict.fromkeys(file.root for file in files)]}
    if may_label and files[0].kind != "parquet" and not (options.label_column or options.declared):
        start = tables.start_of(files[0], label_files)[0]
        free = [
            key for key in start.columns if key != FILE_COLUMN and not (names_a_caption(key) or options.ignores(key))
        ]
        label = label_column.guess(start, free, ())
        if label.is_plain and len(label.keys) == 1 and label.keys[0] != "label":
            meaning = f"Labels in the column '{label.keys[0]}' of {files[0].path}."
            return Way(meaning, arguments | {"label_column": label.keys[0]})
    return Way("", arguments)


def _in_paths(listing: Listing, has_classes: bool, options: Options) -> Way | None:
    """The names of files give classes only where nothing else gives a target."""
    if listing.has_captures or not listing.pictures or options.ignores("label") or options.label_column:
        return None
    shards = names.numbered_folders(listing)
    has_a_target = (has_classes and not shards) or options.labels or options.declared.keys() - set(MAIN_KEYS)
    return shards if has_a_target or listing.patterns else names.in_file_names(listing) or shards
