"""The values of one column, read as each type."""

import math
import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any, NamedTuple, cast

from my_datasets.errors import DataError
from my_datasets.example.columns import (
    BoxColumn,
    ClassColumn,
    Column,
    NumberColumn,
    PlainColumn,
    Storage,
    TagsColumn,
    TextColumn,
)
from my_datasets.labels.tables import numbers
from my_datasets.labels.tables.cells import as_list, as_text, parsed
from my_datasets.labels.tables.numbers import WHOLE, Convention
from my_datasets.options import type_flag
from my_datasets.sources.rows import Cell, Row

_PHONE = re.compile(r"\+[0-9 ]{7,}")
_TAG_SEPARATORS = ("\n", "|", ";", "\t", ",")  # The first that occurs counts.


class RawColumn(NamedTuple):
    """These are the cells of a column that hold anything, each with its row."""

    key: str
    values: Sequence[object]
    rows: Sequence[Row]
    convention: Convention

    def refusal(self, index: int, problem: str) -> DataError:
        return DataError(f"{self.rows[index].where}: '{self.values[index]}' in '{self.key}' {problem}")


class TypedColumn(NamedTuple):
    column: Column
    values: Sequence[object]  # One for each of the raw ones. None is a missing value.
    notes: Sequence[str] = ()


def _two_readings(text: str) -> str:
    mark = "comma" if "," in text else "point"
    return f"the {mark} in '{text}' may mark thousands or decimals"


def _convention_notes(key: str, texts: Sequence[str], mark: str, convention: Convention) -> list[str]:
    doubtful = numbers.with_two_readings(texts)
    if doubtful and convention.is_shown and (mark == "," or "," in doubtful):
        return [
            f"'{doubtful}' in column '{key}' was read as {numbers.as_number(doubtful, mark)}, by the table's others."
        ]
    if doubtful and not convention.is_shown:
        return [f"In column '{key}', {_two_readings(doubtful)}. It was read as decimals. If not, remove the points."]
    if mark == "," and any("," in text for text in texts):
        return [f"The commas in column '{key}' were read as decimal marks."]
    return []


def _missing_notes(key: str, values: Iterable[object], texts: Iterable[str | None]) -> list[str]:
    missing = [value for value, text in zip(values, texts, strict=True) if text is None]
    return [f"'{missing[0]}' in column '{key}' was read as a missing number."] if missing else []


def _numbers_if_all_are(raw: RawColumn, values: Sequence[object]) -> tuple[Sequence[object], list[str]]:
    cells = [value for value in values if isinstance(value, Cell)]
    if len(cells) < len(values) or any(map(_PHONE.fullmatch, cells)):
        return values, []
    if all(map(WHOLE.fullmatch, cells)):
        return list(map(int, cells)), []

    texts = list(map(numbers.plain_text, cells))
    known = list(filter(None, texts))
    mark = numbers.mark_for(known, raw.convention) if known else None
    if mark is None:
        if doubtful := numbers.with_two_readings(known):
            return values, [f"Column '{raw.key}' is stored as text: {_two_readings(doubtful)}."]
        odd = [text for text in known if "." not in numbers.marks_of([text])]
        if 0 < len(odd) < len(known):
            return values, [f"Column '{raw.key}' is stored as text, since '{odd[0]}' is not a plain number."]
        return values, []
    notes = [*_convention_notes(raw.key, known, mark, raw.convention), *_missing_notes(raw.key, cells, texts)]
    return [numbers.as_number(text, mark) if text else None for text in texts], notes


def _structures_if_all_are(values: Sequence[object]) -> Sequence[object]:
    found = list(map(parsed, values))
    items_are_text = {isinstance(item, str) for value in found if isinstance(value, list) for item in value}
    are_alike = set(map(type, found)) in ({list}, {bytes}) and len(items_are_text) < 2
    return found if are_alike else values


def _storage_of(values: Sequence[object]) -> Storage:
    if not values:
        return Storage.TEXT
    if all(isinstance(value, int) for value in values):
        return Storage.INT if all(abs(cast(int, value)) < 1 << 63 for value in values) else Storage.TEXT
    if all(isinstance(value, int | float) and not numbers.is_out_of_range(value) for value in values):
        return numbers.float_storage(cast(Sequence[float], values))
    return Storage.BYTES if all(isinstance(value, bytes) for value in values) else Storage.TEXT


_CONVERTERS: dict[Storage, Callable[[Any], object]] = {
    Storage.INT: int,
    Storage.FLOAT: float,
    Storage.DOUBLE: float,
    Storage.BYTES: bytes,
    Storage.TEXT: as_text,
}


def as_plain(raw: RawColumn) -> TypedColumn:
    """Returns the narrowest storage that holds every value as it was written."""
    values, notes = _numbers_if_all_are(raw, _structures_if_all_are(raw.values))
    known = [value for value in values if value is not None]
    lists = [value for value in known if isinstance(value, list)]
    is_list = bool(known) and len(lists) == len(known)
    storage = _storage_of([item for value in lists for item in value] if is_list else known)

    convert = _CONVERTERS[storage]
    converted: list[object] = []
    for value in values:
        if is_list and isinstance(value, list):
            converted.append(list(map(convert, value)))
        else:
            converted.append(None if value is None else convert(value))
    return TypedColumn(PlainColumn(storage=storage, depth=int(is_list)), converted, notes)


def _as_class_values(values: Sequence[object]) -> list[object]:
    """Returns whole numbers if all are, and otherwise names."""
    # pandas writes whole numbers as 1.0 once a column has a gap.
    texts = [str(value).removesuffix(".0") for value in values if isinstance(value, Cell | int | float)]
    if len(texts) == len(values) and all(map(WHOLE.fullmatch, texts)):
        return list(map(int, texts))
    if all(isinstance(value, int) for value in values):  # JSON's true and false.
        return [int(cast(int, value)) for value in values]
    return [unicodedata.normalize("NFC", as_text(value).strip()) for value in values]


def as_classes(raw: RawColumn) -> TypedColumn:
    values = []
    for index, value in enumerate(raw.values):
        listed = parsed(value)
        if isinstance(listed, list) and len(listed) > 1:
            raise raw.refusal(index, f"is a list, and a class is one value. Give {type_flag(raw.key, 'tags')}.")
        values.append(listed[0] if isinstance(listed, list) and listed else value)
    return TypedColumn(ClassColumn(), _as_class_values(values))


def _separator(cells: Sequence[str], whole_tags: Collection[str], has_row_for_each: bool) -> str | None:
    """Spaces separate tags only where nothing else does."""
    if all(cell in whole_tags for cell in cells):
        return None
    for separator in _TAG_SEPARATORS:
        if any(separator in cell for cell in cells):
            return separator
    return " " if not has_row_for_each and any(" " in cell for cell in cells) else None


def as_tags(raw: RawColumn, whole_tags: Collection[str], has_row_for_each: bool) -> TypedColumn:
    """`whole_tags` are known to be one tag each."""
    lists = list(map(as_list, raw.values))
    texts = [as_text(value) for value, listed in zip(raw.values, lists, strict=True) if listed is None]
    separator = _separator(texts, whole_tags, has_row_for_each)

    tags_of_cells: list[Sequence[object]] = []
    for value, listed in zip(raw.values, lists, strict=True):
        if listed is None:
            parts = as_text(value).split(separator) if separator else [as_text(value)]
            listed = [Cell(part.strip()) for part in parts]
        tags_of_cells.append([tag for tag in listed if tag not in (None, "")])

    flat = _as_class_values([tag for tags in tags_of_cells for tag in tags])
    notes = []
    if separator:
        hint = " If a tag may hold a space, put | between the tags." if separator == " " else ""
        notes.append(f"The tags in '{raw.key}' are separated by {separator!r}.{hint}")
    rest = iter(flat)
    values = [[next(rest) for _ in tags] for tags in tags_of_cells]
    return TypedColumn(TagsColumn(), values, notes)


def _as_vectors(raw: RawColumn, lists: Sequence[list[object] | None]) -> TypedColumn:
    length = len(next(filter(None, lists)))
    vectors: list[list[float] | None] = []
    for index, listed in enumerate(lists):
        if (
            listed is None
            or len(listed) not in (0, length)
            or not all(isinstance(one, int | float | None) for one in listed)
        ):
            raise raw.refusal(
                index,
                f"is no list of {length} numbers, as the first is. Mend it, or give {type_flag(raw.key, 'plain')}.",
            )
        vectors.append([math.nan if one is None else float(cast(float, one)) for one in listed] or None)
    storage = numbers.float_storage(number for vector in vectors for number in vector or ())
    return TypedColumn(NumberColumn(storage=storage, shape=(length,)), vectors)


def as_numbers(raw: RawColumn) -> TypedColumn:
    lists = list(map(as_list, raw.values))
    if any(lists):
        return _as_vectors(raw, lists)

    written = {index: as_text(value) for index, value in enumerate(raw.values) if not isinstance(value, int | float)}
    words = {"true": "1", "false": "0"}
    texts = {index: numbers.plain_text(words.get(cell.lower(), cell.strip()), True) for index, cell in written.items()}
    known = {index: text for index, text in texts.items() if text}
    mark = numbers.mark_for(list(known.values()), raw.convention)
    if mark is None:
        raise _number_refusal(raw, known)

    found: list[float | None] = []
    for index, value in enumerate(raw.values):
        if index in known:
            value = numbers.as_number(known[index], mark)
        found.append(float(value) if isinstance(value, int | float) else None)
    notes = _convention_notes(raw.key, list(known.values()), mark, raw.convention)
    notes += _missing_notes(raw.key, written.values(), texts.values())
    storage = numbers.float_storage(number for number in found if number is not None)
    return TypedColumn(NumberColumn(storage=storage), found, notes)


def _number_refusal(raw: RawColumn, texts: dict[int, str]) -> DataError:
    if doubtful := numbers.with_two_readings(list(texts.values())):
        index = next(index for index, text in texts.items() if text == doubtful)
        fix = "Save the table without thousands separators, or with more or fewer than three decimals."
        return raw.refusal(index, f"can be read in two ways: {_two_readings(doubtful)}. {fix}")
    marks = {".", ","}
    for index, text in texts.items():
        own = numbers.marks_of([text])
        if not own:
            return raw.refusal(index, "is not a number. Write it with no unit or sign of currency, or leave it empty.")
        marks &= own
        if not marks:
            break
    return raw.refusal(index, "has another decimal mark than the rows above it. Write them all alike.")


def as_texts(raw: RawColumn) -> TypedColumn:
    """Each value becomes a list, since a photo may have several."""
    lists = list(map(as_list, raw.values))
    are_lists = all(listed is not None and all(isinstance(one, str) for one in listed) for listed in lists)
    if lists and are_lists:
        values = [list(map(as_text, listed or ())) for listed in lists]
        return TypedColumn(TextColumn(depth=1), values)
    values = [list(map(as_text, value)) if isinstance(value, list) else [as_text(value)] for value in raw.values]
    return TypedColumn(TextColumn(), values)


def as_boxes(raw: RawColumn) -> TypedColumn:
    """Each value becomes a list of boxes. The format is of no concern here."""
    values = []
    is_list = False
    for index, value in enumerate(raw.values):
        listed = as_list(value)
        if listed is None:
            listed = list(re.split(r"[\s,;]+", str(value)))
        is_nested = all(isinstance(one, list | tuple) for one in listed)
        boxes = cast(list[list[Any]], listed if is_nested else [listed[at : at + 4] for at in range(0, len(listed), 4)])
        try:
            values.append([[math.nan if number is None else float(number) for number in box] for box in boxes])
        except (TypeError, ValueError) as error:
            raise raw.refusal(index, "is no box of four numbers, and no list of such boxes. Mend it.") from error
        is_list |= is_nested or len(boxes) != 1
    return TypedColumn(BoxColumn(depth=int(is_list)), values)
