"""The list of photos to leave out: a path or a glob on each line, and comments after a #."""

import fnmatch
import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from my_datasets.errors import counted
from my_datasets.files import as_path, decode_text
from my_datasets.planning.items import Step
from my_datasets.sources.metadata import loosely
from my_datasets.stored.manifest import EXCLUDED, IGNORED, SKIPPED

_COMMENT = re.compile(r"(^|\s)#.*")
_ESCAPED = re.compile(r"\[([^\w]|[ab])\]")


def as_line(path: str, source: str = "", reason: str = "") -> str:
    """The line that names this one photo. Brackets keep a sign from meaning anything."""
    literal = re.sub(r"""[*?\[#"]|^\s|\s$|^[ab](?=:)""", r"[\g<0>]", path)
    literal = "".join(letter if letter.isprintable() else "?" for letter in literal)
    comment = f"  # {' '.join(reason.split())}" if reason else ""
    return (f"{source}:" if source else "") + literal + comment


def without_comment(line: str) -> str:
    return _COMMENT.sub("", line).strip()


class _Line(NamedTuple):
    number: int
    text: str


class _List:
    def __init__(self, file: str, sources: Mapping[str, str]) -> None:
        text, _ = decode_text(as_path(file).read_bytes(), file)
        numbered = enumerate(re.split(r"\r\n?|\n", text), 1)
        self.lines = [_Line(number, bare) for number, line in numbered if (bare := without_comment(line))]
        self._exact: dict[tuple[str, str], list[_Line]] = defaultdict(list)
        self._globs: list[tuple[str, re.Pattern[str], _Line]] = []
        for line in self.lines:
            for source, pattern in self._readings(line.text.strip('"'), file, sources):
                for literal in {pattern, _ESCAPED.sub(r"\1", pattern)}:
                    self._exact[source, literal].append(line)
                if re.search(r"[*?\[]", _ESCAPED.sub("", pattern)):
                    self._globs.append((source, re.compile(fnmatch.translate(pattern.replace("**/", "*"))), line))

    @staticmethod
    def _readings(text: str, file: str, sources: Mapping[str, str]) -> Iterator[tuple[str, str]]:
        """A line is below the source, after a: or b: if it means one of two. It may also lead there from the list."""
        pattern = loosely(text)
        yield (pattern[0], pattern[2:]) if pattern[:2] in ("a:", "b:") and "a" in sources else ("", pattern)
        for source, folder in sources.items():
            for prefix in {folder, posixpath.basename(folder), os.path.relpath(folder, posixpath.dirname(file))}:
                if pattern.startswith(start := loosely(prefix) + "/"):
                    yield source, pattern.removeprefix(start)

    def matching(self, path: str, source: str) -> list[_Line]:
        parts = loosely(path).split("/")
        with_folders = ["/".join(parts[:depth]) for depth in range(len(parts), 0, -1)]
        exact = [line for one in {"", source} for name in with_folders for line in self._exact.get((one, name), ())]
        return sorted(exact) + [
            line
            for one, pattern, line in self._globs
            # A name such as shot[1].jpg that is there as written is no glob.
            if one in ("", source) and any(map(pattern.match, (*with_folders, parts[-1])))
        ]


def exclude(step: Step, file: str, sources: Mapping[str, str]) -> Step:
    """`sources` gives each source's location by its letter. A listed file that was to be skipped counts as excluded."""
    listed, used = _List(file, sources), set()
    paths = {loosely(entry.path) for item in step.items for entry in item.entries}
    literal = {line for line in listed.lines if loosely(line.text) in paths}

    def reason(path: str, source: str) -> str | None:
        lines = [
            one for one in listed.matching(path, source) if one not in literal or loosely(one.text) == loosely(path)
        ]
        used.update(lines)
        return f"{EXCLUDED} line {lines[0].number} of {posixpath.basename(file)}" if lines else None

    kept, verdicts, names = [], [], []
    for verdict in step.verdicts:
        why = reason(verdict.path, verdict.source)
        verdicts.append(
            verdict._replace(outcome=IGNORED, reason=why) if why and verdict.outcome == SKIPPED else verdict
        )
    for item in step.items:
        if reasons := [why for one in item.entries if one.path and (why := reason(one.path, one.details.source))]:
            verdicts += item.left_out(reasons[0])
            names.append(item.name)
        else:
            kept.append(item)
    notes = [counted(f"Excluded by {file}", names)] if names else []
    if unused := [f"{line.text} (line {line.number})" for line in listed.lines if line not in used]:
        notes.append(counted(f"Lines of {file} that match nothing", unused))
    return Step(kept, verdicts, [*step.notes, *notes])
