"""The base of the builders that list a source."""

import contextlib
import dataclasses
import functools
import posixpath
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import tensorflow_datasets as tfds

from my_datasets.builders import features, folders, provenance
from my_datasets.builders.checked import CheckedBuilder
from my_datasets.building import build, choice, freshness, splits
from my_datasets.building.build import Build, Described
from my_datasets.building.engine import Engine
from my_datasets.building.report import BuildReport
from my_datasets.building.request import Draft, Output, Request, Run
from my_datasets.errors import DataError, first_few
from my_datasets.files import Location, as_path, is_url
from my_datasets.planning.plan import Plan
from my_datasets.planning.schema import Schema, image_columns
from my_datasets.spec import FILENAME, Column, Spec, as_sources
from my_datasets.stored import description
from my_datasets.stored.features import supervised_keys
from my_datasets.stored.record import column_from_json


class _Planned(NamedTuple):
    plan: Plan
    engine: Engine


class SourceBuilder(CheckedBuilder, skip_registration=True):
    """Builds from `SOURCE`, from `SOURCE_A` and `SOURCE_B`, or else from TFDS's manual folder."""

    VERSION = tfds.core.Version("1.0.0")
    MANUAL_DOWNLOAD_INSTRUCTIONS: Any = (
        "Put the photos in a folder named as the dataset, or give theirs as the manual_dir."
    )

    KIND: ClassVar[str | None] = None
    SOURCE: ClassVar[Any] = None
    SOURCE_A: ClassVar[Any] = None
    SOURCE_B: ClassVar[Any] = None
    DESCRIPTION = HOMEPAGE = CITATION = LICENSE = ""

    # The hooks take no plan as an argument, so it is kept here while a build runs: or why there is none.
    _planned: _Planned | DataError | None = None

    @classmethod
    def _spec(cls) -> Spec:
        return dataclasses.replace(
            super()._spec(),
            sources=as_sources(cls.SOURCE, cls.SOURCE_A, cls.SOURCE_B),
            kind=cls.KIND,
            version=str(cls.VERSION or "1.0.0"),
            description=cls.DESCRIPTION or folders.text_of(cls, "README.md"),
            homepage=cls.HOMEPAGE,
            citation=cls.CITATION or folders.text_of(cls, "CITATIONS.bib"),
            license=cls.LICENSE,
            in_code=cls.__module__ != "my_datasets.cat_photos.cat_photos_dataset_builder",
        )

    def _info(self) -> Any:
        spec, columns = self._definition(), self._source_columns()
        scales = description.metadata(columns)
        about: dict[str, Any] = {key: text or None for key, text in spec.about.items()}
        return tfds.core.DatasetInfo(
            builder=self,
            features=features.as_features(columns),
            supervised_keys=supervised_keys(columns),
            metadata=tfds.core.MetadataDict(scales) if scales else None,
            **about,
        )

    def _source_columns(self) -> Mapping[str, Column]:
        """The classes and extra columns are known only once the source has been planned."""
        if isinstance(self._planned, _Planned):
            return self._planned.plan.schema.columns
        if stored := self._stored():
            planned = stored.record.planned_columns
            columns = {key: column_from_json(one) for key, one in planned.items()} if planned else stored.columns
            if all(column.type != "other" for column in columns.values()):
                return columns
        spec = self._definition()
        options = spec.options
        kind = spec.kind or ("unpaired" if len(spec.sources) == 2 or options.a_where else "photos")
        is_paired = isinstance(options.lossless, str) or options.a_type != options.b_type
        columns = image_columns("paired" if is_paired else kind, options) | {FILENAME: Column("text")}
        if "image" in columns:
            names = ("A", "B") if kind == "unpaired" else options.classes or ("unknown until built",)
            columns["label"] = Column("label", names=names)
        return columns

    def _split_generators(self, dl_manager: Any) -> Any:
        if self._planned is None:  # Another builder is driving these two methods.
            self._planned = self._plan_alone(dl_manager)
        return {split: self._generate_examples(split) for split in self._plan().plan.splits}

    def _generate_examples(self, split: str) -> Iterator[tuple[str, dict[str, Any]]]:
        """Yields each checked photo's key and example, with the pictures as encoded bytes."""
        plan, engine = self._plan()
        if split not in plan.splits:
            raise DataError(f"The source of {self.name} has no split '{split}'. It has: {first_few(plan.splits, 8)}.")
        items, schema = plan.splits[split], self._schema(plan)
        for item, examined in zip(items, splits.examined_items(items, schema, engine, split), strict=True):
            if examined.pictures is not None:
                yield item.key, provenance.traced_example(item, examined, schema)

    def _plan(self) -> _Planned:
        if not isinstance(self._planned, _Planned):
            raise self._planned or DataError(f"{self.name} has no photos. Set SOURCE, or give them as the manual_dir.")
        return self._planned

    def _schema(self, plan: Plan) -> Schema:
        return features.schema_for(plan.schema, self.info.features) if self._overrides("_info") else plan.schema

    def _plan_alone(self, manager: Any) -> _Planned:
        """It writes nothing to the data folder, and so needs no lock."""
        request = self._request(manager, Run(), Output())
        spec = choice.choose(request, self._stored())
        if spec is None:
            raise DataError(f"The source of {self.name} is not there any more. Give the photos as the manual_dir.")
        self._scratch = tempfile.TemporaryDirectory()
        engine = Engine(request.run, Draft(*[Path(self._scratch.name)] * 4))  # type: ignore[arg-type]
        surveys = [list(one) for one in freshness.surveys(spec.sources, {}, request.data_dir)]
        return _Planned(build.plan_of(spec, surveys, request, engine), engine)

    def _keeps_stock_data(self) -> bool:
        return False

    def _request(self, manager: Any, run: Run, output: Output) -> Request:
        request = super()._request(manager, run, output)
        request = dataclasses.replace(
            request, lists_source="if any" if self._overrides("_split_generators") else "always"
        )
        # `DatasetBuilderTestCase` sets its folder on the manager. A missing default one raises.
        with contextlib.suppress(AssertionError, ValueError):
            if run.manual_dir is None and as_path(manager.manual_dir) != request.download_dir / "manual":
                return _on_dummy_data(request, as_path(manager.manual_dir))
        return request

    def _dry_run(self, request: Request, manager: Any) -> None:
        spec = choice.choose(request, self._stored())
        for survey in freshness.surveys(spec.sources if spec else (), {}, request.data_dir):
            list(survey)

    def _write_and_publish(self, under_way: Build, manager: Any, config: Any) -> BuildReport:
        try:
            self._planned = (
                _Planned(under_way.plan(), under_way.engine)
                if under_way.spec.sources
                else DataError(f"{self.name} has no photos. Set SOURCE, or give them as the manual_dir.")
            )
        except DataError as error:
            if under_way.request.lists_source == "always":
                raise
            self._planned = error  # Its own methods may never ask for the plan.
        try:
            if isinstance(self._planned, DataError):
                return super()._write_and_publish(under_way, manager, config)
            return self._write_planned(self._planned.plan, under_way, manager, config)
        finally:
            self._planned = None

    def _write_planned(self, plan: Plan, under_way: Build, manager: Any, config: Any) -> BuildReport:
        self._forget_info()
        columns, rules, verdicts, notes = plan.schema.columns, plan.schema.rules, None, []
        if not self._overrides("_info", "_split_generators", "_generate_examples"):
            written = under_way.write(plan)
        else:
            generators, schema, declared = self._generators(manager), self._schema(plan), self.info.features
            unwanted = [key for key in schema.columns if key not in declared]
            columns = (
                features.as_columns(declared, schema.columns, rules.options) if self._overrides("_info") else columns
            )
            rules = schema.rules._replace(options=features.rules_of(declared, schema.rules.options).options)
            written = self._write_own(generators, under_way, config, columns, rules, unwanted)
            if self._overrides("_split_generators") and all(verdict.key for verdict in written.verdicts):
                self._describe(written, under_way, manager)  # Its own methods found every picture.
                return under_way.publish(written, Described(columns, rules.marks, self.info.supervised_keys, None))
            examine = functools.partial(splits.examined_items, schema=schema, engine=under_way.engine, label="account")
            verdicts = provenance.account_for(plan, written, under_way.request.output.max_examples_per_split, examine)
            if lost := [key for key in unwanted if key in schema.field_of]:
                notes.append(f"Columns of the source that _info leaves out: {first_few(lost)}.")
        self._describe(written, under_way, manager)
        return under_way.publish(
            written, Described(columns, rules.marks, self.info.supervised_keys, plan, notes), verdicts
        )


def _on_dummy_data(request: Request, dummy: Location) -> Request:
    """The dummy folder stands in for the class's own sources, and for the files that its options name."""
    spec = request.definition

    def stand_in(path: object) -> str | None:
        namesake = dummy / posixpath.basename(path) if isinstance(path, str) else None
        return str(namesake) if namesake and namesake.exists() else None

    if not spec.sources:
        sources: tuple[Any, ...] = ()
    elif len(spec.sources) == 1 and is_url(spec.sources[0]):
        sources = spec.sources  # The test case answers the download itself.
    else:
        sources = tuple(map(stand_in, spec.sources)) if all(map(stand_in, spec.sources)) else (str(dummy),)
    options = {name: file for name in ("labels", "exclude", "root") if (file := stand_in(getattr(spec.options, name)))}
    return dataclasses.replace(
        request, sources=sources, options=options, run=dataclasses.replace(request.run, manual_dir=dummy)
    )
