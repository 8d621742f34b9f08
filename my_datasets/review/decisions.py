"""An exclude list is the record of what was decided about a dataset's examples."""

import functools
from collections import defaultdict
from collections.abc import Mapping

import numpy as np

from my_datasets.errors import UsageError
from my_datasets.files import Location, as_path
from my_datasets.planning.exclude_list import (
    Decision,
    ExcludeList,
    FileIndex,
    Reach,
    Ruling,
    SourceFile,
    class_line,
    drop_line,
    with_comment,
    without_comment,
)
from my_datasets.review import list_file
from my_datasets.review.findings import Findings
from my_datasets.review.inputs import InputFiles
from my_datasets.review.list_file import LineChange


def _is_a_comment(line: str) -> bool:
    return line.lstrip().startswith("#") and not line.startswith(list_file.MARK)


def _line(file: SourceFile, decision: Decision, label: str, index: FileIndex) -> str:
    if label:
        return class_line(file, label)
    return drop_line(file) if decision is Decision.DROP else index.keep_line(file)


class Decisions:
    """It knows what one text of a list says, and the changes that make it say something else."""

    def __init__(self, findings: Findings, inputs: InputFiles, index: FileIndex, text: str) -> None:
        self._findings = findings
        self._inputs = inputs
        self._index = index
        self.text = text
        self.listed = ExcludeList(text, index)

        rulings: dict[int, Ruling] = {}
        for file, ruling in self.listed.rulings.items():
            for example in inputs.examples_of.get(file, ()):
                rulings[example] = min(ruling, rulings.get(example, ruling))
        self.decided = {example: ruling.decision for example, ruling in rulings.items()}
        self.classes = {
            example: label
            for file, label in self.listed.classes().items()
            for example in inputs.examples_of.get(file, ())
            if self.decided[example] is not Decision.DROP
        }
        self.decided |= dict.fromkeys(self.classes, Decision.RELABEL)

    def examples(self, decision: Decision) -> list[int]:
        return [example for example, own in self.decided.items() if own is decision]

    @functools.cached_property
    def _set_aside(self) -> set[str]:
        """Returns the lines that were made into comments."""
        return {without_comment(line.lstrip("# ")) for line in self.listed.lines if _is_a_comment(line)}

    @functools.cached_property
    def _is_open(self) -> np.ndarray:
        """Says for each example whether the list is silent on it, even in its comments."""
        is_open = np.ones(self._findings.layout.example_count, bool)
        is_open[list(self.decided)] = False
        for line in self._set_aside:
            is_open[self._inputs.examples_by_drop_line.get(line, [])] = False
        return is_open

    def has_set_aside(self, file: SourceFile) -> bool:
        return drop_line(file) in self._set_aside

    @functools.cached_property
    def proposed(self) -> list[int]:
        """Returns the examples that the report would drop, and that nobody has decided on."""
        is_dropped = np.zeros(self._findings.layout.example_count, bool)
        is_dropped[self.examples(Decision.DROP)] = True
        return list(np.flatnonzero(self._findings.proposed(is_dropped) & self._is_open).tolist())

    @property
    def doubted(self) -> list[int]:
        """Returns the examples with a proposed class that nobody has decided on, surest first."""
        return [example for example in self._findings.proposals if example not in self.decided]

    def line_for(self, example: int, decision: Decision, label: str = "") -> str:
        line = _line(self._inputs.file_of(example), decision, label, self._index)
        return line if label else with_comment(line, "; ".join(self._findings.remarks(example)))

    def _copy_lines(self, example: int) -> dict[SourceFile, str]:
        file = self._inputs.file_of(example)
        reason = f"goes with {file.path}, of which it is a copy"
        return {copy: with_comment(drop_line(copy), reason) for copy in self._inputs.hidden_copies(file)}

    def lines_for(self, example: int, decision: Decision, label: str = "") -> list[str]:
        """A photo is dropped with the copies that would take its place."""
        lines = [self.line_for(example, decision, label)]
        if decision is Decision.DROP:
            lines += [line for copy, line in self._copy_lines(example).items() if copy not in self.listed.rulings]
        return lines

    @functools.cached_property
    def _own_lines(self) -> dict[int, list[str]]:
        """Returns, for each example, the lines that name it and nothing else."""
        found = defaultdict(list)
        for number, meaning in self.listed.meanings.items():
            line = self.listed.lines[number - 1]
            for file, reach in meaning.files.items() if len(meaning.files) == 1 else ():
                # A name that cannot be written in a line has a wildcard.
                spelt_out = (drop_line(file), class_line(file, meaning.label)) if reach is not Reach.FILE else ()
                if reach is Reach.FILE or without_comment(line).lstrip("!") in spelt_out:
                    for example in self._inputs.examples_of.get(file, ()):
                        found[example].append(line)
        return found

    def taking_back(self, example: int) -> list[LineChange]:
        """Our own lines go. One that the user wrote becomes a comment."""
        if example not in self._own_lines:
            return []
        ours = {self.line_for(example, decision) for decision in (Decision.KEEP, Decision.DROP)}
        ours.add(self.line_for(example, Decision.RELABEL, self.classes.get(example, "")))
        changes = [LineChange(line, None if line in ours else f"# {line}") for line in self._own_lines[example]]
        return changes + [
            LineChange(line, None) for line in self._copy_lines(example).values() if line in self._all_lines
        ]

    @functools.cached_property
    def _all_lines(self) -> set[str]:
        return set(self.listed.lines)

    def holds(self, example: int, decision: Decision | None, label: str = "") -> bool:
        return self.decided.get(example) is decision and self.classes.get(example, "") == label

    def deciding(self, labels: Mapping[int, str], decision: Decision | None) -> list[LineChange]:
        """`labels` has the examples, each with its new class or "". A decision of None takes the decisions back."""
        changes = []
        for example, label in labels.items():
            if not self.holds(example, decision, label):
                changes += self.taking_back(example)
                lines = self.lines_for(example, decision, label) if decision else []
                changes += [LineChange(None, line) for line in lines]
        return list(dict.fromkeys(changes))

    def with_the_findings(self) -> str:
        """Adds a line for each photo to drop, and one to uncomment for each other finding and each proposed class."""
        findings = self._findings
        is_flagged = findings.layout.any_of_each_example(np.any(list(findings.flags.values()), axis=0))
        others = set(np.flatnonzero(is_flagged & self._is_open).tolist()) - set(self.proposed)
        lines = sorted(line for example in self.proposed for line in self.lines_for(example, Decision.DROP))
        lines += sorted(f"# {self.line_for(example, Decision.DROP)}" for example in others)
        for example in self.doubted:
            label, proposed = findings.proposals[example]
            lines.append("# " + with_comment(self.line_for(example, Decision.RELABEL, proposed), f"it is in {label}"))
        return list_file.changed(self.text, [LineChange(None, line) for line in lines])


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


def starting_text(findings: Findings, inputs: InputFiles, file: Location | None) -> str:
    """Returns what the list at `file` holds, with the decisions of the dataset's own list, which it replaces."""
    option = findings.stored.record.options.get("exclude")
    in_use = as_path(option) if option else None
    text = list_file.read(file) if file else None
    if text is not None and (file == in_use or (in_use is None and list_file.MARK in text)):
        return text
    if text is None and in_use is None:
        return list_file.HEADER + "\n"

    index = inputs.index(file)
    if file and text is not None:
        _require_a_list(file, text, index)
    if in_use is None:
        return text or list_file.HEADER + "\n"

    used_text = list_file.read(in_use)
    if used_text is None:
        earlier = dict.fromkeys(inputs.excluded(), Decision.DROP)
        classes = {}
    else:
        used = ExcludeList(used_text, inputs.index(in_use))
        earlier = {one: ruling.decision for one, ruling in used.rulings.items()}
        classes = used.classes()
    now = Decisions(findings, inputs, index, text or used_text or list_file.HEADER)
    added = []
    for one, decision in earlier.items():
        if one in now.listed.rulings or now.has_set_aside(one):
            continue
        line = _line(one, decision, "" if decision is Decision.DROP else classes.get(one, ""), index)
        added.append(LineChange(None, with_comment(line, "decided before")))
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
