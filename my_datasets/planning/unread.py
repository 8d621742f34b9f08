"""The summary names the files that look like labels and were not read."""

import posixpath
import shlex
from collections.abc import Sequence

from my_datasets.conventions.endings import spread
from my_datasets.example.columns import Columns, FieldType
from my_datasets.labels.formats import FORMATS
from my_datasets.labels.label_file import label_files
from my_datasets.labels.sidecars import stem_of
from my_datasets.options import Options, type_flag
from my_datasets.planning import partners
from my_datasets.planning.arrange import layout_of
from my_datasets.planning.sample import Sample
from my_datasets.sources.listing import Listing, Log
from my_datasets.spec import Kind

_TYPES_OF_ENDINGS = {"txt": "text", "caption": "text", "cap": "text", "tags": "tags", "cls": "class", "json": "plain"}
_UNREAD = "Files that may hold labels were not read"


def note(
    listings: Sequence[Listing], kind: Kind, columns: Columns, samples: Sequence[Sample], options: Options, log: Log
) -> None:
    listing = listings[0]
    files = label_files(listing.others, listing.root)
    unread = [file for file in files if str(file.file.remarks[-1]) == "not a picture"]
    if not options.labels:
        sheets = [file.path for file in unread if file.kind in ("csv", "jsonl")]
        log.count("Tables that were not read", sheets, "To take labels from one, give it as --labels.")
    stems = {stem_of(sample.name) for sample in samples} if unread else set()
    beside = [
        one for one in unread if one.kind in _TYPES_OF_ENDINGS and stem_of(posixpath.splitext(one.path)[0]) in stems
    ]
    claimed = [file.path for file in spread(unread, 20) if any(known.claims(file) for known in FORMATS)]
    if claimed and not any(column.type is FieldType.BOX for column in columns.values()):
        log.count(_UNREAD, claimed, f"To build with their objects, add --annotations {shlex.quote(listing.name)}")
    else:
        flags = " ".join(sorted({type_flag(file.kind, _TYPES_OF_ENDINGS[file.kind]) for file in beside}))
        log.count(_UNREAD, [file.path for file in beside], f"To store each with its photo, add {flags}.")
    if kind is not Kind.PHOTOS or options.annotations or listing.is_records:
        return
    places = layout_of(listing).with_classes()
    for groups in (
        partners.named_alike(listing.pictures, places) if partners.is_hinted_at(listing.pictures, places) else ()
    ):
        names = " and ".join(group.shown for group in groups)
        if len(groups) == 3 and partners.is_target(groups[2]):
            flag = type_flag(groups[2].name, "mask")
            log.note(f"{names} were read as classes. If they are one example each, add --paired {flag}")
        elif partners.sides_among(groups):
            log.note(f"{names} were read as classes. If they hold pairs, add --paired.")
