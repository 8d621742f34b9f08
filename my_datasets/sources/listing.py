"""The two steps that every source goes through: a quick survey of its files, then opening them."""

import posixpath
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from my_datasets.errors import DataError
from my_datasets.paths import as_path, is_remote, is_url
from my_datasets.photos import formats
from my_datasets.photos.limits import BadPhoto
from my_datasets.records import files as record_files
from my_datasets.sources import bucket, folder, metadata
from my_datasets.sources.entry import Context, Entry, Listing, is_clutter, triage
from my_datasets.spec import IN_MEMORY, Source, array_digest


def is_there(source: Source) -> bool:
    if isinstance(source, np.ndarray) or is_url(source):
        return True
    try:
        return source != IN_MEMORY and (as_path(source).exists() or bool(_matches(source)))
    except OSError:
        return False


def _matches(pattern: str) -> list[Path]:
    return [] if is_remote(pattern) else record_files.expand_glob(Path(pattern))


def survey(source: Source, data_dir: Path) -> Iterator[Entry]:
    """The files that make up a source, none of them opened: enough to tell whether it has changed."""
    if isinstance(source, np.ndarray):
        yield Entry(IN_MEMORY, size=source.nbytes, stamp=int(array_digest(source), 16))
    elif is_url(source):
        yield Entry(source)  # Its checksum stands for its content.
    elif not is_there(source):
        raise DataError(f"{source} does not exist. Check the path.")
    elif is_remote(source):
        yield from bucket.walk(source)
    elif Path(source).is_dir():
        yield from folder.walk(Path(source), data_dir)
    else:
        yield from folder.single_files([Path(source)] if Path(source).exists() else _matches(source))


def open_source(source: Source, files: list[Entry], context: Context) -> Listing:
    """`files` is the source's survey."""
    if isinstance(source, np.ndarray):
        from my_datasets.sources import arrays

        return arrays.list_array(source, IN_MEMORY, files[0].stamp, context.options)
    if is_url(source):
        path = context.download(source)
        files = list(folder.walk(path, context.scratch()) if path.is_dir() else folder.single_files([path]))
        if path.is_file():
            files[0].path = posixpath.basename(source.partition("?")[0]) or "download"
    else:
        path = as_path(source)
    if not is_remote(path) and path.is_file():
        listing = _open_file(path, source, files[0], context)
    else:
        listing = _open_tree(source, files, context)
    metadata.attach(listing)
    return listing


def _open_file(path: Path, name: str, file: Entry, context: Context) -> Listing:
    # Imported here, since a folder of photos needs none of them and start-up time counts.
    from my_datasets.sources import archive, arrays, tfrecords

    try:
        head = bytes(file.read(512))
    except BadPhoto as error:
        raise DataError(f"{name} {error}. Check its permissions.") from error
    if formats.sniff(head):
        return Listing(name, [file])
    if head.startswith(b"\x93NUMPY"):
        return arrays.list_array(path, name, file.stamp, context.options)
    if archive.is_zip(head):
        members = archive.list_zip(path, name, file.stamp)
        if members and all(member.suffix == "npy" and "/" not in member.path for member in members):
            return arrays.list_npz(members, name, context)
    elif record_files.holds_records(path):
        return tfrecords.list_records({path: ""}, name, file.stamp, context)
    elif archive.is_tar(head):
        members = archive.list_tar(path, name, file.stamp, context)
    else:
        what = formats.describe(head) or "of no kind that is known here"
        raise DataError(f"{name} is {what}. A source is a folder, a zip or tar, a .npy or .npz, or a TFRecord file.")
    return _open_tree(name, members, context)


def _open_tree(name: str, files: list[Entry], context: Context) -> Listing:
    """Photos where there are any, and otherwise the TFRecord files."""
    triage(files)
    if any(file.outcome is None for file in files):
        return Listing(name, files)
    shards = {
        path: file
        for file in files
        if isinstance(file.loader, folder.Files)
        and not is_clutter(file.path)
        and (path := Path(file.loader.prefix, file.locator)).is_file()
        and record_files.holds_records(path)
    }
    if not shards:
        return Listing(name, files)
    from my_datasets.sources import tfrecords

    places = {path: posixpath.dirname(file.path) for path, file in sorted(shards.items())}
    listing = tfrecords.list_records(places, name, hash(tuple(file.stamp for file in shards.values())), context)
    read = {file.path for file in shards.values()}
    listing.entries += [file for file in files if file.path not in read]
    return listing
