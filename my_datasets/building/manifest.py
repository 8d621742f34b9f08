"""Accounting for every input file once the shards are written."""

import json
from collections import Counter
from collections.abc import Mapping
from json.encoder import encode_basestring_ascii as quote
from pathlib import Path

from my_datasets.building.job import key_of
from my_datasets.building.plan import Plan
from my_datasets.building.report import printable
from my_datasets.building.stored import MANIFEST_NAME
from my_datasets.building.writer import Written
from my_datasets.errors import DataError, first_few
from my_datasets.sources.entry import IGNORED, NOT_UTF8, OUTCOMES, SKIPPED, Entry


def settle_the_rest(plan: Plan, written: Mapping[str, Written], cap: int | None) -> bool:
    """Settles the photos that are in no shard for a reason other than damage. Returns whether the cap left any out."""
    is_capped = False
    for split, items in plan.splits.items():
        keys = written[split].keys if split in written else ()
        passed = sum(item.entries[0].outcome not in (None, SKIPPED) for item in items)
        stored = set(keys) if len(keys) < passed else None
        for item in items:
            if item.entries[0].outcome is None and len(keys) == cap:
                is_capped, reason = True, f"past the cap of {cap} examples a split"
            elif item.entries[0].outcome is None or (stored is not None and key_of(item) not in stored):
                reason = "left out by the builder's own _generate_examples"
            else:
                continue
            for entry in item.entries:
                if entry.outcome != SKIPPED:
                    entry.settle(IGNORED, reason)
    if is_capped:
        plan.notes.append(f"Capped at {cap} examples a split.")
    if odd := [entry.path for entry in plan.entries if entry.reason.startswith(NOT_UTF8)]:
        plan.notes.append(f"Names that are not UTF-8 were respelt ({len(odd):,}): {first_few(odd)}.")
    return is_capped


def require_usable(plan: Plan, written: Mapping[str, Written], sources: list[str], strict: bool) -> None:
    skipped = [
        f"  {printable(entry.path)}: {entry.reason}" for entry in _in_order(plan.entries) if entry.outcome == SKIPPED
    ]
    where = " and ".join(sources)
    if strict and skipped:
        lines = [f"{len(skipped):,} of the files in {where} cannot be used:", *skipped]
        raise DataError("\n".join([*lines, "Mend or remove them, or build without --strict to skip them."]))
    if not written:
        problem = f"No photo in {where} can be used."
    elif plan.kind == "unpaired" and (empty := _empty_domain(written)):
        problem = f"Side {empty[-1]} is empty: {empty} has no usable photo in {where}."
    else:
        return
    raise DataError(
        "\n".join([problem, *skipped[:10], "Nothing was built. Add photos, or mend those that were skipped."])
    )


def _empty_domain(written: Mapping[str, Written]) -> str | None:
    stage = "train" if "trainA" in written or "trainB" in written else next(iter(written))[:-1]
    return next((stage + domain for domain in "AB" if stage + domain not in written), None)


def _in_order(entries: list[Entry]) -> list[Entry]:
    entries.sort(key=lambda entry: entry.path)
    entries.sort(key=lambda entry: entry.side or "")
    return entries


def write(folder: Path, entries: list[Entry]) -> dict[str, int]:
    """Writes the manifest, and returns how many files had each outcome."""
    with (folder / MANIFEST_NAME).open("w") as file:
        for entry in _in_order(entries):
            # Spelt out, since `json.dumps` would take a tenth of a whole build of small photos.
            split = f'"{entry.split}"' if entry.split and entry.outcome != IGNORED else "null"
            sha256 = f'"{entry.sha256}"' if entry.sha256 else "null"
            source = f', "source": {json.dumps(entry.side)}' if entry.side else ""
            file.write(
                f'{{"path": {quote(entry.path)}, "outcome": "{entry.outcome}", "reason": {quote(entry.reason)}, '
                f'"split": {split}, "sha256": {sha256}{source}}}\n'
            )
    counts = Counter(entry.outcome for entry in entries)
    return {outcome: counts[outcome] for outcome in OUTCOMES}
