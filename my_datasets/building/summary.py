"""The manifest, and what the summary takes from it."""

import functools
import itertools
import operator
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from my_datasets.building.parts import Counted
from my_datasets.building.writer import WrittenSplit
from my_datasets.conventions.splits import is_held_out
from my_datasets.errors import DataError, counted, first_few, printable
from my_datasets.example.columns import Columns, counted_key, targets_objects
from my_datasets.example.remarks import Event, as_sentence
from my_datasets.example.verdicts import Outcome, Verdict
from my_datasets.history.entries import Entry, entry_name
from my_datasets.history.snapshot import Snapshot
from my_datasets.options import Options, Shapes
from my_datasets.spec import Spec, source_name
from my_datasets.stored import manifest
from my_datasets.stored.dataset import Stored
from my_datasets.stored.record import MANIFEST_NAME, OWN_KIND

NO_LABEL = "(no label)"


class _Advice(NamedTuple):
    """This is what is said of the pictures with a remark.

    {side} names their side, and {type} the option for their type.
    """

    what: str
    way_on: str = ""


_ADVICE = {
    Event.LIKE_A_MASK: _Advice(
        "Pictures{side} look like masks, and were stored as JPEG photos",
        "That blurs class ids. To keep them exact, {type} mask.",
    ),
    Event.DEEP: _Advice(
        "Pictures{side} of more than 8 bits were stored as 8-bit photos",
        "If they are depth or other measurements, {type} values; if class ids, {type} mask.",
    ),
    Event.FLATTENED: _Advice(
        "A fourth channel was taken for transparency, and blended into a plain ground",
        "If it holds a mask or depth, save it as a picture of its own, and build with --paired and --b-type.",
    ),
    Event.CLIPPED: _Advice("Values outside value_range were clipped", "Widen it, or leave it out."),
    Event.GUESSED_RANGE: _Advice("Black and white were judged for each picture alone", "Give one value_range for all."),
    Event.UNTURNED: _Advice("Pictures with a rotation tag were left as stored, and all that lies on them fits that"),
    Event.TAKEN_AS_UPRIGHT: _Advice(
        "Photos with a rotation tag were turned upright, and the sizes cannot show how their masks or boxes were drawn",
        "If on the stored pixels, build with --orientation stored. If on the upright photo, --orientation upright.",
    ),
    Event.TAKEN_AS_STORED: _Advice(
        "Masks or boxes of photos with a rotation tag were taken to be drawn on the stored pixels",
        'If they were drawn on the upright photo, give the builder OPTIONS = {{"orientation": "upright"}}.',
    ),
    Event.OTHER_ASPECT: _Advice("The sides of pairs differ in aspect", "Check that they show the same view."),
    Event.OBJECTS_CROPPED: _Advice("Photos lost objects that lay outside the crop", "--fit squash keeps them all."),
    Event.SCALE_LOST: _Advice(
        "The sides of pairs had two scales, and --size made them equal, so their factor is lost",
        "To keep it, build without --size.",
    ),
    Event.FIRST_PAGE: _Advice(
        "Only the first page of TIFF files with several was kept", "Give such a file as the source to get every page."
    ),
    Event.NEAREST_CLASS: _Advice("Masks have {total:,} pixels between the classes, which went to the nearest one"),
    Event.BOXES_CLIPPED: _Advice("{total:,} object(s) ran outside their photo, and were clipped"),
    Event.CORNERS_SORTED: _Advice("{total:,} box(es) had their corners swapped, which were sorted"),
    Event.NO_SIZE: _Advice("{total:,} box(es) had no size within their photo, and were dropped"),
    Event.POINTS_OUTSIDE: _Advice("{total:,} object(s) had keypoints outside their photo, which were dropped"),
    Event.OTHER_SIZE: _Advice(
        "Photos do not have the size that their annotations state", "Check their boxes with `my-datasets report`."
    ),
    Event.NOT_UTF8: _Advice("Names that are not UTF-8 were respelt"),
}
_FAIL_WHEN_STRICT = (
    Event.FIRST_PAGE,
    Event.BOXES_CLIPPED,
    Event.CORNERS_SORTED,
    Event.NO_SIZE,
    Event.POINTS_OUTSIDE,
    Event.OTHER_SIZE,
)
_SIDES = {"image_a": "a", "image_b": "b"}
_MOST_NAMED = 3


class Account(NamedTuple):
    outcomes: dict[str, int]
    input_bytes: int
    skipped: list[str]
    faulty: list[str]  # Files that were used, and on which `strict` fails too.
    notes: list[str]


class _Remarked:
    """It counts the files with each remark that the summary repeats, by side, and keeps the first names."""

    def __init__(self) -> None:
        self._counts: Counter[tuple[Event, str]] = Counter()
        self._totals: Counter[Event] = Counter()  # Of the numbers in the remarks.
        self._names: dict[tuple[Event, str], list[str]] = defaultdict(list)

    def add(self, verdict: Verdict) -> None:
        found = {}
        for remark in verdict.remarks:
            advice = _ADVICE.get(remark.event)
            if advice and (verdict.outcome != Outcome.SKIPPED or remark.event is Event.NOT_UTF8):
                side = _SIDES.get(remark.feature or verdict.feature, "") if "{side}" in advice.what else ""
                found[remark.event, side] = verdict.path
                if "{total" in advice.what:
                    self._totals[remark.event] += int(remark.details[0])
        for kind, path in found.items():
            self._counts[kind] += 1
            if self._counts[kind] <= _MOST_NAMED:
                self._names[kind].append(path)

    def notes(self, kind: str) -> Iterator[str]:
        for (event, side), count in self._counts.items():
            option = f"build with --{side or 'image'}-type"
            if kind == OWN_KIND:
                option = "give the feature a fitting dtype, as for"
            what = _ADVICE[event].what.format(
                side=f" of side {side.upper()}" if side else "", total=self._totals[event]
            )
            way_on = _ADVICE[event].way_on.format(type=option)
            names = self._names[event, side]
            more = f" and {count - len(names):,} more" if count > len(names) else ""
            yield f"{what} ({count:,}): {', '.join(names)}{more}. {way_on}".rstrip()


def _without_repeats(verdicts: Iterable[Verdict]) -> Iterator[Verdict]:
    """A photo that is in several rows of a table is still one file."""
    for _, group in itertools.groupby(verdicts, operator.attrgetter("source", "path")):
        namesakes = list(group)
        if len(namesakes) > 1 and any(verdict.part_of or verdict.feature for verdict in namesakes):
            distinct: dict[object, Verdict] = {}
            for verdict in sorted(namesakes, key=lambda verdict: bool(verdict.part_of)):
                distinct.setdefault((verdict.outcome, verdict.split, verdict.sha256, verdict.key), verdict)
            namesakes = list(distinct.values())
        yield from namesakes


def write_manifest(folder: Path, verdicts: Iterable[Verdict], kind: str) -> Account:
    outcomes = dict.fromkeys(map(str, Outcome), 0)
    input_bytes = 0
    skipped = []
    faulty = []
    remarked = _Remarked()
    with (folder / MANIFEST_NAME).open("w") as file:
        for verdict in _without_repeats(verdicts):
            file.write(manifest.line(verdict))
            outcomes[verdict.outcome] += 1
            if verdict.outcome != Outcome.IGNORED:
                input_bytes += verdict.size
            if verdict.outcome == Outcome.SKIPPED:
                skipped.append(f"  {printable(verdict.path)}: {verdict.reason}")
            elif faults := [remark for remark in verdict.remarks if remark.event in _FAIL_WHEN_STRICT]:
                faulty.append(f"  {printable(verdict.path)}: {as_sentence(faults)}")
            if verdict.remarks:
                remarked.add(verdict)
    return Account(outcomes, input_bytes, skipped, faulty, list(remarked.notes(kind)))


def require_usable(
    account: Account, splits: Mapping[str, WrittenSplit], spec: Spec, is_unpaired: bool, notes: Sequence[str]
) -> None:
    where = " and ".join(map(source_name, spec.sources)) or spec.name
    if spec.options.strict and account.skipped:
        lines = [f"{len(account.skipped):,} of the files in {where} cannot be used:", *account.skipped]
        raise DataError("\n".join([*lines, "Mend or remove them, or build without --strict to skip them."]))
    if spec.options.strict and account.faulty:
        lines = [f"{len(account.faulty):,} of the files in {where} cannot be used as they are:", *account.faulty]
        raise DataError("\n".join([*lines, "Mend or remove them, or build without --strict."]))
    if not splits:
        problem = f"No photo in {where} can be used."
    elif is_unpaired and (empty := _empty_side(splits)):
        problem = f"Side {empty[-1]} is empty: {empty} has no usable photo in {where}."
    else:
        return
    lines = [problem, *account.skipped[:10], *(f"  {note}" for note in notes)]
    raise DataError("\n".join([*lines, "Nothing was built. Add photos, or mend those that were skipped."]))


def _empty_side(splits: Mapping[str, WrittenSplit]) -> str | None:
    if not all(split.endswith(("A", "B")) for split in splits):  # A builder has named its own.
        return None
    if "trainA" not in splits and "trainB" not in splits:  # One side alone can still be translated.
        return None
    return next((split for split in ("trainA", "trainB") if split not in splits), None)


def _by_class(labels: Mapping[Counted, int]) -> Counter[int]:
    """An example counts once for each of its classes, and as -1 if it has none."""
    counts: Counter[int] = Counter()
    for label, count in labels.items():
        numbers = label if isinstance(label, tuple) else (label,)
        for number in numbers or (-1,):
            if number is not None:
                counts[number] += count
    return counts


def class_counts(labels: Mapping[str, Mapping[Any, int]], columns: Columns) -> dict[str, dict[str, int]]:
    """Returns, for each split, every class that any split has."""
    key = counted_key(columns)
    if key is None or not columns[key].names:
        return {}
    counts = {split: _by_class(own) for split, own in labels.items()}
    found = sorted({number for own in counts.values() for number in own})
    if targets_objects(columns):  # The counts are of objects, and a photo with none is no object.
        found = [number for number in found if number >= 0]
    names = {number: columns[key].names[number] if number >= 0 else NO_LABEL for number in found}
    return {split: {names[number]: own[number] for number in found} for split, own in counts.items()}


def missing_class_notes(counts: Mapping[str, Mapping[str, int]], spec: Spec) -> list[str]:
    options = spec.options
    notes = []
    if options.test_fraction or options.validation_fraction or options.split_column:
        advice = "They have too few photos or groups." if options.stratify else "--stratify spreads each class."
        for split, classes in counts.items():
            missing = [name for name, count in classes.items() if not count and name != NO_LABEL]
            if missing and len(missing) < len(classes) - (NO_LABEL in classes):
                fix = "" if options.split_column else advice
                notes.append(f"Classes missing from {split} ({len(missing):,}): {first_few(missing)}. {fix}".rstrip())
    return notes


def _split_and_pictures(line: str) -> tuple[str, tuple[str, str]]:
    """Reads less of a line than `Entry.parse` does, since every example comes here."""
    _, split, _, _, picture, partners, _ = line.split("\t")
    return split, (picture, partners)


def leak_notes(lines: Sequence[str]) -> list[str]:
    """Counts the pictures that a source or a merge has put both into train and into a held-out split."""
    is_held = functools.cache(is_held_out)
    held = {pictures for split, pictures in map(_split_and_pictures, lines) if is_held(split) and pictures[0]}
    in_both = {
        pictures for split, pictures in map(_split_and_pictures, lines) if not is_held(split) and pictures in held
    }
    if not in_both:
        return []
    twins = [
        one.name for one in map(Entry.parse, lines) if is_held(one.split) and (one.picture, one.partners) in in_both
    ]
    advice = "--drop-duplicates would keep them only in train."
    return [counted("Held-out pictures that are in train too", twins, advice)]


def left_out_on_purpose(draft: Stored, by_any_option: bool) -> set[str]:
    """Returns the files that a build has read, or has left out because the user said so."""
    chooses = bool(Options().updated(draft.record.options).chosen(Shapes.CHOICE).keys() - {"strict"})
    return {
        row["path"]
        for row in draft.manifest()
        if row["outcome"] != Outcome.SKIPPED
        if row["outcome"] != Outcome.IGNORED or by_any_option or chooses
    }


def identities_by_hash(draft: Stored, snapshot: Snapshot) -> dict[str, str]:
    """Returns each first picture's identity by the hash of its file, which is all that earlier formats have of some."""
    pictures = {entry.name: entry.picture for entry in snapshot.entries()}
    found = {}
    for row in draft.manifest(Outcome.CONVERTED):
        names = (entry_name(row["path"], source) for source in (row.get("source", ""), ""))
        if "part_of" not in row and (picture := next(filter(None, map(pictures.get, names)), None)):
            found[(row["sha256"] or "")[: len(picture)]] = picture
    return found
