"""These steps choose the samples that stay, and the split of each."""

import itertools
from collections.abc import Sequence

from my_datasets.errors import DataError
from my_datasets.example.columns import ClassColumn, Column, Columns, targets_objects
from my_datasets.example.conditions import matching
from my_datasets.example.remarks import Event, Remark
from my_datasets.example.verdicts import Outcome
from my_datasets.files import as_path, decode_text
from my_datasets.options import Options
from my_datasets.planning import copies
from my_datasets.planning.allocation.allocate import allocate, require_applicable
from my_datasets.planning.contents import read_contents
from my_datasets.planning.copies import Decided, file_of
from my_datasets.planning.corrections import Correction, correct, renamed
from my_datasets.planning.decoding import decoded
from my_datasets.planning.exclude_list import Decision, ExcludeList, FileIndex, Ruling, SourceFile, without_comment
from my_datasets.planning.sample import Mapper, Sample
from my_datasets.sources.frames import Videos
from my_datasets.sources.listing import Context, Log
from my_datasets.spec import Kind, Roots


def choose(
    samples: list[Sample],
    columns: dict[str, Column],
    kind: Kind,
    roots: Roots,
    prefixes: Sequence[str],
    classes: Sequence[str],
    videos: Sequence[Videos],
    context: Context,
    mapper: Mapper | None,
) -> list[Sample]:
    """`classes` are those that the source has for its photos. With no mapper, it stops short of reading any."""
    options, log = context.options, context.log
    require_applicable(samples, options)
    decided = Decided()
    corrections: dict[Sample, Correction] = {}
    if options.exclude:
        samples, decided, corrections = _by_the_list(samples, options.exclude, roots, prefixes, log)
    if corrections or options.rename:
        known = list(dict.fromkeys([*renamed(classes, options.new_names), *options.classes]))
        samples = correct(samples, corrections, known, columns, kind, options, log)
    if "label" not in columns and not targets_objects(columns):
        columns = {"label": ClassColumn(), **columns}  # Class folders may choose the sides.
    if samples and (options.where or options.a_where or options.b_where):
        samples = _by_conditions(samples, columns, options, log)
    if mapper:
        samples = decoded(samples, columns, videos, context)
    if samples and options.goes_by_content and mapper:
        samples = _by_content(samples, columns, kind, decided, context, mapper)
    return samples


def _by_content(
    samples: list[Sample], columns: Columns, kind: Kind, decided: Decided, context: Context, mapper: Mapper
) -> list[Sample]:
    """Reads the photos, drops copies and small ones, and divides the rest."""
    options, log = context.options, context.log
    is_cut = kind is Kind.PAIRED and not samples[0].has_side_b
    contents = read_contents(samples, columns, options, mapper, context.cache)
    samples, contents = copies.drop_unwanted(samples, contents, columns, options, is_cut, decided, log)
    if not samples:
        return samples
    if decided.excluded and (options.drop_duplicates or options.drop_similar):
        of_excluded = read_contents(decided.excluded, columns, options, mapper, None, are_excluded=True)
        copies.note_copies_let_in(samples, contents.followed_by(of_excluded), columns, options, decided, log)
    allocate(samples, contents, columns, options, context.history, log)
    return samples


def _files_of(sample: Sample) -> list[SourceFile]:
    return [SourceFile(file.source, file.path) for file in sample.files() if file.path]


def _by_the_list(
    samples: Sequence[Sample], location: str, roots: Roots, prefixes: Sequence[str], log: Log
) -> tuple[list[Sample], Decided, dict[Sample, Correction]]:
    """A listed file that was to be skipped counts as excluded too."""
    files = [file for sample in samples for file in _files_of(sample)]
    files += [SourceFile(verdict.source, verdict.path) for verdict in log.verdicts]
    list_file = as_path(location)
    listed = ExcludeList(decode_text(list_file.read_bytes(), location)[0], FileIndex(files, roots, location, prefixes))
    listed.require_one_class_each(location)

    def reason(ruling: Ruling) -> Remark:
        return Event.EXCLUDED.remark(ruling.line_number, list_file.name)

    for number, verdict in enumerate(log.verdicts):
        ruling = listed.ruling_on([SourceFile(verdict.source, verdict.path)])
        if ruling and ruling.drops and verdict.outcome is Outcome.SKIPPED:
            log.verdicts[number] = verdict._replace(outcome=Outcome.IGNORED, remarks=(reason(ruling),))
    remaining = []
    kept = set()
    excluded = []
    corrections = {}
    for sample in samples:
        ruling = listed.ruling_on(_files_of(sample))
        if ruling and ruling.drops:
            log.verdicts += sample.left_out(reason(ruling))
            excluded.append(sample)
            continue
        remaining.append(sample)
        if ruling and listed.fate_of(_files_of(sample)) is Decision.KEEP:
            kept.add(file_of(sample))
        if line := listed.correction_of(_files_of(sample)):
            label = listed.meanings[line].label
            corrections[sample] = Correction(label, f"{location}, line {line}", label in listed.quoted_classes)
    log.count(f"Excluded by {location}", [sample.name for sample in excluded])
    idle = [number for number, meaning in listed.meanings.items() if not meaning.files]
    lines = [f"{without_comment(listed.lines[number - 1])} (line {number})" for number in idle]
    log.count(f"Lines of {location} that match nothing", lines)
    return remaining, Decided(kept, excluded), corrections


def _by_conditions(samples: Sequence[Sample], columns: Columns, options: Options, log: Log) -> list[Sample]:
    """Samples with no side get theirs from a_where and b_where."""
    given = {"": ("where", options.where), "A": ("a_where", options.a_where), "B": ("b_where", options.b_where)}
    said = {side: f"{option} {' '.join(conditions)}" for side, (option, conditions) in given.items()}
    fits = {side: [True] * len(samples) for side in given}
    for side, (option, conditions) in given.items():
        if conditions:
            fits[side] = matching(option, conditions, columns, lambda key: [one.value(key) for one in samples])
    is_kept = []
    for row, sample in enumerate(samples):
        failed = [said[side] for side in ("", sample.side) if not fits[side][row]]
        if not failed and not sample.side and options.a_where:
            sides = [side for side in "AB" if fits[side][row]]
            if len(sides) == 2:
                raise DataError(
                    f"{sample.name} matches both {said['A']} and {said['B']}. Choose values that exclude each other."
                )
            sample.side = "".join(sides)
            failed = [] if sides else [f"{said['A']} or {said['B']}"]
        if failed:
            log.verdicts += sample.left_out(f"does not match {failed[0]}")
        is_kept.append(not failed)
    if not all(is_kept):
        used = ", ".join(said[side] for side, (_, conditions) in given.items() if conditions)
        log.note(f"Left out by {used}: {is_kept.count(False):,}.")
    return list(itertools.compress(samples, is_kept))
