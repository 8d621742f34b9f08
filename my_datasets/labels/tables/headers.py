"""A table's header, if it has one, and the rows below it."""

import statistics
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from my_datasets.conventions.names import names_a_label, names_an_id
from my_datasets.errors import DataError, first_few
from my_datasets.files import MOST_NESTING, require_shallow
from my_datasets.labels.tables.cells import FILE_COLUMN, Line, NamesPhoto, column_name, from_cell
from my_datasets.photos.formats import has_photo_suffix
from my_datasets.sources.rows import Row


class TableHeader(NamedTuple):
    line: int  # The rows begin below it.
    names: list[str]  # Empty for a column with no name.
    is_written: bool = True
    notes: Sequence[str] = ()


def _unnamed(number: int) -> str:
    return f"column_{number}"


def _fullness(line: Line) -> int:
    return sum(bool(cell.strip()) for cell in line.cells)


def _first_full_line(lines: Sequence[Line]) -> Line | None:
    """A title, a count or a `sep=` line may stand above the table."""
    counts = [count for count in map(_fullness, lines) if count > 1]
    usual = statistics.median_low(counts or [2])
    for line in lines:
        is_below_an_index = len(line.cells) == usual == 2 and not line.cells[0] and bool(line.cells[1])
        if _fullness(line) >= max(usual - 1, 2) or is_below_an_index:
            return line
    return None


def _is_a_row(first: Line, below: Sequence[Line], names_photo: NamesPhoto) -> bool:
    cells = [cell.strip() for cell in first.cells]
    if any(map(has_photo_suffix, cells)):
        return True
    if any(names_an_id(cell) or names_a_label(cell) for cell in cells if cell) or not cells[0]:
        return False

    def recurs(index: int) -> bool:
        others = (line.cells for line in below if line.cells != first.cells)
        return any(other[index].strip() == cells[index] for other in others if len(other) > index)

    is_numbered_by_pandas = cells == list(map(str, range(len(cells))))
    if is_numbered_by_pandas:
        return all(line.cells[0].strip().isdigit() for line in below) and not recurs(0)
    return any(map(names_photo, cells)) or any(recurs(index) for index, cell in enumerate(cells) if cell)


def _omits_first_column(names: Sequence[str], below: Sequence[Line], may_omit_the_file: bool) -> bool:
    """R leaves out the name of its row numbers, and some lists that of the file."""
    if not below or any(len(line.cells) != len(names) + 1 or not line.cells[-1] for line in below):
        return False
    has_row_numbers = all(line.cells[0].isdigit() and has_photo_suffix(line.cells[1]) for line in below)
    counts_from_one = [line.cells[0] for line in below] == list(map(str, range(1, len(below) + 1)))
    return has_row_numbers or (may_omit_the_file and (counts_from_one or not names_an_id(names[0])))


def find(
    lines: Sequence[Line], name: str, key_column: str | None, names_photo: NamesPhoto | None, may_omit_the_file: bool
) -> TableHeader:
    """`lines` are the first of the table."""
    with_the_key = next((line for line in lines if key_column in list(map(column_name, line.cells))), None)
    first = with_the_key or _first_full_line(lines)
    if with_the_key is None and key_column == FILE_COLUMN:
        fix = "Add one with each photo's path, or rename the file to leave it out."
        raise DataError(f"{name} has no column named {FILE_COLUMN}. {fix}")
    if first is None:
        fix = "Give a table with a column of photos and one of labels."
        raise DataError(f"{name} has no header of two or more columns, and no line with a photo and a label. {fix}")

    below = [line for line in lines if line.number > first.number and _fullness(line)]
    names = list(map(column_name, first.cells))
    if with_the_key is None and names_photo and _is_a_row(first, below, names_photo):
        header = _without_names(first, lines, name)
    elif _omits_first_column(names, below, may_omit_the_file):
        header = TableHeader(first.number, ["", *names])
    else:
        header = TableHeader(first.number, names)
    _require_sound(header, name, key_column)
    return header


def _require_sound(header: TableHeader, name: str, key_column: str | None) -> None:
    known = [column or _unnamed(number) for number, column in enumerate(header.names, 1)]
    if key_column and key_column not in known:
        raise DataError(f"{name} has no column named '{key_column}'. Its columns are: {first_few(known, 12)}.")
    if repeated := [column for column in known if known.count(column) > 1]:
        raise DataError(f"{name} has two columns named '{repeated[0]}'. Rename one.")


def _without_names(first: Line, lines: Sequence[Line], name: str) -> TableHeader:
    above = [line for line in lines if line.number < first.number and _fullness(line)]
    has_count_and_name = len(above) > 1 and above[-2].cells[0].strip().isdigit() and len(first.cells) == 2
    if has_count_and_name:
        return TableHeader(above[-1].number, ["", column_name(above[-1].cells[0])])

    start = min(line.number for line in (first, *above) if line is first or any(map(has_photo_suffix, line.cells)))
    names = [_unnamed(number) for number in range(1, len(first.cells) + 1)]
    note = f"{name} has no header, so its columns are called {first_few(names)}."
    return TableHeader(start - 1, names, False, [note])


def rows_below(header: TableHeader, lines: Iterable[Line], name: str, delimiter: str) -> Iterator[Row]:
    for number, cells in lines:
        if number <= header.line or not any(cell.strip() for cell in cells):
            continue
        is_header_again = column_name(cells[0]) == header.names[0] and list(map(column_name, cells)) == header.names
        if is_header_again:
            continue
        if any(cell.strip() for cell in cells[len(header.names) :]):
            above = "the header" if header.is_written else "the first row"
            fix = f"Put quotes around text that holds '{delimiter}'." if delimiter else "Give each column a name."
            raise DataError(f"{name}, line {number}, has more cells than {above}. {fix}")

        named: dict[str, object] = {}
        for index, (column, cell) in enumerate(zip(header.names, cells, strict=False), 1):
            if len(cell) > MOST_NESTING and cell.lstrip()[:1] in "[{(":
                require_shallow(cell, f"{name}, line {number},")
            if column or cell.strip():
                named[column or _unnamed(index)] = from_cell(cell)
        yield Row(name, number, named)
