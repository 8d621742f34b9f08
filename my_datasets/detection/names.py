"""Classes in the names of files, as in cat.12.jpg, and folders that only divide a long run of files."""

import re
from collections import Counter
from collections.abc import Sequence

from my_datasets.conventions.endings import spread
from my_datasets.conventions.names import Hint, are_shards, hints_in, is_a_devices_name
from my_datasets.conventions.splits import Split, is_split_folder, split_called, split_in
from my_datasets.detection.reading import ignoring
from my_datasets.errors import Way, first_few
from my_datasets.globs import Pattern, escaped
from my_datasets.labels.sidecars import stem_of
from my_datasets.planning.arrange import layout_of
from my_datasets.sources.file import File
from my_datasets.sources.listing import Listing

_NAMES_LOOKED_AT = 1000
_LEAST_PHOTOS_A_CLASS = 3
_LEAST_SHARE = 0.9
_WORDS = re.compile(r"[^\W\d_]+([ _'-][^\W\d_]+)*")
_STEMS = (
    *(f"{{label}}{mark}[0-9]*" for mark in (".", "_", "-", " (", " ", "")),
    *(f"{{id}}{mark}{{label}}" for mark in "_-. "),
    *(f"*{mark}{{label}}{mark}[0-9]*" for mark in "_-"),
    *(f"{{label}}{mark}*" for mark in (".", "_", "-", "[ _.(0-9-]")),
)


def _is_a_word(text: str) -> bool:
    is_long_enough = len(text) > 2 or not text.isascii()
    return is_long_enough and _WORDS.fullmatch(text) is not None and not hints_in(text) & {Hint.MASK, Hint.THUMBNAIL}


def _repeating_words(stem_pattern: str, stems: Sequence[str]) -> list[str]:
    """Returns the values of {label}, if they are a few words that recur over nearly all the stems."""
    pattern = Pattern(stem_pattern)
    if not any(map(pattern.match, stems[:20])):
        return []
    matches = [match for match in map(pattern.match, stems) if match and _is_a_word(match["label"])]
    counts = Counter(match["label"] for match in matches)
    recurring = [word for word, count in counts.items() if count > 1]
    is_few = len(matches) >= max(_LEAST_SHARE * len(stems), _LEAST_PHOTOS_A_CLASS * len(counts))
    # After an id that comes again, a word tells the views or the edits of one photo apart.
    are_views = "id" in pattern.captures and len({match["id"] for match in matches}) < _LEAST_SHARE * len(matches)
    is_telling = len({word.casefold() for word in recurring}) > 1
    return sorted(counts) if is_few and is_telling and not are_views else []


def with_pattern(listing: Listing, pattern: str, meaning: str) -> Way:
    """A pattern is the source, if that leaves the examples as they are. Otherwise it only labels them."""
    fits = Pattern(pattern)
    ignored = ignoring(*(name for name in fits.captures if name not in ("label", "split")))
    has_splits = any(map(split_in, {file.folder for file in listing.pictures}))
    starts_at_the_root = "/" not in pattern or pattern[0] in "*{"
    is_whole = (
        starts_at_the_root
        and not (has_splits or listing.glob)
        and all(fits.match(one.path) for one in listing.pictures)
    )
    return Way(meaning, {"source" if is_whole else "labels": f"{listing.root}/{pattern}", **ignored})


def spelt(stem: str, files: Sequence[File]) -> str:
    extensions = {file.path.rpartition(".")[2] for file in files}
    folders = "**/" if any(file.folder for file in files) else ""
    return f"{folders}{stem}.{escaped(extensions.pop()) if len(extensions) == 1 else '*'}"


def in_file_names(listing: Listing) -> Way | None:
    """The photos of a test often have no label, and so are not looked at."""
    tests = {folder for folder in {file.folder for file in listing.pictures} if split_in(folder) is Split.TEST}
    files = [file for file in listing.pictures if file.folder not in tests]
    stems = [stem_of(file.path) for file in spread(files, _NAMES_LOOKED_AT)]
    if sum(map(is_a_devices_name, stems)) > (1 - _LEAST_SHARE) * len(stems):
        return None
    for stem in _STEMS:
        words = _repeating_words(stem, stems)
        if words and all(map(is_split_folder, words)) and Split.TRAIN in map(split_called, words):
            pattern = spelt(stem.replace("label", "split"), listing.pictures)
            return None if tests else with_pattern(listing, pattern, "Splits in the names of the files.")
        if words:
            meaning = f"Classes in the names of the files: {first_few(words)}."
            return with_pattern(listing, spelt(stem, listing.pictures), meaning)
    return None


def numbered_folders(listing: Listing) -> Way | None:
    places = layout_of(listing).with_classes()
    firsts = {file.folder: file for file in listing.pictures}
    stems = {places[folder].rest[0]: stem_of(file.path) for folder, file in firsts.items() if places[folder].rest}
    if stems and are_shards(stems):
        return Way(f"The numbered folders, such as {min(stems)}/, are no classes.", ignoring("label"))
    return None
