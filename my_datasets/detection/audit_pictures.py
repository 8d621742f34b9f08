"""Are the pictures accounted for?"""

import contextlib
import itertools
from collections.abc import Iterator, Sequence

from my_datasets.arguments import LIST_TYPES
from my_datasets.conventions.endings import spread
from my_datasets.conventions.splits import Split, split_in
from my_datasets.detection.case import AS_READ, Case, are_few, left_out, top_of
from my_datasets.detection.groups import PICTURES_LOOKED_AT, PictureGroup, by_folders, families, largest, namesakes
from my_datasets.detection.narrowing import each_set_alone, places_of, without
from my_datasets.detection.outer_folders import as_splits
from my_datasets.detection.pairs import (
    Partners,
    decoded,
    find_partners,
    have_one_shape,
    is_wide,
    partners_within,
    show_masks,
)
from my_datasets.detection.reading import Reading, as_choice, doubt, ignoring
from my_datasets.detection.spelling import pattern_of
from my_datasets.errors import Way, first_few
from my_datasets.example.columns import MAIN_KEYS, OBJECT_BOX
from my_datasets.globs import escaped
from my_datasets.labels.label_file import Inventory
from my_datasets.photos import decode
from my_datasets.photos.formats import without_photo_suffix
from my_datasets.photos.limits import BadPhoto
from my_datasets.photos.samples import Look, has_a_seam
from my_datasets.planning.arrange import kind_of
from my_datasets.planning.folders import FolderLayout
from my_datasets.planning.sample import Sample
from my_datasets.sources.file import File
from my_datasets.sources.parts import whole_of
from my_datasets.sources.rows import Labels
from my_datasets.spec import Kind

_LEAST_PAIRS_BEYOND_CHANCE = 20
_LOSSY = ("jpg", "jpeg", "heic", "webp", "avif")
_MOST_NAMED_AS_SKIPPED = 5
_MOST_COVERS = 3
_MOST_SHARE_UNLABELLED = 1 / 3


def _without_group(group: PictureGroup) -> Way:
    return Way(f"Without {group.shown}", ignoring(f"/{pattern_of(group)}"))


def _ways_to_take_in(left: Sequence[File], case: Case) -> Iterator[Way]:
    """A folder beside train/ may be a split under another name, or hold the targets of its pictures."""
    in_train = PictureGroup([sample.file for sample in case.samples if sample.split is Split.TRAIN])
    beside = PictureGroup(list(left), top_of(left[0]))
    has_train = any(folder.named_split is Split.TRAIN for folder in case.outer_folders)
    if in_train.files and len(in_train.files) == len(left) and namesakes(in_train, beside):
        yield as_choice(Partners(in_train, beside).as_pairs(case.listing.root))
    elif has_train and len({frozenset(folder.counts) for folder in case.outer_folders}) == 1:
        yield from as_splits(case.outer_folders)


def _ways_with_fewer_left_out(left: Sequence[File], case: Case) -> Iterator[Way]:
    kept = [sample.file for sample in case.samples]
    has_objects = bool(case.reading.options.annotations)
    if not has_objects and case.part.kind is Kind.PHOTOS and not any(map(split_in, places_of(kept, left))):
        yield from without(kept, left)
    yield AS_READ
    if case.part.kind is Kind.PAIRED and (partners := find_partners(case.pictures)):
        yield _without_group(partners.b)
    if not has_objects and case.given.kind is None:
        yield from (as_choice(one.as_pairs(case.listing.root)) for one in partners_within(case.pictures))
    yield from each_set_alone(case.pictures)
    yield from (way._replace(is_candidate=False) for way in without(left, kept))
    if not has_objects and case.part.kind is Kind.PHOTOS:
        yield from _ways_to_take_in(left, case)


def _few_are_left_out(case: Case) -> None:
    options = case.given.options
    has_stated_labels = options.labels and case.part.kind is Kind.PHOTOS  # They do not speak for pairs that were found.
    stated_lists = options.keys_of_types(*LIST_TYPES).keys() - case.listing.split_folders.keys()
    is_stated = options.has_objects or has_stated_labels or options.split_column or stated_lists
    if is_stated or options.declared.keys() - set(MAIN_KEYS) or case.given.kind in (Kind.PAIRED, Kind.UNPAIRED):
        return
    left = left_out(case.part)
    total = len(left) + len(case.samples)
    faulty = {file for one in case.part.labels.all for file, rows in one.joined.items() if rows[0].problem}
    if are_few(len(left), total) or (len(left) <= _MOST_NAMED_AS_SKIPPED and faulty.issuperset(left)):
        return
    reasons = {verdict.path: verdict.reason for verdict in case.part.log.verdicts}
    raise doubt(
        f"Only {len(case.samples):,} of the {total:,} photos in {case.listing.name} would be built. Left out, as "
        f'"{reasons.get(left[0].path, "not used")}": {first_few(sorted(file.path for file in left), 2)}. '
        "Choose what to build.",
        *_ways_with_fewer_left_out(left, case),
    )


def _has_no_target(sample: Sample, key: str) -> bool:
    if key == OBJECT_BOX:  # A folder beside the photos may hold backgrounds, unlike one deep among a trainer's runs.
        return sample.file.folder.count("/") > 1
    return sample.values.get(key) in (None, "", []) and split_in(sample.file.folder) is None


def _folders_without_targets(labels: Labels, key: str, samples: Sequence[Sample]) -> set[str]:
    tops = {"", *(top_of(whole_of(file)) for file in labels.joined)}
    elsewhere = (sample for sample in samples if top_of(sample.file) not in tops)
    return {top_of(sample.file) for sample in elsewhere if _has_no_target(sample, key)}


def _no_strays_are_examples(case: Case) -> None:
    """The targets that were found may all lie in some folders, while the others hold a project's figures."""
    options = case.given.options
    if options.annotations or options.labels or options.declared:
        return
    for labels in case.part.labels.named:
        key = OBJECT_BOX if OBJECT_BOX in labels.columns else next(iter(labels.keys()), None)
        if key is None or (key != OBJECT_BOX and key not in case.part.columns):
            continue
        if folders := _folders_without_targets(labels, key, case.samples):
            strays = {file for file in case.pictures if top_of(file) in folders}
            ways = without(strays, [file for file in case.pictures if file not in strays])
            if key not in (OBJECT_BOX, "label"):  # A small class may merely lack its captions.
                ways = [way._replace(is_candidate=False) for way in ways]
            raise doubt(
                f"No picture in {first_few(sorted(folders))} of {case.listing.name} has "
                f"{'annotations' if key == OBJECT_BOX else 'a label'}, as the others do. Choose what to build.",
                *ways,
                AS_READ,
                *each_set_alone(case.pictures),
            )


def _most_have_their_labels(case: Case) -> None:
    """Where a table that nobody named leaves many photos without a class, its names may not fit them."""
    if not case.labels or case.has_folders_as_classes or case.given.options.labels or case.given.options.where:
        return
    in_train = [sample for sample in case.samples if sample.split is Split.TRAIN]
    lacking = [sample.name for sample in in_train if sample.values.get("label") is None]
    if not are_few(len(lacking), len(in_train)) and len(lacking) > _MOST_SHARE_UNLABELLED * len(in_train):
        raise doubt(
            f"{len(lacking):,} of the {len(in_train):,} photos to train on in {case.listing.name} would have no label: "
            f"{first_few(sorted(lacking), 2)}. Choose what to build.",
            Way("For the photos that have one", {"where": ["label!=-1"]}),
            AS_READ,
        )


def _masks_beside_photos(files: Sequence[File]) -> Iterator[tuple[PictureGroup, PictureGroup]]:
    """Yields groups of photos, each with a group of flat pictures that fit them by their names or by their number."""
    for groups in itertools.chain(families(files), map(largest, by_folders(files))):
        exact = [group for group in groups if group.files[0].suffix not in _LOSSY]
        for masks in (group for group in exact if group.look in (Look.IDS, Look.PAINTED)):
            for photos in (group for group in groups if group.look is Look.PHOTO):
                is_as_many = abs(len(masks.files) - len(photos.files)) <= len(photos.files) // 20
                in_order = zip(
                    *(sorted(one.files, key=lambda file: file.path) for one in (photos, masks)), strict=False
                )
                matched = namesakes(photos, masks)
                pairs = decoded(matched.pairs if matched else spread(list(in_order), PICTURES_LOOKED_AT) * is_as_many)
                is_beyond_chance = is_as_many and len(masks.files) >= _LEAST_PAIRS_BEYOND_CHANCE
                is_named = masks.is_named_as_target and len(masks.files) > 1
                if is_named or (have_one_shape(pairs) and (is_beyond_chance or show_masks(pairs))):
                    yield photos, masks


def _no_masks_are_photos(case: Case) -> None:
    options = case.given.options
    if case.part.kind is not Kind.PHOTOS or options.classes or options.type_of("a") or options.lossless:
        return
    files = [sample.file for sample in case.samples]
    if all(file.suffix in _LOSSY for file in spread(files, 2000)):
        return
    if found := list(itertools.islice(_masks_beside_photos(files), 3)):
        photos, masks = found[0]
        as_pairs = [Partners(*both).as_pairs(case.listing.root) for both in found]
        raise doubt(
            f"The pictures in {masks.shown} of {case.listing.name} look like masks of those in {photos.shown}, and "
            "would be stored as photos. Choose what to build.",
            *map(as_choice, as_pairs),
            _without_group(masks),
        )


def _holds_two(file: File) -> bool:
    """A picture that does not decode is left to the check."""
    if not is_wide(file):
        return False
    with contextlib.suppress(BadPhoto):
        return has_a_seam(decode.to_array(file.read()))
    return True


def _no_picture_holds_two(case: Case) -> None:
    """Sets for pix2pix have an input and its target side by side."""
    is_stated = case.given.kind or case.given.options.declared
    if is_stated or case.has_a_target or len(case.samples) < _LEAST_PAIRS_BEYOND_CHANCE:
        return
    files = [sample.file for sample in spread(case.samples, PICTURES_LOOKED_AT)]
    if all(map(_holds_two, files)):
        raise doubt(
            f"Each picture of {case.listing.name} looks like two side by side, such as {files[0].path}. Choose one.",
            Way("For pairs, with side A on the left", {"kind": "paired"}),
        )


def _alone_in_their_group(videos: Sequence[File], files: Inventory, reading: Reading) -> list[File]:
    """Returns the videos of the classes or the sides that have no photos."""
    listing = files.listings[0]
    layout = FolderLayout(file.folder for file in (*listing.pictures, *videos))
    options = reading.options
    if kind_of(files.listings, reading.kind, options) is Kind.UNPAIRED:
        group_of = {folder: place.side for folder, place in layout.with_sides().items()}
    else:
        has_classes = not (options.labels or options.annotations or options.classes or reading.kind is Kind.PAIRED)
        group_of = {folder: "".join(one.rest[:has_classes]) for folder, one in layout.with_classes().items()}
    of_photos = {group_of[file.folder] for file in listing.pictures} - {""}
    return [file for file in videos if of_photos and group_of[file.folder] not in {"", *of_photos}]


def no_videos_are_lost(files: Inventory, reading: Reading) -> None:
    """Videos among photos are left out, as live photos should be. They must not be a whole class, or most of all."""
    listing = files.listings[0]
    if not listing.unasked_videos or len(files.listings) == 2:
        return
    stills = {without_photo_suffix(file.path) for file in listing.pictures}
    videos = [file for file in listing.unasked_videos if file.path.rpartition(".")[0] not in stills]
    lost = _alone_in_their_group(videos, files, reading)

    every = Way("To take a frame a second from every video", {"every": 1})
    if lost:
        paths = first_few((file.path for file in lost), 3)
        problem = f"has a class or a side of videos alone, beside others of photos: {paths}."
        raise doubt(f"{listing.name} {problem}", every, *without(lost, listing.pictures, "Without those videos"))
    if len(videos) > len(listing.pictures):
        covers = {escaped(file.path.rpartition("/")[2]) for file in listing.pictures}
        alone = [Way("For the videos alone", {"every": 1, **ignoring(*sorted(covers))})] * (len(covers) <= _MOST_COVERS)
        problem = f"has more videos than photos: {first_few(sorted(file.path for file in videos), 3)}."
        raise doubt(f"{listing.name} {problem}", *alone, every)


def are_accounted_for(case: Case) -> None:
    _no_strays_are_examples(case)
    _few_are_left_out(case)
    _most_have_their_labels(case)
    _no_masks_are_photos(case)
    _no_picture_holds_two(case)
