"""The listed files of a source are checked, and handed to a subclass's own generator."""

import dataclasses
import functools
from collections.abc import Iterator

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
    maker = plan.maker
    schema = plan.schema
    declared = tfds_features.declared_columns(features, schema.options, schema.columns, {}).columns
    pictures = {
        key: with_reference_image(declared[key], column.reference_image)
        for key, column in schema.columns.items()
        if key in declared and declared[key].storage is Storage.IMAGE
    }
    schema = schema.with_columns(pictures)
    maker = dataclasses.replace(maker, columns=schema.columns)
    numbers = {
        key: tfds_features.class_numbers(given, schema.columns[key].names, declared[key]) if key in declared else given
        for key, given in maker.numbers.items()
    }
    maker = dataclasses.replace(maker, numbers=numbers)

    # The subclass may draw what it adds on the picture that it is given or on the file, so the two must lie alike.
    adds_geometry = any(column.has_geometry for key, column in declared.items() if key not in schema.columns)
    if adds_geometry and schema.options.orientation is None:
        schema = dataclasses.replace(schema, options=schema.options.updated({"orientation": "stored"}))
    return maker, schema


class ListedExamples:
    def __init__(self, plan: Plan, engine: Engine, features: TfdsFeature | None) -> None:
        """`features` are those of the builder's own `_info`, if it has one."""
        self._plan, self._engine = plan, engine
        self._maker, schema = (plan.maker, plan.schema) if features is None else _as_declared(plan, features)
        self.source = SourceSide(schema, Ledger(schema.columns))

    def examples(self, split: str) -> Iterator[tuple[str, Json]]:
        samples = self._plan.splits[split]
        check_sample = functools.partial(_check_sample, self._maker, self.source.schema)
        for sample, checked in zip(samples, self._engine.map(check_sample, samples, split), strict=True):
            values = self.source.ledger.hand_out(sample, checked)
            if values is not None:
                yield sample.key, values
