"""What `my-datasets list` knows of each dataset."""

import dataclasses

from my_datasets.building import freshness
from my_datasets.errors import DataError, UsageError
from my_datasets.files import Json, Location
from my_datasets.registry import entries, lookup, public
from my_datasets.spec import Spec, has_sides
from my_datasets.stored.dataset import Stored, builds_of, built_versions
from my_datasets.stored.versions import version_meant

_EMPTY: Json = {"version": None, "id": None, "kind": None, "splits": {}, "bytes": 0, "state": "not built", "note": ""}


def statuses(data_dir: Location) -> list[Json]:
    """Returns the user's own datasets first, and then the public ones."""
    file = entries.find_file()
    specs: dict[str, Spec | str | None] = {**dict.fromkeys(lookup.built_names(data_dir)), **lookup.known()}
    for name, spec in entries.load(file).items():
        try:
            if isinstance(spec, Spec):
                lookup.refuse_taken(name, f"{file}, entry '{name}': ")
        except UsageError as error:
            specs[name] = str(error)
    public_names = {name for name, spec in public.entries().items() if specs.get(name) is spec}
    names = sorted(specs, key=lambda name: (name in public_names, name))
    rows = []
    for name in names:
        found = specs[name]
        if found is None:  # A row for each config.
            folders = dict.fromkeys(path.parent for path in builds_of(data_dir / name))
            for folder in folders:
                rows.append(_status(str(folder).removeprefix(f"{data_dir}/"), None, built_versions(folder)[-1]))
        elif isinstance(found, Spec):
            spec = dataclasses.replace(found, version=version_meant(found, None, data_dir))
            rows.append(_status(name, spec, data_dir / spec.folder))
        else:
            rows.append({"name": name, **_EMPTY, "state": "invalid", "note": found, "versions": []})
    return [row | {"is_public": row["name"] in public_names} for row in rows]


def _status(name: str, spec: Spec | None, meant: Location) -> Json:
    """Returns the status of the version that the bare name means, with those of all versions."""
    own = _version_status(meant, spec, is_meant=True)
    versions = [own if path == meant else _version_status(path, None, False) for path in built_versions(meant.parent)]
    return {"name": name, **own, "versions": versions}


def _version_status(path: Location, spec: Spec | None, is_meant: bool) -> Json:
    row = _EMPTY | {"version": path.name}
    try:
        stored = Stored.at(path)
    except DataError as error:
        return row | {"state": "invalid", "note": str(error)}
    if stored is None:
        return row | {"kind": _expected_kind(spec)}

    if damage := stored.damage():
        state, note = "damaged", damage
    elif not is_meant:
        state, note = "kept", ""
    else:
        try:
            state, note = _state_of(stored, spec)
        except (DataError, UsageError) as error:
            state, note = "not checked", str(error)
    record = stored.record
    return row | {
        "id": record.id or None,
        "kind": record.kind,
        "splits": record.splits,
        "bytes": record.dataset_bytes,
        "state": state,
        "note": note,
    }


def _expected_kind(spec: Spec | None) -> str | None:
    if spec is None:
        return None
    return spec.kind or ("unpaired" if has_sides(spec.sources) else None)


def _state_of(stored: Stored, spec: Spec | None) -> tuple[str, str]:
    """Returns the state, with a note on why."""
    if staleness := freshness.staleness(stored, spec):
        return "stale", staleness
    if stored.record.is_capped:
        return "stale", "the build was capped"
    if stored.record.code:
        return "not checked", "only its builder's code knows what it reads"
    if stored.record.is_sample:
        return "up to date", "the bundled sample"
    return "up to date", "" if freshness.sources_are_there(stored.record) else "its source is gone"
