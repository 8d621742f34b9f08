"""This package is the `my-datasets` command.

Each command imports what it needs when it runs, so that all of them start quickly.
"""

import atexit
import gc
import logging
import os
import sys
import warnings

import click

from my_datasets.cli import add, build, diff, export, inspect, list_command, lock, remove, report, verify
from my_datasets.errors import DataError, UsageError, say


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="my_datasets")
def app() -> None:
    """Turn your own photos into TensorFlow datasets.

    \b
    Start with:
      my-datasets build cat_photos --from ~/Pictures/cats
    """


for _command in (
    build.build,
    add.add,
    list_command.list_datasets,
    remove.remove,
    inspect.inspect,
    diff.diff,
    lock.lock,
    export.export,
    verify.verify,
    report.report,
):
    app.add_command(_command)


def main() -> None:
    warnings.showwarning = lambda message, *args, **kwargs: say(f"Warning: {message}")
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")
    logging.getLogger("bs4").setLevel(logging.ERROR)  # Our own error says that a text does not decode.
    # numpy would start a pool of spinning threads that no command uses.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # A build makes an object for each photo and few cycles. By default, collecting takes a tenth of a short run.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    try:
        app(prog_name="my-datasets")
    except MemoryError:
        say("Error: out of memory. Give the process more, and try again.")
        sys.exit(1)
    except (DataError, UsageError, OSError) as error:
        say(f"Error: {error}")
        sys.exit(2 if isinstance(error, UsageError) else 1)
