"""A dataset whose source has only gained photos does not begin to stop: it is read as it was the last time."""

import contextlib

from my_datasets.building.request import Request
from my_datasets.detection.reading import Reading
from my_datasets.errors import Way
from my_datasets.labels.sidecars import stem_of
from my_datasets.options import Options
from my_datasets.photos.formats import has_picture_suffix
from my_datasets.sources.file import is_clutter
from my_datasets.sources.survey import Purpose, Survey
from my_datasets.spec import source_name
from my_datasets.stored.dataset import Stored

_FOUND_ANEW = ("detect", "classes", "rename", "mask_classes")  # These follow from the labels, which new photos add to.


def _has_only_gained_photos(previous: Stored, surveyed: Survey) -> bool:
    """A new photo may bring files of its own name."""
    now = {file.path for part in surveyed if part.purpose is Purpose.SOURCE for file in part.files}
    before = {row["path"] for row in previous.manifest()}
    if previous.record.is_merged:
        before = {path.split("/", depth)[-1] for path in before for depth in (1, 2)}
    new = {path for path in now - before if not is_clutter(path)}
    photos = {path for path in new if has_picture_suffix(path)}
    stems = set(map(stem_of, photos))
    return all(stem_of(path.rpartition(".")[0]) in stems for path in new - photos)


def last_reading(given: Reading, surveyed: Survey, previous: Stored | None, request: Request) -> Reading | None:
    if previous is None or previous.record.sources != list(map(source_name, given.sources)):
        return None
    record = previous.record
    has_same_options = Options().updated(record.options) == given.options and record.stated_kind == given.kind
    if not has_same_options or (request.run.force and not record.reading):
        return None
    with contextlib.suppress(FileNotFoundError, ValueError, KeyError):  # A damaged manifest tells nothing.
        if _has_only_gained_photos(previous, surveyed):
            found = {name: value for name, value in record.reading.items() if name not in _FOUND_ANEW}
            return given.taking(Way("", found))._replace(found=tuple(record.found))
    return None
