"""An exclude list has a path or a glob on each line, and # for comments.

A ! before one keeps its photos, and `=> class` after one gives them that class.
"""

import contextlib
import json
import os
import posixpath
import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from enum import IntEnum, StrEnum
from typing import NamedTuple

from my_datasets.errors import DataError
from my_datasets.files import with_parents, without_any_home, without_home
from my_datasets.labels.name_index import Match, Name, NameIndex, loosely
from my_datasets.planning.glob_index import GlobIndex, is_glob, matches_glob, unescaped
from my_datasets.spec import Roots

_COMMENT = re.compile(r"(^|\s)#.*")
_ARROW = "=>"
_SIGNS = re.compile(r"""[*?\[#"]|(?<==)>|^\s|\s$|^[ab](?=:)""")
_UNWRITABLE = re.compile("[\0-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]")


class Decision(StrEnum):
    KEEP = "keep"
    DROP = "drop"
    RELABEL = "relabel"


_PRECEDENCE = (Decision.KEEP, Decision.DROP, Decision.RELABEL)


class Reach(IntEnum):
    FILE = 0
    FOLDER = 1
    GLOB = 2


class SourceFile(NamedTuple):
    source: str  # a or b, where there are two.
    path: str


class Meaning(NamedTuple):
    decision: Decision
    files: Mapping[SourceFile, Reach]
    label: str = ""


class Ruling(NamedTuple):
    """This is what one line says of one file. Of several, the least holds."""

    is_broad: bool
    rank: int  # In `_PRECEDENCE`.
    reach: Reach
    line_number: int

    @property
    def decision(self) -> Decision:
        return _PRECEDENCE[self.rank]

    @property
    def drops(self) -> bool:
        return self.decision is Decision.DROP


def split_lines(text: str) -> list[str]:
    """Returns the lines with their endings."""
    return re.findall(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+", text)


def without_comment(line: str) -> str:
    return _COMMENT.sub("", line).strip()


def with_comment(line: str, comment: str) -> str:
    return f"{line}  # {' '.join(comment.split())}" if comment else line


def _spelt(file: SourceFile, start: str = "") -> str:
    """Brackets keep a sign from meaning anything."""
    literal = _UNWRITABLE.sub("?", _SIGNS.sub(r"[\g<0>]", file.path))
    prefix = f"{file.source}:" if file.source else ""
    return prefix + start + literal


def drop_line(file: SourceFile) -> str:
    return _spelt(file, "./" if file.path.startswith("!") else "")


def class_line(file: SourceFile, label: str, is_quoted: bool = False) -> str:
    """A class that holds a sign is written as JSON, in which # is an escape. One in quotes is taken for no slip."""
    is_plain = not (is_quoted or re.search(rf'[#"]|{_ARROW}|{_UNWRITABLE.pattern}', label))
    quoted = (
        json.dumps(label, ensure_ascii=_UNWRITABLE.search(label) is not None)
        .replace("#", "\\u0023")
        .replace(">", "\\u003e")
    )
    return f"{drop_line(file)} {_ARROW} {label if is_plain else quoted}"


def _name_and_class(text: str) -> tuple[str, str]:
    """Returns the two sides of an arrow. The class is empty where there is none."""
    name, _, label = map(str.strip, text.rpartition(_ARROW))
    if label.startswith('"'):
        with contextlib.suppress(ValueError):
            label = json.loads(label)
    return (name.removeprefix("!"), unicodedata.normalize("NFC", label)) if name and label else (text, "")


def _ways_into(folder: str, list_file: str | None) -> set[str]:
    """Returns how a line may lead to a source: by its full path, by its name, or from the list's folder."""
    ways = [folder, without_home(folder), posixpath.basename(folder)]
    if list_file:
        ways.append(os.path.relpath(folder, posixpath.dirname(list_file)))
    return {loosely(way) + "/" for way in ways}


def _spelt_alike(files: Sequence[SourceFile], text: str, depth: int) -> Sequence[SourceFile]:
    """Returns, where names differ only in case, those that the last `depth` names of the text spell exactly."""
    if len(files) < 2:
        return files
    names = posixpath.normpath(text.replace("\\", "/")).split("/")
    start = "/".join(names[-depth:]) + "/"
    exact = [file for file in files if f"{file.path}/".startswith(start)]
    if exact:
        return exact
    start = unicodedata.normalize("NFC", start)
    return [file for file in files if unicodedata.normalize("NFC", f"{file.path}/").startswith(start)] or files


class _Pattern(NamedTuple):
    """This is what a text means for one source, or for both where `source` is empty."""

    source: str
    spelt: str
    loose: str


class _Source(NamedTuple):
    letter: str
    root: str
    files: list[SourceFile]
    names: NameIndex


class FileIndex:
    """These are all the files that a list may name. It remembers what each line came to."""

    def __init__(
        self, files: Iterable[SourceFile], roots: Roots, list_file: str | None, prefixes: Sequence[str] = ()
    ) -> None:
        """A line that was written before a source was added lacks one of the `prefixes`, which are tried in turn."""
        self._prefixes = prefixes
        self._ways_in: dict[str, set[str]] = defaultdict(set)
        for source, folder in roots:
            self._ways_in[source] |= _ways_into(folder, list_file)
        self._meanings: dict[str, Meaning] = {}
        self._files = list(dict.fromkeys(files))
        self._sources = []
        for source, root in dict(roots).items():
            own = [file for file in self._files if file.source in (source, "")]
            self._sources.append(_Source(source, root, own, NameIndex((f"{root}/{one.path}" for one in own), [root])))

    def _at(self, path: str) -> list[SourceFile]:
        return [one.files[photo] for one in self._sources for photo in one.names.at(f"{one.root}/{path}")]

    def _inside(self, folder: str) -> Iterator[SourceFile]:
        is_below = folder.strip("/.") != ""
        for one in self._sources if is_below else ():
            yield from (one.files[photo] for photo in one.names.inside(f"{one.root}/{folder}"))

    def keep_line(self, file: SourceFile) -> str:
        is_a_name_too = self._at(f"!{file.path}")
        return "!" + _spelt(file, "./" if is_a_name_too else "")

    def _named_now_or_earlier(self, texts: Collection[str]) -> dict[str, dict[SourceFile, Reach]]:
        """A line may be older than the name of its file, which has since lost a home folder or gained a prefix."""
        named = self._named(texts)
        idle = {without_any_home(f"{text}/")[:-1]: text for text, files in named.items() if not files}
        named |= {idle[text]: files for text, files in self._named(idle).items()}
        for prefix in self._prefixes:
            idle = {prefix + text.strip('"').removeprefix("./"): text for text, files in named.items() if not files}
            named |= {idle[text]: files for text, files in self._named(idle).items()}
        return named

    def meanings(self, texts: Collection[str]) -> Mapping[str, Meaning]:
        new = {text for text in texts if text not in self._meanings}
        arrows = {text: _name_and_class(text) for text in new if _ARROW in text}
        kept = {text[1:].lstrip() for text in new if text.startswith("!")}
        named = self._named_now_or_earlier(new | kept | {name for name, _ in arrows.values()})
        for text in new:
            name, label = arrows.get(text, (text, ""))
            # A file's own name may start with the sign, or hold an arrow.
            if label and not (named[text] or (text.startswith("!") and named[text[1:].lstrip()])):
                self._meanings[text] = Meaning(Decision.RELABEL, named[name], label)
            elif text.startswith("!") and not named[text]:
                self._meanings[text] = Meaning(Decision.KEEP, named[text[1:].lstrip()])
            else:
                self._meanings[text] = Meaning(Decision.DROP, named[text])
        return self._meanings

    def named_loosely(self, texts: Collection[str], idle: Collection[str]) -> dict[str, Meaning]:
        """Returns what the `idle` lines, which spell no file, mean as any other name would. `texts` are all lines."""
        found: dict[str, Meaning] = {}
        for source, _, files, index in self._sources if idle else ():
            names = {text: name for text in texts if (name := self._name_in(text, source))}
            if not any(index.knows(names[text]) for text in idle if text in names):
                continue
            matches = dict(zip(names, index.find([Name(name) for name in names.values()]), strict=True))
            for text in (text for text in idle if text in names):
                match = matches[text]
                if (
                    len(match.photos) == 1
                    and not match.rival
                    and self._may_mean(names[text], files[match.photos[0]], match)
                ):
                    earlier = found.get(text, self._meanings[text])
                    found[text] = earlier._replace(files={**earlier.files, files[match.photos[0]]: Reach.FILE})
        return found

    def _name_in(self, text: str, source: str) -> str:
        """Returns nothing for a glob, or for a line about the other source."""
        pattern = self._patterns_of(_name_and_class(text)[0].removeprefix("!").strip().strip('"'))[0]
        return unescaped(pattern.spelt) if pattern.source in ("", source) and not is_glob(pattern.loose) else ""

    def _may_mean(self, name: str, file: SourceFile, match: Match) -> bool:
        """The line of a deleted file must not come to drop its namesake in another folder."""
        if not match.has_stale_folders:
            return True
        folder = posixpath.dirname(loosely(name))
        own_folder = posixpath.dirname(loosely(file.path))
        return not any(self._inside(folder)) and (not own_folder or folder.endswith(f"/{own_folder}"))

    def _named(self, texts: Collection[str]) -> dict[str, dict[SourceFile, Reach]]:
        named: dict[str, dict[SourceFile, Reach]] = {text: {} for text in texts}
        globs = []
        for text in texts:
            for pattern in self._patterns_of(text.strip('"')):
                named[text] |= self._named_outright(pattern)
                # A name such as shot[1].jpg that is there as written is no glob.
                if is_glob(pattern.loose) and not self._at(pattern.loose):
                    globs.append((pattern.loose, (text, pattern.source)))

        index = GlobIndex(globs)
        for file in self._files if globs else ():
            path = loosely(file.path)
            for glob, (text, source) in index.candidates(path):
                names = with_parents(path)
                if "/" not in loosely(text):
                    names.append(posixpath.basename(path))
                if source in ("", file.source) and any(matches_glob(glob, name) for name in names):
                    named[text].setdefault(file, Reach.GLOB)
        return named

    def _named_outright(self, pattern: _Pattern) -> dict[SourceFile, Reach]:
        named: dict[SourceFile, Reach] = {}
        spellings = {(pattern.loose, pattern.spelt), (unescaped(pattern.loose), unescaped(pattern.spelt))}
        for reach, look_up in ((Reach.FOLDER, self._inside), (Reach.FILE, self._at)):
            for loose, spelt in spellings:
                files = [file for file in look_up(loose) if pattern.source in ("", file.source)]
                named |= dict.fromkeys(_spelt_alike(files, spelt, loose.count("/") + 1), reach)
        return named

    def _patterns_of(self, text: str) -> list[_Pattern]:
        if text.lower().startswith(("a:", "b:")) and "a" in self._ways_in:
            return [_Pattern(text[0].lower(), text[2:], loosely(text[2:]))]

        loose = loosely(text)
        patterns = [_Pattern("", text, loose)]
        if not self._starts_in_a_folder(loose):
            for source, ways in self._ways_in.items():
                patterns += [_Pattern(source, text, loose.removeprefix(way)) for way in ways if loose.startswith(way)]
        return patterns

    def _starts_in_a_folder(self, pattern: str) -> bool:
        """Says whether the folders before its first wildcard are there below the source."""
        fixed_part = re.split(r"[*?\[]", pattern)[0]
        return any(self._inside(posixpath.dirname(fixed_part)))


class ExcludeList:
    """A line that names the file itself wins over a folder or a glob. Between equals, keeping wins."""

    def __init__(self, text: str, index: FileIndex) -> None:
        self.lines = [line.rstrip("\r\n") for line in split_lines(text)]
        bare = {number: without_comment(line) for number, line in enumerate(self.lines, 1)}
        known = index.meanings(set(bare.values()) - {""})
        self.meanings = {number: known[own] for number, own in bare.items() if own}

        idle = {number: bare[number] for number, meaning in self.meanings.items() if not meaning.files}
        loose = index.named_loosely(set(bare.values()) - {""}, set(idle.values()))
        for number, own in idle.items():
            # The report writes `1.png  # near copy of 1.jpg`. Once 1.png is deleted, that line is not about 1.jpg.
            comment = self.lines[number - 1].partition(own)[2]
            if own in loose and not any(file.path in comment for file in loose[own].files):
                self.meanings[number] = loose[own]
        self.quoted_classes = {one.label for number, one in self.meanings.items() if bare[number].endswith('"')}
        self.rulings: dict[SourceFile, Ruling] = {}
        self._fates: dict[SourceFile, Ruling] = {}  # Those of the lines that keep or drop.
        self._corrections: dict[SourceFile, list[tuple[Reach, int]]] = defaultdict(list)
        for number, (decision, files, _) in self.meanings.items():
            rank = _PRECEDENCE.index(decision)
            for file, reach in files.items():
                ruling = Ruling(reach is not Reach.FILE, rank, reach, number)
                self.rulings[file] = min(ruling, self.rulings.get(file, ruling))
                if decision is Decision.RELABEL:
                    self._corrections[file].append((reach, number))
                else:
                    self._fates[file] = min(ruling, self._fates.get(file, ruling))

    def fate_of(self, files: Collection[SourceFile]) -> Decision | None:
        """Says whether an example is kept or dropped. Its own class overrules a wider drop, and leaves a keep alone."""
        ruling = self.ruling_on(files)
        if ruling is None or ruling.decision is not Decision.RELABEL:
            return ruling and ruling.decision
        fate = min((self._fates[file] for file in files if file in self._fates), default=None)
        return Decision.KEEP if fate and fate.decision is Decision.KEEP else None

    def correction_of(self, files: Iterable[SourceFile]) -> int | None:
        """Returns the number of the line that gives its class to an example that is made of these files."""
        lines = [line for file in files for line in self._corrections.get(file, ())]
        return min(lines)[1] if lines else None

    def require_one_class_each(self, name: str) -> None:
        for file, lines in self._corrections.items():
            nearest = {self.meanings[number].label: number for reach, number in lines if reach == min(lines)[0]}
            if len(nearest) > 1:
                numbers = " and ".join(map(str, nearest.values()))
                raise DataError(f"{name}: the lines {numbers} give {file.path} different classes. Keep one.")

    def ruling_on(self, files: Iterable[SourceFile]) -> Ruling | None:
        """Returns the ruling on an example that is made of these files."""
        return min((self.rulings[file] for file in files if file in self.rulings), default=None)
