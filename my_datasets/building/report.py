"""What a build did."""

import html
from dataclasses import dataclass
from typing import Any

from my_datasets.building.freshness import sample_notice
from my_datasets.building.stored import MANIFEST_NAME, Stored
from my_datasets.errors import human_size
from my_datasets.sources.entry import OUTCOMES, SKIPPED

_MOST_LISTED = 50


def display_path(row: dict[str, Any]) -> str:
    """A manifest row's path, with its side where the dataset has two sources."""
    return f"{row['path']} (side {row['source'].upper()})" if row.get("source") else str(row["path"])


def printable(text: str) -> str:
    """A file's name must not be able to move a terminal's cursor."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


@dataclass(frozen=True, repr=False)
class BuildReport:
    """The result of `my_datasets.build`. `kept`, `converted`, `skipped` and `ignored` count input files."""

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

    @classmethod
    def of(cls, stored: Stored, unchanged: bool, reused: int = 0, note: str = "") -> "BuildReport":
        record = stored.record
        rows = stored.manifest(SKIPPED) if record.outcomes[SKIPPED] else ()
        notice = sample_notice(record.name, stored.path.parent.parent) if record.is_sample else ""
        return cls(
            name=record.name,
            kind=record.kind,
            path=str(stored.path),
            splits=record.splits,
            **{outcome: record.outcomes[outcome] for outcome in OUTCOMES},
            skipped_files={display_path(row): row["reason"] for row in rows},
            notes=[text for text in (*record.notes, note, notice) if text],
            source_bytes=record.source_bytes,
            dataset_bytes=record.dataset_bytes,
            unchanged=unchanged,
            sample=record.is_sample,
            reused=reused,
        )

    def _headline(self) -> str:
        return f"{self.name} is up to date: unchanged, so nothing was built" if self.unchanged else f"Built {self.name}"

    def _facts(self) -> list[tuple[str, str]]:
        ratio = f" ({self.dataset_bytes / self.source_bytes:.2f}x)" if self.source_bytes else ""
        reused = f" ({self.reused:,} reused from the last build)" if self.reused else ""
        facts = [
            ("kind", self.kind),
            ("splits", ", ".join(f"{split} {count:,}" for split, count in self.splits.items())),
            ("files", ", ".join(f"{getattr(self, outcome):,} {outcome}" for outcome in OUTCOMES) + reused),
            ("size", f"{human_size(self.source_bytes)} before, {human_size(self.dataset_bytes)} after{ratio}"),
            ("path", self.path),
        ]
        facts += [("skipped", f"{path}: {reason}") for path, reason in list(self.skipped_files.items())[:_MOST_LISTED]]
        if self.skipped > _MOST_LISTED:
            facts.append(("skipped", f"{self.skipped - _MOST_LISTED:,} more, which {MANIFEST_NAME} lists"))
        return facts + [("note", note) for note in self.notes]

    def __repr__(self) -> str:
        return "\n".join([self._headline(), *(f"  {name:8} {printable(text)}" for name, text in self._facts())])

    def _repr_html_(self) -> str:
        cell = 'style="text-align:left;vertical-align:top"'
        rows = "".join(
            f"<tr><th {cell}>{name}</th><td {cell}>{html.escape(text)}</td></tr>" for name, text in self._facts()
        )
        headline = f"<p><strong>{html.escape(self._headline())}</strong></p>"
        return f'<div class="tex2jax_ignore">{headline}<table>{rows}</table></div>'
