"""The base of the builders that list a source."""

import contextlib
import dataclasses
import posixpath
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, ClassVar, cast

import tensorflow_datasets as tfds

from my_datasets.builders import features, folders, tfds_compat
from my_datasets.builders.checked import CheckedBuilder, can_open
from my_datasets.builders.listed import ListedExamples
from my_datasets.builders.tfds_compat import DownloadConfig, DownloadManager, TfdsFeature
from my_datasets.building import build, choice
from my_datasets.building.build import Build
from my_datasets.building.engine import Engine
from my_datasets.building.report import BuildReport
from my_datasets.building.request import Draft, Output, Request, Run
from my_datasets.errors import DataError, first_few
from my_datasets.example.columns import (
    FILENAME,
    MAIN_KEYS,
    OBJECT_BOX,
    OBJECT_LABEL,
    BoxColumn,
    ClassColumn,
    Column,
    FieldType,
    NumberColumn,
    PlainColumn,
    Role,
    Storage,
    TagsColumn,
    TextColumn,
    of_objects,
)
from my_datasets.files import Json, Location, as_path, is_url
from my_datasets.options import Options, with_paths
from my_datasets.planning.classes import SIDES
from my_datasets.planning.pictures import main_columns
from my_datasets.planning.plan import Plan
from my_datasets.sources import survey
from my_datasets.spec import Kind, Source, SourceLike, Spec, as_sources, has_sides
from my_datasets.stored import description
from my_datasets.stored.features import supervised_keys
from my_datasets.stored.versions import Reference, not_built, root_among, version_meant

_CAT_PHOTOS_MODULE = "my_datasets.cat_photos.cat_photos_dataset_builder"
_OUR_MODULES = (_CAT_PHOTOS_MODULE, "my_datasets.builders.kinds")  # Their classes stand for data of any version.


class SourceBuilder(CheckedBuilder, skip_registration=True):
    """This builder builds from `SOURCE`, from `SOURCE_A` and `SOURCE_B`, or else from TFDS's manual folder."""

    VERSION = tfds.core.Version("1.0.0")
    MANUAL_DOWNLOAD_INSTRUCTIONS: Any = (
        "Put the photos in a folder named as the dataset, or give theirs as the manual_dir."
    )

    KIND: ClassVar[Kind | None] = None
    SOURCE: ClassVar[SourceLike | None] = None
    SOURCE_A: ClassVar[SourceLike | None] = None
    SOURCE_B: ClassVar[SourceLike | None] = None
    DESCRIPTION = HOMEPAGE = CITATION = LICENSE = ""

    # The hooks take no plan as an argument, so it is kept here while a build runs: or why there is none.
    _planned: ListedExamples | DataError | None = None

    def __init__(self, *args: Any, version: Any = None, **kwargs: Any) -> None:
        self._usual_version: str | None = None  # What the bare name means, unless the class says so.
        # TFDS cannot open other buckets, which the base class says.
        if type(self).__module__ in _OUR_MODULES and can_open(kwargs.get("data_dir")):
            spec = self._spec()
            requested = str(version) if version else None
            known = [kwargs["data_dir"]] if kwargs.get("data_dir") else tfds_compat.data_dirs()
            root = root_among(
                known, Reference(spec.name, version=requested or (spec.version if spec.is_pinned else None))
            )
            self._usual_version = version_meant(spec, None, root)
            version = version_meant(spec, requested, root)
            vars(self)["VERSION"] = tfds.core.Version(version)
        super().__init__(*args, version=version, **kwargs)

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
            in_code=cls.__module__ != _CAT_PHOTOS_MODULE,
            is_pinned=cls.__module__ != _CAT_PHOTOS_MODULE,
        )

    def _info(self) -> tfds.core.DatasetInfo:
        spec = self._definition()
        columns = self._source_columns()
        scales = description.metadata(columns)
        about: Json = {key: text or None for key, text in spec.about.items()}
        about["homepage"] = spec.homepage or description.NO_HOMEPAGE
        return tfds.core.DatasetInfo(
            builder=self,
            features=features.as_features(columns),
            supervised_keys=cast(Any, supervised_keys(columns)),
            metadata=tfds.core.MetadataDict(scales) if scales else None,
            **about,
        )

    def _source_columns(self) -> Mapping[str, Column]:
        """The classes and extra columns are known only once the source has been planned."""
        if isinstance(self._planned, ListedExamples):
            return self._planned.plan.schema.columns
        if stored := self._stored():
            return stored.planned_columns

        spec = self._definition()
        options = spec.options
        if isinstance(options.lossless, str) or options.a_type != options.b_type:
            kind = Kind.PAIRED
        else:
            kind = spec.kind or (Kind.UNPAIRED if has_sides(spec.sources) or options.a_where else Kind.PHOTOS)
        columns = main_columns(kind, options) | {FILENAME: PlainColumn(storage=Storage.TEXT)}
        if kind == "unpaired":
            columns["label"] = ClassColumn(names=SIDES)
        elif options.has_objects:
            names = tuple(options.classes or ["unknown until built"])
            columns[OBJECT_BOX] = of_objects(BoxColumn())
            columns[OBJECT_LABEL] = of_objects(ClassColumn(names=names, role=Role.TARGET))
        elif kind == "photos":
            columns["label"] = _label_before_a_build(options)
        return columns

    def _split_generators(self, dl_manager: DownloadManager) -> Mapping[str, Iterable[object]]:
        if self._planned is None:  # Another builder is driving these two methods.
            self._planned = self._plan_alone(dl_manager)
        return {split: self._generate_examples(split) for split in self._plan().plan.splits}

    def _generate_examples(self, split: str) -> Iterator[tuple[str, Json]]:
        """Yields each checked photo's key and example, with the pictures as encoded bytes."""
        splits = self._plan().plan.splits
        if split not in splits:
            raise DataError(f"The source of {self.name} has no split '{split}'. It has: {first_few(splits, 8)}.")
        yield from self._plan().examples(split)

    def _own_features(self) -> TfdsFeature | None:
        return self.info.features if self._overrides("_info") else None

    def _plan(self) -> ListedExamples:
        if not isinstance(self._planned, ListedExamples):
            raise self._planned or DataError(f"{self.name} has no photos. Set SOURCE, or give them as the manual_dir.")
        return self._planned

    def _plan_alone(self, manager: DownloadManager) -> ListedExamples:
        """It writes nothing to the data folder, and so needs no lock."""
        request = self._request(manager, Run(), Output())
        spec = choice.choose(request, self._stored())
        if spec is None:
            raise DataError(f"The source of {self.name} is not there any more. Give the photos as the manual_dir.")
        self._scratch = tempfile.TemporaryDirectory()
        scratch = Path(self._scratch.name)
        engine = Engine(request.run, Draft(scratch, scratch, scratch, scratch))
        surveyed = survey.taken(survey.survey(spec.sources, spec.options.chosen(), request.data_dir))
        return ListedExamples(build.plan_of(spec, surveyed, request, engine), engine, self._own_features)

    def _require_buildable(self, request: Request) -> None:
        # A mistyped version must not be built by a load, and then be the highest.
        if tfds_compat.called_by_load() and self._usual_version not in (None, str(self.version)):
            raise not_built(Reference(self.name, version=str(self.version)), request.data_dir)
        super()._require_buildable(request)

    def _keeps_stock_data(self) -> bool:
        return False

    def _request(self, manager: DownloadManager, run: Run, output: Output) -> Request:
        request = super()._request(manager, run, output)
        request = dataclasses.replace(
            request,
            current_version=self._usual_version,
            has_own_features=self._overrides("_info"),
            lists_source="if any" if self._overrides("_split_generators") else "always",
        )
        # `DatasetBuilderTestCase` sets its folder on the manager. A missing default one raises.
        with contextlib.suppress(AssertionError, ValueError):
            if run.manual_dir is None and as_path(manager.manual_dir) != request.download_dir / "manual":
                return _on_dummy_data(request, as_path(manager.manual_dir))
        return request

    def _dry_run(self, request: Request) -> None:
        spec = choice.choose(request, self._stored())
        survey.taken(survey.survey(spec.sources if spec else (), {}, request.data_dir))

    def _write_and_publish(self, under_way: Build, manager: DownloadManager, config: DownloadConfig) -> BuildReport:
        try:
            self._planned = (
                ListedExamples(under_way.plan(), under_way.engine, self._own_features)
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

    def _write_planned(
        self, plan: Plan, under_way: Build, manager: DownloadManager, config: DownloadConfig
    ) -> BuildReport:
        self._forget_info()
        if not self._overrides("_info", "_split_generators", "_generate_examples"):
            return under_way.publish(under_way.write(plan), self._description(plan.schema.columns, manager), plan)

        source = self._plan().source
        written, columns, notes = self._write_generated(under_way, manager, config, source)
        described = self._description(columns, manager)
        if source.ledger.is_empty and self._overrides("_split_generators"):  # Its own methods found every picture.
            return under_way.publish(written, described, None, notes)

        if lost := [key for key in plan.schema.columns if key not in (*columns, *MAIN_KEYS, FILENAME, "label")]:
            notes = [*notes, f"Columns of the source that _info leaves out: {first_few(lost)}."]
        verdicts = source.ledger.manifest(plan, written, under_way.request.output.max_examples_per_split)
        return under_way.publish(written, described, plan, notes, verdicts)


def _label_before_a_build(options: Options) -> Column:
    classes = ClassColumn(names=options.classes or ("unknown until built",))
    if len(keys := options.label_keys(())) > 1 and options.declared.get("label") is not FieldType.TAGS:
        return NumberColumn(storage=Storage.FLOAT, names=keys, shape=(len(keys),))
    by_type = {
        FieldType.TAGS: TagsColumn(names=classes.names),
        FieldType.NUMBER: NumberColumn(storage=Storage.FLOAT),
        FieldType.TEXT: TextColumn(),
    }
    return by_type.get(options.declared.get("label", FieldType.CLASS), classes)


def _on_dummy_data(request: Request, dummy: Location) -> Request:
    """The dummy folder stands in for the class's own sources, and for the files that its options name."""
    spec = request.definition

    def stand_in(path: object) -> str | None:
        namesake = dummy / posixpath.basename(path) if isinstance(path, str) else None
        return str(namesake) if namesake and namesake.exists() else None

    if not spec.sources:
        sources: tuple[Source, ...] = ()
    elif len(spec.sources) == 1 and is_url(spec.sources[0]):
        sources = spec.sources  # The test case answers the download itself.
    else:
        sources = type(spec.sources)(filter(None, map(stand_in, spec.sources)))
        if len(sources) < len(spec.sources):
            sources = (str(dummy),)
    options = with_paths(spec.options.chosen(), lambda path: stand_in(path) or path)
    if spec.options.annotations and not stand_in(spec.options.annotations):
        options["annotations"] = str(dummy)
    return dataclasses.replace(
        request, sources=sources, options=options, run=dataclasses.replace(request.run, manual_dir=dummy)
    )
