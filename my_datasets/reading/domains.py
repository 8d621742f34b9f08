"""The rows of the two sides that a CycleGAN reads: from two splits, from pairs, or from two classes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from my_datasets.errors import DataError, UsageError, first_few, suggest
from my_datasets.example.columns import Storage
from my_datasets.reading import choice, opened
from my_datasets.reading.opened import Opened


class SideRows(NamedTuple):
    split: str  # As it is stored.
    rows: np.ndarray


def rows_of_sides(dataset: Opened, split: str, domains: Sequence[str] | None) -> dict[str, SideRows]:
    """Returns each side that has any rows. Pairs have one entry, with no letter."""
    base_splits = list(dict.fromkeys(one[:-1] for one in dataset.splits if one.endswith(("A", "B"))))
    is_paired = "image_a" in dataset.columns
    is_unpaired = "image" in dataset.columns and "train" not in dataset.splits and bool(base_splits)
    if domains is not None and (is_paired or is_unpaired):
        raise UsageError(f"{dataset.name} has its own sides A and B. Leave out domains.")
    if is_paired:
        return {"": SideRows(split, dataset.rows(split))}
    if is_unpaired:
        return {
            side: SideRows(own, dataset.rows(own)) for side, own in _side_splits(dataset, split, base_splits).items()
        }

    rows = dataset.rows(split)
    is_training = opened.is_training(dataset.splits_in(split, rows))
    found = {}
    for side, domain in zip("AB", _two_classes(dataset, domains), strict=True):
        own = choice.matching_rows(dataset.records, rows, f"label={domain}", dataset.name)
        if len(own):
            found[side] = SideRows(split, own)
        elif is_training or (side == "B" and not found):
            raise DataError(f"'{split}' of {dataset.name} has no photo of the class {domain}. Choose another split.")
    return found


def _two_classes(dataset: Opened, domains: Sequence[str] | None) -> Sequence[str]:
    label = dataset.columns.get("label")
    names = label.names if label and "image" in dataset.columns and label.storage is Storage.LABEL else ()
    if len(names) < 2:
        raise UsageError(f"{dataset.name} has no sides A and B. Use my_datasets.batches, or build it with --a and --b.")
    if domains is None and len(names) > 2:
        raise UsageError(
            f"{dataset.name} has no sides A and B, and {len(names):,} classes: {first_few(names, 30)}. "
            f"Choose two, as in domains={tuple(names[:2])!r}."
        )
    if domains is None:
        return names
    if not isinstance(domains, tuple | list) or len(domains) != 2 or domains[0] == domains[1]:
        raise UsageError(f"domains must be two different classes, such as {tuple(names[:2])!r}, not {domains!r}.")
    for domain in map(str, domains):
        if domain not in names:
            raise UsageError(f"domains names '{domain}', which is no class of {dataset.name}. {suggest(domain, names)}")
    return domains


def _side_splits(dataset: Opened, split: str, base_splits: Sequence[str]) -> dict[str, str]:
    """Returns the stored split for each side that has it."""
    if not isinstance(split, str):
        raise UsageError(f"Each domain is a split of its own, so give {split} as text, such as 'train[:50%]'.")
    terms = [term.strip().partition("[") for term in (base_splits if split == "all" else split.split("+"))]
    for base_split, _, _ in terms:
        if base_split in dataset.splits:
            raise UsageError(
                f"Give the split without its domain: 'train' reads trainA and trainB, and '{split}' is one of them."
            )
        if base_split not in base_splits:
            raise opened.no_such_split(dataset.name, split, dataset.splits)
    by_side = {
        side: "+".join(
            base_split + side + bracket + rest
            for base_split, bracket, rest in terms
            if base_split + side in dataset.splits
        )
        for side in "AB"
    }
    return {side: own for side, own in by_side.items() if own}
