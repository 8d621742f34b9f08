"""Labels and their numbers."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from my_datasets.errors import DataError, first_few
from my_datasets.example.columns import Column, Storage
from my_datasets.planning.items import Item

_MOST_NUMBERED = 1_000_000


class Classes(NamedTuple):
    names: tuple[str, ...]
    numbers: Mapping[object, int]  # By label.


SIDES = Classes(("A", "B"), {"A": 0, "B": 1})


def label_column(columns: Mapping[str, Column], items: Sequence[Item]) -> Column | None:
    """The source's own labels, if it has any. A list or a score is no class, and is kept as an extra column."""
    column = columns.get("label")
    is_usable = column and not column.is_list and column.storage in (Storage.INT, Storage.TEXT)
    return column if is_usable and any(item.fields.get("label") not in (None, "") for item in items) else None


def classes_of(items: Sequence[Item], column: Column | None, stated: tuple[str, ...]) -> Classes:
    """Labels that are numbers already stay as they are. `stated` fixes the order, or names those numbers."""
    found: set[Any] = {item.label for item in items} - {None, ""}
    is_numbered = bool(column and column.storage is Storage.INT) and all(
        -1 <= label < _MOST_NUMBERED for label in found
    )
    own_names = column.names if column and is_numbered else ()

    def name_of(label: Any) -> str:
        return own_names[label] if own_names and 0 <= label < len(own_names) else str(label)

    if stated:
        found -= {-1} if is_numbered and "-1" not in stated else set()
        unknown = sorted(name for name in map(name_of, found) if name not in stated)
        if not unknown:
            return Classes(_distinct(stated), {label: stated.index(name_of(label)) for label in found})
        if is_numbered and not own_names and max(found) < len(stated) and not all(map(str.isdigit, stated)):
            return Classes(_distinct(stated), {label: label for label in found})
        raise DataError(
            f"The photos have labels that are not among the classes {first_few(stated, 10)}: {first_few(unknown)}. "
            "Add them to classes, or leave those photos out with where or exclude."
        )
    if is_numbered:
        names = [*own_names, *map(str, range(len(own_names), max(found, default=-1) + 1))]
        return Classes(_distinct(names), {label: label for label in found})
    ordered = sorted(found, key=str)
    return Classes(_distinct(list(map(str, ordered))), {label: number for number, label in enumerate(ordered)})


def _distinct(names: Sequence[str]) -> tuple[str, ...]:
    """TFDS keeps class names one to a line and strips them, so white space at the ends is written as %XX."""
    seen: dict[str, None] = {}
    for number, name in enumerate(names):
        name = re.sub(r"^\s|\s$|[\r\n]", lambda match: f"%{ord(match[0]):02X}", name)
        seen[f"{name} ({number})" if name in seen else name] = None
    return tuple(seen)
