"""The base of every dataset of ours."""

import contextlib
import dataclasses
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, ClassVar

import tensorflow_datasets as tfds

from my_datasets.builders.features import dataset_info
from my_datasets.building import choice, freshness, staging, tfds_compat
from my_datasets.building.build import Request, build_dataset
from my_datasets.building.job import Job, KeyedExamples
from my_datasets.building.plan import image_columns
from my_datasets.building.report import BuildReport
from my_datasets.building.settings import Output, Run
from my_datasets.building.stored import INFO_NAME, Stored
from my_datasets.errors import DataError, say
from my_datasets.paths import as_path
from my_datasets.spec import FILENAME, Column, Options, Spec, as_sources


class Builder(tfds.core.GeneratorBasedBuilder, skip_registration=True):
    """Builds from `SOURCE`, from `SOURCE_A` and `SOURCE_B`, or else from TFDS's manual folder."""

    VERSION = tfds.core.Version("1.0.0")
    MANUAL_DOWNLOAD_INSTRUCTIONS = "Put the photos in a folder named as the dataset, or give theirs as the manual_dir."
    pkg_dir_path = tfds.core.Path(__file__).parent  # TFDS finds none for a class in a script or a notebook.

    KIND: ClassVar[str | None] = None
    SOURCE: ClassVar[Any] = None
    SOURCE_A: ClassVar[Any] = None
    SOURCE_B: ClassVar[Any] = None
    OPTIONS: ClassVar[Mapping[str, Any]] = {}
    DESCRIPTION = HOMEPAGE = CITATION = LICENSE = ""

    @classmethod
    def _spec(cls) -> Spec:
        folder = cls.code_path.parent if cls.code_path else None
        return Spec(
            name=cls.name,
            sources=as_sources(cls.SOURCE, cls.SOURCE_A, cls.SOURCE_B),
            kind=cls.KIND,
            options=Options().updated(cls.OPTIONS),
            version=str(cls.VERSION),
            description=cls.DESCRIPTION,
            homepage=cls.HOMEPAGE,
            citation=cls.CITATION,
            license=cls.LICENSE,
            checksums=as_path(str(folder)) / "checksums.tsv" if folder else None,
            in_code=True,
        )

    def __init__(self, *, data_dir: Any = None, file_format: Any = None, **kwargs: Any) -> None:
        self._file_format = tfds.core.FileFormat.from_value(file_format).value if file_format else None
        self._current_info: Any = None
        self._job: Job | None = None
        super().__init__(data_dir=as_path(data_dir) if data_dir else None, **kwargs)
        self._arguments = tfds_compat.remember_for_pickling(self, file_format=self._file_format)

    @property
    def info(self) -> tfds.core.DatasetInfo:
        # TFDS caches this for good, but our classes and columns are known only after a build.
        if self._current_info is None:
            self._current_info = self._info()
        return self._current_info

    def _info(self) -> tfds.core.DatasetInfo:
        spec = self._spec()
        staging.recover(as_path(self.data_dir))
        if stored := self._stored():
            return dataset_info(self, spec, stored.columns)
        kind = spec.kind or ("unpaired" if len(spec.sources) == 2 else "photos")
        columns = image_columns("paired" if isinstance(spec.options.lossless, str) else kind, spec.options)
        columns[FILENAME] = Column("text")
        if "image" in columns:
            columns["label"] = Column("label", names=("A", "B") if kind == "unpaired" else ("unknown until built",))
        unbuilt = dataset_info(self, spec, columns)
        unbuilt.set_file_format(self._file_format)
        return unbuilt

    def _stored(self) -> Stored | None:
        return Stored.at(as_path(self.data_dir))

    @tfds_compat.classproperty
    @classmethod
    def _checksums_path(cls) -> Any:
        path = cls._spec().checksums
        return tfds.core.Path(path) if path else None

    @tfds_compat.classproperty
    @classmethod
    def url_infos(cls) -> dict[str, Any] | None:
        """Not cached as in TFDS, since a first download adds to the file."""
        path = cls._checksums_path
        return dict(tfds_compat.checksums.load_url_infos(path)) if path and path.exists() else None

    def is_prepared(self) -> bool:
        if not (self.data_path / INFO_NAME).exists():
            return False
        # Saying no for the sample is what lets `tfds.load` replace it once there are real photos.
        stored = self._stored()
        return not (stored and stored.record.is_sample and tfds_compat.called_by_load())

    def download_and_prepare(
        self, *, download_dir: Any = None, download_config: Any = None, file_format: Any = None, **kwargs: Any
    ) -> None:
        """Builds the dataset, or replaces it if its photos or options have changed."""
        config = download_config or tfds.download.DownloadConfig()
        if tfds_compat.is_mocked() or config.download_mode == tfds.download.GenerateMode.UPDATE_DATASET_INFO:
            super().download_and_prepare(download_dir=download_dir, download_config=config, **kwargs)
            return
        by_load, force = tfds_compat.called_by_load(), config.download_mode.overwrite_dataset
        if by_load and not force and self.is_prepared():
            return
        manager = tfds_compat.download_manager(self, download_dir, config)
        file_format = tfds.core.FileFormat.from_value(file_format).value if file_format else self._file_format
        output = Output(
            file_format, config.num_shards, config.min_shard_size, config.max_shard_size, config.max_examples_per_split
        )
        request = self._request(manager, download_dir, config.manual_dir)
        run = dataclasses.replace(
            request.run, force=force, beam_options=config.beam_options, beam_runner=config.beam_runner
        )
        request = dataclasses.replace(request, output=output, run=run)
        if output.max_examples_per_split == 0:  # TFDS's dry run: list the photos and write nothing.
            self._split_generators(manager)
        elif not (by_load and not force and self._sample_stays(request)):
            say(repr(self._build(request)))

    def _sample_stays(self, request: Request) -> bool:
        stored = self._stored()
        chosen = request.chosen_spec(stored) if stored else None
        return chosen is not None and chosen.sources == (str(chosen.sample),)

    def _request(self, manager: Any, download_dir: Any = None, manual_dir: Any = None) -> Request:
        data_dir, download_dir = as_path(self.data_dir_root), as_path(download_dir) if download_dir else None
        if manual_dir is None:
            # `DatasetBuilderTestCase` sets the folder on the manager. A missing default one raises.
            with contextlib.suppress(AssertionError, ValueError):
                if as_path(manager.manual_dir) != choice.default_manual_dir(data_dir, download_dir):
                    manual_dir = manager.manual_dir
        run = Run(
            manual_dir=as_path(manual_dir) if manual_dir else None, download_dir=download_dir, download_manager=manager
        )
        return Request(self._spec(), data_dir, run=run)

    def _build(self, request: Request) -> BuildReport:
        def generate(job: Job) -> Mapping[str, KeyedExamples]:
            self._job = job
            return self._split_generators(request.run.download_manager)

        try:
            report = build_dataset(dataclasses.replace(request, generate=generate))
        finally:
            self._job = None
        self._current_info = None
        self.info.read_from_directory(self.data_dir)
        return report

    def _split_generators(self, dl_manager: Any) -> dict[str, KeyedExamples]:
        job = self._job or self._start_job(dl_manager)
        return {split: self._generate_examples(split) for split in job.plan.splits}

    def _start_job(self, dl_manager: Any) -> Job:
        """For callers that drive the two generator methods themselves, as TFDS's own writer does."""
        request = self._request(dl_manager)
        spec = request.chosen_spec(self._stored())
        if spec is None:
            raise DataError(f"The source of {self.name} is not there any more. Give the photos as the manual_dir.")
        self._scratch = tempfile.TemporaryDirectory()
        self._job = Job(spec, request.survey(spec), Path(self._scratch.name), request.download, request.run)
        return self._job

    def _generate_examples(self, split: str) -> Iterator[tuple[str, dict[str, Any]]]:
        """Yields each checked photo's key and example, with the pictures as encoded bytes."""
        assert self._job, "_split_generators comes first"
        yield from self._job.examples(split)

    def as_dataset(self, *args: Any, **kwargs: Any) -> Any:
        self._before_reading(("tfrecord", "parquet"), "tf.data")
        return super().as_dataset(*args, **kwargs)

    def as_data_source(self, *args: Any, **kwargs: Any) -> Any:
        self._before_reading(("array_record", "parquet"), "tfds.data_source")
        return super().as_data_source(*args, **kwargs)

    def _before_reading(self, formats: tuple[str, ...], reader: str) -> None:
        if not tfds_compat.is_mocked() and (stored := self._stored()):
            freshness.check_before_reading(stored, self._spec(), formats, reader)
