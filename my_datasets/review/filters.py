"""This file finds the examples that the served page's filters leave."""

from collections.abc import Iterable, Mapping

import numpy as np

from my_datasets.files import without_home
from my_datasets.labels.name_index import loosely
from my_datasets.review import tables
from my_datasets.review.findings import FLAGS, Findings

CROSSINGS = {
    "crosses_splits": "copies across splits",
    "crosses_sides": "copies across A and B",
    "crosses_labels": "copies with different labels",
}
FINDINGS = {"duplicates": "copies", **CROSSINGS, **{name: flag.words for name, flag in FLAGS.items()}}
CONTENT_FINDINGS = {"wrong_labels": "likely wrong class", "outliers": "least like the rest"}


def among(findings: Findings, examples: Iterable[int]) -> np.ndarray:
    is_among = np.zeros(findings.layout.example_count, bool)
    is_among[list(examples)] = True
    return is_among


def _with_words(findings: Findings, key: str, wanted: str) -> np.ndarray:
    """A value that is there matches alone. Any other text is searched for."""
    words = findings.tables.words.get(key, {})
    part = wanted.casefold()
    numbers = [words[wanted]] if wanted in words else [words[word] for word in words if part in word.casefold()]
    cells = findings.tables.cells
    return among(findings, cells["example"][np.isin(cells["word"], numbers)].tolist())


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
    examples = (findings.layout.example_of(picture) for group in groups for picture in group.members)
    return np.array(list(dict.fromkeys(examples)), int)


def matching(findings: Findings, query: Mapping[str, str], allowed: np.ndarray | None) -> list[int]:
    layout = findings.layout
    matches = np.ones(layout.example_count, bool) if allowed is None else allowed.copy()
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
    ordered = _in_order(findings, query.get("finding", ""))
    return list(ordered[matches[ordered]].tolist())
