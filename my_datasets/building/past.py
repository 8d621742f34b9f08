"""What a build follows: the last build, or the entry's lock. It gives the history, and is compared with the result."""

import contextlib
import functools
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass

from my_datasets.building import commands, guards
from my_datasets.building.request import Request
from my_datasets.errors import DataError, StorageError
from my_datasets.example.remarks import Event
from my_datasets.history import lock
from my_datasets.history.cache import Cache
from my_datasets.history.difference import Difference, compare
from my_datasets.history.last import History
from my_datasets.history.snapshot import Snapshot, snapshot_of
from my_datasets.sources.selection import selection_of
from my_datasets.spec import IN_MEMORY, Spec, short_names, source_name
from my_datasets.stored.dataset import Stored


def _readable(snapshot: Snapshot) -> Snapshot:
    """A dataset that is damaged is a reason to rebuild, and has no examples to keep."""

    def read_lines() -> list[str]:
        try:
            return list(snapshot.read_lines())
        except StorageError:
            raise
        except (DataError, OSError, ValueError, KeyError):
            return []

    return Snapshot(read_lines, snapshot.classes, snapshot.options, snapshot.given, snapshot.features, snapshot.id)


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
        still_there: Callable[[], Collection[str]],
        identities: Callable[[], Mapping[str, str]] = dict,
    ) -> Difference | None:
        """Returns how the new build differs from the last, unless the lock or the guard stops it."""
        is_capped = self.request.output.max_examples_per_split is not None
        if self.locked and self.spec.lock and not (self.request.run.relocks or is_capped):
            guards.require_as_locked(self.spec.name, self.spec.lock, self.locked, new)
        if not (self.previous and self.last):
            return None
        knew_only_hashes = any(line.rpartition("\t")[2].startswith("r") for line in self.last.lines[:1])
        difference = compare(self.last, new, identities() if knew_only_hashes else None)
        if self.is_in_place and self._has_same_source and not (self.request.run.force or self.locked):
            with commands.for_each_way(self.spec, self.request):
                there = still_there() if 2 * len(difference.removed) > len(self.last.lines) else ()
                guards.require_harmless(self.previous, self.last, new, difference, there)
        return difference
