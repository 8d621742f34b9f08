"""The captures of a pattern are a table, with a row for each picture that fits."""

import re
from collections.abc import Iterable, Sequence

from my_datasets.globs import Pattern
from my_datasets.labels.tables.split_column import splits_in_column
from my_datasets.options import Options
from my_datasets.sources.file import File
from my_datasets.sources.listing import Listing
from my_datasets.sources.patterns import fits_nothing
from my_datasets.sources.rows import Cell, Labels, Matching, Row, Unmentioned

SPLIT, LABEL = "split", "label"


def _labels(matches: Iterable[tuple[File, re.Match[str]]], options: Options) -> Labels:
    rows = [
        Row(file.path, values={key: Cell(text) for key, text in match.groupdict().items()}, picture=file)
        for file, match in matches
    ]
    labels = Labels(
        rows=rows, matching=Matching(title="Paths", lack="a path that the pattern does not fit", must_match=False)
    )
    labels.used.keys = labels.keys()
    if SPLIT in labels.used.keys and not options.ignores(SPLIT):
        for row, split in zip(rows, splits_in_column(SPLIT, rows), strict=True):
            row.split = split
        if not (options.goes_by(SPLIT) or SPLIT in options.declared):
            labels.drop([SPLIT])
    return labels


def of_sources(listings: Sequence[Listing], options: Options) -> Labels:
    fitting = ((file, listing.fits) for listing in listings if listing.has_captures for file in listing.pictures)
    return _labels(((file, fits[file].match) for file, fits in fitting), options)


def of_pattern(text: str, listings: Sequence[Listing], options: Options) -> Labels:
    """Reads a pattern that was given as `labels`. The pictures that it does not fit stay, with no row."""
    listing = next((one for one in listings if text.startswith(f"{one.root}/")), listings[0])
    pattern = Pattern(text.removeprefix(f"{listing.root}/"))
    labels = _labels(((file, match) for file in listing.pictures if (match := pattern.match(file.path))), options)
    if not labels.rows:
        raise fits_nothing(listing.root, pattern, (file.path for file in listing.pictures))
    labels.matching.unmentioned = Unmentioned.STAYS
    return labels
