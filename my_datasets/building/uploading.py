"""Replacing a dataset in a bucket, which has neither locks nor a rename.

All that a build uploads has its tag in the name. One request, the upload of my_datasets.json, then makes it the
dataset. Only after that are the files with fixed names copied for stock TFDS, and the old build deleted.
"""

import contextlib
import re
import secrets
import tempfile
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

from my_datasets import files
from my_datasets.building.request import Draft
from my_datasets.errors import DataError, StorageError
from my_datasets.files import Remote
from my_datasets.parallel import ordered_map
from my_datasets.stored.dataset import Stored, private_folder
from my_datasets.stored.record import INFO_NAME, RECORD_NAME, BuildRecord

_TAGGED = re.compile(r"(?:^|\.)(b([0-9]{10})x[0-9a-f]{12})(?:/|\.(?:tfrecord|array_record|parquet)-)")
_ABANDONED_SECONDS = 7 * 24 * 3600  # No build lasts so long.


def _tag_of(name: str) -> str:
    match = _TAGGED.search(name)
    return match[1] if match else ""


def _delete(target: Remote, names: Iterable[str]) -> None:
    for _ in ordered_map(lambda name: (target / name).unlink(), names, len, files.REQUESTS_AT_ONCE, 1):
        continue


@contextlib.contextmanager
def drafted(target: Remote) -> Iterator[Draft]:
    tag = f"b{int(time.time()):010d}x{secrets.token_hex(6)}"
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory() as scratch:
        try:
            yield Draft(
                Path(folder), Path(scratch), shards=target, shared=private_folder(target, tag) / ".work", tag=tag
            )
        finally:
            # An upload that reported an error may have arrived, so the bucket says whether this build is the dataset.
            with contextlib.suppress(StorageError):
                mine = [one.path for one in target.walk() if _tag_of(one.path) == tag]
                is_current = (now := Stored.at(target)) and now.record.tag == tag
                _delete(target, [name for name in mine if not is_current or "/.work/" in name])


def publish(draft: Draft, target: Remote, record: BuildRecord) -> None:
    new = Stored(target, record)
    found = {one.path: one.size for one in target.walk()}
    before = Stored.at(target)
    ours = before.own_names() if before else set()
    if taken := [name for name in new.description_names() if name in found and name not in ours]:
        raise DataError(f"{target / taken[0]} is not ours, and the new dataset has a file of that name. Move it.")
    for shard in new.shards(record.output["file_format"]):
        if found.get(shard.path.name) != record.files[shard.path.name]:
            raise StorageError(f"{shard.path} did not arrive whole, so nothing was published. Build again.")
    for name in new.description_names():
        files.copy(draft.folder / name, new.file(name))
    replaced = Stored.at(target)
    replaced_names = replaced.own_names() if replaced else set()
    (target / RECORD_NAME).write_bytes(record.as_bytes())
    current = copy_for_tfds(target)

    kept = current.own_names() if current else set()
    current_tag = current.record.tag if current else None
    old_tag = replaced.record.tag if replaced else ""
    leftovers = []
    for name in (one.path for one in target.walk()):
        is_current = name in kept or _tag_of(name) == current_tag
        if not is_current and (name in replaced_names or _is_finished_with(name, old_tag)):
            leftovers.append(name)
    _delete(target, leftovers)


def _is_finished_with(name: str, replaced_tag: str) -> bool:
    """Any other tag may be that of a build that is still running."""
    match = _TAGGED.search(name)
    return match is not None and (match[1] == replaced_tag or int(match[2]) < time.time() - _ABANDONED_SECONDS)


def is_copied_for_tfds(stored: Stored) -> bool:
    with contextlib.suppress(FileNotFoundError):
        return stored.record.tag.encode() in (stored.path / INFO_NAME).read_bytes()
    return False


def copy_for_tfds(target: Remote) -> Stored | None:
    """Gives the current build's files their fixed names, and returns that build.

    TFDS loads nothing without dataset_info.json, so that goes first and comes back last.
    """
    current = Stored.at(target)
    while current and current.record.tag:
        with contextlib.suppress(FileNotFoundError):  # Another build has replaced it.
            (target / INFO_NAME).unlink()
            for name in sorted(current.description_names(), key=lambda name: name == INFO_NAME):
                files.copy(current.file(name), target / name)
        copied = current
        current = Stored.at(target)
        if current == copied:
            break
    return current


def delete(stored: Stored) -> None:
    target = Remote(str(stored.path))
    names = [one.path for one in target.walk() if _is_finished_with(one.path, stored.record.tag)]
    _delete(target, names)
