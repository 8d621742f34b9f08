"""The columns of a table that say which frame of a video, or which stretch of it, a row is about."""

import re
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from my_datasets.arguments import PAGES
from my_datasets.errors import DataError
from my_datasets.labels.label_file import LabelFiles
from my_datasets.labels.name_index import Name
from my_datasets.labels.tables.cells import Cell, Table
from my_datasets.photos.formats import has_video_suffix
from my_datasets.sources.file import File
from my_datasets.sources.rows import Moment, Row
from my_datasets.sources.video import is_video

_OF_TIME = r"(time(stamp)?)?(s|secs?|seconds?)?"
_FRAME = r"(frame|page)(id|idx|index|no|nr|num|number)?"
_START, _END = r"(start|begin|from|onset)", r"(end|stop|to|offset)"
# Whether it counts frames, and the headers of a start and an end. The first that a table has is its own.
_HEADERS = (
    (False, (rf"(t|time)?{_START}{_OF_TIME}", rf"(t|time)?{_END}{_OF_TIME}")),
    (True, (rf"{_START}frame|frame{_START}", rf"{_END}frame|frame{_END}")),
    (True, (_FRAME,)),
    (False, (r"t|sec(ond)?|time(stamp)?(s|secs?|seconds?)?",)),  # A column `seconds` may as well be a length.
)
_TIME = re.compile(r"(?:(?:(\d+):)?(\d+):)?(\d+(?:[.,]\d*)?|\.\d+)")


class MomentColumns(NamedTuple):
    keys: Sequence[str] = ()  # One, or a start and an end.
    is_in_frames: bool = False
    others: Sequence[str] = ()  # They say the same in another unit.

    @property
    def all(self) -> list[str]:
        return [*self.keys, *self.others]


def _amount(cell: object) -> float | None:
    """Reads a frame's number, seconds, or h:mm:ss."""
    match = _TIME.fullmatch(str(cell).strip())
    if match is None:
        return None
    hours, minutes, seconds = (float((part or "0").replace(",", ".")) for part in match.groups())
    return 3600 * hours + 60 * minutes + seconds


def by_headers(columns: Collection[str]) -> list[MomentColumns]:
    found = []
    for is_in_frames, patterns in _HEADERS:
        named = [[key for key in columns if re.fullmatch(one, re.sub(r"[\W_]", "", key.lower()))] for one in patterns]
        if all(named):
            found.append(MomentColumns([keys[0] for keys in named], is_in_frames))
    return found


def _has_parts(file: File, label_files: LabelFiles) -> bool:
    return is_video(file) or (file.suffix in ("tif", "tiff") and bool(label_files.options.keys_of_types(PAGES)))


def columns_in(table: Table, label_files: LabelFiles) -> MomentColumns:
    """A column with a declared type is an ordinary one, and so is one of words or dates."""
    options = label_files.options
    stated = {
        key.casefold() for key in (*options.declared, *options.label_keys(table.columns), options.id_column or "")
    }
    free = [key for key in table.columns if key.casefold() not in stated]
    found = [
        one for one in by_headers(free) if any(_amount(row.values.get(one.keys[0])) is not None for row in table.rows)
    ]
    if not found or not any(_has_parts(file, label_files) for file in label_files.pictures):
        return MomentColumns()
    return found[0]._replace(others=[key for one in found[1:] for key in one.keys])


def name_the_only_video(table: Table, columns: MomentColumns, label_files: LabelFiles) -> None:
    """A table about the frames of a source's one video need not name it."""
    if not columns.keys or len(label_files.pictures) > 1 or "video" in table.columns:
        return
    cells = (str(cell) for row in table.rows for key, cell in row.values.items() if key not in columns.all)
    if not any(label_files.index.knows(cell) or has_video_suffix(cell) for cell in cells):
        for row in table.rows:
            row.values["video"] = Cell(label_files.pictures[0].path)


def _moment_of(row: Row, columns: MomentColumns) -> Moment | None:
    cells = [row.values.get(key) for key in columns.keys]
    if all(cell is None for cell in cells):
        return None
    amounts = []
    for key, cell in zip(columns.keys, cells, strict=True):
        amount = _amount(cell)
        if amount is None or (columns.is_in_frames and amount % 1):
            right = "a whole number, counted from 0" if columns.is_in_frames else "seconds, or h:mm:ss"
            raise DataError(f"{row.where}: '{key}' is '{'' if cell is None else cell}'. Write {right}.")
        amounts.append(amount)
    if amounts != sorted(amounts):
        raise DataError(f"{row.where}: '{columns.keys[1]}' is before '{columns.keys[0]}'. Mend that row.")
    return Moment(columns.keys[0], columns.is_in_frames, *amounts)


def take_moments(rows: Iterable[Row], name_key: str, columns: MomentColumns, label_files: LabelFiles) -> None:
    """Gives each row about a video its moment. A row about a photo keeps those cells as its values."""
    rows = list(rows) if columns.keys else []
    matches = label_files.index.find([Name(str(row.values.get(name_key)), row.file) for row in rows])
    for row, match in zip(rows, matches, strict=True):
        if all(_has_parts(label_files.pictures[number], label_files) for number in match.photos):
            row.moment = _moment_of(row, columns) if match.photos else None
            row.values = {key: cell for key, cell in row.values.items() if key not in columns.keys}
