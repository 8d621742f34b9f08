"""Sidecars are files that are named as their photos: those with one ending, or those in one folder."""

import posixpath
import re
from collections.abc import Iterable, Mapping, Sequence

from my_datasets.conventions.endings import best_endings
from my_datasets.conventions.splits import split_name
from my_datasets.example.columns import PICTURE_TYPES, FieldType
from my_datasets.files import require_shallow
from my_datasets.labels.label_file import LabelFile, LabelFiles, as_label_files, read_each
from my_datasets.photos.formats import without_photo_suffix
from my_datasets.sources.file import File
from my_datasets.sources.rows import Cell, Labels, Matching, Row, Unmentioned


def stem_of(path: str) -> str:
    return without_photo_suffix(path.rpartition("/")[2])


def _is_in_folder(file: File, key: str) -> bool:
    """Takes `train_masks` for a folder `masks` too."""
    rests = (found.rest for found in map(split_name, file.folder.split("/")) if found)
    return f"/{key}/" in f"/{file.folder}/".lower() or key in rests


def without_ending(file: File, key: str) -> str | None:
    """Returns the path without the ending `key`, if it has it: as its extension, or in front of that of a picture."""
    key = key.lower()
    for path in (file.path, without_photo_suffix(file.path)):
        name = posixpath.basename(path).lower()
        ending = key if key[0] in "_-" else name[-len(key) - 1 :]
        if name.endswith(key) and len(name) > len(ending) and ending[0] in "._-":
            return path[: -len(ending)]
    return None


def photo_name(file: File, key: str) -> str | None:
    """Returns the path of the photo that a file is about, or None if the file has nothing to do with the key."""
    in_folder = posixpath.splitext(file.path)[0] if _is_in_folder(file, key.lower()) else None
    return without_ending(file, key) or in_folder


def without_endings(rows: Sequence[Row], photos: Iterable[File]) -> tuple[str, str]:
    """Takes off the rows' names an ending such as _gtFine. Returns the one that the photos have, and that one."""
    photo_ending, ending = best_endings([stem_of(file.path) for file in photos], [stem_of(row.name) for row in rows])
    for row in rows:
        row.name = without_photo_suffix(row.name).removesuffix(ending) if ending else row.name
    return photo_ending, ending


def _value(file: LabelFile, field_type: FieldType) -> object:
    text = file.text().strip()
    require_shallow(text if text[:1] in "[{(" else "", file.location)
    lines = [line.strip() for line in re.split(r"[\r\n]+", text) if line.strip()]
    if not text or field_type is FieldType.PLAIN:
        return text or None
    if field_type is FieldType.TEXT:
        return lines if len(lines) > 1 else text
    is_vector = field_type is FieldType.NUMBER and len(text.split()) > 1
    return Cell(f"[{text}]" if is_vector else "\n".join(lines))


def _read_key(key: str, field_type: FieldType, label_files: LabelFiles) -> Labels | None:
    is_picture = field_type in PICTURE_TYPES
    names: dict[LabelFile, str] = {}
    for listing in label_files.listings:
        for file in as_label_files([*listing.pictures, *listing.unfit] if is_picture else listing.others, listing.root):
            if (name := photo_name(file.file, key)) is not None:
                names[file] = f"{listing.root}/{name}"
    if not names:
        return None

    def read_row(file: LabelFile) -> Row:
        value = file.file if is_picture else _value(file, field_type)
        return Row(file.location, values={key: value}, name=names[file])

    return Labels(
        rows=list(map(read_row, names)) if is_picture else read_each(read_row, list(names)),
        types={key: field_type},
        taken={file.file for file in names} if is_picture else set(),
        read={} if is_picture else {file.location: file.file.explain(f"read as '{key}'") for file in names},
        matching=Matching(
            title=f"Files of '{key}'",
            lack=f"no picture of the same name in '{key}'" if is_picture else f"no file for '{key}'",
            unmentioned=Unmentioned.IS_SKIPPED if is_picture else Unmentioned.STAYS,
            is_named_as_pictures=True,
        ),
    )


def read_sidecars(declared: Mapping[str, FieldType], label_files: LabelFiles) -> list[Labels]:
    """Returns the labels of each key that names a file ending or a folder."""
    found = [labels for key, field_type in declared.items() if (labels := _read_key(key, field_type, label_files))]
    taken = {file for labels in found for file in labels.taken}
    taken |= {file for listing in label_files.listings for file, fit in listing.fits.items() if fit.side == "B"}
    for labels in found:
        labels.matching.photo_ending, _ = without_endings(
            labels.rows, (file for file in label_files.pictures if file not in taken)
        )
    return found
