"""What `my-datasets list` knows of each dataset."""

from pathlib import Path
from typing import Any

from my_datasets.building import freshness
from my_datasets.building.stored import Stored, built_versions
from my_datasets.errors import DataError, UsageError
from my_datasets.registry import entries, lookup, public
from my_datasets.spec import Spec


def statuses(data_dir: Path) -> list[dict[str, Any]]:
    """The user's own datasets first, and then the public ones."""
    file = entries.find_file()
    specs: dict[str, Spec | str | None] = {**dict.fromkeys(lookup.built_names(data_dir)), **lookup.known()}
    for name, spec in entries.load(file).items():
        try:
            if isinstance(spec, Spec):
                lookup.refuse_taken(name, f"{file}, entry '{name}': ")
        except UsageError as error:
            specs[name] = str(error)
    names = sorted(specs, key=lambda name: (specs[name] is public.entries().get(name, False), name))
    return [_status(name, specs[name], data_dir) for name in names]


def _status(name: str, spec: Spec | str | None, data_dir: Path) -> dict[str, Any]:
    row: dict[str, Any] = {"name": name, "kind": None, "splits": {}, "bytes": 0, "state": "not built", "note": ""}
    if isinstance(spec, str):
        return row | {"state": "invalid", "note": spec}
    try:
        stored = Stored.at(data_dir / name / spec.version if spec else built_versions(data_dir / name)[-1])
    except DataError as error:
        return row | {"state": "invalid", "note": str(error)}
    if stored is None:
        return row | {"kind": spec and (spec.kind or ("unpaired" if len(spec.sources) == 2 else None))}
    record, state, note = stored.record, "stale", ""
    if freshness.definition_changed(record, spec):
        note = "its entry has changed"
    elif freshness.source_changed(stored):
        note = "its source has changed"
    elif record.is_capped:
        note = "the build was capped"
    else:
        state = "up to date"
        note = (
            "the bundled sample"
            if record.is_sample
            else ""
            if freshness.sources_are_there(record)
            else "its source is gone"
        )
    return row | {
        "kind": record.kind,
        "splits": record.splits,
        "bytes": record.dataset_bytes,
        "state": state,
        "note": note,
    }
