"""What `my-datasets list` knows of each dataset."""

from my_datasets.building import freshness
from my_datasets.errors import DataError, UsageError
from my_datasets.files import Json, Location
from my_datasets.registry import entries, lookup, public
from my_datasets.spec import Spec
from my_datasets.stored.dataset import Stored, builds_of


def statuses(data_dir: Location) -> list[Json]:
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
    rows = []
    for name in names:
        found = specs[name]
        if found is None:  # The latest version of each config.
            latest = {path.parent: path for path in builds_of(data_dir / name)}
            rows += [_status(str(folder).removeprefix(f"{data_dir}/"), None, path) for folder, path in latest.items()]
        else:
            rows.append(_status(name, found, data_dir / (found.folder if isinstance(found, Spec) else name)))
    return rows


def _status(name: str, spec: Spec | str | None, path: Location) -> Json:
    row: Json = {"name": name, "kind": None, "splits": {}, "bytes": 0, "state": "not built", "note": ""}
    if isinstance(spec, str):
        return row | {"state": "invalid", "note": spec}
    try:
        stored = Stored.at(path)
    except DataError as error:
        return row | {"state": "invalid", "note": str(error)}
    if stored is None:
        return row | {"kind": _expected_kind(spec)}
    record = stored.record
    state, note = _state_of(stored, spec)
    return row | {
        "kind": record.kind,
        "splits": record.splits,
        "bytes": record.dataset_bytes,
        "state": state,
        "note": note,
    }


def _expected_kind(spec: Spec | None) -> str | None:
    if spec is None:
        return None
    return spec.kind or ("unpaired" if len(spec.sources) == 2 else None)


def _state_of(stored: Stored, spec: Spec | None) -> tuple[str, str]:
    """With a note on why."""
    if damage := stored.damage():
        return "damaged", damage
    if staleness := freshness.staleness(stored, spec):
        return "stale", staleness
    if stored.record.is_capped:
        return "stale", "the build was capped"
    if stored.record.is_sample:
        return "up to date", "the bundled sample"
    return "up to date", "" if freshness.sources_are_there(stored.record) else "its source is gone"
