"""Whether a built dataset still stands for its source, and what to tell someone who loads it."""

import contextlib
import dataclasses
import hashlib
import itertools
import threading
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from my_datasets.building import commands
from my_datasets.detection.reading import source_arguments
from my_datasets.errors import DataError, warn
from my_datasets.files import Json, Location, is_url
from my_datasets.history import lock
from my_datasets.options import paths_in
from my_datasets.sources.file import is_clutter
from my_datasets.sources.survey import Purpose, Surveyed, is_there, survey
from my_datasets.spec import Source, Spec, source_name
from my_datasets.stored import migration
from my_datasets.stored.dataset import Stored, higher_versions
from my_datasets.stored.record import BuildRecord

QUICK_LOOK_SECONDS = 0.7
ENTRY_CHANGED, SOURCE_CHANGED = "its entry has changed", "its source has changed"
CODE_CHANGED = "its builder's code has changed"
LOCK_DIFFERS = "it is not as it is locked"
_FILES_PER_DIGEST = 2000


class Fingerprint(NamedTuple):
    exact: str  # Of the files' names, sizes and times.
    portable: str  # Without the times, which a copy does not keep.


def fingerprints(surveyed: Iterable[Surveyed]) -> Iterator[Fingerprint]:
    """Yields running digests, so that a look that is cut short still tells something."""
    exact = hashlib.sha256()
    portable = hashlib.sha256()

    def so_far() -> Fingerprint:
        return Fingerprint(exact.hexdigest()[:32], portable.hexdigest()[:32])

    for part in surveyed:
        counting = (file for file in part.files if not is_clutter(file.path))
        if counts := part.counts:
            counting = (file for file in counting if counts(file.path))
        while True:
            some = list(itertools.islice(counting, _FILES_PER_DIGEST))
            exact.update("".join([f"{one.path}\0{one.size}\0{one.stamp:x}\0" for one in some]).encode())
            portable.update("".join([f"{one.path}\0{one.size}\0{0}\0" for one in some]).encode())
            if len(some) < _FILES_PER_DIGEST:
                break
            yield so_far()
        exact.update(b"\n")
        portable.update(b"\n")
    yield so_far()


def _fingerprints_now(stored: Stored, sources: Sequence[Source], options: Json) -> Iterator[Fingerprint]:
    parts = survey(sources, options, stored.data_dir)
    counts_nearby = migration.fingerprints_nearby_files(stored.record)
    return fingerprints(part for part in parts if counts_nearby or part.purpose is not Purpose.NEARBY)


def sources_are_there(record: BuildRecord) -> bool:
    return not record.is_shared and all(map(is_there, [*record.sources, *filter(None, [record.options.get("root")])]))


def _differs(now: Iterator[str], recorded: Sequence[str], stop: threading.Event | None) -> bool | None:
    """Says whether the fingerprints differ, or returns None where the files cannot be read."""
    with contextlib.suppress(DataError, OSError):
        for digest in [*recorded, None]:
            if stop and stop.is_set():
                break
            if next(now, None) != digest:
                return True
        return False
    return None


def is_defined_by(record: BuildRecord, definition: Spec) -> bool:
    return migration.definition_digest(definition, record) == record.definition


def _differs_only_in_paths(record: BuildRecord, definition: Spec) -> bool:
    if not definition.sources or any(not isinstance(source, str) or is_url(source) for source in definition.sources):
        return False
    paths = {name: record.options.get(name) for name in paths_in(definition.options.chosen())}
    there = dataclasses.replace(definition, options=definition.options.updated(paths))
    return len(record.sources) == len(there.sources) and (
        is_defined_by(record, dataclasses.replace(there, sources=record.given_sources))
    )


def _has_only_moved(stored: Stored, definition: Spec, stop: threading.Event | None) -> bool:
    """Says whether an entry names the same files at other paths."""
    record = stored.record
    if not (record.portable_fingerprint and _differs_only_in_paths(record, definition)):
        return False
    options = {**definition.options.chosen(), **(record.overrides or {})}
    now = (one.portable for one in _fingerprints_now(stored, definition.sources, options))
    return _differs(now, record.portable_fingerprint, stop) is False


def staleness(stored: Stored, definition: Spec | None, stop: threading.Event | None = None) -> str:
    """Why the dataset is stale, if it is. A source that cannot be read leaves it usable."""
    record = stored.record
    if record.is_shared:
        return ""
    if definition and (definition.sources or definition.code) and not is_defined_by(record, definition):
        return "" if _has_only_moved(stored, definition, stop) else ENTRY_CHANGED
    if definition and definition.code_digest and migration.code_digest(record) not in ("", definition.code_digest):
        return CODE_CHANGED
    if definition and (locked := lock.read(definition.lock)) and locked.id != record.id and not record.is_capped:
        return LOCK_DIFFERS
    if record.is_sample or not sources_are_there(record):
        return ""
    now = (one.exact for one in _fingerprints_now(stored, record.given_sources, record.options))
    return SOURCE_CHANGED if _differs(now, record.fingerprint, stop) else ""


def _staleness_at_a_glance(stored: Stored, definition: Spec | None) -> str:
    # In a thread, so that even a hung network drive holds up a load no longer than this.
    stop = threading.Event()
    answer = []

    def look() -> None:
        with contextlib.suppress(ValueError):  # A bucket that is out of reach, or whose client is not installed.
            answer.append(staleness(stored, definition, stop))

    thread = threading.Thread(target=look, daemon=True)
    thread.start()
    thread.join(QUICK_LOOK_SECONDS)
    stop.set()
    return "".join(answer[:1])


def _repeated_arguments(record: BuildRecord, definition: Spec | None) -> Json:
    """Returns what the build was given beyond its definition, as arguments of `my_datasets.build`."""
    defined = definition or Spec(record.name)
    has_own_sources = bool(defined.sources)
    is_edited = has_own_sources and not is_defined_by(record, defined)
    if is_edited:
        return dict(record.overrides or {})

    arguments: Json = {}
    were_given = list(map(source_name, defined.sources)) != record.sources
    if were_given and not record.is_sample:
        arguments |= source_arguments(record.given_sources)
    if record.stated_kind and not defined.kind:
        arguments["kind"] = record.stated_kind
    own = defined.options.chosen()
    return arguments | {name: value for name, value in record.options.items() if own.get(name) != value}


def rebuild_command(stored: Stored, definition: Spec | None, **more: object) -> str:
    """Returns the command that builds the dataset as it was built, but for any cap."""
    record = stored.record
    arguments = _repeated_arguments(record, definition) | commands.output_arguments(record.output)
    arguments |= {"data_dir": str(stored.data_dir), **more}
    in_python = bool(record.code or (definition and definition.in_code))
    return f"`{commands.as_command(stored.reference, arguments, in_python)}`"


def sample_notice(name: str, data_dir: Location) -> str:
    return (
        f"{name} holds the bundled sample of drawn cats, not your photos. To use your own, run "
        f"`my-datasets build {name} --from DIR`, or put them in {data_dir / 'downloads' / 'manual' / name}."
    )


def check_before_reading(stored: Stored, definition: Spec | None, formats: tuple[str, ...], reader: str) -> None:
    """Refuses a file format that the reader cannot read, and warns of data that may not be what the user expects."""
    if not set(stored.file_formats) & set(formats):
        raise DataError(
            f"{stored.path} is in {stored.file_format} format, which {reader} cannot read. "
            f"Rebuild it with {rebuild_command(stored, definition, file_format=formats[0])}."
        )
    record = stored.record
    name = stored.record.reference
    if record.is_sample:
        warn(sample_notice(record.name, stored.data_dir))
    if record.is_capped:
        cap = record.output["max_examples_per_split"]
        command = rebuild_command(stored, definition)
        warn(f"{name} was capped at {cap} examples a split (max_examples_per_split). Run {command} for all of it.")
    stale = _staleness_at_a_glance(stored, definition)
    # An earlier version is meant to stay as it is. A name that pins it comes with its definition.
    if stale and (definition or not higher_versions(stored.path)):
        fix = f"Run {rebuild_command(stored, definition)} to rebuild it."
        if stale == ENTRY_CHANGED:
            warn(f"{name} is stale: its entry has changed since it was built. {fix}")
        elif stale in (LOCK_DIFFERS, CODE_CHANGED):
            warn(f"{name} is stale: {stale}. {fix}")
        else:
            warn(f"{name} is stale: its source, {' and '.join(record.sources)}, has changed since the build. {fix}")
