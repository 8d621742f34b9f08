"""Pairs are made by the one join: each picture of side B is a row that names its partner in side A."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from my_datasets.conventions.splits import split_in
from my_datasets.example.columns import SIDE_B
from my_datasets.labels.captures import SPLIT
from my_datasets.labels.name_index import Name, NameIndex
from my_datasets.labels.sidecars import without_endings
from my_datasets.photos.formats import without_photo_suffix
from my_datasets.planning.arrange import has_two_sources, shared_captures, with_sides
from my_datasets.planning.join import join
from my_datasets.planning.sample import Sample
from my_datasets.sources.file import File
from my_datasets.sources.listing import Listing, Log
from my_datasets.sources.rows import Labels, Matching, Row, Unmentioned
from my_datasets.sources.video import is_video


def _captured(file: File, names: Sequence[str], listing: Listing) -> tuple[str, ...]:
    match = listing.fits[file].match
    return tuple((split_in(match[name]) if name == SPLIT else None) or match[name].casefold() for name in names)


def _rows_by_captures(a: Sequence[Sample], rows: Mapping[File, Row], listings: Sequence[Listing]) -> list[Row]:
    """Several pictures of side A may share one partner, as the hazy versions of a scene do."""
    names = shared_captures(listings)
    photos = defaultdict(list)
    for sample in a:
        photos[_captured(sample.file, names, listings[0])].append(sample.file)
    matched = []
    for file, row in rows.items():
        partners = photos.get(_captured(file, names, listings[-1]))
        matched += [replace(row, name="", picture=one) for one in partners or ()] or [replace(row, name="")]
    return matched


def _match_by_stars(a: Sequence[Sample], rows: Mapping[File, Row], listings: Sequence[Listing]) -> bool:
    """Gives the rows their partners by what the wildcards of two globs stand for, if that makes more pairs."""
    if not (has_two_sources(listings) and all(listing.glob or listing.patterns for listing in listings)):
        return False
    by_stars = NameIndex(listings[0].stars_in(sample.file) for sample in a)
    matches = by_stars.find([Name(listings[-1].stars_in(file)) for file in rows])
    by_names = NameIndex(sample.name for sample in a).find([Name(row.name) for row in rows.values()])
    if sum(len(one.photos) == 1 for one in matches) <= sum(len(one.photos) == 1 and not one.rival for one in by_names):
        return False
    for row, match in zip(rows.values(), matches, strict=True):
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
        rows=rows,
        taken=set(b),
        matching=Matching(
            title="Pictures of side B",
            lack="no partner of the same name in side B",
            unmentioned=Unmentioned.IS_SKIPPED,
            must_match=False,
            is_named_as_pictures=True,
        ),
    )
    said = "matched by what the wildcards stand for"
    row_of = dict(zip(b, rows, strict=True))
    if shared := shared_captures(listings):
        labels.rows = _rows_by_captures(a, row_of, listings)
        said = "matched by " + " and ".join(f"{{{name}}}" for name in shared)
    elif len(a) == len(b) == 1 and all(map(is_video, [a[0].file, *b])):
        rows[0].picture = a[0].file
        said = "the two videos, frame by frame"
    elif not _match_by_stars(a, row_of, listings):
        labels.matching.photo_ending, ending = without_endings(rows, (sample.file for sample in a))
        endings = zip("AB", (labels.matching.photo_ending, ending), strict=True)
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
    if not any(sample.side for sample in samples):
        return samples, "each picture was cut in the middle, with side A on the left"
    pairs, matching = _matched(with_sides(samples, listing.name, "AB", log), listings, log)
    if len(listing.patterns) == 2:
        a, b = (re.sub(r"\.\w+$", ".*", one.text).replace("/*.*", "/") for one in listing.patterns)
        matching = f"side A is {a} and side B is {b}, {matching}"
    return pairs, matching
