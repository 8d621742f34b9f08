"""Numbers in cells, with a decimal point or a decimal comma."""

import math
import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from my_datasets.example.columns import Storage
from my_datasets.sources.rows import Cell

WHOLE = re.compile(r"-?(0|[1-9][0-9]{0,17})")
_NO_VALUE = re.compile(r"nan|n/?a|null|none|-|#[A-Z/0]+[!?]?", re.IGNORECASE)
_LEADING_ZEROS = re.compile(r"^([-+]?)0+(?=\d)")
_MOST_FLOAT32 = 3e38


def _pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    """Matches no leading zero and at most 15 digits, so that codes such as 007 and long ids stay text."""
    whole = rf"0|[1-9][0-9]{{0,14}}|[1-9][0-9]{{0,2}}([{thousands} '’][0-9]{{3}}){{1,4}}"  # noqa: RUF001
    number = rf"(({whole})([{decimal}][0-9]+)?|[{decimal}][0-9]+)([eE][-+]?[0-9]{{1,2}})?"
    return re.compile(rf"[-+]?({number}|inf(inity)?)", re.IGNORECASE)


_PATTERNS = {".": _pattern(".", ","), ",": _pattern(",", ".")}
_TO_PYTHON = {".": str.maketrans("", "", ", '’"), ",": str.maketrans(",", ".", ". '’")}  # noqa: RUF001


class Convention(NamedTuple):
    """This is the decimal mark of a whole table."""

    mark: str = ""  # Empty where nothing shows it.
    is_shown: bool = False  # By a number that can be read in one way only, and not just by the kind of file.


def plain_text(cell: str, drops_zeros: bool = False) -> str | None:
    """Returns the number's text, or None where the cell says that there is no value."""
    if _NO_VALUE.fullmatch(cell):
        return None
    text = unicodedata.normalize("NFKC", cell).replace("\N{MINUS SIGN}", "-")
    return _LEADING_ZEROS.sub(r"\1", text) if drops_zeros else text


def marks_of(texts: Iterable[str]) -> set[str]:
    """Returns the decimal marks with which all of them are numbers."""
    marks = set(_PATTERNS)
    for text in texts:
        marks = {mark for mark in marks if _PATTERNS[mark].fullmatch(text)}
        if not marks:
            break
    return marks


def convention_of(columns: Iterable[Iterable[object]], usual_mark: str) -> Convention:
    shown = set()
    for values in columns:
        texts = (plain_text(value) for value in values if isinstance(value, Cell))
        marks = marks_of(filter(None, texts))
        if len(marks) == 1:
            shown |= marks
    if len(shown) == 1:
        return Convention(shown.pop(), is_shown=True)
    return Convention(usual_mark)


def with_two_readings(texts: Sequence[str]) -> str | None:
    """Returns the first text such as 1,234 or 1.234, where none of the others shows the decimal mark."""
    if len(marks_of(texts)) < 2:
        return None
    return next((text for text in texts if "." in text or "," in text), None)


def mark_for(texts: Sequence[str], convention: Convention) -> str | None:
    """Returns the decimal mark, or None where the texts are no numbers or can be read in two ways."""
    marks = marks_of(texts)
    if len(marks) < 2:
        return next(iter(marks), None)
    if convention.is_shown:
        return convention.mark
    if any("," in text for text in texts):
        return None
    return convention.mark or (None if with_two_readings(texts) else ".")


def as_number(text: str, mark: str) -> int | float:
    plain = text.translate(_TO_PYTHON[mark])
    return int(plain) if WHOLE.fullmatch(plain) else float(plain)


def is_out_of_range(number: float) -> bool:
    return _MOST_FLOAT32 < abs(number) < math.inf


def float_storage(numbers: Iterable[float]) -> Storage:
    """Chooses float32 if each number is exactly one, or prints the same as one, as 0.1 does."""
    for number in set(numbers):
        if is_out_of_range(number):
            return Storage.DOUBLE
        narrow = np.float32(number)
        if not math.isnan(number) and number not in (float(narrow), float(str(narrow))):
            return Storage.DOUBLE
    return Storage.FLOAT
