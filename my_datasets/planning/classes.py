"""Labels and their numbers."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from my_datasets.errors import DataError, first_few
from my_datasets.example.columns import Column, FieldType, Storage
from my_datasets.planning.items import Item

_MOST_NUMBERED = 1_000_000


class Classes(NamedTuple):
    names: tuple[str, ...]
    numbers: Mapping[object, int]  # By label.


SIDES = Classes(("A", "B"), {"A": 0, "B": 1})


def is_other_target(label: Column) -> bool:
    """Whether the label is something else than one class."""
    return label.is_picture or label.type in (FieldType.TAGS, FieldType.NUMBER, FieldType.TEXT)


def label_column(columns: Mapping[str, Column], items: Sequence[Item]) -> Column | None:
    """The source's own labels, if it has any and each is one class."""
    column = columns.get("label")
    if column is None or column.is_list or is_other_target(column):
        return None
    is_usable = column.storage in (Storage.INT, Storage.TEXT)
    return column if is_usable and any(item.fields.get("label") not in (None, "") for item in items) else None


def needs_numbers(column: Column) -> bool:
    return column.type in (FieldType.CLASS, FieldType.TAGS) and column.storage is not Storage.LABEL


def labels_in(items: Sequence[Item], field: str) -> Iterator[object]:
    for item in items:
        value = item.fields.get(field)
        yield from value if isinstance(value, list) else [value]


def classes_of(labels: Iterable[object], column: Column | None, stated: tuple[str, ...]) -> Classes:
    """Labels that are numbers already stay as they are. `stated` fixes the order, or names those numbers."""
    found: set[Any] = set(labels) - {None, ""}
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


def numbered_folders_note(names: Sequence[str]) -> str | None:
    """Folders are sorted as text, so that 10 comes before 2."""
    if len(names) < 2 or not all(name.isascii() and name.isdigit() for name in names):
        return None
    by_number = {int(name): name for name in names}
    moved = [name for number, name in enumerate(names) if int(name) != number]
    if not moved or len(by_number) < len(names) or max(by_number) > 10 * len(names):
        return None
    in_order = ",".join(by_number.get(number, str(number)) for number in range(max(by_number) + 1))
    return (
        f"Classes are numbered in the order of their names as text, so the folder {moved[0]} is class "
        f"{names.index(moved[0])}. To give each its own number, add --classes {in_order}"
    )
