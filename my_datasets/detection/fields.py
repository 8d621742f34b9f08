"""The fields of the pictures' names, which stand between separators, as 34 and 0001 do in 34_0001.jpg."""

import itertools
import re
import string
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from my_datasets.conventions.names import form_of
from my_datasets.globs import escaped

_SEPARATORS = ("_", "-", ".", " ")
_MOST_FIELDS = 8
_NEARLY_ALL = 0.9


class Field(NamedTuple):
    before: str  # A glob.
    after: str
    values: list[str]  # One for each stem that fits.

    def captured_as(self, name: str) -> str:
        return f"{self.before}{{{name}}}{self.after}"

    @property
    def distinct(self) -> set[str]:
        return set(self.values)

    @property
    def is_an_id(self) -> bool:
        return len(self.distinct) == len(self.values)

    @property
    def forms(self) -> set[str]:
        return {form_of(value) for value in self.values}


def _glob(values: Sequence[str]) -> str:
    return escaped(values[0]) if len(set(values)) == 1 else "*"


def _between(separator: str, stems: Sequence[str]) -> Iterator[Field]:
    """Where the stems have different numbers of fields, only those at the ends can be told."""
    cut = [stem.split(separator) for stem in stems if separator in stem]
    if len(cut) < _NEARLY_ALL * len(stems):
        return
    width, count = Counter(map(len, cut)).most_common(1)[0]
    if count < len(cut) or width > _MOST_FIELDS:
        firsts = [parts[0] for parts in cut]
        yield Field("", f"{separator}*", firsts)
        if len(set(firsts)) == 1 and min(map(len, cut)) > 2:
            yield Field(_glob(firsts) + separator, f"{separator}*", [parts[1] for parts in cut])
        yield Field(f"*{separator}", "", [parts[-1] for parts in cut])
        return
    columns = [list(column) for column in zip(*cut, strict=True)]
    globs = list(map(_glob, columns))
    for index, column in enumerate(columns):
        before = "".join(glob + separator for glob in globs[:index])
        after = "".join(separator + glob for glob in globs[index + 1 :])
        yield Field(before, after, column)


def fields_of(stems: Sequence[str]) -> list[Field]:
    """Returns those that vary, and last the whole stem."""
    fields = [field for separator in _SEPARATORS for field in _between(separator, stems)]
    if all(re.fullmatch(r"[^\W\d_]+\d+", stem) for stem in stems):  # A number needs no separator.
        fields.append(Field("", "[0-9]*", [stem.rstrip(string.digits) for stem in stems]))
    fields.append(Field("", "", list(stems)))
    return [field for field in fields if len(field.distinct) > 1 and all(field.values)]


def shared_ids(stems: Sequence[str], partners: Sequence[str]) -> tuple[Field, Field] | None:
    """Returns a field of each, where nearly all of the stems have in theirs the id of one partner."""
    for own, other in itertools.product(fields_of(stems), fields_of(partners)):
        ids = other.distinct
        if other.is_an_id and sum(value in ids for value in own.values) >= _NEARLY_ALL * len(stems):
            return own, other
    return None
