"""The report as one HTML page that needs no network and no other file."""

import base64
import hashlib
import io
import itertools
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import jinja2
from PIL import Image

from my_datasets.errors import UsageError, human_size
from my_datasets.example.captions import mask_id_name
from my_datasets.example.verdicts import CONVERTED, SKIPPED
from my_datasets.files import Json, Location, read_range
from my_datasets.parallel import ordered_map
from my_datasets.photos import values
from my_datasets.review import charts, excludes
from my_datasets.review.findings import TINY_SIDE, Duplicates, Findings
from my_datasets.review.measuring import StoredPicture, encoded_pictures, shown
from my_datasets.stored.manifest import display_path

# With these limits a page has at most 1,592 thumbnails of 4.7 KB as text and 1.5 MB of tables, beside every photo.
_THUMBNAIL_SIDE, _THUMBNAIL_BYTES = 144, 3500
_SHEET_PICTURES, _MOST_SHEETS, _MOST_IN_SHEET = 900, 150, 32
_MOST_GROUPS, _MOST_IN_GROUP, _MOST_FLAGGED = 125, 4, 24
_TABLE_CHARACTERS = 750_000
_MOST_SHOWN_WHOLE = 3000  # Examples.
_MARK = b": dataset report</title>"

# The page has no script element. Its policy lets these two handlers run, and nothing else.
_ON_TICK = (
    "const line = event.target.value, boxes = [...document.querySelectorAll('input[type=checkbox]')];"
    "for (const box of boxes) if (box.value === line) box.checked = event.target.checked;"
    "const ticked = new Set(boxes.filter(box => box.checked).map(box => box.value));"
    "document.getElementById('ticked').textContent = ticked.size.toLocaleString('en');"
)
_ON_SAVE = (
    "const ticked = [...document.querySelectorAll('input:checked')].map(box => box.value + box.dataset.why);"
    "const text = [document.getElementById('settled').value, ...new Set(ticked.sort()), ''].join('\\n');"
    "const link = document.createElement('a');"
    "link.href = window.URL.createObjectURL(new Blob([text], {type: 'text/plain'}));"  # A bare URL is the page's.
    "link.download = this.dataset.file; link.click();"
)


class Sheet(NamedTuple):
    title: str
    total: int
    shown: list[int]


def _contact_sheets(findings: Findings) -> tuple[list[Sheet], int]:
    """A sheet for each split, side and class, and how many there was no room for."""
    is_paired = findings.stored.record.kind == "paired"
    members = defaultdict(list)
    for index, photo in enumerate(findings.photos):
        members[photo.split, photo.label].append(index)
    splits = list(findings.stored.record.splits)
    keys = sorted(members, key=lambda key: (splits.index(key[0]), key[1]))
    # Every split keeps its first classes, however many the splits before it have.
    by_split = [list(group) for _, group in itertools.groupby(keys, key=lambda key: key[0])]
    kept = set([key for row in itertools.zip_longest(*by_split) for key in row if key][:_MOST_SHEETS])
    each = min(_SHEET_PICTURES // len(kept), _MOST_IN_SHEET) // 2 * 2
    sheets = []
    for split, label in filter(kept.__contains__, keys):
        title = " · ".join(filter(None, [split, label, "A beside B" * is_paired]))
        sheets.append(Sheet(title, len(members[split, label]), members[split, label][:each]))
    return sheets, len(keys) - len(kept)


def _telling_members(findings: Findings, group: Duplicates) -> list[int]:
    """One member from each place first, so that a crossing is what one sees."""
    firsts = {findings.photos[index].place: index for index in reversed(group.members)}
    return list(dict.fromkeys([*sorted(firsts.values()), *group.members[:_MOST_IN_GROUP]]))[:_MOST_IN_GROUP]


def _thumbnail(numbered: tuple[int, StoredPicture]) -> tuple[int, str]:
    picture = shown(numbered[1], _THUMBNAIL_SIDE)
    for side, quality in ((_THUMBNAIL_SIDE, 75), (_THUMBNAIL_SIDE, 50), (96, 50), (56, 40)):
        picture.thumbnail((side, side), Image.Resampling.BICUBIC)
        buffer = io.BytesIO()
        picture.save(buffer, "JPEG", quality=quality, optimize=True)
        if buffer.tell() <= _THUMBNAIL_BYTES:
            break
    return numbered[0], base64.b64encode(buffer.getvalue()).decode()


def _table(rows: Iterable[Json]) -> list[tuple[str, str]]:
    table = []
    room = _TABLE_CHARACTERS
    for row in rows:
        table.append((display_path(row["path"], row.get("source")), row["reason"]))
        room -= len(table[-1][0]) + len(row["reason"]) + 32
        if room < 0:
            break
    return table


def require_replaceable(file: Location | None) -> None:
    """Only an earlier report is ever written over, and no link is followed."""
    if file is None or not (file.exists() or (isinstance(file, Path) and file.is_symlink())):
        return
    if (isinstance(file, Path) and file.is_symlink()) or not file.is_file() or _MARK not in read_range(file, 0, 2048):
        raise UsageError(f"{file} exists and is no report of ours, so it is left alone. Give another --out FILE.html.")


def _policy(handler: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(handler.encode()).digest()).decode()}'"


def render(findings: Findings) -> str:
    stored = findings.stored
    sheets, sheets_left_out = _contact_sheets(findings)
    groups = [(group, _telling_members(findings, group)) for group in findings.duplicates[:_MOST_GROUPS]]
    flagged = {flag: Sheet("", len(indexes), indexes[:_MOST_FLAGGED]) for flag, indexes in findings.flagged.items()}
    wanted = {index for sheet in (*sheets, *flagged.values()) for index in sheet.shown}
    wanted |= {index for _, members in groups for index in members}
    photos = findings.photos
    choices = excludes.choices(findings)
    everyone = []
    if sum(stored.record.splits.values()) <= _MOST_SHOWN_WHOLE:
        order = sorted(
            range(len(photos)), key=lambda index: (photos[index].split, photos[index].label, photos[index].name)
        )
        by_sheet = itertools.groupby(
            order, lambda index: " / ".join(filter(None, [photos[index].split, photos[index].label]))
        )
        everyone = [Sheet(title, 0, list(members)) for title, members in by_sheet]
        wanted = set(order)
    on_page = {choices[index].line for index in wanted}
    unseen = sorted({excludes.commented(one) for one in choices if one.is_ticked and one.line not in on_page})
    chosen = {index: picture for index, picture in enumerate(encoded_pictures(stored)) if index in wanted}
    environment = jinja2.Environment(
        autoescape=True, trim_blocks=True, lstrip_blocks=True, undefined=jinja2.StrictUndefined
    )
    environment.filters.update(number="{:,}".format, size=human_size, id_colour=values.id_colour, id_name=mask_id_name)
    return environment.from_string(Path(__file__).with_name("page.html").read_text("utf-8")).render(
        record=stored.record,
        findings=findings,
        photos=findings.photos,
        thumbnails=dict(ordered_map(_thumbnail, chosen.items(), lambda numbered: len(numbered[1].data))),
        outlines={index: picture.outlines for index, picture in chosen.items()},
        class_colour=values.class_colour,
        histograms=charts.histograms(findings.photos),
        sheets=sheets,
        sheets_left_out=sheets_left_out,
        groups=groups,
        flagged=flagged,
        tiny_side=TINY_SIDE,
        everyone=everyone,
        most_shown_whole=_MOST_SHOWN_WHOLE,
        choices=choices,
        ticked=len({one.line for one in choices if one.is_ticked and one.line in on_page}),
        unseen=len(unseen),
        settled="\n".join([excludes.HEADER, *excludes.already_excluded(stored), *unseen]),
        on_tick=_ON_TICK,
        on_save=_ON_SAVE,
        allowed=f"{_policy(_ON_TICK)} {_policy(_ON_SAVE)}",
        tables={outcome: _table(stored.manifest(outcome)) for outcome in (SKIPPED, CONVERTED)},
    )
