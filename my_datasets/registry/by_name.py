"""Building a dataset by its name, and finding it built."""

import dataclasses
import tempfile
from pathlib import Path
from typing import Any

from my_datasets.building import choice, staging
from my_datasets.building.build import build_dataset
from my_datasets.building.report import BuildReport
from my_datasets.building.request import Output, Request, Run
from my_datasets.errors import UsageError, say
from my_datasets.files import Json, Location, PathLike, Remote
from my_datasets.options import Options
from my_datasets.registry import entries, lookup
from my_datasets.registry.lookup import Reference
from my_datasets.spec import Source, Spec, check_name
from my_datasets.stored.dataset import Stored, builds_of


def _fetch(url: str, name: str, checksums: Location, folder: Location) -> Path:
    from my_datasets.builders import downloads  # It imports TFDS, which few builds need.

    return downloads.fetch(url, name, checksums, folder)


def _builder(coded: Any, reference: Reference, root: Location) -> Any:
    if reference.config and not coded.get_builder_config(reference.config, reference.version or coded.VERSION):
        configs = ", ".join(coded.builder_configs) or "none"
        raise UsageError(f"{reference.name} has no config '{reference.config}'. Its configs are: {configs}.")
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
) -> BuildReport:
    reference = Reference.parse(name)
    check_name(reference.name)
    Options().updated({"size": 1, **options})  # A mistyped option is refused before anything is read.
    if output.max_examples_per_split == 0:
        raise UsageError("max_examples_per_split must be at least 1.")
    root = lookup.data_root(data_dir, reference.name)
    given = {"sources": sources, "kind": kind, "options": options}
    if coded := lookup.coded_builder(reference.name):
        report: BuildReport = _builder(coded, reference, root)._build_with(output, run, data_dir=root, **given)
        return report
    name = reference.name
    registered = lookup.find(reference.name)
    request = Request(registered or Spec(name), root, _fetch, sources, kind, options, output, run)
    if reference.config or reference.version:
        choice.require_code(request, None)
        check_name(str(reference))
    if not builds_of(root / name) and not (registered and registered.sample):
        if not (registered or sources or choice.has_photos(request.download_dir / "manual" / name, root)):
            raise lookup.unknown(name, root, "Give its photos with --from.")
        lookup.refuse_taken(name, f"{entries.find_file()}, entry '{name}': " if registered else "")
    return build_dataset(request)


def prepared(name: str, data_dir: PathLike | None) -> tuple[Stored, Spec | None] | None:
    """The built data and its definition, after any build that `tfds.load` would do. None if it is not ours."""
    reference = Reference.parse(name)
    root = lookup.data_root(data_dir, reference.name)
    coded = lookup.coded_builder(reference.name)
    if coded and not reference.version:
        definition = _builder(coded, reference, root)._definition()
    else:
        is_tfds_own = reference.name in lookup.tfds_names() or reference.config
        definition = None if coded or is_tfds_own else lookup.find(reference.name)
    if definition is None or reference.version not in (None, definition.version):
        stored = lookup.latest(reference, root)
        return (stored, None) if stored else None
    staging.recover(root / definition.folder)
    stored = Stored.at(root / definition.folder)
    may_be_stock_data = stored is None and coded and (root / definition.folder).exists()
    if may_be_stock_data and coded(data_dir=root, config=reference.config).is_prepared():
        return None
    request = Request(definition, root, _fetch)
    if stored is None or (stored.record.is_sample and not choice.sample_stays(request, stored)):
        plain = dataclasses.replace(reference, version=None)
        say(repr(build(str(plain), (), None, data_dir, {}, Output(), Run())))
        stored = Stored.at(root / definition.folder)
    return (stored, definition) if stored else None
