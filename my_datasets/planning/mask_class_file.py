"""A table with a name and a level or a colour for each class of a mask."""

import itertools
from collections.abc import Iterator, Sequence

from my_datasets.arguments import parse_levels
from my_datasets.errors import DataError
from my_datasets.files import as_path
from my_datasets.sources.tables import reading

_CHANNELS = (("r", "red"), ("g", "green"), ("b", "blue"))

NamedLevels = tuple[str, tuple[int, ...]]


def read(path: str) -> Iterator[NamedLevels]:
    header: list[str] = []
    has_begun = False
    for number, cells in reading.lines_of(as_path(path).read_bytes(), path):
        cells = [cell.strip() for cell in cells]
        filled = list(filter(None, cells))
        if not filled:
            continue
        is_spaced = len(filled) == 1
        if is_spaced:
            cells = filled[0].split()

        row = _with_names_joined(cells) if is_spaced else cells
        found = _in_row(row, header)
        if found and max(found[1]) <= (255 if len(found[1]) == 3 else 65535):
            has_begun = True
            yield found
        elif has_begun or found or (header and any(map(_levels_in, cells))):
            raise DataError(f"{path}, line {number}, is no name with a level or a colour. Write it as sky,128,0,255.")
        elif _channel_places(cells):
            header = cells[1:] if is_spaced and cells[0] == "#" else cells
    if not has_begun:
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
        neighbours = list(run)
        cells.extend([" ".join(neighbours)] if is_name else neighbours)
    return cells


def _channel_places(header: Sequence[str]) -> list[int]:
    """The columns of red, green and blue, or none if one is missing."""
    places = {title.lstrip("# ").lower(): place for place, title in enumerate(header)}
    found = [places.get(letter, places.get(word)) for letter, word in _CHANNELS]
    return [] if None in found else [place for place in found if place is not None]


def _in_row(cells: Sequence[str], header: Sequence[str]) -> NamedLevels | None:
    """A name, and a level or a colour in one cell or in three."""
    names = [cell for cell in cells if cell and _levels_in(cell) is None]
    found = [levels for cell in cells if (levels := _levels_in(cell))]
    if not found or not names:
        return None
    if places := _channel_places(header):
        colour = _colour_at(places, cells, len(header))
        return (names[0], colour) if colour else None

    colours = [levels for levels in found if len(levels) == 3]
    numbers = [levels[0] for levels in found]
    if colours:
        return names[0], colours[0]
    return names[0], tuple(numbers[-3:] if len(numbers) >= 3 else numbers[-1:])


def _colour_at(places: Sequence[int], cells: Sequence[str], header_length: int) -> tuple[int, ...] | None:
    # R writes a row's number in front, and gives that column no title.
    if len(cells) == header_length + 1 and cells[0].isdecimal() and cells[-1]:
        cells = cells[1:]
    channels = [_levels_in(cells[place]) for place in places if place < len(cells)]
    colour = tuple(levels[0] for levels in channels if levels and len(levels) == 1)
    return colour if len(colour) == 3 else None
