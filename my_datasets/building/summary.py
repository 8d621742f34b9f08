"""The manifest, and what the summary says of it."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from my_datasets.building.splits import Split
from my_datasets.errors import DataError, first_few, printable
from my_datasets.photos import remarks
from my_datasets.spec import Column, Spec, source_name
from my_datasets.stored import manifest
from my_datasets.stored.manifest import IGNORED, OUTCOMES, SKIPPED, Verdict
from my_datasets.stored.record import MANIFEST_NAME, OWN_KIND

NO_LABEL = "(no label)"

# What is said of the pictures with each remark, and the way on. {type} stands for the option that sets their type.
_ADVICE = {
    remarks.LIKE_A_MASK: (
        "Pictures{side} look like masks, and were stored as JPEG photos",
        "That blurs class ids. To keep them exact, {type} mask.",
    ),
    remarks.DEEP: (
        "Pictures{side} of more than 8 bits were stored as 8-bit photos",
        "If they are depth or other measurements, {type} values; if class ids, {type} mask.",
    ),
    remarks.FLATTENED: (
        "A fourth channel was taken for transparency, and blended into white",
        "If it holds a mask or depth, save it as a picture of its own, and build with --paired and --b-type.",
    ),
    remarks.HDR: (
        "HDR or wide-gamut pictures were taken for sRGB, and may look grey or dull",
        "Export them as ordinary sRGB pictures.",
    ),
    remarks.CROP_BOX: ("Pictures have a crop box that was not applied", "Export them again to get the cropped view."),
    remarks.LOSSY_IDS: ("Masks{side} are in a lossy format, which has blurred their ids", "Use the PNG originals."),
    remarks.NOT_FINITE: ("NaN was stored as the lowest value, and infinity as the nearest", "Mind that in the loss."),
    remarks.CLIPPED: ("Values outside value_range were clipped", "Widen it, or leave it out."),
    remarks.GUESSED_RANGE: ("Black and white were judged for each picture alone", "Give one value_range for all."),
    remarks.UNTURNED: ("Pictures with a rotation tag were left as stored, like whatever marks them", ""),
    remarks.TURN_UNSURE: (
        "Photos with a rotation tag were turned upright, and nothing tells how their masks or positions were drawn",
        "If on the stored pixels, build with --orientation stored. If on the upright photo, --orientation upright.",
    ),
    remarks.OTHER_ASPECT: ("The sides of pairs differ in aspect", "Check that they show the same view."),
    remarks.NOT_UTF8: ("Names that are not UTF-8 were respelt", ""),
}


class Account(NamedTuple):
    outcomes: dict[str, int]
    input_bytes: int
    skipped: list[str]
    notes: list[str]


def write_manifest(folder: Path, verdicts: Iterable[Verdict], kind: str) -> Account:
    outcomes, input_bytes, skipped = dict.fromkeys(OUTCOMES, 0), 0, []
    counts: Counter[tuple[str, str]] = Counter()
    names: dict[tuple[str, str], list[str]] = defaultdict(list)
    with (folder / MANIFEST_NAME).open("w") as file:
        for verdict in verdicts:
            file.write(manifest.line(verdict))
            outcomes[verdict.outcome] += 1
            input_bytes += 0 if verdict.outcome == IGNORED else verdict.size
            if verdict.outcome == SKIPPED:
                skipped.append(f"  {printable(verdict.path)}: {verdict.reason}")
            for remark in _ADVICE if verdict.reason else ():
                if remark in verdict.reason and (verdict.outcome != SKIPPED or remark == remarks.NOT_UTF8):
                    key = remark, _side(verdict, remark, kind) if "{" in _ADVICE[remark][0] else ""
                    counts[key] += 1
                    names[key] += [verdict.path] if counts[key] <= 3 else []
    notes = [_note(remark, side, count, names[remark, side], kind) for (remark, side), count in counts.items()]
    return Account(outcomes, input_bytes, skipped, notes)


def _side(verdict: Verdict, remark: str, kind: str) -> str:
    if kind != "paired":
        return ""
    is_right_half = remark in verdict.reason.partition("'image_b': ")[2]
    return "b" if verdict.part_of or is_right_half else "a"


def _note(remark: str, side: str, count: int, names: Sequence[str], kind: str) -> str:
    option = "give the feature a fitting dtype, as for" if kind == OWN_KIND else f"build with --{side or 'image'}-type"
    what, advice = (
        text.format(side=f" of side {side.upper()}" if side else "", type=option) for text in _ADVICE[remark]
    )
    more = f" and {count - len(names):,} more" if count > len(names) else ""
    return f"{what} ({count:,}): {', '.join(names)}{more}. {advice}".rstrip()


def require_usable(
    account: Account, splits: Mapping[str, Split], spec: Spec, is_unpaired: bool, notes: Sequence[str]
) -> None:
    where = " and ".join(map(source_name, spec.sources)) or spec.name
    if spec.options.strict and account.skipped:
        lines = [f"{len(account.skipped):,} of the files in {where} cannot be used:", *account.skipped]
        raise DataError("\n".join([*lines, "Mend or remove them, or build without --strict to skip them."]))
    if not splits:
        problem = f"No photo in {where} can be used."
    elif is_unpaired and (empty := _empty_side(splits)):
        problem = f"Side {empty[-1]} is empty: {empty} has no usable photo in {where}."
    else:
        return
    lines = [problem, *account.skipped[:10], *(f"  {note}" for note in notes)]
    raise DataError("\n".join([*lines, "Nothing was built. Add photos, or mend those that were skipped."]))


def _empty_side(splits: Mapping[str, Split]) -> str | None:
    if not all(split.endswith(("A", "B")) for split in splits):  # A builder has named its own.
        return None
    stage = "train" if "trainA" in splits or "trainB" in splits else next(iter(splits))[:-1]
    return next((stage + side for side in "AB" if stage + side not in splits), None)


def class_counts(splits: Mapping[str, Split], label: Column | None) -> dict[str, dict[str, int]]:
    """For each split, every class that any split has."""
    if label is None or not label.names:
        return {}
    found = sorted({number for split in splits.values() for number in split.labels if number is not None})
    names = {number: label.names[number] if number >= 0 else NO_LABEL for number in found}
    return {name: {names[number]: split.labels[number] for number in found} for name, split in splits.items()}


def missing_class_notes(counts: Mapping[str, Mapping[str, int]], spec: Spec) -> list[str]:
    options, notes = spec.options, []
    if options.test_fraction or options.validation_fraction or options.split_column:
        advice = "They have too few photos or groups." if options.stratify else "--stratify spreads each class."
        for split, classes in counts.items():
            missing = [name for name, count in classes.items() if not count and name != NO_LABEL]
            if missing and len(missing) < len(classes) - (NO_LABEL in classes):
                fix = "" if options.split_column else advice
                notes.append(f"Classes missing from {split} ({len(missing):,}): {first_few(missing)}. {fix}".rstrip())
    return notes
