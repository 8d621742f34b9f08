"""Picture files and a metadata.csv, laid out so that `build --from` gives the same dataset again."""

import csv
import itertools
import posixpath
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from my_datasets.building.stored import Stored
from my_datasets.errors import DataError, warn
from my_datasets.exporting import built
from my_datasets.photos import formats
from my_datasets.photos.prepare import prepare
from my_datasets.progress import with_progress
from my_datasets.records import files
from my_datasets.sources import layouts, tfrecords
from my_datasets.sources.entry import Context, unique_name
from my_datasets.sources.tables import FILE_COLUMN, to_cell
from my_datasets.spec import FILENAME, Options

_UNSAFE = re.compile(
    r'[\0-\x1f\x7f<>:"|?*]|^[.\s=+@-]|[.\s]$|^(?=(con|prn|aux|nul|com\d|lpt\d|__macosx)(\.|$))', re.IGNORECASE
)


class Picture(NamedTuple):
    folder: str
    name: str
    data: bytes
    fields: dict[str, Any]


def _label(value: Any, names: tuple[str, ...]) -> Any:
    if not isinstance(value, int) or not names or names == tuple(map(str, range(len(names)))):
        return None if value == -1 else value
    return names[value] if 0 <= value < len(names) else None


def from_dataset(stored: Stored) -> Iterator[Picture]:
    kind, image_keys, columns = stored.record.kind, stored.image_keys, stored.columns
    is_split = list(stored.record.splits) != ["train"]
    for split, example in built.examples(stored):
        fields = {key: value for key, value in example.items() if key not in (*image_keys, FILENAME)}
        if kind == "unpaired":
            del fields["label"]
        elif "label" in fields and columns["label"].type == "label":
            fields["label"] = _label(fields["label"], columns["label"].names)
        *folders, name = example[FILENAME].split("/")
        place = layouts.place_of(folders, with_sides=kind != "photos")
        for key in image_keys:
            if (
                kind != "paired"
                and (place.stage or "train") + (place.side or "") == split
                and (place.stage or not is_split)
            ):
                parts = folders
            else:
                parts = [key[-1].upper()] * (kind == "paired") + [split] * is_split + list(place.rest)
            yield Picture("/".join(parts), name, example[key], fields)


def from_records(location: str, options: Options, scratch: Path) -> Iterator[Picture]:
    paths = files.find(location)
    base = posixpath.commonpath([path.parent.as_posix() for path in paths])
    folders = {path: path.parent.as_posix().removeprefix(base).strip("/") for path in paths}
    listing = tfrecords.list_records(folders, location, 0, Context(options, lambda: scratch / "spool", Path))
    names = listing.columns["label"].names if "label" in listing.columns else ()
    for entry in listing.entries:
        if entry.outcome:
            warn(f"Left out {entry.reason}")
            continue
        content, fields = entry.read(), dict(entry.fields or {})
        data = prepare(content, Options(), lossless=True).data if isinstance(content, np.ndarray) else content
        name = re.split(r"[\\/]", entry.path)[-1]
        if "label" in fields:
            # Classes read back in the order of their names, so names in any other order would change the numbers.
            fields["label"] = _label(fields["label"], names if list(names) == sorted(names) else ())
        if name != entry.path:
            fields["original_name"] = entry.path
        yield Picture(posixpath.join((entry.side or "").upper(), entry.place or ""), name, data, fields)


def _safe(part: str) -> str:
    return _UNSAFE.sub("_", part.replace("\\", "_").encode()[:200].decode(errors="ignore")) or "_"


def _file_name(picture: Picture) -> str:
    known, name = formats.sniff(picture.data), _safe(picture.name)
    stem, dot, suffix = name.rpartition(".")
    suffixes = known.suffixes.split() if known else ["jpg"]
    if not dot or suffix.lower() not in suffixes:
        name = f"{stem if dot and suffix.lower() in formats.PHOTO_SUFFIXES else name}.{suffixes[0]}"
    folders = [_safe(part) for part in picture.folder.split("/") if part]
    # A folder named like a file could collide with one.
    folders = [part + "_" * (part.lower().rpartition(".")[2] in {*formats.PHOTO_SUFFIXES, "csv"}) for part in folders]
    return "/".join([*folders, name])


def write(pictures: Iterable[Picture], folder: Path) -> int:
    """Returns how many pictures were written."""
    pictures = iter(with_progress(pictures, "export", None))
    first = next(pictures, None)
    if first is None:
        raise DataError("No record holds a picture, so there is nothing to export. `my-datasets inspect` shows why.")
    folder.mkdir()
    taken: dict[str, int] = {}
    rows = []
    for picture in itertools.chain([first], pictures):
        name = unique_name(_file_name(picture), taken)
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(picture.data)
        clashing = {key for key in picture.fields if re.sub(r"[\s_-]", "", key.lower()) == "filename"}
        rows.append(
            {FILE_COLUMN: name, **{"source_" * (key in clashing) + key: value for key, value in picture.fields.items()}}
        )
    header = list(dict.fromkeys(key for row in rows for key in row))
    # Excel takes a file for UTF-8 only if it has a byte-order mark, which some other readers trip on.
    encoding = "utf-8" if all(str(row).isascii() for row in rows) else "utf-8-sig"
    with (folder / "metadata.csv").open("w", encoding=encoding, newline="") as file:
        sheet = csv.writer(file)
        sheet.writerow(map(to_cell, header))
        sheet.writerows(
            [to_cell(row.get(key)) for key in header] for row in sorted(rows, key=lambda row: row[FILE_COLUMN])
        )
    return len(rows)
