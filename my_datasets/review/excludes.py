"""The findings as a list for `build --exclude`."""

from typing import NamedTuple

from my_datasets.errors import UsageError
from my_datasets.files import Location, decode_text
from my_datasets.planning.exclusions import as_line, without_comment
from my_datasets.review.findings import Findings
from my_datasets.stored.dataset import Stored
from my_datasets.stored.manifest import EXCLUDED, IGNORED

HEADER = "# Photos to leave out, for `my-datasets build --exclude`. Remove a line to keep its photo."
_FAULTS = ("blank", "tiny", "blurry", "dark", "washed_out")  # The other findings are seldom a reason to drop a photo.


class Choice(NamedTuple):
    """One example, as the list names it."""

    line: str
    reason: str = ""
    is_ticked: bool = False


def choices(findings: Findings) -> list[Choice]:
    """One for each picture. The two sides of a pair share theirs."""
    photos, record = findings.photos, findings.stored.record
    reasons: dict[int, list[str]] = {}
    for group in findings.duplicates:
        best = photos[group.best]
        what = f"{'exact' if group.is_exact else 'near'} copy of {best.name} in {best.place}"
        for photo in (photos[index] for index in group.members):
            if photo.example != best.example and not (record.kind == "paired" and photo.side == "B"):
                reasons.setdefault(photo.example, []).append(
                    what + (", with another label" if photo.label != best.label else "")
                )
    for flag in _FAULTS:
        for photo in (photos[index] for index in findings.flagged[flag]):
            # Side B of a pair is often a drawing or a map, which may well be flat.
            if not (record.kind == "paired" and photo.side == "B"):
                reasons.setdefault(photo.example, []).append(flag.replace("_", " "))
    ticked = set(reasons)
    for flag in (flag for flag in findings.flagged if flag not in _FAULTS):
        for index in findings.flagged[flag]:
            reasons.setdefault(photos[index].example, []).append(
                flag.replace("_", " ").replace("gps", "has a GPS position")
            )
    found = []
    for photo in photos:
        source = "" if len(record.sources) < 2 else "a" if record.kind == "paired" else photo.side.lower()
        found.append(
            Choice(
                as_line(photo.name, source),
                "; ".join(dict.fromkeys(reasons.get(photo.example, ()))),
                photo.example in ticked,
            )
        )
    return found


def commented(choice: Choice) -> str:
    return f"{choice.line}  # {' '.join(choice.reason.split())}"


def already_excluded(stored: Stored) -> list[str]:
    """A new list takes the place of the one that the dataset was built with, so it repeats those photos."""
    rows = (row for row in stored.manifest(IGNORED) if EXCLUDED in row["reason"] and "part_of" not in row)
    return [as_line(row["path"], row.get("source", ""), "excluded before") for row in rows]


def earlier_text(file: Location | None, stored: Stored) -> str | None:
    """What the file holds, if it is a list that may be added to. Anything else is left alone."""
    if file is None or not file.exists():
        return None
    is_plain = file.is_file() and not getattr(file, "is_symlink", bool)()
    if is_plain and (str(file) == stored.record.options.get("exclude") or HEADER.encode() in file.read_bytes()[:200]):
        return decode_text(file.read_bytes(), str(file))[0]
    raise UsageError(f"{file} exists and is no list of ours, so it is left alone. Give --write-excludes a new file.")


def as_text(findings: Findings, earlier: str | None) -> str:
    """An earlier list keeps every line, and gains those of the photos that it does not mention yet."""
    lines = earlier.splitlines() if earlier else [HEADER]
    is_in_use = earlier is not None and HEADER not in earlier
    known = {without_comment(line.lstrip("# ")) for line in lines}
    found = sorted(
        {choice for choice in choices(findings) if choice.reason}, key=lambda one: (not one.is_ticked, one.line)
    )
    new = [] if is_in_use else already_excluded(findings.stored)
    new += [commented(choice) if choice.is_ticked else f"# {commented(choice)}" for choice in found]
    return "\n".join([*lines, *(line for line in new if without_comment(line.lstrip("# ")) not in known)]) + "\n"
