"""An exclude list is the record of what was decided about a dataset's examples."""

import functools
import re
from collections import defaultdict
from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from my_datasets.errors import UsageError
from my_datasets.files import Location, as_path
from my_datasets.planning.corrections import class_like
from my_datasets.planning.exclude_list import (
    Decision,
    ExcludeList,
    FileIndex,
    Reach,
    SourceFile,
    class_line,
    drop_line,
    with_comment,
    without_comment,
)
from my_datasets.review import cells, list_file
from my_datasets.review.findings import Findings
from my_datasets.review.list_file import LineChange

if TYPE_CHECKING:
    from my_datasets.content.sorting import ProposedLabel

_CONFIDENCE = "it has no label; confidence"
_AN_OPEN_PROPOSAL = re.compile(rf"# .*# {_CONFIDENCE} [\d.]+")


def _is_a_comment(line: str) -> bool:
    return line.lstrip().startswith("#") and not line.startswith(list_file.MARK)


class Choice(NamedTuple):
    """This is the one decision on a photo. Its two parts stand in the list as a line each."""

    fate: Decision | None = None  # To keep it, or to drop it.
    label: str = ""

    @property
    def parts(self) -> set[Decision]:
        return set(filter(None, [self.fate, Decision.RELABEL if self.label else None]))

    def after(self, action: Decision | None, label: str = "") -> "Choice":
        """An action changes one part, and None takes both back. A photo that is given a class is not dropped."""
        if action is Decision.RELABEL:
            return Choice(None if self.fate is Decision.DROP else self.fate, label)
        return Choice(action, self.label) if action else Choice()


def _fate_line(file: SourceFile, fate: Decision, index: FileIndex) -> str:
    return drop_line(file) if fate is Decision.DROP else index.keep_line(file)


class Decisions:
    """It knows what one text of a list says, and the changes that make it say something else."""

    def __init__(self, findings: Findings, file: Location | None, text: str) -> None:
        self._findings = findings
        self._inputs = findings.inputs
        self._index = self._inputs.index(file)
        self.text = text
        self.listed = ExcludeList(text, self._index)
        self._quoting = dict.fromkeys(self.listed.quoted_classes, True)

        files_of = defaultdict(list)
        for ruled in self.listed.rulings:
            for example in self._inputs.examples_of.get(ruled, ()):
                files_of[example].append(ruled)
        self.choices = {example: self._choice_in(files) for example, files in files_of.items()}

    def _choice_in(self, files: Collection[SourceFile]) -> Choice:
        line = self.listed.correction_of(files)
        return Choice(self.listed.fate_of(files), self.listed.meanings[line].label if line else "")

    def choice(self, example: int) -> Choice:
        return self.choices.get(example, Choice())

    @functools.cached_property
    def classes(self) -> dict[int, str]:
        """Returns the class that the list gives to each example that it does not drop."""
        return {
            example: label for example, (fate, label) in self.choices.items() if label and fate is not Decision.DROP
        }

    def examples(self, decision: Decision) -> list[int]:
        if decision is Decision.RELABEL:
            return list(self.classes)
        return [example for example, choice in self.choices.items() if choice.fate is decision]

    @property
    def dropped_before(self) -> int:
        """This is how many photos the list drops that the dataset was built without."""
        return sum(self.listed.fate_of([file]) is Decision.DROP for file in self._inputs.excluded)

    @functools.cached_property
    def class_names(self) -> list[str]:
        """Returns the dataset's classes, and then the new ones of the list."""
        return list(dict.fromkeys([*cells.single_classes(self._findings.stored), *sorted(self.classes.values())]))

    @functools.cached_property
    def _labels(self) -> dict[int, str]:
        """Returns the class, or "", of each example that is not dropped."""
        labels = dict(enumerate(self._findings.single_labels)) | self.classes
        return {example: label for example, label in labels.items() if self.choice(example).fate is not Decision.DROP}

    @property
    def unlabelled(self) -> list[int]:
        return [example for example, label in self._labels.items() if not label]

    @functools.cached_property
    def sorted_labels(self) -> dict[int, "ProposedLabel"]:
        """Returns a class for the examples that have none, surest first. It goes by the classes in the list too."""
        content = self._findings.content
        labelled = {example: label for example, label in self._labels.items() if label}
        return content.sorter.proposed(labelled, self.unlabelled) if content else {}

    @functools.cached_property
    def proposed_classes(self) -> dict[int, str]:
        """Returns what accepting would give each example: one with no class, or one whose class is in doubt."""
        of_doubted = {example: self._findings.proposals[example].proposed for example in self.doubted}
        return of_doubted | {example: one.proposed for example, one in self.sorted_labels.items()}

    @functools.cached_property
    def _set_aside(self) -> set[str]:
        """Returns the lines that were made into comments."""
        return {without_comment(line.lstrip("# ")) for line in self.listed.lines if _is_a_comment(line)}

    @functools.cached_property
    def _is_open(self) -> np.ndarray:
        """Says for each example whether the list is silent on it, even in its comments."""
        is_open = ~self._findings.layout.among(self.choices)
        for line in self._set_aside:
            is_open[self._inputs.examples_by_drop_line.get(line, [])] = False
        return is_open

    def has_set_aside(self, file: SourceFile) -> bool:
        return drop_line(file) in self._set_aside

    @functools.cached_property
    def proposed(self) -> list[int]:
        """Returns the examples that the report would drop, and that nobody has decided on."""
        is_dropped = self._findings.layout.among(self.examples(Decision.DROP))
        return list(np.flatnonzero(self._findings.proposed(is_dropped) & self._is_open).tolist())

    @property
    def doubted(self) -> list[int]:
        """Returns the examples with a proposed class that nobody has decided on, surest first."""
        return [example for example in self._findings.proposals if example not in self.choices]

    def _line_for(self, example: int, fate: Decision) -> str:
        line = _fate_line(self._inputs.file_of(example), fate, self._index)
        return with_comment(line, "; ".join(self._findings.remarks(example)))

    def _class_line_for(self, example: int, label: str) -> str:
        return class_line(self._inputs.file_of(example), label, self._needs_quotes(label))

    def _needs_quotes(self, label: str) -> bool:
        """The build would take a new class that is like another for a slip."""
        if label not in self._quoting:
            known = cells.single_classes(self._findings.stored)
            self._quoting[label] = label not in known and bool(class_like(label, known))
        return self._quoting[label]

    def _copy_lines(self, example: int) -> dict[SourceFile, str]:
        file = self._inputs.file_of(example)
        reason = f"goes with {file.path}, of which it is a copy"
        return {copy: with_comment(drop_line(copy), reason) for copy in self._inputs.hidden_copies(file)}

    def _lines_for(self, example: int, fate: Decision) -> list[str]:
        """A photo is dropped with the copies that would take its place."""
        lines = [self._line_for(example, fate)]
        if fate is Decision.DROP:
            lines += [line for copy, line in self._copy_lines(example).items() if copy not in self.listed.rulings]
        return lines

    @functools.cached_property
    def _own_lines(self) -> dict[tuple[int, bool], list[str]]:
        """Returns the lines that name an example and nothing else, by the example and by whether they give a class."""
        found = defaultdict(list)
        for number, meaning in self.listed.meanings.items():
            line = self.listed.lines[number - 1]
            for file, reach in meaning.files.items() if len(meaning.files) == 1 else ():
                # A name that cannot be written in a line has a wildcard.
                spelt_out = (drop_line(file), class_line(file, meaning.label)) if reach is not Reach.FILE else ()
                if reach is Reach.FILE or without_comment(line).lstrip("!") in spelt_out:
                    for example in self._inputs.examples_of.get(file, ()):
                        found[example, bool(meaning.label)].append(line)
        return found

    def _taking_back(self, example: int, is_of_class: bool) -> list[LineChange]:
        """Our own lines go. One that the user wrote becomes a comment."""
        own_lines = self._own_lines.get((example, is_of_class))
        if not own_lines:
            return []
        if is_of_class:
            ours = {self._class_line_for(example, self.choice(example).label)}
            of_copies = []
        else:
            ours = {self._line_for(example, fate) for fate in (Decision.KEEP, Decision.DROP)}
            of_copies = [line for line in self._copy_lines(example).values() if line in self._all_lines]
        changes = [LineChange(line, None if line in ours else f"# {line}") for line in own_lines]
        return changes + [LineChange(line, None) for line in of_copies]

    @functools.cached_property
    def _all_lines(self) -> set[str]:
        return set(self.listed.lines)

    def deciding(self, wanted: Mapping[int, Choice]) -> list[LineChange]:
        """Returns the changes that give these examples these choices. A part that stays keeps its line."""
        changes = []
        for example, (fate, label) in wanted.items():
            before = self.choice(example)
            added = []
            if fate is not before.fate:
                changes += self._taking_back(example, is_of_class=False)
                added += self._lines_for(example, fate) if fate else []
            if label != before.label:
                changes += self._taking_back(example, is_of_class=True)
                added += [self._class_line_for(example, label)] if label else []
            changes += [LineChange(None, line) for line in added]
        return list(dict.fromkeys(changes))

    def with_the_findings(self) -> str:
        """Adds a line for each photo to drop, and one to uncomment for each other finding and each proposed class."""
        findings = self._findings
        is_flagged = findings.layout.any_of_each_example(np.any(list(findings.flags.values()), axis=0))
        others = set(np.flatnonzero(is_flagged & self._is_open).tolist()) - set(self.proposed)
        lines = sorted(line for example in self.proposed for line in self._lines_for(example, Decision.DROP))
        lines += sorted(f"# {self._line_for(example, Decision.DROP)}" for example in others)
        for example in self.doubted:
            label, proposed = findings.proposals[example]
            lines.append("# " + with_comment(self._class_line_for(example, proposed), f"it is in {label}"))
        for example, (proposed, confidence) in self.sorted_labels.items():
            lines.append(
                "# " + with_comment(self._class_line_for(example, proposed), f"{_CONFIDENCE} {confidence:.2f}")
            )
        outdated = [line for line in self.listed.lines if _AN_OPEN_PROPOSAL.fullmatch(line)] if findings.content else []
        text = list_file.changed(self.text, [LineChange(line, None) for line in outdated])
        return list_file.changed(text, [LineChange(None, line) for line in lines])


def require_plain(file: Location) -> None:
    """No link is followed."""
    is_link = getattr(file, "is_symlink", bool)()
    if is_link or (file.exists() and not file.is_file()):
        raise _left_alone(file)


def _left_alone(file: Location) -> UsageError:
    return UsageError(
        f"{file} exists and is no exclude list for this dataset, so it is left alone. Give --write-excludes a new file."
    )


def _require_a_list(file: Location, text: str, index: FileIndex) -> None:
    meanings = ExcludeList(text, index).meanings.values()
    names_a_photo = any(meaning.files for meaning in meanings)
    if "\0" in text or (meanings and not names_a_photo and list_file.MARK not in text):
        raise _left_alone(file)


def _lines_saying(file: SourceFile, listed: ExcludeList, index: FileIndex) -> list[str]:
    """Returns the lines that give a file, in another list, the choice that it has in this one."""
    fate, number = listed.fate_of([file]), listed.correction_of([file])
    lines = [_fate_line(file, fate, index)] if fate else []
    if number:
        label = listed.meanings[number].label
        lines.append(class_line(file, label, label in listed.quoted_classes))
    return lines


def starting_text(findings: Findings, file: Location | None) -> str:
    """Returns what the list at `file` holds, with the decisions of the dataset's own list, which it replaces."""
    option = findings.stored.record.options.get("exclude")
    in_use = as_path(option) if option else None
    text = list_file.read(file) if file else None
    if text is not None and (file == in_use or (in_use is None and list_file.MARK in text)):
        return text
    if text is None and in_use is None:
        return list_file.HEADER + "\n"

    index = findings.inputs.index(file)
    if file and text is not None:
        _require_a_list(file, text, index)
    if in_use is None:
        return text or list_file.HEADER + "\n"

    return _with_earlier_decisions(text, findings, file, in_use, index)


def _with_earlier_decisions(
    text: str | None, findings: Findings, file: Location | None, in_use: Location, index: FileIndex
) -> str:
    inputs = findings.inputs
    used_text = list_file.read(in_use)
    if used_text is None:
        earlier = {one: [drop_line(one)] for one in inputs.excluded}
    else:
        used = ExcludeList(used_text, inputs.index(in_use))
        earlier = {one: _lines_saying(one, used, index) for one in used.rulings}
    now = Decisions(findings, file, text or used_text or list_file.HEADER)
    lacking = [one for one in earlier if one not in now.listed.rulings and not now.has_set_aside(one)]
    added = [LineChange(None, with_comment(line, "decided before")) for one in lacking for line in earlier[one]]
    return list_file.changed(now.text, added)


def loss_of_the_list(findings: Findings) -> str:
    """Says what is lost if the list that the dataset was built with is gone. The dataset knows only its drops."""
    option = findings.stored.record.options.get("exclude")
    if not option or as_path(option).exists():
        return ""
    return (
        f"The list that this dataset was built with, {option}, is gone. The photos that it dropped stay dropped, "
        "but any lines that kept a photo or gave it a class are lost. Restore the file, or decide on those again."
    )
