"""What a build follows: the last build, or the entry's lock. It gives the history, and is compared with the result."""

import contextlib
import functools
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, replace

from my_datasets.building import commands, guards
from my_datasets.building.request import Request
from my_datasets.detection.reading import Reading
from my_datasets.errors import DataError, StorageError, Way
from my_datasets.example.remarks import Event
from my_datasets.files import Json
from my_datasets.history import lock, wording
from my_datasets.history.cache import Cache
from my_datasets.history.difference import Difference, compare
from my_datasets.history.last import History
from my_datasets.history.snapshot import Snapshot, snapshot_of
from my_datasets.history.wording import Change
from my_datasets.labels.sidecars import stem_of
from my_datasets.options import Options
from my_datasets.photos.formats import has_picture_suffix
from my_datasets.sources.file import is_clutter
from my_datasets.sources.selection import selection_of
from my_datasets.sources.survey import Purpose, Survey
from my_datasets.spec import IN_MEMORY, Spec, short_names, source_name
from my_datasets.stored.dataset import Stored

_FOUND_ANEW = ("detect", "classes", "rename", "mask_classes")  # These follow from the labels, which new photos add to.


def _readable(snapshot: Snapshot) -> Snapshot:
    """A dataset that is damaged is a reason to rebuild, and has no examples to keep."""

    def read_lines() -> list[str]:
        try:
            return list(snapshot.read_lines())
        except StorageError:
            raise
        except (DataError, OSError, ValueError, KeyError):
            return []

    return replace(snapshot, read_lines=read_lines)


@dataclass(frozen=True)
class Past:
    request: Request
    spec: Spec
    previous: Stored | None  # The dataset that is replaced, or else the version that is followed.

    @functools.cached_property
    def locked(self) -> Snapshot | None:
        return lock.read(self.spec.lock)

    @functools.cached_property
    def last(self) -> Snapshot | None:
        return _readable(snapshot_of(self.previous)) if self.previous else None

    @functools.cached_property
    def cache(self) -> Cache:
        run = self.request.run
        return Cache(None if run.force or run.beam_options or run.beam_runner else self.previous)

    @property
    def is_in_place(self) -> bool:
        return self.previous is not None and self.previous.path == self.request.target

    @functools.cached_property
    def _has_same_source(self) -> bool:
        """One source in common is enough, and so is another pattern for the same folder."""
        assert self.previous
        record = self.previous.record
        before, now = (
            {selection_of(name).root for name in names}
            for names in (record.sources, map(source_name, self.spec.sources))
        )
        return not record.is_sample and (bool((before & now) - {IN_MEMORY}) or not (before or now))

    def _listed_sources(self) -> Collection[str]:
        assert self.previous
        record = self.previous.record
        if not (self.spec.options.exclude and record.is_merged):
            return record.sources
        with contextlib.suppress(FileNotFoundError, ValueError):
            paths = [row["path"] for row in self.previous.ignored_for(Event.EXCLUDED)]
            named = zip(record.sources, short_names(record.sources), strict=True)
            return [source for source, name in named if any(path.startswith(f"{name}/") for path in paths)]
        return ()

    def history(self) -> History | None:
        if self.locked:
            return History(self.locked, has_same_source=True)
        if not (self.previous and self.last) or self.previous.record.is_sample:
            return None
        return History(
            self.last, self._has_same_source, self.request.run.force, not self.is_in_place, self._listed_sources()
        )

    def judged(
        self,
        new: Snapshot,
        sources: list[str],
        kind: str,
        still_there: Callable[[], Collection[str]],
        identities: Callable[[], Mapping[str, str]] = dict,
    ) -> list[Change]:
        """Returns what the summary says of a rebuild, unless the lock or the guard stops it."""
        is_capped = self.request.output.max_examples_per_split is not None
        if self.locked and self.spec.lock and not (self.request.run.relocks or is_capped):
            guards.require_as_locked(self.spec.name, self.spec.lock, self.locked, new)
        if not (self.previous and self.last):
            return []
        knew_only_hashes = any(line.rpartition("\t")[2].startswith("r") for line in self.last.lines[:1])
        difference = compare(self.last, new, identities() if knew_only_hashes else None)
        # A source that has moved is known by its photos.
        has_most_photos = 2 * len(difference.removed) < len(self.last.lines) and not self.previous.record.is_sample
        is_same_set = self._has_same_source or has_most_photos
        if self.is_in_place and is_same_set and not (self.request.run.force or self.locked):
            with commands.for_each_way(self.spec, self.request):
                there = still_there() if 2 * len(difference.removed) > len(self.last.lines) else ()
                guards.require_harmless(self.previous, self.last, new, difference, there)
        return self._changes(self.previous, difference, sources, kind)

    def _changes(self, old: Stored, difference: Difference, sources: list[str], kind: str) -> list[Change]:
        found = [
            *_of_the_build(old, sources, kind, vars(self.request.output)),
            *wording.of_options(difference),
            *wording.of_features(difference),
            *wording.of_examples(difference),
        ]
        if not self.is_in_place:
            summary = "The differences follow." if found else "Nothing differs."
            return [Change(f"Version {old.version} stays, and this one is compared with it. {summary}"), *found]
        if converted := old.file_formats[1:]:
            found.append(Change(f"The copies in {' and '.join(converted)} went with the old data. Convert it again."))
        return found


def _has_only_gained_photos(previous: Stored, surveyed: Survey) -> bool:
    """A new photo may bring files of its own name."""
    now = {file.path for part in surveyed if part.purpose is Purpose.SOURCE for file in part.files}
    before = {row["path"] for row in previous.manifest()}
    if previous.record.is_merged:
        before = {path.split("/", depth)[-1] for path in before for depth in (1, 2)}
    new = {path for path in now - before if not is_clutter(path)}
    photos = {path for path in new if has_picture_suffix(path)}
    stems = set(map(stem_of, photos))
    return all(stem_of(path.rpartition(".")[0]) in stems for path in new - photos)


def last_reading(given: Reading, surveyed: Survey, previous: Stored | None, request: Request) -> Reading | None:
    """Returns how the last build read the source, if that has only gained photos. It must not begin to stop."""
    if previous is None or previous.record.sources != list(map(source_name, given.sources)):
        return None
    record = previous.record
    has_same_options = Options().updated(record.options) == given.options and record.stated_kind == given.kind
    if not has_same_options or (request.run.force and not record.reading):
        return None
    with contextlib.suppress(FileNotFoundError, ValueError, KeyError):  # A damaged manifest tells nothing.
        if _has_only_gained_photos(previous, surveyed):
            found = {name: value for name, value in record.reading.items() if name not in _FOUND_ANEW}
            return given.taking(Way("", found))._replace(found=tuple(record.found))
    return None


def _of_the_build(old: Stored, sources: list[str], kind: str, output: Json) -> Iterator[Change]:
    before = old.record
    if before.sources != sources:
        yield Change(f"The source was {' and '.join(before.sources) or 'the builder alone'}.")
    if before.kind != kind:
        yield Change(f"The kind was {before.kind}, and is now {kind}.", not before.is_sample)
    for name, value in output.items():
        if before.output.get(name) != value:
            yield Change(f"{name} was {before.output.get(name) or 'not set'}, and is now {value or 'not set'}.")
