"""The list of photos to leave out: a path or a glob on each line, and comments after a #."""

import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Mapping
from typing import NamedTuple

from my_datasets.errors import counted
from my_datasets.example.remarks import Event, Remark
from my_datasets.example.verdicts import IGNORED, SKIPPED
from my_datasets.files import as_path, decode_text
from my_datasets.planning.globs import GlobIndex, is_glob, unescaped
from my_datasets.planning.items import Step
from my_datasets.sources.metadata import loosely

_COMMENT = re.compile(r"(^|\s)#.*")


def as_line(path: str, source: str = "", reason: str = "") -> str:
    """The line that names this one photo. Brackets keep a sign from meaning anything."""
    literal = re.sub(r"""[*?\[#"]|^\s|\s$|^[ab](?=:)""", r"[\g<0>]", path)
    literal = "".join(letter if letter.isprintable() else "?" for letter in literal)
    prefix = f"{source}:" if source else ""
    comment = f"  # {' '.join(reason.split())}" if reason else ""
    return prefix + literal + comment


def without_comment(line: str) -> str:
    return _COMMENT.sub("", line).strip()


class _Line(NamedTuple):
    number: int
    text: str


class _Rule(NamedTuple):
    """What a line means for one source, or for both where `source` is empty."""

    line: _Line
    source: str
    pattern: str


def _with_its_folders(path: str) -> list[str]:
    parts = path.split("/")
    return ["/".join(parts[:depth]) for depth in range(len(parts), 0, -1)]


def _read_lines(file: str) -> list[_Line]:
    text, _ = decode_text(as_path(file).read_bytes(), file)
    lines = [_Line(number, without_comment(line)) for number, line in enumerate(re.split(r"\r\n?|\n", text), 1)]
    return [line for line in lines if line.text]


def _ways_into(folder: str, list_file: str) -> set[str]:
    """How a line may lead to a source: by its full path, by its name, or from the list's own folder."""
    from_list = os.path.relpath(folder, posixpath.dirname(list_file))
    return {loosely(way) + "/" for way in (folder, posixpath.basename(folder), from_list)}


class _ExcludeList:
    def __init__(self, file: str, sources: Mapping[str, str], paths: Collection[str]) -> None:
        """`paths` are those of all the files that the list may name."""
        self.lines = _read_lines(file)
        self._paths = set(map(loosely, paths))
        folders = set(map(posixpath.dirname, self._paths))
        self._folders = {parent for folder in folders for parent in _with_its_folders(folder)}
        self._ways_in = {source: _ways_into(folder, file) for source, folder in sources.items()}
        self._exact: dict[str, list[_Rule]] = defaultdict(list)

        globs = []
        for line in self.lines:
            for rule in self._rules_of(line):
                for path in {rule.pattern, unescaped(rule.pattern)}:
                    self._exact[path].append(rule)
                # A name such as shot[1].jpg that is there as written is no glob.
                if is_glob(rule.pattern) and rule.pattern not in self._paths:
                    globs.append((rule.pattern, rule))
        self._globs = GlobIndex(globs)

    def _rules_of(self, line: _Line) -> list[_Rule]:
        pattern = loosely(line.text.strip('"'))
        if pattern.startswith(("a:", "b:")) and "a" in self._ways_in:
            return [_Rule(line, pattern[0], pattern[2:])]

        rules = [_Rule(line, "", pattern)]
        if not self._starts_in_a_folder(pattern):
            for source, ways in self._ways_in.items():
                rules += [_Rule(line, source, pattern.removeprefix(way)) for way in ways if pattern.startswith(way)]
        return rules

    def _starts_in_a_folder(self, pattern: str) -> bool:
        """Whether the folders before its first wildcard are there below the source."""
        fixed_part = re.split(r"[*?\[]", pattern)[0]
        folder = posixpath.dirname(fixed_part)
        return bool(folder) and folder in self._folders

    def matching(self, path: str, source: str) -> list[_Line]:
        """Exact lines come before globs."""
        path = loosely(path)
        names = _with_its_folders(path)
        exact = [rule for name in names for rule in self._exact.get(name, ())]

        globs = []
        for glob, rule in self._globs.candidates(path):
            names_no_folder = "/" not in loosely(rule.line.text)
            if any(map(glob.matches, names)) or (names_no_folder and glob.matches(posixpath.basename(path))):
                globs.append(rule)
        return [rule.line for rule in (*sorted(exact), *sorted(globs)) if rule.source in ("", source)]


def exclude(step: Step, file: str, sources: Mapping[str, str]) -> Step:
    """`sources` gives each source's location by its letter. A listed file that was to be skipped counts as excluded."""
    paths = [entry.path for item in step.items for entry in item.entries]
    paths += [verdict.path for verdict in step.verdicts]
    listed = _ExcludeList(file, sources, paths)
    used: set[_Line] = set()

    def reason(path: str, source: str) -> Remark | None:
        lines = listed.matching(path, source)
        used.update(lines)
        return Event.EXCLUDED.remark(lines[0].number, posixpath.basename(file)) if lines else None

    verdicts = []
    for verdict in step.verdicts:
        why = reason(verdict.path, verdict.source)
        if why and verdict.outcome == SKIPPED:
            verdict = verdict._replace(outcome=IGNORED, remarks=(why,))
        verdicts.append(verdict)

    kept = []
    excluded = []
    for item in step.items:
        reasons = [reason(entry.path, entry.details.source) for entry in item.entries if entry.path]
        why = next(filter(None, reasons), None)
        if why:
            verdicts += item.left_out(why)
            excluded.append(item.name)
        else:
            kept.append(item)

    notes = list(step.notes)
    if excluded:
        notes.append(counted(f"Excluded by {file}", excluded))
    unused = [f"{line.text} (line {line.number})" for line in listed.lines if line not in used]
    if unused:
        notes.append(counted(f"Lines of {file} that match nothing", unused))
    return Step(kept, verdicts, notes)
