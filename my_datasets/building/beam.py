"""Running tasks on Beam.

Tasks and their results travel as files in a folder that all workers share, since runners limit the size of a job's
graph. The pipeline itself carries only their names.
"""

import pickle
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeVar

from my_datasets import files, parallel
from my_datasets.building.request import Run
from my_datasets.errors import DataError, UsageError
from my_datasets.files import Location, as_path
from my_datasets.planning.items import Item, weigh
from my_datasets.sources import bucket

T = TypeVar("T")
R = TypeVar("R")

_DOWNLOADING_RUNNERS = ("DirectRunner", "SwitchingDirectRunner", "TestDirectRunner", "PrismRunner", "InteractiveRunner")


def chunks(items: Sequence[Item]) -> Iterator[list[Item]]:
    return parallel.chunked(items, weigh, min(max(len(items) // 16, 1), 2000), 32 << 20)


def map_in_worker(function: Callable[[Item], R], items: Sequence[Item]) -> Iterator[R]:
    """The runner fills the cores, so threads serve only to overlap the reads from a bucket."""
    if bucket.holds(items[0].entry):
        return parallel.ordered_map(function, items, weigh, files.REQUESTS_AT_ONCE // 2, 1)
    return map(function, items)


def list_in_worker(function: Callable[[Item], R], items: Sequence[Item]) -> list[R]:
    return list(map_in_worker(function, items))


def run_task(location: str) -> str:
    """Safe to run twice, as runners do when a worker dies: a result appears whole or not at all."""
    try:
        function, argument = pickle.loads(as_path(f"{location}.task").read_bytes())
    except FileNotFoundError as error:
        raise DataError(
            f"A worker cannot see {location}.task. Beam needs a data_dir and sources that all workers share."
        ) from error
    try:
        result = function(argument)
    except (DataError, UsageError, MemoryError) as error:  # For the launcher to raise in its own words.
        result = error
    with files.writing(as_path(f"{location}.done")) as draft:
        draft.write_bytes(pickle.dumps(result))
    return location


def pipeline_options(run: Run) -> Any:
    try:
        from apache_beam.options.pipeline_options import PipelineOptions, StandardOptions
    except ImportError as error:
        raise UsageError("A build on Beam needs apache-beam. Install it, or build without Beam's options.") from error

    options = run.beam_options
    if not isinstance(options, PipelineOptions):
        flags = options.split(",") if isinstance(options, str) else options or []
        options = PipelineOptions([f"--{flag.removeprefix('--')}" for flag in flags])
    runner = run.beam_runner or options.view_as(StandardOptions).runner
    if not runner:
        raise UsageError("Name Beam's runner, such as runner=FnApiRunner: left unnamed, Beam downloads one.")
    name = runner.rpartition(".")[2] if isinstance(runner, str) else type(runner).__name__
    downloads = f"{name.lower().removesuffix('runner')}runner" in map(str.lower, _DOWNLOADING_RUNNERS)
    if downloads and not options.get_all_options(drop_default=True).get("prism_location"):
        raise UsageError(
            f"{name} downloads the Prism runner. Name Beam's runner as runner=FnApiRunner, which runs offline, "
            "or give your own copy of Prism as prism_location."
        )
    if "Dask" in name:
        try:
            from apache_beam.runners.dask.dask_runner import DaskOptions
        except (ImportError, AttributeError) as error:
            raise UsageError("The Dask runner needs the `dask` extra: pip install 'dask[distributed]'.") from error
        if runner == "DaskRunner":  # Beam knows it only by its full name.
            options.view_as(StandardOptions).runner = "apache_beam.runners.dask.dask_runner.DaskRunner"
        dask = options.view_as(DaskOptions)
        if not dask.npartitions and not dask.partition_size:
            dask.partition_size = 1  # Its default of 128 tasks would leave all workers but one idle.
    return options


def run_tasks(function: Callable[[T], R], arguments: Iterable[T], folder: Location, run: Run) -> Iterator[R]:
    """One pipeline. The results come in order, and are read one at a time."""
    options = pipeline_options(run)
    stage = files.random_name()
    locations = []
    import apache_beam as beam

    for number, argument in enumerate(arguments):
        locations.append(str(folder / f"{stage}-{number}"))
        as_path(f"{locations[-1]}.task").write_bytes(pickle.dumps((function, argument)))
    if locations:
        try:
            pipeline = beam.Pipeline(None if run.beam_runner == "DaskRunner" else run.beam_runner, options)
        except ValueError as error:
            raise UsageError(f"Beam refused its options: {error}") from error
        # Without the reshuffle, a runner may fuse all tasks into the one step that lists them.
        _ = pipeline | "Tasks" >> beam.Create(locations, reshuffle=True) | "Run" >> beam.Map(run_task)
        try:
            pipeline.run().wait_until_finish()
        except Exception as error:  # Each runner fails with exceptions of its own.
            raise DataError(f"The Beam pipeline failed, and the previous dataset is untouched: {error!r}") from error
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
