"""The entry of each sample of a plan, and the key by which a later build knows that its values are unchanged."""

import dataclasses
import functools
from collections.abc import Mapping
from typing import NamedTuple

from my_datasets.example.columns import ClassColumn
from my_datasets.example.raw_objects import RawObjects
from my_datasets.history.cache import key_of
from my_datasets.history.entries import Entry, target_text
from my_datasets.history.snapshot import NO_VALUES, shown_key
from my_datasets.planning.allocation.earlier import name_in_history
from my_datasets.planning.allocation.folds import FOLD
from my_datasets.planning.examples import ExampleMaker
from my_datasets.planning.sample import Sample


class Described(NamedTuple):
    target: str
    values: str  # With classes by their names.
    record: str  # With classes by their numbers, and with all else that the record holds beside its pictures.


def _as_plain(value: object) -> object:
    if isinstance(value, RawObjects):
        objects = [
            (*map(_as_plain, (one.box, one.polygons, one.keypoints, one.runs)), one.is_crowd, one.is_difficult)
            for one in value.objects
        ]
        return objects, value.box_format, value.size and tuple(value.size)
    if hasattr(value, "tolist"):
        return value.tolist()
    return list(map(_as_plain, value)) if isinstance(value, list | tuple) else value


def _numbered(value: object, numbers: Mapping[object, int | str]) -> object:
    return [_numbered(one, numbers) for one in value] if isinstance(value, list) else numbers.get(value, -1)


def _named(value: object, names: tuple[str, ...]) -> object:
    return [_named(one, names) for one in value] if isinstance(value, list) else target_text(value, names)


@dataclasses.dataclass(frozen=True)
class Describer:
    maker: ExampleMaker
    has_folds: bool

    @functools.cached_property
    def _layout(self) -> str:
        columns = self.maker.columns
        return key_of(
            [
                (key, dataclasses.replace(one, names=(), categories=()) if isinstance(one, ClassColumn) else one)
                for key, one in columns.items()
            ]
        )

    @functools.cached_property
    def _by_label(self) -> dict[object, Described]:
        return {}

    def described(self, sample: Sample) -> Described:
        label = sample.values.get("label")
        if len(sample.values) > (label is not None) or not isinstance(label, str | None):
            return self._described(sample)
        if label not in self._by_label:  # Most examples have a class and nothing else.
            self._by_label[label] = self._described(sample)
        return self._by_label[label]

    def _described(self, sample: Sample) -> Described:
        columns = self.maker.columns
        numbered = {key: _numbered(sample.value(key), numbers) for key, numbers in self.maker.numbers.items()}
        named = {key: _named(value, columns[key].names) for key, value in numbered.items()}
        others = {key: _as_plain(one) for key, one in sample.values.items() if key in columns and key not in named}
        values = key_of(sorted((key, one) for key, one in (named | others).items() if key not in NO_VALUES))
        key = shown_key(columns)
        target = (
            target_text(numbered.get(key, sample.value(key)), columns[key].names * (key in numbered)) if key else ""
        )
        return Described(target, values, key_of(self._layout, values, numbered, [others.get(one) for one in NO_VALUES]))

    def line(self, sample: Sample, described: Described, picture: str, partners: str) -> str:
        fold = str(sample.values[FOLD]).replace("-1", "") if self.has_folds else ""
        name = name_in_history(sample)
        return Entry(name, sample.stored_split, fold, described.target, picture, partners, described.values).as_line()
