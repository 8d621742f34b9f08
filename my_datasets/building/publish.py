"""A finished build is put in place, or deleted, on a disk or in a bucket."""

import contextlib
import itertools
import json
from collections.abc import Iterator, Sequence
from pathlib import Path

from my_datasets import files
from my_datasets.building import in_bucket, on_disk
from my_datasets.building.request import Draft
from my_datasets.files import Location, Remote
from my_datasets.stored.dataset import Stored, built_versions, children, higher_versions
from my_datasets.stored.description import DEFAULT_CONFIG_FILE
from my_datasets.stored.record import INFO_NAME, LOCK_NAME, RECORD_NAME, BuildRecord


@contextlib.contextmanager
def held(target: Location) -> Iterator[Stored | None]:
    """Locks the dataset at `target`, finishes what a stopped build left undone, and yields the dataset."""
    with on_disk.locked(target.parent) if isinstance(target, Path) else contextlib.nullcontext():
        stored = Stored.at(target)
        if stored and isinstance(target, Remote) and not in_bucket.is_copied_for_tfds(stored):
            stored = in_bucket.copy_for_tfds(target)
        yield stored


def drafted(target: Location) -> contextlib.AbstractContextManager[Draft]:
    return on_disk.drafted(target) if isinstance(target, Path) else in_bucket.drafted(target)


def publish(draft: Draft, target: Location, record: BuildRecord) -> None:
    if isinstance(target, Remote):
        in_bucket.publish(draft, target, record)
        return
    (draft.folder / RECORD_NAME).write_bytes(record.as_bytes())
    previous = Stored.at(target)
    on_disk.swap_in(draft.folder, target, previous.own_names() if previous else ())


def set_default_config(folder: Location, name: str) -> None:
    file = folder / DEFAULT_CONFIG_FILE
    file.parent.mkdir(parents=True, exist_ok=True)
    with files.writing(file, is_durable=True) as draft:
        draft.write_text(json.dumps({"default_config_name": name}))


def _out_of_the_way(path: Location) -> Location:
    """TFDS takes any folder that is named as a version for one, so the user's files must not hide a lower version."""
    if not isinstance(path, Path) or len(higher_versions(path)) == len(built_versions(path.parent)):
        return path
    names = (f"{path.name}-own-files{f'-{number}' if number > 1 else ''}" for number in itertools.count(1))
    return path.rename(next(other for name in names if not (other := path.with_name(name)).exists()))


def delete_builds(folder: Location, versions: Sequence[Location]) -> list[Location]:
    """Deletes the files that we built in these versions of one dataset, and returns the folders that hold others."""
    left = []
    for path in versions:
        with held(path) as stored:
            if stored:
                # First what makes it load, and last what says which files are ours, so that this can be repeated.
                for name in [INFO_NAME, *stored.own_names() - {RECORD_NAME}]:
                    (path / name).unlink(missing_ok=True)
                if isinstance(path, Remote):
                    in_bucket.delete(stored)
                (path / RECORD_NAME).unlink()
                _remove_if_empty(path)
                left += [_out_of_the_way(path)] if path.exists() else []
        _remove_if_empty(path.parent)
    if [path.name for path in children(folder)] == [".config"]:
        (folder / DEFAULT_CONFIG_FILE).unlink(missing_ok=True)
        _remove_if_empty(folder / ".config")
        _remove_if_empty(folder)
    return left


def _remove_if_empty(folder: Location) -> None:
    if isinstance(folder, Path) and {path.name for path in children(folder)} <= {LOCK_NAME}:
        with contextlib.suppress(OSError):
            (folder / LOCK_NAME).unlink(missing_ok=True)
            folder.rmdir()
