"""The listed files of a source are checked, and handed to a subclass's own generator."""

import dataclasses
import functools
from collections.abc import Callable, Iterator

from my_datasets.builders import features as tfds_features
from my_datasets.builders.generators import SourceSide
from my_datasets.builders.ledger import Ledger
from my_datasets.builders.tfds_compat import TfdsFeature
from my_datasets.building.check import check
from my_datasets.building.engine import Engine
from my_datasets.example.columns import Storage, with_reference_image
from my_datasets.example.example import Example
from my_datasets.files import Json
from my_datasets.photos.schema import Schema
from my_datasets.planning.examples import ExampleMaker
from my_datasets.planning.plan import Plan
from my_datasets.planning.sample import Sample


def _check_sample(maker: ExampleMaker, schema: Schema, sample: Sample) -> Example:
    return check(maker.example(sample), schema, sample.stored_split)


def _as_declared(plan: Plan, features: TfdsFeature) -> tuple[ExampleMaker, Schema]:
    """Returns a maker with the pictures and the label numbers that a builder's own `_info` asks for."""
    schema = plan.schema
    declared = tfds_features.declared_columns(features, schema.options, schema.columns, {}).columns
    pictures = {
        key: with_reference_image(declared[key], column.reference_image)
        for key, column in schema.columns.items()
        if key in declared and declared[key].storage is Storage.IMAGE
    }
    schema = schema.with_columns(pictures)
    numbers = {
        key: tfds_features.class_numbers(given, schema.columns[key].names, declared[key]) if key in declared else given
        for key, given in plan.maker.numbers.items()
    }
    maker = dataclasses.replace(plan.maker, columns=schema.columns, numbers=numbers)

    # The subclass may draw what it adds on the picture that it is given or on the file, so the two must lie alike.
    adds_geometry = any(column.has_geometry for key, column in declared.items() if key not in schema.columns)
    if adds_geometry and schema.options.orientation is None:
        schema = dataclasses.replace(schema, options=schema.options.updated({"orientation": "stored"}))
    return maker, schema


@dataclasses.dataclass(frozen=True)
class ListedExamples:
    plan: Plan
    engine: Engine
    own_features: Callable[[], TfdsFeature | None]  # Asked late, since a builder's `_info` needs the plan's columns.

    @functools.cached_property
    def _maker_and_schema(self) -> tuple[ExampleMaker, Schema]:
        features = self.own_features()
        return (self.plan.maker, self.plan.schema) if features is None else _as_declared(self.plan, features)

    @functools.cached_property
    def source(self) -> SourceSide:
        _, schema = self._maker_and_schema
        return SourceSide(schema, Ledger(schema.columns))

    def examples(self, split: str) -> Iterator[tuple[str, Json]]:
        samples = self.plan.splits[split]
        check_sample = functools.partial(_check_sample, *self._maker_and_schema)
        for sample, checked in zip(samples, self.engine.map(check_sample, samples, split), strict=True):
            values = self.source.ledger.hand_out(sample, checked)
            if values is not None:
                yield sample.key, values
