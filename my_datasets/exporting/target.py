"""Where an export goes."""

import contextlib
import shutil
import uuid
from collections.abc import Iterator
from pathlib import Path

from my_datasets.errors import DataError, UsageError


@contextlib.contextmanager
def fresh(out: Path) -> Iterator[Path]:
    """A path to write to, inside a scratch folder. It becomes `out` only once it is whole."""
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise UsageError(f"{out} exists already, and nothing is ever overwritten. Give a new path or an empty folder.")
    scratch = (out if out.is_dir() else out.parent) / f".exporting-{uuid.uuid4().hex[:8]}"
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
        shutil.rmtree(scratch, ignore_errors=True)
