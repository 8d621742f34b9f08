"""Classes get their numbers once it is known which photos stay."""

import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, cast

from my_datasets.conventions.labels import doubt_about
from my_datasets.conventions.names import distinct_names
from my_datasets.errors import DataError, UsageError, first_few
from my_datasets.example.columns import (
    OBJECT_BOX,
    OBJECT_LABEL,
    OBJECTS,
    ClassColumn,
    Column,
    Columns,
    FieldType,
    PlainColumn,
    Storage,
    target_key,
)
from my_datasets.example.raw_objects import RawObjects
from my_datasets.history.last import History
from my_datasets.options import Options
from my_datasets.planning.sample import Sample, source_key, source_key_note
from my_datasets.sources.listing import Log
from my_datasets.sources.rows import by_name
from my_datasets.spec import Kind

SIDES = ("A", "B")

_MOST_UNUSED_NUMBERS = 100_000  # Past it, numbers are the names of classes, and not their places.

ClassNumbers = Mapping[object, int | str]  # By label. A class that a builder does not declare goes on by its name.


class Classes(NamedTuple):
    names: tuple[str, ...]
    numbers: ClassNumbers

    def in_order(self, names: tuple[str, ...]) -> "Classes":
        number_of = {name: number for number, name in enumerate(names)}
        return Classes(names, {label: number_of[self.names[int(own)]] for label, own in self.numbers.items()})


def labels_in(samples: Iterable[Sample], key: str) -> Iterator[object]:
    for sample in samples:
        value = sample.value(key)
        if isinstance(value, list):
            yield from value
        else:
            yield value


def change_labels(samples: Iterable[Sample], key: str, changed: Callable[[Any], object]) -> None:
    """Tags that become one are listed once."""
    for sample in samples:
        value = sample.values.get(key)
        raw = sample.values.get(OBJECT_BOX)
        if isinstance(value, list):
            labels = list(map(changed, value))
            is_of_objects = key.startswith(f"{OBJECTS}/") or OBJECT_BOX in sample.values
            sample.values = {**sample.values, key: labels if is_of_objects else list(dict.fromkeys(labels))}
        elif key == OBJECT_LABEL and isinstance(raw, RawObjects):
            for one in raw.objects:
                one.label = cast(str, changed(one.label))
        elif value is not None and changed(value) != value:
            sample.values = {**sample.values, key: changed(value)}


def names_of_classes(samples: Iterable[Sample], key: str, column: Column) -> tuple[str, ...]:
    return classes_of(labels_in(samples, key), column.names, ()).names


def with_names_as_labels(samples: Sequence[Sample], key: str, column: Column) -> bool:
    """Puts names in place of numbers, and says whether there were any."""
    if not any(isinstance(label, int) for label in labels_in(samples, key)):
        return False

    def name_of(label: object) -> object:
        name = by_name(label, column.names)
        return None if name in (None, -1) else str(name)

    change_labels(samples, key, name_of)
    return True


def _in_order(names: Iterable[str], by_value: bool) -> list[str]:
    ordered = sorted(names)
    are_whole = all(re.fullmatch(r"-?\d{1,18}", name) for name in ordered)
    return sorted(ordered, key=int) if by_value and are_whole else ordered


def classes_of(
    labels: Iterable[object], own_names: Sequence[str], stated: Sequence[str], by_value: bool = True
) -> Classes:
    """Labels that are numbers already stay as they are. `stated` fixes the order, or names those numbers."""
    found: set[Any] = set(labels) - {None, ""}
    limit = len(found) + len(own_names) + _MOST_UNUSED_NUMBERS
    is_numbered = all(isinstance(label, int) and -1 <= label < limit for label in found)
    if is_numbered and "-1" not in stated:
        found.discard(-1)

    def name_of(label: Any) -> str:
        return own_names[label] if is_numbered and 0 <= label < len(own_names) else str(label)

    if not stated and is_numbered:
        names = [*own_names, *map(str, range(len(own_names), max(found, default=-1) + 1))]
        return Classes(distinct_names(names), {label: label for label in found})
    names = list(stated or dict.fromkeys([*own_names, *_in_order(map(str, found), by_value)]))
    number_of = {name: number for number, name in enumerate(names)}
    unknown = sorted(name for name in map(name_of, found) if name not in number_of)
    if not unknown:
        return Classes(distinct_names(names), {label: number_of[name_of(label)] for label in found})
    if is_numbered and not own_names and max(found) < len(stated) and not all(map(str.isdigit, stated)):
        return Classes(distinct_names(stated), {label: label for label in found})
    raise DataError(
        f"The photos have labels that are not among the classes {first_few(stated, 10)}: {first_few(unknown)}. "
        "Add them to classes, or leave those photos out with where or exclude."
    )


def _with_sides_as_labels(samples: Sequence[Sample], columns: Columns, log: Log) -> dict[str, Column]:
    """The label of an unpaired dataset is the side, so the source's own is kept under another name."""
    own = columns.get("label")
    changed = {**columns, "label": ClassColumn(names=SIDES)}
    stored_as = source_key("label", columns)
    if own and own.names != SIDES:
        log.note(source_key_note("label", stored_as))
        is_text = any(isinstance(sample.values.get("label"), str) for sample in samples)
        plain = PlainColumn(storage=Storage.TEXT if is_text else Storage.INT)
        changed[stored_as] = plain if own.type is FieldType.CLASS else own
        if is_text and own.type is FieldType.CLASS:  # The other side may number its classes.
            change_labels(samples, "label", str)
    shared = {side: {"label": side} for side in SIDES}
    for sample in samples:
        sample.rename("label", stored_as)
        sample.values = {**sample.values, **shared[sample.side]} if sample.values else shared[sample.side]
    return changed


def ordered_key(samples: Sequence[Sample], columns: Columns, kind: Kind) -> str | None:
    """Returns the column that the option `classes` is about."""
    keys = [key for key, column in columns.items() if column.storage is Storage.LABEL and kind is not Kind.UNPAIRED]
    others = [key for key in keys if key != "label"]
    if "label" in keys and (len(others) != 1 or any("label" in sample.values for sample in samples)):
        return "label"
    return others[0] if len(others) == 1 else None


def number_classes(
    samples: Sequence[Sample], columns: Columns, kind: Kind, options: Options, history: History | None, log: Log
) -> tuple[dict[str, Column], dict[str, ClassNumbers]]:
    """Returns the columns with the names of their classes, and for each such column the number of each label."""
    changed = _with_sides_as_labels(samples, columns, log) if kind is Kind.UNPAIRED else dict(columns)
    ordered = ordered_key(samples, changed, kind)
    if options.classes and not ordered:
        raise UsageError(f"classes orders the labels, and this {kind} dataset has no classes of its own. Leave it out.")
    numbers = {}
    for key, column in changed.items():
        if isinstance(column, ClassColumn):
            stated = options.classes if key == ordered else ()
            is_guessed = key == "label" and column.type is FieldType.CLASS and not (column.names or stated)
            is_guessed &= "label" not in options.declared
            found = classes_of(labels_in(samples, key), column.names, stated, by_value=False)
            if history:
                found = found.in_order(history.order_of(key, found.names, options))
            changed[key] = replace(column, names=found.names)
            numbers[key] = found.numbers
            if is_guessed and not all(f"{sample.values.get(key)}/" in sample.name for sample in samples[:9]):
                log.note(*filter(None, [doubt_about(found.numbers, len(found.names), len(samples))]))
    _note_gaps(samples, changed, log)
    _note_target(samples, changed, log)
    return changed, numbers


def _note_gaps(samples: Sequence[Sample], columns: Columns, log: Log) -> None:
    for key, column in columns.items():
        is_whole = column.storage is Storage.INT or (column.storage is Storage.LABEL and key != "label")
        marker = "NaN" if column.type is FieldType.NUMBER else "-1"
        if (is_whole or column.type is FieldType.NUMBER) and not column.is_list:
            gaps = sum(sample.values.get(key) is None for sample in samples)
            if gaps:
                log.note(f"'{key}' is {marker} where it is missing ({gaps:,} of {len(samples):,} examples).")


def _note_target(samples: Sequence[Sample], columns: Columns, log: Log) -> None:
    """Describes a target that is text or numbers. Classes and tags are counted as they are written."""
    key = target_key(columns)
    if key is None or columns[key].type not in (FieldType.TEXT, FieldType.NUMBER):
        return
    column = columns[key]
    values = [value for value in labels_in(samples, key) if value is not None]
    if column.type is FieldType.TEXT:
        log.note(f"The target '{key}' is text: {len(values):,} texts for {len(samples):,} examples.")
        return
    known = [value for value in values if isinstance(value, int | float) and not math.isnan(value)]
    what = f"a vector of {column.shape[0]} numbers" if column.shape else "a number"
    if column.names:
        what += f" ({first_few(column.names, 8)})"
    extent = f"from {min(known):g} to {max(known):g}" if known else "always missing"
    log.note(f"The target '{key}' is {what}, {extent}.")
