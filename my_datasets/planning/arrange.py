"""Each picture becomes a sample, with the split, the side and the class that its folders give it."""

from collections.abc import Callable, Collection, Mapping, Sequence

from my_datasets.conventions.endings import best_endings
from my_datasets.conventions.names import are_shards
from my_datasets.conventions.splits import Split, is_split_folder, split_and_side, splits_in
from my_datasets.errors import DataError, Undecided, UsageError, Way, first_few
from my_datasets.labels.sidecars import stem_of
from my_datasets.options import Options
from my_datasets.planning.layouts import FolderLayout, Place
from my_datasets.planning.sample import NOTHING, Sample
from my_datasets.sources import video
from my_datasets.sources.listing import Listing, Log
from my_datasets.spec import Kind


def layout_of(listing: Listing) -> FolderLayout:
    return FolderLayout(file.folder for file in listing.pictures)


def _have_the_same_names(listing: Listing, places: Mapping[str, Place]) -> bool:
    sides = [[file for file in listing.pictures if places[file.folder].side == side] for side in "AB"]
    endings = best_endings(*([stem_of(file.path) for file in files] for files in sides))
    a, b = (
        {(places[file.folder]._replace(side=""), stem_of(file.path).removesuffix(ending).casefold()) for file in files}
        for files, ending in zip(sides, endings, strict=True)
    )
    return a == b


def kind_by_folders(listings: Sequence[Listing]) -> Kind:
    if len(listings) == 2:
        return Kind.UNPAIRED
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
    if options.annotations:
        if len(listings) == 2 or stated not in (None, Kind.PHOTOS) or options.a_where or options.b_where:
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
    return [Sample(file, splits[file.folder]) for file in listing.pictures]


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


def _refuse_a_lone_split(listing: Listing, layout: FolderLayout) -> None:
    if lone := layout.lone_split():
        names = sorted({path[0] for path in layout.paths.values() if path})
        raise Undecided(
            f"{lone}/ stands among the class folders of {listing.name}, so it may be a split or a class. Choose one.",
            Way("For a split of photos with no labels", {"classes": [name for name in names if name != lone]}),
            Way("For a class", {"classes": names}),
        )


def _without_shards(listing: Listing, places: Mapping[str, Place], log: Log) -> Mapping[str, Place]:
    """Takes away the classes where the folders only divide a long run of files."""
    firsts = {file.folder: file for file in listing.pictures}
    stems = {places[folder].rest[0]: stem_of(file.path) for folder, file in firsts.items() if places[folder].rest}
    if not stems or not are_shards(stems):
        return places
    log.found.append(f"The numbered folders, such as {min(stems)}/, are no classes.")
    return {folder: place._replace(rest=()) for folder, place in places.items()}


def _names_a_video(place: Place) -> bool:
    return bool(place.rest) and place.rest[0].lower().endswith(tuple(f".{suffix}" for suffix in video.SUFFIXES))


def _refuse_groups_of_videos(listing: Listing, groups_in: Callable[[FolderLayout], Mapping[str, str]]) -> None:
    """Stops where leaving out the videos would lose a whole class or side. `groups_in` gives each folder's."""
    if not listing.unasked_videos:
        return
    group_of = groups_in(FolderLayout(file.folder for file in (*listing.pictures, *listing.unasked_videos)))
    of_photos = {group_of[file.folder] for file in listing.pictures} - {""}
    lost = [file.path for file in listing.unasked_videos if group_of[file.folder] not in {"", *of_photos}]
    if of_photos and lost:
        raise Undecided(
            f"{listing.name} has a class or a side of videos alone, beside others of photos: {first_few(lost, 3)}.",
            Way("To take a frame a second from every video", {"every": 1}),
            Way("For the photos alone", {"detect": False}),
        )


def _classes_in(layout: FolderLayout) -> dict[str, str]:
    return {folder: place.rest[0] if place.rest else "" for folder, place in layout.with_classes().items()}


def _sides_in(layout: FolderLayout) -> dict[str, str]:
    return {folder: place.side for folder, place in layout.with_sides().items()}


def _in_classes(listing: Listing, has_other_labels: bool, options: Options, log: Log) -> list[Sample]:
    layout = layout_of(listing)
    places: Mapping[str, Place] = layout.with_classes(options.classes)
    _note_renamed_splits(layout, log)
    if not options.classes:  # Frames that were exported lie in a folder with the name of their video.
        places = {folder: one._replace(rest=()) if _names_a_video(one) else one for folder, one in places.items()}
    if options.detect and not (has_other_labels or options.classes or listing.labels):
        _refuse_groups_of_videos(listing, _classes_in)
        places = _without_shards(listing, places, log)
        if any(place.rest for place in places.values()):
            _refuse_a_lone_split(listing, layout)
    if not has_other_labels:
        _note_classes(listing, layout, places, log)
    roles = {
        folder: (place.split, "", {"label": place.rest[0]} if place.rest else NOTHING)
        for folder, place in places.items()
    }
    return [Sample(file, *roles[file.folder]) for file in listing.pictures]


def _in_sides(listing: Listing, log: Log) -> list[Sample]:
    """A picture of one of two sources has the side of its source."""
    layout = layout_of(listing)
    places = layout.with_sides()
    _note_renamed_splits(layout, log)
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
    listings: Sequence[Listing], kind: Kind, options: Options, has_other_labels: bool, log: Log
) -> list[Sample]:
    if options.annotations:
        return _annotated(listings[0])
    sides_by_value = (options.a_where or options.b_where) and kind_by_folders(listings) is Kind.PHOTOS
    if sides_by_value and not (options.a_where and options.b_where):
        raise UsageError("One source becomes two sides only with both a_where and b_where. Give the other too.")
    if kind is Kind.PHOTOS or sides_by_value:
        return _in_classes(listings[0], has_other_labels, options, log)
    samples = [sample for listing in listings for sample in _in_sides(listing, log)]
    if kind is Kind.PAIRED:
        return samples
    if options.detect and len(listings) == 1:
        _refuse_groups_of_videos(listings[0], _sides_in)
    is_only_to_translate = {sample.split for sample in samples if sample.side} == {Split.TEST}
    return with_sides(samples, listings[0].name, "" if is_only_to_translate else "AB", log)
