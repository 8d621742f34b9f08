"""A dataset is built by its name, or found built."""

import dataclasses
import tempfile
from pathlib import Path
from typing import Any

from my_datasets.building import choice, on_disk
from my_datasets.building.build import build_dataset
from my_datasets.building.report import BuildReport
from my_datasets.building.request import Output, Request, Run
from my_datasets.errors import DataError, StorageError, UsageError, say
from my_datasets.files import Json, Location, PathLike, Remote
from my_datasets.options import Options
from my_datasets.registry import entries, lookup, public
from my_datasets.spec import Source, Spec, as_kind, check_name
from my_datasets.stored.dataset import Stored, builds_of
from my_datasets.stored.versions import Reference, latest, not_built, version_meant


def _fetch(url: str, name: str, checksums: Location, folder: Location) -> Path:
    from my_datasets.builders import downloads  # It imports TFDS, which few builds need.

    return downloads.fetch(url, name, checksums, folder)


def _builder(coded: Any, reference: Reference, root: Location) -> Any:
    if reference.config and not coded.get_builder_config(reference.config, reference.version or coded.VERSION):
        configs = ", ".join(coded.builder_configs) or "none"
        raise UsageError(f"{reference.name} has no config '{reference.config}'. Its configs are: {configs}.")
    if reference.version and not coded.BUILDER_CONFIGS:
        versions = [str(coded.VERSION), *map(str, coded.SUPPORTED_VERSIONS)]
        if not any(map(reference.fits, versions)):
            raise UsageError(
                f"{coded.__name__} has the version {coded.VERSION}, not {reference.version}. Change its VERSION."
            )
    # TFDS cannot open every bucket, and a builder needs its data folder only to be read through TFDS.
    folder = Path(tempfile.gettempdir(), "my_datasets") if isinstance(root, Remote) else root
    return coded(data_dir=folder, config=reference.config, version=reference.version)


def build(
    name: str,
    sources: tuple[Source, ...],
    kind: str | None,
    data_dir: PathLike | None,
    options: Json,
    output: Output,
    run: Run,
    version: str | None = None,
) -> BuildReport:
    reference = Reference.parse(name)
    if version is not None:
        if reference.version not in (None, str(version)):
            raise UsageError(f"{name} contradicts the version {version}. Give one of them.")
        reference = dataclasses.replace(reference, version=str(version))
    check_name(reference.name)
    Options().updated({"size": 1, **options})  # A mistyped option is refused before anything is read.
    if output.max_examples_per_split == 0:
        raise UsageError("max_examples_per_split must be at least 1.")
    root = lookup.data_root(data_dir, lookup.pinned(reference))
    stated_kind = as_kind(kind)
    given = {"sources": sources, "kind": stated_kind, "options": options}
    if coded := lookup.coded_builder(reference.name):
        report: BuildReport = _builder(coded, reference, root)._build_with(output, run, data_dir=root, **given)
        return report
    name = reference.name
    registered = lookup.find(reference.name)
    spec = registered or Spec(name)
    definition = dataclasses.replace(spec, version=version_meant(spec, reference.version, root))
    current = version_meant(spec, None, root)
    request = Request(definition, root, _fetch, sources, stated_kind, options, output, run, current)
    if reference.config:
        choice.require_code(request, None)
        check_name(str(reference))
    if not builds_of(root / name) and not (registered and registered.sample):
        if not (registered or sources or choice.has_photos(request.download_dir / "manual" / name, root)):
            raise lookup.unknown(name, root, "Give its photos with --from.")
        lookup.refuse_taken(name, f"{entries.find_file()}, entry '{name}': " if registered else "")
    try:
        report = build_dataset(request)
    except DataError as error:
        if isinstance(error, StorageError) or not (sources and registered is public.entries().get(name, False)):
            raise
        raise DataError(
            f"{name} is the name of a public CycleGAN set, so its source must have two sides. For photos of your own, "
            f"use another name, such as my_{name}.\n{error}"
        ) from error
    meant = version_meant(spec, None, root)
    if meant == definition.version:
        return report
    why = "its entry pins" if spec.is_pinned else "is higher"
    note = (
        f"The bare name {name} means {meant}, which {why}. To read this version, name it {name}:{definition.version}."
    )
    return dataclasses.replace(report, notes=[note, *report.notes])


def _definition_meant(reference: Reference, coded: Any, root: Location) -> Spec | None:
    if coded:
        return None if reference.version else _builder(coded, reference, root)._definition()
    is_tfds_own = reference.name in lookup.tfds_names() or reference.config
    definition = None if is_tfds_own else lookup.find(reference.name)
    return definition and dataclasses.replace(definition, version=version_meant(definition, None, root))


def _built_if_need_be(
    reference: Reference, definition: Spec, coded: Any, root: Location, data_dir: PathLike | None
) -> Stored | None:
    """Gives None for data that a stock builder has prepared."""
    folder = root / definition.folder
    on_disk.recover(folder)
    stored = Stored.at(folder)
    if stored is None and coded and folder.exists() and coded(data_dir=root, config=reference.config).is_prepared():
        return None
    if stored and (not stored.record.is_sample or choice.sample_stays(Request(definition, root, _fetch), stored)):
        return stored
    plain = dataclasses.replace(reference, version=None)
    say(repr(build(str(plain), (), None, data_dir, {}, Output(), Run())))
    return Stored.at(folder)


def prepared(name: str, data_dir: PathLike | None) -> tuple[Stored, Spec | None] | None:
    """Returns the built data and its definition, after any build that `tfds.load` would do. None if it is not ours."""
    reference = Reference.parse(name)
    root = lookup.data_root(data_dir, lookup.pinned(reference))
    coded = lookup.coded_builder(reference.name)
    definition = _definition_meant(reference, coded, root)
    stored = latest(reference, root) if definition is None or reference.version else None
    if stored and (definition is None or stored.version != definition.version):
        return stored, None
    if definition is None or not reference.fits(definition.version):
        if reference.version and not coded and (definition or builds_of(root / reference.name)):
            raise not_built(reference, root)
        return None
    stored = _built_if_need_be(reference, definition, coded, root, data_dir)
    return (stored, definition) if stored else None
