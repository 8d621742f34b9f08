"""The mistakes that a file was written with, each in a sentence."""

import contextlib
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from my_datasets.conventions.guesses import unlikeness_to_a_photo
from my_datasets.conventions.names import words_of
from my_datasets.conventions.ranges import decide_range
from my_datasets.errors import DataError, first_few
from my_datasets.options import Options
from my_datasets.photos import formats, values
from my_datasets.photos.limits import BadPhoto
from my_datasets.photos.prepare import prepare
from my_datasets.photos.samples import evidence_of
from my_datasets.rescue import schema, shapes
from my_datasets.rescue.pixels import RawPixels
from my_datasets.rescue.reader import Records
from my_datasets.rescue.schema import RecordField
from my_datasets.rescue.shapes import Layout
from my_datasets.stored.protos import WHOLE_RECORD, RecordFeatures


class Finding(NamedTuple):
    kind: str
    feature: str | None
    message: str


_WRAPPERS = {
    schema.BYTE_LIST: "was written as a list of single bytes, not as one string; they are joined again.",
    schema.BASE64: "is base64 text, which takes a third more room than the bytes; it is decoded.",
    schema.TENSOR: "was written with tf.io.serialize_tensor, so it needs tf.io.parse_tensor; it is unpacked.",
}


def find(records: Records) -> list[Finding]:
    found = [Finding("damage", None, f"Passed over {damage}.") for damage in records.damage]
    for key, field in records.schema.items():
        found += [Finding(kind, key, f"'{key}' {text}") for kind, text in _about(records, field)]
    return found


def _about(records: Records, field: RecordField) -> Iterator[tuple[str, str]]:
    tally = records.census.tallies[field.key]
    total = records.census.records
    if field.key == WHOLE_RECORD and len(records.schema) == 1:
        yield "not examples", "stands for the whole record, since these records are not tf.train.Example messages."
    for wrapper in field.wrappers:
        yield wrapper, _WRAPPERS[wrapper]
    if field.content == schema.EMPTY and not field.is_list:
        yield "empty", "is empty in every record."
    elif field.is_image and tally.filled < total:
        yield "missing", f"is missing or empty in {total - tally.filled:,} of {total:,} records."
    if len(tally.types) > 1:
        yield "mixed types", f"has the types {' and '.join(sorted(tally.types))}, which tf.io.parse_example refuses."
    if field.content == schema.PATHS:
        yield "file paths", "holds only file paths, not pictures; --root DIR (root=) finds the files under DIR."
    elif field.content == schema.ENCODED:
        yield from _about_encoded(records, field)
    elif field.raw:
        yield from _about_raw(records, field, field.raw)
    elif field.content == schema.BYTES and not records.picture_keys and 64 <= tally.shortest == tally.longest:
        candidates = ", ".join(map(str, shapes.squarest_layouts(tally.longest)))
        if candidates:
            yield "unclear shape", f"does not look like pictures; if it is, pass --shape. Candidates: {candidates}."


def _is_described(records: Records, field: RecordField, size_key: str | None) -> bool:
    """Says whether a stored size is this picture's. One such as `depth` is that of the photo, and not of its mask."""
    size_key = size_key or field.size_keys.shape or ""
    size_words = set(words_of(size_key))
    photos = _photos_first(records)
    return field.key == max(photos, key=lambda key: len(size_words & set(words_of(key))), default=field.key)


def _photos_first(records: Records) -> list[str]:
    def unlikeness(key: str) -> tuple[bool, ...]:
        found = (records.value_in(example, key) for example in records.sampled(key)[:2])
        pictures = [one for one in found if isinstance(one, bytes) or np.ndim(one) == 3]
        return unlikeness_to_a_photo(key, evidence_of(key, pictures))

    keys = records.picture_keys
    return sorted(keys, key=unlikeness) if len(keys) > 1 else keys


def _about_encoded(records: Records, field: RecordField) -> Iterator[tuple[str, str]]:
    keys = field.size_keys
    if not _is_described(records, field, keys.height):
        return
    has_own_depth = _is_described(records, field, keys.depth)
    for example in records.sampled(field.key):
        stored = keys.read(example)
        if stored is None:
            continue
        with contextlib.suppress(BadPhoto, DataError, OSError, SyntaxError, ValueError):
            picture = formats.open_picture(bytes(field.unwrap(example[field.key])[0]))
            actual = Layout(picture.height, picture.width, 3 if picture.mode == "P" else len(picture.getbands()))
            channels = stored.channels if has_own_depth else 0
            if stored[:2] != actual[:2] or channels not in (0, actual.channels):
                said = f"height {stored.height}, width {stored.width}" + (f", depth {channels}" if channels else "")
                yield "wrong size", f"is {actual}, which contradicts the stored {said}; the image wins."
                return


def read_layouts(records: Records, field: RecordField, raw: RawPixels) -> tuple[list[Layout], list[str]]:
    """Returns the layouts of the sampled pictures, and the errors for those that have none."""
    layouts = []
    errors = []
    for example in records.sampled(field.key):
        try:
            layouts.append(raw.layout(raw.values(field.unwrap(example[field.key])[0]), example))
        except DataError as error:
            errors.append(str(error))
    return layouts, errors


def _about_raw(records: Records, field: RecordField, raw: RawPixels) -> Iterator[tuple[str, str]]:
    layouts, errors = read_layouts(records, field, raw)
    for error in list(dict.fromkeys(errors))[:5]:
        yield "unclear shape", f"holds raw pixels, but {error}"
    if not layouts:
        return
    first = layouts[0]
    itemsize = np.dtype(raw.dtype).itemsize
    if ratio := _times_larger(records, field):
        yield "raw pixels", f"holds raw pixels, not JPEGs, so the file is {ratio:.1f} times larger than it need be."
    if field.type == "bytes" and itemsize > 1:
        yield (
            "wide values",
            f"has {first.size * itemsize:,} bytes for {first}, which is {itemsize} bytes a value; "
            f"the values are {raw.dtype}, and read as uint8 they would be noise.",
        )
    if raw.origin == "guessed":
        seen = first_few(dict.fromkeys(map(str, layouts)), 3)
        yield (
            "guessed shape",
            f"has no stored shape that fits; {seen} is a guess from the likeness of neighbouring rows.",
        )
    if raw.one_row:
        yield (
            "one record per row",
            f"holds one row of {first.width} pixels in each record; the rows are put together again.",
        )
    if raw.has_frames:
        count = raw.frames(records.sampled(field.key)[0])
        yield "frames", f"holds {count} frames of {first} {raw.dtype}, as '{raw.size_keys.frames_key}' says."
    if raw.swapped:
        yield "wrong size", "has its height and width stored the wrong way round; the pixels win."
    if first.channels_first and first.channels > 1:
        yield "channels first", "is stored channels-first (CxHxW); it is read as height x width x channels."
    stored = raw.size_keys.read(records.sampled(field.key)[0])
    if stored and not raw.one_row and stored.channels not in (0, first.channels) and len(records.picture_keys) == 1:
        yield "wrong size", f"has {first.channels} channels, which contradicts the stored depth {stored.channels}."


def _stored_bytes(field: RecordField, examples: Sequence[RecordFeatures], pictures: Sequence[np.ndarray]) -> int:
    if field.type == "float":
        return 4 * sum(one.size for one in pictures)
    if field.type == "int64":  # An integer takes 1 byte, or 2 from 128 up.
        return sum(one.size + int((one > 127).sum()) for one in pictures)
    if schema.BYTE_LIST in field.wrappers:
        return 3 * sum(one.size for one in pictures)
    return sum(len(one[field.key].values[0]) for one in examples if field.key in one)


def _times_larger(records: Records, field: RecordField) -> float | None:
    """Compares the stored bytes with the JPEGs that a build would store, on the first pictures."""
    assert field.raw
    examples = records.census.sample if field.raw.one_row else records.sampled(field.key)[:6]
    pictures = [records.value_in(example, field.key) for example in examples]
    pictures = [np.asarray(one[0] if isinstance(one, list) else one) for one in pictures if one is not None]
    try:
        if field.raw.has_frames:
            pictures = [frame for one in pictures for frame in one]
        elif field.raw.one_row:
            pictures = [np.concatenate(pictures)]
        levels = decide_range(pictures[0].dtype, *values.extremes(pictures), field.key)
        needed = sum(len(prepare(values.to_levels(picture, levels), Options()).data) for picture in pictures)
    except (BadPhoto, IndexError, ValueError):
        return None
    stored = _stored_bytes(field, examples, pictures)
    return stored / needed if stored > 1.05 * needed else None
