"""The option `rename`, and the classes that an exclude list gives to single photos."""

import dataclasses
import difflib
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple, cast

from my_datasets.errors import DataError, Undecided, UsageError, Way, suggest
from my_datasets.example.columns import OBJECT_BOX, ClassColumn, Column, Columns, FieldType
from my_datasets.example.conditions import parse_condition
from my_datasets.example.raw_objects import RawObjects
from my_datasets.options import Options
from my_datasets.planning.classes import SIDES, change_labels, labels_in, names_of_classes, with_names_as_labels
from my_datasets.planning.sample import Sample
from my_datasets.sources.listing import Log
from my_datasets.spec import Kind

_LEAST_LIKENESS_OF_A_SLIP = 0.65


class Correction(NamedTuple):
    label: str
    where: str  # The list and its line.
    is_meant: bool  # It is no slip, even if it is like another class.


def classes_by_key(samples: Sequence[Sample], columns: Columns) -> dict[str, Sequence[str]]:
    """Class folders may choose the sides of a dataset that has no column for them."""
    with_folders = {"label": ClassColumn(), **columns}
    return {
        key: names_of_classes(samples, key, one) for key, one in with_folders.items() if isinstance(one, ClassColumn)
    }


def require_known(options: Options, known: Collection[str]) -> None:
    after = renamed(known, options.new_names)
    for option, stated, allowed in (("rename", options.new_names, known), ("only", options.only, after)):
        for name in stated:
            if name not in allowed:
                advice = suggest(name, allowed) if allowed else "This dataset has none."
                raise UsageError(f"{option} names '{name}', which is no class. {advice}")


def with_only(options: Options, classes: Mapping[str, Sequence[str]]) -> Options:
    """Returns options in which `rename` drops the classes that `only` leaves out."""
    dropped = {old: new for names in classes.values() for old, new in options.dropped_by_only(names).items()}
    return options.updated({"rename": {**options.new_names, **dropped}}) if dropped else options


def renamed(names: Iterable[str], new_names: Mapping[str, str]) -> list[str]:
    return list(dict.fromkeys(filter(None, (new_names.get(name, name) for name in names))))


def _dropper(options: Options) -> str:
    return "only" if options.only else "rename"


def rename_classes(samples: Sequence[Sample], columns: dict[str, Column], options: Options, log: Log) -> None:
    """Changes the samples and the columns. A photo whose class is dropped has the label "" until `correct` has run."""
    new_names = dict(options.new_names)

    def new_name(label: str) -> str:
        return new_names.get(label, label)

    for key, names in classes_by_key(samples, columns).items():
        # A folder's name may end in a space, which cannot be typed.
        padded = {label for label in labels_in(samples, key) if isinstance(label, str) and label != label.strip()}
        new_names |= {label: new_names[label.strip()] for label in padded if label.strip() in new_names}
        column = columns.get(key, ClassColumn())
        if not (isinstance(column, ClassColumn) and new_names.keys() & set(names)):
            continue
        is_ordered = with_names_as_labels(samples, key, column) or column.names
        change_labels(samples, key, new_name)
        if key in columns and is_ordered:
            columns[key] = _with_new_names(column, names, new_names)
        if column.is_list and (count := sum(_drop_unnamed(sample, key, columns) for sample in samples)):
            log.note(
                f"{_dropper(options)} dropped {count:,} {'object' if column.object_box else 'tag'}{'s' * (count > 1)}."
            )


def _with_new_names(column: ClassColumn, names: Sequence[str], new_names: Mapping[str, str]) -> ClassColumn:
    """A class that others are merged into keeps its own category."""
    kept = [one for one in column.categories if one.name not in new_names]
    moved = [one.called(new_names[one.name]) for one in column.categories if new_names.get(one.name)]
    return dataclasses.replace(column, names=tuple(renamed(names, new_names)), categories=(*kept, *moved))


def _drop_unnamed(sample: Sample, key: str, columns: Columns) -> int:
    """Drops the tags, or the whole objects, whose class is "". Returns how many they were."""
    labels = sample.value(key)
    if not isinstance(labels, list) or "" not in labels:
        return 0
    rows = [row for row, label in enumerate(labels) if label != ""]
    boxes = columns[key].object_box
    values = dict(sample.values)
    for other, value in sample.values.items():
        if isinstance(value, RawObjects) and other == (boxes or OBJECT_BOX):
            values[other] = dataclasses.replace(value, objects=[value.objects[row] for row in rows])
        elif isinstance(value, list) and (other == key or (boxes and columns[other].object_box == boxes)):
            values[other] = [value[row] for row in rows]
    sample.values = values
    return len(labels) - len(rows)


def _relabel(
    samples: Sequence[Sample],
    corrections: Mapping[Sample, Correction],
    known: Sequence[str],
    columns: dict[str, Column],
    options: Options,
    log: Log,
) -> None:
    label = columns.get("label")
    if label is None or label.type is not FieldType.CLASS:
        where = next(iter(corrections.values())).where
        raise DataError(f"{where} gives a photo a class, and these photos have no single class. Remove that line.")
    classes = {one.label: _class_meant(one, known, options) for one in dict.fromkeys(corrections.values())}
    if with_names_as_labels(samples, "label", label) or label.names:
        columns["label"] = dataclasses.replace(cast(ClassColumn, label), names=tuple(known))
    for sample, correction in corrections.items():
        sample.values = {**sample.values, "label": classes[correction.label]}
    new = sorted(set(classes.values()) - {*known, ""})
    log.count("New classes, from the list", new)
    if new and not columns["label"].names:  # They come last, so that the others keep their numbers.
        used = {sample.values.get("label") for sample in samples}
        kept = tuple(name for name in known if name in used)
        columns["label"] = dataclasses.replace(cast(ClassColumn, label), names=kept)


def correct(
    samples: Sequence[Sample],
    corrections: Mapping[Sample, Correction],
    known: Sequence[str],
    columns: dict[str, Column],
    kind: Kind,
    options: Options,
    log: Log,
) -> list[Sample]:
    """Gives photos the classes of the list, and returns those that have not lost theirs to `rename`."""
    if corrections and kind is Kind.UNPAIRED:
        _move_to_sides(samples, _other_than_chosen_classes(corrections, options))
    elif corrections:
        _relabel(samples, corrections, known, columns, options, log)
    log.count("Photos that the list gave another class", [sample.name for sample in corrections])
    dropped = [sample for sample in samples if sample.values.get("label") == ""] if options.rename else []
    for sample in dropped:
        log.verdicts += sample.left_out(f"its class was dropped by {_dropper(options)}")
    log.count(f"Photos whose class was dropped by {_dropper(options)}", [sample.name for sample in dropped])
    return [sample for sample in samples if sample.values.get("label") != ""] if dropped else list(samples)


def class_like(name: str, known: Iterable[str]) -> str:
    """Returns the class for which a name may be a slip, if any."""
    by_spelling = {one.casefold(): one for one in known}
    close = difflib.get_close_matches(name.casefold(), by_spelling, 1, _LEAST_LIKENESS_OF_A_SLIP)
    return by_spelling[close[0]] if close and not name.isdecimal() else ""


def _class_meant(correction: Correction, known: Sequence[str], options: Options) -> str:
    """A name is a class as the dataset will have it, or else as the source has it, or else a new one."""
    name = correction.label
    if name in known:
        return name
    if name in options.new_names:
        return options.new_names[name]
    close = class_like(name, known)
    if close.casefold() == name.casefold():
        return close
    if close and not correction.is_meant:
        problem = f"{correction.where}: '{name}' is no class. If you meant '{close}', mend that line."
        raise Undecided(problem, Way("For a new class", {"classes": [*known, name]}))
    return name


def _other_than_chosen_classes(corrections: Mapping[Sample, Correction], options: Options) -> dict[Sample, Correction]:
    """Where classes choose the sides, a line may give a photo its class. Returns the lines that name a side."""
    conditions = [parse_condition(one) for one in (*options.a_where, *options.b_where)]
    chosen = {one.value for one in conditions if one.column.casefold() == "label"}
    of_sides = {}
    for sample, correction in corrections.items():
        if chosen and (correction.label in chosen or correction.label.upper() not in SIDES):
            sample.values = {**sample.values, "label": correction.label}
        else:
            of_sides[sample] = correction
    return of_sides


def _move_to_sides(samples: Sequence[Sample], corrections: Mapping[Sample, Correction]) -> None:
    for sample, correction in corrections.items():
        if correction.label.upper() not in SIDES:
            raise DataError(f"{correction.where}: '{correction.label}' is no side of this dataset. Write A or B.")
        sample.side = correction.label.upper()
    counts = Counter((sample.side, sample.key) for sample in samples)
    for sample in corrections:
        if counts[sample.side, sample.key] > 1:  # The other side has a photo of this name.
            sample.number += 1
