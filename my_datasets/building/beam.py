"""Tasks may run on Beam.

Tasks and their results travel as files in a folder that all workers share, since runners limit the size of a job's
graph. The pipeline itself carries only their names.
"""

import contextlib
import importlib
import pickle
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeVar

from my_datasets import files, parallel
from my_datasets.building import beam_options
from my_datasets.building.request import Run
from my_datasets.errors import DataError, MissingClient, UsageError
from my_datasets.files import Location, as_path
from my_datasets.planning.sample import Sample, weigh
from my_datasets.sources import bucket

T = TypeVar("T")
R = TypeVar("R")

_WORKER_FAULT = re.compile(r"A Beam worker [^\n]*?docs/clusters\.md says what workers need\.")


def chunks(samples: Sequence[Sample]) -> Iterator[list[Sample]]:
    return parallel.chunked(samples, weigh, min(max(len(samples) // 16, 1), 2000), 32 << 20)


def map_in_worker(function: Callable[[Sample], R], samples: Sequence[Sample]) -> Iterator[R]:
    """The runner fills the cores, so threads serve only to overlap the reads from a bucket."""
    if bucket.holds(samples[0].file):
        return parallel.ordered_map(function, samples, weigh, files.REQUESTS_AT_ONCE // 2, 1)
    return map(function, samples)


def list_in_worker(function: Callable[[Sample], R], samples: Sequence[Sample]) -> list[R]:
    return list(map_in_worker(function, samples))


def run_task(location: str) -> str:
    """Runs one task, whose result appears whole or not at all, since a runner may run it twice."""
    try:
        function, argument = pickle.loads(as_path(f"{location}.task").read_bytes())
    except FileNotFoundError as error:
        raise DataError(
            f"A worker cannot see {location}.task. Beam needs a data_dir and sources that all workers share."
        ) from error
    try:
        result = function(argument)
    except MissingClient:  # The launcher has it, so the message must say that a worker has not.
        raise
    except (DataError, UsageError, MemoryError) as error:  # For the launcher to raise in its own words.
        result = error
    with files.writing(as_path(f"{location}.done")) as draft:
        draft.write_bytes(pickle.dumps(result))
    return location


def _task_runner() -> Callable[[str], str]:
    """Beam sends an inner function whole, so its checks run on a worker with any version of this package, or none."""
    wanted = importlib.import_module("my_datasets").__version__

    def run_in_worker(location: str) -> str:
        import importlib

        advice = "docs/clusters.md says what workers need."
        try:
            package = importlib.import_module("my_datasets")
        except ImportError as error:
            raise RuntimeError(
                f"A Beam worker cannot import my_datasets ({error}). Install {wanted} there. {advice}"
            ) from None
        if package.__version__ != wanted:
            found = f"has my_datasets {package.__version__}, and this build has {wanted}"
            raise RuntimeError(f"A Beam worker {found}. Install the same version there. {advice}")
        try:
            return str(importlib.import_module("my_datasets.building.beam").run_task(location))
        except (package.UsageError, package.DataError) as error:
            raise RuntimeError(f"A Beam worker cannot do its task: {error} {advice}") from None

    return run_in_worker


def _run_pipeline(locations: Sequence[str], run: Run) -> None:
    options, runner = beam_options.checked(run)
    import apache_beam as beam

    try:
        pipeline = beam.Pipeline(runner, options)
    except (ValueError, ImportError) as error:
        raise UsageError(f"Beam refused its options: {error}") from error
    # Without the reshuffle, a runner may fuse all tasks into the one step that lists them.
    _ = pipeline | "Tasks" >> beam.Create(locations, reshuffle=True) | "Run" >> beam.Map(_task_runner())
    try:
        with contextlib.ExitStack() as stack:
            result = pipeline.run()
            if client := getattr(result, "client", None):  # Beam's Dask runner opens one, and never closes it.
                stack.callback(client.close)
            result.wait_until_finish()
    except Exception as error:  # Each runner fails with exceptions of its own.
        of_a_worker = _WORKER_FAULT.findall(str(error))
        cause = of_a_worker[-1] if of_a_worker else repr(error)
        raise DataError(f"The Beam pipeline failed, and the previous dataset is untouched: {cause}") from error


def run_tasks(function: Callable[[T], R], arguments: Iterable[T], folder: Location, run: Run) -> Iterator[R]:
    """Runs the tasks as one pipeline. The results come in order, and are read one at a time."""
    split = files.random_name()
    locations = []
    for number, argument in enumerate(arguments):
        locations.append(str(folder / f"{split}-{number}"))
        as_path(f"{locations[-1]}.task").write_bytes(pickle.dumps((function, argument)))
    if locations:
        _run_pipeline(locations, run)
    return map(_result, locations)


def _result(location: str) -> Any:
    try:
        result = pickle.loads(as_path(f"{location}.done").read_bytes())
    except FileNotFoundError as error:
        raise DataError(
            f"The Beam pipeline ended without writing {location}.done. See the runner's log, and build again."
        ) from error
    if isinstance(result, Exception):
        raise result
    return result
