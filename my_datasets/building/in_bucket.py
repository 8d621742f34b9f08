"""How a dataset is replaced in a bucket, which has neither locks nor a rename.

All that a build uploads has its tag in the name. One request, the upload of my_datasets.json, then makes it the
dataset. Only after that are the files with fixed names copied for stock TFDS, and the old build deleted.
"""

import contextlib
import re
import secrets
import tempfile
import time
from collections.abc import Collection, Iterator
from pathlib import Path

from my_datasets import files
from my_datasets.building.request import Draft
from my_datasets.errors import DataError, Refused, StorageError, warn
from my_datasets.files import Remote
from my_datasets.parallel import ordered_map
from my_datasets.stored.dataset import Stored, private_folder
from my_datasets.stored.record import INFO_NAME, RECORD_NAME, TAG, BuildRecord

_TAGGED = re.compile(rf"(?:^|\.)({TAG})(?:/|\.(?:tfrecord|array_record|parquet)-)")
_PUBLISHED = "published"  # In the private folder of a build that has been the dataset, and so is not still running.
_ABANDONED_SECONDS = 7 * 24 * 3600  # No build lasts so long.


def _tag_of(name: str) -> str:
    match = _TAGGED.search(name)
    return match[1] if match else ""


def _delete(target: Remote, names: Collection[str]) -> None:
    """The marks go last, so that another build can finish this."""
    marks = [name for name in names if name.endswith(f"/{_PUBLISHED}")]
    for some in (set(names) - set(marks), marks):
        list(ordered_map(lambda name: (target / name).unlink(), some, len, files.REQUESTS_AT_ONCE, 1))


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
    (target / RECORD_NAME).write_bytes(record.as_bytes())
    new.file(_PUBLISHED).write_bytes(b"")
    copy_for_tfds(target)
    try:
        _delete_replaced(target, replaced)
    except Refused as error:
        warn(f"The new build is in place, and the files of earlier ones stay beside it. {error}")


def _delete_replaced(target: Remote, replaced: Stored | None) -> None:
    # Listed before the current build is read, a marked build that is not the current one can never be it again.
    names = [one.path for one in target.walk()]
    current = Stored.at(target)
    finished = {_tag_of(name) for name in names if name.endswith(f"/{_PUBLISHED}") or _is_abandoned(name)}
    leftovers = set()
    if replaced:
        finished.add(replaced.record.tag)
        leftovers = replaced.own_names() & set(names)
    leftovers |= _uploaded_by(finished - {"", current and current.record.tag}, names)
    _delete(target, leftovers - (current.own_names() if current else set()))


def _is_abandoned(name: str) -> bool:
    match = _TAGGED.search(name)
    return match is not None and int(match[2]) < time.time() - _ABANDONED_SECONDS


def _uploaded_by(tags: Collection[str], names: Collection[str]) -> set[str]:
    """Returns the tagged files of these builds, and the copies of them that have fixed names."""
    tagged = {name for name in names if _tag_of(name) in tags}
    copies = {name.partition("/")[2] for name in tagged} - {_PUBLISHED}
    return tagged | (copies & set(names))


def is_copied_for_tfds(stored: Stored) -> bool:
    with contextlib.suppress(FileNotFoundError):
        return stored.record.tag.encode() in (stored.path / INFO_NAME).read_bytes()
    return False


def _withdraw(file: Remote) -> None:
    if file.exists():
        try:
            file.unlink()
        except Refused:
            file.write_bytes(b"")  # TFDS refuses that too.


def copy_for_tfds(target: Remote) -> Stored | None:
    """Gives the current build's files their fixed names, and returns that build.

    TFDS loads nothing without dataset_info.json, so that goes first and comes back last.
    """
    current = Stored.at(target)
    while current and current.record.tag:
        with contextlib.suppress(FileNotFoundError):  # Another build has replaced it.
            _withdraw(target / INFO_NAME)
            for name in sorted(current.description_names(), key=lambda name: name == INFO_NAME):
                files.copy(current.file(name), target / name)
        copied = current
        current = Stored.at(target)
        if current == copied:
            break
    return current


def delete(stored: Stored) -> None:
    """Deletes what any build has uploaded there."""
    target = Remote(str(stored.path))
    names = [one.path for one in target.walk()]
    tags = set(map(_tag_of, names)) - {""}
    _delete(target, _uploaded_by(tags, names) - {RECORD_NAME})
