"""The photo checks as a Beam pipeline.

Workers read the photos and leave their results in a shared folder, from which the launcher writes the shards. Every
step after the checks is therefore the same code as in a local build, and gives the same bytes.
"""

import os
import pickle
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from my_datasets.building.examples import Prepared
from my_datasets.building.parallel import chunked
from my_datasets.building.plan import weigh
from my_datasets.building.settings import Run
from my_datasets.errors import DataError, UsageError
from my_datasets.paths import as_path
from my_datasets.sources.layouts import Item


def run_task(location: str) -> str:
    """Safe to run twice, as runners do when a worker dies: a result appears whole or not at all."""
    task = as_path(location)
    try:
        work, items = pickle.loads(task.read_bytes())
    except FileNotFoundError as error:
        raise DataError(
            f"A worker cannot see {task}. Beam needs a data_dir and sources that all workers share."
        ) from error
    partial = task.with_name(f"{task.name}.{uuid.uuid4().hex}")
    partial.write_bytes(pickle.dumps([work(item) for item in items]))
    partial.replace(task.with_suffix(".done"))
    return location


def _pipeline_options(run: Run) -> Any:
    from apache_beam.options.pipeline_options import PipelineOptions, StandardOptions

    options = run.beam_options
    if not isinstance(options, PipelineOptions):
        flags = options.split(",") if isinstance(options, str) else options or []
        options = PipelineOptions([f"--{flag.removeprefix('--')}" for flag in flags])
    runner = run.beam_runner or options.view_as(StandardOptions).runner
    if not runner:
        raise UsageError("Name Beam's runner, such as runner=FnApiRunner: left unnamed, Beam downloads one.")
    if "Dask" in (runner if isinstance(runner, str) else type(runner).__name__):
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


def prepare_all(
    work: Callable[[Item], Prepared], splits: Mapping[str, Sequence[Item]], folder: Path, run: Run
) -> dict[str, Iterator[Prepared]]:
    """Each split's results, in the order of its items."""
    import apache_beam as beam

    options = _pipeline_options(run)
    folder.mkdir(parents=True, exist_ok=True)
    tasks: dict[str, list[Path]] = {split: [] for split in splits}
    for split, items in splits.items():
        # Tasks travel as files, since runners limit the size of a job's graph.
        for number, chunk in enumerate(chunked(items, weigh, min(max(len(items) // 16, 1), 500), 32 << 20)):
            tasks[split].append(folder / f"{split}-{number}.task")
            tasks[split][-1].write_bytes(pickle.dumps((work, chunk)))
    if locations := [os.fspath(task) for paths in tasks.values() for task in paths]:
        try:
            pipeline = beam.Pipeline(
                runner=None if run.beam_runner == "DaskRunner" else run.beam_runner, options=options
            )
        except ValueError as error:
            raise UsageError(f"Beam refused its options: {error}") from error
        _ = pipeline | "Tasks" >> beam.Create(locations) | "CheckPhotos" >> beam.Map(run_task)
        try:
            pipeline.run().wait_until_finish()
        except Exception as error:  # Each runner fails with exceptions of its own.
            raise DataError(f"The Beam pipeline failed, and the previous dataset is untouched: {error!r}") from error
    return {split: _results(paths) for split, paths in tasks.items()}


def _results(tasks: list[Path]) -> Iterator[Prepared]:
    for task in tasks:
        done = task.with_suffix(".done")
        if not done.exists():
            raise DataError(f"The Beam pipeline ended without writing {done}. See the runner's log, and build again.")
        results = pickle.loads(done.read_bytes())
        done.unlink()
        yield from results
