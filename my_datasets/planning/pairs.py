"""Pairs are made by the one join: each picture of side B is a row that names its partner in side A."""

from collections.abc import Sequence

from my_datasets.conventions.splits import split_in
from my_datasets.errors import Undecided
from my_datasets.example.columns import SIDE_B
from my_datasets.labels.name_index import Name, NameIndex
from my_datasets.labels.sidecars import without_endings
from my_datasets.photos import decode
from my_datasets.photos.formats import without_photo_suffix
from my_datasets.photos.limits import BadPhoto
from my_datasets.planning import partners
from my_datasets.planning.arrange import layout_of, with_sides
from my_datasets.planning.join import join
from my_datasets.planning.partners import Partners
from my_datasets.planning.sample import Sample
from my_datasets.sources.file import File
from my_datasets.sources.listing import Listing, Log
from my_datasets.sources.rows import Labels, Row, Unmentioned
from my_datasets.sources.video import is_video


def _is_wide(file: File) -> bool:
    try:
        header = decode.header(file.read())
    except BadPhoto:
        return False
    return header.width >= 1.95 * header.height


def find_sides(listing: Listing) -> Partners | None:
    """Returns the sides within one source, or None where each picture holds both."""
    places = layout_of(listing).with_classes()
    if found := partners.first_plain_partners(listing.pictures, places):
        partners.refuse_rivals(found, listing.name, listing.root)
        return found
    for groups in partners.named_alike(listing.pictures, places):
        if found := partners.likely_partners(groups):
            return found
        a, b = groups[0], groups[-1]
        if partners.names_show_sides(a, b) or not _is_wide(a.files[0]):
            raise Undecided(
                f"{listing.name} holds pictures of matching names as {a.shown} and {b.shown}, so they were not cut "
                "in half. Say which are the sides.",
                partners.as_way(a, b, listing.root),
                partners.as_way(b, a, listing.root),
            )
    return None


def _give_sides(samples: Sequence[Sample], sides: Partners) -> None:
    side_of = {file: side for side, group in (("A", sides.a), ("B", sides.b)) for file in group.files}
    for sample in samples:
        sample.side = side_of.get(sample.file, "")
        sample.split = sample.split or split_in(sample.file.folder)  # As in train_images/ beside train_masks/.


def _match_by_stars(a: Sequence[Sample], rows: Sequence[Row], listings: Sequence[Listing]) -> bool:
    """Gives the rows their partners by what the wildcards of two globs stand for, if that makes more pairs."""
    first, second = listings[0].glob, listings[-1].glob
    if not (first and second and len(listings) == 2):
        return False
    by_stars = NameIndex(first.stars_in(listings[0].location_of(sample.file)) for sample in a)
    matches = by_stars.find([Name(second.stars_in(row.file)) for row in rows])
    by_names = NameIndex(sample.name for sample in a).find([Name(row.name) for row in rows])
    if sum(len(one.photos) == 1 for one in matches) <= sum(len(one.photos) == 1 and not one.rival for one in by_names):
        return False
    for row, match in zip(rows, matches, strict=True):
        row.picture = a[match.photos[0]].file if len(match.photos) == 1 else None
    return True


def _matched(samples: Sequence[Sample], listings: Sequence[Listing], log: Log) -> tuple[list[Sample], str]:
    a = [sample for sample in samples if sample.side == "A"]
    b = {sample.file: sample for sample in samples if sample.side == "B"}
    rows = []
    for file in b:
        location = listings[-1].location_of(file)
        rows.append(Row(location, values={SIDE_B: file}, name=without_photo_suffix(location)))
    labels = Labels(
        title="Pictures of side B",
        lack="no partner of the same name in side B",
        rows=rows,
        unmentioned=Unmentioned.IS_SKIPPED,
        must_match=False,
        is_named_as_pictures=True,
        taken=set(b),
    )
    said = "matched by what the wildcards stand for"
    if len(a) == len(b) == 1 and all(map(is_video, [a[0].file, *b])):
        rows[0].picture = a[0].file
        said = "the two videos, frame by frame"
    elif not _match_by_stars(a, rows, listings):
        labels.photo_ending, ending = without_endings(rows, (sample.file for sample in a))
        endings = zip("AB", (labels.photo_ending, ending), strict=True)
        dropped = " and ".join(f"'{one}' in side {side}" for side, one in endings if one)
        said = f"matched by name, without the ending {dropped}" if dropped else "matched by name"
    pairs = join(a, labels, listings, log)
    for pair in pairs:
        partner = b[dict(pair.further_files())[SIDE_B]]
        pair.side = ""
        pair.split = pair.split or partner.split
        pair.pictures = {SIDE_B: partner.file, **pair.pictures}
        pair.rows = {**partner.rows, **pair.rows} if partner.rows else pair.rows
    return pairs, said


def pair(samples: list[Sample], listings: Sequence[Listing], log: Log) -> tuple[list[Sample], str]:
    """Returns the pairs, and says how they were made."""
    listing = listings[0]
    if listing.pairing and len(listings) == 1:
        return samples, listing.pairing
    said = []
    if not any(sample.side for sample in samples):
        sides = None if listing.is_records else find_sides(listing)
        if sides is None:
            return samples, "each picture was cut in the middle, with side A on the left"
        _give_sides(samples, sides)
        said.append(f"side A is {sides.a.shown} and side B is {sides.b.shown}")
    pairs, matching = _matched(with_sides(samples, listing.name, "AB", log), listings, log)
    return pairs, ", ".join([*said, matching])
