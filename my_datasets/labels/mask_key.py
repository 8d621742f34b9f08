"""The key of a mask is a table with a name and a level or a colour for each class."""

import itertools
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from my_datasets.arguments import levels_are_in_range, parse_levels
from my_datasets.errors import DataError
from my_datasets.files import as_path
from my_datasets.labels.tables.read import lines_of

_CHANNELS = (("r", "red"), ("g", "green"), ("b", "blue"))

_CVAT_LINE = re.compile(r"([^:#]+):(\d+),(\d+),(\d+)(?::.*)?")

NamedLevels = tuple[str, tuple[int, ...]]


class _ColourHeader(NamedTuple):
    rgb_columns: list[int]
    column_count: int


def read(data: bytes, path: str) -> Iterator[NamedLevels]:
    header: _ColourHeader | None = None
    has_classes = False
    for number, raw_cells in lines_of(data, path):
        of_cvat = _CVAT_LINE.fullmatch(",".join(raw_cells))
        cells = [cell.strip() for cell in (of_cvat.groups() if of_cvat else raw_cells)]
        filled = [cell for cell in cells if cell]
        if not filled:
            continue
        is_spaced = len(filled) == 1
        if is_spaced:
            cells = filled[0].split()

        row = _with_names_joined(cells) if is_spaced else cells
        found = _class_in(row, header)
        if found and levels_are_in_range(found[1]):
            has_classes = True
            yield found
            continue

        # Only titles and comments above the first class may be passed over.
        has_numbers_below_header = header is not None and any(map(_levels_in, cells))
        if has_classes or found or has_numbers_below_header:
            raise DataError(f"{path}, line {number}, is no name with a level or a colour. Write it as sky,128,0,255.")
        starts_with_comment_mark = is_spaced and cells[0] == "#"
        titles = cells[1:] if starts_with_comment_mark else cells
        header = _colour_header(titles) or header
    if not has_classes:
        raise DataError(f"{path} holds no class. Write a line such as sky,128,0,255 or sky,#8000ff for each.")


def _levels_in(cell: str) -> tuple[int, ...] | None:
    """pandas writes 255.0 in a column that has a gap."""
    try:
        number = float(cell)
    except ValueError:
        return parse_levels(cell)
    return parse_levels(str(int(number))) if number.is_integer() else None


def _with_names_joined(words: Sequence[str]) -> list[str]:
    cells: list[str] = []
    for is_name, run in itertools.groupby(words, key=lambda word: _levels_in(word) is None):
        if is_name:
            cells.append(" ".join(run))
        else:
            cells.extend(run)
    return cells


def _colour_header(titles: Sequence[str]) -> _ColourHeader | None:
    """Reads a header, and returns None unless red, green and blue each have a column."""
    columns = {title.lstrip("# ").lower(): column for column, title in enumerate(titles)}
    rgb_columns = []
    for letter, word in _CHANNELS:
        column = columns.get(letter, columns.get(word))
        if column is None:
            return None
        rgb_columns.append(column)
    return _ColourHeader(rgb_columns, len(titles))


def _class_in(cells: Sequence[str], header: _ColourHeader | None) -> NamedLevels | None:
    """Reads a name, and a level or a colour in one cell or in three."""
    names = [cell for cell in cells if cell and _levels_in(cell) is None]
    found = [levels for cell in cells if (levels := _levels_in(cell))]
    if not found or not names:
        return None
    if header:
        colour = _colour_below(header, cells)
        return (names[0], colour) if colour else None

    colours = [levels for levels in found if len(levels) == 3]
    numbers = [levels[0] for levels in found]
    if colours:
        return names[0], colours[0]
    return names[0], tuple(numbers[-3:] if len(numbers) >= 3 else numbers[-1:])


def _colour_below(header: _ColourHeader, cells: Sequence[str]) -> tuple[int, ...] | None:
    # R writes a row's number in front, and gives that column no title.
    if len(cells) == header.column_count + 1 and cells[0].isdecimal() and cells[-1]:
        cells = cells[1:]
    colour = []
    for column in header.rgb_columns:
        levels = _levels_in(cells[column]) if column < len(cells) else None
        if levels is None or len(levels) != 1:
            return None
        colour.append(levels[0])
    return tuple(colour)


def stated_in(mask_classes: Sequence[str] | str) -> list[NamedLevels]:
    """Returns the classes that a value of the option `mask_classes` lists, or that the key file at its path does."""
    if isinstance(mask_classes, str):
        return list(read(as_path(mask_classes).read_bytes(), mask_classes))
    assignments = (one.rpartition("=") for one in mask_classes)
    return [(name, parse_levels(text) or ()) for name, _, text in assignments]
