"""A verdict says what became of an input file."""

from enum import StrEnum
from typing import NamedTuple

from my_datasets.example.remarks import Remark, as_sentence


class Outcome(StrEnum):
    KEPT = "kept"
    CONVERTED = "converted"
    SKIPPED = "skipped"
    IGNORED = "ignored"


class Verdict(NamedTuple):
    path: str
    outcome: Outcome
    remarks: tuple[Remark, ...] = ()
    split: str | None = None
    sha256: str | None = None
    source: str = ""  # a or b, where there are two.
    part_of: str = ""  # The example's name, where this is not its first picture.
    key: str = ""  # The example's key, where a builder's own code yielded this picture.
    size: int = 0  # Of the input, in bytes.
    feature: str = ""  # The column that it went to.

    @property
    def reason(self) -> str:
        return as_sentence(self.remarks)

    def remarked(self, *remarks: Remark) -> "Verdict":
        return self._replace(remarks=(*self.remarks, *remarks))
