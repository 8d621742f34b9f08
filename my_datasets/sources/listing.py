"""The two steps that every source goes through: a quick survey of its files, then opening them."""

import posixpath
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from my_datasets import files
from my_datasets.errors import DataError, counted
from my_datasets.files import Location, Remote, as_path, is_url
from my_datasets.globs import Glob
from my_datasets.photos import formats
from my_datasets.photos.limits import BadPhoto
from my_datasets.rescue import locating
from my_datasets.sources import bucket, folder, metadata
from my_datasets.sources.entry import TEXT_SUFFIXES, Context, Entry, Listing, is_clutter, triage
from my_datasets.spec import IN_MEMORY, Source, array_digest


def is_there(source: Source) -> bool:
    if isinstance(source, np.ndarray) or is_url(source):
        return True
    if source == IN_MEMORY:
        return False
    path = as_path(source)
    try:
        return path.exists() or bool(Glob.of(path).files())
    except OSError:
        return False


def survey(source: Source, data_dir: Location, target: Location | None = None) -> Iterator[Entry]:
    """The files that make up a source, none of them opened: enough to tell whether it has changed.

    `target` is the folder that a build is about to replace. A source that reaches into it is refused.
    """
    if isinstance(source, np.ndarray):
        yield Entry(IN_MEMORY, size=source.nbytes, stamp=int(array_digest(source), 16))
    elif is_url(source):
        yield Entry(source)  # Its checksum stands for its content.
    elif not is_there(source):
        raise DataError(f"{source} does not exist. Check the path.")
    elif isinstance(path := as_path(source), Remote):
        yield from bucket.walk(path, data_dir)
    elif path.is_dir():
        yield from folder.walk(path, data_dir, target)
    else:
        yield from folder.single_files(
            [path] if path.exists() else [Path(str(one)) for one in Glob.of(path).files()], target
        )


def location(entry: Entry) -> Location | None:
    """Where an entry is, if it is a file of its own."""
    if isinstance(entry.loader, folder.Files):
        return Path(entry.loader.prefix, str(entry.locator))
    return bucket.location(entry)


def open_source(source: Source, surveyed: Sequence[Entry], context: Context) -> Listing:
    if isinstance(source, np.ndarray):
        from my_datasets.sources import arrays

        return arrays.list_array(source, IN_MEMORY, surveyed[0].stamp, context)
    path = context.download(source) if is_url(source) else as_path(source)
    if is_url(source):
        assert isinstance(path, Path)
        surveyed = list(folder.walk(path, context.scratch()) if path.is_dir() else folder.single_files([path]))
    if path.is_file():
        file = surveyed[0]
        if is_url(source):
            name = posixpath.basename(source.partition("?")[0]) or "download"
            file = Entry(name, file.loader, file.locator, file.size, file.stamp)
        listing = _open_file(path, source, file, context)
    else:
        listing = _open_tree(source, surveyed if path.is_dir() else _with_stars(path, surveyed), context)
    return metadata.attach(listing, context.options)


def _with_stars(pattern: Location, matches: Iterable[Entry]) -> list[Entry]:
    glob = Glob.of(pattern)
    return [entry.having(stars=glob.stars_in(str(location(entry)))) for entry in matches]


def _open_file(path: Location, name: str, file: Entry, context: Context) -> Listing:
    # Imported here, since a folder of photos needs none of them and start-up time counts.
    from my_datasets.sources import archive, arrays, npz, pages
    from my_datasets.sources.containers import webdataset

    try:
        head = bytes(file.read(512))
    except BadPhoto as error:
        raise DataError(f"{name} {error}. Check its permissions.") from error
    if formats.sniff(head):
        return pages.list_pages(name, file, context) or Listing(name, [file])
    if head.startswith(b"\x93NUMPY"):
        listing = arrays.list_array(path, name, file.stamp, context)
    elif archive.is_zip(head):
        members = archive.list_zip(context.reachable(path), name, file.stamp)
        is_npz = members and all(member.suffix == "npy" and "/" not in member.path for member in members)
        listing = npz.list_npz(members, name, context) if is_npz else Listing(name, *triage(members))
    elif locating.holds_records(path):
        listing = _open_records({path: file}, name, context) or Listing(name, [])
    elif archive.is_tar(head):
        members = archive.list_tar(path, name, file.stamp, context)
        if webdataset.is_a_shard(file.path, members) and not context.options.annotations:
            listing = webdataset.list_shards([(file.path, members)], name, context)
        else:
            listing = Listing(name, *triage(members))
    elif head.startswith(b"PAR1"):
        listing = _open_parquet({path: file}, name, context) or Listing(name, [])
    else:
        what = formats.describe(head) or "of no kind that is known here"
        raise DataError(
            f"{name} is {what}. A source is a folder, a zip or tar, a .npy or .npz, or a TFRecord or Parquet file."
        )
    return listing.but(packed_bytes=file.size)


def _open_tree(name: str, entries: Sequence[Entry], context: Context) -> Listing:
    """Photos where there are any, and otherwise records, WebDataset shards or Parquet files."""
    is_remote = files.is_remote(name) and not is_url(name)
    photos, others = triage(entries, is_remote)
    if photos:
        packed = [entry.path for entry in others if entry.suffix in ("tar", "tgz", "parquet")]
        packed = [path for path in packed if posixpath.basename(path).lower() not in metadata.NAMES]
        note = counted(
            "Archives and Parquet files beside the photos were not read",
            packed,
            "To read them, give them as the source, as a glob.",
        )
        return Listing(name, photos, others, notes=[note] if packed else [])

    candidates = {}
    for entry in others:
        path = location(entry)
        if path and not is_clutter(entry.path) and (entry.suffix not in TEXT_SUFFIXES if is_remote else path.is_file()):
            candidates[path] = entry
    openings = (open_them(candidates, name, context) for open_them in (_open_records, _open_shards, _open_parquet))
    listing = next(filter(None, openings), None)
    if listing is None:
        return Listing(name, photos, others)
    opened = {candidates[path].path for path in listing.containers}
    return listing.but(others=[*listing.others, *(entry for entry in others if entry.path not in opened)])


def _open_records(candidates: Mapping[Location, Entry], name: str, context: Context) -> Listing | None:
    """None if none of these files holds records."""
    from my_datasets.sources import built, tfrecords

    dataset = built.find(candidates)
    if dataset:
        paths = [shard.path for shard in dataset[1]]
    else:
        paths = sorted(filter(locating.holds_records, candidates), key=_in_path_order)
    if not paths:
        return None

    stamp = hash(tuple(candidates[path].stamp for path in paths))
    if dataset:
        listing = built.list_built(*dataset, name, stamp, context)
    else:
        folders = {path: posixpath.dirname(candidates[path].path) for path in paths}
        listing = tfrecords.list_records(folders, name, stamp, context)
    return listing.but(containers=paths, packed_bytes=sum(candidates[path].size for path in paths))


def _open_shards(candidates: Mapping[Location, Entry], name: str, context: Context) -> Listing | None:
    from my_datasets.sources import archive
    from my_datasets.sources.containers import webdataset

    paths = sorted((path for path in candidates if webdataset.is_named_as_tar(path.name)), key=_in_path_order)
    if not paths:
        return None
    shards = (
        (candidates[path].path, archive.list_tar(path, str(path), candidates[path].stamp, context)) for path in paths
    )
    listing = webdataset.list_shards(shards, name, context)
    return listing.but(containers=paths, packed_bytes=sum(candidates[path].size for path in paths))


def _open_parquet(candidates: Mapping[Location, Entry], name: str, context: Context) -> Listing | None:
    paths = [path for path, entry in candidates.items() if entry.suffix == "parquet" or str(path) == name]
    if not paths:
        return None
    from my_datasets.sources.containers import hub_parquet

    relative = {path: candidates[path].path for path in sorted(paths, key=_in_path_order)}
    stamp = hash(tuple(candidates[path].stamp for path in relative))
    listing = hub_parquet.list_parquet(relative, name, stamp, context)
    return listing.but(containers=paths, packed_bytes=sum(candidates[path].size for path in paths))


def _in_path_order(path: Location) -> tuple[str, ...]:
    return path.parts if isinstance(path, Path) else (path.url,)
