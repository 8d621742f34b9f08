"""An export appears whole, and only where nothing was before."""

import contextlib
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from my_datasets import files
from my_datasets.errors import DataError, Refused, UsageError
from my_datasets.files import Location, Remote
from my_datasets.parallel import ordered_map

_SCRATCH = ".exporting-"
_CLAIM_SECONDS = 60


def _require_free(out: Location) -> None:
    if out.exists() and (not out.is_dir() or any(not path.name.startswith(_SCRATCH) for path in out.iterdir())):
        raise UsageError(f"{out} exists already, and nothing is ever overwritten. Give a new path or an empty folder.")


def _taken(out: Location) -> UsageError:
    return UsageError(f"Another export is writing to {out}. Wait for it, or give another path.")


@contextlib.contextmanager
def _scratch_for(out: Path) -> Iterator[Path]:
    """Every export to one path has the same scratch folder. Its lock ends with its process, so none is ever stale."""
    import filelock

    scratch = out / f"{_SCRATCH}here" if out.is_dir() else out.with_name(f"{_SCRATCH}{out.name}")
    scratch.mkdir(parents=True, exist_ok=True)
    lock = filelock.FileLock(scratch / "lock")
    try:
        lock.acquire(timeout=0)
    except filelock.Timeout:
        raise _taken(out) from None
    try:
        _require_free(out)
        for leftover in [*(out.glob(f"{_SCRATCH}*") if out.is_dir() else ()), scratch / "work"]:
            if leftover != scratch:
                files.remove_tree(leftover)
        (scratch / "work").mkdir()
        yield scratch / "work"
    finally:
        files.remove_tree(scratch / "work")
        lock.release()
        with contextlib.suppress(OSError):  # Windows deletes no open file, and another export may have it by now.
            (scratch / "lock").unlink(missing_ok=True)
            scratch.rmdir()


@contextlib.contextmanager
def _claimed(out: Remote) -> Iterator[None]:
    """A bucket has no locks. Each export leaves a claim, and gives way if it then sees another recent one."""
    prefix = f"{_SCRATCH}{out.name}-"
    folder = out.parent if "/" in out.url.partition("://")[2] else out
    claim = folder / f"{prefix}{int(time.time())}-{files.random_name()}"
    claim.write_bytes(b"claim")
    try:
        names = [path.name for path in folder.iterdir() if path.name.startswith(prefix) and path != claim]
        times = (name.removeprefix(prefix).partition("-")[0] for name in names)
        if any(when.isdecimal() and time.time() - int(when) < _CLAIM_SECONDS for when in times):
            raise _taken(out)
        _require_free(out)
        yield
    finally:
        with contextlib.suppress(Refused):  # An export needs no permission to delete.
            claim.unlink()


@contextlib.contextmanager
def fresh(out: Location) -> Iterator[Path]:
    """Yields a path to write to, inside a scratch folder. It becomes `out` only once it is whole."""
    _require_free(out)
    if isinstance(out, Remote):
        with tempfile.TemporaryDirectory() as local:
            yield (draft := Path(local, "draft"))
            with _claimed(out):
                _upload(draft, out)
        return
    try:
        with _scratch_for(out) as scratch:
            yield (draft := scratch / "draft")
            _require_free(out)
            if out.is_dir():  # It may be the working directory, which must not be replaced.
                for path in list(draft.iterdir()):
                    path.rename(out / path.name)
            else:
                draft.rename(out)
    except OSError as error:
        raise DataError(f"Could not write {out}: {error}. Check the free space and the permissions.") from error


def _upload(draft: Path, out: Remote) -> None:
    """The tables go last, so that an export that has them is whole."""
    if draft.is_file():
        out.upload(draft)
    paths = [path for path in draft.rglob("*") if path.is_file()]
    for is_table in (False, True):
        chosen = [path for path in paths if (path.stem == "metadata") == is_table]
        upload = lambda path: (out / path.relative_to(draft).as_posix()).upload(path)  # noqa: E731
        list(ordered_map(upload, chosen, lambda _: 0, files.REQUESTS_AT_ONCE, 1))
