"""Declared files beside the photos: those with one ending, or those in one folder."""

import posixpath
import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from my_datasets.errors import DataError, counted, first_few
from my_datasets.example.columns import PICTURE_TYPES, Column, FieldType, Storage
from my_datasets.example.verdicts import IGNORED, SKIPPED, Verdict
from my_datasets.files import decode_text
from my_datasets.photos.limits import BadPhoto
from my_datasets.planning import layouts
from my_datasets.planning.endings import best_endings
from my_datasets.planning.items import Item, Labelled, Step
from my_datasets.sources.entry import Entry, Listing, is_clutter, without_photo_suffix
from my_datasets.sources.tables.cells import Cell, TableRow
from my_datasets.sources.tables.columns import typed

_Address = tuple[frozenset[str], str]  # The folders that a photo and its file share, and their stem.


class Beside(NamedTuple):
    """The files of one key."""

    key: str
    type: FieldType
    files: Sequence[Entry]
    stems: Sequence[str]


def _name(entry: Entry) -> str:
    return unicodedata.normalize("NFC", posixpath.basename(entry.path))


def _stem(entry: Entry, key: str) -> str | None:
    """The name without the key's ending, or None if the file has nothing to do with the key."""
    name = _name(entry)
    if name.lower().endswith(key.lower()) and len(name) > len(key):
        stem = name[: -len(key)]
        if stem[-1] in "._-" or key[0] in "_-":
            return without_photo_suffix(stem if key[0] in "_-" else stem[:-1])
    if f"/{key.lower()}/" in f"/{entry.path.lower()}" or key.lower() in map(str.lower, _folders_of(entry)):
        return without_photo_suffix(posixpath.splitext(name)[0])
    return None


def _folders_of(entry: Entry) -> list[str]:
    """`train_masks` counts as `train` and `masks` too."""
    folders: list[str] = []
    for folder in filter(None, layouts.folder_of(entry).split("/")):
        staged = re.fullmatch(rf"({'|'.join(layouts.STAGE_WORDS)})[ _-](.+)", folder, re.IGNORECASE)
        folders += staged.groups() if staged else [folder]
    return folders


def set_apart(listings: Sequence[Listing], declared: Mapping[str, FieldType]) -> tuple[list[Listing], list[Beside]]:
    """The listings without the files that these keys name, and those files."""
    remaining = list(listings)
    found = []
    for key, field_type in declared.items():
        kind = "photos" if field_type in PICTURE_TYPES else "others"
        files = []
        stems = []
        for number, listing in enumerate(remaining):
            kept = []
            for entry in getattr(listing, kind):
                stem = _stem(entry, key) if entry.loader and not is_clutter(entry.path) else None
                if stem is None:
                    kept.append(entry)
                else:
                    files.append(entry.having(outcome=None, remarks=()) if kind == "others" else entry)
                    stems.append(stem)
            remaining[number] = listing.but(**{kind: kept})
        if files:
            found.append(Beside(key, field_type, files, stems))
    return remaining, found


def _addresses(entries: Iterable[Entry], stems: Iterable[str], shared: set[str], ending: str) -> list[_Address]:
    return [
        (frozenset(shared.intersection(_folders_of(entry))), stem.removesuffix(ending))
        for entry, stem in zip(entries, stems, strict=True)
    ]


def files_of(photos: Sequence[Entry], files: Sequence[Entry], stems: Sequence[str]) -> list[list[Entry]]:
    """For each photo, the files with its stem. Folder names that both use tell namesakes apart."""
    photo_stems = [without_photo_suffix(_name(entry)) for entry in photos]
    photo_ending, file_ending = best_endings(photo_stems, stems)
    shared = {name for entry in photos for name in _folders_of(entry)}
    shared &= {name for entry in files for name in _folders_of(entry)}

    by_address = defaultdict(list)
    for entry, address in zip(files, _addresses(files, stems, shared, file_ending), strict=True):
        by_address[address].append(entry)
    return [by_address.get(address, []) for address in _addresses(photos, photo_stems, shared, photo_ending)]


def _with_pictures(items: Sequence[Item], found: Sequence[Sequence[Entry]], key: str) -> Step:
    kept = []
    verdicts: list[Verdict] = []
    for item, files in zip(items, found, strict=True):
        if len(files) == 1:
            kept.append(item.holding(item.entry.with_partners([(key, files[0])])))
        elif files:
            names = first_few(entry.path for entry in files)
            verdicts += item.left_out(f"its '{key}' is not clear among {names}; rename or remove one", SKIPPED)
        else:
            verdicts += item.left_out(f"has no picture of the same name in '{key}'", SKIPPED)
    return Step(kept, verdicts)


def _row_of(entry: Entry, beside: Beside) -> TableRow:
    try:
        text = decode_text(bytes(entry.read()), entry.path)[0].strip()
    except BadPhoto as error:
        raise DataError(f"{entry.path} {error}. Check its permissions.") from error
    lines = [line.strip() for line in re.split(r"[\r\n]+", text) if line.strip()]
    value: object = text
    if beside.type is FieldType.TEXT:
        value = lines if len(lines) > 1 else text
    elif beside.type is FieldType.NUMBER and len(text.split()) > 1:
        value = Cell(f"[{text}]")
    elif beside.type is not FieldType.PLAIN:
        value = Cell("\n".join(lines))
    return TableRow(entry.path, 0, {beside.key: value if text else None})


def _with_texts(
    items: Sequence[Item], found: Sequence[Sequence[Entry]], beside: Beside, classes: Collection[str]
) -> tuple[Step, Column]:
    rows = [[_row_of(entry, beside) for entry in files] for files in found]
    values = typed(rows, {beside.key: beside.type}, classes)
    kept = [item.holding(item.entry.with_fields(fields)) for item, fields in zip(items, values.rows, strict=True)]
    read = {id(entry): entry for files in found for entry in files}
    verdicts = [entry.verdict(IGNORED, f"read as '{beside.key}'") for entry in read.values()]
    notes = list(values.notes)
    if bare := [item.name for item, files in zip(items, found, strict=True) if not files]:
        notes.append(counted(f"Photos with no file for '{beside.key}'", bare))
    return Step(kept, verdicts, notes), values.columns[beside.key]


def attach(labelled: Labelled, beside: Beside, classes: Collection[str]) -> Labelled:
    items = labelled.step.items
    found = files_of([item.entry for item in items], beside.files, beside.stems)
    if not any(found):
        files = first_few((entry.path for entry in beside.files), 2)
        photos = first_few((item.name for item in items), 2)
        raise DataError(
            f"No file of '{beside.key}' is named as a photo is: they are {files}, and the photos are {photos}. "
            "Rename them, or check --type."
        )
    is_picture = beside.type in PICTURE_TYPES
    if is_picture:
        step = _with_pictures(items, found, beside.key)
        column = Column(Storage.IMAGE, beside.type)
    else:
        step, column = _with_texts(items, found, beside, classes)

    used = {id(entry) for files in found if len(files) == 1 or not is_picture for entry in files}
    if orphans := [entry for entry in beside.files if id(entry) not in used]:
        outcome = SKIPPED if is_picture else IGNORED
        verdicts = [entry.verdict(outcome, "has no photo of the same name") for entry in orphans]
        note = counted(f"Files of '{beside.key}' with no photo", [entry.path for entry in orphans])
        step = step.then(Step(step.items, verdicts, [note]))
    return labelled.then(step, {beside.key: column})
