"""Pictures that were written as one record for each row."""

import itertools
from collections.abc import Iterator, Sequence

import numpy as np

from my_datasets.stored.protos import RecordFeatures


def steady_keys(sample: Sequence[RecordFeatures], picture_key: str) -> list[str]:
    """Returns the keys that stay the same from row to row, so that a change in one begins a new picture."""

    def changes(key: str) -> int:
        values = [list(example[key].values) if key in example else None for example in sample]
        return sum(before != after for before, after in itertools.pairwise(values))

    return [key for key in sample[0] if key != picture_key and changes(key) * 4 < len(sample)]


def split_pictures(rows: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """Yields each picture in a run of rows, with its first row's index.

    A run is cut only into equal parts, and only where every cut falls on a seam.
    """
    steps = np.array([np.abs(below.astype(np.float32) - above).mean() for above, below in itertools.pairwise(rows)])
    height = len(rows)
    for candidate in range(max(8, rows.shape[1] // 2), len(rows) // 2 + 1):
        if len(rows) % candidate == 0:
            seams = np.arange(candidate - 1, len(steps), candidate)
            if np.median(steps[seams]) > 1.2 * np.percentile(np.delete(steps, seams), 98) and (
                steps[seams].min() > 2 * np.median(steps)
            ):
                height = candidate
                break
    for start in range(0, len(rows), height):
        yield start, rows[start : start + height]
