"""TensorFlow's threads stay out of our Python code once the interpreter begins to exit.

An iterator that is still alive goes on prefetching. Python ends such a thread when it next takes the GIL, and inside
OpenCV that aborts the process.
"""

import atexit
import contextlib
import threading
from collections.abc import Iterator

_changed = threading.Condition()
_running, _exiting = 0, False


@contextlib.contextmanager
def holding_off_exit() -> Iterator[None]:
    global _running
    with _changed:
        _running += 1
    try:
        yield
    finally:
        with _changed:
            _running -= 1
            _changed.notify_all()


def is_exiting() -> bool:
    return _exiting


@atexit.register
def _wait_for_quiet() -> None:
    global _exiting
    with _changed:
        _exiting = True
        # Calls go on arriving, and returning at once, until the pipeline's buffers are full.
        while _changed.wait(0.02) or _running:
            continue
