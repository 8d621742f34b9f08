"""The report as one HTML page that needs no network and no other file."""

import base64
import hashlib
import itertools
import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from my_datasets.errors import UsageError
from my_datasets.example.verdicts import Outcome
from my_datasets.files import Json, Location, read_range, with_texts, without_home
from my_datasets.planning.exclude_list import Decision, Meaning, SourceFile
from my_datasets.review import charts, thumbnails, tiles
from my_datasets.review.decisions import Decisions
from my_datasets.review.findings import FLAGS, Duplicates, Findings
from my_datasets.stored.manifest import display_path
from my_datasets.stored.sharing import discreet_reason, is_a_picture, names_other_files

_SHEET_EXAMPLES, _MOST_SHEETS, _MOST_IN_SHEET = 900, 150, 32
_MOST_GROUPS, _MOST_IN_GROUP, _MOST_IN_GROUPS, _MOST_FLAGGED = 125, 48, 600, 24
_TABLE_CHARACTERS = 750_000
_MOST_SHOWN_WHOLE = 3000  # Examples.
_MARK = b": dataset report</title>"
SAVED_FILE = "the-saved-list"  # In the command that rebuilds. The script puts the name in its place.
_TICKS = (Decision.KEEP, Decision.DROP)
_MOST_DOUBTED = 48
_A_PICTURE = re.compile(r'(data:image/[^"]*)')
_SCRIPTS = ("viewer.js", "file.js")


class Sheet(NamedTuple):
    title: str
    total: int
    shown: list[int]  # Examples.


def _by_split_and_label(findings: Findings) -> dict[tuple[int, str], list[int]]:
    """Groups the examples in the order of the splits, and then of the labels."""
    splits = findings.layout.split_numbers[:: len(findings.layout.keys)].tolist()
    members = defaultdict(list)
    for example, key in enumerate(zip(splits, findings.tables.labels, strict=True)):
        members[key].append(example)
    return dict(sorted(members.items()))


def _title(findings: Findings, split: int, label: str) -> str:
    is_paired = findings.stored.record.kind == "paired" and findings.layout.is_photo.all()
    return " · ".join(filter(None, [findings.layout.split_names[split], label, "A beside B" if is_paired else ""]))


def _contact_sheets(findings: Findings, members: dict[tuple[int, str], list[int]]) -> list[Sheet]:
    # Every split keeps its first classes, however many the splits before it have.
    by_split = [list(group) for _, group in itertools.groupby(members, key=lambda key: key[0])]
    in_turns = [key for row in itertools.zip_longest(*by_split) for key in row if key]
    kept = sorted(in_turns[:_MOST_SHEETS])
    each = min(_SHEET_EXAMPLES // len(kept), _MOST_IN_SHEET)
    return [Sheet(_title(findings, *key), len(members[key]), members[key][:each]) for key in kept]


def _every_example(findings: Findings, members: dict[tuple[int, str], list[int]]) -> list[Sheet]:
    if findings.layout.example_count > _MOST_SHOWN_WHOLE:
        return []
    name_of = findings.tables.names.__getitem__
    return [Sheet(_title(findings, *key), len(own), sorted(own, key=name_of)) for key, own in members.items()]


def _groups(findings: Findings) -> list[tuple[Duplicates, Sheet]]:
    shown = []
    room = _MOST_IN_GROUPS
    for group in findings.duplicates[:_MOST_GROUPS]:
        # The photo to keep, and then one from each place, so that a crossing is what one sees.
        members = findings.group_of(group.members[0])
        firsts = {findings.layout.place_of(picture): picture for picture in reversed(members)}
        examples = findings.layout.examples_of([members[0], *firsts.values(), *members])
        sheet = Sheet("", len(examples), examples[:_MOST_IN_GROUP])
        room -= len(sheet.shown)
        if room < 0:
            break
        shown.append((group, sheet))
    return shown


def _flagged(findings: Findings, flag: str) -> Sheet:
    examples = findings.layout.examples_of(findings.flagged(flag))
    return Sheet(FLAGS[flag].words, len(examples), examples[:_MOST_FLAGGED])


def _table(rows: Iterable[Json]) -> list[tuple[str, str]]:
    table = []
    room = _TABLE_CHARACTERS
    for row in (row for row in rows if row["outcome"] != Outcome.SKIPPED or is_a_picture(row["path"])):
        table.append((display_path(row["path"], row.get("source")), discreet_reason(row)))
        room -= len(table[-1][0]) + len(row["reason"]) + 32
        if room < 0:
            break
    return table


def require_replaceable(file: Location | None) -> None:
    """Only an earlier report is ever written over, and no link is followed."""
    is_link = isinstance(file, Path) and file.is_symlink()
    if file is None or not (file.exists() or is_link):
        return
    if is_link or not file.is_file() or _MARK not in read_range(file, 0, 2048):
        raise UsageError(f"{file} exists and is no report of ours, so it is left alone. Give another --out FILE.html.")


def _names_no_picture(meaning: Meaning) -> bool:
    return bool(meaning.files) and all(names_other_files(file.path) for file in meaning.files)


def _for_the_script(findings: Findings, decisions: Decisions, shown: Iterable[int]) -> Json:
    """Returns the list, and for each file on the page its state and the changes that each decision makes."""
    proposed = set(decisions.proposed)
    files: dict[SourceFile, Json] = {}
    for example in sorted(shown):
        choice = decisions.choice(example)
        entry = files.setdefault(
            findings.inputs.file_of(example),
            {
                "examples": [],
                "state": choice.fate or ("proposed" if example in proposed else ""),
                "label": decisions.classes.get(example),
                "changes": {fate: decisions.deciding({example: choice.after(fate)}) for fate in _TICKS},
            },
        )
        entry["examples"].append(example)
    identity = f"{findings.stored.path}\n{decisions.text}".encode(errors="surrogateescape")
    others = {number for number, meaning in decisions.listed.meanings.items() if _names_no_picture(meaning)}
    data = {
        "name": findings.stored.record.name,
        "storageKey": "my_datasets " + hashlib.sha256(identity).hexdigest()[:16],
        "replacesAList": "exclude" in findings.stored.record.options,
        "placeholder": SAVED_FILE,
        "lines": [line for number, line in enumerate(decisions.listed.lines, 1) if number not in others],
        "files": [entry | {"key": ":".join(file)} for file, entry in files.items()],
    }
    return dict(with_texts(data, without_home))


def render(findings: Findings, decisions: Decisions, commands: dict[str, str], loss: str) -> str:
    """`commands` are those that `serve` the dataset and that `rebuild` it. `loss` is a warning to show."""
    stored = findings.stored
    members = _by_split_and_label(findings)
    sheets = _contact_sheets(findings, members)
    everyone = _every_example(findings, members)
    groups = _groups(findings)
    flagged = {flag: _flagged(findings, flag) for flag in FLAGS}

    doubted = Sheet("", len(decisions.doubted), decisions.doubted[:_MOST_DOUBTED])
    outliers = list(findings.outliers)[:_MOST_FLAGGED]

    judged = {example for _, sheet in groups for example in sheet.shown}
    judged |= {example for flag, sheet in flagged.items() if FLAGS[flag].is_a_fault for example in sheet.shown}
    judged |= set(decisions.proposed) if everyone else set()
    judged |= {*doubted.shown, *outliers}
    shown = judged | {example for sheet in (*sheets, *everyone, *flagged.values()) for example in sheet.shown}
    if findings.content:
        shown |= {other for example in doubted.shown for other in findings.content.neighbours_of(example)}
    embedded = thumbnails.embed(findings, shown, judged)

    # The page has no script element, and its policy lets this one handler run.
    script = "\n".join((tiles.WEB_FOLDER / name).read_text("utf-8") for name in _SCRIPTS)
    html = tiles.template("file.html").render(
        record=stored.record,
        findings=findings,
        flags=FLAGS,
        tiles=embedded.tiles,
        first_use=embedded.first_use,
        histograms=charts.histograms(findings.tables.measures, findings.layout.sides),
        sheets=sheets,
        sheets_left_out=len(members) - len(sheets),
        groups=groups,
        flagged=flagged,
        doubted=doubted,
        outliers=outliers,
        loss=without_home(loss),
        everyone=everyone,
        most_shown_whole=_MOST_SHOWN_WHOLE,
        ticked={*decisions.proposed, *decisions.examples(Decision.DROP)},
        unseen=len(set(decisions.proposed) - shown),
        commands=with_texts(commands, without_home),
        notes=[without_home(note) for note in stored.record.notes if not names_other_files(note)],
        tables={outcome: _table(stored.manifest(outcome)) for outcome in (Outcome.SKIPPED, Outcome.CONVERTED)},
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        script_data=_for_the_script(findings, decisions, shown),
    )
    # A record may name its picture by a path in the home folder.
    return "".join(part if part.startswith("data:") else without_home(part) for part in _A_PICTURE.split(html))
