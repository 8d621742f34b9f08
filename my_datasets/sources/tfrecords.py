"""TFRecord files as a source, with their names, labels and other features."""

import dataclasses
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import IO, Any

import numpy as np

from my_datasets.errors import first_few
from my_datasets.files import Location
from my_datasets.photos import decode
from my_datasets.photos.limits import BadPhoto
from my_datasets.progress import with_progress
from my_datasets.rescue import findings, locating
from my_datasets.rescue.reader import Records, Row
from my_datasets.sources.entry import Context, Details, Entry, Listing, Slices, unique_name
from my_datasets.sources.repacking import Repacker
from my_datasets.stored.manifest import SKIPPED

_Locator = tuple[int, tuple[int, ...] | None, str]  # An offset, and the shape and dtype of raw pixels.


@dataclass(frozen=True)
class _Spooled:
    slices: Slices

    def __call__(self, locator: _Locator, limit: int) -> decode.Content:
        offset, shape, dtype = locator
        data = self.slices(offset, limit)
        return data if shape is None else np.frombuffer(data, dtype).reshape(shape)


def list_records(paths: Mapping[Location, str], name: str, stamp: int, context: Context) -> Listing:
    """`paths` gives each file's folder within the source. Pictures are copied to one plain file, to be read at will."""
    records = Records(list(paths), context.options, whole=True)
    repacker, spool_path = Repacker(records, name, context), context.scratch()
    places = {path: posixpath.join(folder, locating.tfds_split(path) or "") for path, folder in paths.items()}
    taken: dict[tuple[str, str], dict[str, int]] = defaultdict(dict)
    entries, sizes = [], defaultdict(list)
    with spool_path.open("wb") as spool:
        for row in with_progress(records.rows(), "unpack", records.census.records, "records"):
            for key, side in repacker.sides.items():
                details = Details(source=side, place=places[row.file])
                for entry in _entries(repacker, row, key, details, spool):
                    path = unique_name(repacker.name(row), taken[_stage_of(places[row.file]), key])
                    entries.append(dataclasses.replace(entry, path=path, stamp=stamp))
                    sizes[row.file].append(entry.locator and entry.locator[1])
    loader = _Spooled(Slices(context.reachable(spool_path)))
    photos = [_loading_from(loader, entry) for entry in entries if not entry.details.outcome]
    others = [entry for entry in entries if entry.details.outcome]
    others += [
        Entry(f"{posixpath.basename(damage.path)}@{damage.offset}").set_aside(SKIPPED, str(damage))
        for damage in records.damage
    ]
    notes = [finding.message for finding in findings.find(records) if finding.kind not in ("damage", "file paths")]
    notes += [*repacker.notes(), *_resolutions_note(sizes)]
    if len(paths) > 1 and len({*places.values()}) == 1 and len({_stage_of(path.name) for path in paths}) > 1:
        notes.append("A file's name never makes a split. To keep splits apart, put the files in train/ and test/.")
    return Listing(
        name,
        photos,
        others,
        repacker.named_columns(photos),
        notes,
        is_records=True,
        is_scaled=bool(repacker.ranges),
        side_types=repacker.side_types,
        pairing=repacker.pairing,
    )


def _loading_from(loader: _Spooled, entry: Entry) -> Entry:
    partners = tuple(
        (key, dataclasses.replace(one, loader=loader, stamp=entry.stamp)) for key, one in entry.details.partners
    )
    return dataclasses.replace(entry, loader=loader).having(partners=partners)


def _stage_of(text: str) -> str:
    match = re.search(r"train[AB]?|test[AB]?|val", text)
    return match[0] if match else "train"


def _spooled(picture: decode.Content, spool: IO[bytes]) -> Entry:
    if isinstance(picture, np.ndarray):
        return Entry("", None, (spool.tell(), picture.shape, picture.dtype.name), spool.write(picture.tobytes()))
    return Entry("", None, (spool.tell(), None, ""), spool.write(picture))


def _entries(repacker: Repacker, row: Row, key: str, details: Details, spool: IO[bytes]) -> Iterator[Entry]:
    """One for each frame, still without a name. A frame gets only its own share of the record's other frames."""
    try:
        for problem_key, problem in row.problems.items():
            raise BadPhoto(f"feature '{problem_key}': {problem}")
        frames = repacker.pictures(row, key)
        if not frames:
            raise BadPhoto(f"its feature '{key}' is missing or empty")
        fields = repacker.fields(row, len(frames))
    except BadPhoto as error:
        yield Entry("", details=details).set_aside(SKIPPED, f"record {row.number} of {row.file.name}: {error}")
        return
    further = {other: repacker.pictures(row, other) for other in repacker.further if details.source != "b"}
    for index, frame in enumerate(frames):
        partners = []
        for other, pictures in further.items():
            own = pictures[index : index + 1] if len(pictures) == len(frames) else [] if index else pictures
            partners += [(other, _spooled(picture, spool)) for picture in own]
        own_details = details._replace(fields=fields[index], partners=tuple(partners))
        yield dataclasses.replace(_spooled(frame, spool), details=own_details)


def _resolutions_note(shapes: Mapping[Location, Sequence[Any]]) -> list[str]:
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
