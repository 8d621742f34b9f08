"""Long work runs as an ordered map over threads, with a progress bar.

Reading, hashing and decoding all release the GIL. Unlike processes, threads need no `__main__` guard, work in
notebooks and in daemonic workers, and share one copy of the libraries.
"""

import contextlib
import functools
import math
import os
import sys
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

_TASKS_AHEAD = 2
_QUIET_SECONDS = 1


def usable_cores() -> int:
    """Returns the cores that this process may use, under CPU affinity and a container's quota."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    with contextlib.suppress(OSError, ValueError):
        quota, period = Path("/sys/fs/cgroup/cpu.max").read_text().split()
        cores = min(cores, math.ceil(int(quota) / int(period)))
    return cores


def chunked(items: Iterable[T], weigh: Callable[[T], int], most: int, most_bytes: int) -> Iterator[list[T]]:
    chunk: list[T] = []
    weight = 0
    for item in items:
        chunk.append(item)
        weight += weigh(item)
        if len(chunk) >= most or weight >= most_bytes:
            yield chunk
            chunk = []
            weight = 0
    if chunk:
        yield chunk


def each(function: Callable[[T], R], items: list[T]) -> list[R]:
    return list(map(function, items))


def ordered_map(
    function: Callable[[T], R],
    items: Iterable[T],
    weigh: Callable[[T], int],
    workers: int | None = None,
    most: int = 80,
    executor: Callable[[int], Executor] = ThreadPoolExecutor,
) -> Iterator[R]:
    """This is `ordered_chunks` for a function of one item."""
    return ordered_chunks(functools.partial(each, function), items, weigh, workers, most, executor)


def ordered_chunks(
    function: Callable[[list[T]], list[R]],
    items: Iterable[T],
    weigh: Callable[[T], int],
    workers: int | None = None,
    most: int = 80,
    executor: Callable[[int], Executor] = ThreadPoolExecutor,
) -> Iterator[R]:
    """Runs only a few tasks for each worker before its consumer.

    A task has `most` items, or fewer if `weigh` gives them 2 MB.
    """
    workers = workers or usable_cores()
    pending: deque[Future[list[R]]] = deque()
    pool = executor(workers)
    try:
        for chunk in chunked(items, weigh, most, most_bytes=2 << 20):
            try:
                pending.append(pool.submit(function, chunk))
            except RuntimeError as error:  # There was no room for another thread's stack.
                raise MemoryError(str(error)) from error
            if len(pending) > _TASKS_AHEAD * workers:
                yield from pending.popleft().result()
        while pending:
            yield from pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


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
