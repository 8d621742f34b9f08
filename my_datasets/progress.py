"""A progress bar for long work."""

import sys
import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")

_QUIET_SECONDS = 1


def with_progress(items: Iterable[T], label: str, total: int | None, unit: str = "photos") -> Iterator[T]:
    """Shows a bar on stderr once the work has lasted a second. Short work does not even import it."""
    remaining = iter(items)
    deadline = time.monotonic() + _QUIET_SECONDS
    for done, item in enumerate(remaining, 1):
        yield item
        if time.monotonic() > deadline:
            from tqdm import tqdm

            interval = 0.1 if sys.stderr.isatty() else 5  # A log file keeps every update.
            yield from tqdm(remaining, label, total, leave=False, unit=f" {unit}", initial=done, mininterval=interval)
