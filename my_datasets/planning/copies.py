"""Small photos and copies are dropped here."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from my_datasets.conventions.splits import SPLITS
from my_datasets.copies import signatures, similar
from my_datasets.errors import UsageError
from my_datasets.example.columns import SIDE_B, Columns
from my_datasets.example.remarks import Event
from my_datasets.example.verdicts import Outcome, Verdict
from my_datasets.options import Options
from my_datasets.planning.contents import Contents
from my_datasets.planning.exclude_list import SourceFile
from my_datasets.planning.sample import Sample, label_of, weigh
from my_datasets.sources.listing import Log


class Decided(NamedTuple):
    """This is what the exclude list has decided."""

    kept: Collection[SourceFile] = ()  # These stay even if they are copies.
    excluded: Sequence[Sample] = ()


def file_of(sample: Sample) -> SourceFile:
    return SourceFile(sample.file.source, sample.name)


def drop_unwanted(
    samples: list[Sample],
    contents: Contents,
    columns: Columns,
    options: Options,
    is_cut: bool,
    decided: Decided,
    log: Log,
) -> tuple[list[Sample], Contents]:
    """`is_cut` says that each picture holds two side by side."""
    if options.drop_similar and any(sample.number for sample in samples):
        raise UsageError("drop_similar would keep only one row of a photo that is in several. Use drop_duplicates.")
    if options.min_size:
        samples, contents = _without(samples, contents, _small(samples, contents, options.min_size, is_cut, log))
    for is_asked, is_near in ((options.drop_duplicates, False), (options.drop_similar, True)):
        if is_asked and samples:
            originals = (_near_originals if is_near else _exact_originals)(samples, contents)
            dropped = {
                row: one for row, one in originals.items() if row != one and file_of(samples[row]) not in decided.kept
            }
            _log_copies(samples, contents, dropped, columns, is_near, log)
            samples, contents = _without(samples, contents, dropped)
    return samples, contents


def note_copies_let_in(
    samples: Sequence[Sample], contents: Contents, columns: Columns, options: Options, decided: Decided, log: Log
) -> None:
    """Names the samples that an excluded photo would have displaced. `contents` has the excluded ones last."""
    everything = [*samples, *decided.excluded]
    originals = (_near_originals if options.drop_similar else _exact_originals)(everything, contents)
    found = []
    for row, original in originals.items():
        if row < len(samples) <= original and file_of(samples[row]) not in decided.kept:
            found.append(f"{_named(samples[row], columns)} for {everything[original].name}")
    advice = "Add each to the exclude list to drop it too, or with ! before it to keep it."
    log.count("Copies that come in for excluded photos", sorted(found), advice)


def _without(samples: Sequence[Sample], contents: Contents, dropped: Collection[int]) -> tuple[list[Sample], Contents]:
    rows = [row for row in range(len(samples)) if row not in dropped]
    return [samples[row] for row in rows], contents.take(rows)


def _small(samples: Sequence[Sample], contents: Contents, min_size: int, is_cut: bool, log: Log) -> set[int]:
    rows = []
    for row in np.flatnonzero(contents.is_sound).tolist():
        width, height = contents.sizes[row].tolist()
        if is_cut:
            width //= 2
        if min(width, height) < min_size:
            log.verdicts += samples[row].left_out(f"{width}x{height} is under min_size {min_size}")
            rows.append(row)
    log.count(f"Photos under min_size {min_size}", [samples[row].name for row in rows])
    return set(rows)


def _precedence(sample: Sample) -> tuple[int, str, str]:
    return SPLITS.index(sample.split), sample.side, sample.name


def _firsts(rows: Iterable[int], numbers: np.ndarray) -> dict[int, int]:
    """Returns the first of the rows that have each number."""
    firsts: dict[int, int] = {}
    for row in rows:
        firsts.setdefault(int(numbers[row]), row)
    return firsts


def _exact_originals(samples: Sequence[Sample], contents: Contents) -> dict[int, int]:
    """Returns, for each sound row, the row that is kept in its place."""
    sound = np.flatnonzero(contents.is_sound).tolist()
    sound.sort(key=lambda row: _precedence(samples[row]))
    frames = [row for row in sound if samples[row].is_frame]  # The identity of one says only where it came from.
    _, content_of = contents.known_by_bytes(frames).identical(with_side_b=True)
    first_of = _firsts(sound, content_of)
    return {row: first_of[content_of[row]] for row in sound}


def _near_originals(samples: Sequence[Sample], contents: Contents) -> dict[int, int]:
    """Returns, for each sound row, the near copy that is kept in its place. Side B of a pair does not count."""

    def best_first(row: int) -> tuple[object, ...]:
        pixels = int(contents.sizes[row].prod())
        is_grey = not signatures.is_colour(contents.signatures[row])
        return not contents.is_sound[row], -pixels, is_grey, -weigh(samples[row]), _precedence(samples[row])

    distinct, content_of = contents.identical(with_side_b=False)
    best_of = _firsts(sorted(range(len(samples)), key=best_first), content_of)
    original_of = similar.NearCopies(contents.signatures[distinct]).originals(best_of)
    sound = np.flatnonzero(contents.is_sound).tolist()
    return {row: best_of[original_of[content_of[row]]] for row in sound}


def _named(sample: Sample, columns: Columns) -> str:
    if sample.side:
        return f"{sample.name} (side {sample.side})"
    label = label_of(sample, columns)
    return f"{sample.name} (no label)" if label is None else f"{sample.name} (label {label})"


def _log_copies(
    samples: Sequence[Sample], contents: Contents, dropped: Mapping[int, int], columns: Columns, is_near: bool, log: Log
) -> None:
    conflicts = []
    for row, original in sorted(dropped.items()):
        copy = samples[row]
        kept = samples[original]
        verdicts = _verdicts(copy, kept, is_near, contents.hashes[row].tobytes().hex())
        if copy.side != kept.side or len({label_of(copy, columns), label_of(kept, columns)} - {None, -1}) > 1:
            conflicts.append(f"kept {_named(kept, columns)} and dropped {_named(copy, columns)}")
            verdicts = [verdict.remarked(Event.CONFLICT.remark()) for verdict in verdicts]
        log.verdicts += verdicts
    if dropped:
        log.note(
            f"{'Near copies' if is_near else 'Exact duplicates'} dropped: {len(dropped):,}. The manifest lists them."
        )
    advice = "Leave out the wrong one of each with --exclude."
    log.count("Conflicts, where copies disagree on their label or side", sorted(conflicts), advice)


def _verdicts(copy: Sample, kept: Sample, is_near: bool, hashes: str) -> list[Verdict]:
    twins = dict(kept.further_files())
    hash_of = {"": hashes[:64], SIDE_B: hashes[64:]}
    verdicts = []
    for key, file in [("", copy.file), *copy.further_files()]:
        if not file.path:
            continue
        twin = twins.get(key, kept.file)
        side = f" in side {twin.source.upper()}" if twin.source else ""
        reason = Event.COPY.remark(twin.path, twin.source, "near copy" if is_near else "exact duplicate", side)
        verdicts.append(
            file.verdict(Outcome.IGNORED, reason, sha256=hash_of.get(key), part_of=copy.name if key else "")
        )
    return verdicts
