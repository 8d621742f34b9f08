"""The report as one HTML page that needs no network and no other file."""

import base64
import io
import itertools
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
from PIL import Image

from my_datasets.audit import charts
from my_datasets.audit.findings import TINY_SIDE, Duplicates, Findings
from my_datasets.audit.measuring import Encoded, encoded_pictures, small_picture
from my_datasets.building.parallel import ordered_map
from my_datasets.building.report import display_path
from my_datasets.errors import human_size
from my_datasets.sources.entry import CONVERTED, SKIPPED

# With these limits a page has at most 1,520 thumbnails of 4.7 KB as text, and 1.5 MB of tables.
_THUMBNAIL_SIDE, _THUMBNAIL_BYTES = 144, 3500
_SHEET_PICTURES, _MOST_SHEETS, _MOST_IN_SHEET = 900, 150, 32
_MOST_GROUPS, _MOST_IN_GROUP, _MOST_FLAGGED = 125, 4, 24
_TABLE_CHARACTERS = 750_000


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


def _thumbnail(numbered: tuple[int, Encoded]) -> tuple[int, str]:
    picture, _, _ = small_picture(numbered[1].data, _THUMBNAIL_SIDE)
    for side, quality in ((_THUMBNAIL_SIDE, 75), (_THUMBNAIL_SIDE, 50), (96, 50), (56, 40)):
        picture.thumbnail((side, side), Image.Resampling.BICUBIC)
        buffer = io.BytesIO()
        picture.save(buffer, "JPEG", quality=quality, optimize=True)
        if buffer.tell() <= _THUMBNAIL_BYTES:
            break
    return numbered[0], base64.b64encode(buffer.getvalue()).decode()


def _table(rows: Iterable[dict[str, Any]]) -> list[tuple[str, str]]:
    table, room = [], _TABLE_CHARACTERS
    for row in rows:
        table.append((display_path(row), row["reason"]))
        room -= len(table[-1][0]) + len(row["reason"]) + 32
        if room < 0:
            break
    return table


def render(findings: Findings) -> str:
    stored = findings.stored
    sheets, sheets_left_out = _contact_sheets(findings)
    groups = [(group, _telling_members(findings, group)) for group in findings.duplicates[:_MOST_GROUPS]]
    flagged = {flag: Sheet("", len(indexes), indexes[:_MOST_FLAGGED]) for flag, indexes in findings.flagged.items()}
    wanted = {index for sheet in (*sheets, *flagged.values()) for index in sheet.shown}
    wanted |= {index for _, members in groups for index in members}
    chosen = (numbered for numbered in enumerate(encoded_pictures(stored)) if numbered[0] in wanted)
    environment = jinja2.Environment(
        autoescape=True, trim_blocks=True, lstrip_blocks=True, undefined=jinja2.StrictUndefined
    )
    environment.filters.update(number="{:,}".format, size=human_size)
    return environment.from_string(Path(__file__).with_name("page.html").read_text("utf-8")).render(
        record=stored.record,
        findings=findings,
        photos=findings.photos,
        thumbnails=dict(ordered_map(_thumbnail, chosen, lambda numbered: len(numbered[1].data))),
        histograms=charts.histograms(findings.photos),
        sheets=sheets,
        sheets_left_out=sheets_left_out,
        groups=groups,
        flagged=flagged,
        tiny_side=TINY_SIDE,
        tables={outcome: _table(stored.manifest(outcome)) for outcome in (SKIPPED, CONVERTED)},
    )
