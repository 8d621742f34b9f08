"""Objects in a bucket, listed a thousand at a time."""

from collections.abc import Iterator
from dataclasses import dataclass

from my_datasets import files
from my_datasets.errors import StorageError
from my_datasets.files import Listed, Remote
from my_datasets.sources.entry import Entry
from my_datasets.stored.record import RECORD_NAME, STAGING


@dataclass(frozen=True)
class Objects:
    """Loads objects by their path below a prefix."""

    root: Remote

    def __call__(self, relative: str, limit: int) -> bytes:
        try:
            return (self.root / relative).read_range(0, limit)
        except FileNotFoundError as error:
            raise StorageError(f"{self.root / relative} was listed, and is gone now. Build again.") from error


def holds(entry: Entry) -> bool:
    return isinstance(entry.loader, Objects)


def _entries(root: Remote, found: list[Listed]) -> Iterator[Entry]:
    objects = Objects(root)
    return (Entry(one.path, objects, one.path, one.size, one.stamp) for one in found)


def walk(source: Remote, target: files.Location | None = None) -> Iterator[Entry]:
    """A prefix, one object or a glob. Datasets that were built in a data folder below a prefix are left out."""
    if found := source.walk():
        records = [one.path for one in found if one.path.endswith("/" + RECORD_NAME) and one.path.count("/") > 1]
        built = [record.removesuffix(RECORD_NAME) for record in records]
        if target and str(target).startswith(f"{source}/"):
            built.append(str(target).removeprefix(f"{source}/") + "/")
        return _entries(
            source, [one for one in found if not one.path.startswith(tuple(built)) and STAGING not in one.path]
        )
    if source.is_file():
        return _entries(source.parent, [source.status()])
    return _entries(*files.remote_matches(source))
