"""This file prepares the place where an export goes."""

import contextlib
import tempfile
from collections.abc import Iterator
from pathlib import Path

from my_datasets import files
from my_datasets.errors import DataError, UsageError
from my_datasets.files import Location, Remote
from my_datasets.parallel import ordered_map


@contextlib.contextmanager
def fresh(out: Location) -> Iterator[Path]:
    """Yields a path to write to, inside a scratch folder. It becomes `out` only once it is whole."""
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise UsageError(f"{out} exists already, and nothing is ever overwritten. Give a new path or an empty folder.")
    if isinstance(out, Remote):
        with tempfile.TemporaryDirectory() as local:
            yield (draft := Path(local, "draft"))
            _upload(draft, out)
        return
    scratch = (out if out.is_dir() else out.parent) / f".exporting-{files.random_name()[:8]}"
    try:
        scratch.mkdir(parents=True)
        yield (draft := scratch / "draft")
        if out.is_dir():  # It may be the working directory, which must not be replaced.
            for path in list(draft.iterdir()):
                path.rename(out / path.name)
        else:
            draft.rename(out)
    except OSError as error:
        raise DataError(f"Could not write {out}: {error}. Check the free space and the permissions.") from error
    finally:
        files.remove_tree(scratch)


def _upload(draft: Path, out: Remote) -> None:
    """The tables go last, so that an export that has them is whole."""
    if draft.is_file():
        out.upload(draft)
    paths = [path for path in draft.rglob("*") if path.is_file()]
    for is_table in (False, True):
        chosen = [path for path in paths if (path.stem == "metadata") == is_table]
        upload = lambda path: (out / path.relative_to(draft).as_posix()).upload(path)  # noqa: E731
        list(ordered_map(upload, chosen, lambda _: 0, files.REQUESTS_AT_ONCE, 1))
