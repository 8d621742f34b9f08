"""Beam's options and runner, from any of the forms in which users give them."""

import contextlib
import io
import shlex
from collections.abc import Collection, Sequence
from typing import Any

from my_datasets.building.request import Run
from my_datasets.errors import UsageError

_DOWNLOADING_RUNNERS = ("direct", "switchingdirect", "testdirect", "prism", "interactive")
_DASK_RUNNER = "apache_beam.runners.dask.dask_runner.DaskRunner"  # Beam knows it only by its full name.


def _as_argv(given: str | Sequence[str], known: Collection[str]) -> list[str]:
    """An ordinary argv stays as it is. Flags may also lack their dashes, and stand in one text between commas."""
    if isinstance(given, str):
        given = shlex.split(given) if given.startswith("--") and "," not in given else given.split(",")
    argv = []
    awaits_value = False
    for word in map(str, given):
        is_value = awaits_value and not word.startswith("--") and word.partition("=")[0] not in known
        argv.append(word if is_value else f"--{word.removeprefix('--')}")
        awaits_value = word.startswith("--") and "=" not in word
    return argv


def _parsed(given: Any) -> Any:
    from apache_beam.options.pipeline_options import PipelineOptions

    complaint = io.StringIO()
    try:
        with contextlib.redirect_stderr(complaint):
            if not isinstance(given, PipelineOptions):
                given = PipelineOptions(_as_argv(given or [], PipelineOptions([]).get_all_options()))
            given.get_all_options()
    except SystemExit as error:  # Beam parses with argparse, which ends the process.
        cause = complaint.getvalue().rpartition("error: ")[2].strip()
        raise UsageError(f"Beam refused its options: {cause}. Give them as in runner=FnApiRunner.") from error
    return given


def _prepare_for_dask(options: Any) -> None:
    from apache_beam.utils.interactive_utils import is_in_notebook

    if is_in_notebook():
        raise UsageError("Beam's Dask runner refuses to run in a notebook. Run `!my-datasets build` there instead.")
    try:
        from apache_beam.runners.dask.dask_runner import DaskOptions
    except (ImportError, AttributeError) as error:
        raise UsageError("The Dask runner needs the `dask` extra: pip install 'dask[distributed]'.") from error
    dask = options.view_as(DaskOptions)
    if not dask.npartitions and not dask.partition_size:
        dask.partition_size = 1  # Its default of 128 tasks would leave all workers but one idle.


def checked(run: Run) -> tuple[Any, Any]:
    """Returns the options and the runner, as a `beam.Pipeline` takes them."""
    try:
        from apache_beam.options.pipeline_options import StandardOptions
    except ImportError as error:
        raise UsageError("A build on Beam needs apache-beam. Install it, or build without Beam's options.") from error

    options = _parsed(run.beam_options)
    runner = run.beam_runner or options.view_as(StandardOptions).runner
    if not runner:
        raise UsageError("Name Beam's runner, such as runner=FnApiRunner: left unnamed, Beam downloads one.")
    name = runner.rpartition(".")[2] if isinstance(runner, str) else type(runner).__name__
    kind = name.lower().removesuffix("runner")  # Beam ignores the case and this ending.
    if kind in _DOWNLOADING_RUNNERS and not options.get_all_options(drop_default=True).get("prism_location"):
        raise UsageError(
            f"{name} downloads the Prism runner. Name Beam's runner as runner=FnApiRunner, which runs offline, "
            "or give your own copy of Prism as prism_location."
        )
    if kind == "dask":
        _prepare_for_dask(options)
        runner = _DASK_RUNNER if runner == name else runner
    return options, runner
