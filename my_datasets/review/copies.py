"""The groups of photos that are identical or near copies, and the one to keep for each."""

from collections.abc import Sequence

import numpy as np

from my_datasets.copies import similar
from my_datasets.review import tables
from my_datasets.review.layout import PictureLayout


def _best_first(layout: PictureLayout, name_ranks: np.ndarray, measures: np.ndarray) -> np.ndarray:
    pixels = measures["width"].astype(np.int64) * measures["height"]
    criteria = [measures["fault"] > 0, -pixels, measures["is_grey"], -measures["size"], ~layout.is_in_train, name_ranks]
    order = np.lexsort(criteria[::-1])
    return np.asarray(order[layout.is_photo[order]])


def _are_spare(layout: PictureLayout, name_ranks: np.ndarray, originals: np.ndarray) -> np.ndarray:
    """A photo in several rows of a table is one file, and so is one that another row has as its further picture."""
    is_same_file = (name_ranks == name_ranks[originals]) & (layout.split_numbers == layout.split_numbers[originals])
    is_further_picture = (layout.key_numbers != layout.key_numbers[originals]) & (layout.sides[originals] == "")
    is_same_example = layout.examples == layout.examples[originals]
    return np.asarray(layout.is_main & ~(is_same_file | is_further_picture | is_same_example))


def find(
    layout: PictureLayout, names: Sequence[str], measures: np.ndarray, signatures: np.ndarray, verdicts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Returns a row of `tables.COPIES` for each picture, and the verdicts on the pairs that were compared."""
    ranks = {name: rank for rank, name in enumerate(sorted(set(names)))}
    name_ranks = np.array([ranks[name] for name in names])[layout.examples]
    photos = _best_first(layout, name_ranks, measures)

    # The best of some identical photos stands for them all.
    _, firsts, content_of = np.unique(measures["digest"][photos], return_index=True, return_inverse=True)
    originals = np.arange(len(measures))
    originals[photos] = photos[firsts][content_of]
    groups = originals.copy()

    distinct = photos[np.sort(firsts)]
    distinct = distinct[~measures["is_blank"][distinct]]
    if len(distinct):
        # The sides of a pair may well look alike, so they are not compared.
        near = similar.NearCopies(signatures[distinct], layout.examples[distinct], verdicts)
        _, heads, chain_of = np.unique(near.groups(), return_index=True, return_inverse=True)
        groups[distinct] = distinct[heads][chain_of]
        groups = groups[originals]
        kept = np.arange(len(measures))
        kept[distinct] = distinct[near.originals(range(len(distinct)))]
        originals = kept[originals]
        verdicts = near.verdicts()

    found = np.zeros(len(measures), tables.COPIES)
    found["group"] = np.where(np.bincount(groups)[groups] > 1, groups, -1)
    found["original"] = originals
    found["is_spare"] = _are_spare(layout, name_ranks, originals)
    return found, verdicts
