"""The examples that the served page's filters leave."""

from collections.abc import Callable, Mapping

import numpy as np

from my_datasets.files import without_home
from my_datasets.labels.name_index import loosely
from my_datasets.planning.exclude_list import Decision
from my_datasets.review import tables
from my_datasets.review.decisions import Decisions
from my_datasets.review.findings import FLAGS, Findings

CROSSINGS = {
    "crosses_splits": "copies across splits",
    "crosses_sides": "copies across A and B",
    "crosses_labels": "copies with different labels",
}
FINDINGS = {"duplicates": "copies", **CROSSINGS, **{name: flag.words for name, flag in FLAGS.items()}}
CONTENT_FINDINGS = {"wrong_labels": "likely wrong class", "outliers": "least like the rest"}
NO_LABEL = {"unlabelled": "no label"}


def _with_words(findings: Findings, key: str, wanted: str) -> np.ndarray:
    """A value that is there matches alone. Any other text is searched for."""
    words = findings.tables.words.get(key, {})
    part = wanted.casefold()
    numbers = [words[wanted]] if wanted in words else [words[word] for word in words if part in word.casefold()]
    cells = findings.tables.cells
    return findings.layout.among(cells["example"][np.isin(cells["word"], numbers)].tolist())


def _named(findings: Findings, search: str) -> np.ndarray:
    """A path may be given whole, or with more of its folders than the dataset knows."""
    part = loosely(without_home(search.strip("\"'"))) + "/" * search.endswith("/")
    for source in findings.stored.record.sources:
        part = part.removeprefix(loosely(without_home(source)) + "/")
    names = map(loosely, findings.tables.names)
    return np.array([part in name or part.endswith((f"/{name}", f":{name}")) for name in names])


def _in_order(findings: Findings, finding: str) -> np.ndarray:
    """Returns the examples with a finding, by name. Copies come group by group, and rankings in their order."""
    if finding in CONTENT_FINDINGS:
        return np.array(list(findings.proposals if finding == "wrong_labels" else findings.outliers), int)
    by_name = findings.tables.by_name
    if finding in FLAGS:
        return np.asarray(by_name[findings.layout.any_of_each_example(findings.flags[finding])[by_name]])
    if finding not in FINDINGS:
        return by_name
    groups = [group for group in findings.duplicates if finding not in CROSSINGS or getattr(group, finding)]
    pictures = (picture for group in groups for picture in group.members)
    return np.array(findings.layout.examples_of(pictures), int)


def _for_sorting(findings: Findings, decisions: Decisions) -> np.ndarray:
    """Returns the examples with no label: the proposals class by class and surest first, and then the others."""
    order = findings.content.sorter.side_by_side if findings.content else findings.tables.by_name
    proposals = decisions.sorted_labels
    others = order[findings.layout.among(set(decisions.unlabelled) - proposals.keys())[order]]
    by_class = sorted(proposals, key=lambda example: proposals[example].proposed)
    return np.concatenate([np.array(by_class, int), others])


def _with_decision(findings: Findings, decisions: Decisions, wanted: str) -> np.ndarray:
    if wanted == "proposed":
        return findings.layout.among(decisions.proposed)
    if wanted == "none":
        return ~findings.layout.among(decisions.choices)
    return findings.layout.among(decisions.examples(Decision(wanted)) if wanted in list(Decision) else ())


def matching(findings: Findings, query: Mapping[str, str], decisions: Callable[[], Decisions]) -> list[int]:
    """The decisions are read only if the query asks about them."""
    layout = findings.layout
    finding = query.get("finding", "")
    matches = np.ones(layout.example_count, bool)
    if wanted := query.get("decision") or ("none" if finding == "wrong_labels" else ""):
        matches &= _with_decision(findings, decisions(), wanted)
    if split := query.get("split"):
        is_wanted = np.array([name == split for name in layout.split_names])
        matches &= layout.any_of_each_example(is_wanted[layout.split_numbers])
    if side := query.get("side"):
        matches &= layout.any_of_each_example(layout.sides == side)
    if name := query.get("class"):
        matches &= _with_words(findings, tables.CLASS, name)
    if query.get("column") and query.get("value"):
        matches &= _with_words(findings, query["column"], query["value"])
    if search := query.get("search", "").strip():
        matches &= _named(findings, search)
    ordered = _for_sorting(findings, decisions()) if finding in NO_LABEL else _in_order(findings, finding)
    like = query.get("like", "")
    if findings.content and like.isdecimal() and int(like) < layout.example_count:
        matches &= layout.among(ordered)
        ordered = findings.content.sorter.like(int(like))
    return list(ordered[matches[ordered]].tolist())
