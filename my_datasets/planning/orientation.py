"""One tool drew a set's masks and boxes, so the photos whose sizes show on which pixels decide for the others."""

import functools
import itertools
from collections.abc import Collection
from dataclasses import replace
from enum import Enum, auto

from my_datasets.errors import Undecided, Way, first_few
from my_datasets.example.columns import OBJECT_BOX
from my_datasets.example.raw_objects import RawObjects
from my_datasets.example.transform import NO_TURN, Size
from my_datasets.photos import decode
from my_datasets.photos.alignment import lies_as_stored
from my_datasets.photos.limits import BadPhoto
from my_datasets.photos.schema import DrawnOn
from my_datasets.planning.backgrounds import has_an_empty_mask
from my_datasets.planning.plan import Plan
from my_datasets.planning.sample import Mapper, Sample
from my_datasets.sources.file import File

_HEAD_BYTES = 72 << 10  # EXIF has at most 64 KiB.


class _Sign(Enum):
    """These are the things that the sizes of one example may show."""

    NONE = auto()  # It has no rotation tag, or nothing with a size was drawn on it.
    ON_STORED = auto()
    ON_UPRIGHT = auto()
    UNCLEAR = auto()


def _stated_size(sample: Sample) -> Size | None:
    raw = sample.values.get(OBJECT_BOX)
    return raw.size if isinstance(raw, RawObjects) and raw.objects else None


def _header(file: File) -> decode.Header:
    try:
        return decode.header(file.read(min(_HEAD_BYTES, file.size) if file.suffix in ("jpg", "jpeg") else None))
    except BadPhoto:
        return decode.header(file.read())


def _drawn_size(sample: Sample, mask: File | None) -> Size | None:
    """Returns the size of the picture on which a mask or objects were drawn, if that has no rotation tag itself."""
    if mask and not has_an_empty_mask(sample) and (header := _header(mask)).orientation == NO_TURN:
        return header.size
    return _stated_size(sample)


def _evidence(sample: Sample, exact_keys: Collection[str], main_key: str) -> _Sign:
    files = [(main_key, sample.file), *sample.further_files()]
    photo = next((file for key, file in files if key not in exact_keys), None)
    mask = next((file for key, file in files if key in exact_keys), None)
    if photo is None or sample.is_frame:
        return _Sign.NONE
    try:
        header = _header(photo)
        size = _drawn_size(sample, mask) if header.orientation != NO_TURN else None
    except BadPhoto:
        return _Sign.NONE  # It is reported when it is checked.
    if size is None:
        return _Sign.NONE
    return {True: _Sign.ON_STORED, False: _Sign.ON_UPRIGHT, None: _Sign.UNCLEAR}[lies_as_stored(header, size)]


def oriented(plan: Plan, mapper: Mapper) -> Plan:
    schema = plan.schema
    exact_keys = {key for key, column in schema.pictures.items() if column.is_exact}
    if not schema.must_guess_the_pixels or len(exact_keys) == len(schema.pictures):
        return plan
    samples = [
        sample
        for sample in itertools.chain(*plan.splits.values())
        if (exact_keys and sample.pictures) or _stated_size(sample)
    ]
    look = functools.partial(_evidence, exact_keys=exact_keys, main_key=next(iter(schema.columns)))
    results = mapper(look, samples, "orient") if samples else ()
    signs = dict(zip(samples, results, strict=True))
    shown = set(signs.values()) & {_Sign.ON_STORED, _Sign.ON_UPRIGHT}
    if len(shown) == 1:
        drawn_on = DrawnOn.SHOWN_STORED if _Sign.ON_STORED in shown else DrawnOn.SHOWN_UPRIGHT
        return replace(plan, schema=replace(schema, drawn_on=drawn_on))
    if unsure := sorted(sample.name for sample, sign in signs.items() if sign is _Sign.UNCLEAR):
        raise Undecided(
            f"{len(unsure):,} photo(s) have a rotation tag, and the sizes in the set cannot show how their masks or "
            f"boxes were drawn: {first_few(unsure, 3)}. Choose by looking at one of them.",
            Way("If they fit the photo as a viewer shows it", {"orientation": "upright"}),
            Way("If they are turned against that", {"orientation": "stored"}),
        )
    return plan
