"""The order of a split's examples, and where its shards end. Both are TFDS's."""

import hashlib
import math
from collections.abc import Iterable

import numpy as np

from my_datasets.example.example import Key


def _as_bytes(key: Key) -> bytes:
    return key if isinstance(key, bytes) else str(key).replace("\\", "/").encode()


def stored_order(split: str, keys: Iterable[Key], count: int, shuffled: bool = True) -> tuple[np.ndarray, np.ndarray]:
    """Returns the indexes of the keys in stored order, and whether each there repeats the key before it."""
    if shuffled:
        salt = _as_bytes(split)  # TFDS shuffles by sorting on this hash.
        hashes = (hashlib.md5(salt + _as_bytes(key), usedforsecurity=False).digest() for key in keys)
        ranks = np.fromiter(hashes, "S16", count)
    else:
        ranks = np.fromiter(((int(key) + (1 << 127)).to_bytes(16) for key in keys), "S16", count)
    order = np.argsort(ranks, kind="stable")
    ranks.sort()
    return order, np.concatenate([[False], ranks[1:] == ranks[:-1]])[:count]


def shard_ends(sizes: np.ndarray, num_shards: int | None, least_bytes: int, most_bytes: int) -> list[int]:
    """Returns after how many records of these sizes each shard ends."""
    records = len(sizes)

    def ends(count: int) -> list[int]:
        return [round(records * shard / count) for shard in range(1, count + 1)]

    if num_shards or not records:
        return ends(min(num_shards or 0, records))
    total = int(sizes.sum())
    most = min(total // max(least_bytes, 1), records, 1024)
    count = max(1 << max(most, 1).bit_length() - 1, min(math.ceil(total / most_bytes), records))
    while count < records and np.add.reduceat(sizes, [0, *ends(count)[:-1]]).max() > most_bytes:
        count = min(count + 1 + count // 20, records)
    return ends(count)
