"""Locks a registry entry to the examples that it has now."""

import shlex
from pathlib import Path

from my_datasets.building.report import BuildReport
from my_datasets.building.request import Output, Run
from my_datasets.detection.reading import source_arguments
from my_datasets.errors import DataError, UsageError
from my_datasets.files import PathLike, as_path
from my_datasets.history import lock as lock_file
from my_datasets.history.snapshot import snapshot_of
from my_datasets.options import as_flags
from my_datasets.registry import by_name, lookup
from my_datasets.spec import check_name, source_name
from my_datasets.stored.dataset import Stored
from my_datasets.stored.versions import Reference, latest


def _add_command(name: str, stored: Stored | None) -> str:
    if stored is None or stored.record.is_sample:
        return f"my-datasets add {name} --from DIR"
    record = stored.record
    arguments = source_arguments(record.given_sources) | {"kind": record.stated_kind} | record.options
    flags = [word for key, value in arguments.items() for word in as_flags("from" if key == "source" else key, value)]
    return shlex.join(["my-datasets", "add", name, *flags])


def lock(name: str, data_dir: PathLike | None) -> tuple[BuildReport, Path]:
    check_name(name)
    spec = None if lookup.coded_builder(name) else lookup.find(name)
    reference = lookup.pinned(Reference(name))
    stored = latest(reference, lookup.data_root(data_dir, reference))
    if spec is None or spec.lock is None:
        way_on = f"Add one with `{_add_command(name, stored)}`."
        if spec:  # The name is a built-in one.
            way_on = f"Add one under a name of your own, as with `{_add_command(f'my_{name}', stored)}`."
        raise UsageError(f"Only an entry of my_datasets.toml can be locked, and {name} is none. {way_on}")
    if (
        stored
        and spec.options.updated(stored.record.overrides or {}) != spec.options
        and stored.record.sources == list(map(source_name, spec.sources))
    ):
        raise DataError(
            f"The last build of {name} had options that its entry lacks, so nobody else would build the same. "
            f"Put them into the entry with `{_add_command(name, stored)} --force`, and lock it then."
        )

    report = by_name.build(name, (), None, data_dir, {}, Output(), Run(relocks=True))
    built = Stored.at(as_path(report.path))
    assert built
    lock_file.write(spec.lock, snapshot_of(built))
    return report, spec.lock
