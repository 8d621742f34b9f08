"""TFRecord files as a source, with their names, labels and other features."""

import dataclasses
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np

from my_datasets.arguments import Shape
from my_datasets.conventions.names import split_hinted
from my_datasets.errors import first_few
from my_datasets.example.fields import Content
from my_datasets.example.verdicts import SKIPPED
from my_datasets.files import Location
from my_datasets.photos.limits import BadPhoto
from my_datasets.progress import with_progress
from my_datasets.rescue import findings, locating
from my_datasets.rescue.reader import Records, Row
from my_datasets.sources.entry import Context, Details, Entry, Listing, unique_name
from my_datasets.sources.repacking import Repacker
from my_datasets.sources.spool import Spool
from my_datasets.stored.framing import Damage


def list_records(paths: Mapping[Location, str], name: str, stamp: int, context: Context) -> Listing:
    """`paths` gives each file's folder within the source."""
    records = Records(list(paths), context.options, whole=True)
    repacker = Repacker(records, name, context)
    places = {path: posixpath.join(folder, locating.tfds_split(path) or "") for path, folder in paths.items()}

    by_name = {path: split_hinted(path.name) or "" for path in paths}
    if context.options.annotations and len(set(by_name.values()) - {""}) > 1:  # As the Object Detection API has them.
        places = {path: by_name[path] or place for path, place in places.items()}
    taken: dict[tuple[str, str], dict[str, int]] = defaultdict(dict)  # The names in each split and side.
    shapes: dict[Location, list[Shape]] = defaultdict(list)
    entries = []
    with Spool(context, stamp) as spool:
        for row in with_progress(records.rows(), "unpack", records.census.records, "records"):
            place = places[row.file]
            for key, side in repacker.sides.items():
                for entry, shape in _entries(repacker, row, key, Details(source=side, place=place), spool):
                    path = unique_name(repacker.name(row), taken[_stage_of(place), key])
                    entries.append(dataclasses.replace(entry, path=path))
                    shapes[row.file].append(shape)

    photos = spool.readable(entry for entry in entries if not entry.details.outcome)
    others = [entry for entry in entries if entry.details.outcome] + damaged_entries(records.damage)

    notes = [finding.message for finding in findings.find(records) if finding.kind not in ("damage", "file paths")]
    notes += [*repacker.notes(), *_resolutions_note(shapes)]
    is_one_folder = len(set(places.values())) == 1
    if is_one_folder and len({_stage_of(path.name) for path in paths}) > 1:
        notes.append("A file's name never makes a split. To keep splits apart, put the files in train/ and test/.")
    return Listing(
        name,
        photos,
        others,
        repacker.named_columns(photos),
        notes,
        is_records=True,
        is_scaled=bool(repacker.ranges),
        sides=repacker.side_columns,
        main_keys=list(repacker.sides),
        pairing=repacker.pairing,
    )


def damaged_entries(damage: Iterable[Damage]) -> list[Entry]:
    return [Entry(f"{posixpath.basename(one.path)}@{one.offset}").set_aside(SKIPPED, str(one)) for one in damage]


def _stage_of(text: str) -> str:
    match = re.search(r"train[AB]?|test[AB]?|val", text)
    return match[0] if match else "train"


def _share(pictures: list[Content], frame: int, frames: int) -> list[Content]:
    """A frame's own picture where there is one for each. Otherwise the first frame gets them all."""
    if len(pictures) == frames:
        return [pictures[frame]]
    return pictures if frame == 0 else []


def _entries(repacker: Repacker, row: Row, key: str, details: Details, spool: Spool) -> Iterator[tuple[Entry, Shape]]:
    """One for each frame, still without a name, and the shape of its pixels if they are raw."""
    try:
        for problem_key, problem in row.problems.items():
            raise BadPhoto(f"feature '{problem_key}': {problem}")
        frames = repacker.pictures(row, key)
        if not frames:
            raise BadPhoto(f"its feature '{key}' is missing or empty")
        fields = repacker.fields(row, len(frames))
    except BadPhoto as error:
        yield Entry("", details=details).set_aside(SKIPPED, f"record {row.number} of {row.file.name}: {error}"), ()
        return

    others = {} if details.source == "b" else {other: repacker.pictures(row, other) for other in repacker.partners}
    for index, frame in enumerate(frames):
        partners = []
        for other, pictures in others.items():
            partners += [(other, spool.add(picture)) for picture in _share(pictures, index, len(frames))]
        own_details = details._replace(fields=fields[index], partners=tuple(partners))
        shape = frame.shape if isinstance(frame, np.ndarray) else ()
        yield dataclasses.replace(spool.add(frame), details=own_details), shape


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
