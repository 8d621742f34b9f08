"""One read of each photo before the build, for the options that go by what it holds."""

import contextlib
import functools
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from my_datasets.copies import signatures
from my_datasets.errors import Refused
from my_datasets.example.columns import SIDE_B, Columns, FieldType, Role
from my_datasets.example.fields import Content
from my_datasets.history.cache import Cache
from my_datasets.options import Options
from my_datasets.photos import decode, jpeg
from my_datasets.photos.identity import IDENTITY_BYTES, identity_of, identity_of_all
from my_datasets.photos.limits import BadPhoto
from my_datasets.photos.prepare import prepare
from my_datasets.planning.sample import Mapper, Sample
from my_datasets.sources.file import content_hash

_HASH_BYTES = 32


class Contents(NamedTuple):
    """Each array has a row for each sample.

    One that cannot be read fails again when it is checked, and is reported then.
    """

    is_sound: np.ndarray
    hashes: np.ndarray  # SHA-256 of the photo, then of a pair's side B.
    identities: np.ndarray  # Of the same pictures.
    sizes: np.ndarray  # Width and height, where they were asked for.
    signatures: np.ndarray  # Likewise.

    def take(self, rows: Sequence[int]) -> "Contents":
        return Contents(*(array[list(rows)] for array in self))

    def followed_by(self, others: "Contents") -> "Contents":
        return Contents(*map(np.concatenate, zip(self, others, strict=True)))

    def known_by_bytes(self, rows: list[int]) -> "Contents":
        """Returns these contents with the hashes of some rows as their identities."""
        identities = self.identities.copy()
        is_of_the_identity = np.arange(self.hashes.shape[1]) % _HASH_BYTES < IDENTITY_BYTES
        identities[rows] = self.hashes[rows][:, is_of_the_identity]
        return self._replace(identities=identities)

    def identical(self, with_side_b: bool) -> tuple[np.ndarray, np.ndarray]:
        """Returns the first row of each distinct content, and for each row the number of its content."""
        hashes = np.ascontiguousarray(self.identities if with_side_b else self.identities[:, :IDENTITY_BYTES])
        whole = hashes.view(f"V{hashes.shape[1]}").ravel()
        _, firsts, numbers = np.unique(whole, return_index=True, return_inverse=True)
        return firsts, numbers


class _Reading(NamedTuple):
    hashes: str
    identities: str
    size: tuple[int, int] | None = None
    signature: np.ndarray | None = None


def _wants_signature(options: Options) -> bool:
    return options.drop_similar or options.group_by == "similar"


def _require_sound(content: Content) -> None:
    if isinstance(content, bytes) and content.startswith(jpeg.START):
        prepare(content, Options())
    else:
        decode.to_array(content)


def _read(sample: Sample, inputs: Collection[str], options: Options) -> _Reading | None:
    try:
        content = sample.file.read()
        hashes = content_hash(content)
        identities = sample.file.identity or identity_of(content)
        if further := [(file, file.read()) for key, file in sample.further_files() if key in inputs]:
            hashes += content_hash(further[0][1])
            identities += identity_of_all(file.identity or identity_of(other) for file, other in further)
        if _wants_signature(options):
            return _Reading(hashes, identities, decode.header(content).size, signatures.signature_of(content))
        if options.stratify:  # A damaged photo must not be the one that stands for its class.
            _require_sound(content)
        return _Reading(hashes, identities, decode.header(content).size if options.min_size else None)
    except BadPhoto:
        return None


def _read_if_allowed(sample: Sample, inputs: Collection[str], options: Options) -> _Reading | None:
    with contextlib.suppress(Refused):
        return _read(sample, inputs, options)
    return None


def _further_photos(columns: Columns) -> list[str]:
    """Examples that differ in one of these are no copies."""
    photos = {key for key, one in columns.items() if one.type is FieldType.PHOTO and one.role is not Role.NONE}
    return [key for key in columns if key == SIDE_B or key in photos]


def _empty_contents(count: int, sides: int, has_sizes: bool, has_signatures: bool) -> Contents:
    return Contents(
        is_sound=np.zeros(count, bool),
        hashes=np.zeros((count, sides * _HASH_BYTES), np.uint8),
        identities=np.zeros((count, sides * IDENTITY_BYTES), np.uint8),
        sizes=np.zeros((count, 2 if has_sizes else 0), np.int64),
        signatures=np.zeros((count, signatures.SIGNATURE_BYTES if has_signatures else 0), np.uint8),
    )


def read_contents(
    samples: Sequence[Sample],
    columns: Columns,
    options: Options,
    mapper: Mapper,
    cache: Cache | None,
    are_excluded: bool = False,
) -> Contents:
    """Photos may have been excluded because a bucket refuses them."""
    count = len(samples)
    has_signatures = _wants_signature(options)
    has_sizes = has_signatures or bool(options.min_size)
    inputs = _further_photos(columns)
    is_paired = any(key in samples[0].pictures for key in inputs)
    contents = _empty_contents(count, 2 if is_paired else 1, has_sizes, has_signatures)
    # Of an unchanged example the last build knows the first picture, which is all that splitting goes by.
    is_enough = cache and not (has_sizes or (is_paired and options.drop_duplicates))
    learnt = [cache.example(sample.files_key()) for sample in samples] if cache and is_enough else [None] * count
    unknown = [sample for sample, known in zip(samples, learnt, strict=True) if not known]
    read = functools.partial(_read_if_allowed if are_excluded else _read, inputs=inputs, options=options)
    readings = mapper(read, unknown, "hash") if unknown else iter(())
    for row, known in enumerate(learnt):
        reading = _Reading(known.sha256, known.picture) if known else next(readings)
        if reading is None:
            continue
        contents.is_sound[row] = True
        for array, text in ((contents.hashes, reading.hashes), (contents.identities, reading.identities)):
            array[row, : len(text) // 2] = np.frombuffer(bytes.fromhex(text), np.uint8)
        if has_sizes:
            contents.sizes[row] = reading.size
        if has_signatures:
            contents.signatures[row] = reading.signature
    next(readings, None)  # Lets the work and its progress bar end.
    return contents
