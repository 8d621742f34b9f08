"""Pictures and a metadata.csv, laid out so that `build --from` gives the same dataset again."""

import contextlib
import csv
import itertools
import posixpath
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, cast

import numpy as np

from my_datasets.errors import DataError, first_few, warn
from my_datasets.example.columns import (
    FILENAME,
    PICTURE_ENDING,
    SIDE_B,
    Column,
    Columns,
    FieldType,
    Storage,
    ValuesColumn,
    counted_key,
)
from my_datasets.example.fields import Content
from my_datasets.example.outlines import Outline, box_key, object_keys, outlines_in
from my_datasets.example.remarks import as_sentence
from my_datasets.files import Json, without_any_home
from my_datasets.labels.tables.cells import FILE_COLUMN, to_cell
from my_datasets.options import Options
from my_datasets.parallel import with_progress
from my_datasets.photos import decode, encode, formats, metadata, values
from my_datasets.photos.limits import BadPhoto
from my_datasets.planning.folders import place_of
from my_datasets.rescue import record_files
from my_datasets.sources import tfrecords
from my_datasets.sources.file import File, unique_name
from my_datasets.sources.listing import Context, Log
from my_datasets.sources.rows import Labels, files_in
from my_datasets.stored.dataset import Stored

_UNSAFE = re.compile(
    r'[\0-\x1f\x7f<>:"|?*]|^[.\s=+@-]|[.\s]$|^(?=(con|prn|aux|nul|com\d|lpt\d|__macosx)(\.|$))', re.IGNORECASE
)


class Exported(NamedTuple):
    """This is one example as it is exported."""

    split: str
    name: str
    pictures: Mapping[str, tuple[str, bytes]]  # Each side with its folder.
    partners: Mapping[str, bytes | list[bytes]]  # The bytes of another picture, or a list of them.
    fields: Mapping[str, object]
    outlines: Sequence[Outline] = ()  # On its first picture.


def exported_columns(stored: Stored, keeps_objects: bool = False) -> dict[str, Column]:
    """Returns the columns that fit a table. The objects, if they are kept, go beside them."""
    fitting = {key: column for key, column in stored.columns.items() if _fits_a_table(column)}
    of_objects = object_keys(stored.columns).values() if keeps_objects else ()
    left_out = [key for key in stored.columns if key not in fitting and key not in of_objects]
    if left_out:
        advice = "To keep the objects, add --format coco." if box_key(stored.columns) else "Read them with tfds.load."
        warn(f"These features have no plain column, and are left out: {first_few(left_out)}. {advice}")
    return fitting


def _fits_a_table(column: Column) -> bool:
    if column.is_nested or column.storage in (Storage.TFDS, Storage.BBOX) or column.is_float_picture:
        return False
    return column.is_picture or not (column.shape and column.is_list)


def _label(value: Any, names: tuple[str, ...]) -> Any:
    if not isinstance(value, int) or not names or names == tuple(map(str, range(len(names)))):
        return None if value == -1 else value
    return names[value] if 0 <= value < len(names) else None


def _as_cells(key: str, value: object, column: Column, keeps_order: bool) -> Json:
    """Classes go by their names, where those read back as the same numbers."""
    if column.type is FieldType.NUMBER and column.names and key == "label":
        return dict(zip(column.names, cast(list[float], value), strict=True))
    if column.storage is not Storage.LABEL:
        return {key: value}
    names = column.names if keeps_order or list(column.names) == sorted(column.names) else ()
    return {key: [_label(one, names) for one in value] if isinstance(value, list) else _label(value, names)}


def _as_file(data: bytes, column: Column) -> bytes:
    """Scaled measurements go out in their own units."""
    if isinstance(column, ValuesColumn) and column.value_range and data:
        return encode.array_to_file(values.from_levels(decode.to_array(data), column))
    return data


def _folder_of(key: str, folders: Sequence[str], split: str, stored: Stored) -> str:
    """Returns where a main picture goes, so that its folders read back as its side and its split."""
    kind = stored.record.kind
    is_split = list(stored.record.splits) != ["train"]
    place = place_of(folders, with_sides=kind in ("paired", "unpaired"))
    moved = [split, *place.rest] if is_split else place.rest
    if kind == "paired":
        return "/".join([key[-1].upper(), *moved])
    is_in_place = (place.split or "train") + place.side == split and (place.split or not is_split)
    return "/".join(folders if is_in_place else moved)


def _cells_of(example: Json, columns: Columns) -> Json:
    counted = counted_key(columns)
    cells: Json = {}
    for key, value in example.items():
        if key in columns and key != FILENAME and not columns[key].is_picture:
            cells |= _as_cells(key, value, columns[key], keeps_order=key == counted)
    return cells


def would_gain_classes(stored: Stored) -> bool:
    """The folders of photos with no labels may be named after a stack, an archive or a source."""
    label = stored.columns.get("label")
    if label is None or label.type is not FieldType.CLASS or label.names or stored.record.code:
        return False
    paths = (row["path"] for row in stored.manifest() if row["split"])
    return any(place_of(path.split("/")[:-1], with_sides=False).rest for path in paths)


def from_dataset(stored: Stored, columns: Columns) -> Iterator[Exported]:
    kind = stored.record.kind
    main_key = sorted(stored.image_keys, key=lambda key: key != "image")[:1]
    sides = ["image_a", "image_b"] if kind == "paired" else main_key
    has_objects = box_key(stored.columns) is not None and bool(sides)
    drops_the_label = kind == "unpaired" or would_gain_classes(stored)
    for number, (split, example) in enumerate(stored.examples()):
        pictures: Json = {
            key: [_as_file(one, column) for one in example[key]] if column.is_list else _as_file(example[key], column)
            for key, column in columns.items()
            if column.is_picture
        }
        fields = _cells_of(example, columns)
        if drops_the_label:
            fields.pop("label", None)
        *folders, name = without_any_home(str(example.get(FILENAME) or f"{number:06d}")).split("/")
        placed = {key: (_folder_of(key, folders, split, stored), pictures.pop(key)) for key in sides}
        outlines = outlines_in(example, stored.columns, decode.header(example[sides[0]]).size) if has_objects else ()
        yield Exported(split, name, placed, pictures, fields, outlines)


def from_records(location: str, options: Options, scratch: Path) -> Iterator[Exported]:
    paths = record_files.find(location)
    base = posixpath.commonpath([str(path.parent) for path in paths])
    folders = {path: posixpath.relpath(str(path.parent), base).removeprefix(".") for path in paths}
    context = Context(options, Log(), lambda: scratch / "spool", Path, lambda file: file)
    listing = tfrecords.list_records(folders, location, 0, context)
    labels = listing.labels or Labels()
    for file in listing.others:
        warn(f"Left out {as_sentence(file.remarks)}")
    picture_keys = labels.picture_keys()
    for photo, row in zip(listing.pictures, labels.rows, strict=True):
        try:
            yield _from_a_record(photo, row.values, labels.columns, picture_keys)
        except BadPhoto as error:
            warn(f"Left out {photo.path}: {error}")


def _from_a_record(photo: File, own: Json, columns: Columns, picture_keys: Collection[str]) -> Exported:
    fields = {key: value for key, value in own.items() if key not in picture_keys}
    name = re.split(r"[\\/]", photo.path)[-1]
    if "label" in fields:
        names = columns["label"].names if "label" in columns else ()
        # Classes read back in the order of their names, so names in any other order would change the numbers.
        fields["label"] = _label(fields["label"], names if list(names) == sorted(names) else ())
    if photo.path not in (name, f"{photo.folder}/{name}"):
        fields["original_name"] = photo.path

    data = _encoded(photo.read())
    further = {key: [_encoded(file.read()) for file in files_in(own[key])] for key in picture_keys}
    pictures = {"image": (photo.folder, data)}
    if SIDE_B in further:
        sides = (("image_a", "A", data), (SIDE_B, "B", further.pop(SIDE_B)[0]))
        pictures = {key: (posixpath.join(side, photo.folder), one) for key, side, one in sides}
    partners: Json = {key: files if columns[key].is_list else files[0] for key, files in further.items() if files}
    place = place_of(photo.folder.split("/"), with_sides=True)
    return Exported((place.split or "train") + place.side, name, pictures, partners, fields)


def _encoded(content: Content) -> bytes:
    return encode.array_to_file(content) if isinstance(content, np.ndarray) else content


def _safe(part: str) -> str:
    return _UNSAFE.sub("_", part.replace("\\", "_").encode()[:200].decode(errors="ignore")) or "_"


def safe_file_name(folder: str, name: str, data: bytes) -> str:
    known = formats.sniff(data)
    name = _safe(name)
    stem, dot, suffix = name.rpartition(".")
    suffixes = known.suffixes.split() if known else ["jpg", *formats.UNSUPPORTED_SUFFIXES]
    if not dot or suffix.lower() not in suffixes:
        name = f"{stem if dot and suffix.lower() in formats.PHOTO_SUFFIXES else name}.{suffixes[0]}"
    folders = [_safe(part) for part in folder.split("/") if part]
    # A folder named like a file could collide with one.
    folders = [part + "_" * (part.lower().rpartition(".")[2] in {*formats.PHOTO_SUFFIXES, "csv"}) for part in folders]
    return "/".join([*folders, name])


class PictureFolder:
    def __init__(self, root: Path, strip_exif: bool) -> None:
        self._root, self._strip_exif = root, strip_exif
        self.taken: dict[str, int] = {}

    def save(self, folder: str, name: str, data: bytes) -> str:
        with contextlib.suppress(BadPhoto):  # What does not decode is written as it is.
            data = metadata.stripped(data) if self._strip_exif else data
        path = unique_name(safe_file_name(folder, name, data), self.taken)
        (self._root / path).parent.mkdir(parents=True, exist_ok=True)
        (self._root / path).write_bytes(data)
        return path

    def save_partners(self, example: Exported, folder: str, table_folder: str = "") -> Json:
        """Saves the other pictures, and returns the columns that name them by their paths from the table."""
        columns = {}
        for key, value in example.partners.items():
            # Hugging Face takes a folder such as _test_mask for a split.
            name = re.sub(r"[-._ \d/]", "", key) + "Files" if table_folder else key.replace("/", "_")
            own = posixpath.join(table_folder, f"_{name}", folder)
            paths = [
                self.save(own, example.name, one) for one in (value if isinstance(value, list) else [value]) if one
            ]
            paths = [posixpath.relpath(path, table_folder or ".") for path in paths]
            columns[key + PICTURE_ENDING] = paths if isinstance(value, list) else next(iter(paths), None)
        return columns


def own_fields(fields: Mapping[str, object]) -> Json:
    """Returns the example's fields, and renames those that are named as the table's own columns."""
    return {
        f"source_{key}" if re.sub(r"[\s_-]", "", key.lower()) == "filename" else key: without_any_home(value)
        for key, value in fields.items()
    }


def started(examples: Iterable[Exported], root: Path, strip_exif: bool) -> tuple[Iterator[Exported], PictureFolder]:
    examples = iter(with_progress(examples, "export", None))
    first = next(examples, None)
    if first is None or not first.pictures:
        raise DataError("No record holds a picture, so there is nothing to export. `my-datasets inspect` shows why.")
    root.mkdir()
    return itertools.chain([first], examples), PictureFolder(root, strip_exif)


def write(examples: Iterable[Exported], root: Path, strip_exif: bool) -> int:
    """Returns how many pictures were written."""
    examples, folder = started(examples, root, strip_exif)
    rows = []
    for example in examples:
        first_place, _ = next(iter(example.pictures.values()))
        partners = folder.save_partners(example, first_place)
        for place, data in example.pictures.values():
            rows.append({FILE_COLUMN: folder.save(place, example.name, data), **partners, **own_fields(example.fields)})
    header = list(dict.fromkeys(key for row in rows for key in row))
    # Excel takes a file for UTF-8 only if it has a byte-order mark, which some other readers trip on.
    encoding = "utf-8" if all(str(row).isascii() for row in rows) else "utf-8-sig"
    with (root / "metadata.csv").open("w", encoding=encoding, newline="") as file:
        sheet = csv.writer(file)
        sheet.writerow(map(to_cell, header))
        sheet.writerows(
            [to_cell(row.get(key)) for key in header] for row in sorted(rows, key=lambda row: row[FILE_COLUMN])
        )
    return len(folder.taken)
