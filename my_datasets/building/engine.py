"""An `Engine` runs a build's work on threads or on Beam."""

import functools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

from my_datasets import files, parallel
from my_datasets.building import beam
from my_datasets.building.request import Draft, Run
from my_datasets.files import Location, Remote
from my_datasets.parallel import with_progress
from my_datasets.planning.sample import Sample, weigh
from my_datasets.sources import bucket

T = TypeVar("T")
R = TypeVar("R")


@dataclass(frozen=True)
class Engine:
    run: Run
    draft: Draft

    @property
    def on_beam(self) -> bool:
        return self.run.beam_options is not None or self.run.beam_runner is not None

    def on_threads(
        self, function: Callable[[list[Sample]], list[R]], samples: Sequence[Sample], label: str
    ) -> Iterator[R]:
        """`function` takes several samples at a time."""
        if bucket.holds(samples[0].file):  # Reading is mostly waiting, so more run at once than there are cores.
            workers = max(self.run.workers or 0, files.REQUESTS_AT_ONCE)
            results = parallel.ordered_chunks(function, samples, weigh, workers, most=1)
        else:
            results = parallel.ordered_chunks(function, samples, weigh, self.run.workers)
        return with_progress(results, label, len(samples))

    def tasks(self, function: Callable[[T], R], arguments: Iterable[T]) -> Iterator[R]:
        """Runs a Beam task for each argument."""
        return beam.run_tasks(function, arguments, self.draft.shared, self.run)

    def map(self, function: Callable[[Sample], R], samples: Sequence[Sample], label: str) -> Iterator[R]:
        if not self.on_beam:
            return self.on_threads(functools.partial(parallel.each, function), samples, label)
        results = self.tasks(functools.partial(beam.list_in_worker, function), beam.chunks(samples))
        return (result for chunk in results for result in chunk)

    def reachable(self, file: Location) -> Location:
        """Returns the file, or a copy of it, where whatever runs the checks can read pieces of it cheaply."""
        folder = self.draft.shared if self.on_beam else self.draft.scratch
        if isinstance(file, Remote) == isinstance(folder, Remote) or (self.on_beam and isinstance(file, Remote)):
            return file
        files.copy(file, copy := folder / f"copy-{files.random_name()}")
        return copy
