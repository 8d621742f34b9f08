"""An exclude list is the record of what was decided about a dataset's examples."""

import functools
from collections import defaultdict
from collections.abc import Iterable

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
    drop_line,
    with_comment,
    without_comment,
)
from my_datasets.review import list_file
from my_datasets.review.findings import Findings
from my_datasets.review.inputs import InputFiles
from my_datasets.review.list_file import LineChange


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

    def examples(self, decision: Decision) -> list[int]:
        return [example for example, own in self.decided.items() if own is decision]

    @functools.cached_property
    def _set_aside(self) -> set[str]:
        """Returns the lines that were made into comments."""
        return {without_comment(line.lstrip("# ")) for line in self.listed.lines if line.lstrip().startswith("#")}

    def is_open(self, example: int) -> bool:
        return example not in self.decided and not self.has_set_aside(self._inputs.file_of(example))

    def has_set_aside(self, file: SourceFile) -> bool:
        return drop_line(file) in self._set_aside

    @functools.cached_property
    def proposed(self) -> list[int]:
        """Returns the examples that the report would drop, and that nobody has decided on."""
        is_dropped = np.zeros(self._findings.layout.example_count, bool)
        is_dropped[self.examples(Decision.DROP)] = True
        return list(filter(self.is_open, np.flatnonzero(self._findings.proposed(is_dropped)).tolist()))

    def line_for(self, example: int, decision: Decision) -> str:
        file = self._inputs.file_of(example)
        line = drop_line(file) if decision is Decision.DROP else self._index.keep_line(file)
        return with_comment(line, "; ".join(self._findings.remarks(example)))

    def _copy_lines(self, example: int) -> dict[SourceFile, str]:
        file = self._inputs.file_of(example)
        reason = f"goes with {file.path}, of which it is a copy"
        return {copy: with_comment(drop_line(copy), reason) for copy in self._inputs.hidden_copies(file)}

    def lines_for(self, example: int, decision: Decision) -> list[str]:
        """A photo is dropped with the copies that would take its place."""
        lines = [self.line_for(example, decision)]
        if decision is Decision.DROP:
            lines += [line for copy, line in self._copy_lines(example).items() if copy not in self.listed.rulings]
        return lines

    @functools.cached_property
    def _own_lines(self) -> dict[int, list[str]]:
        """Returns, for each example, the lines that name it and nothing else."""
        found = defaultdict(list)
        for number, meaning in self.listed.meanings.items():
            line = self.listed.lines[number - 1]
            for file, reach in meaning.files.items():
                # A name that cannot be written in a line has a wildcard.
                is_spelt_out = len(meaning.files) == 1 and without_comment(line).lstrip("!") == drop_line(file)
                if (reach is Reach.FILE and len(meaning.files) == 1) or is_spelt_out:
                    for example in self._inputs.examples_of.get(file, ()):
                        found[example].append(line)
        return found

    def taking_back(self, example: int) -> list[LineChange]:
        """Our own lines go. One that the user wrote becomes a comment."""
        if example not in self._own_lines:
            return []
        ours = {self.line_for(example, decision) for decision in Decision}
        changes = [LineChange(line, None if line in ours else f"# {line}") for line in self._own_lines[example]]
        return changes + [
            LineChange(line, None) for line in self._copy_lines(example).values() if line in self._all_lines
        ]

    @functools.cached_property
    def _all_lines(self) -> set[str]:
        return set(self.listed.lines)

    def deciding(self, examples: Iterable[int], decision: Decision | None) -> list[LineChange]:
        """None takes the decisions back."""
        changes = []
        for example in examples:
            if self.decided.get(example) is not decision:
                changes += self.taking_back(example)
                changes += [LineChange(None, line) for line in self.lines_for(example, decision)] if decision else []
        return list(dict.fromkeys(changes))

    def with_the_findings(self) -> str:
        """Adds a line for each proposal, and one to uncomment for each other example with a finding."""
        findings = self._findings
        is_flagged = findings.layout.any_of_each_example(np.any(list(findings.flags.values()), axis=0))
        others = set(filter(self.is_open, np.flatnonzero(is_flagged).tolist())) - set(self.proposed)
        lines = sorted(line for example in self.proposed for line in self.lines_for(example, Decision.DROP))
        lines += sorted(f"# {self.line_for(example, Decision.DROP)}" for example in others)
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
    else:
        rulings = ExcludeList(used_text, inputs.index(in_use)).rulings
        earlier = {one: ruling.decision for one, ruling in rulings.items()}
    now = Decisions(findings, inputs, index, text or used_text or list_file.HEADER)
    added = []
    for one, decision in earlier.items():
        if one in now.listed.rulings or now.has_set_aside(one):
            continue
        line = drop_line(one) if decision is Decision.DROP else index.keep_line(one)
        added.append(LineChange(None, with_comment(line, "decided before")))
    return list_file.changed(now.text, added)
