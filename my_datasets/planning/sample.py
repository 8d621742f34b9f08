"""A `Sample` is a future example. Each step of planning takes the samples, and changes or drops some."""

from collections.abc import Callable, Container, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol, TypeVar, cast

from my_datasets.conventions.splits import Split
from my_datasets.example.columns import OBJECT_BOX, OBJECT_LABEL, OBJECTS, SIDE_B, Columns
from my_datasets.example.raw_objects import RawObjects
from my_datasets.example.remarks import Remark, as_sentence
from my_datasets.example.verdicts import Outcome, Verdict
from my_datasets.history.cache import key_of
from my_datasets.sources.file import File
from my_datasets.sources.rows import Row, by_name, files_in

R = TypeVar("R")

# Samples share their mappings, so that a million plain ones stay small. A step replaces one, and never changes it.
NOTHING: Mapping[str, Any] = {}


@dataclass(slots=True, eq=False)
class Sample:
    file: File  # The main picture, which gives the example its name.
    split: Split | None = None  # It has none until the source, or the lack of any splits in it, gives it one.
    side: str = ""  # A or B, in an unpaired dataset and until pairs are made.
    values: Mapping[str, object] = field(default_factory=lambda: NOTHING)
    pictures: Mapping[str, object] = field(default_factory=lambda: NOTHING)  # Each further `File`, or lists of them.
    rows: Mapping[str, Sequence[Row]] = field(default_factory=lambda: NOTHING)  # For each key, until it has a type.
    number: int = 0  # It tells apart the examples of a photo that is in several.
    is_frame: bool = False  # Its name is then that of its video, a slash, and its time.

    @property
    def name(self) -> str:
        return self.file.path

    @property
    def key(self) -> str:
        key = self.file.path.replace("\\", "%5C")  # TFDS takes a backslash in a key for a slash.
        return f"{key}#{self.number}" if self.number else key

    @property
    def stored_split(self) -> str:
        return f"{self.split}{self.side}"

    @property
    def has_side_b(self) -> bool:
        return SIDE_B in self.pictures

    def files_key(self) -> str:
        """Returns a key that changes when any of its files may have."""
        files = self.files()
        return key_of(
            self.number, [(one.source, one.path, one.size, one.stamp, as_sentence(one.remarks)) for one in files]
        )

    def further_files(self) -> list[tuple[str, File]]:
        return [(key, file) for key, value in self.pictures.items() for file in files_in(value)]

    def files(self) -> list[File]:
        return [self.file, *(file for _, file in self.further_files())] if self.pictures else [self.file]

    def value(self, key: str) -> object:
        """Returns the value of a column. That of a column of objects is a list."""
        raw = self.values.get(OBJECT_BOX)
        if key in self.values or not isinstance(raw, RawObjects) or not key.startswith(f"{OBJECTS}/"):
            return self.values.get(key)
        return [getattr(one, key.removeprefix(f"{OBJECTS}/")) for one in raw.objects]

    def rename(self, old: str, new: str) -> None:
        self.values = with_key_renamed(self.values, old, new)
        self.pictures = with_key_renamed(self.pictures, old, new)

    def left_out(self, reason: Remark | str, outcome: Outcome = Outcome.IGNORED) -> list[Verdict]:
        """Returns a line of the manifest for each of its files."""
        return [
            file.verdict(outcome, reason, part_of="" if file is self.file else self.name)
            for file in self.files()
            if file.path
        ]


def with_key_renamed(mapping: Mapping[str, object], old: str, new: str) -> Mapping[str, object]:
    if old not in mapping:
        return mapping
    return {new if key == old else key: value for key, value in mapping.items()}


def source_key(key: str, columns: Container[str]) -> str:
    """Returns a free key for a source's column, where one of ours takes its name."""
    free = f"source_{key}"
    return source_key(free, columns) if free in columns else free


def source_key_note(key: str, stored_as: str) -> str:
    return f"The source's own '{key}' is stored as '{stored_as}'."


def label_of(sample: Sample, columns: Columns) -> Hashable:
    """Returns the sample's label. Where objects are the target, their classes stand for it, as tags."""
    if "label" in columns:
        label = sample.values.get("label")
        return tuple(label) if isinstance(label, list) else cast(Hashable, label)
    classes = cast(list[object], by_name(sample.value(OBJECT_LABEL) or [], columns[OBJECT_LABEL].names))
    return tuple(sorted(set(map(str, classes))))


def weigh(sample: Sample) -> int:
    return sum(file.size for file in sample.files()) if sample.pictures else sample.file.size


class Mapper(Protocol):
    """It runs a function that can be pickled over samples, on threads or on Beam, and gives the results in order."""

    def __call__(self, function: Callable[[Sample], R], samples: Sequence[Sample], label: str) -> Iterator[R]: ...
