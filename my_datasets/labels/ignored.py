"""What `--type KEY=ignore` leaves out, where the key names no column: a folder, a file or a file ending."""

import dataclasses
import functools
from collections.abc import Collection, Sequence

from my_datasets.example.verdicts import Outcome
from my_datasets.globs import Pattern
from my_datasets.labels.sidecars import without_ending
from my_datasets.sources.file import File
from my_datasets.sources.listing import Listing

IGNORED = "left out by --type"


@functools.lru_cache(maxsize=256)
def _pattern(key: str) -> Pattern:
    """A key is a name at any depth. With a slash in front, it starts at the top of the source."""
    return Pattern(key.lower()[1:] if key.startswith("/") else f"**/{key.lower()}")


def _key_of(file: File, keys: Collection[str]) -> str | None:
    for key in keys:
        is_itself = _pattern(key).match(file.path.lower()) or _pattern(f"{key}/**").match(file.path.lower())
        if is_itself or without_ending(file, key) is not None:
            return key
    return None


def without_ignored(listing: Listing, keys: Collection[str]) -> Listing:
    """Returns the listing as if the files that the keys name were not there."""

    def kept(files: Sequence[File]) -> list[File]:
        return [file for file in files if not (keys and _key_of(file, keys))]

    pictures, others, videos = map(kept, (listing.pictures, listing.others, listing.unasked_videos))
    return dataclasses.replace(listing, pictures=pictures, others=others, unasked_videos=videos)


def set_aside(listing: Listing, keys: Collection[str]) -> dict[File, str]:
    """Takes the files that the keys name out of the listing, and returns each with its key."""
    files = (*listing.pictures, *listing.unfit, *listing.others) if keys else ()
    named = {file: key for file in files if (key := _key_of(file, keys))}
    if named:
        listing.pictures = [file for file in listing.pictures if file not in named]
        listing.unfit = [file for file in listing.unfit if file not in named]
        listing.others = [file for file in listing.others if file not in named]
    for file, key in named.items():
        file.explain(f"{IGNORED} {key}=ignore").outcome = Outcome.IGNORED
    return named
