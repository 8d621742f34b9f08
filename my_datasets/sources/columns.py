"""One type for each column of loose values."""

import json
import math
import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from my_datasets.example.columns import Column, Storage
from my_datasets.files import Json
from my_datasets.sources.tables import Cell, parsed, to_cell

_WHOLE = re.compile(r"-?(0|[1-9][0-9]{0,17})")
_PHONE = re.compile(r"\+[0-9 ]{7,}")
_NO_VALUE = re.compile(r"nan|n/?a|null|none|-|#[A-Z/0]+[!?]?", re.IGNORECASE)


def _number_pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    """With no leading zero and at most 15 digits, so that codes such as 007 and long ids stay text."""
    whole = rf"0|[1-9][0-9]{{0,14}}|[1-9][0-9]{{0,2}}([{thousands} '][0-9]{{3}}){{1,4}}"
    return re.compile(
        rf"[-+]?((({whole})([{decimal}][0-9]+)?|[{decimal}][0-9]+)([eE][-+]?[0-9]{{1,2}})?|inf(inity)?)", re.IGNORECASE
    )


_WITH_POINT = _number_pattern(".", ",")
_WITH_COMMA = _number_pattern(",", ".")


class Typed(NamedTuple):
    columns: dict[str, Column]
    rows: list[Json]
    notes: list[str]


def typed(rows: Sequence[Mapping[str, object]]) -> Typed:
    """Gives each column one type, and the rows with their values converted to it."""
    converters: dict[str, Callable[[Any], Any]] = {"int": int, "float": float, "double": float, "bytes": bytes}
    result = Typed({}, [{} for _ in rows], [])
    for key in dict.fromkeys(key for row in rows for key in row):
        filled = [index for index, row in enumerate(rows) if row.get(key) is not None]
        values = _as_structures([rows[index][key] for index in filled])
        values = _as_labels(values, result.notes) if key == "label" else _as_numbers(key, values, result.notes)
        known = [value for value in values if value is not None]
        is_list = bool(known) and all(isinstance(value, list) for value in known)
        kind = _type_of([item for value in known for item in value] if is_list else known)
        convert = converters.get(kind, _as_text)
        for index, value in zip(filled, values, strict=True):
            if value is not None:
                result.rows[index][key] = list(map(convert, value)) if is_list else convert(value)
        result.columns[key] = Column(Storage(kind), depth=int(is_list))
    return result


def _as_structures(values: list[Any]) -> list[Any]:
    """Cells are lists or bytes only if all of them are, and alike. Otherwise they stay as they were typed."""
    found = list(map(parsed, values))
    items = {isinstance(item, str) for value in found if isinstance(value, list) for item in value}
    return found if {type(value) for value in found} in ({list}, {bytes}) and len(items) < 2 else values


def _as_labels(values: list[Any], notes: list[str]) -> list[Any]:
    # pandas writes whole numbers as 1.0 once a column has a gap.
    texts = [str(value).removesuffix(".0") for value in values if isinstance(value, Cell | int | float)]
    if len(texts) == len(values) and all(map(_WHOLE.fullmatch, texts)):
        return list(map(int, texts))
    values = [unicodedata.normalize("NFC", one.strip()) if isinstance(one, str) else one for one in values]
    spellings: dict[str, str] = {}
    for label in sorted({value for value in values if isinstance(value, str)}):
        if (first := spellings.setdefault(unicodedata.normalize("NFKC", label).casefold().rstrip("."), label)) != label:
            notes.append(f"The labels '{first}' and '{label}' are two classes. If they are one, spell them alike.")
    return values


def _as_numbers(key: str, values: list[Any], notes: list[str]) -> list[Any]:
    """CSV cells become numbers only if all of them are, under one convention for the decimal mark."""
    if not all(isinstance(value, Cell) for value in values):
        return values
    if all(map(_WHOLE.fullmatch, values)):
        return list(map(int, values))
    if any(map(_PHONE.fullmatch, values)):
        return values
    texts = [None if _NO_VALUE.fullmatch(value) else unicodedata.normalize("NFKC", value) for value in values]
    known = [text for text in texts if text]
    point, comma = (all(map(pattern.fullmatch, known)) for pattern in (_WITH_POINT, _WITH_COMMA))
    if point and comma and (doubtful := [text for text in known if "," in text]):
        notes.append(f"Column '{key}' is stored as text: the comma in '{doubtful[0]}' may mark thousands or decimals.")
        return values
    if not known or not (point or comma):
        odd = [text for text in known if not _WITH_POINT.fullmatch(text)]
        if len(odd) < len(known):
            notes.append(f"Column '{key}' is stored as text, since '{odd[0]}' is not a plain number.")
        return values
    if not point:
        notes.append(f"The commas in column '{key}' were read as decimal marks.")
    if len(known) < len(values):
        notes.append(f"'{values[texts.index(None)]}' in column '{key}' was read as a missing number.")
    marks = str.maketrans("", "", ", '") if point else str.maketrans(",", ".", ". '")
    plain = [text and text.translate(marks) for text in texts]
    convert = int if all(_WHOLE.fullmatch(text) for text in plain if text) else float
    return [convert(text) if text else None for text in plain]


def survive_float32(numbers: Iterable[float]) -> bool:
    """Whether each is exactly a float32, or prints the same as one, as 0.1 does."""
    narrowed = ((number, np.float32(number)) for number in set(numbers) if number == number)
    return all(number in (float(narrow), float(str(narrow))) for number, narrow in narrowed)


def _type_of(values: list[Any]) -> str:
    if values and all(isinstance(value, int) and abs(value) < 1 << 63 for value in values):
        return "int"
    if values and all(isinstance(value, int | float) and not 3e38 < abs(value) < math.inf for value in values):
        if not any(isinstance(value, float) for value in values):
            return "text"
        return "float" if survive_float32(values) else "double"
    return "bytes" if values and all(isinstance(value, bytes) for value in values) else "text"


def _as_text(value: Any) -> str:
    text = str(value) if isinstance(value, str) else to_cell(value) if isinstance(value, bytes) else json.dumps(value)
    return text.encode(errors="backslashreplace").decode()
