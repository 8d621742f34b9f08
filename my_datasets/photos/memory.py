"""All the threads that decode pictures share one budget of memory."""

import contextlib
import functools
import threading
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from my_datasets.photos.limits import BadPhoto, DamagedPhoto

_MOST = 1300 << 20
TRIFLE = 16 << 20  # Less than this is not worth a lock.


def room() -> int:
    """Returns the bytes that the machine, the container and the process's own limits leave."""
    import psutil

    process = psutil.Process()
    left = [psutil.virtual_memory().available]
    used = process.memory_info()
    if hasattr(process, "rlimit"):
        limits = [(psutil.RLIMIT_AS, used.vms), (psutil.RLIMIT_DATA, used.data)]
        left += [most - taken for kind, taken in limits if (most := process.rlimit(kind)[0]) >= 0]
    for limit in ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"):
        with contextlib.suppress(OSError, ValueError):
            left.append(int(Path(limit).read_text()) - used.rss)
    return int(min(left))


@functools.cache
def _budget() -> int:
    return min(room() // 2, _MOST)


class _Shared:
    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._taken = 0

    @contextlib.contextmanager
    def reserved(self, size: int) -> Iterator[None]:
        with self._changed:
            self._changed.wait_for(lambda: not self._taken or self._taken + size <= _budget())
            self._taken += size
        try:
            yield
        except Exception as error:
            # Some decoders call a failed allocation damage, so the room that this one needed is tried.
            if isinstance(error, DamagedPhoto) or not isinstance(error, BadPhoto):
                np.empty(size, np.uint8)
            raise
        finally:
            with self._changed:
                self._taken -= size
                self._changed.notify_all()


_shared = _Shared()


def reserved(size: int) -> contextlib.AbstractContextManager[None]:
    """Waits until `size` bytes are free. A picture that needs more than the whole budget runs alone."""
    return _shared.reserved(size) if size > TRIFLE else contextlib.nullcontext()
