"""The check of an example, whoever made it: its pictures become what is stored, and all else follows them."""

import functools
import hashlib
from collections.abc import Mapping, Sequence

from my_datasets.errors import DataError
from my_datasets.example.columns import Column, Columns, PositionsColumn, for_example
from my_datasets.example.example import Address, Example
from my_datasets.example.fields import CannotFollow, Field, Origin, Picture, Plain
from my_datasets.example.objects import Objects
from my_datasets.example.remarks import Event, Remark, as_remark
from my_datasets.example.shapes import Box
from my_datasets.example.transform import NO_TURN, Transform
from my_datasets.example.verdicts import Outcome, Verdict
from my_datasets.options import if_no_positions
from my_datasets.photos import decode, jpeg
from my_datasets.photos.alignment import align
from my_datasets.photos.convert import Prepared
from my_datasets.photos.decode import Header
from my_datasets.photos.limits import BadPhoto
from my_datasets.photos.prepare import prepare_picture
from my_datasets.photos.repair import settled
from my_datasets.photos.schema import Schema
from my_datasets.sources.file import content_hash
from my_datasets.stored.serializing import Encoded

STRIPPED = (Event.METADATA_DROPPED.remark(),)
_Results = dict[Address, Prepared | BadPhoto]


def is_skipped(checked: Example) -> bool:
    return checked.verdicts[0].outcome == Outcome.SKIPPED


def check(example: Example, schema: Schema, split: str) -> Example:
    """Returns the example as it is stored, with a verdict on each of its files. If one is skipped, all are."""
    if not schema.box_keys:
        return _kept_as_it_is(example, schema, split) or _checked_in_full(example, schema, split)
    example = settled(example.with_objects(schema.columns), schema)
    checked = _kept_as_it_is(example, schema, split) or _checked_in_full(example, schema, split)
    return checked if is_skipped(checked) else _with_losses(checked, example, schema).in_columns(schema.columns)


def _kept_as_it_is(example: Example, schema: Schema, split: str) -> Example | None:
    """Takes the short way for most examples: one sound JPEG, with no other picture, which no option changes."""
    key = schema.lone_photo
    if key is None or example.verdicts:
        return None
    photo = example.fields[key]
    if not isinstance(photo, Picture) or not isinstance(photo.content, bytes) or photo.origin.problem:
        return None
    data = jpeg.plain_and_sound(photo.content, schema.options.check == "full", schema.options.strip_exif)
    if data is None:
        return None
    remarks = () if data is photo.content else STRIPPED
    verdict = _verdict(photo.origin, Outcome.KEPT, remarks, split, hashlib.sha256(photo.content).hexdigest(), key)
    fields = {**example.fields, key: photo.holding(data, photo.origin)} if remarks else example.fields
    return Example(example.name, fields, example.key, (verdict,))


def _header_of(picture: Picture) -> Header:
    origin = picture.origin
    if origin.problem:
        raise BadPhoto(origin.problem)
    if origin.applied:
        return Header(*origin.applied.source, origin.orientation)
    return decode.header(picture.content)


def _checked_in_full(example: Example, schema: Schema, split: str) -> Example:
    results: _Results = {}
    headers = {}
    for address, picture in example.pictures().items():
        try:
            headers[address] = _header_of(picture)
        except BadPhoto as error:
            results[address] = error

    try:
        alignment = align(example, headers, schema)
        moved = _following(example.follow(alignment.cuts), alignment.fits, schema)
    except BadPhoto as error:
        return example._replace(verdicts=_verdicts(example, dict.fromkeys(headers, error) | results, split))

    stored = {}
    for address, picture in moved.pictures().items():
        if address in results or picture.origin.is_checked:
            continue
        header = headers[address]
        column = for_example(schema.pictures[address[0]], example.name)
        try:
            prepared = prepare_picture(picture, header, schema.options, column)
        except BadPhoto as error:
            results[address] = error
            continue
        results[address] = prepared._replace(remarks=[*prepared.remarks, *alignment.remarks.get(address, ())])
        orientation = NO_TURN if picture.origin.half else header.orientation
        stored[address] = picture.holding(
            prepared.data, Origin(applied=picture.transforms[-1], orientation=orientation)
        )

    verdicts = _verdicts(example, results, split)
    return moved.with_leaves(stored)._replace(verdicts=verdicts)


def _following(example: Example, transforms: Mapping[Address, Transform], schema: Schema) -> Example:
    try:
        return example.follow(transforms)
    except CannotFollow as error:
        refusal = _refusal(example.name, error.key, error.transform, schema.columns[error.key])
        raise DataError(refusal + if_no_positions(schema.columns)) from error


def _refusal(name: str, key: str, transform: Transform, column: Column) -> str:
    if transform.turns:
        return (
            f"{name} has a rotation tag, and '{key}' marks its stored pixels, so turning it would make that column "
            "wrong. Build without --orientation upright."
        )
    if transform.crops:
        in_pixels = isinstance(column, PositionsColumn) and column.in_pixels
        more = " and --size, and resize picture and positions together in training" if in_pixels else ""
        doing, fit = ("Padding", "pad") if transform.pads else ("Cropping", "crop")
        return f"{doing} {name} would make the positions in '{key}' wrong. Build without --fit {fit}{more}."
    return (
        f"Resizing {name} would make the positions in '{key}' wrong, since they are in pixels. "
        "Build without --size, or give them as fractions of the picture, from 0 to 1."
    )


def _can_lose_objects(box_key: str, example: Example, columns: Columns) -> bool:
    if not columns[box_key].is_list or any(columns[box_key].lengths[-1:]):
        return False
    own = [field for key, field in example.fields.items() if columns[key].object_box == box_key]
    return not any(isinstance(field, Plain) and isinstance(field.value, Encoded) for field in own)


def _box_count(field: Field) -> int:
    if isinstance(field, list):
        return sum(map(_box_count, field))
    return len(field.boxes) if isinstance(field, Objects) else isinstance(field, Box) and not field.has_left


def _with_losses(checked: Example, before: Example, schema: Schema) -> Example:
    """Remarks on the objects that the crop has taken, and skips an example whose features cannot do without them."""
    keys = [key for key in schema.box_keys if schema.columns[key].object_box in (key, "")]
    lost = {key: _box_count(before.fields[key]) - _box_count(checked.fields[key]) for key in keys}
    if not any(lost.values()):
        return checked
    for key in keys:
        if lost[key] and not _can_lose_objects(key, checked, schema.columns):
            cause = Event.CAUSE.remark(f"a box of '{key}' lies outside the crop, and the feature cannot do without it")
            skipped = tuple(verdict._replace(outcome=Outcome.SKIPPED).remarked(cause) for verdict in checked.verdicts)
            return checked._replace(verdicts=skipped)
    first, *others = checked.verdicts
    return checked._replace(verdicts=(first.remarked(Event.OBJECTS_CROPPED.remark(sum(lost.values()))), *others))


def _verdict(
    origin: Origin, outcome: Outcome, remarks: Sequence[Remark], split: str, sha256: str | None, feature: str
) -> Verdict:
    return Verdict(
        path=origin.path,
        outcome=outcome,
        remarks=(*origin.remarks, *remarks),
        split=split,
        sha256=sha256,
        source=origin.source,
        key=origin.key,
        size=origin.size,
        feature=feature,
    )


def _own_verdict(key: str, picture: Picture, result: Prepared | BadPhoto, split: str, part_of: str) -> Verdict:
    origin = picture.origin
    if isinstance(result, BadPhoto):
        outcome = Outcome.SKIPPED
        remarks = [as_remark(str(result))]
    else:
        outcome = Outcome.KEPT if result.is_kept else Outcome.CONVERTED
        remarks = list(result.remarks)
    sha256 = None if origin.problem else content_hash(picture.content)
    return _verdict(origin, outcome, remarks, split, sha256, key)._replace(part_of=part_of)


def _with_pathless(first: Verdict, other: Verdict) -> Verdict:
    """Adds the remarks on pictures that are no files of their own to the example's first line."""
    new = [remark._replace(feature=other.feature) for remark in other.remarks if remark not in first.remarks]
    outcome = Outcome.CONVERTED if other.outcome == Outcome.CONVERTED else first.outcome
    return first._replace(outcome=outcome).remarked(*new)


def _verdicts(example: Example, results: _Results, split: str) -> tuple[Verdict, ...]:
    lines = [verdict._replace(split=split) for verdict in example.verdicts]
    pathless: list[Verdict] = []
    for address, picture in example.pictures().items():
        if address in results:
            verdict = _own_verdict(address[0], picture, results[address], split, example.name if lines else "")
            (lines if verdict.path else pathless).append(verdict)
    if not lines:
        lines.append(Verdict(example.name, Outcome.KEPT, split=split, key=str(example.key)))

    failed = next((verdict for verdict in (*lines, *pathless) if verdict.outcome == Outcome.SKIPPED), None)
    if failed is None:
        lines[0] = functools.reduce(_with_pathless, pathless, lines[0])
        return tuple(lines)

    if failed.path:
        cause = as_remark(f"its partner {failed.path}: {failed.remarks[-1]}")
    else:
        cause = failed.remarks[-1]._replace(feature=failed.feature)
    return tuple(
        one if one.outcome == Outcome.SKIPPED else one._replace(outcome=Outcome.SKIPPED, remarks=(cause,))
        for one in lines
    )
