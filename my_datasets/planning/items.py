"""What the steps of planning pass on."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol, TypeVar

from my_datasets.errors import UsageError, suggest
from my_datasets.example.columns import Columns
from my_datasets.example.remarks import Remark
from my_datasets.example.verdicts import IGNORED, Verdict
from my_datasets.sources.entry import Entry

STAGES = ("train", "validation", "test")
SIDE_B = "image_b"

R = TypeVar("R")


@dataclass(slots=True)  # As for `Entry`.
class Item:
    """What becomes one example: a photo with any other pictures, a pair, or a side-by-side picture."""

    entry: Entry
    stage: str = "train"
    side: str = ""  # A or B, in an unpaired dataset.
    label: object = None

    @property
    def split(self) -> str:
        return self.stage + self.side

    @property
    def name(self) -> str:
        return self.entry.path

    @property
    def key(self) -> str:
        # TFDS takes a backslash in a key for a slash.
        key = self.entry.path.replace("\\", "%5C")
        return f"{key}#{self.entry.details.row}" if self.entry.details.row else key

    @property
    def fields(self) -> Mapping[str, object]:
        return self.entry.details.fields or {}

    @property
    def entries(self) -> list[Entry]:
        return [self.entry, *(entry for _, entry in self.entry.details.partners)]

    @property
    def has_side_b(self) -> bool:
        partners = self.entry.details.partners
        return bool(partners) and partners[0][0] == SIDE_B

    def value(self, column: str) -> object:
        return self.label if column == "label" else self.fields.get(column)

    def holding(self, entry: Entry) -> "Item":
        return Item(entry, self.stage, self.side, self.label)

    def in_stage(self, stage: str) -> "Item":
        return self if stage == self.stage else Item(self.entry, stage, self.side, self.label)

    def left_out(self, reason: Remark | str, outcome: str = IGNORED) -> list[Verdict]:
        return [
            entry.verdict(outcome, reason, part_of=self.name if index else "")
            for index, entry in enumerate(self.entries)
            if entry.path
        ]


def weigh(item: Item) -> int:
    partners = item.entry.details.partners
    return item.entry.size + sum(entry.size for _, entry in partners) if partners else item.entry.size


class Step(NamedTuple):
    """The items that go on, what became of the other files, and what the summary says of it."""

    items: Sequence[Item]
    verdicts: Sequence[Verdict] = ()
    notes: Sequence[str] = ()

    def then(self, following: "Step") -> "Step":
        return Step(following.items, [*self.verdicts, *following.verdicts], [*self.notes, *following.notes])


class Labelled(NamedTuple):
    """A step whose items have fields, and the columns of those."""

    step: Step
    columns: Columns

    def then(self, following: Step, columns: Columns) -> "Labelled":
        return Labelled(self.step.then(following), {**self.columns, **columns})


class Mapper(Protocol):
    """Runs a function that can be pickled over items, on threads or on Beam, and gives the results in order."""

    def __call__(self, function: Callable[[Item], R], items: Sequence[Item], label: str) -> Iterator[R]: ...


def find_column(option: str, wanted: str, columns: Sequence[str]) -> str:
    """The column that an option names, in any letter case."""
    alike = [column for column in columns if column.casefold() == wanted.strip().casefold()]
    if wanted in columns or len(alike) == 1:
        return wanted if wanted in columns else alike[0]
    advice = suggest(wanted, columns) if columns else "Give a table of columns with --labels."
    raise UsageError(f"{option} names the column '{wanted}', and there is none. {advice}")
