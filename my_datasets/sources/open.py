"""A surveyed source is opened here, by what its files hold."""

import posixpath
import re
from collections.abc import Mapping, Sequence

import numpy as np

from my_datasets import files
from my_datasets.errors import DataError
from my_datasets.example.columns import FieldType
from my_datasets.example.verdicts import Outcome
from my_datasets.files import Location, as_path, is_url
from my_datasets.globs import Glob
from my_datasets.photos import formats
from my_datasets.photos.formats import VIDEO_SUFFIXES
from my_datasets.photos.limits import BadPhoto
from my_datasets.rescue import record_files
from my_datasets.sources import folder, patterns, video
from my_datasets.sources.file import TEXT_SUFFIXES, File, is_clutter, triage
from my_datasets.sources.listing import Context, Listing
from my_datasets.sources.selection import selections
from my_datasets.sources.survey import Purpose, Survey, location, root_of
from my_datasets.spec import IN_MEMORY, Source
from my_datasets.video.container import starts_as_video

_CONTAINER_NAME = re.compile(r"\.(tfrec(ords?)?|record|array_record|parquet)\b[^/]*$")

Containers = Mapping[Location, File]


def open_sources(sources: Sequence[Source], survey: Survey, context: Context) -> list[Listing]:
    """Opens one source, or the two sides."""
    chosen = selections(sources, context.options.root)
    surveyed = [list(part.files) for part in survey if part.purpose is Purpose.SOURCE]
    has_two = len(chosen) == 2
    listings = []
    for selection, found, letter in zip(chosen, surveyed, "ab", strict=False):
        picture_type = context.options.type_of(letter) or FieldType.PHOTO
        own = context._replace(kind=None if has_two else context.kind, picture_type=picture_type)
        listing = _open_source(selection.location, found, own)
        if selection.folder:
            patterns.keep_folder(listing, selection.folder)
        if selection.patterns:
            patterns.select(listing, selection.patterns)
        video.take_videos(listing, own)
        for file in (*listing.pictures, *listing.unfit, *listing.others) if has_two else ():
            file.source = letter
        listings.append(listing)
    return listings


def _open_source(source: Source, surveyed: Sequence[File], context: Context) -> Listing:
    if isinstance(source, np.ndarray):
        from my_datasets.sources import arrays

        return arrays.list_array(source, IN_MEMORY, surveyed[0].stamp, context)
    if is_url(source):
        return _open_download(source, context)
    path = as_path(source)
    if path.is_file():
        return _open_file(path, source, surveyed[0], context)
    listing = _open_tree(source, surveyed, context)
    if not path.is_dir():
        listing.glob = Glob.of(path)
        listing.root = root_of(surveyed[0], source)
    return listing


def _open_download(url: str, context: Context) -> Listing:
    path = context.download(url)
    if path.is_dir():
        return _open_tree(url, list(folder.walk(path, context.scratch())), context)
    (file,) = folder.single_files([path])
    file.path = posixpath.basename(url.partition("?")[0]) or "download"
    return _open_file(path, url, file, context)


def _open_file(path: Location, name: str, file: File, context: Context) -> Listing:
    # These are imported here, since a folder of photos needs none of them and start-up time counts.
    from my_datasets.sources import archive, arrays, npz, pages, webdataset

    try:
        head = bytes(file.read(512))
    except BadPhoto as error:
        raise DataError(f"{name} {error}. Check its permissions.") from error
    if formats.sniff(head):
        return pages.list_pages(name, file, context) or Listing(name, [file], root=posixpath.dirname(name))
    if head.startswith(b"\x93NUMPY"):
        listing = arrays.list_array(path, name, file.stamp, context)
    elif archive.is_zip(head):
        members = archive.list_zip(context.reachable(path), name, file.stamp)
        is_npz = members and all(member.suffix == "npy" and "/" not in member.path for member in members)
        listing = npz.list_npz(members, name, context) if is_npz else _open_archive(name, members, context)
    elif record_files.holds_records(path):
        listing = _open_records({path: file}, name, context) or Listing(name, [])
    elif archive.is_tar(head):
        members = archive.list_tar(path, name, file.stamp, context)
        if webdataset.is_a_shard(file.path, members) and not context.options.annotations:
            listing = webdataset.list_shards({file.path: members}, name, context)
        else:
            listing = _open_archive(name, members, context)
    elif starts_as_video(head) or file.suffix in VIDEO_SUFFIXES:
        listing = Listing(name, [video.as_video(file)], root=posixpath.dirname(name))
    elif head.startswith(b"PAR1"):
        listing = _open_parquet({path: file}, name, context) or Listing(name, [])
    else:
        what = formats.describe(head) or "of no kind that is known here"
        raise DataError(
            f"{name} is {what}. A source is a folder, a zip or tar, a video, "
            "a .npy or .npz, or a TFRecord or Parquet file."
        )
    listing.packed_bytes = file.size
    return listing


def _open_archive(name: str, members: Sequence[File], context: Context) -> Listing:
    """One that holds records or Parquet files in place of pictures is unpacked, and opened as a folder."""
    pictures, others = triage(members)
    if pictures or not any(_CONTAINER_NAME.search(file.path) for file in others):
        return Listing(name, pictures, others)
    root = context.scratch()
    for file in others:
        if file.outcome is Outcome.IGNORED and file.loader and not is_clutter(file.path):
            (root / file.path).parent.mkdir(parents=True, exist_ok=True)
            (root / file.path).write_bytes(bytes(file.read()))
    return _open_tree(name, list(folder.walk(root, context.scratch())), context)


def _open_tree(name: str, found: Sequence[File], context: Context) -> Listing:
    """Takes the pictures where there are any, and otherwise records, WebDataset shards or Parquet files."""
    is_remote = files.is_remote(name) and not is_url(name)
    pictures, others = triage(found, is_remote)
    if pictures:
        packed = [file.path for file in others if file.suffix in ("tar", "tgz", "parquet")]
        context.log.count(
            "Archives and Parquet files beside the photos were not read",
            [path for path in packed if not path.lower().endswith("metadata.parquet")],
            "To read them, give them as the source, as a glob.",
        )
        return Listing(name, pictures, others)
    from my_datasets.sources import webdataset

    candidates = {}
    for file in sorted(others, key=lambda file: file.path.split("/")):
        path = location(file)
        if path and not is_clutter(file.path) and (file.suffix not in TEXT_SUFFIXES if is_remote else path.is_file()):
            candidates[path] = file
    for open_containers in (_open_records, webdataset.list_tars, _open_parquet):
        if listing := open_containers(candidates, name, context):
            opened = {candidates[path] for path in listing.containers}
            listing.others += [file for file in others if file not in opened]
            listing.packed_bytes = sum(file.size for file in opened)
            return listing
    return Listing(name, pictures, others)


def _open_records(candidates: Containers, name: str, context: Context) -> Listing | None:
    from my_datasets.sources import built, tfrecords

    dataset = built.find(candidates)
    paths = [shard.path for shard in dataset[1]] if dataset else list(filter(record_files.holds_records, candidates))
    if not paths:
        return None
    stamp = hash(tuple(candidates[path].stamp for path in paths))
    if dataset:
        listing = built.list_built(*dataset, name, stamp, context)
    else:
        listing = tfrecords.list_records({path: candidates[path].folder for path in paths}, name, stamp, context)
    listing.containers = paths
    return listing


def _open_parquet(candidates: Containers, name: str, context: Context) -> Listing | None:
    tables = {path: file for path, file in candidates.items() if file.suffix == "parquet" or len(candidates) == 1}
    if not any(file.suffix == "parquet" or file.read(4) == b"PAR1" for file in tables.values()):
        return None
    from my_datasets.sources import parquet

    stamp = hash(tuple(file.stamp for file in tables.values()))
    listing = parquet.list_parquet({path: file.path for path, file in tables.items()}, name, stamp, context)
    listing.containers = list(tables)
    return listing
