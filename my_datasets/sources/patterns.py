"""Patterns pick the pictures of an opened source, and give each its side and its captures."""

import posixpath
import re
from collections.abc import Iterable, Sequence

from my_datasets.errors import DataError, printable
from my_datasets.example.verdicts import Outcome
from my_datasets.globs import Pattern
from my_datasets.sources import video
from my_datasets.sources.file import File, is_clutter
from my_datasets.sources.listing import Fit, Listing

UNFIT = "does not fit the pattern"


def fits_nothing(root: str, pattern: Pattern, paths: Iterable[str]) -> DataError:
    near = [f"  {printable(posixpath.join(root, path))}" for path in pattern.nearest(paths)]
    problem = f"No picture fits the pattern {posixpath.join(root, pattern.text)}."
    if not near:
        return DataError(f"{problem} {root} holds no file, or does not exist. Check the path.")
    return DataError("\n".join([f"{problem} Mend it, and put it in quotes. These paths come nearest:", *near]))


def keep_folder(listing: Listing, folder: str) -> None:
    """Makes a folder within an archive the whole source."""
    everything = [*listing.pictures, *listing.others]
    inside = {file for file in everything if file.path.startswith(f"{folder}/")}
    if not inside:
        raise fits_nothing(listing.root, Pattern(f"{folder}/**"), (file.path for file in everything))
    listing.pictures = [file for file in listing.pictures if file in inside]
    listing.others = [file for file in listing.others if file in inside]
    for file in inside:
        file.path = file.path.removeprefix(f"{folder}/")
    listing.name = listing.root = f"{listing.root}/{folder}"


def _looseness(match: re.Match[str]) -> int:
    return sum(len(text or "") for text in match.groups())


def _fit(file: File, patterns: Sequence[Pattern]) -> Fit | None:
    """A file that fits both sides, as 1_mask.png fits *.png too, belongs to the one that spells out more of it."""
    sides = "AB" if len(patterns) == 2 else [""]
    fits = [Fit(side, match) for side, one in zip(sides, patterns, strict=True) if (match := one.match(file.path))]
    return min(fits, key=lambda fit: _looseness(fit.match)) if len(fits) > 1 else next(iter(fits), None)


def select(listing: Listing, texts: Sequence[str]) -> None:
    """Leaves a listing only the pictures that fit, and notes what the wildcards stand for in each."""
    patterns = list(map(Pattern, texts))
    unusable = [file for file in listing.others if file.outcome is Outcome.SKIPPED or video.is_listed_video(file)]
    fits = {file: fit for file in (*listing.pictures, *unusable) if (fit := _fit(file, patterns))}
    for side, pattern in zip("AB", patterns, strict=False):
        if not any(fit.side in ("", side) for fit in fits.values()):
            files = listing.pictures or listing.others
            raise fits_nothing(listing.root, pattern, (file.path for file in files if not is_clutter(file.path)))

    listing.patterns = patterns
    listing.fits = fits
    listing.unfit = [file for file in listing.pictures if file not in fits]
    listing.pictures = [file for file in listing.pictures if file in fits]
    for file in unusable:
        if file not in fits:
            file.explain(UNFIT).outcome = Outcome.IGNORED
