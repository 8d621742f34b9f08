"""The examples of a container as a listing."""

import dataclasses
import itertools
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from my_datasets.conventions.evidence import Evidence
from my_datasets.conventions.guesses import unlikeness_to_a_photo
from my_datasets.errors import DataError
from my_datasets.example.columns import Column, Columns, FieldType, Role, Storage
from my_datasets.example.verdicts import SKIPPED
from my_datasets.options import Options
from my_datasets.photos.samples import bytes_column, evidence_of
from my_datasets.sources.entry import MAIN_PICTURE, Context, Details, Entry, Listing, unique_name
from my_datasets.sources.tables import joining
from my_datasets.sources.tables.cells import TableRow
from my_datasets.sources.tables.columns import Typed, typed
from my_datasets.sources.tables.nesting import with_nested_columns

_SAMPLED = 4


class ContainedExample(NamedTuple):
    name: str
    stage: str
    pictures: Sequence[tuple[str, Entry]]  # Each with its key, which comes several times for a list.
    row: TableRow


def _evidence(key: str, examples: Sequence[ContainedExample]) -> Evidence:
    entries = (entry for one in examples for own_key, entry in one.pictures if own_key == key)
    return evidence_of(key, [entry.read() for entry in itertools.islice(entries, _SAMPLED)])


def _picture_columns(
    examples: Sequence[ContainedExample], context: Context
) -> tuple[dict[str, str], dict[str, Column], dict[str, Column]]:
    """The keys of the main pictures with their sides, what those are, and the columns of the other pictures."""
    keys = list(dict.fromkeys(key for one in examples for key, _ in one.pictures))
    seen = {key: _evidence(key, examples) for key in keys}
    declared = context.options.declared
    keys.sort(key=lambda key: (declared.get(key) not in (None, FieldType.PHOTO), unlikeness_to_a_photo(key, seen[key])))
    sides = dict(zip(keys, "ab", strict=False)) if context.kind == "paired" and len(keys) > 1 else {keys[0]: ""}

    lists = {key for one in examples for key, count in Counter(key for key, _ in one.pictures).items() if count > 1}
    columns = {key: bytes_column(seen[key], key in lists).but(lies_on=MAIN_PICTURE) for key in keys[1:]}
    side_columns = {"b": columns.pop(keys[1])} if len(sides) == 2 else {}
    for key, column in columns.items():
        is_in_all = all(key in dict(one.pictures) for one in examples)
        if is_in_all and not (column.is_list or column.lossless):
            columns[key] = Column(Storage.IMAGE, column.type)
    return sides, side_columns, columns


def _value_columns(examples: Sequence[ContainedExample], known: Columns, options: Options) -> Typed:
    """`known` has the types and the class names that the container itself gives."""
    rows = with_nested_columns([one.row for one in examples], options.declared)
    keys = dict.fromkeys(key for row in rows for key in row.cells)
    declared = joining.declared_for(keys, options.declared)
    if options.label_column or options.labels:
        declared.pop("label", None)
    types = {key: column.type for key, column in known.items() if "/" not in key}
    values = typed([[row] for row in rows], types | declared, options.classes)
    for key, column in known.items():
        if key in values.columns and declared.get(key, column.type) is column.type and column.names:
            values.columns[key] = values.columns[key].but(storage=Storage.INT, names=column.names)
    return values


def _with_a_target(columns: dict[str, Column], options: Options) -> dict[str, Column]:
    """Where there is no label, a lone mask or text is what a model should give."""
    candidates = [key for key, column in columns.items() if column.type in (FieldType.MASK, FieldType.TEXT)]
    is_stated = options.types or options.label_column or options.labels or options.annotations
    if "label" in columns or len(candidates) != 1 or is_stated:
        return columns
    return columns | {candidates[0]: columns[candidates[0]].but(role=Role.TARGET)}


def as_listing(name: str, examples: Sequence[ContainedExample], known: Columns, context: Context) -> Listing:
    if not any(one.pictures for one in examples):
        raise DataError(f"No example in {name} holds a picture. Give shards that hold the pictures' own bytes.")
    sides, side_columns, partner_columns = _picture_columns(examples, context)
    values = _value_columns(examples, known, context.options)

    photos = []
    others = []
    taken: dict[str, dict[str, int]] = defaultdict(dict)  # The names in each split.
    for one, fields in zip(examples, values.rows, strict=True):
        path = unique_name(one.name, taken[one.stage])
        found = dict(one.pictures)
        if missing := [key for key in sides if key not in found]:
            others.append(Entry(path).set_aside(SKIPPED, f"{one.row.where}: it has no picture for '{missing[0]}'"))
            continue
        partners = tuple((key, entry) for key, entry in one.pictures if key not in sides)
        for key, side in sides.items():
            details = Details(source=side, place=one.stage)
            if side != "b":
                details = details._replace(fields=fields, partners=partners)
            photos.append(dataclasses.replace(found[key], path=path, details=details))

    notes = list(values.notes)
    if guessed := [
        f"'{key}' ({one.type})" for key, one in partner_columns.items() if key not in context.options.declared
    ]:
        notes.append(
            f"The photo is '{next(iter(sides))}'. Stored beside it: {', '.join(guessed)}. "
            "--type KEY=TYPE would overrule a type, and --paired makes the first two sides A and B."
        )
    columns = values.columns | partner_columns
    return Listing(
        name,
        photos,
        others,
        columns if len(sides) == 2 else _with_a_target(columns, context.options),
        notes,
        sides=side_columns,
        main_keys=list(sides),
        pairing="side A is '{}' and side B is '{}' of each example".format(*sides) if len(sides) == 2 else "",
    )
