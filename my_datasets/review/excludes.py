"""The findings as a list for `build --exclude`."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from my_datasets.errors import UsageError
from my_datasets.example.remarks import Event
from my_datasets.files import Location, decode_text
from my_datasets.planning.exclusions import as_line, without_comment
from my_datasets.review.findings import Findings
from my_datasets.review.measuring import Measurement
from my_datasets.stored.dataset import Stored
from my_datasets.stored.record import OWN_KIND, BuildRecord

HEADER = "# Photos to leave out, for `my-datasets build --exclude`. Remove a line to keep its photo."
_FAULTS = ("blank", "tiny", "blurry", "dark", "washed_out")  # The other findings are seldom a reason to drop a photo.


class Choice(NamedTuple):
    """One example, as the list names it."""

    line: str
    reason: str = ""
    is_ticked: bool = False


def _is_main(photo: Measurement, kind: str) -> bool:
    """Side B of a pair, or a further picture, is often a drawing or a map, which may well be flat or like another."""
    return kind == OWN_KIND or photo.key in ("image", "image_a")


def _is_one_file(photo: Measurement, other: Measurement) -> bool:
    """As where a photo is in several rows of a table."""
    is_same_name = (photo.name, photo.split) == (other.name, other.split)
    return is_same_name or (photo.key != other.key and not other.side)


def _reasons_to_drop(findings: Findings) -> Iterator[tuple[Measurement, str]]:
    photos = findings.photos
    for group in findings.duplicates:
        for index in group.members:
            photo = photos[index]
            original = photos[group.originals[index]]
            if photo.example != original.example and not _is_one_file(photo, original):
                what = "exact" if photo.digest == original.digest else "near"
                conflict = ", with another label" if photo.label != original.label else ""
                yield photo, f"{what} copy of {original.name} in {original.place}{conflict}"
    for flag in _FAULTS:
        for index in findings.flagged[flag]:
            yield photos[index], flag.replace("_", " ")


def _source_of(photo: Measurement, record: BuildRecord) -> str:
    if len(record.sources) < 2:
        return ""
    return "a" if record.kind == "paired" else photo.side.lower()


def choices(findings: Findings) -> list[Choice]:
    """One for each picture. The two sides of a pair share theirs."""
    record = findings.stored.record
    reasons = defaultdict(list)  # By example.
    for photo, reason in _reasons_to_drop(findings):
        if _is_main(photo, record.kind):
            reasons[photo.example].append(reason)
    ticked = set(reasons)

    for flag, indexes in findings.flagged.items():
        if flag not in _FAULTS:
            reason = "has a GPS position" if flag == "gps" else flag.replace("_", " ")
            for index in indexes:
                reasons[findings.photos[index].example].append(reason)

    found = []
    for photo in findings.photos:
        line = as_line(photo.name, _source_of(photo, record))
        reason = "; ".join(dict.fromkeys(reasons.get(photo.example, ())))
        found.append(Choice(line, reason, photo.example in ticked))
    return found


def commented(choice: Choice) -> str:
    return f"{choice.line}  # {' '.join(choice.reason.split())}"


def already_excluded(stored: Stored) -> list[str]:
    """A new list takes the place of the one that the dataset was built with, so it repeats those photos."""
    rows = (row for row in stored.ignored_for(Event.EXCLUDED) if "part_of" not in row)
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
