"""Files that look like labels and were not read."""

import posixpath
import re
import shlex
from collections import Counter
from collections.abc import Iterator, Sequence

from my_datasets.errors import counted
from my_datasets.example.columns import FieldType
from my_datasets.example.remarks import Event
from my_datasets.options import Options, type_flag
from my_datasets.sources import metadata
from my_datasets.sources.annotations.formats import UnreadAnnotations, unread_annotations
from my_datasets.sources.entry import Entry, Listing, is_clutter, without_photo_suffix

_TABLE_SUFFIXES = ("csv", "tsv", "jsonl", "xlsx")
_LABEL_FILE_SUFFIXES = ("txt", "xml", "json")
_TYPES_OF_ENDINGS = {"txt": "text", "caption": "text", "cap": "text", "tags": "tags", "cls": "class", "json": "plain"}
_WERE_READ = (Event.ANNOTATIONS, Event.READ_WITH_PICTURE)
_UNREAD = "Files that may hold labels were not read"
_NO_LABELS = re.compile(r"readme|licen[cs]e|features|_info|my_datasets", re.IGNORECASE)


def _stem(path: str) -> str:
    return without_photo_suffix(posixpath.splitext(posixpath.basename(path))[0])


def _beside_photos(unread: Sequence[Entry], photos: Sequence[Entry]) -> list[Entry]:
    candidates = [entry for entry in unread if entry.suffix in _TYPES_OF_ENDINGS]
    stems = {_stem(entry.path) for entry in photos} if candidates else set()
    return [entry for entry in candidates if _stem(entry.path) in stems]


def annotations_note(found: UnreadAnnotations, listing: Listing) -> str:
    flag = f"--annotations {shlex.quote(listing.name)}"
    advice = f"They are {found.format} annotations. To build with their objects, add {flag}"
    return counted(_UNREAD, found.paths, advice)


def notes(listing: Listing, options: Options, is_unlabelled: bool) -> Iterator[str]:
    has_boxes = options.annotations or FieldType.BOX in options.declared.values()
    annotations = None if has_boxes else unread_annotations(listing)
    read = {options.labels, options.mask_classes, options.exclude}
    unread = [
        entry
        for entry in listing.others
        if not is_clutter(entry.path) and f"{listing.name}/{entry.path}" not in read
        if posixpath.basename(entry.path).lower() not in metadata.NAMES
        if not any(remark.event in _WERE_READ for remark in entry.details.remarks)
    ]
    sheets = [entry.path for entry in unread if entry.suffix in _TABLE_SUFFIXES]
    if annotations:
        sheets = sorted(set(sheets) - set(annotations.paths))
    if sheets and not options.labels:
        yield counted("Tables that were not read", sheets, "To take labels from one, give it as --labels.")

    if annotations:
        yield annotations_note(annotations, listing)
    elif beside := _beside_photos(unread, listing.photos):
        endings = Counter(entry.suffix for entry in beside)
        flags = " ".join(type_flag(ending, _TYPES_OF_ENDINGS[ending]) for ending in sorted(endings))
        yield counted(_UNREAD, [entry.path for entry in beside], f"To store each with its photo, add {flags}.")
    elif is_unlabelled:
        texts = [one.path for one in unread if one.suffix in _LABEL_FILE_SUFFIXES and not _NO_LABELS.search(one.path)]
        if texts:
            yield counted(
                _UNREAD, texts, "The photos have no classes. If one of these lists them, give it as --labels."
            )
