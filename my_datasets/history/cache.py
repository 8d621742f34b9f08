"""What the last build learnt of files that have not changed since. Whatever is missing from it is done again."""

import contextlib
import hashlib
import json
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from my_datasets.files import Json
from my_datasets.stored.dataset import Stored
from my_datasets.stored.record import REUSE_NAME

_VIDEO = "video "


class Learnt(NamedTuple):
    """This is known of one example whose files are unchanged."""

    row: int  # Of its record, through all splits.
    sha256: str
    picture: str
    partners: str
    values: str  # If this is unchanged too, so is the whole record.
    label: str  # As JSON.
    verdicts: str


def key_of(*parts: object) -> str:
    return hashlib.blake2b(repr(parts).encode(), digest_size=10).hexdigest()


class Cache:
    def __init__(self, previous: Stored | None = None) -> None:
        self.recipe = ""  # All that the pictures' bytes depend on, beside their files.
        self.videos: dict[str, Json] = {}  # Those of the build under way.
        self._lines: dict[str, str] = {}
        if previous and isinstance(previous.path, Path) and previous.record.format_version >= 5:
            with contextlib.suppress(OSError, ValueError), (previous.path / REUSE_NAME).open() as lines:
                owner, recipe = json.loads(lines.readline())
                if owner == previous.record.contents:
                    self._lines = dict(line.split("\t", 1) for line in lines if line.endswith("\n"))
                    self.recipe = recipe

    def __bool__(self) -> bool:
        return bool(self._lines)

    def example(self, key: str) -> Learnt | None:
        with contextlib.suppress(KeyError, ValueError, TypeError):
            row, *rest = self._lines[key][:-1].split("\t")
            return Learnt(int(row), *rest)
        return None

    def video(self, key: str) -> Json | None:
        with contextlib.suppress(KeyError, ValueError):
            return dict(json.loads(self._lines[_VIDEO + key]))
        return None

    def write(self, folder: Path, contents: str, recipe: str, examples: Iterable[str]) -> None:
        """Each of the `examples` is a key and all but the row of what was learnt, in the order of the records."""
        with (folder / REUSE_NAME).open("w") as file:
            file.write(json.dumps([contents, recipe]) + "\n")
            file.writelines(line.replace("\t", f"\t{row}\t", 1) + "\n" for row, line in enumerate(examples))
            file.writelines(f"{_VIDEO}{key}\t{json.dumps(video)}\n" for key, video in self.videos.items())
