"""What each feature of an unknown file is, and how to get its value."""

import base64
import binascii
import dataclasses
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from my_datasets.errors import DataError
from my_datasets.options import Options
from my_datasets.photos import formats
from my_datasets.rescue import pixels
from my_datasets.rescue.census import Census, Tally
from my_datasets.rescue.pixels import Raw, RawPixels, SampledValues
from my_datasets.rescue.sizes import SizeKeys
from my_datasets.stored.protos import Feature, RecordFeatures, parse_tensor

ENCODED, RAW, PATHS, TEXT, NUMBERS, BYTES, EMPTY = (
    "encoded image", "raw pixels", "file paths", "text", "numbers", "bytes", "empty",
)  # fmt: skip
BYTE_LIST, BASE64, TENSOR = "list of single bytes", "base64", "serialized tensor"

JUDGED = 48  # Values of a feature that are looked at closely.
_BASE64 = re.compile(rb"(data:[\w/+.-]+;base64,)?([A-Za-z0-9+/_\r\n-]{40,}={0,2})\s*")
_NO_PICTURE = re.compile(r"embed|audio|wave|signal|logit|token|latent", re.IGNORECASE)


@dataclass(frozen=True)
class RecordField:
    """This is one feature of a TFRecord file."""

    key: str
    type: str  # bytes, int64 or float
    content: str
    is_list: bool = False
    wrappers: tuple[str, ...] = ()  # Outermost first.
    raw: RawPixels | None = None
    dtype: str | None = None  # Of the array that a picture or a tensor is given as.
    size_keys: SizeKeys = dataclasses.field(default_factory=SizeKeys)

    @property
    def is_image(self) -> bool:
        return self.content in (ENCODED, RAW)

    @property
    def meaning(self) -> str:
        """Returns what it is at first sight."""
        return next((wrapper for wrapper in self.wrappers if wrapper != BYTE_LIST), self.content)

    def unwrap(self, feature: Feature) -> list[Raw]:
        """Returns the feature's pictures, tensors or strings, without their wrappers."""
        values: list[Any]
        if BYTE_LIST in self.wrappers:
            values = [_join_bytes(feature)]
        elif feature.type == "bytes":
            values = list(feature.values)
        else:
            values = [numbers(feature)]
        for wrapper in self.wrappers:
            if wrapper in _UNWRAP:
                values = [_UNWRAP[wrapper](value) if isinstance(value, bytes) else None for value in values]
                if any(value is None for value in values):
                    raise DataError(f"it is not {wrapper}, as it is in the first records.")
        return values


def numbers(feature: Feature) -> np.ndarray:
    return np.array(list(feature.values), np.int64 if feature.type == "int64" else np.float32)


def _join_bytes(feature: Feature) -> bytes:
    return b"".join(feature.values) if feature.type == "bytes" else numbers(feature).astype(np.uint8).tobytes()


def _from_base64(value: bytes) -> bytes | None:
    match = _BASE64.fullmatch(value)
    try:
        return base64.b64decode(match[2].translate(bytes.maketrans(b"-_", b"+/")) + b"==") if match else None
    except binascii.Error:
        return None


_UNWRAP = {BASE64: _from_base64, TENSOR: parse_tensor}


def _is_text(value: bytes) -> bool:
    try:
        return not re.search(r"[\0-\x08\x0e-\x1f]", value.decode())
    except UnicodeDecodeError:
        return False


def infer(census: Census, options: Options) -> dict[str, RecordField]:
    fields = {key: _infer_field(key, tally, census, options) for key, tally in sorted(census.tallies.items())}
    if not any(field.is_image for field in fields.values()):
        for key, field in fields.items():
            if field.content == TEXT and not field.is_list and _are_photo_paths(key, census.sample):
                fields[key] = dataclasses.replace(field, content=PATHS)
    return fields


def _are_photo_paths(key: str, sample: Sequence[RecordFeatures]) -> bool:
    values = [value for example in sample if key in example for value in example[key].values if value]
    suffixes = [value.rpartition(b".")[2].decode(errors="replace").lower() for value in values if b"." in value]
    return 2 * sum(suffix in formats.PHOTO_SUFFIXES for suffix in suffixes) > len(values)


def _may_be_a_list_of_bytes(first: Feature, tally: Tally) -> bool:
    if first.type == "bytes":
        return tally.longest == 1 and tally.fewest_values >= 64
    return first.type == "int64" and formats.sniff(_join_bytes(first)) is not None


def _infer_field(key: str, tally: Tally, census: Census, options: Options) -> RecordField:
    is_list = tally.most_values > 1 or tally.is_sequence or "/object/" in key
    if not tally.filled:
        kind = next((example[key].type for example in census.sample if key in example), "bytes")
        return RecordField(key, kind, EMPTY if kind == "bytes" else NUMBERS, is_list or kind != "bytes")
    kind = tally.types.most_common(1)[0][0]
    of_that_kind = [one for one in census.sample if key in one and one[key].type == kind]
    examples = [one for one in of_that_kind if not one[key].is_empty][:JUDGED]
    # An empty list of numbers is a list; a missing value is written as empty bytes, or not at all.
    is_list |= any(not one[key].values for one in of_that_kind)
    field = RecordField(
        key, kind, BYTES if kind == "bytes" else NUMBERS, is_list, size_keys=SizeKeys.beside(key, census.tallies)
    )
    if not examples or (kind != "bytes" and (tally.is_sequence or tally.most_values < 16)):
        return field
    if _may_be_a_list_of_bytes(examples[0][key], tally):
        joined = dataclasses.replace(field, wrappers=(BYTE_LIST,), is_list=False)
        if (found := _look_inside(joined, examples, options)).is_image:
            return found
    return _look_inside(field, examples, options)


def _within_a_wrapper(
    field: RecordField, strings: Sequence[bytes], examples: list[RecordFeatures], options: Options
) -> tuple[RecordField | None, bool]:
    """Returns the field inside base64 or a serialized tensor, if it may be in one, and whether that is sure."""
    possible = None
    for wrapper, unwrap in _UNWRAP.items():
        if strings and wrapper not in field.wrappers and all(unwrap(value) is not None for value in strings):
            inner = _look_inside(dataclasses.replace(field, wrappers=(*field.wrappers, wrapper)), examples, options)
            if inner.is_image or TENSOR in inner.wrappers:
                return inner, True
            # Hashes and ids use the same letters as base64, and so do the pixels of a flat grey picture.
            possible = inner if min(map(len, strings)) > 128 and len(set(strings[0])) > 24 else None
    return possible, False


def _as_raw_pixels(
    field: RecordField, samples: Sequence[pixels.SampledValues], is_text: bool, options: Options
) -> RecordField | None:
    if not samples:
        return None
    raw = pixels.with_known_shape(samples, field.size_keys, options)
    if raw is None and not (is_text or _NO_PICTURE.search(field.key) or np.ndim(samples[0][0]) > 1):
        raw = pixels.with_guessed_shape(samples, options)
    if raw is None:
        return None
    dtype = _result_dtype(raw, samples, options)
    return dataclasses.replace(
        field, content=RAW, raw=raw, dtype=dtype, is_list=field.is_list and field.type == "bytes"
    )


def _look_inside(field: RecordField, examples: list[RecordFeatures], options: Options) -> RecordField:
    values = ((value, one) for one in examples for value in field.unwrap(one[field.key])[:4])
    samples = [(value, one) for value, one in values if len(np.shape(value)) or value][:JUDGED]
    strings = [value for value, _ in samples if isinstance(value, bytes)]
    if 2 * sum(formats.sniff(value) is not None for value in strings) >= max(len(strings), 1):
        return dataclasses.replace(field, content=ENCODED)
    wrapped, is_sure = _within_a_wrapper(field, strings, examples, options)
    if wrapped and is_sure:
        return wrapped
    is_text = bool(strings) and all(map(_is_text, strings))
    if raw := _as_raw_pixels(field, samples, is_text, options):
        return raw
    if TENSOR in field.wrappers and not strings:
        first = field.unwrap(examples[0][field.key])[0]
        return dataclasses.replace(field, content=NUMBERS, dtype=np.asarray(first).dtype.name)
    return wrapped or dataclasses.replace(field, content=TEXT if is_text else field.content)


def _result_dtype(raw: RawPixels, samples: Sequence[SampledValues], options: Options) -> str:
    """Wide integers that hold 0 to 255 were meant as uint8. Everything else stays as it is stored."""
    if raw.dtype not in ("int32", "int64") or options.dtype:
        return raw.dtype
    arrays = [raw.values(value) for value, _ in samples]
    return "uint8" if all(array.min() >= 0 and array.max() <= 255 for array in arrays) else raw.dtype
