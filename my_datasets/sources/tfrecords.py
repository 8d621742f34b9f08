"""TFRecord files are a source, with their names, labels and other features."""

import posixpath
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np

from my_datasets.arguments import Shape
from my_datasets.conventions.splits import split_in, splits_in
from my_datasets.errors import first_few
from my_datasets.example.fields import Content
from my_datasets.example.verdicts import Outcome
from my_datasets.files import Location
from my_datasets.parallel import with_progress
from my_datasets.photos.limits import BadPhoto
from my_datasets.rescue import findings, record_files
from my_datasets.rescue.reader import ParsedRecord, Records
from my_datasets.sources import container
from my_datasets.sources.container import Contained, Spool
from my_datasets.sources.file import File
from my_datasets.sources.listing import Context, Listing
from my_datasets.sources.record_keys import RecordKeys
from my_datasets.sources.rows import Labels, Row
from my_datasets.stored.framing import Damage


def list_records(paths: Mapping[Location, str], name: str, stamp: int, context: Context) -> Listing:
    """Takes each file's folder within the source."""
    records = Records(list(paths), context.options, whole=True)
    keys = RecordKeys(records, name, context)
    folders = _with_splits(paths)
    shapes: dict[Location, list[Shape]] = defaultdict(list)
    examples = []
    with Spool(context, stamp) as spool:
        for record in with_progress(records.rows(), "unpack", records.census.records, "records"):
            for row, shape in _rows(keys, record, spool):
                examples.append(Contained(keys.name(record), folders[record.file], row))
                shapes[record.file].append(shape)
    labels = Labels(columns=keys.columns([example.row for example in examples]))
    listing = container.as_listing(name, examples, keys.main, labels, context)
    listing.others += damaged_files(records.damage)
    listing.is_records = True
    listing.is_scaled = bool(keys.ranges)
    context.log.note(*(one.message for one in findings.find(records) if one.kind not in ("damage", "file paths")))
    context.log.note(*keys.notes(), *_resolutions_note(shapes))
    return listing


def damaged_files(damage: Iterable[Damage]) -> list[File]:
    return [File(f"{posixpath.basename(one.path)}@{one.offset}").set_aside(Outcome.SKIPPED, str(one)) for one in damage]


def _with_splits(folders: Mapping[Location, str]) -> dict[Location, str]:
    """Adds to each file's folder the split that its own name gives, where the names give several."""
    by_name = splits_in(path.name for path in folders)
    names_are_splits = len(set(by_name.values()) - {None}) > 1
    found = {}
    for path, folder in folders.items():
        own = by_name[path.name] if names_are_splits and not split_in(folder) else None
        found[path] = posixpath.join(folder, record_files.tfds_split(path) or own or "").rstrip("/")
    return found


def _share(pictures: list[Content], frame: int, frames: int) -> list[Content]:
    """Gives a frame its own picture where there is one for each. Otherwise the first frame gets them all."""
    if len(pictures) == frames:
        return [pictures[frame]]
    return pictures if frame == 0 else []


def _rows(keys: RecordKeys, record: ParsedRecord, spool: Spool) -> Iterator[tuple[Row, Shape]]:
    """Yields a row for each frame, with the shape of its pixels if they are raw."""
    where = f"record {record.number} of {record.file.name}"
    try:
        for key, problem in record.problems.items():
            raise BadPhoto(f"feature '{key}': {problem}")
        pictures = {key: keys.pictures(record, key) for key in (*keys.main, *keys.partners)}
        frames = pictures[keys.main[0]]
        if not frames:
            raise BadPhoto(f"its feature '{keys.main[0]}' is missing or empty")
        values = keys.values(record, len(frames))
    except BadPhoto as error:
        yield Row(where, problem=str(error)), ()
        return
    for index, frame in enumerate(frames):
        for key, own in pictures.items():
            spooled = list(map(spool.add, _share(own, index, len(frames))))
            is_list = key in keys.partners and keys.partners[key].is_list
            values[index][key] = spooled if is_list else next(reversed(spooled), None)
        yield Row(where, values=values[index]), frame.shape if isinstance(frame, np.ndarray) else ()


def _resolutions_note(shapes: Mapping[Location, Sequence[Shape]]) -> list[str]:
    """StyleGAN's tool writes the same pictures once for each resolution, each to a file of its own."""
    sides = {file: found[0][0] for file, found in shapes.items() if found[0] and len(set(found)) == 1}
    ordered = sorted(sides.values())
    doubles = len(ordered) > 1 and ordered[1:] == [2 * side for side in ordered[:-1]]
    if not doubles or len({len(shapes[file]) for file in sides}) > 1:
        return []
    return [
        f"{len(sides)} files hold as many pictures each, at the resolutions {first_few(map(str, ordered), 12)}. They "
        f"look like the same pictures once for each resolution: build from {max(sides, key=sides.__getitem__)} alone."
    ]
