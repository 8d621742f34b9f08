"""Whether a built dataset still stands for its source, and what to tell someone who loads it."""

import contextlib
import hashlib
import shlex
import threading
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from my_datasets.building.stored import BuildRecord, Stored
from my_datasets.errors import DataError, warn
from my_datasets.paths import is_remote
from my_datasets.sources import listing
from my_datasets.sources.entry import Entry, is_clutter
from my_datasets.spec import Spec

QUICK_LOOK_SECONDS = 0.7
_FILES_PER_DIGEST = 2000


def fingerprint(surveys: Iterable[Iterable[Entry]]) -> Iterator[str]:
    """Running digests of the files' names, sizes and times, so that a look that is cut short still tells something."""
    digest, lines = hashlib.sha256(), []
    for files in surveys:
        for file in files:
            if not is_clutter(file.path):
                lines.append(f"{file.path}\0{file.size}\0{file.stamp:x}\0")
                if len(lines) == _FILES_PER_DIGEST:
                    digest.update("".join(lines).encode())
                    lines.clear()
                    yield digest.hexdigest()[:32]
        digest.update("".join([*lines, "\n"]).encode())
        lines.clear()
    yield digest.hexdigest()[:32]


def watched(sources: Sequence[str], root: str | None) -> list[str]:
    return [*sources, root] if root else list(sources)


def sources_are_there(record: BuildRecord) -> bool:
    return all(map(listing.is_there, watched(record.sources, record.options.get("root"))))


def definition_changed(record: BuildRecord, definition: Spec | None) -> bool:
    return definition is not None and bool(definition.sources) and definition.digest() != record.definition


def source_changed(stored: Stored, stop: threading.Event | None = None) -> bool:
    record = stored.record
    if record.is_sample or not sources_are_there(record):
        return False
    data_dir = stored.path.parent.parent
    now = fingerprint(
        listing.survey(source, data_dir) for source in watched(record.sources, record.options.get("root"))
    )
    with contextlib.suppress(DataError, OSError):  # A source that cannot be read leaves the built data usable.
        for recorded in [*record.fingerprint, None]:
            if stop and stop.is_set():
                break
            if next(now, None) != recorded:
                return True
    return False


def _changed_at_a_glance(stored: Stored) -> bool:
    if any(map(is_remote, stored.record.sources)):
        return False
    # In a thread, so that even a hung network drive holds up a load no longer than this.
    stop, answer = threading.Event(), []
    look = threading.Thread(target=lambda: answer.append(source_changed(stored, stop)), daemon=True)
    look.start()
    look.join(QUICK_LOOK_SECONDS)
    stop.set()
    return any(answer)


def _rebuild_command(stored: Stored, definition: Spec | None, file_format: str | None = None) -> str:
    name, data_dir = stored.record.name, str(stored.path.parent.parent)
    if definition and definition.in_code:
        return f"`my_datasets.build({name!r}, data_dir={data_dir!r}{f', {file_format=}' * bool(file_format)})`"
    flag = f" --file-format {file_format}" if file_format else ""
    return f"`my-datasets build {name} --data-dir {shlex.quote(data_dir)}{flag}`"


def sample_notice(name: str, data_dir: Path) -> str:
    return (
        f"{name} holds the bundled sample of drawn cats, not your photos. To use your own, run "
        f"`my-datasets build {name} --from DIR`, or put them in {data_dir / 'downloads' / 'manual' / name}."
    )


def check_before_reading(stored: Stored, definition: Spec | None, formats: tuple[str, ...], reader: str) -> None:
    """Refuses a file format that the reader cannot read, and warns of data that may not be what the user expects."""
    if stored.file_format not in formats:
        raise DataError(
            f"{stored.path} is in {stored.file_format} format, which {reader} cannot read. "
            f"Rebuild it with {_rebuild_command(stored, definition, formats[0])}."
        )
    record, command = stored.record, _rebuild_command(stored, definition)
    if record.is_sample:
        warn(sample_notice(record.name, stored.path.parent.parent))
    if record.is_capped:
        cap = record.output["max_examples_per_split"]
        warn(
            f"{record.name} was capped at {cap} examples a split (max_examples_per_split). Run {command} for all of it."
        )
    if definition_changed(record, definition):
        warn(f"{record.name} is stale: its entry has changed since it was built. Run {command} to rebuild it.")
    elif _changed_at_a_glance(stored):
        sources = " and ".join(record.sources)
        warn(
            f"{record.name} is stale: its source, {sources}, has changed since the build. Run {command} to rebuild it."
        )
