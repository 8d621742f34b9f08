"""An exclude list on disk is changed line by line, and all else in it stays as it is."""

import contextlib
import re
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from my_datasets import files
from my_datasets.files import Location
from my_datasets.planning.exclude_list import split_lines

MARK = "# Photos to leave out, for `my-datasets build --exclude`."
HEADER = f"{MARK} Put ! before a line to keep its photo."
_BYTE_ORDER_MARK = "\ufeff"


class LineChange(NamedTuple):
    before: str | None  # None adds a line.
    after: str | None  # None removes one.


def reversed_changes(changes: Sequence[LineChange]) -> list[LineChange]:
    return [LineChange(change.after, change.before) for change in changes]


def changed(text: str, changes: Sequence[LineChange]) -> str:
    """Lines go by their text and not their number, since an editor may have moved them."""
    first_ending = re.search(r"\r\n?|\n", text)
    newline = first_ending[0] if first_ending else "\n"
    replacements = {change.before: change.after for change in changes if change.before is not None}
    lines = []
    for line in split_lines(text):
        content = line.rstrip("\r\n")
        replacement = replacements.get(content, content)
        if replacement is not None:
            lines.append(replacement + (line.removeprefix(content) or newline))

    present = {line.rstrip("\r\n") for line in lines}
    added = dict.fromkeys(change.after for change in changes if change.before is None)
    lines += [line + newline for line in added if line is not None and line not in present]
    return "".join(lines)


def read(file: Location) -> str | None:
    try:
        return files.decode_text(file.read_bytes(), str(file))[0]
    except FileNotFoundError:
        return None


def _encoded_like(text: str, earlier: bytes, name: str) -> bytes:
    _, encoding = files.decode_text(earlier, name)
    encoding = "utf-8" if encoding == "ascii" else encoding
    has_mark = earlier.startswith(_BYTE_ORDER_MARK.encode(encoding, "ignore") or b"\0")
    with contextlib.suppress(UnicodeEncodeError):
        return (_BYTE_ORDER_MARK * has_mark + text).encode(encoding)
    return text.encode()


def write(file: Location, text: str) -> None:
    """Writes the list in one step, in the encoding and with the permissions that the file has."""
    exists = file.exists()
    data = _encoded_like(text, file.read_bytes(), str(file)) if exists else text.encode()
    file.parent.mkdir(parents=True, exist_ok=True)
    with files.writing(file, is_durable=True) as draft:
        draft.write_bytes(data)
        if exists and isinstance(file, Path):
            shutil.copymode(file, draft)
