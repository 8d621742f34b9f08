"""The examples of a builder's own generators join the way that all examples take."""

import dataclasses
import functools
import itertools
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from my_datasets.builders import features as tfds_features
from my_datasets.builders.ledger import Ledger
from my_datasets.builders.tfds_compat import TfdsFeature
from my_datasets.builders.yielded import YieldedExamples, with_own_lines
from my_datasets.building.build import Build
from my_datasets.building.parts import Recorder
from my_datasets.building.writer import KeyOrder, Written
from my_datasets.conventions.evidence import Evidence
from my_datasets.example.columns import Columns, with_reference_image, without_mask_values
from my_datasets.example.example import Example
from my_datasets.example.fields import picture_of
from my_datasets.options import Options
from my_datasets.photos.samples import evidence_of
from my_datasets.photos.schema import DrawnOn, Schema
from my_datasets.planning.masks import require_masks

_SAMPLED_EXAMPLES = 4


class Generated(NamedTuple):
    written: Written
    columns: Columns
    notes: Sequence[str]


class SourceSide(NamedTuple):
    """This is what a builder that lists a source brings to its own generators."""

    schema: Schema  # Under which the listed files are checked.
    ledger: Ledger


def _evidence(examples: Sequence[Example]) -> dict[str, Evidence]:
    samples = defaultdict(list)
    for example in examples:
        for (key, _), picture in example.pictures().items():
            samples[key].append(picture.content)
    return {key: evidence_of(key, contents[:_SAMPLED_EXAMPLES]) for key, contents in samples.items()}


def _retyped(example: Example, columns: Columns) -> Example:
    pictures = example.pictures().items()
    return example.with_leaves({at: picture_of(columns[at[0]], one.content, one.origin) for at, one in pictures})


def _schema(columns: Columns, options: Options, source: SourceSide | None) -> Schema:
    if source is None:
        return Schema(columns, options, DrawnOn.LIKELY_STORED)
    # The source's own boxes and positions have followed its pictures already, and its masks hold ids by now.
    settled = {
        key: without_mask_values(column) if column.is_picture else with_reference_image(column, "")
        for key, column in columns.items()
        if key in source.schema.columns
    }
    return dataclasses.replace(source.schema, columns={**columns, **settled})


def write_generated(
    generators: Mapping[str, Iterable[object]],
    features: TfdsFeature,
    under_way: Build,
    key_order: KeyOrder,
    source: SourceSide | None,
) -> Generated:
    request = under_way.request
    options = under_way.spec.options
    planned = source.schema.columns if source else {}
    roots = [request.run.manual_dir, request.download_dir / "manual", request.download_dir / "extracted"]
    columns = tfds_features.declared_columns(features, options, planned, {}).columns
    left_out = {column.path(key)[0] for key, column in planned.items() if key not in columns}
    left_out -= {column.path(key)[0] for key, column in columns.items()}
    yielded = YieldedExamples(features, columns, left_out, [str(root) for root in roots if root], key_order.shuffled)
    splits = {split: yielded.examples(split, generator) for split, generator in generators.items()}

    # The first pictures are evidence for the types that the features leave open.
    first_split = next(iter(splits), "")
    firsts = list(itertools.islice(splits.get(first_split, ()), _SAMPLED_EXAMPLES))
    yielded.columns, notes = tfds_features.declared_columns(features, options, planned, _evidence(firsts))
    if firsts:
        splits[first_split] = itertools.chain([_retyped(one, yielded.columns) for one in firsts], splits[first_split])

    if options.mask_classes:
        require_masks(yielded.columns)
    recorder = Recorder(_schema(yielded.columns, options, source), yielded.encoders)
    writer = under_way.writer()
    for split, examples in splits.items():
        if source:
            examples = map(functools.partial(source.ledger.recognised, split=split, columns=yielded.columns), examples)
        writer.add_examples(split, (with_own_lines(one, yielded.columns) for one in examples), recorder)
    return Generated(writer.finish(key_order), tfds_features.published_columns(features, yielded.columns), notes)
