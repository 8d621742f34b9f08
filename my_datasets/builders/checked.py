"""`my_datasets.CheckedBuilder` is the base of every builder of ours."""

import dataclasses
import functools
import inspect
import json
import os
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, ClassVar

import tensorflow_datasets as tfds

from my_datasets.builders import downloads, folders, tfds_compat
from my_datasets.builders.code_digest import code_digest
from my_datasets.builders.generators import Generated, SourceSide, write_generated
from my_datasets.builders.tfds_compat import BuilderConfig, DownloadConfig, DownloadManager
from my_datasets.building import build, choice, freshness, on_disk, publish
from my_datasets.building.build import Build
from my_datasets.building.report import BuildReport
from my_datasets.building.request import Output, Request, Run
from my_datasets.building.writer import KeyOrder
from my_datasets.errors import UsageError, say, warn
from my_datasets.example.columns import Columns
from my_datasets.files import PathLike, as_path, is_remote
from my_datasets.options import Options
from my_datasets.spec import Spec
from my_datasets.stored.dataset import Stored
from my_datasets.stored.description import Description
from my_datasets.stored.record import INFO_NAME

# The options that need no listing of the photos.
_OF_PICTURES = (
    "size",
    "fit",
    "quality",
    "grey",
    "lossless",
    "strip_exif",
    "check",
    "strict",
    "orientation",
    "value_range",
    "mask_classes",
)
_HOOKS = ("_info", "_split_generators", "_generate_examples", "_post_download_and_prepare_hook")


class Config(BuilderConfig):
    """This is a `BuilderConfig` that also takes build options, as in `Config(name="px128", size=128)`."""

    options: Mapping[str, object] = {}

    def __init__(self, name: str, **settings: Any) -> None:
        stock = {field.name for field in dataclasses.fields(BuilderConfig)}
        super().__init__(name, **{key: value for key, value in settings.items() if key in stock})
        self.options = {key: value for key, value in settings.items() if key not in stock}
        Options().updated({"size": 1, **self.options})  # A mistyped option is refused where it is written.


def can_open(data_dir: PathLike | None) -> bool:
    """Says whether TFDS itself can open this data folder."""
    return not data_dir or not is_remote(data_dir) or str(data_dir).startswith("gs://")


class CheckedBuilder(tfds_compat.StockBuilder, skip_registration=True):
    """This is a `GeneratorBasedBuilder` that checks each picture, writes a manifest, and replaces its data safely."""

    OPTIONS: ClassVar[Mapping[str, object]] = {}
    _is_to_overwrite = False  # `tfds build --overwrite` shows itself only when it asks `is_prepared`.

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        if "pkg_dir_path" not in vars(cls):  # TFDS finds none for a class in a script or a notebook.
            cls.pkg_dir_path = tfds.core.Path(folders.metadata_folder(cls))

    def __init__(
        self,
        *args: Any,
        data_dir: PathLike | None = None,
        file_format: str | tfds.core.FileFormat | None = None,
        **kwargs: Any,
    ) -> None:
        if not can_open(data_dir):
            raise UsageError(
                f"TFDS itself cannot open {data_dir}. Use my_datasets.build, batches or source there, "
                "or copy the dataset to a disk."
            )
        self._file_format = tfds.core.FileFormat.from_value(file_format).value if file_format else None
        self._current_info: tfds.core.DatasetInfo | None = None
        super().__init__(*args, data_dir=str(as_path(data_dir)) if data_dir else None, **kwargs)
        if not self.info.initialized:
            self.info.set_file_format(self._file_format, override=True)
        self._arguments = self._remember_for_pickling(file_format=self._file_format)

    @property
    def info(self) -> tfds.core.DatasetInfo:
        # TFDS caches this for good, but a rebuild changes the splits, and may change the classes.
        if self._current_info is None:
            on_disk.recover(as_path(self.data_dir))
            self._current_info = self._info()
            if not isinstance(self._current_info, tfds.core.DatasetInfo):
                raise UsageError(f"_info of {type(self).__name__} must return a tfds.core.DatasetInfo.")
            # What `tfds convert_format` added, which TFDS reads only for a dataset that has no builder class.
            if stored := self._stored():
                for added in stored.file_formats[1:]:
                    self._current_info.add_alternative_file_format(added)
        return self._current_info

    def _forget_info(self) -> None:
        self._current_info = None
        self._forget_features()

    @classmethod
    def _spec(cls) -> Spec:
        """Returns what the class says of its dataset, whatever the config."""
        return Spec(
            cls.name,
            options=Options().updated(cls.OPTIONS),
            checksums=folders.own_checksums(cls),
            in_code=True,
            is_pinned=True,
        )

    @classmethod
    def _checksum_files(cls) -> list[Path]:
        return [*folders.inherited_checksums(cls), *filter(None, [cls._spec().checksums])]

    @classmethod
    def _overrides(cls, *names: str) -> bool:
        """Says whether any of these methods is the user's own."""
        owners = (getattr(getattr(cls, name), "__module__", "") for name in names)
        return any(not owner.startswith((__package__, tfds.core.__name__)) for owner in owners)

    def _definition(self) -> Spec:
        spec = self._spec()
        config = self.builder_config
        own = type(self)
        has_code = self._overrides(*_HOOKS) or config is not None
        return dataclasses.replace(
            spec,
            version=str(self.version),
            config=config and config.name,
            options=spec.options.updated(config.options if isinstance(config, Config) else {}),
            is_class=spec.in_code and own.__module__ != "my_datasets.builders.kinds",
            code=own.__qualname__ if has_code else None,
            code_digest=code_digest(own, config) if has_code else "",
            reads_unseen=self._overrides("_split_generators", "_generate_examples"),
        )

    def _stored(self) -> Stored | None:
        return Stored.at(as_path(self.data_dir))

    def is_prepared(self) -> bool:
        if not (self.data_path / INFO_NAME).exists():
            return False
        stored = self._stored()
        self._is_to_overwrite |= tfds_compat.called_to_overwrite()
        # Saying no is what lets `tfds.load` replace the sample, and keeps `tfds build --overwrite` from deleting.
        return not (
            stored and ((stored.record.is_sample and tfds_compat.called_by_load()) or tfds_compat.called_to_overwrite())
        )

    def download_and_prepare(
        self,
        *,
        download_dir: PathLike | None = None,
        download_config: DownloadConfig | None = None,
        file_format: str | tfds.core.FileFormat | None = None,
        **kwargs: Any,
    ) -> None:
        """Builds the dataset, or replaces it if its photos or options have changed."""
        config = download_config or tfds.download.DownloadConfig()
        if tfds_compat.is_mocked() or config.download_mode == tfds.download.GenerateMode.UPDATE_DATASET_INFO:
            super().download_and_prepare(download_dir=download_dir, download_config=config, **kwargs)
            return
        by_load = tfds_compat.called_by_load()
        force = config.download_mode.overwrite_dataset or self._is_to_overwrite
        if not force and self.is_prepared() and (by_load or self._keeps_stock_data()):
            return
        manager = self._new_download_manager(download_dir, config)
        file_format = tfds.core.FileFormat.from_value(file_format).value if file_format else self._file_format
        run = Run(
            force=force,
            beam_options=config.beam_options,
            beam_runner=config.beam_runner,
            manual_dir=as_path(config.manual_dir) if config.manual_dir else None,
            download_dir=as_path(download_dir) if download_dir else None,
        )
        output = Output(
            file_format, config.num_shards, config.min_shard_size, config.max_shard_size, config.max_examples_per_split
        )
        request = self._request(manager, run, output)
        if config.max_examples_per_split == 0:  # TFDS's dry run: find the photos and write nothing.
            self._dry_run(request)
        elif not (by_load and not force and choice.sample_stays(request, self._stored())):
            self._build_or_reuse(request, manager, config)
            if (mode := getattr(kwargs.get("permissions"), "mode", None)) and not is_remote(self.data_dir):
                os.chmod(self.data_dir, mode)

    def _build_or_reuse(self, request: Request, manager: DownloadManager, config: DownloadConfig) -> None:
        """TFDS's own way in reuses what the same code has made, as it does for any builder."""
        definition = dataclasses.replace(request.definition, reads_unseen=False)
        report = self._build(dataclasses.replace(request, definition=definition), manager, config)
        if report.unchanged and request.definition.reads_unseen:
            say(f'{self.name} is reused, and its code was not run. my_datasets.build("{self.name}") runs it again.')
        else:
            say(repr(report))

    def _build_with(self, output: Output, run: Run, **changes: Any) -> BuildReport:
        """Builds for `my_datasets.build`, which may change the request."""
        config = tfds.download.DownloadConfig()
        manager = self._new_download_manager(None, config)
        request = self._request(manager, run, output)
        if request.lists_source == "never" and (changes["sources"] or changes["kind"]):
            raise UsageError(f"{type(self).__name__} finds its own pictures, so it takes no source and no kind.")
        request = dataclasses.replace(request, **changes)
        if run.dry_run and request.definition.code:
            raise UsageError(f"Only the code of {type(self).__name__} knows its examples, so it has no dry run.")
        return build.dry_run(request) if run.dry_run else self._build(request, manager, config)

    def _dry_run(self, request: Request) -> None:
        self._require_buildable(request)

    def _keeps_stock_data(self) -> bool:
        """Data from before the class was a CheckedBuilder is reused, as TFDS would reuse it."""
        if self._stored() is None:
            warn(
                f"{self.data_dir} was not built by my_datasets, so nothing in it is checked. Move it, and build again."
            )
            return True
        return False

    def _request(self, manager: DownloadManager, run: Run, output: Output) -> Request:
        fetch = functools.partial(downloads.fetch, manager=manager)
        definition = self._definition()
        root = as_path(self.data_dir_root)
        return Request(definition, root, fetch, output=output, run=run, lists_source="never")

    def _require_buildable(self, request: Request) -> None:
        """Whatever cannot be honoured is refused by name."""
        name = type(self).__name__
        version = self.version
        self.assert_is_not_blocked()
        for method in tfds_compat.bypassed_methods(type(self)):
            raise UsageError(
                f"{name} overrides {method}, which my_datasets would never call. Remove it, or use TFDS's own base."
            )
        if "pipeline" in inspect.signature(self._split_generators).parameters or isinstance(
            self, tfds.core.BeamBasedBuilder
        ):
            raise _refusal_of_beam(name, "_split_generators takes a Beam pipeline")
        if version.tfds_version_to_prepare or version not in (self.canonical_version, max(self.versions)):
            raise UsageError(
                f"{self.name} {version} is among the SUPPORTED_VERSIONS, which are too old to be built and can only "
                f"be read. Build {self.canonical_version}, or give the data_dir that holds {version}."
            )
        if request.target != as_path(self.data_dir) and self._overrides("_post_download_and_prepare_hook"):
            raise UsageError(
                f"_post_download_and_prepare_hook of {name} cannot reach {request.target}. Build on a disk."
            )

    def _build(self, request: Request, manager: DownloadManager, config: DownloadConfig) -> BuildReport:
        stored = Stored.at(request.target)
        if stored and not request.run.force and self.version not in (self.canonical_version, max(self.versions)):
            return BuildReport.of(stored, notes=["This version can only be read."])
        self._require_buildable(request)
        try:
            with build.opened(request) as under_way:
                if isinstance(under_way, BuildReport):
                    return under_way
                with self._with_data_dir(str(under_way.folder)):
                    report = self._write_and_publish(under_way, manager, config)
                if default := self.get_default_builder_config():
                    publish.set_default_config(request.data_dir / self.name, default.name)
        finally:
            self._forget_info()
            if (self.data_path / INFO_NAME).exists():
                self.info.read_from_directory(self.data_dir)
            self.info.set_file_format(None if self.info.initialized else self._file_format)
        self._post_download_and_prepare_hook()
        return report

    def _write_and_publish(self, under_way: Build, manager: DownloadManager, config: DownloadConfig) -> BuildReport:
        _require_picture_options(under_way.spec, type(self).__name__)
        self._forget_info()
        generated = self._write_generated(under_way, manager, config)
        return under_way.publish(
            generated.written, self._description(generated.columns, manager), None, generated.notes
        )

    def _generators(self, manager: DownloadManager) -> dict[str, Iterable[object]]:
        given = self._split_generators(manager)
        if isinstance(given, list):
            given = {one.name: self._generate_examples(**(one.gen_kwargs or {})) for one in given}
        name = type(self).__name__
        if not isinstance(given, Mapping):
            raise UsageError(f"_split_generators of {name} must return a dict or a list, not a {type(given).__name__}.")
        for split, generator in given.items():
            if type(generator).__module__.startswith("apache_beam") or hasattr(generator, "expand"):
                raise _refusal_of_beam(name, f"the split {split} is a Beam transform")
            if str(split).lower() == "all" or not isinstance(generator, Iterable):
                raise UsageError(f"The split '{split}' of {name} must yield examples, and must not be named 'all'.")
        return {str(split): generator for split, generator in given.items()}

    def _write_generated(
        self, under_way: Build, manager: DownloadManager, config: DownloadConfig, source: SourceSide | None = None
    ) -> Generated:
        generators = self._generators(manager)
        self.info.set_nondeterministic_order(config.nondeterministic_order)
        shuffled = not (self.info.disable_shuffling or config.nondeterministic_order)
        key_order = KeyOrder(shuffled, drop_repeats=config.ignore_duplicates)
        return write_generated(generators, self.info.features, under_way, key_order, source)

    def _description(self, columns: Columns, manager: DownloadManager) -> Description:
        """Returns all that `_info` says, as TFDS would write it.

        Features and metadata may bring any files of their own.
        """
        self.info.download_size = manager.downloaded_size
        if self.info.as_proto.module_name.startswith("my_datasets."):  # As the command line writes it.
            self.info.as_proto.module_name = "my_datasets"
        with tempfile.TemporaryDirectory() as folder:
            self.info.write_to_directory(folder)
            paths = [path for path in Path(folder).rglob("*") if path.is_file()]
            contents = {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}
        info = json.loads(contents.pop(INFO_NAME))
        return Description(columns, self.info.supervised_keys, info, contents)

    def as_dataset(self, *args: Any, **kwargs: Any) -> Any:
        self._before_reading(("tfrecord", "parquet"), "tf.data")
        return super().as_dataset(*args, **kwargs)

    def as_data_source(self, *args: Any, **kwargs: Any) -> Any:
        self._before_reading(("array_record", "parquet"), "tfds.data_source")
        return super().as_data_source(*args, **kwargs)

    def _before_reading(self, formats: tuple[str, ...], reader: str) -> None:
        if not tfds_compat.is_mocked() and (stored := self._stored()):
            freshness.check_before_reading(stored, self._definition(), formats, reader)


def _require_picture_options(spec: Spec, class_name: str) -> None:
    given = [name for name in spec.options.chosen() if name not in _OF_PICTURES]
    if isinstance(spec.options.lossless, str):
        given.append("lossless for one side")
    if given:
        raise UsageError(
            f"{class_name} finds its own pictures, so {', '.join(given)} cannot apply. Do that in its own methods. "
            f"The options that it takes are: {', '.join(_OF_PICTURES)}."
        )


def _refusal_of_beam(class_name: str, cause: str) -> UsageError:
    return UsageError(
        f"{class_name} cannot be checked, since {cause}. Yield the examples from a plain generator, "
        "or keep tfds.core.GeneratorBasedBuilder as its base."
    )
