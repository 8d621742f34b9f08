"""Leaving out the photos that an exclude list names."""

import posixpath
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from my_datasets.errors import counted
from my_datasets.example.remarks import Event, Remark
from my_datasets.example.verdicts import IGNORED, SKIPPED
from my_datasets.files import as_path, decode_text
from my_datasets.planning.exclude_list import ExcludeList, FileIndex, Ruling, SourceFile, without_comment
from my_datasets.planning.items import Item, Step


class Decided(NamedTuple):
    """What the list decided, for the steps that drop copies."""

    kept: Collection[SourceFile] = ()
    excluded: Sequence[Item] = ()


def file_of(item: Item) -> SourceFile:
    return SourceFile(item.entry.details.source, item.name)


def _files_of(item: Item) -> list[SourceFile]:
    return [SourceFile(entry.details.source, entry.path) for entry in item.entries if entry.path]


def exclude(step: Step, file: str, sources: Mapping[str, str]) -> tuple[Step, Decided]:
    """`sources` gives each source's location by its letter. A listed file that was to be skipped counts as excluded."""
    files = [one for item in step.items for one in _files_of(item)]
    files += [SourceFile(verdict.source, verdict.path) for verdict in step.verdicts]
    text, _ = decode_text(as_path(file).read_bytes(), file)
    listed = ExcludeList(text, FileIndex(files, sources, file))

    def reason(ruling: Ruling) -> Remark:
        return Event.EXCLUDED.remark(ruling.line_number, posixpath.basename(file))

    verdicts = []
    for verdict in step.verdicts:
        ruling = listed.ruling_on([SourceFile(verdict.source, verdict.path)])
        if ruling and ruling.drops and verdict.outcome == SKIPPED:
            verdict = verdict._replace(outcome=IGNORED, remarks=(reason(ruling),))
        verdicts.append(verdict)

    remaining = []
    kept = set()
    excluded = []
    for item in step.items:
        ruling = listed.ruling_on(_files_of(item))
        if ruling and ruling.drops:
            verdicts += item.left_out(reason(ruling))
            excluded.append(item)
            continue
        remaining.append(item)
        if ruling:
            kept.add(file_of(item))

    notes = list(step.notes)
    if excluded:
        notes.append(counted(f"Excluded by {file}", [item.name for item in excluded]))
    idle = [number for number, meaning in listed.meanings.items() if not meaning.files]
    if idle:
        lines = [f"{without_comment(listed.lines[number - 1])} (line {number})" for number in idle]
        notes.append(counted(f"Lines of {file} that match nothing", lines))
    return Step(remaining, verdicts, notes), Decided(kept, excluded)
