"""The column of a table that names the photos."""

import itertools
import re
import shlex
from collections.abc import Sequence
from typing import NamedTuple

from my_datasets.conventions.names import names_a_label, names_a_target, names_an_id
from my_datasets.errors import DataError
from my_datasets.labels.name_index import Name, NameIndex
from my_datasets.labels.tables.cells import Table
from my_datasets.photos.formats import has_picture_suffix
from my_datasets.sources.listing import Log

_ROWS_LOOKED_AT = 2000
# As pandas, R and spreadsheets head their row numbers.
_INDEX = re.compile(r"unnamed: ?0(\.\d+)?|index|idx|level_0|x|\.\.\.1|#|(s|sl|sr)?\.? ?no\.?|nr\.?|row.?(no|num\w*)?")


class _Candidate(NamedTuple):
    column: str
    photos: list[Sequence[int]]  # For each row.
    named: int  # How many different photos.
    has_suffixes: bool
    is_distinct: bool
    is_index: bool  # By its header.
    is_consecutive: bool

    @property
    def plainness(self) -> tuple[bool, bool]:
        return self.has_suffixes, names_an_id(self.column)


def is_index(column: str) -> bool:
    """Says whether a header is that of row numbers. They often have none."""
    return column == "column_1" or _INDEX.fullmatch(column.lower()) is not None


def _candidate(column: str, table: Table, index: NameIndex) -> _Candidate:
    step = len(table.rows) // _ROWS_LOOKED_AT + 1  # The first rows may all be about photos that are not here.
    texts = [str(row.values.get(column)) for row in table.rows[::step]]
    photos = [match.photos for match in index.find([Name(text, table.rows[0].file) for text in texts])]
    by_text = dict(zip(texts, photos, strict=True))

    are_whole = all(re.fullmatch(r"0|[1-9]\d{0,17}", text) for text in texts)
    return _Candidate(
        column,
        photos,
        named=len({number for found in by_text.values() for number in found}),
        has_suffixes=any(found and has_picture_suffix(text) for text, found in by_text.items()),
        is_distinct=len(by_text) == len(texts),
        is_index=are_whole and table.has_header and is_index(column),
        is_consecutive=are_whole and all(int(b) - int(a) == step for a, b in itertools.pairwise(texts)),
    )


def _plausible(candidates: Sequence[_Candidate]) -> list[_Candidate]:
    """Labels and amounts name a few photos by chance, where the photos are numbered."""
    most = max(one.named for one in candidates)
    plausible = []
    for one in candidates:
        is_like_ids = one.is_distinct and 2 * one.named >= most and not names_a_label(one.column)
        if one.named and (any(one.plainness) or is_like_ids):
            plausible.append(one)
    return plausible or [max(candidates, key=lambda one: one.named)]


def _without_row_numbers(candidates: Sequence[_Candidate]) -> Sequence[_Candidate]:
    candidates = [one for one in candidates if not one.is_index] or candidates
    real = [one for one in candidates if not one.is_consecutive]
    if any(any(one.plainness) for one in real):
        return real
    return [one for one in candidates if one in real or any(one.plainness)] or candidates


def _disagree(one: _Candidate, other: _Candidate) -> bool:
    both = zip(one.photos, other.photos, strict=True)
    return any(own and theirs and set(own).isdisjoint(theirs) for own, theirs in both)


def choose(table: Table, columns: Sequence[str], index: NameIndex, name: str, log: Log) -> str:
    all_columns = [_candidate(column, table, index) for column in columns]
    plausible = _plausible(all_columns)
    candidates = _without_row_numbers([one for one in plausible if not names_a_target(one.column)] or plausible)
    best = max(candidates, key=lambda one: (one.plainness, one.named))
    rivals = [one for one in candidates if _disagree(one, best)]
    if any(one.plainness == best.plainness or one.named > best.named for one in rivals):
        choices = " or ".join(repr(one.column) for one in candidates if one is best or one in rivals)
        raise DataError(f"{name} could name the photos in {choices}, and they disagree. Say which with --id-column.")

    unmatched = [one.column for one in all_columns if not one.named and names_an_id(one.column)]
    if best.is_index and unmatched:
        raise DataError(
            f"No id in '{unmatched[0]}' of {name} matches a photo, and '{best.column}' holds row numbers. Check the "
            f"table, or if the photos are named by their rows, give --id-column {shlex.quote(best.column)}."
        )
    if best.is_index or any(_disagree(one, best) for one in plausible):
        log.note(f"The photos are named by the column '{best.column}' of {name}. --id-column would overrule that.")
    return best.column
