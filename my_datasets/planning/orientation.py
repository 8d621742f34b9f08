"""One tool drew a set's masks and boxes, so the photos whose sizes show on which pixels decide for the others."""

import functools
import itertools
from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

from my_datasets.errors import Undecided, Way, first_few
from my_datasets.example.columns import OBJECT_BOX
from my_datasets.example.raw_objects import RawObjects
from my_datasets.example.transform import NO_TURN
from my_datasets.photos import decode
from my_datasets.photos.alignment import lies_as_stored
from my_datasets.photos.limits import BadPhoto
from my_datasets.photos.schema import DrawnOn
from my_datasets.planning.backgrounds import has_an_empty_mask
from my_datasets.planning.plan import Plan
from my_datasets.planning.sample import Mapper, Sample
from my_datasets.sources.file import File

_HEAD_BYTES = 72 << 10  # EXIF has at most 64 KiB.


class _Evidence(NamedTuple):
    is_on_stored: bool | None
    has_a_mask: bool


def _header(file: File) -> decode.Header:
    try:
        return decode.header(file.read(min(_HEAD_BYTES, file.size) if file.suffix in ("jpg", "jpeg") else None))
    except BadPhoto:
        return decode.header(file.read())


def _evidence(sample: Sample, exact_keys: Collection[str], main_key: str) -> _Evidence | None:
    """Returns None unless the photo has a rotation tag, and something that was drawn on it has none."""
    files = [(main_key, sample.file), *sample.further_files()]
    photo = next((file for key, file in files if key not in exact_keys), None)
    mask = next((file for key, file in files if key in exact_keys), None)
    drawing = sample.values.get(OBJECT_BOX)
    try:
        if photo is None or photo.identity or (header := _header(photo)).orientation == NO_TURN:
            return None
        if mask and (of_mask := _header(mask)).orientation == NO_TURN and not has_an_empty_mask(sample):
            return _Evidence(lies_as_stored(header, of_mask.size), has_a_mask=True)
    except BadPhoto:
        return None  # It is reported when it is checked.
    if not (isinstance(drawing, RawObjects) and drawing.objects and drawing.size):
        return None
    return _Evidence(lies_as_stored(header, drawing.size), has_a_mask=drawing.unit == "level")


def oriented(plan: Plan, mapper: Mapper) -> Plan:
    schema = plan.schema
    exact_keys = {key for key, column in schema.pictures.items() if column.is_exact}
    if not schema.must_guess_the_pixels or len(exact_keys) == len(schema.pictures):
        return plan
    samples = [
        sample
        for sample in itertools.chain(*plan.splits.values())
        if (exact_keys and sample.pictures) or getattr(sample.values.get(OBJECT_BOX), "size", None)
    ]
    look = functools.partial(_evidence, exact_keys=exact_keys, main_key=next(iter(schema.columns)))
    results = mapper(look, samples, "orient") if samples else ()
    found = {sample: one for sample, one in zip(samples, results, strict=True) if one}
    shown = {one.is_on_stored for one in found.values()} - {None}
    if len(shown) == 1:
        drawn_on = DrawnOn.SHOWN_STORED if True in shown else DrawnOn.SHOWN_UPRIGHT
        return replace(plan, schema=replace(schema, drawn_on=drawn_on))
    if unsure := sorted(sample.name for sample, one in found.items() if one.has_a_mask and one.is_on_stored is None):
        raise Undecided(
            f"{len(unsure):,} photo(s) have a rotation tag, and the sizes in the set cannot show how their masks were "
            f"drawn: {first_few(unsure, 3)}. Choose by looking at one beside its mask.",
            Way("If the mask fits the photo as a viewer shows it", {"orientation": "upright"}),
            Way("If it is turned against that", {"orientation": "stored"}),
        )
    return plan
