"""Each picture becomes a sample, with the split, the side and the class that its folders give it."""

from collections.abc import Collection, Mapping, Sequence

from my_datasets.arguments import LIST_TYPES
from my_datasets.conventions.endings import best_endings
from my_datasets.conventions.splits import Split, is_split_folder, split_and_side, split_in, splits_in
from my_datasets.errors import DataError, UsageError, first_few
from my_datasets.files import with_parents
from my_datasets.labels.captures import LABEL, SPLIT
from my_datasets.labels.read import keys_in
from my_datasets.labels.sidecars import stem_of
from my_datasets.options import Options
from my_datasets.photos.formats import has_video_suffix
from my_datasets.planning.folders import FolderLayout, Place
from my_datasets.planning.sample import NOTHING, Sample
from my_datasets.sources.listing import Listing, Log
from my_datasets.sources.parts import whole_of
from my_datasets.sources.rows import Labels
from my_datasets.spec import Kind


def layout_of(listing: Listing) -> FolderLayout:
    return FolderLayout((file.folder for file in listing.pictures), listing.split_folders)


def find_split_folders(listing: Listing, options: Options) -> None:
    """A key that has the type of a split is either a folder or a list."""
    stated = options.keys_of_types(*LIST_TYPES)
    own_folders = {file.folder for file in listing.pictures} if stated else ()
    folders = {parent for folder in own_folders for parent in with_parents(folder)}
    listing.split_folders = {key: Split(split) for key, split in stated.items() if key in folders}


def give_stated_splits(samples: Sequence[Sample], listings: Sequence[Listing]) -> None:
    """A split that the user has given a folder holds, whatever its name, a pattern or a label file says."""
    for listing in listings:
        own = set(listing.pictures) if listing.split_folders else set()
        for folder, split in sorted(listing.split_folders.items()):
            for sample in samples:
                if sample.file.path.startswith(f"{folder}/") and whole_of(sample.file) in own:
                    sample.split = split


def _have_the_same_names(listing: Listing, places: Mapping[str, Place]) -> bool:
    sides = [[file for file in listing.pictures if places[file.folder].side == side] for side in "AB"]
    endings = best_endings(*([stem_of(file.path) for file in files] for files in sides))
    a, b = (
        {(places[file.folder]._replace(side=""), stem_of(file.path).removesuffix(ending).casefold()) for file in files}
        for files, ending in zip(sides, endings, strict=True)
    )
    return a == b


def shared_captures(listings: Sequence[Listing]) -> list[str]:
    """Returns the captures that the patterns of two sides both have, if those can tell partners."""
    patterns = [pattern for listing in listings for pattern in listing.patterns]
    shared = [name for name in patterns[0].captures if name in patterns[1].captures] if len(patterns) == 2 else []
    return shared if set(shared) - {SPLIT, LABEL} else []


def has_two_sources(listings: Sequence[Listing]) -> bool:
    return len(listings) == 2 or len(listings[0].patterns) == 2


def kind_by_folders(listings: Sequence[Listing]) -> Kind:
    if has_two_sources(listings):
        return Kind.PAIRED if shared_captures(listings) else Kind.UNPAIRED
    if listings[0].has_captures:
        return Kind.PHOTOS
    if listings[0].pairing:
        return Kind.PAIRED
    layout = layout_of(listings[0])
    if any(split_and_side(part) for path in layout.paths.values() for part in path):
        return Kind.UNPAIRED
    tops = [path[:2] for path in layout.paths.values() if path]
    in_splits = [top for top in tops if is_split_folder(top[0])]
    if in_splits and all(top[1:] and top[1].upper() in ("A", "B") for top in in_splits):
        return Kind.UNPAIRED
    if {top[0] for top in tops} == {"A", "B"}:  # Lower-case a/ and b/ alone are two classes.
        return Kind.PAIRED if _have_the_same_names(listings[0], layout.with_sides()) else Kind.UNPAIRED
    return Kind.PHOTOS


def kind_of(listings: Sequence[Listing], stated: Kind | None, options: Options) -> Kind:
    if options.has_objects:
        if has_two_sources(listings) or stated not in (None, Kind.PHOTOS) or options.a_where or options.b_where:
            raise UsageError("annotations are for one source of photos, and this has two sides. Build each alone.")
        return Kind.PHOTOS
    if not (options.a_where or options.b_where):
        return stated or kind_by_folders(listings)
    if stated in (Kind.PHOTOS, Kind.PAIRED):
        raise UsageError(f"a_where and b_where make an unpaired dataset, not one of the kind {stated}. Use where.")
    return Kind.UNPAIRED


def _annotated(listing: Listing) -> list[Sample]:
    """Folders are no classes here, so any that speaks of a split is one."""
    splits = splits_in(file.folder for file in listing.pictures)
    places = layout_of(listing).with_classes()
    return [Sample(file, splits[file.folder] or places[file.folder].split) for file in listing.pictures]


def _note_renamed_splits(layout: FolderLayout, log: Log) -> None:
    if said := sorted({f"{path[-1]}/ as {parts[0]}" for path, parts in layout.renamed.items()}):
        log.note(f"Folders were read as splits: {first_few(said, 6)}. If they are classes, rename them.")


def _note_classes(listing: Listing, layout: FolderLayout, places: Mapping[str, Place], log: Log) -> None:
    like_splits = layout.classes_named_like_splits()
    has_splits = any(place.split for place in places.values())
    if like_splits and all(len(path) == 1 for path in like_splits) and not has_splits:
        log.note(f"{min(like_splits)[0]}/ stands among class folders, so it was read as a class and not as a split.")
    classes = {place.rest[0] for place in places.values() if place.rest}
    trained_on = Split.TRAIN if has_splits else None
    loose = {folder for folder, place in places.items() if not place.rest and place.split is trained_on}
    if loose and len(classes) > 1:
        paths = [file.path for file in listing.pictures if file.folder in loose]
        log.count("Photos outside the class folders have the label -1", paths)
    if len(classes) == 1 and len({place.rest[1] for place in places.values() if place.rest[1:]}) > 1:
        log.note(f"'{min(classes)}' is the only class. If its folders are the classes, move them up.")


def _names_a_video(place: Place) -> bool:
    return bool(place.rest) and has_video_suffix(place.rest[0])


def _in_classes(listing: Listing, found: Sequence[Labels], options: Options, log: Log) -> list[Sample]:
    has_other_labels = any("label" in labels.keys() for labels in found)  # noqa: SIM118
    has_classes = not options.ignores("label") or "label" in keys_in(found)
    layout = layout_of(listing)
    places: Mapping[str, Place] = layout.with_classes(options.classes)
    _note_renamed_splits(layout, log)
    if not options.classes:  # Frames that were exported lie in a folder with the name of their video.
        places = {folder: one._replace(rest=()) if _names_a_video(one) else one for folder, one in places.items()}
    if not has_classes:
        places = {folder: place._replace(rest=()) for folder, place in places.items()}
    if not has_other_labels:
        _note_classes(listing, layout, places, log)
    roles = {
        folder: (place.split, "", {"label": place.rest[0]} if place.rest else NOTHING)
        for folder, place in places.items()
    }
    return [Sample(file, *roles[file.folder]) for file in listing.pictures]


def _by_patterns(listing: Listing) -> list[Sample]:
    """With captures, the folders mean nothing else."""
    return [Sample(file, None, listing.fits[file].side or file.source.upper()) for file in listing.pictures]


def _in_sides(listing: Listing, log: Log) -> list[Sample]:
    """A picture of one of two sources has the side of its source."""
    if listing.has_captures:
        return _by_patterns(listing)
    layout = layout_of(listing)
    places = layout.with_sides()
    _note_renamed_splits(layout, log)
    if len(listing.patterns) == 2:
        splits = {folder: place.split or split_in(folder) for folder, place in places.items()}
        return [Sample(file, splits[file.folder], listing.fits[file].side) for file in listing.pictures]
    has_own_pairs = bool(listing.pairing)
    return [
        Sample(file, place.split, "" if has_own_pairs else file.source.upper() or place.side)
        for file in listing.pictures
        if (place := places[file.folder])
    ]


def with_sides(samples: Sequence[Sample], source: str, needed: Collection[str], log: Log) -> list[Sample]:
    """Leaves out the samples that are in neither side. It is an error if one of the `needed` sides is empty."""
    for side in needed:
        if not any(sample.side == side for sample in samples):
            raise DataError(
                f"Side {side} is empty: {source} has no photo in train{side}/, train/{side}/ or {side}/. "
                "Put photos there, or give the two sides as --a and --b."
            )
    outside = [sample for sample in samples if not sample.side]
    for sample in outside:
        log.verdicts += sample.left_out("in neither side A nor side B")
    log.count("Photos in neither side A nor side B were left out", [sample.name for sample in outside])
    return [sample for sample in samples if sample.side]


def arrange(
    listings: Sequence[Listing], kind: Kind, options: Options, found: Sequence[Labels], log: Log
) -> list[Sample]:
    if options.has_objects:
        return _by_patterns(listings[0]) if listings[0].has_captures else _annotated(listings[0])
    sides_by_value = (options.a_where or options.b_where) and kind_by_folders(listings) is Kind.PHOTOS
    if sides_by_value and not (options.a_where and options.b_where):
        raise UsageError("One source becomes two sides only with both a_where and b_where. Give the other too.")
    if kind is Kind.PHOTOS or sides_by_value:
        return _by_patterns(listings[0]) if listings[0].has_captures else _in_classes(listings[0], found, options, log)
    samples = [sample for listing in listings for sample in _in_sides(listing, log)]
    if kind is Kind.PAIRED:
        return samples
    is_only_to_translate = {sample.split for sample in samples if sample.side} == {Split.TEST}
    return with_sides(samples, listings[0].name, "" if is_only_to_translate else "AB", log)
