"""One read of each photo before the build, for the options that go by what it holds."""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from my_datasets.options import Options
from my_datasets.photos import decode, geometry, similar
from my_datasets.photos.limits import BadPhoto
from my_datasets.photos.prepare import prepare
from my_datasets.planning.items import SIDE_B, Item, Mapper
from my_datasets.sources.entry import content_hash


class Contents(NamedTuple):
    """A row for each item. One that cannot be read fails again when it is checked, and is reported then."""

    is_sound: np.ndarray
    hashes: np.ndarray  # SHA-256 of the photo, then of a pair's side B.
    sizes: np.ndarray  # Width and height, where they were asked for.
    signatures: np.ndarray  # Likewise.

    def take(self, rows: Sequence[int]) -> "Contents":
        return Contents(*(array[list(rows)] for array in self))

    def positions(self) -> np.ndarray:
        """Each photo's place from 0 to 1, by which the fractions split."""
        return np.ascontiguousarray(self.hashes[:, :8]).view(">u8").ravel() / 2.0**64


def _wants_signature(options: Options) -> bool:
    return options.drop_similar or options.group_by == "similar"


def _read(item: Item, options: Options) -> tuple[bytes, geometry.Size, np.ndarray | None] | None:
    try:
        content = item.entry.read()
        side_b = [entry.read() for key, entry in item.entry.details.partners if key == SIDE_B]
        hashes = b"".join(bytes.fromhex(content_hash(one)) for one in [content, *side_b])
        if _wants_signature(options):
            return hashes, decode.header(content).size, similar.signature_of(content)
        if options.stratify and isinstance(content, bytes) and content.startswith(b"\xff\xd8"):
            prepare(content, Options())  # A damaged photo must not be the one that stands for its class.
        elif options.stratify:
            decode.to_array(content)
        return hashes, decode.header(content).size if options.min_size else (0, 0), None
    except BadPhoto:
        return None


def read_contents(items: Sequence[Item], options: Options, mapper: Mapper) -> Contents:
    count, has_sizes = len(items), bool(options.min_size or _wants_signature(options))
    is_paired = any(key == SIDE_B for key, _ in items[0].entry.details.partners)
    contents = Contents(
        np.zeros(count, bool),
        np.zeros((count, 64 if is_paired else 32), np.uint8),
        np.zeros((count, 2 if has_sizes else 0), np.int64),
        np.zeros((count, similar.SIGNATURE_BYTES if _wants_signature(options) else 0), np.uint8),
    )
    for row, found in enumerate(mapper(functools.partial(_read, options=options), items, "hash")):
        if found:
            contents.is_sound[row], contents.hashes[row] = True, np.frombuffer(found[0], np.uint8)
            if has_sizes:
                contents.sizes[row] = found[1]
            if found[2] is not None:
                contents.signatures[row] = found[2]
    return contents


def copy_groups(contents: Contents, near: bool) -> np.ndarray:
    """A number for each item, which copies share. With `near`, side B of a pair does not count."""
    hashes = np.ascontiguousarray(contents.hashes[:, :32] if near else contents.hashes)
    _, firsts, groups = np.unique(hashes.view(f"V{hashes.shape[1]}").ravel(), return_index=True, return_inverse=True)
    if near:
        groups = similar.near_groups(contents.signatures[firsts])[groups]
    return np.where(contents.is_sound, groups, len(groups) + np.arange(len(groups)))
