"""Features that somebody else declared get their types, and the picture that each lies on."""

import itertools
import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from my_datasets.conventions import evidence
from my_datasets.conventions.evidence import Evidence
from my_datasets.conventions.guesses import guess_type
from my_datasets.conventions.names import Hint, hints_in, position_keys, words_of
from my_datasets.example.columns import (
    Column,
    Columns,
    FieldType,
    Parent,
    PictureColumn,
    PlainColumn,
    PositionsColumn,
    Storage,
    picture_columns,
    with_reference_image,
)

_NUMERIC = (Storage.INT, Storage.FLOAT, Storage.DOUBLE)


class Declared(NamedTuple):
    columns: dict[str, Column]
    notes: list[str]  # On the guesses that were made.


def with_types(columns: Columns, seen: Mapping[str, Evidence]) -> Declared:
    """`seen` has the evidence of the first pictures of each column, where there are any to look at."""
    numeric = [key for key, column in columns.items() if _holds_numbers(column)]
    named = position_keys(numeric)
    typed = dict(columns)
    notes = []
    for key, column in columns.items():
        if isinstance(column, PictureColumn):
            known = evidence.of_feature(column.path(key)[-1], column, seen.get(key))
            guess = guess_type(known)
            typed[key] = guess.applied_to(column, known)
            if guess.because and guess.type is not FieldType.VALUES:
                what = "a mask" if guess.type is FieldType.MASK else "a colour-coded mask"
                notes.append(
                    f"'{key}' was taken for {what}, by {guess.because}. "
                    "If it is a photo, declare it with encoding_format='jpeg'."
                )
        elif key in numeric:
            in_pixels = evidence.is_named_as_positions(key, column, named)
            is_a_map = len(column.shape) > 1 and bool(hints_in(key) & {Hint.MASK, Hint.MEASUREMENT})
            if in_pixels or is_a_map:
                typed[key] = replace(column.as_kind(PositionsColumn), in_pixels=in_pixels)
    return Declared(typed, notes)


def _holds_numbers(column: Column) -> bool:
    if isinstance(column, PlainColumn) and column.storage is Storage.TFDS:
        return "tensor" in json.loads(column.feature)
    return column.storage in _NUMERIC


def linked(columns: Columns) -> dict[str, Column]:
    """Says of each column which picture it lies on, and which box it goes with."""
    found = {}
    for key, column in columns.items():
        anchor = _anchor(key, columns) if column.has_geometry else ""
        found[key] = replace(with_reference_image(column, anchor), object_box=_object_box(key, columns))
    return found


def _shared_length(one: Sequence[object], other: Sequence[object]) -> int:
    return len(list(itertools.takewhile(lambda pair: pair[0] == pair[1], zip(one, other, strict=False))))


def _anchor(key: str, columns: Columns) -> str:
    pictures = [other for other, column in columns.items() if column.storage is Storage.IMAGE]
    if {"image_a", "image_b"} <= set(pictures) and key in ("image_a", "image_b"):
        return "image_a" if key == "image_b" else ""

    photos = [other for other in pictures if columns[other].type is FieldType.PHOTO]
    plain_photos = [other for other in photos if not picture_columns(columns)[other].lossless]
    candidates = plain_photos or photos or pictures[:1]
    if key in candidates or not candidates:
        return ""

    def likeness(other: str) -> tuple[bool, int, int, bool]:
        is_named_as_photo = Hint.PHOTO in hints_in(columns[other].path(other)[-1])
        shared_parents = _shared_length(columns[key].parents, columns[other].parents)
        shared_words = len(set(words_of(key)) & set(words_of(other)))
        return is_named_as_photo, shared_parents, shared_words, other in ("image", "image_a")

    best = max(sorted(candidates), key=likeness)
    return _anchor(best, columns) or best


def _sequences(column: Column) -> tuple[Parent, ...]:
    """Returns its parents, up to the innermost that is in a sequence of its own."""
    in_sequence = [number for number, parent in enumerate(column.parents, 1) if parent.depth]
    return column.parents[: max(in_sequence, default=0)]


def _object_box(key: str, columns: Columns) -> str:
    column = columns[key]
    boxes = [other for other, one in columns.items() if one.type is FieldType.BOX and one.is_list]
    # The innermost list of objects decides, and within it the box with the plainest name.
    for box_key in sorted(boxes, key=lambda other: (-columns[other].depth, len(other), other)):
        box = columns[box_key]
        objects = _sequences(box)
        is_in_dicts = sum(parent.depth for parent in objects) == box.depth
        if is_in_dicts:
            is_part = column.parents[: len(objects)] == objects
        else:  # A bare list of boxes, perhaps beside a list of their labels.
            is_beside = column.parents == box.parents and column.depth == box.depth
            is_part = key == box_key or (is_beside and column.type is not FieldType.BOX)
        is_what_they_lie_on = key == _anchor(box_key, columns) and not is_in_dicts
        if is_part and not is_what_they_lie_on:
            return box_key
    return ""
