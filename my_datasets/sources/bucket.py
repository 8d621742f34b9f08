"""The objects in a bucket, a thousand at a time."""

import errno
import posixpath
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from my_datasets import files
from my_datasets.errors import Refused, StorageError
from my_datasets.files import Listed, Location, Remote
from my_datasets.globs import Glob
from my_datasets.photos.formats import has_photo_suffix
from my_datasets.sources import outputs
from my_datasets.sources.file import File


@dataclass(frozen=True)
class BucketLoader:
    """It loads objects by their path below a prefix, and their size in the listing."""

    root: Remote

    def __call__(self, locator: tuple[str, int], limit: int) -> bytes:
        relative, size = locator
        file = self.root / relative
        if not size:  # A ranged read of an empty object is an error.
            return b""
        is_whole = limit >= size
        try:
            data = file.read_range(0, size + 1 if is_whole else limit)  # One byte more shows that it has grown.
        except FileNotFoundError as error:
            raise StorageError(f"{file} was listed, and is gone now. Build again.") from error
        except Refused as error:
            if has_photo_suffix(relative):
                raise
            raise PermissionError(errno.EACCES, error.cause) from error  # As for such a file on a disk.
        if len(data) != (size if is_whole else limit):
            raise StorageError(f"{file} was replaced after it was listed. Build again once the uploads have finished.")
        return data


def holds(file: File) -> bool:
    return isinstance(file.loader, BucketLoader)


def location(file: File) -> Remote | None:
    if isinstance(file.loader, BucketLoader) and isinstance(file.locator, tuple):
        return file.loader.root / str(file.locator[0])
    return None


def _as_files(root: Remote, found: Sequence[Listed]) -> Iterator[File]:
    objects = BucketLoader(root)
    return (File(one.path, objects, (one.path, one.size), one.size, one.stamp) for one in found)


def _without_outputs(source: Remote, found: Sequence[Listed], data_dir: Location) -> list[Listed]:
    names_in: dict[str, set[str]] = defaultdict(set)
    for one in found:
        for path in files.with_parents(one.path):
            folder, _, name = path.rpartition("/")
            names_in[folder].add(name)

    left_out = set()
    for folder, names in names_in.items():
        parent = posixpath.dirname(folder)
        url = str(source / folder)
        in_data_dir = url.removeprefix(f"{data_dir}/") if url.startswith(f"{data_dir}/") else None
        if folder and outputs.is_output(folder, names, outputs.holds_builds(parent, names_in[parent]), in_data_dir):
            left_out.add(folder)
        elif outputs.holds_builds(folder, names):
            left_out.update(f"{folder}/{name}" for name in names if outputs.is_beside_builds(name))
    return [one for one in found if not left_out or left_out.isdisjoint(files.with_parents(one.path))]


def walk(source: Remote, data_dir: Location) -> Iterator[File]:
    """Lists a prefix, one object or a glob."""
    if found := source.walk():
        return _as_files(source, _without_outputs(source, found, data_dir))
    if source.is_file():
        return _as_files(source.parent, [source.status()])

    # As on a disk, the paths start at the folder that holds all matches.
    glob = Glob.of(source)
    base = Remote(str(glob.base))
    matches = glob.objects()
    common = posixpath.commonpath([posixpath.dirname(one.path) for one in matches]) if matches else ""
    if common:
        return _as_files(base / common, [one._replace(path=one.path.removeprefix(f"{common}/")) for one in matches])
    return _as_files(base, matches)
