"""A `BuildReport` says what a build did."""

import html
import itertools
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from my_datasets.building.commands import command_of
from my_datasets.building.freshness import sample_notice
from my_datasets.errors import human_size, printable
from my_datasets.example.verdicts import Outcome
from my_datasets.history.wording import Change
from my_datasets.stored.dataset import Stored
from my_datasets.stored.manifest import display_path
from my_datasets.stored.record import MANIFEST_NAME

_MOST_LISTED, _MOST_CLASSES = 50, 12


def _class_line(counts: Mapping[str, int]) -> str:
    if len(counts) <= _MOST_CLASSES:
        return ", ".join(f"{name} {count:,}" for name, count in counts.items())
    ranked = [f"{name} {counts[name]:,}" for name in sorted(counts, key=lambda name: -counts[name])]
    return f"{len(counts):,} classes, from {', '.join(ranked[:4])} ... to {', '.join(ranked[-4:])}"


@dataclass(frozen=True, repr=False)
class BuildReport:
    """This is the result of `my_datasets.build`. `kept`, `converted`, `skipped` and `ignored` count input files."""

    name: str
    kind: str
    path: str
    splits: dict[str, int]
    kept: int
    converted: int
    skipped: int
    ignored: int
    skipped_files: dict[str, str]  # Each with its reason.
    notes: list[str]
    source_bytes: int
    dataset_bytes: int
    unchanged: bool  # Nothing was built.
    sample: bool  # It holds the bundled sample.
    reused: int  # Converted examples taken over from the previous build.
    class_counts: dict[str, dict[str, int]] = field(default_factory=dict)  # For each split.
    pairing: str = ""  # How the pairs were made.
    changes: list[str] = field(default_factory=list)  # How it differs from the dataset that it replaced.
    warnings: list[str] = field(default_factory=list)  # Those changes that may be unwanted.
    found: list[str] = field(default_factory=list)  # Those notes that say what was recognised with no option.
    command: list[str] = field(default_factory=list)  # It builds the same bytes, with all that was found spelt out.
    id: str = ""  # It follows the examples, their splits and values, and the options that shape the pictures.
    dry_run: bool = False  # Nothing was written or checked, and every picture that is planned counts as kept.
    examples: list[dict[str, str]] = field(default_factory=list)  # In a dry run, a few as path, split and label.

    @classmethod
    def of(
        cls,
        stored: Stored,
        draft: Stored | None = None,
        reused: int = 0,
        changes: Sequence[Change] = (),
        notes: Sequence[str] = (),
    ) -> "BuildReport":
        """`draft` holds the files of a new build, until they are published as `stored`."""
        record = stored.record
        rows = (draft or stored).manifest(Outcome.SKIPPED) if record.outcomes[Outcome.SKIPPED] else ()
        notice = sample_notice(record.name, stored.data_dir) if record.is_sample else ""
        return cls(
            name=record.reference,
            kind=record.kind,
            path=str(stored.path),
            splits=record.splits,
            kept=record.outcomes[Outcome.KEPT],
            converted=record.outcomes[Outcome.CONVERTED],
            skipped=record.outcomes[Outcome.SKIPPED],
            ignored=record.outcomes[Outcome.IGNORED],
            skipped_files={display_path(row["path"], row.get("source")): row["reason"] for row in rows},
            notes=[text for text in (*record.found, *record.notes, *notes, notice) if text],
            source_bytes=record.source_bytes,
            dataset_bytes=record.dataset_bytes,
            unchanged=draft is None,
            sample=record.is_sample,
            reused=reused,
            class_counts=record.class_counts,
            pairing=record.pairing,
            found=record.found,
            id=record.id,
            command=command_of(f"{record.reference}/{stored.version}", record.reading, record.output, stored.data_dir),
            changes=[change.text for change in changes],
            warnings=[change.text for change in changes if change.is_risky],
        )

    def _headline(self) -> str:
        if self.dry_run:
            return f"Would build {self.name}: this is a dry run, so nothing was written and no picture was checked"
        return f"{self.name} is up to date: unchanged, so nothing was built" if self.unchanged else f"Built {self.name}"

    def _planned(self) -> Iterator[tuple[str, str]]:
        for example in self.examples:
            yield "example", "  ".join(example.values()).rstrip()
        yield "files", f"{self.kept:,} to check, {self.skipped:,} skipped, {self.ignored:,} ignored"

    def _written(self) -> Iterator[tuple[str, str]]:
        reused = f" ({self.reused:,} reused from the last build)" if self.reused else ""
        yield "files", ", ".join(f"{getattr(self, outcome):,} {outcome}" for outcome in Outcome) + reused
        ratio = f" ({self.dataset_bytes / self.source_bytes:.2f}x)" if self.source_bytes else ""
        yield "size", f"{human_size(self.source_bytes)} before, {human_size(self.dataset_bytes)} after{ratio}"
        if self.id:
            yield "id", self.id
        yield "path", self.path

    def _facts(self) -> Iterator[tuple[str, str]]:
        for sentence in self.found:
            yield "found", sentence
        if self.found and self.command:
            yield "command", shlex.join(self.command)
        yield "kind", self.kind
        yield "splits", ", ".join(f"{split} {count:,}" for split, count in self.splits.items())
        for split, counts in self.class_counts.items():
            yield "classes", f"{split}: {_class_line(counts)}"
        if self.pairing:
            yield "pairs", self.pairing

        yield from self._planned() if self.dry_run else self._written()
        for path, reason in itertools.islice(self.skipped_files.items(), _MOST_LISTED):
            yield "skipped", f"{path}: {reason}"
        if self.skipped > _MOST_LISTED:
            yield "skipped", f"{self.skipped - _MOST_LISTED:,} more, which {MANIFEST_NAME} lists"
        for change in self.changes:
            yield "changed", change
        for note in self.notes:
            if note not in self.found:
                yield "note", note

    def __repr__(self) -> str:
        return "\n".join([self._headline(), *(f"  {name:8} {printable(text)}" for name, text in self._facts())])

    def _repr_html_(self) -> str:
        cell = 'style="text-align:left;vertical-align:top"'
        rows = "".join(
            f"<tr><th {cell}>{name}</th><td {cell}>{html.escape(text)}</td></tr>" for name, text in self._facts()
        )
        headline = f"<p><strong>{html.escape(self._headline())}</strong></p>"
        return f'<div class="tex2jax_ignore">{headline}<table>{rows}</table></div>'
