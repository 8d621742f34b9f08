"""Which photos a dataset that names no source is built from."""

import dataclasses
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from my_datasets.building.freshness import sources_are_there
from my_datasets.building.stored import Stored
from my_datasets.errors import DataError
from my_datasets.sources import listing
from my_datasets.sources.entry import SKIPPED, triage
from my_datasets.spec import Spec


def default_manual_dir(data_dir: Path, download_dir: Path | None) -> Path:
    return (download_dir or data_dir / "downloads") / "manual"


def has_photos(folder: Path, data_dir: Path) -> bool:
    if not folder.exists():
        return False
    files = list(listing.survey(str(folder), data_dir))
    triage(files)
    return any(file.outcome in (None, SKIPPED) for file in files)


def choose(
    spec: Spec, changes: Mapping[str, Any], given: Path | None, default: Path, data_dir: Path, previous: Stored | None
) -> Spec | None:
    """The spec to build, with `changes` to its options. None where the last build must stay, as its source is gone.

    In order: the spec's own sources, a given manual folder, the default one, the last build's, and the sample.
    """
    if spec.sources:
        chosen = spec
    elif given is not None and not (given == default and spec.sample):
        folder = given / spec.name if (given / spec.name).exists() else given
        chosen = dataclasses.replace(spec, sources=(str(folder),))
    elif not _is_repeat(previous, default / spec.name) and has_photos(default / spec.name, data_dir):
        chosen = dataclasses.replace(spec, sources=(str(default / spec.name),))
    elif previous and not previous.record.is_sample:
        record = previous.record
        if not sources_are_there(record):
            return None
        options = spec.options.updated(record.options)
        chosen = dataclasses.replace(
            spec, sources=tuple(record.sources), options=options, kind=spec.kind or record.stated_kind
        )
    elif spec.sample:
        chosen = dataclasses.replace(spec, sources=(str(spec.sample),))
    else:
        raise DataError(f"{spec.name} has no photos. Give them with --from DIR, or put them in {default / spec.name}.")
    return dataclasses.replace(chosen, options=chosen.options.updated(changes))


def _is_repeat(previous: Stored | None, folder: Path) -> bool:
    return previous is not None and previous.record.sources == [str(folder)]
